"""The intervals of a report. Their formulas are the engine's, in src/intervals."""

from typing import NamedTuple

import numpy as np

from .. import _core
from .._formulas import normal_quantile
from .._meaning.metrics import metric
from .._report.results import Interval, Results
from .._types import Array
from .bootstrap import TOO_FEW_TO_RESAMPLE, Bootstrap

# These are columns of a basis, which src/metrics/uncertainty.rs makes for each interval.
ESTIMATE, DEVIATION, BIAS = range(3)
SIZES = slice(5, 7)
# With fewer rows of a class, DeLong's interval tends to be too narrow.
FEW_ROWS = 30
# A variance of 0 rounds to about 1e-16 of a value's square, which leaves about this share as width.
ROUNDING = 1e-7

TOO_FEW = {
    "delong": "DeLong's method needs two rows of each class",
    "moments": "it takes two rows, and the sum of their squares",
    "bootstrap": TOO_FEW_TO_RESAMPLE,
}


class Uncertainty(NamedTuple):
    """What gives a metric's interval at any level: in all rows, or in each group."""

    model: _core.Model
    bases: Array
    method: str

    def of(self, groups: Array | slice) -> Uncertainty:
        return self._replace(bases=self.bases[groups])


def add_spread(found: dict[str, Uncertainty], bootstrap: Bootstrap) -> list[str]:
    """Adds the bootstrap's spread to the metrics that need it, and returns any notes.

    If the rows were not kept, it removes those metrics from `found` instead.
    """
    if bootstrap.resampler is None:
        for name in bootstrap.names:
            del found[name]
        names, reason = ", ".join(bootstrap.names), bootstrap.why_no_rows()
        return [f"There is no bootstrap interval for {names}: {reason}."]
    for some in bootstrap.run():
        for figure, name in enumerate(bootstrap.names):
            model, bases, _ = found[name]
            bases[some.groups] = model.resampled(bases[some.groups], some.figure(figure))
            if name == "ece":
                bases[some.groups, BIAS] = some.ece_noise(len(bootstrap.names))
    return []


def add_intervals(
    results: Results, found: dict[str, Uncertainty], order: Array | None, confidence: float
) -> None:
    z = normal_quantile(confidence)
    for name, own in found.items():
        ends = own.model.ends(own.bases, z)
        low, high = (ends if order is None else ends[order]).T
        results.intervals[name] = Interval(low, high, own.method)


def doubts(results: Results, where: str) -> list[str]:
    """Notes on intervals that are missing or have no width, for metrics that are defined."""
    notes, lacking, flat = [], dict[str, list[str]](), []
    for name, values in results.metrics.items():
        if name in results.intervals:
            low, high, method = results.intervals[name]
            widths = high - low - ROUNDING * np.abs(values)
            if (widths > 0).all():
                continue
            if (np.isnan(low) & np.isfinite(values)).any():
                lacking.setdefault(method, []).append(name)
            flat += [name] * bool((widths <= 0).any())
        elif metric(name).interval == "none" and not metric(name).is_count:
            notes.append(f"{name} has no interval, since new rows may have any larger error.")
    for method, names in lacking.items():
        reason = TOO_FEW.get(method, "there are no rows to count")
        notes.append(f"Too few rows for an interval of {', '.join(names)}{where}: {reason}.")
    if flat:
        notes.append(
            f"The interval of {', '.join(flat)} has no width{where}, since these rows show no "
            "variation; new rows may."
        )
    return notes


def delong_cautions(found: dict[str, Uncertainty], where: str) -> list[str]:
    rarer = (own.bases[:, SIZES].min(1) for own in found.values() if own.method == "delong")
    caution = f"DeLong intervals{where} are too narrow with fewer than {FEW_ROWS} rows of a class."
    return [caution] * any(((rows >= 2) & (rows < FEW_ROWS)).any() for rows in rarer)
