"""Small batches that wait to be summarised together.

Summarising costs the same hundred microseconds for 32 rows as for thousands. A batch may wait only
if it has the form of the last one summarised and a kernel finds nothing wrong with it, so that it
cannot fail later. Any other takes the full road, which also explains what is wrong.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._errors import InputError
from .._input.containers import unwrap
from .._input.numbers import READABLE
from .._types import Array
from .summary import Summary, require_room

ROLES = "y_true", "y_score", "y_pred", "sample_weight", "by"
MOST_ROWS = 2**14
# Larger batches repay their own summary.
LARGEST_BATCH = 2**12

# Raises unless the truth and the other main column are sound, with any weights.
Check = Callable[[Array, Array, Array | None], object]


class Backlog:
    def __init__(self) -> None:
        self.batches: list[list[Array]] = []
        self.rows = 0
        # The dtype and the further axes of each argument, or None for one not given.
        self._forms: list[tuple[np.dtype[Any], tuple[int, ...]] | None] = []
        self._check: Check | None = None

    def expect(self, given: tuple[Any, ...] | None, summary: Summary | None) -> None:
        """Allows batches like one that has just been added to this summary."""
        self._check = None
        arrays = given and _small_arrays(given)
        if arrays and summary and _can_wait(*arrays):
            self._forms = [
                None if array is None else (array.dtype, array.shape[1:]) for array in arrays
            ]
            self._check = _check_for(summary)

    def hold(self, given: tuple[Any, ...]) -> bool:
        """Copies a batch in, if it may wait. The arguments are in the order of `ROLES`."""
        if self._check is None or self.rows >= MOST_ROWS or not (arrays := _small_arrays(given)):
            return False
        rows, copies = len(arrays[0]), []
        for array, form in zip(arrays, self._forms, strict=True):
            if array is None or form is None:
                if array is not form:
                    return False
            elif array.dtype != form[0] or array.shape != (rows, *form[1]):
                return False
            else:
                copies.append(array.copy())
        weights = None if arrays[3] is None else copies[2]
        try:
            self._check(copies[0], copies[1], weights)
        except InputError:
            return False
        if weights is not None and weights.min() < 0:
            return False
        self.batches.append(copies)
        self.rows += rows
        return True

    def joined(self) -> dict[str, Array]:
        """All that waits, as one batch by argument."""
        roles = [role for role, form in zip(ROLES, self._forms, strict=True) if form]
        return dict(zip(roles, map(np.concatenate, zip(*self.batches, strict=True)), strict=True))


def _small_arrays(given: tuple[Any, ...]) -> list[Any] | None:
    try:
        if not 0 < len(given[0]) <= LARGEST_BATCH or (
            given[4] is not None and type(given[4]) is not np.ndarray
        ):
            return None
        arrays = [
            array if array is None or type(array) is np.ndarray else unwrap(array, "")
            for array in given
        ]
    except (TypeError, ValueError):
        return None
    return None if {*map(type, arrays)} - {np.ndarray, type(None)} else arrays


def _can_wait(
    truth: Array,
    scores: Array | None,
    predicted: Array | None,
    weights: Array | None,
    by: Array | None,
) -> bool:
    """Leaves out forms that can fail in ways that no kernel checks, such as integer scores too
    large to mix with floats."""
    are_plain = all(
        array is None or array.dtype.char in READABLE for array in (truth, predicted, weights)
    )
    has_plain_scores = scores is None or (scores.dtype.char in "efd" and predicted is None)
    return are_plain and has_plain_scores and (by is None or by.dtype.kind in "biu")


def _check_for(summary: Summary) -> Check | None:
    plan = summary.plan
    growth = MOST_ROWS + LARGEST_BATCH
    takes_new_classes = not plan.regression and "y_score" not in plan.roles
    try:
        require_room(
            plan,
            len(summary.classes) + 2 * growth * takes_new_classes,
            (len(summary.groups) + growth) * bool(plan.by),
        )
    except InputError:
        return None
    if plan.regression:
        return lambda truth, predicted, weights: _core.sum_term(
            "error", 0.0, truth, predicted, weights
        )
    if takes_new_classes and summary.classes.keys and isinstance(summary.classes.keys[0], str):
        return None
    if takes_new_classes:
        return lambda truth, predicted, weights: _core.count_labels(
            truth, predicted, weights, False
        )

    labels = sorted(summary.met, key=str) if plan.binary_scores else list(plan.columns or ())
    if not all(type(label) is int and abs(label) < 2**63 for label in labels):
        return None
    if plan.columns is None:
        pair = labels[0], labels[-1]
        return lambda truth, scores, weights: _core.sum_term(
            "error", 0.0, truth, scores, weights, pair
        )
    if len(plan.columns) == 2:
        return None
    classes = np.sort(labels)

    def check(truth: Array, scores: Array, weights: Array | None) -> None:
        _core.reduce_classes("best", truth, classes, scores)
        _core.sum_term("weight", 0.0, truth, 0.0, weights)

    return check
