"""Reads targets, scores and weights."""

import math
from decimal import Decimal
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from .. import _core
from .._errors import BadValueError, InputError, InputTypeError
from .._types import Array, ArrayLike
from .containers import unwrap
from .forms import BFLOAT16, Coded, array_of, is_bfloat16, is_missing

# NumPy's type codes for what the kernels read: all real dtypes but long double.
READABLE = frozenset("?bBhHiIlLqQefd")


def read_numbers(values: ArrayLike, argument: str) -> Any:
    """An array or chunks for a kernel, which checks the values and the shape."""
    if type(values) is np.ndarray and values.dtype.char in READABLE:
        return values
    form = unwrap(values, argument)
    if isinstance(form, Coded):
        first = np.asarray(form.codes)[:1]
        form = np.array([form.names[code] for code in first], object)
    if form.dtype.char in READABLE:
        return form
    array = np.asarray(form)
    if array.dtype.kind in "OUT":
        return from_objects(array, argument)
    # JAX has this dtype, from the package ml_dtypes.
    if array.dtype.name == "bfloat16":
        return array.astype(np.float32).view(BFLOAT16)
    if not np.can_cast(array.dtype, np.longdouble):
        raise InputTypeError(argument, f"must hold real numbers, not {array.dtype}")
    with np.errstate(over="ignore"):
        return array.astype(np.float64)


def from_objects(array: Array, argument: str) -> Array:
    items = array.ravel().tolist()
    numeric = Real | Decimal | np.bool_
    if not all(issubclass(kind, numeric) for kind in set(map(type, items))):
        index, item = next(pair for pair in enumerate(items) if not isinstance(pair[1], numeric))
        row = index * len(array) // len(items)
        raise BadValueError(argument, row, item, "missing" if is_missing(item) else "not a number")
    # Integers stay integers where they fit, so that they are compared exactly.
    numbers = array_of([int(item) if _is_whole_decimal(item) else item for item in items])
    if numbers.dtype.char not in READABLE:
        numbers = np.array([_nearest_float(item) for item in items])
    return numbers.reshape(array.shape)


def _is_whole_decimal(item: Any) -> bool:
    return isinstance(item, Decimal) and item.as_tuple().exponent == 0


def _nearest_float(number: Any) -> float:
    """Beyond the range of floats this is infinite, which a kernel then reports with its row."""
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def read_scores(values: ArrayLike) -> Any:
    """Reads as `read_numbers` does, but refuses scores that float64 would turn into ties."""
    if type(values) is np.ndarray and values.dtype.char in READABLE:
        return values
    form = unwrap(values, "y_pred")
    scores = read_numbers(form, "y_pred")
    is_wider = isinstance(form, np.ndarray) and form.dtype.char in "gO" and scores.dtype.kind == "f"
    if is_wider and np.isfinite(scores).all() and len(np.unique(scores)) < len(np.unique(form)):
        raise InputError("y_pred", "has scores that differ by less than float64 can tell apart")
    return scores


def read_weights(values: ArrayLike | None) -> Any:
    return None if values is None else read_numbers(values, "sample_weight")


def float_epsilon(values: Any) -> float:
    """The spacing of an array's floats at 1. Integers count as float64."""
    return {"e": 2.0**-10, "f": 2.0**-23}.get(values.dtype.char, 2.0**-52)


def sum_tolerance(probabilities: Any, usual: float) -> float:
    """How far a row may be from adding up to 1. Floats of 16 bits have two or three digits."""
    is_narrow = probabilities.dtype == np.float16 or is_bfloat16(probabilities.dtype)
    return max(usual, 1e-2 * is_narrow)


def rounded(value: float, dtype: np.dtype[Any]) -> float:
    """The nearest number of a float type."""
    return _core.rounded(value, np.empty(0, dtype))


def require_some_weight(weights: Any) -> None:
    """Refuses weights that are all zero. It reads them all, so call it only if a total is zero."""
    if weights is not None and not np.asarray(weights).any():
        raise InputError("sample_weight", "is zero in every row, which leaves nothing to score")


def require_finite_total(weight: float) -> None:
    if not math.isfinite(weight):
        raise InputError("sample_weight", "adds up to more than a float can hold: rescale it")


def refuse_zero_total(weights: Any) -> NoReturn:
    require_some_weight(weights)
    raise ZeroDivisionError("sample_weight adds up to zero, so a weighted mean is undefined")


def total_weight(weights: Any, rows: int) -> float:
    """Checks weights that no kernel has read beside the rows, and adds them up."""
    if weights is None:
        return float(rows)
    total = _core.sum_term("truth", 0.0, np.broadcast_to(0.0, rows), 0.0, weights)[1]
    if total == 0:
        require_some_weight(weights)
    return total


def weighted_mean(values: Array, weights: Any) -> float:
    total, weight = _core.sum_term("truth", 0.0, values, 0.0, weights)
    if weight == 0:
        refuse_zero_total(weights)
    return float(total / weight)
