"""The result of comparing models."""

import math
import os
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._batch.metrics import METRICS
from . import exports
from .layout import Grid, detail_grids, heading, name, number, span
from .report import PRINTED_GROUPS, Report
from .text import page_text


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


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """Each model's report, and its differences from the first."""

    models: dict[str, Report]
    differences: list[Difference]
    confidence: float
    notes: list[str]

    def __getitem__(self, model: str) -> Report:
        return self.models[model]

    def __repr__(self) -> str:
        return self.to_text(PRINTED_GROUPS)

    def to_text(self, most_groups: int | None = None) -> str:
        return page_text(*self._page(most_groups))

    def _repr_html_(self) -> str:
        from .html import fragment

        return fragment(*self._page(PRINTED_GROUPS))

    def _page(self, most_groups: int | None) -> tuple[str, list[Grid], list[str]]:
        reports = list(self.models.values())
        metrics = dict.fromkeys(metric for report in reports for metric in report)
        values = [
            [
                metric,
                *(number(report[metric]) if metric in report.metrics else "" for report in reports),
                METRICS[metric].meaning,
            ]
            for metric in metrics
        ]
        differences = [
            [
                name(row.model),
                row.metric,
                number(row.difference),
                span(row.low, row.high),
                _p_value(row.p_value),
                row.method or "",
            ]
            for row in self.differences
        ]
        header = [
            "model",
            "metric",
            "difference",
            f"{100 * self.confidence:g}% interval",
            "p-value",
            "method",
        ]
        grids = [
            Grid("Metrics", ["metric", *map(name, self.models), "meaning"], values, explained=True),
            Grid(f"Differences from {name(next(iter(self.models)))}", header, differences, keys=2),
        ]
        each = most_groups and max(1, most_groups // len(reports))
        for model, report in self.models.items():
            grids += [
                grid._replace(title=f"{grid.title}: {name(model)}")
                for grid in detail_grids(report, each)
            ]
        own_notes = [
            f"{name(model)}: {note}"
            for model, report in self.models.items()
            for note in report.notes
        ]
        return heading(reports[0]), [grid for grid in grids if grid.rows], self.notes + own_notes

    def to_dict(self) -> dict[str, Any]:
        return {
            "models": {model: report.to_dict() for model, report in self.models.items()},
            "differences": [row._asdict() for row in self.differences],
            "notes": list(self.notes),
        }

    def to_json(self, path: str | os.PathLike[str] | None = None) -> str:
        return exports.saved(exports.as_json(self.to_dict()), path)

    def _columns(self) -> dict[str, list[Any]]:
        return {
            field: [getattr(row, field) for row in self.differences] for field in Difference._fields
        }

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> str:
        """A line for each difference."""
        return exports.saved(exports.as_csv(self._columns()), path)

    def to_arrow(self) -> Any:
        return exports.as_arrow(self._columns())

    def plot(self, kind: str = "roc", ax: Any = None) -> Any:
        """As `Report.plot`, with the models drawn together."""
        from .plots import plot

        return plot(self.models, kind, ax)

    def save_html(self, path: str | os.PathLike[str]) -> None:
        from .html import PAGE_GROUPS, page

        exports.saved(page(*self._page(PAGE_GROUPS), self.models), path)


def _p_value(value: float) -> str:
    return "undefined" if math.isnan(value) else "< 0.0001" if value < 1e-4 else f"{value:.4f}"
