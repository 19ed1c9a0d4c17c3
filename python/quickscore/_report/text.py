"""A report as text for a terminal."""

import os
import textwrap
import unicodedata

from .layout import Grid

GAP = "  "


def page_text(title: str, tables: list[Grid], notes: list[str]) -> str:
    try:
        room = os.get_terminal_size().columns or None
    except OSError:
        room = None
    parts = [title, *(_grid_text(grid, room) for grid in tables)]
    if notes:
        parts.append(
            "\n".join(
                textwrap.fill(f"Note: {note}", room or 10**6, subsequent_indent=GAP)
                for note in notes
            )
        )
    return "\n\n".join(parts)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(letter) else 1 + (unicodedata.east_asian_width(letter) in "WF")
        for letter in text
    )


def _grid_text(grid: Grid, room: int | None) -> str:
    """Columns that do not fit a terminal continue in a block below."""
    columns = []
    for index, cells in enumerate(zip(grid.header, *grid.rows, strict=True)):
        if grid.explained and index == len(grid.header) - 1:
            break
        pads = [" " * gap for gap in _gaps(list(map(_width, cells)))]
        pairs = (
            zip(cells, pads, strict=True) if index < grid.keys else zip(pads, cells, strict=True)
        )
        columns.append([left + right for left, right in pairs])
    keys = columns[: grid.keys]
    blocks = [list(keys)]
    for column in columns[grid.keys :]:
        needed = sum(_width(GAP + cells[0]) for cells in (*blocks[-1], column))
        if room and needed > room and len(blocks[-1]) > len(keys):
            blocks.append(list(keys))
        blocks[-1].append(column)
    body = "\n\n".join(
        "\n".join((GAP + GAP.join(row)).rstrip() for row in zip(*block, strict=True))
        for block in blocks
    )
    return "\n".join([grid.title, body, *([GAP + grid.footer] if grid.footer else [])])


def _gaps(widths: list[int]) -> list[int]:
    widest = max(widths)
    return [widest - width for width in widths]
