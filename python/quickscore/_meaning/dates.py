"""Which days a date stands for, whether it is an object or is written as text."""

import calendar
import contextlib
import datetime
import functools
import re
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._errors import InputError, show
from .._input.forms import encode_fixed_width
from .._types import Array

NO_DAY, ONE_DAY = np.datetime64("NaT", "D"), np.timedelta64(1, "D")
# Few enough texts to stay in cache, and more letters than any date has.
BLOCK_TEXTS, MAX_LETTERS = 2**14, 80

# These patterns match a text's shape, which is the text with a 0 for each digit. Their groups are
# named after the codes of strptime.
TIME = (
    r"(?:(?:T|,? +)(?P<H>00?)(?::?(?P<M>00)(?::?(?P<S>00)(?:[.,]0+)?)?)?"
    r" ?[A-Z]{0,5}(?:[+-]00(?::?00)?)?(?:\[\S+\])?)?"
)
USUAL = (
    rf"(?P<Y>0000)-(?P<m>00)-(?P<d>00){TIME}",
    rf"(?P<Y>0000)(?P<m>00)(?P<d>00)(?=T){TIME}",
    rf"(?P<d>00?)\.(?P<m>00?)\.(?P<Y>0000){TIME}",
    r"(?P<Y>0000)-(?P<m>00)",
)
SHAPES = dict.fromkeys("mdHIMS", "00?") | {"Y": "0000", "y": "00", "f": "0{1,9}"}
SHAPES |= {"p": "[AP]M", "z": "Z|[+-]00:?00"}
LIMITS = {"Y": (1, 9999), "y": (0, 99), "m": (1, 12), "d": (1, 31), "H": (0, 23), "I": (1, 12)}
LIMITS |= {"M": (0, 59), "S": (0, 60), "tenths": (0, 0)}


class Spans(NamedTuple):
    """The first and last day of each date, which differ for one such as 2026-01. Both are NaT for
    what is no date."""

    first: Array
    last: Array


def spans_of_times(times: Array) -> Spans:
    unit: Any = np.datetime_data(times.dtype)
    first, step = times.astype("M8[D]", copy=False), np.timedelta64(1, unit)
    return Spans(first, np.maximum(first, (times + step).astype("M8[D]") - ONE_DAY))


def spans_of_objects(dates: Sequence[Any]) -> Spans:
    return Spans(*np.array(list(map(_span_of_object, dates)), "M8[D]").reshape(-1, 2).T)


def _span_of_object(date: Any) -> tuple[Any, Any]:
    if isinstance(date, datetime.date):
        return (day := date.date() if isinstance(date, datetime.datetime) else date), day
    if isinstance(date, np.datetime64):
        return spans_of_times(np.asarray(date))
    if type(date).__name__ == "Period":
        return date.asfreq("D", "start").ordinal, date.asfreq("D", "end").ordinal
    return None, None


def spans_of_texts(texts: list[str], date_format: str | None) -> Spans:
    spans = Spans(np.full(len(texts), NO_DAY), np.full(len(texts), NO_DAY))
    patterns = _patterns(date_format)
    for start in range(0, len(texts), BLOCK_TEXTS) if patterns else ():
        block = slice(start, start + BLOCK_TEXTS)
        _read_block(texts[block], patterns, Spans(spans.first[block], spans.last[block]))
    # What a format's pattern has refused, strptime could only guess at.
    for at in np.flatnonzero(np.isnat(spans.first)) if not (date_format and patterns) else ():
        with contextlib.suppress(ValueError, OverflowError):
            spans.first[at], spans.last[at] = _read_one(texts[at].strip(), date_format)
    return spans


def _read_block(texts: list[str], patterns: Sequence[str], spans: Spans) -> None:
    """Texts have few shapes, and all of one shape have their fields in the same places."""
    width = min(max(map(len, texts)), MAX_LETTERS) or 1
    letters = np.array(texts, f"U{width}").view(np.uint32).reshape(-1, width)
    digits = letters - np.uint32(ord("0"))
    codes, shapes = encode_fixed_width((letters - digits * (digits < 10)).view(f"U{width}")[:, 0])
    for code, shape in enumerate(shapes):
        matches = (re.fullmatch(rf"\s*{own}\s*", shape, re.IGNORECASE) for own in patterns)
        if len(shape) < MAX_LETTERS and (found := next(filter(None, matches), None)):
            rows = np.flatnonzero(codes == code) if len(shapes) > 1 else slice(None)
            fields = {
                name: _number(digits[rows, slice(*found.span(name))])
                for name, text in found.groupdict().items()
                if text and name in LIMITS
            }
            spans.first[rows], spans.last[rows] = _spans_of_fields(fields)


def _number(digits: Array) -> Array:
    number: Array = functools.reduce(lambda high, low: high * 10 + low, digits.T)
    return number.astype(np.int64)


