"""Which tables a report shows, and what stands in them."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .._meaning import metrics
from .._meaning.options import USUAL_CONFIDENCE
from .differences import stability_grid
from .digits import Estimate, estimates, number, numbers, percent
from .exports import beside, table_columns
from .grid import Column, Grid, Part, grid_of, in_order, more_rows, name
from .order import Section, sections
from .results import WITHOUT_CLASSES, Results

if TYPE_CHECKING:
    from .report import Report

SHOWN_CLASSES = 20
NOUNS = {"multilabel": ("label", "labels"), "regression": ("output", "outputs")}
PSI = "psi says how far the scores have shifted from those of the reference: 0 is not at all."


def heading(report: Report) -> str:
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


def rule(report: Report) -> list[str]:
    """How scores were turned into classes, if that needs saying."""
    if report.scale is None:
        return []
    if report.predicts_by_score:
        return [
            f"{'predicted' if report.task == 'multiclass' else 'cutoff'}: {report.scale.rule()}"
        ]
    if report.scale.is_low:
        return [f"low scores {'come first' if report.queries else 'mean positive'}"]
    return []


def grids(report: Report, most: int | None) -> list[Grid]:
    found = (
        [_classes(report)] if len(report.drawable.class_table.labels) > 1 or report.labels else []
    )
    has_matrix = report.task == "binary" and report.drawable.matrix is not None
    for section in sections([report]):
        names = [metric for metric in section.names if not (has_matrix and metric in metrics.CELLS)]
        found.append(_metrics(report, section._replace(names=names)))
    if has_matrix:
        found.append(_confusion(report))
    return in_order(found + detail_grids(report, most))


def detail_grids(report: Report, most: int | None) -> list[Grid]:
    """The tables that follow the overall metrics.

    Those of groups or queries stop at `most` rows.
    """
    found = [_table(report, report.overall, table, None) for table in report.overall.tables]
    if report.lists_queries:
        shown = {key: column[:most] for key, column in report.table("queries").items()}
        found.append(
            grid_of("Queries", shown, 1, Part.DETAILS, more_rows(report.queries or 0, most))
        )
    if (groups := report.groups) is not None:
        found += [_groups(report, groups, section, most) for section in sections([report])]
        if "stability" in groups.tables:
            found.append(stability_grid(report, groups, most))
        tables = (table for table in groups.tables if table != "stability")
        found += [_table(report, groups, table, most) for table in tables]
    return found


def class_names(report: Report) -> list[str]:
    if report.task != "binary":
        return list(map(name, report.labels))
    sides = zip(("negative", "positive"), report.labels, strict=True)
    return [side if label is None else f"{side} ({name(label)})" for side, label in sides]


def metrics_grid(section: Section, task: str, columns: list[Column], footer: str = "") -> Grid:
    meanings = [metrics.metric(metric, task).meaning for metric in section.names]
    keys = [Column("metric", section.names)]
    return Grid(f"Metrics{section.suffix}", keys, columns, section.part, footer, meanings)


def metric_cells(reports: list[Report], metric: str) -> list[Estimate]:
    """Each report's value and interval in one style, or a blank if it lacks the metric."""
    values = [report.metrics.get(metric, math.nan) for report in reports]
    intervals = [report.intervals.get(metric, {}) for report in reports]
    ends = ([own.get(end, math.nan) for own in intervals] for end in ("low", "high"))
    cells = zip(reports, estimates(values, *ends), strict=True)
    return [cell if metric in report.metrics else Estimate("", "") for report, cell in cells]


def about_intervals(report: Report) -> str:
    return f"Values are shown with {percent(report.confidence or USUAL_CONFIDENCE)} intervals."


def _classes(report: Report) -> Grid:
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
    return grid_of(many.capitalize(), columns, 1, Part.SUMMARY, *sentences)


def _confusion(report: Report) -> Grid:
    assert report.drawable.matrix is not None
    tn, fp, fn, tp = numbers(report.drawable.matrix.ravel().tolist())
    columns = [
        Column("predicted positive", [f"TP {tp}", f"FP (type I error) {fp}"]),
        Column("predicted negative", [f"FN (type II error) {fn}", f"TN {tn}"]),
    ]
    keys = [Column("", ["actual positive", "actual negative"])]
    return Grid("Confusion matrix", keys, columns, Part.CUTOFF)


def _metrics(report: Report, section: Section) -> Grid:
    columns = [Column("value", [metric_cells([report], metric)[0] for metric in section.names])]
    if report.confidence and (intervals := report.intervals):
        methods = [intervals.get(metric, {}).get("method", "") for metric in section.names]
        header = f"value ({percent(report.confidence)} interval)"
        columns = [Column(header, columns[0].cells), Column("method", methods)]
    return metrics_grid(section, report.task, columns)


def _groups(report: Report, groups: Results, section: Section, most: int | None) -> Grid:
    has_psi = section.part == Part.SUMMARY and "psi" in groups.metrics
    columns: dict[str, list[Any]] = {"rows": groups.rows[:most].tolist()}
    for metric in ["psi"] * has_psi + section.names:
        columns[metric] = groups.metrics[metric][:most].tolist()
        if interval := groups.intervals.get(metric):
            ends = interval.low[:most].tolist(), interval.high[:most].tolist()
            columns[metric] = estimates(columns[metric], *ends)
    by = groups.keys.first(most)
    return grid_of(
        f"Groups{section.suffix}",
        beside(by, columns),
        len(by),
        Part.GROUPS,
        about_intervals(report) * any(metric in groups.intervals for metric in columns),
        PSI * has_psi,
        more_rows(len(groups.rows), most),
    )


def _table(report: Report, results: Results, table: str, most: int | None) -> Grid:
    columns, own = table_columns(results, table, most), results.tables[table]
    has_intervals = "low" in own and not np.isnan(own["low"]).all()
    if "low" in own:
        ends = columns.pop("low"), columns.pop("high")
        columns["positive_rate"] = estimates(columns["positive_rate"], *ends)
    by_group = results is report.groups
    return grid_of(
        table.capitalize() + " by group" * by_group,
        columns,
        len(results.keys.types) + 1,
        Part.GROUPS if by_group else Part.DETAILS,
        about_intervals(report) * has_intervals,
        more_rows(len(own["group"]), most),
    )
