"""Takes back the changes of an update that fails."""

from collections import Counter
from collections.abc import Callable
from typing import Self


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
