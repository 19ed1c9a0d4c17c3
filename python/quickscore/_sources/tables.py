"""Turns the arguments of `evaluate` into batches, whatever holds the data."""

import io
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from importlib.util import find_spec
from typing import Any

import numpy as np

from .._core import ArrowColumn, ArrowStream
from .._errors import InputError, InputTypeError, OnDaskError, import_extra, show, show_some
from .._input.containers import OBJECTS, Taken, hold, length_of, library, on_spark, take
from .._input.containers import is_frame as is_frame
from .._input.forms import first_present
from .._meaning.classes import require_distinct, require_paired
from .._meaning.periods import PeriodName
from .batch import (
    COUNT,
    NAMES,
    Batch,
    Slot,
    argument_name,
    column_names,
    find_column,
    find_columns,
    periods_among,
    row_place,
)
from .elements import OF_MODELS, TRUTH, rows_first
from .npy import NpyArray
from .reading import Reading
from .sizes import MIN_ROWS, copied_bytes, guessed_bytes, rows_for

SCALARS = str, bytes, int, float, np.generic
DATE_LIBRARIES = "pandas", "polars", "pyarrow"


def slots_of(has_table: bool, **arguments: Any) -> dict[Slot, Any]:
    """Each argument that was given, with those of several columns taken apart."""
    slots: dict[Slot, Any] = {}
    for role, value in arguments.items():
        if value is None:
            continue
        if role != "by" and type(value) in (np.ndarray, str):
            slots[role, None] = value
        elif role in (*OF_MODELS, "by") and isinstance(value, Mapping):
            slots |= {
                (role, str(part) if role == "by" else _plain(part)): column
                for part, column in value.items()
            }
        elif role == "by":
            slots |= {(role, name): column for name, column in _named(value, has_table).items()}
        elif role == "query" and _are_names(value, has_table):
            raise InputError(role, "must be one column: join several into one key first")
        elif role in OF_MODELS and _are_names(value, has_table):
            slots |= _for_each_label(role, value, truth_slots(slots))
        else:
            slots[role, None] = value
    if not truth_slots(slots):
        raise InputError("y_true", "is needed")
    for slot, name in slots.items() if has_table else ():
        if slot[0] == "by" and isinstance(name, str) and ":" in name[1:]:
            slots[slot] = PeriodName(name)
    return slots


def truth_slots(slots: Iterable[Slot]) -> list[Slot]:
    return [slot for slot in slots if slot[0] == "y_true"]


def _are_names(value: Any, has_table: bool) -> bool:
    return has_table and isinstance(value, list) and all(isinstance(item, str) for item in value)


def _for_each_label(role: str, names: list[str], truth: list[Slot]) -> dict[Slot, str]:
    """Listed columns of the truth name the labels or outputs, and the others follow their order."""
    labels = names if role == "y_true" else [label for _, label in truth]
    if None in labels:
        example = "{'cat': 'p_cat', 'dog': 'p_dog'}"
        problem = f"must say which class each column is for, as in {example}"
        raise InputError(
            role, problem if role == "y_score" else "must be one column, as {y_true} is"
        )
    if len(names) != len(labels):
        raise InputError(role, f"lists {len(names)} columns, but {{y_true}} lists {len(labels)}")
    require_distinct(labels, "y_true")
    require_paired(labels, names, role)
    return {(role, label): name for label, name in zip(labels, names, strict=True)}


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
        name = own_name(column)
        if name is None or name in columns:
            name = f"group{index + 1 if is_several else ''}"
        columns[name] = column
    return columns


def own_name(column: Any) -> str | None:
    """That of a Series. A Dask array's name is only that of its task."""
    is_task = library(column) == "dask" and not hasattr(column, "index")
    name = None if is_task else getattr(column, "name", None)
    return None if name is None or callable(name) else str(name) or None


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
        from .paths import can_reopen, find_files

        return all(can_reopen(file.path) for file in find_files(data).files)
    is_lazy = hasattr(data, "collect_schema") or hasattr(data, "scanner")
    return in_memory(data) or is_lazy or (library(data) == "datasets" and hasattr(data, "num_rows"))


def is_on_dask(data: Any, wanted: dict[Slot, Any]) -> bool:
    columns = data.values() if isinstance(data, Mapping) else [data]
    return "dask" in map(library, (*columns, *wanted.values()))


def in_memory(data: Any) -> bool:
    """Whether all rows are at hand, and stay as they are while they are scored."""
    if data is None or isinstance(data, (dict, np.ndarray, ArrowColumn)):
        return True
    has_columns = library(data) in ("pandas", "polars", "pyarrow") and hasattr(type(data), "shape")
    return has_columns or isinstance(data, Mapping)


