"""Everything gathered from a stream so far: the summary, and the scores."""

import contextlib
import copy
import dataclasses
from collections.abc import Iterable, Iterator

import numpy as np

from .._errors import BadValueError, InputError
from .._input.containers import take
from .._report.report import Report
from .._sources.batch import Batch
from .._sources.missing import without_incomplete
from .kept import Kept
from .options import Options
from .plan import Plan
from .ranges import Piece, View
from .ranks import Survey
from .results import make_report
from .rows import Rows, read_rows
from .scores import Scores
from .summary import Summary, regrouped, scored_piece
from .undo import Undo

# What a row costs at most while its batch is being summarised.
BATCH_ROW_BYTES = 256
MOST_BATCH_ROWS = 2**24
FEWEST_BATCH_ROWS = 8192


def batch_rows(options: Options, by_group: bool) -> int:
    """Batches stay in cache, unless merging the groups of each would cost more than that saves."""
    rows = options.memory_limit // (64 if by_group else BATCH_ROW_BYTES)
    return min(max(rows, FEWEST_BATCH_ROWS), MOST_BATCH_ROWS if by_group else 2**20)


class State:
    def __init__(
        self, options: Options, memory_limit: int | None = None, keeps_rows: bool = True
    ) -> None:
        self.options = options
        self.summary: Summary | None = None
        self.scores = Scores(memory_limit or options.memory_limit, options.spill_dir)
        self.kept = (
            Kept(options.memory_limit) if keeps_rows and options.confidence is not None else None
        )
        self.dropped = 0

    def add_batches(self, batches: Iterable[Batch], undo: Undo | None = None) -> None:
        """Without `undo`, a failure may leave some batches added."""
        with complete(batches, self.options) as usable:
            for number, batch in enumerate(usable):
                if number == 0 and batch.progress:
                    self.scores.make_room(batch.rows / batch.progress)
                self.add(batch, Undo() if undo is None else undo)

    def add(self, batch: Batch, undo: Undo, borrow: bool = False) -> None:
        """See `Scores.add` for `borrow`."""
        undo.keep(self, "summary", "dropped")
        self.dropped += batch.dropped
        if batch.rows == 0:
            return
        with batch.explained():
            plan = Plan.of(batch, self.options) if self.summary is None else self.summary.plan
            plan.require_same_inputs(batch.roles() - {"y_true", "by"}, tuple(batch.several("by")))
            rows, summary = self._summarised(batch, plan)
            piece = scored_piece(rows, plan)
            kept = self.kept and Kept.of(rows, self.options.memory_limit)
            self._add(summary, [] if piece is None else [piece], kept, undo, borrow)

    def _summarised(self, batch: Batch, plan: Plan) -> tuple[Rows, Summary]:
        try:
            rows = read_rows(batch, plan, {} if self.summary is None else self.summary.sides)
            return rows, Summary.of(rows, plan, batch.from_text)
        except BadValueError as error:
            # Columns are checked in turn, so a later one may have an earlier bad row.
            if error.row:
                head = {
                    slot: take(all_rows, slice(error.row))
                    for slot, all_rows in batch.columns.items()
                }
                try:
                    self._summarised(dataclasses.replace(batch, columns=head, rows=error.row), plan)
                except BadValueError as earlier:
                    raise earlier from None
                except InputError:
                    pass
            raise

    def merge(self, other: "State", undo: Undo) -> None:
        for name in self.options.differences(other.options):
            raise InputError(name, "differs between the two, so they cannot be merged")
        undo.keep(self, "summary", "dropped")
        self.dropped += other.dropped
        if other.summary is not None:
            summary = other.summary
            if self.options.task == ("classification" if summary.plan.regression else "regression"):
                raise InputError("task", "differs between the two, so they cannot be merged")
            if self.summary is None or other is self:
                summary = copy.deepcopy(summary)
                summary.plan = dataclasses.replace(summary.plan, options=self.options)
            self._add(summary, other.scores.pieces(), copy.copy(other.kept), undo)

    def survey(self, view: View) -> Survey:
        return self.scores.survey(view)

    def report(self) -> Report:
        return make_report(self.summary, self.dropped, self.survey, self.kept)

    def _add(
        self,
        summary: Summary,
        pieces: Iterable[Piece],
        kept: Kept | None,
        undo: Undo,
        borrow: bool = False,
    ) -> None:
        if self.summary is None:
            self.summary = summary
            classes, groups = np.arange(len(summary.classes)), np.arange(len(summary.groups))
        else:
            classes, groups = self.summary.merge(summary, undo)
        for piece in pieces:
            self.scores.add(regrouped(piece, groups, summary.plan.curves), undo, borrow)
        if self.kept is not None and kept is not None:
            self.kept.merge(kept, classes, groups, undo, borrow)


@contextlib.contextmanager
def complete(batches: Iterable[Batch], options: Options) -> Iterator[Iterable[Batch]]:
    """The batches without any rows to be dropped. Their reader stops as soon as the block ends."""
    try:
        yield map(without_incomplete, batches) if options.missing == "drop" else batches
    finally:
        getattr(batches, "close", lambda: None)()