def _spans_of_fields(fields: dict[str, Array]) -> Spans:
    # As in strptime, a year of two digits lies between 1969 and 2068.
    years = fields["Y"] if "Y" in fields else (fields["y"] + 31) % 100 + 1969
    months = ((years - 1970) * 12 + fields.get("m", 1) - 1).view("M8[M]")
    first, last = spans_of_times(months if "m" in fields else months.astype("M8[Y]"))
    checks = [(own >= LIMITS[name][0]) & (own <= LIMITS[name][1]) for name, own in fields.items()]
    if "d" in fields:
        days = first + (fields["d"] - 1) * ONE_DAY
        first, last, checks = days, days, [*checks, days <= last]
    exists = np.logical_and.reduce(checks)
    return Spans(np.where(exists, first, NO_DAY), np.where(exists, last, NO_DAY))


def _read_one(text: str, date_format: str | None) -> tuple[Any, Any]:
    """For the formats with words, and the rarer forms of ISO 8601."""
    if date_format:
        day = datetime.datetime.strptime(text, date_format).date()
        return spans_of_times(np.array(day, f"M8[{format_unit(date_format)}]"))
    if found := re.fullmatch(r"(\d{4}-?W\d\d)(-?\d(?:[T ].*)?)?", text):
        day = datetime.datetime.fromisoformat(text).date()
        return day, day + datetime.timedelta(0 if found[2] else 6)
    if found := re.fullmatch(r"(\d{4})-(\d{3})", text):
        year, number = map(int, found.groups())
        if 1 <= number <= 365 + calendar.isleap(year):
            return (day := datetime.date(year, 1, 1) + datetime.timedelta(number - 1)), day
    return None, None


@functools.lru_cache(16)
def _patterns(date_format: str | None) -> Sequence[str]:
    """A format with more than numbers and marks has none, and is left to strptime."""
    if date_format is None:
        return USUAL
    parts = re.split("%(.)", date_format.strip())
    marks, codes = parts[::2], parts[1::2]
    if not set(codes) <= SHAPES.keys() or re.search(r"\d", "".join(marks)):
        return ()
    gaps = [r"\s+".join(map(re.escape, re.split(r"\s+", mark))) for mark in marks]
    pattern = gaps[0]
    for at, code in enumerate(codes):
        # With nothing between its fields, 2026111 could be in January or in November.
        neighbours = (other for other in (at - 1, at + 1) if 0 <= other < len(codes))
        is_packed = any(not marks[max(at, own)] and codes[own] in LIMITS for own in neighbours)
        shape = SHAPES[code].removesuffix("?") if is_packed else SHAPES[code]
        pattern += f"(?P<{code}>{shape}){gaps[at + 1]}"
    # Beside a gap, pandas writes 20260131 as 20260131.0.
    return (pattern + r"(?:\.(?P<tenths>0))?",)


@functools.lru_cache(16)
def format_unit(date_format: str) -> str:
    """Whether a format tells the day, or only the month or year. One that tells none is refused."""
    moment = datetime.datetime(2026, 11, 23, 14, 35, 46, tzinfo=datetime.UTC)
    try:
        # strptime warns of a day without a year, which is refused below.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            day = datetime.datetime.strptime(moment.strftime(date_format), date_format).date()
    except (ValueError, re.error) as error:
        raise InputError("date_format", f"is not one that strptime can read: {error}") from None
    for unit in "DMY":
        if np.datetime64(day) == np.datetime64(moment.date()).astype(f"M8[{unit}]"):
            return unit
    problem = 'must give the year, month and day, as "%m/%d/%Y" does, or the first one or two'
    raise InputError("date_format", f"is {show(date_format)}, but {problem}")


def why_no_date(value: Any, date_format: str | None) -> str:
    """Why a value could not be read, and what would settle it."""
    if isinstance(value, np.datetime64):
        return "it is not in the years 1 to 9999"
    if not isinstance(value, str):
        return "it is not a date"
    text = value.strip()
    if date_format:
        return f"it is not a date that exists and is written as date_format= says, {date_format}"
    if re.fullmatch(r"[2-5]\d{4}([.,]\d+)?", text):
        return "it may be a spreadsheet's number for a day. Format those cells as dates"
    if re.fullmatch(r"[-+]?\d+(\.\d*)?", text):
        return 'a number is a date only with a format, such as date_format="%Y%m%d" for 20260131'
    if any(re.fullmatch(own, re.sub("[0-9]", "0", text), re.IGNORECASE) for own in USUAL):
        return "there is no such date or time. If its parts are in another order, set date_format="
    example = f"%Y{text[4]}%m{text[4]}%d" if re.match(r"\d{4}[/.]", text) else "%d %b %Y"
    advice = f'Give its form, as in date_format="{example}"'
    if found := re.fullmatch(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)( \d\d?:\d\d(:\d\d)?)?", text):
        first, mark, second, year, time, seconds = found.groups()
        rest = f"{mark}%{'yY'[len(year) > 2]}{' %H:%M' * bool(time)}{':%S' * bool(seconds)}"
        orders = [f"%d{mark}%m"] * (int(second) <= 12) + [f"%m{mark}%d"] * (int(first) <= 12)
        formats = " or ".join(f'date_format="{order}{rest}"' for order in orders)
        if len(orders) > 1:
            return f"the day or the month could come first. Say which with {formats}"
        advice = f"Give its form, as in {formats}" if formats else advice
    return f"it is written neither as 2026-01-31 nor as 31.01.2026. {advice}"
