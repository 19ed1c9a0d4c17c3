"""From a summary to a report."""

import unicodedata
from collections.abc import Callable

import numpy as np

from .._errors import InputError, show_some
from .._input.numbers import require_some_weight
from .._report.report import Report
from .._report.results import Drawable, Results
from .._report.tables import calibration_table, gains_table
from .._types import Array
from .figures import ClassOrder, arrange_classes, read_figures
from .kept import Kept
from .metrics import CELLS, METRICS, Figures
from .ranges import View
from .ranks import Survey
from .summary import Summary


def make_report(
    summary: Summary | None, dropped: int, survey: Callable[[View], Survey], kept: Kept | None
) -> Report:
    if summary is None:
        reason = f"all {dropped:,} have a missing value" if dropped else "there is nothing to score"
        raise InputError("the data", f"has no rows: {reason}")
    plan, classes = summary.plan, arrange_classes(summary)
    weight = summary.overall.value("weight", 1)[0]
    require_some_weight(weight)
    if not np.isfinite(weight):
        raise InputError("sample_weight", "adds up to more than a float can hold: rescale it")
    notes = (
        [f"{dropped:,} incomplete {'row was' if dropped == 1 else 'rows were'} dropped."]
        if dropped
        else []
    )
    names, has_predictions = _available(summary, classes, notes)

    def results(by_group: bool) -> tuple[Results, Figures, Survey | None]:
        figures, found = read_figures(summary, classes, by_group, survey)
        values = {name: _value(name, figures, plan.weighted) for name in names}
        scored = Results(figures.sums["rows"].astype(np.int64), values)
        if "gains" in plan.options.tables and found is not None:
            scored.tables["gains"] = gains_table(found.gains, figures.ranks)
        if "calibration" in plan.options.tables and figures.bins is not None:
            scored.tables["calibration"] = calibration_table(figures.bins)
        for table in () if plan.weighted else scored.tables.values():
            table |= {
                name: table[name].astype(np.int64)
                for name in ("weight", "positives")
                if name in table
            }
        if plan.options.confidence is not None:
            from .._decisions.intervals import add_intervals

            add_intervals(scored, figures, summary, classes, by_group, kept, notes)
        return scored, figures, found

    overall, figures, found = results(by_group=False)
    notes += (
        _undefined(overall) + _undefined_classes(names, figures, classes) + _look_alikes(classes)
    )
    groups = None
    if plan.by:
        groups, by_group, _ = results(by_group=True)
        notes += _undefined_in_groups(groups, by_group.sums["weight"] > 0, overall)
        groups = _in_key_order(groups, summary)
    uses_threshold = plan.binary_scores and "y_pred" not in plan.roles and has_predictions
    return Report(
        task=classes.task,
        overall=overall,
        groups=groups,
        notes=list(dict.fromkeys(notes)),
        dropped=dropped,
        threshold=plan.options.cutoff if uses_threshold else None,
        confidence=plan.options.confidence,
        labels=classes.labels,
        class_weights=None if plan.regression else (figures.counts[0] + figures.counts[2])[:, 0],
        drawable=Drawable(
            matrix=_matrix(summary, classes) if has_predictions else None,
            sketch=None if found is None else found.sketch,
            bins=figures.bins,
            scatter=None if summary.scatter is None else summary.scatter[1:].copy(),
        ),
    )


def _value(name: str, figures: Figures, weighted: bool) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        values: Array = METRICS[name].formula(figures)
    if name in CELLS:
        return values if weighted else values.astype(np.int64)
    return np.where(figures.sums["weight"] > 0, values, np.nan) if weighted else values


