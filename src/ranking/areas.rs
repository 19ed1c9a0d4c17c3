//! Sums over the steps of the curve, for rows with weights.

use super::buckets::Buckets;
use super::key::{Key, with_key};
use super::steps::{Steps, sweep};
use super::{ByClass, Scored};
use crate::column::Buffer;
use crate::fault::Result;
use crate::simd::vectorized;
use crate::sums::{lane_sum, total};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Areas {
    pub weights: ByClass<f64>,
    /// The parts of the unit square under and over the ROC curve.
    pub under: f64,
    pub over: f64,
    /// Whether negative weights made the false positive rate fall somewhere.
    pub turns_back: bool,
}

impl Areas {
    /// Dividing by the sum, which is one but for rounding, makes a perfect ranking exactly 1.
    pub fn roc_auc(&self) -> f64 {
        self.under / (self.under + self.over)
    }

    #[inline(always)]
    fn add<K>(&mut self, steps: &Steps<K>) {
        // Rates rather than weights, whose products could overflow.
        let [negatives, positives] = self.weights;
        let (mut first, mut second) = (Buffer::default(), Buffer::default());
        let (fp, tp) = (steps.false_positives, steps.true_positives);
        let widths = first.fill(fp.iter().zip(&fp[1..]).map(|(a, b)| (b - a) / negatives));
        let heights = second.fill(tp.iter().zip(&tp[1..]).map(|(a, b)| (a + b) / positives));
        self.turns_back |= widths.iter().fold(false, |any, &width| any | (width < 0.0));
        self.under += lane_sum(widths, heights, |width, height| width * height) / 2.0;
        let heights = second.fill(tp.iter().zip(&tp[1..]).map(|(a, b)| (b - a) / positives));
        let widths = first.fill(fp.iter().zip(&fp[1..]).map(|(a, b)| (a + b) / negatives));
        self.over += lane_sum(widths, heights, |width, height| width * height) / 2.0;
    }
}

impl Scored<'_> {
    pub fn areas(&self) -> Result<Areas> {
        with_key!(self, K => areas::<K>(self))
    }
}

fn areas<K: Key>(scored: &Scored) -> Result<Areas> {
    let buckets = Buckets::<K>::new(scored)?;
    let mut above = vec![[0.0; 2]];
    for [negatives, positives] in buckets.weights()?.into_iter().flatten() {
        let [fp, tp] = above[above.len() - 1];
        above.push([fp + negatives, tp + positives]);
    }
    let all = above.get(buckets.count()).copied();
    let parts = buckets.map(above.iter(), |pile, (), &above| {
        let mut areas = Areas {
            weights: all.unwrap_or_else(|| pile.weights()),
            ..Areas::default()
        };
        sweep(pile, above, &mut |steps| vectorized!(areas.add(&steps)));
        Ok(areas)
    })?;
    Ok(Areas {
        weights: parts[0].weights,
        under: total(parts.iter().map(|part| part.under)),
        over: total(parts.iter().map(|part| part.over)),
        turns_back: parts.iter().any(|part| part.turns_back),
    })
}
