"""Tests of the differences between models that were scored on the same rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._formulas import divide, normal_quantile
from .._meaning.metrics import is_auc, metric
from .._types import Array
from . import methods
from .bootstrap import Bootstrap, Resamples
from .intervals import ESTIMATE, Uncertainty

# The rates whose rows are the same for every model: the class that those are of, if not both, and
# whether a right prediction raises the rate or lowers it.
PAIRED_RATES = {
    "accuracy": (None, 1),
    "zero_one_loss": (None, -1),
    "recall": (1, 1),
    "specificity": (0, 1),
    "fpr": (0, -1),
}


def paired_method(name: str, interval_method: str | None) -> str | None:
    if interval_method in (None, "bootstrap"):
        return interval_method
    if interval_method == "wilson" and metric(name).name in PAIRED_RATES:
        return "mcnemar"
    return "delong" if is_auc(name) else "bootstrap"


class Tests(NamedTuple):
    """One for each group, with NaN where there is none."""

    low: Array
    high: Array
    p_value: Array
    p_is_bound: Array


@dataclass
class Sample:
    """One model's rows: all together, or by group."""

    bootstrap: Bootstrap
    # The engine's numbers for the groups, in the report's order, and for the positive class.
    order: Array
    positive: int
    uncertainties: dict[str, Uncertainty]

    @cached_property
    def rows(self) -> dict[str, Any]:
        assert self.bootstrap.resampler is not None
        return self.bootstrap.resampler.rows()

    @cached_property
    def placements(self) -> Array:
        assert self.bootstrap.resampler is not None
        return self.bootstrap.resampler.placements()

    def classes(self) -> list[Array]:
        """The true and the predicted ones."""
        return self.rows["flags" if len(self.rows["flags"][0]) else "codes"]  # type: ignore[no-any-return]

    def count(self, chosen: Array) -> Array:
        """How many of the rows of each group are chosen."""
        counts, ends = self.rows["counts"], self.rows["ends"]
        if len(counts):
            chosen = chosen * counts
        elif len(ends) == 1:
            return np.array([np.count_nonzero(chosen)])
        return np.add.reduceat(chosen, np.r_[0, ends[:-1]], dtype=float)[self.order]  # type: ignore[no-any-return]

    def predicts_as(self, other: "Sample") -> bool:
        ours, theirs = (
            [own for part in ("flags", "codes", "values", "scores") for own in side.rows[part]]
            for side in (self, other)
        )
        return len(ours) == len(theirs) and all(map(np.array_equal, ours, theirs))


def delong(sample: Sample, baseline: Sample, name: str, confidence: float) -> Tests:
    assert sample.bootstrap.resampler is not None
    variance = sample.bootstrap.resampler.paired_variances(sample.placements, baseline.placements)
    deviation = np.sqrt(variance[sample.order]) * (2 if metric(name).name == "gini" else 1)
    own, theirs = sample.uncertainties[name], baseline.uncertainties[name]
    value, other = own.bases[:, ESTIMATE], theirs.bases[:, ESTIMATE]
    z, difference = normal_quantile(confidence), value - other
    low, high = difference - z * deviation, difference + z * deviation
    p_value = methods.normal_p_value(divide(difference, deviation, np.where(difference, np.inf, 0)))
    return Tests(low, high, p_value, np.zeros(len(low), bool))


def mcnemar(sample: Sample, baseline: Sample, name: str, confidence: float) -> Tests:
    side, sign = PAIRED_RATES[metric(name).name]
    before, after = (np.equal(*own.classes()) for own in (baseline, sample)[::sign])
    truth = sample.classes()[0]
    counted = np.ones(len(truth), bool) if side is None else (truth == sample.positive) == side
    rows, gained, lost = map(
        sample.count, (counted, counted & (after > before), counted & (after < before))
    )
    pairs = zip(gained.astype(np.int64).tolist(), lost.astype(np.int64).tolist(), strict=True)
    p_value = np.array([methods.mcnemar_p_value(*pair) for pair in pairs])
    low, high = methods.paired_share_interval(gained, lost, rows, confidence)
    # The interval is approximate, and must not claim what the exact test does not.
    is_doubtful = p_value > 1 - confidence
    low, high = np.where(is_doubtful, [low.clip(max=0), high.clip(min=0)], [low, high])
    return Tests(low, high, p_value, np.zeros(len(low), bool))


def bootstrap(samples: list[Sample], confidence: float) -> list[dict[str, Tests]]:
    """For each sample but the first, which is the baseline. All have the same draws."""
    names, order = samples[0].bootstrap.names, samples[0].order
    step = max(1, min(own.bootstrap.groups_at_once for own in samples) // len(samples))
    parts: list[list[list[Tests]]] = [[] for _ in samples[1:]]
    for before, *others in zip(*(own.bootstrap.run(step) for own in samples), strict=True):
        for own, after in zip(parts, others, strict=True):
            own.append(list(_resampled_tests(after, before, names, confidence)))
    return [
        {
            name: Tests(*(np.concatenate(column)[order] for column in zip(*tests, strict=True)))
            for name, *tests in zip(names, *own, strict=True)
        }
        for own in parts
    ]


def _resampled_tests(
    after: Resamples, before: Resamples, names: list[str], confidence: float
) -> Iterator[Tests]:
    for figure, name in enumerate(names):
        with np.errstate(invalid="ignore"):
            least = most = after.draws[:, :, figure, 0] - before.draws[:, :, figure, 0]
        if name == "ece":
            # Chance raises a calibrated model's ece and not that of a poor one, so it need not cancel.
            least = least - after.ece_noise(len(names))[:, None]
            most = most + before.ece_noise(len(names))[:, None]
        low = methods.percentiles(least, confidence)[0]
        high = methods.percentiles(most, confidence)[1]
        p_value, is_bound = methods.bootstrap_p_value(least, most)
        yield Tests(low, high, np.where(np.isnan(low), np.nan, p_value), is_bound)
