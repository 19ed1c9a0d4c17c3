//! The true label whose rows are skipped. Nothing else in such a row is read, so padding may hold
//! anything. A multilabel row is skipped if all its labels are ignored.

use super::{Accumulator, Batch, Key, KeyColumn, Keys};
use crate::column::{BLOCK, Buffer, Column, Columns, blocks};
use crate::fault::{Cause, Result};
use crate::labels::Binary;
use crate::ranking::draw;
use crate::{memory, parallel};

/// The fewest rows worth handing to another thread.
const TASK_ROWS: usize = 64 * BLOCK;

/// A label as a number and as text, since a column may hold it as either.
#[derive(Clone, Debug)]
pub struct Ignored {
    pub number: Option<i64>,
    pub text: String,
}

impl Ignored {
    fn is(&self, key: Key) -> bool {
        key == Key::Text(self.text.as_bytes()) || Some(key) == self.number.map(Key::Int)
    }

    /// The rows with any other label, or `None` if that is all of them.
    pub fn kept_rows(&self, truth: &KeyColumn) -> Result<Option<Vec<u32>>> {
        let (codes, len) = (truth.codes, truth.codes.len());
        if u32::try_from(len).is_err() {
            return Err(codes.fault(0, Cause::Outside("fewer than 2**32 in one batch")));
        }
        let ignored: Vec<i64> = match &truth.names {
            Some(names) => (0..)
                .zip(names)
                .filter_map(|(code, &name)| self.is(name).then_some(code))
                .collect(),
            None => self.number.into_iter().collect(),
        };
        if ignored.is_empty() {
            return Ok(None);
        }
        let mut kept = memory::zeroed::<u32>(len)?;
        let tasks = parallel::ranges(0..len, TASK_ROWS).zip(kept.chunks_mut(TASK_ROWS));
        let counts = parallel::map(tasks, |(rows, kept)| {
            blocks(rows).try_fold(0, |count, rows| {
                Ok(count + list_others(codes, &ignored, rows, &mut kept[count..])?)
            })
        })?;
        let mut count = 0;
        for (start, own) in (0..).step_by(TASK_ROWS).zip(counts) {
            kept.copy_within(start..start + own, count);
            count += own;
        }
        kept.truncate(count);
        Ok((count < len).then_some(kept))
    }

    /// The multilabel rows that have a label left, or `None` if that is all of them.
    pub fn rows_with_labels(&self, truth: &Columns) -> Result<Option<Vec<u32>>> {
        let (Some(number), [first, others @ ..]) = (self.number, truth.each()) else {
            return Ok(None);
        };
        let (mut kept, mut buffer) = (Vec::new(), Buffer::default());
        memory::reserve(&mut kept, first.len())?;
        for rows in blocks(0..first.len()) {
            let mut skipped = [1_u8; BLOCK];
            let skipped = &mut skipped[..rows.len()];
            for &column in [first].into_iter().chain(others) {
                let flags = Binary::any_other(column, number).flags(rows.clone(), &mut buffer);
                // The pass reports a bad value, knowing which is the first.
                let Ok(flags) = flags else { return Ok(None) };
                skipped
                    .iter_mut()
                    .zip(flags)
                    .for_each(|(all, flag)| *all &= flag);
                if !skipped.contains(&1) {
                    break;
                }
            }
            let others = rows.zip(&*skipped).filter(|&(_, &all)| all == 0);
            kept.extend(others.map(|(row, _)| row as u32));
        }
        Ok((kept.len() < first.len()).then_some(kept))
    }
}

/// Writes the rows of a block that have none of some codes, and returns how many they are.
fn list_others(
    labels: Column,
    codes: &[i64],
    rows: std::ops::Range<usize>,
    kept: &mut [u32],
) -> Result<usize> {
    let (mut skipped, mut buffer) = ([0_u8; BLOCK], Buffer::default());
    for &code in codes {
        let flags = Binary::any_other(labels, code).flags(rows.clone(), &mut buffer)?;
        skipped
            .iter_mut()
            .zip(flags)
            .for_each(|(any, flag)| *any |= flag);
    }
    let mut count = 0;
    for (row, &is_skipped) in rows.zip(&skipped) {
        kept[count] = row as u32;
        count += usize::from(is_skipped == 0);
    }
    Ok(count)
}

impl Accumulator {
    /// `None` if no row is ignored.
    #[inline]
    pub(super) fn kept_rows(&self, truth: &KeyColumn) -> Result<Option<Vec<u32>>> {
        match &self.plan.settings.ignored {
            Some(ignored) => ignored.kept_rows(truth),
            None => Ok(None),
        }
    }

    /// As [`Keys::unknown`], for the labels of the rows that are not ignored, or of a sample.
    pub fn unknown_labels(
        &self,
        [column, truth]: [&KeyColumn; 2],
        sample: Option<usize>,
        most: usize,
    ) -> Result<(Keys, Vec<usize>)> {
        let len = column.codes.len();
        let (rows, sample) = match sample.filter(|&sample| sample < len) {
            None => (self.kept_rows(truth)?, None),
            Some(size) => {
                let drawn = (0..size).map(|number| draw(number, len.min(1 << 32)) as u32);
                let mut rows = memory::collect(drawn)?;
                rows.sort_unstable();
                rows.dedup();
                (Some(rows), Some(size))
            }
        };
        let Some(rows) = rows else {
            return self.labels.keys.unknown(column, most);
        };
        let (column, truth) = (column.picked(&rows)?, truth.picked(&rows)?);
        let found = match sample {
            Some(_) => self.unknown_labels([&column, &truth], None, most),
            None => self.labels.keys.unknown(&column, most),
        };
        let (keys, mut found) = found.map_err(|fault| fault.map_row(|row| rows[row] as usize))?;
        found.iter_mut().for_each(|row| *row = rows[*row] as usize);
        Ok((keys, found))
    }
}

impl KeyColumn<'_> {
    pub fn picked<'b>(&'b self, rows: &'b [u32]) -> Result<KeyColumn<'b>> {
        let names = self.names.as_ref();
        let names = names.map(|names| memory::collect(names.iter().copied()));
        Ok(KeyColumn {
            codes: self.codes.picked(rows),
            names: names.transpose()?,
        })
    }
}

impl Batch<'_> {
    /// Hands `visit` only the listed rows. A fault names the row in this batch.
    pub(super) fn with_picked<T>(
        &self,
        rows: &[u32],
        visit: impl FnOnce(&Batch) -> Result<T>,
    ) -> Result<T> {
        let [predicted, cluster] = [&self.predicted, &self.cluster]
            .map(|column| column.as_ref().map(|own| own.picked(rows)).transpose());
        let sides = self.several.each_ref().map(|side| {
            let each = side.each().iter().map(|own| own.picked(rows));
            each.collect::<Vec<_>>()
        });
        let counts = self
            .counts
            .map(|all| memory::collect(rows.iter().map(|&row| all[row as usize])));
        let counts = counts.transpose()?;
        let found = self.scores.with_picked(rows, |scores| {
            visit(&Batch {
                truth: self.truth.picked(rows)?,
                predicted: predicted?,
                several: sides.each_ref().map(|each| Columns::new(each)),
                scores,
                precision: self.precision,
                weights: self.weights.as_ref().map(|own| own.picked(rows)),
                counts: counts.as_deref(),
                by: memory::try_collect(self.by.iter().map(|own| own.picked(rows)))?,
                cluster: cluster?,
                new_labels: self.new_labels,
                lender: None,
                query_lender: None,
            })
        });
        found.map_err(|fault| fault.map_row(|row| rows[row] as usize))
    }
}
