"""Reads the formats that know their columns' types: Parquet, Arrow IPC and .npy."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

import numpy as np

from .._errors import InputError, import_extra
from .._input.containers import hold
from .batch import Batch, Slot, find_columns, row_place
from .npy import NpyArray
from .paths import File
from .reading import Reading
from .sizes import MAX_FILE_ROWS, rows_for
from .streams import joined, refuse_joined
from .tables import cut, table_column, table_names

# Parquet's reader holds two levels of two bytes beside each value, and grows its buffers twofold.
PARQUET_VALUE_BYTES = 24
# Writers stop adding to a dictionary at about half of this.
MIN_DICTIONARY_BYTES = 2**21


def read_parquet(
    stream: IO[bytes],
    path: str | None,
    file: File,
    wanted: dict[Slot, Any],
    reading: Reading,
    row_groups: list[int] | None,
) -> Iterator[Batch]:
    """Arrow reads faster through its own files than through Python's, so it takes any `path`."""
    parquet, source = import_extra("pyarrow.parquet", "files"), path or stream
    with parquet.ParquetFile(source) as outline:
        names, metadata = outline.schema_arrow.names, outline.metadata
    footer = stream.seek(0, os.SEEK_END) - metadata.serialized_size
    refuse_joined(stream, file, b"PAR1", footer - _end_of_data(metadata))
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
            place = row_place(first, file.name)
            yield from table_batches(table, file, wanted, reading, place, progress)
            first += len(table)


def _end_of_data(metadata: Any) -> int:
    if not metadata.num_row_groups or not metadata.num_columns:
        return 0
    chunk = metadata.row_group(metadata.num_row_groups - 1).column(metadata.num_columns - 1)
    return int(
        (chunk.dictionary_page_offset or chunk.data_page_offset) + chunk.total_compressed_size
    )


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
            part, place = table.slice(start, MAX_FILE_ROWS), row_place(first + start, file.name)
            yield from table_batches(
                part, file, wanted, reading, place, progress if is_last else None
            )
        first += len(table)
    if has_footer:
        last_read = stream.tell()
        refuse_joined(
            stream, file, b"ARROW1", stream.seek(0, os.SEEK_END) - last_read * bool(count)
        )
    elif stream.read(1):
        raise joined(file)


def read_npy(
    stream: IO[bytes], file: File, wanted: dict[Slot, Any], reading: Reading
) -> Iterator[Batch]:
    array = NpyArray(file.name, stream)
    if not (names := table_names(np.empty((0, *array.shape[1:]), array.dtype))):
        raise InputError(
            file.name, "must hold a matrix or records; a single column goes in y_true= or y_score="
        )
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
    """A table that was small in the file may still need cutting, as sparse vectors do."""
    columns = {
        slot: hold(table_column(table, name, file.name), file.name) for slot, name in wanted.items()
    }
    rows = len(next(iter(table.values()), ()) if isinstance(table, dict) else table)
    for start, end, part in cut(columns, rows, reading):
        share = progress if end == rows else None
        yield Batch(part, end - start, lambda row, at=start: place(at + row), {}, progress=share)  # type: ignore[misc]
