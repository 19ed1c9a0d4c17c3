"""Turns a batch of masks, tokens or other tensors into one with a row for each element."""

import dataclasses
import functools
import math
from typing import Any

import numpy as np

from .._errors import InputError
from .._input.containers import (
    adapt,
    is_frame,
    is_nested,
    length_of,
    library,
    take,
    unnested,
    unwrap,
)
from .._input.forms import as_matrix, bad_row, refuse_missing
from .._meaning.shapes import Layout, Shape, are_alike, needs_task, without
from .._types import Array
from .batch import LABEL_ROLES, Batch, Slot, argument_name
from .counts import rows_stood_for

Columns = dict[Slot, Any]
TRUTH = "y_true", None
OF_MODELS = *LABEL_ROLES, "y_score"


class ClassesLast(np.ndarray[Any, Any]):
    """An array whose first axis had the classes, and was moved so that it can be cut by rows."""


def rows_first(columns: Columns, layout: Layout) -> Columns:
    """Moves a first axis of classes to the end. Only arrays in memory can have such an axis."""
    truth = getattr(columns.get(TRUTH), "shape", ())
    if not truth or not may_have_elements(columns, layout):
        return columns
    moved = dict(columns)
    for slot, values in columns.items():
        is_array = type(values) is np.ndarray or library(values) == "torch"
        if is_array and _class_axis(slot, tuple(truth), tuple(values.shape), layout) == 0:
            array = np.asarray(unwrap(values, argument_name(slot)))
            moved[slot] = np.moveaxis(array, 0, -1).view(ClassesLast)
    return moved


@functools.lru_cache(1024)
def _class_axis(slot: Slot, truth: Shape, shape: Shape, layout: Layout) -> int | None:
    """The axis with a column's classes. It is cached, as a small batch is scored in less time."""
    if layout.takes_columns:
        return layout.axis_of_truth(shape) if slot[0] in OF_MODELS else None
    if layout.task is None and math.prod(truth[1:]) > 1:
        raise needs_task()
    return (
        layout.axis_of_scores(truth, shape, argument_name(slot)) if slot[0] == "y_score" else None
    )


def as_rows(batch: Batch, layout: Layout, drops_rows: bool) -> Batch:
    """The batch with a row for each element. Errors then name the sample and the position in it."""
    if not batch.rows or not may_have_elements(batch.columns, layout):
        return batch
    with batch.explained():
        arrays = _regular(batch.columns)
        if arrays is None and layout.task != "classification":
            return batch
        if arrays is None:
            return as_rows(_of_lists(batch, layout, drops_rows), layout, drops_rows)
        columns, shape = flattened(arrays, layout)
    if len(shape) == 1:
        # A frame's names say which class or label each column is for.
        frames = {slot: own for slot, own in batch.columns.items() if is_frame(own)}
        return dataclasses.replace(batch, columns=columns | frames)

    def place(element: int) -> str:
        row, *position = map(int, np.unravel_index(element, shape))
        return f"{batch.place(row)} (position {', '.join(map(str, position))})"

    return dataclasses.replace(batch, columns=columns, rows=math.prod(shape), place=place)


def may_have_elements(columns: Columns, layout: Layout) -> bool:
    if layout.task == "ranking":
        return False
    if (truth := columns.get(TRUTH)) is None:
        if layout.class_axis is not None:
            raise InputError("class_axis", "is for arrays, not for a column for each label")
        return False
    if layout.class_axis is not None:
        return True
    if layout.takes_columns and len(getattr(truth, "shape", ())) == 2:
        return False
    return layout.task is not None and is_nested(truth)


def _regular(columns: Columns) -> Columns | None:
    """The columns with each nested one as an array, or None if any has gaps or uneven rows."""
    arrays = dict(columns)
    for slot, values in columns.items():
        if type(values) is ClassesLast or not is_nested(values):
            continue
        holds_rows = isinstance(values, np.ndarray) and values.ndim == 1
        try:
            form, missing = adapt(values.tolist() if holds_rows else values, argument_name(slot))
        except InputError:
            if library(values) == "torch":
                raise
            return None
        if missing is not None:
            return None
        arrays[slot] = form
    return arrays


