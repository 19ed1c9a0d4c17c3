"""Everything gathered from a stream so far: the engine's accumulators, and what the rows mean."""

import dataclasses
import functools
import operator
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np

from .. import _core
from .._errors import BadValueError, InputError, show_some
from .._inference.pairs import Rows
from .._input.containers import take
from .._input.forms import Coded
from .._meaning.classes import require_few
from .._meaning.keys import KeyType
from .._meaning.options import Options, stated_task
from .._meaning.spelling import in_order, yes_or_no
from .._meaning.task import (
    MIXED_TASKS,
    Evidence,
    Reading,
    Seen,
    Task,
    observe_labels,
    observe_numbers,
    observe_outputs,
    readings,
)
from .._sources.batch import COUNT, LABEL_ROLES, NO_FILES, Batch, argument_name
from .._sources.keys import read_keys
from .._sources.padding import with_padding_filled
from .._sources.queries import read_queries
from .._types import Array
from . import columns, labels, outputs
from .plan import REPORT, Aim, Plan, make_plan, usual_plan
from .queries import read_ranked

Accumulators = dict[Reading, _core.Accumulator]


class Elsewhere(Protocol):
    """Stands in for the rows of a state when they lie on a cluster."""

    def swept(self) -> list[Any]:
        """The results of each sweep's ranges."""

    def revisit(self, by_group: bool, given: Array, bins: int | None, /) -> Array:
        """As `Accumulator.revisit`."""

    def rows(self, by_group: bool, positive: int) -> Rows | None:
        """For the paired tests, if any can be made."""


