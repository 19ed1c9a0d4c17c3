//! Metrics of predicted amounts.

use super::Formula::Other;
use super::{
    Input, Interval, Metric, Need, Ordered, POSITIVE, Parameter, Stat, Stats, Sweep, UNBOUNDED,
    UP_TO_ONE, Value,
};
use crate::formulas::{divide, skill};
use crate::ranking::QuantileRequest;
use crate::sums::MIN_SQUARE;
use crate::sums::Term::{self, *};

/// Below this, a weighted sum of squares has begun to lose digits.
const MIN_SUM: f64 = 1e-305;

const ERROR: Metric = Metric {
    input: Input::Amounts,
    higher_is_better: Some(false),
    interval: Interval::Mean,
    range: POSITIVE,
    ..Metric::USUAL
};
const SQUARED: Metric = Metric {
    needs: |_| squares_and([]),
    undefined_when: "the errors are too large or too small to square in a float (rescale the values)",
    ..ERROR
};
const SKILL: Metric = Metric {
    input: Input::Amounts,
    undefined_when: "the truth is constant, or the values are too large or too small to square in a float",
    range: UP_TO_ONE,
    ..Metric::USUAL
};
const QUANTILE: Parameter = Parameter {
    default: Some(0.5),
    accepts: |alpha| (0.0..=1.0).contains(&alpha),
    rule: "the quantile, from 0 to 1, as in @0.9",
};
const POWER: Parameter = Parameter {
    default: Some(0.0),
    accepts: |power| power <= 0.0 || power >= 1.0,
    rule: "the power, at most 0 or at least 1, as in @1.5",
};

/// A row for the weighted mean of a term.
macro_rules! mean_of {
    (|$parameter:pat_param| $term:expr) => {
        Metric {
            formula: Other(|stats, $parameter| stats.mean(Value::Term($term))),
            needs: |$parameter| vec![sum($term)],
            ..ERROR
        }
    };
}

pub const METRICS: &[Metric] = &[
    Metric {
        names: &["rmse", "root_mean_squared_error"],
        meaning: "the root of the mean squared error",
        formula: Other(|stats, _| mean_square(stats).sqrt()),
        interval: Interval::RootMean,
        ..SQUARED
    },
    Metric {
        names: &["mse", "mean_squared_error"],
        meaning: "the mean squared error",
        formula: Other(|stats, _| mean_square(stats)),
        ..SQUARED
    },
    Metric {
        names: &["mae", "mean_absolute_error"],
        meaning: "the mean absolute error",
        ..mean_of!(|_| AbsoluteError)
    },
    Metric {
        names: &["median_absolute_error"],
        meaning: "the absolute error that has half of the weight on either side",
        formula: Other(|stats, _| stats.curves(median_error())[0].values.quantile()),
        needs: |_| vec![Need::Sweep(median_error())],
        interval: Interval::Other,
        ..ERROR
    },
    Metric {
        names: &["max_error"],
        meaning: "the largest absolute error",
        formula: Other(|stats, _| stats.total(Stat::LargestError)),
        needs: |_| vec![Need::Stat(Stat::LargestError)],
        interval: Interval::None,
        ..ERROR
    },
    Metric {
        names: &["bias"],
        meaning: "the mean of the prediction less the truth",
        formula: Other(|stats, _| 0.0 - stats.mean(Value::ERROR)),
        needs: |_| vec![Need::sum(Value::ERROR)],
        higher_is_better: None,
        range: UNBOUNDED,
        ..ERROR
    },
    Metric {
        names: &["mape"],
        meaning: "the mean absolute error as a fraction of the true value",
        undefined_when: "a true value is 0",
        ..mean_of!(|_| PercentageError)
    },
    Metric {
        names: &["mean_absolute_percentage_error"],
        meaning: "as mape, but a true 0 counts as 2.2e-16, which makes it huge",
        ..mean_of!(|_| RelativeError)
    },
    Metric {
        names: &["smape"],
        meaning: "the mean absolute error as a fraction of the mean size of truth and prediction",
        range: [0.0, 2.0],
        ..mean_of!(|_| SymmetricError)
    },
    Metric {
        names: &["wape"],
        meaning: "the total absolute error as a fraction of the total size of the truth",
        formula: Other(|stats, _| {
            divide((
                stats.sum(Value::ABSOLUTE_ERROR),
                stats.sum(Value::Term(AbsoluteTruth)),
            ))
        }),
        needs: |_| vec![sum(AbsoluteError), sum(AbsoluteTruth)],
        undefined_when: "every true value is 0",
        interval: Interval::Other,
        ..ERROR
    },
    Metric {
        names: &["msle", "mean_squared_log_error"],
        meaning: "the mean squared error of ln(1 + the value)",
        ..mean_of!(|_| SquaredLogError)
    },
    Metric {
        names: &["rmsle", "root_mean_squared_log_error"],
        meaning: "the root of the mean squared error of ln(1 + the value)",
        formula: Other(|stats, _| stats.mean(Value::Term(SquaredLogError)).sqrt()),
        interval: Interval::RootMean,
        ..mean_of!(|_| SquaredLogError)
    },
    Metric {
        names: &["pinball", "mean_pinball_loss"],
        meaning: "the mean loss of a forecast of a quantile",
        parameter: Some(QUANTILE),
        ..mean_of!(|alpha| Pinball(alpha))
    },
    Metric {
        names: &["mean_tweedie_deviance"],
        meaning: "the mean deviance for a variance that grows as a power of the mean",
        parameter: Some(POWER),
        ..mean_of!(|power| Deviance(power))
    },
    Metric {
        names: &["mean_poisson_deviance"],
        meaning: "the mean deviance of counts",
        ..mean_of!(|_| Deviance(1.0))
    },
    Metric {
        names: &["mean_gamma_deviance"],
        meaning: "the mean deviance of positive amounts",
        ..mean_of!(|_| Deviance(2.0))
    },
    Metric {
        names: &["r2", "r2_score"],
        meaning: "the share of the truth's variance that is explained: 0 is guessing the mean",
        formula: Other(|stats, _| skill(mean_square(stats), variance(stats, Value::TRUTH))),
        needs: |_| squares_and([moments(Value::TRUTH, 0.0)]),
        ..SKILL
    },
    Metric {
        names: &["explained_variance_score"],
        meaning: "as r2, but a constant offset is forgiven",
        formula: Other(|stats, _| {
            skill(variance(stats, Value::ERROR), variance(stats, Value::TRUTH))
        }),
        needs: |_| vec![moments(Value::ERROR, 0.0), moments(Value::TRUTH, 0.0)],
        ..SKILL
    },
    Metric {
        names: &["d2_tweedie_score"],
        meaning: "the share of the Tweedie deviance that is explained: 0 is guessing the mean",
        formula: Other(d2_tweedie),
        needs: |power| match power {
            0.0 => squares_and([moments(Value::TRUTH, 0.0)]),
            _ => vec![sum(Deviance(power)), moments(Value::TRUTH, power)],
        },
        parameter: Some(POWER),
        undefined_when: "the truth is constant, or its mean is not one that this deviance allows",
        ..SKILL
    },
    Metric {
        names: &["d2_pinball_score"],
        meaning: "the share of the pinball loss that is explained: 0 is guessing the quantile",
        formula: Other(d2_pinball),
        needs: d2_pinball_needs,
        parameter: Some(QUANTILE),
        undefined_when: "a constant guess has no loss",
        ..SKILL
    },
    Metric {
        names: &["d2_absolute_error_score"],
        meaning: "the share of the absolute error that is explained: 0 is guessing the median",
        formula: Other(|stats, _| d2_pinball(stats, 0.5)),
        needs: |_| d2_pinball_needs(0.5),
        undefined_when: "the truth is constant",
        ..SKILL
    },
];

