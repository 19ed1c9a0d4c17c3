"""Everything gathered from a stream so far: the summary, and the scores."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from .._errors import InputError
from .._report.report import Report
from .._sources.batch import Batch
from .._sources.missing import without_incomplete
from .index import Undo
from .options import Options
from .plan import Plan
from .ranges import Piece
from .results import make_report
from .rows import read_rows
from .scores import Scores
from .summary import Summary, regrouped, scored_piece

# What a row costs at most while its batch is being summarised.
BATCH_ROW_BYTES = 256
MOST_BATCH_ROWS = 2**24
FEWEST_BATCH_ROWS = 8192


def batch_rows(options: Options, by_group: bool) -> int:
    """Batches stay in cache, unless merging the groups of each would cost more than that saves."""
    rows = options.memory_limit // (64 if by_group else BATCH_ROW_BYTES)
    return min(max(rows, FEWEST_BATCH_ROWS), MOST_BATCH_ROWS if by_group else 2**20)


class State:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.summary: Summary | None = None
        self.scores = Scores(options.memory_limit, options.spill_dir)
        self.dropped = 0

    def add_batches(
        self,
        batches: Iterable[Batch],
        undo: Undo | None,
        borrow: bool = False,
        show: Callable[[Batch], None] | None = None,
    ) -> None:
        """Without `undo`, a failure may leave some batches added. See `Scores.add` for `borrow`."""
        with closing(batches):
            for batch in batches:
                if undo == [] and batch.progress != 1:
                    self.scores.make_room(batch.rows / (batch.progress or 1e-3))
                if self.options.missing == "drop":
                    batch = without_incomplete(batch)
                self.add(batch, Undo() if undo is None else undo, borrow)
                if show:
                    show(batch)

    def add(self, batch: Batch, undo: Undo, borrow: bool = False) -> None:
        undo.keep(self, "summary", "dropped")
        self.dropped += batch.dropped
        if batch.rows == 0:
            return
        with batch.explained():
            plan = Plan.of(batch, self.options) if self.summary is None else self.summary.plan
            plan.require_same_inputs(batch.roles() - {"y_true", "by"}, tuple(batch.several("by")))
            rows = read_rows(batch, plan, {} if self.summary is None else self.summary.sides)
            summary, piece = Summary.of(rows, plan), scored_piece(rows, plan)
            self._add(summary, [] if piece is None else [piece], undo, borrow, batch.from_text)

    def merge(self, other: "State", undo: Undo) -> None:
        import copy

        for name in self.options.differences(other.options):
            raise InputError(name, "differs between the two, so they cannot be merged")
        undo.keep(self, "summary", "dropped")
        self.dropped += other.dropped
        if other.summary is not None:
            shared = self.summary is None or other is self
            self._add(
                copy.deepcopy(other.summary) if shared else other.summary,
                other.scores.pieces(),
                undo,
            )

    def report(self) -> Report:
        return make_report(self.summary, self.dropped, self.scores.survey)

    def _add(
        self,
        summary: Summary,
        pieces: Iterable[Piece],
        undo: Undo,
        borrow: bool = False,
        mixed_labels: bool = False,
    ) -> None:
        if self.summary is None:
            self.summary, groups = summary, None
        else:
            groups = self.summary.merge(summary, undo, mixed_labels)
        for piece in pieces:
            self.scores.add(
                piece if groups is None else regrouped(piece, groups, summary.plan.curves),
                undo,
                borrow,
            )


@contextlib.contextmanager
def closing(batches: Any) -> Iterator[None]:
    """Stops a reader as soon as scoring fails, rather than when the error is forgotten."""
    try:
        yield
    finally:
        getattr(batches, "close", lambda: None)()
