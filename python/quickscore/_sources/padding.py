"""Fills the gaps that lie beside an ignored label, so that they make no row incomplete."""

import dataclasses
from typing import Any

import numpy as np

from .._input.containers import adapt, is_frame, take
from .._input.forms import Coded, any_of
from .._meaning.classes import spellings_of
from .._types import Array
from .batch import Batch, Slot, argument_name
from .elements import OF_MODELS, TRUTH
from .missing import missing_rows
from .tables import table_names

# Even an ignored row needs its count, since those rows are counted too.
NEVER_FILLED = "y_true", "count", "by"


def with_padding_filled(batch: Batch, ignore: Any, is_multilabel: bool) -> Batch:
    """The batch with the gaps beside ignored labels filled, or the same object if it has none."""
    if ignore is None or not batch.rows:
        return batch
    needed = {slot: own for slot, own in batch.columns.items() if slot[0] not in NEVER_FILLED}
    with batch.explained():
        gaps = {slot: missing_rows(own, slot) for slot, own in needed.items()}
        gaps = {slot: own for slot, own in gaps.items() if own is not None}
        filled = gaps and (_of_labels if is_multilabel else _of_rows)(batch, gaps, ignore)
    return dataclasses.replace(batch, columns=batch.columns | filled) if filled else batch


def _of_rows(batch: Batch, gaps: dict[Slot, Any], ignore: Any) -> dict[Slot, Any]:
    """An ignored row takes the values of a complete one, which are never read."""
    missing: Any = any_of(list(gaps.values()))
    if TRUTH not in batch.columns or missing.all():
        return {}
    padded = missing & _is_ignored(batch, TRUTH, ignore).reshape(batch.rows, -1).all(1)
    rows = np.where(padded, missing.argmin(), np.arange(batch.rows))
    return {slot: take(batch.columns[slot], rows) for slot in gaps if padded.any()}


def _of_labels(batch: Batch, gaps: dict[Slot, Any], ignore: Any) -> dict[Slot, Any]:
    """An ignored label's score or prediction becomes zero."""
    filled = {}
    for slot in gaps:
        values, truth = batch.columns[slot], ("y_true", slot[1])
        form, nulls = adapt(values, argument_name(slot))
        if slot[0] not in OF_MODELS or truth not in batch.columns or isinstance(form, Coded):
            continue
        numbers, is_ignored = np.array(form), _is_ignored(batch, truth, ignore)
        if numbers.shape != is_ignored.shape or numbers.dtype.kind not in "biuf":
            continue
        if is_frame(values) and is_frame(batch.columns[truth]):
            names, labels = table_names(values), table_names(batch.columns[truth])
            if set(names) == set(labels):
                numbers = numbers[:, list(map(names.index, labels))]
        if nulls is not None:
            # A matrix says only which of its rows have a null, so the whole row stays in doubt.
            numbers = numbers.astype(np.result_type(numbers.dtype, np.float16))
            numbers[nulls] = np.nan
        numbers[is_ignored] = 0
        filled[slot] = numbers
    return filled


def _is_ignored(batch: Batch, slot: Slot, ignore: Any) -> Array:
    form, _ = adapt(batch.columns[slot], argument_name(slot))
    number, text = spellings_of(ignore)
    if isinstance(form, Coded):
        found: Array = np.array(
            [name is not None and name in (number, text) for name in form.names]
        )
        return found[np.asarray(form.codes)]  # type: ignore[no-any-return]
    labels = np.asarray(form)
    return np.asarray((labels == text) | (number is not None and labels == number))
