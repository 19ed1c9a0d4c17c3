"""The drop-in functions on Dask collections.

Metrics of counts, means of rows and the areas under curves are found where the rows lie. The rest
(whole curves, medians and some options) need all rows at once, so those are gathered.
"""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any

import dask
import numpy as np

from .. import _core, _metrics
from .._batch.evaluate import plan_reading
from .._batch.options import Options
from .._batch.totals import pool_moments
from .._errors import BadValueError, InputError
from .._formulas import root
from .._input.labels import present_labels, read_label_pair, read_labels
from .._input.numbers import read_weights, refuse_zero_total, total_weight
from .._metrics import areas, fit, outputs
from .._metrics.counts import MergedCounts
from .._metrics.thresholds import COUNT_BASED
from .._report.progress import Progress
from .._sources.missing import library
from .._types import Array
from .evaluate import Job, tree
from .partitions import aligned, collection_partitions

Function = Callable[..., Any]
ROOTS = {
    "root_mean_squared_error": "mean_squared_error",
    "root_mean_squared_log_error": "mean_squared_log_error",
}
CLASS_MEANS = {"log_loss", "brier_score_loss", "hinge_loss", "top_k_accuracy_score"}
ROW_MEANS = {
    "coverage_error",
    "dcg_score",
    "ndcg_score",
    "label_ranking_loss",
    "label_ranking_average_precision_score",
}
NEED_MATRIX = {"confusion_matrix", "class_likelihood_ratios"}


