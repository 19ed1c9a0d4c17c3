"""The groups of a batch."""

from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._errors import InputError
from .._meaning.keys import KeyType
from .._sources.keys import read_keys
from .._types import Array

MOST_GROUPS = 10_000_000


class Grouped(NamedTuple):
    codes: Array
    # A value for each group, or with several columns a tuple.
    keys: list[Any]
    types: tuple[KeyType, ...]

    @property
    def for_kernel(self) -> tuple[Array, int]:
        return self.codes, len(self.keys)


def group_rows(columns: dict[str, Any], allow_missing: bool) -> Grouped:
    """From columns by the name of their argument."""
    read = [read_keys(values, argument, allow_missing) for argument, values in columns.items()]
    (codes, levels, _), *others = read
    parts = [np.fromiter(levels, object, len(levels))]
    for more_codes, more_levels, _ in others:
        codes, pairs = _core.factorize(
            _core.combine((codes, len(parts[0])), (more_codes, len(more_levels)))
        )
        earlier, latest = np.divmod(pairs, len(more_levels))
        more = np.fromiter(more_levels, object, len(more_levels))
        parts = [*(part[earlier] for part in parts), more[latest]]
    require_few_groups(len(parts[0]))
    keys = [part.tolist() for part in parts]
    types = tuple(column.type for column in read)
    return Grouped(codes, list(zip(*keys, strict=True)) if others else keys[0], types)


def require_few_groups(groups: int) -> None:
    if groups > MOST_GROUPS:
        raise InputError("by", f"makes more than {MOST_GROUPS:,} groups, which is the limit")
