"""Dask collections and files, as partitions that a worker can read."""

import itertools
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import dask
import numpy as np

from .._errors import InputError, import_extra
from .._sources.batch import Batch, Slot, argument_name, column_names, find_column, row_place
from .._sources.files import read_file
from .._sources.missing import library, take
from .._sources.paths import File, find_files
from .._sources.tables import Reading, read

# Enough to hide the cost of a task, and little enough for a small worker.
PARTITION_ROWS = 2**23


class InMemory:
    """One partition's columns."""

    def __init__(
        self, number: int, names: dict[str, str], slots: list[Slot], *columns: Any
    ) -> None:
        self.number, self.names, self.columns = (
            number,
            names,
            dict(zip(slots, columns, strict=True)),
        )

    def batches(self, reading: Reading) -> Iterator[Batch]:
        first = 0
        for batch in read(None, self.columns, reading):
            yield replace(
                batch, names=self.names, place=row_place(first, f"partition {self.number}")
            )
            first += batch.rows


class InFile:
    """A file, or some row groups of a Parquet file."""

    def __init__(self, file: File, wanted: dict[Slot, Any], row_groups: list[int] | None) -> None:
        self.file, self.wanted, self.row_groups = file, wanted, row_groups

    def batches(self, reading: Reading) -> Iterator[Batch]:
        return read_file(self.file, self.wanted, replace(reading), self.row_groups)


def file_partitions(data: Any, wanted: dict[Slot, Any]) -> list[Any]:
    partitions = []
    for file in find_files(data):
        if file.path == "-" or not os.path.isfile(file.path):
            raise InputError(file.name, "cannot be read by a cluster's workers")
        file = file._replace(path=os.path.abspath(file.path))
        partitions += [InFile(file, wanted, groups) for groups in _row_groups(file.path)]
    return partitions


def _row_groups(path: str) -> list[Any]:
    """None stands for the whole file. A file that cannot be opened is left for a worker to
    explain."""
    try:
        metadata = import_extra("pyarrow.parquet", "files").read_metadata(path)
    except (OSError, ValueError):
        return [None]
    sizes = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
    starts = list(itertools.accumulate(sizes, initial=0))
    bundles = itertools.groupby(range(len(sizes)), lambda group: starts[group] // PARTITION_ROWS)
    return [list(groups) for _, groups in bundles] or [None]


def collection_partitions(data: Any, wanted: dict[Slot, Any]) -> list[Any]:
    """Delayed `InMemory` partitions."""
    slots, names = list(wanted), {} if data is None else column_names(wanted)
    if data is not None:
        known = list(data.columns)
        chosen = {
            slot: known[find_column(name, known, "the table")]
            for slot, name in wanted.items()
            if isinstance(name, str | int)
        }
        if len(chosen) == len(wanted):
            tables = data[list(dict.fromkeys(chosen.values()))].to_delayed()
            return [
                dask.delayed(_of_table)(number, names, chosen, table)
                for number, table in enumerate(tables)
            ]
        wanted = wanted | {slot: data[name] for slot, name in chosen.items()}
    return [
        dask.delayed(InMemory)(number, names, slots, *columns)
        for number, columns in enumerate(aligned(wanted))
    ]


def _of_table(number: int, names: dict[str, str], chosen: dict[Slot, Any], table: Any) -> InMemory:
    return InMemory(number, names, list(chosen), *(table[name] for name in chosen.values()))


def aligned(columns: dict[Slot, Any]) -> list[tuple[Any, ...]]:
    """The same rows of each column, cut wherever any of them is."""
    blocks = {slot: _blocks(column) for slot, column in columns.items()}
    (lengths,) = dask.compute({slot: sizes for slot, (_, sizes) in blocks.items()})
    ends = {slot: np.cumsum(sizes) for slot, sizes in lengths.items()}
    first, *_ = ends
    for slot, own in ends.items():
        if own[-1] != ends[first][-1]:
            raise InputError(
                argument_name(slot), f"has {own[-1]} rows, but {{y_true}} has {ends[first][-1]}"
            )

    def stretch(slot: Slot, start: int, end: int) -> Any:
        index = int(np.searchsorted(ends[slot], start, "right"))
        block, offset = blocks[slot][0][index], int(ends[slot][index]) - lengths[slot][index]
        rows = slice(start - offset, end - offset)
        if library(columns[slot]) != "dask":
            return dask.delayed(take(block, rows), traverse=False)
        return block if end - start == lengths[slot][index] else dask.delayed(take)(block, rows)

    cuts = np.unique(np.concatenate([[0], *ends.values()])).tolist()
    return [
        tuple(stretch(slot, start, end) for slot in columns)
        for start, end in itertools.pairwise(cuts)
    ]


def _blocks(column: Any) -> tuple[list[Any], list[Any]]:
    """A column's blocks of rows, and their lengths, which may be delayed."""
    if library(column) != "dask":
        return [column], [len(column)]
    if not hasattr(column, "chunks"):
        blocks = column.to_delayed()
        return blocks, [dask.delayed(len)(block) for block in blocks]
    if column.numblocks[1:] not in ((), (1,)):
        column = column.rechunk({1: -1})
    blocks = column.to_delayed().ravel().tolist()
    return blocks, [
        size if size == size else dask.delayed(len)(block)
        for size, block in zip(column.chunks[0], blocks, strict=True)
    ]
