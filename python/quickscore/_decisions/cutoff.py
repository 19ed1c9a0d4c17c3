"""`best_threshold`: the cutoff that serves a goal best, among all distinct scores."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Literal

import numpy as np

from .. import _core
from .. import _formulas as formulas
from .._batch.classes import positive_side
from .._batch.metrics import CELLS
from .._batch.ranges import View
from .._batch.ranks import Survey, Wanted
from .._batch.summary import Summary
from .._errors import InputError, near_matches, show
from .._formulas import divide
from .._input.classes import default_classes, named_classes, needs_pos_label, two_classes_only
from .._input.labels import present_labels, read_labels
from .._input.numbers import (
    read_scores,
    read_weights,
    require_no_negative_weight,
    require_some_weight,
)
from .._report.cutoff import Cutoff
from .._types import Array, ArrayLike, Label, Values

GOALS = ("f1", "fbeta", "youden", "mcc", "accuracy", "recall", "precision", "specificity", "cost")
LIMITS = ("min_precision", "min_recall", "max_fpr")
# How far, relatively, rounding may move a ratio of counts, and a ratio of summed weights.
COUNT_ROUNDING = 4e-16
WEIGHT_ROUNDING = 1e-12

# From TP, FP, FN and TN.
Formula = Callable[[Values, Values, Values, Values], Values]


@dataclass
class Goal:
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
        """The least precision, the least recall and the most FPR. Rows that weigh 0.1 each must
        meet the limits that the same rows meet unweighted, however their sums round."""
        slack = 0.0 if counted else WEIGHT_ROUNDING
        return (
            (self.min_precision or 0.0) * (1 - slack),
            (self.min_recall or 0.0) * (1 - slack),
            math.inf if self.max_fpr is None else self.max_fpr * (1 + slack),
        )

    def wanted(self, counted: bool) -> Wanted:
        return Wanted(counted, frontier=self.bounds(counted))

    def formulas(self) -> dict[str, Formula]:
        """What is reported at a cutoff."""
        found = dict(AT_A_CUTOFF)
        if self.beta is not None:
            f_beta = formulas.f_beta(self.beta)
            found["fbeta"] = lambda tp, fp, fn, tn: divide(*f_beta(tp, fp, fn))
        if self.name == "cost":
            found["cost"] = lambda tp, fp, fn, tn: self.fp_cost * fp + self.fn_cost * fn
        return found


AT_A_CUTOFF: dict[str, Formula] = {
    "accuracy": lambda tp, fp, fn, tn: (tp + tn) / (tp + fp + fn + tn),
    "precision": lambda tp, fp, fn, tn: divide(*formulas.precision(tp, fp, fn)),
    "recall": lambda tp, fp, fn, tn: divide(*formulas.recall(tp, fp, fn)),
    "f1": lambda tp, fp, fn, tn: divide(*formulas.f1(tp, fp, fn)),
    "fpr": lambda tp, fp, fn, tn: divide(*formulas.fpr(fp, tn)),
    "specificity": lambda tp, fp, fn, tn: divide(*formulas.specificity(fp, tn)),
    "youden": formulas.youden,
    "mcc": formulas.binary_matthews,
}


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
    pos_label: Label | None = None,
    sample_weight: ArrayLike | None = None,
) -> Cutoff:
    """The best cutoff, midway between two neighbouring scores, and the metrics there.

    The goal is F1 by default. Given the two costs, it is their lowest total; given `min_precision`
    or `max_fpr`, the best recall within that; given `min_recall`, the best precision (or with
    `maximize="specificity"`, the lowest FPR). Of equally good cutoffs the highest is chosen, unless
    a lower one finds more positives at the same precision or specificity.

    >>> cutoff = best_threshold([0, 1, 0, 1, 1], [1, 2, 3, 4, 5], maximize="youden")
    >>> cutoff.threshold, cutoff["tp"], cutoff["fp"]
    (3.5, 2, 0)
    """
    goal = Goal(maximize, beta, fp_cost, fn_cost, min_precision, min_recall, max_fpr)
    try:
        return choose_cutoff(
            _survey(y_true, y_score, sample_weight, pos_label, goal), goal, sample_weight is None
        )
    except InputError as error:
        error.names = {"y_pred": "y_score"}
        raise


def _survey(
    y_true: ArrayLike,
    y_score: ArrayLike,
    sample_weight: ArrayLike | None,
    pos_label: Label | None,
    goal: Goal,
) -> Survey:
    truth, scores, weights = read_labels(y_true), read_scores(y_score), read_weights(sample_weight)
    if weights is not None:
        require_no_negative_weight(weights)
    if pos_label is None and truth.names is not None:
        pos_label = next(
            (label for label in present_labels(truth) if positive_side(label, None) == 1), None
        )
    classes = default_classes(truth) if pos_label is None else named_classes(truth, pos_label)
    if classes is None:
        raise needs_pos_label(truth)
    with two_classes_only(truth, "a cutoff separates two"):
        found = _core.survey(
            truth.codes, classes, scores, weights, None, goal.wanted(weights is None), []
        )
    if found[1][2] is None:
        require_some_weight(weights)
    return Survey.of(found, scores.dtype)


def cutoff_of_stream(
    summary: Summary | None, survey: Callable[[View], Survey], goal: Goal
) -> Cutoff:
    if summary is None:
        raise InputError("the data", "has no rows")
    if not summary.plan.binary_scores:
        raise InputError("y_score", "must be for two classes, since a cutoff separates two")
    counted = not summary.plan.weighted
    return choose_cutoff(survey(View(1, 1, False, True, goal.wanted(counted))), goal, counted)


def choose_cutoff(survey: Survey, goal: Goal, counted: bool) -> Cutoff:
    negatives, positives = survey.fields[:2, 0].tolist()
    if survey.frontier is None or negatives == 0 or positives == 0:
        raise InputError("y_true", "has only one class, so there is no cutoff to choose")
    _, scores, fp, tp = survey.frontier
    # Before the first step comes the cutoff that predicts nothing positive.
    fp, tp = np.concatenate([[0.0], fp]), np.concatenate([[0.0], tp])
    fn, tn = positives - tp, negatives - fp
    rounding = COUNT_ROUNDING if counted else WEIGHT_ROUNDING
    if not counted:
        # A class's total rounds differently from the end of the curve, which leaves a crumb.
        fn[fn < rounding * positives], tn[tn < rounding * negatives] = 0, 0
    named = goal.formulas()
    merit = named[goal.name](tp, fp, fn, tn) * (-1 if goal.name == "cost" else 1)
    merit[merit != merit] = 0
    if goal.limits:
        least_precision, least_recall, most_fpr = goal.bounds(counted)
        allowed = (
            (divide(tp, tp + fp) >= least_precision)
            & (tp / positives >= least_recall)
            & (fp / negatives <= most_fpr)
        )
        # Predicting nothing has no precision, but it may cost least and it has no false positives.
        allowed[0] = goal.name in ("cost", "accuracy") and list(goal.limits) == ["max_fpr"]
        if not allowed.any():
            raise _unreachable(goal)
        merit[~allowed] = -np.inf
    # Values that differ only by rounding are equally good. A difference of rates rounds as 1 does.
    most = float(merit.max())
    is_best = merit >= most - rounding * (1 if goal.name in ("youden", "mcc") else abs(most))
    prefers_recall = goal.name in ("precision", "specificity")
    index = int((np.where(is_best, tp, -1) if prefers_recall else is_best).argmax())
    at = [cell.item(index) for cell in (tp, fp, fn, tn)]
    counts = {name: int(cell) if counted else cell for name, cell in zip(CELLS, at, strict=True)}
    metrics = counts | {name: float(formula(*at)) for name, formula in named.items()}
    return Cutoff(_between(scores, index), goal.name, metrics)


def _unreachable(goal: Goal) -> InputError:
    (name, value), *others = goal.limits.items()
    together = "".join(f" together with {other}= {limit}" for other, limit in others)
    return InputError(
        name,
        f"of {value}{together} cannot be reached: no cutoff that predicts any row positive "
        "meets it",
    )


def _between(scores: Array, above: int) -> float:
    """A threshold under the first `above` of some falling scores, and over the next."""
    if above in (0, len(scores)):
        return math.inf if above == 0 else -math.inf
    high, low = scores[above - 1 : above + 1].tolist()
    if scores.dtype.kind != "f":
        return (high + low) / 2 if max(abs(high), abs(low)) < 2**52 else (high + low) // 2  # type: ignore[no-any-return]
    middle = float(scores.dtype.type(high / 2 + low / 2))
    # Neighbouring floats have nothing between them. A score must exceed the threshold, so the lower
    # serves.
    return middle if low < middle < high else float(low)
