"""`compare`: several models on the same rows."""

import dataclasses
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, Literal

import numpy as np

from .. import _core
from .._batch.evaluate import gather, plan_reading
from .._batch.figures import arrange_classes
from .._batch.kept import KeptRows
from .._batch.metrics import CELLS
from .._batch.options import DEFAULT_MEMORY, Options
from .._batch.plan import Plan
from .._batch.rows import rising
from .._batch.state import State, share_evidence
from .._errors import InputError, InputTypeError, near_matches, show
from .._report.comparison import Comparison, Difference
from .._report.progress import Progress
from .._report.report import Report
from .._sources.batch import Batch, Slot, argument_name
from .._sources.tables import is_on_dask, slots_of
from .._types import Array, ArrayLike, Label
from . import methods
from .bootstrap import ECE_NOISE, resample
from .intervals import FEWEST_UNITS, TOO_FEW, bootstrap_cautions, why_no_rows

# The two ends of an interval, and a p-value.
Test = tuple[float, float, float]
PER_MODEL = "score_type", "positive_when"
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
    score_type: Literal["logit", "raw"] | Mapping[str, str | None] | None = None,
    positive_when: Literal["high", "low"] | Mapping[str, str | None] | None = None,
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

    `y_score` or `y_pred` lists the models' columns, or maps their names to columns or arrays. With
    more than two classes, a model's scores are a matrix or a dict by class. The other arguments are
    those of `evaluate`; `score_type` and `positive_when` may also be dicts by model.

    >>> old, new = [0.4, 0.3, 0.6, 0.7], [0.1, 0.8, 0.2, 0.7]
    >>> found = compare(y_true=[0, 1, 0, 1], y_score={"old": old, "new": new}, metrics=["roc_auc"])
    >>> found.differences[0].difference
    0.5
    """
    given = dict(locals())
    by_model = {name: given.pop(name) for name in PER_MODEL if isinstance(given[name], Mapping)}
    options = Options.checked(given)
    if options.confidence is None:
        raise InputError("confidence", "must be a level such as 0.95")
    if (y_score is None) == (y_pred is None):
        raise InputError("y_score", "or y_pred= must list the models, but not both")
    role = "y_score" if y_pred is None else "y_pred"
    models = _named(y_score if y_pred is None else y_pred, role, data is not None)
    wanted = slots_of(
        data is not None, y_true=y_true, sample_weight=sample_weight, by=by, cluster=cluster
    )
    # For each model, where its columns stand in its own batch and in the batch of all models.
    places: list[dict[Slot, Slot]] = []
    for name, model in models.items():
        columns = slots_of(data is not None, y_true=y_true, **{role: model})
        own = {slot: column for slot, column in columns.items() if slot[0] == role}
        if not own:
            raise InputError(argument_name((role, name)), "has no predictions")
        places.append({slot: (role, name if slot[1] is None else (name, slot[1])) for slot in own})
        wanted |= {places[-1][slot]: column for slot, column in own.items()}
    if is_on_dask(data, wanted):
        raise InputTypeError(
            "data", "is on Dask, but paired tests need all rows in one place: use .compute()"
        )

    def share(batch: Batch) -> Iterator[Batch]:
        shared = {slot: column for slot, column in batch.columns.items() if slot[0] != role}
        for place in places:
            columns, names = dict(shared), dict(batch.names)
            for slot, source in place.items():
                argument = argument_name(source)
                columns[slot] = batch.columns[source]
                names[argument_name(slot)] = batch.names.get(argument, argument)
            yield dataclasses.replace(batch, columns=columns, names=names)

    for option, choices in by_model.items():
        for name in choices.keys() - models.keys():
            raise InputError(
                option, f"has no model {show(name)}. {near_matches(str(name), models)}"
            )
    given["memory_limit"] = max(1, options.memory_limit // len(models))
    each = [
        Options.checked(given | {option: choices.get(name) for option, choices in by_model.items()})
        for name in models
    ]
    reading = plan_reading(options, wanted, encoding, separator, decimal)
    with Progress(progress) as bar:
        states = gather(data, wanted, each, reading, bar, share)
    share_evidence(states)
    return _compared(dict(zip(models, map(Model, states), strict=True)), options)


def _named(models: Any, role: str, has_table: bool) -> dict[str, Any]:
    """Each model's column or array, by its name."""
    if isinstance(models, Mapping):
        pairs = [(str(name), column) for name, column in models.items()]
    else:
        is_list = isinstance(models, Iterable) and not isinstance(models, str)
        is_table = len(getattr(models, "shape", ())) > 1
        pairs = []
        for number, column in enumerate(models if is_list and not is_table else [None], 1):
            is_name = isinstance(column, str) or (has_table and isinstance(column, int))
            if not is_name and (column is None or np.isscalar(column)):
                raise InputTypeError(
                    role, "must be a list of the models' columns, or a dict by their names"
                )
            name = column if is_name else getattr(column, "name", None)
            pairs.append((f"model {number}" if name in (None, "") else str(name), column))
    if len(pairs) < 2 or len(dict(pairs)) < len(pairs):
        raise InputError(role, "must list two or more models with different names")
    return dict(pairs)


