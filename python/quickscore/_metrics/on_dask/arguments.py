"""The arguments of a drop-in function, where some are Dask collections."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._engines.cluster.parts import union
from ..._engines.dask.partitions import InMemory, aligned
from ..._engines.dask.tasks import first_error, numbered, step, tree
from ..._errors import BadValueError, InputError, show_some
from ..._input.classes import FOR_EACH_CLASS, column_classes
from ..._input.containers import library
from ..._input.labels import present_labels, read_labels
from ..._input.numbers import read_weights, require_some_weight
from ..._sources.batch import Slot
from ..held import Held, holding

Function = Callable[..., Any]
# The options of a call, which are all its arguments but the rows.
Settings = dict[str, Any]


class NeedsAllRows(Exception):
    """This call needs all rows in one place."""


class Arguments:
    """The truth, predictions and weights of one call, cut into the same partitions."""

    def __init__(self, y_true: Any, y_pred: Any, weights: Any, counts_rows: bool) -> None:
        self.counts_rows = counts_rows
        self.y_true, self.y_pred, self.weights = y_true, y_pred, weights
        self.true_width, self.width = _width(y_true), _width(y_pred)
        given = {"y_true": y_true, "y_pred": y_pred, "sample_weight": weights}
        self.columns: dict[Slot, Any] = {
            (role, None): side for role, side in given.items() if side is not None
        }
        # The number of rows, which is known after the first pass.
        self.count = 0

    @functools.cached_property
    def partitions(self) -> list[list[Any]]:
        return aligned(self.columns, self.counts_rows)

    def reduce(self, summarise: Function, merge: Function) -> Any:
        """Makes one pass over the rows, and returns the merged summary.

        `summarise` takes a partition's truth, prediction and weights, and `merge` takes a list of
        its results. Neither sees an empty partition.
        """
        tasks = [
            step(_in_partition, summarise, number, InMemory(number, {}, list(self.columns)))(*own)
            for number, own in enumerate(self.partitions)
        ]
        with first_error(tasks):
            found, self.count, held = tree(functools.partial(_merged, merge), tasks).compute()
        if self.count == 0:
            raise InputError("y_true", "is empty")
        for warn, message in held:
            warn(message)
        return found

    def any(self, test: Function) -> bool:
        return bool(self.reduce(lambda *sides: bool(np.any(test(*sides))), any))

    @functools.cached_property
    def labels(self) -> list[Any]:
        return self.checked_labels(lambda *_: None)

    def checked_labels(self, check: Function) -> list[Any]:
        """The true labels in rising order, from a pass that also runs a check."""

        def summarise(truth: Any, predicted: Any, weights: Any) -> set[Any]:
            check(truth, predicted, weights)
            return set(present_labels(read_labels(truth)).tolist())

        found = self.reduce(summarise, union)
        require_one_kind(found)
        return sorted(found)

    def require_two(self, labels: list[Any]) -> None:
        """Raises an error that names a row with a third label, if there is one."""
        try:
            if len(labels) > 2:
                self.any(lambda truth, *_: not column_classes(read_labels(truth), labels[:2], 2))
        except BadValueError as error:
            error.rule = f"that is a third class ({show_some(labels)}); {FOR_EACH_CLASS}"
            raise

    def require_some_weight(self) -> None:
        """To be called when a total is zero, which all-zero weights would explain."""
        if self.weights is not None:
            require_some_weight([self.any(lambda *sides: np.asarray(read_weights(sides[2])))])

    def stand_ins(self) -> list[Any]:
        """The three arguments with a tiny array for each collection, for code that reads dtypes."""
        return [_like(side) for side in (self.y_true, self.y_pred, self.weights)]


def require_one_kind(labels: Any) -> None:
    if len({isinstance(label, str) for label in labels}) > 1:
        raise InputError("y_true", "holds text in some partitions and numbers in others")


def require_no_negative(weights: Any) -> None:
    """The engine refuses negative weights, so a call with any needs all rows."""
    if weights is not None and (np.asarray(weights) < 0).any():
        raise NeedsAllRows


def add_up(parts: list[tuple[Any, ...]]) -> tuple[Any, ...]:
    """The sum of some tuples, item by item."""
    with np.errstate(over="ignore", invalid="ignore"):
        return tuple(map(sum, zip(*parts, strict=True)))


def _width(values: Any) -> int | None:
    """How many columns there are. None for a shape that only the rows themselves can explain."""
    shape: Any
    if isinstance(values, list | tuple):
        shape = np.shape(values[:1])
    elif library(values) == "dask" and not hasattr(type(values), "numblocks"):
        shape = getattr(getattr(values, "_meta", None), "shape", ())
    else:
        shape = getattr(values, "shape", (0,)) if hasattr(values, "__len__") else ()
    if len(shape) not in (1, 2) or hasattr(type(values), "tocsr"):
        return None
    width = math.prod(shape[1:])
    return width if width > 0 else None


def _like(values: Any) -> Any:
    if library(values) != "dask":
        return values
    dtypes = [values.dtype] if hasattr(type(values), "dtype") else values.dtypes
    dtypes = [getattr(dtype, "numpy_dtype", dtype) for dtype in dtypes]
    numeric = [dtype for dtype in dtypes if isinstance(dtype, np.dtype) and dtype.kind in "biuf"]
    return np.ones(1, np.result_type(*numeric) if numeric else np.int64)


def _in_partition(
    summarise: Function, number: int, source: InMemory, *blocks: Any
) -> tuple[Any, int, Held]:
    truth, predicted, weights, *_ = *source.columns(*blocks).values(), None
    if not any(len(side) for side in (truth, predicted, weights) if side is not None):
        return None, 0, []
    with numbered(number), holding() as held:
        try:
            found = summarise(truth, predicted, weights)
        except BadValueError as error:
            error.place += f" of {source.name}"
            raise
        except InputError as error:
            if error.argument in ("y_true", "y_pred", "sample_weight"):
                error.problem += f" (in {source.name})"
            raise
    # The warning about probabilities that do not add up names a row, and so needs its partition.
    placed = [
        (warn, message.replace(" add up", f" of {source.name} add up")) for warn, message in held
    ]
    return found, len(truth), list(dict.fromkeys(placed))


def _merged(merge: Function, parts: list[tuple[Any, int, Held]]) -> tuple[Any, int, Held]:
    """Merges summaries and row counts, keeping the warnings of the partition with the most."""
    found = [value for value, count, _ in parts if count]
    held = max((held for _, _, held in parts), key=len)
    return merge(found) if found else None, sum(count for _, count, _ in parts), held
