"""The steps that sweep the ordered values of a model, or pass over them again."""

from typing import Any, NamedTuple

import numpy as np

from ... import _core
from ..._meaning.task import Reading
from ..._types import Array
from ..plan import Plan
from ..state import State
from .parts import Part
from .ranges import ABOVE, ALL, AT, Bundle, Entries, joined, offsets


class Sweep(NamedTuple):
    """One of a model's sweeps, overall or by group."""

    model: int
    plan: Plan
    reading: Reading
    number: int
    series: int

    def engine(self) -> _core.Accumulator:
        return _core.Accumulator(self.plan.compiled(self.reading))


def entries(sweep: Sweep, part: Part, whole: list[State]) -> Entries:
    own = part.states[sweep.model].accumulators.get(sweep.reading)
    outline = whole[sweep.model].accumulators[sweep.reading]
    return own.entries(sweep.number, outline) if own and own.rows else {}


def sweep_range(
    sweep: Sweep, around: tuple[int | None, int | None], cut: Array, *bundles: Bundle
) -> list[Any]:
    """The result of a range unless it is empty, and then that of any cut after it."""
    (own, marks), (before, after), engine = joined(bundles), around, sweep.engine()
    assert marks is not None

    def swept(entries: Entries, first: int, last: int, offsets: list[_core.Offset]) -> Any:
        own = [(series - first, *weights) for series, *weights in offsets]
        return engine.sweep_range(sweep.number, entries, sweep.series, first, last - first + 1, own)  # type: ignore[arg-type]

    last = sweep.series - 1 if after is None else after
    found = [swept(own, before or 0, last, offsets(around, marks))] if own else []
    if after is not None:
        tied = {"labels": np.uint8([0, 1]), "scores": cut.repeat(2), "weights": marks[1, AT]}
        offset = after, marks[1, ABOVE].tolist(), marks[1, ALL].tolist()
        found.append(swept(tied, after, after, [offset]))
    return found


def score_range(sweep: Sweep, limit: int, *bundles: Bundle) -> list[Any]:
    """Scores the queries of a range. Each one's figures are kept if they fit in `limit` bytes."""
    own = joined(bundles).entries
    return [sweep.engine().score_range(own, sweep.series, limit)] if own else []


def only_totals(scored: list[Any]) -> list[Any]:
    """A result of `score_range`, less the figures of each query."""
    return [own | {"each": None} for own in scored]


def revisit(
    model: int, visit: tuple[bool, Array, int | None], part: Part, whole: list[State]
) -> Array | float:
    """The sums of one more pass over a part, as `Accumulator.revisit` gives them."""
    own = part.states[model].accumulators.get("labels")
    return own.revisit(*visit, whole[model].accumulators["labels"]) if own else 0.0
