//! Weighted sums of a [`Term`] over rows: the summary behind the error metrics.

mod term;
#[cfg(test)]
mod tests;
mod total;
mod trapezoid;

use std::ops::Range;

pub use term::Term;
pub use total::{Total, lane_fold, lane_sum, total};
pub use trapezoid::{Trapezoid, trapezoid};

use crate::column::{Buffer, Column, blocks};
use crate::fault::{Result, both};
use crate::parallel;
use crate::simd::vectorized;
use term::Sink;

/// The fewest values worth handing to another thread.
const TASK_VALUES: usize = 16 * 1024;

/// Outputs summed in one task. Neighbours in a row-major matrix share cache lines.
const TASK_OUTPUTS: usize = 16;

/// One output of a model. The columns have equal lengths.
#[derive(Clone, Copy)]
pub struct Paired<'a> {
    pub truth: Column<'a>,
    pub predicted: Column<'a>,
    pub weights: Option<Column<'a>>,
}

/// The sum of each term. Every output has an equal share of `terms`, in order.
pub fn sums(outputs: &[Paired], terms: &[Term]) -> Result<Vec<f64>> {
    let (len, terms_each) = (outputs[0].predicted.len(), terms.len() / outputs.len());
    let sum_part = |outputs: &[Paired], terms: &[Term], rows| {
        let mut totals = vec![Total::default(); terms.len()];
        for rows in blocks(rows) {
            let shares = terms.chunks(terms_each).zip(totals.chunks_mut(terms_each));
            for (output, (terms, totals)) in outputs.iter().zip(shares) {
                output.add_block(rows.clone(), terms, totals)?;
            }
        }
        Ok(totals)
    };
    if len * outputs.len() < 4 * TASK_VALUES {
        let totals = sum_part(outputs, terms, 0..len)?;
        return Ok(totals.into_iter().map(Total::value).collect());
    }

    let width = outputs.len().min(TASK_OUTPUTS);
    let stripes = outputs.len().div_ceil(width);
    let pieces: Vec<_> = parallel::pieces(len, TASK_VALUES / width.next_power_of_two()).collect();
    let parts = parallel::map(0..pieces.len() * stripes, |task| {
        let first = task % stripes * width;
        let end = outputs.len().min(first + width);
        let terms = &terms[first * terms_each..end * terms_each];
        sum_part(&outputs[first..end], terms, pieces[task / stripes].clone())
    })?;
    let mut totals = vec![Total::default(); terms.len()];
    for (index, part) in parts.into_iter().flatten().enumerate() {
        totals[index % terms.len()] += part;
    }
    Ok(totals.into_iter().map(Total::value).collect())
}

impl Paired<'_> {
    fn add_block(&self, rows: Range<usize>, terms: &[Term], totals: &mut [Total]) -> Result<()> {
        let (mut first, mut second) = (Buffer::default(), Buffer::default());
        let (mut third, mut stored) = (Buffer::default(), Buffer::default());
        let truth = self.truth.floats(rows.clone(), &mut first);
        let predicted = self.predicted.floats(rows.clone(), &mut second);
        let weights = self
            .weights
            .as_ref()
            .map(|column| column.floats(rows.clone(), &mut third));
        for (term, total) in terms.iter().zip(totals) {
            let mut sum = match weights {
                None => vectorized!(term.pour(Add(truth, predicted))),
                Some(weights) => vectorized!({
                    let values = term.pour(Store(truth, predicted, &mut stored));
                    lane_sum(values, weights, |value, weight| value * weight)
                }),
            };
            if !sum.is_finite() {
                self.require_usable(rows.clone())?;
                // So a term overflowed, which must leave no trace if its row has no weight.
                if let Some(weights) = weights {
                    let values = term.pour(Store(truth, predicted, &mut stored));
                    sum = lane_sum(
                        values,
                        weights,
                        |value, w| if w == 0.0 { 0.0 } else { value * w },
                    );
                }
            }
            *total += sum;
        }
        Ok(())
    }

    #[cold]
    fn require_usable(&self, rows: Range<usize>) -> Result<()> {
        let check = |column: Column| column.require_finite(rows.clone());
        let weights = self.weights.map_or(Ok(()), check);
        both(both(check(self.truth), check(self.predicted)), weights).map(drop)
    }
}

struct Add<'a>(&'a [f64], &'a [f64]);

impl Sink for Add<'_> {
    type Output = f64;

    #[inline(always)]
    fn take(self, term: impl Fn(f64, f64) -> f64) -> f64 {
        lane_sum(self.0, self.1, term)
    }
}

struct Store<'a, 'b>(&'a [f64], &'a [f64], &'b mut Buffer<f64>);

impl<'b> Sink for Store<'_, 'b> {
    type Output = &'b [f64];

    #[inline(always)]
    fn take(self, term: impl Fn(f64, f64) -> f64) -> &'b [f64] {
        self.2
            .fill(self.0.iter().zip(self.1).map(|(&t, &p)| term(t, p)))
    }
}
