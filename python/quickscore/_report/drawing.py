"""What all plots share: labels, legends and axes."""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from .._types import Array
from .digits import number
from .grid import ems, name
from .report import Report

# The key is the name of the model, which is empty for a lone report.
Reports = dict[str, Report]
# Draws on an axes, and returns the artists that belong in the legend.
Draw = Callable[[Any, Reports], list[Any]]

GUIDE = {"color": "0.6", "linestyle": "--", "linewidth": 1, "zorder": 1}


def each_model(draw: Callable[[Any, str, Report], list[Any]]) -> Draw:
    return lambda ax, reports: [own for pair in reports.items() for own in draw(ax, *pair)]


def label(value: Any, widest: float = 18) -> str:
    """A user's text, cut to `widest` ems and escaped so that matplotlib sees no mathematics in it.

    Long names often differ only at one end, so both ends are kept.
    """
    text = whole = name(value, 10_000)
    half = min(len(whole) // 2, int(2 * widest))
    while ems(text) > widest and half > 1:
        half -= 1
        text = f"{whole[:half]}…{whole[-half:]}"
    return text.replace("$", r"\$")


def model_label(model: str, report: Report, metric: str, short: str) -> str:
    if metric not in report.metrics:
        return model and label(model)
    value = report[metric]
    figure = f"{short} {number(value) if metric in ('rmse', 'brier') else format(value, '.3f')}"
    return f"{label(model)} ({figure})" if model else figure


def diagonal(ax: Any, meaning: str) -> None:
    if not any(line.get_label() == meaning for line in ax.lines):
        ax.plot([0, 1], [0, 1], label=meaning, **GUIDE)


def plain_ticks(axis: Any, least: float, most: float, extra: tuple[float, ...] = ()) -> None:
    """Marks a logarithmic axis with plain decimals, in place of powers of ten."""
    powers = range(math.floor(math.log10(least)), math.ceil(math.log10(most)) + 1)
    decades = math.log10(most / least)
    steps = (1, 2, 5) if decades < 2 else (1, 3) if decades < 3 else (1,)
    ticks = [step * 10.0**power for power in powers[:: 1 + (decades > 5)] for step in steps]
    ticks = [*extra, *(tick for tick in ticks if least <= tick <= most)]
    axis.set_ticks(ticks, [np.format_float_positional(tick, 12, trim="-") for tick in ticks])
    axis.set_ticks([], minor=True)


def error_bars(
    ax: Any, places: Array, low: Array, high: Array, colour: Any, upright: bool = True
) -> None:
    """Draws each bar between its own ends, since an interval need not hold its estimate."""
    bars = ax.vlines if upright else ax.hlines
    bars(places, low, high, color=colour, linewidth=1.2, alpha=0.6)


def legend(ax: Any, drawn: list[Any], place: str) -> None:
    # Matplotlib calls an artist without a label _child0, and leaves out any name with a leading
    # underscore, so the entries are named afterwards.
    named = [artist for artist in drawn if not re.fullmatch(r"(_child\d+)?", artist.get_label())]
    handles = list(dict.fromkeys([*named, *ax.get_legend_handles_labels()[0]]))
    if handles:
        size = "small" if len(handles) <= 7 else "x-small"
        box = ax.legend(handles, ["label"] * len(handles), fontsize=size, loc=place)
        # However many models it lists, it must not squeeze the axes.
        box.set_in_layout(False)
        for text, handle in zip(box.get_texts(), handles, strict=True):
            text.set_text(handle.get_label())
