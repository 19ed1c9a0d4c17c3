"""The rules for scores that are the ranks of ordered categories."""

import dataclasses

from .._errors import InputError, show_some
from .._input.grades import SAME_GRADES, Grades
from .options import Options


def as_ranks(options: Options) -> Options:
    """The options for scoring ranks, which are raw scores and have no cutoff of their own."""
    if options.score_type == "logit":
        raise InputError("score_type", "is logit, but {y_score} holds grades, which only rank")
    return dataclasses.replace(options, score_type="raw")


def require_same_grades(earlier: Grades | None, later: Grades | None) -> None:
    """A rank means the same in two batches only if their categories do."""
    if earlier != later:
        some, others = (
            f"the grades {show_some(list(own), 12)}" if own else "no grades"
            for own in (earlier, later)
        )
        raise InputError(
            "y_score", f"has {some} in some rows, but {others} in others. {SAME_GRADES}"
        )
