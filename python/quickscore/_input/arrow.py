"""Arrow columns, which the extension imports and decodes. No Arrow library is needed here."""

import contextlib
import datetime
import functools
import importlib
import json
import re
import sys
from decimal import Decimal
from typing import Any

import numpy as np

from .._core import ArrowColumn, Texts
from .._errors import BadValueError, InputError, InputTypeError, show
from .._types import Array
from .forms import Adapted, Coded, bad_row, chunked, holds_bytes, times_of

# NumPy's unit for the letter in an Arrow format such as "tsu:UTC".
UNITS = {"D": "D", "s": "s", "m": "ms", "u": "us", "n": "ns"}
CYCLE_YEARS, CYCLE = 400, np.timedelta64(146_097, "D")
# Polars has these types, but Arrow has not.
ONLY_IN_POLARS = frozenset({"Object", "Int128", "UInt128"})
# Before this, Polars gave Arrow its categories, times and decimals as bare integers.
OLDEST_POLARS = "1.33.1"


def as_arrow(values: Any, source: str, argument: str) -> ArrowColumn | None:
    """The column, if Arrow holds it. `source` is the library that it is from."""
    if source == "pandas":
        array = getattr(values, "array", values) if values.ndim == 1 else None
        if not isinstance(array, sys.modules["pandas"].arrays.ArrowExtensionArray):
            return None
        values = array.__arrow_array__()
    elif source == "polars" and type(getattr(values, "dtype", None)).__name__ in ONLY_IN_POLARS:
        return None
    elif source == "polars" and _is_old_polars(sys.modules["polars"].__version__):
        _require_plain_type(values, argument)
    is_arrow = hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__")
    return ArrowColumn(values, argument) if is_arrow else None


@functools.cache
def _is_old_polars(version: str) -> bool:
    theirs, oldest = ([*map(int, re.findall(r"\d+", own))] for own in (version, OLDEST_POLARS))
    return theirs < oldest


def _require_plain_type(values: Any, argument: str) -> None:
    if hasattr(values, "dtype") and values.dtype != values.to_physical().dtype:
        version = sys.modules["polars"].__version__
        problem = f"needs Polars {OLDEST_POLARS} or later for its type, but this is {version}"
        raise InputError(argument, problem)


def decode(column: ArrowColumn, argument: str, as_keys: bool) -> Adapted:
    if column.depth > 1:
        return _nested(column, argument)
    parts, dtype, width, levels, missing = column.decode(argument, as_keys)
    numbers = parts[0].view(dtype) if len(parts) == 1 else _joined(parts, dtype)
    if width is not None:
        return _shaped(np.asarray(numbers).reshape(len(column), width), column), missing
    if isinstance(levels, Texts):
        names: Any = levels if as_keys else levels.tolist()
        return Coded(numbers, names), missing
    name, metadata = column.extension or ("", "")
    if levels is None and name != "pandas.period":
        return numbers, missing
    if not as_keys:
        if column.format[0] in "zZvw":
            raise holds_bytes(argument)
        raise InputTypeError(argument, "must hold real numbers or text, not dates or times")
    if levels is not None:
        return Coded(numbers, _typed(levels, column.format, name, argument)), missing
    present = np.asarray(numbers) if missing is None else np.where(missing, 0, numbers)
    ordinals, codes = np.unique(present, return_inverse=True)
    periods = importlib.import_module("pandas").PeriodIndex
    return Coded(codes, list(periods.from_ordinals(ordinals, **json.loads(metadata)))), missing


def _shaped(matrix: Array, column: ArrowColumn) -> Array:
    """A tensor is stored flat, so only its metadata shows its axes."""
    name, metadata = column.extension or ("", "")
    if name != "arrow.fixed_shape_tensor":
        return matrix
    layout = json.loads(metadata)
    order = layout.get("permutation") or range(len(layout["shape"]))
    return matrix.reshape(len(matrix), *layout["shape"]).transpose(0, *(1 + at for at in order))


