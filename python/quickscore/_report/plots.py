"""The kinds of plot, and what each needs."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from .._errors import InputError, import_extra, near_matches, show
from . import curve_plots, group_plots, outcome_plots
from .calibration_plot import calibration
from .drawing import Draw, Reports, diagonal, each_model, legend
from .grid import Part
from .report import Report


class Need(NamedTuple):
    is_met: Callable[[Report], bool]
    description: str


def _has_curve(report: Report) -> bool:
    has_classes = report.task == "binary" and min(report.class_shares) > 0
    return has_classes and report.drawable.sketch is not None


def _has_group_curves(report: Report) -> bool:
    sketches = report.drawable.group_sketches if report.groups else None
    return any(group_plots.has_both_classes(fp, tp) for _, fp, tp in sketches or ())


CURVE = Need(
    _has_curve, "scores for two classes, both present, and a ranking metric such as roc_auc"
)
GROUP_CURVES = Need(_has_group_curves, f"by= with at most 12 groups, {CURVE.description}")
GROUPS = Need(lambda report: report.groups is not None and len(report) > 0, "by=")
MATRIX = Need(
    lambda report: report.drawable.matrix is not None,
    "predicted classes, of which there are at most 40; scores outside [0, 1] need threshold=",
)
PROBABILITIES = Need(
    lambda report: report.drawable.calibration is not None,
    "probabilities, and the metric ece, or for two classes one such as brier",
)
AMOUNTS = Need(lambda report: report.drawable.scatter is not None, "a regression")


class Kind(NamedTuple):
    draw: Draw
    need: Need
    title: str
    x: str = ""
    y: str = ""
    part: Part = Part.SUMMARY
    # What the diagonal stands for, if it is drawn.
    diagonal: str = ""
    # Whether it has no room for a second model.
    is_of_one: bool = False
    # Whether it rises from 0 to 1.
    is_share: bool = False


ROC = Kind(
    each_model(curve_plots.roc),
    CURVE,
    "ROC curve",
    "False positive rate",
    "True positive rate",
    diagonal="chance",
    is_share=True,
)
# In the order of a page. The plots of groups end the details, so that they lead to their tables.
KINDS = {
    "roc": ROC,
    "calibration": Kind(
        calibration,
        PROBABILITIES,
        "Calibration",
        "Mean probability",
        "Observed rate",
        diagonal="perfect",
    ),
    "scores": Kind(
        each_model(curve_plots.distributions),
        CURVE,
        "Scores of each class",
        y="Share of the class",
        is_of_one=True,
    ),
    "gains": ROC._replace(
        draw=each_model(curve_plots.gains),
        title="Cumulative gains",
        x="Share of rows, most positive first",
        y="Share of positives found",
    ),
    "precision_recall": Kind(
        each_model(curve_plots.precision_recall),
        CURVE,
        "Precision and recall",
        "Recall",
        "Precision",
        is_share=True,
    ),
    "predicted": Kind(
        each_model(outcome_plots.predicted),
        AMOUNTS,
        "Predicted against actual",
        "Actual",
        "Predicted",
    ),
    "residuals": Kind(
        each_model(outcome_plots.residuals),
        AMOUNTS,
        "Residuals",
        "Predicted",
        "Actual minus predicted",
    ),
    "threshold": Kind(
        each_model(curve_plots.threshold),
        CURVE,
        "Metrics against the cutoff",
        "Cutoff",
        "Value",
        Part.CUTOFF,
        is_share=True,
    ),
    "confusion": Kind(
        each_model(outcome_plots.confusion),
        MATRIX,
        "Confusion matrix",
        "Predicted",
        "Actual",
        Part.CUTOFF,
        is_of_one=True,
    ),
    "groups": Kind(group_plots.by_group, GROUPS, "", part=Part.DETAILS),
    "group_roc": ROC._replace(
        draw=each_model(group_plots.group_roc),
        need=GROUP_CURVES,
        title="ROC curves by group",
        part=Part.DETAILS,
        is_of_one=True,
    ),
}


def can_plot(reports: Reports, kind: str) -> bool:
    chosen = KINDS[kind]
    has_room = len(reports) == 1 or not chosen.is_of_one
    return has_room and all(map(chosen.need.is_met, reports.values()))


def plot(
    reports: Reports, kind: str, ax: Any = None, metric: str | Iterable[str] | None = None
) -> Any:
    if not isinstance(kind, str) or kind not in KINDS:
        raise InputError(
            "kind", f"is the unknown plot {show(kind)}. {near_matches(str(kind), KINDS)}"
        )
    chosen = KINDS[kind]
    if chosen.is_of_one and len(reports) > 1:
        problem = f"shows one model: use comparison[{show(next(iter(reports)))}].plot({kind!r})"
        raise InputError(f"The {kind} plot", problem)
    if not can_plot(reports, kind):
        raise InputError(f"The {kind} plot", f"needs {chosen.need.description}")
    draw = chosen.draw
    if metric is not None:
        if kind != "groups":
            raise InputError("metric", 'applies only to the plot "groups"')
        names = group_plots.checked_metrics(reports, metric)
        draw = functools.partial(group_plots.by_group, names=names)
    if ax is None:
        ax = import_extra("matplotlib.pyplot", "plot").subplots(layout="constrained")[1]
    ax.set(title=chosen.title, xlabel=chosen.x, ylabel=chosen.y)
    drawn = draw(ax, reports)
    if chosen.diagonal:
        diagonal(ax, chosen.diagonal)
    if chosen.is_share:
        ax.set_ylim(-0.02, 1.02)
    if chosen.need is not MATRIX:
        ax.grid(color="0.92")
        ax.set_axisbelow(True)
    legend(ax, drawn, "lower right" if chosen.diagonal == "chance" else "best")
    return ax
