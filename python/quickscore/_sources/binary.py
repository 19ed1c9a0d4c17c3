"""Reads the formats that know their columns' types: Parquet, Arrow IPC and .npy."""

from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from .._errors import InputError, import_extra
from .._types import Array
from .batch import Batch, Slot, find_columns, row_place
from .paths import File
from .tables import table_column, table_names


def read_parquet(
    source: str | IO[bytes],
    file: File,
    wanted: dict[Slot, Any],
    rows: int,
    row_groups: list[int] | None,
) -> Iterator[Batch]:
    parquet = import_extra("pyarrow.parquet", "files")
    # Without the first two options, whole column chunks are held in memory.
    with parquet.ParquetFile(
        source, pre_buffer=False, buffer_size=2**20, page_checksum_verification=True
    ) as reader:
        names, metadata = reader.schema_arrow.names, reader.metadata
        wanted = file.inside(wanted, names)
        columns = find_columns(wanted.values(), names, file.name)
        skipped = range(row_groups[0] if row_groups else 0)
        first = sum(metadata.row_group(group).num_rows for group in skipped)
        for table in reader.iter_batches(rows, row_groups, columns, use_threads=False):
            yield _batch_of(table, file, wanted, first, (first + len(table)) / metadata.num_rows)
            first += len(table)


def read_arrow(
    stream: IO[bytes], file: File, wanted: dict[Slot, Any], rows: int, has_footer: bool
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
        for start in range(0, len(table), rows):
            is_last = start + rows >= len(table)
            part = table.slice(start, rows)
            yield _batch_of(part, file, wanted, first + start, progress if is_last else None)
        first += len(table)


def read_npy(stream: IO[bytes], file: File, wanted: dict[Slot, Any], rows: int) -> Iterator[Batch]:
    formats = np.lib.format
    is_first_version = formats.read_magic(stream) == (1, 0)
    shape, fortran_order, dtype = (
        formats.read_array_header_1_0 if is_first_version else formats.read_array_header_2_0
    )(stream)
    offset, names = stream.tell(), table_names(np.empty((0, *shape[1:]), dtype))
    if dtype.hasobject or not names:
        raise InputError(
            file.name,
            "must hold a matrix or records of numbers or text; a single column goes in y_true= "
            "or y_score=",
        )
    wanted = file.inside(wanted, names)
    for first in range(0, shape[0], rows):
        # Mapped anew each time, so that the pages already read do not count as memory in use.
        table = np.memmap(stream, dtype, "r", offset, shape, "F" if fortran_order else "C")
        part = np.asarray(table[first : first + rows])
        yield _batch_of(part, file, wanted, first, (first + len(part)) / shape[0])


def load_npy(path: str) -> Array:
    try:
        return np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError) as error:
        raise InputError(path, f"cannot be read: {error}") from error


def _batch_of(
    table: Any, file: File, wanted: dict[Slot, Any], first: int, progress: float | None
) -> Batch:
    columns = {slot: table_column(table, name, file.name) for slot, name in wanted.items()}
    return Batch(columns, len(table), row_place(first, file.name), {}, progress=progress)
