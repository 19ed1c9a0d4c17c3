"""Runs the bootstrap, a few groups at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .. import _core
from .._meaning.options import Options
from .._types import Array

# With fewer rows or clusters, a bootstrap means nothing.
MIN_UNITS = 10
# The most draws that are held at a time, which decides how many groups are resampled together.
MAX_DRAWS = 2**19
TOO_FEW_TO_RESAMPLE = (
    f"the bootstrap needs {MIN_UNITS} rows or clusters (a query is one), and the metric defined in "
    "its resamples"
)


class Resamples(NamedTuple):
    """The resampled values of some neighbouring groups."""

    groups: slice
    # By group, resample and figure: a value and two totals. Any bins follow the metrics.
    draws: Array
    # The rows or clusters of each group.
    units: list[int]
    # If clusters are drawn, the mean weight of a row in each group.
    row_weights: list[float] | None

    def figure(self, index: int) -> _core.Figure:
        return self.draws, self.units, index, self.row_weights

    def ece_noise(self, metrics: int) -> Array:
        """For each group, how much of the ece may be due to chance.

        By the triangle inequality, chance cannot raise the ece by more than the bins' gaps stray
        from their means.
        """
        gaps = self.draws[:, :, metrics:, 2]
        return np.abs(gaps - gaps.mean(1, keepdims=True)).sum(2).mean(1)  # type: ignore[no-any-return]


class Bootstrap(NamedTuple):
    """The bootstrap of some metrics, in all rows or in each group, in the engine's order."""

    # None if the rows were not kept.
    resampler: _core.Resampler | None
    names: list[str]
    options: Options
    row_weights: list[float] | None
    # The memory that the rows take, or zero if they are on a cluster.
    size: int
    draws_queries: bool

    @property
    def groups_at_once(self) -> int:
        assert self.resampler is not None
        return max(1, MAX_DRAWS // (self.options.resamples * self.resampler.figures))

    def run(self, step: int | None = None) -> Iterator[Resamples]:
        assert self.resampler is not None
        step, options = step or self.groups_at_once, self.options
        for first in range(0, self.resampler.groups, step):
            found = self.resampler.run(first, step, options.resamples, options.seed, MIN_UNITS)
            groups = slice(first, first + step)
            yield Resamples(groups, *found, self.row_weights and self.row_weights[groups])

    def why_no_rows(self, models: int = 1) -> str:
        if not self.size:
            return "the rows are spread over a cluster, and it needs them all in one place"
        limit = f"{models * self.size / 2**20 + 1:,.0f}MiB"
        units = "queries" if self.draws_queries else "rows"
        return f"it needs all {units} in memory, which takes a memory limit of {limit}"
