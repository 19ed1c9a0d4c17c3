"""`Evaluator`: many metrics from a stream of batches."""

import contextlib
import os
import threading
from collections.abc import Iterable
from typing import Any, Literal, Self

from numpy import ndarray

from .. import _core
from .._engines import state_dicts, stored
from .._engines.local import complete, plan_reading
from .._engines.reporting import Outcome
from .._engines.state import State
from .._errors import InputError, InputTypeError
from .._input.containers import library
from .._input.tensors import array_of_tensor
from .._meaning.options import DEFAULT_MEMORY, Options
from .._meaning.shapes import Layout
from .._report.report import Report
from .._sources.batch import Slot
from .._sources.elements import flattened, may_have_elements
from .._sources.reading import Reading
from .._sources.tables import in_memory, read, slots_of
from .._types import ArrayLike, Label

# What a `Repeater` takes, in its order.
ARGUMENTS = [(role, None) for role in ("y_true", "y_pred", "y_score", "sample_weight", "by")]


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
        task: Literal["classification", "multilabel", "regression"] | None = None,
        threshold: float | None = None,
        score_type: Literal["logit", "raw"] | None = None,
        positive_when: Literal["high", "low"] | None = None,
        pos_label: Label | None = None,
        labels: ArrayLike | None = None,
        ignore: Label | None = None,
        class_axis: int | None = None,
        missing: Literal["raise", "drop"] = "raise",
        confidence: float | None = None,
        auc_interval: Literal["score", "delong"] = "score",
        resamples: int = 1000,
        seed: int = 0,
        tables: Iterable[str] = (),
        bins: int | Iterable[float] = 10,
        binning: Literal["uniform", "quantile"] = "uniform",
        reference: Any = None,
        date_format: str | None = None,
        memory_limit: int | str = DEFAULT_MEMORY,
        spill_dir: str | os.PathLike[str] | None = None,
    ) -> None:
        self._start(State(Options.checked(locals())))

    def _start(self, state: State) -> None:
        self._state, self._lock = state, threading.RLock()
        # The repeater takes batches like the last one. Unless it takes them as they are given, they
        # are first flattened by the last batch's layout.
        self._repeater: _core.Repeater | None = None
        self._layout, self._takes_as_given = Layout(), True

    def update(
        self,
        data: Any = None,
        *,
        y_true: ArrayLike,
        y_score: ArrayLike | None = None,
        y_pred: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        count: ArrayLike | None = None,
        by: ArrayLike | None = None,
        cluster: ArrayLike | None = None,
        query: ArrayLike | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        decimal: str | None = None,
        header: bool | None = None,
        sheet: str | None = None,
    ) -> None:
        """Adds rows, given as for `evaluate`. If it fails, nothing is added."""
        are_arrays = data is count is cluster is query is None
        are_arrays = are_arrays and encoding is separator is decimal is sheet is None is header
        if are_arrays and type(y_true) is not ndarray:
            y_true, y_pred, y_score = _as_array(y_true), _as_array(y_pred), _as_array(y_score)
            if sample_weight is not None or by is not None:
                sample_weight, by = _as_array(sample_weight), _as_array(by)
        with self._lock:
            repeater = self._repeater if are_arrays else None
            if (
                repeater
                and self._takes_as_given
                and repeater.add(y_true, y_pred, y_score, sample_weight, by)
            ):
                return
            given = y_true, y_pred, y_score, sample_weight, by
            if repeater and (rows := _flattened(given, self._layout)) and repeater.add(*rows):
                return
            wanted = slots_of(
                data is not None,
                y_true=y_true,
                y_score=y_score,
                y_pred=y_pred,
                sample_weight=sample_weight,
                count=count,
                by=by,
                cluster=cluster,
                query=query,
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
            state, repeater, rows = _added(before, data, wanted, reading), None, None
            # A batch with incomplete rows has not shown that the engine takes its form.
            if are_arrays and state.dropped == before.dropped and state.is_repeatable():
                rows = _flattened(given, reading.layout)
                if rows or reading.layout.class_axis is None:
                    accumulators = [*state.accumulators.values()]
                    repeater = _core.Repeater.of(accumulators, state.order, rows or given)
            self._layout, self._takes_as_given = reading.layout, rows is None
            self._state, self._repeater = state, repeater

    def merge(self, other: Evaluator) -> Self:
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

    def reset(self) -> None:
        """Forgets all rows, as at the start of an epoch. The options stay."""
        with self._lock:
            self._state, self._repeater = State(self._state.options), None

    def state_dict(self) -> dict[str, Any]:
        """All that has been gathered, in builtin types that `torch.load` accepts by default."""
        return state_dicts.encoded(self.__getstate__())  # type: ignore[no-any-return]

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Replaces all rows with those of an evaluator that had the same options."""
        theirs = state_dicts.load(state_dict)
        with self._lock:
            state = State(self._state.options)
            state.stage_merge(theirs)
            self._state, self._repeater = state, None

    def _settled(self) -> State:
        """The state, with any waiting or staged rows committed. The caller must hold the lock."""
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
    is_settled = before.task not in (None, "ranking") or list(before.accumulators) == ["amounts"]
    if reading.regression is None and is_settled:
        reading.regression = before.task != "classification"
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
    """A tensor or a list of plain numbers as an array, which the engine can take directly.

    Anything that cannot be converted is returned as it is, for the full checks to explain.
    """
    if values is None:
        return None
    if library(values) == "torch":
        try:
            return array_of_tensor(values, "")
        except InputError:
            return values
    numbers = _core.plain_numbers(values) if type(values) is list else None
    return values if numbers is None else numbers


def _flattened(given: tuple[Any, ...], layout: Layout) -> list[Any] | None:
    """The arrays with a row for each element, or None unless they have such elements."""
    columns = {slot: own for slot, own in zip(ARGUMENTS, given, strict=True) if own is not None}
    if {*map(type, columns.values())} == {ndarray} and may_have_elements(columns, layout):
        with contextlib.suppress(InputError):
            if len({own.shape[:1] for own in columns.values()}) == 1:
                return list(map(flattened(columns, layout)[0].get, ARGUMENTS))
    return None
