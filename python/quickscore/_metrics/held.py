"""Warnings that a worker can hold back, for the client to give.

`warnings.catch_warnings` would not do: it changes the filters of all a worker's threads.
"""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar

from .. import _errors

# A function that gives a warning, and its message.
Held = list[tuple[Callable[[str], None], str]]
_held: ContextVar[Held | None] = ContextVar("held", default=None)


@contextlib.contextmanager
def holding() -> Iterator[Held]:
    held: Held = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    if (held := _held.get()) is None:
        _errors.warn(message, category)
    else:
        held.append((_errors.warn, message))


def warn_undefined(message: str) -> None:
    if (held := _held.get()) is None:
        _errors.warn_undefined(message)
    else:
        held.append((_errors.warn_undefined, message))
