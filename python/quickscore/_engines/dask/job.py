"""Runs the steps of `exchange` as Dask tasks."""

import contextlib
import dataclasses
import functools
import itertools
import math
import time
from collections.abc import Iterator
from typing import Any

import dask

from ... import _core
from ..._errors import BadValueError, InputError
from ..._meaning.options import Options
from ..._report.progress import Progress
from ..._sources.marks import Marks, MarksInDoubt
from ..._sources.reading import FILE_OPTIONS, Reading
from .. import exchange
from ..exchange import Cuts, Entries, Sweep
from ..local import complete, true_labels
from ..plan import REPORT, Aim
from ..state import State
from .partitions import InFile, Partition, Source
from .tasks import active_client, first_error, numbered, pick, step, tree

# Bundles made by one task. More ranges than this take further rounds, each of which moves the
# scores again but keeps the number of tasks from growing with the square of the data.
FAN_OUT = 64
MAX_RANGE_BYTES = 2**28
MIN_RANGE_ENTRIES = 16_384
# Arguments whose errors may come from the rows of one partition alone.
OF_ROWS = "y_true", "y_pred", "y_score", "sample_weight", "count", "by", "query", "pos_label"


@contextlib.contextmanager
def gathered_on_dask(
    partitions: list[Partition],
    options: Options,
    reading: Reading,
    bar: Progress,
    aim: Aim = REPORT,
) -> Iterator[State]:
    """The state of all partitions. Their scores wait on the workers until the block ends."""
    if any(source.may_be_text for source, _ in partitions):
        reading.used.update(FILE_OPTIONS)
    reading.require_used()
    # Only queries are few enough to bring to the client for the bootstrap.
    for name in "spill_dir", *("resamples", "seed") * (reading.layout.task != "ranking"):
        if getattr(options, name) != getattr(Options, name):
            raise InputError(name, "has no effect on Dask")
    job, empty = Job(bar), State(options, aim._replace(is_spread=True))
    try:
        yield _gathered(job, partitions, empty, reading)
    finally:
        # Or a traceback would keep the cluster at work, and its memory full.
        job.release()


def _gathered(job: Job, partitions: list[Partition], empty: State, reading: Reading) -> State:
    """Starts again whenever a partition needs to know the labels of the others."""
    labels, needed_labels, marks = None, 0, reading.marks or Marks(False)
    marks.look_ahead = _ask_for_marks
    while True:
        try:
            if needed_labels:
                own = (step(_labels, needed_labels, at, reading)(*rows) for at, rows in partitions)
                labels = tree(_union, list(own)).compute()
            return job.summarise(partitions, empty, reading, labels)
        except LabelsNeeded as needed:
            (needed_labels,) = needed.args
        except MarksInDoubt:
            marks.look_ahead = None
            files = {own.name: own for own, _ in partitions if isinstance(own, InFile)}
            for found in dask.compute(
                *(step(own.noticed, reading, marks)() for own in files.values())
            ):
                marks.merge(found)
        job.release()


