"""Type names shared across the package."""

from typing import Any, Literal, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
# Lists, NumPy arrays, pandas, Polars and Arrow columns, tensors and sparse matrices share no type.
ArrayLike: TypeAlias = Any
# One number, or an array of them with one for each class, group, threshold or resample.
Values: TypeAlias = Any
Label: TypeAlias = int | float | bool | str
# The negative label, if only one is allowed, and the positive.
Classes: TypeAlias = tuple[int | None, int]

Average: TypeAlias = Literal["binary", "micro", "macro", "weighted", "samples"] | None
RankingAverage: TypeAlias = Literal["micro", "macro", "weighted", "samples"] | None
ZeroDivision: TypeAlias = Literal["warn"] | float
