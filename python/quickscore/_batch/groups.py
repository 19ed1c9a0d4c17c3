"""The groups of a batch."""

from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._errors import BadValueError, InputError, InputTypeError
from .._input.containers import library, unwrap
from .._input.forms import Coded, encode_fixed_width, encode_strings, is_one_column, refuse_missing
from .._sources.missing import missing_rows
from .._types import Array
from .index import Index

MOST_GROUPS = 10_000_000


class Grouped(NamedTuple):
    codes: Array
    # A value for each group, or with several columns a tuple.
    keys: list[Any]

    @property
    def for_kernel(self) -> tuple[Array, int]:
        return self.codes, len(self.keys)


def group_rows(columns: dict[str, Any]) -> Grouped:
    """From columns by the name of their argument."""
    (codes, levels), *others = (_levels(values, argument) for argument, values in columns.items())
    parts = [levels]
    for more_codes, more_levels in others:
        codes, pairs = _core.factorize(
            _core.combine((codes, len(parts[0])), (more_codes, len(more_levels)))
        )
        earlier, latest = np.divmod(pairs, len(more_levels))
        parts = [*(part[earlier] for part in parts), more_levels[latest]]
    require_few_groups(len(parts[0]))
    keys = [part.tolist() for part in parts]
    return Grouped(codes, list(zip(*keys, strict=True)) if others else keys[0])


def require_few_groups(groups: int) -> None:
    if groups > MOST_GROUPS:
        raise InputError("by", f"makes more than {MOST_GROUPS:,} groups, which is the limit")


def _levels(values: Any, argument: str) -> tuple[Array, Array]:
    """A code for each row, and the distinct values that occur."""
    if library(values) and str(
        getattr(values, "type", getattr(values, "dtype", ""))
    ).lower().startswith("decimal"):
        # As floats, long identifiers would fall together.
        values = np.array(
            values.to_pylist() if hasattr(values, "to_pylist") else values.to_list(), object
        )
    form = unwrap(values, argument)
    if not isinstance(form, Coded):
        array = np.asarray(form)
        if not is_one_column(array):
            raise InputError(argument, f"must be one column, not {array.shape}")
        array = array.reshape(-1)
        if array.dtype.kind in "biufmM" and array.itemsize <= 8:
            return _number_levels(array, argument)
        form = _encode(array, argument)
    codes, used = _core.factorize(form.codes)
    levels = np.fromiter(form.names, object, len(form.names))[used]
    if None in levels:
        refuse_missing(argument, missing_rows(form))
    if len(set(levels)) < len(levels):  # An Arrow dictionary may list a value twice.
        index = Index(list(dict.fromkeys(levels)))
        codes = index.find(levels.tolist()).astype(codes.dtype)[codes]
        levels = np.fromiter(index.keys, object, len(index))
    return codes, levels


def _number_levels(array: Array, argument: str) -> tuple[Array, Array]:
    kind = array.dtype.kind
    if kind in "fmM" and (missing := missing_rows(array)) is not None:
        refuse_missing(argument, missing)
    if kind == "f":
        array = array.astype(np.float64) + 0.0  # which folds -0.0 into 0.0
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.itemsize < 8:
        codes, levels = _core.factorize(array)
        return codes, levels.astype(array.dtype)
    codes, bits = _core.factorize(array.view(np.int64))
    levels = bits.view(array.dtype)
    if kind == "f" and np.isinf(levels).any():
        row = int(np.isinf(array).argmax())
        raise BadValueError(argument, row, float(array[row]), "not finite")
    if kind in "mM" and np.datetime_data(array.dtype)[0] == "ns":
        # Python's times stop at microseconds, and NumPy would give finer ones as bare integers.
        coarse = levels.astype(f"{kind}8[us]")
        exact = np.fromiter(levels, object, len(levels))
        return codes, np.where(coarse == levels, coarse.astype(object), exact)
    return codes, levels


def _encode(array: Array, argument: str) -> Coded:
    if array.dtype.kind == "U":
        return encode_fixed_width(array)
    items = array.tolist()
    if isinstance(items[0], str):
        return encode_strings(items, argument)
    if (missing := missing_rows(array)) is not None:
        refuse_missing(argument, missing)
    try:
        index = Index(list(dict.fromkeys(items)))
    except TypeError as error:
        raise InputTypeError(argument, f"holds values that cannot name a group ({error})") from None
    return Coded(index.find(items), index.keys)