def call_on_dask(function: Function, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    given = dict(inspect.signature(function).bind(*args, **options).arguments)
    name, (first, second, *_) = function.__name__, inspect.signature(function).parameters
    if given.get(second) is not None and any(
        library(given.get(key)) == "dask" for key in (first, second, "sample_weight")
    ):
        rows = Rows(given[first], given[second], given.get("sample_weight"))
        settings = {
            key: value
            for key, value in given.items()
            if key not in (first, second, "sample_weight")
        }
        if road := _road(name, rows, settings):
            return road(getattr(_metrics, name), rows, dask.compute(settings)[0])
    lazy = {key: value for key, value in given.items() if library(value) == "dask"}
    return function(**given | dask.compute(lazy)[0])


class Rows:
    def __init__(self, y_true: Any, y_pred: Any, weights: Any) -> None:
        self.y_true, self.y_pred, self.weights = y_true, y_pred, weights
        self.is_one_column = all(
            getattr(side, "ndim", None) == 1 or np.ndim(side) == 1 for side in (y_true, y_pred)
        )

    @functools.cached_property
    def partitions(self) -> list[tuple[Any, ...]]:
        columns = {
            ("y_true", None): self.y_true,
            ("y_pred", None): self.y_pred,
            ("sample_weight", None): self.weights,
        }
        if found := aligned(
            {slot: column for slot, column in columns.items() if column is not None}
        ):
            return found
        raise InputError("y_true", "is empty")

    def reduce(self, summarise: Function, merge: Function) -> Any:
        """`summarise` takes a partition's truth, prediction and weights."""
        step = dask.delayed(functools.partial(_in_partition, summarise))
        return tree(
            merge, [step(number, *columns) for number, columns in enumerate(self.partitions)]
        ).compute()

    def labels(self) -> list[Any]:
        found = self.reduce(
            lambda truth, *_: set(present_labels(read_labels(truth)).tolist()),
            lambda sets: set().union(*sets),
        )
        return sorted(found)

    def like(self, values: Any) -> Array | None:
        """One row with the dtype of a column, for the code that looks at nothing else."""
        if values is None:
            return None
        dtype = values.dtype if hasattr(values, "dtype") else np.asarray(values).dtype
        dtype = getattr(dtype, "numpy_dtype", dtype)
        return np.ones(
            1, dtype if isinstance(dtype, np.dtype) and dtype.kind in "biuf" else np.int64
        )

    def require_weight(self, total: float) -> None:
        if total == 0:
            is_any = self.reduce(
                lambda truth, predicted, weights: bool(np.any(read_weights(weights))), any
            )
            refuse_zero_total(np.array([is_any]))


def _in_partition(
    summarise: Function, number: int, truth: Any, predicted: Any, weights: Any = None
) -> Any:
    try:
        return summarise(truth, predicted, weights)
    except BadValueError as error:
        error.place += f" of partition {number}"
        raise


def _road(name: str, rows: Rows, settings: dict[str, Any]) -> Function | None:
    is_vector = getattr(rows.y_true, "ndim", 1) == 1
    if rows.is_one_column and (
        getattr(_metrics, name) in COUNT_BASED or name == "classification_report"
    ):
        return _from_counts
    if (
        name.startswith(("mean_", "root_mean_"))
        or name in ROW_MEANS
        or (name in CLASS_MEANS and is_vector)
    ):
        return _from_means
    if name == "max_error":
        return lambda function, rows, settings: rows.reduce(
            lambda truth, predicted, _: function(truth, predicted), max
        )
    if name in ("r2_score", "explained_variance_score") and rows.is_one_column:
        return _from_moments
    if (
        name in ("roc_auc_score", "average_precision_score")
        and rows.is_one_column
        and settings.get("max_fpr") in (None, 1)
    ):
        return _from_ranks
    return None


def _from_counts(function: Function, rows: Rows, settings: dict[str, Any]) -> Any:
    is_kappa = function.__name__ == "cohen_kappa_score"
    with_matrix = function.__name__ in NEED_MATRIX or (
        is_kappa and any(settings.get(key) is not None for key in ("labels", "weights"))
    )

    def summarise(y_true: Any, y_pred: Any, weights: Any) -> MergedCounts:
        truth, predicted = read_label_pair(y_true, y_pred)
        counts = _core.count_labels(
            truth.codes, predicted.codes, read_weights(weights), with_matrix
        )
        return MergedCounts(
            truth.named(counts.labels()),
            np.array(counts.by_class()),
            counts.matrix() if with_matrix else None,
        )

    counts = rows.reduce(summarise, MergedCounts.merged)
    rows.require_weight(sum(counts.right_and_wrong()))
    return function(
        rows.like(rows.y_true), counts, sample_weight=rows.like(rows.weights), **settings
    )


def _from_means(function: Function, rows: Rows, settings: dict[str, Any]) -> Any:
    name = function.__name__
    per_partition = getattr(_metrics, ROOTS.get(name, name))
    has_outputs = "multioutput" in inspect.signature(function).parameters
    own = {key: value for key, value in settings.items() if key not in ("normalize", "multioutput")}
    if name in CLASS_MEANS:
        own |= _classes_for(name, rows, settings)

    def summarise(truth: Any, predicted: Any, weights: Any) -> tuple[Any, float]:
        weights = read_weights(weights)
        weight = total_weight(weights, len(truth)) if weights is None or np.any(weights) else 0.0
        if has_outputs:
            # Float64 weights keep the result from being narrowed.
            weights = (
                np.asarray(weights, np.float64)
                if weight and weights is not None
                else np.broadcast_to(1.0, len(truth))
            )
            return weight * per_partition(
                truth, predicted, sample_weight=weights, multioutput="raw_values", **own
            ), weight
        return weight * per_partition(
            truth, predicted, sample_weight=weights if weight else None, **own
        ), weight

    total, weight = rows.reduce(summarise, lambda pairs: tuple(map(sum, zip(*pairs, strict=True))))
    rows.require_weight(weight)
    mean = total / weight if settings.get("normalize", True) else total
    if not has_outputs:
        return float(mean)
    inputs = (rows.like(side) for side in (rows.y_true, rows.y_pred, rows.weights))
    return outputs.combine(
        root(mean) if name in ROOTS else mean,
        settings.get("multioutput", "uniform_average"),
        *inputs,
    )


def _classes_for(name: str, rows: Rows, settings: dict[str, Any]) -> dict[str, Any]:
    """What a partition that lacks some classes must be told."""
    labels = rows.labels()
    if name == "brier_score_loss" and rows.is_one_column:
        pos_label = settings.get("pos_label")
        # The whole column's labels are checked as one partition's would be.
        _metrics.brier_score_loss(labels, np.zeros(len(labels)), pos_label=pos_label)
        return {
            "pos_label": pos_label
            if pos_label is not None
            else 1
            if labels in ([0], [-1])
            else labels[-1]
        }
    is_lone_hinge = name == "hinge_loss" and len(labels) == 1
    return {} if settings.get("labels") is not None or is_lone_hinge else {"labels": labels}


def _from_moments(function: Function, rows: Rows, settings: dict[str, Any]) -> Any:
    def summarise(y_true: Any, y_pred: Any, weights: Any) -> tuple[Array, int]:
        truth, predicted, weights = outputs.read(y_true, y_pred, weights)
        weight = _core.sum_term("squared_error", 0.0, truth, predicted, weights)[1]
        sides = truth, _core.term_values("error", 0.0, truth, predicted)
        return np.array(
            [[weight, *np.ravel(_core.moments(side, weights, None))] for side in sides]
        ).T, len(y_true)

    def merge(found: list[tuple[Array, int]]) -> tuple[Array, int]:
        return functools.reduce(pool_moments, (moments for moments, _ in found)), sum(
            count for _, count in found
        )

    (weight, centre, offset, squares), count = rows.reduce(summarise, merge)
    rows.require_weight(weight[0])
    is_r2 = function.__name__ == "r2_score"
    if is_r2 and outputs.too_few_rows(np.empty((count, 0)), "R²"):
        return math.nan
    loss = squares[1] + is_r2 * weight[1] * (centre[1] + offset[1]) ** 2
    inputs = (rows.like(side) for side in (rows.y_true, rows.y_pred, rows.weights))
    return fit.fit_score(
        float(loss),
        float(squares[0]),
        settings.get("multioutput", "uniform_average"),
        settings.get("force_finite", True),
        *inputs,
    )


def _from_ranks(function: Function, rows: Rows, settings: dict[str, Any]) -> float:
    area = areas.ROC_AUC if function.__name__ == "roc_auc_score" else areas.AVERAGE_PRECISION
    pos_label = rows.labels()[-1] if area is areas.ROC_AUC else settings.get("pos_label", 1)
    options = Options.checked({"metrics": [area.name], "pos_label": pos_label})
    columns = {
        ("y_true", None): rows.y_true,
        ("y_score", None): rows.y_pred,
        ("sample_weight", None): rows.weights,
    }
    wanted = {slot: column for slot, column in columns.items() if column is not None}
    report = Job(
        collection_partitions(None, wanted), options, plan_reading(options, wanted), Progress(False)
    ).report()
    assert report.class_weights is not None
    negatives, positives = report.class_weights.tolist()
    return float(area.finish((report[area.name], negatives, positives, False), None))
