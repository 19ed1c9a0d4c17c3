//! A mean, and the deviance about it, in a form that merges.

use bytemuck::{Pod, Zeroable};

use super::{Operands, Term, lane_sum};
use crate::column::{BLOCK, Buffer};
use crate::simd::vectorized;

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Moments {
    pub weight: f64,
    /// The mean is the sum of these two. The centre is a value of the data, so that constant data
    /// has exactly no deviance and a large mean loses no digits.
    centre: f64,
    offset: f64,
    /// The weighted sum of the Tweedie deviance about the mean. For the power 0 that is the sum of
    /// squares.
    pub deviance: f64,
}

impl Moments {
    /// `remainder` is what rounding to a float took from the value.
    #[inline(always)]
    pub fn of_row(value: f64, remainder: f64, weight: f64) -> Self {
        Self {
            weight,
            centre: value,
            offset: remainder,
            deviance: 0.0,
        }
    }

    pub fn of_block(
        values: &[f64],
        remainders: &[f64],
        weights: Option<&[f64]>,
        power: f64,
    ) -> Self {
        let weight = weights.map_or(values.len() as f64, |weights| {
            Operands::given(weights).sum(None)
        });
        let first = weights.map_or(Some(0), |weights| weights.iter().position(|&w| w != 0.0));
        let Some(centre) = first.map(|row| values[row]) else {
            return Self::default();
        };
        let mut buffer = Buffer::default();
        let gaps = &*vectorized!(
            buffer.fill_pairwise(values, remainders, |value, rest| value - centre + rest)
        );
        let offset = sum_of(Operands::given(gaps), weights) / weight;
        let deviance = match weights {
            None if power == 0.0 => {
                vectorized!(lane_sum(gaps, gaps, |gap, _| (gap - offset) * (gap - offset)))
            }
            _ if power == 0.0 => about(gaps, offset, weights, power),
            _ => about(values, centre + offset, weights, power),
        };
        Self {
            weight,
            centre,
            offset,
            deviance,
        }
    }

    /// Chan's update, which holds for any Tweedie deviance as it does for squares.
    #[inline(always)]
    pub fn merge(&mut self, other: Self, power: f64) {
        if self.weight == 0.0 || other.weight == 0.0 {
            *self = if other.weight == 0.0 { *self } else { other };
            return;
        }
        let gap = (other.centre - self.centre) + (other.offset - self.offset);
        let share = other.weight / (self.weight + other.weight);
        let between = if power == 0.0 {
            gap * self.weight * share * gap
        } else {
            let means = [self.centre + self.offset, other.centre + other.offset];
            about(
                &means,
                means[0] + gap * share,
                Some(&[self.weight, other.weight]),
                power,
            )
        };
        self.weight += other.weight;
        self.offset += gap * share;
        self.deviance += other.deviance + between;
    }

    pub fn mean(&self) -> f64 {
        self.centre + self.offset
    }
}

fn about(values: &[f64], mean: f64, weights: Option<&[f64]>, power: f64) -> f64 {
    // Some rows may have a mean of 0 or less though all rows do not. Their deviance is the limit.
    let mean = match power {
        0.0 => mean,
        ..0.0 => mean.max(f64::MIN_POSITIVE),
        _ if mean <= 0.0 => return 0.0,
        _ => mean,
    };
    let mut buffer = Buffer::default();
    let operands = Operands {
        term: Term::Deviance(power),
        truth: values,
        predicted: buffer.fill(std::iter::repeat_n(mean, values.len().min(BLOCK))),
    };
    sum_of(operands, weights)
}

fn sum_of(operands: Operands, weights: Option<&[f64]>) -> f64 {
    operands.without_weightless_rows(operands.sum(weights), weights)
}
