"""The numbers of a report, as arrays with an entry for each group."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .._batch.ranks import Points
from .._types import Array

# Equal arrays by the name of their column.
Table = dict[str, Array]


class Interval(NamedTuple):
    low: Array
    high: Array
    method: str


@dataclass
class Results:
    """Of all rows, as a single group, or of each group."""

    rows: Array
    metrics: dict[str, Array]
    intervals: dict[str, Interval] = field(default_factory=dict)
    # Each has a column "group" that says whose row it is, in rising order.
    tables: dict[str, Table] = field(default_factory=dict)
    by: dict[str, list[Any]] = field(default_factory=dict)

    def reordered(self, order: Array, by: dict[str, list[Any]]) -> "Results":
        def moved(table: Table) -> Table:
            groups = np.argsort(order)[table["group"]]
            rows = np.argsort(groups, kind="stable")
            return {name: column[rows] for name, column in (table | {"group": groups}).items()}

        return Results(
            self.rows[order],
            {name: values[order] for name, values in self.metrics.items()},
            {
                name: Interval(low[order], high[order], method)
                for name, (low, high, method) in self.intervals.items()
            },
            {name: moved(table) for name, table in self.tables.items()},
            by,
        )

    def columns(self) -> Table:
        """Rows and metrics, each followed by the ends of any interval."""
        columns = {"rows": self.rows}
        for name, values in self.metrics.items():
            columns[name] = values
            if interval := self.intervals.get(name):
                columns[f"{name}_low"], columns[f"{name}_high"] = interval.low, interval.high
        return columns


class Drawable(NamedTuple):
    """What the pictures need. Each part is None unless the metrics called for gathering it."""

    matrix: Array | None
    sketch: Points | None
    bins: Array | None
    scatter: Array | None
