"""Whole rows, kept for the bootstrap and for paired tests while they fit the memory limit."""

import numpy as np

from .._types import Array
from .index import Index
from .ranges import joined
from .rows import Rows
from .undo import Undo

# Equal arrays: "truth", and any of "predicted", "scores", "weights", "groups" and "clusters".
KeptRows = dict[str, Array]
# What a row takes while it is being resampled, and each of its scores besides.
ROW_BYTES = 72
SCORE_BYTES = 32


class Kept:
    def __init__(self, memory_limit: int) -> None:
        self.memory_limit, self.bytes = memory_limit, 0
        # None once the rows have outgrown the limit.
        self.pieces: list[KeptRows] | None = []
        self.clusters = Index([])

    @classmethod
    def of(cls, rows: Rows, memory_limit: int) -> "Kept":
        kept = cls(memory_limit)
        columns = {
            "truth": rows.truth,
            "predicted": rows.predicted,
            "scores": rows.scores,
            "weights": rows.weights,
        }
        for name, grouped in ("groups", rows.groups), ("clusters", rows.clusters):
            columns[name] = None if grouped is None else grouped.codes
        kept.pieces = [{name: column for name, column in columns.items() if column is not None}]
        kept.bytes = ROW_BYTES * len(rows.truth) + SCORE_BYTES * (
            0 if rows.scores is None else rows.scores.size
        )
        kept.clusters = Index([] if rows.clusters is None else rows.clusters.keys)
        return kept

    def merge(self, other: "Kept", classes: Array, groups: Array, undo: Undo, borrow: bool) -> None:
        """Adds rows whose classes and groups stand at these positions here."""
        undo.keep(self, "bytes", "pieces")
        self.bytes += other.bytes
        if self.pieces is None or other.pieces is None or self.bytes > self.memory_limit:
            self.pieces = None
            return
        tables = {"groups": groups, "clusters": self.clusters.add(other.clusters.keys, undo)}
        if len(classes):
            tables |= {"truth": classes, "predicted": classes}
        tables = {
            name: table.astype(np.min_scalar_type(table.max(initial=0)))
            for name, table in tables.items()
        }
        pieces, count = self.pieces, len(self.pieces)
        undo.append(lambda: pieces.__delitem__(slice(count, None)))
        pieces += [
            {
                name: _renumbered(column, tables[name])
                if name in tables
                else column
                if borrow
                else column.copy()
                for name, column in piece.items()
            }
            for piece in other.pieces
        ]

    def columns(self) -> KeptRows | None:
        if not self.pieces or len(self.pieces) == 1:
            return self.pieces[0] if self.pieces else None
        self.pieces = [joined(self.pieces)]
        return self.pieces[0]


def _renumbered(codes: Array, table: Array) -> Array:
    codes = codes.reshape(-1)
    return (
        codes.astype(table.dtype)
        if np.array_equal(table, np.arange(len(table)))
        else table[codes.astype(np.intp)]
    )
