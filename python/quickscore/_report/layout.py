"""A report as titled grids of text, for the terminal and for HTML to draw."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._errors import printable
from .._meaning import metrics
from .exports import beside, table_columns
from .results import WITHOUT_CLASSES, Results

if TYPE_CHECKING:
    from .report import Report

SHOWN_CLASSES = 20
LONGEST_NAME = 120
NOUNS = {"multilabel": ("label", "labels"), "regression": ("output", "outputs")}


class Grid(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    # How many columns at the left name a row.
    keys: int = 1
    footer: str = ""
    # Whether the last column explains its row, which a terminal has no room for.
    explained: bool = False


def name(value: Any) -> str:
    """Users' text, made fit for a cell."""
    text = str(value)
    text = text if len(text) <= LONGEST_NAME else f"{text[: LONGEST_NAME - 3]}..."
    return printable(text) or "(blank)"


def number(value: float) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    if math.isnan(value):
        return "undefined"
    if value != 0 and not 1e-3 <= abs(value) < 1e12:
        return f"{value:.3e}"
    return f"{value:,.4f}" if abs(value) < 1e4 else f"{value:,.1f}"


def heading(report: "Report") -> str:
    task = report.task.capitalize() + " classification" * (report.task not in WITHOUT_CLASSES)
    parts = [f"{task}, {report.rows:,} row{'s' * (report.rows != 1)}"]
    if queries := report.queries:
        parts[0] += f" in {queries:,} quer{'y' if queries == 1 else 'ies'}"
    if files := report.files.read:
        parts[0] += f" from {files:,} file{'s' * (files != 1)}"
    if report.task == "binary":
        positive = report.labels[1]
        parts.append(f"positive class: {'absent' if positive is None else name(positive)}")
    return "; ".join([*parts, *rule(report)])


def rule(report: "Report") -> list[str]:
    """How scores were turned into classes, if that needs saying."""
    if report.scale is None:
        return []
    if report.predicts_by_score:
        return [
            f"{'predicted' if report.task == 'multiclass' else 'cutoff'}: {report.scale.rule()}"
        ]
    return [
        f"low scores {'come first' if report.queries else 'mean positive'}"
    ] * report.scale.is_low


def grids(report: "Report", most_groups: int | None) -> list[Grid]:
    found = (
        [_classes(report)] if len(report.drawable.class_table.labels) > 1 or report.labels else []
    )
    has_matrix = report.task == "binary" and report.drawable.matrix is not None
    if has_matrix:
        found.append(_confusion(report))
    found.append(
        _metrics(
            report, [metric for metric in report if not (has_matrix and metric in metrics.CELLS)]
        )
    )
    return [grid for grid in found if grid.rows] + detail_grids(report, most_groups)


def detail_grids(report: "Report", most_groups: int | None) -> list[Grid]:
    found = _tables(report.overall, "", None)
    if report.lists_queries:
        found.append(
            grid_of("Queries", report.table("queries"), 1, most_groups, report.queries or 0)
        )
    if report.groups is not None:
        shown = {
            key: values[:most_groups].tolist() for key, values in report.groups.columns().items()
        }
        by = report.groups.keys.first(most_groups)
        columns, total = beside(by, shown), len(report.groups.rows)
        found.append(grid_of("Groups", columns, len(by), most_groups, total))
        found += _tables(report.groups, " by group", most_groups)
    return [grid for grid in found if grid.rows]


def grid_of(
    title: str, columns: dict[str, list[Any]], keys: int, most: int | None = None, total: int = 0
) -> Grid:
    cells = [
        list(map(name if index < keys else _cell, column[:most]))
        for index, column in enumerate(columns.values())
    ]
    hidden = total - len(cells[0])
    footer = f"{hidden:,} more rows are in the JSON export." if hidden > 0 else ""
    return Grid(
        title, list(map(name, columns)), list(map(list, zip(*cells, strict=True))), keys, footer
    )


def _cell(value: Any) -> str:
    return name(value) if isinstance(value, str) else number(value)


def class_names(report: "Report") -> list[str]:
    if report.task != "binary":
        return list(map(name, report.labels))
    sides = zip(("negative", "positive"), report.labels, strict=True)
    return [side if label is None else f"{side} ({name(label)})" for side, label in sides]


def _classes(report: "Report") -> Grid:
    """The commonest classes or labels, or the first outputs."""
    table, shares = report.drawable.classes, report.class_shares
    shown = np.sort(np.argsort(-table["rows"], kind="stable")[:SHOWN_CLASSES])
    labels = class_names(report) if report.task == "binary" else table["label"][shown].tolist()
    one, many = NOUNS.get(report.task, ("class", "classes"))
    columns = {one: labels} | ({"share": [f"{shares[at]:.2%}" for at in shown]} if shares else {})
    if report.drawable.class_table.metrics:
        columns |= {key: table[key][shown].tolist() for key in list(table)[2:]}
    sentences = []
    if hidden := len(table["rows"]) - len(shown):
        sentences.append(f"{hidden:,} {'rarer' if shares else 'more'} {many} are not shown.")
    if (baseline := report.baseline_accuracy) is not None:
        sentences.append(f"Always guessing the commonest class has accuracy {number(baseline)}.")
    return grid_of(many.capitalize(), columns, 1)._replace(footer=" ".join(sentences))


def _confusion(report: "Report") -> Grid:
    assert report.drawable.matrix is not None
    (tn, fp), (fn, tp) = (map(number, row) for row in report.drawable.matrix.tolist())
    rows = [
        ["actual positive", f"TP {tp}", f"FN (type II error) {fn}"],
        ["actual negative", f"FP (type I error) {fp}", f"TN {tn}"],
    ]
    return Grid("Confusion matrix", ["", "predicted positive", "predicted negative"], rows)


def _metrics(report: "Report", names: list[str]) -> Grid:
    intervals = report.intervals
    header = [
        "metric",
        "value",
        *([f"{100 * (report.confidence or 0):g}% interval", "method"] if intervals else []),
        "meaning",
    ]
    rows = []
    for metric in names:
        ends = ["", ""] if intervals else []
        if interval := intervals.get(metric):
            ends = [span(interval["low"], interval["high"]), interval["method"]]
        rows.append(
            [metric, number(report[metric]), *ends, metrics.metric(metric, report.task).meaning]
        )
    return Grid("Metrics", header, rows, explained=True)


def span(low: float, high: float) -> str:
    return "undefined" if math.isnan(low) else f"{number(low)} to {number(high)}"


def _tables(results: Results, suffix: str, most: int | None) -> list[Grid]:
    return [
        grid_of(
            table.capitalize() + suffix,
            table_columns(results, table, most),
            len(results.keys.types) + 1,
            most,
            len(columns["group"]),
        )
        for table, columns in results.tables.items()
    ]
