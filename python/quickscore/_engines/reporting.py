"""From a state to a report, or to the best cutoff."""

import math
from typing import Any

import numpy as np

from .. import _core
from .._errors import InputError
from .._inference.cutoff import Goal, choose_cutoff
from .._inference.intervals import Resampling, add_intervals
from .._input.numbers import require_some_weight
from .._meaning import scores as score_rules
from .._meaning.shapes import needs_task
from .._meaning.task import Seen, task_notes
from .._report import notes as explanations
from .._report.cutoff import Cutoff
from .._report.queries import Queries
from .._report.report import Report
from .._report.results import Drawable, GroupKeys, Origin, Results
from .._report.tables import ClassTable, calibration_table, gains_table
from .._types import Array
from .classes import arrange_classes, select_metrics
from .state import State


class Outcome:
    """What the engine finds once all rows are in."""

    def __init__(self, state: State, rows: _core.Accumulator | None = None) -> None:
        """Given `rows`, the state only says what they mean."""
        plan, reading, accumulator = state.leading()
        self.state, self.plan, self.reading = state, plan, reading
        self.accumulator = accumulator = rows or accumulator
        if plan.outputs and state.task is None and Seen.FRACTION not in state.evidence.seen:
            raise needs_task()
        self.notes = task_notes(state.task, state.evidence)
        if accumulator.ignored:
            self.notes.insert(
                0,
                explanations.ignored(accumulator.ignored, plan.options.ignore, plan.is_multilabel),
            )
        if state.dropped or state.files.skipped:
            self.notes[:0] = explanations.left_out(state.dropped, state.files.skipped)
        in_unit_range, add_up_to_one = accumulator.are_probabilities()
        if plan.weighted:
            _require_usable(accumulator.weight)
        self.classes = classes = arrange_classes(plan, reading, accumulator, self.notes)
        if plan.binary_scores and "y_pred" in plan.roles:
            score_rules.refuse_confidences(*accumulator.extremes(), plan.scale)
        self.has_probabilities = plan.scale.has_probabilities(in_unit_range)
        self.selected = select_metrics(plan, reading, classes.task, in_unit_range, add_up_to_one)
        arrangement = classes.order, classes.averaged, classes.ignored, self.selected.places
        self.finished = accumulator.finish(arrangement, state.sweep and state.sweep(state))

    def backwards(self) -> str | None:
        """What to say if the positives score lower beyond doubt."""
        auc, weights = (self.plan.binary_scores and self.finished.ranking) or (1, (0, 0))
        if not auc < 0.5 or self.plan.scale.positive_when is not None:
            return None
        # Weighted rows count as the number of equal rows that would vary as much.
        pairs = zip(weights, self.accumulator.weight_norms(), strict=True)
        rows = [(weight / norm) ** 2 if self.plan.weighted else weight for weight, norm in pairs]
        return score_rules.backwards(auc, rows, self.plan.scale)

    def cutoff(self, goal: Goal) -> Cutoff:
        if not self.plan.binary_scores:
            raise InputError("y_score", "must be for two classes, since a cutoff separates two")
        if problem := self.backwards():
            raise InputError("y_score", problem)
        plan, positive = self.plan, self.classes.labels[1]
        return choose_cutoff(
            self.finished,
            goal,
            plan.scale,
            not plan.weighted,
            self.accumulator.is_bfloat16,
            positive,
        )

    def report(self) -> Report:
        plan, classes, selected = self.plan, self.classes, self.selected
        figures, notes = self.finished.overall, self.notes + selected.notes
        values = dict(zip(selected.names, figures[2:], strict=False))
        for name in selected.counts:
            values[name] = int(values[name])
        for name in selected.unranked:
            values[name] = math.nan
        overall = groups = None
        queries: tuple[Queries, ...] = ()
        if plan.has_queries:
            queries = (self._queries(None),)
            notes += queries[0].notes()
        if plan.options.tables or plan.options.confidence:
            overall = self._results(np.array(figures)[:, None], None, notes)
        if not math.isfinite(sum(values.values())):
            notes += explanations.undefined(values, selected.unranked, classes.task)
        if selected.averaged:
            notes += explanations.undefined_classes(selected.averaged, self.accumulator, classes)
        drawable = self._drawable(figures[1])
        curves = selected.of_curves
        if curves := curves and [name for name in curves if not math.isnan(values[name])]:
            notes += explanations.lacking_curves(curves, self.finished, drawable, classes)
        if problem := self.backwards():
            notes.append(f"The model {problem}.")
        if plan.by:
            order, keys = self._groups_in_order()
            by_group = self.finished.groups(order)
            groups = self._results(by_group, order, notes)
            groups.keys = keys
            notes += explanations.undefined_in_groups(groups, by_group[1] > 0, values, classes.task)
            queries += (self._queries(order),) if queries else ()
        scale = plan.scale if "y_score" in plan.roles else None
        return Report(
            classes.task,
            int(figures[0]),
            values,
            overall,
            groups,
            list(dict.fromkeys(notes)) if notes else notes,
            self.state.dropped,
            self.accumulator.ignored,
            self.state.files,
            scale,
            selected.has_predictions and "y_pred" not in plan.roles,
            plan.options.confidence,
            classes.labels.copy(),
            drawable,
            Origin(plan.options, plan.roles, self.state.names),
            queries,
        )

    def _queries(self, order: Array | None) -> Queries:
        places = dict(zip(self.selected.names, self.selected.places, strict=True))
        is_listed, by_group = "queries" in self.plan.options.tables, order is not None
        queries = Queries(
            self.finished,
            self.state.key_types[-1],
            places,
            order,
            self._resampled_bytes(by_group),
            is_listed,
            *self.finished.query_counts(by_group),
        )
        if is_listed and not by_group:
            queries.require_each()
        return queries

    def _resampled_bytes(self, by_group: bool) -> int:
        """The memory limit that keeps every row or query."""
        plan = self.plan
        count = (
            self.finished.query_counts(by_group)[0] if plan.has_queries else self.accumulator.rows
        )
        return plan.compiled(self.reading).limit_to_retain(count)

    def _drawable(self, weight: float) -> Drawable:
        plan, selected = self.plan, self.selected
        labels = self.classes.labels or list(plan.outputs or [0])
        table = ClassTable(labels, selected.by_class, selected.unranked, plan.weighted)
        has_parts = selected.has_predictions, self.has_probabilities
        return Drawable(self.finished, plan.scale, self.classes.task, table, weight, *has_parts)

    def _results(self, figures: Array, order: Array | None, notes: list[str]) -> Results:
        """Of all rows, or of the groups in an order."""
        plan, selected, by_group = self.plan, self.selected, order is not None
        values = dict(zip(selected.names, figures[2:], strict=False))
        values |= {name: values[name].astype(np.int64) for name in selected.counts}
        values |= {name: values[name] * np.nan for name in selected.unranked}
        results = Results(figures[0].astype(np.int64), values)
        if "gains" in plan.options.tables:
            table = gains_table(*self.finished.gains(by_group), plan.scale)
            results.add_table("gains", table, order, plan.weighted)
        if "calibration" in plan.options.tables and self.has_probabilities:
            table = calibration_table(self.finished.bins(by_group))
            results.add_table("calibration", table, order, plan.weighted)
        if "classes" in plan.options.tables and by_group:
            table = self._drawable(0).class_table.of(self.finished.classes(by_group))
            results.add_table("classes", table, order, plan.weighted)
        if plan.options.confidence is not None:
            pairs = figures[2 + len(values) :].reshape(-1, 2, figures.shape[1])
            closed_forms = dict(zip(values, pairs, strict=False))
            named = (name for name in values if name not in selected.unranked)
            methods = {name: plan.interval_method(name) for name in named}
            resampling = self.resampling(methods, order, "bootstrap" in methods.values())
            notes += add_intervals(results, methods, closed_forms, resampling)
        return results

    def resampling(
        self, methods: dict[str, Any], order: Array | None, needs_rows: bool
    ) -> Resampling:
        """For the metrics whose method is the bootstrap."""
        plan, classes = self.plan, self.classes
        names = [name for name, method in methods.items() if method == "bootstrap"]
        places = list(map(plan.gathered(self.reading).index, names))
        arrangement = classes.order, classes.averaged, classes.ignored, places
        by_group = order is not None
        resampler = (
            self.accumulator.resampler(by_group, arrangement, self.finished) if needs_rows else None
        )
        size = 0 if plan.aim.is_spread and not plan.has_queries else self._resampled_bytes(by_group)
        return Resampling(resampler, names, plan.options, order, size, plan.has_queries)

    def _groups_in_order(self) -> tuple[Array, GroupKeys]:
        accumulator = self.accumulator
        types = dict(zip(self.plan.by, self.state.key_types[: len(self.plan.by)], strict=True))
        ranks: list[Any] = accumulator.key_ranks()
        for column, kind in enumerate(types.values()):
            if ranks[column] is None or kind.order:
                packed, objects = accumulator.keys(np.arange(accumulator.groups))
                ranks[column] = kind.ranks(_core.decode_keys(packed[column], objects, None))
        # The ranks of a single column are distinct, so they need no sorting.
        order = np.lexsort(ranks[::-1]) if len(ranks) > 1 else np.empty(len(ranks[0]), np.int64)
        if len(ranks) == 1:
            order[ranks[0]] = np.arange(len(order))
        return order, GroupKeys(types, *accumulator.keys(order))


def _require_usable(weight: float) -> None:
    require_some_weight(weight)
    if not math.isfinite(weight):
        raise InputError("sample_weight", "adds up to more than a float can hold: rescale it")
