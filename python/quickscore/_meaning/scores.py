"""What the scores measure, which way they point, and where they are cut."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._errors import InputError, show
from .._input.numbers import rounded
from .._types import Array

# How far a row of probabilities may be from adding up to 1. It allows for two decimals.
SUM_TOLERANCE = 0.011
# How many standard errors below 0.5 an AUC must lie to be no accident: one time in 2,000.
BEYOND_DOUBT = 3.3

SAY_SCORE_TYPE = 'Say what they are with score_type="logit" or score_type="raw"'
SUM_RULE = f"two columns of probabilities must add up to 1. {SAY_SCORE_TYPE}"
SAY_DIRECTION = (
    'If low scores mean positive, set positive_when="low"; if not, check the positive label, or '
    'confirm with positive_when="high"'
)


class Scale(NamedTuple):
    """How to read scores. Two classes have one score a row: the only column, the positive one of
    two probabilities, or else the positive column less the other."""

    score_type: str | None = None
    positive_when: str | None = None
    threshold: float | None = None
    columns: int = 1

    @property
    def is_low(self) -> bool:
        return self.positive_when == "low"

    @property
    def takes_difference(self) -> bool:
        return self.columns == 2 and self.score_type is not None

    def check(self) -> None:
        if self.positive_when is not None and self.columns > 1:
            raise InputError("positive_when", "applies only to one column of y_score=")
        if self.threshold is not None and self.columns > 2:
            raise InputError("threshold", "applies only to scores for two classes")
        if self.score_type == "logit" and not 0 <= self.cutoff <= 1:
            problem = f"is {show(self.threshold)}, but beside logits it must be a probability"
            raise InputError("threshold", f'{problem}. To cut the scores, set score_type="raw"')

    @property
    def cutoff(self) -> float:
        """The threshold as the user states it, which for logits is a probability."""
        if self.threshold is not None:
            return self.threshold
        return 0 if self.score_type == "raw" else 0.5

    @property
    def boundary(self) -> float:
        """The cutoff on the scale of the scores, which for logits is a logit."""
        if self.score_type != "logit":
            return self.cutoff
        if self.cutoff in (0, 1):
            return math.inf if self.cutoff else -math.inf
        return math.log(self.cutoff / (1 - self.cutoff))

    @property
    def whole_boundary(self) -> int:
        """The boundary for integer scores, which a float could not always tell apart."""
        boundary = min(max(self.boundary, -(2**65)), 2**65)
        return math.ceil(boundary) if self.is_low else math.floor(boundary)

    def rising(self, scores: Array) -> Array:
        """The scores, negated if need be so that positives score higher. It is its own inverse."""
        return -scores if self.is_low else scores

    def probabilities(self, scores: Array) -> Array:
        """The probability of the positive class that each score stands for."""
        if self.score_type == "logit":
            return np.exp(-np.logaddexp(0, -self.rising(scores)))  # type: ignore[no-any-return]
        return 1 - scores if self.is_low else scores

    def predicts_positive(self, scores: Array) -> list[bool]:
        """Whether each score is beyond the boundary, once that is rounded to their dtype."""
        is_float = scores.dtype.kind == "f"
        cut = rounded(self.boundary, scores.dtype) if is_float else self.whole_boundary
        return [score < cut if self.is_low else score > cut for score in scores.tolist()]

    def cutting_at(self, score: float) -> Scale:
        """This scale with a boundary at the score, or as near to it as a threshold can say."""
        if self.score_type == "logit":
            odds = math.exp(-abs(score))
            score = (1 if score > 0 else odds) / (1 + odds)
        return self._replace(threshold=score)

    def has_probabilities(self, in_unit_range: bool) -> bool:
        return in_unit_range if self.score_type is None else self.score_type == "logit"

    def has_predictions(self, in_unit_range: bool) -> bool:
        """Whether the scores alone say which class a row is predicted to be."""
        has_cutoff = self.threshold is not None or self.has_probabilities(in_unit_range)
        return has_cutoff or self.takes_difference or self.columns > 2

    def has_ranks(self, in_unit_range: bool) -> bool:
        """Whether each class's column can rank the rows.

        Logits of several classes need a softmax first, and other scores must not get one. So if
        scores lie outside [0, 1], the user must say which they are.
        """
        return in_unit_range or self.score_type is not None or self.columns <= 2

    def rule(self) -> str:
        """How a row comes to be predicted positive, or to be given one of several classes."""
        if self.columns > 2:
            return "the class with the highest score"
        measure = "probability" if self.score_type == "logit" else "score"
        if self.takes_difference and self.score_type == "raw":
            measure = "the difference of the scores"
        return f"positive when {measure} {'<' if self.is_low else '>'} {self.cutoff}"


def why_left_out(metrics: list[str], has_predictions: bool, scale: Scale) -> str:
    advice = "" if has_predictions else " Set a threshold to get those that need a cutoff."
    if scale.score_type == "raw":
        return f"Raw scores are not probabilities. Left out: {', '.join(metrics)}.{advice}"
    return (
        "Some scores lie outside [0, 1], so they are not probabilities. Left out: "
        f'{", ".join(metrics)}.{advice} If they are logits, set score_type="logit".'
    )


def why_no_ranks(metrics: list[str]) -> str:
    return (
        f"Undefined, since scores outside [0, 1] may or may not need a softmax: "
        f"{', '.join(metrics)}. {SAY_SCORE_TYPE}."
    )


def backwards(auc: float, rows: Sequence[float], scale: Scale) -> str | None:
    """What to say if the positives score lower beyond doubt, given the rows of each class."""
    if 0.5 - auc <= BEYOND_DOUBT * math.sqrt(sum(1 / count for count in rows) / 12):
        return None
    advice = SAY_DIRECTION if scale.columns == 1 else "Check which class each column is for"
    return f"ranks the positives below the negatives (AUC {auc:.3g}). {advice}"


def refuse_confidences(lowest: Sequence[float], highest: Sequence[float], scale: Scale) -> None:
    """Refuses scores that look like the confidence in the predicted class.

    Many tools write that probability beside the prediction. It is never under 0.5, and no cutoff on
    it gives the predictions. `lowest` and `highest` hold the extreme scores of the rows predicted
    negative, and then of those predicted positive.
    """
    are_stated = scale.score_type is not None or scale.positive_when is not None
    if not are_stated and min(lowest) >= 0.5 and max(highest) <= 1 and lowest[1] < highest[0]:
        raise InputError(
            "y_score",
            "looks like the confidence in {y_pred}, since it is never under 0.5 whatever is "
            "predicted. It must be the score of the positive class: use 1 - confidence where the "
            'prediction is negative, or confirm the scores with positive_when="high"',
        )
