"""Reads a column of group keys as integers, and keeps the type of each key."""

import datetime
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._errors import BadValueError, InputTypeError
from .._input.containers import adapt, declared_order, hold, library
from .._input.forms import (
    Chunks,
    Coded,
    Form,
    Tensor,
    encode_fixed_width,
    encode_strings,
    gaps,
    parts_of,
    refuse_missing,
    require_one_column,
    times_of,
)
from .._meaning.keys import KeyType, observe_keys
from .._types import Array

NUMBERS = frozenset({"numbers"})


class Keys(NamedTuple):
    # The keys themselves if `levels` is None, and else their positions in it.
    codes: Array | Chunks
    # Levels may repeat or be unused. A level of None, or a negative code, is the missing key.
    levels: _core.Texts | list[Any] | None
    type: KeyType


def read_keys(values: Any, argument: str, allow_missing: bool) -> Keys:
    """With `allow_missing`, the rows that lack a key make the group None."""
    values = hold(values, argument) if library(values) else values
    form, missing = adapt(values, argument, as_keys=True)
    return keys_of(form, missing, declared_order(values, argument), argument, allow_missing)


def keys_of(
    form: Form, missing: Array | None, order: Any, argument: str, allow_missing: bool
) -> Keys:
    if not isinstance(form, Coded):
        require_one_column(form, argument)
        form = form if isinstance(form, Chunks) else np.asarray(form).reshape(-1)
        if missing is None and _are_small_integers(form):
            return Keys(form, None, KeyType(NUMBERS, None if order is None else tuple(order)))
    missing = gaps(form, missing)
    if missing is not None and not allow_missing:
        refuse_missing(argument, missing)
    assert not isinstance(form, Tensor)
    codes, levels = form if isinstance(form, Coded) else _encoded(form, missing, argument)
    if missing is not None:
        codes = np.where(missing, np.int32(-1), codes)
    # One text stands for them all.
    shown = [""][: len(levels)] if isinstance(levels, _core.Texts) else levels
    kind = observe_keys(shown, argument, order)
    if isinstance(levels, list) and any(name.startswith("times in") for name in kind.kinds):
        levels = list(map(_unambiguous, levels))
    return Keys(codes, levels, kind)


def _unambiguous(time: Any) -> Any:
    """When the clocks go back an hour repeats, and Python takes the two for equal."""
    is_repeated = type(time) is datetime.datetime and time.fold
    return time.astimezone(datetime.timezone(time.utcoffset())) if is_repeated else time


def _are_small_integers(form: Array | Chunks) -> bool:
    """The kernels read keys as signed 64-bit integers."""
    if form.dtype.kind == "u" and form.dtype.itemsize == 8:
        return all(part.max(initial=0) < 2**63 for part in parts_of(form))
    return form.dtype.kind in "iu"


def _encoded(form: Array | Chunks, missing: Array | None, argument: str) -> Coded:
    array = np.asarray(form)
    if not len(array) or (missing is not None and missing.all()):
        return Coded(np.zeros(len(array), np.int32), [])
    if array.dtype.kind == "f":
        is_infinite = np.isinf(array) & (missing is None or ~missing)
        if is_infinite[row := int(is_infinite.argmax())]:
            raise BadValueError(argument, row, float(array[row]), "not finite")
    if missing is not None:
        # A key that does occur stands in for the missing ones, so that they add no level.
        array = np.where(missing, array[[missing.argmin()]], array)
    if array.dtype.kind in "biufmM" and array.itemsize <= 8:
        return _encoded_numbers(array)
    if array.dtype.kind == "U":
        return encode_fixed_width(array)
    items = array.tolist()
    if isinstance(items[0], str):
        return encode_strings(items, argument)
    try:
        code_of = {item: code for code, item in enumerate(dict.fromkeys(items))}
    except TypeError as error:
        raise InputTypeError(argument, f"holds values that cannot name a group ({error})") from None
    levels = [item.item() if isinstance(item, np.bool_ | np.floating) else item for item in code_of]
    return Coded(np.fromiter(map(code_of.__getitem__, items), np.int32, len(items)), levels)


def _encoded_numbers(array: Array) -> Coded:
    if array.dtype.kind == "f":
        array = array.astype(np.float64) + 0.0  # which folds -0.0 into 0.0
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.itemsize < 8:
        codes, levels = _core.factorize(array)
        return Coded(codes, levels.astype(array.dtype).tolist())
    codes, bits = _core.factorize(array.view(np.int64))
    levels = bits.view(array.dtype)
    return Coded(codes, times_of(levels) if array.dtype.kind in "mM" else levels.tolist())
