"""Reads files, each by what its first bytes say it is."""

import contextlib
import importlib
import io
import os
import queue
import sys
import threading
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from .._core import ArrowColumn
from .._errors import InputError, import_extra
from .._input.forms import Coded
from .._meaning.spelling import label_of
from .batch import LABEL_ROLES, Batch, Slot, column_names, find_column
from .binary import read_arrow, read_npy, read_parquet
from .paths import File, find_files
from .tables import Reading
from .text import read_text

PARQUET, ARROW, ARROW_STREAM, NPY = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff", b"\x93NUMPY"
ZIP = b"PK\x03\x04"
CODECS = {
    b"\x1f\x8b": "gzip",
    b"BZh": "bz2",
    b"\xfd7zXZ": "lzma",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x04\x22\x4d\x18": "lz4",
    ZIP: "zip",
}


def read_files(data: Any, wanted: dict[Slot, Any], reading: Reading) -> Iterator[Batch]:
    files = find_files(data)
    sizes = [0 if file.path == "-" else os.path.getsize(file.path) for file in files]

    def batches() -> Iterator[Batch]:
        done, total, has_text = 0, sum(sizes), False
        for file, size in zip(files, sizes, strict=True):
            for batch in read_file(file, wanted, reading):
                batch.progress = (
                    None
                    if batch.progress is None or not size
                    else (done + batch.progress * size) / total
                )
                has_text |= batch.from_text
                yield batch
            done += size
        reading.require_text(has_text)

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
    is_path = file.path != "-"
    with contextlib.ExitStack() as stack:
        stream = stack.enter_context(
            open(file.path if is_path else sys.stdin.fileno(), "rb", closefd=is_path)
        )
        try:
            for batch in _read_stream(stream, stack, file, wanted, reading, row_groups):
                batch.columns = {
                    slot: batch.columns[slot]
                    if slot in batch.columns
                    else _key_column(file, name, slot[0], batch)
                    for slot, name in wanted.items()
                }
                batch.names = column_names(wanted)
                yield batch
        except (InputError, ImportError, MemoryError):
            raise
        except Exception as error:
            # Each decoder has its own classes for a file that is cut short or corrupt.
            raise InputError(
                file.name, f"cannot be read: {repr(str(error).strip())[1:-1]}"
            ) from error


def _key_column(file: File, name: Any, role: str, batch: Batch) -> Any:
    """A column that a folder's name gives."""
    key = list(file.keys.values())[find_column(name, list(file.keys), file.name)]
    if role in LABEL_ROLES and key is not None:
        # It must meet the labels in the file, where "1" and "yes" may be stored as text.
        others = (batch.columns.get((other, None)) for other in LABEL_ROLES)
        key = str(key) if any(map(_is_stored_text, others)) else label_of(str(key))
    if type(key) is int and role != "by":
        return np.full(batch.rows, key)
    return Coded(np.zeros(batch.rows, np.uint8), [key])


def _is_stored_text(column: Any) -> bool:
    if isinstance(column, np.ndarray):
        return bool(column.dtype.kind == "U")
    return isinstance(column, ArrowColumn) and column.is_text


def _read_stream(
    raw: io.BufferedReader,
    stack: contextlib.ExitStack,
    file: File,
    wanted: dict[Slot, Any],
    reading: Reading,
    row_groups: list[int] | None,
) -> Iterator[Batch]:
    start = raw.peek(8)[:8]
    stream: Any = raw
    if codec := next((name for magic, name in CODECS.items() if start.startswith(magic)), None):
        stream = stack.enter_context(io.BufferedReader(_decompressed(raw, codec, stack, file)))
        start = stream.peek(8)[:8]
    if start.startswith((PARQUET, ARROW, NPY)) and (codec or not raw.seekable()):
        stream = _seekable_copy(stream, stack)

    if start.startswith(PARQUET):
        # Arrow reads faster through its own files than through Python's.
        source = file.path if stream is raw and file.path != "-" else stream
        yield from read_parquet(source, file, wanted, reading, row_groups)
    elif start.startswith((ARROW, ARROW_STREAM)):
        yield from read_arrow(stream, file, wanted, reading, start.startswith(ARROW))
    elif start.startswith(NPY):
        yield from read_npy(stream, file, wanted, reading)
    else:
        size = os.fstat(raw.fileno()).st_size if raw.seekable() else 0
        for batch in read_text(stream, file, wanted, reading):
            batch.progress = raw.tell() / size if size else None
            yield batch


def _seekable_copy(stream: IO[bytes], stack: contextlib.ExitStack) -> IO[bytes]:
    import shutil
    import tempfile

    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy


def _decompressed(stream: IO[bytes], codec: str, stack: contextlib.ExitStack, file: File) -> Any:
    if codec in ("zstd", "lz4"):
        return import_extra("pyarrow", "files").CompressedInputStream(stream, codec)
    if codec != "zip":
        return importlib.import_module(codec).open(stream)
    import zipfile

    archive = zipfile.ZipFile(stream if stream.seekable() else _seekable_copy(stream, stack))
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
