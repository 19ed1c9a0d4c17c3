"""Any metric of predicted labels, at every threshold."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._input.labels import Labels, read_labels
from .._input.numbers import read_scores, read_weights
from .._types import Array, ArrayLike
from . import confusion, precision_recall
from .counts import MatrixCounts
from .curves import trace
from .parameters import NONE, Rule, checked, instance

# Metrics that depend on nothing but the confusion matrix, and can score many matrices at once.
COUNT_BASED: tuple[Callable[..., Any], ...] = (
    confusion.accuracy_score,
    confusion.balanced_accuracy_score,
    confusion.class_likelihood_ratios,
    confusion.cohen_kappa_score,
    confusion.confusion_matrix,
    confusion.hamming_loss,
    confusion.matthews_corrcoef,
    confusion.multilabel_confusion_matrix,
    confusion.zero_one_loss,
    precision_recall.f1_score,
    precision_recall.fbeta_score,
    precision_recall.jaccard_score,
    precision_recall.precision_recall_fscore_support,
    precision_recall.precision_score,
    precision_recall.recall_score,
)


@checked(metric_func=Rule(callable, "a function"), metric_params=instance(dict, "a dict") | NONE)
def metric_at_thresholds(
    y_true: ArrayLike,
    y_score: ArrayLike,
    metric_func: Callable[..., Any],
    *,
    sample_weight: ArrayLike | None = None,
    metric_params: dict[str, Any] | None = None,
) -> tuple[Array, Array]:
    """`metric_func(y_true, y_score >= threshold)` at each distinct score, and those in falling
    order.

    For two classes, quickscore's own metrics of predicted labels take one sweep. Any other function
    is called once for each threshold.

    >>> from quickscore import accuracy_score
    >>> metric_at_thresholds([0, 1, 0, 1], [0.1, 0.3, 0.5, 0.9], accuracy_score)
    (array([0.75, 0.5 , 0.75, 0.5 ]), array([0.9, 0.5, 0.3, 0.1]))
    """
    truth, scores, weights = read_labels(y_true), read_scores(y_score), read_weights(sample_weight)
    options = dict(metric_params or {})
    if weights is not None:
        truth, scores, weights = _without_weightless(truth, scores, weights)
        options["sample_weight"] = weights

    def at(threshold: Any) -> Any:
        predicted = (np.asarray(scores).reshape(-1) >= threshold).astype(np.int32)
        labels = np.asarray(truth.codes).reshape(-1)
        return metric_func(
            labels if truth.names is None else truth.names[labels], predicted, **options
        )

    if _is_count_based(metric_func, metric_params) and truth.names is None:
        present = _core.distinct_labels(truth.codes)
        if len(present) <= 2:
            counts, thresholds = _sweep(truth, present, scores, weights)
            if 0 in present:
                return _by_threshold(metric_func(truth.codes, counts, **options)), thresholds
            # The lowest threshold predicts no 0, which is then not a class at all.
            last = np.asarray([at(thresholds[-1])])
            if len(thresholds) == 1:
                return last, thresholds
            counts = MatrixCounts(counts.labels(), counts.matrix()[..., :-1])
            others = _by_threshold(metric_func(truth.codes, counts, **options))
            return np.concatenate([others, last]), thresholds
    thresholds = _thresholds(truth, scores, weights)
    return np.asarray([at(threshold) for threshold in thresholds]), thresholds


def _is_count_based(function: Callable[..., Any], options: dict[str, Any] | None) -> bool:
    names = set(options or ())
    while isinstance(function, functools.partial) and not function.args:
        names.update(function.keywords)
        function = function.func
    # Weights among the options are not those of the sweep.
    return function in COUNT_BASED and "sample_weight" not in names


def _thresholds(truth: Labels, scores: Any, weights: Any) -> Array:
    """Checks the rows, whose labels may be any numbers, and finds the distinct scores."""
    _core.sum_term("truth", 0.0, truth.codes, 0.0, None)
    return trace("confusion", truth, (None, 1), scores, weights, False)[0][-1]


def _without_weightless(truth: Labels, scores: Any, weights: Any) -> tuple[Labels, Any, Any]:
    """A label that occurs only with zero weight must not count as a class."""
    _core.sum_term("truth", 0.0, truth.codes, 0.0, weights)  # checks the shapes
    kept = np.asarray(weights).reshape(-1) != 0
    if not kept.all():
        _thresholds(truth, scores, weights)
        truth = Labels(np.asarray(truth.codes)[kept], truth.names)
        scores, weights = np.asarray(scores)[kept], np.asarray(weights)[kept]
    return (
        truth,
        scores,
        np.asarray(weights, None if weights.dtype.kind == "f" else np.float64).reshape(-1),
    )


def _sweep(truth: Labels, present: Array, scores: Any, weights: Any) -> tuple[MatrixCounts, Array]:
    """The confusion matrix at each threshold, where the predicted labels are 0 and 1."""
    low, high = int(present[0]), int(present[-1])
    (tn, fp, fn, tp, thresholds), _, _ = trace(
        "confusion", truth, (low, high), scores, weights, False
    )
    labels = sorted({low, high, 0, 1})
    matrix = np.zeros((len(labels), len(labels), len(thresholds)))
    for true, predicted, cell in (low, 0, tn), (low, 1, fp), (high, 0, fn), (high, 1, tp):
        matrix[labels.index(true), labels.index(predicted)] = cell[1:]
    return MatrixCounts(np.array(labels), matrix), thresholds


def _by_threshold(result: Any) -> Array:
    """Moves the thresholds from the last axis of a result to the first."""
    if isinstance(result, tuple):
        return np.stack([_by_threshold(part) for part in np.broadcast_arrays(*result)], 1)
    return result if result.ndim == 1 else np.moveaxis(result, -1, 0)  # type: ignore[no-any-return]
