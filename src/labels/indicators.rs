//! Counts for multilabel data, where each row may carry any number of labels.

use std::ops::Range;

use super::{Binary, ClassCounts, TASK_ROWS};
use crate::column::{Buffer, Column, Matrix};
use crate::fault::{Cause, Result, both};
use crate::simd::vectorized;
use crate::sums::Total;
use crate::{memory, parallel};

/// A matrix that marks each row's labels with `positive`, and the rest with `negative`.
#[derive(Clone, Copy)]
pub struct Dense<'a> {
    pub matrix: Matrix<'a>,
    pub negative: i64,
    pub positive: i64,
}

/// Compressed sparse rows, each with rising label numbers.
#[derive(Clone, Copy)]
pub struct Sparse<'a> {
    pub row_starts: Column<'a>,
    pub labels: Column<'a>,
}

/// True and predicted labels, of equal shape.
pub enum Indicators<'a> {
    Dense([Dense<'a>; 2]),
    Sparse([Sparse<'a>; 2]),
}

impl Indicators<'_> {
    /// The counts of each of `width` labels, summed over rows.
    pub fn by_label(&self, width: usize, weights: Option<Column>) -> Result<Vec<ClassCounts>> {
        let tables = parallel::map(self.tasks(width), |rows| {
            // Each label has its true positives, false positives and false negatives.
            let mut table = memory::zeroed::<Total>(3 * width)?;
            let weight = |row| match weights {
                Some(weights) => weights
                    .require_finite(row..row + 1)
                    .map(|()| weights.float(row)),
                None => Ok(1.0),
            };
            match self {
                Self::Dense(pair) => {
                    let mut batch = vec![0.0; 3 * width];
                    read_dense(pair, rows, |rows, outcomes| {
                        let weights = rows.map(weight).collect::<Result<Vec<_>>>()?;
                        vectorized!(add_rows(outcomes, &weights, &mut batch));
                        let sums = table.iter_mut().zip(&mut batch);
                        vectorized!(sums.for_each(|(total, sum)| *total += std::mem::take(sum)));
                        Ok(())
                    })?;
                }
                Self::Sparse(pair) => {
                    for row in rows {
                        let weight = weight(row)?;
                        merge(pair, row, width, |label, kind| {
                            table[kind * width + label] += weight
                        })?;
                    }
                }
            }
            Ok(table)
        })?;
        let cell = |index: usize| {
            tables
                .iter()
                .map(|table| table[index])
                .sum::<Total>()
                .value()
        };
        Ok((0..width)
            .map(|label| counts([0, 1, 2].map(|kind| cell(kind * width + label))))
            .collect())
    }

    /// The counts of each row, over its labels.
    pub fn by_row(&self, width: usize) -> Result<Vec<ClassCounts>> {
        let parts = parallel::map(self.tasks(width), |rows| {
            let mut found = Vec::new();
            memory::reserve(&mut found, rows.len())?;
            match self {
                Self::Dense(pair) => read_dense(pair, rows, |_, outcomes| {
                    vectorized!(for row in outcomes.chunks_exact(width) {
                        let mut sums = [0_u32; 3];
                        for &outcome in row {
                            (0..3).for_each(|kind| {
                                sums[kind] += u32::from(outcome == OUTCOMES[kind])
                            });
                        }
                        found.push(counts(sums.map(f64::from)));
                    });
                    Ok(())
                })?,
                Self::Sparse(pair) => {
                    for row in rows {
                        let mut sums = [0.0; 3];
                        merge(pair, row, width, |_, kind| sums[kind] += 1.0)?;
                        found.push(counts(sums));
                    }
                }
            }
            Ok(found)
        })?;
        memory::concat(parts)
    }

    fn tasks(&self, width: usize) -> impl parallel::Tasks<Item = Range<usize>> {
        let (rows, values) = match self {
            Self::Dense([truth, _]) => (truth.matrix.rows(), truth.matrix.rows() * width),
            Self::Sparse([truth, _]) => (truth.row_starts.len() - 1, truth.labels.len()),
        };
        // Each task has a table of its own, which must stay small beside its share of the input.
        let tasks = (values / TASK_ROWS.max(16 * width)).clamp(1, 32);
        parallel::ranges(0..rows, rows.div_ceil(tasks).max(1))
    }
}

/// `2 * true + predicted` for a true positive, a false positive and a false negative.
const OUTCOMES: [u8; 3] = [3, 1, 2];

fn counts([true_positives, false_positives, false_negatives]: [f64; 3]) -> ClassCounts {
    ClassCounts {
        true_positives,
        false_positives,
        false_negatives,
    }
}

#[inline(always)]
fn add_rows(outcomes: &[u8], weights: &[f64], sums: &mut [f64]) {
    let width = sums.len() / 3;
    for (row, &weight) in outcomes.chunks_exact(width).zip(weights) {
        for (sums, wanted) in sums.chunks_exact_mut(width).zip(OUTCOMES) {
            for (sum, &outcome) in sums.iter_mut().zip(row) {
                *sum += f64::from(outcome == wanted) * weight;
            }
        }
    }
}

/// Visits batches of rows with the outcome of each cell.
fn read_dense(
    [truth, predicted]: &[Dense; 2],
    rows: Range<usize>,
    mut visit: impl FnMut(Range<usize>, &[u8]) -> Result<()>,
) -> Result<()> {
    let (mut outcomes, mut claimed) = (Vec::new(), Vec::new());
    for rows in truth.matrix.batches(rows) {
        both(
            truth.flags(rows.clone(), &mut outcomes),
            predicted.flags(rows.clone(), &mut claimed),
        )?;
        vectorized!(
            outcomes
                .iter_mut()
                .zip(&claimed)
                .for_each(|(t, p)| *t = 2 * *t + p)
        );
        visit(rows, &outcomes)?;
    }
    Ok(())
}

impl Dense<'_> {
    fn flags(&self, rows: Range<usize>, out: &mut Vec<u8>) -> Result<()> {
        self.matrix
            .read(rows, out, |&labels, rows, buffer: &mut Buffer<u8>| {
                let (positive, negative) = (self.positive, Some(self.negative));
                Binary {
                    labels,
                    positive,
                    negative,
                }
                .flags(rows, buffer)
            })
    }
}

/// Visits each label that a row has on either side, with its index in [`OUTCOMES`].
fn merge(
    pair: &[Sparse; 2],
    row: usize,
    width: usize,
    mut visit: impl FnMut(usize, usize),
) -> Result<()> {
    const END: usize = usize::MAX;
    let index = |column: &Column, at: usize, limit: usize| match usize::try_from(column.label(at)?)
    {
        Ok(index) if index < limit => Ok(index),
        _ => Err(column
            .fault(at, Cause::Outside("within the sparse matrix"))
            .map_row(|_| row)),
    };
    let entries = |side: &Sparse| {
        let bound = |at| index(&side.row_starts, at, side.labels.len() + 1);
        Result::Ok(bound(row)?..bound(row + 1)?)
    };
    let mut entries = [entries(&pair[0])?, entries(&pair[1])?];
    let mut next = |side: usize| {
        entries[side]
            .next()
            .map_or(Ok(END), |at| index(&pair[side].labels, at, width))
    };
    let (mut truth, mut predicted) = (next(0)?, next(1)?);
    while truth.min(predicted) != END {
        let label = truth.min(predicted);
        visit(
            label,
            usize::from(truth != label) + 2 * usize::from(predicted != label),
        );
        if truth == label {
            truth = next(0)?;
        }
        if predicted == label {
            predicted = next(1)?;
        }
    }
    Ok(())
}
