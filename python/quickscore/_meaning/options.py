"""The options of `evaluate` and `Evaluator`, checked once."""

import functools
import itertools
import math
import os
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._errors import InputError, near_matches, show
from .._input.labels import read_label_list
from .classes import require_distinct
from .metrics import metric
from .task import Task

DEFAULT_MEMORY = "1GiB"
TABLES = ("gains", "calibration", "classes", "queries")
USUAL_BINS = 10
MAX_BINS = 200
USUAL_CONFIDENCE = 0.95
MAX_RESAMPLES = 100_000
# An option of one of these types cannot change, so the result of checking it may be cached.
IMMUTABLE = frozenset({type(None), str, tuple})

# Takes an option's name and the value given, and returns the value in its stored form.
type Check = Callable[[str, Any], Any]


@dataclass(frozen=True, eq=False)
class Options:
    metrics: tuple[str, ...] | None = None
    task: str | None = None
    threshold: float | None = None
    score_type: str | None = None
    positive_when: str | None = None
    pos_label: Any = None
    labels: tuple[Any, ...] | None = None
    ignore: Any = None
    class_axis: int | None = None
    missing: str = "raise"
    confidence: float | None = None
    resamples: int = 1000
    seed: int = 0
    tables: tuple[str, ...] = ()
    # The number of bins, or the edges of the calibration bins.
    bins: int | tuple[float, ...] = 10
    memory_limit: int = 2**30
    spill_dir: str | None = None
    auc_interval: str = "score"
    binning: str = "uniform"
    # A key for each column of `by`.
    reference: tuple[Any, ...] | None = None
    date_format: str | None = None

    @property
    def edges(self) -> tuple[float, ...] | None:
        return None if isinstance(self.bins, int) else self.bins

    @property
    def quantiles(self) -> int:
        """The number of bins of equal weight. It is the default if `bins` lists edges."""
        return self.bins if isinstance(self.bins, int) else USUAL_BINS

    @classmethod
    def checked(cls, given: dict[str, Any]) -> Options:
        """The options among a function's arguments, checked. Other arguments are ignored."""
        return checked_options(*map(given.get, CHECKS, DEFAULTS, strict=True))

    def differences(self, other: Options) -> list[str]:
        """The names of the options that differ in a way that keeps two states from merging."""

        def value(options: Options, name: str) -> object:
            found = getattr(options, name)
            return set(found) if name in ("metrics", "tables") and found else found

        free = ("memory_limit", "spill_dir", "missing", "task", "seed", "resamples")
        return [
            name for name in CHECKS if name not in free and value(self, name) != value(other, name)
        ]


def checked_options(
    metrics: Any, labels: Any, tables: Any, spill_dir: Any, *scalars: Any
) -> Options:
    """Checks every option, given in the order of `CHECKS`.

    The result is cached where the values are immutable, since the checks would take much of a small
    call's time.
    """
    metrics = tuple(metrics) if type(metrics) is list else metrics
    if (
        labels is None
        and type(metrics) in IMMUTABLE
        and type(tables) in IMMUTABLE
        and type(spill_dir) in IMMUTABLE
    ):
        try:
            return _checked_once(metrics, labels, tables, spill_dir, *scalars)
        except TypeError:
            pass  # A value such as a list of edges cannot be a key of the cache.
    return _checked(metrics, labels, tables, spill_dir, *scalars)


def _checked(*values: Any) -> Options:
    plain = (value.item() if isinstance(value, np.generic) else value for value in values)
    options = Options(
        **{name: CHECKS[name](name, own) for name, own in zip(CHECKS, plain, strict=True)}
    )
    if options.reference and options.confidence is None:
        options = replace(options, confidence=USUAL_CONFIDENCE)
    for name in "resamples", "seed", "auc_interval":
        if options.confidence is None and getattr(options, name) != getattr(Options, name):
            raise InputError(name, "only affects intervals, so it needs confidence=")
    if options.binning == "quantile" and options.edges:
        raise InputError("binning", "is quantile, but bins= lists the edges: give only one of them")
    if options.binning == "quantile" and "calibration" not in options.tables:
        raise InputError("binning", 'applies only to tables="calibration"')
    return options


_checked_once = functools.lru_cache(64, typed=True)(_checked)


