"""The table of metrics. It drives `evaluate`, the command line, the reports and the docs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from .. import _formulas as formulas
from .._formulas import class_mean, divide, root
from .._types import Array, Values
from .ranks import Ranks

Need = Literal["counts", "ranks", "probabilities", "bins", "errors"]
Ratio = Callable[[Values, Values, Values, Values], tuple[Values, Values]]


@dataclass
class Figures:
    """A summary as the formulas read it. The last axis of every array is groups or resamples.

    With two classes, the negative comes first.
    """

    sums: dict[str, Array] = field(default_factory=dict)
    # For each class: true positives, false positives, false negatives, and whether it occurs.
    counts: Any = None
    # For each bin of probabilities: the weight, that of its positives, and its summed error.
    bins: Any = None
    # With a curve for each class, or just the positive's; and with all classes in one curve.
    ranks: Any = None
    pooled_ranks: Any = None
    # For each class, whether the averages cover it. By default they cover those that occur.
    averaged: list[bool] | None = None

    def covered(self) -> Array:
        occurs: Array = self.counts[3] > 0
        return (
            occurs if self.averaged is None else np.array(self.averaged)[:, None] | (occurs & False)
        )

    def mean(self, term: str) -> Values:
        return divide(self.sums[term], self.sums["weight"])

    def outcomes(self) -> tuple[Array, Array, Array]:
        return self.counts[0], self.counts[1], self.counts[2]

    def confusion(self) -> tuple[Array, Array, Array, Array]:
        """TP, FP, FN and TN of each class."""
        tp, fp, fn = self.outcomes()
        return tp, fp, fn, formulas.true_negatives(tp, fp, fn)

    def positive(self) -> tuple[Array, Array, Array, Array]:
        tp, fp, fn, tn = self.confusion()
        return tp[1], fp[1], fn[1], tn[1]


class Metric(NamedTuple):
    needs: Need
    formula: Callable[[Figures], Values]
    higher_is_better: bool
    meaning: str
    undefined_when: str = "a sum overflows a float"
    # Whether it is for two classes only (True), for scores of each class only (False), or either.
    binary: bool | None = None
    # For a share of rows: the two counts, from which Wilson's interval follows.
    proportion: Callable[[Figures], tuple[Values, Values]] | None = None

    def explanation(self) -> str:
        return self.meaning if self.higher_is_better else f"{self.meaning}; lower is better"


def _cell(index: int, higher_is_better: bool, meaning: str) -> Metric:
    return Metric("counts", lambda f: f.positive()[index], higher_is_better, meaning, binary=True)


def _of_classes(
    name: str, ratio: Ratio, higher_is_better: bool, meaning: str, undefined_when: str
) -> dict[str, Metric]:
    """A ratio for the positive class, and its three averages over all classes."""

    def positive(f: Figures) -> tuple[Values, Values]:
        return ratio(*f.positive())

    def each(f: Figures) -> Values:
        # As in the drop-in functions, a class that occurs counts as 0 where it is undefined.
        return np.where(f.covered(), divide(*ratio(*f.confusion()), 0.0), np.nan)

    def micro(f: Figures) -> Values:
        return divide(*ratio(*((part * f.covered()).sum(0) for part in f.confusion())))

    is_share = name != "f1"
    averages: dict[str, Callable[[Figures], Values]] = {
        "macro": lambda f: class_mean(each(f)),
        "micro": micro,
        "weighted": lambda f: class_mean(each(f), f.counts[0] + f.counts[2]),
    }
    binary = Metric(
        "counts",
        lambda f: divide(*positive(f)),
        higher_is_better,
        meaning,
        undefined_when,
        True,
        positive if is_share else None,
    )
    return {name: binary} | {
        f"{name}_{average}": Metric(
            "counts", formula, higher_is_better, f"{name}, {AVERAGES[average]}"
        )
        for average, formula in averages.items()
    }


def _of_curves(
    name: str, formula: Callable[[Ranks], Values], meaning: str, undefined_when: str
) -> dict[str, Metric]:
    """An area for the positive class, and its three averages over each class against the rest."""

    def weighted(f: Figures) -> Values:
        positives = f.ranks.positives
        return divide(
            (np.where(positives > 0, formula(f.ranks), 0) * positives).sum(0), positives.sum(0)
        )

    averages: dict[str, Callable[[Figures], Values]] = {
        "macro": lambda f: formula(f.ranks).mean(0),
        "micro": lambda f: formula(f.pooled_ranks)[0],
        "weighted": weighted,
    }
    return {
        name: Metric("ranks", lambda f: formula(f.ranks)[0], True, meaning, undefined_when, True)
    } | {
        f"{name}_{average}": Metric(
            "ranks", formula, True, f"{name}, {AVERAGES[average]}", "a class has no rows", False
        )
        for average, formula in averages.items()
    }


def _right(f: Figures) -> tuple[Values, Values]:
    return f.counts[0].sum(0), (f.counts[0] + f.counts[2]).sum(0)


def _r2(f: Figures) -> Values:
    return 1 - divide(f.sums["squared_error"], f.sums["spread"])


AVERAGES = {
    "macro": "averaged over the classes",
    "micro": "of all classes pooled",
    "weighted": "averaged over the classes by their size",
}
ONE_CLASS = "there is only one class"
NO_POSITIVES, NO_NEGATIVES = "there are no positives", "there are no negatives"
NO_SQUARES = "the errors are too large or too small to square in a float (rescale the values)"
FOUND = "the share of positives that are found"

METRICS: dict[str, Metric] = {
    "tp": _cell(0, True, "true positives: positives predicted positive"),
    "fp": _cell(1, False, "false positives (type I errors): negatives predicted positive"),
    "fn": _cell(2, False, "false negatives (type II errors): positives predicted negative"),
    "tn": _cell(3, True, "true negatives: negatives predicted negative"),
    "accuracy": Metric(
        "counts",
        lambda f: divide(*_right(f)),
        True,
        "the share of rows predicted correctly",
        proportion=_right,
    ),
    **_of_classes(
        "precision",
        lambda tp, fp, fn, tn: formulas.precision(tp, fp, fn),
        True,
        "the share of predicted positives that are right",
        "nothing is predicted positive",
    ),
    **_of_classes(
        "recall", lambda tp, fp, fn, tn: formulas.recall(tp, fp, fn), True, FOUND, NO_POSITIVES
    ),
    **_of_classes(
        "f1",
        lambda tp, fp, fn, tn: formulas.f1(tp, fp, fn),
        True,
        "the harmonic mean of precision and recall",
        "nothing is positive or predicted positive",
    ),
    **_of_classes(
        "tpr",
        lambda tp, fp, fn, tn: formulas.recall(tp, fp, fn),
        True,
        f"true positive rate: {FOUND}",
        NO_POSITIVES,
    ),
    **_of_classes(
        "fpr",
        lambda tp, fp, fn, tn: formulas.fpr(fp, tn),
        False,
        "false positive rate: the share of negatives predicted positive",
        NO_NEGATIVES,
    ),
    **_of_classes(
        "specificity",
        lambda tp, fp, fn, tn: formulas.specificity(fp, tn),
        True,
        "the share of negatives predicted negative",
        NO_NEGATIVES,
    ),
    "balanced_accuracy": Metric(
        "counts",
        lambda f: formulas.balanced_accuracy(*f.outcomes()),
        True,
        "the mean recall of the classes, whatever their size",
    ),
    "mcc": Metric(
        "counts",
        lambda f: formulas.matthews(*f.outcomes()),
        True,
        "Matthews correlation of true and predicted class: 0 is chance and 1 perfect",
        "the truth or the prediction is all one class",
    ),
    "kappa": Metric(
        "counts",
        lambda f: formulas.kappa(*f.outcomes()),
        True,
        "Cohen's agreement beyond chance: 0 is chance and 1 perfect",
        ONE_CLASS,
    ),
    **_of_curves(
        "roc_auc",
        Ranks.roc_auc,
        "the chance that a positive outscores a negative: 0.5 is chance",
        ONE_CLASS,
    ),
    **_of_curves(
        "average_precision",
        Ranks.average_precision,
        "the mean precision at the score of each positive",
        NO_POSITIVES,
    ),
    "gini": Metric(
        "ranks",
        lambda f: 2 * f.ranks.roc_auc()[0] - 1,
        True,
        "2 roc_auc - 1: 0 is chance and 1 perfect",
        ONE_CLASS,
        True,
    ),
    "ks": Metric(
        "ranks",
        lambda f: f.ranks.ks()[0],
        True,
        "Kolmogorov-Smirnov: the widest gap between the two classes' score distributions",
        ONE_CLASS,
        True,
    ),
    "log_loss": Metric(
        "probabilities",
        lambda f: f.mean("log_loss"),
        False,
        "the mean of -ln(the probability given to the true class)",
    ),
    "brier": Metric(
        "probabilities",
        lambda f: f.mean("brier"),
        False,
        "the mean squared error of the probabilities",
    ),
    "ece": Metric(
        "bins",
        lambda f: divide(np.abs(f.bins[2]).sum(0), f.bins[0].sum(0)),
        False,
        "expected calibration error: the mean gap between probability and outcome, over equal bins",
        binary=True,
    ),
    "rmse": Metric(
        "errors",
        lambda f: root(f.mean("squared_error")),
        False,
        "the root of the mean squared error",
        NO_SQUARES,
    ),
    "mse": Metric(
        "errors", lambda f: f.mean("squared_error"), False, "the mean squared error", NO_SQUARES
    ),
    "mae": Metric("errors", lambda f: f.mean("absolute_error"), False, "the mean absolute error"),
    "mape": Metric(
        "errors",
        lambda f: f.mean("percentage_error"),
        False,
        "the mean absolute error as a fraction of the true value",
        "a true value is 0",
    ),
    "r2": Metric(
        "errors",
        _r2,
        True,
        "the share of the truth's variance that is explained: 0 is guessing the mean",
        "the truth is constant, or the values are too large or too small to square in a float",
    ),
    "max_error": Metric(
        "errors", lambda f: f.sums["largest_error"], False, "the largest absolute error"
    ),
}

CELLS = ("tp", "fp", "fn", "tn")

# Each is reported if the inputs allow it.
DEFAULTS = {
    "binary": (
        *CELLS,
        "accuracy",
        "balanced_accuracy",
        "precision",
        "recall",
        "f1",
        "fpr",
        "mcc",
        "roc_auc",
        "average_precision",
        "log_loss",
        "brier",
    ),
    "multiclass": (
        "accuracy",
        "balanced_accuracy",
        "precision_macro",
        "recall_macro",
        "f1_macro",
        "f1_weighted",
        "mcc",
        "roc_auc_macro",
        "log_loss",
        "brier",
    ),
    "regression": ("rmse", "mse", "mae", "mape", "r2", "max_error"),
}
