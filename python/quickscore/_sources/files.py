"""Finds files, and reads each by what its first bytes say it is."""

import contextlib
import glob
import importlib
import io
import os
import queue
import re
import sys
import threading
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import numpy as np

from .._errors import InputError, import_extra
from .._input.forms import Coded
from .._types import Array
from .batch import Batch, Slot, column_names, find_column, loosely, row_place
from .tables import Reading, table_column, table_names
from .text import cells_as, read_text

# Rows read from a file at a time: enough to hide the cost of a batch, and few enough to stay in
# cache.
FILE_ROWS = 2**20
# In a folder, these describe the data rather than hold it.
NOT_DATA = (".md", ".json", ".yaml", ".yml", ".crc", ".log", ".html", ".png", ".py", ".ipynb")
DECOMPRESSORS = {
    b"\x1f\x8b": "gzip",
    b"BZh": "bz2",
    b"\xfd7zXZ": "lzma",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x04\x22\x4d\x18": "lz4",
}


class File(NamedTuple):
    path: str
    # Columns that the folder names give, as in country=FR/part-0.parquet.
    keys: dict[str, Any]

    @property
    def name(self) -> str:
        return (
            "standard input"
            if self.path == "-"
            else self.path
            if self.path.isprintable()
            else repr(self.path)
        )


def find_files(data: Any) -> list[File]:
    paths: dict[str, str] = {}
    for given in map(os.fspath, data if isinstance(data, list | tuple) else [data]):
        given = os.path.expanduser(given)
        found = (
            [given]
            if given == "-" or os.path.exists(given)
            else sorted(glob.glob(given, recursive=True))
        )
        found = [
            file for path in found for file in (_in_folder(path) if os.path.isdir(path) else [path])
        ]
        if not found:
            raise FileNotFoundError(f"there is no data file at {given}")
        # A file that two patterns match is still read once.
        paths |= {os.path.abspath(path): path for path in found}
    keys = [_folder_keys(path) for path in paths.values()]
    # Folder names are text, but a key that is a plain number everywhere was one when written.
    for name in {name for found in keys for name in found}:
        keyed = [known for known in keys if known.get(name) is not None]
        if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", known[name]) for known in keyed):
            for known in keyed:
                known[name] = int(known[name])
    return list(map(File, paths.values(), keys))


def _in_folder(folder: str) -> Iterator[str]:
    for name in sorted(os.listdir(folder)):
        path = os.path.join(folder, name)
        if not name.startswith((".", "_")) and not name.lower().endswith(NOT_DATA):
            yield from _in_folder(path) if os.path.isdir(path) else [path]


def _folder_keys(path: str) -> dict[str, Any]:
    pairs = [
        part.split("=", 1)
        for part in os.path.dirname(path).replace(os.sep, "/").split("/")
        if "=" in part
    ]
    if not pairs:
        return {}
    from urllib.parse import unquote

    return {
        unquote(name): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for name, value in pairs
    }


def read_files(data: Any, wanted: dict[Slot, Any], reading: Reading) -> Iterator[Batch]:
    files = find_files(data)
    sizes = [0 if file.path == "-" else os.path.getsize(file.path) for file in files]

    def batches() -> Iterator[Batch]:
        done, total = 0, sum(sizes)
        for file, size in zip(files, sizes, strict=True):
            for batch in read_file(file, wanted, reading):
                batch.progress = (
                    None
                    if batch.progress is None or not size
                    else (done + batch.progress * size) / total
                )
                yield batch
            done += size

    # A pipe may never answer, and small files are read before a thread would start.
    return _read_ahead(batches()) if min(sizes) > 0 and sum(sizes) > 2**22 else batches()


