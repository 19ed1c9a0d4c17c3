"""Confidence intervals for a report."""

import numpy as np

from .._batch.figures import Classes
from .._batch.kept import Kept
from .._batch.metrics import METRICS, Figures
from .._batch.options import Options
from .._batch.summary import Summary
from .._formulas import root
from .._report.results import Interval, Results
from .._types import Array
from .bootstrap import resample
from .methods import fewest_resamples, interval_method, normal_quantile, percentiles, wilson

# With fewer rows or clusters than the first, a bootstrap interval means nothing; with fewer than
# the second, it tends to be too narrow.
FEWEST_UNITS = 10
FEW_UNITS = 30
# Sums or maxima of absolute gaps, to which noise can only add.
BIASED = ("ece", "ks")

TOO_FEW = {
    "delong": "DeLong's method needs two rows of each class",
    "bootstrap": f"the bootstrap needs {FEWEST_UNITS} rows or clusters, "
    "and the metric defined in nearly every resample",
    "wilson": "there are no rows to count",
}


def why_no_rows(kept: Kept | None, models: int = 1) -> str:
    if kept is None:
        return "the rows are spread over a cluster, and it needs them all in one place"
    return (
        "it needs all rows in memory, which takes a memory limit of "
        f"{models * kept.bytes / 2**20 + 1:,.0f}MiB"
    )


def bootstrap_cautions(names: list[str], units: Array, options: Options) -> list[str]:
    """Notes on why bootstrap intervals from so many rows or clusters may cover too seldom."""
    assert options.confidence is not None
    notes = []
    if ((units >= FEWEST_UNITS) & (units < FEW_UNITS)).any():
        notes.append(
            f"Bootstrap intervals from fewer than {FEW_UNITS} rows or clusters tend to be "
            "too narrow."
        )
    if options.resamples < (needed := fewest_resamples(options.confidence)):
        notes.append(
            f"Bootstrap intervals from {options.resamples:,} resamples are too narrow: this level "
            f"of confidence takes at least {needed:,}."
        )
    if biased := [name for name in names if name in BIASED]:
        notes.append(
            f"Chance alone raises {' and '.join(biased)}, and resampling raises it again, so an "
            "interval near 0 lies too high."
        )
    return notes


def add_intervals(
    results: Results,
    figures: Figures,
    summary: Summary,
    classes: Classes,
    by_group: bool,
    kept: Kept | None,
    notes: list[str],
) -> None:
    confidence = summary.plan.options.confidence
    assert confidence is not None
    methods = {name: interval_method(name, summary.plan) for name in results.metrics}
    resampled = [name for name, method in methods.items() if method == "bootstrap"]
    ends = _bootstrap(resampled, summary, classes, by_group, kept, notes) if resampled else {}
    for name, method in methods.items():
        proportion = METRICS[name].proportion
        if method == "wilson" and proportion:
            ends[name] = wilson(*proportion(figures), confidence)
        elif method == "delong":
            low, high = _delong(figures, confidence)
            ends[name] = (low, high) if name == "roc_auc" else (2 * low - 1, 2 * high - 1)
        elif name == "max_error":
            notes.append(
                "max_error has no interval, since no resample can exceed the largest error seen."
            )
        if method and name in ends:
            results.intervals[name] = Interval(*ends[name], method)
    notes += _doubts(results, by_group)


def _delong(figures: Figures, confidence: float) -> tuple[Array, Array]:
    auc, half = (
        figures.ranks.roc_auc()[0],
        normal_quantile(confidence) * root(figures.ranks.roc_auc_variance()[0]),
    )
    return np.maximum(auc - half, 0), np.minimum(auc + half, 1)


def _bootstrap(
    names: list[str],
    summary: Summary,
    classes: Classes,
    by_group: bool,
    kept: Kept | None,
    notes: list[str],
) -> dict[str, tuple[Array, Array]]:
    if kept is None or (rows := kept.columns()) is None:
        notes.append(f"There is no bootstrap interval for {', '.join(names)}: {why_no_rows(kept)}.")
        return {}
    confidence = summary.plan.options.confidence or 0
    parts: dict[str, list[Array]] = {name: [] for name in names}
    for values, units in resample(rows, summary, classes, names, by_group):
        for name in names:
            parts[name].append(
                np.where(units >= FEWEST_UNITS, percentiles(values[name], confidence), np.nan)
            )
        notes += bootstrap_cautions(names, units, summary.plan.options)
    return {name: tuple(np.concatenate(found, 1)) for name, found in parts.items()}


def _doubts(results: Results, by_group: bool) -> list[str]:
    """Notes on intervals that are missing or have no width, for metrics that are defined."""
    notes, where = [], " in some groups" * by_group
    for method, reason in TOO_FEW.items():
        own = {
            name: interval
            for name, interval in results.intervals.items()
            if interval.method == method
        }
        lacking = [
            name
            for name, (low, _, _) in own.items()
            if (np.isnan(low) & ~np.isnan(results.metrics[name])).any()
        ]
        if lacking:
            notes.append(f"Too few rows for an interval of {', '.join(lacking)}{where}: {reason}.")
    if flat := [name for name, (low, high, _) in results.intervals.items() if (low == high).any()]:
        notes.append(
            f"The interval of {', '.join(flat)} has no width{where}, since these rows show no "
            "variation; new rows may."
        )
    return notes
