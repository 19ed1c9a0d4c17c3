"""Turns columns of dates into the keys of their periods."""

import dataclasses
import datetime
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._errors import BadValueError, InputError
from .._input.containers import Taken, adapt
from .._input.forms import Coded, Described, first_present, is_missing, require_one_column
from .._input.times import as_timestamps
from .._meaning import dates
from .._meaning.periods import PERIODS
from .._types import Array
from .batch import Batch, argument_name, column_names
from .cells import NO_NUMBER
from .keys import keys_of

NO_DATE = NO_NUMBER | {"nat"}
FIRST_DAY, LAST_DAY = np.datetime64(datetime.date.min), np.datetime64(datetime.date.max)


class Dates(NamedTuple):
    # Each row's position in `levels`, or -1 if it has no date.
    codes: Array
    # NumPy's times, or a list of texts or of other objects. Some may be unused.
    levels: Any

    @property
    def are_text(self) -> bool:
        return isinstance(self.levels, list) and isinstance(first_present(self.levels), str)


def with_periods(batch: Batch, date_format: str | None) -> Batch:
    if not batch.rows or not (batch.periods or date_format):
        return batch
    columns = column_names({slot: name.column for slot, name in batch.periods.items()})
    with dataclasses.replace(batch, names={**batch.names, **columns}).explained():
        read = {slot: _read(batch.columns[slot], argument_name(slot)) for slot in batch.periods}
        if date_format and not any(own.are_text or own.codes.max() < 0 for own in read.values()):
            problem = "applies only to the periods of text or numbers, and by= has none"
            raise InputError("date_format", problem)
        keys = {
            slot: _keys(own, batch.periods[slot].period, date_format, argument_name(slot))
            for slot, own in read.items()
        }
    return dataclasses.replace(batch, columns=batch.columns | keys, periods={})


def _read(values: Any, argument: str) -> Dates:
    if isinstance(values, Taken):
        codes, levels = _read(values.values, argument)
        return Dates(codes[values.rows], levels)
    if timestamps := as_timestamps(values, argument):
        codes, days = timestamps.days()
        missing = timestamps.missing
        return Dates(codes if missing is None else np.where(missing, np.int64(-1), codes), days)
    form, missing = adapt(values, argument, as_keys=True)
    if not isinstance(form, Coded):
        form = np.asarray(require_one_column(form, argument)).reshape(-1)
        if form.dtype.kind == "M":
            times, codes = np.unique(form, return_inverse=True)
            return Dates(np.where(np.isnat(form) if missing is None else missing, -1, codes), times)
        if form.dtype.kind == "O" and not isinstance(first_present(form), str):
            form = np.fromiter(map(_without_time, form), object, len(form))
        numbers, levels, _ = keys_of(form, missing, None, argument, True)
        form, missing = (
            Coded(*_core.factorize(numbers) if levels is None else (numbers, levels)),
            None,
        )
    codes, levels = np.asarray(form.codes), form.names
    levels = levels if isinstance(levels, list) else levels.tolist()
    if isinstance(first_present(levels), Real | Decimal):
        levels = [own if is_missing(own) else str(own).removesuffix(".0") for own in levels]
    return Dates(codes if missing is None else np.where(missing, np.int64(-1), codes), levels)


def _without_time(moment: Any) -> Any:
    """Python takes one moment in two zones for equal, though its days may differ."""
    return moment.date() if isinstance(moment, datetime.datetime) and moment == moment else moment


def _spans(column: Dates, date_format: str | None) -> dates.Spans:
    if isinstance(column.levels, np.ndarray):
        return dates.spans_of_times(column.levels)
    if not column.are_text:
        return dates.spans_of_objects(column.levels)
    texts = column.levels
    if set(map(type, texts)) != {str}:
        texts = [own if isinstance(own, str) else "" for own in texts]
    return dates.spans_of_texts(texts, date_format)


def _keys(column: Dates, period: str, date_format: str | None, argument: str) -> Coded:
    (codes, levels), (number, key) = column, PERIODS[period]
    # One more entry serves the code -1.
    first, last = (np.append(own, dates.NO_DAY) for own in _spans(column, date_format))
    is_date = (first >= FIRST_DAY) & (last <= LAST_DAY)
    is_bad, unread = np.zeros(len(first), bool), np.flatnonzero(~is_date[:-1])
    is_bad[unread] = [not _is_blank(levels[at]) for at in unread]
    wide = np.flatnonzero(is_date & (first != last))
    is_bad[wide] = number(first[wide]) != number(last[wide])
    if is_bad.any() and len(bad_rows := np.flatnonzero(is_bad[codes])):
        row = int(bad_rows[0])
        value = levels[codes[row]]
        shown = value if isinstance(value, str) else Described(str(value))
        error = BadValueError(argument, row, shown, "not a date")
        error.rule = dates.why_no_date(value, date_format)
        if is_date[codes[row]]:
            error.rule = f"it does not lie within one {period}. Group by a longer period"
        raise error
    # Even text with a time in it has few days. Where there is no date, any day may stand in.
    day_codes, distinct = _core.factorize(np.where(is_date, first, FIRST_DAY).view(np.int64))
    days = distinct.view("M8[D]")
    _, examples, periods = np.unique(number(days), return_index=True, return_inverse=True)
    keys = [*map(key, days[examples].tolist()), None]
    table = np.where(is_date, periods[day_codes], len(keys) - 1)
    return Coded(table.astype(np.int32).take(codes), keys)


def _is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return value.strip().lower() in NO_DATE
    return is_missing(value) or (isinstance(value, np.datetime64) and bool(np.isnat(value)))
