"""Chooses how a drop-in function is computed on Dask collections.

Metrics of counts, means of rows, moments and the areas under curves are computed on the workers.
The rest (whole curves, medians and some options) need all rows at once, so those are gathered.
"""

import contextlib
import inspect
from typing import Any

import dask

from ... import _metrics
from ..._engines.dask.partitions import matched
from ..._input.containers import library
from ..thresholds import COUNT_BASED
from .arguments import Arguments, Function, NeedsAllRows, Settings
from .counts import from_counts, from_multilabel_counts, require_zero_or_one
from .means import CLASS_MEANS, from_class_shares, from_means
from .ranks import from_ranks
from .regression import from_errors, from_moments

MULTILABEL_MEANS = {
    "accuracy_score",
    "coverage_error",
    "label_ranking_average_precision_score",
    "label_ranking_loss",
    "zero_one_loss",
}


def call_on_dask(function: Function, args: tuple[Any, ...], options: Settings) -> Any:
    signature = inspect.signature(function)
    given, (first, second, *_) = signature.bind(*args, **options).arguments, signature.parameters
    if second == "y_proba" and "y_pred" in given:
        # The caller has been warned of the old name already.
        given[second] = given.pop("y_pred")
    sides = {key: given.pop(key) for key in (first, second, "sample_weight") if key in given}
    settings = _computed(given)
    if any(library(side) == "dask" for side in sides.values()):

        def on_workers(counts_rows: bool) -> Any:
            rows = Arguments(
                sides[first], sides.get(second), sides.get("sample_weight"), counts_rows
            )
            method = _choose_method(function.__name__, rows)
            return method(function.__name__, rows, dict(settings))

        with contextlib.suppress(NeedsAllRows):
            return matched(on_workers)
    return function(**_computed(sides), **settings)


def _computed(arguments: Settings) -> Settings:
    """The arguments, with each Dask collection brought into memory."""
    lazy = {key: value for key, value in arguments.items() if library(value) == "dask"}
    return arguments | dict(zip(lazy, dask.compute(*lazy.values()), strict=True))


def _choose_method(name: str, rows: Arguments) -> Function:
    """The function that computes this metric on the workers. Raises `NeedsAllRows` if none can."""
    if rows.true_width is None or rows.width is None:
        raise NeedsAllRows
    is_multilabel = rows.true_width > 1
    if name.startswith(("mean_", "root_mean_")):
        return from_errors
    if name in MULTILABEL_MEANS and is_multilabel:
        require_zero_or_one(rows, both=name in ("accuracy_score", "zero_one_loss"))
        return from_means
    if name in CLASS_MEANS or name in ("dcg_score", "ndcg_score"):
        return from_means
    if getattr(_metrics, name) in COUNT_BASED or name == "classification_report":
        return from_multilabel_counts if is_multilabel or rows.width > 1 else from_counts
    if name == "max_error":
        return lambda *_: rows.reduce(lambda *sides: _metrics.max_error(*sides[:2]), max)
    if name in ("r2_score", "explained_variance_score"):
        return from_moments
    if name in ("d2_log_loss_score", "d2_brier_score") and not is_multilabel:
        return from_class_shares
    if name in ("roc_auc_score", "average_precision_score") and not is_multilabel:
        return from_ranks
    raise NeedsAllRows