class Model:
    """One model's report, and its rows if they fitted in memory."""

    def __init__(self, state: State) -> None:
        self.report: Report = state.report()
        assert state.summary is not None
        self.summary, self.kept = state.summary, state.kept
        self.rows: KeptRows = (self.kept and self.kept.columns()) or {}
        self.methods = {
            name: _method(name, self.summary.plan) for name in self.report if name not in CELLS
        }

    @cached_property
    def resampled(self) -> tuple[dict[str, Array], Array]:
        """The metrics in each resample, and how many rows or clusters were drawn."""
        names = [name for name, method in self.methods.items() if method == "bootstrap"]
        return next(
            resample(self.rows, self.summary, arrange_classes(self.summary, []), names, False)
        )

    @cached_property
    def placements(self) -> Array:
        return _core.placements(self.rows["truth"], rising(self.summary.plan, self.rows["scores"]))

    def predicts_as(self, other: "Model") -> bool:
        ours, theirs = (
            (side.classes.keys, side.plan.scale) for side in (self.summary, other.summary)
        )
        return ours == theirs and all(
            np.array_equal(self.rows[column], other.rows[column])
            for column in ("predicted", "scores")
            if column in self.rows
        )


def _method(name: str, plan: Plan) -> str | None:
    method = methods.interval_method(name, plan)
    if method == "wilson":
        return "mcnemar" if name == "accuracy" else "bootstrap"
    return method


def _compared(models: dict[str, Model], options: Options) -> Comparison:
    assert options.confidence is not None
    (first, baseline), *others = models.items()
    reports = {name: model.report for name, model in models.items()}
    shared = {
        name: method
        for name, method in baseline.methods.items()
        if all(name in model.methods for model in models.values())
    }
    notes, differences = [], []
    if unshared := {name for model in models.values() for name in model.methods} - set(shared):
        notes.append(
            f"Not compared, since not every model has them: {', '.join(sorted(unshared))}."
        )
    has_rows = all(model.rows for model in models.values())
    if not has_rows:
        notes.append(f"There is no paired test: {why_no_rows(baseline.kept, len(models))}.")
    for label, model in others:
        for name, method in shared.items():
            difference, test = model.report[name] - baseline.report[name], UNTESTED
            if has_rows and math.isfinite(difference):
                if method:
                    test = TESTS[method](model, baseline, name, options.confidence)
                if math.isnan(test[0]) and model.predicts_as(baseline):
                    test = 0.0, 0.0, 1.0
            differences.append(Difference(label, first, name, difference, *test, method))
    if has_rows:
        notes += _doubts(differences)
        if "resampled" in vars(baseline):
            notes += bootstrap_cautions(baseline.resampled[1], options)
    return Comparison(reports, differences, options.confidence, notes)


def _doubts(differences: list[Difference]) -> list[str]:
    """Notes on tests that could not be made, or that found no variation to judge by."""

    def names(rows: Iterable[Difference]) -> str:
        return ", ".join(dict.fromkeys(row.metric for row in rows))

    untested = [row for row in differences if math.isnan(row.low) and math.isfinite(row.difference)]
    notes = [
        f"Too few rows to test the difference in {lacking}: {reason}."
        for method, reason in TOO_FEW.items()
        if (lacking := names(row for row in untested if row.method == method))
    ]
    if any(row.method is None for row in untested):
        notes.append(
            "max_error is not tested, since no resample can exceed the largest error seen."
        )
    if flat := names(row for row in differences if row.low == row.high != 0):
        notes.append(
            f"The difference in {flat} shows no variation in these rows, so its interval has no "
            "width and its p-value overstates the evidence."
        )
    return notes


def _delong(model: Model, baseline: Model, name: str, confidence: float) -> Test:
    flags = baseline.rows["truth"]
    positives = int(np.count_nonzero(flags))
    rows = np.array([len(flags) - positives, positives])
    if rows.min() < 2:
        return UNTESTED
    difference, scale = model.report[name] - baseline.report[name], 2 if name == "gini" else 1
    # Each class's placements have the AUC for their mean.
    terms = [("squared_error", difference / scale)]
    squares = _core.sum_terms(terms, model.placements, baseline.placements, None, (flags, 2))[0]
    deviation = scale * math.sqrt((squares / (rows * (rows - 1.0))).sum())
    half = methods.normal_quantile(confidence) * deviation
    return difference - half, difference + half, methods.normal_p_value(difference, deviation)


def _mcnemar(model: Model, baseline: Model, name: str, confidence: float) -> Test:
    before, after = (side.rows["truth"] == side.rows["predicted"] for side in (baseline, model))
    gained, lost = int(np.count_nonzero(after > before)), int(np.count_nonzero(after < before))
    low, high = methods.paired_share_interval(gained, lost, len(before), confidence)
    return low, high, methods.mcnemar_p_value(gained, lost)


def _bootstrap(model: Model, baseline: Model, name: str, confidence: float) -> Test:
    (after, units), (before, _) = model.resampled, baseline.resampled
    with np.errstate(invalid="ignore"):
        least = most = after[name] - before[name]
    if name == "ece":
        # Chance raises a calibrated model's ece and not that of a poor one, so it need not cancel.
        least, most = least - after[ECE_NOISE].mean(), most + before[ECE_NOISE].mean()
    low = methods.percentiles(least, confidence)[0].item()
    high = methods.percentiles(most, confidence)[1].item()
    if units[0] < FEWEST_UNITS or math.isnan(low):
        return UNTESTED
    return low, high, methods.bootstrap_p_value(least, most)


TESTS = {"delong": _delong, "mcnemar": _mcnemar, "bootstrap": _bootstrap}
