"""Grids as HTML tables that fit a sheet of A4.

A page has no scripts to measure text with, so each column gets a width from an estimate. Text that
proves wider wraps, and is never cut off.
"""

from collections.abc import Iterable
from html import escape
from typing import NamedTuple

from .grid import Cell, Column, Grid, blocks, ems

MAX_TABLE_BYTES = 400_000
# Widths are in ems of a table's font, as the style sheet sets them.
PAPER = 65
PADDING, EXTRA_PADDING = 0.85, 0.8
SMALL, BOLD = 0.85, 1.12
WIDEST_WORD, WIDEST_HEADER = 12, 18
WIDEST_KEYS = 28
NARROWEST_MEANING = 18
FIGURE_SPACE = "\u2007"


class Laid(NamedTuple):
    """A column as markup."""

    header: str
    cells: list[str]
    width: float


def paragraph(text: str) -> str:
    return text and f"<p>{escape(text)}</p>"


def size(markup: str) -> int:
    return len(markup.encode(errors="backslashreplace"))


def fitting(parts: Iterable[str], room: int) -> list[str]:
    """As many of the first parts as fit in `room` bytes."""
    kept = []
    for part in parts:
        if (room := room - size(part)) < 0:
            break
        kept.append(part)
    return kept


def tables(grids: list[Grid], heading: str, with_glossary: bool) -> list[str]:
    """The markup of each grid, which is empty if there was no room for even one row."""
    found, room = [], MAX_TABLE_BYTES
    for index, grid in enumerate(grids):
        glossary = _glossary(grid) if with_glossary else ""
        # The first tables matter most, so each may take a third of what is left.
        table = _table(grid, heading, room // min(3, len(grids) - index) - size(glossary))
        found.append(table and f"<section>{table}{glossary}</section>\n")
        room -= size(found[-1])
    return found


def _table(grid: Grid, heading: str, room: int) -> str:
    parts = _blocks(grid)
    starts = [
        f"<{heading}>{escape(grid.title)}{', continued' * (index > 0)}</{heading}>"
        f"<div class=scroll><table><thead><tr>{''.join(column.header for column in block)}</tr>"
        "</thead><tbody>"
        for index, block in enumerate(parts)
    ]
    bodies = [
        [f"<tr>{''.join(row)}</tr>" for row in zip(*(own.cells for own in block), strict=True)]
        for block in parts
    ]
    end = "</tbody></table></div>"
    rows = map("".join, zip(*bodies, strict=True))
    count = len(fitting(rows, room - size(end.join(starts))))
    if not count:
        return ""
    footer = grid.footer if count == grid.length else "The remaining rows are in the JSON export."
    shown = (
        start + "".join(body[:count]) + end for start, body in zip(starts, bodies, strict=True)
    )
    return "".join(shown) + paragraph(footer)


def _blocks(grid: Grid) -> list[list[Laid]]:
    """Columns that do not fit the paper continue in a block below, after the same keys."""
    needs = [_needed(column, is_inline=True) + EXTRA_PADDING / 2 for column in grid.keys]
    shares = zip(grid.keys, _shared(needs, WIDEST_KEYS), strict=True)
    keys = [_laid(column, share, " class=key") for column, share in shares]
    room = PAPER - sum(key.width for key in keys) - NARROWEST_MEANING * bool(grid.meanings)
    # An interval stands beside its value if all columns then fit, and else below it.
    aligned = [column.aligned(FIGURE_SPACE) for column in grid.columns]
    is_inline = sum(_needed(column, is_inline=True) for column in aligned) <= room
    columns = aligned if is_inline else grid.columns
    needs = [min(_needed(column, is_inline), room) for column in columns]
    found = []
    for run in blocks(needs, room):
        widths = zip(columns[run], _eased(columns[run], needs[run], room), strict=True)
        found.append(keys + [_laid(*pair, is_inline=is_inline) for pair in widths])
    if grid.meanings:
        rest = PAPER - sum(column.width for column in found[0])
        found[0].append(_laid(Column("meaning", grid.meanings), rest, " class=meaning"))
    return found


def _eased(columns: list[Column], needs: list[float], room: float) -> list[float]:
    """The columns' widths, with spare room given to wider gaps and to headers that would wrap."""
    headers = (min(ems(column.header) * BOLD, WIDEST_HEADER) + PADDING for column in columns)
    wishes = [max(own - need, 0) + EXTRA_PADDING for own, need in zip(headers, needs, strict=True)]
    granted = min(1, (room - sum(needs)) / sum(wishes))
    return [need + granted * wish for need, wish in zip(needs, wishes, strict=True)]


def _shared(needs: list[float], room: float) -> list[float]:
    """What each column needs, except that the widest share what the others leave."""
    limit = room
    for index, need in enumerate(sorted(needs)):
        if need > (limit := room / (len(needs) - index)):
            break
        room -= need
    return [min(need, limit) for need in needs]


def _needed(column: Column, is_inline: bool) -> float:
    """The least width of a column, whose header may wrap at its spaces and underscores."""
    value = max(ems(cell if isinstance(cell, str) else cell.value) for cell in column.cells)
    span = _span_ems(column, is_inline) * SMALL
    word = max(map(ems, column.header.replace("_", "_ ").split()), default=0)
    cells = value + span if is_inline else max(value, span)
    return PADDING + max(cells, min(word * BOLD, WIDEST_WORD))


def _span_ems(column: Column, is_inline: bool) -> float:
    return max((ems(f" ({span})" if is_inline else span) for span in column.spans), default=0)


def _laid(column: Column, width: float, kind: str = "", is_inline: bool = False) -> Laid:
    span_ems = _span_ems(column, is_inline)

    def content(cell: Cell) -> str:
        if isinstance(cell, str):
            return escape(cell)
        if is_inline and span_ems:
            # Intervals of one width keep the values in line.
            span = cell.span and f"({cell.span})"
            return f'{cell.value}<small style="width:{span_ems:.1f}em"> {span}</small>'
        return cell.value + (cell.span and f" <small>{cell.span}</small>")

    header = escape(column.header).replace("_", "_<wbr>")
    cells = [f"<td{kind}>{content(cell)}</td>" for cell in column.cells]
    return Laid(f'<th{kind} style="width:{width:.2f}em">{header}</th>', cells, width)


def _glossary(grid: Grid) -> str:
    """The meanings once more, for a screen too narrow to show them beside the numbers."""
    pairs = zip(map(str, grid.keys[0].cells), grid.meanings, strict=False)
    entries = "".join(f"<dt>{escape(key)}</dt><dd>{escape(meaning)}</dd>" for key, meaning in pairs)
    return entries and f"<dl class=glossary>{entries}</dl>"
