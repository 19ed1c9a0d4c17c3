"""Which pictures a page shows, and how they are held in it."""

import base64
import io
import itertools
import re
import warnings
from collections.abc import Iterator
from html import escape
from typing import Any, NamedTuple

from .._errors import import_extra
from .drawing import Reports, label
from .grid import Part, name
from .group_plots import main_metric
from .html_tables import paragraph
from .plots import KINDS, can_plot, plot

# Beyond this many, the colours repeat and the legend hides the curves.
MAX_DRAWN_MODELS = 10
# Up to this many models each get the pictures that can show only one.
MAX_SEPARATE_MODELS = 3
SETTINGS = {
    "svg.fonttype": "none",
    "svg.hashsalt": "quickscore",
    "svg.image_inline": True,
    "path.simplify_threshold": 0.3,
}


class Picture(NamedTuple):
    kind: str
    reports: Reports
    metrics: list[str] | None = None
    # Whose it is, if each model has its own.
    model: str | None = None


def pictures(reports: Reports, room: int) -> dict[Part, str]:
    """The markup of each part that has any, in about so many bytes."""
    figures = import_extra("matplotlib.figure", "plot")
    drawn = dict(itertools.islice(reports.items(), MAX_DRAWN_MODELS))
    chosen, found = list(_chosen(drawn)), dict[Part, str]()
    for index, (kind, own, metrics, model) in enumerate(chosen):
        figure = figures.Figure(figsize=(4.4, 3.7), layout="constrained")
        ax = plot(own, kind, figure.add_subplot(), metrics)
        title = ax.get_title().partition("\n")[0]
        if model is not None:
            ax.set_title(f"{ax.get_title()}\n{label(model)}")
            title += f": {name(model)}"
        address = _data_address(figure, room // (len(chosen) - index))
        room -= len(address)
        part = KINDS[kind].part
        found[part] = found.get(part, "") + f'<img alt="{escape(title)}" src="{address}">'
    if found and len(drawn) < len(reports):
        found[min(found)] += paragraph(f"The pictures show the first {len(drawn)} models.")
    return found


def _chosen(reports: Reports) -> Iterator[Picture]:
    for kind in KINDS:
        if kind == "groups" and can_plot(reports, kind):
            yield from (Picture(kind, reports, own) for own in _metrics_by_group(reports))
        elif can_plot(reports, kind):
            yield Picture(kind, reports)
        elif KINDS[kind].is_of_one and len(reports) <= MAX_SEPARATE_MODELS:
            for model, report in reports.items():
                if can_plot({"": report}, kind):
                    yield Picture(kind, {"": report}, model=model)


def _metrics_by_group(reports: Reports) -> Iterator[list[str]]:
    """Yields the metrics of each plot by group: the main one, the rate and mean score, and psi."""
    yield [main := main_metric(reports)]
    first, *others = reports.values()
    level = ["positive_rate", "mean_score"]
    has_level = not others and set(level) <= set(first) - {main}
    # A probability that is low for the positives is no forecast of their rate.
    if (
        has_level
        and first.scale
        and not first.scale.is_low
        and first.drawable.calibration is not None
    ):
        yield level
    if all(report.groups and "psi" in report.groups.metrics for report in reports.values()):
        yield ["psi"]


def _data_address(figure: Any, room: int) -> str:
    """The figure as a data URL, in about `room` bytes.

    It is an SVG, so that the browser can set text in any script. If the picture is too busy for
    that, it is the finest PNG that fits.
    """
    for form, dpi in ("svg", 150), ("png", 150), ("png", 100), ("png", 70), ("png", 40):
        file = io.BytesIO()
        # Without a time in it, the same report gives the same picture.
        metadata = {"Date": None} if form == "svg" else None
        with import_extra("matplotlib", "plot").rc_context(SETTINGS), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            figure.savefig(file, format=form, dpi=dpi, metadata=metadata)
        data = base64.b64encode(_trimmed(file.getvalue()) if form == "svg" else file.getvalue())
        if len(data) <= room:
            break
    return f"data:image/{'svg+xml' if form == 'svg' else form};base64,{data.decode()}"


def _trimmed(svg: bytes) -> bytes:
    """Cuts the coordinates to a hundredth of a point, which is still finer than any printer."""
    return re.sub(
        rb'<path d="[^"]*"', lambda path: re.sub(rb"(\.\d\d)\d+| (?=\n)", rb"\1", path[0]), svg
    )
