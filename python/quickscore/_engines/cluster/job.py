"""Runs the steps of an evaluation on a cluster, as the report comes to need them."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from ..._errors import InputError
from ..._meaning.options import Options
from ..._types import Array
from ..plan import REPORT
from ..state import State
from . import pairs, parts, sweeps
from .exchange import exchanged
from .parts import Intake
from .protocol import Cluster, Spread, Step, Total
from .ranges import Cuts, choose_cuts, offsets
from .sweeps import Sweep

MAX_RANGE_BYTES = 2**28
MIN_RANGE_ENTRIES = 16_384


def on_cluster[T](cluster: Cluster, intake: Intake, finish: Callable[[list[State]], T]) -> T:
    """Reads the rows, and returns what `finish` makes of each model's state.

    The scores stay on the cluster while `finish` runs, and are released afterwards.
    """
    intake.reading.require_used()
    # Only queries are few enough to bring to the client for the bootstrap.
    has_bootstrap = intake.reading.layout.task == "ranking"
    for name in ["spill_dir"] if has_bootstrap else ["spill_dir", "resamples", "seed"]:
        if getattr(intake.empty[0].options, name) != getattr(Options, name):
            raise InputError(name, f"has no effect on {cluster.name}")
    empty = [State(own.options, own.aim._replace(is_spread=True)) for own in intake.empty]
    try:
        kept, outlines = cluster.read(dataclasses.replace(intake, empty=empty))
        whole = cluster.reduce(partial(parts.merge_outlines, empty), outlines)
        states = [own.fork() for own in whole.value]
        for model, state in enumerate(states):
            state.elsewhere = Job(cluster, kept, whole, model)
        return finish(states)
    finally:
        # Without this, a traceback would keep the cluster at work, and its memory full.
        cluster.release()


@dataclass
class Job:
    """One model's rows on a cluster."""

    cluster: Cluster
    parts: Spread
    # The merged outline of each model.
    whole: Total
    model: int

    @property
    def outline(self) -> State:
        return self.whole.value[self.model]  # type: ignore[no-any-return]

    def total(self, step: Step, merge: Step = sum) -> Any:
        """Runs a step on each part and the merged outlines, and returns its merged results."""
        each = self.cluster.map(step, self.parts, self.whole.handle)
        return self.cluster.reduce(merge, each).value

    def sweeps(self) -> list[Sweep]:
        plan, reading, outline = self.outline.leading()
        return [Sweep(self.model, plan, reading, *job) for job in enumerate(outline.jobs())]

    def cuts(self, sweep: Sweep) -> tuple[Cuts, int]:
        """The cuts for a sweep, and the number of ranges that there would be without ties.

        The ranges are small enough for a worker's memory, and numerous enough to keep every core
        busy.
        """
        sample = self.outline.leading()[2].entries(sweep.number, None)
        (limit, tasks), entries = self.cluster.capacity(), float(sample["weights"].sum())
        limit = int(min(limit, sweep.plan.options.memory_limit, MAX_RANGE_BYTES))
        options = dataclasses.replace(sweep.plan.options, memory_limit=limit)
        limited = dataclasses.replace(sweep.plan, options=options, aim=REPORT)
        most = limited.compiled(sweep.reading).max_held_entries(sample["scores"].itemsize)
        size = min(most, max(MIN_RANGE_ENTRIES, entries / tasks))
        return choose_cuts(sample, size), math.ceil(entries / size)

    def swept(self) -> list[Any]:
        return [
            [result for own in self._ranges(sweep) for result in own] for sweep in self.sweeps()
        ]

    def revisit(self, *visit: Any) -> Array:
        return self.total(partial(sweeps.revisit, self.model, visit))  # type: ignore[no-any-return]

    def rows(self, by_group: bool, positive: int) -> SpreadRows | None:
        plan, reading, _ = self.outline.leading()
        return SpreadRows(self, by_group, positive) if plan.retains_rows(reading) else None

    def _ranges(self, sweep: Sweep) -> list[list[Any]]:
        """The results of each range."""
        cuts, _ = self.cuts(sweep)
        if sweep.plan.has_queries:
            return self._scored_queries(sweep, cuts)
        steps = [
            partial(sweeps.sweep_range, sweep, cuts.around(index), cuts.values[index : index + 1])
            for index in range(cuts.ranges)
        ]
        return self.cluster.collect(self._exchanged(sweep, cuts, steps), "ranking")

    def _exchanged(self, sweep: Sweep, cuts: Cuts, steps: list[Any]) -> Spread:
        entries = partial(sweeps.entries, sweep)
        return exchanged(self.cluster, entries, self.parts, cuts, steps, self.whole.handle)

    def _scored_queries(self, sweep: Sweep, cuts: Cuts) -> list[list[Any]]:
        """The figures of each query come to the client only if they are needed, and fit."""
        cluster, plan = self.cluster, sweep.plan
        limit = min(plan.options.memory_limit, 2**60) * plan.needs_each_query
        scored = self._exchanged(
            sweep, cuts, [partial(sweeps.score_range, sweep, limit)] * cuts.ranges
        )
        if not limit:
            return cluster.collect(scored, "ranking")
        scored = cluster.keep(scored, "ranking")
        found = cluster.collect(cluster.map(sweeps.only_totals, scored))
        count = sum(result["counts"][0] for own in found for result in own)
        fits = plan.compiled(sweep.reading).limit_to_retain(count) <= limit
        return cluster.collect(scored) if fits else found


@dataclass
class SpreadRows:
    job: Job
    by_group: bool
    positive: int

    def paired_with(self, baseline: SpreadRows) -> SpreadPair:
        return SpreadPair((self.job, baseline.job), self.by_group, self.positive)


@dataclass
class SpreadPair:
    jobs: tuple[Job, Job]
    by_group: bool
    positive: int

    @cached_property
    def _counted(self) -> tuple[Array, bool]:
        ours, theirs = self.jobs
        models, reading = (ours.model, theirs.model), ours.outline.leading()[1]
        step = partial(pairs.changes, models, reading, self.by_group, self.positive)
        return ours.total(step, pairs.merge_changes)  # type: ignore[no-any-return]

    @property
    def changes(self) -> Array:
        return self._counted[0]

    @property
    def is_alike(self) -> bool:
        return self._counted[1]

    @cached_property
    def gap_sums(self) -> Array:
        first, cluster = self.jobs[0], self.jobs[0].cluster
        # The whole ROC curve comes first among the sweeps of all rows, and among those by group.
        ours, theirs = (own[len(own) // 2 * self.by_group] for own in map(Job.sweeps, self.jobs))
        rows = cluster.map(
            partial(pairs.both_scores, (ours, theirs)), first.parts, first.whole.handle
        )
        for job, sweep in zip(self.jobs, (ours, theirs), strict=True):
            cuts, count = job.cuts(sweep)
            marks = job.total(partial(pairs.marks, sweep, cuts))
            steps = [
                partial(pairs.placed, sweep.series, offsets(cuts.around(at), marks[at : at + 2]))
                for at in range(count)
            ]
            address = partial(pairs.addressed, cuts, marks, count)
            rows = exchanged(cluster, address, rows, pairs.addresses(count), steps)
        sums = cluster.reduce(sum, cluster.map(partial(pairs.gap_sums, ours.series), rows))
        return sums.value  # type: ignore[no-any-return]
