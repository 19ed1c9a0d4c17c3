"""Runs the steps of `_batch.parts` on Dask, which schedules, moves, retries and spills."""

import itertools
import math
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import dask
import numpy as np

from .._batch import parts
from .._batch.evaluate import suggests_regression
from .._batch.options import Options
from .._batch.ranges import Cuts, Range, View, choose_cuts, join_ranges, place_ranges, survey_range
from .._batch.ranks import Survey
from .._batch.results import make_report
from .._batch.scores import FEWEST_ROWS, Scores
from .._errors import InputError
from .._report.progress import Progress
from .._report.report import Report
from .._sources.tables import Reading

# Results merged by one task.
FAN_IN = 16
# Bundles made by one task. More ranges than this take further rounds, each of which moves the
# scores again but keeps the number of tasks from growing with the square of the data.
FAN_OUT = 64
MOST_RANGE_BYTES = 2**28


def active_client() -> Any:
    try:
        return sys.modules["distributed"].get_client()
    except (KeyError, ValueError):
        return None


def tree(merge: Callable[[list[Any]], Any], values: list[Any]) -> Any:
    while len(values) > 1:
        values = [
            dask.delayed(merge)(values[start : start + FAN_IN])
            for start in range(0, len(values), FAN_IN)
        ]
    return values[0]


class Job:
    """Partitions that have been summarised, and whose scores wait on the workers."""

    def __init__(
        self, partitions: list[Any], options: Options, reading: Reading, bar: Progress
    ) -> None:
        self.client, self.bar = active_client(), bar
        try:
            self._summarise(partitions, options, reading)
        except InputError as error:
            if reading.regression is not None or not suggests_regression(error):
                raise
            self._summarise(
                partitions, replace(options, task="regression"), replace(reading, regression=True)
            )

    def _summarise(self, partitions: list[Any], options: Options, reading: Reading) -> None:
        self.options = options
        settings = dask.delayed((options, reading), traverse=False)
        self.parts = dask.persist(
            *(dask.delayed(_summarise)(partition, settings) for partition in partitions)
        )
        empty = [dask.delayed(parts.merge_outlines)([])]
        (self.merged,) = dask.persist(
            tree(parts.merge_outlines, [part[0] for part in self.parts] or empty)
        )
        self._watch(self.parts, "reading")
        self.outline: parts.Outline = self.merged.compute()
        self.summary = self.outline.summary

    def _watch(self, persisted: Any, text: str) -> None:
        if self.client is None or not self.bar.enabled:
            return
        futures = self.client.futures_of(persisted)
        while not any(future.status == "error" for future in futures):
            share = sum(future.done() for future in futures) / max(1, len(futures))
            self.bar.show(share, text)
            if share == 1 or not futures:
                return
            time.sleep(0.05)

    def report(self) -> Report:
        return make_report(self.summary, self.outline.dropped, self.survey, None)

    def survey(self, view: View) -> Survey:
        assert self.outline.score_type is not None
        samples = [
            view.apply(sample, self.outline.score_type[0]) for sample in self.outline.samples
        ]
        cuts = choose_cuts(samples, self._range_rows(samples))
        bounds = _bounds(0, len(cuts.series) + 1)
        whole = self.merged if view.by_group else None
        settings = dask.delayed((view, cuts, bounds), traverse=False)
        splits = [dask.delayed(_split)(part, whole, settings) for part in self.parts]
        edges = tree(sum, [split[1] for split in splits])
        places = dask.delayed(_places)(edges, settings)
        ranges = _exchange([split[0] for split in splits], cuts, bounds)
        found = dask.persist(
            edges,
            *(
                dask.delayed(_survey)(bundles, places, index, settings)
                for index, bundles in enumerate(ranges)
            ),
        )
        self._watch(found, "ranking")
        edge_weights, *between = dask.compute(*found)
        return join_ranges([survey for (survey,) in between], cuts, edge_weights, view)

    def _range_rows(self, samples: list[Any]) -> float:
        """Few enough for a worker's memory, and in enough ranges to keep every thread busy."""
        limit, threads = min(self.options.memory_limit, MOST_RANGE_BYTES), 2
        if self.client is not None:
            threads = max(1, sum(self.client.nthreads().values()))
            workers = self.client.scheduler_info()["workers"].values()
            limit = min(
                [
                    limit,
                    *(
                        worker["memory_limit"] // (4 * worker["nthreads"])
                        for worker in workers
                        if worker["memory_limit"]
                    ),
                ]
            )
        rows = sum(float(sample["stands_for"].sum()) for sample in samples)
        return min(Scores(limit, None).capacity(samples[0]), max(FEWEST_ROWS, rows / (4 * threads)))


def _bounds(first: int, end: int) -> list[int]:
    """Ranges from `first` to `end`, in as few bundles as the rounds that they need allow."""
    rounds = max(1, math.ceil(math.log(end - first, FAN_OUT) - 1e-9))
    bundles = min(end - first, math.ceil((end - first) ** (1 / rounds)))
    return np.linspace(first, end, bundles + 1).round().astype(int).tolist()  # type: ignore[no-any-return]


def _exchange(splits: list[Any], cuts: Cuts, bounds: list[int]) -> list[list[Any]]:
    """For each range, its bundle from each of some splits, after any further rounds."""
    ranges = []
    for index, (first, end) in enumerate(itertools.pairwise(bounds)):
        bundles = [split[index] for split in splits]
        if end - first == 1:
            ranges.append(bundles)
            continue
        own_cuts = Cuts(cuts.series[first : end - 1], cuts.scores[first : end - 1])
        own_bounds, step = _bounds(0, end - first), len(bounds) - 1
        settings = dask.delayed((own_cuts, own_bounds), traverse=False)
        again = [
            dask.delayed(_split_again)(bundles[start : start + step], settings)
            for start in range(0, len(bundles), step)
        ]
        ranges += _exchange(again, own_cuts, own_bounds)
    return ranges


# Dask takes apart the tuples and dataclasses among a task's arguments, so they travel as one.
def _summarise(partition: Any, settings: tuple[Options, Reading]) -> Any:
    options, reading = settings
    return parts.summarise(partition.batches(reading), options)


def _split(part: Any, whole: parts.Outline | None, settings: tuple[View, Cuts, list[int]]) -> Any:
    return parts.split_part(part, whole, *settings)


def _split_again(bundles: list[Any], settings: tuple[Cuts, list[int]]) -> Any:
    return parts.split_again(bundles, *settings)[0]


def _places(edges: Any, settings: tuple[View, Cuts, list[int]]) -> list[Range]:
    return place_ranges(settings[1], edges, settings[0])[::2]


def _survey(
    bundles: list[Any], places: list[Range], index: int, settings: tuple[View, Cuts, list[int]]
) -> tuple[Survey | None]:
    return (
        survey_range(
            [piece for bundle in bundles for piece in bundle], places[index], settings[0].wanted
        ),
    )
