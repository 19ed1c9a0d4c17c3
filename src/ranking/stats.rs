//! What a sweep down the scores leaves behind.
//!
//! A sweep covers any range of scores, given the weight above it and in all. The results of
//! neighbouring ranges merge, whether those are buckets, stretches of a spill file, or the shares
//! of a cluster's workers.

use bytemuck::{Pod, Zeroable};

use super::key::Key;
use super::steps::Steps;
use super::{Area, ByClass, Influence, Limits, Pairs, QuantileRequest, Share, ValueStats};
use crate::column::Buffer;
use crate::simd::vectorized;
use crate::sums::{Total, lane_fold, lane_sum};

/// What a sweep should find. It always finds the area under the ROC curve, or else a quantile.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RankRequest {
    /// Whether the weights are counts of rows, so that pairs can be counted exactly.
    pub counted: bool,
    /// Where the area under the ROC curve ends, if before 1.
    pub max_fpr: Option<f64>,
    pub precision: bool,
    /// The largest gap between the true and the false positive rate.
    pub separation: bool,
    /// What the intervals of those need.
    pub variance: bool,
    /// For float64 values that are ordered for their own sake, all as negatives.
    pub quantile: Option<QuantileRequest>,
    /// The steps that complete each of this many equal shares of the weight.
    pub gains: usize,
    /// Up to about this many steps, spread along the ROC curve for drawing.
    pub sketch: usize,
    /// The steps that could be the best cutoff within some limits.
    pub frontier: Option<Limits>,
}

impl RankRequest {
    /// Whether counting pairs, which needs no order within a leaf, gives all but the sketch.
    pub(super) fn needs_only_pairs(&self) -> bool {
        let pairs = Self {
            counted: true,
            sketch: self.sketch,
            ..Self::default()
        };
        *self == pairs
    }
}

/// Where some rows stand among all those of their curve.
#[derive(Clone, Copy, Debug, Default)]
pub struct RankOffset {
    pub above: ByClass<f64>,
    /// `None` if there are no other rows.
    pub all: Option<ByClass<f64>>,
}

/// The totals of one curve. All zeros stand for no rows.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct RankStats {
    pub weights: ByClass<f64>,
    /// The high and the low word of twice the pairs won, plus those tied.
    half_pairs: [u64; 2],
    /// The areas under and over each curve. The ROC curve's are zero if pairs were counted.
    pub roc: [f64; 2],
    pub precision: [f64; 2],
    /// For each class, the sum over its rows of the squared share of the other class that the row
    /// is on the wrong side of.
    pub squares: ByClass<f64>,
    pub influence: Influence,
    pub separation: f64,
    /// The false and the true positive rate at the first step with that separation.
    pub separated_at: ByClass<f64>,
    pub values: ValueStats,
}

impl RankStats {
    pub(super) fn of_pairs(weights: ByClass<f64>, half_pairs: u128) -> Self {
        Self {
            weights,
            half_pairs: words(half_pairs),
            ..Self::default()
        }
    }

    /// The totals of unweighted rows, given how many rows of each class lie `above` them.
    #[inline(always)]
    pub(super) fn of_lower_pairs(above: ByClass<f64>, own: Pairs) -> Self {
        let above = Pairs {
            rows: above.map(|rows| rows as u64),
            ..Pairs::default()
        };
        let Pairs { won, tied, .. } = above.then(own);
        Self::of_pairs(own.rows.map(|rows| rows as f64), 2 * won + tied)
    }

    pub fn half_pairs(&self) -> u128 {
        u128::from(self.half_pairs[0]) << 64 | u128::from(self.half_pairs[1])
    }

    /// Adds the totals of the next lower scores.
    pub fn merge(&mut self, lower: &Self) {
        self.half_pairs = words(self.half_pairs() + lower.half_pairs());
        for side in 0..2 {
            self.weights[side] += lower.weights[side];
            self.roc[side] += lower.roc[side];
            self.precision[side] += lower.precision[side];
            self.squares[side] += lower.squares[side];
        }
        self.influence.merge(&lower.influence);
        if lower.separation > self.separation {
            (self.separation, self.separated_at) = (lower.separation, lower.separated_at);
        }
        self.values.merge(&lower.values);
    }
}

