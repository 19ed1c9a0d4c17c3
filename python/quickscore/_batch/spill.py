"""Pieces of scored rows on disk."""

import contextlib
import errno
import os
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .ranges import Piece, size


class Run(NamedTuple):
    """Rows in a spill file: for each column, its dtype and where it starts."""

    rows: int
    columns: dict[str, tuple[np.dtype[Any], int]]


class SpillFile:
    """A file that only this user can read. It has no name, so the system removes it when it is
    closed or the process ends, however that happens.

    A forked child shares the file, and its position, with its parent. So only the `owner` writes,
    and reading leaves the position alone. Threads take turns, under their evaluator's lock.
    """

    def __init__(self, folder: str | None) -> None:
        self.folder, self.end, self.owner = folder or tempfile.gettempdir(), 0, os.getpid()
        with self._explained():
            self._file = tempfile.TemporaryFile(buffering=0, prefix="quickscore-", dir=self.folder)  # noqa: SIM115
        self.close = weakref.finalize(self, self._file.close)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            advice = "Choose another folder with spill_dir=, or raise memory_limit="
            raise OSError(
                error.errno, f"cannot spill scores to {self.folder}: {error.strerror}. {advice}"
            ) from None

    def write(self, pieces: Sequence[Piece], dtype: np.dtype[Any]) -> Run:
        """Appends pieces as one run, with scores of a dtype. A failure leaves earlier runs
        whole."""
        columns = {}
        with self._explained():
            self._file.seek(self.end)
            for name, first in pieces[0].items():
                columns[name] = dtype if name == "scores" else first.dtype, self._file.tell()
                for piece in pieces:
                    unwritten = (
                        np.ascontiguousarray(piece[name], columns[name][0]).view(np.uint8).data
                    )
                    while unwritten:
                        unwritten = unwritten[self._file.write(unwritten) :]
            self.end = self._file.tell()
        return Run(sum(map(size, pieces)), columns)

    def read(self, stretches: Sequence[tuple[Run, int, int]]) -> Piece:
        """Rows from start to end of some runs that share their dtypes, as one piece."""
        rows = sum(end - start for _, start, end in stretches)
        piece = {
            name: np.empty(rows, dtype) for name, (dtype, _) in stretches[0][0].columns.items()
        }
        with self._explained():
            for name, column in piece.items():
                unread = column.view(np.uint8).data
                for run, start, end in stretches:
                    length = (end - start) * column.itemsize
                    self._fill(unread[:length], run.columns[name][1] + start * column.itemsize)
                    unread = unread[length:]
        return piece

    def _fill(self, buffer: memoryview, position: int) -> None:
        while buffer:
            if hasattr(os, "preadv"):
                # macOS refuses a read of 2 GiB or more.
                count = os.preadv(self._file.fileno(), [buffer[: 2**30]], position)
            else:
                self._file.seek(position)
                count = self._file.readinto(buffer)
            if not count:
                raise OSError(errno.EIO, "the spill file ended early")
            buffer, position = buffer[count:], position + count
