"""`Evaluator`: many metrics from a stream of batches."""

import contextlib
import os
import threading
from collections.abc import Iterable
from typing import Any, Literal, Self

from .. import _core
from .._engines import stored
from .._engines.local import complete, plan_reading
from .._engines.reporting import Outcome
from .._engines.state import State
from .._errors import InputTypeError
from .._meaning.options import DEFAULT_MEMORY, Options
from .._report.report import Report
from .._sources.batch import Slot
from .._sources.reading import Reading
from .._sources.tables import in_memory, read, slots_of
from .._types import ArrayLike, Label


class Evaluator:
    """Scores any number of batches as if they were one, in bounded memory.

    The options are those of `evaluate` but for `progress`; those for reading files go to `update`.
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
        self._state, self._lock = state, threading.RLock()
        self._repeater: _core.Repeater | None = None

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
        header: bool | None = None,
        sheet: str | None = None,
    ) -> None:
        """Adds rows, given as for `evaluate`. If it fails, nothing is added."""
        are_arrays = data is cluster is encoding is separator is decimal is header is sheet is None
        if are_arrays and type(y_true) is list:
            y_true, y_score, y_pred = map(_as_array, (y_true, y_score, y_pred))
        with self._lock:
            repeater = self._repeater
            if are_arrays and repeater and repeater.add(y_true, y_pred, y_score, sample_weight, by):
                return
            wanted = slots_of(
                data is not None,
                y_true=y_true,
                y_score=y_score,
                y_pred=y_pred,
                sample_weight=sample_weight,
                by=by,
                cluster=cluster,
            )
            before, self._repeater = self._settled(), None
            reading = plan_reading(
                before.options,
                wanted,
                encoding=encoding,
                separator=separator,
                decimal=decimal,
                header=header,
                sheet=sheet,
            )
            state, repeater = _added(before, data, wanted, reading), None
            # A batch with incomplete rows has not shown that the engine takes its form.
            if are_arrays and state.dropped == before.dropped and state.is_repeatable():
                given = y_true, y_pred, y_score, sample_weight, by
                repeater = _core.Repeater.of([*state.accumulators.values()], state.order, given)
            self._state, self._repeater = state, repeater

    def merge(self, other: "Evaluator") -> Self:
        """Adds the rows of an evaluator with the same options, which is left as it is."""
        if not isinstance(other, Evaluator):
            raise InputTypeError("other", f"must be an Evaluator, not {type(other).__name__}")
        first, second = (self, other) if id(self) < id(other) else (other, self)
        with first._lock, second._lock:
            theirs = other._settled().fork() if other is self else other._settled()
            before, self._repeater = self._settled(), None
            state = before.trial()
            state.stage_merge(theirs)
            self._state = state
        return self

    def result(self) -> Report:
        """The report on all rows so far. More may be added afterwards."""
        with self._lock:
            return Outcome(self._settled()).report()

    def _settled(self) -> State:
        if self._repeater:
            self._repeater.flush()
        self._state.settle()
        return self._state

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return stored.dump(self._settled())

    def __setstate__(self, found: dict[str, Any]) -> None:
        self._start(stored.load(found))


def _added(before: State, data: Any, wanted: dict[Slot, Any], reading: Reading) -> State:
    """The state to replace the one before, which is left as it is."""
    state = before
    if before.task is not None or list(before.accumulators) == ["amounts"]:
        reading.regression = before.task == "regression" or before.task is None
    with contextlib.closing(complete(read(data, wanted, reading), reading)) as batches:
        for batch in batches:
            if state is before and in_memory(data) and batch.progress == 1:
                state = before.trial()
                state.stage(batch)
                continue
            # Only one batch can be staged, so several go to a fork.
            if state is before:
                state = before.fork(int(batch.rows / (batch.progress or 1)))
            state.add(batch)
    return state


def _as_array(values: Any) -> Any:
    """A list of plain numbers as an array, which the engine can take directly."""
    numbers = _core.plain_numbers(values) if type(values) is list else None
    return values if numbers is None else numbers
