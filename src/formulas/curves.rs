//! Formulas over scores in order.

use super::divide;
use crate::ranking::{ByClass, RankStats};

/// The area under a curve as a share of the most that it could be, given that under and over it.
pub fn area_share([under, over]: [f64; 2]) -> f64 {
    under / (under + over)
}

/// The ROC AUC, given twice the pairs in the right order plus those that tie.
pub fn pair_share(half_pairs: u128, [negatives, positives]: ByClass<u64>) -> f64 {
    half_pairs as f64 / (2 * u128::from(negatives) * u128::from(positives)) as f64
}

/// McClish's scale for the mean height of a ROC curve up to `max_fpr`: chance becomes 0.5.
pub fn standardised_partial_auc(mean_height: f64, max_fpr: f64) -> f64 {
    let chance = max_fpr / 2.0;
    0.5 + 0.5 * (mean_height - chance) / (1.0 - chance)
}

fn has_both_classes(curve: &RankStats) -> bool {
    curve.weights[0] > 0.0 && curve.weights[1] > 0.0
}

/// The area under the ROC curve, from the count of pairs if the sweep found no areas.
pub fn roc_auc(curve: &RankStats) -> f64 {
    match curve.roc {
        _ if !has_both_classes(curve) => f64::NAN,
        [0.0, 0.0] => pair_share(curve.half_pairs(), curve.weights.map(|rows| rows as u64)),
        areas => area_share(areas),
    }
}

pub fn average_precision(curve: &RankStats) -> f64 {
    area_share(curve.precision)
}

pub fn ks(curve: &RankStats) -> f64 {
    match has_both_classes(curve) {
        true => curve.separation,
        false => f64::NAN,
    }
}

/// DeLong's estimate, where the weights count rows. NaN with fewer than two of a class.
pub fn roc_auc_variance(curve: &RankStats) -> f64 {
    let mean = 1.0 - roc_auc(curve);
    let of_class = |class: usize| {
        let rows = curve.weights[class];
        let squares = curve.squares[class] - rows * mean * mean;
        divide((
            if squares < 0.0 { 0.0 } else { squares },
            rows * (rows - 1.0),
        ))
    };
    of_class(0) + of_class(1)
}

/// By the delta method, where the weights count rows. NaN with fewer than two positives.
pub fn average_precision_variance(curve: &RankStats) -> f64 {
    let (mean, rows) = (average_precision(curve), curve.weights[1]);
    let squares = curve.influence.squares_about(mean, rows);
    divide((squares.max(0.0), rows * (rows - 1.0)))
}
