"""The one place that tells containers apart. It imports no library that the caller has not.

Each adapter gives a form, sharing memory where it can, and a mask of the rows that are null. NaN
and None inside a form are left for its reader to find.
"""

import contextlib
import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core import ArrowColumn
from .._errors import BadValueError, InputError, InputTypeError, OnDaskError, invalid_parameter
from .._types import Array, ArrayLike
from .arrow import as_arrow, decode
from .forms import (
    BFLOAT16,
    Adapted,
    Chunks,
    Coded,
    Form,
    Tensor,
    any_of,
    array_of,
    bad_row,
    encode_strings,
    first_present,
    gaps,
    is_bfloat16,
    is_missing,
    refuse_missing,
)
from .tensors import array_of_tensor

LIBRARIES = "pandas", "polars", "pyarrow", "torch", "dask", "datasets"
OBJECTS = np.dtype(object)
POLARS_NUMBERS = frozenset(
    {"Float32", "Float64", *(f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64))}
)


@dataclass
class Taken:
    """Some rows of a container. They are picked from its form, so no library has to do it."""

    values: Any
    rows: Array

    def __len__(self) -> int:
        return len(self.rows)


@functools.lru_cache(256)
def _library_of(kind: type) -> str:
    # PySpark's rows and vectors are plain sequences.
    if kind.__module__.startswith("pyspark") and {"alias", "spark"} & {*dir(kind)}:
        return "spark"
    modules = (base.__module__.partition(".")[0] for base in kind.__mro__)
    return next((name for name in modules if name in LIBRARIES), "")


def library(values: Any) -> str:
    kind: type = type(values)
    return _library_of(kind)


@functools.lru_cache(256)
def _is_frame_type(kind: type) -> bool:
    """Remembered, since Polars takes microseconds to say that it lacks an attribute."""
    return bool(_library_of(kind)) and hasattr(kind, "columns")


def is_sparse(values: ArrayLike) -> bool:
    return hasattr(values, "tocsr")


def is_frame(values: Any) -> bool:
    if isinstance(values, ArrowColumn):
        return values.fields is not None
    if isinstance(values, Taken):
        return is_frame(values.values)
    kind: type = type(values)
    return _is_frame_type(kind)


def unwrap(values: ArrayLike, argument: str) -> Form:
    """A NumPy array, `Chunks` or `Coded` labels. Nulls are refused."""
    kind = type(values)
    if kind is np.ndarray or kind is Chunks or kind is Coded or kind is Tensor:
        return values  # type: ignore[no-any-return]
    form, missing = adapt(values, argument)
    if missing is not None:
        refuse_missing(argument, missing)
    return form


def adapt(values: ArrayLike, argument: str, as_keys: bool = False) -> Adapted:
    """With `as_keys`, values that NumPy would alter are `Coded`, and Arrow's text stays `Texts`."""
    adapter = OWN_ADAPTERS.get(type(values)) or ADAPTERS.get(library(values), from_other)
    return adapter(values, argument, as_keys)


def hold(values: ArrayLike, argument: str) -> Any:
    """The values as something that has a length, can be cut by `take`, and can be read twice."""
    if isinstance(values, (np.ndarray, list, tuple, ArrowColumn)) or is_frame(values):
        return values
    source = library(values)
    if source == "torch" and values.is_nested:
        return list(values.unbind())
    if source == "datasets" and isinstance(next(iter(values), None), list):
        return list(values)
    if source == "polars" and _is_one_run_of_numbers(values):
        return values.to_numpy()
    if (column := as_arrow(values, source, argument)) is not None:
        return column
    return values if source else unwrap(values, argument)


def _is_one_run_of_numbers(series: Any) -> bool:
    """Polars hands such a Series to NumPy in place, in a fifth of the time that Arrow takes."""
    is_plain = type(getattr(series, "dtype", None)).__name__ in POLARS_NUMBERS
    return is_plain and series.n_chunks() == 1 and not series.null_count()


def take(values: Any, rows: slice | Array) -> Any:
    """Some rows of a container, by a slice or by their numbers. A frame stays a frame."""
    if isinstance(values, Coded):
        return Coded(np.asarray(values.codes)[rows], values.names)
    if isinstance(values, Chunks | Tensor):
        return np.asarray(values)[rows]
    if isinstance(values, Taken):
        return Taken(values.values, values.rows[rows])
    if isinstance(values, np.ndarray):
        return values[rows]
    if isinstance(rows, slice):
        if isinstance(values, ArrowColumn):
            return values.slice(*rows.indices(len(values))[:2])
        return getattr(values, "iloc", values)[rows]
    if isinstance(values, list | tuple | range):
        # A list takes its dtype from the items that are left.
        return list(map(values.__getitem__, rows.tolist()))
    if library(values) and is_frame(values):
        return values.take(rows) if hasattr(values, "take") else values[rows]
    return Taken(values, rows)


def length_of(values: Any) -> int:
    if isinstance(values, Coded | Chunks | Tensor):
        return (values.codes if isinstance(values, Coded) else values).shape[0]
    return len(values)


