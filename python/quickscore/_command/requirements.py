"""The gate: what `--require` asks of the results, and whether they meet it."""

import argparse
import math
import operator
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .._errors import InputError, show
from .._inference.cutoff import REPORTED
from .._meaning.metrics import CELLS, DEFAULTS, metric
from .._meaning.options import USUAL_CONFIDENCE
from .._report.comparison import Comparison
from .._report.cutoff import Cutoff
from .._report.report import Report

TESTS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
EXAMPLE = "'roc_auc>=0.8'"
# It is found for each group, and is not in the table of metrics.
PSI = "psi"
# Of the figures at a cutoff, those that are metrics.
OF_CUTOFF = [name for name in (*CELLS, *REPORTED) if name != "youden"]
MAX_SHOWN = 5


class Requirement(NamedTuple):
    text: str
    metric: str
    # "low" or "high", for an end of the interval.
    end: str | None
    sign: str
    bound: float

    def holds(self, value: float) -> bool:
        """An undefined value meets no requirement."""
        return bool(TESTS[self.sign](value, self.bound))

    def among(self, names: Iterable[str]) -> str | None:
        """Which of these names is the metric's, since it may have several."""
        return next((own for own in names if _identity(own) == _identity(self.metric)), None)

    def shown(self, value: float) -> str:
        """The value as text, with enough digits to tell it from the bound."""
        if math.isnan(value):
            return "undefined"
        side = value < self.bound, value > self.bound
        texts = (f"{value:.{digits}g}" for digits in range(6, 18))
        return next(
            own for own in texts if (float(own) < self.bound, float(own) > self.bound) == side
        )


def _identity(name: str) -> tuple[str, str | None, float | None]:
    found, parameter = metric(name), name.partition("@")[2]
    return found.name, found.average, float(parameter) if parameter else None


def requirement(text: str) -> Requirement:
    """Parses a test such as "roc_auc>=0.8". argparse reports any error as one of usage."""

    def malformed(problem: str) -> argparse.ArgumentTypeError:
        return argparse.ArgumentTypeError(f"{show(text)} {problem}")

    name, *rest = map(str.strip, re.split(r"([<>=!]+)", text.lower()))
    if not rest:
        raise malformed(
            f"has no bound. Put it in quotes, as in {EXAMPLE}, or the shell takes > and <"
        )
    if not name or len(rest) > 2 or rest[0] not in TESTS:
        raise malformed(f"must be a metric, one of >=, >, <= and <, and a number, as in {EXAMPLE}")
    sign, bound = rest
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", bound):
        raise malformed(f"must end with a number such as 0.8, not {show(bound)}")
    name, end = (name, None) if not name.endswith((".low", ".high")) else name.rsplit(".", 1)
    try:
        has_interval = name != PSI and metric(name).interval != "none"
    except InputError as error:
        advice = " The ends of an interval are .low and .high." * bool(re.search(r"\.[a-z]", name))
        raise malformed(f"{error.problem}{advice}".removesuffix(".")) from None
    if end and not has_interval:
        raise malformed(f"asks for an end of an interval, but {name} has none")
    return Requirement(text.strip(), name, end, sign, float(bound))


def provide_for(
    requirements: list[Requirement], given: dict[str, Any], compares: bool, finds_cutoff: bool
) -> None:
    """Adds to the options what the requirements need, or refuses those that could not be tested."""
    for own in requirements:
        problem = None
        if finds_cutoff:
            if own.end or own.metric == PSI or not own.among(OF_CUTOFF):
                problem = f"a cutoff has only {', '.join(OF_CUTOFF)}, and no intervals"
        elif own.metric == PSI:
            problem = None if "reference" in given else "psi needs by= and reference="
        elif compares and metric(own.metric).is_count:
            problem = "models are not compared by counts"
        elif compares and own.among(["positive_rate"]):
            problem = "it is the same for every model"
        elif "metrics" in given:
            given["metrics"] += [] if own.among(map(str.lower, given["metrics"])) else [own.metric]
        elif not own.among(_usual_metrics(given)):
            problem = f"{own.metric} is not among the usual metrics: list it in metrics="
        if problem:
            raise InputError("require", f"has {show(own.text)}, but {problem}")
        if own.end:
            given.setdefault("confidence", USUAL_CONFIDENCE)


def _usual_metrics(given: dict[str, Any]) -> list[str]:
    """The default metrics of every task that the rows may prove to have."""
    stated = "ranking" if "query" in given else given.get("task")
    is_scored = "y_score" in given
    tasks = [stated] if stated in DEFAULTS else ["binary", "multiclass"]
    tasks += ["regression"] * (stated is None and not is_scored)
    names = (name for task in tasks for name in DEFAULTS[task].split())
    return [name for name in names if is_scored or not metric(name).needs_scores]


def scope_note(requirements: list[Requirement], result: object) -> str | None:
    """A note that a comparison's requirements were tested on the differences.

    A bound that was meant for a model's own loss would hold for nearly any difference.
    """
    texts = [own.text for own in requirements if own.metric != PSI]
    if not (texts and isinstance(result, Comparison)):
        return None
    return f"{', '.join(texts)}: tested on each model less {show(next(iter(result.models)))}."


def unmet(requirements: list[Requirement], result: Report | Comparison | Cutoff) -> Iterator[str]:
    """A line for each requirement that does not hold."""
    for own in requirements:
        find = _unstable_groups if own.metric == PSI else _failures
        if failures := list(find(own, result)):
            more = len(failures) - MAX_SHOWN
            found = "; ".join(failures[:MAX_SHOWN] + [f"and {more:,} more"] * (more > 0))
            yield f"{own.text} is not met: {found}"


def _failures(own: Requirement, result: Report | Comparison | Cutoff) -> Iterator[str]:
    subject = f"{own.metric}.{own.end}" if own.end else own.metric
    if not isinstance(result, Comparison):
        values = {subject: _value(own, result)}
    else:
        baseline, *models = result.models
        values = {
            f"{subject} of {show(model)} less {show(baseline)}": _difference(own, result, model)
            for model in models
        }
    for name, value in values.items():
        if value is None:
            yield f"{name} is not among the results: list it in --metrics"
        elif not own.holds(value):
            yield f"{name} is {own.shown(value)}"


def _value(own: Requirement, result: Report | Cutoff) -> float | None:
    names = result if isinstance(result, Report) else OF_CUTOFF
    if (name := own.among(names)) is None:
        return None
    if own.end and isinstance(result, Report):
        return float(result.intervals.get(name, {}).get(own.end, math.nan))
    return result[name]


def _difference(own: Requirement, comparison: Comparison, model: str) -> float | None:
    rows = {row.metric: row for row in comparison.differences if row.model == model}
    name = own.among(rows)
    return None if name is None else float(getattr(rows[name], own.end or "difference"))


def _unstable_groups(own: Requirement, result: Any) -> Iterator[str]:
    reports = result.models if isinstance(result, Comparison) else {None: result}
    for model, report in reports.items():
        subject = PSI if model is None else f"{PSI} of {show(model)}"
        if report.groups is None or PSI not in report.groups.metrics:
            yield f"{subject} is not among the results"
            continue
        for value, *keys in zip(
            report.groups.metrics[PSI], *report.groups.by.values(), strict=True
        ):
            if not own.holds(value):
                yield f"{subject} is {own.shown(float(value))} for {', '.join(map(str, keys))}"