def read(data: Any, wanted: dict[Slot, Any], reading: Reading) -> Iterator[Batch]:
    if is_on_dask(data, wanted):
        raise OnDaskError("the data", "is on Dask: pass it to evaluate(), or use .compute()")
    for slot, column in ((None, data), *wanted.items()):
        if library(column) == "spark":
            raise on_spark(argument_name(slot) if slot else "the data")
    if library(data) == "datasets":
        data = _of_hugging_face(data, wanted, reading.batch_bytes)
    if in_memory(data):
        reading.require_used()
        return _sliced(data, wanted, reading)
    for slot, name in wanted.items():
        if not isinstance(name, str | int):
            raise InputTypeError(
                argument_name(slot), "must name a column, since the data is read in batches"
            )
    if is_files(data):
        from .files import read_files

        return read_files(data, wanted, reading)
    reading.require_used()
    return _streamed(_tables(data, list(wanted.values()), reading.batch_bytes), wanted, reading)


def table_names(table: Any) -> list[Any]:
    if isinstance(table, Taken):
        return table_names(table.values)
    if isinstance(table, np.ndarray):
        return list(table.dtype.names or range(table.shape[1] if table.ndim == 2 else 0))
    if isinstance(table, ArrowColumn):
        names = table.fields
    elif library(table) == "pyarrow":
        names = table.schema.names
    else:
        names = table if isinstance(table, Mapping) else getattr(table, "columns", None)  # type: ignore[assignment]
    if names is None:
        raise InputTypeError("data", "is a single column: arrays go in y_true= and y_score=")
    return list(names)


def table_column(
    table: Any, name: Any, source: str = "the table", names: list[Any] | None = None
) -> Any:
    """A caller that has the table's `names` may pass them, which saves asking again."""
    names = names or table_names(table)
    index = find_column(name, names, source)
    if isinstance(table, np.ndarray) and not table.dtype.names:
        return table[:, index]
    if isinstance(table, ArrowColumn):
        return table.field(index, source)
    match library(table):
        case "polars":
            return table.to_series(index)
        case "pyarrow" if (own := table.field(index)).metadata and not hasattr(own.type, "tz"):
            # Only the field knows an extension type that is not loaded, such as pandas' periods.
            return ArrowColumn(table.select([index]), source).field(0, source)
        case "pyarrow":
            return table.column(index)
    return table[names[index]]


def held(values: Any, argument: str, is_dates: bool) -> Any:
    """Dates stay with their library, which reads their timestamps faster."""
    stays = type(values) is np.ndarray or (is_dates and library(values) in DATE_LIBRARIES)
    return values if stays else hold(values, argument)


def _column(data: Any, names: list[Any] | None, slot: Slot, value: Any, is_dates: bool) -> Any:
    if names is not None and isinstance(value, NAMES):
        value = table_column(data, value, names=names)
        if value is None or isinstance(value, SCALARS):
            raise InputTypeError("data", f"must hold a column under each name, not {show(value)}")
    elif type(value) is not np.ndarray and isinstance(value, str | os.PathLike):
        if os.fspath(value).endswith(".npz"):
            raise InputTypeError(argument_name(slot), "is an archive: pass an array from np.load")
        if not os.fspath(value).endswith(".npy"):
            raise InputTypeError(
                argument_name(slot), f"names the column {value!r}, but no table or file was given"
            )
        return NpyArray(os.fspath(value))
    return held(value, argument_name(slot), is_dates)


def _sliced(
    data: Any, wanted: dict[Slot, Any], reading: Reading, first: int = 0
) -> Iterator[Batch]:
    names = {} if data is None else column_names(wanted)
    own_names = table_names(data) if names else None
    if data is None:
        paths = {slot: own for slot, own in wanted.items() if isinstance(own, str | os.PathLike)}
        names = {
            argument_name(slot): f"file {show(os.path.basename(path))}"
            for slot, path in paths.items()
            if os.fspath(path).endswith(".npy")
        }
    periods = periods_among(wanted, own_names) if own_names else {}
    try:
        columns = {
            slot: _column(data, own_names, slot, value, slot in periods)
            for slot, value in wanted.items()
        }
        columns = rows_first(columns, reading.layout)
        truth = next(iter(truth_slots(columns)))
        rows = _length(columns[truth], truth)
        for slot, column in columns.items():
            if (length := _length(column, slot)) != rows:
                problem = f"has {length} rows, but {{y_true}} has {rows}"
                raise InputError(argument_name(slot), problem)
    except InputError as error:
        error.names = names
        raise
    for start, end, part in cut(columns, rows, reading):
        place = row_place(first + start)
        yield Batch(part, end - start, place, names, progress=end / rows, periods=periods)


