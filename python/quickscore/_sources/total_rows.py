"""Finds a row of totals at either end of a table, which would otherwise be scored as data."""

import math
import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from .._errors import InputError
from .._input.forms import Coded
from .batch import LABEL_ROLES, Batch

NAME = re.compile(r'[\s"]*((grand |sub)?totals?|sum|mean|average)[\s":]*', re.IGNORECASE)
# With fewer other rows that are not zero, one may well equal their sum by chance.
MIN_TERMS = 3
# Totals are often saved as they are shown, rounded.
TOLERANCE = 1e-4


class Side:
    """The true or the predicted values so far."""

    def __init__(self) -> None:
        self.sum, self.terms, self.has_negatives = 0.0, 0, False
        self.labels: Counter[Any] = Counter()

    def add(self, column: Any) -> None:
        if isinstance(column, Coded):
            counts = np.bincount(column.codes, minlength=len(column.names))
            self.labels.update(dict(zip(column.names, counts.tolist(), strict=True)))
            numbers = np.array(list(map(_number, column.names)))
            self.terms += int(counts[np.abs(numbers) > 0].sum())
            column = numbers * counts
        else:
            self.terms += int(np.count_nonzero(column))
        with np.errstate(all="ignore"):
            total = column.sum()
            self.sum += float(total if math.isfinite(total) else np.nansum(column))
        self.has_negatives = self.has_negatives or bool(np.fmin.reduce(column) < 0)

    def sums_to(self, number: float) -> bool:
        """Whether the others add up to this one. Whole numbers of both signs may by chance."""
        is_telling = self.terms > MIN_TERMS and not (self.has_negatives and number.is_integer())
        return is_telling and math.isclose(self.sum, 2 * number, rel_tol=TOLERANCE)


class EndRow(NamedTuple):
    place: str
    # Its true and its predicted value.
    cells: list[Any]
    is_named: bool


class TotalRows:
    """Scores need no watching, since a total beside them makes a third label."""

    def __init__(self, separator: str) -> None:
        self.separator, self.sides = separator, [Side(), Side()]
        self.ends: list[EndRow] = []

    def add(self, batch: Batch, start: str, finish: str) -> None:
        """The batch was read from text with this start and this finish."""
        columns: list[Any] = [batch.columns.get((role, None)) for role in LABEL_ROLES]
        if not batch.rows or any(column is None for column in columns):
            return
        for side, column in zip(self.sides, columns, strict=True):
            side.add(column)

        def end(at: int, text: str) -> EndRow:
            lines = [line for line in text.splitlines() if re.search(r"\w", line)] or [""]
            is_named = any(map(NAME.fullmatch, lines[at].split(self.separator)))
            cells = [
                own.names[own.codes[at]] if isinstance(own, Coded) else own[at] for own in columns
            ]
            return EndRow(batch.place(at % batch.rows), cells, is_named)

        self.ends = [self.ends[0] if self.ends else end(0, start), end(-1, finish)]

    def refuse(self) -> None:
        """To be called once all rows are in."""
        for place, cells, is_named in self.ends[::-1]:
            numbers = list(map(_number, cells))
            # A word such as "total" may be a row's own, if its labels are words or are common.
            is_odd = not all(map(math.isnan, numbers)) and all(
                sum(side.labels[cell] for side in self.sides) <= cells.count(cell) for cell in cells
            )
            if (is_named and is_odd) or all(map(Side.sums_to, self.sides, numbers)):
                raise InputError(place, "looks like a row of totals. Remove it")


def _number(label: Any) -> float:
    return float(label) if isinstance(label, int | float) else math.nan
