//! What one row contributes to a sum, given its true value `t` and its prediction `p`.
//! For two classes, `t` is 1 for the positive and 0 for the other.

use super::math::{exp_and_exp_m1, ln_1p, ln_close_ratio, ln_ratio};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Term {
    /// One, so that the sum is the total weight.
    Weight,
    /// `t` as it is, for values that were worked out beforehand.
    Given,
    AbsoluteTruth,
    /// `t` less a centre. In place of `p`, these two read what rounding took from `t`.
    Truth(f64),
    SquaredTruth(f64),
    /// `t - p` less a centre.
    Error(f64),
    SquaredError(f64),
    AbsoluteError,
    /// The absolute error, of which the largest is kept in place of a sum. Weights have no say.
    LargestError,
    /// As a share of `t`, which counts as at least the float epsilon.
    RelativeError,
    /// As a share of `t`, and NaN where that is zero.
    PercentageError,
    /// As a share of the mean size of `t` and `p`, and zero where both are.
    SymmetricError,
    /// For a quantile.
    Pinball(f64),
    SquaredLogError,
    /// The Tweedie deviance of a power, which must not lie between 0 and 1.
    Deviance(f64),
    /// With the probability clipped this far from 0 and 1.
    LogLoss(f64),
    /// The log loss where `t` is 1, and nothing where it is 0.
    CrossEntropy(f64),
    /// The log loss where `p` is a logit.
    LogitLoss,
    Brier,
    Hinge,
    /// 1 where `p` is on the side of this cutoff that `t` calls for.
    Hit(f64),
}

/// The values that an input may take: those strictly between two bounds.
#[derive(Clone, Copy)]
pub struct Domain {
    above: f64,
    below: f64,
    pub rule: &'static str,
}

impl Domain {
    const FINITE: Self = Self::above(f64::NEG_INFINITY, "finite");
    const POSITIVE: Self = Self::above(0.0, "above 0");
    const NOT_NEGATIVE: Self = Self::above(0.0_f64.next_down(), "0 or more");
    const ABOVE_MINUS_ONE: Self = Self::above(-1.0, "above -1");
    pub const PROBABILITY: Self = Self {
        below: 1.0_f64.next_up(),
        rule: "probabilities, from 0 to 1",
        ..Self::NOT_NEGATIVE
    };

    const fn above(above: f64, rule: &'static str) -> Self {
        let below = f64::INFINITY;
        Self { above, below, rule }
    }

    #[inline(always)]
    pub fn contains(self, value: f64) -> bool {
        (self.above < value) & (value < self.below)
    }
}

/// Receives a term as a closure, so that the choice of term is made outside the loop over rows.
pub trait Sink {
    type Output;
    fn take(self, term: impl Fn(f64, f64) -> f64) -> Self::Output;
}

impl Term {
    /// Whether the term depends on `t - p` alone.
    pub fn is_of_error(self) -> bool {
        use Term::*;
        matches!(
            self,
            Error(_) | SquaredError(_) | Deviance(0.0) | AbsoluteError | LargestError | Pinball(_)
        )
    }

    /// The domains of `t` and `p`.
    #[inline(always)]
    pub fn domains(self) -> [Domain; 2] {
        match self {
            Self::SquaredLogError => [Domain::ABOVE_MINUS_ONE; 2],
            Self::Deviance(..0.0) => [Domain::FINITE, Domain::POSITIVE],
            Self::Deviance(1.0..2.0) => [Domain::NOT_NEGATIVE, Domain::POSITIVE],
            Self::Deviance(2.0..) => [Domain::POSITIVE; 2],
            Self::LogLoss(_) | Self::CrossEntropy(_) | Self::Brier => {
                [Domain::FINITE, Domain::PROBABILITY]
            }
            _ => [Domain::FINITE; 2],
        }
    }

