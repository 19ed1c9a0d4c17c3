"""From a state to a report, or to the best cutoff."""

import math
from typing import Any

import numpy as np

from .. import _core
from .._errors import InputError
from .._formulas import divide
from .._inference import intervals
from .._inference.cutoff import Goal, choose_cutoff
from .._inference.intervals import Uncertainty
from .._inference.stability import psi, stability_table
from .._meaning.keys import find_group
from .._report import notes as explanations
from .._report.cutoff import Cutoff
from .._report.queries import Queries
from .._report.report import Report
from .._report.results import Drawable, GroupKeys, Origin, Results
from .._report.tables import ClassTable, gains_table
from .._sources.counts import MAX_COUNT
from .._types import Array
from . import binning
from .findings import Findings


class Outcome(Findings):
    # Once there is a report: the engine's numbers for its groups, and for all rows and then by
    # those numbers, what their intervals were made from.
    order: Array | None = None
    uncertainties: tuple[dict[str, Uncertainty], ...] = ()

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
        if figures[0] > MAX_COUNT:
            raise InputError("count", "adds up to more than 2**53, which cannot be counted exactly")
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
        if overall and (plan.options.edges or plan.options.binning == "quantile"):
            drawable.listed = overall.tables.get("calibration")
        if plan.by:
            order, keys = self._groups_in_order()
            self.order = drawable.order = order
            by_group = self.finished.groups(order)
            groups = self._results(by_group, order, notes)
            groups.keys = keys
            notes += explanations.undefined_in_groups(groups, by_group[1] > 0, values, classes.task)
            queries += (self._queries(order),) if queries else ()
            if plan.options.reference:
                self._add_stability(groups, order, plan.options.reference, notes)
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
        is_left_there = self.state.elsewhere and not self.plan.needs_each_query
        queries = Queries(
            self.finished,
            self.state.key_types[-1],
            places,
            order,
            0 if is_left_there else self.resampled_bytes(by_group),
            is_listed,
            *self.finished.query_counts(by_group),
        )
        if is_listed and not by_group:
            queries.require_each()
        return queries

    def _drawable(self, weight: float) -> Drawable:
        plan, selected = self.plan, self.selected
        labels = self.classes.labels or list(plan.outputs or [0])
        table = ClassTable(labels, selected.by_class, selected.unranked, plan.weighted)
        has_parts = selected.has_predictions, self.has_probabilities
        task, row_weights = self.classes.task, (1, 1) if plan.is_plain else self._row_weights()
        return Drawable(
            self.finished, plan.scale, task, table, weight, *has_parts, plan.options, row_weights
        )

    def _row_weights(self) -> tuple[float, ...]:
        """For each of two classes, the weight of the equal rows that would vary as much."""
        if not self.plan.binary_scores or "cluster" in self.plan.roles:
            return math.nan, math.nan
        weights = self.finished.classes(False).reshape(2, -1)[:, 0].tolist()
        pairs = zip(self.accumulator.weight_norms(), weights, strict=True)
        return tuple(norm * divide(norm, weight) or math.nan for norm, weight in pairs)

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
            table = binning.calibration(self, by_group)
            results.add_table("calibration", table, order, plan.weighted)
        if "classes" in plan.options.tables and by_group:
            table = self._drawable(0).class_table.of(self.finished.classes(by_group))
            results.add_table("classes", table, order, plan.weighted)
        if plan.options.confidence is not None:
            found = self.find_uncertainties(by_group, notes)
            intervals.add_intervals(results, found, order, plan.options.confidence)
            where = " in some groups" * by_group
            notes += intervals.delong_cautions(found, where) + intervals.doubts(results, where)
            self.uncertainties += (found,)
        return results

    def _add_stability(
        self, groups: Results, order: Array, keys: tuple[Any, ...], notes: list[str]
    ) -> None:
        reference = find_group(keys, list(groups.by.values()))
        if self.finished.groups(order[[reference]])[1, 0] == 0:
            raise InputError("reference", "is a group whose rows have no weight")
        if self.plan.binary_scores:
            weights = binning.weights_in_bins_of(self, order[reference])[order]
            groups.metrics["psi"] = psi(weights, groups.rows, reference)
            if math.isnan(groups.metrics["psi"][reference]):
                notes.append("psi is undefined, since the reference's scores make only one bin.")
        found = {name: own.of(order) for name, own in self.uncertainties[1].items()}
        confidence = self.plan.options.confidence or 0
        groups.tables["stability"] = stability_table(found, len(order), reference, confidence)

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
