"""Reads a summary as the figures that the formulas take."""

from collections.abc import Callable

import numpy as np

from .._errors import InputError, show_some
from .._formulas import SMALLEST_SQUARE
from .._meaning import classes as rules
from .._meaning.classes import Classes
from .._types import Array
from .metrics import METRICS, Figures
from .plan import only_binary
from .ranges import View
from .ranks import Ranks, Survey, Wanted
from .summary import Summary

# Steps kept for drawing: more than a plot has pixels along a curve.
SKETCH_POINTS = 1500
AVERAGES = "_macro", "_micro", "_weighted"


def arranged(classes: Classes, counts: Array) -> Array:
    """Counts whose second axis is the summary's classes, in a report's order."""
    order = np.array(classes.order)
    return counts[:, order] * (order >= 0)[:, None]


def arrange_classes(summary: Summary, notes: list[str]) -> Classes:
    plan, keys = summary.plan, summary.classes.keys
    if plan.regression:
        return rules.REGRESSION
    if plan.binary_scores:
        listed = () if plan.assumed_columns else plan.columns or plan.options.labels or ()
        met = {rules.side_of(label, plan.pos_label) for label in summary.met}
        absent = [label for label in listed if rules.side_of(label, plan.pos_label) not in met]
        return Classes("binary", rules.name_sides([*summary.met, *absent], plan.pos_label), [0, 1])
    tp, fp, fn, _ = summary.overall.value("counts", len(keys), 1)[..., 0]
    if plan.columns is not None:
        notes += rules.check_assumed_columns(tp + fn > 0) if plan.assumed_columns else []
        return Classes("multiclass", keys.copy(), list(range(len(keys))))
    sides = ([keys[index] for index in np.flatnonzero(part)] for part in (tp + fn, tp + fp))
    notes += rules.check_predicted_labels(next(sides), next(sides), plan.options.labels is not None)
    classes = rules.arrange_labels(keys, plan.pos_label, plan.options.labels)
    for name in plan.options.metrics or () if classes.task == "multiclass" else ():
        if METRICS[name].binary and len(classes.labels) <= 2:
            found = show_some(classes.labels)
            raise InputError(
                "metrics", f"has {name}, so say which of {found} is positive with pos_label="
            )
        if METRICS[name].binary:
            raise only_binary(name, len(classes.labels))
    has_averages = any(name.endswith(AVERAGES) for name in plan.metrics(classes.task))
    notes += rules.check_averaged(classes, has_averages)
    return classes


def views(summary: Summary, by_group: bool) -> dict[str, View]:
    """The sweeps that some figures need, by the attribute of `Figures` that each fills."""
    plan, options = summary.plan, summary.plan.options
    if "ranks" not in plan.needs:
        return {}
    names = [name for name in plan.possible_metrics if METRICS[name].needs == "ranks"]
    drawn = not by_group and plan.curves == 1
    wanted = Wanted.for_metrics(names, counted=not plan.weighted)._replace(
        variance=options.confidence is not None and plan.has_independent_rows,
        gains=options.bins if "gains" in options.tables else 0,
        sketch=SKETCH_POINTS if drawn else 0,
    )
    pooled = [name.endswith("_micro") for name in names]
    kinds = {"ranks": not all(pooled) or not names, "pooled_ranks": any(pooled)}
    groups = max(1, len(summary.groups))
    return {
        kind: View(groups, plan.curves, by_group, kind == "ranks", wanted)
        for kind, is_needed in kinds.items()
        if is_needed
    }


def _in_range(squares: Array, figures: Figures, is_zero: Array) -> Array:
    """Sums of squares, with NaN for those that have overflowed or vanished."""
    least = SMALLEST_SQUARE * np.maximum(figures.sums["weight"], 1)
    return np.where(is_zero | ((least < squares) & (squares < np.inf)), squares, np.nan)


def read_figures(
    summary: Summary, classes: Classes, by_group: bool, survey: Callable[[View], Survey]
) -> tuple[Figures, Survey | None]:
    """The figures overall or for each group, and the survey of the main curves."""
    totals = summary.grouped if by_group and summary.grouped else summary.overall
    groups = len(summary.groups) if by_group else 1
    figures = Figures(
        {name: totals.value(name, groups) for name, sums in totals.sums.items() if sums.ndim == 2}
    )
    if totals.largest is not None and totals.moments is not None:
        figures.sums["largest_error"] = np.where(
            figures.sums["weight"] > 0, totals.largest[:groups], np.nan
        )
        squares, spread = figures.sums["squared_error"], totals.moments[3, :groups]
        figures.sums["squared_error"] = _in_range(squares, figures, totals.largest[:groups] == 0)
        figures.sums["spread"] = _in_range(spread, figures, spread == 0)
    if "counts" in totals.sums:
        figures.counts = arranged(classes, totals.value("counts", len(summary.classes), groups))
        figures.averaged = classes.averaged
    if "bins" in totals.sums:
        figures.bins = totals.value("bins", groups)
    main = None
    for kind, view in views(summary, by_group).items():
        found = survey(view)
        setattr(
            figures,
            kind,
            Ranks(*found.fields.reshape(len(found.fields), groups, -1).transpose(0, 2, 1)),
        )
        main = found if kind == "ranks" else main
    return figures, main
