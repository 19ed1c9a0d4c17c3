"""Adapters for other libraries' containers. None imports a library that the caller has not.

Each gives a NumPy array, `Chunks` or `Coded` labels, sharing memory where it can, and refuses nulls
before a conversion could turn them into numbers.
"""

import contextlib
import importlib
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .._errors import BadValueError, InputError, InputTypeError, OnDaskError, invalid_parameter
from .._types import Array, ArrayLike
from .forms import Chunks, Coded, array_of, chunked, encode_strings, refuse_missing

Form = Array | Chunks | Coded


def is_sparse(values: ArrayLike) -> bool:
    return hasattr(values, "tocsr")


def unwrap(values: ArrayLike, argument: str) -> Form:
    kind = type(values)
    if kind is np.ndarray or kind is Chunks or kind is Coded:
        return values  # type: ignore[no-any-return]
    if kind is not list:
        for base in kind.__mro__:
            if adapter := ADAPTERS.get(base.__module__.partition(".")[0]):
                return adapter(values, argument)
    return from_sequence(values, argument)


def from_sequence(values: ArrayLike, argument: str) -> Form:
    is_list = isinstance(values, list | tuple)
    first = values[0] if is_list and values else None
    if isinstance(first, str):
        return encode_strings(list(values), argument)
    if isinstance(first, np.ndarray) and hasattr(first, "mask"):
        masked = [np.ma.is_masked(row) for row in values]
        if any(masked):
            refuse_missing(argument, masked)
    if hasattr(values, "__arrow_c_stream__") and not hasattr(values, "__array__"):
        return from_arrow(importlib.import_module("pyarrow").chunked_array(values), argument)
    if is_sparse(values):
        raise invalid_parameter(argument, "is sparse, but must be dense here: use .toarray()")
    try:
        array = array_of(values) if is_list else np.asarray(values)
    except ValueError as error:
        raise InputError(argument, "has rows of different lengths") from error
    if array.ndim == 0:
        raise invalid_parameter(
            argument, f"must be an array or a list, not {type(values).__name__}"
        )
    return array


def from_numpy(values: ArrayLike, argument: str) -> Form:
    if hasattr(values, "mask") and np.any(values.mask):
        refuse_missing(argument, values.mask)
    return from_sequence(values, argument)


def from_columns(columns: list[Any], argument: str) -> Form:
    if not columns:
        raise InputError(argument, "has no columns")
    forms, errors = [], []
    for column in columns:
        try:
            forms.append(unwrap(column, argument))
        except BadValueError as error:
            errors.append(error)
    if errors:
        raise min(errors, key=lambda error: error.row)
    if len(forms) == 1:
        return forms[0]
    if any(isinstance(form, Coded) for form in forms):
        raise InputError(argument, "has several columns, so all of them must hold numbers")
    return np.stack([np.asarray(form) for form in forms]).T


def from_categories(codes: Array | Chunks, categories: list[Any]) -> Form:
    """Text stays coded. Other categories are values in their own right."""
    if all(isinstance(name, str | None) for name in categories):
        return Coded(codes, categories)
    return array_of(categories).take(np.asarray(codes))


def from_pandas(values: ArrayLike, argument: str) -> Form:
    if values.ndim == 2:
        if all(
            isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in set(values.dtypes)
        ):
            table: Array = values.to_numpy()
            if table.dtype != object:
                return table
        return from_columns([column for _, column in values.items()], argument)
    if isinstance(values.dtype, np.dtype):
        column = np.asarray(getattr(values, "values", values))
        has_rows = (
            column.dtype == object and len(column) and isinstance(column[0], list | np.ndarray)
        )
        return from_sequence(column.tolist(), argument) if has_rows else column
    array: Any = getattr(values, "array", values)
    if isinstance(array, sys.modules["pandas"].arrays.ArrowExtensionArray):
        return from_arrow(array.__arrow_array__(), argument)
    if array.dtype.name in ("str", "string"):
        return np.asarray(array)
    if (missing := array.isna()).any():
        refuse_missing(argument, missing)
    if array.dtype.name == "category":
        return from_categories(array.codes, array.categories.tolist())
    return np.asarray(array, getattr(array.dtype, "numpy_dtype", None))


def from_polars(values: ArrayLike, argument: str) -> Form:
    polars = sys.modules["polars"]
    if isinstance(values, polars.DataFrame):
        return from_columns(values.get_columns(), argument)
    if not isinstance(values, polars.Series):
        raise invalid_parameter(argument, f"must be a Series, not {type(values).__name__}")
    if values.null_count():
        refuse_missing(argument, values.is_null().to_numpy())
    if values.dtype == polars.String:
        values = values.cast(polars.Categorical(polars.Categories.random()))
    if isinstance(values.dtype, polars.Categorical | polars.Enum):
        return from_polars_categories(values)
    if values.dtype.is_decimal():
        whole = values.cast(polars.Int64, strict=False)
        is_whole = values.dtype.scale == 0 and not whole.null_count()
        # Only by way of text is the result the nearest float.
        values = whole if is_whole else values.cast(polars.String).cast(polars.Float64)
    if values.dtype.is_nested() or str(values.dtype).endswith("Int128"):
        return from_sequence(values.to_list(), argument)
    return chunked([chunk.to_numpy() for chunk in values.get_chunks()])


