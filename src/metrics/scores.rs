//! Metrics of scores and probabilities.

use super::Formula::{Coefficient, OfCurve, OfCurves, Other, Share};
use super::{
    Classes, Input, Interval, Metric, NO_POSITIVES, Need, Ordered, POSITIVE, Parameter, Stat,
    Stats, Sweep, UNBOUNDED, UP_TO_ONE, Value, mean_of_every_curve,
};
use crate::formulas::*;
use crate::multiclass::Ties;
use crate::sums::total;

const ONE_CLASS: &str = "there is only one class";

const RANKING: Metric = Metric {
    input: Input::Ranks,
    interval: Interval::Pairs,
    undefined_when: ONE_CLASS,
    ..Metric::USUAL
};
const LOSS: Metric = Metric {
    input: Input::Probabilities,
    higher_is_better: Some(false),
    interval: Interval::Mean,
    range: POSITIVE,
    ..Metric::USUAL
};
const SKILL: Metric = Metric {
    input: Input::Probabilities,
    undefined_when: ONE_CLASS,
    range: UP_TO_ONE,
    ..Metric::USUAL
};
const CALIBRATION: Metric = Metric {
    input: Input::Probabilities,
    classes: Classes::Two,
    higher_is_better: None,
    interval: Interval::Coefficient,
    range: UNBOUNDED,
    ..Metric::USUAL
};

/// A row for the share of rows whose class is among the top-scored.
macro_rules! top_k {
    ($ties:expr, $default:expr) => {
        Metric {
            formula: Share(|stats, k| {
                (stats.sum(Value::AmongTop(k as u32, $ties)), stats.weight())
            }),
            needs: |k| vec![Need::sum(Value::AmongTop(k as u32, $ties))],
            parameter: Some(Parameter {
                default: $default,
                ..Parameter::PLACES
            }),
            input: Input::Scores,
            classes: Classes::Several,
            interval: Interval::Share,
            ..Metric::USUAL
        }
    };
}