def is_nested(values: Any) -> bool:
    """Whether each row holds a list or an array, even one of a single value."""
    if isinstance(values, Taken):
        return is_nested(values.values)
    if isinstance(values, ArrowColumn):
        return values.depth > 0 or values.fields is not None
    if isinstance(values, Chunks | Coded):
        return False
    if len(getattr(values, "shape", ())) > 1:
        return True
    has_objects = isinstance(values, list | tuple) or getattr(values, "dtype", None) is OBJECTS
    first = first_present(values) if has_objects else None
    return isinstance(first, list | tuple) or getattr(first, "ndim", 0) > 0


def unnested(values: Any, argument: str) -> tuple[Any, Array]:
    """The items of a column of lists, end to end, and each list's length, or -1 if it is null."""
    if isinstance(values, ArrowColumn):
        return values.items(argument)
    unmasked = (row.tolist() if hasattr(row, "fill_value") else row for row in values)
    rows = [
        None if is_missing(row) else row if isinstance(row, list | tuple) else unwrap(row, argument)
        for row in unmasked
    ]
    lengths = np.array([-1 if row is None else len(row) for row in rows], np.int64)
    present: list[Any] = [row for row in rows if row is not None and len(row)]
    if present and all(type(row) is np.ndarray and row.dtype != object for row in present):
        with contextlib.suppress(ValueError):
            joined = np.concatenate(present)
            return joined.view(BFLOAT16) if is_bfloat16(present[0].dtype) else joined, lengths
    return list(itertools.chain.from_iterable(present)), lengths


def declared_order(values: Any, argument: str) -> list[Any] | None:
    """A categorical's own order. Categories that were merely sorted or met say nothing."""
    if isinstance(values, Taken):
        return declared_order(values.values, argument)
    if isinstance(values, ArrowColumn) and (categories := values.categories) is not None:
        form = decode(categories, argument, as_keys=True)[0]
        keys = form.names if isinstance(form, Coded) else np.asarray(form).tolist()
        return list(dict.fromkeys(keys))
    if library(values) == "pandas" and (kind := getattr(values, "dtype", "")) == "category":
        is_chosen = kind.ordered or not kind.categories.is_monotonic_increasing  # type: ignore[union-attr]
        return kind.categories.tolist() if is_chosen else None  # type: ignore[union-attr]
    return None


def from_form(form: Form, argument: str, as_keys: bool) -> Adapted:
    return form, None


def from_taken(taken: Taken, argument: str, as_keys: bool) -> Adapted:
    form, missing = adapt(taken.values, argument, as_keys)
    return take(form, taken.rows), None if missing is None else any_of([missing[taken.rows]])


def from_sequence(items: Any, argument: str, as_keys: bool) -> Adapted:
    first = items[0] if items else None
    if isinstance(first, str):
        try:
            return encode_strings(list(items), argument), None
        except BadValueError as error:
            if error.cause != "missing":
                raise
        objects = np.fromiter(items, object, len(items))
        return objects, gaps(objects, None)
    if library(first) == "torch" or getattr(first, "dtype", None) is OBJECTS:
        items = [_plain_rows(item, argument) for item in items]
        first = items[0]
    try:
        array = array_of(items)
    except ValueError:
        return from_uneven_rows(items, argument)
    if isinstance(first, np.ndarray) and is_bfloat16(first.dtype):
        array = array.view(BFLOAT16) if array.dtype == np.float32 else array
    is_masked = isinstance(first, np.ndarray) and hasattr(first, "mask")
    return array, any_of([np.array(list(map(np.ma.is_masked, items)))]) if is_masked else None


def _plain_rows(item: Any, argument: str) -> Any:
    """NumPy stacks neither every kind of tensor, nor arrays that hold arrays."""
    if library(item) == "torch":
        return array_of_tensor(item, argument)
    if isinstance(item, np.ndarray) and item.dtype == object:
        return [_plain_rows(part, argument) for part in item]
    return item


def from_uneven_rows(rows: Any, argument: str) -> Adapted:
    """Rows that make no matrix, either because some are missing or because their lengths differ."""
    first, missing = first_present(rows), np.fromiter(map(is_missing, rows), bool, len(rows))
    filled = [first if is_gap else row for row, is_gap in zip(rows, missing, strict=True)]
    widths = [len(row) if hasattr(row, "__len__") else 1 for row in filled]
    for row, width in enumerate(widths):
        if width != widths[0]:
            rule = f"lists of length {widths[0]}, like those before, not {width}"
            raise bad_row(argument, row, "rows of different lengths", rule)
    try:
        return array_of(filled), any_of([missing])
    except ValueError as error:
        raise InputError(argument, "has rows of different lengths") from error