def flattened(columns: Columns, layout: Layout) -> tuple[Columns, Shape]:
    """The columns with a row for each element, and the shape that those elements had."""

    def axis_of(slot: Slot, shape: Shape) -> int | None:
        is_last = type(columns[slot]) is ClassesLast
        return len(shape) - 1 if is_last else _class_axis(slot, truth, shape, layout)

    truth = _shape(columns[TRUTH])
    shape = without(truth, axis_of(TRUTH, truth))
    flat = {}
    for slot, values in columns.items():
        axis = axis_of(slot, own := _shape(values))
        if axis == 0:
            raise InputError("class_axis", "can be 0 only for NumPy arrays and tensors in memory")
        if not are_alike(shape, without(own, axis)):
            values = _repeated(values, slot, shape, truth)
        elif axis is not None:
            order = *(at for at in range(len(own)) if at != axis), axis
            values = as_matrix(np.asarray(values).transpose(order))
        elif len(own) > 1:
            values = values.reshape(-1)
        flat[slot] = values
    has_positions = math.prod(shape[1:]) != 1 or max(map(_ndim, columns.values())) > 2
    return flat, shape if has_positions else shape[:1]


def _ndim(values: Any) -> int:
    return values.ndim if isinstance(values, np.ndarray) else 1


def _shape(values: Any) -> Shape:
    return values.shape if isinstance(values, np.ndarray) else (length_of(values),)


def _repeated(values: Any, slot: Slot, shape: Shape, truth: Shape) -> Any:
    """Repeats each sample's weight, count or key for all of its elements."""
    if slot[0] in OF_MODELS or not are_alike(_shape(values), shape[:1]):
        problem = f"has the shape {_shape(values)}, but {{y_true}} has {truth}"
        advice = ". Scores for each class go in y_score=" * (slot[0] == "y_pred")
        raise InputError(argument_name(slot), problem + advice)
    if isinstance(values, np.ndarray):
        return values.reshape(-1).repeat(math.prod(shape[1:]))
    return take(values, np.arange(shape[0]).repeat(math.prod(shape[1:])))


def _of_lists(batch: Batch, layout: Layout, drops_rows: bool) -> Batch:
    """A row for each item of lists that may differ in length, as sentences do."""
    if layout.class_axis not in (None, -1):
        raise InputError("class_axis", "must be -1, since the rows differ in length or have gaps")
    lists = {
        slot: unnested(values, argument_name(slot))
        for slot, values in batch.columns.items()
        if is_nested(values)
    }
    for slot in batch.columns.keys() - lists.keys():
        if slot[0] in OF_MODELS:
            raise InputError(argument_name(slot), "must have a list in each row, as the others do")
    lengths, counts = lists[TRUTH][1], rows_stood_for(batch)
    is_whole = counts > 0
    for slot, (_, own) in lists.items():
        is_whole &= own >= 0
        if not drops_rows and (missing := ~is_whole & (counts > 0)).any():
            refuse_missing(argument_name(slot), missing)
        if (differs := (own != lengths) & is_whole & (lengths >= 0)).any():
            row = int(differs.argmax())
            rule = f"lists as long as those of {{y_true}}, here {lengths[row]}"
            raise bad_row(argument_name(slot), row, f"a list of length {own[row]}", rule)
    owners: Array = np.arange(batch.rows).repeat(lengths * is_whole)
    columns = {slot: take(own, owners) for slot, own in batch.columns.items() if slot not in lists}
    for slot, (items, own) in lists.items():
        kept = is_whole.repeat(own.clip(0))
        columns[slot] = items if kept.all() else take(items, np.flatnonzero(kept))

    def place(item: int) -> str:
        row = int(owners[item])
        return f"{batch.place(row)} (position {item - int(np.searchsorted(owners, row))})"

    columns = {slot: columns[slot] for slot in batch.columns}
    dropped = batch.dropped + int(counts[~is_whole].sum())
    return dataclasses.replace(
        batch, columns=columns, rows=len(owners), place=place, dropped=dropped
    )
