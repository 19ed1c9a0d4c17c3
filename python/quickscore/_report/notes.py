"""Notes on the rows, files and values that a report lacks."""

import math
import os
from typing import Any

import numpy as np

from .. import _core
from .._errors import printable, show, show_some
from .._meaning.classes import Classes
from .._meaning.metrics import metric, without_average
from .._types import Array
from .results import Drawable, Results

SHOWN_FILES = 6


def left_out(dropped: int, skipped: tuple[str, ...]) -> list[str]:
    were = "row was" if dropped == 1 else "rows were"
    notes = [f"{dropped:,} incomplete {were} dropped."] if dropped else []
    # Markers and checksums come last, since nobody would miss them.
    paths = sorted(skipped, key=lambda path: os.path.basename(path).startswith((".", "_")))
    shown = ", ".join(map(printable, paths[:SHOWN_FILES]))
    more = f" and {len(paths) - SHOWN_FILES:,} more" if len(paths) > SHOWN_FILES else ""
    return notes + [f"Skipped, as holding no data to score: {shown}{more}."] * bool(paths)


def ignored(count: int, label: Any, is_multilabel: bool) -> str:
    if is_multilabel:
        return f"Ignored, since the truth there is {show(label)}: {count:,} of the rows' labels."
    were = "row was" if count == 1 else "rows were"
    return f"{count:,} {were} ignored, for having the true label {show(label)}."


def lacking_curves(
    names: list[str], finished: _core.Finished, drawable: Drawable, classes: Classes
) -> list[str]:
    """Notes on the classes without a curve, which the averages in `names` leave out."""
    table, lacking = drawable.classes, dict[str, list[str]]()
    for name in names:
        own = table.get(without_average(name))
        places = np.flatnonzero(table["rows"] == 0 if own is None else np.isnan(own))
        if len(places := places[places != classes.ignored]):
            lacking.setdefault(show_some(table["label"][places]), []).append(name)
    kind = "classes that have no rows"
    if classes.task == "multilabel":
        kind = "labels that are on no row, or for a ROC curve on every row"
    notes = [f"Left out of {', '.join(own)} are {kind}: {shown}." for shown, own in lacking.items()]
    if groups := finished.groups_lacking_curves:
        notes.append(f"In {groups:,} of the groups, {kind} are left out of {', '.join(names)}.")
    return notes


def undefined(values: dict[str, float], explained: list[str], task: str) -> list[str]:
    return [
        f"{name} is undefined, because {metric(name, task).undefined_when}."
        if math.isnan(value)
        else f"{name} overflows a float."
        for name, value in values.items()
        if not math.isfinite(value) and name not in explained
    ]


def undefined_in_groups(
    groups: Results, has_weight: Array, overall: dict[str, float], task: str
) -> list[str]:
    def share(chosen: Array) -> str:
        return f"{np.count_nonzero(chosen):,} of {len(chosen):,} groups"

    notes = []
    if not has_weight.all():
        notes.append(f"The metrics are undefined in {share(~has_weight)}, whose weight is zero.")
    for name, values in groups.metrics.items():
        if math.isfinite(overall[name]) and not np.isfinite(values).all():
            if (lacking := np.isnan(values) & has_weight).any():
                reason = metric(name, task).undefined_when
                notes.append(f"{name} is undefined in {share(lacking)}, where {reason}.")
            if (infinite := np.isinf(values)).any():
                notes.append(f"{name} overflows a float in {share(infinite)}.")
    return notes


def undefined_classes(
    names: dict[str, str], counted: _core.Accumulator, classes: Classes
) -> list[str]:
    """Notes on the classes for which an averaged metric is undefined, and so counts as 0.

    `names` maps each such metric's first name to the one that the user gave.
    """
    order = np.array(classes.order)
    tp, fp, fn, occurs = counted.counts()[order].T * (order >= 0)
    covered = occurs > 0 if classes.averaged is None else np.array(classes.averaged)
    if classes.ignored >= 0:
        covered[classes.ignored] = False
    others = np.count_nonzero(tp + fn) - (tp + fn > 0)
    unpredicted = np.count_nonzero(tp + fp) - (tp + fp > 0)
    always, notes = ["the only one predicted", "the only true one"], []
    if classes.ignored >= 0 and fp[classes.ignored]:
        notes.append("Predicting the ignored label counts as wrong, but averages leave it out.")
    if classes.task == "multilabel":
        # The last count of a label is its true negatives.
        covered, unpredicted, others = tp + fp + fn + occurs > 0, fn + occurs, fp + occurs
        always = ["always predicted", "always true"]
    for name, total, reason in (
        ("precision", tp + fp, "never predicted"),
        ("recall", tp + fn, "never true"),
        ("npv", unpredicted, always[0]),
        ("fpr", others, always[1]),
        ("specificity", others, always[1]),
        *((name, tp + fp + fn, "never true or predicted") for name in ("f1", "fbeta", "iou")),
    ):
        if name in names and len(lacking := np.flatnonzero((total == 0) & covered)):
            labels = show_some([classes.labels[index] for index in lacking])
            notes.append(
                f"In averages, {names[name]} counts as 0 for classes that are {reason}: {labels}."
            )
    return notes
