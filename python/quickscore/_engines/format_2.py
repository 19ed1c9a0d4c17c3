"""Completes an accumulator that was stored in format 2.

That lacks the sum of the scores, which the default report has, and the sums of squares and cubes
that the interval of a mean is made from. Both follow from the scores and rows that it kept.
"""

from typing import Any

import numpy as np

from .. import _core
from .._meaning.task import Reading
from .._types import Array
from .plan import Plan

Stored = dict[str, Any]
POWERS = "powers of "


def is_new(table: str) -> bool:
    return table == "score" or table.startswith(POWERS)


def completed(parts: Stored, plan: Plan, reading: Reading) -> Stored:
    retained = parts["retained"] and parts["retained"] | {"counts": np.zeros(0)}
    # For each value: those of the rows, their weights and their groups.
    kept = {
        name: (values, retained["weights"], retained["groups"])
        for name, values in (retained["values"].items() if retained else ())
    }
    if plan.binary_scores and parts["lanes"] and parts["lanes"][0]:
        kept.setdefault("score", _scores(parts["lanes"][0], plan))
    if retained and "score" in kept:
        retained["values"] = retained["values"] | {"score": kept["score"][0]}
    parts, empty = dict(parts), _core.Accumulator(plan.compiled(reading)).to_parts()
    groups = len(parts["groups"][0][1]) if parts["groups"] else 0
    for scope, cells in ("overall", None), ("grouped", groups):
        lacking = empty[scope].keys() - parts[scope].keys()
        parts[scope] = parts[scope] | {name: _sums(name, kept, cells) for name in lacking}
    return parts | {"retained": retained}


def _scores(pieces: list[Stored], plan: Plan) -> tuple[Array, Array, Array]:
    """The scores as `mean_score` averages them, with their weights and their groups."""
    scores, weights, groups = (
        np.concatenate([piece.get(name, np.zeros(0, np.uint32)) for piece in pieces])
        for name in ("scores", "weights", "groups")
    )
    scale = plan.scale
    scores = scale.rising(scores.astype(float))
    if scale.score_type == "logit":
        scores = scale._replace(positive_when=None).probabilities(scores)
    return scores, weights, groups


def _sums(name: str, kept: dict[str, tuple[Array, Array, Array]], groups: int | None) -> Array:
    """A missing total, with a sum and its error by cell and slot.

    It is NaN if no rows were kept.
    """
    powers = (2, 3) if name.startswith(POWERS) else (1,)
    table = np.zeros((1 if groups is None else groups, len(powers), 2))
    if (rows := kept.get(name.removeprefix(POWERS))) is None:
        return table * np.nan
    values, weights, cells = rows
    for slot, power in enumerate(powers):
        with np.errstate(over="ignore", invalid="ignore"):
            terms = values**power * (weights if len(weights) else 1)
        table[:, slot, 0] = terms.sum() if groups is None else np.bincount(cells, terms, groups)
    return table
