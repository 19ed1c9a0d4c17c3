"""Reads the formats that know their columns' types: Arrow IPC and .npy."""

import functools
import os
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np

from .._errors import InputError, import_extra
from .batch import Batch, Slot, find_columns, periods_among, row_place
from .npy import NpyArray
from .paths import File
from .reading import Reading
from .sizes import MAX_FILE_ROWS, rows_for
from .streams import joined, refuse_joined
from .tables import cut, held, table_column, table_names


def read_arrow(
    stream: IO[bytes], file: File, wanted: dict[Slot, Any], reading: Reading, has_footer: bool
) -> Iterator[Batch]:
    ipc = import_extra("pyarrow.ipc", "files")
    reader = ipc.open_file(stream) if has_footer else ipc.open_stream(stream)
    names = reader.schema.names
    wanted = file.inside(wanted, names)
    columns = find_columns(wanted.values(), names, file.name)
    tables: Iterator[tuple[Any, float | None]]
    if has_footer:
        options = ipc.IpcReadOptions(included_fields=sorted(map(names.index, columns)))
        reader = ipc.open_file(stream, options=options)
        count = reader.num_record_batches
        tables = ((reader.get_batch(index), (index + 1) / count) for index in range(count))
    else:
        tables = ((table.select(columns), None) for table in reader)
    first = 0
    for table, progress in tables:
        # The reader trusts the offsets in the file.
        table.validate(full=True)
        for start in range(0, len(table), MAX_FILE_ROWS):
            is_last = start + MAX_FILE_ROWS >= len(table)
            part, place = table.slice(start, MAX_FILE_ROWS), row_place(first + start, file.name)
            yield from table_batches(
                part, file, wanted, reading, place, progress if is_last else None
            )
        first += len(table)
    if has_footer:
        end_of_data = stream.tell() if count else 0
        refuse_joined(stream, file, b"ARROW1", stream.seek(0, os.SEEK_END) - end_of_data)
    elif stream.read(1):
        raise joined(file)


def read_npy(
    stream: IO[bytes], file: File, wanted: dict[Slot, Any], reading: Reading
) -> Iterator[Batch]:
    array = NpyArray(file.name, stream)
    if not (names := table_names(np.empty((0, *array.shape[1:]), array.dtype))):
        problem = "must hold a matrix or records; a single column goes in y_true= or y_score="
        # Those arguments open no other kind of file, such as an .npz of one array.
        if not file.path.endswith(".npy"):
            problem += ", as a plain .npy file or as an array from np.load"
        raise InputError(file.name, problem)
    wanted, rows = file.inside(wanted, names), rows_for(reading.batch_bytes, array.row_bytes)
    for first in range(0, len(array), rows):
        part, place = array[first : first + rows], row_place(first, file.name)
        yield from table_batches(
            part, file, wanted, reading, place, (first + len(part)) / len(array)
        )


def table_batches(
    table: Any,
    file: File,
    wanted: dict[Slot, Any],
    reading: Reading,
    place: Callable[[int], str],
    progress: float | None = None,
) -> Iterator[Batch]:
    """Cuts a file's table into batches. Even a small one may need it, as sparse vectors expand."""
    periods = periods_among(wanted, table_names(table))
    columns = {
        slot: held(table_column(table, name, file.name), file.name, slot in periods)
        for slot, name in wanted.items()
    }
    rows = len(next(iter(table.values()), ()) if isinstance(table, dict) else table)
    for start, end, part in cut(columns, rows, reading):
        share = progress if end == rows else None
        own_place = functools.partial(lambda first, row: place(first + row), start)
        yield Batch(part, end - start, own_place, {}, progress=share, periods=periods)
