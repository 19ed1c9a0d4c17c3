"""Numbers the classes or groups of a stream in the order met."""

import itertools
from collections import defaultdict
from typing import Any

import numpy as np

from .._types import Array
from .undo import Undo


class Index:
    def __init__(self, keys: list[Any]) -> None:
        self.keys = keys
        # Built when first needed, which for a single batch is never.
        self._positions: dict[Any, int] | None = None

    def __len__(self) -> int:
        return len(self.keys)

    def __reduce__(self) -> tuple[Any, ...]:
        return Index, (self.keys,)

    def find(self, keys: list[Any]) -> Array:
        """The position of each key. No loop here runs in Python."""
        if self._positions is None:
            self._positions = defaultdict(
                itertools.count(len(self)).__next__, zip(self.keys, itertools.count())
            )
        return np.fromiter(map(self._positions.__getitem__, keys), np.intp, len(keys))

    def add(self, keys: list[Any], undo: Undo) -> Array:
        """As `find`, for distinct keys of which some may be new."""
        known = len(self.keys)
        undo.append(lambda: self._truncate(known))
        positions = self.find(keys)
        self.keys.extend(itertools.compress(keys, (positions >= known).tolist()))
        return positions

    def _truncate(self, size: int) -> None:
        del self.keys[size:]
        self._positions = None
