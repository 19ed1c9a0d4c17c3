"""The order in which metrics are shown."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from .._meaning.metrics import metric
from .grid import Part

if TYPE_CHECKING:
    from .report import Report


class Section(NamedTuple):
    """Metrics that share a table."""

    names: list[str]
    part: Part = Part.SUMMARY
    # The end of the table's title.
    suffix: str = ""


def sections(reports: Iterable[Report]) -> list[Section]:
    """Metrics that were asked for keep their order. Of the default ones, those that need no cutoff
    come first, since the default cutoff says little about a rare class."""
    first, *_ = reports = list(reports)
    names = list(dict.fromkeys(name for report in reports for name in report))
    if first.origin.options.metrics:
        return [Section(names)]
    cut = [name for name in names if metric(name, first.task).input == "predictions"]
    free = [name for name in names if name not in cut]
    # The rate and the mean score describe the rows, and are read side by side.
    free.sort(key=lambda name: name not in ("positive_rate", "mean_score"))
    if free and cut and any(report.threshold is not None for report in reports):
        return [Section(free), Section(cut, Part.CUTOFF, " at the cutoff")]
    return [Section(free + cut)]


def ordered(reports: Iterable[Report]) -> list[str]:
    return [name for section in sections(reports) for name in section.names]
