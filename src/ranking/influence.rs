//! How much each row sways the average precision, summed so that ranges of scores merge.
//!
//! A positive adds its own precision, and raises that of every positive at or below it. A negative
//! lowers those. The sum of the squares of such sums is one over pairs of steps, and so a sweep can
//! carry it.

use bytemuck::{Pod, Zeroable};

use super::ByClass;

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Influence {
    /// How far one more row of each class, placed above them all, moves these steps' precisions.
    of_one: ByClass<f64>,
    /// The same from all rows that are at or above each step, with the positives' own precisions.
    of_all: ByClass<f64>,
    squares: f64,
}

impl Influence {
    /// Adds steps, given the weight of each class down to them and to the one before.
    pub(super) fn add(&mut self, fp: &[f64], tp: &[f64]) {
        for (&fp, tp) in fp[1..].iter().zip(tp.windows(2)) {
            let (positives, tp) = (tp[1] - tp[0], tp[1]);
            let unit = (fp + tp).recip();
            let (precision, each) = (tp * unit, positives * unit * unit);
            let (of_one, shared) = ([each * tp, each * fp], each * tp * fp);
            let own = positives * precision;
            self.merge(&Self {
                of_one,
                of_all: [shared, shared + own],
                squares: of_one[0] * shared + of_one[1] * (shared + 2.0 * own) + own * precision,
            });
        }
    }

    #[inline(always)]
    pub(super) fn merge(&mut self, lower: &Self) {
        let mixed = self.of_all[0] * lower.of_one[0] + self.of_all[1] * lower.of_one[1];
        self.squares += lower.squares + 2.0 * mixed;
        for class in 0..2 {
            self.of_one[class] += lower.of_one[class];
            self.of_all[class] += lower.of_all[class];
        }
    }

    /// The sum over all rows of their squared influence, given the average precision.
    pub fn squares_about(&self, mean: f64, positives: f64) -> f64 {
        self.squares - mean * (2.0 * self.of_all[1] - positives * mean)
    }
}