def _read_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Reads the next batch while the last is being scored."""
    ready: queue.Queue[Any] = queue.Queue(1)
    stopped = threading.Event()

    def work() -> None:
        try:
            for batch in batches:
                ready.put(batch)
                if stopped.is_set():
                    return
            ready.put(None)
        except BaseException as error:
            ready.put(error)

    reader = threading.Thread(target=work, daemon=True)
    reader.start()
    try:
        while (item := ready.get()) is not None:
            if isinstance(item, BaseException):
                raise item
            yield item
    finally:
        stopped.set()
        while reader.is_alive():
            with contextlib.suppress(queue.Empty):
                ready.get_nowait()
            reader.join(0.01)


def read_file(
    file: File, wanted: dict[Slot, Any], reading: Reading, row_groups: list[int] | None = None
) -> Iterator[Batch]:
    """The batches of one file, or of some row groups of a Parquet file."""
    keys = {loosely(name): value for name, value in file.keys.items()}
    inside = {
        slot: name
        for slot, name in wanted.items()
        if loosely(name) not in keys or slot[0] not in ("by", "cluster", "y_true")
    }
    with open(
        sys.stdin.fileno() if file.path == "-" else file.path, "rb", closefd=file.path != "-"
    ) as stream:
        try:
            for batch in _read_stream(stream, file, inside, reading, row_groups):
                for slot, name in wanted.items():
                    if slot not in inside:
                        key = Coded(np.zeros(batch.rows, np.uint8), [keys[loosely(name)]])
                        batch.columns[slot] = (
                            cells_as("label", key, "y_true")
                            if slot[0] == "y_true" and isinstance(key.names[0], str)
                            else key
                        )
                batch.columns = {slot: batch.columns[slot] for slot in wanted}
                batch.names = column_names(wanted)
                yield batch
        except (InputError, ImportError, MemoryError):
            raise
        except Exception as error:
            # Each decoder has its own classes for a file that is cut short or corrupt.
            raise InputError(
                file.name, f"cannot be read: {repr(str(error).strip())[1:-1]}"
            ) from error


def _read_stream(
    stream: io.BufferedReader,
    file: File,
    wanted: dict[Slot, Any],
    reading: Reading,
    row_groups: list[int] | None,
) -> Iterator[Batch]:
    start, rows = stream.peek(8)[:8], min(reading.batch_rows, FILE_ROWS)
    size = os.fstat(stream.fileno()).st_size if stream.seekable() else 0
    with contextlib.ExitStack() as stack:
        if (
            start.startswith((b"PAR1", b"ARROW1", b"\x93NUMPY", b"PK\x03\x04"))
            and not stream.seekable()
        ):
            stream = _seekable_copy(stream, stack)
        if start.startswith(b"PAR1"):
            yield from _read_parquet(stream, file, wanted, rows, row_groups)
        elif start.startswith((b"ARROW1", b"\xff\xff\xff\xff")):
            yield from _read_arrow(stream, file, wanted, start.startswith(b"ARROW1"))
        elif start.startswith(b"\x93NUMPY"):
            yield from _read_npy(stream, file, wanted, rows)
        else:
            for batch in read_text(
                stack.enter_context(_decompressed(stream, start, file)), file.name, wanted, reading
            ):
                batch.progress = stream.tell() / size if size else None
                yield batch


def _seekable_copy(stream: IO[bytes], stack: contextlib.ExitStack) -> Any:
    import shutil
    import tempfile

    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy


def _decompressed(stream: IO[bytes], start: bytes, file: File) -> Any:
    if start.startswith(b"PK\x03\x04"):
        import zipfile

        archive = zipfile.ZipFile(stream)
        members = [
            name
            for name in archive.namelist()
            if not name.endswith("/") and not name.startswith("__MACOSX")
        ]
        if len(members) != 1:
            raise InputError(
                file.name, "is a workbook or an archive of several files: save the table as CSV"
            )
        return archive.open(members[0])
    codec = next((name for magic, name in DECOMPRESSORS.items() if start.startswith(magic)), None)
    if codec in ("zstd", "lz4"):
        return import_extra("pyarrow", "files").CompressedInputStream(stream, codec)
    return importlib.import_module(codec).open(stream) if codec else contextlib.nullcontext(stream)


def _batch_of(
    table: Any, file: File, wanted: dict[Slot, Any], first: int, progress: float | None
) -> Batch:
    columns = {slot: table_column(table, name, file.name) for slot, name in wanted.items()}
    return Batch(columns, len(table), row_place(first, file.name), {}, progress=progress)


def _read_parquet(
    stream: IO[bytes], file: File, wanted: dict[Slot, Any], rows: int, row_groups: list[int] | None
) -> Iterator[Batch]:
    parquet = import_extra("pyarrow.parquet", "files")
    source = file.path if os.path.isfile(file.path) and file.path != "-" else stream
    # Without both of these, whole column chunks are held in memory.
    with parquet.ParquetFile(source, pre_buffer=False, buffer_size=2**20) as reader:
        names, metadata = reader.schema_arrow.names, reader.metadata
        columns = list(
            dict.fromkeys(names[find_column(name, names, file.name)] for name in wanted.values())
        )
        first = sum(
            metadata.row_group(group).num_rows
            for group in range(row_groups[0] if row_groups else 0)
        )
        for table in reader.iter_batches(rows, row_groups, columns, use_threads=False):
            yield _batch_of(table, file, wanted, first, (first + len(table)) / metadata.num_rows)
            first += len(table)


def _read_arrow(
    stream: IO[bytes], file: File, wanted: dict[Slot, Any], has_footer: bool
) -> Iterator[Batch]:
    ipc = import_extra("pyarrow.ipc", "files")
    if has_footer:
        names = ipc.open_file(stream).schema.names
        fields = sorted({find_column(name, names, file.name) for name in wanted.values()})
        reader = ipc.open_file(stream, options=ipc.IpcReadOptions(included_fields=fields))
        count = reader.num_record_batches
        tables = ((reader.get_batch(index), (index + 1) / count) for index in range(count))
    else:
        tables = ((table, None) for table in ipc.open_stream(stream))
    first = 0
    for table, progress in tables:
        table.validate(full=True)
        yield _batch_of(table, file, wanted, first, progress)
        first += len(table)


def load_npy(path: str) -> Array:
    try:
        return np.load(path, mmap_mode="r")  # type: ignore[no-any-return]
    except (ValueError, EOFError) as error:
        raise InputError(path, f"cannot be read: {error}") from error


def _read_npy(stream: IO[bytes], file: File, wanted: dict[Slot, Any], rows: int) -> Iterator[Batch]:
    formats = np.lib.format
    read_header = (
        formats.read_array_header_1_0
        if formats.read_magic(stream) == (1, 0)
        else formats.read_array_header_2_0
    )
    shape, fortran_order, dtype = read_header(stream)
    offset = stream.tell()
    if dtype.hasobject or not table_names(np.empty((0, *shape[1:]), dtype)):
        raise InputError(
            file.name,
            "must hold a matrix or records of numbers or text; a single column goes in y_true= "
            "or y_score=",
        )
    for first in range(0, shape[0], rows):
        # Mapped anew each time, so that the pages already read do not count as memory in use.
        table = np.memmap(stream, dtype, "r", offset, shape, "F" if fortran_order else "C")
        yield _batch_of(
            np.asarray(table[first : first + rows]),
            file,
            wanted,
            first,
            min(1, (first + rows) / shape[0]),
        )
