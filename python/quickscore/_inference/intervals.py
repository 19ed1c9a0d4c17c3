"""Confidence intervals for a report."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .. import _core
from .._meaning.metrics import metric
from .._meaning.options import Options
from .._report.results import Interval, Results
from .._types import Array
from .methods import min_resamples, normal_quantile, percentiles, wilson

# With fewer rows or clusters than the first, a bootstrap interval means nothing; with fewer than
# the second, it tends to be too narrow.
MIN_UNITS = 10
FEW_UNITS = 30
# Figures held at a time, over all resamples of some groups.
MAX_FIGURES = 2**20
# The key of a figure that comes along with "ece".
ECE_NOISE = "ece noise"

TOO_FEW = {
    "delong": "DeLong's method needs two rows of each class",
    "bootstrap": f"the bootstrap needs {MIN_UNITS} rows or clusters (a query is one), "
    "and the metric defined in nearly every resample",
    "wilson": "there are no rows to count",
}


class Resampling(NamedTuple):
    """The bootstrap of some metrics: of all rows, or of each group."""

    # None if the rows were not kept.
    resampler: _core.Resampler | None
    names: list[str]
    options: Options
    # The groups as the report lists them.
    order: Array | None
    # The memory that the rows take, or zero if they are on a cluster.
    size: int
    draws_queries: bool

    def run(self) -> Iterator[tuple[dict[str, Array], Array]]:
        """For a few groups at a time: each metric by group and resample, and the units in each."""
        assert self.resampler is not None
        resamples, seed = self.options.resamples, self.options.seed
        step = max(1, MAX_FIGURES // (resamples * self.resampler.figures))
        for first in range(0, self.resampler.groups, step):
            figures, units = self.resampler.run(first, step, resamples, seed, MIN_UNITS)
            values = {name: figures[..., index] for index, name in enumerate(self.names)}
            if "ece" in values:
                # By the triangle inequality, chance cannot move the ece further than the bins
                # stray from their usual gaps.
                gaps = figures[..., len(values) :]
                values[ECE_NOISE] = np.abs(gaps - gaps.mean(1, keepdims=True)).sum(2)
            yield values, np.array(units)

    def why_no_rows(self, models: int = 1) -> str:
        if not self.size:
            return "the rows are spread over a cluster, and it needs them all in one place"
        limit = f"{models * self.size / 2**20 + 1:,.0f}MiB"
        units = "queries" if self.draws_queries else "rows"
        return f"it needs all {units} in memory, which takes a memory limit of {limit}"

    def cautions(self, units: Array) -> list[str]:
        """Notes on why intervals from so many rows or clusters may cover too seldom."""
        notes, resamples = [], self.options.resamples
        drawn = "queries" if self.draws_queries else "rows or clusters"
        if ((units >= MIN_UNITS) & (units < FEW_UNITS)).any():
            notes.append(
                f"Bootstrap intervals from fewer than {FEW_UNITS} {drawn} tend to be too narrow."
            )
        if resamples < (needed := min_resamples(self.options.confidence or 0)):
            notes.append(
                f"Bootstrap intervals from {resamples:,} resamples are too narrow: this level of "
                f"confidence takes at least {needed:,}."
            )
        return notes


def add_intervals(
    results: Results,
    methods: dict[str, str | None],
    closed_forms: dict[str, Array],
    resampling: Resampling,
) -> list[str]:
    """Returns notes. `closed_forms` has two figures for each metric: Wilson's successes and trials,
    or DeLong's variance of the AUC and the rows of the rarer class."""
    confidence, by_group = resampling.options.confidence or 0, resampling.order is not None
    notes: list[str] = []
    ends = _bootstrap(results.metrics, resampling, notes) if resampling.names else {}
    for name, method in methods.items():
        if method == "wilson":
            ends[name] = wilson(closed_forms[name][0], closed_forms[name][1], confidence)
        elif method == "delong":
            (variance, rarer), least = closed_forms[name], -1 if name == "gini" else 0
            half = (1 - least) * normal_quantile(confidence) * np.sqrt(variance)
            value = results.metrics[name]
            ends[name] = np.maximum(value - half, least), np.minimum(value + half, 1)
            if ((rarer >= 2) & (rarer < FEW_UNITS)).any():
                notes.append(
                    f"DeLong intervals from fewer than {FEW_UNITS} rows of a class tend to be too "
                    f"narrow{', which affects some groups' * by_group}."
                )
        elif method is None and not metric(name).is_count:
            reason = "no resample can exceed the largest error seen"
            notes.append(f"{name} has no interval, since {reason}.")
        if method and name in ends:
            results.intervals[name] = Interval(*ends[name], method)
    return notes + _doubts(results, " in some groups" * by_group)


def _bootstrap(
    estimates: dict[str, Array], resampling: Resampling, notes: list[str]
) -> dict[str, tuple[Array, Array]]:
    if resampling.resampler is None:
        names, reason = ", ".join(resampling.names), resampling.why_no_rows()
        notes.append(f"There is no bootstrap interval for {names}: {reason}.")
        return {}
    parts: dict[str, list[Array]] = {}
    for values, units in resampling.run():
        for name, found in values.items():
            own = percentiles(found, resampling.options.confidence or 0)
            parts.setdefault(name, []).append(np.where(units >= MIN_UNITS, own, np.nan))
        notes += resampling.cautions(units)
    order = slice(None) if resampling.order is None else resampling.order
    ends = {name: tuple(np.concatenate(found, 1)[:, order]) for name, found in parts.items()}
    # These two are made of absolute gaps. Chance raises them and resampling raises them again, so
    # the lower percentile lies too high: they reach as far down as chance could have moved them up.
    for name in {"ks", "ece"}.intersection(ends):
        low, high = ends[name]
        reach = high - estimates[name] if name == "ks" else ends.pop(ECE_NOISE)[1]
        ends[name] = np.clip(estimates[name] - reach, 0, low), high
    return ends


def _doubts(results: Results, where: str) -> list[str]:
    """Notes on intervals that are missing or have no width, for metrics that are defined."""
    notes = []
    for method, reason in TOO_FEW.items():
        lacking = [
            name
            for name, (low, _, own) in results.intervals.items()
            if own == method and (np.isnan(low) & ~np.isnan(results.metrics[name])).any()
        ]
        if lacking:
            notes.append(f"Too few rows for an interval of {', '.join(lacking)}{where}: {reason}.")
    if flat := [name for name, (low, high, _) in results.intervals.items() if (low == high).any()]:
        notes.append(
            f"The interval of {', '.join(flat)} has no width{where}, since these rows show no "
            "variation; new rows may."
        )
    return notes
