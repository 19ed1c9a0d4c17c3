//! Numbers class labels from zero, so that they can index a table.

use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::{HashMap, HashSet};

use crate::column::{Buffer, Column, blocks};
use crate::fault::{Cause, Result, both};
use crate::simd::vectorized;
use crate::{memory, parallel};

/// The code of a label that the book lacks.
const STRAY: u32 = u32::MAX;

/// Codes rise with the labels that they stand for.
pub enum Codebook {
    /// Every integer in a range, present or not: a code is one subtraction.
    Window { lowest: i64, len: usize },
    /// Labels with small gaps between them, and a code for each integer in their range.
    Gapped { labels: Vec<i64>, codes: Vec<u32> },
    Listed {
        labels: Vec<i64>,
        codes: HashMap<i64, u32, RandomState>,
    },
}

impl Codebook {
    /// For exactly these labels, which must be sorted and distinct.
    pub fn of(labels: Vec<i64>) -> Result<Self> {
        Ok(match labels[..] {
            [lowest, .., highest] if highest.abs_diff(lowest) == labels.len() as u64 - 1 => {
                let len = labels.len();
                Self::Window { lowest, len }
            }
            [lowest, .., highest] if highest.abs_diff(lowest) < 8 * labels.len() as u64 => {
                let mut codes = memory::collect(std::iter::repeat_n(
                    STRAY,
                    highest.abs_diff(lowest) as usize + 1,
                ))?;
                labels
                    .iter()
                    .zip(0..)
                    .for_each(|(label, code)| codes[(label - lowest) as usize] = code);
                Self::Gapped { labels, codes }
            }
            _ => {
                let mut codes = HashMap::default();
                codes
                    .try_reserve(labels.len())
                    .map_err(|_| memory::exhausted::<(i64, u32)>(labels.len()))?;
                codes.extend(labels.iter().copied().zip(0..));
                Self::Listed { labels, codes }
            }
        })
    }

    /// A window of at most `widest` labels that probably holds all of them, judged by a sample.
    pub fn guess(columns: &[Column], widest: usize) -> Option<Self> {
        /// A wrong guess only costs another pass, so a small sample will do.
        const SAMPLE: usize = 32;
        /// A window up to this wide is used even if the sample has few distinct labels.
        const NARROW: usize = 1 << 16;
        let sample = || {
            columns.iter().flat_map(|column| {
                let last = column.len() - 1;
                (0..=SAMPLE.min(last))
                    .map(move |index| column.label(index * last / SAMPLE.min(last).max(1)).ok())
            })
        };
        let widen = |(lowest, highest): (i64, i64), label: Option<i64>| {
            Some((lowest.min(label?), highest.max(label?)))
        };
        let (lowest, highest) = sample().try_fold((i64::MAX, i64::MIN), widen)?;
        // A few labels far apart are better off in a list.
        let is_few = || sample().collect::<HashSet<_, RandomState>>().len() < SAMPLE - 4;
        if highest.abs_diff(lowest) > NARROW as u64 && is_few() {
            return None;
        }
        // Rare labels are mostly neighbours of common ones, and few are negative.
        let margin = i64::try_from(highest.abs_diff(lowest) / 4 + 3).ok()?;
        let lowest = lowest.saturating_sub(margin).max(lowest.min(0));
        let len = highest
            .saturating_add(margin)
            .abs_diff(lowest)
            .checked_add(1)?;
        let len = usize::try_from(len).ok().filter(|&len| len <= widest)?;
        Some(Self::Window { lowest, len })
    }

