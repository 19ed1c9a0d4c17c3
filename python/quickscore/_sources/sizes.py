"""How many rows make a batch of a given number of bytes."""

import math
import re
from typing import Any

import numpy as np

from .._core import ArrowColumn
from .._input.numbers import READABLE
from .npy import NpyArray

# Fewer rows would cost more in calls than they save in memory.
MIN_ROWS = 8
# This many rows hide the fixed cost of reading a batch from a file, and still stay in cache.
MAX_FILE_ROWS = 2**20
# A number on its way from a Python object: a reference in a list, and an element of an array.
OBJECT_BYTES = 16


def rows_for(batch_bytes: int, row_bytes: float) -> int:
    """The rows to read from a file or a stream at a time."""
    return min(max(int(batch_bytes // max(row_bytes, 1)), MIN_ROWS), MAX_FILE_ROWS)


def copied_bytes(column: Any, copies_all: bool) -> int:
    """About what reading a row allocates. Numbers that are read in place cost nothing."""
    if type(column) is np.ndarray and column.dtype.char in READABLE and not copies_all:
        return 0
    if isinstance(column, NpyArray):
        return column.row_bytes
    if isinstance(column, ArrowColumn):
        return column.row_bytes if copies_all or not column.is_in_place else 0
    if isinstance(column, list | tuple):
        is_matrix = len(column) and isinstance(column[0], list | tuple | np.ndarray)
        return OBJECT_BYTES * (np.size(column[0]) if is_matrix else 1)
    dtype, width = getattr(column, "dtype", None), math.prod(getattr(column, "shape", ())[1:])
    if not isinstance(dtype, np.dtype):
        return 8 * width
    if dtype.char in READABLE:
        return dtype.itemsize * width if copies_all else 0
    if dtype.hasobject and width == 1 and len(column):
        first = column.array[:1] if hasattr(column, "iloc") else column[:1]
        return copied_bytes(list(first), copies_all)
    return max(dtype.itemsize, OBJECT_BYTES) * width


def guessed_bytes(kind: Any) -> int:
    """About what a value of a Polars or pyarrow type takes. Lists are taken to be long."""
    width = getattr(kind, "size", None) or getattr(kind, "list_size", None)
    name = str(kind).lower()
    if width or re.search("list|struct|tensor|array", name):
        return 8 * (width or 1000)
    return 64 if re.match("(large_)?(string|binary)", name) else 8
