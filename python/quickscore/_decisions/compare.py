"""`compare`: several models on the same rows."""

import dataclasses
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

import numpy as np

from .. import _core
from .._batch.evaluate import gather, plan_reading
from .._batch.figures import arrange_classes
from .._batch.metrics import CELLS
from .._batch.options import DEFAULT_MEMORY, Options
from .._batch.ranges import Piece
from .._batch.state import State
from .._errors import InputError, InputTypeError
from .._report.comparison import Comparison, Difference
from .._report.progress import Progress
from .._report.report import Report
from .._sources.batch import Batch, argument_name
from .._sources.missing import library
from .._sources.tables import slots_of
from .._types import Array, ArrayLike, Label
from . import methods
from .bootstrap import resample
from .intervals import FEWEST_UNITS, why_no_rows

Test = tuple[float, float, float]
UNTESTED = math.nan, math.nan, math.nan


def compare(
    data: Any = None,
    *,
    y_true: ArrayLike,
    y_score: Iterable[ArrayLike] | Mapping[str, ArrayLike] | None = None,
    y_pred: Iterable[ArrayLike] | Mapping[str, ArrayLike] | None = None,
    sample_weight: ArrayLike | None = None,
    by: ArrayLike | None = None,
    cluster: ArrayLike | None = None,
    metrics: Iterable[str] | None = None,
    task: Literal["classification", "regression"] | None = None,
    threshold: float | None = None,
    pos_label: Label | None = None,
    labels: ArrayLike | None = None,
    missing: Literal["raise", "drop"] = "raise",
    confidence: float = 0.95,
    resamples: int = 1000,
    seed: int = 0,
    tables: Iterable[str] = (),
    bins: int = 10,
    memory_limit: int | str = DEFAULT_MEMORY,
    spill_dir: str | os.PathLike[str] | None = None,
    progress: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
) -> Comparison:
    """Scores several models on the same rows, and tests each against the first.

    `y_score` or `y_pred` lists the models' columns, or maps their names to columns or arrays. The
    other arguments are those of `evaluate`.

    >>> old, new = [0.4, 0.3, 0.6, 0.7], [0.1, 0.8, 0.2, 0.7]
    >>> found = compare(y_true=[0, 1, 0, 1], y_score={"old": old, "new": new}, metrics=["roc_auc"])
    >>> found.differences[0].difference
    0.5
    """
    options = Options.checked(locals())
    if options.confidence is None:
        raise InputError("confidence", "must be a level such as 0.95")
    if (y_score is None) == (y_pred is None):
        raise InputError("y_score", "or y_pred= must list the models, but not both")
    role, models = (
        ("y_score", _named(y_score, "y_score"))
        if y_pred is None
        else ("y_pred", _named(y_pred, "y_pred"))
    )
    wanted = slots_of(
        data is not None, y_true=y_true, sample_weight=sample_weight, by=by, cluster=cluster
    )
    wanted |= {(role, name): column for name, column in models.items()}
    if any(library(values) == "dask" for values in (data, *wanted.values())):
        raise InputTypeError(
            "data", "is on Dask, but paired tests need all rows in one place: use .compute()"
        )

    def share(batch: Batch) -> Iterator[Batch]:
        shared = {slot: column for slot, column in batch.columns.items() if slot[0] != role}
        for name in models:
            own = argument_name((role, name))
            names = {**batch.names, role: batch.names.get(own, own)}
            yield dataclasses.replace(
                batch, columns=shared | {(role, None): batch.columns[role, name]}, names=names
            )

    each = dataclasses.replace(options, memory_limit=max(1, options.memory_limit // len(models)))
    with Progress(progress) as bar:
        states = gather(
            data,
            wanted,
            each,
            plan_reading(options, wanted, encoding, separator, decimal),
            bar,
            len(models),
            share,
        )
    return _compared(dict(zip(models, states, strict=True)), options.confidence)


def _named(models: Any, role: str) -> dict[str, Any]:
    if not isinstance(models, Mapping | list | tuple):
        raise InputTypeError(
            role, "must be a list of the models' columns, or a dict by their names"
        )
    if isinstance(models, Mapping):
        pairs = [(str(name), column) for name, column in models.items()]
    else:
        names = (
            column if isinstance(column, str | int) else getattr(column, "name", None)
            for column in models
        )
        pairs = [
            (f"model {index + 1}" if name in (None, "") else str(name), models[index])
            for index, name in enumerate(names)
        ]
    if len(pairs) < 2 or len(dict(pairs)) < len(pairs):
        raise InputError(role, "must list two or more models with different names")
    return dict(pairs)


class Model:
    """One model's report and rows."""

    def __init__(self, state: State) -> None:
        self.report: Report = state.report()
        assert state.summary is not None
        self.summary, self.kept = state.summary, state.kept
        self.rows: Piece = (self.kept and self.kept.columns()) or {}
        self._resampled: dict[str, Array] = {}
        self._placements: Array | None = None

    def resampled(self, name: str, names: list[str]) -> Array:
        """One metric in each resample. All `names` are found together on the first call."""
        if not self._resampled:
            values, units = next(
                resample(self.rows, self.summary, arrange_classes(self.summary), names, False)
            )
            self._resampled = {
                key: np.where(units >= FEWEST_UNITS, found[0], np.nan)
                for key, found in values.items()
            }
        return self._resampled[name]

    def placements(self) -> Array:
        if self._placements is None:
            self._placements = _core.placements(self.rows["truth"], self.rows["scores"])
        return self._placements


def _compared(states: dict[str, State], confidence: float) -> Comparison:
    models = {name: Model(state) for name, state in states.items()}
    (first, baseline), *others = models.items()
    if len({model.report.task == "regression" for model in models.values()}) > 1:
        raise InputError(
            "y_pred",
            "holds floats for one model and class labels for another: say which with task=",
        )
    shared = [
        name
        for name in baseline.report
        if all(name in model.report.metrics for model in models.values())
    ]
    chosen = {name: _method(name, baseline) for name in shared if name not in CELLS}
    resampled = [name for name, method in chosen.items() if method == "bootstrap"]
    notes, differences = [], []
    if unshared := sorted(
        {name for model in models.values() for name in model.report} - set(shared)
    ):
        notes.append(f"Not compared, since not every model has them: {', '.join(unshared)}.")
    if not baseline.rows:
        notes.append(f"There is no paired test: {why_no_rows(baseline.kept)} for each model.")
    for label, model in others:
        for name, method in chosen.items():
            difference, test = model.report[name] - baseline.report[name], UNTESTED
            if model.rows and baseline.rows and method and not math.isnan(difference):
                if method == "bootstrap":
                    test = _bootstrap(
                        model.resampled(name, resampled) - baseline.resampled(name, resampled),
                        confidence,
                    )
                elif method == "delong":
                    test = _delong(
                        model, baseline, difference, 2 if name == "gini" else 1, confidence
                    )
                else:
                    test = _mcnemar(model, baseline, confidence)
                if math.isnan(test[0]):
                    notes.append(f"Too few rows to test the difference in {name}.")
            differences.append(Difference(label, first, name, difference, *test, method))
    if "max_error" in chosen:
        notes.append(
            "max_error is not tested, since no resample can exceed the largest error seen."
        )
    return Comparison(
        {name: model.report for name, model in models.items()},
        differences,
        confidence,
        list(dict.fromkeys(notes)),
    )


def _method(name: str, model: Model) -> str | None:
    method = methods.interval_method(name, model.summary.plan)
    if method == "wilson":
        return "mcnemar" if name == "accuracy" else "bootstrap"
    return method


def _delong(
    model: Model, baseline: Model, difference: float, scale: float, confidence: float
) -> Test:
    flags = baseline.rows["truth"]
    positives = int(np.count_nonzero(flags))
    rows = np.array([len(flags) - positives, positives])
    if rows.min() < 2:
        return UNTESTED
    # Each class's placements have the AUC for their mean.
    terms = [("squared_error", difference / scale)]
    squares = _core.sum_terms(terms, model.placements(), baseline.placements(), None, (flags, 2))[0]
    deviation = scale * math.sqrt((squares / (rows * (rows - 1.0))).sum())
    half = methods.normal_quantile(confidence) * deviation
    return difference - half, difference + half, methods.normal_p_value(difference, deviation)


def _mcnemar(model: Model, baseline: Model, confidence: float) -> Test:
    before, after = (side.rows["truth"] == side.rows["predicted"] for side in (baseline, model))
    gained, lost = int(np.count_nonzero(after > before)), int(np.count_nonzero(after < before))
    return *methods.paired_share_interval(
        gained, lost, len(before), confidence
    ), methods.mcnemar_p_value(gained, lost)


def _bootstrap(differences: Array, confidence: float) -> Test:
    low, high = (float(end[0]) for end in methods.percentiles(differences[None], confidence))
    return UNTESTED if math.isnan(low) else (low, high, methods.bootstrap_p_value(differences))
