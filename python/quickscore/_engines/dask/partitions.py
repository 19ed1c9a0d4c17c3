"""Dask collections and files, as partitions that a worker can read."""

import contextlib
import copy
import itertools
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import dask
import numpy as np

from ..._errors import InputError, InputTypeError, import_extra
from ..._input.containers import library, take
from ..._meaning.periods import PeriodName
from ..._sources.batch import Batch, Slot, argument_name, column_names, periods_among
from ..._sources.files import notice_labels, read_file
from ..._sources.marks import Marks
from ..._sources.paths import File, can_reopen
from ..._sources.reading import FILE_OPTIONS, Reading
from ..._sources.tables import in_memory, read, table_column, table_names
from ..cluster.parts import Source, renumbered
from .tasks import pick, step

# This many rows hide the cost of a task, and still fit a small worker.
PARTITION_ROWS = 2**23


class Misaligned(Exception):
    """Columns have as many partitions as each other, but not of the same lengths."""


def matched[T](work: Callable[[bool], T]) -> T:
    """Calls `work(False)`, which assumes that the columns are partitioned alike.

    If they prove not to be, it calls `work(True)`, which counts the rows of each partition first.
    """
    with contextlib.suppress(Misaligned):
        return work(False)
    return work(True)


class Partition(NamedTuple):
    source: Source
    # Delayed values, which the source is given once they are computed.
    blocks: list[Any]


class InMemory:
    """Columns that Dask computes: one block with all of them, or a block for each."""

    def __init__(
        self,
        number: int,
        names: dict[str, str],
        slots: list[Slot],
        periods: dict[Slot, PeriodName] | None = None,
    ) -> None:
        self.name, self.names, self.slots = f"partition {number}", names, slots
        self.periods = periods or {}

    def columns(self, *blocks: Any) -> dict[Slot, Any]:
        return dict(zip(self.slots, blocks[0] if len(blocks) == 1 else blocks, strict=True))

    def batches(self, reading: Reading, *blocks: Any) -> Iterator[Batch]:
        for batch in renumbered(read(None, self.columns(*blocks), reading), self.name):
            yield replace(batch, names=self.names, periods=self.periods)


class InFile:
    """A file, or some row groups of a Parquet file."""

    def __init__(self, file: File, wanted: dict[Slot, Any], row_groups: list[int] | None) -> None:
        self.name, self.file, self.wanted, self.row_groups = file.name, file, wanted, row_groups

    def batches(self, reading: Reading, *blocks: Any) -> Iterator[Batch]:
        own = replace(reading, marks=copy.deepcopy(reading.marks))
        return read_file(self.file, self.wanted, own, self.row_groups)

    def noticed(self, reading: Reading, marks: Marks) -> Marks:
        """A copy of `marks` that has seen this file's labels."""
        notice_labels([self.file], self.wanted, reading, marks := copy.deepcopy(marks))
        return marks


def file_partitions(
    files: list[File], wanted: dict[Slot, Any], reading: Reading
) -> list[Partition]:
    partitions = []
    for file in files:
        if not can_reopen(file.path):
            raise InputError(file.name, "cannot be read by a cluster's workers")
        file = file._replace(path=os.path.abspath(file.path))
        for groups in _row_groups(file.path):
            partitions.append(Partition(InFile(file, wanted, groups), []))
            # Only a worker will learn what a file holds, if that is not Parquet.
            reading.used.update(FILE_OPTIONS if groups is None else ())
    return partitions


