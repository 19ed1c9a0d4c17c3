"""A cluster's steps as Dask tasks."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import dask

from ..._report.progress import Progress
from ..._sources.marks import Marks, MarksInDoubt
from ..cluster.parts import Intake, LabelsNeeded, Part, Source, outline, union
from ..cluster.protocol import Step, Total
from .partitions import InFile, Partition
from .tasks import active_client, first_error, numbered, pick, step, tree


class DaskCluster:
    name = "Dask"
    # Each bundle is a task, whose number must not grow with the square of the data.
    fan_out = 64

    def __init__(self, partitions: list[Partition], bar: Progress) -> None:
        self.partitions, self.bar, self.client = partitions, bar, active_client()
        self.futures: list[Any] = []

    def capacity(self) -> tuple[float, int]:
        """A quarter of a thread's memory, and four tasks for each thread."""
        workers = self.client.scheduler_info(n_workers=-1)["workers"] if self.client else {}
        sizes = [(own["memory_limit"] or math.inf, own["nthreads"]) for own in workers.values()]
        limit = min((memory / threads for memory, threads in sizes), default=math.inf)
        return limit / 4, 4 * max(2, sum(threads for _, threads in sizes))

    def read(self, intake: Intake) -> tuple[list[Any], list[Any]]:
        """Starts again whenever a partition needs to know the labels of the others."""
        labels, enough, marks = None, 0, intake.reading.marks or Marks(False)
        marks.look_ahead = _ask_for_marks
        while True:
            try:
                if enough:
                    own = [step(intake.labels, enough, at)(*rows) for at, rows in self.partitions]
                    labels = tree(union, own).compute()
                tasks = [
                    step(_summarise, number, intake, source, labels)(*blocks)
                    for number, (source, blocks) in enumerate(self.partitions)
                ]
                parts = self.keep(tasks, "reading")
                return parts, self.map(outline, parts)
            except LabelsNeeded as needed:
                (enough,) = needed.args
            except MarksInDoubt:
                marks.look_ahead = None
                files = {own.name: own for own, _ in self.partitions if isinstance(own, InFile)}
                noticed = (step(own.noticed, intake.reading, marks)() for own in files.values())
                for found in dask.compute(*noticed):
                    marks.merge(found)
            self.release()

    def map(self, function: Step, values: list[Any], *handles: Any) -> list[Any]:
        return [step(function)(value, *handles) for value in values]

    def exchange(
        self, splits: list[Any], routes: Sequence[Sequence[int]], steps: Sequence[Step]
    ) -> list[Any]:
        items: list[list[Any]] = [[] for _ in steps]
        for split, route in zip(splits, routes, strict=True):
            for index, target in enumerate(route):
                items[target].append(pick(split, index))
        return [step(function)(*own) for function, own in zip(steps, items, strict=True)]

    def keep(self, values: list[Any], progress: str = "") -> list[Any]:
        with first_error(values):
            kept = list(dask.persist(*values))
        if self.client is not None:
            from distributed import as_completed

            self.futures += (futures := self.client.futures_of(kept))
            with first_error(kept):
                for done, future in enumerate(as_completed(futures), 1):
                    if future.status == "error":
                        future.result()
                    if progress:
                        self.bar.show(done / len(futures), progress)
        return kept

    def reduce(self, merge: Callable[[list[Any]], Any], values: list[Any]) -> Total:
        (total,) = self.keep([tree(merge, values) if len(values) > 1 else step(merge)(values)])
        return Total(total.compute(), total)

    def collect(self, values: list[Any], progress: str = "") -> list[Any]:
        return list(dask.compute(*self.keep(values, progress)))

    def release(self) -> None:
        while self.futures:
            self.futures.pop().release()


def _ask_for_marks(_: Marks) -> None:
    raise MarksInDoubt


def _summarise(number: int, intake: Intake, source: Source, labels: Any, *blocks: Any) -> Part:
    with numbered(number):
        return intake.summarise(source, labels, *blocks)