pub const METRICS: &[Metric] = &[
    Metric {
        names: &["roc_auc", "auc", "auroc", "roc_auc_score"],
        meaning: "the chance that a positive outscores a negative: 0.5 is chance",
        formula: OfCurve(|curve, _| roc_auc(curve), |_| roc()),
        ..RANKING
    },
    Metric {
        names: &["gini"],
        meaning: "2 roc_auc - 1: 0 is chance and 1 perfect",
        formula: OfCurves(|curves| 2.0 * roc_auc(&curves[0]) - 1.0, roc),
        classes: Classes::Two,
        range: [-1.0, 1.0],
        ..RANKING
    },
    Metric {
        names: &["partial_auc"],
        meaning: "the area under the ROC curve up to a false positive rate: 0.5 is chance",
        formula: OfCurve(
            |curve, max_fpr| standardised_partial_auc(roc_auc(curve), max_fpr),
            partial_roc,
        ),
        parameter: Some(Parameter {
            default: None,
            accepts: |max_fpr| 0.0 < max_fpr && max_fpr <= 1.0,
            rule: "the false positive rate to stop at, above 0 and at most 1, as in @0.1",
        }),
        ..RANKING
    },
    // Once every class weighs the same, one class against the rest is its mean against each other.
    Metric {
        names: &["roc_auc_ovo"],
        meaning: "the mean roc_auc of each class against each other class",
        formula: OfCurves(
            |curves| class_mean(curves.iter().map(|curve| (roc_auc(curve), 1.0))),
            balanced_roc,
        ),
        classes: Classes::Several,
        ..RANKING
    },
    Metric {
        names: &["average_precision"],
        meaning: "the mean precision at the score of each positive",
        formula: OfCurve(|curve, _| average_precision(curve), |_| precision_recall()),
        undefined_when: NO_POSITIVES,
        interval: Interval::Precision,
        ..RANKING
    },
    Metric {
        names: &["average_precision_score"],
        meaning: "average_precision for two classes, and average_precision_macro for more",
        formula: OfCurves(
            |curves| mean_of_every_curve(curves, average_precision),
            precision_recall,
        ),
        interval: Interval::Precision,
        undefined_when: "a class that counts as positive has no rows",
        ..RANKING
    },
    Metric {
        names: &["ks"],
        meaning: "Kolmogorov-Smirnov: the widest gap between the two classes' score distributions",
        formula: OfCurves(|curves| ks(&curves[0]), separation),
        interval: Interval::Separation,
        classes: Classes::Two,
        ..RANKING
    },
    Metric {
        names: &["log_loss"],
        meaning: "the mean of -ln(the probability given to the true class)",
        formula: Other(|stats, _| stats.mean(Value::LogLoss)),
        needs: |_| vec![Need::sum(Value::LogLoss)],
        ..LOSS
    },
    Metric {
        names: &["brier", "brier_score_loss"],
        meaning: "the mean squared error of the probabilities",
        formula: Other(|stats, _| stats.mean(Value::Brier)),
        needs: |_| vec![Need::sum(Value::Brier)],
        range: [0.0, 2.0],
        ..LOSS
    },
    Metric {
        names: &["d2_log_loss_score"],
        meaning: "the share of the log loss that is explained: 0 is guessing the classes' shares",
        formula: Other(|stats, _| skill(stats.mean(Value::LogLoss), entropy(shares(stats)))),
        needs: |_| vec![Need::sum(Value::LogLoss), Need::Stat(Stat::Actual)],
        ..SKILL
    },
    Metric {
        names: &["d2_brier_score"],
        meaning: "the share of the Brier score that is explained: 0 is guessing the classes' shares",
        formula: Other(|stats, _| skill(stats.mean(Value::Brier), brier_of_guessing(stats))),
        needs: |_| vec![Need::sum(Value::Brier), Need::Stat(Stat::Actual)],
        ..SKILL
    },
    Metric {
        names: &["ece"],
        meaning: "expected calibration error: the mean gap between probability and outcome, over bins",
        formula: Other(|stats, _| {
            let gaps = stats
                .bins()
                .iter()
                .map(|bin| (bin.positives - bin.expected).abs());
            divide((total(gaps), stats.weight()))
        }),
        needs: |_| vec![Need::Stat(Stat::Bins)],
        interval: Interval::Other,
        range: [0.0, 1.0],
        ..LOSS
    },
    Metric {
        names: &["calibration_slope"],
        meaning: "the slope of the true log odds on the predicted: 1 is right, and less is overconfident",
        formula: Coefficient(Line::Slope),
        undefined_when: "the scores are all equal, or the classes' scores do not overlap",
        ..CALIBRATION
    },
    Metric {
        names: &["calibration_intercept"],
        meaning: "the shift that the predicted log odds need: 0 is right, and more means that risk is underestimated",
        formula: Coefficient(Line::Intercept),
        undefined_when: "there is only one class, or every score is certain, and too high as often as too low",
        ..CALIBRATION
    },
    Metric {
        names: &["top_k_accuracy", "accuracy"],
        meaning: "the share of rows whose class is among the k top-scored",
        ..top_k!(Ties::FirstWins, None)
    },
    Metric {
        names: &["top_k_accuracy_score"],
        meaning: "as accuracy@k, but of tied classes the last comes first",
        ..top_k!(Ties::LastWins, Some(2.0))
    },
    Metric {
        names: &["hinge_loss"],
        meaning: "the mean of max(0, 1 - the margin of the true class)",
        formula: Other(|stats, _| stats.mean(Value::Hinge)),
        needs: |_| vec![Need::sum(Value::Hinge)],
        input: Input::Scores,
        ..LOSS
    },
    Metric {
        names: &["mean_score"],
        meaning: "the mean score, or for logits the mean probability",
        formula: Other(|stats, _| stats.mean(Value::Score)),
        needs: |_| vec![Need::sum(Value::Score)],
        input: Input::Scores,
        classes: Classes::Two,
        higher_is_better: None,
        interval: Interval::Mean,
        range: UNBOUNDED,
        ..Metric::USUAL
    },
];

pub(super) fn roc() -> Sweep {
    Sweep::of(Ordered::Scores)
}

fn balanced_roc() -> Sweep {
    Sweep::of(Ordered::BalancedScores)
}

fn partial_roc(max_fpr: f64) -> Sweep {
    let mut sweep = roc();
    sweep.request.max_fpr = (max_fpr < 1.0).then_some(max_fpr);
    sweep
}

pub(super) fn precision_recall() -> Sweep {
    let mut sweep = roc();
    sweep.request.precision = true;
    sweep
}

fn separation() -> Sweep {
    let mut sweep = roc();
    sweep.request.separation = true;
    sweep
}

fn shares(stats: &dyn Stats) -> impl Iterator<Item = f64> + Clone {
    let whole = total(stats.actual().iter().copied());
    stats.actual().iter().map(move |weight| weight / whole)
}

/// For two classes the score counts only the positive one, which is half of the sum.
fn brier_of_guessing(stats: &dyn Stats) -> f64 {
    let sum = total(
        shares(stats)
            .zip(rest(shares(stats)))
            .map(|(own, others)| own * others),
    );
    if stats.actual().len() == 2 {
        sum / 2.0
    } else {
        sum
    }
}
