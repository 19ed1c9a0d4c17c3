"""Plots of groups: a metric for each of them, and their ROC curves."""

import itertools
import math
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._errors import InputError, import_extra, near_matches, show
from .._meaning.metrics import metric as definition
from .._types import Array
from .differences import group_name
from .drawing import GUIDE, Reports, error_bars, label
from .order import ordered
from .report import Report
from .results import Results

# More than these could not be told apart.
MAX_NAMED_GROUPS = 30
MAX_DATED_GROUPS = 1000
MAX_LINES = 10
MAX_DATES_ON_AXIS = 12
# A year, quarter, month, week, day or moment.
PERIOD = re.compile(r"(19|20)\d\d|\d{4}-(Q[1-4]|W\d\d|\d\d(-\d\d([ T]\d\d:.*)?)?)")
# The first of these that a report has says best how well its model does.
LEADING = "roc_auc", "accuracy"


class Axis(NamedTuple):
    """Where the groups stand."""

    title: str
    ticks: list[str]
    # For each group that is drawn, its tick.
    places: Array
    # The groups that form one series, by the keys that they share.
    series: dict[tuple[Any, ...], list[int]]
    is_time: bool


def main_metric(reports: Reports) -> str:
    names = ordered(reports.values())
    shared = [name for name in names if all(name in report for report in reports.values())] or names
    first = next(iter(reports.values()))
    leading = [] if first.origin.options.metrics else [own for own in LEADING if own in shared]
    judging = (
        name
        for name in shared
        if name not in ("positive_rate", "mean_score") and not definition(name).is_count
    )
    return next(itertools.chain(leading, judging, shared))


