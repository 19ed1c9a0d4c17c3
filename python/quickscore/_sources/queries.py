"""Reads a column of queries as numbers or as text, which the engine takes as they are."""

from decimal import Decimal
from typing import Any

import numpy as np

from .. import _core
from .._input.containers import adapt, hold, library
from .._input.forms import Coded, refuse_missing, require_one_column
from .._meaning.keys import KeyType
from .keys import Keys, keys_of

# A query goes by its text, so its type says only how a table should show it.
NUMBERS, TEXT = KeyType(), KeyType(frozenset({"text"}))


def read_queries(values: Any) -> Keys:
    values = hold(values, "query") if library(values) else values
    form, missing = adapt(values, "query", as_keys=True)
    if not isinstance(form, Coded) and form.dtype.kind in "biuf":
        if missing is not None:
            refuse_missing("query", missing)
        return Keys(require_one_column(form, "query"), None, NUMBERS)
    codes, levels, kind = keys_of(form, missing, None, "query", False)
    assert levels is not None
    if isinstance(levels, _core.Texts) or kind == TEXT:
        return Keys(codes, levels, TEXT)
    if kind.kinds & {"floats"}:
        return Keys(np.array([own or 0 for own in levels], float)[np.asarray(codes)], None, NUMBERS)
    return Keys(codes, list(map(_text_of, levels)), NUMBERS)


def _text_of(key: Any) -> str:
    if isinstance(key, bytes):
        return repr(key)[2:-1]
    is_whole = isinstance(key, bool) or (isinstance(key, Decimal) and key == key.to_integral())
    return str(int(key) if is_whole else key)
