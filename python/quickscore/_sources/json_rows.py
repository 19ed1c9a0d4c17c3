"""Reads JSON Lines, and a JSON array of records."""

import contextlib
import functools
import itertools
import json
from collections.abc import Container, Iterator
from typing import IO, Any

import numpy as np

from .._errors import InputError, NoSuchColumnError, import_extra
from .batch import Batch, Slot, find_columns, loosely, row_place
from .binary import table_batches
from .formats import not_read
from .paths import File
from .reading import Reading

BOM = b"\xef\xbb\xbf"
BLOCK_BYTES = 2**23
MAX_LINE_BYTES = 2**24
# An array is parsed whole, into Python objects that take up to ten times as much.
MAX_ARRAY_BYTES = 2**28
# The lines from which the type of each field is judged, until a later one differs.
SAMPLE_LINES = 100

Records = list[dict[str, Any]]


def read_json(
    stream: IO[bytes], file: File, wanted: dict[Slot, Any], reading: Reading
) -> Iterator[Batch]:
    size = min(BLOCK_BYTES, max(2**20, reading.batch_bytes // 4))
    head = stream.read(size).removeprefix(BOM)
    if head.lstrip().startswith(b"["):
        return _read_array(head + stream.read(MAX_ARRAY_BYTES), file, wanted, reading)
    later = iter(functools.partial(stream.read, size), b"")
    return _read_lines(itertools.chain([head], later), stream, file, wanted, reading)


def _read_array(
    text: bytes, file: File, wanted: dict[Slot, Any], reading: Reading
) -> Iterator[Batch]:
    if len(text) > MAX_ARRAY_BYTES:
        problem = f"is a JSON array of over {MAX_ARRAY_BYTES >> 20} MiB, which is the limit"
        raise InputError(file.name, f"{problem}. Save it as JSON Lines, or use --sql")
    try:
        records = json.loads(text)
    except ValueError as error:
        raise InputError(file.name, f"is not valid JSON: {error}") from None
    if not all(type(record) is dict for record in records):
        raise _not_records(file)
    if records:
        wanted, fields = _fields(records, file, wanted)
        table, place = _columns(records, fields), row_place(0, file.name)
        yield from table_batches(table, file, wanted, reading, place)


def _read_lines(
    blocks: Iterator[bytes],
    stream: IO[bytes],
    file: File,
    wanted: dict[Slot, Any],
    reading: Reading,
) -> Iterator[Batch]:
    line, fields, schema = 1, None, None
    for block in blocks:
        block += (rest := stream.readline(MAX_LINE_BYTES))
        if len(rest) == MAX_LINE_BYTES:
            problem = f"has a line of over {MAX_LINE_BYTES >> 20} MiB, which is the limit"
            raise InputError(file.name, f"{problem} for JSON Lines")
        if fields is None:
            sample = _records(block, line, file, SAMPLE_LINES) or _records(block, line, file)
            try:
                wanted, fields = _fields(sample, file, wanted)
            except NoSuchColumnError:
                # Writers leave out a field that is null.
                wanted, fields = _fields(_records(block, line, file), file, wanted)
            schema = _schema(_columns(sample, fields))
        if (table := _parsed(block, schema, 2**20)) is None:
            # Python's parser finds a field's new type, or else the line at fault.
            columns = _columns(_records(block, line, file), fields)
            table = _parsed(block, schema := _schema(columns), len(block) + 1) or columns
        place = functools.partial(_place, block, line, file)
        yield from table_batches(table, file, wanted, reading, place)
        # NumPy counts the lines many times as fast as `bytes.count` does.
        line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


def _lines(block: bytes, first: int, most: int = -1) -> list[tuple[int, bytes]]:
    """The number and the text of each line that is not blank."""
    lines = block.split(b"\n", most)[: None if most < 0 else most]
    return [(number, line) for number, line in enumerate(lines, first) if line.strip()]


def _place(block: bytes, first: int, file: File, row: int) -> str:
    lines = _lines(block, first)
    return f"line {lines[min(row, len(lines) - 1)][0]} of {file.name}"


def _records(block: bytes, first: int, file: File, most: int = -1) -> Records:
    records = []
    for number, line in _lines(block, first, most):
        try:
            records.append(json.loads(line))
        except ValueError as error:
            if line.strip() == b"{":
                raise _not_records(file) from None
            cause = getattr(error, "msg", "it is not UTF-8")
            raise InputError(file.name, f"is not valid JSON on line {number}: {cause}") from None
        if type(records[-1]) is not dict:
            raise InputError(file.name, f"has JSON on line {number} that is not a record")
    return records


def _not_records(file: File, names: Container[str] = ()) -> InputError:
    """The error for JSON of another layout. `names` are the keys of its outer object, if known."""
    orient = "table" if "schema" in names else "split" if "columns" in names else "columns"
    kind = "JSON that is neither an array of records nor a record on each line"
    return not_read(file.name, kind, f"pandas.read_json({file.path!r}, orient={orient!r})")


def _fields(
    records: Records, file: File, wanted: dict[Slot, Any]
) -> tuple[dict[Slot, Any], list[str]]:
    """The columns to take from this file, and its own names for them."""
    names = list(dict.fromkeys(itertools.chain.from_iterable(records)))
    # A whole table in one object has lists or objects, and no plain value for the truth.
    are_plain = {
        loosely(name): not isinstance(own, list | dict) for name, own in records[0].items()
    }
    has_truth = are_plain.get(loosely(wanted.get(("y_true", None))))
    if len(records) == 1 and not has_truth and not all(are_plain.values()):
        raise _not_records(file, names)
    wanted = file.inside(wanted, names)
    return wanted, find_columns(wanted.values(), names, file.name)


def _columns(records: Records, fields: list[str]) -> dict[str, list[Any]]:
    return {field: [record.get(field) for record in records] for field in fields}


def _schema(columns: dict[str, list[Any]]) -> Any:
    """The Arrow schema of some columns, or None if one mixes types.

    It is stated because Arrow would otherwise take some text for times.
    """
    arrow = import_extra("pyarrow", "files")
    numbers, indices = arrow.list_(arrow.float64()), arrow.list_(arrow.int32())
    spark_vector = {
        "type": arrow.int8(),
        "size": arrow.int32(),
        "indices": indices,
        "values": numbers,
    }
    types: list[tuple[set[type], Any]] = [
        (set(), arrow.null()),
        ({bool}, arrow.bool_()),
        ({int}, arrow.int64()),
        ({int, float}, arrow.float64()),
        ({str}, arrow.string()),
        ({list}, numbers),
        ({dict}, arrow.struct(spark_vector)),
    ]
    fields = {}
    for name, values in columns.items():
        kinds = set(map(type, values)) - {type(None)}
        if not all(own.keys() <= spark_vector.keys() for own in values if type(own) is dict):
            return None
        fields[name] = next((kind for allowed, kind in types if kinds <= allowed), None)
    return None if any(kind is None for kind in fields.values()) else arrow.schema(fields)


def _parsed(block: bytes, schema: Any, task_bytes: int) -> Any:
    """An Arrow table, or None if the lines do not suit the schema."""
    arrow, reader = (import_extra(name, "files") for name in ("pyarrow", "pyarrow.json"))
    if schema is not None:
        with contextlib.suppress(arrow.ArrowInvalid):
            options = reader.ParseOptions(schema, unexpected_field_behavior="ignore")
            tasks = reader.ReadOptions(block_size=task_bytes)
            return reader.read_json(arrow.BufferReader(block), tasks, options)
    return None
