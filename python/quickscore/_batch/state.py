"""Everything gathered from a stream so far: the summaries, and the scores."""

import contextlib
import copy
import dataclasses
import functools
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._errors import BadValueError, InputError
from .._input.containers import take
from .._meaning.spelling import yes_or_no
from .._meaning.task import MIXED_TASKS, Evidence, Reading, Task, readings, task_notes
from .._report.report import Report
from .._sources.batch import LABEL_ROLES, Batch
from .._sources.missing import without_incomplete
from .._types import Array
from .classes import observe
from .index import Index
from .kept import Kept
from .options import Options
from .plan import LabelFinder, Plan, score_columns, stated_task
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


class Tally(NamedTuple):
    """The rows so far, under one reading."""

    summary: Summary
    kept: Kept | None

    def folded(self) -> "Tally":
        """Labels of which no two are spellings of one class, read as yes or no."""
        summary, kept = copy.deepcopy(self)
        summary.plan = dataclasses.replace(summary.plan, reading="yes or no")
        summary.classes = Index(list(map(yes_or_no, summary.classes.keys)))
        return Tally(summary, kept)


class State:
    """Until all rows are in, `y_true` and `y_pred` may allow several readings. Each gets a tally,
    so that a late row can settle the task as an early one would."""

    def __init__(
        self,
        options: Options,
        memory_limit: int | None = None,
        keeps_rows: bool = True,
        find_labels: LabelFinder | None = None,
    ) -> None:
        self.options, self.find_labels = options, find_labels
        self.keeps_rows = keeps_rows and options.confidence is not None
        self.task: Task | None = None
        self.evidence = Evidence()
        # The reading that holds for now comes first.
        self.tallies: dict[Reading, Tally] = {}
        self.scores = Scores(memory_limit or options.memory_limit, options.spill_dir)
        self.dropped = 0

    @property
    def summary(self) -> Summary | None:
        return next((tally.summary for tally in self.tallies.values()), None)

    @property
    def kept(self) -> Kept | None:
        return next((tally.kept for tally in self.tallies.values()), None)

    def add_batches(self, batches: Iterable[Batch], undo: Undo | None = None) -> None:
        """Without `undo`, a failure may leave some batches added."""
        with complete(batches, self.options) as usable:
            for number, batch in enumerate(usable):
                if number == 0 and batch.progress:
                    self.scores.make_room(batch.rows / batch.progress)
                self.add(batch, Undo() if undo is None else undo)

    def add(self, batch: Batch, undo: Undo, borrow: bool = False) -> None:
        """See `Scores.add` for `borrow`."""
        undo.keep(self, "task", "evidence", "tallies", "dropped")
        self.dropped += batch.dropped
        if batch.rows == 0:
            return
        with batch.explained():
            self.task = self.task or stated_task(self.options, batch.roles())
            self.evidence, found = self._summarised(batch)
            self.tallies = self._tallies(found)
            for reading, (rows, summary) in found.items():
                piece = scored_piece(rows, summary.plan)
                kept = Kept.of(rows, self.options.memory_limit) if self.keeps_rows else None
                self._add(reading, summary, [] if piece is None else [piece], kept, undo, borrow)

    def _summarised(self, batch: Batch) -> tuple[Evidence, dict[Reading, tuple[Rows, Summary]]]:
        earlier, evidence, found = self.summary, self.evidence, {}
        if earlier is not None:
            roles = batch.roles() - {"y_true", "by"}
            earlier.plan.require_same_inputs(roles, tuple(batch.several("by")))
        try:
            if self.task != "regression" and "y_score" not in batch.roles():
                for role in LABEL_ROLES:
                    evidence |= observe(batch.one(role), role, batch.from_text)
            columns = score_columns(
                batch, self.options, earlier.plan if earlier else None, self.find_labels
            )
            for reading in readings(self.task, evidence):
                plan = (
                    Plan.of(batch, self.options, reading, columns)
                    if earlier is None
                    else earlier.plan
                    if earlier.plan.reading == reading
                    else dataclasses.replace(earlier.plan, reading=reading)
                )
                rows = read_rows(batch, plan, columns, earlier.met if earlier else frozenset())
                found[reading] = rows, Summary.of(rows, plan)
            return evidence, found
        except BadValueError as error:
            # Columns are checked in turn, so a later one may have an earlier bad row.
            if error.row:
                head = {
                    slot: take(all_rows, slice(error.row))
                    for slot, all_rows in batch.columns.items()
                }
                try:
                    self._summarised(dataclasses.replace(batch, columns=head, rows=error.row))
                except BadValueError as first:
                    raise first from None
                except InputError:
                    pass
            raise

    def _tallies(self, wanted: Iterable[Reading]) -> dict[Reading, Tally]:
        """Those of some readings, if there are any rows."""
        found: dict[Reading, Tally] = {}
        for reading in wanted if self.tallies else ():
            if reading == "yes or no" and reading not in self.tallies and "labels" in self.tallies:
                found[reading] = self.tallies["labels"].folded()
            elif reading in self.tallies:
                found[reading] = self.tallies[reading]
            else:
                raise InputError("y_pred", MIXED_TASKS)
        return found

    def merge(self, other: "State", undo: Undo) -> Array:
        """Returns where the other's groups stand here."""
        for name in self.options.differences(other.options):
            raise InputError(name, "differs between the two, so they cannot be merged")
        undo.keep(self, "task", "evidence", "tallies", "dropped")
        self.dropped += other.dropped
        groups = np.zeros(0, np.intp)
        if other.summary is None:
            return groups
        if self.summary is not None:
            self.summary.plan.require_same_inputs(other.summary.plan.roles, other.summary.plan.by)
        tasks: set[Any] = {self.options.task, self.task, other.task} - {None}
        if len(tasks) > 1:
            raise InputError("task", "differs between the two, so they cannot be merged")
        self.task, self.evidence = next(iter(tasks), None), self.evidence | other.evidence
        wanted = readings(self.task, self.evidence)
        theirs, self.tallies = other._tallies(wanted), self._tallies(wanted)
        for reading, (summary, kept) in theirs.items():
            if reading not in self.tallies or other is self:
                summary = copy.deepcopy(summary)
                summary.plan = dataclasses.replace(summary.plan, options=self.options)
            groups = self._add(reading, summary, other.scores.pieces(), copy.copy(kept), undo)
        return groups

    def survey(self, view: View) -> Survey:
        return self.scores.survey(view)

    def report(self, survey: Callable[[View], Survey] | None = None) -> Report:
        notes = task_notes(self.task, self.evidence)
        return make_report(self.summary, self.dropped, survey or self.survey, self.kept, notes)

    def _add(
        self,
        reading: Reading,
        summary: Summary,
        pieces: Iterable[Piece],
        kept: Kept | None,
        undo: Undo,
        borrow: bool = False,
    ) -> Array:
        if reading in self.tallies:
            classes, groups = self.tallies[reading].summary.merge(summary, undo)
        else:
            own = Kept(self.options.memory_limit) if self.keeps_rows else None
            self.tallies[reading] = Tally(summary, own)
            classes, groups = np.arange(len(summary.classes)), np.arange(len(summary.groups))
        for piece in pieces:
            self.scores.add(regrouped(piece, groups, summary.plan.curves), undo, borrow)
        if (own := self.tallies[reading].kept) is not None and kept is not None:
            own.merge(kept, classes, groups, undo, borrow)
        return groups


def share_evidence(states: list[State]) -> None:
    """Models that are compared have one task, which all their predictions settle together."""
    evidence = functools.reduce(operator.or_, (state.evidence for state in states))
    for state in states:
        state.evidence, state.tallies = evidence, state._tallies(readings(state.task, evidence))


@contextlib.contextmanager
def complete(batches: Iterable[Batch], options: Options) -> Iterator[Iterable[Batch]]:
    """The batches without any rows to be dropped. Their reader stops as soon as the block ends."""
    try:
        yield map(without_incomplete, batches) if options.missing == "drop" else batches
    finally:
        getattr(batches, "close", lambda: None)()
