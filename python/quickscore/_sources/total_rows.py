"""Finds a row of totals at either end of a table, which would otherwise be scored as data."""

import math
import re
from typing import Any, NamedTuple

import numpy as np

from .._errors import InputError
from .._input.forms import Coded
from .._types import Array
from .batch import LABEL_ROLES, Batch

SUM = re.compile(r"\b((sub)?totals?|sum|summe|gesamt|somme|all)\b", re.IGNORECASE)
MEAN = re.compile(r"\b(mean|average|avg|all)\b", re.IGNORECASE)
# A total may be followed by a mean, a count and the like.
LAST_ROWS = 4
# Without a word such as "total", a row must be the sum of at least this many others, and must not
# be a small whole number.
MIN_TERMS = 3
MIN_WHOLE_SUM = 10


class Totals(NamedTuple):
    """The count, the nonzero count and the sum of the numbers in some rows of a column."""

    rows: float = 0
    terms: float = 0
    sum: float = 0

    def plus(self, other: Totals, sign: int = 1) -> Totals:
        return Totals(*(own + sign * more for own, more in zip(self, other, strict=True)))

    def explain(self, number: float, text: str) -> bool:
        """Whether a row's number is the sum or the mean of these rows.

        If the row's text says so, as with "total", the number may be rounded more.
        """
        is_rare = self.terms >= MIN_TERMS and (number % 1 or abs(number) >= MIN_WHOLE_SUM)
        if is_rare and math.isclose(number, self.sum, rel_tol=1e-4):
            return True
        if self.terms < 2 or not number:
            return False
        if "total" in text.lower() and SUM.search(text) and abs(number) > abs(self.sum):
            return True
        # Subtotals among the rows double their sum.
        sums = (self.sum, self.sum / 2) if SUM.search(text) else ()
        if any(math.isclose(number, own, rel_tol=0.05) for own in sums):
            return True
        means = (round(self.sum / self.rows, digits) for digits in range(1, 16))
        return bool(MEAN.search(text)) and any(math.isclose(number, own) for own in means)


class EndRow(NamedTuple):
    place: str
    text: str
    # The totals of its true value and of its predicted value.
    sides: list[Totals]


class TotalRows:
    """Watches the first and last rows of a file that has `y_pred`.

    Scores need no watching, since a total beside them makes a third label.
    """

    def __init__(self) -> None:
        self.sides: list[Totals] = []
        self.first: EndRow | None = None
        self.last: list[EndRow] = []

    def add(self, batch: Batch, start: str, finish: str) -> None:
        """Takes in a batch, whose text began with `start` and ended with `finish`."""
        if not batch.rows or "y_pred" not in batch.form()[0]:
            return
        columns = [own for (role, _), own in batch.columns.items() if role in LABEL_ROLES]
        pairs = zip(self.sides or [Totals()] * len(columns), columns, strict=True)
        self.sides = [side.plus(_totals(column, slice(None))) for side, column in pairs]

        def end(row: int, text: str) -> EndRow:
            sides = [_totals(column, slice(row, row + 1)) for column in columns]
            return EndRow(batch.place(row), text, sides)

        self.first = self.first or end(0, "".join(_filled_lines(start)[:1]))
        rows = range(batch.rows)[-LAST_ROWS:]
        texts = ([""] * len(rows) + _filled_lines(finish))[-len(rows) :]
        self.last = [*self.last, *map(end, rows, texts, strict=True)][-LAST_ROWS:]

    def refuse(self) -> None:
        """Raises an error if an end row is a total of the others. Call it once all rows are in."""
        others = self.sides
        for row in reversed(self.last):
            others = _without(others, row)
            _refuse_if_explained(row, others)
        if self.first:
            _refuse_if_explained(self.first, _without(self.sides, self.first))


def _without(sides: list[Totals], row: EndRow) -> list[Totals]:
    return [side.plus(own, -1) for side, own in zip(sides, row.sides, strict=True)]


def _refuse_if_explained(row: EndRow, others: list[Totals]) -> None:
    pairs = zip(others, row.sides, strict=True)
    if all(own.rows and side.explain(own.sum, row.text) for side, own in pairs):
        raise InputError(row.place, "looks like a row of totals. Remove it")


def _totals(column: Any, rows: slice) -> Totals:
    if isinstance(column, Coded):
        counts = np.bincount(np.asarray(column.codes)[rows], minlength=len(column.names))
        labels = [own if isinstance(own, int | float) else np.nan for own in column.names]
        numbers: Array = np.array(labels, float)
        present = np.isfinite(numbers)
        numbers, counts = numbers[present], counts[present]
        return Totals(*map(float, (counts.sum(), counts[numbers != 0].sum(), numbers @ counts)))
    with np.errstate(all="ignore"):
        numbers = column[rows]
        if not math.isfinite(total := numbers.sum()):
            total = (numbers := numbers[np.isfinite(numbers)]).sum()
    return Totals(len(numbers), int(np.count_nonzero(numbers)), float(total))


def _filled_lines(text: str) -> list[str]:
    return [line for line in text.splitlines() if re.search(r"\w", line)]
