"""What a page says of where its figures came from."""

import datetime
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from .. import _core
from .._errors import printable
from .differences import group_name
from .digits import percent
from .grid import name

if TYPE_CHECKING:
    from .report import Report

LISTED = 12
OF_MODELS = {"y_score": "Scores", "y_pred": "Predictions"}
OF_ROWS = {
    "sample_weight": "Weights",
    "count": "Counts",
    "by": "Groups",
    "cluster": "Clusters",
    "query": "Queries",
}


def default_title(reports: dict[str, Report]) -> str:
    files = next(iter(reports.values())).files
    title = "Model comparison" if len(reports) > 1 else "Model evaluation"
    return f"{title}: {_short(files.paths)[0]}" if len(files.paths) == 1 else title


def facts(reports: dict[str, Report]) -> list[tuple[str, str]]:
    """The heading and text of each fact. `reports` is by model, whose name is empty if alone."""
    first = next(iter(reports.values()))
    (options, roles, _), files = first.origin, first.files
    found = []
    if files.paths:
        listed = _listed(_short(files.paths), files.read)
        # Only the sheet of the last file is known.
        if files.read == 1 and (sheet := first.origin.names.get("sheet")):
            listed += f", {sheet}"
        found.append(("File" + "s" * (files.read > 1), listed))
    found.append(("Truth", _columns(first, "y_true")))
    for model, report in list(reports.items())[:LISTED]:
        for role in filter(roles.__contains__, OF_MODELS):
            noun = OF_MODELS[role]
            if role == "y_score" and report.origin.options.score_type == "logit":
                noun = "Logits"
            if len(reports) == 1:
                found.append((noun, _columns(report, role)))
            else:
                found.append((f"{noun} of {name(model)}", _columns(report, role, model)))
    for role, noun in OF_ROWS.items():
        if role in roles or role == "sample_weight":
            found.append((noun, _columns(first, role) if role in roles else "none"))
    if options.reference:
        found.append(("Reference group", group_name(options.reference)))
    if options.confidence:
        resampling = f"{options.resamples:,} resamples with seed {options.seed}"
        found.append(
            ("Intervals", f"{percent(options.confidence)}; any bootstrap has {resampling}")
        )
    written = f"{datetime.date.today()} by quickscore {_core.__version__}"
    return [*found, ("Written", written)]


def without_folders(notes: list[str], report: Report) -> list[str]:
    """The notes with the paths of skipped files shortened, as they are elsewhere on the page."""
    skipped = report.files.skipped
    short = dict(zip(skipped, _short([*skipped, *report.files.paths]), strict=False))

    def shortened(note: str) -> str:
        for path in sorted(short, key=len, reverse=True):
            note = note.replace(printable(path), short[path])
        return note

    return list(map(shortened, notes))


def _columns(report: Report, role: str, model: str | None = None) -> str:
    """Names the columns that were given for a role, or for one model's part in it.

    A role may have several, under arguments such as "by['month']" or "y_score[('new', 'cat')]".
    """
    if model is None:
        whole, start = role, f"{role}["
    else:
        whole, start = f"{role}[{model!r}]", f"{role}[({model!r}, "
    described = [
        column.split(" ", 1)
        for argument, column in report.origin.names.items()
        if argument == whole or argument.startswith(start)
    ]
    if not described:
        return "an array"
    kind, names = described[0][0], [own for _, own in described]
    return f"{kind}{'s' * (len(names) > 1)} {_listed(names, len(names))}"


def _listed(names: list[str], total: int) -> str:
    shown = names[:LISTED]
    return ", ".join(shown) + f" and {total - len(shown):,} more" * (total > len(shown))


def _short(paths: Sequence[str]) -> list[str]:
    """The paths, relative to their common folder.

    A page gets passed on, so if they would name the user's home folder, only base names are shown.
    """
    # A path with control characters comes in quotes.
    files = [Path(os.path.abspath(path.strip("'\""))) for path in paths]
    folders = set.intersection(*(set(file.parents) for file in files)) if files else set()
    folders -= set(Path(os.path.expanduser("~")).parents)
    common = max(folders, key=lambda folder: len(folder.parts), default=None)
    return [name(file.relative_to(common).as_posix() if common else file.name) for file in files]
