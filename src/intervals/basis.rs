//! What a metric's interval is made from, at any level.

use crate::sums::MIN_SQUARE;
use bytemuck::{Pod, Zeroable};

use super::{Model, Shape};
use crate::ranking::ByClass;

/// Python sees it as a row of floats, in this order.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Basis {
    pub estimate: f64,
    /// The standard deviation of the estimate, or NaN to take the shape's.
    pub deviation: f64,
    /// How far the estimate tends to lie above the true value.
    pub bias: f64,
    pub skewness: f64,
    /// The degrees of freedom of the deviation.
    pub freedom: f64,
    /// The rows of each class. For a share: its trials, as failures and as successes measure them.
    pub sizes: ByClass<f64>,
    /// The share of the smaller size that is on the rarer side, such as the positives missed.
    pub rarity: f64,
    /// Of a table: the false and the true positive rate, and the share of positives.
    pub rates: [f64; 3],
}

/// A metric in one resample, and the totals that its sizes are in proportion to.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Draw {
    pub value: f64,
    pub totals: ByClass<f64>,
}

impl Basis {
    pub const UNKNOWN: Self = Self {
        estimate: f64::NAN,
        deviation: f64::NAN,
        bias: 0.0,
        skewness: 0.0,
        freedom: f64::INFINITY,
        sizes: [f64::NAN; 2],
        rarity: 0.0,
        rates: [f64::NAN; 3],
    };

    pub fn of_share(share: f64, trials: f64) -> Self {
        Self {
            estimate: share,
            sizes: [trials; 2],
            rarity: share.min(1.0 - share),
            ..Self::UNKNOWN
        }
    }

    /// Of a mean, from the sums of its terms, of their squares and of their cubes.
    pub fn of_mean(count: f64, sums: [f64; 3]) -> Self {
        let [mean, square, cube] = sums.map(|sum| sum / count);
        // Rounding could hide a spread that is tiny beside the mean, so that much is assumed.
        let variance = (square - mean * mean).max(4.0 * f64::EPSILON * square);
        let third = cube - mean * (3.0 * square - 2.0 * mean * mean);
        let skewness = third / variance / (variance * count).sqrt();
        let is_known = count > 1.0 && (mean == 0.0 || (MIN_SQUARE..f64::MAX).contains(&square));
        let is_skew_known = skewness.is_finite() && variance > 1e-8 * square;
        Self {
            deviation: if is_known {
                (variance / (count - 1.0)).sqrt()
            } else {
                f64::NAN
            },
            skewness: if is_skew_known {
                skewness.clamp(-1.0, 1.0)
            } else {
                0.0
            },
            freedom: count - 1.0,
            ..Self::of_share(mean, count)
        }
    }

    pub(super) fn fewest(&self) -> f64 {
        self.sizes[0].min(self.sizes[1])
    }

    /// Near 1 a share rests on its few failures, and near 0 on its few successes.
    pub(super) fn trials(&self, share: f64) -> f64 {
        match self.sizes {
            [failures, successes] if failures == successes => successes,
            [failures, successes] => (share / failures + (1.0 - share) / successes).recip(),
        }
    }

    fn events(&self) -> f64 {
        self.fewest() * self.rarity
    }

    /// With the spread that resamples of so many units show. If those are clusters, `row_weight` is
    /// the mean weight of a row.
    pub fn resampled(
        self,
        model: &Model,
        draws: &[Draw],
        units: f64,
        row_weight: Option<f64>,
    ) -> Self {
        let is_root = matches!(model.shape, Shape::RootMean) && self.estimate > 0.0;
        let gap = |value: f64| match is_root {
            true => (value - self.estimate) * (value / self.estimate + 1.0) / 2.0,
            false => value - self.estimate,
        };
        let gaps = draws.iter().map(|draw| gap(draw.value));
        let spread = Spread::of(gaps.filter(|gap| gap.is_finite()));
        // The more a total varies, the fewer units it rests on. This is Kish's effective number.
        let total = |side: usize| Spread::of(draws.iter().map(move |draw| draw.totals[side]));
        let is_one_total = draws.iter().all(|draw| draw.totals[0] == draw.totals[1]);
        let totals = if is_one_total {
            [total(0); 2]
        } else {
            [total(0), total(1)]
        };
        let effective =
            totals.map(|own| ((own.deviation / own.mean).powi(2) + units.recip()).recip());
        let fewest = effective[0].min(effective[1]).max(3.0);
        let is_estimated = !model.is_of_shares() || row_weight.is_some();
        // A shape already allows for few rows, but not for the heavy ones that a sample has missed.
        let sample = if is_estimated { fewest } else { 3.0 * fewest };
        let mut found = Self {
            deviation: spread.deviation / (1.0 - sample.recip()).sqrt(),
            bias: spread.mean,
            skewness: spread.skewness,
            freedom: sample.min(spread.count) - 1.0,
            sizes: [0, 1].map(|side| self.sizes[side] / totals[side].mean * effective[side]),
            ..self
        };
        if spread.count < (draws.len() as f64 / 2.0).max(2.0) {
            (found.deviation, found.bias) = (f64::NAN, 0.0);
        }
        // Many rows to a cluster can show a rare event in every cluster, and then its spread is
        // well known. That spread says how many independent events they are worth.
        if let Some(row_weight) = row_weight.filter(|_| found.events() > 0.0) {
            let room = model.room(self.estimate);
            let events = (self.events() / row_weight).min((room / found.deviation).powi(2));
            found.rarity *= (events / found.events()).max(1.0);
        }
        found
    }
}

#[derive(Clone, Copy)]
struct Spread {
    count: f64,
    mean: f64,
    deviation: f64,
    skewness: f64,
}

impl Spread {
    fn of(values: impl Iterator<Item = f64> + Clone) -> Self {
        let add = |(count, sum, most): (f64, f64, f64), value: f64| {
            (
                count + 1.0,
                sum + value,
                if value.abs() > most {
                    value.abs()
                } else {
                    most
                },
            )
        };
        // In units of the largest, no power overflows or vanishes.
        let (count, sum, unit) = values.clone().fold((0.0, 0.0, 1e-300), add);
        let (mean, scale) = (sum / count, unit.recip());
        let gaps = values.map(|value| (value - mean) * scale);
        let (squares, cubes) = gaps.fold((0.0, 0.0), |(two, three), gap| {
            (two + gap * gap, three + gap * gap * gap)
        });
        Self {
            count,
            mean,
            deviation: unit * (squares / (count - 1.0)).sqrt(),
            skewness: if squares > 0.0 {
                cubes / squares / (squares / count).sqrt()
            } else {
                0.0
            },
        }
    }
}
