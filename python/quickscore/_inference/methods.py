"""The formulas of the tests."""

import functools
import math

import numpy as np

from .._formulas import normal_quantile
from .._types import Array


def normal_p_value(z: Array) -> Array:
    """The two-sided p-value of each z-score."""
    return np.fromiter(map(math.erfc, (np.abs(z) / math.sqrt(2)).tolist()), float, len(z))


def holm(p_values: Array) -> Array:
    """Holm's adjusted p-values, which limit the chance of any false alarm. A NaN is not a test."""
    order = np.argsort(p_values)[: np.count_nonzero(p_values == p_values)]
    adjusted = np.full(len(p_values), np.nan)
    scaled = p_values[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.maximum.accumulate(scaled).clip(max=1)
    return adjusted


def min_resamples(confidence: float) -> int:
    """The fewest resamples whose whole range, from least to greatest, reaches this level."""
    return math.ceil(2 / (1 - confidence) - 1e-6) - 1


def percentiles(resampled: Array, confidence: float) -> tuple[Array, Array]:
    """The ends of the percentile interval for each row of resampled values.

    They are NaN where so many values are undefined that those could fill a tail.
    """
    tail = (1 - confidence) / 2
    ordered = np.sort(resampled, 1)
    defined = np.count_nonzero(ordered == ordered, 1)
    rows = np.arange(len(ordered))
    # The outer of the two nearest values is taken, so that fewer resamples give a wider interval.
    inward = np.floor(tail * (defined + 1) + 1e-9).astype(np.intp).clip(1) - 1
    is_sound = defined >= (1 - tail) * ordered.shape[1]
    low, high = (
        np.where(is_sound, ordered[rows, index], np.nan) for index in (inward, defined - 1 - inward)
    )
    return low, high


def bootstrap_p_value(least: Array, most: Array) -> tuple[Array, Array]:
    """For each row, a p-value, and whether it is only a bound.

    The p-value is twice the share of resamples on the rarer side of zero, counting the data as one
    more. It is a bound if no resample lies on that side. Each resample's difference is known to lie
    between `least` and `most`.
    """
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
    """The interval for a difference of two shares of the same rows.

    It is Wald's interval, with half a row added to each cell.
    """
    more, fewer, total = gained + 0.5, lost + 0.5, rows + 2
    half = normal_quantile(confidence) * np.sqrt(more + fewer - (more - fewer) ** 2 / total)
    return ((more - fewer - half) / total).clip(min=-1), ((more - fewer + half) / total).clip(max=1)
