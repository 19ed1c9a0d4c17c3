"""Type names shared across the package."""

from typing import Any, Literal

import numpy as np

type Array = np.ndarray[Any, np.dtype[Any]]
# Lists, NumPy arrays, pandas, Polars and Arrow columns, tensors and sparse matrices share no type.
type ArrayLike = Any
# One number, or an array of them with one for each class, group, threshold or resample.
type Values = Any
type Label = int | float | bool | str
# The negative label, if only one is allowed, and the positive.
type Classes = tuple[int | None, int]

type Average = Literal["binary", "micro", "macro", "weighted", "samples"] | None
type RankingAverage = Literal["micro", "macro", "weighted", "samples"] | None
type ZeroDivision = Literal["warn"] | float
