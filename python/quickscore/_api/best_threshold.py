"""`best_threshold`: the cutoff that serves a goal best."""

from typing import Literal

from .._engines import precedents
from .._engines.local import gather, plan_reading
from .._engines.plan import Aim
from .._engines.reporting import Outcome
from .._engines.state import State
from .._errors import InputError
from .._inference.cutoff import Goal
from .._meaning.options import Options
from .._report.cutoff import Cutoff
from .._sources.tables import slots_of
from .._types import ArrayLike, Label


def best_threshold(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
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
) -> Cutoff:
    """The best cutoff, midway between two neighbouring scores, and the metrics there.

    The goal is F1 by default. Given the two costs, it is their lowest total; given `min_precision`
    or `max_fpr`, the best recall within that; given `min_recall`, the best precision (or with
    `maximize="specificity"`, the lowest FPR). Of equally good cutoffs the highest is chosen, unless
    a lower one finds more positives at the same precision or specificity. The options from
    `score_type` on are those of `evaluate`.

    >>> cutoff = best_threshold([0, 1, 0, 1, 1], [1, 2, 3, 4, 5], maximize="youden")
    >>> cutoff.threshold, cutoff["tp"], cutoff["fp"]
    (3.5, 2, 0)
    """
    goal = Goal(maximize, beta, fp_cost, fn_cost, min_precision, min_recall, max_fpr)
    options = Options.checked(locals() | {"metrics": ["roc_auc"]})
    aim = Aim(frontier=goal.bounds(sample_weight is None))
    arrays = y_true, None, y_score, sample_weight, None
    if outcome := precedents.follow(options, arrays, aim):
        return outcome.cutoff(goal)
    wanted = slots_of(False, y_true=y_true, y_score=y_score, sample_weight=sample_weight)
    gather(None, wanted, [state := State(options, aim)], plan_reading(options, wanted))
    precedents.remember(state, arrays)
    if state.plan is None:
        raise InputError("y_true", "has no rows")
    return Outcome(state).cutoff(goal)
