"""What to gather from each batch. It follows from the options and the first batch, and then
holds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._errors import InputError, show_some
from .._input.containers import unwrap
from .._input.forms import Coded
from .._sources.batch import Batch
from .classes import classify, same_label
from .metrics import DEFAULTS, METRICS
from .options import Options


@dataclass(frozen=True)
class Plan:
    options: Options
    regression: bool
    # Which of y_pred, y_score, sample_weight and cluster are given.
    roles: frozenset[str]
    by: tuple[str, ...]
    # The class of each column of scores, if there are several.
    columns: tuple[Any, ...] | None
    # Whether those were taken to be 0, 1, 2 and so on without being told.
    assumed_columns: bool

    @classmethod
    def of(cls, batch: Batch, options: Options) -> "Plan":
        roles = batch.roles() - {"y_true", "by"}
        regression = wants_regression(options, roles)
        if regression is None:
            regression = _is_continuous(batch.one("y_true"), batch.one("y_pred"))
        columns, assumed = (None, False) if regression else _score_columns(batch, options)
        plan = cls(options, regression, roles, tuple(batch.several("by")), columns, assumed)
        plan._check()
        return plan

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
        scored = "y_score" in self.roles
        defaults = (
            name for name in DEFAULTS[task] if scored or METRICS[name].needs in ("counts", "errors")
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
        if self.regression and "y_pred" not in self.roles:
            raise InputError("y_pred", "is needed for regression")
        if self.regression and "y_score" in self.roles:
            raise InputError("y_score", "is for classification; regression takes only y_pred=")
        if self.options.threshold is not None and (
            not self.binary_scores or "y_pred" in self.roles
        ):
            raise InputError("threshold", "applies only to one column of y_score=, without y_pred=")
        if self.options.tables and not self.binary_scores:
            raise InputError("tables", "need one column of y_score=")
        if "cluster" in self.roles and self.options.confidence is None:
            raise InputError("cluster", "only affects intervals, so it needs confidence=")
        for name in self.options.metrics or ():
            metric = METRICS[name]
            if (metric.needs == "errors") != self.regression:
                raise InputError(
                    "metrics",
                    f"has {name}, which is not for "
                    f"{'regression' if self.regression else 'classification'}",
                )
            if metric.needs not in ("counts", "errors") and "y_score" not in self.roles:
                raise InputError("metrics", f"has {name}, which needs y_score=")
            if metric.binary and self.curves > 1:
                raise only_binary(name, self.curves)
            if metric.binary is False and self.curves == 1:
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


def wants_regression(options: Options, roles: frozenset[str]) -> bool | None:
    """The task, if it is settled before any row is read."""
    if not roles & {"y_pred", "y_score"}:
        raise InputError("y_score", "or y_pred= is needed, to have something to score")
    if options.task is not None:
        return options.task == "regression"
    if options.metrics is not None:
        return METRICS[options.metrics[0]].needs == "errors"
    return False if "y_score" in roles or options.pos_label is not None else None


def _is_continuous(y_true: Any, y_pred: Any) -> bool:
    truth, predicted = unwrap(y_true, "y_true"), unwrap(y_pred, "y_pred")
    if isinstance(truth, Coded) or isinstance(predicted, Coded):
        return False
    if predicted.dtype.kind == "f":
        return True
    with np.errstate(invalid="ignore"):
        return truth.dtype.kind == "f" and bool((np.asarray(truth) % 1 > 0).any())


def _score_columns(batch: Batch, options: Options) -> tuple[tuple[Any, ...] | None, bool]:
    """The class of each column of scores, and whether that is only assumed."""
    if "y_score" not in batch.roles():
        return None, False
    columns, assumed = tuple(batch.several("y_score")) or options.labels, False
    width = len(batch.several("y_score")) or _width(batch.one("y_score"))
    if width == 1 and not batch.several("y_score"):
        return None, False
    if columns is None:
        labels = classify(batch.one("y_true"), "y_true").labels
        assumed = len(labels) != width
        columns = tuple(range(width)) if assumed else tuple(sorted(labels))
        if not set(labels) <= set(columns):
            raise InputError(
                "y_score",
                f"has {width} columns, but the labels are {show_some(labels)}: name their "
                "classes with labels=",
            )
    if len(columns) != width or width < 2:
        raise InputError(
            "y_score",
            f"needs a column for each of two or more classes, but has {width} for {len(columns)}",
        )
    if len({same_label(label) for label in columns}) < width:
        raise InputError(
            "y_score", f"has two columns for one class, among {show_some(list(columns))}"
        )
    return columns, assumed


def _width(scores: Any) -> int:
    form = unwrap(scores, "y_score")
    return 1 if isinstance(form, Coded) or form.ndim == 1 else int(np.asarray(form).shape[1])