fn sum(term: Term) -> Need {
    Need::sum(Value::Term(term))
}

fn moments(value: Value, power: f64) -> Need {
    Need::Stat(Stat::Moments(value, power))
}

fn squares_and<const N: usize>(more: [Need; N]) -> Vec<Need> {
    let squares = [Stat::Sum(Value::SQUARED_ERROR), Stat::AnyError].map(Need::Stat);
    squares.into_iter().chain(more).collect()
}

/// The mean of some squares, or NaN if they have overflowed or begun to vanish.
fn mean_in_range(squares: f64, weight: f64, is_zero: bool) -> f64 {
    let mean = divide((squares, weight));
    let is_sound = MIN_SUM < squares && MIN_SQUARE < mean && mean < f64::INFINITY;
    if is_zero || is_sound { mean } else { f64::NAN }
}

fn mean_square(stats: &dyn Stats) -> f64 {
    let is_zero = stats.total(Stat::AnyError) == 0.0;
    mean_in_range(stats.sum(Value::SQUARED_ERROR), stats.weight(), is_zero)
}

fn variance(stats: &dyn Stats, value: Value) -> f64 {
    let moments = stats.moments(value, 0.0);
    mean_in_range(moments.deviance, moments.weight, moments.deviance == 0.0)
}

fn d2_tweedie(stats: &dyn Stats, power: f64) -> f64 {
    let truth = stats.moments(Value::TRUTH, power);
    match power {
        0.0 => skill(mean_square(stats), variance(stats, Value::TRUTH)),
        _ if truth.mean() <= 0.0 => f64::NAN,
        _ => skill(stats.sum(Value::Term(Deviance(power))), truth.deviance),
    }
}

fn quantile(of: Ordered, share: f64, pinball: bool) -> Sweep {
    let mut sweep = Sweep::of(of);
    sweep.request.quantile = Some(QuantileRequest { share, pinball });
    sweep
}

fn median_error() -> Sweep {
    quantile(Ordered::AbsoluteErrors, 0.5, false)
}

fn d2_pinball_needs(alpha: f64) -> Vec<Need> {
    vec![
        sum(Pinball(alpha)),
        Need::Sweep(quantile(Ordered::TrueAmounts, alpha, true)),
    ]
}

fn d2_pinball(stats: &dyn Stats, alpha: f64) -> f64 {
    let guessing = stats.curves(quantile(Ordered::TrueAmounts, alpha, true))[0]
        .values
        .pinball;
    skill(stats.sum(Value::Term(Pinball(alpha))), guessing)
}
