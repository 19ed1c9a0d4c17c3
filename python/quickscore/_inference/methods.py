"""The formulas of the intervals and the tests."""

import math
from statistics import NormalDist

import numpy as np

from .._formulas import divide, root
from .._types import Array, Values


def normal_quantile(confidence: float) -> float:
    return -NormalDist().inv_cdf((1 - confidence) / 2)


def normal_p_value(difference: float, deviation: float) -> float:
    if deviation == 0:
        return float(difference == 0)
    return math.erfc(abs(difference) / deviation / math.sqrt(2))


def wilson(successes: Values, trials: Values, confidence: float) -> tuple[Array, Array]:
    z = normal_quantile(confidence)
    centre = successes + z * z / 2
    half = z * root(divide(successes * (trials - successes), trials) + z * z / 4)
    low, high = (centre - half) / (trials + z * z), (centre + half) / (trials + z * z)
    # Exact at the ends, where rounding would leave the estimate outside its own interval.
    low = np.where((successes == 0) & (trials > 0), 0.0, low)
    high = np.where((successes == trials) & (trials > 0), 1.0, high)
    return low, high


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


def bootstrap_p_value(least: Array, most: Array) -> float:
    """Twice the share of resamples on the rarer side of zero, counting the data itself as one.
    Each resample's difference lies from `least` to `most`."""
    rarer = min(np.count_nonzero(least <= 0), np.count_nonzero(most >= 0))
    return min(1.0, 2 * (int(rarer) + 1) / (int(np.count_nonzero(least == least)) + 1))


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
    gained: int, lost: int, rows: int, confidence: float
) -> tuple[float, float]:
    """For a difference of two shares of the same rows: Wald's, with half a row added to each
    cell."""
    more, fewer, total = gained + 0.5, lost + 0.5, rows + 2
    half = normal_quantile(confidence) * math.sqrt(more + fewer - (more - fewer) ** 2 / total)
    return max(-1.0, (more - fewer - half) / total), min(1.0, (more - fewer + half) / total)