def by_group(ax: Any, reports: Reports, names: list[str] | None = None) -> list[Any]:
    names = names or [main_metric(reports)]
    drawn = [
        (model, name, report)
        for model, report in reports.items()
        for name in names
        if name in _groups(report).metrics
    ]
    groups = _groups(drawn[0][2])
    axis = _time_axis(groups, MAX_LINES // len(drawn)) or _named_axis(groups)
    series = list(itertools.product(drawn, axis.series.items()))
    # Series stand a little apart, so that their intervals do not hide each other.
    shifts = (np.arange(len(series)) - (len(series) - 1) / 2) * min(0.2, 0.6 / len(series))
    lines = []
    for shift, ((model, name, report), (keys, rows)) in zip(shifts, series, strict=True):
        words = [model] * bool(model) + [name] * (len(names) > 1) + list(keys)
        entry = label(group_name(words)) if words else ""
        lines += _series(ax, axis, _groups(report), name, rows, shift, entry)
    across, along = (ax.axhline, ax.axvline) if axis.is_time else (ax.axvline, ax.axhline)
    overall = drawn[0][2].metrics.get(drawn[0][1], math.nan)
    if len(drawn) == 1 and math.isfinite(overall) and not definition(drawn[0][1]).is_count:
        across(overall, label="all rows", **GUIDE)
    if (reference := _reference(groups)) is not None and reference < len(axis.places):
        along(axis.places[reference], color="0.88", linewidth=7, zorder=0.6, label="reference")
    _frame(ax, axis, names, len(groups.rows))
    # The legend needs room above the points.
    (bottom, top), entries = ax.get_ylim(), len(ax.get_legend_handles_labels()[0])
    ax.set_ylim(bottom, top + min(0.5, 0.08 * entries) * (top - bottom))
    return lines


def group_roc(ax: Any, model: str, report: Report) -> list[Any]:
    groups, sketches, lines = _groups(report), report.drawable.group_sketches, []
    assert sketches is not None
    axis, reference = _named_axis(groups), _reference(groups)
    # Periods shade from one to the next, as do more groups than there are distinct colours.
    shades = import_extra("matplotlib", "plot").colormaps["viridis"]
    is_shaded = len(sketches) > MAX_LINES or _time_axis(groups, 1) is not None
    for index, (_, fp, tp) in enumerate(sketches):
        if not has_both_classes(fp, tp):
            continue
        remarks = ["reference"] * (index == reference)
        if "roc_auc" in groups.metrics:
            remarks.append(f"AUC {groups.metrics['roc_auc'][index]:.3f}")
        colour = shades(0.9 * index / len(sketches)) if is_shaded else None
        lines += ax.plot(
            np.r_[0, fp] / fp[-1],
            np.r_[0, tp] / tp[-1],
            color="black" if index == reference else colour,
            linewidth=1.2,
            label=axis.ticks[index] + f" ({', '.join(remarks)})" * bool(remarks),
        )
    if lacking := len(sketches) - len(lines):
        ax.set_title(f"{ax.get_title()}\nleaving out {lacking} without both classes")
    return lines


def has_both_classes(fp: Array, tp: Array) -> bool:
    """Whether a group's sketch, with these running counts, can be drawn as a ROC curve."""
    return bool(len(fp) and fp[-1] and tp[-1])


def _groups(report: Report) -> Results:
    assert report.groups is not None
    return report.groups


def checked_metrics(reports: Reports, metric: str | Iterable[str]) -> list[str]:
    given = [metric] if isinstance(metric, str) or not isinstance(metric, Iterable) else metric
    names = [str(name).lower() for name in given]
    known = dict.fromkeys(name for report in reports.values() for name in _groups(report).metrics)
    for name in names:
        if name not in known:
            problem = f"is {show(name)}, which the report does not have"
            raise InputError("metric", f"{problem}. {near_matches(name, known)}")
    if not names:
        raise InputError("metric", "is empty")
    return names


def _reference(groups: Results) -> int | None:
    """The place of the reference group, which is the only one missing from the stability table."""
    if "stability" not in groups.tables:
        return None
    untested = np.setdiff1d(np.arange(len(groups.rows)), groups.tables["stability"]["group"])
    return int(untested[0]) if len(untested) == 1 else None


def _named_axis(groups: Results) -> Axis:
    by = groups.keys.first(MAX_NAMED_GROUPS)
    ticks = [label(group_name(keys), 13) for keys in zip(*by.values(), strict=True)]
    places = np.arange(len(ticks))
    return Axis(label(group_name(list(by))), ticks, places, {(): places.tolist()}, False)


def _time_axis(groups: Results, most_series: int) -> Axis | None:
    """An axis of time, if one column of keys has periods and any others make few enough series."""
    by = groups.keys.first(MAX_DATED_GROUPS)
    column = next((column for column, keys in by.items() if _are_periods(keys)), None)
    if column is None:
        return None
    periods = [str(key).removesuffix(" 00:00:00") for key in by.pop(column)]
    # The text of periods sorts as they do, and "None" comes after it.
    ticks, places = np.unique(periods, return_inverse=True)
    series: dict[tuple[Any, ...], list[int]] = {}
    for row in np.argsort(places, kind="stable").tolist():
        series.setdefault(tuple(keys[row] for keys in by.values()), []).append(row)
    if len(series) > max(most_series, 1):
        return None
    return Axis(label(column), list(map(label, ticks)), places, series, True)


def _are_periods(keys: list[Any]) -> bool:
    present = [key for key in keys if key is not None]
    return bool(present) and all(
        not isinstance(key, int) and PERIOD.fullmatch(str(key)) for key in present
    )


def _series(
    ax: Any, axis: Axis, groups: Results, name: str, rows: list[int], shift: float, entry: str
) -> Any:
    places, values = axis.places[rows] + shift, groups.metrics[name][rows]
    size = 4 if len(axis.ticks) <= 60 else 1.5
    if not axis.is_time:
        lines = ax.plot(values, places, "o", ms=size, label=entry)
    else:
        # Rows without a date follow no period, so a gap keeps the line from them.
        gap = [len(rows) - 1] * (axis.ticks[axis.places[rows[-1]]] == "None")
        points = (np.insert(own.astype(float), gap, np.nan) for own in (places, values))
        lines = ax.plot(*points, "o-", ms=size, linewidth=1, label=entry)
    if interval := groups.intervals.get(name):
        ends = interval.low[rows], interval.high[rows]
        error_bars(ax, places, *ends, lines[0].get_color(), upright=axis.is_time)
    return lines


def _frame(ax: Any, axis: Axis, names: list[str], total: int) -> None:
    measure, count = label(" and ".join(names)), len(axis.ticks)
    title = f"{measure} {'over time' if axis.is_time else 'by group'}"
    if len(axis.places) < total:
        title += f"\nthe first {len(axis.places):,} of {total:,} groups"
    if axis.is_time:
        step = math.ceil(count / MAX_DATES_ON_AXIS)
        ax.set_xticks(range(0, count, step), axis.ticks[::step], rotation=45, ha="right", size=9)
        ax.set(xlabel=axis.title, ylabel=measure)
    else:
        ax.set_yticks(range(count), axis.ticks, size=min(9, 190 / count))
        ax.set(xlabel=measure, ylabel=axis.title, ylim=(count - 0.5, -0.5))
        ax.locator_params("x", nbins=4)
    # Long names push the axes to the right, where a centred title might run off the figure.
    ax.set_title(title, **({} if axis.is_time else {"x": 1, "ha": "right"}))
