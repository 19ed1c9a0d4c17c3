"""Formulas over summaries, shared by every interface.

Each takes plain floats or arrays alike. Where classes are summed over, they are the first axis, and
any further axis (groups, thresholds or resamples) passes through.
"""

import math
from collections.abc import Callable

import numpy as np

from ._types import Values

# From true positives, false positives and false negatives to a numerator and a denominator.
Fraction = Callable[[Values, Values, Values], tuple[Values, Values]]

# Below this, squares have begun to lose digits.
SMALLEST_SQUARE = 1e-290


def divide(numerator: Values, denominator: Values, undefined: Values = math.nan) -> Values:
    """The quotient, or `undefined` where the denominator is zero."""
    if isinstance(denominator, float):
        return numerator / denominator if denominator else undefined
    if np.count_nonzero(denominator) == np.size(denominator):
        return numerator / denominator
    is_zero = denominator == 0
    return np.where(is_zero, undefined, numerator / np.where(is_zero, 1, denominator))


def plain(values: Values) -> Values:
    """A Python float in place of a NumPy scalar."""
    return values if type(values) is np.ndarray and values.ndim else float(values)


def precision(tp: Values, fp: Values, fn: Values) -> tuple[Values, Values]:
    return tp, tp + fp


def recall(tp: Values, fp: Values, fn: Values) -> tuple[Values, Values]:
    return tp, tp + fn


def fpr(fp: Values, tn: Values) -> tuple[Values, Values]:
    return fp, fp + tn


def specificity(fp: Values, tn: Values) -> tuple[Values, Values]:
    return tn, fp + tn


def f1(tp: Values, fp: Values, fn: Values) -> tuple[Values, Values]:
    return tp, tp + (fp + fn) * 0.5


def f_beta(beta: float) -> Fraction:
    # Far enough out to be recall in every digit, and short of overflowing.
    if beta > 1e50:
        return recall
    square = float(beta) ** 2
    return lambda tp, fp, fn: ((1 + square) * tp, (1 + square) * tp + square * fn + fp)


def jaccard(tp: Values, fp: Values, fn: Values) -> tuple[Values, Values]:
    return tp, tp + fp + fn


def class_mean(values: Values, weights: Values | None = None) -> Values:
    """The mean over the classes whose value is not NaN. Unweighted if their weights add up to 0."""
    defined = values == values
    if np.count_nonzero(defined) < defined.size:
        values = np.where(defined, values, 0)
    mean = divide(values.sum(0), defined.sum(0, np.float64))
    if weights is None:
        return mean
    return divide((values * weights).sum(0), (weights * defined).sum(0, np.float64), mean)


def balanced_accuracy(tp: Values, fp: Values, fn: Values) -> Values:
    """The mean recall of the classes that occur in the truth."""
    return class_mean(divide(*recall(tp, fp, fn)))


def _shares(tp: Values, fp: Values, fn: Values) -> tuple[Values, Values, Values]:
    """Counts scaled to a total near 1, so that their products stay in range. The factor is a power
    of two, which rounds nothing."""
    exponent = -np.frexp((tp + fn).sum(0))[1]
    return np.ldexp(tp, exponent), np.ldexp(fp, exponent), np.ldexp(fn, exponent)


def _others(totals: Values) -> Values:
    """For each class, the total of the rest. Subtracting a dominant class would lose them."""
    whole = totals.sum(0)
    is_dominant = totals > whole / 2
    return np.where(is_dominant, (totals * ~is_dominant).sum(0), whole - totals)


def true_negatives(tp: Values, fp: Values, fn: Values) -> Values:
    """For each class, the rows of the other classes that were not taken for it."""
    if len(tp) == 2:
        return tp[::-1]
    return _others(tp) + np.maximum(_others(fn) - fp, 0)


def matthews(tp: Values, fp: Values, fn: Values) -> Values:
    """The correlation of true and predicted class, or NaN if either is constant."""
    tp, fp, fn = _shares(tp, fp, fn)
    actual, predicted = tp + fn, tp + fp
    others = _others(actual)
    covariance = (tp * (others - fp) - fp * fn).sum(0)
    variances = (actual * others).sum(0) * (predicted * _others(predicted)).sum(0)
    return divide(covariance, root(variances))


def youden(tp: Values, fp: Values, fn: Values, tn: Values) -> Values:
    return tp / (tp + fn) - fp / (fp + tn)


def binary_matthews(tp: Values, fp: Values, fn: Values, tn: Values) -> Values:
    """Where both classes occur, from ratios alone, so that no product of weights can overflow."""
    return youden(tp, fp, fn, tn) * root(divide(tp + fn, tp + fp) * divide(fp + tn, fn + tn))


def kappa(tp: Values, fp: Values, fn: Values) -> Values:
    """One less the ratio of disagreement to that expected by chance, or NaN if none is expected."""
    tp, fp, fn = _shares(tp, fp, fn)
    actual, predicted = tp + fn, tp + fp
    return 1 - divide(fn.sum(0) * predicted.sum(0), (actual * _others(predicted)).sum(0))


def weighted_kappa(matrix: Values, power: int) -> Values:
    """Kappa where a disagreement costs the distance between the classes, to a power."""
    position = np.arange(len(matrix), dtype=np.float64)
    distance = np.abs(position[:, None] - position)
    cost = np.where(distance > 0, distance**power, 0)
    shares = np.ldexp(matrix, -np.frexp(matrix.sum((0, 1)))[1])
    actual, predicted = shares.sum(1), shares.sum(0)
    expected = (actual * np.tensordot(cost, predicted, 1)).sum(0)
    return 1 - divide(np.tensordot(cost, shares, 2) * predicted.sum(0), expected)


def explained(loss: Values, baseline: Values) -> Values:
    """The share of a constant guess's loss that a model removes, as in R².

    Where that guess is perfect, a perfect model scores 1 and any other 0.
    """
    return 1.0 - divide(loss, baseline, loss != 0)


def root(values: Values) -> Values:
    """The square root. Negative weights can make a mean square negative, which gives NaN."""
    if isinstance(values, float):
        return math.sqrt(values) if values >= 0 else math.nan
    return np.sqrt(np.where(values >= 0, values, np.nan))
