"""Reads a summary as the figures that the formulas take."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._errors import InputError, show_some
from .._formulas import SMALLEST_SQUARE
from .._input.classes import not_a_label
from .._types import Array
from .classes import label_order, positive_side, spelt
from .metrics import METRICS, Figures
from .plan import only_binary
from .ranges import View
from .ranks import Ranks, Survey, Wanted
from .summary import Summary

# Steps kept for drawing: more than a plot has pixels along a curve.
SKETCH_POINTS = 1500


class ClassOrder(NamedTuple):
    """The classes as a report lists them: with two, the negative first."""

    task: str
    labels: list[Any]
    # Where each stands in the summary, or -1 if it never occurred.
    order: list[int]

    def arranged(self, counts: Array) -> Array:
        """Counts whose second axis is the summary's classes, in this order."""
        order = np.array(self.order)
        return counts[:, order] * (order >= 0)[:, None]


def arrange_classes(summary: Summary) -> ClassOrder:
    plan, keys = summary.plan, summary.classes.keys
    if plan.regression:
        return ClassOrder("regression", [], [])
    if plan.binary_scores:
        return ClassOrder("binary", _two_labels(summary.sides), [0, 1])
    _require_sound_labels(summary)
    order = sorted(range(len(keys)), key=lambda index: label_order(keys[index]))
    sides = {
        positive_side(label, plan.options.pos_label): index for index, label in enumerate(keys)
    }
    if len(keys) <= 2 and None not in sides and len(sides) == len(keys):
        return ClassOrder(
            "binary",
            _two_labels({side: keys[index] for side, index in sides.items()}),
            [sides.get(0, -1), sides.get(1, -1)],
        )
    found = show_some([keys[index] for index in order])
    if len(keys) == 2 and plan.options.pos_label is not None:
        raise not_a_label(plan.options.pos_label, [keys[index] for index in order])
    for name in plan.options.metrics or ():
        if METRICS[name].binary and len(keys) <= 2:
            raise InputError(
                "metrics", f"has {name}, so say which of {found} is positive with pos_label="
            )
        if METRICS[name].binary:
            raise only_binary(name, len(keys))
    return ClassOrder("multiclass", [spelt(keys[index]) for index in order], order)


def _two_labels(sides: dict[Any, Any]) -> list[Any]:
    """None for one that never occurred. Yes and TRUE are reported as 1, however a file spelt
    them."""
    labels = [sides.get(0), sides.get(1)]
    are_numbers = not any(isinstance(label, str) for label in labels)
    return [
        int(label) if are_numbers and isinstance(label, int) else spelt(label) for label in labels
    ]


def _require_sound_labels(summary: Summary) -> None:
    keys = summary.classes.keys
    tp, fp, fn, _ = summary.overall.value("counts", len(keys), 1)[..., 0]
    if summary.plan.assumed_columns and not (tp + fn)[0]:
        problem = (
            f"has {len(keys)} columns, but the labels do not show whether the first is for 0: "
            "name their classes with labels="
        )
        raise InputError("y_score", problem)
    is_text = np.array([isinstance(label, str) for label in keys])
    actual, predicted = set(is_text[tp + fn > 0].tolist()), set(is_text[tp + fp > 0].tolist())
    if actual and not actual & predicted:
        kinds = ["text" if side == {True} else "numbers" for side in (predicted, actual)]
        raise InputError("y_pred", f"holds {kinds[0]}, but {{y_true}} holds {kinds[1]}")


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
    summary: Summary, classes: ClassOrder, by_group: bool, survey: Callable[[View], Survey]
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
        figures.counts = classes.arranged(totals.value("counts", len(summary.classes), groups))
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
