//! Everything that a report needs from ordered scores, in one sweep.
//!
//! A survey covers any range of scores, given the weight above it and in all. Surveys of
//! neighbouring ranges merge, whether those are buckets, stretches of a spill file, or the shares
//! of a cluster's workers.

use super::buckets::{Buckets, running_totals};
use super::key::{Key, with_key};
use super::landmarks::{Frontier, Grid, Limits, Point};
use super::pile::Pile;
use super::steps::{Batch, Steps};
use super::{Area, ByClass, Pairs, Scored, Share, pairs};
use crate::column::Buffer;
use crate::fault::Result;
use crate::simd::vectorized;
use crate::sums::{Total, lane_fold, lane_sum};

#[derive(Clone, Copy, Debug, Default)]
pub struct Wanted {
    /// Whether the weights are counts of rows, so that pairs can be counted exactly.
    pub counted: bool,
    pub precision: bool,
    /// The largest gap between the true and the false positive rate.
    pub separation: bool,
    /// DeLong's sums of squares.
    pub variance: bool,
    /// The steps that complete each of this many equal shares of the weight.
    pub gains: usize,
    /// About this many steps, evenly spread along the ROC curve.
    pub sketch: usize,
    /// The steps that could be the best cutoff within some limits.
    pub frontier: Option<Limits>,
}

impl Wanted {
    fn only_pairs(&self) -> bool {
        let others = self.precision || self.separation || self.variance || self.frontier.is_some();
        self.counted && !others && self.gains + self.sketch == 0
    }
}

/// Where some rows stand among all those of their curve.
#[derive(Clone, Copy, Debug, Default)]
pub struct Standing {
    pub above: ByClass<f64>,
    /// `None` if there are no other rows.
    pub all: Option<ByClass<f64>>,
}

#[derive(Clone, Debug, Default)]
pub struct Survey {
    pub weights: ByClass<f64>,
    /// Twice the pairs won, plus those tied.
    pub half_pairs: u128,
    pub roc: Share,
    pub precision: Share,
    pub separation: f64,
    /// For each class, the sum over its rows of the squared share of the other class that the row
    /// is on the wrong side of.
    pub squares: ByClass<Total>,
    pub gains: Vec<Point>,
    pub sketch: Vec<Point>,
    pub frontier: Vec<Point>,
}

pub const FIELDS: usize = 11;

impl Survey {
    /// The totals as floats, in the order of `Ranks` in Python. The count of pairs is cut in two,
    /// so that floats can add it up exactly.
    pub fn fields(&self) -> [f64; FIELDS] {
        let pairs = [
            (self.half_pairs >> 32) as f64,
            f64::from(self.half_pairs as u32),
        ];
        let squares = self.squares.map(Total::value);
        let sums = [
            self.weights,
            pairs,
            self.roc.parts(),
            self.precision.parts(),
            squares,
        ];
        std::array::from_fn(|field| *sums.as_flattened().get(field).unwrap_or(&self.separation))
    }

    /// Adds the survey of the next lower scores.
    fn merge(&mut self, mut lower: Self) {
        self.half_pairs += lower.half_pairs;
        self.roc.merge(lower.roc);
        self.precision.merge(lower.precision);
        self.separation = self.separation.max(lower.separation);
        for class in 0..2 {
            self.weights[class] += lower.weights[class];
            self.squares[class] += lower.squares[class];
        }
        self.gains.append(&mut lower.gains);
        self.sketch.append(&mut lower.sketch);
        self.frontier.append(&mut lower.frontier);
    }

    pub(super) fn add<K: Key>(&mut self, wanted: &Wanted, steps: &Steps<K>, all: ByClass<f64>) {
        if wanted.counted {
            self.half_pairs += half_pairs(steps.false_positives, steps.true_positives);
        } else {
            self.roc.add(Area::Roc { most_fpr: 1.0 }, steps, all);
        }
        if wanted.precision {
            self.precision.add(Area::Precision, steps, all);
        }
        let (fp, tp) = (steps.false_positives, steps.true_positives);
        if wanted.separation {
            let gap = |fp: f64, tp: f64| (tp / all[1] - fp / all[0]).abs();
            let widest = vectorized!(lane_fold(fp, tp, gap, |a, b| if b > a { b } else { a }));
            self.separation = self.separation.max(widest);
        }
        if wanted.variance {
            self.squares[0] += squared_shares(fp, tp, all[1], all[1]);
            self.squares[1] += squared_shares(tp, fp, 0.0, all[0]);
        }
        Grid::of_weight(wanted.gains, all).mark(steps, false, &mut self.gains);
        if wanted.sketch > 0 {
            Grid::of_length(wanted.sketch, all).mark(steps, true, &mut self.sketch);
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

/// A thread's working space for surveys.
#[derive(Default)]
pub struct Surveyor<K> {
    pile: Pile<K>,
    tools: Tools<K>,
}

#[derive(Default)]
struct Tools<K> {
    narrow: Pile<i32>,
    batch: Option<Box<Batch<K>>>,
}

impl<K: Key> Tools<K> {
    fn survey(
        &mut self,
        pile: &mut Pile<K>,
        wanted: &Wanted,
        standing: Standing,
    ) -> Result<Survey> {
        let mut survey = Survey {
            weights: pile.weights(),
            ..Survey::default()
        };
        if wanted.only_pairs() && !pile.is_weighted() {
            let above = Pairs {
                rows: standing.above.map(|rows| rows as u64),
                ..Pairs::default()
            };
            let Pairs { won, tied, .. } = above.then(pairs::count(pile, &mut self.narrow)?);
            survey.half_pairs = 2 * won + tied;
            return Ok(survey);
        }
        let all = standing.all.unwrap_or(survey.weights);
        let mut frontier = wanted.frontier.map(|limits| Frontier::new(limits, all));
        self.batch
            .get_or_insert_with(Batch::new)
            .sweep(pile, standing.above, &mut |steps| {
                survey.add(wanted, &steps, all);
                frontier
                    .iter_mut()
                    .for_each(|frontier| frontier.add(&steps));
            });
        survey.frontier = frontier.map(Frontier::points).unwrap_or_default();
        Ok(survey)
    }
}

impl<K: Key> Surveyor<K> {
    pub fn survey(
        &mut self,
        scored: &Scored,
        wanted: &Wanted,
        standing: Standing,
    ) -> Result<Survey> {
        let buckets = Buckets::<K>::new(scored)?;
        let Some(weights) = buckets.weights()? else {
            buckets.fill(0, &mut self.pile)?;
            return self.tools.survey(&mut self.pile, wanted, standing);
        };
        let above = running_totals(standing.above, weights);
        let all = standing.all.or(above.last().copied());
        let parts = buckets.map(above.into_iter(), |pile, tools: &mut Tools<K>, above| {
            tools.survey(pile, wanted, Standing { above, all })
        })?;
        let mut whole = Survey::default();
        parts.into_iter().for_each(|part| whole.merge(part));
        Ok(whole)
    }
}

impl Scored<'_> {
    pub fn survey(&self, wanted: &Wanted, standing: Standing) -> Result<Survey> {
        with_key!(self, K => Surveyor::<K>::default().survey(self, wanted, standing))
    }
}
