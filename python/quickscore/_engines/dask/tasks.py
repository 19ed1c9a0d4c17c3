"""Builds Dask tasks, and runs them on the active cluster or else on the local scheduler."""

import contextlib
import functools
import operator
import sys
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import dask

from ..._errors import InputError
from ..cluster.protocol import FAN_IN


def active_client() -> Any:
    try:
        return sys.modules["distributed"].get_client()
    except KeyError, ValueError:
        return None


def step(function: Callable[..., Any], *settings: Any) -> Any:
    """A delayed function, with its first arguments bound.

    Dask neither takes apart nor hashes what is bound. Nor does that become a task of its own, which
    would draw the step away from the worker that holds its rows.
    """
    return dask.delayed(functools.partial(function, *settings), pure=False)


def pick(whole: Any, index: int) -> Any:
    """One item of a delayed sequence, taken where that lies."""
    # Dask lets no idle worker steal a task of this name, which would move the whole sequence.
    name = f"split-shuffle-{uuid.uuid4().hex}"
    return step(operator.getitem)(whole, index, dask_key_name=name)


def tree(merge: Callable[[list[Any]], Any], values: list[Any]) -> Any:
    while len(values) > 1:
        values = [
            step(merge)(values[start : start + FAN_IN]) for start in range(0, len(values), FAN_IN)
        ]
    return values[0]


@contextlib.contextmanager
def numbered(partition: int) -> Iterator[None]:
    """Marks an error in the block with its partition, for `first_error`."""
    try:
        yield
    except InputError as error:
        vars(error)["partition"] = partition
        raise


@contextlib.contextmanager
def first_error(partitions: Sequence[Any]) -> Iterator[None]:
    """Dask raises whichever error comes soonest. This raises that of the earliest partition."""
    try:
        yield
    except InputError as error:
        found = error
        while earlier := partitions[: vars(found).get("partition", 0)]:
            try:
                dask.compute([step(bool)(partition) for partition in earlier])
                break
            except InputError as other:
                found = other
        raise found from None
