"""A report as plain data: a dict, JSON or CSV."""

import csv
import io
import itertools
import math
import re
from typing import TYPE_CHECKING, Any

import numpy as np

from .._meaning.scores import Scale
from .results import GroupKeys, Results

if TYPE_CHECKING:
    from .report import Report

FORMAT = 1


def records(columns: dict[str, list[Any]], count: int) -> list[dict[str, Any]]:
    rows = zip(*columns.values(), strict=True) if columns else [()] * count
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _each_group(results: Results) -> list[dict[str, Any]]:
    count = len(results.rows)
    columns = {
        "by": records(results.by, count),
        "rows": results.rows.tolist(),
        "metrics": records(
            {name: values.tolist() for name, values in results.metrics.items()}, count
        ),
    }
    if results.intervals:
        ends = {
            name: records(
                {"low": low.tolist(), "high": high.tolist(), "method": [method] * count}, count
            )
            for name, (low, high, method) in results.intervals.items()
        }
        columns["intervals"] = records(ends, count)
    for name, table in results.tables.items():
        rows = records({key: column.tolist() for key, column in table.items() if key != "group"}, 0)
        starts = np.searchsorted(table["group"], np.arange(count + 1)).tolist()
        columns[name] = [rows[start:end] for start, end in itertools.pairwise(starts)]
    return records(columns, count)


def as_dict(report: Report) -> dict[str, Any]:
    overall = _each_group(report.overall)[0]
    found = {
        "format": FORMAT,
        "task": report.task,
        "rows": report.rows,
        "metrics": overall["metrics"],
        "intervals": overall.get("intervals", {}),
        "groups": [] if report.groups is None else _each_group(report.groups),
        "notes": list(report.notes),
        "dropped": report.dropped,
    }
    if report.ignored:
        found["ignored"] = report.ignored
    if report.files.read > 1 or report.files.skipped:
        found["files"] = {"read": report.files.read, "skipped": list(report.files.skipped)}
    if report.task == "ranking":
        found |= {"query_count": report.queries} | stated(report.scale)
        if report.lists_queries:
            found["queries"] = records(report.table("queries"), 0)
    elif report.task != "regression":
        found["threshold"] = report.threshold
        found |= stated(report.scale)
        own = class_columns(report) if report.drawable.class_table.metrics else {}
        found["classes"] = records({"label": report.labels, "share": report.class_shares} | own, 0)
        found["baseline_accuracy"] = report.baseline_accuracy
    elif len(report.drawable.class_table.labels) > 1:
        found["outputs"] = records(class_columns(report), 0)
    return found | {name: overall[name] for name in report.overall.tables}


def class_columns(report: Report) -> dict[str, list[Any]]:
    return {key: own.tolist() for key, own in report.drawable.classes.items() if key != "group"}


def stated(scale: Scale | None) -> dict[str, Any]:
    """The options that say how to read a threshold, where they were given."""
    names = ("score_type", "positive_when") if scale else ()
    return {name: value for name in names if (value := getattr(scale, name))}


def as_json(data: Any) -> str:
    import json

    def finite(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: finite(item) for key, item in value.items()}
        if isinstance(value, list):
            return [finite(item) for item in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return json.dumps(finite(data), default=str) + "\n"


def beside(by: dict[str, list[Any]], columns: dict[str, Any]) -> dict[str, Any]:
    """Group keys before other columns, under names that differ from theirs."""
    named: dict[str, Any] = {}
    for name, keys in by.items():
        while name in columns or name in named or name == "scope":
            name = f"by_{name}"
        named[name] = keys
    return named | columns


def table_columns(results: Results, name: str, most: int | None = None) -> dict[str, list[Any]]:
    columns = {key: column[:most].tolist() for key, column in results.tables[name].items()}
    return with_keys(results.keys, columns.pop("group"), columns)


def with_keys(keys: GroupKeys, groups: list[int], columns: dict[str, Any]) -> dict[str, Any]:
    """The columns, after the keys of the group that each row is in."""
    by = keys.first(max(groups, default=0) + 1)
    return beside({key: list(map(own.__getitem__, groups)) for key, own in by.items()}, columns)


def flat_columns(report: Report, keys: tuple[Any, dict[str, Any]] | None = None) -> dict[str, Any]:
    """A row for all of the data, then one for each group. "scope" tells them apart. `keys` may give
    that column and those of the group keys in another form."""
    columns = report.overall.columns()
    if report.groups is None:
        return columns
    groups, count = report.groups.columns(), len(report.groups.rows)
    # A column may be missing on either side, as psi is for all of the data.
    joined = {
        name: np.concatenate(
            [
                columns.get(name, [np.nan]),
                groups[name] if name in groups else np.full(count, np.nan),
            ]
        )
        for name in columns | groups
    }
    scope, by = keys or (
        ["all", *["group"] * count],
        {name: [None, *own] for name, own in report.groups.by.items()},
    )
    return {"scope": scope} | beside(by, joined)


def as_csv(columns: dict[str, Any]) -> str:
    text = io.StringIO()
    # Any cell with a CR or an LF is quoted only if both end a line.
    writer = csv.writer(text, lineterminator="\r\n")
    writer.writerow(map(_cell, columns))
    cells = (
        map(_cell, column.tolist() if isinstance(column, np.ndarray) else column)
        for column in columns.values()
    )
    writer.writerows(zip(*cells, strict=True))
    return text.getvalue()


CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
# At the start, or where a spreadsheet that splits at semicolons or tabs would begin a cell.
FORMULA = re.compile(r"(^|[;\t\r\n])(?=\s*[=+\-@])")


def _cell(value: Any) -> Any:
    """Empty for an undefined value. Text that a spreadsheet would run gets a leading apostrophe."""
    if isinstance(value, str) and not re.fullmatch(r"-?\d+(\.\d+)?", value):
        return FORMULA.sub(r"\1'", CONTROL.sub(lambda found: repr(found[0])[1:-1], value))
    return None if value != value else value
