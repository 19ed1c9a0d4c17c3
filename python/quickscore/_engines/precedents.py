"""Remembers what the columns of a call meant, since deciding that takes longer than 10,000 rows do.

The meaning follows from the options, the columns' names, dtypes and widths, the type of any group
keys, and the labels that occur. So it holds for any later call that is alike in those. No rows are
remembered.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._input.containers import ARRAY_OR_NONE, hold, is_frame, is_nested, library, unwrap
from .._meaning.keys import KeyType
from .._meaning.options import Options
from .._sources.keys import read_keys
from .._sources.sizes import copied_bytes
from .._sources.tables import in_memory, own_name, table_column, table_names
from .columns import as_keys
from .local import BATCH_SHARE, IGNORING_BYTES
from .plan import REPORT, Aim
from .reporting import Outcome
from .state import State

# The arguments y_true, y_pred, y_score, sample_weight and by.
type Given = tuple[Any, Any, Any, Any, Any]

MAX_PRECEDENTS = 4
# Above this the labels would take real memory, and their rows more time than deciding does.
MAX_LABELS = 1000
# A call without a precedent reads its columns twice, which only short ones can afford.
MAX_ROWS = 50_000
# Keys of any other kind are Python objects, which a precedent would keep.
KEY_KINDS = frozenset({"numbers", "text", "bools"})
NAME_OR_NONE = frozenset({str, type(None)})


class Precedent(NamedTuple):
    empty: State
    repeater: _core.Repeater


@functools.lru_cache(64)
def _precedents(options: Options, aim: Aim, names: tuple[Any, ...]) -> list[Precedent]:
    return []


def _names(data: Any, given: Given) -> tuple[Any, ...] | None:
    """What a report calls the columns. None for a call that can have no precedent."""
    if data is None:
        return () if given[-1] is None else (own_name(given[-1]),)
    return given if NAME_OR_NONE.issuperset(map(type, given)) and in_memory(data) else None


def remember(state: State, data: Any, given: Given) -> None:
    names, options = _names(data, given), state.options
    if names is None or state.elsewhere or not state.is_repeatable():
        return
    # Rows that may be dropped are read in slices, whose sums round differently. And the engine
    # takes the classes to lie along a matrix's second axis.
    if options.missing == "drop" or options.class_axis is not None:
        return
    if not any(own.rows for own in state.accumulators.values()):
        return
    if not all(own.kinds <= KEY_KINDS for own in state.key_types):
        return
    _, reading, accumulator = state.leading()
    # Without a task, only their values say whether floats are amounts.
    is_settled = state.task or reading == "labels"
    if is_settled and accumulator.label_count <= MAX_LABELS and accumulator.has_every_label():
        empty = state.with_each(_core.Accumulator.emptied)
        if (columns := _columns(data, given, options)) and (
            repeater := _core.Repeater.of(
                [empty.accumulators[reading]], state.order, (*columns[:-1], None)
            )
        ):
            precedents = _precedents(options, state.aim, names)
            precedents[:] = Precedent(empty, repeater), *precedents[: MAX_PRECEDENTS - 1]


def follow(options: Options, data: Any, given: Given, aim: Aim = REPORT) -> Outcome | None:
    """The outcome for these columns, if they have a precedent."""
    if (names := _names(data, given)) is None or not (known := _precedents(options, aim, names)):
        return None
    key_types: tuple[KeyType, ...] = ()
    try:
        if not (columns := _columns(data, given, options)):
            return None
        if columns[-1] is not None:
            keys = read_keys(columns[-1], "by", True)
            columns, key_types = (*columns[:-1], as_keys(keys)), (keys.type,)
    except ValueError, TypeError:
        # Reading them again without a precedent explains what is wrong.
        return None
    for empty, repeater in known:
        if empty.key_types == key_types and (accumulator := repeater.afresh(*columns)):
            return Outcome(empty, accumulator)
    return None


def _columns(data: Any, given: Given, options: Options) -> tuple[Any, ...] | None:
    """Arrays in place of names and Series, and then `by` unread. None unless they are few enough
    rows for one batch."""
    if given[-1] is None and ARRAY_OR_NONE.issuperset(map(type, given)):
        return given
    names = None if data is None else table_names(data)
    columns: list[Any] = []
    row_bytes, rows = IGNORING_BYTES, 0
    for place, column in enumerate(given, 1):
        if column is not None:
            column = column if names is None else table_column(data, column, names=names)
            if type(column) is not np.ndarray:
                if library(column) not in ("pandas", "polars", "pyarrow") or is_frame(column):
                    return None
                column = hold(column, "")
            row_bytes, rows = row_bytes + copied_bytes(column, False), len(column)
            if rows > MAX_ROWS or rows * row_bytes > options.memory_limit // BATCH_SHARE:
                return None
            if place < len(given) and type(column) is not np.ndarray:
                if getattr(column, "is_text", False) or is_nested(column):
                    return None
                column = unwrap(column, "")
        columns.append(column)
    return tuple(columns)
