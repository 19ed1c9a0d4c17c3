"""`Evaluator`: many metrics from a stream of batches."""

import os
import threading
from collections.abc import Iterable
from typing import Any, Literal, Self

from .._errors import InputTypeError
from .._report.report import Report
from .._sources.tables import read, slots_of
from .._types import ArrayLike, Label
from . import stored
from .backlog import ROLES, Backlog
from .evaluate import plan_reading
from .options import DEFAULT_MEMORY, Options
from .state import State
from .undo import Undo


class Evaluator:
    """Scores any number of batches as if they were one, in bounded memory.

    The options are those of `evaluate` but for `progress`; those for reading text go to `update`.
    An evaluator can be pickled, and shared between threads.

    >>> evaluator = Evaluator(metrics=["roc_auc", "f1"])
    >>> evaluator.update(y_true=[0, 0], y_score=[0.1, 0.6])
    >>> evaluator.update(y_true=[1, 1], y_score=[0.4, 0.9])
    >>> evaluator.result().metrics
    {'roc_auc': 0.75, 'f1': 0.5}
    """

    # Pickles name this, so it must not follow the file.
    __module__ = "quickscore"

    def __init__(
        self,
        metrics: Iterable[str] | None = None,
        *,
        task: Literal["classification", "regression"] | None = None,
        threshold: float | None = None,
        score_type: Literal["logit", "raw"] | None = None,
        positive_when: Literal["high", "low"] | None = None,
        pos_label: Label | None = None,
        labels: ArrayLike | None = None,
        missing: Literal["raise", "drop"] = "raise",
        confidence: float | None = None,
        resamples: int = 1000,
        seed: int = 0,
        tables: Iterable[str] = (),
        bins: int = 10,
        memory_limit: int | str = DEFAULT_MEMORY,
        spill_dir: str | os.PathLike[str] | None = None,
    ) -> None:
        self._start(State(Options.checked(locals())))

    def _start(self, state: State) -> None:
        self._state, self._backlog, self._lock = state, Backlog(), threading.RLock()

    def update(
        self,
        data: Any = None,
        *,
        y_true: ArrayLike,
        y_score: ArrayLike | None = None,
        y_pred: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        by: ArrayLike | None = None,
        cluster: ArrayLike | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        decimal: str | None = None,
    ) -> None:
        """Adds rows, given as for `evaluate`. If it fails, nothing is added."""
        given = y_true, y_score, y_pred, sample_weight, by
        are_arrays = data is None and cluster is None
        with self._lock:
            if are_arrays and self._backlog.hold(given):
                return
            state = self._settled()
            dropped = state.dropped
            with Undo() as undo:
                arguments = dict(zip(ROLES, given, strict=True), cluster=cluster)
                self._add(data, arguments, undo, encoding, separator, decimal)
                undo.append(lambda: self._backlog.expect(None, None))
                # A batch whose rows were all dropped has not shown that its form suits the summary.
                is_model = are_arrays and state.dropped == dropped
                self._backlog.expect(
                    given if is_model and len(state.tallies) == 1 else None, state.summary
                )

    def _add(
        self, data: Any, arguments: dict[str, Any], undo: Undo, *text_options: str | None
    ) -> None:
        state, wanted = self._state, slots_of(data is not None, **arguments)
        reading = plan_reading(state.options, wanted, *text_options)
        if state.task is not None or list(state.tallies) == ["amounts"]:
            reading.regression = (
                list(state.tallies) == ["amounts"] if state.tallies else reading.regression
            )
        state.add_batches(read(data, wanted, reading), undo)

    def _settled(self) -> State:
        """The state, with any batches that were waiting."""
        if self._backlog.batches:
            with Undo() as undo:
                self._add(None, self._backlog.joined(), undo)
                undo.keep(self._backlog, "batches", "rows")
                self._backlog.batches, self._backlog.rows = [], 0
        return self._state

    def merge(self, other: "Evaluator") -> Self:
        """Adds the rows of an evaluator with the same options, which is left as it is."""
        if not isinstance(other, Evaluator):
            raise InputTypeError("other", f"must be an Evaluator, not {type(other).__name__}")
        first, second = (self, other) if id(self) < id(other) else (other, self)
        with first._lock, second._lock:
            ours, theirs = self._settled(), other._settled()
            self._backlog.expect(None, None)
            with Undo() as undo:
                ours.merge(theirs, undo)
        return self

    def result(self) -> Report:
        """The report on all rows so far. More may be added afterwards."""
        with self._lock:
            return self._settled().report()

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return stored.dump(self._settled())

    def __setstate__(self, found: dict[str, Any]) -> None:
        self._start(stored.load(found))
