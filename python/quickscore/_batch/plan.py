"""What to gather from each batch. It follows from the options and the form of the input."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._errors import InputError, show_some
from .._input.containers import library, unwrap
from .._input.forms import Coded
from .._meaning.classes import (
    Columns,
    columns_of_dict,
    columns_of_matrix,
    positive_of_columns,
    refuse_pos_label,
)
from .._meaning.scores import Scale
from .._meaning.task import Reading, Task
from .._sources.batch import Batch
from .._sources.tables import table_names
from .classes import classify
from .metrics import DEFAULTS, METRICS
from .options import Options

# Finds the true labels of all rows, and may stop once it has so many.
LabelFinder = Callable[[int], Collection[Any]]


@dataclass(frozen=True)
class Plan:
    options: Options
    reading: Reading
    # Which of y_pred, y_score, sample_weight and cluster are given.
    roles: frozenset[str]
    by: tuple[str, ...]
    # The classes that scores are for, if those are known in advance.
    columns: tuple[Any, ...] | None
    # Whether those were taken to be 0, 1, 2 and so on without being told.
    assumed_columns: bool
    pos_label: Any

    @classmethod
    def of(cls, batch: Batch, options: Options, reading: Reading, found: Columns | None) -> "Plan":
        classes, pos_label = found and found.classes(), options.pos_label
        if classes and len(classes) == 2:
            pos_label = positive_of_columns(classes, pos_label)
        elif classes:
            refuse_pos_label(pos_label, len(classes))
        roles, by = batch.roles() - {"y_true", "by"}, tuple(batch.several("by"))
        plan = cls(options, reading, roles, by, classes, bool(found and found.assumed), pos_label)
        plan._check()
        return plan

    @property
    def regression(self) -> bool:
        return self.reading == "amounts"

    @cached_property
    def scale(self) -> Scale:
        options, columns = self.options, len(self.columns or (0,))
        return Scale(options.score_type, options.positive_when, options.threshold, columns)

    @property
    def weighted(self) -> bool:
        return "sample_weight" in self.roles

    @property
    def has_independent_rows(self) -> bool:
        """Whether each row counts once and stands alone, as the closed-form intervals assume."""
        return not self.weighted and "cluster" not in self.roles

    @property
    def curves(self) -> int:
        """How many curves a group has: one, or with scores for three or more classes, one each."""
        return len(self.columns) if self.columns and len(self.columns) > 2 else 1

    @property
    def binary_scores(self) -> bool:
        return "y_score" in self.roles and self.curves == 1

    def metrics(self, task: str) -> tuple[str, ...]:
        scored, is_raw = "y_score" in self.roles, self.options.score_type == "raw"
        defaults = (
            name
            for name in DEFAULTS[task]
            if (scored or METRICS[name].needs in ("counts", "errors"))
            and not (is_raw and METRICS[name].needs == "probabilities")
        )
        return self.options.metrics or tuple(defaults)

    @cached_property
    def possible_metrics(self) -> tuple[str, ...]:
        """Those to gather for. Labels alone may turn out binary or not, with the same needs."""
        return self.metrics(
            "regression" if self.regression else "binary" if self.curves == 1 else "multiclass"
        )

    @cached_property
    def needs(self) -> frozenset[str]:
        needs: set[str] = {METRICS[name].needs for name in self.possible_metrics}
        for table, need in ("gains", "ranks"), ("calibration", "bins"):
            if table in self.options.tables:
                needs.add(need)
        return frozenset(needs)

    def _check(self) -> None:
        options = self.options
        self.scale.check()
        if options.tables and not self.binary_scores:
            raise InputError("tables", "need one column of y_score=")
        if options.bins != Options.bins and not (
            self.binary_scores and (options.tables or self.needs & {"bins", "probabilities"})
        ):
            raise InputError("bins", "applies only to tables=, to ece and to the calibration plot")
        if options.score_type == "raw" and self.needs & {"bins", "probabilities"}:
            raise InputError("score_type", "is raw, but what was asked for needs probabilities")
        for name in options.metrics or ():
            if METRICS[name].binary and self.curves > 1:
                raise only_binary(name, self.curves)
            if METRICS[name].binary is False and self.curves == 1:
                raise InputError(
                    "metrics", f"has {name}, which needs scores for three or more classes"
                )

    def require_same_inputs(self, roles: frozenset[str], by: tuple[str, ...]) -> None:
        for role in sorted(self.roles ^ roles):
            raise InputError(role, "must be given for every batch, or for none")
        if by != self.by:
            raise InputError("by", f"was {list(self.by)} before, but is now {list(by)}")


def only_binary(name: str, classes: int) -> InputError:
    advice = (
        f": use {name}_macro, {name}_micro or {name}_weighted" if f"{name}_macro" in METRICS else ""
    )
    return InputError(
        "metrics", f"has {name}, which is for two classes, but there are {classes:,}{advice}"
    )


def stated_task(options: Options, roles: frozenset[str]) -> Task | None:
    """The task, if it is settled before any row is read. Refuses options that would do nothing."""
    if not roles & {"y_pred", "y_score"}:
        raise InputError("y_score", "or y_pred= is needed, to have something to score")
    for_classes = [name for name in ("pos_label", "labels") if getattr(options, name) is not None]
    for_classes += ["y_score"] * ("y_score" in roles)
    task: Any = options.task or (
        options.metrics
        and ("regression" if METRICS[options.metrics[0]].needs == "errors" else "classification")
    )
    for name in for_classes if task == "regression" else ():
        raise InputError(name, "is for classification, not for regression")
    for name in options.metrics or ():
        if (METRICS[name].needs == "errors") != (task == "regression"):
            raise InputError("metrics", f"has {name}, which is not for {task}")
        if METRICS[name].needs not in ("counts", "errors") and "y_score" not in roles:
            raise InputError("metrics", f"has {name}, which needs y_score=")
    for name in "score_type", "positive_when", "threshold":
        if getattr(options, name) is not None and "y_score" not in roles:
            raise InputError(name, "applies only to y_score=")
    if options.threshold is not None and "y_pred" in roles:
        raise InputError("threshold", "applies only to y_score= without y_pred=")
    if "cluster" in roles and options.confidence is None:
        raise InputError("cluster", "only affects intervals, so it needs confidence=")
    return task or ("classification" if for_classes else None)


def score_columns(
    batch: Batch, options: Options, earlier: Plan | None, find_labels: LabelFinder | None
) -> Columns | None:
    """The class of each of this batch's columns of scores, if there are several."""
    if "y_score" not in batch.roles():
        return None
    if keys := list(batch.several("y_score")):
        found = columns_of_dict(keys, options.labels)
    elif (width := _width(scores := batch.one("y_score"))) == 1:
        if options.labels is not None and len(options.labels) != 2:
            raise InputError("labels", "must list two classes, as there is one column of scores")
        found = None
    else:
        is_frame = library(scores) in ("pandas", "polars", "pyarrow") and hasattr(scores, "columns")
        is_known = earlier is not None and earlier.columns and not earlier.assumed_columns

        def labels() -> Collection[Any]:
            if earlier is not None and earlier.columns and is_known:
                return earlier.columns
            if earlier is not None and find_labels is None and not is_frame:
                return ()
            if find_labels is not None:
                return find_labels(width)
            return classify(batch.one("y_true"), "y_true").labels

        names = table_names(scores) if is_frame else None
        of_all_rows = bool(is_known or find_labels)
        found = columns_of_matrix(width, names, options.labels, labels, of_all_rows)
    if earlier is not None and set(found.labels if found else ()) != set(earlier.columns or ()):
        now = f"for the classes {show_some(list(found.labels))}" if found else "one column"
        raise InputError("y_score", f"is now {now}, unlike before")
    return found


def _width(scores: Any) -> int:
    form = unwrap(scores, "y_score")
    return 1 if isinstance(form, Coded) or form.ndim == 1 else int(np.asarray(form).shape[1])
