//! Confidence intervals.
//!
//! The spread of a small sample says little: ten positives that all rank first show none at all. So
//! an interval here holds every value whose *own* variance would put the estimate within reach, as
//! Wilson's does for a share. A [`Shape`] says how the variance follows the value. The spread that
//! the rows show, by a closed form or by the bootstrap, then scales it, and has more say the more
//! rows there are.

mod basis;
mod shapes;
#[cfg(test)]
mod tests;

pub use basis::{Basis, Draw};

use crate::formulas::Outcomes;
use shapes::{Trials, pair_ends, pair_variance, skewed_reach, student};

/// With this many rows on the rarer side, their spread and the shape's have an equal say.
const EVEN_EVENTS: f64 = 10.0;

#[derive(Clone, Copy)]
pub enum Shape {
    /// As a share of so many trials.
    Share,
    /// As a share of the pairs of a negative and a positive.
    Pairs,
    /// A formula of two classes, whose rates each vary as a share.
    Table(fn(&[Outcomes]) -> f64),
    /// The gap between two rates, at the cutoff where it is widest.
    Separation,
    /// As a mean of terms that may be skewed.
    Mean,
    RootMean,
}

/// How a metric varies from one sample to the next.
#[derive(Clone, Copy)]
pub struct Model {
    pub shape: Shape,
    pub range: [f64; 2],
}

impl Model {
    /// The ends of the interval whose level has the normal quantile `z`, or NaN.
    pub fn ends(&self, basis: &Basis, z: f64) -> [f64; 2] {
        let (estimate, [least, most]) = (basis.estimate, self.range);
        let (span, mut bias) = (most - least, basis.bias);
        let share = ((estimate - least) / span).clamp(0.0, 1.0);
        let [low, high] = match self.shape {
            Shape::Share => {
                let trials = Trials::new(share, basis.sizes[0]);
                let factor = basis.variance_factor(span * span * trials.variance(), z);
                trials.ends(z, factor).map(|end| least + span * end)
            }
            Shape::Pairs => {
                let variance = span * span * pair_variance(share, basis.sizes);
                let z = z * basis.variance_factor(variance, z).sqrt();
                pair_ends(share, basis.sizes, z).map(|end| least + span * end)
            }
            Shape::Table(formula) => basis.table_ends(formula, most == f64::INFINITY, z).0,
            Shape::Separation => {
                let gap = |classes: &[Outcomes]| crate::formulas::youden(classes[1]);
                let ([low, high], deviation) = basis.table_ends(gap, false, z);
                bias = bias_of_widest_gap(estimate, deviation);
                match basis.rates[1] >= basis.rates[0] {
                    true => [low, high],
                    false => [-high, -low],
                }
            }
            Shape::Mean | Shape::RootMean => {
                let reach = skewed_reach(basis.skewness, student(z, basis.freedom));
                reach.map(|reach| match (self.shape, reach * basis.deviation) {
                    (Shape::RootMean, reach) if estimate > 0.0 => {
                        estimate * (1.0 + 2.0 * reach / estimate).clamp(0.0, f64::MAX).sqrt()
                    }
                    (_, reach) => estimate + reach,
                })
            }
        };
        if !estimate.is_finite() || low.is_nan() || high.is_nan() {
            return [f64::NAN; 2];
        }
        // A bias is only roughly known, so it moves one end and leaves the other.
        [
            (low - bias.max(0.0)).max(least).min(estimate),
            (high - bias.min(0.0)).min(most).max(estimate),
        ]
    }
}

/// The widest of many gaps is partly luck. Near its peak the gap falls as a parabola while the
/// noise wanders as a random walk, which gives these powers. The factor is from simulation.
fn bias_of_widest_gap(gap: f64, deviation: f64) -> f64 {
    1.3 * deviation * (deviation / gap).min(1.0).cbrt()
}

impl Basis {
    /// What to multiply the shape's own variance by.
    fn variance_factor(&self, variance: f64, z: f64) -> f64 {
        let ratio = (self.deviation * student(z, self.freedom) / z).powi(2) / variance;
        if ratio.is_nan() || variance == 0.0 {
            return 1.0;
        }
        let doubt = EVEN_EVENTS / (EVEN_EVENTS + self.events());
        ratio.max(ratio.powf(1.0 - doubt)).max(doubt * doubt)
    }

    /// The method of variance estimates recovery (MOVER): each rate in turn goes to the ends of its
    /// own interval, and the moves add up as independent errors do. Also the standard deviation.
    fn table_ends(
        &self,
        formula: fn(&[Outcomes]) -> f64,
        is_ratio: bool,
        z: f64,
    ) -> ([f64; 2], f64) {
        const SMALL: f64 = 1e-4;
        let [negatives, positives] = self.sizes;
        let counted = Trials::new(positives / (negatives + positives), negatives + positives);
        let [fpr, recall, prevalence] = self.rates;
        let trials = [
            Trials::new(fpr, negatives),
            Trials::new(recall, positives),
            counted,
        ];
        // Weights change the odds of the classes, but not how well those are known.
        let weights = [(1.0 - prevalence) / negatives, prevalence / positives];
        let value = |[fpr, recall, share]: [f64; 3]| {
            let [negatives, positives] = [(1.0 - share) * weights[0], share * weights[1]];
            let class = Outcomes {
                tp: recall * positives,
                fp: fpr * negatives,
                fn_: (1.0 - recall) * positives,
                tn: (1.0 - fpr) * negatives,
            };
            formula(&[class.mirrored(), class])
        };
        let rates = trials.map(|own| own.share);
        let centre = value(rates);
        let combined = |ends: &dyn Fn(&Trials) -> [f64; 2], in_logs: bool| {
            let mut reach = [0.0_f64; 2];
            for (at, own) in trials.iter().enumerate() {
                for end in ends(own) {
                    let moved = value(std::array::from_fn(
                        |i| if i == at { end } else { rates[i] },
                    ));
                    let gap = if in_logs {
                        (moved / centre).ln()
                    } else {
                        moved - centre
                    };
                    let side = &mut reach[usize::from(gap > 0.0)];
                    *side = side.hypot(if gap.is_nan() { 0.0 } else { gap });
                }
            }
            reach
        };
        let nudged =
            |own: &Trials| [-SMALL, SMALL].map(|by| own.share + by * own.variance().sqrt());
        let deviation = combined(&nudged, false)[1] / SMALL;
        let factor = self.variance_factor(deviation * deviation, z);
        let in_logs = is_ratio && centre > 0.0;
        let [down, up] = combined(&|own| own.ends(z, factor), in_logs);
        let ends = match in_logs {
            true => [centre * (-down).exp(), centre * up.exp()],
            false => [centre - down, centre + up],
        };
        (ends, deviation * factor.sqrt())
    }
}
