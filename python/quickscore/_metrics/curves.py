"""Curves with a point for each distinct score. A row is positive at a threshold if its score is at
least that high."""

import functools
from collections.abc import Callable
from typing import Any

from .. import _core
from .._errors import BadValueError, InputError, warn, warn_undefined
from .._input.classes import curve_classes, third_label
from .._input.labels import Labels, read_labels
from .._input.numbers import read_numbers, read_scores, read_weights, require_some_weight
from .._types import Array, ArrayLike, Classes, Label
from .parameters import checked


def trace(
    name: str,
    truth: Labels,
    classes: Classes,
    y_score: ArrayLike,
    sample_weight: ArrayLike | None,
    thin: bool,
) -> tuple[list[Array], float, float]:
    """A curve's arrays, thresholds last, and the weight of the negatives and of the positives."""
    scores, weights = read_scores(y_score), read_weights(sample_weight)
    try:
        arrays, words, negatives, positives = _core.curve(
            name, truth.codes, classes, scores, weights, thin
        )
    except BadValueError as error:
        if error.cause == "stray label":
            raise third_label(truth, "say which is positive with pos_label") from None
        raise
    if negatives == positives == 0:
        require_some_weight(weights)
    if words is not None:
        dtype = scores.dtype if scores.dtype.isnative else scores.dtype.newbyteorder()
        arrays.append(words.view(dtype)[: len(arrays[0]) - 1])
    return arrays, negatives, positives


@checked()
def roc_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = True,
) -> tuple[Array, Array, Array]:
    """False positive rates, true positive rates and falling thresholds, from (0, 0) at infinity.

    Without `pos_label`, the labels must be 0 and 1, or -1 and 1. `drop_intermediate` leaves out
    each point that is reached and left by equal steps.

    >>> fpr, tpr, thresholds = roc_curve([0, 1, 0, 1], [0.1, 0.3, 0.5, 0.9])
    >>> fpr, tpr
    (array([0. , 0. , 0.5, 0.5, 1. ]), array([0. , 0.5, 0.5, 1. , 1. ]))
    """
    truth = read_labels(y_true)
    (fpr, tpr, thresholds), negatives, positives = trace(
        "roc", truth, curve_classes(truth, pos_label), y_score, sample_weight, drop_intermediate
    )
    if negatives <= 0:
        warn_undefined("y_true has no negatives, so the false positive rate is NaN.")
    if positives <= 0:
        warn_undefined("y_true has no positives, so the true positive rate is NaN.")
    return fpr, tpr, thresholds


@checked()
def precision_recall_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """Precision, recall and rising thresholds. A last point, (1, 0), has no threshold.

    `drop_intermediate` leaves out the inner points of each stretch of constant recall.

    >>> precision_recall_curve([0, 1], [0.1, 0.9])
    (array([0.5, 1. , 1. ]), array([1., 1., 0.]), array([0.1, 0.9]))
    """
    truth = read_labels(y_true)
    (precision, recall, thresholds), _, positives = trace(
        "precision_recall",
        truth,
        curve_classes(truth, pos_label),
        y_score,
        sample_weight,
        drop_intermediate,
    )
    if positives == 0:
        warn("y_true has no positives, so recall is taken as 1 at every threshold.")
    return precision, recall, thresholds


@checked()
def det_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """False positive rates, false negative rates and rising thresholds, for as long as the two
    errors trade off.

    >>> det_curve([0, 1, 0, 1], [0.1, 0.3, 0.5, 0.9])
    (array([0.5, 0.5, 0. ]), array([0. , 0.5, 0.5]), array([0.3, 0.5, 0.9]))
    """
    truth = read_labels(y_true)
    classes = curve_classes(truth, pos_label)
    if classes[0] is None and len(_core.distinct_labels(truth.codes)) > 2:
        raise third_label(truth, "a DET curve takes two")
    (fpr, fnr, thresholds), negatives, positives = trace(
        "det", truth, classes, y_score, sample_weight, drop_intermediate
    )
    if negatives == 0 or positives == 0:
        raise InputError(
            "y_true",
            f"has no {'positives' if negatives else 'negatives'}, but a DET curve needs both "
            "classes",
        )
    return fpr, fnr, thresholds


def _options_by_position[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """scikit-learn still takes this function's keyword options by position."""

    @functools.wraps(function)
    def call(*args: Any, **options: Any) -> R:
        if 2 < len(args) <= 4:
            warn(
                "Pass pos_label and sample_weight by keyword; scikit-learn requires it from 1.11.",
                FutureWarning,
            )
            positional = dict(zip(("pos_label", "sample_weight"), args[2:], strict=False))
            return call(*args[:2], **positional, **options)
        return function(*args, **options)

    return call


@_options_by_position
@checked()
def confusion_matrix_at_thresholds(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
) -> tuple[Array, Array, Array, Array, Array]:
    """TN, FP, FN and TP at each distinct score, and those scores in falling order.

    >>> confusion_matrix_at_thresholds([0, 1], [0.1, 0.9])
    (array([1., 0.]), array([0., 1.]), array([0., 0.]), array([1., 1.]), array([0.9, 0.1]))
    """
    truth = read_labels(y_true)
    (tn, fp, fn, tp, thresholds), _, _ = trace(
        "confusion", truth, curve_classes(truth, pos_label), y_score, sample_weight, False
    )
    return tn[1:], fp[1:], fn[1:], tp[1:], thresholds


@checked()
def auc(x: ArrayLike, y: ArrayLike) -> float:
    """The area under a curve, by trapezoids. `x` may rise or fall, but not both.

    >>> auc([0, 0.5, 1], [0, 1, 1])
    0.75
    """
    area, first_rise, first_fall = _core.trapezoid(read_numbers(x, "x"), read_numbers(y, "y"))
    if first_rise is not None and first_fall is not None:
        raise InputError(
            "x",
            f"changes direction at row {max(first_rise, first_fall)}, but must only rise or only "
            "fall",
        )
    return area if first_fall is None else -area
