"""The steps of the paired tests on a cluster.

McNemar's counts add up over the parts. DeLong's test needs each row's placement under both models.
So the rows are exchanged by the scores of one, placed, and exchanged by those of the other. Rows
that equal a cut are placed at once, and dealt evenly among the ranges.
"""

from typing import Any

import numpy as np

from ... import _core
from ..._inference.pairs import HeldPair, HeldRows
from ..._meaning.task import Reading
from ..._types import Array
from ..state import State
from . import ranges, sweeps
from .parts import Part
from .ranges import ABOVE, ALL, AT, Bundle, Cuts, Entries
from .sweeps import Sweep

UNPLACED = -1.0
NO_COUNTS = np.zeros(0)
NO_METRICS: _core.Arrangement = [], None, -1, []


def changes(
    models: tuple[int, int],
    reading: Reading,
    by_group: bool,
    positive: int,
    part: Part,
    whole: list[State],
) -> tuple[Any, bool]:
    """A part's `changes`, for the groups of the whole, and whether the models are alike there."""
    held, outline = [], whole[models[0]].accumulators[reading]
    for model in models:
        (state := part.states[model].copy()).share(whole[model].evidence)
        own = state.accumulators.get(reading)
        if not (own and own.rows and (resampler := own.resampler(by_group, NO_METRICS, None))):
            return 0.0, True
        code = positive
        if reading == "labels" and positive >= 0 and state.plan and not state.plan.binary_scores:
            # Each accumulator numbers bare labels as it meets them.
            label, known = outline.labels()[positive], own.labels()
            code = known.index(label) if label in known else -1
        held.append(HeldRows(resampler, code))
    pair, found = HeldPair(*held), np.zeros((outline.groups if by_group else 1, 2, 3))
    found[own.places(outline) if by_group and own else slice(None)] = pair.changes
    return found, pair.is_alike


def merge_changes(parts: list[tuple[Any, bool]]) -> tuple[Any, bool]:
    return sum(own for own, _ in parts), all(is_alike for _, is_alike in parts)


def marks(sweep: Sweep, cuts: Cuts, part: Part, whole: list[State]) -> Array:
    """What one part adds to the marks of the cuts."""
    return ranges.marks_of(cuts, ranges.in_ranges(cuts, sweeps.entries(sweep, part, whole))[2])


def both_scores(both: tuple[Sweep, Sweep], part: Part, whole: list[State]) -> Entries:
    ours, theirs = (sweeps.entries(sweep, part, whole) for sweep in both)
    return ours and ours | {"other": theirs["scores"]}


def addresses(count: int) -> Cuts:
    """The cuts that send each row where `addressed` says."""
    return Cuts([0] * (count - 1), -np.arange(count - 1, dtype=np.int32), "address")


def addressed(cuts: Cuts, marks: Array, count: int, rows: Entries) -> Entries:
    """The rows with an "address", which picks one of `count` ranges. Those at a cut are placed."""
    if not rows:
        return {}
    rows, ends, _ = ranges.in_ranges(cuts, rows)
    index, is_tied = np.divmod(np.arange(len(ends)).repeat(np.diff(ends, prepend=0)), 2)
    placed = np.where(is_tied, _placements_at(marks)[index + 1, rows["labels"]], UNPLACED)
    address = np.where(is_tied, np.arange(len(index)) % count, index)
    return rows | {"placed": placed, "address": -address.astype(np.int32)}


def _placements_at(marks: Array) -> Array:
    """The placement of a row that equals a cut, by cut and class.

    The two classes at each cut are treated as a curve of their own.
    """
    flags = np.tile(np.uint8([0, 1]), len(marks))
    curves = flags, marks[:, AT].ravel(), np.arange(len(marks)) * 2 + 2
    offsets = [(cut, own[ABOVE], own[ALL]) for cut, own in enumerate(marks.tolist())]
    return _core.placements(curves, np.zeros(len(flags)), offsets).reshape(-1, 2)


def placed(series: int, offsets: list[_core.Offset], *bundles: Bundle) -> Entries:
    """Finds the placement of each of a range's rows, and returns them in order of series.

    The placements take the column "other", whose values move to "scores" for the next exchange.
    """
    rows = {name: np.asarray(own) for name, own in ranges.joined(bundles).entries.items()}
    if not rows:
        return {}
    if "groups" in rows:
        order = np.argsort(rows["groups"], kind="stable")
        rows = {name: own[order] for name, own in rows.items()}
    is_open, found = rows["placed"] == UNPLACED, rows["placed"].copy()
    if is_open.any():
        curves = _curves({name: own[is_open] for name, own in rows.items()}, series)
        found[is_open] = _core.placements(curves, rows["scores"][is_open], offsets)
    kept = {name: rows[name] for name in ("labels", "weights", "groups") if name in rows}
    return kept | {"scores": rows["other"], "other": found}


def gap_sums(series: int, rows: Entries) -> Array | float:
    """DeLong's sums for rows that were `placed` twice, and so hold two placements each."""
    return _core.gap_sums(_curves(rows, series), rows["scores"], rows["other"]) if rows else 0.0


def _curves(rows: Entries, series: int) -> _core.Curves:
    sizes = np.bincount(rows["groups"], minlength=series) if series > 1 else [len(rows["labels"])]
    return rows["labels"], rows.get("weights", NO_COUNTS), np.cumsum(sizes)
