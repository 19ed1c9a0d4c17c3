//! The calibration line: a logistic regression of the truth on the predicted log odds.
//!
//! It is fitted by Newton's method. Each step takes one pass over the rows, whose sums add up over
//! any parts of them.

use std::ops::AddAssign;

use bytemuck::{Pod, Zeroable};

use crate::column::Buffer;
use crate::simd::vectorized;
use crate::sums::{Operands, Term, lane_sum, sigmoid};

/// Newton's method needs only a few passes where a best line exists. A fit gives up after these.
const MAX_PASSES: u32 = 100;
/// A relative change in a sum that is smaller than this may be rounding.
const ROUNDING: f64 = 1e-12;
/// The error falls with the square of a step, so after a relative step this short none is left.
const SETTLED_STEP: f64 = 1e-7;
/// A relative step longer than this should lower the loss, if there is a best line.
const LONG_STEP: f64 = 1e-2;
/// A gain or a curvature below this, for each unit of weight, counts as none.
const FLAT: f64 = 1e-13;

/// Which coefficient is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line {
    /// With the slope held at 1.
    Intercept,
    /// With the intercept free too.
    Slope,
}

#[derive(Clone, Copy, Debug)]
pub struct Coefficient {
    pub value: f64,
    /// This is valid only if the weights count rows.
    pub standard_error: f64,
}

impl Default for Coefficient {
    fn default() -> Self {
        Self {
            value: f64::NAN,
            standard_error: f64::NAN,
        }
    }
}

/// The loss of some rows under one intercept and slope, with what a Newton step needs.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct FitSums {
    weight: f64,
    loss: f64,
    gradient: [f64; 2],
    /// The second derivatives of the loss: by the intercept, by both, and by the slope.
    hessian: [f64; 3],
}

impl AddAssign for FitSums {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        let [ours, theirs]: [[f64; 7]; 2] = [*self, other].map(bytemuck::cast);
        *self = bytemuck::cast(std::array::from_fn::<f64, 7, _>(|at| ours[at] + theirs[at]));
    }
}

/// The rows of a block under a line.
pub struct Residuals<'a> {
    log_odds: &'a [f64],
    weights: &'a [f64],
    losses: &'a [f64],
    /// Both are already weighted.
    gaps: &'a [f64],
    variances: &'a [f64],
}

impl<'a> Residuals<'a> {
    /// `fitted` has the log odds that the line gives each row.
    pub fn new(
        [truth, log_odds, weights]: [&'a [f64]; 3],
        fitted: &'a [f64],
        [losses, chances, gaps, variances]: &'a mut [Buffer<f64>; 4],
    ) -> Self {
        let operands = Operands {
            term: Term::LogitLoss,
            truth,
            predicted: fitted,
        };
        let losses = operands.values(losses);
        vectorized!({
            // The chance of the class that the row is not in, which keeps its digits near zero.
            let misses = &*chances.fill_pairwise(
                truth,
                fitted,
                #[inline(always)]
                |truth, fitted| sigmoid(fitted * (1.0 - 2.0 * truth)),
            );
            let rows = || misses.iter().zip(weights);
            let signed = rows()
                .zip(truth)
                .map(|((miss, weight), truth)| miss * weight * (2.0 * truth - 1.0));
            Self {
                log_odds,
                weights,
                losses,
                gaps: gaps.fill(signed),
                variances: variances
                    .fill(rows().map(|(miss, weight)| miss * (1.0 - miss) * weight)),
            }
        })
    }

    pub fn sums(&self) -> FitSums {
        let Self {
            log_odds,
            weights,
            losses,
            gaps,
            variances,
        } = *self;
        vectorized!(FitSums {
            weight: lane_sum(weights, weights, |weight, _| weight),
            loss: lane_sum(weights, losses, |weight, loss| weight * loss),
            gradient: [
                lane_sum(gaps, log_odds, |gap, _| gap),
                lane_sum(gaps, log_odds, |gap, x| gap * x),
            ],
            hessian: [
                lane_sum(variances, log_odds, |own, _| own),
                lane_sum(variances, log_odds, |own, x| own * x),
                lane_sum(variances, log_odds, |own, x| own * x * x),
            ],
        })
    }

    #[inline(always)]
    pub fn of_row(&self, row: usize) -> FitSums {
        let (x, gap, variance) = (self.log_odds[row], self.gaps[row], self.variances[row]);
        FitSums {
            weight: self.weights[row],
            loss: self.weights[row] * self.losses[row],
            gradient: [gap, gap * x],
            hessian: [variance, variance * x, variance * x * x],
        }
    }
}

/// A fit in progress.
#[derive(Clone, Copy)]
pub struct Fit {
    line: Line,
    /// The intercept and the slope that the next pass tries.
    pub trial: [f64; 2],
    best: Option<([f64; 2], f64)>,
    passes: u32,
    /// `Some` once it is done, with NaN if no line fits best.
    pub found: Option<Coefficient>,
}

impl Fit {
    pub fn new(line: Line) -> Self {
        Self {
            line,
            trial: [0.0, 1.0],
            best: None,
            passes: 0,
            found: None,
        }
    }

    /// Takes the sums of all rows under the trial.
    pub fn step(&mut self, sums: &FitSums) {
        self.passes += 1;
        if self.passes > MAX_PASSES || sums.weight == 0.0 {
            self.found = Some(Coefficient::default());
            return;
        }
        let loss = sums.loss / sums.weight;
        match self.best {
            Some((best, least)) if loss > least * (1.0 + ROUNDING) => {
                self.trial = [0, 1].map(|at| best[at].midpoint(self.trial[at]));
            }
            // Scores that do worse than a coin are a bad start.
            None if self.line == Line::Slope
                && self.passes == 1
                && loss > std::f64::consts::LN_2 =>
            {
                self.trial = [0.0; 2];
            }
            _ => {
                self.best = Some((self.trial, loss));
                self.newton_step(sums);
            }
        }
    }

    fn newton_step(&mut self, sums: &FitSums) {
        /// A step is at most so many times the size of the coefficient, or of 1.
        const LONGEST: f64 = 4.0;
        let gradient = sums.gradient.map(|own| own / sums.weight);
        let [h00, h01, h11] = sums.hessian.map(|own| own / sums.weight);
        let (step, information) = match self.line {
            Line::Intercept => ([gradient[0] / h00, 0.0], h00),
            Line::Slope => {
                let (centre, spread) = (h01 / h00, h11 - h01 * h01 / h00);
                let spread = if spread > ROUNDING * h11 {
                    spread
                } else {
                    f64::NAN
                };
                let slope = (gradient[1] - centre * gradient[0]) / spread;
                ([gradient[0] / h00 - centre * slope, slope], spread)
            }
        };
        let size = |at: usize| step[at].abs() / (1.0 + self.trial[at].abs());
        let (size, gain) = (
            size(0).max(size(1)),
            step[0] * gradient[0] + step[1] * gradient[1],
        );
        self.trial = [0, 1].map(|at| self.trial[at] + step[at] * (LONGEST / size).min(1.0));
        // Where the classes do not overlap, long steps go on for ever and gain nothing.
        // And where every score is certain, only rounding steers them.
        let has_settled = size < SETTLED_STEP;
        if !gain.is_finite() || (gain < FLAT && size > LONG_STEP) || (has_settled && h00 < FLAT) {
            self.found = Some(Coefficient::default());
        } else if has_settled {
            self.found = Some(Coefficient {
                value: self.trial[self.line as usize],
                standard_error: (information * sums.weight).sqrt().recip(),
            });
        }
    }
}
