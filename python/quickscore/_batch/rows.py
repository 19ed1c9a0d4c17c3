"""Checks a batch, and puts it in the form that the kernels read."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import _core
from .._errors import BadValueError, InputError, show, show_some
from .._input.classes import not_a_label
from .._input.forms import is_one_column
from .._input.numbers import float_epsilon, read_numbers, read_scores, require_no_negative_weight
from .._sources.batch import Batch
from .._types import Array
from .classes import Classified, classify, positive_side, same_label
from .groups import Grouped, group_rows
from .plan import Plan

# The name of a term, its parameter, and the two columns that it reads.
Term = tuple[str, float, Any, Any]
ERRORS = "squared_error", "absolute_error", "relative_error", "largest_error"


@dataclass
class Rows:
    # Amounts, or positions in `classes`. With one column of scores those are 0 and 1.
    truth: Any
    predicted: Any
    weights: Any
    groups: Grouped | None
    clusters: Grouped | None
    classes: list[Any] = field(default_factory=list)
    # With one column of scores: the label that the data has for 0 and for 1.
    sides: dict[int, Any] = field(default_factory=dict)
    scores: Any = None
    terms: dict[str, Term] = field(default_factory=dict)
    are_probabilities: bool = True
    add_up_to_one: bool = True


def read_rows(batch: Batch, plan: Plan, sides: dict[int, Any]) -> Rows:
    """`sides` are those of earlier batches."""
    weights = _weights(batch.one("sample_weight")) if plan.weighted else None
    by = {f"by[{name!r}]": column for name, column in batch.several("by").items()}
    groups = group_rows(by) if by else None
    clusters = group_rows({"cluster": batch.one("cluster")}) if "cluster" in plan.roles else None
    if plan.regression:
        truth, predicted = (
            _vector(read_numbers(batch.one(role), role), role) for role in ("y_true", "y_pred")
        )
        return Rows(
            truth,
            predicted,
            weights,
            groups,
            clusters,
            terms=row_terms(plan, truth, predicted, None),
        )

    labelled = {
        role: classify(batch.one(role), role)
        for role in ("y_true", "y_pred")
        if role in batch.roles()
    }
    rows = Rows(None, None, weights, groups, clusters)
    if plan.binary_scores:
        rows.classes, rows.sides = [0, 1], dict(sides)
        codes = [_flags(column, role, plan, rows.sides) for role, column in labelled.items()]
    elif plan.columns is not None:
        rows.classes = list(plan.columns)
        codes = [
            column.renumbered(_column_positions(column, role, plan.columns))
            for role, column in labelled.items()
        ]
    else:
        rows.classes = list(
            dict.fromkeys(label for column in labelled.values() for label in column.labels)
        )
        position = {label: index for index, label in enumerate(rows.classes)}
        codes = [
            column.renumbered([position[label] for label in column.labels])
            for column in labelled.values()
        ]
    rows.truth, rows.predicted = codes[0], codes[1] if len(codes) > 1 else None
    if "y_score" in plan.roles:
        rows.scores = _scores(batch, plan)
        try:
            (_use_binary_scores if plan.binary_scores else _use_class_scores)(rows, plan)
        except BadValueError as error:
            error.argument = "y_score"
            if plan.columns and batch.several("y_score") and rows.scores.ndim == 2:
                column = int(np.isfinite(rows.scores[error.row]).argmin())
                error.argument = f"y_score[{plan.columns[column]!r}]"
            raise
    return rows


def row_terms(plan: Plan, truth: Any, predicted: Any, scores: Any) -> dict[str, Term]:
    """The sums behind the errors of amounts, or the losses of probabilities."""
    if plan.regression:
        return {name: (name, 0.0, truth, predicted) for name in ERRORS}
    clip = float_epsilon(scores)
    if plan.curves == 1:
        return {
            "log_loss": ("log_loss", clip, truth, scores),
            "brier": ("brier", 0.0, truth, scores),
        }
    given, distances = (
        _core.reduce_classes(name, truth, np.arange(plan.curves), scores)[0]
        for name in ("probability", "squared_distance")
    )
    return {
        "log_loss": ("log_loss", clip, np.broadcast_to(1.0, len(given)), given),
        "brier": ("truth", 0.0, distances, distances),
    }


def _vector(values: Any, argument: str) -> Array:
    if not is_one_column(values):
        raise InputError(argument, f"must be one column, not {values.shape}")
    return np.asarray(values).reshape(-1)


def _weights(values: Any) -> Array:
    weights = _vector(read_numbers(values, "sample_weight"), "sample_weight")
    require_no_negative_weight(weights)
    return weights


def _column_positions(column: Classified, role: str, columns: tuple[Any, ...]) -> list[int]:
    position = {same_label(label): index for index, label in enumerate(columns)}
    positions = [position.get(same_label(label), -1) for label in column.labels]
    if -1 in positions:
        first_rows = column.first_rows()
        stray = min(
            (index for index, found in enumerate(positions) if found < 0),
            key=first_rows.__getitem__,
        )
        raise column.stray(stray, role, f"there are scores only for {show_some(list(columns))}")
    return positions


def positive_label(plan: Plan) -> Any:
    """The label that was named as positive, or that the second of two columns of scores implies."""
    if plan.options.pos_label is not None or plan.columns is None:
        return plan.options.pos_label
    usual = (label for label in plan.columns if positive_side(label, None) == 1)
    return next(usual, plan.columns[1])


def _flags(column: Classified, role: str, plan: Plan, sides: dict[int, Any]) -> Array:
    """1 for the positive label and 0 for the other. Adds the labels met to `sides`."""
    if plan.columns is not None:
        _column_positions(column, role, plan.columns)
    pos_label, found = positive_label(plan), dict(sides)
    flags = [positive_side(label, pos_label) for label in column.labels[:3]]
    if any(
        side is None or found.setdefault(side, label) != label
        for side, label in zip(flags, column.labels, strict=False)
    ):
        raise _not_two_sides(column, role, pos_label, sides)
    sides.update(found)
    if 1 not in flags:
        return np.zeros(len(column.codes), bool)
    return np.equal(column.codes, column.present[flags.index(1)]).reshape(-1)  # type: ignore[no-any-return]


def _not_two_sides(
    column: Classified, role: str, pos_label: Any, sides: dict[int, Any]
) -> InputError:
    labels = list(sides.values())
    first_rows = column.first_rows()
    for index in sorted(range(len(first_rows)), key=first_rows.__getitem__):
        if column.labels[index] not in labels:
            if len(labels) == 2:
                rule = (
                    f"that is a third label, after {show_some(labels)}, but one column of scores "
                    "serves two classes"
                )
                return column.stray(index, role, rule)
            labels.append(column.labels[index])
    if pos_label is None:
        return InputError(
            role, f"has the labels {show_some(labels)}: say which is positive with pos_label="
        )
    return not_a_label(pos_label, labels)


def _scores(batch: Batch, plan: Plan) -> Array:
    def read(values: Any, argument: str) -> Any:
        try:
            return read_scores(values)
        except InputError as error:
            error.argument = argument
            raise

    if named := batch.several("y_score"):
        if set(named) != set(plan.columns or ()):
            raise InputError(
                "y_score", f"is now for the classes {show_some(list(named))}, unlike before"
            )
        arguments = {label: f"y_score[{label!r}]" for label in plan.columns or ()}
        scores = np.stack(
            [
                _vector(read(named[label], argument), argument)
                for label, argument in arguments.items()
            ],
            1,
        )
    else:
        scores = np.asarray(read(batch.one("y_score"), "y_score"))
    width = len(plan.columns or (0,))
    if scores.ndim > 2 or scores.size != width * len(scores):
        raise InputError(
            "y_score", f"has the shape {scores.shape}, but should have {width} column(s)"
        )
    return scores.reshape(-1) if width == 1 else scores


def _use_binary_scores(rows: Rows, plan: Plan) -> None:
    if plan.columns is not None:
        pos_label = positive_label(plan)
        sides = [positive_side(label, pos_label) for label in plan.columns]
        if 1 not in sides:
            raise InputError(
                "pos_label",
                f"is {show(pos_label)}, but the scores are for {show_some(list(plan.columns))}",
            )
        _core.sum_term("absolute_error", 0.0, 0.0, rows.scores, None)
        rows.scores = rows.scores[:, sides.index(1)]
    if rows.scores.dtype == bool:
        rows.scores = rows.scores.astype(np.uint8)
    above = exceeds(rows.scores, plan.options.cutoff)
    if rows.predicted is None:
        rows.predicted = above
    rows.are_probabilities = _are_probabilities(
        lambda: _core.sum_term("brier", 0.0, 0.0, rows.scores, None)
    )
    if rows.are_probabilities and "probabilities" in plan.needs:
        rows.terms = row_terms(plan, rows.truth, None, rows.scores)


def exceeds(scores: Array, threshold: float) -> Array:
    """1 where a score is above the threshold, once that is rounded to the scores' float type."""
    if scores.dtype.kind != "f":
        limits = np.iinfo(scores.dtype)
        if threshold < limits.min:
            return np.ones(len(scores), np.uint8)
        threshold = math.floor(min(threshold, limits.max))
    with np.errstate(over="ignore"):
        return _core.bin(scores, np.array([threshold], scores.dtype))


def _are_probabilities(check: Any) -> bool:
    try:
        check()
    except BadValueError as error:
        if error.cause == "not finite":
            raise
        return False
    return True


def _use_class_scores(rows: Rows, plan: Plan) -> None:
    best, _, row_sum = _core.reduce_classes("best", rows.truth, np.arange(plan.curves), rows.scores)
    if rows.predicted is None:
        rows.predicted = best.astype(np.int32)
    rows.add_up_to_one = abs(row_sum - 1) <= max(math.sqrt(float_epsilon(rows.scores)), 1e-3)
    if "probabilities" in plan.needs:
        rows.are_probabilities = _are_probabilities(
            lambda: rows.terms.update(row_terms(plan, rows.truth, None, rows.scores))
        )