fn words(number: u128) -> [u64; 2] {
    [(number >> 64) as u64, number as u64]
}

/// [`RankStats`] while they are being added up, with their rounding errors.
#[derive(Default)]
pub(super) struct StepSums {
    half_pairs: u128,
    roc: Share,
    precision: Share,
    squares: ByClass<Total>,
    influence: Influence,
    separation: f64,
    separated_at: ByClass<f64>,
    values: ValueStats,
}

impl StepSums {
    pub fn add<K: Key>(&mut self, request: &RankRequest, steps: &Steps<K>, all: ByClass<f64>) {
        let (fp, tp) = (steps.false_positives, steps.true_positives);
        if let Some(quantile) = request.quantile {
            return self.values.merge(&ValueStats::of(quantile, steps, all[0]));
        }
        if request.counted && request.max_fpr.is_none() {
            self.half_pairs += half_pairs(fp, tp);
        } else {
            let max_fpr = request.max_fpr.unwrap_or(1.0);
            self.roc.add(Area::Roc { max_fpr }, steps, all);
        }
        if request.precision {
            self.precision.add(Area::Precision, steps, all);
            if request.variance {
                self.influence.add(fp, tp);
            }
        }
        if request.separation {
            let gap = |fp: f64, tp: f64| (tp / all[1] - fp / all[0]).abs();
            let widest = vectorized!(lane_fold(fp, tp, gap, |a, b| if b > a { b } else { a }));
            if request.variance && widest > self.separation {
                let at = fp
                    .iter()
                    .zip(tp)
                    .position(|(&fp, &tp)| gap(fp, tp) == widest);
                self.separated_at = at.map_or([0.0; 2], |at| [fp[at] / all[0], tp[at] / all[1]]);
            }
            self.separation = self.separation.max(widest);
        }
        if request.variance {
            self.squares[0] += squared_shares(fp, tp, all[1], all[1]);
            self.squares[1] += squared_shares(tp, fp, 0.0, all[0]);
        }
    }

    pub fn finish(self, weights: ByClass<f64>) -> RankStats {
        RankStats {
            weights,
            half_pairs: words(self.half_pairs),
            roc: self.roc.parts(),
            precision: self.precision.parts(),
            squares: self.squares.map(Total::value),
            influence: self.influence,
            separation: self.separation,
            separated_at: self.separated_at,
            values: self.values,
        }
    }
}

/// Twice the trapezoid area under steps whose weights are whole numbers, exactly.
fn half_pairs(fp: &[f64], tp: &[f64]) -> u128 {
    let (width, height) = (fp[fp.len() - 1] - fp[0], tp[tp.len() - 1] - tp[0]);
    if width * height >= (1_u64 << 51) as f64 {
        let area =
            |(fp, tp): (&[f64], &[f64])| (fp[1] - fp[0]) as u128 * (tp[0] as u128 + tp[1] as u128);
        return fp.windows(2).zip(tp.windows(2)).map(area).sum();
    }
    // Above the first step's height the area is small enough for floats to hold.
    let (mut widths, mut heights, base) = (Buffer::default(), Buffer::default(), tp[0]);
    let upper = vectorized!({
        let widths = widths.fill_pairwise(fp, &fp[1..], |a, b| b - a);
        let heights = heights.fill_pairwise(tp, &tp[1..], |a, b| (a - base) + (b - base));
        lane_sum(widths, heights, |width, height| width * height)
    });
    u128::from(upper as u64) + 2 * u128::from(width as u64) * u128::from(base as u64)
}

/// The sum over the rows of one class of `((other - origin) / all)²`, where `other` is the other
/// class's weight above the row, with half of any that ties.
fn squared_shares(own: &[f64], other: &[f64], origin: f64, all: f64) -> f64 {
    let (mut rows, mut shares) = (Buffer::default(), Buffer::default());
    vectorized!({
        let rows = rows.fill_pairwise(own, &own[1..], |a, b| b - a);
        let shares = shares.fill_pairwise(other, &other[1..], |a, b| 0.5 * (a + b) - origin);
        lane_sum(rows, shares, |rows, share| rows * share * share) / (all * all)
    })
}
