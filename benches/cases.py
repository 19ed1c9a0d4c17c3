"""What a benchmark is: one metric on one kind of input, computed by several rivals."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import quickscore
import sklearn.metrics

OURS = "quickscore"
ABBREVIATIONS = {
    "mean_absolute_error": "mae",
    "mean_absolute_percentage_error": "mape",
    "mean_squared_error": "mse",
    "root_mean_squared_error": "rmse",
}

Inputs = Callable[[np.random.Generator, int], tuple[Any, ...]]


@dataclass(frozen=True, eq=False)
class Case:
    metric: str
    variant: str
    # Makes the arguments, from a generator and a size.
    inputs: Inputs
    # The functions to time, by the name of their column in the table. `OURS` must be one.
    sides: Mapping[str, Callable[..., Any]]
    options: Mapping[str, Any] = field(default_factory=dict)
    # The relative difference allowed between answers.
    tolerance: float = 1e-9
    # Another variant of the same metric, against which our time is also shown.
    relative_to: str | None = None
    # Sides that only set a pace, and have no answer to compare.
    unchecked: tuple[str, ...] = ()
    # Of the default sizes, the largest worth waiting for.
    largest: float = math.inf
    # By size, the least speed-up wanted over the first rival. These replace the default sizes.
    targets: Mapping[int, float] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{self.metric} {self.variant}".strip()

    def sizes(self, default: list[int]) -> list[int]:
        return list(self.targets) or [size for size in default if size <= self.largest]


def short_name(function: str) -> str:
    return ABBREVIATIONS.get(function, function.removesuffix("_score"))


def drop_in(
    function: str,
    variant: str,
    inputs: Inputs,
    numpy: Callable[..., Any] | None = None,
    tolerance: float = Case.tolerance,
    **options: Any,
) -> Case:
    """One of our functions beside its namesake in scikit-learn, and a NumPy version if given."""
    sides = {
        OURS: getattr(quickscore, function),
        **({"NumPy": numpy} if numpy else {}),
        "scikit-learn": getattr(sklearn.metrics, function),
    }
    return Case(short_name(function), variant, inputs, sides, options, tolerance)


def assert_agree(ours: Any, theirs: Any, tolerance: float) -> None:
    if isinstance(theirs, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_agree(*pair, tolerance)
    elif isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for key in theirs:
            assert_agree(ours[key], theirs[key], tolerance)
    elif theirs is None or isinstance(theirs, str):
        assert ours == theirs
    else:
        assert np.shape(ours) == np.shape(theirs)
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=1e-12)
