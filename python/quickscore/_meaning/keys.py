"""Which values name a group, and the order in which groups are listed."""

import datetime
from collections.abc import Sequence
from decimal import Decimal
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._errors import InputError, show, show_some
from .._types import Array
from .spelling import label_of

# The keys that a message shows as Python writes them.
PLAIN = str | int | float | None
# Stands for categories that were declared in different orders, so that none of them holds.
CONFLICTING: tuple[Any, ...] = ()


class KeyType(NamedTuple):
    """What a column of keys has shown. A missing key, the group None, suits any type."""

    kinds: frozenset[str] = frozenset()
    # The categories of a categorical, in their own order.
    order: tuple[Any, ...] | None = None

    def combined(self, other: KeyType, argument: str) -> KeyType:
        """Refuses keys that look the same and yet would make separate groups."""
        kinds = self.kinds | other.kinds
        if len(kinds) > 1 and not kinds <= {"bools", "numbers", "floats"}:
            raise InputError(argument, f"mixes {' and '.join(sorted(kinds))}")
        orders = {self.order, other.order} - {None}
        return KeyType(kinds, CONFLICTING if len(orders) > 1 else next(iter(orders), None))

    def shown(self, keys: list[Any]) -> list[Any]:
        """Equal numbers of different types are one group, which the engine names by an integer.
        It is shown under the widest type."""
        if not self.kinds & {"bools", "floats"}:
            return keys
        widest = float if "floats" in self.kinds else int if "numbers" in self.kinds else bool
        return [key if key is None or widest(key) != key else widest(key) for key in keys]

    def ranks(self, keys: Sequence[Any]) -> Array:
        """The place of each key in the list of groups. None comes last."""
        present = [key for key in dict.fromkeys(keys) if key is not None]
        if self.kinds == {"text"}:
            texts = [key.encode(errors="replace").decode() for key in present]
            ordered = list(map(present.__getitem__, _core.natural_order(texts).tolist()))
        else:
            try:
                ordered = sorted(present)
            except TypeError:
                ordered = sorted(present, key=str)
        declared = filter(set(present).__contains__, self.order or ())
        everything = dict.fromkeys([*declared, *ordered, None])
        place = dict(zip(everything, range(len(everything)), strict=True))
        return np.fromiter(map(place.__getitem__, keys), np.intp, len(keys))


def observe_keys(keys: Sequence[Any], argument: str, order: Sequence[Any] | None) -> KeyType:
    """Of the distinct keys of a column, and any order that its type declares."""
    kinds = set()
    for kind in set(map(type, keys)) - {type(None)}:
        if issubclass(kind, datetime.datetime):
            kinds |= {_time_kind(key.tzinfo) for key in keys if isinstance(key, kind)}
        else:
            names = (name for base, name in KINDS if issubclass(kind, base))
            kinds.add(next(names, f"values of type {kind.__name__}"))
    found = KeyType(frozenset(kinds), None if order is None else tuple(order))
    return found.combined(KeyType(), argument)


def find_group(wanted: Sequence[Any], columns: Sequence[Sequence[Any]]) -> int:
    """The place of the group that has these keys, or else keys that are written so."""
    groups = list(zip(*columns, strict=True))
    for form in (lambda key: key), str, (lambda key: label_of(str(key))), _bool_or_time:
        forms = [*map(form, wanted)]
        if found := [at for at, keys in enumerate(groups) if [*map(form, keys)] == forms]:
            if len(found) == 1:
                return found[0]
            break
    typed = [tuple(key if isinstance(key, PLAIN) else str(key) for key in own) for own in groups]
    name, known = (wanted[0], [key for (key,) in typed]) if len(wanted) == 1 else (wanted, typed)
    problem = f"is {show(name)}, which is not one of the groups: they are {show_some(known)}"
    raise InputError("reference", problem)


def _bool_or_time(key: Any) -> Any:
    """What a flag's text may stand for."""
    try:
        return datetime.datetime.fromisoformat(str(key))
    except ValueError:
        return {"true": True, "false": False}.get(str(key).lower(), key)


def _time_kind(zone: datetime.tzinfo | None) -> str:
    """One moment falls on different days in different zones, so they must not be mixed."""
    if zone is None:
        return "times"
    return f"times in {zone}" if zone.utcoffset(None) is None else "times with an offset from UTC"


KINDS: list[tuple[Any, str]] = [
    (str, "text"),
    (bool | np.bool_, "bools"),
    (datetime.timedelta | np.timedelta64, "durations"),
    (float | np.floating, "floats"),
    (Integral, "numbers"),
    (Decimal, "decimals"),
    (np.datetime64, "times"),
    (datetime.date, "dates"),
]
