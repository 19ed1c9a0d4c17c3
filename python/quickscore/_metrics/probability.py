"""Losses of predicted probabilities and decision values."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from .. import _core
from .._errors import InputError, show_some
from .._input.classes import (
    FOR_EACH_CLASS,
    column_classes,
    default_classes,
    named_classes,
    needs_pos_label,
    two_classes_only,
)
from .._input.forms import is_one_column
from .._input.labels import Labels, present_labels, read_label_list, read_labels
from .._input.numbers import (
    float_epsilon,
    read_numbers,
    read_weights,
    refuse_zero_total,
    require_some_weight,
    sum_tolerance,
    weighted_mean,
)
from .._types import Array, ArrayLike, Classes, Label
from .fit import explained
from .held import warn
from .outputs import too_few_rows
from .parameters import ARRAY, BOOLEAN, NONE, checked, instance, one_of


class Loss(NamedTuple):
    total: float
    weight: float
    truth: Labels
    weights: Any

    def mean(self) -> float:
        if self.weight == 0:
            refuse_zero_total(self.weights)
        return self.total / self.weight

    def class_shares(self) -> Array:
        codes = self.truth.codes
        if self.truth.is_matrix:
            return _core.sum_term("truth", 0.0, codes, 0.0, self.weights)[0] / self.weight  # type: ignore[no-any-return]
        weights = _core.count_labels(codes, codes, self.weights, False).by_class()[0]
        return weights / weights.sum()  # type: ignore[no-any-return]


def _binary_loss(
    term: str, parameter: float, truth: Labels, classes: Classes, scores: Any, weights: Any
) -> Loss:
    with two_classes_only(truth, FOR_EACH_CLASS):
        total, weight = _core.sum_term(term, parameter, truth.codes, scores, weights, classes)
    return Loss(total, weight, truth, weights)


def _listed_pair(truth: Labels, labels: ArrayLike) -> tuple[Labels, Classes]:
    truth, codes, _ = column_classes(truth, labels, 2)
    return truth, (int(codes[0]), int(codes[1]))


def _warn_unless_sorted(labels: ArrayLike | None) -> None:
    if labels is not None and (listed := read_label_list(labels)) != sorted(set(listed)):
        warn(
            f"Probabilities are read in sorted label order ({show_some(sorted(set(listed)))}), "
            "not as labels lists them."
        )


def _per_row(reduction: str, truth: Labels, proba: Any, labels: ArrayLike | None) -> Array:
    """One value from each row of probabilities."""
    if truth.is_matrix:
        codes, classes = np.broadcast_to(0, len(proba)), np.arange(proba.shape[1])
    else:
        (codes, _), classes, _ = column_classes(truth, labels, proba.shape[1])
        _warn_unless_sorted(labels)
    values, row, row_sum = _core.reduce_classes(reduction, codes, classes, proba)
    if abs(row_sum - 1) > sum_tolerance(proba, math.sqrt(float_epsilon(proba)) + 1e-8):
        warn(
            f"The probabilities in row {row} add up to {row_sum:.9g}, not 1. They are scored as "
            "they are."
        )
    return values


def _indicator_loss(term: str, clip: float, truth: Labels, proba: Any, weights: Any) -> Loss:
    """The loss for a truth that is given as a matrix of 0 and 1."""
    totals, weight = _core.sum_term(term, clip, truth.codes, proba, weights, (0, 1))
    _per_row("probability", truth, proba, None)
    return Loss(float(totals.sum()), weight, truth, weights)


def _log_loss(
    y_true: ArrayLike, y_proba: ArrayLike, sample_weight: ArrayLike | None, labels: ArrayLike | None
) -> tuple[Loss, float]:
    """The loss, and the distance from 0 and 1 at which probabilities were clipped."""
    truth, proba = read_labels(y_true), read_numbers(y_proba, "y_pred")
    weights = read_weights(sample_weight)
    clip = float_epsilon(proba)
    if truth.is_matrix:
        return _indicator_loss("cross_entropy", clip, truth, proba, weights), clip
    if not is_one_column(proba):
        given = _per_row("probability", truth, proba, labels)
        return Loss(*_core.sum_term("log_loss", clip, 1.0, given, weights), truth, weights), clip
    if labels is None:
        classes: Classes = _core.two_labels(truth.codes)
        if classes[0] == classes[1]:
            raise InputError(
                "y_true",
                f"has only the label {show_some(present_labels(truth))}: list both in labels",
            )
    else:
        truth, classes = _listed_pair(truth, labels)
        _warn_unless_sorted(labels)
    return _binary_loss("log_loss", clip, truth, classes, proba, weights), clip


def _either_name(y_proba: ArrayLike | None, y_pred: ArrayLike) -> ArrayLike:
    """The probabilities, which scikit-learn also still takes under the name `y_pred`."""
    if isinstance(y_pred, str) and y_pred == "deprecated":
        return y_proba
    if y_proba is not None:
        raise InputError("y_proba", "was given twice, the second time as y_pred")
    warn(
        "The y_pred keyword is now y_proba; scikit-learn drops the old name in 1.11.", FutureWarning
    )
    return y_pred


OLD_NAME = {"y_proba": ARRAY | NONE, "y_pred": ARRAY | instance(str, "'deprecated'")}


@checked(**OLD_NAME)
def log_loss(
    y_true: ArrayLike,
    y_proba: ArrayLike | None = None,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    y_pred: ArrayLike = "deprecated",
) -> float:
    """The mean of -ln(the probability given to the true class), or with `normalize=False` the sum.

    `y_proba` has a column for each class in sorted order, or for two classes just the greater
    one's. It is clipped to within its dtype's epsilon of 0 and 1. `labels` lists the classes if
    `y_true` lacks some.

    >>> round(log_loss([0, 1], [0.5, 0.5]), 4)
    0.6931
    """
    loss, _ = _log_loss(y_true, _either_name(y_proba, y_pred), sample_weight, labels)
    if normalize:
        return loss.mean()
    if loss.weight == 0:
        require_some_weight(loss.weights)
    return loss.total


@checked(**OLD_NAME)
def d2_log_loss_score(
    y_true: ArrayLike,
    y_proba: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    y_pred: ArrayLike = "deprecated",
) -> float:
    """1 - the model's log loss / that of always predicting each class's share of the rows.

    >>> round(d2_log_loss_score([0, 1], [0.25, 0.75]), 4)
    0.585
    """
    proba = read_numbers(_either_name(y_proba, y_pred), "y_pred")
    if _one_row(y_true, proba):
        return math.nan
    loss, clip = _log_loss(y_true, proba, sample_weight, labels)
    return log_loss_explained(loss.mean(), loss.class_shares(), clip)


def log_loss_explained(mean: float, shares: Array, clip: float) -> float:
    entropy = _core.entropy(shares)
    # Clipping charges even a perfect prediction a little.
    return float(explained(0.0 if entropy == 0 and mean < 2 * clip else mean, entropy))


def _one_row(y_true: ArrayLike, proba: Any) -> bool:
    """Whether there is just one row, for which D² is undefined. If so, it warns."""
    if proba.shape[:1] != (1,):
        return False
    truth = read_labels(y_true)
    _core.sum_term("brier", 0.0, 0.0, proba, None)  # This checks that they are probabilities.
    return truth.codes.shape[:1] == (1,) and too_few_rows(proba, "D²")


def _brier(
    y_true: ArrayLike,
    proba: Any,
    sample_weight: ArrayLike | None,
    pos_label: Label | None,
    labels: ArrayLike | None,
) -> Loss:
    """The squared distance from the truth, summed over all classes."""
    truth, weights = read_labels(y_true), read_weights(sample_weight)
    if not is_one_column(proba):
        if truth.is_matrix:
            return _indicator_loss("brier", 0.0, truth, proba, weights)
        distances = _per_row("squared_distance", truth, proba, labels)
        return Loss(*_core.sum_term("truth", 0.0, distances, 0.0, weights), truth, weights)
    loss = _binary_loss("brier", 0.0, truth, _brier_classes(truth, pos_label), proba, weights)
    return Loss(2 * loss.total, loss.weight, truth, weights)


def _brier_classes(truth: Labels, pos_label: Label | None) -> Classes:
    if pos_label is not None:
        return named_classes(truth, pos_label)
    if truth.names is not None and any(isinstance(name, str) for name in truth.names[:1]):
        raise needs_pos_label(truth)
    return default_classes(truth) or _core.two_labels(truth.codes)


def _guessing_brier(loss: Loss, one_column: bool, pos_label: Label | None) -> float:
    """The score of always predicting the classes' shares. It is added up as a model's is, so that a
    model that predicts just those has a D² of exactly 0."""
    truth, weights = loss.truth, loss.weights
    if one_column:
        classes = _brier_classes(truth, pos_label)
        share = _core.sum_term("truth", 0.0, truth.codes, 0.0, weights, classes)[0] / loss.weight
        total = _core.sum_term("squared_error", 0.0, truth.codes, share, weights, classes)[0]
        return float(2 * total / loss.weight)
    shares = loss.class_shares().clip(0, 1)
    if len(shares) == 1:
        return 0.0
    guess = np.broadcast_to(shares, (truth.codes.shape[0], len(shares)))
    if truth.is_matrix:
        return float(
            _core.sum_term("brier", 0.0, truth.codes, guess, weights, (0, 1))[0].sum() / loss.weight
        )
    return weighted_mean(_per_row("squared_distance", truth, guess, None), weights)


@checked(scale_by_half=BOOLEAN | one_of("auto"))
def brier_score_loss(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Label | None = None,
    labels: ArrayLike | None = None,
    scale_by_half: bool | Literal["auto"] = "auto",
) -> float:
    """The mean squared distance of the probabilities from the truth, summed over the classes.

    By default it is halved for two classes, which makes it the mean of (y - p)². One column of
    `y_proba` is for `pos_label`; several are for the classes in sorted order.

    >>> brier_score_loss([0, 1], [0.5, 1.0])
    0.125
    """
    proba = read_numbers(y_proba, "y_pred")
    score = _brier(y_true, proba, sample_weight, pos_label, labels).mean()
    halve = proba.shape[1:] < (3,) if scale_by_half == "auto" else scale_by_half
    return score / 2 if halve else score


@checked()
def d2_brier_score(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Label | None = None,
    labels: ArrayLike | None = None,
) -> float:
    """1 - the model's Brier score / that of always predicting each class's share of the rows.

    >>> d2_brier_score([0, 1], [0.5, 1.0])
    0.5
    """
    proba = read_numbers(y_proba, "y_pred")
    if _one_row(y_true, proba):
        return math.nan
    loss = _brier(y_true, proba, sample_weight, pos_label, labels)
    return float(explained(loss.mean(), _guessing_brier(loss, is_one_column(proba), pos_label)))


@checked()
def hinge_loss(
    y_true: ArrayLike,
    pred_decision: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The mean of max(0, 1 - margin).

    For two classes the margin is the decision value, negated for the lesser label. For more, it is
    the true class's value less the highest of the others.

    >>> hinge_loss([-1, 1], [-2.0, 0.5])
    0.25
    """
    truth, values = read_labels(y_true), read_numbers(pred_decision, "y_pred")
    weights = read_weights(sample_weight)
    if not is_one_column(values):
        if values.shape[1] == 2:
            raise InputError(
                "y_pred", "has two columns, but two classes take one decision value a row"
            )
        (codes, _), columns, _ = column_classes(truth, labels, values.shape[1])
        margins, _, _ = _core.reduce_classes("margin", codes, columns, values)
        return Loss(*_core.sum_term("hinge", 0.0, 1.0, margins, weights), truth, weights).mean()
    if labels is not None:
        truth, classes = _listed_pair(truth, labels)
    else:
        low, high = _core.two_labels(truth.codes)
        # A lone label is negative, unless it is the number 1.
        classes = (
            (low, high) if low != high or (high == 1 and truth.names is None) else (low, low ^ 1)
        )
    return _binary_loss("hinge", 0.0, truth, classes, values, weights).mean()