    /// Hands the term's formula to a sink.
    ///
    /// A term is not finite when an input that it reads is outside its domain, so a finite sum
    /// vouches for a whole block.
    #[inline(always)]
    pub fn pass_to<S: Sink>(self, sink: S) -> S::Output {
        let [truth, predicted] = self.domains();
        // For terms that would otherwise turn a bad input into a number.
        macro_rules! checked {
            (|$t:ident, $p:ident| $value:expr) => {
                sink.take(
                    #[inline(always)]
                    |$t, $p| {
                        let value = $value;
                        if truth.contains($t) & predicted.contains($p) {
                            value
                        } else {
                            f64::NAN
                        }
                    },
                )
            };
        }
        match self {
            Self::Weight => sink.take(|_, _| 1.0),
            Self::Given => sink.take(|t, _| t),
            Self::AbsoluteTruth => sink.take(|t, _| t.abs()),
            Self::Truth(centre) => sink.take(|t, remainder| t - centre + remainder),
            Self::SquaredTruth(centre) => sink.take(|t, remainder| square(t - centre + remainder)),
            Self::Error(centre) => sink.take(|t, p| t - p - centre),
            Self::SquaredError(0.0) | Self::Deviance(0.0) => sink.take(|t, p| square(t - p)),
            Self::SquaredError(centre) => sink.take(|t, p| square(t - p - centre)),
            Self::AbsoluteError | Self::LargestError => sink.take(|t, p| (t - p).abs()),
            Self::RelativeError => sink.take(|t, p| (t - p).abs() / larger(t.abs(), f64::EPSILON)),
            Self::PercentageError => {
                sink.take(|t, p| (t - p).abs() / if t == 0.0 { f64::NAN } else { t.abs() })
            }
            Self::SymmetricError => sink.take(|t, p| {
                (0.5 * t - 0.5 * p).abs() / larger(0.25 * t.abs() + 0.25 * p.abs(), TINIEST)
            }),
            Self::Pinball(quantile) => {
                sink.take(|t, p| (t - p) * if t >= p { quantile } else { quantile - 1.0 })
            }
            Self::SquaredLogError => {
                checked!(|t, p| square(ln_close_ratio(1.0 + t, 1.0 + p, t - p)))
            }
            // With a `t` of zero the logarithm is finite nonsense, and the product rightly zero.
            Self::Deviance(1.0) => checked!(|t, p| doubled(t * ln_ratio(t, p) - (t - p))),
            Self::Deviance(2.0) => checked!(|t, p| doubled((t - p) / p - ln_ratio(t, p))),
            Self::Deviance(1.5) => checked!(|t, p| {
                let gap = (t - p) / (t.sqrt() + p.sqrt());
                4.0 * gap * (gap / p.sqrt())
            }),
            Self::Deviance(power) => checked!(|t, p| tweedie(t, p, power)),
            Self::LogLoss(clip) => checked!(|t, p| log_loss(t, p, clip)),
            Self::CrossEntropy(clip) => checked!(|t, p| t * log_loss(1.0, p, clip)),
            Self::LogitLoss => checked!(|t, p| softplus(if t == 1.0 { -p } else { p })),
            Self::Brier => checked!(|t, p| square(t - p)),
            Self::Hinge => checked!(|t, p| larger(1.0 - (2.0 * t - 1.0) * p, 0.0)),
            Self::Hit(cutoff) => checked!(|t, p| if p > cutoff { t } else { 1.0 - t }),
        }
    }
}

const TINIEST: f64 = f64::from_bits(1);

#[inline(always)]
pub fn sigmoid(x: f64) -> f64 {
    let (odds, _) = exp_and_exp_m1(-x.abs());
    (if x > 0.0 { 1.0 } else { odds }) / (1.0 + odds)
}

/// `ln(1 + e^x)`.
#[inline(always)]
fn softplus(x: f64) -> f64 {
    larger(x, 0.0) + ln_1p(exp_and_exp_m1(-x.abs()).0)
}

#[inline(always)]
fn square(x: f64) -> f64 {
    x * x
}

/// One instruction, unlike `f64::max` with its care for NaN.
#[inline(always)]
fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// A deviance from its half, which rounding may have made negative. NaN stays NaN.
#[inline(always)]
fn doubled(half: f64) -> f64 {
    larger(0.0, 2.0 * half)
}

#[inline(always)]
fn log_loss(t: f64, p: f64, clip: f64) -> f64 {
    let p = -larger(-larger(p, clip), clip - 1.0);
    let (given, withheld) = if t == 1.0 { (p, 1.0 - p) } else { (1.0 - p, p) };
    -ln_close_ratio(given, 1.0, -withheld)
}

/// With `a = 2 - power`, this is `2 ((t^a - p^a) / a - p^(a-1) (t - p)) / (a - 1)`: the usual three
/// terms, regrouped so that a perfect prediction gives exactly zero.
#[inline(always)]
fn tweedie(t: f64, p: f64, power: f64) -> f64 {
    let a = 2.0 - power;
    let ln_p = ln_ratio(p, 1.0);
    let (slope, _) = exp_and_exp_m1((a - 1.0) * ln_p);
    // ln (t/p)^a. A `t` of zero or less counts as zero here.
    let growth = if t > 0.0 {
        a * ln_ratio(t, p)
    } else {
        f64::NEG_INFINITY
    };
    let far = growth > 1.0;
    let (t_to_a, excess) = exp_and_exp_m1(if far { growth + a * ln_p } else { growth });
    let rise = if far {
        t_to_a - slope * p
    } else {
        slope * p * excess
    };
    doubled((rise * a.recip() - slope * (t - p)) * (a - 1.0).recip())
}