class Job:
    def __init__(self, bar: Progress) -> None:
        self.client, self.bar = active_client(), bar
        self.futures: list[Any] = []

    def summarise(
        self, partitions: list[Partition], empty: State, reading: Reading, labels: set[Any] | None
    ) -> State:
        tasks = [
            step(_summarise, number, source, empty, reading, labels)(*blocks)
            for number, (source, blocks) in enumerate(partitions)
        ]
        with first_error(tasks):
            self.parts = self._persist(tasks, "reading")
        merge = functools.partial(exchange.merge_outlines, empty)
        outlines = [step(exchange.outline)(part) for part in self.parts] or [step(merge)([])]
        with first_error(self.parts):
            (self.whole,) = self._persist([tree(merge, outlines)])
            state: State = self.whole.compute().fork()
        state.sweep, state.revisit = self._sweep_all, self._revisit
        return state

    def _persist(self, tasks: list[Any], progress: str = "") -> Any:
        persisted = dask.persist(*tasks)
        futures = [] if self.client is None else list(self.client.futures_of(persisted))
        self.futures += futures
        while progress and self.bar.enabled and futures:
            share = sum(future.done() for future in futures) / len(futures)
            self.bar.show(share, progress)
            if share == 1 or any(future.status == "error" for future in futures):
                break
            time.sleep(0.05)
        return persisted

    def release(self) -> None:
        while self.futures:
            self.futures.pop().release()

    def _sweep_all(self, state: State) -> list[Any]:
        plan, reading, outline = state.leading()
        return [
            self._sweep(Sweep(plan, reading, number, series), outline.entries(number, None))
            for number, series in enumerate(outline.jobs())
        ]

    def _revisit(self, *visit: Any) -> Any:
        revisit = step(exchange.revisit, "labels", visit)
        return tree(sum, [revisit(part, self.whole) for part in self.parts]).compute()

    def _sweep(self, sweep: Sweep, sample: Entries) -> list[Any]:
        cuts = exchange.choose_cuts(sample, self._range_size(sweep, sample))
        bounds = _bounds(len(cuts.series) + 1)
        split = step(exchange.split_part, sweep, cuts, bounds)
        splits = [split(part, self.whole) for part in self.parts]
        if sweep.plan.has_queries:
            return self._score(sweep, _exchange(splits, cuts, bounds))
        edges = tree(sum, [pick(split, -1) for split in splits])
        places = step(exchange.place_ranges, sweep, cuts)(edges)
        ranges = [
            step(exchange.sweep_range, sweep)(pick(places, 2 * index), *bundles)
            for index, bundles in enumerate(_exchange(splits, cuts, bounds))
        ]
        edge_weights, *between = dask.compute(*self._persist([edges, *ranges], "ranking"))
        return exchange.join_ranges(sweep, between, cuts, edge_weights)

    def _score(self, sweep: Sweep, ranges: list[list[Any]]) -> list[Any]:
        limit = min(sweep.plan.options.memory_limit, 2**60)
        tasks = [step(exchange.score_range, sweep, limit)(*bundles) for bundles in ranges]
        with first_error(tasks):
            scored = self._persist(tasks, "ranking")
            found = dask.compute(*map(step(exchange.only_totals), scored))
        count = sum(own["counts"][0] for own in found if own)
        if sweep.plan.compiled(sweep.reading).limit_to_retain(count) <= limit:
            found = dask.compute(*scored)
        return [own for own in found if own]

    def _range_size(self, sweep: Sweep, sample: Entries) -> float:
        """Few enough for a worker's memory, and in enough ranges to keep every thread busy."""
        limit, threads = min(sweep.plan.options.memory_limit, MAX_RANGE_BYTES), 2
        if self.client is not None:
            workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
            threads = max(threads, sum(worker["nthreads"] for worker in workers))
            for worker in workers:
                if worker["memory_limit"]:
                    limit = min(limit, worker["memory_limit"] // (4 * worker["nthreads"]))
        options = dataclasses.replace(sweep.plan.options, memory_limit=limit)
        limited: _core.Plan = dataclasses.replace(sweep.plan, options=options, aim=REPORT).compiled(
            sweep.reading
        )
        share = max(MIN_RANGE_ENTRIES, float(sample["weights"].sum()) / (4 * threads))
        return min(limited.max_held_entries(sample["scores"].itemsize), share)


class LabelsNeeded(Exception):
    """A partition lacks some of the labels that a matrix of scores has columns for."""


def _ask_for_marks(_: Marks) -> None:
    raise MarksInDoubt


def _labels(enough: int, source: Source, reading: Reading, *blocks: Any) -> set[Any]:
    return true_labels(source.batches(reading, *blocks), enough, reading.layout)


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
        split = step(exchange.split_again, own_cuts, own_bounds)
        again = [split(*bundles[start : start + count]) for start in range(0, len(bundles), count)]
        ranges += _exchange(again, own_cuts, own_bounds)
    return ranges


def _summarise(
    number: int, source: Source, empty: State, reading: Reading, labels: Any, *blocks: Any
) -> State:
    @functools.cache
    def find_labels(enough: int) -> Any:
        if labels is not None:
            return labels
        if len(own := _labels(enough, source, reading, *blocks)) < enough:
            raise LabelsNeeded(enough)
        return own

    batches = complete(source.batches(reading, *blocks), reading)
    with numbered(number), contextlib.closing(batches):
        try:
            return exchange.summarise(empty, batches, find_labels)
        except InputError as error:
            if not isinstance(error, BadValueError) and error.argument.startswith(OF_ROWS):
                error.problem += f" (in {source.name})"
            raise
