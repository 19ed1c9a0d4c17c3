"""What the exact paired tests read of two models' rows. Groups are in the engine's order."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from .. import _core
from .._types import Array


class Pair(Protocol):
    """A model and its baseline."""

    @property
    def changes(self) -> Array:
        """By group and class: the rows, those that only the model gets right, and those that only
        the baseline does. Of more than two classes, all count as the negative."""

    @property
    def gap_sums(self) -> Array:
        """The sums that DeLong's test needs, as `_core.gap_sums` returns them."""

    @property
    def is_alike(self) -> bool:
        """Whether they predict the same for every row."""


class Rows(Protocol):
    def paired_with(self, baseline: Any) -> Pair: ...


@dataclass
class HeldRows:
    """One model's rows, in memory."""

    resampler: _core.Resampler
    # The engine's number for the positive class, or -1 if there is none.
    positive: int

    def paired_with(self, baseline: HeldRows) -> HeldPair:
        return HeldPair(self, baseline)

    @cached_property
    def columns(self) -> dict[str, Any]:
        return self.resampler.rows()

    @property
    def curves(self) -> _core.Curves:
        return self.columns["flags"][0], self.columns["counts"], self.columns["ends"]

    @cached_property
    def placements(self) -> Array:
        return _core.placements(self.curves, self.columns["scores"][0], [])

    @property
    def classes(self) -> list[Array]:
        """The true classes, and the predicted ones, which are empty unless a metric reads them."""
        return self.columns["flags" if len(self.columns["flags"][0]) else "codes"]  # type: ignore[no-any-return]

    def count(self, chosen: Array) -> Array:
        """How many of the rows of each group are chosen."""
        counts, ends = self.columns["counts"], self.columns["ends"]
        if len(counts):
            chosen = chosen * counts
        elif len(ends) == 1:
            return np.array([np.count_nonzero(chosen)], float)
        return np.add.reduceat(chosen, np.r_[0, ends[:-1]], dtype=float)


@dataclass
class HeldPair:
    ours: HeldRows
    baseline: HeldRows

    @cached_property
    def changes(self) -> Array:
        truth, predicted = self.ours.classes
        if not len(predicted):
            return np.zeros((len(self.ours.columns["ends"]), 2, 3))
        after, before = truth == predicted, np.equal(*self.baseline.classes)
        is_positive, gained, lost = truth == self.ours.positive, after > before, after < before
        sides = ((own, own & gained, own & lost) for own in (~is_positive, is_positive))
        return np.moveaxis(np.array([list(map(self.ours.count, own)) for own in sides]), -1, 0)

    @cached_property
    def gap_sums(self) -> Array:
        return _core.gap_sums(self.ours.curves, self.ours.placements, self.baseline.placements)

    @property
    def is_alike(self) -> bool:
        ours, theirs = (
            [own for part in ("flags", "codes", "values", "scores") for own in side.columns[part]]
            for side in (self.ours, self.baseline)
        )
        return len(ours) == len(theirs) and all(map(np.array_equal, ours, theirs, strict=True))
