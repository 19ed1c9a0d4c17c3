"""Exact ranking metrics for more scores than fit in one place.

Rows are ordered by series (a group's curve for a class), then by falling score. Cuts drawn from a
sample split that order into ranges. Each range is swept alone, knowing only the weight above it,
and the small results are joined. The rows equal to a cut are reduced to two totals at once, so no
score is too common. A spill file and a cluster both run these same steps.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._input.forms import chunked
from .._types import Array
from .ranks import Survey, Wanted, join_surveys

# Scored rows, as equal arrays: "flags" and "scores", and perhaps "weights" and "series".
Piece = dict[str, Array]
COLUMNS = ("flags", "scores", "weights", "series")


def size(piece: Piece) -> int:
    return len(piece["flags"])


def joined(pieces: Sequence[dict[str, Array]]) -> dict[str, Array]:
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def sliced(piece: Piece, rows: Any) -> Piece:
    return {name: column[rows] for name, column in piece.items()}


class View(NamedTuple):
    """Which curves to sweep. A piece's series is `group * curves + curve`."""

    groups: int
    curves: int
    by_group: bool
    by_class: bool
    wanted: Wanted

    @property
    def series(self) -> int:
        return (self.groups if self.by_group else 1) * (self.curves if self.by_class else 1)

    def apply(self, piece: Piece, dtype: np.dtype[Any]) -> Piece:
        """The piece with this view's series, and scores of a common dtype."""
        piece = piece | {"scores": piece["scores"].astype(dtype, copy=False)}
        if self.series == 1:
            piece.pop("series", None)
        elif self.series < self.groups * self.curves:
            piece["series"] = (
                piece["series"] // self.curves if self.by_group else piece["series"] % self.curves
            )
        return piece


def draw_sample(piece: Piece, count: int) -> Piece:
    """Rows at random, each with the number that it "stands_for"."""
    rows = size(piece)
    chosen = (
        np.random.default_rng(rows).integers(rows, size=count) if count < rows else np.arange(rows)
    )
    return sliced(piece, chosen) | {"stands_for": np.full(len(chosen), rows / len(chosen))}


class Cuts(NamedTuple):
    series: list[int]
    scores: Array


def choose_cuts(samples: Sequence[Piece], range_rows: float) -> Cuts:
    """Cuts that leave about `range_rows` between them, from samples with a view applied."""
    sample = joined(samples)
    scores = sample["scores"]
    series = sample.get("series", np.zeros(len(scores))).astype(np.int64)
    order = np.lexsort((scores, -series))[::-1]
    passed = np.cumsum(sample["stands_for"][order])
    ranges = math.ceil(passed[-1] / range_rows)
    chosen = order[np.searchsorted(passed, np.arange(1, ranges) * (passed[-1] / ranges))]
    series, scores = series[chosen], scores[chosen]
    is_new = np.ones(len(chosen), bool)
    is_new[1:] = (series[1:] != series[:-1]) | (scores[1:] != scores[:-1])
    return Cuts(series[is_new].tolist(), scores[is_new])


def split(piece: Piece, cuts: Cuts) -> tuple[Piece, Array, Array]:
    """The piece in order of range, where the stretch between each two cuts starts and ends in it,
    and the weights that `place_ranges` needs, which add up over pieces."""
    words, ends, edges = _core.split_ranges(
        piece["flags"], piece["scores"], piece.get("weights"), piece.get("series"), *cuts
    )
    ordered = {
        name: column.view(piece[name].dtype.newbyteorder("="))[: size(piece)]
        for name, column in zip(COLUMNS, words, strict=True)
        if column is not None
    }
    return ordered, np.array([0, *ends]).reshape(-1, 2), np.array(edges)


class Range(NamedTuple):
    """The series that a range may hold, and for those it shares with its neighbours, the weight of
    each class above it and in all."""

    first: int
    series: int
    standings: list[tuple[int, Any, Any]]


def place_ranges(cuts: Cuts, edges: Array, view: View) -> list[Range]:
    """Every range: even ones lie between cuts, and odd ones on them."""
    bounds = [0, *(series for series in cuts.series for _ in range(2)), view.series - 1]
    totals: dict[int, Array] = defaultdict(lambda: np.zeros(2))
    above = []
    for index, (in_first, in_last) in enumerate(edges):
        first, last = bounds[index], bounds[index + 1]
        above.append({last: totals[last], first: totals[first]})
        totals[first] = totals[first] + in_first
        totals[last] = totals[last] + in_last
    shared = set(cuts.series)
    return [
        Range(
            first,
            last - first + 1,
            [
                (series - first, weight.tolist(), totals[series].tolist())
                for series, weight in known.items()
                if series in shared
            ],
        )
        for first, last, known in zip(bounds, bounds[1:], above, strict=False)
    ]


def survey_range(pieces: Sequence[Piece], place: Range, wanted: Wanted) -> Survey | None:
    """Sweeps the rows of one range, from pieces with a view applied. None if there are no rows."""
    pieces = [piece for piece in pieces if size(piece)]
    if not pieces:
        return None
    rows = {name: chunked([piece[name] for piece in pieces]) for name in pieces[0]}
    series = (rows["series"], place.first, place.series) if place.series > 1 else None
    found = _core.survey(
        rows["flags"], (0, 1), rows["scores"], rows.get("weights"), series, wanted, place.standings
    )
    return Survey.of(found, rows["scores"].dtype, place.first)


def join_ranges(between: Sequence[Survey | None], cuts: Cuts, edges: Array, view: View) -> Survey:
    """The whole survey, from those of the ranges between the cuts."""
    parts = [between[0]]
    for cut, place in enumerate(place_ranges(cuts, edges, view)[1::2]):
        tied = {
            "flags": np.arange(2),
            "scores": cuts.scores[[cut, cut]],
            "weights": edges[2 * cut + 1, 0],
        }
        parts += survey_range([tied], place, view.wanted), between[cut + 1]
    return join_surveys([part for part in parts if part is not None], view.series)
