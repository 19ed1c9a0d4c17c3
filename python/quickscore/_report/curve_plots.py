"""Plots of the scores of two classes. They are drawn from a sketch, so any number of rows takes the
same time."""

import math
from typing import Any

import numpy as np

from .. import _core
from .._types import Array
from .drawing import GUIDE, label, model_label, plain_ticks
from .layout import class_names
from .report import Report

# Scores with no more values than this are grades, and each has its own bars.
MAX_GRADES = 25
MIN_BARS, MAX_BARS = 12, 40
# A histogram's outer bars take in this share of either class, so that no outlier sets the axis.
TAIL = 0.002


def _steps(report: Report) -> tuple[Array, Array, Array, float, float]:
    """Scores, false and true positives, and the weight of each class."""
    assert report.drawable.sketch is not None
    scores, fp, tp = report.drawable.sketch
    negatives, positives = report.drawable.class_weights.tolist()
    return scores, fp, tp, negatives, positives


def roc(ax: Any, model: str, report: Report) -> Any:
    _, fp, tp, negatives, positives = _steps(report)
    rates = (np.r_[0, counts] / total for counts, total in ((fp, negatives), (tp, positives)))
    return ax.plot(*rates, label=model_label(model, report, "roc_auc", "AUC"))


def precision_recall(ax: Any, model: str, report: Report) -> Any:
    _, fp, tp, _, positives = _steps(report)
    precision = _core.of_class("precision", 0.0, tp, fp, 0.0, 0.0)
    return ax.plot(
        np.r_[0, tp] / positives,
        np.r_[precision[0], precision],
        drawstyle="steps-pre",
        label=model_label(model, report, "average_precision", "AP"),
    )


def gains(ax: Any, model: str, report: Report) -> Any:
    _, fp, tp, negatives, positives = _steps(report)
    return ax.plot(
        np.r_[0, fp + tp] / (negatives + positives),
        np.r_[0, tp] / positives,
        label=model_label(model, report, "gini", "Gini"),
    )


def threshold(ax: Any, model: str, report: Report) -> Any:
    scores, fp, tp, _, positives = _steps(report)
    lines = []
    for title in ["F1"] if model else ["precision", "recall", "F1"]:
        values = _core.of_class(title.lower(), 0.0, tp, fp, positives - tp, 0.0)
        entry = f"{label(model)} ({title})" if model else title
        lines += ax.plot(scores, values, drawstyle="steps-post", label=entry)
    assert report.scale is not None
    if report.threshold is not None and np.isfinite(report.scale.boundary):
        ax.axvline(report.scale.boundary, **GUIDE)
    if report.scale.score_type == "logit":
        ax.set_xlabel("Cutoff, as a logit")
    return lines


def distributions(ax: Any, model: str, report: Report) -> Any:
    """Draws the scores of each class. Each adds up to 1, so that a rare class can be seen."""
    scores, fp, tp, negatives, positives = _steps(report)
    scores, places = np.unique(scores.astype(float), return_inverse=True)
    steps = np.diff([fp / negatives, tp / positives], prepend=0)
    shares = np.array([np.bincount(places, own) for own in steps])
    assert report.scale is not None
    measure = "Logit" if report.scale.score_type == "logit" else "Score"
    ax.set_xlabel(measure + " (low means positive)" * report.scale.is_low)
    draw = _grades if len(scores) <= MAX_GRADES else _histograms
    return draw(ax, scores, shares, list(map(label, class_names(report))))


def _grades(ax: Any, scores: Array, shares: Array, names: list[str]) -> Any:
    places = np.arange(len(scores))
    ticks = [f"{score:,.10g}" if abs(score) >= 1e3 else f"{score:.4g}" for score in scores]
    ax.set_xticks(places, ticks, rotation=0 if len(ticks) * max(map(len, ticks)) <= 32 else 90)
    return [
        ax.bar(places + shift, own, 0.4, label=name)
        for shift, own, name in zip((-0.2, 0.2), shares, names, strict=True)
    ]


def _histograms(ax: Any, scores: Array, shares: Array, names: list[str]) -> Any:
    below = shares.mean(0).cumsum()
    least, middle, most = scores[np.searchsorted(below, [TAIL / 2, 0.5, 1 - TAIL / 2])]
    if least == most:
        least, most = scores[0], scores[-1]
    # A class with few scores would give a comb of single rows.
    bars = min(max(2 * math.isqrt(np.count_nonzero(shares, 1).min()), MIN_BARS), MAX_BARS)
    # Low risks would all fall into the first few bars of an even scale.
    if most / 1e6 < least > 0 and middle < most / 6:
        edges = np.geomspace(least, most, bars + 1)
        ax.set(xscale="log", xlabel=f"{ax.get_xlabel()}, on a log scale")
        plain_ticks(ax.xaxis, least, most)
    else:
        # Each bar spans equally many of the values of rounded scores, or the bars would alternate.
        gap = max(np.diff(scores).min(), (most - least) / 1e9)
        step = gap * math.ceil((most - least) / bars / gap)
        edges = least - gap / 2 + step * np.arange((most - least + gap / 2) // step + 2)
    heights = (np.histogram(scores.clip(least, most), edges, weights=own)[0] for own in shares)
    return [
        ax.stairs(own, edges, fill=True, alpha=0.55, label=name)
        for own, name in zip(heights, names, strict=True)
    ]
