"""The result of comparing models."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._meaning.metrics import metric as definition
from . import exports
from .arrow import as_arrow
from .differences import differences_grid
from .frames import as_pandas
from .grid import Column, Grid, Part, in_order, name
from .layout import about_intervals, detail_grids, heading, metric_cells, metrics_grid, rule
from .order import Section, sections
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
        each = most_groups and max(1, most_groups // len(reports))
        grids = []
        for section in sections(reports):
            grids += [self._metrics(section), *self._differences(section, each)]
        for model, report in self.models.items():
            grids += [
                grid._replace(title=f"{grid.title}: {name(model)}")
                for grid in detail_grids(report, each)
            ]
        title = heading(reports[0])
        for model, report in self.models.items():
            if (own := rule(report)) != rule(reports[0]):
                title += f"; for {name(model)}, {own[0] if own else 'high scores mean positive'}"
        return title, in_order(grids), self._all_notes()

    def _metrics(self, section: Section) -> Grid:
        reports = list(self.models.values())
        rows = [metric_cells(reports, metric) for metric in section.names]
        columns = [
            Column(name(model), [row[index] for row in rows])
            for index, model in enumerate(self.models)
        ]
        footer = about_intervals(reports[0]) * any(column.spans for column in columns)
        return metrics_grid(section, reports[0].task, columns, footer)

    def _differences(self, section: Section, most: int | None) -> Iterator[Grid]:
        """Yields each model's table of differences over all rows, and then its table by group."""
        baseline, *others = self.models
        # What the truth alone decides is the same for every model.
        names = (
            own for own in section.names if definition(own, self[baseline].task).input != "truth"
        )
        places = {metric: index for index, metric in enumerate(names)}
        for model in others:
            title = f"{name(model)} minus {name(baseline)}{section.suffix}"
            for differences, suffix, part, limit in (
                (self.differences, "", section.part, None),
                (self.group_differences, ", by group", Part.GROUPS, most),
            ):
                rows = [row for row in differences if row.model == model and row.metric in places]
                rows.sort(key=lambda row: places[row.metric])
                if rows:
                    yield differences_grid(title + suffix, rows, self.confidence, part, limit)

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
            "group_differences": [row._asdict() for row in self.group_differences],
        }

    def to_json(self, path: str | os.PathLike[str] | None = None) -> str:
        return saved(exports.as_json(self.to_dict()), path)

    def _columns(self) -> dict[str, list[Any]]:
        rows = self.differences + self.group_differences
        fields = (key for key in Difference._fields if key != "by")
        columns = {key: [getattr(row, key) for row in rows] for key in fields}
        if (groups := next(iter(self.models.values())).groups) is None:
            return columns
        by = {key: [row.by[key] if row.by else None for row in rows] for key in groups.keys.types}
        scope = ["group" if row.by else "all" for row in rows]
        return columns | {"scope": scope} | exports.beside(by, columns)

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> str:
        """A line for each difference over all rows, then any for those of the groups."""
        return saved(exports.as_csv(self._columns()), path)

    def to_arrow(self) -> Any:
        """The table of `to_csv()`, as a `pyarrow.Table`."""
        return as_arrow(self._columns())

    def to_pandas(self) -> Any:
        """The table of `to_csv()`, as a `pandas.DataFrame`."""
        return as_pandas(self._columns())

    def plot(
        self, kind: str = "roc", ax: Any = None, *, metric: str | Iterable[str] | None = None
    ) -> Any:
        """As `Report.plot`, with the models drawn together."""
        from .plots import plot

        return plot(self.models, kind, ax, metric)

    def save_html(self, path: str | os.PathLike[str], title: str | None = None) -> None:
        """Writes one self-contained page with the metrics, the tests and the pictures."""
        from .html import PAGE_ROWS, page

        saved(page(title, *self._page(PAGE_ROWS), self.models), path)
