"""A report as HTML: a fragment for a notebook, or a page that needs no other file or network."""

from html import escape
from typing import TYPE_CHECKING

from .facts import default_title, facts, without_folders
from .grid import Grid, Part, name
from .html_tables import fitting, paragraph, size, tables

if TYPE_CHECKING:
    from .report import Report

# With these and the limit on tables, a page stays under a megabyte. The pictures get what is left.
MAX_BODY_BYTES = 930_000
PAGE_ROWS = 1000
MAX_NOTE_BYTES = 40_000
MAX_FACT_BYTES = 30_000
LONGEST_TITLE = 300
LONGEST_HEADING = 1500

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 65em;
  margin: 0 auto; padding: 2em 1em 3em; overflow-wrap: anywhere; }
h1 { font-size: 1.7em; line-height: 1.25; margin: 0; }
h2 { font-size: 1.15em; margin: 1.5em 0 .3em; break-after: avoid; }
p, ul, dt, small, td.meaning { color: #525d6a; }
p, ul { margin: .4em 0; }
section p { break-before: avoid; }
ul { padding-left: 1.2em; }
dl { display: grid; grid-template-columns: fit-content(35%) 1fr; gap: .1em 1.2em; }
dd { margin: 0; }
header dl { margin: 1em 0 0; padding: .7em 0; border: solid #8b95a1; border-width: 1px 0; }
.scroll { overflow-x: auto; background:
  linear-gradient(to left, #fff 1rem, #fff0) right / 2rem 100% no-repeat local,
  linear-gradient(to left, #0003, #0000) right / .7rem 100% no-repeat; }
table { table-layout: fixed; width: 0; border-collapse: collapse; line-height: 1.3;
  font-variant-numeric: tabular-nums; }
th, td { box-sizing: border-box; padding: .25em 0 .25em .8em; text-align: right;
  vertical-align: baseline; border-bottom: 1px solid #e1e5ea; }
th { font-weight: 600; vertical-align: bottom; border-bottom-color: #8b95a1; }
small { display: block; font-size: .85em; }
small[style] { display: inline-block; text-align: left; white-space: pre; }
.key { text-align: left; padding-inline: 0 .8em; }
.meaning { text-align: left; padding-left: 1.5em; }
.glossary { display: none; }
main { orphans: 1; widows: 1; }
img { width: 33.3%; vertical-align: top; margin-top: 1.2em; }
h2, tr, img, li { break-inside: avoid; }
@media screen and (max-width: 66em) { body { font-size: 13px; } img { width: 50%; } }
@media screen and (max-width: 44em) {
  body { font-size: 12px; }
  img { width: 100%; }
  .meaning { display: none; }
  .glossary { display: grid; }
}
@page { size: A4; margin: 14mm 12mm;
  @bottom-right { content: counter(page) " / " counter(pages); font: 8pt system-ui, sans-serif; } }
@media print {
  body { font-size: 8pt; padding: 0; }
  .scroll { overflow: visible; background: none; }
  section:not(:has(tr:nth-child(31), .scroll ~ .scroll)),
  .scroll:not(:has(tr:nth-child(31))) { break-inside: avoid; }
  img { width: 50%; max-height: 74mm; object-fit: contain; }
}
"""


def fragment(heading: str, grids: list[Grid], notes: list[str]) -> str:
    shown = tables(grids, "h4", with_glossary=False)
    body = "".join(shown) + _left_out(shown) + _notes(notes, "h4")
    return f"<div><b>{escape(heading)}</b>{body}</div>"


def page(
    title: str | None,
    heading: str,
    grids: list[Grid],
    notes: list[str],
    reports: dict[str, Report],
) -> str:
    from .pictures import pictures

    title = escape(name(title or default_title(reports), LONGEST_TITLE))
    stated = (f"<dt>{escape(noun)}</dt><dd>{escape(fact)}</dd>" for noun, fact in facts(reports))
    shown = tables(grids, "h2", with_glossary=True)
    parts = dict.fromkeys(Part, "")
    for grid, table in zip(grids, shown, strict=True):
        parts[grid.part] += table
    # The notes qualify the figures, and would be missed after many sheets of tables.
    parts[Part.SUMMARY] += _notes(without_folders(notes, next(iter(reports.values()))), "h2")
    for part, drawn in pictures(reports, MAX_BODY_BYTES - sum(map(size, parts.values()))).items():
        parts[part] += drawn
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,"><title>{title}</title><style>{STYLE}</style></head>
<body><header><h1>{title}</h1>{paragraph(name(heading, LONGEST_HEADING))}
<dl>{"".join(fitting(stated, MAX_FACT_BYTES))}</dl></header>
<main>{"".join(parts.values())}{_left_out(shown)}</main>
</body></html>
"""


def _left_out(shown: list[str]) -> str:
    return paragraph("The tables that did not fit here are in the JSON export." * (not all(shown)))


def _notes(notes: list[str], heading: str) -> str:
    items = fitting((f"<li>{escape(note)}</li>" for note in notes), MAX_NOTE_BYTES)
    if len(items) < len(notes):
        items.append("<li>The remaining notes are in the JSON export.</li>")
    return f"<{heading}>Notes</{heading}><ul>{''.join(items)}</ul>" if notes else ""
