"""The plot of observed rates against predicted probabilities."""

import math
from typing import Any

import numpy as np

from .drawing import Reports, error_bars, model_label, plain_ticks
from .tables import Table

# Below this mean probability, the positives are rare.
RARE = 0.2


def calibration(ax: Any, reports: Reports) -> list[Any]:
    lines, tables = [], []
    for model, report in reports.items():
        table = report.drawable.calibration
        assert table is not None
        predicted, entry = table["mean_probability"], model_label(model, report, "brier", "Brier")
        lines += ax.plot(predicted, table["positive_rate"], "o-", ms=4, linewidth=1, label=entry)
        error_bars(ax, predicted, table["low"], table["high"], lines[-1].get_color())
        tables.append(table)
    _fit_axes(ax, {key: np.concatenate([table[key] for table in tables]) for key in tables[0]})
    return lines


def _fit_axes(ax: Any, points: Table) -> None:
    """Gives both axes the same scale and limits, so that perfect calibration stays a diagonal."""
    predicted, observed = points["mean_probability"], points["positive_rate"]
    shown = np.concatenate([predicted, observed, points["low"], points["high"]])
    least, most = np.nanmin(shown), np.nanmax(shown)
    is_rare = np.average(predicted, weights=points["weight"]) < RARE
    if not (is_rare and observed.any() and np.median(predicted) < most / 5):
        margin = 0.04 * (most - least) or 0.02
        ax.set(xlim=(least - margin, most + margin), ylim=(least - margin, most + margin))
        return
    # On a log scale, a threefold error is as far from the diagonal at a low risk as at a high one.
    # It turns linear below the smallest point that matters, to make room for a rate of zero.
    smallest = observed[observed > 0].min()
    smallest = max(min(smallest, predicted.min()), smallest / 100)
    bend = 10.0 ** math.floor(math.log10(smallest))
    limits = (least / 1.3 if least >= bend else -bend / 4), most * 1.3
    for axis, set_scale in (ax.xaxis, ax.set_xscale), (ax.yaxis, ax.set_yscale):
        set_scale("symlog", linthresh=bend, linscale=0.4)
        plain_ticks(axis, max(bend, limits[0]), min(limits[1], 1), (0,) * int(least < bend))
        axis.set_label_text(f"{axis.get_label_text()}, on a log scale")
    ax.set(xlim=limits, ylim=limits)
