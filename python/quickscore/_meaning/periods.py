"""Periods such as months: how `by` asks for them, and what their groups are called."""

import datetime
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._errors import InputError, near_matches, show
from .._types import Array


class Period(NamedTuple):
    # A number for the period that each day is in, which rises with time.
    number: Callable[[Array], Array]
    # Its key, from any of its days. The natural order of keys is that of time.
    key: Callable[[datetime.date], str]


def _counted(days: Array, unit: str) -> Array:
    """The whole days, months or years since 1970 began."""
    return days.astype(f"M8[{unit}]", copy=False).view(np.int64)


PERIODS = {
    "day": Period(lambda days: _counted(days, "D"), datetime.date.isoformat),
    # 1970 began on a Thursday.
    "week": Period(
        lambda days: (_counted(days, "D") + 3) // 7,
        lambda day: "{:04}-W{:02}".format(*day.isocalendar()),
    ),
    "month": Period(lambda days: _counted(days, "M"), lambda day: day.isoformat()[:7]),
    "quarter": Period(
        lambda days: _counted(days, "M") // 3, lambda day: f"{day.year:04}-Q{(day.month + 2) // 3}"
    ),
    "year": Period(lambda days: _counted(days, "Y"), lambda day: day.isoformat()[:4]),
}


class PeriodName(str):
    """A name in `by` such as "day:month". Unless a column has that whole name, it stands for the
    periods of another."""

    @property
    def column(self) -> str:
        return self.rpartition(":")[0]

    @property
    def period(self) -> str:
        return self.rpartition(":")[2].strip().lower()

    def require_known(self) -> None:
        if self.period not in PERIODS:
            offer = near_matches(self.period, PERIODS)
            problem = f"has the unknown period {show(self.period)} in {show(self)}. {offer}"
            raise InputError("by", problem)
