"""Runs the steps of `_batch.parts` on Dask, which schedules, moves, retries and spills."""

import contextlib
import functools
import itertools
import math
import time
from collections.abc import Iterator
from typing import Any

import dask

from .._batch import parts
from .._batch.evaluate import true_labels
from .._batch.index import Index
from .._batch.options import Options
from .._batch.ranges import Cuts, Piece, View, choose_cuts, join_ranges, place_ranges, survey_range
from .._batch.ranks import Survey, Wanted
from .._batch.scores import FEWEST_ROWS, Scores
from .._errors import BadValueError, InputError
from .._report.progress import Progress
from .._report.report import Report
from .._sources.tables import Reading
from .._types import Array
from .partitions import Partition, Source
from .tasks import active_client, first_error, numbered, pick, step, tree

# Bundles made by one task. More ranges than this take further rounds, each of which moves the
# scores again but keeps the number of tasks from growing with the square of the data.
FAN_OUT = 64
MOST_RANGE_BYTES = 2**28
# Arguments whose errors may come from the rows of one partition alone.
OF_ROWS = "y_true", "y_pred", "y_score", "sample_weight", "by", "pos_label"


class Job:
    """Partitions that have been summarised, and whose scores wait on the workers.

    The workers let go of them when the job is dropped, or fails.
    """

    def __init__(
        self, partitions: list[Partition], options: Options, reading: Reading, bar: Progress
    ) -> None:
        self.client, self.bar = active_client(), bar
        reading.require_text(any(source.may_be_text for source, _ in partitions))
        for name in "spill_dir", "resamples", "seed":
            if getattr(options, name) != getattr(Options, name):
                raise InputError(name, "has no effect on Dask")
        try:
            self._summarise(partitions, options, reading, None)
        except LabelsNeeded as needed:
            found = [
                step(_own_labels, *needed.args, source, reading)(*blocks)
                for source, blocks in partitions
            ]
            self._summarise(partitions, options, reading, tree(_union, found).compute())

    def _summarise(
        self,
        partitions: list[Partition],
        options: Options,
        reading: Reading,
        labels: set[Any] | None,
    ) -> None:
        self.options = options
        tasks = [
            step(_summarise, number, source, options, reading, labels)(*blocks)
            for number, (source, blocks) in enumerate(partitions)
        ]
        merge = functools.partial(parts.merge_outlines, options)
        with contextlib.ExitStack() as stack:
            with first_error(tasks):
                self.parts = dask.persist(*tasks)
            stack.enter_context(self._released_on_failure(self.parts))
            outlines = [pick(part, 0) for part in self.parts] or [step(merge)([])]
            merged = dask.persist(tree(merge, outlines))
            stack.enter_context(self._released_on_failure(merged))
            self._watch(self.parts, "reading")
            with first_error(self.parts):
                self.outline: parts.Outline = merged[0].compute()
            self.summary, self.dropped = self.outline.summary, self.outline.state.dropped
            has_groups = self.summary is not None and self.summary.plan.by
            self.groups = dask.persist(step(_groups)(merged[0])) if has_groups else ()

    def _futures(self, persisted: Any) -> list[Any]:
        return [] if self.client is None else list(self.client.futures_of(persisted))

    @contextlib.contextmanager
    def _released_on_failure(self, persisted: Any) -> Iterator[None]:
        """Or a traceback would keep the cluster at work, and its memory full."""
        try:
            yield
        except BaseException:
            for future in self._futures(persisted):
                future.release()
            raise

    def _watch(self, persisted: Any, text: str) -> None:
        futures = self._futures(persisted) if self.bar.enabled else []
        while futures and not any(future.status == "error" for future in futures):
            share = sum(future.done() for future in futures) / len(futures)
            self.bar.show(share, text)
            if share == 1:
                return
            time.sleep(0.05)

    def report(self) -> Report:
        with self._released_on_failure([*self.parts, *self.groups]):
            return self.outline.state.report(self.survey)

    def survey(self, view: View) -> Survey:
        assert self.outline.score_type is not None
        samples = [
            view.apply(sample, self.outline.score_type[0]) for sample in self.outline.samples
        ]
        cuts = choose_cuts(samples, self._range_rows(samples))
        bounds = _bounds(len(cuts.series) + 1)
        split, groups = step(_split, view, cuts, bounds), self.groups if view.by_group else ()
        splits = [split(part, *groups) for part in self.parts]
        edges = tree(sum, [pick(split, -1) for split in splits])
        places = step(_places, cuts, view)(edges)
        found = dask.persist(
            edges,
            *(
                step(_survey, view.wanted)(pick(places, index), *bundles)
                for index, bundles in enumerate(_exchange(splits, cuts, bounds))
            ),
        )
        with self._released_on_failure(found):
            self._watch(found, "ranking")
            edge_weights, *between = dask.compute(*found)
        return join_ranges(between, cuts, edge_weights, view)

    def _range_rows(self, samples: list[Piece]) -> float:
        """Few enough for a worker's memory, and in enough ranges to keep every thread busy."""
        limit, threads = min(self.options.memory_limit, MOST_RANGE_BYTES), 2
        if self.client is not None:
            workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
            threads = max(threads, sum(worker["nthreads"] for worker in workers))
            for worker in workers:
                if worker["memory_limit"]:
                    limit = min(limit, worker["memory_limit"] // (4 * worker["nthreads"]))
        rows = sum(float(sample["stands_for"].sum()) for sample in samples)
        return min(Scores(limit, None).capacity(samples[0]), max(FEWEST_ROWS, rows / (4 * threads)))


class LabelsNeeded(Exception):
    """A partition lacks some of the labels that a matrix of scores has columns for."""


def _own_labels(enough: int, source: Source, reading: Reading, *blocks: Any) -> set[Any]:
    return true_labels(source.batches(reading, *blocks), enough)


def _union(sets: list[set[Any]]) -> set[Any]:
    return set().union(*sets)


def _bounds(ranges: int) -> list[int]:
    """So many ranges, in as few bundles as the rounds that they need allow."""
    rounds = max(1, math.ceil(math.log(ranges, FAN_OUT) - 1e-9))
    bundles = min(ranges, math.ceil(ranges ** (1 / rounds) - 1e-9))
    return [ranges * bundle // bundles for bundle in range(bundles + 1)]


def _exchange(splits: list[Any], cuts: Cuts, bounds: list[int]) -> list[list[Any]]:
    """For each range, its bundle from each of some splits, after any further rounds."""
    ranges = []
    for index, (first, end) in enumerate(itertools.pairwise(bounds)):
        bundles = [pick(split, index) for split in splits]
        if end - first == 1:
            ranges.append(bundles)
            continue
        own_cuts = Cuts(cuts.series[first : end - 1], cuts.scores[first : end - 1])
        own_bounds, count = _bounds(end - first), len(bounds) - 1
        split = step(_split_again, own_cuts, own_bounds)
        again = [split(*bundles[start : start + count]) for start in range(0, len(bundles), count)]
        ranges += _exchange(again, own_cuts, own_bounds)
    return ranges


def _summarise(
    number: int,
    source: Source,
    options: Options,
    reading: Reading,
    labels: set[Any] | None,
    *blocks: Any,
) -> parts.Part:
    @functools.cache
    def find_labels(enough: int) -> set[Any]:
        if labels is not None:
            return labels
        if len(own := _own_labels(enough, source, reading, *blocks)) < enough:
            raise LabelsNeeded(enough)
        return own

    with numbered(number):
        try:
            return parts.summarise(source.batches(reading, *blocks), options, find_labels)
        except InputError as error:
            if not isinstance(error, BadValueError) and error.argument.startswith(OF_ROWS):
                error.problem += f" (in {source.name})"
            raise


def _groups(outline: parts.Outline) -> Index:
    assert outline.summary is not None
    return outline.summary.groups


def _split(
    view: View, cuts: Cuts, bounds: list[int], part: parts.Part, groups: Index | None = None
) -> parts.Split:
    return parts.split_part(part, groups, view, cuts, bounds)


def _split_again(cuts: Cuts, bounds: list[int], *bundles: Piece) -> parts.Split:
    return parts.split_again(bundles, cuts, bounds)


def _places(cuts: Cuts, view: View, edges: Array) -> list[Any]:
    return place_ranges(cuts, edges, view)[::2]


def _survey(wanted: Wanted, place: Any, *bundles: Piece) -> Survey | None:
    return survey_range([bundle for bundle in bundles if bundle], place, wanted)
