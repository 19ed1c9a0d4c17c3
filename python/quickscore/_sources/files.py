"""Reads files, each by what its first bytes say it is."""

import contextlib
import dataclasses
import functools
import os
import queue
import threading
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np

from .._core import ArrowColumn
from .._errors import InputError
from .._input.containers import adapt, is_nested
from .._input.forms import Coded
from .._meaning.spelling import label_of
from . import pipes, streams
from .batch import LABEL_ROLES, Batch, Slot, column_names, find_column, periods_among, row_place
from .binary import read_arrow, read_npy
from .formats import format_of
from .marks import Marks, MarksInDoubt
from .parquet import read_parquet
from .paths import File, can_reopen, find_files
from .reading import Reading
from .text import read_text

NEED_TO_SEEK = "zip", "workbook", "parquet", "arrow", "npy"
# As in a gzip of a zip of a workbook. Any more are a bomb or a mistake.
MAX_LAYERS = 3


def read_files(data: Any, wanted: dict[Slot, Any], reading: Reading) -> Iterator[Batch]:
    found = find_files(data)
    files = found.files
    sizes = [0 if file.path == "-" else os.path.getsize(file.path) for file in files]
    has_pipe = not all(can_reopen(file.path) for file in files)
    if reading.marks and not has_pipe:
        reading.marks.look_ahead = functools.partial(notice_labels, files, wanted, reading)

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
        reading.require_used()
        yield Batch({}, 0, row_place(0), {}, files=found.tally())

    # A pipe may never answer, and small files are read before a thread would start.
    return batches() if has_pipe or sum(sizes) <= 2**22 else _read_ahead(batches())


def notice_labels(
    files: Iterable[File], wanted: dict[Slot, Any], reading: Reading, marks: Marks
) -> None:
    """Shows `marks` the labels of the files, for as long as they could matter."""
    reading = dataclasses.replace(reading, marks=None)
    for file in files:
        with contextlib.closing(read_file(file, wanted, reading)) as batches:  # type: ignore[type-var]
            for batch in batches:
                for (role, _), column in batch.columns.items():
                    if batch.rows and role in LABEL_ROLES and not is_nested(column):
                        marks.notice(_text_labels(column))
                if marks.is_settled() or reading.regression:
                    return


def _text_labels(column: Any) -> Iterable[Any]:
    form = adapt(column, "y_true")[0]
    if isinstance(form, Coded):
        return form.names
    return set(np.asarray(form).flat) if form.dtype.kind in "UO" else ()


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
    with contextlib.ExitStack() as stack:
        stream = stack.enter_context(pipes.opened(file.path))
        stamp = streams.stamp_of(stream) if streams.is_regular(stream) else None
        try:
            for batch in _read_stream(stream, stack, file, wanted, reading, row_groups):
                outside = {slot: own for slot, own in wanted.items() if slot not in batch.columns}
                batch.periods = {**batch.periods, **periods_among(outside, file.keys)}
                batch.columns = {
                    slot: _key_column(file, name, slot[0], batch)
                    if slot in outside
                    else batch.columns[slot]
                    for slot, name in wanted.items()
                }
                batch.names = {**batch.names, **column_names(wanted)}
                yield batch
        except Exception as error:
            if stamp:
                streams.require_unchanged(stream, stamp, file.name)
            if isinstance(error, InputError | ImportError | MemoryError | MarksInDoubt):
                raise
            # Each decoder has its own classes for a file that is cut short or corrupt.
            cause = repr(str(error).strip())[1:-1]
            raise InputError(file.name, f"cannot be read: {cause}") from error
        if stamp:
            streams.require_unchanged(stream, stamp, file.name)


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
    """Whether a file's own type for the column is text, as opposed to cells of a text file."""
    if isinstance(column, np.ndarray):
        return bool(column.dtype.kind == "U")
    return isinstance(column, ArrowColumn) and column.is_text


def _read_stream(
    raw: IO[bytes],
    stack: contextlib.ExitStack,
    file: File,
    wanted: dict[Slot, Any],
    reading: Reading,
    row_groups: list[int] | None,
) -> Iterator[Batch]:
    kind, stream = _unpacked(raw, stack, file)
    if kind == "parquet":
        path = file.path if stream is raw and file.path != "-" else None
        yield from read_parquet(stream, path, file, wanted, reading, row_groups)
    elif kind in ("arrow", "arrow stream"):
        yield from read_arrow(stream, file, wanted, reading, has_footer=kind == "arrow")
    elif kind == "npy":
        yield from read_npy(stream, file, wanted, reading)
    elif kind == "workbook":
        from .workbook import read_workbook

        yield from read_workbook(stream, file, wanted, reading)
    elif kind != "nothing":
        from .json_rows import read_json

        size = streams.stamp_of(raw)[0] if streams.is_regular(raw) else 0
        for batch in (read_json if kind == "json" else read_text)(stream, file, wanted, reading):
            batch.progress = raw.tell() / size if size else None
            yield batch


def _unpacked(raw: IO[bytes], stack: contextlib.ExitStack, file: File) -> tuple[str, IO[bytes]]:
    """The format inside any compression, and its bytes."""
    stream, can_seek = raw, streams.is_regular(raw)
    for layer in range(MAX_LAYERS + 1):
        head, stream = streams.with_head(stream, can_seek)
        # Spark compresses even a part that has no rows.
        kind = format_of(head, file.path, file.name) if head or not layer else "nothing"
        if kind in NEED_TO_SEEK and not can_seek:
            stream = streams.seekable_copy(stream, stack)
        if kind == "zip":
            if (member := streams.only_member(stream, file)) is None:
                return "workbook", stream
            stream = stack.enter_context(member)
        elif kind in streams.CODECS:
            stream = stack.enter_context(streams.decompressed(stream, kind))
        else:
            return kind, stream
        can_seek = False
    raise InputError(file.name, f"is compressed more than {MAX_LAYERS} times over")
