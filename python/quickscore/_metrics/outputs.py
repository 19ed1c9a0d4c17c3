"""What the regression metrics share: reading their arguments, and combining several outputs."""

import math
from typing import Any, Literal

import numpy as np

from .. import _core
from .._errors import InputError, warn_undefined
from .._input.numbers import read_numbers, read_weights, refuse_zero_total
from .._types import ArrayLike, Values

type Multioutput = Literal["raw_values", "uniform_average"] | ArrayLike


def read(
    y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike | None
) -> tuple[Any, Any, Any]:
    return (
        read_numbers(y_true, "y_true"),
        read_numbers(y_pred, "y_pred"),
        read_weights(sample_weight),
    )


def mean(
    term: str,
    parameter: float,
    y_true: ArrayLike,
    y_pred: ArrayLike,
    sample_weight: ArrayLike | None,
) -> Values:
    """The weighted mean of a term: a float for one output, and an array for several."""
    total, weight = _core.sum_term(
        term,
        parameter,
        read_numbers(y_true, "y_true"),
        read_numbers(y_pred, "y_pred"),
        None if sample_weight is None else read_weights(sample_weight),
    )
    if not weight:
        refuse_zero_total(read_weights(sample_weight))
    return total / weight


def only_output(values: Values) -> float:
    if type(values) is not float:
        raise InputError("y_true", f"has {len(values)} columns, but this metric takes one")
    return values


def too_few_rows(truth: Any, name: str) -> bool:
    if truth.shape[0] < 2:
        warn_undefined(
            f"{name} compares with a constant guess, which needs two rows or more; it is NaN."
        )
    return bool(truth.shape[0] < 2)


def combine(values: Values, multioutput: Multioutput | None, *inputs: ArrayLike) -> Any:
    """One score from those of the outputs, or for "raw_values" an array of the inputs' float
    type."""
    if multioutput is None or (type(multioutput) is str and multioutput == "uniform_average"):
        return values if type(values) is float else float(np.add.reduce(values)) / len(values)
    values = np.atleast_1d(values)
    if isinstance(multioutput, str):
        return (
            _in_float_type(values, inputs) if multioutput == "raw_values" else combine(values, None)
        )
    weights = np.asarray(read_numbers(multioutput, "multioutput"), np.float64)
    if len(values) == 1 or weights.shape != values.shape:
        raise InputError(
            "multioutput",
            f"must have a weight for each of several outputs; the data has {len(values)}",
        )
    if not np.isfinite(weights).all():
        raise InputError("multioutput", "must hold finite weights")
    if (total := math.fsum(weights)) == 0:
        raise ZeroDivisionError("multioutput adds up to zero, so a weighted mean is undefined")
    return float((values * weights).sum()) / total


def _in_float_type(values: Values, inputs: tuple[ArrayLike, ...]) -> Values:
    """Narrows results to the widest float type among the inputs, if that can hold them."""
    arrays = (
        read_numbers(array, "") for array in inputs if not isinstance(array, list | tuple | None)
    )
    dtypes = [array.dtype for array in arrays if array.dtype.kind == "f"]
    with np.errstate(over="ignore", under="ignore"):
        narrow = values.astype(np.result_type(*dtypes) if dtypes else np.float64)
    lost = (np.isinf(narrow) & np.isfinite(values)) | ((narrow == 0) & (values != 0))
    return values if lost.any() else narrow
