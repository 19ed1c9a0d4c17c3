//! Confidence intervals.
//!
//! The spread of a small sample says little: ten positives that all rank first show none at all. So
//! an interval here holds every value whose *own* variance would put the estimate within reach, as
//! Wilson's does for a share. A [`Shape`] says how the variance follows the value. The spread that
//! the rows show, by a closed form or by the bootstrap, then scales it, and has more say the more
//! rows there are.

mod basis;
mod differences;
mod shapes;
mod tables;
#[cfg(test)]
mod tests;

pub use basis::{Basis, Draw};
pub use differences::Test;

use crate::formulas::Outcomes;
use shapes::{Trials, pair_ends, pair_trials, skewed_reach, student};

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
    /// As its resamples do.
    Other,
}

/// How a metric varies from one sample to the next.
#[derive(Clone, Copy)]
pub struct Model {
    pub shape: Shape,
    pub range: [f64; 2],
}

impl Model {
    /// Whether its variance follows from its value and the sizes, as that of a share does.
    pub fn is_of_shares(&self) -> bool {
        !matches!(self.shape, Shape::Mean | Shape::RootMean | Shape::Other)
    }

    /// The ends of the interval whose level has the normal quantile `z`, or NaN.
    pub fn ends(&self, basis: &Basis, z: f64) -> [f64; 2] {
        let (estimate, [least, most]) = (basis.estimate, self.range);
        let (span, mut bias) = (most - least, basis.bias);
        let share = ((estimate - least) / span).clamp(0.0, 1.0);
        let [low, high] = match self.shape {
            Shape::Share => {
                let trials = Trials::new(share, basis.trials(share));
                let factor =
                    basis.variance_factor(span * span * trials.variance(), basis.trials(share), z);
                trials.ends(z, factor).map(|end| least + span * end)
            }
            Shape::Pairs => {
                let variance =
                    span * span * Trials::new(share, pair_trials(share, basis.sizes)).variance();
                let z = z * basis.variance_factor(variance, basis.fewest(), z).sqrt();
                pair_ends(share, basis.sizes, z).map(|end| least + span * end)
            }
            Shape::Table(formula) => basis.table_ends(formula, most == f64::INFINITY, z).0,
            Shape::Separation => {
                let (ends, luck) = basis.separation_ends(z);
                bias = luck;
                ends
            }
            Shape::Mean | Shape::RootMean | Shape::Other => {
                // A sample understates a long tail of terms, most of all when it has missed the part
                // that matters. These factors are from simulation.
                let slopes = if matches!(self.shape, Shape::Other) {
                    [1.0, 0.0]
                } else {
                    [2.5, 0.5]
                };
                let reach = skewed_reach(basis.skewness, slopes, student(z, basis.freedom));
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

impl Basis {
    /// The say that the shape has, from 1 without any events down to 0.
    fn doubt(&self, size: f64) -> f64 {
        EVEN_EVENTS / (EVEN_EVENTS + size * self.rarity)
    }

    /// What to multiply the shape's own variance by.
    fn variance_factor(&self, variance: f64, size: f64, z: f64) -> f64 {
        let ratio = (self.deviation * student(z, self.freedom) / z).powi(2) / variance;
        if ratio.is_nan() || variance == 0.0 {
            return 1.0;
        }
        let doubt = self.doubt(size);
        ratio.max(ratio.powf(1.0 - doubt)).max(doubt * doubt)
    }
}
