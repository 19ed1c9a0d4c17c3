"""Reads how many identical rows each row stands for."""

import dataclasses
import math

import numpy as np

from .._errors import BadValueError
from .._input.containers import adapt, is_nested, take
from .._input.forms import Form, gaps, refuse_missing, require_one_column
from .._input.numbers import read_numbers
from .._types import Array
from .batch import COUNT, Batch

# Beyond this a float cannot hold every whole number.
MAX_COUNT = 2**53


def with_counts(batch: Batch, allow_missing: bool) -> Batch:
    """The batch with any counts checked and made floats, less the rows whose count is 0."""
    if COUNT not in batch.columns or not batch.rows:
        return batch
    with batch.explained():
        counts = _read(batch, allow_missing)
    batch = dataclasses.replace(batch, columns=batch.columns | {COUNT: counts})
    return batch if counts.all() else batch.only(np.flatnonzero(counts))


def rows_stood_for(batch: Batch) -> Array:
    """How many rows each row stands for. That is 1 if its count is missing or is a list."""
    if COUNT not in batch.columns or is_nested(batch.columns[COUNT]):
        return np.broadcast_to(1.0, batch.rows)
    return np.nan_to_num(_read(batch, allow_missing=True), nan=1.0)


def _read(batch: Batch, allow_missing: bool) -> Array:
    """The batch's counts as floats, with NaN for a missing one."""
    form, nulls = adapt(batch.columns[COUNT], "count")
    if (missing := gaps(form, nulls)) is None:
        return _checked(form)
    if not allow_missing:
        refuse_missing("count", missing)
    counts, present = np.full(batch.rows, np.nan), np.flatnonzero(~missing)
    try:
        counts[present] = _checked(take(form, present))
    except BadValueError as error:
        raise BadValueError("count", int(present[error.row]), error.value, error.cause) from None
    return counts


def _checked(form: Form) -> Array:
    numbers = np.asarray(require_one_column(read_numbers(form, "count"), "count")).reshape(-1)
    counts = numbers.astype(np.float64, copy=False)
    # Integers are compared as they are, since one just past the limit would round to it.
    exact = numbers if numbers.dtype.kind in "iu" else counts
    is_good = (exact >= 0) & (exact <= MAX_COUNT)
    if numbers.dtype.kind == "f":
        is_good &= np.floor(counts) == counts
    if not is_good.all():
        row = int(is_good.argmin())
        raise BadValueError("count", row, (value := exact[row].item()), _cause(value))
    return counts


def _cause(count: float) -> str:
    if not math.isfinite(count):
        return "not finite"
    if count < 0:
        return "0 or more, since they count rows"
    if count % 1:
        return "whole, since they count rows. Give fractions as sample_weight="
    return "at most 2**53"
