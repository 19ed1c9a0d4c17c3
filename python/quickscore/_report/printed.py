"""How a result prints, in a terminal and in a notebook."""

from abc import ABC, abstractmethod

from .grid import Grid
from .text import page_text

# Printing a million groups would help nobody; the exports hold them all.
PRINTED_GROUPS = 50


class Printed(ABC):
    @abstractmethod
    def _page(self, most_groups: int | None) -> tuple[str, list[Grid], list[str]]:
        """The heading, the grids and the notes."""

    def __repr__(self) -> str:
        return self.to_text(PRINTED_GROUPS)

    def to_text(self, most_groups: int | None = None) -> str:
        return page_text(*self._page(most_groups))

    def _repr_html_(self) -> str:
        from .html import fragment

        return fragment(*self._page(PRINTED_GROUPS))
