"""Remembers what the columns of a call meant, since deciding that takes longer than 10,000 rows do.

The meaning follows from the options, the columns' names, dtypes and widths, the type of any group
keys, and the labels that occur. So it holds for any later call that is alike in those. No rows are
remembered.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._input.containers import hold, is_frame, is_nested, library, unwrap
from .._meaning.keys import KeyType
from .._meaning.options import Options
from .._sources.keys import read_keys
from .._sources.sizes import copied_bytes
from .._sources.tables import in_memory, own_name, table_column, table_names
from .columns import as_keys
from .local import BATCH_SHARE, MAX_ELEMENT_BYTES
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
ARRAY_OR_NONE = frozenset({np.ndarray, type(None)})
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
    are_names = NAME_OR_NONE.issuperset(map(type, given)) and in_memory(data)
    # A name with a colon may ask for periods.
    return given if are_names and ":" not in (given[-1] or "") else None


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
        plain = _plain(data, given, options, reads_keys=False)
        accumulators = [empty.accumulators[reading]]
        if plain and (repeater := _core.Repeater.of(accumulators, state.order, plain[0])):
            precedents = _precedents(options, state.aim, names)
            precedents[:] = Precedent(empty, repeater), *precedents[: MAX_PRECEDENTS - 1]


def follow(options: Options, data: Any, given: Given, aim: Aim = REPORT) -> Outcome | None:
    """The outcome for these columns, if they have a precedent."""
    if (names := _names(data, given)) is None or not (known := _precedents(options, aim, names)):
        return None
    if plain := _plain(data, given, options):
        arrays, key_types = plain
        for empty, repeater in known:
            if empty.key_types == key_types and (accumulator := repeater.afresh(*arrays)):
                return Outcome(empty, accumulator)
    return None


def _plain(
    data: Any, given: Given, options: Options, reads_keys: bool = True
) -> tuple[tuple[Any, ...], tuple[KeyType, ...]] | None:
    """The columns as the engine takes them, and the type of any keys.

    None unless they make one batch, since the sums of several would round differently. None too if
    they cannot be read as they are: a call without a precedent then mends or explains that.
    """
    room = options.memory_limit // BATCH_SHARE
    if data is given[-1] is None and ARRAY_OR_NONE.issuperset(map(type, given)):
        fits = given[0] is not None and given[0].size * MAX_ELEMENT_BYTES <= room
        return (given, ()) if fits else None
    try:
        if not (columns := _short_columns(data, given, room)):
            return None
        *numbers, by = columns
        arrays = [own if own is None else unwrap(own, "") for own in numbers]
        if by is None or not reads_keys:
            return (*arrays, None), ()
        keys = read_keys(by, "by", True)
    except ValueError, TypeError:
        return None
    return (*arrays, as_keys(keys)), (keys.type,)


def _short_columns(data: Any, given: Given, room: int) -> list[Any] | None:
    """Arrays and Series in place of names, if they are short and all but `by` may be numbers."""
    names = None if data is None else table_names(data)
    columns: list[Any] = []
    for column in given:
        if column is not None:
            column = column if names is None else table_column(data, column, names=names)
            if type(column) is not np.ndarray:
                if library(column) not in ("pandas", "polars", "pyarrow") or is_frame(column):
                    return None
                column = hold(column, "")
            must_be_numbers = len(columns) < len(given) - 1 and type(column) is not np.ndarray
            if must_be_numbers and (getattr(column, "is_text", False) or is_nested(column)):
                return None
            if not columns:
                room -= getattr(column, "size", len(column)) * MAX_ELEMENT_BYTES
            room -= len(column) * copied_bytes(column, False)
            if len(column) > MAX_ROWS or room < 0:
                return None
        columns.append(column)
    return columns
