"""Reads a column of queries as 64-bit integers or as text, which need no dictionary."""

from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from .. import _core
from .._errors import BadValueError
from .._input.containers import adapt, hold, library
from .._input.forms import Coded, parts_of, refuse_missing, require_one_column
from .._meaning.keys import UNSIGNED, KeyType
from .keys import Keys, read_keys

RULE = "whole numbers of up to 64 bits, or text"
NUMBERS, UNSIGNED_NUMBERS = KeyType(frozenset({"numbers"})), KeyType(frozenset({UNSIGNED}))


def read_queries(values: Any) -> Keys:
    values = hold(values, "query") if library(values) else values
    form, missing = adapt(values, "query", as_keys=True)
    if isinstance(form, Coded) or form.dtype.kind not in "biuf":
        return _of_levels(read_keys(values, "query", False))
    if missing is not None:
        refuse_missing("query", missing)
    form = require_one_column(form, "query")
    is_wide = form.dtype.kind == "u" and form.dtype.itemsize == 8
    if is_wide and any(part.max(initial=0) >= 2**63 for part in parts_of(form)):
        return Keys(np.asarray(form, np.uint64).view(np.int64), None, UNSIGNED_NUMBERS)
    return Keys(form, None, NUMBERS)


def _of_levels(keys: Keys) -> Keys:
    """Any other key, such as a date or a UUID, goes by its text."""
    codes, levels, kind = keys
    if isinstance(levels, _core.Texts) or kind.kinds == {"text"}:
        return Keys(codes, levels, KeyType(kind.kinds))
    assert levels is not None
    if not all(isinstance(level, Real | Decimal | None) for level in levels):
        return Keys(codes, list(map(str, levels)), KeyType(kind.kinds))
    codes, numbers = np.asarray(codes), [level or 0 for level in levels]
    is_bad = np.array([not (-(2**63) <= own < 2**64 and own == int(own)) for own in numbers])
    for row in np.flatnonzero(is_bad[codes])[:1].tolist():
        raise BadValueError("query", row, levels[codes[row]], RULE)
    wholes = [0 if bad else int(own) for own, bad in zip(numbers, is_bad, strict=True)]
    table = np.array([own % 2**64 for own in wholes], np.uint64).view(np.int64)
    return Keys(table[codes], None, UNSIGNED_NUMBERS if max(wholes) >= 2**63 else NUMBERS)
