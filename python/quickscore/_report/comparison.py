"""The result of comparing models."""

import math
import os
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._meaning.metrics import metric as definition
from . import exports
from .arrow import as_arrow
from .layout import Grid, detail_grids, heading, name, number, rule, span
from .printed import Printed
from .report import Report
from .saving import saved


class Difference(NamedTuple):
    """A model's metric less the baseline's. The interval and p-value are NaN if there was no
    test."""

    model: str
    baseline: str
    metric: str
    difference: float
    low: float
    high: float
    p_value: float
    method: str | None
    # Adjusted by Holm's method for the other tests in its list.
    p_holm: float = math.nan
    # Whether the p-value is the least that so many resamples can give, so the true one may be less.
    p_is_bound: bool = False
    # The keys of its group, if it is not of all rows.
    by: dict[str, Any] | None = None


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Printed):
    """Each model's report, and its differences from the first."""

    models: dict[str, Report]
    differences: list[Difference]
    confidence: float
    notes: list[str]
    # With `by`: the same for each group in turn.
    group_differences: list[Difference] = field(default_factory=list)

    def __getitem__(self, model: str) -> Report:
        return self.models[model]

    def _page(self, most_groups: int | None) -> tuple[str, list[Grid], list[str]]:
        reports = list(self.models.values())
        metrics = dict.fromkeys(metric for report in reports for metric in report)
        values = [
            [
                metric,
                *(number(report[metric]) if metric in report.metrics else "" for report in reports),
                definition(metric, reports[0].task).meaning,
            ]
            for metric in metrics
        ]
        grids = [
            Grid("Metrics", ["metric", *map(name, self.models), "meaning"], values, explained=True),
            *map(self._differences_of, list(self.models)[1:]),
        ]
        each = most_groups and max(1, most_groups // len(reports))
        for model, report in self.models.items():
            grids += [
                grid._replace(title=f"{grid.title}: {name(model)}")
                for grid in detail_grids(report, each)
            ]
        title = heading(reports[0])
        for model, report in self.models.items():
            if (own := rule(report)) != rule(reports[0]):
                title += f"; for {name(model)}, {own[0] if own else 'high scores mean positive'}"
        return title, [grid for grid in grids if grid.rows], self._all_notes()

    def _differences_of(self, model: str) -> Grid:
        level = f"{100 * self.confidence:g}% interval"
        rows = [
            [row.metric, *_difference_and_span(row), _p_value(row.p_value), row.method or ""]
            for row in self.differences
            if row.model == model
        ]
        title = f"{name(model)} minus {name(next(iter(self.models)))}"
        return Grid(title, ["metric", "difference", level, "p-value", "method"], rows)

    def _all_notes(self) -> list[str]:
        """A note that every model has is given once, and any other under its model's name."""
        reports = self.models.values()
        own = (
            note if all(note in other.notes for other in reports) else f"{name(model)}: {note}"
            for model, report in self.models.items()
            for note in report.notes
        )
        return list(dict.fromkeys([*self.notes, *own]))

    def to_dict(self) -> dict[str, Any]:
        return {
            "models": {model: report.to_dict() for model, report in self.models.items()},
            "differences": [row._asdict() for row in self.differences],
            "notes": list(self.notes),
        }

    def to_json(self, path: str | os.PathLike[str] | None = None) -> str:
        return saved(exports.as_json(self.to_dict()), path)

    def _columns(self) -> dict[str, list[Any]]:
        return {key: [getattr(row, key) for row in self.differences] for key in Difference._fields}

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> str:
        """A line for each difference."""
        return saved(exports.as_csv(self._columns()), path)

    def to_arrow(self) -> Any:
        return as_arrow(self._columns())

    def plot(self, kind: str = "roc", ax: Any = None) -> Any:
        """As `Report.plot`, with the models drawn together."""
        from .plots import plot

        return plot(self.models, kind, ax)

    def save_html(self, path: str | os.PathLike[str]) -> None:
        from .html import PAGE_GROUPS, page

        saved(page(*self._page(PAGE_GROUPS), self.models), path)


def _difference_and_span(row: Difference) -> tuple[str, str]:
    """Beside ordinary numbers, one that happens to be near zero is written as they are."""
    if 1e-3 <= max(abs(row.low), abs(row.high)) < 1e3:
        return f"{row.difference:.4f}", f"{row.low:.4f} to {row.high:.4f}"
    return number(row.difference), span(row.low, row.high)


def _p_value(value: float) -> str:
    return "undefined" if math.isnan(value) else "< 0.0001" if value < 1e-4 else f"{value:.4f}"
