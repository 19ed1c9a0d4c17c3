"""`compare`: several models on the same rows."""

import dataclasses
import functools
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

import numpy as np

from .._engines.local import plan_reading
from .._engines.plan import Aim
from .._engines.reporting import Outcome
from .._engines.running import scored
from .._engines.state import State
from .._errors import InputError, InputTypeError, near_matches, show
from .._inference.comparing import Model, compared
from .._inference.paired import Sample, paired_method
from .._inference.pairs import HeldRows
from .._meaning.metrics import metric
from .._meaning.options import DEFAULT_MEMORY, Options
from .._report.comparison import Comparison
from .._report.progress import Progress
from .._sources.batch import Batch, Slot, argument_name
from .._sources.tables import own_name, slots_of
from .._types import ArrayLike, Label

PER_MODEL = "score_type", "positive_when", "threshold"


def compare(
    data: Any = None,
    *,
    y_true: ArrayLike,
    y_score: Iterable[ArrayLike] | Mapping[str, ArrayLike] | None = None,
    y_pred: Iterable[ArrayLike] | Mapping[str, ArrayLike] | None = None,
    sample_weight: ArrayLike | None = None,
    count: ArrayLike | None = None,
    by: ArrayLike | None = None,
    cluster: ArrayLike | None = None,
    query: ArrayLike | None = None,
    metrics: Iterable[str] | None = None,
    task: Literal["classification", "multilabel", "regression"] | None = None,
    threshold: float | Mapping[str, float | None] | None = None,
    score_type: Literal["logit", "raw"] | Mapping[str, str | None] | None = None,
    positive_when: Literal["high", "low"] | Mapping[str, str | None] | None = None,
    pos_label: Label | None = None,
    labels: ArrayLike | None = None,
    ignore: Label | None = None,
    class_axis: int | None = None,
    missing: Literal["raise", "drop"] = "raise",
    confidence: float = 0.95,
    auc_interval: Literal["score", "delong"] = "score",
    resamples: int = 1000,
    seed: int = 0,
    tables: Iterable[str] = (),
    bins: int | Iterable[float] = 10,
    binning: Literal["uniform", "quantile"] = "uniform",
    reference: Any = None,
    date_format: str | None = None,
    memory_limit: int | str = DEFAULT_MEMORY,
    spill_dir: str | os.PathLike[str] | None = None,
    progress: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    header: bool | None = None,
    sheet: str | None = None,
) -> Comparison:
    """Scores several models on the same rows, and tests each against the first.

    `y_score` or `y_pred` lists the models' columns, or maps their names to columns or arrays. With
    more than two classes, a model's scores are a matrix or a dict by class. The other arguments are
    those of `evaluate`; `threshold`, `score_type` and `positive_when` may also be dicts by model.

    >>> old, new = [0.4, 0.3, 0.6, 0.7], [0.1, 0.8, 0.2, 0.7]
    >>> found = compare(y_true=[0, 1, 0, 1], y_score={"old": old, "new": new}, metrics=["roc_auc"])
    >>> found.differences[0].difference
    0.5
    """
    given = dict(locals())
    by_model = {
        option: {str(name): choice for name, choice in given.pop(option).items()}
        for option in PER_MODEL
        if isinstance(given[option], Mapping)
    }
    options = Options.checked(given)
    if options.confidence is None:
        raise InputError("confidence", "must be a level such as 0.95")
    if (y_score is None) == (y_pred is None):
        raise InputError("y_score", "or y_pred= must list the models, but not both")
    role = "y_score" if y_pred is None else "y_pred"
    models = _named(y_score if y_pred is None else y_pred, role, data is not None)
    wanted = slots_of(
        data is not None,
        y_true=y_true,
        sample_weight=sample_weight,
        count=count,
        by=by,
        cluster=cluster,
        query=query,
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
    for option, choices in by_model.items():
        for name in choices:
            if name not in models:
                raise InputError(option, f"has no model {show(name)}. {near_matches(name, models)}")
    given["memory_limit"] = max(1, options.memory_limit // len(models))
    each = [
        Options.checked(given | {option: choices.get(name) for option, choices in by_model.items()})
        for name in models
    ]
    reading = plan_reading(
        options,
        wanted,
        encoding=encoding,
        separator=separator,
        decimal=decimal,
        header=header,
        sheet=sheet,
    )
    states = [State(own, Aim(is_paired=True)) for own in each]

    def finish(states: list[State]) -> Comparison:
        return compared(dict(zip(models, map(_model, states), strict=True)), confidence)

    confidence, share = options.confidence, functools.partial(_batch_of_each, role, places)
    with Progress(progress) as bar:
        return scored(data, wanted, states, reading, bar, finish, share)


def _batch_of_each(role: str, places: list[dict[Slot, Slot]], batch: Batch) -> Iterator[Batch]:
    shared = {slot: column for slot, column in batch.columns.items() if slot[0] != role}
    for place in places:
        columns, names = dict(shared), dict(batch.names)
        for slot, source in place.items():
            argument = argument_name(source)
            columns[slot] = batch.columns[source]
            names[argument_name(slot)] = batch.names.get(argument, argument)
        yield dataclasses.replace(batch, columns=columns, names=names)


def _model(state: State) -> Model:
    outcome = Outcome(state)
    report, plan, classes = outcome.report(), outcome.plan, outcome.classes.order
    # The truth alone is the same for every model, and their scores may be on any scales.
    untested = {"positive_rate", *["mean_score"] * (plan.options.metrics is None)}
    named = (name for name in report if not metric(name).is_count and name not in untested)
    methods = {
        name: paired_method(name, plan.interval_method(name, len(classes) == 2)) for name in named
    }

    def sample(names: list[str], by_group: bool) -> Sample:
        order = outcome.order if by_group else np.zeros(1, np.intp)
        assert order is not None
        positive = classes[1] if report.task == "binary" else -1
        bootstrap = outcome.bootstrap(names, by_group)
        rows = state.elsewhere.rows(by_group, positive) if state.elsewhere else None
        if bootstrap.resampler:
            rows = HeldRows(bootstrap.resampler, positive)
        return Sample(bootstrap, rows, order, outcome.uncertainties[by_group])

    return Model(report, methods, sample)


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
            name = str(column) if is_name else own_name(column)
            pairs.append((name or f"model {number}", column))
    if len(pairs) < 2 or len(dict(pairs)) < len(pairs):
        raise InputError(role, "must list two or more models with different names")
    return dict(pairs)
