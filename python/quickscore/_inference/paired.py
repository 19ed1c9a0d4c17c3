"""Tests of the differences between models that were scored on the same rows."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .. import _core
from .._meaning.metrics import metric
from .._report.comparison import Comparison, Difference
from .._report.report import Report
from .._types import Array
from . import methods
from .intervals import ECE_NOISE, MIN_UNITS, TOO_FEW, Resampling

# The two ends of an interval, and a p-value.
Test = tuple[float, float, float]
UNTESTED = math.nan, math.nan, math.nan


def paired_method(name: str, interval_method: str | None) -> str | None:
    if interval_method == "wilson":
        return "mcnemar" if metric(name).name == "accuracy" else "bootstrap"
    return interval_method


@dataclass
class Model:
    report: Report
    methods: dict[str, str | None]
    resampling: Resampling

    @cached_property
    def rows(self) -> dict[str, Any]:
        """Empty unless they fitted in memory."""
        return self.resampling.resampler.rows() if self.resampling.resampler else {}

    @cached_property
    def resampled(self) -> tuple[dict[str, Array], Array]:
        """The metrics in each resample, and how many rows or clusters were drawn."""
        return next(self.resampling.run())

    @cached_property
    def placements(self) -> Array:
        return _core.placements(self.rows["flags"][0].tobytes(), self.rows["scores"][0])

    def is_right(self) -> Array:
        return np.equal(*self.rows["flags" if len(self.rows["flags"][0]) else "codes"])  # type: ignore[no-any-return]

    def predicts_as(self, other: "Model") -> bool:
        ours, theirs = (
            [own for part in ("flags", "codes", "values", "scores") for own in side.rows[part]]
            for side in (self, other)
        )
        is_alike = self.report.labels == other.report.labels and len(ours) == len(theirs)
        return is_alike and all(map(np.array_equal, ours, theirs))


def compared(models: dict[str, Model], confidence: float) -> Comparison:
    (first, baseline), *others = models.items()
    reports = {name: model.report for name, model in models.items()}
    shared = {
        name: method
        for name, method in baseline.methods.items()
        if all(name in model.methods for model in models.values())
    }
    notes, differences = [], []
    if unshared := {name for model in models.values() for name in model.methods} - set(shared):
        notes.append(
            f"Not compared, since not every model has them: {', '.join(sorted(unshared))}."
        )
    has_rows = all(model.rows for model in models.values())
    if not has_rows:
        notes.append(f"There is no paired test: {baseline.resampling.why_no_rows(len(models))}.")
    for label, model in others:
        for name, method in shared.items():
            difference, test = model.report[name] - baseline.report[name], UNTESTED
            if has_rows and math.isfinite(difference):
                if method:
                    test = TESTS[method](model, baseline, name, confidence)
                if math.isnan(test[0]) and model.predicts_as(baseline):
                    test = 0.0, 0.0, 1.0
            differences.append(Difference(label, first, name, difference, *test, method))
    if has_rows:
        notes += _doubts(differences)
        if "resampled" in vars(baseline):
            notes += baseline.resampling.cautions(baseline.resampled[1])
    return Comparison(reports, differences, confidence, notes)


def _doubts(differences: list[Difference]) -> list[str]:
    """Notes on tests that could not be made, or that found no variation to judge by."""

    def names(rows: Iterable[Difference]) -> str:
        return ", ".join(dict.fromkeys(row.metric for row in rows))

    untested = [row for row in differences if math.isnan(row.low) and math.isfinite(row.difference)]
    notes = [
        f"Too few rows to test the difference in {lacking}: {reason}."
        for method, reason in TOO_FEW.items()
        if (lacking := names(row for row in untested if row.method == method))
    ]
    if largest := names(row for row in untested if row.method is None):
        notes.append(
            f"{largest} is not tested, since no resample can exceed the largest error seen."
        )
    if flat := names(row for row in differences if row.low == row.high != 0):
        notes.append(
            f"The difference in {flat} shows no variation in these rows, so its interval has no "
            "width and its p-value overstates the evidence."
        )
    return notes


def _delong(model: Model, baseline: Model, name: str, confidence: float) -> Test:
    flags = baseline.rows["flags"][0]
    positives = int(np.count_nonzero(flags))
    rows = np.array([len(flags) - positives, positives])
    if rows.min() < 2:
        return UNTESTED
    difference, scale = model.report[name] - baseline.report[name], 2 if name == "gini" else 1
    # Each class's placements have the AUC for their mean.
    gaps = model.placements - baseline.placements
    gaps -= difference / scale
    terms = "squared_error", 0.0, gaps, 0.0
    squares = np.array([_core.sum_term(*terms, side)[0] for side in (flags ^ 1, flags)])
    deviation = scale * math.sqrt((squares / (rows * (rows - 1.0))).sum())
    half = methods.normal_quantile(confidence) * deviation
    return difference - half, difference + half, methods.normal_p_value(difference, deviation)


def _mcnemar(model: Model, baseline: Model, name: str, confidence: float) -> Test:
    before, after = baseline.is_right(), model.is_right()
    gained, lost = int(np.count_nonzero(after > before)), int(np.count_nonzero(after < before))
    low, high = methods.paired_share_interval(gained, lost, len(before), confidence)
    return low, high, methods.mcnemar_p_value(gained, lost)


def _bootstrap(model: Model, baseline: Model, name: str, confidence: float) -> Test:
    (after, units), (before, _) = model.resampled, baseline.resampled
    with np.errstate(invalid="ignore"):
        least = most = after[name] - before[name]
    if name == "ece":
        # Chance raises a calibrated model's ece and not that of a poor one, so it need not cancel.
        least, most = least - after[ECE_NOISE].mean(), most + before[ECE_NOISE].mean()
    low = methods.percentiles(least, confidence)[0].item()
    high = methods.percentiles(most, confidence)[1].item()
    if units[0] < MIN_UNITS or math.isnan(low):
        return UNTESTED
    return low, high, methods.bootstrap_p_value(least, most)


TESTS = {"delong": _delong, "mcnemar": _mcnemar, "bootstrap": _bootstrap}
