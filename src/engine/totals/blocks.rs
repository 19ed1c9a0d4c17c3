//! Adds a block of rows to the one cell of all rows, or of a resample.

use super::table::{CLASS_SLOTS, FN, FP, TP, add_two_classes, moments_mut};
use super::{Table, Totals};
use crate::column::{BLOCK, Buffer};
use crate::engine::bins::add_bins;
use crate::engine::outcomes;
use crate::engine::rows::{Block, Classes};
use crate::labels::count_flags;
use crate::metrics::{Stat, Value};
use crate::simd::vectorized;
use crate::sums::{Moments, Operands, Total, lane_sum, largest, largest_of};

impl Totals {
    /// Adds one output of a block to the first cell. Returns false if a value may be bad.
    #[inline]
    pub(in crate::engine) fn add(&mut self, output: usize, block: &Block) -> bool {
        self.tables[output * self.per_output..][..self.per_output]
            .iter_mut()
            .fold(true, |is_sound, table| table.add(block) & is_sound)
    }
}

impl Table {
    /// Adds a block to the first cell. Returns false if a value may be bad, whatever its weight.
    #[inline]
    fn add(&mut self, block: &Block) -> bool {
        let (slots, weights) = (&mut self.slots[..], block.weights);
        match self.stat {
            Stat::Rows => slots[0].count(block.len as f64),
            Stat::Weight => {
                slots[0] += weights.map_or(0.0, |weights| Operands::given(weights).sum(None))
            }
            Stat::Sum(value) => {
                let operands = (block.operands)(value);
                let sum = operands.sum(weights);
                slots[0] += operands.without_weightless_rows(sum, weights);
                // A true zero is sound but has no percentage error, so the pass checks for itself.
                return sum.is_finite() || value == Value::PERCENTAGE_ERROR;
            }
            Stat::Powers(value) => {
                let (mut buffer, ones) = (Buffer::default(), &[1.0; BLOCK][..block.len]);
                let values = (block.operands)(value).values(&mut buffer);
                let weights = weights.unwrap_or(ones);
                slots[0] += vectorized!(lane_sum(values, weights, |x, weight| weight * x * x));
                slots[1] += vectorized!(lane_sum(values, weights, |x, weight| weight * x * x * x));
            }
            Stat::AnyError if slots[0].value() > 0.0 => {}
            Stat::AnyError | Stat::LargestError => return add_largest(&mut slots[0], block),
            Stat::Moments(value, power) => {
                return add_moments(moments_mut(slots), block, value, power);
            }
            Stat::Bins => add_bins(slots, block),
            Stat::Actual | Stat::Counts => match block.classes {
                Classes::Flags([truth, predicted]) => {
                    let predicted = if predicted.is_empty() {
                        truth
                    } else {
                        predicted
                    };
                    let cells = vectorized!(count_flags(truth, predicted, weights));
                    add_two_classes(self.stat, slots, cells);
                }
                // A table without room for classes leaves them to the kernel that counts labels.
                Classes::Codes(codes) if self.width > 0 => match (self.stat, weights) {
                    (Stat::Counts, Some(weights)) => count_resampled(slots, codes, weights),
                    _ => self.count(codes, weights, std::iter::repeat(0)),
                },
                Classes::Outcomes(own) => outcomes::add_rows(slots.as_chunks_mut().0, own, weights),
                _ => {}
            },
        }
        true
    }
}

/// Counts the classes of a resample. It is quicker than [`Table::count`], since a resample needs
/// neither compensated sums nor a note of classes that have only rows of zero weight.
fn count_resampled(slots: &mut [Total], [truth, predicted]: [&[u32]; 2], weights: &[f64]) {
    /// For so many classes, a row goes to one cell of their matrix and not to two counts.
    const FEW: usize = 16;
    let classes = slots.len() / CLASS_SLOTS;
    let mut add = |truth: usize, predicted: usize, weight: f64| {
        let is_wrong = truth != predicted;
        slots[CLASS_SLOTS * truth + if is_wrong { FN } else { TP }].count(weight);
        slots[CLASS_SLOTS * predicted + FP].count(weight * f64::from(is_wrong));
    };
    if classes > FEW || weights.len() < 2 * classes * classes {
        let rows = truth.iter().zip(predicted).zip(weights);
        return rows
            .for_each(|((&own, &guess), &weight)| add(own as usize, guess as usize, weight));
    }
    let (mut matrix, mut buffer) = ([0.0; FEW * FEW], Buffer::default());
    let cell = |(&own, &guess): (&u32, &u32)| (own * FEW as u32 + guess) as u8;
    let cells = vectorized!(buffer.fill(truth.iter().zip(predicted).map(cell)));
    cells
        .iter()
        .zip(weights)
        .for_each(|(&cell, weight)| matrix[usize::from(cell)] += weight);
    for own in 0..classes {
        (0..classes).for_each(|guess| add(own, guess, matrix[own * FEW + guess]));
    }
}

fn add_largest(slot: &mut Total, block: &Block) -> bool {
    let (mut first, mut second) = (Buffer::default(), Buffer::default());
    let errors = (block.operands)(Value::ABSOLUTE_ERROR).values(&mut first);
    let of_all = largest_of(errors);
    let masked = |error, weight| if weight == 0.0 { 0.0 } else { error };
    let found = block.weights.map_or(of_all, |weights| {
        largest_of(second.fill_pairwise(errors, weights, masked))
    });
    *slot = largest(slot.value(), found).into();
    of_all.is_finite()
}

fn add_moments(moments: &mut Moments, block: &Block, value: Value, power: f64) -> bool {
    let mut buffer = Buffer::default();
    let values = (block.operands)(value).values(&mut buffer);
    let remainders = match value {
        Value::TRUTH => (block.operands)(Value::Remainder).truth,
        _ => &[0.0; BLOCK],
    };
    let found = Moments::of_block(values, remainders, block.weights, power);
    moments.merge(found, power);
    found.deviance.is_finite()
        && (block.weights.is_none() || Operands::given(values).sum(None).is_finite())
}
