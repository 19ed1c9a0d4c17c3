"""Finds and drops incomplete rows."""

import dataclasses
from typing import Any

import numpy as np

from .._input.containers import adapt
from .._input.forms import any_of, gaps
from .._types import Array
from .batch import KEY_ROLES, Batch, Slot, argument_name
from .counts import rows_stood_for


def missing_rows(values: Any, slot: Slot) -> Array | None:
    """A mask of the rows with a null, a NaN or a masked entry, or None if there are none."""
    return gaps(*adapt(values, argument_name(slot), as_keys=slot[0] in KEY_ROLES))


def without_incomplete(batch: Batch) -> Batch:
    """Drops and counts incomplete rows.

    One that lacks only a group key stays, in the group None.
    """
    needed = [slot for slot in batch.columns if slot[0] != "by" and batch.rows]
    with batch.explained():
        missing = any_of([missing_rows(batch.columns[slot], slot) for slot in needed])
    if missing is None:
        return batch
    dropped = batch.dropped + int(rows_stood_for(batch)[missing].sum())
    return dataclasses.replace(batch.only(np.flatnonzero(~missing)), dropped=dropped)
