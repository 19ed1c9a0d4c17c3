//! From statistics to numbers. The drop-in functions and the engine share every formula here.
//!
//! A formula gives NaN where it is undefined. A drop-in function replaces that with the stand-in
//! that scikit-learn would return, and a report explains it.

mod classes;
mod curves;
mod logistic;
mod queries;

pub use classes::*;
pub use curves::*;
pub use logistic::{Coefficient, Fit, FitSums, Line, Residuals};
pub use queries::{ALL_PLACES, OfQuery, Tier};

use crate::sums::{ln_ratio, total};

/// A numerator and a denominator.
pub type Fraction = (f64, f64);

#[inline]
pub fn divide((numerator, denominator): Fraction) -> f64 {
    match denominator {
        0.0 => f64::NAN,
        _ => numerator / denominator,
    }
}

/// The share of a constant guess's loss that a model removes, as in R².
pub fn skill(loss: f64, baseline: f64) -> f64 {
    1.0 - divide((loss, baseline))
}

/// The log loss of always predicting the classes' shares.
pub fn entropy(shares: impl Iterator<Item = f64>) -> f64 {
    -total(
        shares
            .filter(|&share| share > 0.0)
            .map(|share| share * ln_ratio(share, 1.0)),
    )
}

/// The weighted mean of the values that are not NaN. Unweighted if their weights add up to zero.
pub fn class_mean(values: impl Iterator<Item = (f64, f64)> + Clone) -> f64 {
    let defined = values.filter(|(value, _)| !value.is_nan());
    match total(defined.clone().map(|(_, weight)| weight)) {
        0.0 => divide((
            total(defined.clone().map(|(value, _)| value)),
            defined.count() as f64,
        )),
        weight => total(defined.map(|(value, weight)| value * weight)) / weight,
    }
}
