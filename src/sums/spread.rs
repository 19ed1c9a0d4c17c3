//! Sums of squares about the mean, which survive a large mean.
//!
//! Values are summed about a centre, in one pass. The centre is a value of the data, so constant
//! data gives exactly zero. If it proves too far from the mean, a second pass is centred there.

use super::{Paired, Term, Truth, sums};
use crate::fault::Result;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    pub weight: f64,
    /// The weighted sum of squares of the true values about their mean.
    pub truth: f64,
    /// The same for the errors, about their mean or about zero.
    pub error: f64,
}

/// The most that the sum about the centre may exceed the sum about the mean: six bits lost.
const LOSS: f64 = 64.0;

pub fn spreads(outputs: &[Paired], centre_errors: bool) -> Result<Vec<Spread>> {
    let weighs = |row: &usize| {
        outputs[0]
            .weights
            .is_none_or(|weights| weights.float(*row) != 0.0)
    };
    let row = (0..outputs[0].rows()).find(weighs).unwrap_or(0);
    let centre = |output: &Paired| {
        let truth = match output.truth {
            Truth::Values(values) => values.float(row),
            Truth::Classes(_) => 0.0,
        };
        let error = truth - output.predicted.float(row);
        [truth, if centre_errors { error } else { 0.0 }]
    };
    let mut centres: Vec<_> = outputs.iter().map(centre).collect();
    match about(outputs, &mut centres, centre_errors)? {
        (spreads, true) => Ok(spreads),
        _ => Ok(about(outputs, &mut centres, centre_errors)?.0),
    }
}

/// The spreads, and whether they are accurate. Moves the centres to the means.
fn about(
    outputs: &[Paired],
    centres: &mut [[f64; 2]],
    centre_errors: bool,
) -> Result<(Vec<Spread>, bool)> {
    let weighted = outputs[0].weights.is_some();
    let mut terms = Vec::with_capacity(5 * outputs.len());
    for &[truth, error] in &*centres {
        terms.extend([
            Term::SquaredError(error),
            Term::SquaredTruth(truth),
            Term::Truth(truth),
        ]);
        terms.extend(centre_errors.then_some(Term::Error(error)));
        terms.extend(weighted.then_some(Term::Weight));
    }
    let sums = sums(outputs, &terms)?;
    let mut accurate = true;
    let spread = |(sums, centres): (&[f64], &mut [f64; 2])| {
        let weight = if weighted {
            sums[sums.len() - 1]
        } else {
            outputs[0].rows() as f64
        };
        let mut about_mean = |centre: &mut f64, sum: f64, squares: f64| {
            let spread = squares - sum * (sum / weight);
            accurate &= squares.abs() <= LOSS * spread.abs();
            *centre += sum / weight;
            spread
        };
        let error_sum = if centre_errors { sums[3] } else { 0.0 };
        Spread {
            weight,
            truth: about_mean(&mut centres[0], sums[2], sums[1]),
            error: about_mean(&mut centres[1], error_sum, sums[0]),
        }
    };
    let spreads = sums
        .chunks(terms.len() / outputs.len())
        .zip(centres)
        .map(spread)
        .collect();
    Ok((spreads, accurate))
}
