"""Metrics by their definitions, in exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest


def exact(values):
    return [Fraction(value) for value in np.asarray(values).tolist()]


def close(want, rel=1e-13):
    want = [float(value) for value in want] if isinstance(want, list) else float(want)
    return pytest.approx(want, rel=rel, abs=1e-15)


def pair_auc(truth, scores, weights=None):
    """The share of (positive, negative) pairs in the right order, where a tie counts half."""
    rows = list(zip(truth, exact(scores), exact(weights or [1] * len(truth)), strict=True))
    pairs = [(s, t, v * w) for a, s, v in rows if a for b, t, w in rows if not b]
    return sum(w * ((s > t) + (s >= t)) / 2 for s, t, w in pairs) / sum(w for _, _, w in pairs)


def mean_precision(truth, scores):
    rows = list(zip(truth, exact(scores), strict=True))
    above = [[b for b, t in rows if t >= s] for a, s in rows if a]
    return sum(Fraction(sum(labels), len(labels)) for labels in above) / len(above)


def mean(values, weights=None):
    weights = exact(weights or [1] * len(values))
    return sum(v * w for v, w in zip(values, weights, strict=True)) / sum(weights)


def mean_square(truth, predicted, weights=None):
    pairs = zip(exact(truth), exact(predicted), strict=True)
    return mean([(a - b) ** 2 for a, b in pairs], weights)


def r2(truth, predicted, weights=None):
    guess = [mean(exact(truth), weights)] * len(truth)
    return 1 - mean_square(truth, predicted, weights) / mean_square(truth, guess, weights)
