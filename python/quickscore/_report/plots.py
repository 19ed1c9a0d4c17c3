"""Pictures of reports. Curves are drawn from a sketch, so any number of rows takes the same
time."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._errors import InputError, import_extra, near_matches, show
from .._types import Array
from .layout import class_names, name, number
from .report import Report
from .tables import calibration_table

GUIDE = {"color": "0.6", "linestyle": "--", "linewidth": 1, "zorder": 1}


def _text(value: Any, longest: int = 32) -> str:
    """Users' text, which matplotlib must not read as mathematics. Long names often differ only at
    one end, so both are kept."""
    text = name(value)
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"
    return text.replace("$", r"\$")


def _label(model: str, report: Report, metric: str, short: str) -> str:
    if metric not in report.metrics:
        return model and _text(model)
    value = report[metric]
    figure = f"{short} {number(value) if metric == 'rmse' else format(value, '.3f')}"
    return f"{_text(model)} ({figure})" if model else figure


def _steps(report: Report) -> tuple[Array, Array, Array, float, float]:
    """Scores, false and true positives, and the weight of each class."""
    assert report.drawable.sketch is not None
    scores, fp, tp = report.drawable.sketch
    negatives, positives = report.drawable.class_weights.tolist()
    return scores, fp, tp, negatives, positives


def _roc(ax: Any, model: str, report: Report) -> Any:
    _, fp, tp, negatives, positives = _steps(report)
    rates = (np.r_[0, counts] / total for counts, total in ((fp, negatives), (tp, positives)))
    return ax.plot(*rates, label=_label(model, report, "roc_auc", "AUC"))


def _precision_recall(ax: Any, model: str, report: Report) -> Any:
    _, fp, tp, _, positives = _steps(report)
    precision = _core.of_class("precision", 0.0, tp, fp, 0.0, 0.0)
    label = _label(model, report, "average_precision", "AP")
    return ax.plot(
        np.r_[0, tp] / positives, np.r_[precision[0], precision], drawstyle="steps-pre", label=label
    )


def _gains(ax: Any, model: str, report: Report) -> Any:
    _, fp, tp, negatives, positives = _steps(report)
    return ax.plot(
        np.r_[0, fp + tp] / (negatives + positives),
        np.r_[0, tp] / positives,
        label=_label(model, report, "gini", "Gini"),
    )


def _threshold(ax: Any, model: str, report: Report) -> Any:
    scores, fp, tp, _, positives = _steps(report)
    lines = []
    for title in ["F1"] if model else ["precision", "recall", "F1"]:
        values = _core.of_class(title.lower(), 0.0, tp, fp, positives - tp, 0.0)
        label = f"{_text(model)} ({title})" if model else title
        lines += ax.plot(scores, values, drawstyle="steps-post", label=label)
    assert report.scale is not None
    if report.threshold is not None and np.isfinite(report.scale.boundary):
        ax.axvline(report.scale.boundary, **GUIDE)
    if report.scale.score_type == "logit":
        ax.set_xlabel("Cutoff, as a logit")
    return lines


def _calibration(ax: Any, model: str, report: Report) -> Any:
    assert report.drawable.bins is not None
    table = calibration_table(report.drawable.bins)
    points = table["mean_probability"], table["positive_rate"]
    lines = ax.plot(*points, linewidth=1, label=_label(model, report, "brier", "Brier"))
    # A bin of a few rows says little, and its dot is small.
    sizes = 4 + 90 * np.sqrt(table["weight"] / table["weight"].sum())
    ax.scatter(*points, s=sizes, color=lines[0].get_color(), linewidths=0, clip_on=False)
    return lines


def _predicted(ax: Any, model: str, report: Report) -> Any:
    assert report.drawable.scatter is not None
    actual, predicted = report.drawable.scatter
    if len(actual) < report.rows:
        ax.set_title(f"Predicted against actual\n{len(actual):,} random rows")
    ax.axline((actual[0], actual[0]), slope=1, **GUIDE)
    return [
        ax.scatter(
            actual,
            predicted,
            s=10,
            alpha=0.5,
            linewidths=0,
            rasterized=True,
            label=_label(model, report, "rmse", "RMSE"),
        )
    ]


def _confusion(ax: Any, model: str, report: Report) -> Any:
    matrix = report.drawable.matrix
    assert matrix is not None
    ax.imshow(matrix, cmap="Blues", vmin=0, interpolation="none")
    names = [_text(label, 20) for label in class_names(report)]
    fits_across = len(names) * max(map(len, names)) <= 40
    ax.set_xticks(range(len(names)), names, rotation=0 if fits_across else 90)
    ax.set_yticks(range(len(names)), names)
    if report.task == "binary":
        # The positive class comes first, as in the report's own table.
        ax.set(xlim=(1.5, -0.5), ylim=(-0.5, 1.5))
    ax.tick_params(labelsize=10 if len(names) <= 12 else 200 / max(len(names), 25))
    for (row, column), count in np.ndenumerate(matrix if len(names) <= 12 else []):
        cell = [["TN", "FP"], ["FN", "TP"]][row][column] + "\n" if report.task == "binary" else ""
        colour = "white" if count > 0.55 * matrix.max() else "black"
        ax.text(
            column,
            row,
            cell + number(count.item()),
            ha="center",
            va="center",
            color=colour,
            fontsize=10 if len(names) <= 4 else 7,
        )
    return []


class Kind(NamedTuple):
    draw: Callable[[Any, str, Report], Any]
    # The part of `Drawable` that it reads.
    needs: str
    title: str
    x: str
    y: str
    # What the diagonal stands for, if it is drawn.
    diagonal: str = ""


KINDS = {
    "roc": Kind(_roc, "sketch", "ROC curve", "False positive rate", "True positive rate", "chance"),
    "precision_recall": Kind(
        _precision_recall, "sketch", "Precision and recall", "Recall", "Precision"
    ),
    "confusion": Kind(_confusion, "matrix", "Confusion matrix", "Predicted", "Actual"),
    "calibration": Kind(
        _calibration,
        "bins",
        "Calibration",
        "Mean predicted probability",
        "Share that is positive",
        "perfect",
    ),
    "gains": Kind(
        _gains,
        "sketch",
        "Cumulative gains",
        "Share of rows, most positive first",
        "Share of positives found",
        "chance",
    ),
    "threshold": Kind(_threshold, "sketch", "Metrics against the cutoff", "Cutoff", "Value"),
    "predicted": Kind(_predicted, "scatter", "Predicted against actual", "Actual", "Predicted"),
}

NEEDS = {
    "sketch": "scores for two classes, both present, and a ranking metric such as roc_auc",
    "matrix": "one model's predicted classes, of which there are at most 40; scores outside [0, 1] "
    "need threshold=",
    "bins": "probabilities, and the metric ece, or for two classes one such as brier",
    "scatter": "a regression",
}


def can_plot(reports: dict[str, Report], kind: str) -> bool:
    needs = KINDS[kind].needs
    if needs == "sketch" and not all(
        report.task == "binary" and min(report.class_shares) > 0 for report in reports.values()
    ):
        return False
    has_parts = all(getattr(report.drawable, needs) is not None for report in reports.values())
    return has_parts and (needs != "matrix" or len(reports) == 1)


def plot(reports: dict[str, Report], kind: str, ax: Any = None) -> Any:
    """Reports by the name of their model, which is empty for a lone report."""
    if not isinstance(kind, str) or kind not in KINDS:
        raise InputError(
            "kind", f"is the unknown plot {show(kind)}. {near_matches(str(kind), KINDS)}"
        )
    chosen = KINDS[kind]
    if not can_plot(reports, kind):
        raise InputError(f"The {kind} plot", f"needs {NEEDS[chosen.needs]}")
    if ax is None:
        ax = import_extra("matplotlib.pyplot", "plot").subplots(layout="constrained")[1]
    ax.set(title=chosen.title, xlabel=chosen.x, ylabel=chosen.y)
    drawn = [
        artist for model, report in reports.items() for artist in chosen.draw(ax, model, report)
    ]
    if chosen.diagonal and not any(line.get_label() == chosen.diagonal for line in ax.lines):
        ax.plot([0, 1], [0, 1], label=chosen.diagonal, **GUIDE)
    if chosen.needs in ("sketch", "bins"):
        ax.set_ylim(-0.02, 1.02)
    if chosen.needs != "matrix":
        ax.grid(color="0.92")
        ax.set_axisbelow(True)
    _legend(ax, drawn, "lower right" if kind in ("roc", "gains") else "best")
    return ax


def _legend(ax: Any, drawn: list[Any], place: str) -> None:
    # Matplotlib calls an artist without a label _child0, and leaves out any name with a leading
    # underscore, so the entries are named afterwards.
    named = [artist for artist in drawn if not re.fullmatch(r"(_child\d+)?", artist.get_label())]
    handles = list(dict.fromkeys([*named, *ax.get_legend_handles_labels()[0]]))
    if handles:
        legend = ax.legend(handles, ["label"] * len(handles), fontsize="small", loc=place)
        # However many models it lists, it must not squeeze the axes.
        legend.set_in_layout(False)
        for text, handle in zip(legend.get_texts(), handles, strict=True):
            text.set_text(handle.get_label())
