"""Turns the arguments of `evaluate` into batches, whatever holds the data."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._errors import InputError, InputTypeError, OnDaskError, import_extra, show
from .._input.containers import library, take, unwrap
from .._input.forms import Coded, is_missing
from .batch import Batch, Slot, argument_name, column_names, find_column, find_columns, row_place


@dataclass
class Reading:
    """How to read a source."""

    batch_rows: int
    # Whether y_true and y_pred are amounts. If None, a text file sets it on meeting one.
    regression: bool | None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    # Whether a text file has shown labels that are words. From then on NA and None are, too.
    has_words: bool = False

    def __post_init__(self) -> None:
        self.is_open = self.regression is None

    def require_text(self, was_read: bool) -> None:
        """Refuses the options for text files if none was read."""
        for name in () if was_read else ("encoding", "separator", "decimal"):
            if getattr(self, name) is not None:
                raise InputError(name, "applies only to text files, and the data has none")


def slots_of(has_table: bool, **arguments: Any) -> dict[Slot, Any]:
    """Each argument that was given, with those of several columns taken apart."""
    slots: dict[Slot, Any] = {}
    for role, value in arguments.items():
        if isinstance(value, Mapping) and role in ("by", "y_score"):
            slots |= {
                (role, str(part) if role == "by" else _plain(part)): column
                for part, column in value.items()
            }
        elif role == "by" and value is not None:
            slots |= {(role, name): column for name, column in _named(value, has_table).items()}
        elif (
            role == "y_score"
            and has_table
            and isinstance(value, list)
            and all(isinstance(item, str) for item in value)
        ):
            raise InputError(
                role,
                "must say which class each column is for, as in {'cat': 'p_cat', 'dog': 'p_dog'}",
            )
        elif value is not None:
            slots[role, None] = value
    if ("y_true", None) not in slots:
        raise InputError("y_true", "is needed")
    return slots


def _named(by: Any, has_table: bool) -> dict[str, Any]:
    """The columns to group by, each with a name for the report."""
    if is_frame(by):
        return {str(name): table_column(by, name) for name in table_names(by)}
    is_several = isinstance(by, list | tuple) and all(_is_column(item, has_table) for item in by)
    columns: dict[str, Any] = {}
    for index, column in enumerate(by if is_several else [by]):
        if isinstance(column, str | int):
            columns[str(column)] = column
            continue
        # A Dask array's name is that of its task.
        is_task = library(column) == "dask" and not hasattr(column, "index")
        name = None if is_task else getattr(column, "name", None)
        if name is None or name == "" or str(name) in columns:
            name = f"group{index + 1 if is_several else ''}"
        columns[str(name)] = column
    return columns


def is_frame(values: Any) -> bool:
    return bool(library(values)) and hasattr(type(values), "columns")


def _plain(label: Any) -> Any:
    return label.item() if isinstance(label, np.generic) else label


def _is_column(item: Any, has_table: bool) -> bool:
    return (
        has_table
        if isinstance(item, str | int)
        else hasattr(item, "__len__") and not isinstance(item, bytes)
    )


def is_files(data: Any) -> bool:
    paths = data if isinstance(data, list | tuple) and data else [data]
    return all(isinstance(path, str | os.PathLike) for path in paths)


def can_read_again(data: Any) -> bool:
    if is_files(data):
        from .paths import find_files

        return all(file.path != "-" and os.path.isfile(file.path) for file in find_files(data))
    return in_memory(data) or hasattr(data, "collect_schema") or hasattr(data, "scanner")


def is_on_dask(data: Any, wanted: dict[Slot, Any]) -> bool:
    columns = data.values() if isinstance(data, Mapping) else [data]
    return any(library(values) == "dask" for values in (*columns, *wanted.values()))


def in_memory(data: Any) -> bool:
    """Whether all rows are at hand, and stay as they are while they are scored."""
    has_columns = library(data) in ("pandas", "polars", "pyarrow") and hasattr(data, "shape")
    return data is None or has_columns or isinstance(data, Mapping | np.ndarray)


def read(data: Any, wanted: dict[Slot, Any], reading: Reading) -> Iterator[Batch]:
    if is_on_dask(data, wanted):
        raise OnDaskError("the data", "is on Dask: pass it to evaluate(), or use .compute()")
    reading.require_text(is_files(data))
    if in_memory(data):
        return _sliced(data, wanted, reading.batch_rows)
    for slot, name in wanted.items():
        if not isinstance(name, str | int):
            raise InputTypeError(
                argument_name(slot), "must name a column, since the data is read in batches"
            )
    if is_files(data):
        from .files import read_files

        return read_files(data, wanted, reading)
    return _streamed(
        _tables(data, list(wanted.values()), reading.batch_rows), wanted, reading.batch_rows
    )


def table_names(table: Any) -> list[Any]:
    if isinstance(table, np.ndarray):
        return list(table.dtype.names or range(table.shape[1] if table.ndim == 2 else 0))
    if library(table) == "pyarrow":
        return list(table.schema.names)
    if not isinstance(table, Mapping) and not hasattr(table, "columns"):
        raise InputTypeError("data", "is a single column: arrays go in y_true= and y_score=")
    return list(table if isinstance(table, Mapping) else table.columns)


def table_column(table: Any, name: Any, source: str = "the table") -> Any:
    names = table_names(table)
    index = find_column(name, names, source)
    if isinstance(table, np.ndarray) and not table.dtype.names:
        return table[:, index]
    if library(table) == "pyarrow" and _is_pandas_type(table.schema.field(index)):
        return table.select([index]).to_pandas().iloc[:, 0]
    return table[names[index]]


def _is_pandas_type(field: Any) -> bool:
    """Until pandas is loaded, Arrow takes its periods for plain integers."""
    return bool((field.metadata or {}).get(b"ARROW:extension:name", b"").startswith(b"pandas."))


def _column(data: Any, slot: Slot, value: Any) -> Any:
    if data is not None and isinstance(value, str | int):
        value = table_column(data, value)
        if value is None or np.isscalar(value):
            raise InputTypeError("data", f"must hold a column under each name, not {show(value)}")
    elif isinstance(value, str | os.PathLike):
        if not os.fspath(value).endswith(".npy"):
            raise InputTypeError(
                argument_name(slot), f"names the column {value!r}, but no table or file was given"
            )
        from .binary import load_npy

        return load_npy(os.fspath(value))
    if library(value) or isinstance(value, list | tuple | np.ndarray):
        return value
    if hasattr(value, "__arrow_c_stream__") and not hasattr(value, "__array__"):
        return import_extra("pyarrow", "files").chunked_array(value)
    return unwrap(value, argument_name(slot))


def _sliced(data: Any, wanted: dict[Slot, Any], batch_rows: int, first: int = 0) -> Iterator[Batch]:
    columns = {slot: _column(data, slot, value) for slot, value in wanted.items()}
    names = {} if data is None else column_names(wanted)
    lengths = {slot: _length(column, slot) for slot, column in columns.items()}
    rows = lengths["y_true", None]
    for slot, length in lengths.items():
        if length != rows:
            error = InputError(argument_name(slot), f"has {length} rows, but {{y_true}} has {rows}")
            error.names = names
            raise error
    step = max(1, batch_rows // _widest(columns))
    for start in range(0, rows, step):
        part = {
            slot: _unboxed(column if rows <= step else take(column, slice(start, start + step)))
            for slot, column in columns.items()
        }
        end = min(rows, start + step)
        yield Batch(part, end - start, row_place(first + start), names, progress=end / rows)


def _unboxed(column: Any) -> Any:
    """Numbers that are held as objects, as they are beside a None, take their type from a list."""
    if getattr(column, "dtype", None) is not np.dtype(object):
        return column
    items = np.asarray(column)
    first = next((item for item in items.flat if not is_missing(item)), None)
    return column.tolist() if isinstance(first, int | float | np.number | np.bool_) else column


def _length(column: Any, slot: Slot) -> int:
    try:
        return len(np.asarray(column.codes) if isinstance(column, Coded) else column)
    except TypeError:
        raise InputTypeError(argument_name(slot), "must have a value for each row") from None


def _widest(columns: dict[Slot, Any]) -> int:
    """How many scores a row has."""
    shapes: list[Any] = [
        getattr(column, "shape", ()) for (role, _), column in columns.items() if role == "y_score"
    ]
    return max(1, sum(shape[1] if len(shape) == 2 else 1 for shape in shapes))


def _tables(data: Any, names: list[Any], batch_rows: int) -> Iterable[Any]:
    """The tables of a stream, with no more columns than needed where it can leave them out."""
    if hasattr(data, "collect_schema"):
        lazy = data.select(find_columns(names, data.collect_schema().names(), "the table"))
        return lazy.collect_batches(chunk_size=min(batch_rows, 2**20))  # type: ignore[no-any-return]
    if hasattr(data, "scanner"):
        columns = find_columns(names, data.schema.names, "the table")
        data = data.scanner(columns=columns, batch_readahead=2, fragment_readahead=1)
    if hasattr(data, "scan_batches"):
        return data.to_batches()  # type: ignore[no-any-return]
    if hasattr(data, "__arrow_c_stream__"):
        return import_extra("pyarrow", "files").RecordBatchReader.from_stream(data)  # type: ignore[no-any-return]
    if isinstance(data, Iterable) and not isinstance(data, bytes | io.IOBase):
        return data
    raise InputTypeError(
        "data", f"must be a table, a stream of tables or a path, not {type(data).__name__}"
    )


def _streamed(tables: Iterable[Any], wanted: dict[Slot, Any], batch_rows: int) -> Iterator[Batch]:
    first = 0
    for table in tables:
        if table is None or not in_memory(table):
            raise InputTypeError(
                "data",
                f"must yield tables, not {type(table).__name__}; arrays go in y_true= and y_score=",
            )
        for batch in _sliced(table, wanted, batch_rows, first):
            first += batch.rows
            batch.progress = None
            yield batch
