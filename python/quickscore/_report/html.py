"""A report as HTML: a fragment for a notebook, or a page that needs no other file or network."""

import base64
import io
import itertools
import warnings
from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING, Any

from .._errors import import_extra
from .layout import Grid

if TYPE_CHECKING:
    from .report import Report

# With these, a page stays under a megabyte however many groups and models there are.
PAGE_GROUPS = 200
MAX_TABLE_BYTES = 400_000
MAX_NOTE_BYTES = 40_000
MAX_PICTURE_BYTES = 480_000
# Beyond this many, the colours repeat and the legend hides the curves.
MAX_DRAWN_MODELS = 10

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 72rem;
  margin: 0 auto; padding: 1.5rem 1rem 3rem; }
h1 { font-size: 1.4rem; line-height: 1.25; margin: 0; }
h2 { font-size: 1.1rem; margin: 1.6rem 0 .4rem; }
h1, h2, li, p { overflow-wrap: anywhere; }
p, ul { color: #5a6572; margin: .4rem 0; }
ul { padding-left: 1.2rem; }
main { display: flex; flex-wrap: wrap; column-gap: 2.5rem; }
section { max-width: 100%; }
.scroll { overflow-x: auto; background:
  linear-gradient(to left, #fff 1rem, #fff0) right / 2rem 100% no-repeat local,
  linear-gradient(to left, #0003, #0000) right / .7rem 100% no-repeat; }
table { font-size: 14px; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .55rem; text-align: right; white-space: nowrap; vertical-align: top;
  border-bottom: 1px solid #e1e5ea; }
th { font-weight: 600; border-bottom-color: #8b95a1; }
th:first-child, td:first-child { padding-left: 0; }
.key { text-align: left; }
.meaning { text-align: left; white-space: normal; min-width: 16rem; }
td.meaning { color: #5a6572; }
dl { display: none; color: #5a6572; }
dt { float: left; margin-right: .5em; color: #1c2430; }
dd { margin: 0 0 .3rem; }
.pictures { display: grid; gap: 1rem; width: 100%; margin-top: 2rem;
  grid-template-columns: repeat(auto-fill, minmax(min(20rem, 100%), 1fr)); }
.pictures p { grid-column: 1 / -1; }
img { width: 100%; }
@media (max-width: 44rem) {
  body { font-size: 14px; padding-inline: .6rem; }
  h1 { font-size: 1.15rem; }
  section { width: 100%; }
  table { font-size: 12px; }
  th, td { padding: .25rem .3rem; }
  .meaning { display: none; }
  dl { display: block; }
}
"""


def fragment(title: str, grids: list[Grid], notes: list[str]) -> str:
    tables = "\n".join(_tables(grids, "h4", with_glossary=False))
    return f"<div><b>{escape(title)}</b>{tables}{_notes(notes, 'h4')}</div>"


def page(title: str, grids: list[Grid], notes: list[str], reports: dict[str, "Report"]) -> str:
    parts = _tables(grids, "h2", with_glossary=True)
    # The pictures follow the metrics, and in a comparison their differences.
    place = next((index + 1 for index, grid in enumerate(grids) if grid.explained), len(grids))
    parts.insert(place + len(reports) - 1, f"<div class=pictures>{_pictures(reports)}</div>")
    headline, _, detail = title.partition("; ")
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,"><title>{escape(title)}</title><style>{STYLE}</style></head>
<body><h1>{escape(headline)}</h1>{_paragraph(detail[:1].upper() + detail[1:])}
<main>{"".join(parts)}</main>
{_notes(notes, "h2")}
</body></html>
"""


def _paragraph(text: str) -> str:
    return text and f"<p>{escape(text)}</p>"


def _fitting(parts: Iterable[str], room: int) -> list[str]:
    """As many of the first as fit in so many bytes."""
    kept = []
    for part in parts:
        if (room := room - len(part.encode(errors="backslashreplace"))) < 0:
            break
        kept.append(part)
    return kept


def _notes(notes: list[str], heading: str) -> str:
    items = _fitting((f"<li>{escape(note)}</li>" for note in notes), MAX_NOTE_BYTES)
    if len(items) < len(notes):
        items.append("<li>The remaining notes are in the JSON export.</li>")
    return f"<{heading}>Notes</{heading}><ul>{''.join(items)}</ul>" if notes else ""


def _tables(grids: list[Grid], heading: str, with_glossary: bool) -> list[str]:
    tables, room = [], MAX_TABLE_BYTES
    for index, grid in enumerate(grids):
        # The first tables matter most, so each may take a third of what is left.
        if table := _table(grid, heading, room // min(3, len(grids) - index)):
            glossary = _glossary(grid) if with_glossary and grid.explained else ""
            tables.append(f"<section>{table}{glossary}</section>\n")
            room -= len(tables[-1].encode())
    if len(tables) < len(grids):
        tables.append(_paragraph("The tables that did not fit here are in the JSON export."))
    return tables


def _table(grid: Grid, heading: str, room: int) -> str:
    """Empty if there is no room for one row."""
    kinds = [" class=key" if index < grid.keys else "" for index in range(len(grid.header))]
    if grid.explained:
        kinds[-1] = " class=meaning"

    def line(cells: list[str], tag: str) -> str:
        pairs = zip(kinds, map(escape, cells), strict=True)
        return f"<tr>{''.join(f'<{tag}{kind}>{cell}</{tag}>' for kind, cell in pairs)}</tr>"

    start = f"<{heading}>{escape(grid.title)}</{heading}><div class=scroll><table>"
    rows = (line(row, "td") for row in grid.rows)
    lines = _fitting(itertools.chain([start + line(grid.header, "th")], rows), room)
    is_whole = len(lines) > len(grid.rows)
    footer = grid.footer if is_whole else "The remaining rows are in the JSON export."
    return f"{''.join(lines)}</table></div>{_paragraph(footer)}" if len(lines) > 1 else ""


def _glossary(grid: Grid) -> str:
    """The meanings once more, for a screen too narrow to show them beside the numbers."""
    entries = (f"<dt>{escape(row[0])}</dt><dd>{escape(row[-1])}</dd>" for row in grid.rows)
    return f"<dl>{''.join(entries)}</dl>"


def _pictures(reports: dict[str, "Report"]) -> str:
    figures = import_extra("matplotlib.figure", "plot")
    from .plots import KINDS, can_plot, plot

    drawn = dict(itertools.islice(reports.items(), MAX_DRAWN_MODELS))
    kinds = [kind for kind in KINDS if can_plot(drawn, kind)]
    parts = []
    for kind in kinds:
        figure = figures.Figure(figsize=(4.4, 3.8), layout="constrained")
        plot(drawn, kind, figure.add_subplot())
        address = _data_address(figure, MAX_PICTURE_BYTES // len(kinds))
        parts.append(f'<img alt="{KINDS[kind].title}" src="{address}">')
    if kinds and len(drawn) < len(reports):
        parts.append(_paragraph(f"The pictures show the first {len(drawn)} models."))
    return "".join(parts)


def _data_address(figure: Any, room: int) -> str:
    """An SVG, whose text the browser sets in fonts that know every script. If the picture is too
    busy for that, the finest PNG that fits."""
    settings = {"svg.fonttype": "none", "svg.hashsalt": "quickscore", "svg.image_inline": True}
    for form, dpi in ("svg", 150), ("png", 150), ("png", 100), ("png", 70), ("png", 40):
        file = io.BytesIO()
        # Without a date, the same report gives the same page.
        metadata = {"Date": None} if form == "svg" else None
        with import_extra("matplotlib", "plot").rc_context(settings), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            figure.savefig(file, format=form, dpi=dpi, metadata=metadata)
        data = base64.b64encode(file.getvalue()).decode()
        if len(data) <= room:
            break
    return f"data:image/{'svg+xml' if form == 'svg' else form};base64,{data}"
