"""The numbers of a report, as arrays with an entry for each group."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._meaning.keys import KeyType
from .._meaning.options import USUAL_CONFIDENCE, Options
from .._meaning.scores import Scale
from .._types import Array
from .calibration import drawn_points, sums_by_quantile
from .tables import ClassTable, Table

# A larger confusion matrix is too large to draw.
DRAWN_CLASSES = 40
# Rows drawn in a plot of predicted against actual values.
SCATTER_ROWS = 2000
WITHOUT_CLASSES = "regression", "ranking"


class Interval(NamedTuple):
    low: Array
    high: Array
    method: str


class GroupKeys(NamedTuple):
    """The keys of each column, which become Python objects only when someone looks at them."""

    types: dict[str, KeyType]
    packed: list[tuple[Array, Array, Array]]
    objects: list[Any]

    def first(self, count: int | None) -> dict[str, list[Any]]:
        return {
            name: kind.shown(_core.decode_keys(packed, self.objects, count))
            for (name, kind), packed in zip(self.types.items(), self.packed, strict=True)
        }


class Origin(NamedTuple):
    """What a report was asked for, which its page states."""

    options: Options
    # The arguments that were given, such as "sample_weight".
    roles: frozenset[str]
    # For those that named a column, what messages call it, such as "column 'label'".
    names: Mapping[str, str]


@dataclass
class Results:
    """Of all rows, as a single group, or of each group."""

    rows: Array
    metrics: dict[str, Array]
    intervals: dict[str, Interval] = field(default_factory=dict)
    # Each has a column "group" that says whose row it is, in rising order.
    tables: dict[str, Table] = field(default_factory=dict)
    keys: GroupKeys = field(default_factory=lambda: GroupKeys({}, [], []))

    @cached_property
    def by(self) -> dict[str, list[Any]]:
        return self.keys.first(None)

    def add_table(self, name: str, table: Table, order: Array | None, weighted: bool) -> None:
        """`order` lists the table's groups as they stand here."""
        if order is not None:
            groups = np.argsort(order)[table["group"]]
            rows = np.argsort(groups, kind="stable")
            table = {key: column[rows] for key, column in (table | {"group": groups}).items()}
        counts = () if weighted else table.keys() & {"weight", "positives"}
        self.tables[name] = table | {key: table[key].astype(np.int64) for key in counts}

    def columns(self) -> Table:
        """Rows and metrics, each followed by the ends of any interval."""
        columns = {"rows": self.rows}
        for name, values in self.metrics.items():
            columns[name] = values
            if interval := self.intervals.get(name):
                columns[f"{name}_low"], columns[f"{name}_high"] = interval.low, interval.high
        return columns


@dataclass(eq=False)
class Drawable:
    """What the pictures and the tables of classes need, read when it is first used. Each part is
    None unless the metrics called for gathering it."""

    finished: _core.Finished
    scale: Scale
    task: str
    class_table: ClassTable
    # Of all rows.
    weight: float
    has_predictions: bool
    has_probabilities: bool
    options: Options
    # What one row of each class is worth, or NaN if the rows are not independent.
    row_weights: Sequence[float]
    # The engine's numbers for the report's groups.
    order: Array | None = None
    # The calibration table, if it has the bins to draw.
    listed: Table | None = None

    def __getstate__(self) -> dict[str, Any]:
        parts = "task", "class_table", "weight", "classes", "cells", "sketch", "bins", "scatter"
        return {part: getattr(self, part) for part in (*parts, "group_sketches", "calibration")}

    @cached_property
    def classes(self) -> Table:
        return self.class_table.of(self.finished.classes(False))

    @property
    def class_weights(self) -> Array:
        return np.zeros(0) if self.task in WITHOUT_CLASSES else self.classes["rows"].astype(float)

    @cached_property
    def cells(self) -> tuple[Array, Array] | None:
        """The places and weights of some cells, which add up to the confusion matrix."""
        has_classes = self.has_predictions and self.task not in WITHOUT_CLASSES
        return self.finished.confusion() if has_classes else None

    def confusion_matrix(self) -> Array | None:
        if self.cells is None:
            return None
        (places, weights), count = self.cells, len(self.class_table.labels)
        shape = (count, 2, 2) if self.task == "multilabel" else (count, count)
        flat = np.bincount(places @ [shape[-1], 1], weights, math.prod(shape))
        return flat.reshape(shape).astype(float if self.class_table.weighted else np.int64)

    @cached_property
    def matrix(self) -> Array | None:
        """The confusion matrix, if it can be drawn."""
        is_small = self.task != "multilabel" and len(self.class_table.labels) <= DRAWN_CLASSES
        return self.confusion_matrix() if is_small else None

    @cached_property
    def sketch(self) -> tuple[Array, Array, Array] | None:
        """The scores, false positives and true positives of some steps, most positive first."""
        _, scores, fp, tp = self.finished.sketch(False)
        return (self.scale.rising(scores), fp, tp) if len(scores) else None

    @cached_property
    def group_sketches(self) -> list[tuple[Array, Array, Array]] | None:
        """The same for each group, if they are few."""
        groups, scores, fp, tp = self.finished.sketch(True)
        if self.order is None or not len(groups):
            return None
        each = (groups == group for group in self.order)
        return [(self.scale.rising(scores[own]), fp[own], tp[own]) for own in each]

    @cached_property
    def calibration(self) -> Table | None:
        """The rows of a calibration table, by quantile unless the bins were listed."""
        if self.listed and "low" in self.listed:
            return self.listed
        if (sums := self.bins) is None:
            return None
        if self.task == "binary" and self.sketch and not self.options.edges:
            sums = sums_by_quantile(self.sketch, self.scale, self.options.quantiles)
        return drawn_points(sums, self.row_weights, self.options.confidence or USUAL_CONFIDENCE)

    @cached_property
    def bins(self) -> Array | None:
        bins = self.finished.bins(False)
        return bins if self.has_probabilities and bins.size else None

    @cached_property
    def scatter(self) -> Array | None:
        points = self.finished.scatter().reshape(-1, 2)
        chosen = np.linspace(0, len(points) - 1, min(len(points), SCATTER_ROWS)).round()
        return points[chosen.astype(np.intp)].T if len(points) else None