def _row_groups(path: str) -> list[Any]:
    """The row groups of each partition of a Parquet file, where None stands for the whole file.

    A file that cannot be opened as Parquet is left whole, for a worker to read or to explain.
    """
    try:
        metadata = import_extra("pyarrow.parquet", "files").read_metadata(path)
    except OSError, ValueError:
        return [None]
    sizes = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
    starts = list(itertools.accumulate(sizes, initial=0))
    bundles = itertools.groupby(range(len(sizes)), lambda group: starts[group] // PARTITION_ROWS)
    return [list(groups) for _, groups in bundles] or [None]


def collection_partitions(data: Any, wanted: dict[Slot, Any], counts_rows: bool) -> list[Partition]:
    if not (in_memory(data) or (_is_frame(data) and data.ndim == 2)):
        raise InputTypeError(
            "data",
            f"must be a table to go with Dask, not {type(data).__name__}; arrays go in y_true= "
            "and y_score=",
        )
    columns = {slot: _column(data, slot, value) for slot, value in wanted.items()}
    names = {} if data is None else column_names(wanted)
    periods = periods_among(wanted, table_names(data)) if names else {}
    return [
        Partition(InMemory(number, names, list(columns), periods), blocks)
        for number, blocks in enumerate(aligned(columns, counts_rows))
    ]


def _column(data: Any, slot: Slot, value: Any) -> Any:
    if data is not None and isinstance(value, str | int):
        return table_column(data, value)
    if isinstance(value, str):
        raise InputTypeError(
            argument_name(slot), f"names the column {value!r}, but no table was given"
        )
    return value


def _is_frame(values: Any) -> bool:
    """A Dask DataFrame or Series."""
    return library(values) == "dask" and hasattr(type(values), "known_divisions")


def aligned(columns: dict[Slot, Any], counts_rows: bool) -> list[list[Any]]:
    """The blocks of each partition: the same rows of each column, cut wherever any of them is."""
    blocks: dict[Slot, tuple[list[Any], list[Any]]] = {}
    for slots in _frames_by_partitions(columns):
        first_column, *others = (columns[slot] for slot in slots)
        is_all = len(slots) == len(columns) and not counts_rows
        # As one expression, a frame is computed once. Apart, each column would have a shuffle
        # of its own, and its rows in another order.
        zipped = first_column.map_partitions(
            _together,
            *others,
            must_match=is_all,
            meta=(None, object),
            enforce_metadata=False,
            align_dataframes=False,
        ).to_delayed()
        if is_all:
            return [[block] for block in zipped]
        for index, slot in enumerate(slots):
            own = [pick(block, index) for block in zipped]
            blocks[slot] = own, [step(len)(block) for block in own]
    blocks = {slot: blocks.get(slot) or _blocks(slot, column) for slot, column in columns.items()}
    lengths = dict(zip(blocks, dask.compute(*(sizes for _, sizes in blocks.values())), strict=True))
    ends = {slot: np.cumsum(sizes) for slot, sizes in lengths.items()}
    first, *_ = ends
    for slot, own_ends in ends.items():
        if own_ends[-1] != ends[first][-1]:
            raise InputError(
                argument_name(slot),
                f"has {own_ends[-1]} rows, but {{y_true}} has {ends[first][-1]}",
            )

    def stretch(slot: Slot, start: int, end: int) -> Any:
        index = int(np.searchsorted(ends[slot], start, "right"))
        block, offset = blocks[slot][0][index], int(ends[slot][index]) - lengths[slot][index]
        rows = slice(start - offset, end - offset)
        if library(columns[slot]) != "dask":
            return step(_itself, take(block, rows))()
        return block if end - start == lengths[slot][index] else step(take)(block, rows)

    # Where the truth's partitions are kept as they are, so are their numbers.
    cuts = sorted(
        [*ends[first], *set(np.concatenate([*ends.values()])).difference(ends[first], [0])]
    )
    return [
        [stretch(slot, start, end) if end > start else [] for slot in columns]
        for start, end in itertools.pairwise([0, *map(int, cuts)])
    ]


def _frames_by_partitions(columns: dict[Slot, Any]) -> list[list[Slot]]:
    sets: dict[int, list[Slot]] = {}
    for slot, column in columns.items():
        if _is_frame(column):
            sets.setdefault(column.npartitions, []).append(slot)
    return list(sets.values())


def _together(*columns: Any, must_match: bool) -> tuple[Any, ...]:
    if must_match and len(set(map(len, columns))) > 1:
        raise Misaligned
    return columns


def _itself(values: Any) -> Any:
    return values


def _blocks(slot: Slot, column: Any) -> tuple[list[Any], list[Any]]:
    """An array's blocks of rows, and their lengths, which may be delayed."""
    if getattr(column, "ndim", 1) == 0 or not hasattr(column, "__len__"):
        raise InputTypeError(argument_name(slot), "must have a value for each row")
    if library(column) != "dask":
        return [column], [len(column)]
    if not hasattr(type(column), "numblocks"):
        raise InputTypeError(argument_name(slot), "must be a Dask array, Series or DataFrame")
    if any(count > 1 for count in column.numblocks[1:]):
        column = column.rechunk(dict.fromkeys(range(1, column.ndim), -1))
    blocks = column.to_delayed().ravel().tolist()
    return blocks, [
        size if size == size else step(len)(block)
        for size, block in zip(column.chunks[0], blocks, strict=True)
    ]