class State:
    """Until all rows are in, `y_true` and `y_pred` may allow several readings. Each gets an
    accumulator, so that a late row can settle the task as an early one would."""

    def __init__(self, options: Options, aim: Aim = REPORT) -> None:
        self.options, self.aim = options, aim
        self.dropped, self.files = 0, NO_FILES
        # What the user called the columns of the last batch.
        self.names: Mapping[str, str] = {}
        self.plan: Plan | None = None
        self.task: Task | None = None
        self.evidence = Evidence()
        # Those of each column of `by`, and then that of any queries.
        self.key_types: tuple[KeyType, ...] = ()
        # The reading that holds for now comes first.
        self.accumulators: Accumulators = {}
        # The column of each class in the last batch's matrix, if they were in another order.
        self.order: list[int] | None = None
        # Whether what is staged belongs to a copy that has not replaced this state.
        self.is_on_trial = False
        # The rows, if they lie on a cluster and this is only their outline.
        self.elsewhere: Elsewhere | None = None

    def leading(self) -> tuple[Plan, Reading, _core.Accumulator]:
        reason = f"all {self.dropped:,} have a missing value" if self.dropped else None
        for reading, accumulator in self.accumulators.items():
            assert self.plan is not None
            # A precedent has no rows of its own, and has ignored none.
            if accumulator.rows or not accumulator.ignored:
                return self.plan, reading, accumulator
            reason = f"{accumulator.ignored:,} have the ignored label, and no other is complete"
        raise InputError("the data", f"has no rows: {reason or 'there is nothing to score'}")

    def copy(self) -> State:
        state = object.__new__(State)
        vars(state).update(vars(self))
        return state

    def trial(self) -> State:
        """A copy to stage one batch or merge in. That counts only if the copy replaces this state,
        so Ctrl-C at any moment before then leaves nothing added."""
        trial, self.is_on_trial = self.copy(), True
        return trial

    def settle(self) -> None:
        """Must come between staging and any other use."""
        for accumulator in self.accumulators.values():
            accumulator.settle(not self.is_on_trial)
        self.is_on_trial = False

    def with_each(self, change: Callable[[_core.Accumulator], _core.Accumulator]) -> State:
        state = self.copy()
        state.accumulators = {reading: change(own) for reading, own in self.accumulators.items()}
        return state

    def fork(self, more_rows: int = 0) -> State:
        """A copy to add about so many rows to. It shares the scores that are held."""
        return self.with_each(lambda accumulator: accumulator.fork(more_rows))

    def is_repeatable(self) -> bool:
        """Whether the engine would refuse any batch of the last one's form that changed what the
        rows mean. It knows every label so far, but not whether amounts have had a fraction, nor
        the type of keys that have all been missing."""
        is_settled = (
            self.task or "labels" in self.accumulators or Seen.FRACTION in self.evidence.seen
        )
        return bool(self.accumulators and is_settled) and all(own.kinds for own in self.key_types)

    def __sizeof__(self) -> int:
        """A cluster asks this to decide what to spill, and what is cheap to move."""
        return object.__sizeof__(self) + sum(own.memory for own in self.accumulators.values())

    def add(
        self, batch: Batch, find_labels: columns.LabelFinder | None = None, lends: bool = False
    ) -> None:
        """With `lends`, the scores are kept rather than copied, and must not change."""
        self.stage(batch, find_labels, lends)
        self.settle()

    def stage(
        self,
        batch: Batch,
        find_labels: columns.LabelFinder | None = None,
        lends: bool = False,
        fills_padding: bool = True,
    ) -> None:
        try:
            if batch.rows:
                self._stage(batch, find_labels, lends)
        except InputError as error:
            if isinstance(error, BadValueError) and error.cause == "missing" and fills_padding:
                is_multilabel = stated_task(self.options, batch.form()[0]) == "multilabel"
                filled = with_padding_filled(batch, self.options.ignore, is_multilabel)
                if filled is not batch:
                    return self.stage(filled, find_labels, fills_padding=False)
            raise batch.explain(self._earliest(error, batch, find_labels)) from None
        self.dropped, self.files = self.dropped + batch.dropped, self.files.plus(batch.files)
        self.names = batch.names or self.names

    def _earliest(self, error: InputError, batch: Batch, find_labels: Any) -> InputError:
        """Columns are checked in turn, so a later one may have an earlier bad row."""
        while isinstance(error, BadValueError) and error.row and not error.is_placed:
            head = {slot: take(rows, slice(error.row)) for slot, rows in batch.columns.items()}
            try:
                earlier_rows = dataclasses.replace(batch, columns=head, rows=error.row)
                self.fork()._stage(earlier_rows, find_labels, False)
            except BadValueError as earlier:
                error = earlier
                continue
            except InputError:
                pass
            break
        return error

    def _stage(self, batch: Batch, find_labels: columns.LabelFinder | None, lends: bool) -> None:
        options, plan = self.options, self.plan
        roles, by = batch.form()
        task = self.task or stated_task(options, roles)
        grades = columns.read_grades(batch)
        if plan is not None:
            plan.require_same_inputs(roles, by, grades)
        if task == "ranking":
            return self._stage_queries(batch, lends)
        scores = found = order = cluster = None
        matrices = outputs.read_matrices(batch, options, task, plan.outputs if plan else None)
        if plan and bool(plan.outputs) != bool(matrices):
            raise InputError("y_true", "must have as many columns as in the batches before")
        if matrices:
            scores = matrices.by_role.get("y_score")
        elif "y_score" in roles:
            scores = columns.read_score_columns(batch)
            found = columns.classes_of_columns(batch, scores, options, plan, find_labels)
        planned = make_plan if found or matrices else usual_plan
        named = matrices and matrices.outputs
        plan = plan or planned(options, self.aim, roles, by, found, named, grades)
        if found:
            scores, order = columns.in_class_order(scores, found, plan)
        weights, counts = columns.read_weights(batch), batch.columns.get(COUNT)
        if counts is not None:
            weights = counts if weights is None else _weights_of_all(weights, counts)
        if "cluster" in roles:
            cluster = columns.as_keys(read_keys(batch.one("cluster"), "cluster", False))
        keys, key_types = self._keys(batch, plan) if by else ([], ())
        sides = {
            role: matrices.by_role[role]
            if matrices
            else columns.numbers_or_coded(batch.one(role), role)
            for role in LABEL_ROLES
            if role in roles
        }

        # A sample nearly always shows every label, and the engine refuses any other.
        sample: int | None = 16 if plan.binary_scores else 64 + batch.rows // 8192
        while True:
            try:
                evidence, accumulators, own = self._updates(batch, plan, task, sides, sample)
                shared = scores, order, weights, keys, cluster, lends, counts
                _core.stage_rows([*accumulators.values()], own, *shared)
                break
            except InputError as error:
                if matrices:
                    raise outputs.name_column(error, batch, matrices) from None
                if sample is None:
                    raise columns.explain(error, scores, plan) from None
                sample = None
        self.plan, self.task, self.evidence, self.key_types = plan, task, evidence, key_types
        self.accumulators, self.order = accumulators, order

    def _stage_queries(self, batch: Batch, lends: bool) -> None:
        grades = columns.read_grades(batch)
        plan = self.plan or usual_plan(self.options, self.aim, *batch.form(), None, None, grades)
        (relevance, scores), weights = read_ranked(batch), columns.read_weights(batch)
        (*by, queries), key_types = self._keys(batch, plan)
        accumulator = self._accumulator("ranking", plan)
        _core.stage_rows(
            [accumulator], [(relevance, None, [])], scores, None, weights, by, queries, lends
        )
        self.plan, self.task, self.key_types = plan, "ranking", key_types
        self.accumulators = {"ranking": accumulator}

    def _keys(self, batch: Batch, plan: Plan) -> tuple[list[Any], tuple[KeyType, ...]]:
        """The columns of group keys and then any queries, and the types that they have had."""
        slots = [("by", name) for name in plan.by]
        read = [read_keys(batch.columns[slot], argument_name(slot), True) for slot in slots]
        if plan.has_queries:
            read.append(read_queries(batch.one("query")))
        types = tuple(column.type for column in read)
        return list(map(columns.as_keys, read)), self._key_types(plan, types)

    def _updates(
        self, batch: Batch, plan: Plan, task: Task | None, sides: dict[str, Any], sample: int | None
    ) -> tuple[Evidence, Accumulators, list[Any]]:
        """The accumulator of each reading, and for each its two sides and its new labels."""
        evidence, is_scored = self.evidence, "y_score" in plan.roles
        if plan.outputs:
            if task is None and Seen.FRACTION not in evidence.seen:
                evidence |= observe_outputs(sides["y_true"])
            accumulators = self._accumulators(readings(task, evidence), plan)
            return evidence, accumulators, [(sides["y_true"], sides.get("y_pred"), [])]
        for role, form in sides.items() if task is None else ():
            if isinstance(form, Coded):
                evidence |= observe_labels(columns.labels_in(form, role), batch.from_text)
            elif form.dtype.kind == "f":
                evidence |= observe_numbers(form)
        labelled, new, known = {}, {}, None
        if is_scored or "labels" in readings(task, evidence):
            labelled = {role: columns.as_labels(form, role) for role, form in sides.items()}
            known = self._accumulator("labels", plan)
            new = labels.find_new(known, labelled, sample, batch.rows)
        if known is not None and is_scored:
            classes = [*zip(new, labels.assign(new, known, plan), strict=True)] if new else []
            update = labelled["y_true"], labelled.get("y_pred"), classes
            return evidence, {"labels": known}, [update]

        evidence |= observe_labels(new, batch.from_text)
        accumulators = self._accumulators(readings(task, evidence), plan)
        updates: list[Any] = []
        for reading in accumulators:
            if reading == "amounts":
                amounts = (columns.as_numbers(sides[role], role, batch.from_text) for role in sides)
                updates.append((*amounts, []))
            else:
                # In sorted order, so that a precedent numbers them as its rows would.
                classes = [
                    (own, reading != "labels" and yes_or_no(own) == 1) for own in in_order(new)
                ]
                updates.append((*labelled.values(), classes))
        return evidence, accumulators, updates

    def _accumulator(self, reading: Reading, plan: Plan) -> _core.Accumulator:
        if reading in self.accumulators:
            return self.accumulators[reading]
        if not self.accumulators:
            # The labels of many columns are known, and need not be searched for.
            known = plan.columns if plan.columns and not plan.binary_scores else ()
            classes = [(label, place) for place, label in enumerate(known)]
            return _core.Accumulator(plan.compiled(reading), classes)
        if reading != "yes or no" or "labels" not in self.accumulators:
            raise InputError("y_pred", MIXED_TASKS)
        spelt = self.accumulators["labels"]
        sides = [(label, yes_or_no(label) or 0) for label in spelt.labels()]
        folded = _core.Accumulator(plan.compiled(reading), sides)
        _core.stage_merge([folded], [spelt])
        folded.settle(True)
        return folded

    def _accumulators(self, wanted: list[Reading], plan: Plan) -> Accumulators:
        return {reading: self._accumulator(reading, plan) for reading in wanted}

    def _key_types(self, plan: Plan, more: tuple[KeyType, ...]) -> tuple[KeyType, ...]:
        arguments = [argument_name(("by", name)) for name in plan.by] + ["query"] * plan.has_queries
        pairs = zip(arguments, self.key_types or more, more, strict=True)
        return tuple(ours.combined(new, argument) for argument, ours, new in pairs)

    def share(self, evidence: Evidence) -> None:
        """Takes the evidence of more rows or models than its own."""
        if self.plan is not None:
            self.accumulators = self._accumulators(readings(self.task, evidence), self.plan)
        self.evidence = evidence

    def stage_merge(self, other: State) -> None:
        # Columns of scores are compared by their classes, however those came to be known.
        known = (plan := other.plan or self.plan) and plan.columns
        is_excused = known and None in (self.options.labels, other.options.labels)
        for name in self.options.differences(other.options):
            if name != "labels" or not is_excused:
                raise InputError(name, "differs between the two, so they cannot be merged")
        self.dropped, self.files = self.dropped + other.dropped, self.files.plus(other.files)
        self.names = self.names or other.names
        if not (theirs := other.plan):
            return
        plan = self.plan or dataclasses.replace(theirs, options=self.options, aim=self.aim)
        plan.require_same_inputs(theirs.roles, theirs.by, theirs.grades)
        if plan.outputs != theirs.outputs:
            raise InputError("y_true", "has columns for other labels or outputs")
        if plan.columns != theirs.columns:
            before, after = (show_some(list(own.columns or ["positive"])) for own in (plan, theirs))
            problem = "has columns for other classes, or another positive one, in some of the rows"
            raise InputError("y_score", f"{problem}: for {after}, not {before}")
        tasks: set[Any] = {self.options.task, self.task, other.task} - {None}
        if len(tasks) > 1:
            raise InputError("task", "differs between the two, so they cannot be merged")
        task, evidence = next(iter(tasks), None), self.evidence | other.evidence
        wanted, key_types = readings(task, evidence), self._key_types(plan, other.key_types)
        ours = self._accumulators(wanted, plan)
        more = other._accumulators(wanted, theirs)
        if "labels" in ours:
            met = dict.fromkeys([*ours["labels"].labels(), *more["labels"].labels()])
            require_few(len(met), "y_true")
            if plan.binary_scores:
                labels.two_classes(plan, *met)
        _core.stage_merge([*ours.values()], [*more.values()])
        self.plan, self.task, self.evidence, self.key_types = plan, task, evidence, key_types
        self.accumulators = ours


def share_evidence(states: list[State]) -> None:
    """Models that are compared have one task, which all their predictions settle together."""
    if len(states) > 1:
        evidence = functools.reduce(operator.or_, (state.evidence for state in states))
        for state in states:
            state.share(evidence)


def _weights_of_all(weights: Any, counts: Array) -> Array:
    """A bad weight is left as it is, for the engine to name."""
    weights = np.asarray(weights, float).reshape(-1)
    with np.errstate(over="ignore"):
        return np.where(weights > 0, weights * counts, weights)  # type: ignore[no-any-return]
