"""The forms that an input takes on its way to a kernel, besides a plain NumPy array."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .. import _core
from .._errors import BadValueError, InputError, InputTypeError
from .._types import Array

# NumPy has no bfloat16. A float32 holds each such value exactly, and this dtype records its origin.
BFLOAT16 = np.dtype(np.float32, metadata={"bfloat16": True})


def is_bfloat16(dtype: np.dtype[Any]) -> bool:
    return dtype.metadata == BFLOAT16.metadata


class Chunks(tuple[Array, ...]):
    """Vectors of one dtype that make up one column. The kernels read them where they lie."""

    ndim = 1

    @property
    def shape(self) -> tuple[int]:
        return (sum(map(len, self)),)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self[0].dtype

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.concatenate(tuple(self), dtype=dtype)


class Tensor(tuple[Array]):
    """An array of three or more axes, as a matrix whose columns lie along the last. The engine
    reads it where it lies."""

    ndim = 2

    @property
    def shape(self) -> tuple[int, int]:
        return math.prod(self[0].shape[:-1]), self[0].shape[-1]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self[0].dtype

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[0].reshape(self.shape), dtype)


def as_matrix(array: Array) -> Array | Tensor:
    """Views an array as a matrix whose columns are its last axis, without a copy."""
    tensor = Tensor([array])
    return np.asarray(tensor) if array.ndim <= 2 or array.flags.c_contiguous else tensor


def chunked(parts: list[Array]) -> Array | Chunks:
    parts = [part for part in parts if len(part)] or parts[:1]
    return parts[0] if len(parts) == 1 else Chunks(parts)


def parts_of(numbers: Array | Chunks | Tensor) -> Sequence[Array]:
    return numbers if isinstance(numbers, Chunks) else [np.asarray(numbers)]


class Coded(NamedTuple):
    """Labels given as positions in `names`. A name of None, or a negative code, is missing."""

    codes: Array | Chunks
    names: list[Any]


Form = Array | Chunks | Tensor | Coded
# A form, and a mask of the rows that its container marks as null, if it marks any.
Adapted = tuple[Form, Array | None]


def array_of(items: Sequence[Any]) -> Array:
    """Converts as `np.asarray` does, but never turns numbers to text or rounds large integers."""
    if type(items) is list and (numbers := _core.plain_numbers(items)) is not None:
        return numbers
    array = np.asarray(items)
    if array.dtype.kind == "U":
        return np.asarray(items, object)
    # NumPy makes floats of integers that lie on both sides of 2**63.
    if array.dtype == np.float64 and array.size and array.max() >= 2**63:
        objects = np.asarray(items, object)
        if all(isinstance(item, int | np.integer) for item in objects.flat):
            return objects.astype(np.uint64) if array.min() >= 0 else objects
    return array


def times_of(times: Array) -> list[Any]:
    """The times as Python objects, except for those that Python cannot hold.

    Python's times stop at microseconds and at the year 9999. `tolist` would give any others as bare
    integers, so they stay NumPy scalars.
    """
    coarse = times
    if np.datetime_data(times.dtype)[0] == "ns":
        coarse = times.astype(f"{times.dtype.kind}8[us]")
    found: list[Any] = coarse.tolist()
    is_lost = (coarse != times) & ~np.isnat(times)
    if int in set(map(type, found)):
        is_lost |= [type(time) is int for time in found]
    for at in np.flatnonzero(is_lost).tolist():
        found[at] = times[at]
    return found


def any_of(masks: Iterable[Array | None]) -> Array | None:
    """The rows that any of the masks marks, in any column, or None if there are none."""
    marked = [
        mask.reshape(len(mask), -1).any(1) for mask in masks if mask is not None and mask.any()
    ]
    return np.logical_or.reduce(marked) if marked else None


def gaps(form: Form, nulls: Array | None) -> Array | None:
    """A mask of the rows that are null or hold a NaN or a None, or None if there are none."""
    if isinstance(form, Coded):
        if not isinstance(form.names, list) or None not in form.names:
            return nulls
        mask = np.array([name is None for name in form.names])[np.asarray(form.codes)]
    elif form.dtype.kind in "OT":
        items = np.asarray(form)
        marks = (type(item) is not str and is_missing(item) for item in items.flat)
        mask = np.fromiter(marks, bool, items.size).reshape(items.shape)
    elif form.dtype.kind in "fcmM":
        mask = np.concatenate([np.isnan(part) for part in parts_of(form)])
    else:
        return nulls
    return any_of([nulls, mask])


def refuse_missing(argument: str, missing: Array) -> NoReturn:
    """Raise for the first row that a mask marks."""
    raise BadValueError(argument, int(missing.argmax()), None, "missing")


class Described(NamedTuple):
    """Stands in a message for a value that is better described than shown."""

    words: str

    def __repr__(self) -> str:
        return self.words


def bad_row(argument: str, row: int, found: str, rule: str) -> BadValueError:
    return BadValueError(argument, row, Described(found), rule)


def holds_bytes(argument: str) -> InputTypeError:
    return InputTypeError(argument, "holds bytes: decode the labels to text")


def first_present(items: Iterable[Any]) -> Any:
    return next((item for item in items if not is_missing(item)), None)


def is_missing(item: object) -> bool:
    """Whether an element of a list or an object array stands for no value."""
    is_nan = isinstance(item, float | np.floating | Decimal) and math.isnan(item)
    return is_nan or type(item).__name__ in ("NoneType", "NAType", "NaTType", "MaskedConstant")


def encode_strings(items: list[Any], argument: str) -> Coded:
    try:
        codes, names = _core.encode_strings(items)
    except UnicodeEncodeError as error:
        row = next(at for at, item in enumerate(items) if item == error.object)
        raise bad_row(argument, row, ascii(error.object), "text that UTF-8 can hold") from None
    if len(codes) < len(items):
        item = items[len(codes)]
        raise BadValueError(
            argument, len(codes), item, "missing" if is_missing(item) else "not text"
        )
    return Coded(codes, names)


def encode_fixed_width(text: Array) -> Coded:
    """Gives a code to each distinct text in an array of NumPy's `U` dtype."""
    text = np.ascontiguousarray(text, text.dtype if text.itemsize else "U1")
    codes, records = _core.encode_records(text.view(np.uint8), text.itemsize)
    return Coded(codes, records.view(text.dtype).tolist())


def is_one_column(values: Any) -> bool:
    return values.shape[1:] in ((), (1,))


def require_one_column(values: Any, argument: str) -> Any:
    if not is_one_column(values):
        raise InputError(argument, f"must be one column, not {values.shape}")
    return values
