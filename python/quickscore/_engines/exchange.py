"""The steps of an exact evaluation across machines. They know nothing of what runs them.

Each is a function of its arguments alone and changes none of them, so it is safe to run twice.

1. `summarise` each partition, and `merge_outlines` of all in a tree.
2. For each sweep, with cuts drawn from the merged sample: `split_part` each partition's entries by
   range, and `split_again` if there are too many ranges for one round.
3. `sweep_range` each range where it lands, and `join_ranges` the small results.
4. If a fit or a table needs more passes, `revisit` each partition and add up the sums.

Entries are ordered by series (a group's curve for a class), then by falling score. A range is swept
alone, knowing only the weight above it. The entries equal to a cut shrink to two totals at once, so
no score is too common. The rows of queries are ordered by query instead, and none is cut in two.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._input.forms import chunked
from .._meaning.task import Reading
from .._sources.batch import Batch
from .._types import Array
from . import stored  # noqa: F401  (which makes a state picklable)
from .columns import LabelFinder
from .plan import Plan
from .state import State

# Equal arrays: "labels" and "scores", and perhaps "weights" and "groups", which are the series.
Entries = dict[str, Array]
FIELDS = "labels", "scores", "weights", "groups"
# A partition is about the size of a range, and this many put a cut within a tenth of its place.
SAMPLE_ROWS = 256


def summarise(empty: State, batches: Iterable[Batch], find_labels: LabelFinder) -> State:
    state = empty.fork()
    for batch in batches:
        state.add(batch, find_labels)
    return state


def outline(part: State) -> State:
    """All that is known of a partition, but with a sample for its scores."""
    return part.with_each(lambda own: own.outline(max(SAMPLE_ROWS, own.rows >> 16)))


def merge_outlines(empty: State, outlines: list[State]) -> State:
    merged = empty.fork()
    for own in outlines:
        merged.stage_merge(own)
        merged.settle()
    return merged


class Sweep(NamedTuple):
    """One of a plan's sweeps, overall or by group."""

    plan: Plan
    reading: Reading
    number: int
    series: int


class Cuts(NamedTuple):
    series: list[int]
    scores: Array


def choose_cuts(sample: Entries, range_size: float) -> Cuts:
    """Cuts that leave about so many entries between them. A sample's weights say how many entries
    each of its own stands for."""
    scores = sample.get("queries", sample["scores"])
    has_series = "groups" in sample and "queries" not in sample
    series = (sample["groups"] if has_series else np.zeros(len(scores))).astype(np.int64)
    order = np.lexsort((scores, -series))[::-1]
    passed = np.cumsum(sample["weights"][order])
    ranges = math.ceil(passed[-1] / range_size)
    chosen = order[np.searchsorted(passed, np.arange(1, ranges) * (passed[-1] / ranges))]
    series, scores = series[chosen], scores[chosen]
    is_new = np.ones(len(chosen), bool)
    is_new[1:] = (series[1:] != series[:-1]) | (scores[1:] != scores[:-1])
    return Cuts(series[is_new].tolist(), scores[is_new])


@dataclass
class Split:
    """Bundles of entries, and the weights that place their ranges, which add up over splits."""

    bundles: list[Entries]
    edges: Array

    def __getitem__(self, index: int) -> Any:
        return [*self.bundles, self.edges][index]

    def __sizeof__(self) -> int:
        # Dask would judge a plain list from a few items, and sorted rows all go in one bundle.
        return sum(column.nbytes for bundle in self.bundles for column in bundle.values())


def split_part(sweep: Sweep, cuts: Cuts, bounds: list[int], part: State, whole: State) -> Split:
    """Bundle `i` holds the ranges from `bounds[i]` up to the next."""
    own = part.accumulators.get(sweep.reading)
    entries = (
        own.entries(sweep.number, whole.accumulators[sweep.reading]) if own and own.rows else {}
    )
    return split_again(cuts, bounds, entries)


