"""Reads a source into the engine, on this machine."""

import contextlib
import copy
import dataclasses
from collections.abc import Callable, Generator, Iterable
from typing import Any

from .._errors import InputError
from .._meaning.dates import format_unit
from .._meaning.options import Options, is_graded, stated_task
from .._meaning.periods import PeriodName
from .._meaning.shapes import Layout
from .._meaning.task import Task
from .._report.progress import Progress
from .._sources.batch import COUNT, Batch, Slot
from .._sources.counts import with_counts
from .._sources.elements import TRUTH, as_rows
from .._sources.marks import Marks
from .._sources.missing import without_incomplete
from .._sources.padding import with_padding_filled
from .._sources.periods import with_periods
from .._sources.reading import Reading
from .._sources.tables import can_read_again, in_memory, read
from .columns import LabelFinder, labels_in
from .state import State

# Makes a batch for each model from one with the columns of all.
type Share = Callable[[Batch], Iterable[Batch]]

# The share of the memory limit that a reader may take for one batch.
BATCH_SHARE = 8
# About what a date takes on its way to a period, if it is text that differs in every row.
DATE_BYTES = 128
# An element's copy of its sample's weight or key, and its entry in the list of unignored rows.
REPEAT_BYTES, IGNORING_BYTES = 8, 4
# For a call with both kinds of prediction, weights and one column of keys.
MAX_ELEMENT_BYTES = 3 * REPEAT_BYTES + IGNORING_BYTES


def plan_reading(options: Options, wanted: dict[Slot, Any], **file_options: Any) -> Reading:
    task = stated_task(options, frozenset([role for role, _ in wanted]))
    size, drops_rows = options.memory_limit // BATCH_SHARE, options.missing == "drop"
    scored = (part for role, part in wanted if role == "y_score")
    marks = Marks(("y_score", None) in wanted, [*(options.labels or ()), *scored, options.ignore])
    # A relevance may be true or false as well as an amount, so a file's cells decide.
    are_amounts = (
        None if task == "ranking" else task and (task == "regression" or is_graded(options))
    )
    layout = layout_of(options, task)
    element_bytes = REPEAT_BYTES * (len(wanted) - 2) * bool(layout.task)
    element_bytes += IGNORING_BYTES * (options.ignore is not None)
    periods = sum([isinstance(name, PeriodName) for name in wanted.values()])
    element_bytes += DATE_BYTES * periods
    if date_format := options.date_format:
        _check_date_format(date_format, periods)
    return Reading(
        size, are_amounts, drops_rows, marks, layout, element_bytes, date_format, **file_options
    )


def _check_date_format(date_format: str, periods: int) -> None:
    if not periods:
        raise InputError(
            "date_format", 'applies only to a period of a column, as in by="day:month"'
        )
    format_unit(date_format)


def layout_of(options: Options, task: Task | None) -> Layout:
    stated = task if task != "classification" or options.task else None
    return Layout(stated, options.class_axis, options.ignore)


def gather(
    data: Any,
    wanted: dict[Slot, Any],
    states: list[State],
    reading: Reading,
    bar: Progress | None = None,
    share: Share | None = None,
) -> None:
    """Reads the data into the state of each model."""
    found: list[set[Any]] = []
    lends = in_memory(data)
    reading.layout = reading.layout._replace(is_whole=lends)

    def find_labels(enough: int) -> set[Any]:
        if not found:
            # Other columns matter only if they can take a row away.
            needed = wanted if reading.drops_rows else (TRUTH, COUNT)
            truth = {slot: column for slot, column in wanted.items() if slot in needed}
            again = dataclasses.replace(reading, marks=copy.copy(reading.marks))
            found.append(true_labels(read(data, truth, again), enough, reading.layout))
        return found[0]

    finder = find_labels if lends or can_read_again(data) else None
    batches = complete(read(data, wanted, reading), reading)
    try:
        for batch in batches:
            add_to_each(states, batch, share, finder, lends)
            if bar and batch.rows:
                bar.batch(batch)
    finally:
        batches.close()


def add_to_each(
    states: list[State],
    batch: Batch,
    share: Share | None,
    find_labels: LabelFinder | None,
    lends: bool = False,
) -> None:
    batches = share(batch) if share and batch.rows else [batch] * len(states)
    for state, own in zip(states, batches, strict=True):
        state.add(own, find_labels, lends)


def complete(batches: Any, reading: Reading) -> Generator[Batch]:
    """The batches as the engine takes them. Closing them stops their reader."""
    with contextlib.closing(batches):
        for batch in batches:
            rows = _scored_rows(batch, reading.layout, reading.drops_rows)
            yield with_periods(rows, reading.date_format)


def _scored_rows(batch: Batch, layout: Layout, drops_rows: bool) -> Batch:
    """A row for each element, less those that count for none and any to be dropped."""
    batch = with_counts(as_rows(batch, layout, drops_rows), drops_rows)
    if drops_rows:
        batch = with_padding_filled(batch, layout.ignore, layout.task == "multilabel")
        batch = without_incomplete(batch)
    return batch


def true_labels(batches: Iterable[Batch], enough: int, layout: Layout) -> set[Any]:
    """Of the complete rows. Any label past the first so many will be refused when it is scored."""
    labels: set[Any] = set()
    with contextlib.closing(batches):  # type: ignore[type-var]
        for batch in (_scored_rows(own, layout, True) for own in batches):
            with batch.explained():
                labels.update(labels_in(batch.one("y_true")) if batch.rows else ())
            if len(labels) >= enough:
                break
    return labels
