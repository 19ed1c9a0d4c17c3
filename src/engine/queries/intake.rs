//! Checks the rows of queries, and puts them in their lane.

use std::ops::Range;
use std::sync::Arc;

use siphasher::sip128::SipHasher13;

use crate::column::{BLOCK, Buffer, Column, Dtype, Element, Owned, blocks, with_element};
use crate::engine::filling::MAX_DRAWN_ROWS;
use crate::engine::pass::{Part, Pass};
use crate::engine::rows::{Block, Classes};
use crate::engine::two_classes::{check_scores, write_ranked};
use crate::engine::{Accumulator, Batch, Fields, Key, KeyColumn, Lane, Scoring};
use crate::fault::{Cause, Result, both};
use crate::simd::vectorized;
use crate::{memory, parallel};

const TASK_ROWS: usize = 64 * BLOCK;

/// Stands for a query that is text. Pickles hold these, so the function must never change.
pub fn fingerprint(text: &[u8]) -> [i64; 2] {
    let (first, second) = SipHasher13::new().hash(text).as_u64();
    [first as i64, second as i64]
}

impl Pass<'_> {
    pub(in crate::engine) fn queries(
        &self,
        scoring: Scoring,
        rows: Range<usize>,
        part: &mut Part,
    ) -> Result<()> {
        let (truth, column) = (&self.batch.truth.codes, &self.batch.scores.each()[0]);
        if !scoring.ranks_column() {
            let dtype = scoring.ranked_dtype(column.dtype());
            part.rows.scores = Some(Owned::with_room("y_score", dtype, rows.len())?);
        }
        let (mut grades, mut are_bytes) = (memory::zeroed(rows.len())?, true);
        let (mut scores, mut weights) = (Buffer::default(), Buffer::default());
        for (rows, grades) in blocks(rows).zip(grades.chunks_mut(BLOCK)) {
            let scores = column.floats(rows.clone(), &mut scores);
            let checked = check_scores(column, rows.clone(), scores, &mut part.facts);
            let graded = both(read_grades(truth, rows.clone(), grades), checked);
            let ((fit, ()), weights) = both(graded, self.weights(rows.clone(), &mut weights))?;
            are_bytes &= fit;
            if let Some(ranked) = &mut part.rows.scores {
                write_ranked(scoring, column, rows.clone(), scores, ranked)?;
            }
            let block = Block {
                ahead: Default::default(),
                len: rows.len(),
                classes: Classes::None,
                bins: &[],
                weights,
                operands: &|_| unreachable!("only whole queries have values"),
            };
            part.rows.push(&block, self.plan, part.len)?;
            part.totals.add(0, &block);
        }
        if are_bytes {
            part.grades = grades;
        }
        Ok(())
    }
}

/// Checks a block of relevances. Returns whether the bytes that it writes hold them all.
fn read_grades(truth: &Column, rows: Range<usize>, grades: &mut [u8]) -> Result<bool> {
    let are_bytes = with_element!(truth.dtype(), T => {
        let mut buffer = Buffer::default();
        let values = truth.block::<T>(rows.clone(), &mut buffer);
        vectorized!(grades.iter_mut().zip(values).fold(true, |all, (grade, value)| {
            let (whole, is_whole) = value.label();
            *grade = whole as u8;
            all & is_whole & (whole as u64 <= u8::MAX.into())
        }))
    });
    if !are_bytes {
        let mut buffer = Buffer::default();
        let values = truth.floats(rows.clone(), &mut buffer);
        if let Some(at) = values
            .iter()
            .position(|own| !(0.0..f64::INFINITY).contains(own))
        {
            return Err(truth.fault(rows.start + at, Cause::Outside("a relevance of 0 or more")));
        }
    }
    Ok(are_bytes)
}

/// A batch's queries, and the fingerprint of each of their names.
pub(in crate::engine) struct QueryColumn<'a> {
    codes: Column<'a>,
    fingerprints: Option<Vec<Option<[i64; 2]>>>,
}

impl<'a> QueryColumn<'a> {
    pub fn new(KeyColumn { codes, names }: &KeyColumn<'a>) -> Result<Self> {
        let of_name = |name: &Key| match name {
            Key::Text(text) => Some(fingerprint(text)),
            _ => None,
        };
        let fingerprints = names
            .as_ref()
            .map(|names| memory::collect(names.iter().map(of_name)));
        Ok(Self {
            codes: *codes,
            fingerprints: fingerprints.transpose()?,
        })
    }

    /// Adds those of the relevance and the queries.
    pub fn dtypes(&self, others: Fields<Dtype>, parts: &[Part]) -> Fields<Dtype> {
        let are_bytes = parts.iter().all(|part| part.grades.len() == part.len);
        Fields {
            labels: if are_bytes { Dtype::U8 } else { Dtype::F64 },
            queries: Some(Dtype::I64),
            query_tails: self.fingerprints.as_ref().map(|_| Dtype::I64),
            ..others
        }
    }

    /// Fills those columns of the lane, which has room.
    pub fn extend(
        &self,
        Lane { tapes, .. }: &mut Lane,
        batch: &Batch,
        rows: Range<usize>,
        parts: &[Part],
    ) -> Result<()> {
        if tapes.labels.dtype() == Dtype::U8 {
            for Part { grades, .. } in parts {
                tapes.labels.grow(grades.len()).copy_from_slice(grades);
            }
        } else {
            tapes.labels.append(&batch.truth.codes, rows.clone())?;
        }
        let are_plain = self.fingerprints.is_none() && self.codes.dtype() == Dtype::I64;
        let lender = batch
            .query_lender
            .as_ref()
            .filter(|_| are_plain && batch.rows() > MAX_DRAWN_ROWS);
        for (half, tape) in tapes
            .queries
            .iter_mut()
            .chain(&mut tapes.query_tails)
            .enumerate()
        {
            if let Some(lender) = lender {
                tape.borrow(Arc::clone(lender), rows.clone());
                continue;
            }
            let slots = tape.grow::<i64>(rows.len()).chunks_mut(TASK_ROWS);
            parallel::map(
                parallel::ranges(rows.clone(), TASK_ROWS).zip(slots),
                |(rows, slots)| {
                    let mut blocks = blocks(rows).zip(slots.chunks_mut(BLOCK));
                    blocks.try_for_each(|(rows, slots)| self.write(half, rows, slots))
                },
            )?;
        }
        Ok(())
    }

    fn write(&self, half: usize, rows: Range<usize>, slots: &mut [i64]) -> Result<()> {
        let mut buffer = Buffer::default();
        let codes = self.codes.labels(rows.clone(), &mut buffer)?;
        let Some(fingerprints) = &self.fingerprints else {
            slots.copy_from_slice(codes);
            return Ok(());
        };
        for ((slot, &code), row) in slots.iter_mut().zip(codes).zip(rows) {
            let found = fingerprints.get(code as usize).copied().flatten();
            *slot = found.ok_or_else(|| self.codes.fault(row, Cause::Missing))?[half];
        }
        Ok(())
    }
}

impl Accumulator {
    /// Only the table of queries needs their names, so those beyond a share of memory are not kept.
    pub(in crate::engine) fn remember_queries<'a>(
        &mut self,
        names: impl Iterator<Item = Key<'a>>,
    ) -> Result<()> {
        for name in names.filter(|name| matches!(name, Key::Text(_))) {
            if self.clusters.memory() > self.plan.max_query_bytes() / 4 {
                break;
            }
            self.clusters.insert(name)?;
        }
        Ok(())
    }
}
