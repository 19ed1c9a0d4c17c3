"""Regression metrics on Dask, from the mean errors or the moments of each partition."""

import functools
import inspect
import math
from typing import Any

import numpy as np

from ... import _core, _metrics
from ..._engines.cluster.parts import merge_outlines
from ..._engines.state import State
from ..._formulas import SMALLEST_SQUARE, root
from ..._meaning.options import Options
from ..._sources.batch import Batch, row_place
from ..._types import Array
from .. import fit, outputs
from .arguments import Arguments, NeedsAllRows, Settings, require_no_negative
from .means import mean_of_rows

ROOTS = {
    "root_mean_squared_error": "mean_squared_error",
    "root_mean_squared_log_error": "mean_squared_log_error",
}


def from_errors(name: str, rows: Arguments, settings: Settings) -> Any:
    function = getattr(_metrics, ROOTS.get(name, name))
    own = {key: value for key, value in settings.items() if key != "multioutput"}
    if "multioutput" not in inspect.signature(function).parameters:
        return float(mean_of_rows(functools.partial(function, **own), rows))

    def of_outputs(truth: Any, predicted: Any, sample_weight: Any) -> Any:
        # Float64 weights keep the result from being narrowed.
        weights = np.broadcast_to(1.0, len(truth)) if sample_weight is None else sample_weight
        return function(truth, predicted, sample_weight=weights, multioutput="raw_values", **own)

    means = mean_of_rows(of_outputs, rows)
    if name == "root_mean_squared_error":
        _require_in_range(means, rows)
    multioutput = settings.get("multioutput", "uniform_average")
    return outputs.combine(root(means) if name in ROOTS else means, multioutput, *rows.stand_ins())


def from_moments(name: str, rows: Arguments, settings: Settings) -> Any:
    """R² or the explained variance, from moments that the engine merges for each output."""
    options = Options(metrics=("mse", "r2", "explained_variance_score"))

    def summarise(y_true: Any, y_pred: Any, weights: Any) -> list[State]:
        truth, predicted, weights = outputs.read(y_true, y_pred, weights)
        # The kernel checks the values and shapes, with the messages of the drop-in functions.
        _core.sum_term("squared_error", 0.0, truth, predicted, weights)
        require_no_negative(weights)
        sides = (np.asarray(side).reshape(len(y_true), -1).T for side in (truth, predicted))
        states = []
        for own_truth, own_predicted in zip(*sides, strict=True):
            columns = {("y_true", None): own_truth, ("y_pred", None): own_predicted}
            columns |= {} if weights is None else {("sample_weight", None): weights}
            states.append(State(options))
            states[-1].add(Batch(columns, len(y_true), row_place(0), {}))
        return states

    def merge(parts: list[list[State]]) -> list[State]:
        return merge_outlines([State(options) for _ in parts[0]], parts)

    merged = [state.leading()[2] for state in rows.reduce(summarise, merge)]
    if not merged[0].weight:
        rows.require_some_weight()
    squares, errors, spread = np.array([own.sums_of_squares() for own in merged]).T
    loss = squares if name == "r2_score" else errors
    _require_in_range(loss + spread, rows)
    if name == "r2_score" and outputs.too_few_rows(np.empty((rows.count, 0)), "R²"):
        return math.nan
    multioutput = settings.get("multioutput", "uniform_average")
    force_finite = settings.get("force_finite", True)
    return fit.fit_score(loss, spread, multioutput, force_finite, *rows.stand_ins())


def _require_in_range(squares: Array, rows: Arguments) -> None:
    """Squares beyond the range of floats must be rescaled, which needs all rows."""

    def is_tiny(truth: Any, predicted: Any, weights: Any) -> Any:
        largest = _core.sum_term("largest_error", 0.0, *outputs.read(truth, predicted, None))[0]
        return (largest > 0) & (largest < SMALLEST_SQUARE**0.25)

    if not np.isfinite(squares).all() or (
        (np.abs(squares) <= SMALLEST_SQUARE).any() and rows.any(is_tiny)
    ):
        raise NeedsAllRows
