"""R² and its relatives: how much of a constant guess's loss a regression model removes."""

import math
from typing import Any, Literal

import numpy as np

from .. import _core
from .._errors import warn_undefined
from .._formulas import SMALLEST_SQUARE
from .._input.numbers import refuse_zero_total, weighted_mean
from .._types import ArrayLike, Values
from .errors import quantile
from .outputs import Multioutput, combine, mean, only_output, read, too_few_rows
from .parameters import ARRAY, NONE, checked, one_of

OUTPUTS_OR_VARIANCE = one_of("raw_values", "uniform_average", "variance_weighted") | ARRAY


def _spreads(
    truth: Any, predicted: Any, weights: Any, centre_errors: bool
) -> tuple[Values, Values]:
    """Sums of squares of the errors and of the truth, in any common unit."""
    errors, spread, weight = _core.spreads(truth, predicted, weights, centre_errors)
    if weight == 0:
        refuse_zero_total(weights)
    both = errors + spread if type(spread) is float else sum(errors.tolist() + spread.tolist())
    if not SMALLEST_SQUARE < abs(both) < math.inf:
        exponent = math.frexp(max(float(np.abs(side).max()) for side in (truth, predicted)))[1]
        scaled = (np.ldexp(side, -exponent, dtype=np.float64) for side in (truth, predicted))
        errors, spread, _ = _core.spreads(next(scaled), next(scaled), weights, centre_errors)
    return errors, spread


def explained(loss: Values, baseline: Values) -> Values:
    """As in R². Where a constant guess is perfect, a perfect model scores 1 and any other 0."""
    scores = _core.of_pair("skill", loss, baseline)
    if type(scores) is float:
        return scores if baseline else float(loss == 0)
    if np.count_nonzero(baseline) == scores.size:
        return scores
    return np.where(baseline == 0, loss == 0, scores)


def fit_score(
    loss: Values, baseline: Values, multioutput: Any, force_finite: bool, *inputs: ArrayLike
) -> Any:
    scores = explained(loss, baseline)
    if isinstance(multioutput, str) and multioutput == "variance_weighted":
        multioutput = baseline if np.size(baseline) > 1 and np.any(baseline) else None
    if force_finite:
        return combine(scores, multioutput, *inputs)
    scores = np.where(baseline == 0, np.where(loss == 0, np.nan, -np.inf), scores).reshape(-1)
    with np.errstate(invalid="ignore"):
        return combine(scores, multioutput, *inputs)


@checked(multioutput=OUTPUTS_OR_VARIANCE | NONE)
def r2_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Multioutput | Literal["variance_weighted"] | None = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """1 - Σ(y_true - y_pred)² / Σ(y_true - mean)²: 1 is perfect, and guessing the mean scores 0.

    If `y_true` is constant, a perfect model scores 1 and any other 0; without `force_finite`, nan
    and -inf. `multioutput="variance_weighted"` weights each output by the variance of its truth.

    >>> r2_score([1, 2, 4, 5], [1, 3, 4, 3])
    0.5
    """
    truth, predicted, weights = read(y_true, y_pred, sample_weight)
    loss, baseline = _spreads(truth, predicted, weights, centre_errors=False)
    if too_few_rows(truth, "R²"):
        return math.nan
    return fit_score(loss, baseline, multioutput, force_finite, y_true, y_pred, sample_weight)


@checked(multioutput=OUTPUTS_OR_VARIANCE)
def explained_variance_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Multioutput | Literal["variance_weighted"] = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """1 - variance(y_true - y_pred) / variance(y_true): R² that forgives a constant offset.

    The options are those of `r2_score`.

    >>> explained_variance_score([1, 2, 4, 5], [11, 12, 14, 15])
    1.0
    """
    loss, baseline = _spreads(*read(y_true, y_pred, sample_weight), centre_errors=True)
    return fit_score(loss, baseline, multioutput, force_finite, y_true, y_pred, sample_weight)


@checked()
def d2_tweedie_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    power: float = 0,
) -> float:
    """1 - the model's Tweedie deviance / that of always guessing the mean.

    >>> d2_tweedie_score([1, 2, 4, 5], [1, 3, 4, 3])
    0.5
    """
    truth, predicted, weights = read(y_true, y_pred, sample_weight)
    loss = only_output(mean("deviance", power, truth, predicted, weights))
    if too_few_rows(truth, "D²"):
        return math.nan
    if power == 0:
        return float(explained(*_spreads(truth, predicted, weights, centre_errors=False)))
    # Correcting the mean once makes it exact for a constant, whose baseline is then exactly zero.
    centre = weighted_mean(truth, weights)
    offset, weight = _core.sum_term("truth", centre, truth, 0.0, weights)
    centre += offset / weight
    if centre <= 0:
        if not np.asarray(truth).any():
            return 0.0
        warn_undefined(
            "D² is NaN, since this deviance does not allow guessing a mean of 0 or less."
        )
        return math.nan
    return float(
        explained(loss, _core.sum_term("deviance", power, truth, centre, weights)[0] / weight)
    )


@checked()
def d2_pinball_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    alpha: float = 0.5,
    multioutput: Multioutput = "uniform_average",
) -> Any:
    """1 - the model's pinball loss / that of always guessing the quantile `alpha`.

    >>> d2_pinball_score([1, 2, 4, 5], [1, 3, 4, 3])
    0.5
    """
    truth, predicted, weights = read(y_true, y_pred, sample_weight)
    loss = mean("pinball", alpha, truth, predicted, weights)
    if too_few_rows(truth, "D²"):
        return math.nan
    guess = quantile(truth, weights, alpha)
    if truth.dtype.kind in "iu" and np.abs(guess).max() >= 2**53:
        # No float can name such a quantile, but one can name its distance from the first row.
        first = np.broadcast_to(np.asarray(truth)[0], truth.shape)
        truth = _core.term_values("error", 0.0, truth, first).reshape(truth.shape[::-1]).T
        guess = quantile(truth, weights, alpha)
    guesses = guess if type(guess) is float else np.broadcast_to(guess, truth.shape)
    total, weight = _core.sum_term("pinball", alpha, truth, guesses, weights)
    # Guessing an extreme costs nothing there, even if its row is too light for a quantile to find.
    baseline = total / weight * (0 < alpha < 1)
    return combine(explained(loss, baseline), multioutput, y_true, y_pred, sample_weight)


@checked()
def d2_absolute_error_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: Multioutput = "uniform_average",
) -> Any:
    """1 - the model's mean absolute error / that of always guessing the median.

    >>> d2_absolute_error_score([1, 2, 4, 5], [1, 3, 4, 3])
    0.5
    """
    return d2_pinball_score(y_true, y_pred, sample_weight=sample_weight, multioutput=multioutput)
