"""From a summary to a report."""

from collections.abc import Callable

import numpy as np

from .._errors import InputError, show_some
from .._input.numbers import require_some_weight
from .._meaning import scores as score_rules
from .._meaning.classes import Classes
from .._report.report import Report
from .._report.results import Drawable, Results
from .._report.tables import calibration_table, gains_table
from .._types import Array
from .figures import arrange_classes, read_figures
from .kept import Kept
from .metrics import CELLS, METRICS, Figures
from .ranges import View
from .ranks import Survey
from .rows import rising
from .summary import Summary


def make_report(
    summary: Summary | None,
    dropped: int,
    survey: Callable[[View], Survey],
    kept: Kept | None,
    notes: list[str],
) -> Report:
    if summary is None:
        reason = f"all {dropped:,} have a missing value" if dropped else "there is nothing to score"
        raise InputError("the data", f"has no rows: {reason}")
    plan = summary.plan
    weight = summary.overall.value("weight", 1)[0]
    require_some_weight(weight)
    if not np.isfinite(weight):
        raise InputError("sample_weight", "adds up to more than a float can hold: rescale it")
    if dropped:
        notes.insert(
            0, f"{dropped:,} incomplete {'row was' if dropped == 1 else 'rows were'} dropped."
        )
    classes = arrange_classes(summary, notes)
    if plan.binary_scores and "y_pred" in plan.roles:
        score_rules.refuse_confidences(
            tuple(-summary.maxima[3:]), tuple(summary.maxima[1:3]), plan.scale
        )
    names, has_predictions = _available(summary, classes, notes)

    unranked = [
        name
        for name in names
        if METRICS[name].needs == "ranks" and not plan.scale.has_ranks(summary.are_probabilities)
    ]
    if unranked:
        notes.append(score_rules.why_no_ranks(unranked))

    def results(by_group: bool) -> tuple[Results, Figures, Survey | None]:
        figures, found = read_figures(summary, classes, by_group, survey)
        values = {name: _value(name, figures, plan.weighted) for name in names}
        values |= {name: np.full_like(values[name], np.nan) for name in unranked}
        if found is not None:
            found = found._replace(
                **{
                    kind: points._replace(scores=rising(plan, points.scores))
                    for kind in ("gains", "sketch")
                    if (points := getattr(found, kind)) is not None
                }
            )
        scored = Results(figures.sums["rows"].astype(np.int64), values)
        if "gains" in plan.options.tables and found is not None:
            scored.tables["gains"] = gains_table(found.gains, figures.ranks, plan.scale.is_low)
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

            add_intervals(scored, figures, summary, classes, by_group, kept, notes, unranked)
        return scored, figures, found

    overall, figures, found = results(by_group=False)
    notes += _undefined(overall, unranked) + _undefined_classes(names, figures, classes)
    if plan.binary_scores and figures.ranks is not None:
        auc, *rows = (float(part[0, 0]) for part in (figures.ranks.roc_auc(), *figures.ranks[:2]))
        if score_rules.is_backwards(auc, rows, summary.maxima[0], plan.scale):
            notes.append(f"The model {score_rules.backwards(auc)}.")
    groups = None
    if plan.by:
        groups, by_group, _ = results(by_group=True)
        notes += _undefined_in_groups(groups, by_group.sums["weight"] > 0, overall)
        groups = _in_key_order(groups, summary)
    return Report(
        task=classes.task,
        overall=overall,
        groups=groups,
        notes=list(dict.fromkeys(notes)),
        dropped=dropped,
        scale=plan.scale if "y_score" in plan.roles else None,
        predicts_by_score="y_pred" not in plan.roles and has_predictions,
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


def _available(summary: Summary, classes: Classes, notes: list[str]) -> tuple[list[str], bool]:
    """The metrics that the data allows, and whether its rows have predicted classes."""
    plan = summary.plan
    names = plan.metrics(classes.task)
    if classes.task == "multiclass" and len(classes.labels) <= 2 and plan.options.metrics is None:
        notes.append(
            f"Name the positive label ({show_some(classes.labels)}) to get the metrics for two "
            "classes."
        )
    if "y_score" not in plan.roles or plan.scale.has_probabilities(summary.are_probabilities):
        if not summary.add_up_to_one and "probabilities" in plan.needs:
            notes.append(
                "Some rows' probabilities do not add up to 1. They were scored as they are."
            )
        return list(names), True
    has_predictions = "y_pred" in plan.roles or plan.scale.has_predictions(
        summary.are_probabilities
    )
    lacking = ("probabilities", "bins") if has_predictions else ("probabilities", "bins", "counts")
    if left_out := [name for name in names if METRICS[name].needs in lacking]:
        notes.append(score_rules.why_left_out(left_out, has_predictions, plan.scale))
    if "calibration" in plan.options.tables:
        notes.append("There is no calibration table, since some scores lie outside [0, 1].")
    return [name for name in names if name not in left_out], has_predictions


def _in_key_order(results: Results, summary: Summary) -> Results:
    keys, by = summary.groups.keys, summary.plan.by
    columns = list(map(list, zip(*keys, strict=True))) if len(by) > 1 else [keys]
    types = summary.key_types
    order = np.lexsort(
        [kind.ranks(column) for kind, column in zip(types, columns, strict=True)][::-1]
    )
    ordered = {
        name: kind.shown(list(map(column.__getitem__, order.tolist())))
        for name, kind, column in zip(by, types, columns, strict=True)
    }
    return results.reordered(order, ordered)


def _undefined(overall: Results, explained: list[str]) -> list[str]:
    notes = []
    for name, value in overall.metrics.items():
        if np.isnan(value[0]) and name not in explained:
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


def _undefined_classes(names: list[str], figures: Figures, classes: Classes) -> list[str]:
    if figures.counts is None:
        return []
    (tp, fp, fn, _), seen = figures.counts[..., 0], figures.covered()[:, 0]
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


def _matrix(summary: Summary, classes: Classes) -> Array | None:
    if "matrix" not in summary.overall.sums:
        return None
    size, order = len(summary.classes), np.array(classes.order)
    matrix = summary.overall.value("matrix", size, size, 1)[order[:, None], order, 0] * np.outer(
        order >= 0, order >= 0
    )
    return matrix if summary.plan.weighted else matrix.astype(np.int64)  # type: ignore[no-any-return]
