"""A report as HTML: a fragment for a notebook, or a page that needs no other file or network."""

import base64
import io
import warnings
from html import escape
from typing import TYPE_CHECKING

from .._errors import import_extra
from .layout import Grid

if TYPE_CHECKING:
    from .report import Report

# With these, a page stays under a megabyte however many groups and models there are.
PAGE_GROUPS = 200
MOST_TABLE_BYTES = 400_000
MOST_PICTURE_BYTES = 80_000

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 72rem;
  margin: 0 auto; padding: 1.5rem 1rem 3rem; }
h1 { font-size: 1.4rem; margin: 0; } h2 { font-size: 1.1rem; margin: 2rem 0 .5rem; }
h1, h2, li, p { overflow-wrap: anywhere; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .7rem; text-align: right; white-space: nowrap; vertical-align: top;
  border-bottom: 1px solid #e1e5ea; }
th { font-weight: 600; border-bottom-color: #8b95a1; }
.key { text-align: left; }
.meaning { text-align: left; white-space: normal; min-width: 16rem; color: #5a6572; }
p, ul { color: #5a6572; margin: .5rem 0; }
.pictures { display: grid; gap: 1rem; margin-top: 2rem;
  grid-template-columns: repeat(auto-fill, minmax(min(20rem, 100%), 1fr)); }
img { width: 100%; }
"""


def fragment(title: str, grids: list[Grid], notes: list[str]) -> str:
    return f"<div><b>{escape(title)}</b>{_tables(grids, 'h4')}{_notes(notes, 'h4')}</div>"


def page(title: str, grids: list[Grid], notes: list[str], reports: dict[str, "Report"]) -> str:
    first = next((index + 1 for index, grid in enumerate(grids) if grid.explained), len(grids)) + (
        len(reports) > 1
    )
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,"><title>{escape(title)}</title><style>{STYLE}</style></head>
<body><h1>{escape(title)}</h1>
{_tables(grids[:first], "h2")}
<div class="pictures">{_pictures(reports)}</div>
{_tables(grids[first:], "h2")}
{_notes(notes, "h2")}
</body></html>
"""


def _notes(notes: list[str], heading: str) -> str:
    items = "".join(f"<li>{escape(note)}</li>" for note in notes)
    return f"<{heading}>Notes</{heading}><ul>{items}</ul>" if notes else ""


def _tables(grids: list[Grid], heading: str) -> str:
    return "\n".join(
        _table(grid, heading, MOST_TABLE_BYTES // max(3, len(grids))) for grid in grids
    )


def _table(grid: Grid, heading: str, room: int) -> str:
    kinds = [" class=key" if index < grid.keys else "" for index in range(len(grid.header))]
    if grid.explained:
        kinds[-1] = " class=meaning"

    def line(cells: list[str], tag: str) -> str:
        return (
            "<tr>"
            + "".join(
                f"<{tag}{kind}>{escape(cell)}</{tag}>"
                for kind, cell in zip(kinds, cells, strict=True)
            )
            + "</tr>"
        )

    lines, footer = [line(grid.header, "th")], grid.footer
    for index, row in enumerate(grid.rows):
        lines.append(line(row, "td"))
        if (room := room - len(lines[-1].encode())) < 0 and index + 1 < len(grid.rows):
            footer = "The remaining rows are in the JSON, CSV and Arrow exports."
            break
    after = f"<p>{escape(footer)}</p>" if footer else ""
    return (
        f"<{heading}>{escape(grid.title)}</{heading}><div "
        f"class=scroll><table>{''.join(lines)}</table></div>{after}"
    )


def _pictures(reports: dict[str, "Report"]) -> str:
    figures = import_extra("matplotlib.figure", "plot")
    from .plots import KINDS, can_plot, plot

    images = []
    for kind in (kind for kind in KINDS if can_plot(reports, kind)):
        figure = figures.Figure(figsize=(4.8, 4.2), layout="constrained")
        plot(reports, kind, figure.add_subplot())
        # A busy picture is saved less finely, rather than swell the page.
        for dpi in 150, 100, 70, 50:
            with io.BytesIO() as file, warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Glyph .* missing")
                figure.savefig(file, format="png", dpi=dpi, metadata={"Software": None})
                data = base64.b64encode(file.getvalue()).decode()
            if len(data) <= MOST_PICTURE_BYTES * (6 if kind == "predicted" else 1):
                break
        images.append(f'<img alt="{KINDS[kind].title}" src="data:image/png;base64,{data}">')
    return "".join(images)