    /// For the labels that a pass over the columns finds.
    pub fn discover(columns: &[Column]) -> Result<Self> {
        let mut labels = Vec::new();
        for column in columns {
            let rows_per_task = (column.len() / 8).max(super::TASK_ROWS);
            let sets = parallel::map(parallel::pieces(column.len(), rows_per_task), |rows| {
                let mut seen = HashSet::<i64, RandomState>::default();
                let mut buffer = Buffer::default();
                for rows in blocks(rows) {
                    for label in column.labels(rows, &mut buffer)? {
                        if !seen.contains(label) {
                            seen.try_reserve(1)
                                .map_err(|_| memory::exhausted::<i64>(2 * seen.len()))?;
                            seen.insert(*label);
                        }
                    }
                }
                Ok(seen)
            })?;
            memory::reserve(&mut labels, sets.iter().map(HashSet::len).sum())?;
            labels.extend(sets.into_iter().flatten());
        }
        labels.sort_unstable();
        labels.dedup();
        Self::of(labels)
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Window { len, .. } => *len,
            Self::Gapped { labels, .. } | Self::Listed { labels, .. } => labels.len(),
        }
    }

    pub fn label(&self, code: usize) -> i64 {
        match self {
            Self::Window { lowest, .. } => lowest + code as i64,
            Self::Gapped { labels, .. } | Self::Listed { labels, .. } => labels[code],
        }
    }

    /// For a block of true and predicted labels, their cells in a square table. A row whose true
    /// label is `ignored`, which only a window allows, has the cell after the last.
    #[inline]
    pub fn cells<'b>(
        &self,
        [truth, predicted]: [&Column; 2],
        ignored: Option<i64>,
        rows: Range<usize>,
        buffer: &'b mut Buffer<u32>,
    ) -> Result<&'b [u32]> {
        let cells = buffer.fill(std::iter::repeat_n(0, rows.len()));
        let (mut first, mut second) = (Buffer::default(), Buffer::default());
        if let &Self::Window { lowest, len } = self
            && let Ok(truth) = truth.labels(rows.clone(), &mut first)
            && let Ok(predicted) = predicted.labels(rows.clone(), &mut second)
            && vectorized!(window_cells(lowest, len, ignored, truth, predicted, cells))
        {
            return Ok(cells);
        }
        let (size, (mut first, mut second)) = (self.size() as u32, Default::default());
        let (truth, predicted) = both(
            self.codes(truth, rows.clone(), &mut first),
            self.codes(predicted, rows, &mut second),
        )?;
        let pairs = cells.iter_mut().zip(truth).zip(predicted);
        vectorized!(pairs.for_each(|((cell, t), p)| *cell = t * size + p));
        Ok(cells)
    }

    /// The codes of a block. A label that the book lacks is a stray.
    pub fn codes<'b>(
        &self,
        column: &Column,
        rows: Range<usize>,
        buffer: &'b mut Buffer<u32>,
    ) -> Result<&'b [u32]> {
        let mut raw = Buffer::default();
        let labels = column.labels(rows.clone(), &mut raw)?;
        let codes = match self {
            &Self::Window { lowest, len } => vectorized!(buffer.fill(labels.iter().map(|label| {
                let code = label.wrapping_sub(lowest) as u64;
                if code < len as u64 {
                    code as u32
                } else {
                    STRAY
                }
            }))),
            Self::Gapped {
                labels: known,
                codes,
            } => {
                let code = |label: &i64| codes.get(label.wrapping_sub(known[0]) as usize);
                buffer.fill(labels.iter().map(|label| *code(label).unwrap_or(&STRAY)))
            }
            Self::Listed { codes, .. } => buffer.fill(
                labels
                    .iter()
                    .map(|label| *codes.get(label).unwrap_or(&STRAY)),
            ),
        };
        if vectorized!(codes.iter().fold(0, |most, &code| code.max(most))) == STRAY {
            let known = codes.iter().take_while(|&&code| code != STRAY).count();
            return Err(column.fault(rows.start + known, Cause::StrayLabel));
        }
        Ok(codes)
    }
}

/// Fills `cells` as [`Codebook::cells`] does, in one loop. Returns false if a label is a stray.
#[inline(always)]
fn window_cells(
    lowest: i64,
    len: usize,
    ignored: Option<i64>,
    truth: &[i64],
    predicted: &[i64],
    cells: &mut [u32],
) -> bool {
    let (last, size, mut strays) = (len as i64 - 1, len as u32, 0);
    let (may_ignore, ignored) = (-i64::from(ignored.is_some()), ignored.unwrap_or_default());
    for ((cell, &t), &p) in cells.iter_mut().zip(truth).zip(predicted) {
        let is_ignored = may_ignore & -i64::from(t == ignored);
        let (t, p) = (t.wrapping_sub(lowest), p.wrapping_sub(lowest));
        // The sign is set by a code that is negative, or else above the last.
        strays |= (t | p | last.wrapping_sub(t) | last.wrapping_sub(p)) & !is_ignored;
        let own = (u64::from(t as u32) * u64::from(size)).wrapping_add(p as u64) as i64;
        *cell = (own & !is_ignored | i64::from(size * size) & is_ignored) as u32;
    }
    strays >= 0
}
