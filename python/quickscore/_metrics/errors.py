"""The size of a regression model's errors."""

import math
from typing import Any

import numpy as np

from .. import _core
from .._errors import InputError
from .._formulas import SMALLEST_SQUARE, root
from .._input.numbers import refuse_zero_total, require_finite_total, total_weight
from .._types import ArrayLike, Values
from .outputs import Multioutput, combine, mean, only_output, read
from .parameters import checked


@checked()
def mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Multioutput = "uniform_average",
) -> Any:
    """The mean of (y_true - y_pred)².

    With several columns, `multioutput` gives the mean of their scores ("uniform_average"), an array
    of them ("raw_values"), or their mean by an array of weights.

    >>> mean_squared_error([1, 2, 4, 5], [1, 3, 4, 2])
    2.5
    """
    errors = mean("squared_error", 0.0, y_true, y_pred, sample_weight)
    return combine(errors, multioutput, y_true, y_pred, sample_weight)


@checked()
def root_mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Multioutput = "uniform_average",
) -> Any:
    """The square root of the mean of (y_true - y_pred)², taken for each output.

    >>> root_mean_squared_error([1, 2, 4, 5], [1, 2, 4, 2])
    1.5
    """
    squares = mean("squared_error", 0.0, y_true, y_pred, sample_weight)
    if type(squares) is float and SMALLEST_SQUARE < squares < math.inf:
        errors = math.sqrt(squares)
    else:
        errors = _careful_roots(squares, *read(y_true, y_pred, sample_weight))
    return combine(errors, multioutput, y_true, y_pred, sample_weight)


def _careful_roots(squares: Values, truth: Any, predicted: Any, weights: Any) -> Values:
    """Where squaring left the range of floats, starts again from errors scaled to about 1."""
    if np.all((squares > SMALLEST_SQUARE) & (squares < math.inf)):
        return root(squares)
    largest = _core.sum_term("largest_error", 0.0, truth, predicted, None)[0]
    if not np.any(largest) or np.isinf(largest).any():
        return root(squares)
    errors = _absolute_errors(truth, predicted)
    if weights is not None:
        errors[np.asarray(weights).reshape(-1) == 0] = 0
    scale = np.maximum(errors.max(0), math.ulp(0))
    total, weight = _core.sum_term("squared_error", 0.0, errors / scale, 0.0, weights)
    return root(total / weight) * (scale if len(scale) > 1 else float(scale[0]))


def _absolute_errors(truth: Any, predicted: Any) -> Any:
    return _core.term_values("absolute_error", 0.0, truth, predicted).reshape(-1, truth.shape[0]).T


@checked()
def mean_absolute_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Multioutput = "uniform_average",
) -> Any:
    """The mean of |y_true - y_pred|.

    >>> mean_absolute_error([1, 2, 4, 5], [1, 3, 4, 2])
    1.0
    """
    errors = mean("absolute_error", 0.0, y_true, y_pred, sample_weight)
    return combine(errors, multioutput, y_true, y_pred, sample_weight)


@checked()
def mean_absolute_percentage_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Multioutput = "uniform_average",
) -> Any:
    """The mean of |y_true - y_pred| / |y_true|, as a fraction.

    A true value of 0 counts as float64's epsilon, so it makes the result huge.

    >>> mean_absolute_percentage_error([2, 4], [3, 4])
    0.25
    """
    errors = mean("relative_error", 0.0, y_true, y_pred, sample_weight)
    return combine(errors, multioutput, y_true, y_pred, sample_weight)


@checked()
def mean_squared_log_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Multioutput = "uniform_average",
) -> Any:
    """The mean of (ln(1 + y_true) - ln(1 + y_pred))², for values above -1.

    >>> round(mean_squared_log_error([1, 3], [3, 3]), 4)
    0.2402
    """
    errors = mean("squared_log_error", 0.0, y_true, y_pred, sample_weight)
    return combine(errors, multioutput, y_true, y_pred, sample_weight)


@checked()
def root_mean_squared_log_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Multioutput = "uniform_average",
) -> Any:
    """The square root of `mean_squared_log_error`, taken for each output.

    >>> round(root_mean_squared_log_error([1, 3], [3, 3]), 4)
    0.4901
    """
    errors = root(mean("squared_log_error", 0.0, y_true, y_pred, sample_weight))
    return combine(errors, multioutput, y_true, y_pred, sample_weight)


@checked()
def mean_pinball_loss(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    alpha: float = 0.5,
    multioutput: Multioutput = "uniform_average",
) -> Any:
    """The loss of a forecast of the quantile `alpha`.

    Each unit too low costs `alpha`, and each unit too high 1 - `alpha`.

    >>> mean_pinball_loss([2, 2], [0, 2], alpha=0.75)
    0.75
    """
    errors = mean("pinball", alpha, y_true, y_pred, sample_weight)
    return combine(errors, multioutput, y_true, y_pred, sample_weight)


@checked()
def median_absolute_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    multioutput: Multioutput = "uniform_average",
    sample_weight: ArrayLike | None = None,
) -> Any:
    """The median of |y_true - y_pred|: the error with half of the weight on either side.

    >>> median_absolute_error([1, 2, 4, 5], [1, 3, 4, 2])
    0.5
    """
    truth, predicted, weights = read(y_true, y_pred, sample_weight)
    errors = _defined(_core.median_errors(truth, predicted, weights), weights, truth.shape[0])
    return combine(errors, multioutput, y_true, y_pred, sample_weight)


def quantile(values: Any, weights: Any, share: float) -> Values:
    return _defined(_core.quantile(values, weights, share), weights, values.shape[0])


def _defined(found: list[float], weights: Any, rows: int) -> Values:
    """The quantile of each output, or an error if the weights allow none."""
    if math.isnan(found[0]):
        if (total := total_weight(weights, rows)) == 0:
            refuse_zero_total(weights)
        require_finite_total(total)
        raise InputError("sample_weight", "must add up to more than zero for a quantile")
    return found[0] if len(found) == 1 else np.array(found)


@checked()
def max_error(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The largest |y_true - y_pred|.

    >>> max_error([1, 2, 4, 5], [1, 3, 4, 2])
    3.0
    """
    return only_output(_core.sum_term("largest_error", 0.0, *read(y_true, y_pred, None))[0])


@checked()
def mean_tweedie_deviance(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    power: float = 0,
) -> float:
    """The mean deviance for a variance that grows as the mean to `power`.

    Power 0 is the squared error, 1 Poisson and 2 gamma. For any power but 0, `y_pred` must be
    positive; `y_true` must be 0 or more from power 1, and positive from power 2.

    >>> mean_tweedie_deviance([0, 4], [1, 4], power=1.5)
    2.0
    """
    return only_output(mean("deviance", power, y_true, y_pred, sample_weight))


@checked()
def mean_poisson_deviance(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The mean of 2 (y ln(y / p) - y + p), for true counts y >= 0 and predictions p > 0.

    >>> mean_poisson_deviance([0, 4], [1, 4])
    1.0
    """
    return only_output(mean("deviance", 1.0, y_true, y_pred, sample_weight))


@checked()
def mean_gamma_deviance(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The mean of 2 (ln(p / y) + y / p - 1), for positive true values y and predictions p.

    >>> round(mean_gamma_deviance([2, 4], [1, 4]), 4)
    0.3069
    """
    return only_output(mean("deviance", 2.0, y_true, y_pred, sample_weight))
