"""A report as text for a terminal."""

import math
import os
import textwrap
from collections.abc import Sequence

from .grid import Column, Grid, blocks, width

GAP = "  "


def page_text(title: str, tables: list[Grid], notes: list[str]) -> str:
    try:
        room = os.get_terminal_size().columns or None
    except OSError:
        room = None
    parts = [title, *(_grid_text(grid, room or math.inf) for grid in tables)]
    if notes:
        parts.append(
            "\n".join(
                textwrap.fill(f"Note: {note}", room or 10**6, subsequent_indent=GAP)
                for note in notes
            )
        )
    return "\n\n".join(parts)


def _grid_text(grid: Grid, room: float) -> str:
    """Columns that do not fit a terminal continue in a block below."""
    keys = [_padded(_lines(column), to_left=True) for column in grid.keys]
    columns = [_padded(_lines(column.aligned(" "))) for column in grid.columns]
    room -= sum(width(GAP + lines[0]) for lines in keys)
    body = "\n\n".join(
        "\n".join((GAP + GAP.join(row)).rstrip() for row in zip(*keys, *columns[run], strict=True))
        for run in blocks([width(GAP + lines[0]) for lines in columns], room)
    )
    return "\n".join([grid.title, body, *([GAP + grid.footer] if grid.footer else [])])


def _lines(column: Column) -> list[str]:
    """The values of a column line up, whatever intervals follow them."""
    if not (cells := column.estimates):
        return [column.header, *map(str, column.cells)]
    spans = _padded([span and f" ({span})" for _, span in cells], to_left=True)
    return [column.header, *(cell.value + span for cell, span in zip(cells, spans, strict=True))]


def _padded(lines: Sequence[str], to_left: bool = False) -> list[str]:
    widths = list(map(width, lines))
    widest = max(widths)
    pads = (" " * (widest - own) for own in widths)
    return [line + pad if to_left else pad + line for line, pad in zip(lines, pads, strict=True)]
