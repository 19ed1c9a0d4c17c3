"""ROC AUC and average precision, for two classes, many, or many labels a row."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from .. import _core
from .._errors import BadValueError, InputError, show_some, warn, warn_undefined
from .._input.classes import (
    FOR_EACH_CLASS,
    column_classes,
    indicator_classes,
    named_classes,
    third_label,
)
from .._input.forms import is_one_column
from .._input.labels import Labels, read_labels
from .._input.numbers import (
    read_scores,
    read_weights,
    require_some_weight,
    sum_tolerance,
    total_weight,
    weighted_mean,
)
from .._types import Array, ArrayLike, Classes, Label, RankingAverage, Values
from .counts import MULTILABEL_RULE
from .parameters import AVERAGES, LABEL, NONE, checked, number, one_of


class Area(NamedTuple):
    """An area under a curve: "roc_auc", up to `max_fpr`, or "average_precision"."""

    name: str
    max_fpr: float = 1.0

    def finish(
        self, found: tuple[Values, Values, Values, bool], weights: Any, what: str = ""
    ) -> Values:
        """Turns what a kernel measured into the metric, with a warning where it is undefined."""
        values, negatives, positives, turns_back = found
        is_roc = self.name == "roc_auc"
        defined = (negatives > 0) & (positives > 0) if is_roc else positives != 0
        if defined is not True and not np.all(defined):
            require_some_weight(weights)
            where = f" in {what} {show_some(np.flatnonzero(~defined))}" if what else ""
            if is_roc:
                warn_undefined(f"y_true has only one class{where}, so ROC AUC is NaN.")
            else:
                warn(f"y_true has no positives{where}, so average precision is 0.")
            values = np.where(defined, values, math.nan if is_roc else 0.0)
        if not is_roc:
            return np.maximum(values, 0.0) if weights is not None else values
        if turns_back and np.any(defined):
            raise InputError(
                "sample_weight", "has negative values that turn the ROC curve back on itself"
            )
        if self.max_fpr < 1:
            return _core.of_pair("standardised_partial_auc", values, self.max_fpr)
        return values

    def binary(self, truth: Labels, classes: Classes, scores: Any, weights: Any) -> float:
        try:
            found = _core.measure(self.name, self.max_fpr, truth.codes, classes, scores, weights)
        except BadValueError as error:
            if error.cause == "stray label":
                raise third_label(truth, FOR_EACH_CLASS) from None
            raise
        return float(self.finish(found, weights))

    def averaged(
        self, truth: Any, classes: list[Classes], scores: Any, weights: Any, average: RankingAverage
    ) -> Any:
        """Measures each column of scores, and averages the areas.

        `truth` is an indicator matrix with one pair of `classes`, or labels with a pair for each
        column.
        """
        by_row = average == "samples"
        if len(classes) > 1 and average in ("micro", "samples"):
            truth, classes = (
                np.reshape(truth, (-1, 1)) == [positive for _, positive in classes],
                [(0, 1)],
            )
        if scores.shape[:1] == truth.shape[:1] and average == "micro":
            return self._pooled(truth, classes[0], scores, weights)
        found = measure_each(self.name, truth, classes, scores, weights, by_row, self.max_fpr)
        return self.average_of(found, weights, average)

    def average_of(
        self, found: tuple[Array, Array, Array, bool], weights: Any, average: RankingAverage
    ) -> Any:
        """Averages what was measured in each column, or for "samples" in each row."""
        by_row = average == "samples"
        values = self.finish(found, None if by_row else weights, "rows" if by_row else "columns")
        if average is None:
            return values
        if by_row:
            undefined = weighted_mean(
                np.isnan(values), None if weights is None else np.asarray(weights) != 0
            )
            mean = weighted_mean(np.nan_to_num(values), weights)
            return math.nan if undefined else mean
        positives = found[2]
        if average == "weighted" and positives.any():
            return float(np.where(positives != 0, values, 0) @ positives / positives.sum())
        return float(values.mean())

    def _pooled(self, truth: Any, classes: Classes, scores: Any, weights: Any) -> float:
        if truth.shape != scores.shape:
            raise InputError(
                "y_pred", f"has the shape {scores.shape}, but {{y_true}} has {truth.shape}"
            )
        width = truth.shape[1]
        if weights is not None:
            total_weight(weights, len(truth))
            weights = np.repeat(weights, width)
        try:
            found = _core.measure(
                self.name, self.max_fpr, truth.ravel(), classes, scores.ravel(), weights
            )
        except BadValueError as error:
            raise _in_matrix(
                BadValueError(error.argument, error.row // width, error.value, error.cause)
            ) from None
        return float(self.finish(found, weights))


def _in_matrix(error: BadValueError) -> BadValueError:
    if error.cause == "stray label":
        error.rule = MULTILABEL_RULE
    return error


def measure_each(
    name: str,
    truth: Any,
    classes: list[Classes],
    scores: Any,
    weights: Any,
    by_row: bool,
    max_fpr: float = 1.0,
) -> tuple[Array, Array, Array, bool]:
    try:
        return _core.measure_each(name, max_fpr, truth, classes, scores, weights, by_row)
    except BadValueError as error:
        raise _in_matrix(error) from None


ROC_AUC = Area("roc_auc")
AVERAGE_PRECISION = Area("average_precision")


def ordered_classes(truth: Labels, labels: ArrayLike | None, columns: int) -> tuple[Any, Array]:
    """The truth's codes, and the code for each column of scores."""
    truth, classes, in_order = column_classes(truth, labels, columns)
    if not in_order:
        raise InputError("labels", "must be sorted and distinct, as the columns of scores are")
    return truth.codes, classes


