//! Counts two classes by adding up flags.

use std::ops::Range;

use bytemuck::Pod;

use super::tally::from_pairs;
use super::{Binary, Counts, Labelled, TASK_ROWS, two_labels};
use crate::column::{Buffer, blocks, with_element};
use crate::fault::{Cause, Fault, Result, both};
use crate::parallel;
use crate::simd::vectorized;
use crate::sums::{Total, lane_sum};

impl Labelled<'_> {
    pub(super) fn count_two(&self, with_pairs: bool) -> Result<Counts> {
        let [negative, positive] = two_labels(&[self.truth, self.predicted])?;
        let [truth, predicted] = [self.truth, self.predicted].map(|labels| Binary {
            labels,
            positive,
            negative: Some(negative),
        });
        let dtype = self.truth.dtype();
        let are_flags = [negative, positive] == [0, 1]
            && self.weights.is_none()
            && self.predicted.dtype() == dtype
            && !dtype.is_float();
        // Among more classes, the first few rows nearly always show a third.
        if !are_flags
            && let Err(
                stray @ Fault::Value {
                    cause: Cause::StrayLabel,
                    ..
                },
            ) = truth.flags(0..self.truth.len().min(16), &mut Buffer::default())
        {
            return Err(stray);
        }
        // Narrow labels are counted so quickly that it takes more rows to repay a hand-off.
        let width = dtype.size().max(self.weights.map_or(0, |_| 8));
        let tasks = parallel::pieces(self.truth.len(), TASK_ROWS * 8 / width);
        let parts = parallel::map(tasks, |rows| {
            let mut cells = [Total::default(); 4];
            let mut buffers = (Buffer::default(), Buffer::default());
            let mut weight_buffer = Buffer::default();
            for rows in blocks(rows) {
                if are_flags && let Some(block) = self.count_as_flags(rows.clone()) {
                    (0..4).for_each(|cell| cells[cell] += block[cell]);
                    continue;
                }
                let flags = both(
                    truth.flags(rows.clone(), &mut buffers.0),
                    predicted.flags(rows.clone(), &mut buffers.1),
                );
                let ((truth, predicted), weights) =
                    both(flags, self.weights_of(rows, &mut weight_buffer))?;
                let block = vectorized!(count_flags(truth, predicted, weights));
                (0..4).for_each(|cell| cells[cell] += block[cell]);
            }
            Ok(cells)
        })?;
        let cell = |index: usize| {
            parts
                .iter()
                .map(|cells| cells[index])
                .sum::<Total>()
                .value()
        };
        if negative == positive {
            return from_pairs(vec![positive], vec![(0, 0, cell(3))], with_pairs);
        }
        let pairs = [0, 1, 2, 3].map(|index| (index / 2, index % 2, cell(index as usize)));
        from_pairs(vec![negative, positive], pairs.into(), with_pairs)
    }

    /// Integer labels of 0 and 1 are their own flags, so they need not be compared.
    fn count_as_flags(&self, rows: Range<usize>) -> Option<[f64; 4]> {
        with_element!(self.truth.dtype(), T => {
            let (mut first, mut second) = Default::default();
            let truth = self.truth.block::<T>(rows.clone(), &mut first);
            let predicted = self.predicted.block::<T>(rows, &mut second);
            vectorized!(count_ones(truth, predicted))
        })
    }
}

/// The 2 × 2 confusion matrix of a block, row by row.
#[inline(always)]
pub fn count_flags(truth: &[u8], predicted: &[u8], weights: Option<&[f64]>) -> [f64; 4] {
    if let Some(weights) = weights {
        let mut buffer = Buffer::default();
        let cells = buffer.fill(truth.iter().zip(predicted).map(|(t, p)| 2 * t + p));
        let mut sums = [0.0; 4];
        for (wanted, sum) in (0..).zip(&mut sums) {
            *sum = lane_sum(
                cells,
                weights,
                |cell, weight| if cell == wanted { weight } else { 0.0 },
            );
        }
        return sums;
    }
    count_ones(truth, predicted).expect("flags are 0 or 1")
}

/// As [`count_flags`], for integers of any width. `None` unless all are 0 or 1.
///
/// They are added up as the lanes of 64-bit words, which no block is long enough to overflow.
#[inline(always)]
fn count_ones<T: Pod>(truth: &[T], predicted: &[T]) -> Option<[f64; 4]> {
    let (bits, rows) = (8 * size_of::<T>(), truth.len() as u64);
    let [(truth, truth_end), (predicted, predicted_end)] =
        [truth, predicted].map(|values| bytemuck::cast_slice::<T, u8>(values).as_chunks::<8>());
    let add = |[actual, claimed, hits, any]: [u64; 4], (t, p): (&[u8; 8], &[u8; 8])| {
        let (t, p) = (u64::from_ne_bytes(*t), u64::from_ne_bytes(*p));
        [
            actual.wrapping_add(t),
            claimed.wrapping_add(p),
            hits.wrapping_add(t & p),
            any | t | p,
        ]
    };
    let padded = |end: &[u8]| std::array::from_fn(|at| end.get(at).copied().unwrap_or(0));
    let last = add([0; 4], (&padded(truth_end), &padded(predicted_end)));
    let [sums @ .., any] = truth.iter().zip(predicted).fold(last, add);
    let lane = u64::MAX >> (64 - bits);
    let [actual, claimed, hits] = sums.map(|sum| {
        (0..64)
            .step_by(bits)
            .map(|at| sum >> at & lane)
            .sum::<u64>()
    });
    (any & !(u64::MAX / lane) == 0).then(|| {
        [
            rows + hits - actual - claimed,
            claimed - hits,
            actual - hits,
            hits,
        ]
        .map(|own| own as f64)
    })
}
