"""How many queries a report covers, and the figures of each."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .. import _core
from .._errors import InputError
from .._meaning.keys import KeyType
from .._sources.queries import TEXT
from .._types import Array
from .exports import with_keys
from .results import GroupKeys


@dataclass(eq=False)
class Queries:
    """The queries of all rows, or those of each group."""

    finished: _core.Finished
    key_type: KeyType
    # Where each metric stands among those that were gathered.
    places: dict[str, int]
    # The groups as the report lists them.
    order: Array | None
    # A memory limit under which every query's figures would be kept, or zero if they were left
    # on a cluster.
    needed_bytes: int
    are_listed: bool
    count: int
    without_relevant: int
    without_irrelevant: int

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"each": self.each, "finished": None}

    @cached_property
    def each(self) -> dict[str, Any] | None:
        return self.finished.queries(self.order is not None)

    def notes(self) -> list[str]:
        of_all, notes = f"of {self.count:,} queries", []
        if lacking := self.without_relevant:
            notes.append(f"Left out, for having no relevant row: {lacking:,} {of_all}.")
        if (lacking := self.without_irrelevant) and "gauc" in self.places:
            notes.append(f"Left out of gauc, for having only relevant rows: {lacking:,} {of_all}.")
        return notes

    def require_each(self) -> dict[str, Any]:
        each, queries = self.each, f"all {self.count:,} queries"
        if each is None and not self.needed_bytes:
            problem = f'left the figures of {queries} on the cluster: ask for tables=["queries"]'
            raise InputError("the report", problem)
        if each is None:
            limit = f"{self.needed_bytes / 2**20 + 1:,.0f}MiB"
            problem = (
                f"could not keep the figures of {queries}, which takes a memory limit of {limit}"
            )
            raise InputError("the report", problem)
        if each["keys"] is None:
            raise InputError(
                "the report", f"could not keep the names of {queries}: raise memory_limit="
            )
        return each

    def table(self, groups: GroupKeys | None) -> dict[str, list[Any]]:
        each = self.require_each()
        keys = each["keys"]
        if self.key_type.kinds or str in set(map(type, keys)):
            keys = list(map(str, keys))
        ranks = (TEXT if isinstance(keys[0], str) else self.key_type).ranks(keys)
        places = each["groups"] if self.order is None else np.argsort(self.order)[each["groups"]]
        rows = np.lexsort((ranks, places))
        columns = {"rows": each["sizes"].sum(1), "relevant": each["sizes"][:, 1]}
        columns |= {"weight": each["weights"]} if len(each["weights"]) else {}
        columns |= {name: each["metrics"][place] for name, place in self.places.items()}
        table = {"query": list(map(keys.__getitem__, rows.tolist()))}
        table |= {name: column[rows].tolist() for name, column in columns.items()}
        return with_keys(groups, places[rows].tolist(), table) if groups else table
