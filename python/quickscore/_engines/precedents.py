"""Remembers what the arrays of a call meant, since deciding that takes longer than 10,000 rows do.

The meaning follows from the options, the arrays' dtypes and widths, and the labels that occur. So
it holds for any later call that is alike in those. No rows are remembered.
"""

import functools
from typing import Any

from .. import _core
from .._meaning.options import Options
from .plan import REPORT, Aim
from .reporting import Outcome
from .state import State

MAX_PRECEDENTS = 4
# Above this the labels would take real memory, and their rows more time than deciding does.
MAX_LABELS = 1000


@functools.lru_cache(64)
def _precedents(options: Options, aim: Aim) -> list[tuple[State, _core.Repeater]]:
    return []


def remember(state: State, arrays: tuple[Any, ...]) -> None:
    if state.elsewhere:
        return
    # Rows that may be dropped are read in slices, whose sums round differently.
    if not state.is_repeatable() or state.options.missing == "drop":
        return
    # The engine takes the classes to lie along a matrix's second axis.
    if state.options.class_axis is not None or not any(
        own.rows for own in state.accumulators.values()
    ):
        return
    _, reading, accumulator = state.leading()
    # Without a task, only their values say whether floats are amounts.
    is_settled = state.task or reading == "labels"
    if is_settled and accumulator.label_count <= MAX_LABELS and accumulator.has_every_label():
        empty = state.with_each(_core.Accumulator.emptied)
        if repeater := _core.Repeater.of([empty.accumulators[reading]], state.order, arrays):
            precedents = _precedents(state.options, state.aim)
            precedents[:] = (empty, repeater), *precedents[: MAX_PRECEDENTS - 1]


def follow(options: Options, arrays: tuple[Any, ...], aim: Aim = REPORT) -> Outcome | None:
    """The outcome for these arrays, if they have a precedent."""
    for empty, repeater in _precedents(options, aim):
        if accumulator := repeater.afresh(*arrays):
            return Outcome(empty, accumulator)
    return None
