"""Confidence intervals for a report."""

import numpy as np

from .._batch.kept import Kept
from .._batch.metrics import METRICS, Figures
from .._batch.options import Options
from .._batch.summary import Summary
from .._formulas import root
from .._meaning.classes import Classes
from .._report.results import Interval, Results
from .._types import Array
from .bootstrap import ECE_NOISE, resample
from .methods import fewest_resamples, interval_method, normal_quantile, percentiles, wilson

# With fewer rows or clusters than the first, a bootstrap interval means nothing; with fewer than
# the second, it tends to be too narrow.
FEWEST_UNITS = 10
FEW_UNITS = 30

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


def bootstrap_cautions(units: Array, options: Options) -> list[str]:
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
    return notes


def add_intervals(
    results: Results,
    figures: Figures,
    summary: Summary,
    classes: Classes,
    by_group: bool,
    kept: Kept | None,
    notes: list[str],
    undefined: list[str],
) -> None:
    confidence = summary.plan.options.confidence
    assert confidence is not None
    methods = {
        name: interval_method(name, summary.plan)
        for name in results.metrics
        if name not in undefined
    }
    estimates = {name: results.metrics[name] for name in methods if methods[name] == "bootstrap"}
    ends = _bootstrap(estimates, summary, classes, by_group, kept, notes) if estimates else {}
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
    if "delong" in methods.values():
        rarer = np.minimum(figures.ranks.negatives, figures.ranks.positives)
        if ((rarer >= 2) & (rarer < FEW_UNITS)).any():
            notes.append(
                f"DeLong intervals from fewer than {FEW_UNITS} rows of a class tend to be too "
                f"narrow{', which affects some groups' * by_group}."
            )
    notes += _doubts(results, by_group)


def _delong(figures: Figures, confidence: float) -> tuple[Array, Array]:
    auc, half = (
        figures.ranks.roc_auc()[0],
        normal_quantile(confidence) * root(figures.ranks.roc_auc_variance()[0]),
    )
    return np.maximum(auc - half, 0), np.minimum(auc + half, 1)


def _bootstrap(
    estimates: dict[str, Array],
    summary: Summary,
    classes: Classes,
    by_group: bool,
    kept: Kept | None,
    notes: list[str],
) -> dict[str, tuple[Array, Array]]:
    names = list(estimates)
    if kept is None or (rows := kept.columns()) is None:
        notes.append(f"There is no bootstrap interval for {', '.join(names)}: {why_no_rows(kept)}.")
        return {}
    confidence = summary.plan.options.confidence or 0
    parts: dict[str, list[Array]] = {}
    for values, units in resample(rows, summary, classes, names, by_group):
        for name, found in values.items():
            parts.setdefault(name, []).append(
                np.where(units >= FEWEST_UNITS, percentiles(found, confidence), np.nan)
            )
        notes += bootstrap_cautions(units, summary.plan.options)
    ends = {name: tuple(np.concatenate(found, 1)) for name, found in parts.items()}
    # These two are made of absolute gaps. Chance raises them and resampling raises them again, so
    # the lower percentile lies too high: they reach as far down as chance could have moved them up.
    for name in {"ks", "ece"}.intersection(names):
        low, high = ends[name]
        reach = high - estimates[name] if name == "ks" else ends.pop(ECE_NOISE)[1]
        ends[name] = np.clip(estimates[name] - reach, 0, low), high
    return ends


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
