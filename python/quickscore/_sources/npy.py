"""NumPy's .npy files, read some rows at a time.

They are not mapped into memory, since the process would be killed if one were cut meanwhile.
"""

import ast
import math
from typing import IO, Any

import numpy as np

from .._errors import InputError
from .._types import Array
from .streams import require_unchanged, stamp_of

MAX_HEADER_BYTES = 2**20


class NpyArray:
    """An array in a file, which is read by slicing. Without a stream, each slice opens it anew."""

    def __init__(self, path: str, stream: IO[bytes] | None = None) -> None:
        self.path, self.stream = path, stream
        try:
            self._read_header()
        except (ValueError, SyntaxError, LookupError, TypeError) as error:
            raise InputError(path, f"cannot be read: {error}") from error

    def _read_header(self) -> None:
        """NumPy has no public reader for the header of version 3."""
        with self._opened() as stream:
            major, _ = np.lib.format.read_magic(stream)
            size = int.from_bytes(stream.read(2 if major == 1 else 4), "little")
            if size > MAX_HEADER_BYTES:
                raise ValueError("its header is too long")
            header = ast.literal_eval(stream.read(size).decode("utf-8" if major > 2 else "latin-1"))
            self.start, self.stamp = stream.tell(), stamp_of(stream)
        self.shape, self.is_by_column = header["shape"], header["fortran_order"]
        self.dtype = np.lib.format.descr_to_dtype(header["descr"])
        self.row_bytes = self.dtype.itemsize * math.prod(self.shape[1:])
        if self.dtype.hasobject or not self.shape:
            raise ValueError("it must hold rows of numbers or text")
        if excess := self.stamp[0] - self.start - len(self) * self.row_bytes:
            raise ValueError("it is cut short" if excess < 0 else "more follows its first array")

    def _opened(self) -> IO[bytes]:
        source = self.stream.fileno() if self.stream else self.path
        stream = open(source, "rb", buffering=0, closefd=not self.stream)  # noqa: SIM115
        stream.seek(0)
        return stream

    def __len__(self) -> int:
        return int(self.shape[0])

    def __getitem__(self, rows: slice) -> Array:
        first, end, _ = rows.indices(len(self))
        order: Any = "F" if self.is_by_column else "C"
        part = np.empty((end - first, *self.shape[1:]), self.dtype, order)
        # In Fortran order, each column's rows lie in a separate stretch of the file.
        columns = math.prod(self.shape[1:]) if self.is_by_column else 1
        stretches = part.reshape(-1, order=order).view(np.uint8).reshape(columns, -1)
        with self._opened() as stream:
            for column, stretch in enumerate(stretches):
                stream.seek(self.start + (column * len(self) + first) * (self.row_bytes // columns))
                unread = stretch.data
                while unread and (size := stream.readinto(unread)):  # type: ignore[attr-defined]
                    unread = unread[size:]
            require_unchanged(stream, self.stamp, self.path)
        return part
