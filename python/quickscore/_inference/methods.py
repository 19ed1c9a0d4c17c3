"""The formulas of the tests."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._formulas import divide, normal_quantile
from .._types import Array, Values

# Up to this normal quantile, a float holds the p-value.
MAX_Z = 32.0
Z_PRECISION = 1e-6
# Gives the low and the high ends of some intervals, for one normal quantile or one for each.
Ends = Callable[[Any], Any]


def normal_p_value(z: Array) -> Array:
    """The two-sided chance of so many standard deviations."""
    return np.fromiter(map(math.erfc, (np.abs(z) / math.sqrt(2)).tolist()), float, len(z))


def holm(p_values: Array) -> Array:
    """Adjusted so that the chance of any false alarm among them is at most the level. NaN is no
    test."""
    order = np.argsort(p_values)[: np.count_nonzero(p_values == p_values)]
    adjusted = np.full(len(p_values), np.nan)
    scaled = p_values[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.maximum.accumulate(scaled).clip(max=1)
    return adjusted


def min_resamples(confidence: float) -> int:
    """With fewer, even the span from the least to the greatest falls short of the level."""
    return math.ceil(2 / (1 - confidence) - 1e-6) - 1


def percentiles(resampled: Array, confidence: float) -> tuple[Array, Array]:
    """For each row of resampled values. NaN where so many are undefined that they could fill a
    tail."""
    tail = (1 - confidence) / 2
    ordered = np.sort(resampled, 1)
    defined = np.count_nonzero(ordered == ordered, 1)
    rows = np.arange(len(ordered))
    # The outer of the two nearest values, so that few resamples widen an interval.
    inward = np.floor(tail * (defined + 1) + 1e-9).astype(np.intp).clip(1) - 1
    is_sound = defined >= (1 - tail) * ordered.shape[1]
    low, high = (
        np.where(is_sound, ordered[rows, index], np.nan) for index in (inward, defined - 1 - inward)
    )
    return low, high


def bootstrap_p_value(least: Array, most: Array) -> tuple[Array, Array]:
    """For each row, twice the share of resamples on the rarer side of zero, counting the data as
    one; and whether none was. Each resample's difference lies from `least` to `most`."""
    rarer = np.minimum(np.count_nonzero(least <= 0, 1), np.count_nonzero(most >= 0, 1))
    return (2 * (rarer + 1) / (np.count_nonzero(least == least, 1) + 1)).clip(max=1), rarer == 0


@functools.lru_cache(4096)
def mcnemar_p_value(gained: int, lost: int) -> float:
    """The exact two-sided chance that a fair coin splits the discordant rows this unevenly."""
    rows, fewer = gained + lost, min(gained, lost)
    if rows <= 1000:
        return min(1.0, 2 * sum(math.comb(rows, heads) for heads in range(fewer + 1)) / 2**rows)
    log_term = (
        math.lgamma(rows + 1)
        - math.lgamma(fewer + 1)
        - math.lgamma(rows - fewer + 1)
        - rows * math.log(2)
    )
    total, term = 0.0, 1.0
    while term > 1e-17 * total:
        total, term, fewer = total + term, term * fewer / (rows - fewer + 1), fewer - 1
    return 1.0 if abs(gained - lost) <= 1 else min(1.0, 2 * total * math.exp(log_term))


def paired_share_interval(
    gained: Array, lost: Array, rows: Array, confidence: float
) -> tuple[Array, Array]:
    """For a difference of two shares of the same rows: Wald's, with half a row added to each
    cell."""
    more, fewer, total = gained + 0.5, lost + 0.5, rows + 2
    half = normal_quantile(confidence) * np.sqrt(more + fewer - (more - fewer) ** 2 / total)
    return ((more - fewer - half) / total).clip(min=-1), ((more - fewer + half) / total).clip(max=1)


def correlation(first: Array, second: Array) -> Array:
    """Of each row, where both are defined; or 0 if either is constant."""
    is_defined = np.isfinite(first + second)
    count = is_defined.sum(1, keepdims=True).clip(1)
    first, second = (np.where(is_defined, own, 0) for own in (first, second))
    first, second = (
        is_defined * (own - own.sum(1, keepdims=True) / count) for own in (first, second)
    )
    scale = np.sqrt((first * first).sum(1) * (second * second).sum(1))
    return divide((first * second).sum(1), scale, 0)  # type: ignore[no-any-return]


def difference_ends(
    value: Array, ends: Array, other: Array, other_ends: Array, correlation: Values = 0.0
) -> tuple[Array, Array]:
    """The interval of a difference, from those of its two terms: how far each reaches stands for
    its standard deviation on that side (MOVER)."""
    (down, up), (other_down, other_up) = np.abs(ends - value), np.abs(other_ends - other)

    def joined(first: Array, second: Array) -> Array:
        return np.hypot(first - correlation * second, np.sqrt(1 - correlation**2) * second)  # type: ignore[no-any-return]

    return value - other - joined(down, other_up), value - other + joined(up, other_down)


def p_value_of(ends: Ends) -> Array:
    """One less the level at which each interval just reaches zero."""
    low, high = ends(step := MAX_Z / 2)
    z = np.where(np.isnan(low), np.nan, 0.0)
    while step > Z_PRECISION:
        z, step = z + step * ((low > 0) | (high < 0)), step / 2
        low, high = ends(np.nan_to_num(z) + step)
    return normal_p_value(z)
