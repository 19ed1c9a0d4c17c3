"""Sums for each group, which grow as new groups and classes arrive."""

from typing import Any

import numpy as np

from .._formulas import divide
from .._types import Array
from .undo import Undo


class Totals:
    """Named arrays whose last axis is groups. Each may be longer than it needs to be.

    `sums` add up, and carry on their first axis the rounded sum and its error, so that a million
    small batches lose no more than one large one. `largest` and `moments` merge in their own ways.
    """

    def __init__(
        self, sums: dict[str, Array], largest: Array | None = None, moments: Array | None = None
    ) -> None:
        self.sums, self.largest, self.moments = sums, largest, moments

    @classmethod
    def of(
        cls, sums: dict[str, Array], largest: Array | None = None, moments: Array | None = None
    ) -> "Totals":
        paired = {name: np.zeros((2, *values.shape)) for name, values in sums.items()}
        for name, values in sums.items():
            paired[name][0] = values
        return cls(paired, largest, moments)

    def copy(self) -> "Totals":
        largest, moments = (
            None if values is None else values.copy() for values in (self.largest, self.moments)
        )
        return Totals({name: sums.copy() for name, sums in self.sums.items()}, largest, moments)

    def value(self, name: str, *sizes: int) -> Array:
        """A sum, with its last axes cut to their true sizes."""
        used: Any = (..., *map(slice, sizes))
        rounded, error = self.sums[name][used]
        return rounded + error  # type: ignore[no-any-return]

    def merge(self, other: "Totals", groups: Array, classes: Array, undo: Undo) -> None:
        """Adds totals whose groups and classes stand at these positions here."""
        # One merge is undone cell by cell. A record of every later one would grow with the rows,
        # so those work on a copy, which an undo simply drops.
        if earlier := undo.keep(self, "sums", "largest", "moments"):
            undo = Undo()
            if earlier == 1:
                vars(self).update(vars(self.copy()))
        self.sums = {name: values for name, values in self.sums.items() if name in other.sums}
        for name, values in self.sums.items():
            axes = {"counts": (classes, groups), "matrix": (classes, classes, groups)}.get(
                name, (groups,)
            )
            self.sums[name] = _update(values, other.sums[name], axes, _add, undo)
        if self.largest is not None and other.largest is not None:
            self.largest = _update(self.largest, other.largest, (groups,), np.maximum, undo)
        if self.moments is not None and other.moments is not None:
            self.moments = _update(self.moments, other.moments, (groups,), pool_moments, undo)


def _update(values: Array, more: Array, axes: tuple[Array, ...], combine: Any, undo: Undo) -> Array:
    """Combines `more` into the positions `axes` of the last axes: in place, if there is room."""
    lead = values.ndim - len(axes)
    sizes = [int(positions.max()) + 1 for positions in axes]
    if any(size > room for size, room in zip(sizes, values.shape[lead:], strict=True)):
        rooms = (
            max(size, room * 3 // 2) if size > room else room
            for size, room in zip(sizes, values.shape[lead:], strict=True)
        )
        grown = np.zeros((*values.shape[:lead], *rooms))
        grown[tuple(map(slice, values.shape))] = values
        values = grown
    where: Any = (..., *np.ix_(*axes))
    used: Any = (..., *(slice(len(positions)) for positions in axes))
    before = values[where]
    undo.append(lambda: values.__setitem__(where, before))
    with np.errstate(over="ignore", invalid="ignore"):
        values[where] = combine(before, more[used])
    return values


def _add(first: Array, second: Array) -> Array:
    """Knuth's two-sum."""
    total = first + second
    absorbed = total[0] - first[0]
    error = (first[0] - (total[0] - absorbed)) + (second[0] - absorbed)
    # After an overflow the error is NaN, and infinity is the answer.
    total[1] += np.where(error == error, error, 0.0)
    return total


def pool_moments(first: Array, second: Array) -> Array:
    """Chan's update of a weight, a mean (as a centre and an offset) and a sum of squares."""
    (weight, centre, offset, squares), (more, other_centre, other_offset, other_squares) = (
        first,
        second,
    )
    centre = np.where(weight > 0, centre, other_centre)
    gap = np.where(more > 0, (other_centre - centre) + (other_offset - offset), 0.0)
    share = divide(more, weight + more, 0.0)
    return np.stack(
        [
            weight + more,
            centre,
            offset + gap * share,
            squares + other_squares + gap * weight * share * gap,
        ]
    )
