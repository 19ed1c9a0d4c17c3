"""Reads the formats that know their columns' types: Parquet, Arrow IPC and .npy."""

import math
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np

from .._errors import InputError, import_extra
from .._input.containers import hold
from .._types import Array
from .batch import Batch, Slot, find_columns, row_place
from .paths import File
from .sizes import MAX_FILE_ROWS, rows_for
from .tables import Reading, cut, table_column, table_names

# Parquet's reader holds two levels of two bytes beside each value, and grows its buffers twofold.
PARQUET_VALUE_BYTES = 24
# Writers stop adding to a dictionary at about half of this.
MIN_DICTIONARY_BYTES = 2**21


def read_parquet(
    source: str | IO[bytes],
    file: File,
    wanted: dict[Slot, Any],
    reading: Reading,
    row_groups: list[int] | None,
) -> Iterator[Batch]:
    parquet = import_extra("pyarrow.parquet", "files")
    with parquet.ParquetFile(source) as outline:
        names, metadata = outline.schema_arrow.names, outline.metadata
    wanted = file.inside(wanted, names)
    columns = find_columns(wanted.values(), names, file.name)
    groups = range(metadata.num_row_groups) if row_groups is None else row_groups
    row_bytes, coded = _parquet_layout(metadata, groups, columns, reading.batch_bytes)
    skipped = range(row_groups[0] if row_groups else 0)
    first = sum(metadata.row_group(group).num_rows for group in skipped)
    with parquet.ParquetFile(
        source,
        metadata=metadata,
        read_dictionary=coded,
        # Without these two options, whole column chunks are held in memory.
        pre_buffer=False,
        buffer_size=2**20,
        page_checksum_verification=True,
    ) as reader:
        rows = rows_for(reading.batch_bytes, row_bytes)
        for table in reader.iter_batches(rows, row_groups, columns, use_threads=False):
            progress = (first + len(table)) / metadata.num_rows
            yield from _batches(table, file, wanted, reading, first, progress)
            first += len(table)


def _parquet_layout(
    metadata: Any, groups: Iterable[int], columns: list[str], batch_bytes: int
) -> tuple[float, list[str]]:
    """About what a row of some columns takes once read, and the text to read as dictionaries."""
    row_groups = [group for group in map(metadata.row_group, groups) if group.num_rows]
    prefixes, row_bytes, coded = tuple(f"{name}." for name in columns), 0.0, []
    for index, leaf in enumerate(metadata.schema):
        if not row_groups or not f"{leaf.path}.".startswith(prefixes):
            continue
        chunks = [(group.column(index), group.num_rows) for group in row_groups]
        if leaf.path not in columns:
            row_bytes += PARQUET_VALUE_BYTES * max(part.num_values / rows for part, rows in chunks)
        elif leaf.physical_type != "BYTE_ARRAY":
            row_bytes += max(leaf.length, 8)
        elif all(_has_small_dictionary(part, batch_bytes) for part, _ in chunks):
            row_bytes += 8
            coded.append(leaf.path)
        else:
            row_bytes += 8 + 2 * max(part.total_uncompressed_size / rows for part, rows in chunks)
    return row_bytes, coded


def _has_small_dictionary(chunk: Any, batch_bytes: int) -> bool:
    """A reader keeps a chunk's whole dictionary, and adds to it any text that was stored plain."""
    is_delta = any(encoding.startswith("DELTA") for encoding in chunk.encodings)
    # An index takes less than three bytes, so the rest is text.
    text_bytes = chunk.total_uncompressed_size - 3 * chunk.num_values
    is_small = text_bytes <= max(batch_bytes // 4, MIN_DICTIONARY_BYTES)
    return bool(chunk.has_dictionary_page and is_small and not is_delta)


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
            part, share = table.slice(start, MAX_FILE_ROWS), progress if is_last else None
            yield from _batches(part, file, wanted, reading, first + start, share)
        first += len(table)


def read_npy(
    stream: IO[bytes], file: File, wanted: dict[Slot, Any], reading: Reading
) -> Iterator[Batch]:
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
    rows = rows_for(reading.batch_bytes, dtype.itemsize * math.prod(shape[1:]))
    for first in range(0, shape[0], rows):
        # Mapped anew each time, so that the pages already read do not count as memory in use.
        table = np.memmap(stream, dtype, "r", offset, shape, "F" if fortran_order else "C")
        part = np.asarray(table[first : first + rows])
        yield from _batches(part, file, wanted, reading, first, (first + len(part)) / shape[0])


def load_npy(path: str) -> Array:
    try:
        return np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError) as error:
        raise InputError(path, f"cannot be read: {error}") from error


def _batches(
    table: Any,
    file: File,
    wanted: dict[Slot, Any],
    reading: Reading,
    first: int,
    progress: float | None,
) -> Iterator[Batch]:
    """A table that was small in the file may still need cutting, as sparse vectors do."""
    columns = {
        slot: hold(table_column(table, name, file.name), file.name) for slot, name in wanted.items()
    }
    for start, end, part in cut(columns, len(table), reading):
        share = progress if end == len(table) else None
        yield Batch(part, end - start, row_place(first + start, file.name), {}, progress=share)
