"""The steps of an exact evaluation across machines. They know nothing of the engine that runs them.

Each is a function of its arguments alone and changes none of them, so it is safe to run twice.

1. `summarise` a partition; `merge_outlines` of all, in a tree.
2. With cuts drawn from the merged sample, `split_part` each partition's scores by range, and
   `split_again` if there are too many ranges for one round.
3. `ranges.survey_range` each range where it lands; `ranges.join_ranges` the small results.
"""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._sources.batch import Batch
from .index import Index
from .options import Options
from .plan import LabelFinder
from .ranges import Cuts, Piece, View, draw_sample, joined, size, split
from .scores import Scores, common_dtype
from .state import State
from .summary import Summary, regrouped
from .undo import Undo

# A partition is about the size of a range, and this many put a cut within a tenth of its place.
SAMPLE_ROWS = 256
# Roughly what a label or a group's key takes, as a Python object.
KEY_BYTES = 64


@dataclass
class Outline:
    """All that is known of some partitions but their scores: small enough to send anywhere."""

    state: State
    samples: list[Piece]
    score_type: tuple[np.dtype[Any], bool] | None

    @property
    def summary(self) -> Summary | None:
        return self.state.summary

    def __sizeof__(self) -> int:
        """An engine asks this to decide what to spill, and what is cheap to move."""
        found = object.__sizeof__(self) + _bytes(self.samples)
        if summary := self.summary:
            totals = [vars(own) for own in (summary.overall, summary.grouped) if own]
            keys = len(summary.classes) + len(summary.groups)
            found += _bytes([*totals, summary.scatter]) + KEY_BYTES * keys
        return found


# A partition's outline and its scores. Here a piece without rows may also lack columns.
Part = tuple[Outline, Piece]


@dataclass
class Split:
    """Bundles of scores, and last the weights that place their ranges."""

    items: list[Any]

    def __getitem__(self, index: int) -> Any:
        return self.items[index]

    def __sizeof__(self) -> int:
        # Dask would judge a plain list from a few items, and sorted rows all go in one bundle.
        return object.__sizeof__(self) + _bytes(self.items)


def summarise(batches: Iterable[Batch], options: Options, find_labels: LabelFinder) -> Part:
    # The engine decides what to spill.
    state = State(options, memory_limit=2**60, keeps_rows=False, find_labels=find_labels)
    state.add_batches(batches)
    piece = joined(list(state.scores.pieces())) if state.scores.type else {}
    samples = [draw_sample(piece, max(SAMPLE_ROWS, size(piece) >> 16))] if piece else []
    score_type, state.scores, state.find_labels = state.scores.type, Scores(1, None), None
    return Outline(state, samples, score_type), piece


def merge_outlines(options: Options, outlines: list[Outline]) -> Outline:
    merged = Outline(State(options, keeps_rows=False), [], None)
    for outline in outlines:
        groups = merged.state.merge(outline.state, Undo())
        if outline.summary is not None and outline.score_type:
            curves = outline.summary.plan.curves
            merged.samples += [regrouped(sample, groups, curves) for sample in outline.samples]
            merged.score_type = common_dtype(
                merged.score_type or outline.score_type, outline.score_type
            )
    return merged


def split_part(
    part: Part, groups: Index | None, view: View, cuts: Cuts, bounds: list[int]
) -> Split:
    """A partition's scores in bundles of ranges, and last the weights that place the ranges.

    Bundle `i` holds the ranges from `bounds[i]` up to the next. `groups` are those of all
    partitions, and are needed only for a view by group.
    """
    outline, piece = part
    if piece and groups is not None and outline.summary:
        piece = regrouped(piece, groups.find(outline.summary.groups.keys), view.curves)
    return split_again([piece and view.apply(piece, cuts.scores.dtype)], cuts, bounds)


def split_again(bundles: Iterable[Piece], cuts: Cuts, bounds: list[int]) -> Split:
    """As `split_part`, for the bundles of an earlier round."""
    pieces = [piece for piece in bundles if piece and size(piece)]
    if not pieces:
        return Split([*({} for _ in bounds[1:]), np.zeros((2 * len(cuts.series) + 1, 2, 2))])
    ordered, stretches, edges = split(pieces[0] if len(pieces) == 1 else joined(pieces), cuts)

    def bundle(first: int, end: int) -> Piece:
        # A copy, or it would hold on to the whole partition.
        return {
            name: np.concatenate(
                [column[start:stop] for start, stop in stretches[first:end].tolist()]
            )
            for name, column in ordered.items()
        }

    return Split([*itertools.starmap(bundle, itertools.pairwise(bounds)), edges])


def _bytes(value: Any) -> int:
    """Of the arrays in some dicts and lists."""
    if isinstance(value, dict | list):
        return sum(map(_bytes, value.values() if isinstance(value, dict) else value))
    return int(getattr(value, "nbytes", 0))
