"""Checks a batch, and puts it in the form that the kernels read."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import _core
from .._errors import BadValueError, InputError, show_some
from .._input.forms import Coded, is_one_column
from .._input.numbers import float_epsilon, read_numbers, read_scores, require_no_negative_weight
from .._meaning import classes
from .._meaning import scores as score_rules
from .._meaning.classes import Columns
from .._meaning.spelling import yes_or_no
from .._meaning.task import as_amounts
from .._sources.batch import Batch
from .._types import Array
from .classes import Classified, classify
from .groups import Grouped, group_rows
from .plan import Plan

# The name of a term, its parameter, and the two columns that it reads.
Term = tuple[str, float, Any, Any]
ERRORS = "squared_error", "absolute_error", "percentage_error", "largest_error"


@dataclass
class Rows:
    # Amounts, or positions in `classes`. With one column of scores those are 0 and 1.
    truth: Any
    predicted: Any
    weights: Any
    groups: Grouped | None
    clusters: Grouped | None
    classes: list[Any] = field(default_factory=list)
    # The labels as they were spelt, where `classes` stand for them.
    met: frozenset[Any] = frozenset()
    # For two classes, one for each row. Logits for more have been through a log softmax.
    scores: Any = None
    terms: dict[str, Term] = field(default_factory=dict)
    are_probabilities: bool = True
    add_up_to_one: bool = True


def read_rows(batch: Batch, plan: Plan, columns: Columns | None, met: frozenset[Any]) -> Rows:
    """`met` are the labels of earlier batches."""
    weights = _weights(batch.one("sample_weight")) if plan.weighted else None
    by = {f"by[{name!r}]": column for name, column in batch.several("by").items()}
    rows = Rows(None, None, weights, group_rows(by, True) if by else None, None, met=met)
    if "cluster" in plan.roles:
        rows.clusters = group_rows({"cluster": batch.one("cluster")}, False)
    if plan.regression:
        rows.truth, rows.predicted = (_amounts(batch, role) for role in ("y_true", "y_pred"))
        rows.terms = row_terms(plan, rows.truth, rows.predicted, None)
        return rows

    labelled = {
        role: classify(batch.one(role), role)
        for role in ("y_true", "y_pred")
        if role in batch.roles()
    }
    if plan.binary_scores:
        rows.classes = [0, 1]
        codes = [_flags(column, role, plan, rows) for role, column in labelled.items()]
    elif plan.columns is not None:
        rows.classes = list(plan.columns)
        codes = [
            column.renumbered(_positions(column, role, plan.columns))
            for role, column in labelled.items()
        ]
    else:
        if plan.reading == "yes or no":
            labelled = {
                role: column._replace(labels=list(map(yes_or_no, column.labels)))
                for role, column in labelled.items()
            }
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
        rows.scores = scores = _scores(batch, plan, columns)
        try:
            (_use_binary_scores if plan.binary_scores else _use_class_scores)(rows, plan)
        except BadValueError as error:
            error.argument = "y_score"
            if plan.columns and batch.several("y_score") and error.cause == "not finite":
                column = int(np.isfinite(scores[error.row]).argmin())
                error.argument = f"y_score[{plan.columns[column]!r}]"
            raise
    return rows


def _amounts(batch: Batch, role: str) -> Array:
    values = batch.one(role)
    if batch.from_text and isinstance(values, Coded):
        return as_amounts(values, role)
    return _vector(read_numbers(values, role), role)


def probabilities(plan: Plan, scores: Array) -> Array:
    if plan.options.score_type != "logit":
        return scores
    return np.exp(scores if plan.curves > 1 else -np.logaddexp(0, -scores.astype(np.float64)))


def scored_class(plan: Plan, truth: Array) -> Array:
    """Whether each row is of the class that a high score stands for."""
    return truth == 0 if plan.scale.is_low else truth


def rising(plan: Plan, scores: Array) -> Array:
    """Scores that are higher for the positives. It is its own inverse."""
    if not plan.scale.is_low:
        return scores
    return -scores if scores.dtype.kind == "f" else ~scores


def row_terms(plan: Plan, truth: Any, predicted: Any, scores: Any) -> dict[str, Term]:
    """The sums behind the errors of amounts, or the losses of probabilities."""
    if plan.regression:
        return {name: (name, 0.0, truth, predicted) for name in ERRORS}
    clip, shares = float_epsilon(scores), probabilities(plan, scores)
    if plan.curves == 1:
        truth = scored_class(plan, truth)
        terms: dict[str, Term] = {
            "log_loss": ("log_loss", clip, truth, scores),
            "brier": ("brier", 0.0, truth, shares),
        }
    else:
        given, distances = (
            _core.reduce_classes(name, truth, np.arange(plan.curves), shares)[0]
            for name in ("probability", "squared_distance")
        )
        terms = {
            "log_loss": ("log_loss", clip, np.broadcast_to(1.0, len(given)), given),
            "brier": ("truth", 0.0, distances, distances),
        }
    if plan.options.score_type == "logit":
        if plan.curves == 1:
            losses = np.logaddexp(0, np.where(truth, -1.0, 1.0) * scores)
        else:
            losses = -scores[np.arange(len(scores)), truth.reshape(-1).astype(np.intp)]
        terms["log_loss"] = "truth", 0.0, losses, losses
    return terms


def _vector(values: Any, argument: str) -> Array:
    if not is_one_column(values):
        raise InputError(argument, f"must be one column, not {values.shape}")
    return np.asarray(values).reshape(-1)


def _weights(values: Any) -> Array:
    weights = _vector(read_numbers(values, "sample_weight"), "sample_weight")
    require_no_negative_weight(weights)
    return weights


def _positions(column: Classified, role: str, listed: tuple[Any, ...]) -> list[int]:
    positions = classes.positions(column.labels, listed)
    if -1 in positions:
        first_rows = column.first_rows()
        stray = min(
            (index for index, found in enumerate(positions) if found < 0),
            key=first_rows.__getitem__,
        )
        rule = f"there are scores only for {show_some(list(listed))}. Name the classes with labels="
        raise column.stray(stray, role, rule)
    return positions


def _flags(column: Classified, role: str, plan: Plan, rows: Rows) -> Array:
    """1 for the positive label and 0 for the other. Adds the labels to those met."""
    if listed := plan.columns or plan.options.labels:
        _positions(column, role, listed)
    if classes.count_classes([*rows.met, *column.labels]) > 2:
        first_rows, labels = column.first_rows(), list(rows.met)
        for index in sorted(range(len(first_rows)), key=first_rows.__getitem__):
            if classes.count_classes([*labels, column.labels[index]]) > 2:
                raise column.stray(index, role, classes.third_label_rule(labels))
            labels.append(column.labels[index])
    rows.met = rows.met.union(column.labels)
    classes.name_sides(rows.met, plan.pos_label)
    positives = [
        code
        for code, label in zip(column.present, column.labels, strict=True)
        if classes.side_of(label, plan.pos_label)
    ]
    flags = np.zeros(len(column.codes), bool)
    for code in positives:
        flags |= np.equal(column.codes, code).reshape(-1)
    return flags


def _scores(batch: Batch, plan: Plan, columns: Columns | None) -> Array:
    def read(values: Any, argument: str) -> Any:
        try:
            return read_scores(values)
        except InputError as error:
            error.argument = argument
            raise

    if named := batch.several("y_score"):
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
    if columns is not None and not named and columns.labels != plan.columns:
        return scores[:, classes.positions(plan.columns or (), columns.labels)]
    return scores.reshape(-1) if width == 1 else scores


def _use_binary_scores(rows: Rows, plan: Plan) -> None:
    scale = plan.scale
    _core.sum_term("absolute_error", 0.0, 0.0, rows.scores, None)
    if plan.columns is not None:
        positive = plan.columns.index(plan.pos_label)
        own, other = rows.scores[:, positive], rows.scores[:, 1 - positive]
        if scale.takes_difference:
            own = _core.term_values("error", 0.0, own, other)
        else:
            totals = np.add(own, other, dtype=np.float64)
            if (is_off := np.abs(totals - 1) > score_rules.SUM_TOLERANCE).any():
                row = int(is_off.argmax())
                raise score_rules.not_a_pair_of_probabilities(row, float(totals[row]))
        rows.scores = own
    if rows.scores.dtype == bool:
        rows.scores = rows.scores.astype(np.uint8)
    rows.are_probabilities = _are_probabilities(
        lambda: _core.sum_term("brier", 0.0, 0.0, rows.scores, None)
    )
    if rows.predicted is None:
        rows.predicted = predicts_positive(rows.scores, scale)
    if scale.has_probabilities(rows.are_probabilities) and "probabilities" in plan.needs:
        rows.terms = row_terms(plan, rows.truth, None, rows.scores)


def predicts_positive(scores: Array, scale: score_rules.Scale) -> Array:
    """1 where a score is beyond the cutoff, once that is rounded to the scores' float type."""
    boundary = scale.boundary
    if scores.dtype.kind == "f":
        with np.errstate(over="ignore"):
            boundary = scores.dtype.type(boundary)
    elif math.isfinite(boundary):
        boundary = math.ceil(boundary) if scale.is_low else math.floor(boundary)
    return (scores < boundary if scale.is_low else scores > boundary).view(np.uint8)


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
    if plan.options.score_type == "logit":
        rows.scores = _log_softmax(rows.scores)
    elif plan.options.score_type is None:
        rows.add_up_to_one = abs(row_sum - 1) <= score_rules.SUM_TOLERANCE
        rows.are_probabilities = bool(0 <= rows.scores.min() <= rows.scores.max() <= 1)
    if "probabilities" in plan.needs and plan.scale.has_probabilities(rows.are_probabilities):
        rows.terms = row_terms(plan, rows.truth, None, rows.scores)


def _log_softmax(logits: Array) -> Array:
    """The top class is left out of the sum, so that near-certain rows stay distinct."""
    shifted = np.subtract(logits, logits.max(1, keepdims=True), dtype=np.float64, order="C")
    others = np.exp(shifted)
    others[np.arange(len(others)), shifted.argmax(1)] = 0
    return shifted - np.log1p(others.sum(1, keepdims=True))  # type: ignore[no-any-return]
