"""Reads a source into the engine, on this machine."""

import contextlib
import copy
import dataclasses
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .._meaning.options import Options, stated_task
from .._report.progress import Progress
from .._sources.batch import Batch, Slot
from .._sources.marks import Marks
from .._sources.missing import without_incomplete
from .._sources.reading import Reading
from .._sources.tables import can_read_again, in_memory, read
from .columns import labels_in
from .state import State

# The share of the memory limit that a reader may take for one batch.
BATCH_SHARE = 8


def plan_reading(options: Options, wanted: dict[Slot, Any], **file_options: Any) -> Reading:
    task = stated_task(options, frozenset([role for role, _ in wanted]))
    size, drops_rows = options.memory_limit // BATCH_SHARE, options.missing == "drop"
    listed = [*(options.labels or ()), *(part for role, part in wanted if role == "y_score")]
    marks = Marks(("y_score", None) in wanted, listed)
    return Reading(size, task and task == "regression", drops_rows, marks, **file_options)


def gather(
    data: Any,
    wanted: dict[Slot, Any],
    states: list[State],
    reading: Reading,
    bar: Progress | None = None,
    share: Callable[[Batch], Iterable[Batch]] | None = None,
) -> None:
    """Reads the data into the state of each model. `share` makes a batch for each."""
    found: list[set[Any]] = []

    def find_labels(enough: int) -> set[Any]:
        if not found:
            # Other columns matter only if they can take a row away.
            truth = wanted if reading.drops_rows else {("y_true", None): wanted["y_true", None]}
            again = dataclasses.replace(reading, marks=copy.copy(reading.marks))
            found.append(true_labels(read(data, truth, again), enough))
        return found[0]

    lends = in_memory(data)
    finder = find_labels if lends or can_read_again(data) else None
    batches = complete(read(data, wanted, reading), reading)
    try:
        for batch in batches:
            for state, own in zip(
                states, share(batch) if share and batch.rows else [batch] * len(states), strict=True
            ):
                state.add(own, finder, lends)
            if bar and batch.rows:
                bar.batch(batch)
    finally:
        batches.close()


def complete(batches: Any, reading: Reading) -> Any:
    """The batches without any rows to be dropped. Closing them stops their reader."""
    return _without_incomplete(batches) if reading.drops_rows else batches


def _without_incomplete(batches: Any) -> Iterator[Batch]:
    with contextlib.closing(batches):
        yield from map(without_incomplete, batches)


def true_labels(batches: Iterable[Batch], enough: int) -> set[Any]:
    """Of the complete rows. Any label past the first so many will be refused when it is scored."""
    labels: set[Any] = set()
    with contextlib.closing(_without_incomplete(batches)) as usable:  # type: ignore[type-var]
        for batch in usable:
            with batch.explained():
                labels.update(labels_in(batch.one("y_true")) if batch.rows else ())
            if len(labels) >= enough:
                break
    return labels
