"""Tests of the differences between models that were scored on the same rows."""

from typing import NamedTuple

import numpy as np

from .._formulas import divide, normal_quantile
from .._meaning.metrics import is_auc, metric
from .._types import Array
from . import methods
from .bootstrap import Bootstrap, Resamples
from .intervals import DEVIATION, ESTIMATE, Uncertainty
from .pairs import Pair, Rows

# The rates whose rows are the same for every model: the classes that those are of, and
# whether a right prediction raises the rate or lowers it.
PAIRED_RATES = {
    "accuracy": ([0, 1], 1),
    "zero_one_loss": ([0, 1], -1),
    "recall": ([1], 1),
    "specificity": ([0], 1),
    "fpr": ([0], -1),
}


def paired_method(name: str, interval_method: str | None) -> str | None:
    if interval_method in (None, "bootstrap"):
        return interval_method
    if interval_method == "wilson" and metric(name).name in PAIRED_RATES:
        return "mcnemar"
    return "delong" if is_auc(name) else "bootstrap"


class Tests(NamedTuple):
    """The interval and p-value of a difference in each group, with NaN where there is no test."""

    low: Array
    high: Array
    p_value: Array
    p_is_bound: Array

    def within(self, span: float) -> Tests:
        return self._replace(low=self.low.clip(min=-span), high=self.high.clip(max=span))

    def holding_zero(self, where: Array) -> Tests:
        ends = self.low.clip(max=0), self.high.clip(min=0)
        low, high = np.where(where, ends, (self.low, self.high))
        return self._replace(low=low, high=high)


class Sample(NamedTuple):
    """One model's rows: all together, or by group."""

    bootstrap: Bootstrap
    # None if they were not kept.
    rows: Rows | None
    # The engine's numbers for the groups, in the report's order.
    order: Array
    # These list the groups by the engine's numbers, as the bootstrap does.
    uncertainties: dict[str, Uncertainty]


def delong(pair: Pair, sample: Sample, baseline: Sample, name: str, confidence: float) -> Tests:
    rows, gaps, squares = pair.gap_sums.reshape(-1, 2, 3)[sample.order].T
    # With fewer than two rows of a class, it is NaN.
    variance = divide((squares - divide(gaps * gaps, rows)).clip(min=0), rows * (rows - 1)).sum(0)
    deviation = np.sqrt(variance) * (2 if metric(name).name == "gini" else 1)
    own, theirs = (side.uncertainties[name].of(side.order) for side in (sample, baseline))
    z, difference = normal_quantile(confidence), own.bases[:, ESTIMATE] - theirs.bases[:, ESTIMATE]
    low, high = difference - z * deviation, difference + z * deviation
    p_value = methods.normal_p_value(divide(difference, deviation, np.where(difference, np.inf, 0)))
    if own.method != "delong":
        first, second = own.bases[:, DEVIATION], theirs.bases[:, DEVIATION]
        correlation = divide(first**2 + second**2 - deviation**2, 2 * first * second, 0)
        wider = own.model.difference(own.bases, theirs.bases, correlation, z).T
        low, high = np.minimum(low, wider[0]), np.maximum(high, wider[1])
        # Without any variation, DeLong's test would be certain of any difference.
        p_value = np.where(deviation == 0, methods.normal_p_value(wider[2]), p_value)
    return Tests(low, high, p_value, np.zeros(len(low), bool)).within(own.model.span)


def mcnemar(pair: Pair, sample: Sample, _: Sample, name: str, confidence: float) -> Tests:
    sides, sign = PAIRED_RATES[metric(name).name]
    rows, *changes = pair.changes[sample.order][:, sides].sum(1).T
    gained, lost = changes[::sign]
    pairs = zip(gained.astype(np.int64).tolist(), lost.astype(np.int64).tolist(), strict=True)
    p_value = np.array([methods.mcnemar_p_value(*pair) for pair in pairs])
    low, high = methods.paired_share_interval(gained, lost, rows, confidence)
    # The interval is approximate, and must not claim what the exact test does not.
    return Tests(low, high, p_value, np.zeros(len(low), bool)).holding_zero(
        p_value > 1 - confidence
    )


def bootstrap(samples: list[Sample], confidence: float) -> list[dict[str, Tests]]:
    """For each sample but the first, which is the baseline. All have the same draws."""
    names, order = samples[0].bootstrap.names, samples[0].order
    step = max(1, min(own.bootstrap.groups_at_once for own in samples) // len(samples))
    parts: list[list[list[Tests]]] = [[] for _ in samples[1:]]
    for resamples in zip(*(own.bootstrap.run(step) for own in samples), strict=True):
        baseline, *others = zip(samples, resamples, strict=True)
        for own, other in zip(parts, others, strict=True):
            own.append([_resampled(other, baseline, name, confidence) for name in names])
    return [
        {
            name: Tests(*(np.concatenate(column)[order] for column in zip(*tests, strict=True)))
            for name, *tests in zip(names, *own, strict=True)
        }
        for own in parts
    ]


def _resampled(
    model: tuple[Sample, Resamples],
    baseline: tuple[Sample, Resamples],
    name: str,
    confidence: float,
) -> Tests:
    """Tests one metric's difference from the paired resamples of some groups.

    With few rows, the percentiles understate the doubt. So the interval is widened to hold one that
    allows for a small sample, and the p-value is the greater of the two.
    """
    names, (_, after), (_, before) = model[0].bootstrap.names, model, baseline
    figure, z = names.index(name), normal_quantile(confidence)
    own, theirs = (side.uncertainties[name].of(after.groups) for side, _ in (model, baseline))
    figures = after.figure(figure), before.figure(figure)
    low, high, small_sample_z = own.model.resampled_difference(
        own.bases, theirs.bases, figures, z
    ).T
    least = most = after.draws[:, :, figure, 0] - before.draws[:, :, figure, 0]
    if name == "ece":
        # Chance raises a calibrated model's ece and not a poor one's, so it need not cancel.
        least = least - after.ece_noise(len(names))[:, None]
        most = most + before.ece_noise(len(names))[:, None]
    # Where the resamples have no percentiles, the other interval stands alone.
    lowest = methods.percentiles(least, confidence)[0]
    low = np.minimum(low, np.fmin(low, lowest))
    high = np.maximum(high, np.fmax(high, methods.percentiles(most, confidence)[1]))
    p_value, is_bound = methods.bootstrap_p_value(least, most)
    small_sample_p = methods.normal_p_value(small_sample_z)
    p_value[np.isnan(least).all(1)] = 0
    is_bound &= small_sample_p < p_value
    found = Tests(low, high, np.maximum(p_value, small_sample_p), is_bound)
    return found.holding_zero(np.isnan(lowest) & (p_value > 1 - confidence)).within(own.model.span)