def cut(
    columns: dict[Slot, Any], rows: int, reading: Reading
) -> Iterator[tuple[int, int, dict[Slot, Any]]]:
    """The columns in runs of rows, each after its start and its end."""
    # A count of 0 takes its row away.
    copies_all = reading.drops_rows or COUNT in columns
    row_bytes = sum([copied_bytes(column, copies_all) for column in columns.values()])
    if reading.element_bytes:
        elements = math.prod(getattr(columns.get(TRUTH), "shape", ())[1:])
        row_bytes += reading.element_bytes * elements
    step = max(reading.batch_bytes // row_bytes if row_bytes else rows, MIN_ROWS)
    for start in range(0, rows, step):
        part = {
            slot: _unboxed(
                column
                if rows <= step and not isinstance(column, NpyArray)
                else take(column, slice(start, start + step))
            )
            for slot, column in columns.items()
        }
        yield start, min(rows, start + step), part


def _unboxed(column: Any) -> Any:
    """Numbers that are held as objects, as they are beside a None, take their type from a list."""
    if getattr(column, "dtype", None) is not OBJECTS:
        return column
    first = first_present(np.asarray(column).flat)
    return column.tolist() if isinstance(first, int | float | np.number | np.bool_) else column


def _length(column: Any, slot: Slot) -> int:
    try:
        return length_of(column)
    except TypeError:
        raise InputTypeError(argument_name(slot), "must have a value for each row") from None


def _of_hugging_face(dataset: Any, wanted: dict[Slot, Any], batch_bytes: int) -> Any:
    """A stream of Arrow tables, or one table if arrays go with it."""
    if isinstance(dataset, Mapping):
        raise InputError("data", f"has the splits {show_some(list(dataset))}: pass one of them")
    if getattr(dataset, "format", {}).get("type") == "custom":
        raise InputError("data", "has a transform, which its stored rows lack: apply it with .map")
    names = [name for name in wanted.values() if isinstance(name, NAMES)]
    if names and dataset.column_names:
        dataset = dataset.select_columns(find_columns(names, dataset.column_names, "the dataset"))
    dataset = dataset.with_format("arrow")
    if len(names) < len(wanted) and hasattr(dataset, "num_rows"):
        return dataset[:]
    kinds = [] if dataset.features is None else dataset.features.arrow_schema.types
    return dataset.iter(rows_for(batch_bytes, sum(map(guessed_bytes, kinds)) or 2**13))


def _tables(data: Any, names: list[Any], batch_bytes: int) -> Iterable[Any]:
    """The tables of a stream, with no more columns than needed where it can leave them out."""
    if type(data).__name__ == "DuckDBPyRelation":
        # Quoted, since DuckDB would take a bare name for an expression.
        quoted = (
            name.replace('"', '""') for name in find_columns(names, data.columns, "the query")
        )
        data = data.project(", ".join(f'"{name}"' for name in quoted))
    if hasattr(data, "collect_schema"):
        schema = data.collect_schema()
        columns = find_columns(names, schema.names(), "the table")
        data = data.select(columns)
        if hasattr(data, "collect_batches"):
            rows = rows_for(batch_bytes, sum(guessed_bytes(schema[name]) for name in columns))
            return data.collect_batches(chunk_size=rows)  # type: ignore[no-any-return]
        data = data.collect() if hasattr(data, "collect") else data
    if hasattr(data, "scanner"):
        columns = find_columns(names, data.schema.names, "the table")
        row_bytes = sum(guessed_bytes(data.schema.field(name).type) for name in columns)
        rows = rows_for(batch_bytes, row_bytes)
        data = data.scanner(
            columns=columns, batch_size=rows, batch_readahead=2, fragment_readahead=1
        )
    if hasattr(data, "scan_batches"):
        return data.to_batches()  # type: ignore[no-any-return]
    # Through the C interface, the exceptions of a Python reader would become mere text.
    if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "read_next_batch"):
        # Timestamps are read faster from pyarrow's tables.
        if any(isinstance(name, PeriodName) for name in names) and find_spec("pyarrow"):
            return import_extra("pyarrow", "files").RecordBatchReader.from_stream(data)  # type: ignore[no-any-return]
        return ArrowStream(data, "data")
    if hasattr(data, "__arrow_c_array__"):
        return [ArrowColumn(data, "data")]
    if isinstance(data, Iterable) and not isinstance(data, bytes | io.IOBase):
        return data
    raise InputTypeError(
        "data", f"must be a table, a stream of tables or a path, not {type(data).__name__}"
    )


def _streamed(tables: Iterable[Any], wanted: dict[Slot, Any], reading: Reading) -> Iterator[Batch]:
    first = 0
    for table in tables:
        if library(table) == "spark":
            raise on_spark("an item of the data")
        if table is None or not in_memory(table):
            raise InputTypeError(
                "data",
                f"must yield tables, not {type(table).__name__}; arrays go in y_true= and y_score=",
            )
        for batch in _sliced(table, wanted, reading, first):
            first += batch.rows
            batch.progress = None
            yield batch
