"""The cutoff that serves a goal best, among all distinct scores."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from .. import _core
from .._errors import InputError, near_matches, show
from .._input.forms import BFLOAT16
from .._input.numbers import rounded
from .._meaning.metrics import CELLS
from .._meaning.scores import Scale
from .._report.cutoff import Cutoff
from .._types import Array, Values

GOALS = ("f1", "fbeta", "youden", "mcc", "accuracy", "recall", "precision", "specificity", "cost")
LIMITS = ("min_precision", "min_recall", "max_fpr")
# How far, relatively, rounding may move a ratio of counts, and a ratio of summed weights.
COUNT_ROUNDING = 4e-16
WEIGHT_ROUNDING = 1e-12

REPORTED = "accuracy", "precision", "recall", "f1", "fpr", "specificity", "youden", "mcc"


@dataclass
class Goal:
    """What a cutoff should maximise, and the limits that it must meet."""

    maximize: str | None = None
    beta: float | None = None
    fp_cost: float | None = None
    fn_cost: float | None = None
    min_precision: float | None = None
    min_recall: float | None = None
    max_fpr: float | None = None

    def __post_init__(self) -> None:
        given = {
            name: value
            for name, value in vars(self).items()
            if value is not None and name != "maximize"
        }
        for name, value in given.items():
            most, span = (1, "from 0 to 1") if name in LIMITS else (1e300, "0 or more")
            if not isinstance(value, int | float | Real) or not 0 <= float(value) <= most:
                raise InputError(name, f"must be {span}, not {show(value)}")
            setattr(self, name, float(value))
        self.limits = {name: value for name, value in given.items() if name in LIMITS}
        implied = (
            "cost" if {"fp_cost", "fn_cost"} & set(given) else "fbeta" if "beta" in given else None
        )
        by_limits = "precision" if "min_recall" in given else "recall" if self.limits else "f1"
        self.name = self.maximize or implied or by_limits
        if self.name not in GOALS:
            raise InputError(
                "maximize",
                f"is the unknown goal {show(self.name)}. {near_matches(str(self.name), GOALS)}",
            )
        for goal, options in ("cost", ("fp_cost", "fn_cost")), ("fbeta", ("beta",)):
            for option in options:
                if (option in given) != (self.name == goal):
                    raise InputError(option, f"is needed for the goal {goal}, and for no other")
        if self.name in ("recall", "precision", "specificity") and not self.limits:
            raise InputError(
                "maximize",
                f"is {self.name}, which needs a limit: min_precision=, min_recall= or max_fpr=",
            )

    def bounds(self, counted: bool) -> tuple[float, float, float]:
        """The least precision, the least recall and the greatest FPR, with slack for rounding.

        The slack makes a limit written as 1 - 0.9 act as 0.1. It also lets rows that weigh 0.1 each
        meet the limits that they would meet unweighted, which is when they are `counted`.
        """

        def slack(limit: float) -> float:
            return limit and COUNT_ROUNDING + limit * WEIGHT_ROUNDING * (not counted)

        precision, recall = self.min_precision or 0.0, self.min_recall or 0.0
        fpr = math.inf if self.max_fpr is None else self.max_fpr + slack(self.max_fpr)
        return precision - slack(precision), recall - slack(recall), fpr

    def value(self, name: str, tp: Values, fp: Values, fn: Values, tn: Values) -> Values:
        if name == "cost":
            return self.fp_cost * fp + self.fn_cost * fn
        return _core.of_class(name, self.beta or 0.0, tp, fp, fn, tn)


def choose_cutoff(
    finished: _core.Finished,
    goal: Goal,
    scale: Scale,
    counted: bool,
    is_bfloat16: bool,
    pos_label: Any,
) -> Cutoff:
    negatives, positives = finished.ranking[1] if finished.ranking else (0, 0)
    if negatives == 0 or positives == 0:
        raise InputError("y_true", "has only one class, so there is no cutoff to choose")
    _, scores, fp, tp = finished.frontier()
    # Before the first step comes the cutoff that predicts nothing positive.
    fp, tp = np.concatenate([[0.0], fp]), np.concatenate([[0.0], tp])
    fn, tn = positives - tp, negatives - fp
    rounding = COUNT_ROUNDING if counted else WEIGHT_ROUNDING
    if not counted:
        # A class's total and the end of its curve round differently, so their difference may not be
        # 0.
        fn[fn < rounding * positives], tn[tn < rounding * negatives] = 0, 0
    merit = goal.value(goal.name, tp, fp, fn, tn) * (-1 if goal.name == "cost" else 1)
    merit[merit != merit] = 0  # An undefined value counts as 0.
    if goal.limits:
        least_precision, least_recall, most_fpr = goal.bounds(counted)
        allowed = (
            (goal.value("precision", tp, fp, fn, tn) >= least_precision)
            & (tp / positives >= least_recall)
            & (fp / negatives <= most_fpr)
        )
        # Predicting nothing has no precision, but it may cost least and it has no false positives.
        allowed[0] = goal.name in ("cost", "accuracy") and list(goal.limits) == ["max_fpr"]
        if not allowed.any():
            raise _unreachable(goal)
        merit[~allowed] = -np.inf
    # Values that differ only by rounding are equally good. A difference of rates rounds as 1 does.
    most = merit.item(merit.argmax())
    is_best = merit >= most - rounding * (1 if goal.name in ("youden", "mcc") else abs(most))
    prefers_recall = goal.name in ("precision", "specificity")
    index = int((np.where(is_best, tp, -1) if prefers_recall else is_best).argmax())
    at = [cell.item(index) for cell in (tp, fp, fn, tn)]
    counts = {name: int(cell) if counted else cell for name, cell in zip(CELLS, at, strict=True)}
    metrics = counts | {name: goal.value(name, *at) for name in (*REPORTED, goal.name)}
    scores = scale.rising(scores)
    scores = scores.view(BFLOAT16) if is_bfloat16 and scores.dtype == BFLOAT16 else scores
    return Cutoff(_cut_between(scores, index, scale), goal.name, metrics, pos_label)


def _unreachable(goal: Goal) -> InputError:
    (name, value), *others = goal.limits.items()
    together = "".join(f" together with {other}= {limit}" for other, limit in others)
    return InputError(
        name,
        f"of {value}{together} cannot be reached: no cutoff that predicts any row positive "
        "meets it",
    )


def _cut_between(scores: Array, positives: int, scale: Scale) -> Scale:
    """The scale that predicts just the first `positives` of some ordered scores positive."""
    if positives in (0, len(scores)):
        return scale.cutting_at(math.inf if (positives == 0) != scale.is_low else -math.inf)
    neighbours = scores[positives - 1 : positives + 1]
    inside, outside = neighbours.tolist()
    if scores.dtype.kind == "f":
        middle = rounded(inside / 2 + outside / 2, scores.dtype)
    else:
        is_small = max(abs(inside), abs(outside)) < 2**52
        middle = (inside + outside) / 2 if is_small else (inside + outside) // 2
    # Neighbouring numbers have nothing between them. A cutoff is strict, so the outer one serves.
    for score in middle, outside:
        cut = scale.cutting_at(score)
        if cut.predicts_positive(neighbours) == [True, False]:
            return cut
    raise InputError(
        "y_score",
        f"is best cut at the logit {middle:.6g}, which no probability can tell from its "
        'neighbours: set score_type="raw" for a cutoff on the logits themselves',
    )
