"""Finds the day of each timestamp in its own time zone, without a Python object for any row."""

import bisect
import datetime
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._core import ArrowColumn
from .._types import Array
from .arrow import UNITS, as_arrow, decode, zone_named
from .containers import library
from .forms import any_of

DAY_SECONDS = 86_400
TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
# The days on which Python can tell a zone's offset, from the year 1 to the year 9999.
ZONED_DAYS = -719_160, 2_932_893


class Timestamps(NamedTuple):
    # These count from the start of 1970 in UTC, or on the wall clock if there is no zone.
    ticks: Array
    unit: str
    zone: datetime.tzinfo | None
    missing: Array | None

    def days(self) -> tuple[Array, Array]:
        """A code for each row, and the day of each code. A missing row gets an arbitrary day."""
        per_second = TICKS_PER_SECOND[self.unit]
        ticks = self.ticks if self.missing is None else np.where(self.missing, 0, self.ticks)
        if self.zone is not None:
            ticks, per_second = _on_wall_clock(ticks // per_second, self.zone), 1
        codes, days = _core.factorize(ticks // (per_second * DAY_SECONDS))
        return codes, days.view("M8[D]")


def as_timestamps(values: Any, argument: str) -> Timestamps | None:
    """The column's timestamps, or None if it has any other type."""
    source = library(values)
    if isinstance(values, ArrowColumn):
        return _of_arrow(values, None, argument)
    if getattr(values, "ndim", 1) != 1:
        return None
    if (column := as_arrow(values, source, argument)) is not None:
        own = getattr(values, "array", values).__arrow_array__() if source == "pandas" else values
        return _of_arrow(column, own, argument)
    if getattr(dtype := getattr(values, "dtype", None), "kind", "") != "M":
        return None
    zone = getattr(dtype, "tz", None)
    times = np.asarray(values, getattr(dtype, "base", None) if zone else None)
    if (unit := np.datetime_data(times.dtype))[1] != 1 or unit[0] not in TICKS_PER_SECOND:
        return None
    times = times.astype(times.dtype.newbyteorder("="), copy=False)
    missing = any_of([np.isnat(times), np.ma.getmask(values) if np.ma.is_masked(values) else None])
    return Timestamps(times.view(np.int64), unit[0], zone, missing)


def _of_arrow(column: ArrowColumn, own: Any, argument: str) -> Timestamps | None:
    """The timestamps of an Arrow column, which was made from the container `own`, if any.

    The extension gives each distinct timestamp a code, which is slow if there are many. So where it
    can, this asks the container's library for the bare integers.
    """
    if not column.format.startswith("ts") or column.depth:
        return None
    if library(own) == "polars" or hasattr(getattr(own, "type", None), "tz"):
        bare = own.to_physical() if library(own) == "polars" else own.cast("int64")
        ticks, missing = decode(ArrowColumn(bare, argument), argument, False)
    else:
        parts, dtype, _, levels, missing = column.decode(argument, True)
        distinct = np.frombuffer(b"".join([*levels, bytes(8)]), np.int64)  # type: ignore[misc]
        ticks = distinct[np.concatenate([part.view(dtype) for part in parts])]
    zone = zone_named(name, argument) if (name := column.format[4:]) else None
    return Timestamps(np.asarray(ticks), UNITS[column.format[2]], zone, missing)


def _on_wall_clock(seconds: Array, zone: datetime.tzinfo) -> Array:
    """Converts seconds in UTC to seconds on the zone's wall clock.

    Clocks change at most once a day. So the zone is asked only about the two ends of each day, and
    a bisection finds the change where those differ.
    """

    def offset(second: int) -> int:
        moment = (EPOCH + datetime.timedelta(seconds=second)).astimezone(zone)
        return int((moment.utcoffset() or datetime.timedelta()).total_seconds())

    if (fixed := zone.utcoffset(None)) is not None:
        return seconds + int(fixed.total_seconds())
    codes, days = _core.factorize(seconds // DAY_SECONDS)
    starts = days.clip(*ZONED_DAYS) * DAY_SECONDS
    ends = np.union1d(starts, starts + DAY_SECONDS)
    offsets = np.array(list(map(offset, ends.tolist())), np.int32)
    before, after = (offsets[np.searchsorted(ends, at)] for at in (starts, starts + DAY_SECONDS))
    changes = starts.copy()
    for day in np.flatnonzero(before != after):
        moments = range(starts[day], starts[day] + DAY_SECONDS)
        changes[day] += bisect.bisect(moments, False, key=lambda at: offset(at) != before[day])
    local: Array = seconds + after.take(codes)
    near = np.flatnonzero((before != after).take(codes))
    early = near[seconds[near] < changes[codes[near]]]
    local[early] = seconds[early] + before[codes[early]]
    return local
