//! The difference of two values of a metric: its interval, and how far it is from chance.

use bytemuck::{Pod, Zeroable};

use super::{Basis, Draw, Model, Shape};

/// Models that make few mistakes may make the same ones by luck. So their correlation counts as if
/// they had also differed on this many more events.
const DOUBTED_EVENTS: f64 = 1.5;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Test {
    pub ends: [f64; 2],
    /// The normal quantile of the level at which the interval just reaches zero.
    pub z: f64,
}

impl Test {
    fn of(ends: impl Fn(f64) -> [f64; 2], z: f64) -> Self {
        /// Up to this quantile, a float holds the p-value.
        const MAX_Z: f64 = 32.0;
        /// These find the quantile to within a millionth.
        const HALVINGS: i32 = 26;
        let is_clear = |z| matches!(ends(z), [low, high] if low > 0.0 || high < 0.0);
        let steps = (1..=HALVINGS).map(|halving| MAX_Z * 0.5_f64.powi(halving));
        let reached = steps.fold(
            0.0,
            |at, step| if is_clear(at + step) { at + step } else { at },
        );
        let ends = ends(z);
        Self {
            ends,
            z: if ends[0].is_nan() { f64::NAN } else { reached },
        }
    }
}

impl Model {
    /// Of the first less the second, by the method of variance estimates recovery (MOVER): how far
    /// each one's own interval reaches stands for its deviation on that side. Two samples have no
    /// `correlation`.
    pub fn difference(&self, both: [Basis; 2], correlation: f64, z: f64) -> Test {
        let (gap, bias) = (
            both[0].estimate - both[1].estimate,
            both[0].bias - both[1].bias,
        );
        let both = both.map(|own| Basis { bias: 0.0, ..own });
        let events = self.events(&both[0], z).min(self.events(&both[1], z));
        let correlation = match correlation {
            0.0 => 0.0,
            _ => correlation.clamp(-1.0, 1.0) * events / (events + DOUBTED_EVENTS),
        };
        let joined = |first: f64, second: f64| match first + second {
            f64::INFINITY => f64::INFINITY,
            _ => (first - correlation * second).hypot(second * (1.0 - correlation.powi(2)).sqrt()),
        };
        let ends = |z| {
            let [[down, up], [other_down, other_up]] =
                both.map(|own| self.ends(&own, z).map(|end| (end - own.estimate).abs()));
            [
                gap - joined(down, other_up) - bias.max(0.0),
                gap + joined(up, other_down) - bias.min(0.0),
            ]
        };
        Test::of(ends, z)
    }

    /// As [`Self::difference`], for two models and their draws in the same resamples. The last
    /// arguments are those of [`Basis::resampled`].
    pub fn resampled_difference(
        &self,
        both: [Basis; 2],
        [ours, theirs]: [&[Draw]; 2],
        units: f64,
        row_weight: Option<f64>,
        z: f64,
    ) -> Test {
        if self.is_of_shares() {
            return self.difference(both, correlation(ours, theirs), z);
        }
        // The long tails of two means mostly cancel, so their difference is a mean of its own.
        let mean = Self {
            shape: Shape::Mean,
            range: [f64::NEG_INFINITY, f64::INFINITY],
        };
        let gaps = ours.iter().zip(theirs).map(|(own, other)| Draw {
            value: own.value - other.value,
            ..*own
        });
        let gap = Basis {
            estimate: both[0].estimate - both[1].estimate,
            ..both[0]
        };
        let gap = gap.resampled(&mean, &gaps.collect::<Vec<_>>(), units, row_weight);
        Test::of(|z| mean.ends(&gap, z), z)
    }

    /// How many independent events would be counted as precisely as its gap to a bound is known.
    fn events(&self, basis: &Basis, z: f64) -> f64 {
        let [low, high] = self.ends(basis, z);
        (2.0 * z * self.room(basis.estimate) / (high - low))
            .powi(2)
            .min(basis.fewest())
    }

    pub(super) fn room(&self, value: f64) -> f64 {
        (value - self.range[0]).min(self.range[1] - value)
    }
}

/// Where both are defined, or 0 if either is constant.
fn correlation(ours: &[Draw], theirs: &[Draw]) -> f64 {
    let pairs = ours
        .iter()
        .zip(theirs)
        .map(|(own, other)| [own.value, other.value]);
    let pairs = pairs.filter(|[own, other]| (own + other).is_finite());
    let count = pairs.clone().count() as f64;
    let means = [0, 1].map(|side| pairs.clone().map(|pair| pair[side]).sum::<f64>() / count);
    let product = |a: usize, b: usize| -> f64 {
        pairs
            .clone()
            .map(|pair| (pair[a] - means[a]) * (pair[b] - means[b]))
            .sum()
    };
    let found = product(0, 1) / (product(0, 0) * product(1, 1)).sqrt();
    if found.is_nan() { 0.0 } else { found }
}
