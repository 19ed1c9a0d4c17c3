//! Metrics of rows that each have any number of labels. The averages of the other tables apply to
//! such rows too, and take each label as a class.

use super::Formula::{OfCurves, Other};
use super::scores::{precision_recall, roc};
use super::{
    Classes, Input, Interval, Metric, Need, POSITIVE, Parameter, Stat, Stats, UNBOUNDED, Value,
    mean_of_every_curve,
};
use crate::formulas::{average_precision, divide, roc_auc};

const MULTILABEL: Metric = Metric {
    classes: Classes::Multilabel,
    interval: Interval::MeanShare,
    ..Metric::USUAL
};
const ALL_PLACES: Parameter = Parameter {
    default: Some(u32::MAX as f64),
    ..Parameter::PLACES
};

/// A row for the weighted mean of something that each row has.
macro_rules! mean_of {
    ($input:ident, |$parameter:pat_param| $value:expr) => {
        Metric {
            formula: Other(|stats, $parameter| stats.mean($value)),
            needs: |$parameter| vec![Need::sum($value)],
            input: Input::$input,
            ..MULTILABEL
        }
    };
}

pub const METRICS: &[Metric] = &[
    Metric {
        names: &["accuracy", "accuracy_score"],
        meaning: "the share of rows whose labels are all predicted correctly",
        ..mean_of!(Predictions, |_| Value::AllRight)
    },
    Metric {
        names: &["zero_one_loss"],
        meaning: "the share of rows with any label predicted wrongly",
        higher_is_better: Some(false),
        ..mean_of!(Predictions, |_| Value::AnyWrong)
    },
    Metric {
        names: &["hamming_loss"],
        meaning: "the share of all rows' labels that are predicted wrongly",
        formula: Other(|stats, _| per_label(stats, stats.pooled().fp + stats.pooled().fn_)),
        needs: |_| vec![Need::Stat(Stat::Counts)],
        higher_is_better: Some(false),
        ..MULTILABEL
    },
    Metric {
        names: &["log_loss"],
        meaning: "the binary log loss, averaged over all rows' labels",
        formula: Other(|stats, _| per_label(stats, stats.sum(Value::LogLoss))),
        needs: |_| vec![Need::sum(Value::LogLoss), Need::Stat(Stat::Counts)],
        interval: Interval::Other,
        range: POSITIVE,
        input: Input::Probabilities,
        higher_is_better: Some(false),
        ..MULTILABEL
    },
    Metric {
        names: &["brier"],
        meaning: "the mean squared error of all rows' probabilities",
        formula: Other(|stats, _| per_label(stats, stats.sum(Value::Brier))),
        needs: |_| vec![Need::sum(Value::Brier), Need::Stat(Stat::Counts)],
        interval: Interval::Other,
        input: Input::Probabilities,
        higher_is_better: Some(false),
        ..MULTILABEL
    },
    Metric {
        names: &["roc_auc_score"],
        meaning: "roc_auc, averaged over every label",
        formula: OfCurves(|curves| mean_of_every_curve(curves, roc_auc), roc),
        interval: Interval::Pairs,
        input: Input::Ranks,
        undefined_when: "a label is on every row or on none",
        ..MULTILABEL
    },
    Metric {
        names: &["average_precision_score"],
        meaning: "average_precision, averaged over every label",
        formula: OfCurves(
            |curves| mean_of_every_curve(curves, average_precision),
            precision_recall,
        ),
        interval: Interval::Precision,
        input: Input::Ranks,
        undefined_when: "a label is on no row",
        ..MULTILABEL
    },
    Metric {
        names: &["coverage_error"],
        meaning: "how many of a row's top-scored labels it takes to cover its true ones",
        higher_is_better: Some(false),
        interval: Interval::Mean,
        range: POSITIVE,
        ..mean_of!(Scores, |_| Value::Coverage)
    },
    Metric {
        names: &["label_ranking_loss"],
        meaning: "the mean share of a row's pairs of a true and a false label that are out of order",
        higher_is_better: Some(false),
        ..mean_of!(Scores, |_| Value::Misranked)
    },
    Metric {
        names: &["label_ranking_average_precision_score"],
        meaning: "the mean over rows of the average precision of the row's labels",
        ..mean_of!(Scores, |_| Value::LabelPrecision)
    },
    Metric {
        names: &["dcg_score"],
        meaning: "the mean over rows of each relevance divided by log2(1 + its place)",
        parameter: Some(ALL_PLACES),
        interval: Interval::Mean,
        range: UNBOUNDED,
        ..mean_of!(Relevance, |k| Value::Gain(k as u32))
    },
    Metric {
        names: &["ndcg_score"],
        meaning: "the mean over rows of dcg_score as a share of the best possible",
        parameter: Some(ALL_PLACES),
        ..mean_of!(Relevance, |k| Value::NormalizedGain(k as u32))
    },
];

/// A total, divided among all rows' labels that were not ignored.
fn per_label(stats: &dyn Stats, total: f64) -> f64 {
    let all = stats.pooled();
    divide((total, all.actual() + all.fp + all.tn))
}
