"""The result of an evaluation."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._errors import InputError, near_matches
from .._meaning.scores import Scale
from .._sources.batch import FileTally
from .._types import Array
from . import exports
from .arrow import as_arrow, key_columns
from .frames import as_pandas
from .grid import Grid
from .layout import grids, heading
from .printed import Printed
from .queries import Queries
from .results import Drawable, Origin, Results
from .saving import saved


@dataclass(repr=False, eq=False)
class Report(Printed, Mapping[str, float]):
    """Metrics overall and for each group.

    It maps each metric's name to its overall value. An undefined one is NaN, and `notes` says why.
    """

    # "binary", "multiclass", "multilabel", "regression" or "ranking".
    task: str
    rows: int
    _values: dict[str, float]
    # The same values, with their intervals and tables, if there are any.
    _details: Results | None
    groups: Results | None
    notes: list[str]
    dropped: int
    # The rows that had the label of `ignore`, or for multilabel rows the single labels.
    ignored: int
    # How many were `read`, and the paths of those `skipped`.
    files: FileTally
    # How any scores were read, and whether they gave the predicted classes.
    scale: Scale | None
    predicts_by_score: bool
    confidence: float | None
    # For two classes the negative comes first, and one that never occurred is None.
    labels: list[Any]
    drawable: Drawable
    origin: Origin
    # With `query`: those of all rows, and then any of the groups.
    _queries: tuple[Queries, ...] = ()

    # Two reports with the same overall values may still differ.
    __eq__, __hash__ = object.__eq__, object.__hash__

    @property
    def overall(self) -> Results:
        values = {name: np.array([value]) for name, value in self._values.items()}
        return self._details or Results(np.array([self.rows]), values)

    @property
    def queries(self) -> int | None:
        """How many there are, with those that the metrics leave out."""
        return self._queries[0].count if self._queries else None

    @property
    def lists_queries(self) -> bool:
        """Whether `tables` asked for each query's figures, which exports and pages then show."""
        return bool(self._queries) and self._queries[0].are_listed

    @property
    def threshold(self) -> float | None:
        """The cutoff that turned scores into classes, if one did."""
        has_cutoff = self.predicts_by_score and self.task != "multiclass"
        return self.scale.cutoff if self.scale and has_cutoff else None

    @property
    def metrics(self) -> dict[str, float]:
        return dict(self._values)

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
        weights = self.drawable.class_weights
        whole = self.drawable.weight if self.task == "multilabel" else weights.sum()
        return (weights / whole).tolist()  # type: ignore[no-any-return]

    @property
    def baseline_accuracy(self) -> float | None:
        """The accuracy of always guessing the commonest class."""
        return None if self.task == "multilabel" else max(self.class_shares, default=None)

    @property
    def confusion_matrix(self) -> Array:
        """A row for each true class and a column for each predicted one, in the order of `labels`.
        For multilabel rows, such a matrix of 0 and 1 for each label."""
        if (matrix := self.drawable.confusion_matrix()) is not None:
            return matrix
        raise InputError(
            "the report",
            "has no confusion matrix: that takes predicted classes, or scores and a threshold, of "
            f"at most {_core.MAX_MATRIX_CLASSES:,} classes",
        )

    def __getitem__(self, name: str) -> float:
        if name not in self._values and (name := str(name).lower()) not in self._values:
            raise KeyError(
                " ".join([f"The report has no {name}.", near_matches(name, self), *self.notes])
            )
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __bool__(self) -> bool:
        return True

    def _page(self, most_groups: int | None) -> tuple[str, list[Grid], list[str]]:
        return heading(self), grids(self, most_groups), self.notes

    def table(self, name: str, by_group: bool = False) -> dict[str, list[Any]]:
        """The columns of "classes", "queries", "gains", "calibration" or "stability". The last
        takes `reference`. Any other but the queries, and the classes of all rows, must have been
        asked for with `tables`."""
        if name == "stability":
            if self.groups is None or name not in self.groups.tables:
                raise InputError("the report", "has no such table: it takes by= and reference=")
            return exports.table_columns(self.groups, name)
        if name == "queries":
            if len(self._queries) <= by_group:
                raise InputError(
                    "the report", f"has no such table: it takes query={' and by=' * by_group}"
                )
            return self._queries[by_group].table(
                self.groups.keys if self.groups and by_group else None
            )
        if name == "classes" and self.task == "ranking":
            raise InputError("the report", "has no classes, since it ranks within queries")
        if name == "classes" and not by_group:
            return exports.class_columns(self)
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
        keys = None if self.groups is None else key_columns(self.groups)
        return as_arrow(exports.flat_columns(self, keys))

    def to_pandas(self) -> Any:
        """The table of `to_csv()`, as a `pandas.DataFrame`."""
        return as_pandas(exports.flat_columns(self))

    def plot(self, kind: str, ax: Any = None, *, metric: str | Iterable[str] | None = None) -> Any:
        """Draws on a matplotlib axes, and returns it.

        `kind` is "roc", "calibration", "scores", "gains", "precision_recall", "threshold" or
        "confusion"; for regression, "predicted" or "residuals"; and with `by`, "group_roc" or
        "groups". For the last, `metric` names one or more metrics to draw.
        """
        from .plots import plot

        return plot({"": self}, kind, ax, metric)

    def save_html(self, path: str | os.PathLike[str], title: str | None = None) -> None:
        """Writes one self-contained page with the metrics and the pictures."""
        from .html import PAGE_ROWS, page

        saved(page(title, *self._page(PAGE_ROWS), {"": self}), path)