def split_again(cuts: Cuts, bounds: list[int], *bundles: Entries) -> Split:
    if not (entries := _joined(bundles)):
        return Split([{} for _ in bounds[1:]], np.zeros((2 * len(cuts.series) + 1, 2, 2)))
    if "queries" in entries:
        return _split_queries(cuts, bounds, entries)
    labels, scores, weights, series = map(entries.get, FIELDS)
    columns, ends, edges = _core.split_ranges(labels, scores, weights, series, *cuts)
    stretches = np.array([0, *ends]).reshape(-1, 2).tolist()

    def bundle(first: int, end: int) -> Entries:
        # A copy, or it would hold on to the whole partition.
        return {
            name: np.concatenate([column[start:stop] for start, stop in stretches[first:end]])
            for name, column in zip(FIELDS, columns, strict=True)
            if column is not None
        }

    return Split(list(itertools.starmap(bundle, itertools.pairwise(bounds))), np.array(edges))


def _split_queries(cuts: Cuts, bounds: list[int], entries: dict[str, Any]) -> Split:
    columns = {name: np.asarray(column) for name, column in entries.items()}
    # Cuts fall, as scores do. A query that equals one goes with the higher queries.
    rising = cuts.scores[np.array(bounds[1:-1], np.intp) - 1][::-1]
    places = (len(rising) - np.searchsorted(rising, columns["queries"], "right")).astype(np.uint8)
    ends = np.bincount(places, minlength=len(bounds) - 1).cumsum()
    rows = np.split(np.argsort(places, kind="stable"), ends[:-1])
    return Split([{name: own[at] for name, own in columns.items()} for at in rows], np.zeros(0))


def _joined(bundles: Iterable[Entries]) -> dict[str, Any]:
    found = [bundle for bundle in bundles if bundle and len(bundle["labels"])]
    return {name: chunked([own[name] for own in found]) for name in found[0]} if found else {}


class Range(NamedTuple):
    """The series that a range may hold, and for those it shares with its neighbours, the weight of
    each class above it and in all."""

    first: int
    series: int
    offsets: list[tuple[int, Any, Any]]


def place_ranges(sweep: Sweep, cuts: Cuts, edges: Array) -> list[Range]:
    """Every range: even ones lie between cuts, and odd ones on them."""
    bounds = [0, *(series for series in cuts.series for _ in range(2)), sweep.series - 1]
    totals: dict[int, Array] = defaultdict(lambda: np.zeros(2))
    above = []
    for (first, last), (in_first, in_last) in zip(itertools.pairwise(bounds), edges, strict=True):
        above.append({last: totals[last], first: totals[first]})
        totals[first] = totals[first] + in_first
        totals[last] = totals[last] + in_last
    shared, ranges = set(cuts.series), []
    for (first, last), known in zip(itertools.pairwise(bounds), above, strict=True):
        offsets = [
            (at - first, known[at].tolist(), totals[at].tolist()) for at in shared & {*known}
        ]
        ranges.append(Range(first, last - first + 1, offsets))
    return ranges


def sweep_range(sweep: Sweep, place: Range, *bundles: Entries) -> Any:
    """None if the range is empty."""
    entries, engine = _joined(bundles), _core.Accumulator(sweep.plan.compiled(sweep.reading))
    return engine.sweep_range(sweep.number, entries, sweep.series, *place) if entries else None


def revisit(
    reading: Reading, visit: tuple[bool, Array, int | None], part: State, whole: State
) -> Array | float:
    """The sums of one more pass over a partition, as `Accumulator.revisit` gives them."""
    own = part.accumulators.get(reading)
    return own.revisit(*visit, whole.accumulators[reading]) if own else 0.0


def score_range(sweep: Sweep, limit: int, *bundles: Entries) -> Any:
    """As `sweep_range`, for queries. The figures of each are kept if this memory limit allows."""
    entries, engine = _joined(bundles), _core.Accumulator(sweep.plan.compiled(sweep.reading))
    return engine.score_range(entries, sweep.series, limit) if entries else None


def only_totals(scored: Any) -> Any:
    """A result of `score_range`, less the figures of each query."""
    return scored and scored | {"each": None}


def join_ranges(sweep: Sweep, between: Sequence[Any], cuts: Cuts, edges: Array) -> list[Any]:
    """The result of every range in order, given those of the ranges between the cuts."""
    results, labels = [between[0]], np.arange(2, dtype=np.uint8)
    for cut, place in enumerate(place_ranges(sweep, cuts, edges)[1::2]):
        tied = {
            "labels": labels,
            "scores": cuts.scores[[cut, cut]],
            "weights": edges[2 * cut + 1, 0],
        }
        results += sweep_range(sweep, place, tied), between[cut + 1]
    return [result for result in results if result is not None]
