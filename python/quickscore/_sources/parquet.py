"""Reads Parquet, several row groups at a time."""

import collections
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

from .. import _core
from .._errors import import_extra
from .batch import Batch, Slot, find_columns, row_place
from .binary import table_batches
from .paths import File
from .reading import Reading
from .sizes import rows_for
from .streams import refuse_joined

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
    """Reads from `path` if there is one, since Arrow's own files are faster than Python's."""
    parquet, source = import_extra("pyarrow.parquet", "files"), path or stream
    with parquet.ParquetFile(source) as outline:
        schema, metadata = outline.schema_arrow, outline.metadata
    footer = stream.seek(0, os.SEEK_END) - metadata.serialized_size
    refuse_joined(stream, file, b"PAR1", footer - _end_of_data(metadata))
    wanted = file.inside(wanted, schema.names)
    columns = find_columns(wanted.values(), schema.names, file.name)
    groups = range(metadata.num_row_groups) if row_groups is None else row_groups
    row_bytes, coded = _parquet_layout(metadata, groups, columns, reading.batch_bytes)
    coded = _as_dictionaries(coded, schema, metadata, columns)
    skipped = range(row_groups[0] if row_groups else 0)
    first = sum(metadata.row_group(group).num_rows for group in skipped)
    rows = rows_for(reading.batch_bytes, row_bytes)

    def decode(groups: list[int]) -> Iterator[Any]:
        with parquet.ParquetFile(
            source,
            metadata=metadata,
            read_dictionary=coded,
            # Without these two options, whole column chunks are held in memory.
            pre_buffer=False,
            buffer_size=2**20,
            page_checksum_verification=True,
        ) as reader:
            yield from reader.iter_batches(rows, groups, columns, use_threads=False)

    sizes = [metadata.row_group(group).num_rows for group in groups]
    starts = dict(zip(groups, itertools.accumulate(sizes, initial=0), strict=False))
    tasks = [list(own) for _, own in itertools.groupby(groups, lambda at: starts[at] * 2 // rows)]
    # Each thread holds what it has decoded, and together they may hold a batch's worth.
    task_bytes = (max(sizes, default=0) + rows // 2) * max(row_bytes, 1)
    threads = min(_core.threads(), len(tasks), int(reading.batch_bytes // task_bytes))
    for table in (
        _in_parallel(decode, tasks, threads) if path and threads > 1 else decode([*groups])
    ):
        place, progress = row_place(first, file.name), (first + len(table)) / metadata.num_rows
        yield from table_batches(table, file, wanted, reading, place, progress)
        first += len(table)


def _in_parallel(
    decode: Callable[[Any], Iterator[Any]], tasks: list[Any], threads: int
) -> Iterator[Any]:
    """The tables of each task, in order."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads) as pool:
        started = (pool.submit(lambda own: [*decode(own)], task) for task in tasks)
        running: Any = collections.deque(itertools.islice(started, threads))
        while running:
            tables = running.popleft().result()
            running.extend(itertools.islice(started, 1))
            yield from tables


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


def _as_dictionaries(coded: list[str], schema: Any, metadata: Any, columns: list[str]) -> list[str]:
    """The columns to ask Arrow for as dictionaries.

    Such a column comes back unordered, so ordered categories are left out. The exception is a file
    that lacks their list: their order would then be merely that of the rows, and is better lost.
    """
    ordered = {own.name for own in schema if getattr(own.type, "ordered", False)} & {*columns}
    groups = [metadata.row_group(group) for group in range(metadata.num_row_groups * bool(ordered))]
    unlisted = [
        leaf.path
        for index, leaf in enumerate(metadata.schema)
        if leaf.path in ordered
        and not all(own.column(index).has_dictionary_page for own in groups if own.num_rows)
    ]
    return [name for name in coded if name not in ordered] + unlisted


def _has_small_dictionary(chunk: Any, batch_bytes: int) -> bool:
    """Whether a column chunk is cheap to read as a dictionary.

    A reader keeps the chunk's whole dictionary, and adds to it any text that was stored plain.
    """
    is_delta = any(encoding.startswith("DELTA") for encoding in chunk.encodings)
    # An index takes less than three bytes, so the rest is text.
    text_bytes = chunk.total_uncompressed_size - 3 * chunk.num_values
    is_small = text_bytes <= max(batch_bytes // 4, MIN_DICTIONARY_BYTES)
    return bool(chunk.has_dictionary_page and is_small and not is_delta)
