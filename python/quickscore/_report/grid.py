"""A titled table of text, for the terminal and for HTML to draw."""

import unicodedata
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple, cast

from .._errors import printable
from .digits import Estimate, numbers

LONGEST_NAME = 120
# How much wider than a digit some letters are, in ems.
UNUSUAL = {" .,ijl": -0.32, "-()frt": -0.22, "mwMW%<+": 0.3}

Cell = str | Estimate


class Part(IntEnum):
    """The parts of a report, in order. On a page, each has its tables and then its pictures."""

    SUMMARY = 0
    CUTOFF = 1
    DETAILS = 2
    GROUPS = 3


class Column(NamedTuple):
    header: str
    cells: Sequence[str] | Sequence[Estimate]

    @property
    def estimates(self) -> list[Estimate]:
        """The cells if they are estimates, or else an empty list."""
        return (
            cast("list[Estimate]", self.cells)
            if self.cells and isinstance(self.cells[0], Estimate)
            else []
        )

    @property
    def spans(self) -> list[str]:
        return [span for _, span in self.estimates if span]

    def aligned(self, blank: str) -> Column:
        """The column with blanks after estimates of fewer decimals, to line up the points."""
        decimals = [len(value.partition(".")[2]) for value, _ in self.estimates]
        most = max(decimals, default=0)
        cells = [
            Estimate(value + blank * (own and most - own), span)
            for (value, span), own in zip(self.estimates, decimals, strict=True)
        ]
        return Column(self.header, cells or self.cells)


class Grid(NamedTuple):
    title: str
    # The columns that name a row, and then the others.
    keys: list[Column]
    columns: list[Column]
    part: Part = Part.SUMMARY
    footer: str = ""
    # What each row means, which a terminal has no room for.
    meanings: Sequence[str] = ()

    @property
    def length(self) -> int:
        return len(self.keys[0].cells)


def name(value: Any, longest: int = LONGEST_NAME) -> str:
    """A user's text, shortened and made printable for a cell."""
    text = str(value)
    text = text if len(text) <= longest else f"{text[: longest - 3]}..."
    return printable(text) or "(blank)"


def grid_of(title: str, table: dict[str, list[Any]], keys: int, part: Part, *footer: str) -> Grid:
    """A grid from a table whose first `keys` columns are keys. The rest hold numbers or cells."""

    def cells(index: int, values: list[Any]) -> list[Any]:
        if index < keys:
            return list(map(name, values))
        return values if values and isinstance(values[0], Cell) else numbers(values)

    columns = [
        Column(name(header), cells(index, values))
        for index, (header, values) in enumerate(table.items())
    ]
    return Grid(title, columns[:keys], columns[keys:], part, " ".join(filter(None, footer)))


def more_rows(total: int, most: int | None) -> str:
    hidden = 0 if most is None else total - most
    return f"{hidden:,} more rows are in the JSON export." if hidden > 0 else ""


def in_order(grids: list[Grid]) -> list[Grid]:
    return sorted((grid for grid in grids if grid.length), key=lambda grid: grid.part)


def blocks(widths: Sequence[float], room: float) -> list[slice]:
    """Cuts columns into the fewest runs that fit in the room, of about the same width. A column
    that is too wide stands alone."""

    def starts(room: float) -> list[int]:
        found = [0]
        for end in range(1, len(widths)):
            if sum(widths[found[-1] : end + 1]) > room:
                found.append(end)
        return found

    cuts = starts(room)
    while len(cuts) > 1 and room > 0 and len(tighter := starts(room := room - 1)) == len(cuts):
        cuts = tighter
    return list(map(slice, cuts, [*cuts[1:], len(widths)], strict=True))


def ems(text: str) -> float:
    """About how wide a text is in DejaVu Sans, which is among the widest of the usual fonts."""
    extra = sum(more * sum(map(text.count, letters)) for letters, more in UNUSUAL.items())
    return 0.645 * width(text) + extra + 0.12 * sum(map(str.isupper, text))


def width(text: str) -> int:
    """How many cells of a terminal a text takes."""
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(letter) else 1 + (unicodedata.east_asian_width(letter) in "WF")
        for letter in text
    )
