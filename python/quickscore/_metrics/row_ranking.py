"""How well each row's scores order its classes, labels or documents."""

import math
from typing import Any

import numpy as np

from .. import _core
from .._errors import BadValueError, InputError
from .._input.classes import indicator_classes
from .._input.containers import is_sparse
from .._input.forms import is_one_column
from .._input.labels import read_labels
from .._input.numbers import (
    read_numbers,
    read_scores,
    read_weights,
    require_some_weight,
    weighted_mean,
)
from .._types import Array, ArrayLike
from .areas import measure_each, ordered_classes
from .held import warn_undefined
from .parameters import COUNT, checked, number
from .probability import Loss


def _each_row(
    name: str, y_true: ArrayLike, y_score: ArrayLike, fewest_labels: int = 2
) -> tuple[Array, Array, Array]:
    """A measure of each multilabel row, and how many of its labels are false and are true."""
    # The scores are dense already, so a dense truth at most doubles the memory.
    truth = read_labels(y_true.toarray() if is_sparse(y_true) else y_true).codes
    scores = read_scores(y_score)
    if truth.ndim != 2 or scores.ndim != 2 or truth.shape[1] < fewest_labels:
        raise InputError("y_true", "and {y_pred} must be matrices, with a column for each label")
    classes = indicator_classes(truth, "y_true")
    values, negatives, positives, _ = measure_each(
        name, truth, [classes], scores, None, by_row=True
    )
    return values, negatives, positives


@checked()
def coverage_error(
    y_true: ArrayLike, y_score: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """How many of a row's top-scored labels it takes, on average, to cover all of its true ones.

    Tied labels all count.

    >>> coverage_error([[1, 0, 1], [0, 1, 0]], [[0.9, 0.5, 0.1], [0.2, 0.7, 0.1]])
    2.0
    """
    covered, *_ = _each_row("coverage", read_labels(y_true).codes, y_score)
    return weighted_mean(covered, read_weights(sample_weight))


@checked()
def label_ranking_loss(
    y_true: ArrayLike, y_score: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The mean share of a row's (true, false) label pairs in which the true one does not score
    higher.

    >>> label_ranking_loss([[1, 0, 1], [0, 1, 0]], [[0.9, 0.5, 0.1], [0.2, 0.7, 0.1]])
    0.25
    """
    misranked, false, true = _each_row("misranked", y_true, y_score)
    return weighted_mean(np.where(false * true, misranked, 0.0), read_weights(sample_weight))


@checked()
def label_ranking_average_precision_score(
    y_true: ArrayLike, y_score: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The mean over rows of the average precision of the row's labels. A row with none true scores
    1.

    >>> label_ranking_average_precision_score([[0, 1], [0, 1]], [[0.9, 0.1], [0.2, 0.7]])
    0.75
    """
    precision, false, true = _each_row("average_precision", y_true, y_score, fewest_labels=1)
    return weighted_mean(np.where(false * true, precision, 1.0), read_weights(sample_weight))


def _mean_gain(
    y_true: ArrayLike,
    y_score: ArrayLike,
    k: int | None,
    log_base: float,
    sample_weight: ArrayLike | None,
    ignore_ties: bool,
    normalize: bool,
) -> float:
    relevance = read_numbers(y_true, "y_true")
    if relevance.ndim != 2 or relevance.shape[1] < 2:
        raise InputError(
            "y_true", "must be a matrix, with a row for each query and two or more documents"
        )
    places = relevance.shape[1] if k is None else min(k, relevance.shape[1])
    gains = _core.gains(
        relevance, read_scores(y_score), places, log_base, not ignore_ties, normalize
    )
    return weighted_mean(gains, read_weights(sample_weight))


@checked(log_base=number(lambda value: 0 < value < math.inf, "above 0"))
def dcg_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    k: int | None = None,
    log_base: float = 2,
    sample_weight: ArrayLike | None = None,
    ignore_ties: bool = False,
) -> float:
    """The mean over rows of Σ relevance / log(1 + place), over the `k` top-scored documents.

    Tied documents share their places; with `ignore_ties`, the later column comes first.

    >>> dcg_score([[3, 0, 2]], [[0.9, 0.5, 0.1]])
    4.0
    """
    return _mean_gain(y_true, y_score, k, log_base, sample_weight, ignore_ties, normalize=False)


@checked()
def ndcg_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    k: int | None = None,
    sample_weight: ArrayLike | None = None,
    ignore_ties: bool = False,
) -> float:
    """The mean over rows of `dcg_score` as a share of the best possible. A row with nothing
    relevant scores 0.

    >>> ndcg_score([[0, 0, 2]], [[0.9, 0.5, 0.1]])
    0.5
    """
    return _mean_gain(y_true, y_score, k, 2.0, sample_weight, ignore_ties, normalize=True)


@checked(k=COUNT)
def top_k_accuracy_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    k: int = 2,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
) -> float:
    """The share of rows whose true class is among the `k` top-scored, or their number.

    `y_score` has a column for each class in sorted order; of tied classes the later comes first.
    For two classes it is one column, cut at 0.5 if all scores lie in [0, 1], and otherwise at 0.

    >>> top_k_accuracy_score([0, 1, 2, 2], [[3, 2, 1], [3, 2, 1], [3, 2, 1], [1, 2, 3]])
    0.75
    """
    truth, scores, weights = read_labels(y_true), read_scores(y_score), read_weights(sample_weight)
    if scores.shape[1:] == (2,):
        raise InputError("y_pred", "has two columns; for two classes pass only the greater label's")
    width = 2 if is_one_column(scores) else scores.shape[1]
    codes, classes = ordered_classes(truth, labels, width)
    if width > 2:
        ahead, _, _ = _core.reduce_classes("rank", codes, classes, scores)
        hits, weight = _core.sum_term("hit", min(k, width) - 0.5, 0.0, ahead, weights)
    else:
        hits, weight = _core.sum_term(
            "hit", hit_cutoff(scores), codes, scores, weights, tuple(classes.tolist())
        )
    if k >= width:
        warn_undefined(
            f"With k={k} and {width} classes every row is a hit, so the score says nothing."
        )
        hits = weight
    if weight == 0:
        require_some_weight(weights)
    return Loss(hits, weight, truth, weights).mean() if normalize else float(hits)


def hit_cutoff(scores: Any) -> float:
    """Where to cut one column of scores: at 0.5 if all lie in [0, 1], and otherwise at 0."""
    try:
        _core.sum_term("brier", 0.0, 0.0, scores, None)
    except BadValueError:
        return 0.0
    return 0.5
