"""The result of an evaluation."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._errors import InputError, near_matches
from .._meaning.scores import Scale
from .._types import Array
from . import exports
from .layout import Grid, grids, heading
from .printed import Printed
from .results import Drawable, Results
from .saving import saved


@dataclass(frozen=True, repr=False, eq=False)
class Report(Printed):
    """Metrics overall and for each group.

    `report["roc_auc"]` is one overall metric. An undefined value is NaN, and `notes` says why.
    """

    # "binary", "multiclass" or "regression".
    task: str
    overall: Results
    groups: Results | None
    notes: list[str]
    dropped: int
    # How any scores were read, and whether they gave the predicted classes.
    scale: Scale | None
    predicts_by_score: bool
    confidence: float | None
    # For two classes the negative comes first, and one that never occurred is None.
    labels: list[Any]
    class_weights: Array | None
    drawable: Drawable

    @property
    def rows(self) -> int:
        return int(self.overall.rows[0])

    @property
    def threshold(self) -> float | None:
        """The cutoff that turned scores into classes, if one did."""
        has_cutoff = self.predicts_by_score and self.task == "binary"
        return self.scale.cutoff if self.scale and has_cutoff else None

    @property
    def metrics(self) -> dict[str, float]:
        return {name: values[0].item() for name, values in self.overall.metrics.items()}

    @property
    def intervals(self) -> dict[str, dict[str, Any]]:
        """For each metric that has one: its "low", "high" and "method"."""
        return {
            name: {"low": low[0].item(), "high": high[0].item(), "method": method}
            for name, (low, high, method) in self.overall.intervals.items()
        }

    @property
    def class_shares(self) -> list[float]:
        """The share of the rows, by weight, in each of `labels`."""
        return (
            []
            if self.class_weights is None
            else (self.class_weights / self.class_weights.sum()).tolist()
        )

    @property
    def baseline_accuracy(self) -> float | None:
        """The accuracy of always guessing the commonest class."""
        return max(self.class_shares, default=None)

    def __getitem__(self, name: str) -> float:
        if name not in self.overall.metrics:
            raise KeyError(
                " ".join([f"The report has no {name}.", near_matches(str(name), self), *self.notes])
            )
        return self.metrics[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.overall.metrics)

    def _page(self, most_groups: int | None) -> tuple[str, list[Grid], list[str]]:
        return heading(self), grids(self, most_groups), self.notes

    def table(self, name: str, by_group: bool = False) -> dict[str, list[Any]]:
        """The columns of "gains" or "calibration", which must have been asked for with `tables`."""
        results = self.groups if by_group else self.overall
        if results is None or name not in results.tables:
            raise InputError(
                "the report",
                f"has no such table: ask for it with tables=[{name!r}]{' and by=' * by_group}",
            )
        return exports.table_columns(results, name)

    def to_dict(self) -> dict[str, Any]:
        return exports.as_dict(self)

    def to_json(self, path: str | os.PathLike[str] | None = None) -> str:
        """`to_dict()` as JSON, with null for an undefined value. Also saved, if given a path."""
        return saved(exports.as_json(self.to_dict()), path)

    def to_csv(self, path: str | os.PathLike[str] | None = None) -> str:
        """A line for all rows, then one for each group. Also saved, if given a path."""
        return saved(exports.as_csv(exports.flat_columns(self)), path)

    def to_arrow(self) -> Any:
        """The table of `to_csv()`, as a `pyarrow.Table`."""
        return exports.as_arrow(exports.flat_columns(self))

    def plot(self, kind: str, ax: Any = None) -> Any:
        """Draws on a matplotlib axes, and returns it.

        `kind` is "roc", "precision_recall", "confusion", "calibration", "gains", "threshold" or,
        for regression, "predicted".
        """
        from .plots import plot

        return plot({"": self}, kind, ax)

    def save_html(self, path: str | os.PathLike[str]) -> None:
        """Writes one self-contained page with the metrics and the pictures."""
        from .html import PAGE_GROUPS, page

        saved(page(*self._page(PAGE_GROUPS), {"": self}), path)
