"""Reads an ordered categorical, such as the grades of a rating, as ranks."""

from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from .._core import ArrowColumn
from .._errors import InputError
from .._types import Array
from .arrow import decode
from .containers import Taken, adapt, hold, library
from .forms import Coded, gaps, refuse_missing

Grades = tuple[str, ...]
SAME_GRADES = "Give all rows one list of categories, in one order"


def grades_of(values: Any, argument: str) -> Grades | None:
    """The categories from the lowest up, if they are ordered and are not numbers."""
    if isinstance(values, Taken):
        return grades_of(values.values, argument)
    values = hold(values, argument) if library(values) else values
    if isinstance(values, ArrowColumn):
        return _of_arrow(values, argument) if values.is_text else None
    dtype: Any = getattr(values, "dtype", None)
    categories = dtype.categories.tolist() if getattr(dtype, "ordered", False) else []
    are_numbers = all(isinstance(own, Real | Decimal) for own in categories)
    return None if are_numbers else tuple(map(str, categories))


def _of_arrow(column: ArrowColumn, argument: str) -> Grades | None:
    """The grades of an Arrow column, whose chunks must all have the same categories.

    The extension lists the categories of all chunks end to end.
    """

    def listed(rows: ArrowColumn) -> Grades:
        if (categories := rows.categories) is None or not len(categories):
            return ()
        form = decode(categories, argument, False)[0]
        assert isinstance(form, Coded)
        return tuple(form.names[code] for code in np.asarray(form.codes) if code >= 0)

    if not (first := listed(column.slice(0, 1))):
        return None
    every = listed(column.slice(0, len(column)))
    if every != first * (len(every) // len(first)):
        raise InputError(argument, f"has chunks with different categories. {SAME_GRADES}")
    return tuple(dict.fromkeys(first))


def ranks_of(values: Any, grades: Grades, argument: str) -> Array:
    """The rank of each row's grade, where the first grade is 1."""
    form, nulls = adapt(values, argument, as_keys=True)
    if (missing := gaps(form, nulls)) is not None:
        refuse_missing(argument, missing)
    assert isinstance(form, Coded)
    names = form.names if isinstance(form.names, list) else form.names.tolist()
    rank = {grade: number for number, grade in enumerate(grades, 1)}
    return np.array([rank[str(name)] for name in names], np.int32).take(np.asarray(form.codes))  # type: ignore[no-any-return]
