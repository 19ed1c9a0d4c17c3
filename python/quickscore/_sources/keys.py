"""Reads a column of group keys as codes, and keeps the type of each key."""

import sys
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._errors import BadValueError, InputError, InputTypeError
from .._input.containers import library, plain_arrow, take, unwrap
from .._input.forms import Coded, encode_fixed_width, encode_strings, is_one_column, refuse_missing
from .._meaning.keys import KeyType, observe_keys
from .._types import Array
from .missing import missing_rows


class Keys(NamedTuple):
    codes: Array
    # The distinct keys that occur.
    levels: list[Any]
    type: KeyType


def read_keys(values: Any, argument: str, allow_missing: bool) -> Keys:
    """With `allow_missing`, the rows that lack a key make the group None."""
    try:
        codes, levels = _encoded(values, argument)
    except BadValueError as error:
        if not allow_missing or error.cause != "missing":
            raise
        missing = missing_rows(values)
        assert missing is not None
        present, levels = np.flatnonzero(~missing), []
        codes = np.empty(len(missing), np.uint32)
        if len(present):
            codes[present], levels = _encoded(take(values, present), argument)
        codes[missing] = len(levels)
        levels.append(None)
    return Keys(codes, levels, observe_keys(levels, argument, _declared_order(values)))


def _declared_order(values: Any) -> list[Any] | None:
    """A categorical's own order. Categories that were merely sorted or met say nothing."""
    kind: Any = getattr(values, "dtype", None)
    match library(values):
        case "pandas" if kind == "category":
            is_chosen = kind.ordered or not kind.categories.is_monotonic_increasing
            return kind.categories.tolist() if is_chosen else None
        case "polars" if isinstance(kind, sys.modules["polars"].Enum):
            return list(kind.categories)
        case "pyarrow" if getattr(values.type, "ordered", False):
            chunks = getattr(values, "chunks", [values])
            return list(dict.fromkeys(key for chunk in chunks for key in chunk.dictionary.tolist()))
    return None


def _encoded(values: Any, argument: str) -> tuple[Array, list[Any]]:
    form = _typed(values, argument) or unwrap(values, argument)
    if not isinstance(form, Coded):
        array = np.asarray(form)
        if not is_one_column(array):
            raise InputError(argument, f"must be one column, not {array.shape}")
        array = array.reshape(-1)
        if array.dtype.kind in "biufmM" and array.itemsize <= 8:
            return _encoded_numbers(array, argument)
        form = _encoded_objects(array, argument)
    codes, used = _core.factorize(form.codes)
    levels = list(map(form.names.__getitem__, used.tolist()))
    if None in levels:
        refuse_missing(argument, missing_rows(form))
    if len(set(levels)) < len(levels):  # An Arrow dictionary may list a value twice.
        distinct = _numbered(levels)
        return np.asarray(distinct.codes)[codes], distinct.names
    return codes, levels


def _typed(values: Any, argument: str) -> Coded | None:
    """Decimals, zoned times and the like, which would lose digits or meaning in NumPy."""
    source = library(values)
    if source == "pandas" and hasattr(getattr(values, "dtype", None), "pyarrow_dtype"):
        source, values = "pyarrow", getattr(values, "array", values).__arrow_array__()
    if source == "pyarrow":
        values = plain_arrow(values)
    kind: Any = getattr(values, "type" if source == "pyarrow" else "dtype", None)
    is_zoned = getattr(kind, "tz", None) or getattr(kind, "time_zone", None)
    is_extension = hasattr(kind, "storage_type")
    if not source or not (is_zoned or is_extension or str(kind).lower().startswith("decimal")):
        return None
    if (missing := missing_rows(values)) is not None:
        refuse_missing(argument, missing)
    if source == "pandas":
        codes, levels = values.factorize()
        return Coded(codes, levels.tolist())
    if source == "polars":
        return Coded(values.rank("dense").to_numpy() - 1, values.unique().sort().to_list())
    whole = values.combine_chunks()
    encoded = (whole.storage if is_extension else whole).dictionary_encode()
    levels = kind.wrap_array(encoded.dictionary) if is_extension else encoded.dictionary
    is_from_pandas = is_extension and kind.extension_name.startswith("pandas.")
    return Coded(
        np.asarray(encoded.indices), (levels.to_pandas() if is_from_pandas else levels).tolist()
    )


def _encoded_numbers(array: Array, argument: str) -> tuple[Array, list[Any]]:
    kind = array.dtype.kind
    if kind in "fmM" and (missing := missing_rows(array)) is not None:
        refuse_missing(argument, missing)
    if kind == "f":
        array = array.astype(np.float64) + 0.0  # which folds -0.0 into 0.0
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.itemsize < 8:
        codes, levels = _core.factorize(array)
        return codes, levels.astype(array.dtype).tolist()
    codes, bits = _core.factorize(array.view(np.int64))
    levels = bits.view(array.dtype)
    if kind == "f" and np.isinf(levels).any():
        row = int(np.isinf(array).argmax())
        raise BadValueError(argument, row, float(array[row]), "not finite")
    if kind in "mM" and np.datetime_data(array.dtype)[0] == "ns":
        # Python's times stop at microseconds, and NumPy would give finer ones as bare integers.
        coarse = levels.astype(f"{kind}8[us]")
        exact = np.fromiter(levels, object, len(levels))
        levels = np.where(coarse == levels, coarse.astype(object), exact)
    return codes, levels.tolist()


def _encoded_objects(array: Array, argument: str) -> Coded:
    if array.dtype.kind == "U":
        return encode_fixed_width(array)
    items = array.tolist()
    if isinstance(items[0], str):
        return encode_strings(items, argument)
    if (missing := missing_rows(array)) is not None:
        refuse_missing(argument, missing)
    try:
        return _numbered(items)
    except TypeError as error:
        raise InputTypeError(argument, f"holds values that cannot name a group ({error})") from None


def _numbered(items: list[Any]) -> Coded:
    code_of = {item: code for code, item in enumerate(dict.fromkeys(items))}
    return Coded(np.fromiter(map(code_of.__getitem__, items), np.uint32, len(items)), list(code_of))
