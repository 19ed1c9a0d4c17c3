"""Plots of what was predicted against what was true."""

from typing import Any

import numpy as np

from .._types import Array
from .digits import numbers
from .drawing import GUIDE, label, model_label
from .layout import class_names
from .report import Report


def predicted(ax: Any, model: str, report: Report) -> Any:
    assert report.drawable.scatter is not None
    actual, guessed = report.drawable.scatter
    ax.axline((actual[0], actual[0]), slope=1, **GUIDE)
    return _dots(ax, model, report, actual, guessed)


def residuals(ax: Any, model: str, report: Report) -> Any:
    assert report.drawable.scatter is not None
    actual, guessed = report.drawable.scatter
    ax.axhline(0, **GUIDE)
    return _dots(ax, model, report, guessed, actual - guessed)


def _dots(ax: Any, model: str, report: Report, x: Array, y: Array) -> Any:
    if len(x) < report.rows:
        ax.set_title(ax.get_title().partition("\n")[0] + f"\n{len(x):,} random rows")
    entry = model_label(model, report, "rmse", "RMSE")
    return [ax.scatter(x, y, s=10, alpha=0.5, linewidths=0, rasterized=True, label=entry)]


def confusion(ax: Any, model: str, report: Report) -> Any:
    matrix = report.drawable.matrix
    assert matrix is not None
    ax.imshow(matrix, cmap="Blues", vmin=0, interpolation="none")
    names = [label(own, 11) for own in class_names(report)]
    fits_across = len(names) * max(map(len, names)) <= 40
    ax.set_xticks(range(len(names)), names, rotation=0 if fits_across else 90)
    ax.set_yticks(range(len(names)), names)
    if report.task == "binary":
        # The positive class comes first, as in the report's own table.
        ax.set(xlim=(1.5, -0.5), ylim=(-0.5, 1.5))
    ax.tick_params(labelsize=10 if len(names) <= 12 else 200 / max(len(names), 25))
    counts = numbers(matrix.ravel().tolist()) if len(names) <= 12 else []
    for (row, column), count in zip(np.ndindex(matrix.shape), counts, strict=False):
        cell = [["TN", "FP"], ["FN", "TP"]][row][column] + "\n" if report.task == "binary" else ""
        ax.text(
            column,
            row,
            cell + count,
            ha="center",
            va="center",
            color="white" if matrix[row, column] > 0.55 * matrix.max() else "black",
            fontsize=10 if len(names) <= 4 else 7,
        )
    return []
