"""Finds and drops incomplete rows, in the container that they came in."""

import dataclasses
import importlib
import sys
from typing import Any

import numpy as np

from .._input.containers import library, plain_arrow, take
from .._input.forms import Coded, is_missing
from .._types import Array
from .batch import Batch


def missing_rows(values: Any) -> Array | None:
    """A mask of the rows with a null, a NaN or a masked entry, or None if there are none."""
    mask = _missing(values)
    mask = mask.reshape(len(mask), -1).any(1) if mask.ndim > 1 else mask
    return mask if mask.any() else None


def _missing(values: Any) -> Any:
    if isinstance(values, Coded):
        return np.array([name is None for name in values.names], bool)[np.asarray(values.codes)]
    match library(values):
        case "pandas":
            mask = np.asarray(values.isna())
            # A nullable float column tells NaN from null.
            if (
                values.ndim == 1
                and not isinstance(values.dtype, np.dtype)
                and values.dtype.kind == "f"
            ):
                return np.isnan(values.to_numpy(float, na_value=np.nan))
            return mask
        case "polars" | "pyarrow" if len(getattr(values, "shape", ())) == 2:
            columns = values.get_columns() if library(values) == "polars" else values.columns
            return np.stack([_missing(column) for column in columns], 1)
        case "polars" if values.dtype.base_type().__name__ in ("List", "Array"):
            lists = values.cast(sys.modules["polars"].List(float))
            gaps = lists.list.eval(sys.modules["polars"].element().fill_nan(None).is_null())
            return gaps.list.any().fill_null(True).to_numpy()
        case "pyarrow" if hasattr(values.type, "value_field"):
            compute = importlib.import_module("pyarrow.compute")
            mask = np.array(values.is_null())
            lengths = np.asarray(compute.list_value_length(values).fill_null(0))
            rows = np.repeat(np.arange(len(values)), lengths)
            mask[rows[_missing(compute.list_flatten(values))]] = True
            return mask
        case "polars":
            return (
                (values.fill_nan(None) if values.dtype.is_float() else values).is_null().to_numpy()
            )
        case "pyarrow":
            return np.asarray(plain_arrow(values).is_null(nan_is_null=True))
        case "torch":
            return values.isnan().numpy(force=True)
    array = np.asarray(values, object) if isinstance(values, list | tuple) else np.asarray(values)
    if array.dtype.kind in "OT":
        mask = np.fromiter(map(is_missing, array.flat), bool, array.size).reshape(array.shape)
    else:
        mask = array != array
    return mask | getattr(values, "mask", False)


def without_incomplete(batch: Batch) -> Batch:
    """A row that lacks only a group key is complete: it is in the group None."""
    needed = [values for (role, _), values in batch.columns.items() if role != "by" and batch.rows]
    masks = [mask for mask in map(missing_rows, needed) if mask is not None]
    if not masks:
        return batch
    kept = np.flatnonzero(~np.logical_or.reduce(masks))
    columns = {slot: take(values, kept) for slot, values in batch.columns.items()}
    return dataclasses.replace(
        batch,
        columns=columns,
        rows=len(kept),
        place=lambda row: batch.place(int(kept[row])),
        dropped=batch.rows - len(kept),
    )
