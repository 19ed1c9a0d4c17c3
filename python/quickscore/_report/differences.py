"""Tables of tested differences: between models, and between groups and their reference."""

import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._meaning.options import USUAL_CONFIDENCE
from .digits import Estimate, estimates, numbers, p_value, percent
from .exports import beside, with_keys
from .grid import Grid, Part, grid_of, more_rows, name
from .order import ordered
from .results import Results

if TYPE_CHECKING:
    from .comparison import Difference
    from .report import Report


def differences_grid(
    title: str, rows: list[Difference], confidence: float, part: Part, most: int | None = None
) -> Grid:
    """The table of one model's differences. The rows of each metric must be adjacent."""
    shown = rows[:most]
    table = {key: [getattr(row, key) for row in shown] for key in rows[0]._fields}
    by = {key: [own[key] for own in table["by"]] for key in rows[0].by or ()}
    columns = {"metric": table["metric"]} | _tests(table, confidence)
    columns["method"] = [method or "" for method in table["method"]]
    return grid_of(title, beside(by, columns), len(by) + 1, part, more_rows(len(rows), most))


def stability_grid(report: Report, groups: Results, most: int | None) -> Grid:
    whole = groups.tables["stability"]
    places = {metric: at for at, metric in enumerate(ordered([report]))}
    rows = np.argsort([places[own] for own in whole["metric"]], kind="stable")[:most]
    table = {key: column[rows].tolist() for key, column in whole.items()}
    columns = {"metric": table["metric"]}
    pairs = _by_metric(_side_by_side, table, "value", "reference")
    columns |= {"value": [own for own, _ in pairs], "reference": [own for _, own in pairs]}
    columns |= _tests(table, report.confidence or USUAL_CONFIDENCE)
    return grid_of(
        f"Stability: each group minus {group_name(report.origin.options.reference or ())}",
        with_keys(groups.keys, table["group"], columns),
        len(groups.keys.types) + 1,
        Part.GROUPS,
        more_rows(len(whole["group"]), most),
    )


def group_name(keys: Sequence[Any]) -> str:
    return ", ".join(map(name, keys))


def _side_by_side(left: list[float], right: list[float]) -> list[tuple[Estimate, Estimate]]:
    cells = [Estimate(own, "") for own in numbers(left + right)]
    return list(zip(cells, cells[len(left) :], strict=False))


def _tests(table: dict[str, list[Any]], confidence: float) -> dict[str, list[Any]]:
    are_bounds = table.get("p_is_bound") or [False] * len(table["metric"])
    differences = _by_metric(estimates, table, "difference", "low", "high")
    return {
        f"difference ({percent(confidence)} interval)": differences,
        "p-value": list(map(p_value, table["p_value"], are_bounds, strict=True)),
        "Holm p": list(map(p_value, table["p_holm"], are_bounds, strict=True)),
    }


def _by_metric(
    write: Callable[..., list[Any]], table: dict[str, list[Any]], *keys: str
) -> list[Any]:
    """Formats the rows of each metric separately, since metrics differ in scale."""
    cells: list[Any] = []
    for _, run in itertools.groupby(table["metric"]):
        rows = slice(len(cells), len(cells) + len(list(run)))
        cells += write(*(table[key][rows] for key in keys))
    return cells