def _available(summary: Summary, classes: ClassOrder, notes: list[str]) -> tuple[list[str], bool]:
    """The metrics that the data allows, and whether its rows have predicted classes."""
    plan = summary.plan
    names = plan.metrics(classes.task)
    if classes.task == "multiclass" and len(classes.labels) <= 2 and plan.options.metrics is None:
        notes.append(
            f"Name the positive label ({show_some(classes.labels)}) to get the metrics for two "
            "classes."
        )
    if summary.are_probabilities:
        if not summary.add_up_to_one and "probabilities" in plan.needs:
            notes.append(
                "Some rows' probabilities do not add up to 1. They were scored as they are."
            )
        return list(names), True
    has_predictions = (
        not plan.binary_scores or "y_pred" in plan.roles or plan.options.threshold is not None
    )
    lacking = ("probabilities", "bins") if has_predictions else ("probabilities", "bins", "counts")
    if left_out := [name for name in names if METRICS[name].needs in lacking]:
        advice = "" if has_predictions else " Set a threshold to get those that need a cutoff."
        notes.append(
            "Some scores lie outside [0, 1], so they are not probabilities. Left out: "
            f"{', '.join(left_out)}.{advice}"
        )
    if "calibration" in plan.options.tables:
        notes.append("There is no calibration table, since some scores lie outside [0, 1].")
    return [name for name in names if name not in left_out], has_predictions


def _in_key_order(results: Results, summary: Summary) -> Results:
    keys, by = summary.groups.keys, summary.plan.by
    try:
        order = sorted(range(len(keys)), key=keys.__getitem__)
    except TypeError:
        order = sorted(range(len(keys)), key=list(map(str, keys)).__getitem__)
    ordered = list(map(keys.__getitem__, order))
    columns = map(list, zip(*ordered, strict=True)) if len(by) > 1 else [ordered]
    return results.reordered(np.array(order), dict(zip(by, columns, strict=True)))


def _undefined(overall: Results) -> list[str]:
    notes = []
    for name, value in overall.metrics.items():
        if np.isnan(value[0]):
            notes.append(f"{name} is undefined, because {METRICS[name].undefined_when}.")
        elif np.isinf(value[0]):
            notes.append(f"{name} overflows a float.")
    return notes


def _undefined_in_groups(groups: Results, has_weight: Array, overall: Results) -> list[str]:
    def share(chosen: Array) -> str:
        return f"{np.count_nonzero(chosen):,} of {len(chosen):,} groups"

    notes = []
    if not has_weight.all():
        notes.append(f"The metrics are undefined in {share(~has_weight)}, whose weight is zero.")
    for name, values in groups.metrics.items():
        if np.isfinite(overall.metrics[name][0]):
            if (undefined := np.isnan(values) & has_weight).any():
                reason = METRICS[name].undefined_when
                notes.append(f"{name} is undefined in {share(undefined)}, where {reason}.")
            if (infinite := np.isinf(values)).any():
                notes.append(f"{name} overflows a float in {share(infinite)}.")
    return notes


def _undefined_classes(names: list[str], figures: Figures, classes: ClassOrder) -> list[str]:
    if figures.counts is None:
        return []
    tp, fp, fn, seen = figures.counts[..., 0]
    others = np.count_nonzero(tp + fn) - (tp + fn > 0)
    notes = []
    for metric, total, reason in (
        ("precision", tp + fp, "never predicted"),
        ("recall", tp + fn, "never true"),
        ("tpr", tp + fn, "never true"),
        ("fpr", others, "the only true one"),
        ("specificity", others, "the only true one"),
    ):
        undefined = np.flatnonzero((total == 0) & (seen > 0))
        if len(undefined) and {f"{metric}_macro", f"{metric}_weighted"}.intersection(names):
            labels = show_some([classes.labels[index] for index in undefined])
            notes.append(
                f"In averages, {metric} counts as 0 for classes that are {reason}: {labels}."
            )
    return notes


def _look_alikes(classes: ClassOrder) -> list[str]:
    """Cat and cat may be one class typed twice, or two as in a and A, so they are only pointed
    out."""
    first_spelling: dict[str, str] = {}
    for label in (label for label in classes.labels if isinstance(label, str)):
        other = first_spelling.setdefault(
            unicodedata.normalize("NFKC", label).casefold().strip(" ."), label
        )
        if other != label:
            return [
                f"Labels that look alike, such as {show_some([other, label])}, are scored as "
                "separate classes."
            ]
    return []


def _matrix(summary: Summary, classes: ClassOrder) -> Array | None:
    if "matrix" not in summary.overall.sums:
        return None
    size, order = len(summary.classes), np.array(classes.order)
    matrix = summary.overall.value("matrix", size, size, 1)[order[:, None], order, 0] * np.outer(
        order >= 0, order >= 0
    )
    return matrix if summary.plan.weighted else matrix.astype(np.int64)  # type: ignore[no-any-return]
