"""`best_threshold`: the cutoff that serves a goal best."""

import dataclasses
import os
from collections.abc import Callable
from typing import Any, Literal

from .._engines import precedents
from .._engines.local import plan_reading
from .._engines.plan import Aim
from .._engines.reporting import Outcome
from .._engines.running import scored
from .._engines.state import State
from .._errors import InputError, InputTypeError
from .._inference.cutoff import Goal
from .._meaning.options import CHECKS, DEFAULT_MEMORY, DEFAULTS, Options
from .._report.cutoff import Cutoff
from .._report.progress import Progress
from .._sources.batch import ROLES
from .._sources.reading import FILE_OPTIONS
from .._sources.tables import slots_of
from .._types import ArrayLike, Label
from .evaluator import Evaluator


def best_threshold(
    data: Any = None,
    scores: ArrayLike | None = None,
    /,
    *,
    y_true: ArrayLike | None = None,
    y_score: ArrayLike | None = None,
    maximize: Literal[
        "f1", "fbeta", "youden", "mcc", "accuracy", "recall", "precision", "specificity", "cost"
    ]
    | None = None,
    beta: float | None = None,
    fp_cost: float | None = None,
    fn_cost: float | None = None,
    min_precision: float | None = None,
    min_recall: float | None = None,
    max_fpr: float | None = None,
    score_type: Literal["logit", "raw"] | None = None,
    positive_when: Literal["high", "low"] | None = None,
    pos_label: Label | None = None,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    count: ArrayLike | None = None,
    task: Literal["classification"] | None = None,
    ignore: Label | None = None,
    class_axis: int | None = None,
    missing: Literal["raise", "drop"] = "raise",
    memory_limit: int | str = DEFAULT_MEMORY,
    spill_dir: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    header: bool | None = None,
    sheet: str | None = None,
) -> Cutoff:
    """The best cutoff, midway between two neighbouring scores, and the metrics there.

    It takes the true labels and the scores; or a table or files, with `y_true` and `y_score` as for
    `evaluate`; or an `Evaluator` that has a ranking metric such as "roc_auc".

    The goal is F1 by default. Given the two costs, it is their lowest total; given `min_precision`
    or `max_fpr`, the best recall within that; given `min_recall`, the best precision (or with
    `maximize="specificity"`, the lowest FPR). Of equally good cutoffs the highest is chosen, unless
    a lower one finds more positives at the same precision or specificity. The options from
    `score_type` on are those of `evaluate`.

    >>> cutoff = best_threshold([0, 1, 0, 1, 1], [1, 2, 3, 4, 5], maximize="youden")
    >>> cutoff.threshold, cutoff["tp"], cutoff["fp"]
    (3.5, 2, 0)
    """
    given = locals()
    goal = Goal(maximize, beta, fp_cost, fn_cost, min_precision, min_recall, max_fpr)
    if isinstance(data, Evaluator):
        return _of_evaluator(data, goal, given)
    if y_true is None:
        data, y_true = None, data
    if scores is not None and (data is not None or y_score is not None):
        raise InputTypeError("y_score", "and y_true= were given both by position and by name")
    y_score = y_score if scores is None else scores
    if task not in (None, "classification"):
        raise InputError("task", "must be classification, since a cutoff separates two classes")
    options, aim = _options_and_aim(given, goal)
    columns = y_true, None, y_score, sample_weight, None
    is_plain = count is encoding is separator is decimal is sheet is None is header
    if is_plain and (outcome := precedents.follow(options, data, columns, aim)):
        return outcome.cutoff(goal)

    def on_read(state: State) -> None:
        if is_plain:
            precedents.remember(state, data, columns)
        if state.plan is None and not state.dropped:
            raise InputError("y_true", "has no rows")

    return search_cutoff(data, given | {"y_true": y_true, "y_score": y_score}, goal, on_read)


def search_cutoff(
    data: Any, given: dict[str, Any], goal: Goal, on_read: Callable[[State], None]
) -> Cutoff:
    """Reads the data and returns its best cutoff, for `best_threshold` and for the command.

    `given` has the columns and options, by the names of `evaluate`'s arguments. `on_read` is called
    once all rows are in, before the search can fail.
    """
    options, aim = _options_and_aim(given, goal)
    wanted = slots_of(data is not None, **{role: given.get(role) for role in ROLES})
    reading = plan_reading(options, wanted, **{name: given.get(name) for name in FILE_OPTIONS})

    def finish(states: list[State]) -> Cutoff:
        (state,) = states
        on_read(state)
        return Outcome(state).cutoff(goal)

    with Progress(given.get("progress", False)) as bar:
        return scored(data, wanted, [State(options, aim)], reading, bar, finish)


def _options_and_aim(given: dict[str, Any], goal: Goal) -> tuple[Options, Aim]:
    # Asking for a ranking metric makes the engine keep the scores.
    options = Options.checked(given | {"metrics": ("roc_auc",)})
    return options, Aim(frontier=goal.bounds(given.get("sample_weight") is None))


def _of_evaluator(evaluator: Evaluator, goal: Goal, given: dict[str, Any]) -> Cutoff:
    usual = dict(zip(CHECKS, DEFAULTS, strict=True)) | {"memory_limit": DEFAULT_MEMORY}
    for name, value in given.items():
        is_usual = isinstance(value, str | int | tuple | None) and value == usual.get(name)
        if name not in ("data", *vars(goal)) and not is_usual:
            raise InputError(name, "cannot be given with an Evaluator, which has its own")
    with evaluator._lock:
        state = evaluator._settled().copy()
        plan, reading, accumulator = state.leading()
        aim = Aim(frontier=goal.bounds(not plan.weighted))
        state.plan = dataclasses.replace(plan, aim=aim)
        rows = accumulator.replanned(state.plan.compiled(reading)) if plan.binary_scores else None
        if rows is None:
            problem = 'must have scores for two classes, and a ranking metric such as "roc_auc"'
            raise InputError("the Evaluator", problem)
        return Outcome(state, rows).cutoff(goal)