def from_polars_categories(values: ArrayLike) -> Coded:
    distinct = values.unique()
    used = dict(zip(distinct.to_physical().to_list(), distinct.to_list(), strict=True))
    codes = chunked([chunk.to_numpy() for chunk in values.to_physical().get_chunks()])
    return Coded(codes, [used.get(code) for code in range(max(used, default=-1) + 1)])


def from_arrow(values: ArrayLike, argument: str) -> Form:
    arrow = sys.modules["pyarrow"]
    types = arrow.types
    if isinstance(values, arrow.Table | arrow.RecordBatch):
        return from_columns(values.columns, argument)
    values = plain_arrow(values)
    if not isinstance(values, arrow.ChunkedArray):
        raise invalid_parameter(argument, f"must be an array, not {type(values).__name__}")
    if values.null_count:
        refuse_missing(argument, values.is_null())
    if len(values) == 0:
        return np.empty(0)
    kind = values.type
    text = arrow.string(), arrow.large_string(), arrow.string_view()
    if kind in text:
        values = values.dictionary_encode()
    elif types.is_dictionary(kind):
        values = values.unify_dictionaries()
    elif types.is_decimal(kind):
        values = from_arrow_decimals(values)
    elif types.is_nested(kind):
        return from_sequence(values.to_pylist(), argument)
    if types.is_dictionary(values.type):
        codes = chunked([from_arrow_chunk(chunk.indices) for chunk in values.chunks])
        return Coded(codes, values.chunks[-1].dictionary.to_pylist())
    parts = [from_arrow_chunk(chunk) for chunk in values.chunks]
    return chunked(parts) if parts[0].dtype.kind in "biuf" else np.concatenate(parts)


def plain_arrow(values: Any) -> Any:
    """An array in chunks. It stays a dictionary only if that holds text and hides no null."""
    arrow = sys.modules["pyarrow"]
    if isinstance(values, arrow.Array):
        values = arrow.chunked_array([values])
    if not isinstance(values, arrow.ChunkedArray) or not arrow.types.is_dictionary(values.type):
        return values
    is_text = "string" in str(values.type.value_type)
    if is_text and not any(chunk.dictionary.null_count for chunk in values.chunks):
        return values
    decoded = [chunk.dictionary_decode() for chunk in values.chunks]
    return arrow.chunked_array(decoded, values.type.value_type)


def from_arrow_decimals(values: Any) -> Any:
    arrow = sys.modules["pyarrow"]
    if values.type.scale <= 0:
        with contextlib.suppress(arrow.ArrowInvalid):
            return values.cast(arrow.int64())
    # Only by way of text is the result the nearest float.
    return values.cast(arrow.string()).cast(arrow.float64())


def from_arrow_chunk(chunk: Any) -> Array:
    """Numbers are read from the buffer: `to_numpy` imports pandas, which takes 0.15 s."""
    types, kind, data = sys.modules["pyarrow"].types, chunk.type, chunk.buffers()[-1]
    end = chunk.offset + len(chunk)
    if len(chunk) and types.is_boolean(kind):
        packed = np.frombuffer(data, np.uint8)[chunk.offset // 8 : (end + 7) // 8]
        return np.unpackbits(packed, bitorder="little")[chunk.offset % 8 :][: len(chunk)].view(bool)
    if len(chunk) and (types.is_integer(kind) or types.is_floating(kind)):
        letter = "f" if types.is_floating(kind) else "i" if types.is_signed_integer(kind) else "u"
        return np.frombuffer(data, f"{letter}{kind.byte_width}", end)[chunk.offset :]
    return chunk.to_numpy(zero_copy_only=False)  # type: ignore[no-any-return]


def from_torch(tensor: ArrayLike, argument: str) -> Form:
    if tensor.device.type != "cpu":
        raise InputTypeError(argument, f"is on the device {tensor.device}: move it with .cpu()")
    tensor = tensor.detach().resolve_neg()
    if tensor.is_floating_point() and str(tensor.dtype) not in NUMPY_FLOATS:
        tensor = tensor.float()
    return from_sequence(tensor.numpy(), argument)


def from_dask(collection: ArrayLike, argument: str) -> Form:
    raise OnDaskError(argument, "is a Dask collection: pass it to evaluate(), or use .compute()")


NUMPY_FLOATS = {f"torch.float{bits}" for bits in (16, 32, 64)}

ADAPTERS: dict[str, Callable[[ArrayLike, str], Form]] = {
    "dask": from_dask,
    "numpy": from_numpy,
    "pandas": from_pandas,
    "polars": from_polars,
    "pyarrow": from_arrow,
    "torch": from_torch,
}


def library(values: Any) -> str:
    modules = (base.__module__.partition(".")[0] for base in type(values).__mro__)
    return next(
        (name for name in modules if name in ("pandas", "polars", "pyarrow", "torch", "dask")), ""
    )


def take(values: Any, rows: slice | Array) -> Any:
    """Some rows of a container, by a slice or by their numbers."""
    if isinstance(values, Coded):
        return Coded(np.asarray(values.codes)[rows], values.names)
    if isinstance(values, list | tuple | range) and not isinstance(rows, slice):
        return list(map(values.__getitem__, rows.tolist()))
    if library(values) == "pyarrow" and not isinstance(rows, slice):
        arrow = sys.modules["pyarrow"]
        values = plain_arrow(values)
        # Arrow cannot take from views, which is how Polars hands over text.
        is_view = getattr(values, "type", None) == arrow.string_view()
        return (values.cast(arrow.large_string()) if is_view else values).take(rows)
    return getattr(values, "iloc", values)[rows]