@checked(
    average=one_of(*AVERAGES),
    max_fpr=number(lambda value: 0 < value <= 1, "above 0 and at most 1") | NONE,
    multi_class=one_of("raise", "ovr", "ovo"),
)
def roc_auc_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: RankingAverage = "macro",
    sample_weight: ArrayLike | None = None,
    max_fpr: float | None = None,
    multi_class: Literal["raise", "ovr", "ovo"] = "raise",
    labels: ArrayLike | None = None,
) -> Any:
    """The area under the ROC curve: the chance that a positive outscores a negative, ties counting
    half.

    With two classes, the scores are for the greater label. With more, `y_score` has a column of
    probabilities for each class in sorted order, and `multi_class` sets each against the rest
    ("ovr") or against each other ("ovo"). `max_fpr` stops the curve there, and rescales the area so
    that chance is still 0.5. The result is nan if there is only one class.

    >>> roc_auc_score([0, 1, 0, 1], [0.1, 0.3, 0.5, 0.9])
    0.75
    """
    truth, scores, weights = read_labels(y_true), read_scores(y_score), read_weights(sample_weight)
    area = ROC_AUC if max_fpr is None else Area("roc_auc", float(max_fpr))
    if truth.codes.ndim > 1 and truth.is_matrix:
        return area.averaged(
            truth.codes, [indicator_classes(truth.codes, "y_true")], scores, weights, average
        )
    if scores.ndim != 2 or scores.shape[1] < 2:
        return area.binary(truth, _core.two_labels(truth.codes), scores, weights)

    if scores.shape[1] == 2:
        raise InputError(
            "y_pred",
            "has two columns; for two classes pass only the greater label's, as in y_score[:, 1]",
        )
    if multi_class == "raise":
        raise InputError(
            "multi_class", "must be 'ovr' or 'ovo' when there are more than two classes"
        )
    if area.max_fpr < 1:
        raise InputError("max_fpr", "is not available for more than two classes")
    if average == "samples" or (average == "micro" and multi_class == "ovo"):
        raise InputError("average", f"cannot be {average!r} with multi_class={multi_class!r}")
    codes, classes = ordered_classes(truth, labels, scores.shape[1])
    require_probabilities(codes, classes, scores)
    if multi_class == "ovr":
        return area.averaged(
            codes, [(None, code) for code in classes.tolist()], scores, weights, average
        )
    return _one_vs_one(codes, classes, scores, weights, average)


def require_probabilities(codes: Any, classes: Array, scores: Any) -> None:
    _, row, row_sum = _core.reduce_classes("margin", codes, classes, scores)
    if abs(row_sum - 1) > sum_tolerance(scores, 1.001e-5):
        raise InputError(
            "y_pred", f"must hold probabilities, but row {row} adds up to {row_sum:.9g}"
        )


def _one_vs_one(
    codes: Any, classes: Array, scores: Any, weights: Any, average: RankingAverage
) -> float:
    if average is None:
        raise NotImplementedError(
            "multi_class='ovo' has no score for each class: choose an average"
        )
    if weights is not None:
        raise InputError("sample_weight", "is not available with multi_class='ovo'")
    counts = _core.count_labels(codes, codes, None, False)
    if len(counts) == 1:
        warn_undefined("y_true has only one class, so ROC AUC is NaN.")
    rows = np.zeros(len(classes))
    rows[np.searchsorted(classes, counts.labels())] = counts.by_class()[0]
    pair_rows = (rows[:, None] + rows).ravel() if average == "weighted" else 1.0
    return float(_core.class_mean(_core.one_vs_one(codes, classes, scores).ravel(), pair_rows))


@checked(average=one_of(*AVERAGES), pos_label=LABEL)
def average_precision_score(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    average: RankingAverage = "macro",
    pos_label: Label = 1,
    sample_weight: ArrayLike | None = None,
) -> Any:
    """The mean, over the positives, of the precision at each one's score.

    With more than two classes, or several labels a row, `y_score` has a column for each, and each
    is scored against the rest.

    >>> round(average_precision_score([0, 1, 0, 1], [0.1, 0.3, 0.5, 0.9]), 4)
    0.8333
    """
    truth, scores, weights = read_labels(y_true), read_scores(y_score), read_weights(sample_weight)
    if not truth.is_matrix and is_one_column(scores):
        return AVERAGE_PRECISION.binary(truth, named_classes(truth, pos_label), scores, weights)
    if pos_label != 1:
        raise InputError("pos_label", "must stay 1 when y_score has a column for each class")
    classes: list[Classes]
    if truth.is_matrix:
        codes, classes = truth.codes, [indicator_classes(truth.codes, "y_true")]
    elif scores.shape[1] == 2:
        raise InputError("y_pred", "has two columns; for two classes pass only that of pos_label")
    else:
        codes, columns = ordered_classes(truth, None, scores.shape[1])
        classes = [(None, code) for code in columns.tolist()]
    return AVERAGE_PRECISION.averaged(codes, classes, scores, weights, average)
