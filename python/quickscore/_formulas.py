"""Small arithmetic that takes plain floats or arrays alike. The metrics' formulas are in Rust."""

import math
from statistics import NormalDist

import numpy as np

from ._types import Values

# Below this, squares have begun to lose digits.
SMALLEST_SQUARE = 1e-290


def divide(numerator: Values, denominator: Values, undefined: Values = math.nan) -> Values:
    """The quotient, or `undefined` where the denominator is zero."""
    if isinstance(denominator, float):
        return numerator / denominator if denominator else undefined
    is_zero = denominator == 0
    return np.where(is_zero, undefined, numerator / np.where(is_zero, 1, denominator))


def plain(values: Values) -> Values:
    """A Python float in place of a NumPy scalar."""
    return values if type(values) is np.ndarray and values.ndim else float(values)


def root(values: Values) -> Values:
    """The square root. Negative weights can make a mean square negative, which gives NaN."""
    if isinstance(values, float):
        return math.sqrt(values) if values >= 0 else math.nan
    return np.sqrt(np.where(values >= 0, values, np.nan))


def normal_quantile(confidence: float) -> float:
    """How many standard deviations an interval of this level reaches to each side."""
    return -NormalDist().inv_cdf((1 - confidence) / 2)
