"""Cuts entries into ranges that can each be swept alone.

Entries are ordered by series (a group's curve for a class), then by falling score. A range is swept
knowing only the weight above it and in all. The entries equal to a cut shrink to two totals at
once, so no score is too common. The rows of queries are ordered by query instead, and none is cut
in two.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ... import _core
from ..._input.forms import chunked
from ..._types import Array

# Arrays of equal length: "labels" and "scores", and perhaps "weights" and "groups". The last holds
# each entry's series.
type Entries = dict[str, Any]
# A cut's marks are the weight of each class in its series: at the cut, above the range before it,
# above it, down through it, and in all. They add up over any parts of the entries.
MARKS = AT, ABOVE_RANGE, ABOVE, THROUGH, ALL = range(5)


class Cuts(NamedTuple):
    """The boundaries between ranges. Each has a series and a value."""

    series: list[int]
    # Within each series, the values are in falling order.
    values: Array
    # The column of the entries that is cut. Any but "scores" holds whole numbers, and is cut
    # regardless of series.
    column: str

    @property
    def ranges(self) -> int:
        return len(self.series) + 1

    def within(self, first: int, end: int) -> Cuts:
        """The cuts that separate the ranges from `first` up to `end`."""
        return Cuts(self.series[first : end - 1], self.values[first : end - 1], self.column)

    def around(self, index: int) -> tuple[int | None, int | None]:
        """The series of the cut before a range, and of that after it."""
        before, after = (
            self.series[at] if 0 <= at < len(self.series) else None for at in (index - 1, index)
        )
        return before, after


def choose_cuts(sample: Entries, range_size: float) -> Cuts:
    """Cuts that leave about so many entries between them. A sample's weights say how many entries
    each of its own stands for."""
    column = "queries" if "queries" in sample else "scores"
    values, has_series = sample[column], "groups" in sample and column == "scores"
    series = (sample["groups"] if has_series else np.zeros(len(values))).astype(np.int64)
    order = np.lexsort((values, -series))[::-1]
    passed = np.cumsum(sample["weights"][order])
    ranges = math.ceil(passed[-1] / range_size)
    chosen = order[np.searchsorted(passed, np.arange(1, ranges) * (passed[-1] / ranges))]
    series, values = series[chosen], values[chosen]
    is_new = np.ones(len(chosen), bool)
    is_new[1:] = (series[1:] != series[:-1]) | (values[1:] != values[:-1])
    return Cuts(series[is_new].tolist(), values[is_new], column)


class Bundle(NamedTuple):
    """The entries of some neighbouring ranges."""

    entries: Entries
    # The marks of the cuts before, between and after those ranges, once they are split by score.
    marks: Array | None = None


@dataclass
class Split:
    bundles: list[Bundle]

    def __getitem__(self, index: int) -> Bundle:
        return self.bundles[index]

    def __sizeof__(self) -> int:
        # Dask would judge a plain list from a few items, and sorted rows all go in one bundle.
        return sum(column.nbytes for own in self.bundles for column in own.entries.values())


def joined(bundles: Sequence[Bundle]) -> Bundle:
    found = [own.entries for own in bundles if own.entries and len(own.entries["labels"])]
    marks: Any = [own.marks for own in bundles if own.marks is not None]
    entries = {name: chunked([own[name] for own in found]) for name in found[0]} if found else {}
    return Bundle(entries, np.sum(marks, 0) if marks else None)


def split(cuts: Cuts, bounds: list[int], *bundles: Bundle) -> Split:
    """Joins the bundles and splits them anew. Bundle `i` gets the ranges from `bounds[i]` on."""
    entries, marks = joined(bundles)
    if cuts.column != "scores":
        return _split_by_key(cuts, bounds, entries)
    ordered, ends, edges = in_ranges(cuts, entries)
    marks = marks_of(cuts, edges) if marks is None else marks
    between = np.array([0, *ends]).reshape(-1, 2).tolist()

    def bundle(first: int, end: int) -> Bundle:
        # This copies the entries, since a view would keep the whole partition in memory.
        own = {
            name: np.concatenate([column[start:stop] for start, stop in between[first:end]])
            for name, column in ordered.items()
        }
        return Bundle(own, marks[first : end + 1].copy())

    return Split(list(itertools.starmap(bundle, itertools.pairwise(bounds))))


def _split_by_key(cuts: Cuts, bounds: list[int], entries: Entries) -> Split:
    if not entries:
        return Split([Bundle({}) for _ in bounds[1:]])
    columns = {name: np.asarray(column) for name, column in entries.items()}
    # A key that equals a cut goes with the higher keys.
    rising = cuts.values[np.array(bounds[1:-1], np.intp) - 1][::-1]
    places = (len(rising) - np.searchsorted(rising, columns[cuts.column], "right")).astype(
        np.uint16
    )
    ends = np.bincount(places, minlength=len(bounds) - 1).cumsum()
    rows = np.split(np.argsort(places, kind="stable"), ends[:-1])
    return Split([Bundle({name: own[at] for name, own in columns.items()}) for at in rows])


def in_ranges(cuts: Cuts, entries: Entries) -> tuple[Entries, list[int], Array]:
    """The entries in order of range, where each range ends, and the weights at their edges.

    Even ranges lie between cuts, and odd ones hold the entries that equal a cut. A range has two
    weights for each class: that in the series of the cut before it, and that of its other entries
    in the series of the cut after it.
    """
    if not entries:
        return {}, [0] * (2 * cuts.ranges - 1), np.zeros((2 * cuts.ranges - 1, 2, 2))
    scored = entries["labels"], entries["scores"], entries.get("weights"), entries.get("groups")
    columns, ends, edges = _core.split_ranges(
        *scored, cuts.series, cuts.values, [*entries.values()]
    )
    return dict(zip(entries, columns, strict=True)), ends, np.array(edges)


def marks_of(cuts: Cuts, edges: Array) -> Array:
    """The marks, indexed by cut, mark and class. A cut of zeros is added at either end."""
    # For each cut: the range before it, the cut's own range twice, and the range after it.
    weights, marks = edges.reshape(-1, 2)[1:-1], np.zeros((cuts.ranges + 1, len(MARKS), 2))
    starts = np.flatnonzero(np.diff(cuts.series, prepend=-1)).tolist()
    for start, end in itertools.pairwise([*starts, len(cuts.series)]):
        own, into = weights[4 * start : 4 * end], marks[start + 1 : end + 1]
        passed = np.cumsum([(0, 0), *own], 0)
        into[:, AT], into[:, ABOVE_RANGE], into[:, ALL] = own[1::4], passed[:-1:4], passed[-1]
        into[:, ABOVE], into[:, THROUGH] = passed[1::4], passed[3::4]
    return marks


def offsets(around: tuple[int | None, int | None], marks: Array) -> list[_core.Offset]:
    """Where a range stands in the series of the cuts around it, given the marks of those two."""
    before, after = around
    found = {after: (1, ABOVE_RANGE), before: (0, THROUGH)}
    return [
        (series, marks[cut, above].tolist(), marks[cut, ALL].tolist())
        for series, (cut, above) in found.items()
        if series is not None
    ]