def from_other(values: ArrayLike, argument: str, as_keys: bool) -> Adapted:
    if isinstance(values, list | tuple):
        return from_sequence(values, argument, as_keys)
    if (column := as_arrow(values, "", argument)) is not None:
        return from_arrow(column, argument, as_keys)
    if is_sparse(values):
        raise invalid_parameter(argument, "is sparse, but must be dense here: use .toarray()")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(argument, "has rows of different lengths") from error
    if array.ndim == 0:
        kind = type(values).__name__
        raise invalid_parameter(argument, f"must be an array or a list, not {kind}")
    is_masked = isinstance(values, np.ndarray) and np.any(getattr(values, "mask", False))
    return array, any_of([values.mask]) if is_masked else None


def from_columns(columns: list[Any], argument: str, as_keys: bool) -> Adapted:
    if not columns:
        raise InputError(argument, "has no columns")
    if len(columns) == 1:
        return adapt(columns[0], argument, as_keys)
    forms, masks = zip(*(adapt(column, argument) for column in columns), strict=True)
    if any(isinstance(form, Coded) or form.ndim > 1 for form in forms):
        raise InputError(argument, "has several columns, so all of them must hold numbers")
    return np.stack([np.asarray(form) for form in forms]).T, any_of(masks)


def from_arrow(column: ArrowColumn, argument: str, as_keys: bool) -> Adapted:
    if (fields := column.fields) is None:
        return decode(column, argument, as_keys)
    columns = [column.field(index, argument) for index in range(len(fields))]
    return from_columns(columns, argument, as_keys)


def from_arrow_library(values: ArrayLike, argument: str, as_keys: bool) -> Adapted:
    if (column := as_arrow(values, library(values), argument)) is not None:
        return from_arrow(column, argument, as_keys)
    if hasattr(values, "to_list"):
        return from_sequence(values.to_list(), argument, as_keys)
    raise invalid_parameter(argument, f"must be a Series or an array, not {type(values).__name__}")


def from_polars(values: ArrayLike, argument: str, as_keys: bool) -> Adapted:
    """A frame goes by columns, as some may have no Arrow type."""
    if is_frame(values) and hasattr(values, "get_columns"):
        return from_columns(values.get_columns(), argument, as_keys)
    if _is_one_run_of_numbers(values):
        return values.to_numpy(), None
    return from_arrow_library(values, argument, as_keys)


def from_pandas(values: ArrayLike, argument: str, as_keys: bool) -> Adapted:
    if values.ndim == 2:
        if all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in set(values.dtypes)):
            table: Array = values.to_numpy()
            if table.dtype != object:
                return table, None
        return from_columns([column for _, column in values.items()], argument, as_keys)
    if isinstance(values.dtype, np.dtype):
        plain = np.asarray(getattr(values, "values", values))
        if plain.dtype == object and isinstance(first_present(plain), list | np.ndarray):
            return from_sequence(plain.tolist(), argument, as_keys)
        return plain, None
    array: Any = getattr(values, "array", values)
    if (column := as_arrow(array, "pandas", argument)) is not None:
        return from_arrow(column, argument, as_keys)
    if array.dtype.name in ("str", "string"):
        return np.asarray(array), None
    missing = any_of([np.asarray(array.isna())])
    if array.dtype.name == "category":
        names = array.categories.tolist()
        # Text stays coded. Other categories are values in their own right.
        if as_keys or all(isinstance(name, str) for name in names):
            return Coded(array.codes, names), missing
        return array_of(names).take(array.codes), missing
    if (dtype := getattr(array.dtype, "numpy_dtype", None)) is not None:
        filled = array if missing is None else array.to_numpy(dtype, na_value=dtype.type(0))
        return np.asarray(filled, dtype), missing
    if as_keys and array.dtype.kind not in "biuf":
        codes, levels = array.factorize()
        return Coded(codes, levels.tolist()), missing
    return np.asarray(array), missing


def from_torch(tensor: ArrayLike, argument: str, as_keys: bool) -> Adapted:
    array = array_of_tensor(tensor, argument)
    return (array, None) if array.ndim else from_other(array, argument, as_keys)


def from_dask(collection: ArrayLike, argument: str, as_keys: bool) -> Adapted:
    raise OnDaskError(argument, "is a Dask collection: pass it to evaluate(), or use .compute()")


def from_spark(frame: ArrayLike, argument: str, as_keys: bool) -> Adapted:
    raise on_spark(argument)


def on_spark(argument: str) -> InputError:
    advice = "pass one pyspark.sql DataFrame to evaluate(), and name its columns"
    return InputTypeError(argument, f"is on Spark: {advice}")


OWN_ADAPTERS: dict[type, Callable[[Any, str, bool], Adapted]] = {
    np.ndarray: from_form,
    Chunks: from_form,
    Tensor: from_form,
    Coded: from_form,
    list: from_sequence,
    ArrowColumn: from_arrow,
    Taken: from_taken,
}
ADAPTERS: dict[str, Callable[[Any, str, bool], Adapted]] = {
    "dask": from_dask,
    "pandas": from_pandas,
    "polars": from_polars,
    "pyarrow": from_arrow_library,
    "spark": from_spark,
    "torch": from_torch,
}
