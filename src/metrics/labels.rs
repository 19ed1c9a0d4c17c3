//! Metrics of predicted classes.

use super::Formula::{OfClass, OfClasses, Other, Share};
use super::{Classes, Input, Interval, Metric, NO_POSITIVES, Need, POSITIVE, Parameter, Stat};
use crate::formulas::*;

const NO_NEGATIVES: &str = "there are no negatives";
const NOTHING_POSITIVE: &str = "nothing is positive or predicted positive";

const COUNTED: Metric = Metric {
    needs: |_| vec![Need::Stat(Stat::Counts)],
    ..Metric::USUAL
};
const COUNT: Metric = Metric {
    classes: Classes::Two,
    interval: Interval::None,
    ..COUNTED
};
const RATE: Metric = Metric {
    interval: Interval::Share,
    ..COUNTED
};
const HARMONIC: Metric = Metric {
    undefined_when: NOTHING_POSITIVE,
    interval: Interval::Harmonic,
    ..COUNTED
};
const LIKELIHOOD_RATIO: Metric = Metric {
    classes: Classes::Two,
    interval: Interval::Table,
    range: POSITIVE,
    ..COUNTED
};
const AGREEMENT: Metric = Metric {
    interval: Interval::Table,
    range: [-1.0, 1.0],
    ..COUNTED
};

pub const METRICS: &[Metric] = &[
    Metric {
        names: &["tp"],
        meaning: "true positives: positives predicted positive",
        formula: Other(|stats, _| stats.positive().tp),
        ..COUNT
    },
    Metric {
        names: &["fp"],
        meaning: "false positives (type I errors): negatives predicted positive",
        formula: Other(|stats, _| stats.positive().fp),
        higher_is_better: Some(false),
        ..COUNT
    },
    Metric {
        names: &["fn"],
        meaning: "false negatives (type II errors): positives predicted negative",
        formula: Other(|stats, _| stats.positive().fn_),
        higher_is_better: Some(false),
        ..COUNT
    },
    Metric {
        names: &["tn"],
        meaning: "true negatives: negatives predicted negative",
        formula: Other(|stats, _| stats.positive().tn),
        ..COUNT
    },
    Metric {
        names: &["accuracy", "accuracy_score"],
        meaning: "the share of rows predicted correctly",
        formula: Share(|stats, _| accuracy(stats.classes())),
        ..RATE
    },
    Metric {
        names: &["zero_one_loss", "hamming_loss"],
        meaning: "the share of rows predicted wrongly",
        formula: Share(|stats, _| error_rate(stats.classes())),
        higher_is_better: Some(false),
        ..RATE
    },
    Metric {
        names: &["balanced_accuracy", "balanced_accuracy_score"],
        meaning: "the mean recall of the classes, whatever their size",
        formula: OfClasses(balanced_accuracy),
        interval: Interval::Recalls,
        ..COUNTED
    },
    Metric {
        names: &["precision", "ppv", "precision_score"],
        meaning: "the share of predicted positives that are right",
        formula: OfClass(|class, _| precision(class)),
        undefined_when: "nothing is predicted positive",
        ..RATE
    },
    Metric {
        names: &["recall", "tpr", "sensitivity", "recall_score"],
        meaning: "the share of positives that are found",
        formula: OfClass(|class, _| recall(class)),
        undefined_when: NO_POSITIVES,
        ..RATE
    },
    Metric {
        names: &["specificity"],
        meaning: "the share of negatives predicted negative",
        formula: OfClass(|class, _| specificity(class)),
        undefined_when: NO_NEGATIVES,
        ..RATE
    },
    Metric {
        names: &["fpr"],
        meaning: "false positive rate: the share of negatives predicted positive",
        formula: OfClass(|class, _| fpr(class)),
        higher_is_better: Some(false),
        undefined_when: NO_NEGATIVES,
        ..RATE
    },
    Metric {
        names: &["npv"],
        meaning: "negative predictive value: the share of predicted negatives that are right",
        formula: OfClass(|class, _| npv(class)),
        undefined_when: "nothing is predicted negative",
        ..RATE
    },
    Metric {
        names: &["f1", "dice", "f1_score"],
        meaning: "the harmonic mean of precision and recall",
        formula: OfClass(|class, _| f1(class)),
        ..HARMONIC
    },
    Metric {
        names: &["fbeta", "fbeta_score"],
        meaning: "a harmonic mean in which recall matters beta times as much as precision",
        formula: OfClass(f_beta),
        parameter: Some(Parameter {
            default: None,
            accepts: |beta| beta >= 0.0,
            rule: "beta, 0 or more, as in @2",
        }),
        ..HARMONIC
    },
    Metric {
        names: &["iou", "jaccard_score"],
        meaning: "intersection over union of the positives and the predicted positives",
        formula: OfClass(|class, _| jaccard(class)),
        undefined_when: NOTHING_POSITIVE,
        ..RATE
    },
    Metric {
        names: &["lr_positive"],
        meaning: "how much a positive prediction multiplies the odds: recall over fpr",
        formula: OfClasses(|classes| lr_positive(classes[1])),
        undefined_when: "there are no positives or no false positives",
        ..LIKELIHOOD_RATIO
    },
    Metric {
        names: &["lr_negative"],
        meaning: "how much a negative prediction multiplies the odds: 1 - recall, divided by specificity",
        formula: OfClasses(|classes| lr_negative(classes[1])),
        higher_is_better: Some(false),
        undefined_when: "there are no positives or no true negatives",
        ..LIKELIHOOD_RATIO
    },
    Metric {
        names: &["mcc", "matthews_corrcoef"],
        meaning: "Matthews correlation of true and predicted class: 0 is chance and 1 perfect",
        formula: OfClasses(matthews),
        undefined_when: "the truth or the prediction is all one class",
        ..AGREEMENT
    },
    Metric {
        names: &["kappa", "cohen_kappa_score"],
        meaning: "Cohen's agreement beyond chance: 0 is chance and 1 perfect",
        formula: OfClasses(kappa),
        undefined_when: "there is only one class",
        ..AGREEMENT
    },
    Metric {
        names: &["positive_rate"],
        meaning: "the share of rows that are positive",
        formula: Share(|stats, _| (stats.actual()[1], stats.actual()[0] + stats.actual()[1])),
        needs: |_| vec![Need::Stat(Stat::Actual)],
        input: Input::Truth,
        classes: Classes::Two,
        higher_is_better: None,
        ..RATE
    },
];
