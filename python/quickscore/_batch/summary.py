"""What a pass over some rows leaves behind, besides their scores. Two summaries merge."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._errors import InputError
from .._meaning.classes import name_sides, require_few
from .._meaning.keys import KeyType
from .._types import Array
from .classes import CHANGED
from .groups import Grouped, require_few_groups
from .index import Index
from .plan import Plan
from .ranges import Piece
from .rows import Rows, probabilities, rising, scored_class
from .totals import Totals
from .undo import Undo

# Counts are kept for every class in every group.
MOST_CLASS_GROUPS = 25_000_000
# A larger confusion matrix is too large to draw, and is not kept.
MOST_MATRIX_CLASSES = 40
# Rows kept for a plot of predicted against actual values.
SCATTER_ROWS = 2000
ONLY_GROUP = np.zeros(1, np.intp)


@dataclass
class Summary:
    plan: Plan
    classes: Index
    # With scores for two classes: the labels as they were spelt.
    met: frozenset[Any]
    groups: Index
    key_types: tuple[KeyType, ...]
    overall: Totals
    grouped: Totals | None
    are_probabilities: bool
    add_up_to_one: bool
    # The largest weight; then, beside y_pred, the highest score of each predicted class and its
    # lowest score negated.
    maxima: Array
    # A random priority, a true value and a prediction for each of the rows of lowest priority.
    scatter: Array | None

    @classmethod
    def of(cls, rows: Rows, plan: Plan) -> "Summary":
        groups = [] if rows.groups is None else rows.groups.keys
        require_room(plan, len(rows.classes), len(groups))
        return cls(
            plan,
            Index(rows.classes),
            rows.met,
            Index(groups),
            () if rows.groups is None else rows.groups.types,
            _totals(rows, plan, None),
            None if rows.groups is None else _totals(rows, plan, rows.groups),
            rows.are_probabilities,
            rows.add_up_to_one,
            _maxima(rows, plan),
            _scatter(rows) if plan.regression else None,
        )

    def merge(self, other: "Summary", undo: Undo) -> tuple[Array, Array]:
        """Adds another summary, and returns where its classes and its groups stand here."""
        self._require_compatible(other)
        undo.keep(
            self, "met", "key_types", "are_probabilities", "add_up_to_one", "maxima", "scatter"
        )
        self.key_types = tuple(
            ours.combined(theirs, f"by[{name!r}]")
            for name, ours, theirs in zip(
                self.plan.by, self.key_types, other.key_types, strict=True
            )
        )
        classes, groups = (
            self.classes.add(other.classes.keys, undo),
            self.groups.add(other.groups.keys, undo),
        )
        require_room(self.plan, len(self.classes), len(self.groups))
        self.overall.merge(other.overall, ONLY_GROUP, classes, undo)
        if len(self.classes) > MOST_MATRIX_CLASSES:
            self.overall.sums.pop("matrix", None)
        if self.grouped is not None and other.grouped is not None:
            self.grouped.merge(other.grouped, groups, classes, undo)
        self.met, self.maxima = self.met | other.met, np.maximum(self.maxima, other.maxima)
        self.are_probabilities &= other.are_probabilities
        self.add_up_to_one &= other.add_up_to_one
        if self.scatter is not None and other.scatter is not None:
            both = np.concatenate([self.scatter, other.scatter], 1)
            self.scatter = both[:, np.argsort(both[0], kind="stable")[:SCATTER_ROWS]]
        return classes, groups

    def _require_compatible(self, other: "Summary") -> None:
        self.plan.require_same_inputs(other.plan.roles, other.plan.by)
        if (self.plan.columns, self.plan.pos_label) != (other.plan.columns, other.plan.pos_label):
            raise InputError("y_score", "has columns for other classes")
        if self.plan.binary_scores:
            name_sides(self.met | other.met, self.plan.pos_label)


def _maxima(rows: Rows, plan: Plan) -> Array:
    maxima = np.array([1 if rows.weights is None else rows.weights.max(), *[-np.inf] * 4], float)
    for side in (0, 1) if plan.binary_scores and "y_pred" in plan.roles else ():
        if len(scores := rows.scores[rows.predicted == side]):
            maxima[[1 + side, 3 + side]] = float(scores.max()), -float(scores.min())
    return maxima


def require_room(plan: Plan, classes: int, groups: int) -> None:
    require_few(classes, "y_true")
    require_few_groups(groups)
    cells = max(classes, plan.options.bins if "bins" in plan.needs else 0)
    if cells * groups > MOST_CLASS_GROUPS:
        problem = (
            f"makes {groups:,} groups of {cells:,} classes or bins; the limit is "
            f"{MOST_CLASS_GROUPS:,} in all"
        )
        raise InputError("by", problem)


def _totals(rows: Rows, plan: Plan, groups: Grouped | None) -> Totals:
    by = None if groups is None else groups.for_kernel

    def total(
        term: str, parameter: float, truth: Any, predicted: Any, weights: Any = rows.weights
    ) -> Array:
        return _core.sum_terms([(term, parameter)], truth, predicted, weights, by)[0]  # type: ignore[no-any-return]

    count = (
        np.array([float(len(rows.truth))])
        if by is None
        else total("weight", 0.0, rows.truth, 0.0, None)
    )
    sums = {
        "rows": count,
        "weight": total("weight", 0.0, rows.truth, 0.0) if plan.weighted else count,
    }
    sums |= {name: total(*term) for name, term in rows.terms.items()}
    if plan.regression:
        moments = np.stack([sums["weight"], *_core.moments(rows.truth, rows.weights, by)])
        largest = sums.pop("largest_error")
        if by is None and plan.weighted and not rows.weights.all():
            # Only the kernel for groups passes over the rows that have no weight.
            by = np.zeros(len(rows.truth), np.uint32), 1
            largest = total(*rows.terms["largest_error"])
        return Totals.of(sums, largest, moments)
    if by is None or "counts" in plan.needs:
        sums |= _counts(rows, by)
    drawn = by is None and "probabilities" in plan.needs
    has_bins = plan.binary_scores and plan.scale.has_probabilities(rows.are_probabilities)
    if has_bins and (drawn or "bins" in plan.needs):
        sums["bins"] = _bins(rows, plan, by)
    return Totals.of(sums)


def _counts(rows: Rows, by: tuple[Array, int] | None) -> dict[str, Array]:
    """A class in a group is counted as a class of its own."""
    classes, groups = len(rows.classes), 1 if by is None else by[1]
    truth, predicted = rows.truth, rows.predicted
    if by is not None:
        truth, predicted = (_core.combine((codes, classes), by) for codes in (truth, predicted))
    with_matrix = by is None and classes <= MOST_MATRIX_CLASSES
    found = _core.count_labels(truth, predicted, rows.weights, with_matrix)
    present = found.labels()
    if not 0 <= present[0] <= present[-1] < classes * groups:
        raise InputError("the data", CHANGED)
    counts = np.zeros((4, classes * groups))
    counts[:3, present], counts[3, present] = found.by_class(), 1
    sums = {"counts": counts.reshape(4, classes, groups)}
    if with_matrix:
        sums["matrix"] = np.zeros((classes, classes, 1))
        sums["matrix"][present[:, None], present, 0] = found.matrix()
    return sums


def bin_probabilities(scores: Array, bins: int) -> Array:
    """Each score's bin among equal ones from 0 to 1. A bin includes its upper edge."""
    scores = scores if scores.dtype.kind == "f" else scores.astype(np.float64)
    return _core.bin(scores, (np.arange(1, bins) / bins).astype(scores.dtype))