def _nested(column: ArrowColumn, argument: str) -> Adapted:
    """Lists of lists, which must all be there and have one shape."""
    items, lengths = column.items(argument)
    if len(uneven := np.flatnonzero((lengths != lengths[:1]) | (lengths < 0))):
        raise bad_row(argument, int(uneven[0]), "rows of different lengths", "lists of one shape")
    width = int(lengths.max(initial=0))
    try:
        form, missing = decode(items, argument, False)
    except BadValueError as error:
        raise BadValueError(argument, error.row // width, error.value, error.cause) from None
    array = np.asarray(form)
    gaps: Any = None if missing is None else missing.reshape(len(column), width).any(1)
    return array.reshape(len(column), width, *array.shape[1:]), gaps


def _joined(parts: list[Array], dtype: str) -> Any:
    return chunked([part.view(dtype) for part in parts] or [np.empty(0, dtype)])


def _typed(levels: list[bytes], form: str, extension: str, argument: str) -> list[Any]:
    """The values that some bytes stand for, by the format string of Arrow's C interface."""
    if extension == "arrow.uuid":
        import uuid

        return [uuid.UUID(bytes=level) for level in levels]
    if form.startswith("d:"):
        digits = (int.from_bytes(level, sys.byteorder, signed=True) for level in levels)
        return [Decimal(f"{number}e{-int(form.split(',')[1])}") for number in digits]
    if form.startswith("ti"):
        raise InputTypeError(argument, "holds calendar intervals: turn them into numbers or text")
    if not levels or not re.match("t[dstD]", form):
        return levels
    kind, unit, zone = form[1], UNITS[form[2]], form[4:]
    counts = np.frombuffer(b"".join(levels), f"i{len(levels[0])}")
    times = counts.astype(f"{'m' if kind == 'D' else 'M'}8[{unit}]")
    if kind == "t":
        return [moment.time() for moment in times.astype("M8[us]").tolist()]
    moments = times_of(times.astype("M8[D]") if kind == "d" else times)
    if not zone:
        return moments
    named = zone_named(zone, argument)
    return [_in_zone(moment, named, argument) for moment in moments]


def zone_named(name: str, argument: str) -> datetime.tzinfo:
    """Spark passes on Java's names, such as Z and GMT+8."""
    import zoneinfo

    if found := re.fullmatch(r"Z|(?:GMT|UTC?)?([+-])(\d\d?)(?::?(\d\d))?", name):
        sign, hours, minutes = found.groups("0")
        offset = datetime.timedelta(hours=int(hours), minutes=int(minutes))
        return datetime.timezone(-offset if sign == "-" else offset)
    try:
        return zoneinfo.ZoneInfo(name)
    except zoneinfo.ZoneInfoNotFoundError, ValueError:
        problem = f"is in the unknown time zone {show(name)}: use a name such as 'Europe/Paris'"
        raise InputError(argument, problem) from None


def _in_zone(moment: Any, zone: datetime.tzinfo, argument: str) -> Any:
    if isinstance(moment, datetime.datetime) and datetime.MINYEAR < moment.year < datetime.MAXYEAR:
        return moment.replace(tzinfo=datetime.UTC).astimezone(zone)
    if np.datetime_data((time := np.datetime64(moment)).dtype)[0] == "ns":
        # Only pandas has a type for nanoseconds in a zone.
        return importlib.import_module("pandas").Timestamp(moment, tz="UTC").tz_convert(zone)
    # In UTC, the end of the year 9999 may be a time that Python lacks. But the calendar repeats.
    cycles = 1 if time < np.datetime64("1970") else -1
    near = (time + cycles * CYCLE).item()
    with contextlib.suppress(ValueError, OverflowError):
        if isinstance(near, datetime.datetime):
            local = near.replace(tzinfo=datetime.UTC).astimezone(zone)
            return local.replace(year=local.year - cycles * CYCLE_YEARS)
    raise InputError(argument, f"has the time {time} UTC, which is not in the years 1 to 9999")
