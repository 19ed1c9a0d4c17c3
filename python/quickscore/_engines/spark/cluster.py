"""A cluster's steps as Spark jobs, seen from the driver."""

import collections
import contextlib
import itertools
import math
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pyspark.sql import functions

from ..._errors import InputError, InputTypeError
from ..._report.progress import Progress
from ..._sources.batch import NAMES, Slot, argument_name, find_columns
from ..cluster.parts import Intake, outline, union
from ..cluster.protocol import FAN_IN, Step, Total
from . import tasks
from .tasks import FAILED, SCHEMA, WAITING, Inlet, RowsChanged

ATTEMPTS = 3


def steadily[T](work: Callable[[], T]) -> T:
    """Runs the work, and starts it afresh if the rows change meanwhile.

    A plan such as a sample may give other rows when Spark computes a lost part again. Those must
    not mix with what is known of the old ones.
    """
    for _ in range(ATTEMPTS):
        with contextlib.suppress(RowsChanged):
            return work()
    raise InputError(
        "the data",
        f"changed in each of {ATTEMPTS} attempts, as Spark lost cached rows and computed others. "
        "Checkpoint it, or write it to a table first",
    )


@dataclass
class Values:
    """The rows that values are made of, and the steps that have yet to run on them."""

    frame: Any
    inlets: dict[int, Inlet]
    steps: tuple[tuple[Step, tuple[Any, ...]], ...] = ()

    def __len__(self) -> int:
        return len(self.inlets)

    def computed(self, routes: Sequence[Sequence[int]] | None = None) -> Any:
        work = partial(tasks.compute, self.inlets, self.steps, routes)
        return self.frame.mapInArrow(tasks.on_executor(work), SCHEMA)


class SparkCluster:
    name = "Spark"
    # A bundle is only a row of a shuffle.
    fan_out = 1024

    def __init__(self, frame: Any, wanted: dict[Slot, Any], bar: Progress) -> None:
        if frame.isStreaming:
            raise InputTypeError("data", "is a stream: score each of its batches in foreachBatch")
        for slot, name in wanted.items():
            if not isinstance(name, NAMES):
                problem = "must name a column of the Spark DataFrame: add it with withColumn"
                raise InputTypeError(argument_name(slot), problem)
        known = frame.columns
        self.names = find_columns(wanted.values(), known, "the table")
        # Columns are selected by position, since Spark reads a name as an expression and ignores
        # case.
        places = [f"_{place}" for place in range(len(known))]
        self.frame = frame.toDF(*places).select([places[known.index(own)] for own in self.names])
        self.wanted, self.bar, self.partitions = wanted, bar, 1
        self.cached: list[Any] = []

    def capacity(self) -> tuple[float, int]:
        """Spark Connect reveals neither memory nor cores, so the partitions are the guide."""
        return math.inf, self.partitions

    def read(self, intake: Intake) -> tuple[Values, Values | list[Any]]:
        work = partial(tasks.summarise, intake, self.names, self.wanted)
        read = self.frame.mapInArrow(tasks.on_executor(work), SCHEMA)
        parts, rows = self._cache(read, "reading")
        self.partitions = len({key >> 32 for key in parts.inlets})
        if all(row.outline for row in rows):
            return parts, [pickle.loads(row.outline) for row in rows]
        if any(row.kind == WAITING for row in rows):
            labels = self.reduce(union, self.map(partial(tasks.labels_of, intake), parts)).value
            parts = self.keep(self.map(partial(tasks.completed, intake), parts, labels), "reading")
        return parts, self.map(outline, parts)

    def map(self, step: Step, values: Values, *handles: Any) -> Values:
        return replace(values, steps=(*values.steps, (step, handles)))

    def exchange(
        self, splits: Values, routes: Sequence[Sequence[int]], steps: Sequence[Step]
    ) -> Values:
        counts = collections.Counter(itertools.chain.from_iterable(routes))
        frame = splits.computed(routes).repartitionById(
            len(steps), functions.col("key").cast("int")
        )
        return Values(frame, {key: Inlet(key, counts[key], own) for key, own in enumerate(steps)})

    def keep(self, values: Values, progress: str) -> Values:
        return self._cache(values.computed(), progress, len(values))[0]

    def _cache(
        self, frame: Any, progress: str, count: int | None = None
    ) -> tuple[Values, list[Any]]:
        """Caches a frame, and returns it with its rows, which come without their pickled values."""
        self.cached.append(frame)
        frame.persist()
        errors = functions.when(functions.col("kind") == FAILED, functions.col("value"))
        rows = self._rows(frame.withColumn("value", errors), progress, count)
        inlets = {row.key: Inlet(number, row.token) for number, row in enumerate(rows)}
        return Values(frame, inlets), rows

    def reduce(self, merge: Callable[[list[Any]], Any], values: Values | list[Any]) -> Total:
        while isinstance(values, Values) and len(values) > FAN_IN:
            routes = [[number // FAN_IN] for number in range(len(values))]
            steps = [partial(tasks.of_all, merge)] * math.ceil(len(values) / FAN_IN)
            values = self.exchange(self.map(tasks.alone, values), routes, steps)
        total = merge(self.collect(values) if isinstance(values, Values) else values)
        return Total(total, total)

    def collect(self, values: Values, progress: str = "") -> list[Any]:
        rows = self._rows(values.computed(), progress, len(values))
        return [pickle.loads(row.value) for row in rows]

    def _rows(self, frame: Any, progress: str, count: int | None) -> list[Any]:
        """Collects a frame's rows in order. If several hold errors, it raises the earliest."""
        if progress:
            self.bar.show(None, progress)
        rows = sorted(frame.collect(), key=lambda row: row.source)
        errors = [pickle.loads(row.value) for row in rows if row.kind == FAILED]
        # An error in the data also leaves later steps short of rows, so it comes before
        # `RowsChanged`.
        errors.sort(key=lambda error: isinstance(error, RowsChanged))
        if errors or count not in (None, len(rows)):
            raise errors[0] if errors else RowsChanged
        return rows

    def release(self) -> None:
        while self.cached:
            self.cached.pop().unpersist()