def _bins(rows: Rows, plan: Plan, by: tuple[Array, int] | None) -> Array:
    bins, shares = plan.options.bins, probabilities(plan, rows.scores)
    cells = bin_probabilities(shares, bins), bins
    if by is not None:
        cells = _core.combine(cells, by), bins * by[1]
    terms = [("weight", 0.0), ("truth", 0.0), ("error", 0.0)]
    truth = scored_class(plan, rows.truth)
    sums = _core.sum_terms(terms, truth, shares, rows.weights, cells).reshape(3, bins, -1)
    if plan.scale.is_low:
        sums[1] = _core.sum_terms(terms[1:2], rows.truth, shares, rows.weights, cells).reshape(
            bins, -1
        )
        sums[2] *= -1
    return sums


def _scatter(rows: Rows) -> Array:
    """The rows that would have the lowest of random priorities, without drawing one for each."""
    count = len(rows.truth)
    random = np.random.default_rng(
        [count, abs(hash(float(rows.truth[0]) + float(rows.predicted[-1]))) % 2**32]
    )
    chosen = random.choice(count, min(count, SCATTER_ROWS), replace=False)
    gaps = random.exponential(size=len(chosen)) / (count - np.arange(len(chosen)))
    return np.stack([np.cumsum(gaps), rows.truth[chosen], rows.predicted[chosen]])


def scored_piece(rows: Rows, plan: Plan) -> Piece | None:
    """The rows for the ranking metrics: with scores for each class, one for each row and class."""
    if "ranks" not in plan.needs:
        return None
    series = None if rows.groups is None else rows.groups.codes.view(np.int32)
    scores = rising(plan, rows.scores)
    piece = {"flags": rows.truth, "scores": scores, "weights": rows.weights, "series": series}
    if plan.curves > 1:
        classes = np.arange(plan.curves, dtype=np.int32)
        first_series = (
            np.zeros(len(rows.truth), np.int32) if series is None else series * plan.curves
        )
        piece = {
            "flags": (rows.truth.reshape(-1, 1) == classes).ravel(),
            "scores": rows.scores.ravel(),
            "weights": None if rows.weights is None else rows.weights.repeat(plan.curves),
            "series": (first_series[:, None] + classes).ravel(),
        }
    if plan.weighted:
        piece["weights"] = piece["weights"].astype(np.float64, copy=False)
    piece["flags"] = piece["flags"].view(np.uint8)
    return {name: column for name, column in piece.items() if column is not None}


def regrouped(piece: Piece, groups: Array, curves: int) -> Piece:
    """A piece whose groups have moved to these positions."""
    if np.array_equal(groups, np.arange(len(groups))):
        return piece
    table = (groups[:, None] * curves + np.arange(curves)).astype(np.int32).ravel()
    return piece | {"series": _core.recode(piece["series"], table)}
