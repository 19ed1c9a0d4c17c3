"""Results as an Arrow table."""

import contextlib
from typing import Any

import numpy as np

from .._errors import import_extra
from .results import Results

# How the engine tags the keys that it packs.
INTEGER, TEXT = b"\1", b"\2"


def as_arrow(columns: dict[str, Any]) -> Any:
    arrow = import_extra("pyarrow", "files")

    def array(values: Any) -> Any:
        """Group keys that no one Arrow type holds become text."""
        if isinstance(values, arrow.Array):
            return values
        for kind in None, arrow.uint64():
            with contextlib.suppress(arrow.ArrowException, OverflowError, TypeError, ValueError):
                return arrow.array(values, kind)
        return arrow.array([None if value is None else str(value) for value in values])

    return arrow.Table.from_arrays(list(map(array, columns.values())), list(columns))


def key_columns(groups: Results) -> tuple[Any, dict[str, Any]]:
    """The scope and the keys, after a row for all of the data. Integers and text go to Arrow as
    they lie, without becoming Python objects."""
    arrow, count, by = import_extra("pyarrow", "files"), len(groups.rows), {}

    def array(kind: Any, *buffers: Any) -> Any:
        return arrow.Array.from_buffers(kind, count + 1, list(map(arrow.py_buffer, buffers)))

    valid = b"\xff" * (count // 8)
    for (name, kind), packed in zip(groups.keys.types.items(), groups.keys.packed, strict=True):
        tags, numbers, text = packed
        if kind.kinds == {"numbers"} and tags.tobytes() == INTEGER * count:
            by[name] = array(arrow.int64(), b"\xfe" + valid, np.concatenate([[0], numbers]))
        elif tags.tobytes() == TEXT * count and len(text) < 2**31:
            ends = np.concatenate([[0, 0], numbers]).astype(np.int32)
            by[name] = array(arrow.string(), b"\xfe" + valid, ends, text)
        else:
            by[name] = [None, *groups.by[name]]
    ends = np.arange(-2, 5 * count + 4, 5, dtype=np.int32)
    ends[0] = 0
    return array(arrow.string(), b"\xff" + valid, ends, b"all" + b"group" * count), by