@functools.lru_cache(64)
def stated_task(options: Options, roles: frozenset[str]) -> Task | None:
    """The task, if it is settled before any row is read. Refuses options that would do nothing."""
    if not roles & {"y_pred", "y_score"}:
        raise InputError("y_score", "or y_pred= is needed, to have something to score")
    if options.reference and "by" not in roles:
        raise InputError("reference", "names one of the groups, so it needs by=")
    if "query" in roles:
        _check_ranking(options, roles)
        return "ranking"
    if "queries" in options.tables:
        raise InputError("tables", "has queries, which needs query=")
    for_classes = [
        name for name in ("pos_label", "labels", "ignore") if getattr(options, name) is not None
    ]
    for_classes += ["y_score"] * ("y_score" in roles)
    own_tasks = {name: _task_of(name) for name in options.metrics or ()}
    for name, own in own_tasks.items():
        if own == "ranking":
            problem = f"has {name}, which ranks within queries: name them with query="
            raise InputError("metrics", problem)
    task: Any = options.task or ("multilabel" if "multilabel" in own_tasks.values() else None)
    for name, own in own_tasks.items():
        if (task, own) == ("multilabel", "classification"):
            metric(name, task)  # This refuses a metric that has no multilabel form.
        elif own != (task := task or own):
            raise InputError("metrics", f"has {name}, which is not for {task}")
        if metric(name).needs_scores and "y_score" not in roles:
            raise InputError("metrics", f"has {name}, which needs y_score=")
    if task == "regression" and for_classes:
        raise InputError(for_classes[0], "is for classification, not for regression")
    if task == "multilabel" and options.pos_label is not None:
        raise InputError("pos_label", "is not for multilabel rows, in which 1 is positive")
    if options.ignore is not None and is_graded(options):
        raise InputError("ignore", "is for labels, not for the relevances of a gain")
    has_class_axis = "y_score" in roles or task in ("multilabel", "regression")
    if options.class_axis is not None and not has_class_axis:
        raise InputError(
            "class_axis", 'applies only to y_score=, or with task="multilabel" or "regression"'
        )
    for name in "score_type", "positive_when", "threshold":
        if getattr(options, name) is not None and "y_score" not in roles:
            raise InputError(name, "applies only to y_score=")
    if options.threshold is not None and "y_pred" in roles:
        raise InputError("threshold", "applies only to y_score= without y_pred=")
    if "cluster" in roles and options.confidence is None:
        raise InputError("cluster", "only affects intervals, so it needs confidence=")
    return task or ("classification" if for_classes else None)


def _check_ranking(options: Options, roles: frozenset[str]) -> None:
    if "y_pred" in roles:
        raise InputError("y_pred", "cannot rank the rows of query=: give the scores as y_score=")
    if "cluster" in roles:
        raise InputError("cluster", "cannot be combined with query=, whose queries are resampled")
    if "count" in roles:
        raise InputError("count", "cannot be combined with query=: repeat such rows")
    for name in "task", "threshold", "pos_label", "labels", "ignore", "class_axis", "bins":
        if getattr(options, name) != getattr(Options, name):
            raise InputError(name, "has no meaning beside query=, where the truth is a relevance")
    if others := set(options.tables) - {"queries"}:
        raise InputError("tables", f"has {min(others)}, which has no meaning beside query=")
    for name in options.metrics or ():
        metric(name, "ranking")


def _task_of(name: str) -> Task:
    if (own := metric(name).input) in ("amounts", "queries"):
        return "regression" if own == "amounts" else "ranking"
    return "multilabel" if metric(name).classes == "multilabel" else "classification"


def is_graded(options: Options) -> bool:
    """Whether a multilabel truth may be any numbers, since every metric is a gain."""
    return {metric(name).input for name in options.metrics or ()} == {"relevance"}


def _names(option: str, given: Any, check: Callable[[str], object]) -> tuple[str, ...]:
    if not isinstance(given, Iterable):
        raise InputError(option, f"must be a list of names, not {show(given)}")
    listed = given.split(",") if isinstance(given, str) else given
    names = tuple(dict.fromkeys(str(name).strip().lower() for name in listed))
    for name in names:
        check(name)
    return names


def _metrics(option: str, given: Any) -> tuple[str, ...] | None:
    if given is None:
        return None
    if names := _names(option, given, metric):
        return names
    raise InputError(option, "is empty")


def _table(name: str) -> None:
    if name not in TABLES:
        offer = near_matches(name, TABLES)
        raise InputError("tables", f"has the unknown name {show(name)}. {offer}")


def _choice(*choices: str | None) -> Check:
    def check(option: str, given: Any) -> Any:
        if not isinstance(given, str | None) or given not in choices:
            raise InputError(
                option,
                f"must be {' or '.join(repr(choice) for choice in choices if choice)}, not "
                f"{show(given)}",
            )
        return given

    return check


def _number(
    kind: type, accepts: Callable[[Any], bool], description: str, optional: bool = False
) -> Check:
    def check(option: str, given: Any) -> Any:
        if not (optional and given is None) and not (isinstance(given, kind) and accepts(given)):
            raise InputError(option, f"must be {description}, not {show(given)}")
        return _builtin(given)

    return check


