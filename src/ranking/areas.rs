//! Sums over the steps of the curve.

use super::buckets::{Buckets, running_totals};
use super::key::{Key, with_key};
use super::steps::{Steps, precision, sweep};
use super::{ByClass, Scored};
use crate::column::Buffer;
use crate::fault::Result;
use crate::formulas;
use crate::simd::vectorized;
use crate::sums::{Total, lane_sum};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Area {
    /// Under the ROC curve, up to a false positive rate.
    Roc { max_fpr: f64 },
    /// Under the steps of the precision-recall curve.
    Precision,
}

/// An area, as a share of the most that it could be.
#[derive(Clone, Copy, Debug, Default)]
pub struct Share {
    under: Total,
    /// Summed beside `under`, not derived from it, so that a perfect ranking scores exactly 1.
    over: Total,
    /// Whether negative weights made the false positive rate fall somewhere.
    pub turns_back: bool,
}

impl Share {
    pub fn value(&self) -> f64 {
        formulas::area_share(self.parts())
    }

    /// The areas under and over the curve.
    pub fn parts(&self) -> [f64; 2] {
        [self.under.value(), self.over.value()]
    }

    pub fn merge(&mut self, other: Self) {
        self.under += other.under;
        self.over += other.over;
        self.turns_back |= other.turns_back;
    }

    /// Adds some steps of a curve whose classes weigh `all`.
    pub(super) fn add<K>(&mut self, area: Area, steps: &Steps<K>, all: ByClass<f64>) {
        let (mut widths, mut heights) = (Buffer::default(), Buffer::default());
        let mut spare = Buffer::default();
        let (fp, tp) = (steps.false_positives, steps.true_positives);
        let [under, over] = vectorized!(match area {
            Area::Precision => {
                let widths = widths.fill_pairwise(tp, &tp[1..], |a, b| b - a);
                under_and_over(widths, heights.fill_pairwise(&fp[1..], &tp[1..], precision))
            }
            Area::Roc { max_fpr } => {
                let (end, positives) = (max_fpr * all[0], all[1]);
                let falls = fp
                    .iter()
                    .zip(&fp[1..])
                    .fold(false, |any, (a, b)| any | (b < a));
                self.turns_back |= falls;
                if max_fpr < 1.0 && fp[fp.len() - 1] > end {
                    cut_short(fp, tp, end, positives)
                } else {
                    let widths = widths.fill_pairwise(fp, &fp[1..], |a, b| b - a);
                    let rate = |a: f64, b: f64| (0.5 * a + 0.5 * b) / positives;
                    let rates = heights.fill_pairwise(tp, &tp[1..], rate);
                    let under = lane_sum(widths, rates, |width, rate| width * rate);
                    // The area over is cut into rows. Columns would have to end at `positives`,
                    // which was added up in another order and may differ in its last bits.
                    let rises = heights.fill_pairwise(tp, &tp[1..], |a, b| (b - a) / positives);
                    let lengths = spare.fill_pairwise(fp, &fp[1..], |a, b| 0.5 * a + 0.5 * b);
                    [
                        under,
                        lane_sum(rises, lengths, |rise, length| rise * length),
                    ]
                }
            }
        });
        self.under += under;
        self.over += over;
    }
}

#[inline(always)]
fn under_and_over(widths: &[f64], heights: &[f64]) -> [f64; 2] {
    [
        lane_sum(widths, heights, |width, height| width * height),
        lane_sum(widths, heights, |width, height| width * (1.0 - height)),
    ]
}

/// The areas under and over trapezoids, as far as `end`.
fn cut_short(fp: &[f64], tp: &[f64], end: f64, positives: f64) -> [f64; 2] {
    let (mut under, mut over, mut reached) = (0.0, 0.0, tp[0]);
    for (fp, tp) in fp
        .windows(2)
        .zip(tp.windows(2))
        .take_while(|(fp, _)| fp[0] < end)
    {
        let width = fp[1].min(end) - fp[0];
        reached = match fp[1] > end {
            true => tp[0] + (tp[1] - tp[0]) * (width / (fp[1] - fp[0])),
            false => tp[1],
        };
        under += width * ((0.5 * tp[0] + 0.5 * reached) / positives);
        over += (fp[0] + 0.5 * width) * ((reached - tp[0]) / positives);
    }
    [
        under,
        over + end * ((tp[tp.len() - 1] - reached) / positives),
    ]
}

impl Scored<'_> {
    /// An area, and the weight of each class.
    pub fn area(&self, area: Area) -> Result<(Share, ByClass<f64>)> {
        with_key!(self, K => sum_steps::<K>(self, area))
    }
}

fn sum_steps<K: Key>(scored: &Scored, area: Area) -> Result<(Share, ByClass<f64>)> {
    let buckets = Buckets::<K>::new(scored)?;
    let above = running_totals([0.0; 2], buckets.weights()?.into_iter().flatten());
    let all = above.get(buckets.count()).copied();
    let parts = buckets.map(above.iter(), |partitioner, (), &above| {
        let (mut share, all) = (
            Share::default(),
            all.unwrap_or_else(|| partitioner.weights()),
        );
        sweep(partitioner, above, &mut |steps| {
            share.add(area, &steps, all)
        });
        Ok((share, all))
    })?;
    let mut whole = Share::default();
    parts.iter().for_each(|&(share, _)| whole.merge(share));
    Ok((whole, parts[0].1))
}
