"""Precision, recall and their blends, for one class or averaged over many."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._errors import InputError, show, show_some, warn, warn_undefined
from .._formulas import plain
from .._input.classes import not_a_label
from .._input.labels import read_label_list
from .._types import Array, ArrayLike, Average, Label, Values, ZeroDivision
from .counts import Counts, Multilabel, Outcomes, count, of_labels
from .parameters import ZERO_OR_ONE, checked, instance


class Ratio(NamedTuple):
    name: str
    formula: str
    undefined_when: str
    beta: float = 1.0


PRECISION = Ratio("precision", "precision", "never predicted")
RECALL = Ratio("recall", "recall", "never true")
F1 = Ratio("f-score", "f1", "neither true nor predicted")
JACCARD = Ratio("jaccard", "jaccard", "neither true nor predicted")


def f_beta(beta: float) -> Ratio:
    # At either extreme it is precision or recall, which warn for themselves.
    return Ratio(F1.name, "fbeta", F1.undefined_when if 0 < beta < np.inf else "", float(beta))


def select(
    counts: Counts | Multilabel, labels: ArrayLike | None, pos_label: Label | None, average: Average
) -> Outcomes:
    """The outcomes that an average is taken over."""
    if average == "binary":
        if isinstance(counts, Multilabel) or len(counts) > 2:
            raise _not_binary(counts)
        return counts.of_class(pos_label) or _absent_class(counts, pos_label)
    if pos_label not in (1, None):
        warn(
            f"pos_label has no effect with average={average!r}. For that class alone, pass "
            f"labels=[{show(pos_label)}]."
        )
    if average == "samples":
        if not isinstance(counts, Multilabel):
            raise InputError("average", "can be 'samples' only for multilabel data")
        return counts.by_row(labels)
    tp, fp, fn = of_labels(counts, labels)
    return (tp.sum(0), fp.sum(0), fn.sum(0)) if average == "micro" else (tp, fp, fn)


def _not_binary(counts: Counts | Multilabel) -> InputError:
    found = (
        "is multilabel"
        if isinstance(counts, Multilabel)
        else f"has the labels {show_some(counts.labels())}"
    )
    return InputError(
        "average", f"is 'binary', but the data {found}: choose 'macro', 'micro', 'weighted' or None"
    )


def _absent_class(counts: Counts, pos_label: Label | None) -> Outcomes:
    if len(counts) == 2:
        raise not_a_label(pos_label, counts.labels())
    return 0.0, 0.0, 0.0


def score(
    ratio: Ratio,
    outcomes: Outcomes,
    counts: Counts | Multilabel,
    labels: ArrayLike | None,
    average: Average,
    zero_division: ZeroDivision,
) -> Any:
    """A ratio of the selected outcomes, averaged."""
    tp, fp, fn = outcomes
    values = _core.of_class(ratio.formula, ratio.beta, tp, fp, fn, 0.0)
    if type(values) is float and values == values:
        return values
    if np.count_nonzero(undefined := values != values):
        if zero_division == "warn" and ratio.undefined_when:
            warn_undefined(_undefined_message(ratio, undefined, counts, labels, average))
        values = np.where(undefined, 0.0 if zero_division == "warn" else zero_division, values)
    if average in ("macro", "weighted"):
        values = _core.class_mean(values, 1.0 if average == "macro" else tp + fn)
    elif average == "samples" and isinstance(counts, Multilabel):
        weights = 1.0 if counts.weights is None else np.asarray(counts.weights).reshape(-1)
        values = _core.class_mean(values, weights)
    return plain(values)


def _undefined_message(
    ratio: Ratio,
    undefined: Values,
    counts: Counts | Multilabel,
    labels: ArrayLike | None,
    average: Average,
) -> str:
    if average in ("binary", "micro"):
        where = f"the positive class is {ratio.undefined_when}"
    else:
        undefined = undefined.reshape(len(undefined), -1).any(1)
        if average == "samples":
            where = (
                f"labels are {ratio.undefined_when} in rows {show_some(np.flatnonzero(undefined))}"
            )
        else:
            names = counts.labels() if labels is None else np.array(read_label_list(labels), object)
            where = f"these classes are {ratio.undefined_when}: {show_some(names[undefined])}"
    return (
        f"{ratio.name.capitalize()} is undefined and counts as 0, since {where}. Set "
        "zero_division to choose the value."
    )


@checked()
def precision_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Label | None = 1,
    average: Average = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """TP / (TP + FP): the share of predicted positives that are right.

    The options are those of `precision_recall_fscore_support`.

    >>> precision_score([1, 1, 1, 1, 0, 0], [1, 1, 0, 0, 0, 0])
    1.0
    """
    counts = count(y_true, y_pred, sample_weight)
    outcomes = select(counts, labels, pos_label, average)
    return score(PRECISION, outcomes, counts, labels, average, zero_division)


@checked()
def recall_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Label | None = 1,
    average: Average = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """TP / (TP + FN): the share of actual positives that are found.

    The options are those of `precision_recall_fscore_support`.

    >>> recall_score([1, 1, 1, 1, 0, 0], [1, 1, 0, 0, 0, 0])
    0.5
    """
    counts = count(y_true, y_pred, sample_weight)
    outcomes = select(counts, labels, pos_label, average)
    return score(RECALL, outcomes, counts, labels, average, zero_division)


@checked()
def f1_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Label | None = 1,
    average: Average = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """2 TP / (2 TP + FP + FN): the harmonic mean of precision and recall.

    The options are those of `precision_recall_fscore_support`.

    >>> f1_score([1, 1, 1, 1, 0, 0], [1, 1, 0, 0, 0, 0])
    0.6666666666666666
    """
    counts = count(y_true, y_pred, sample_weight)
    outcomes = select(counts, labels, pos_label, average)
    return score(F1, outcomes, counts, labels, average, zero_division)


@checked()
def fbeta_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    beta: float,
    labels: ArrayLike | None = None,
    pos_label: Label | None = 1,
    average: Average = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """(1 + β²) TP / ((1 + β²) TP + β² FN + FP): F1 with recall counting `beta` times as much.

    The options are those of `precision_recall_fscore_support`.

    >>> fbeta_score([1, 1, 1, 1, 0, 0], [1, 1, 0, 0, 0, 0], beta=2)
    0.5555555555555556
    """
    counts = count(y_true, y_pred, sample_weight)
    outcomes = select(counts, labels, pos_label, average)
    return score(f_beta(beta), outcomes, counts, labels, average, zero_division)


@checked(zero_division=ZERO_OR_ONE)
def jaccard_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Label | None = 1,
    average: Average = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """TP / (TP + FP + FN): the overlap of true and predicted positives, over their union.

    The options are those of `precision_recall_fscore_support`.

    >>> jaccard_score([1, 1, 1, 1, 0, 0], [1, 1, 0, 0, 0, 0])
    0.5
    """
    counts = count(y_true, y_pred, sample_weight)
    outcomes = select(counts, labels, pos_label, average)
    return score(JACCARD, outcomes, counts, labels, average, zero_division)


@checked(warn_for=instance(list | tuple | set, "a list, tuple or set"))
def precision_recall_fscore_support(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    beta: float = 1.0,
    labels: ArrayLike | None = None,
    pos_label: Label | None = 1,
    average: Average = None,
    warn_for: Collection[str] = ("precision", "recall", "f-score"),
    sample_weight: ArrayLike | None = None,
    zero_division: ZeroDivision = "warn",
) -> tuple[Any, Any, Any, Array | None]:
    """Precision, recall, F-beta, and the number of true rows (None once averaged).

    `average` is None for an array with a value for each class; "binary" for `pos_label` alone;
    "micro" to add up the classes' counts first; "macro" for the mean over classes; "weighted" for
    that mean weighted by true rows; or "samples" for the mean over multilabel rows. `labels` picks
    and orders the classes. Zero over zero gives `zero_division`: "warn" is 0 with a warning, and
    nan leaves the class out of an average.

    >>> precision_recall_fscore_support(["a", "a", "b"], ["a", "b", "b"], average="macro")
    (0.75, 0.75, 0.6666666666666666, None)
    """
    counts = count(y_true, y_pred, sample_weight)
    outcomes = select(counts, labels, pos_label, average)
    precision, recall, f_score = (
        score(
            ratio if ratio.name in warn_for else ratio._replace(undefined_when=""),
            outcomes,
            counts,
            labels,
            average,
            zero_division,
        )
        for ratio in (PRECISION, RECALL, f_beta(beta))
    )
    return precision, recall, f_score, None if average else support(outcomes, sample_weight)


def support(outcomes: Outcomes, sample_weight: ArrayLike | None) -> Array:
    actual: Array = outcomes[0] + outcomes[2]
    return actual.astype(np.int64) if sample_weight is None else actual