def _label(option: str, given: Any) -> Any:
    if not isinstance(given, str | Real | None) or given != given:
        raise InputError(option, f"must be a number, a bool or text, not {show(given)}")
    return _builtin(given)


def _builtin(value: Any) -> Any:
    """The value in a builtin type, so that no pickle depends on a fraction, an enum or the like."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bool | None):
        return value
    return int(value) if isinstance(value, Integral) else float(value) + 0.0


def _folder(option: str, given: Any) -> str | None:
    if not isinstance(given, str | bytes | os.PathLike | None):
        raise InputError(option, f"must be the path of a folder, not {show(given)}")
    return None if given is None else os.fsdecode(given)


def _labels(option: str, given: Any) -> tuple[Any, ...] | None:
    if given is None:
        return None
    is_mixed = isinstance(given, list | tuple) and {*map(type, given)} == {int, str}
    labels = tuple(given if is_mixed else read_label_list(given))
    if not labels:
        raise InputError(option, "is empty")
    require_distinct(labels, option)
    return labels


def _bins(option: str, given: Any) -> int | tuple[float, ...]:
    if isinstance(given, Integral) and 1 <= int(given) <= MAX_BINS:
        return int(given)
    edges: Any = list(given) if isinstance(given, Iterable) and getattr(given, "ndim", True) else []
    if not 2 <= len(edges) <= MAX_BINS + 1 or not all(isinstance(edge, Real) for edge in edges):
        problem = f"must be from 1 to {MAX_BINS}, or list the edges of that many"
        raise InputError(option, f"{problem}, not {show(given)}")
    if (edges[0], edges[-1]) != (0, 1) or not all(a < b for a, b in itertools.pairwise(edges)):
        problem = "must rise from 0 to 1, so that every probability has a bin"
        raise InputError(option, f"has edges, which {problem}")
    return tuple(map(float, edges))


def _reference(option: str, given: Any) -> tuple[Any, ...] | None:
    """A key such as a date is kept as its text, which any pickle can hold."""
    keys = given if isinstance(given, list | tuple) else [given]
    if not keys:
        raise InputError(option, "is empty")
    plain = (key.item() if isinstance(key, np.number | np.bool_) else key for key in keys)
    kept = (_builtin(key) if isinstance(key, str | Real | None) else str(key) for key in plain)
    return None if given is None else tuple(kept)


def _text(option: str, given: Any) -> str | None:
    if given is not None and not (isinstance(given, str) and given):
        raise InputError(option, f"must be text, not {show(given)}")
    return _builtin(given)  # type: ignore[no-any-return]


def _bytes(option: str, given: Any) -> int:
    size = given
    if isinstance(given, str) and (
        found := re.fullmatch(r"(\d+\.?\d*) ?([kmgt]?)(i?)b?", given.strip().lower())
    ):
        number, prefix, binary = found.groups()
        size = float(number) * (1024 if binary else 1000) ** (
            "kmgt".find(prefix) + 1 if prefix else 0
        )
    if not isinstance(size, int | float) or not 1 <= size < math.inf:
        raise InputError(
            option, f"must be a number of bytes or a size such as '512MiB', not {show(given)}"
        )
    return int(size)


CHECKS: dict[str, Check] = {
    "metrics": _metrics,
    "labels": _labels,
    "tables": lambda option, given: _names(option, () if given is None else given, _table),
    "spill_dir": _folder,
    "task": _choice("classification", "multilabel", "regression", None),
    "threshold": _number(
        Real,
        lambda value: abs(value) <= sys.float_info.max or abs(value) == math.inf,
        "a number",
        optional=True,
    ),
    "score_type": _choice("logit", "raw", None),
    "positive_when": _choice("high", "low", None),
    "pos_label": _label,
    "ignore": _label,
    "class_axis": _number(
        Integral, lambda value: not isinstance(value, bool), "the number of an axis", optional=True
    ),
    "missing": _choice("raise", "drop"),
    "confidence": _number(
        Real, lambda value: 0 < value < 1, "between 0 and 1, such as 0.95", optional=True
    ),
    "resamples": _number(
        Integral, lambda value: 2 <= value <= MAX_RESAMPLES, f"from 2 to {MAX_RESAMPLES:,}"
    ),
    "seed": _number(Integral, lambda value: 0 <= value < 2**64, "a whole number from 0"),
    "bins": _bins,
    "memory_limit": _bytes,
    "auc_interval": _choice("score", "delong"),
    "binning": _choice("uniform", "quantile"),
    "reference": _reference,
    "date_format": _text,
}
DEFAULTS = [getattr(Options, name) for name in CHECKS]
