"""Numbers the classes or groups of a stream in the order met."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from .._types import Array


class Undo(list[Callable[[], object]]):
    """Steps that take back the changes made so far, run if the block fails for any reason."""

    def __init__(self) -> None:
        self._kept: Counter[tuple[int, tuple[str, ...]]] = Counter()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        while error is not None and self:
            self.pop()()

    def keep(self, owner: object, *names: str) -> int:
        """Remembers attributes that are about to be replaced, and returns how often it was asked
        before. Only their first values matter, and later ones would hold on to spilled scores."""
        earlier = self._kept[id(owner), names]
        self._kept[id(owner), names] += 1
        if not earlier:
            before = {name: getattr(owner, name) for name in names}
            self.append(lambda: vars(owner).update(before))
        return earlier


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
