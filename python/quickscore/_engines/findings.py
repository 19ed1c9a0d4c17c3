"""What the engine finds once all rows are in."""

import numpy as np

from .. import _core
from .._inference import intervals
from .._inference.bootstrap import Bootstrap
from .._inference.intervals import Uncertainty
from .._input.numbers import require_finite_total, require_some_weight
from .._meaning import scores as score_rules
from .._meaning.shapes import needs_task
from .._meaning.task import Seen, task_notes
from .._report import notes as explanations
from .classes import arrange_classes, select_metrics
from .state import State


class Findings:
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
            require_some_weight(accumulator.weight)
            require_finite_total(accumulator.weight)
        self.classes = classes = arrange_classes(plan, reading, accumulator, self.notes)
        if plan.binary_scores and "y_pred" in plan.roles:
            score_rules.refuse_confidences(*accumulator.extremes(), plan.scale)
        self.has_probabilities = plan.scale.has_probabilities(in_unit_range)
        self.selected = select_metrics(plan, reading, classes.task, in_unit_range, add_up_to_one)
        arrangement = classes.order, classes.averaged, classes.ignored, self.selected.places
        there = state.elsewhere
        stand_ins = (there.swept(), there.revisit) if there else ()
        self.finished = accumulator.finish(arrangement, *stand_ins)

    def backwards(self) -> str | None:
        """What to say if the positives score lower beyond doubt."""
        auc, weights = (self.plan.binary_scores and self.finished.ranking) or (1, (0, 0))
        if not auc < 0.5 or self.plan.scale.positive_when is not None:
            return None
        # Weighted rows count as the number of equal rows that would vary as much.
        pairs = zip(weights, self.accumulator.weight_norms(), strict=True)
        rows = [(weight / norm) ** 2 if self.plan.weighted else weight for weight, norm in pairs]
        return score_rules.backwards(auc, rows, self.plan.scale)

    def find_uncertainties(self, by_group: bool, notes: list[str]) -> dict[str, Uncertainty]:
        plan, has_two_classes, found = self.plan, len(self.classes.order) == 2, {}
        for index, name in enumerate(self.selected.names):
            method = plan.interval_method(name, has_two_classes)
            if method and name not in self.selected.unranked:
                own = _core.Metric(name, plan.special_task)
                model = _core.Model(own, has_two_classes, self.has_probabilities)
                model = model.normal() if method == "delong" else model
                found[name] = Uncertainty(model, self.finished.bases(by_group, index), method)
        if names := [name for name, own in found.items() if own.method == "bootstrap"]:
            notes += intervals.add_spread(found, self.bootstrap(names, by_group))
        return found

    def bootstrap(self, names: list[str], by_group: bool) -> Bootstrap:
        plan, classes, finished = self.plan, self.classes, self.finished
        places = list(map(plan.gathered(self.reading).index, names))
        arrangement = classes.order, classes.averaged, classes.ignored, places
        resampler, row_weights = self.accumulator.resampler(by_group, arrangement, finished), None
        if "cluster" in plan.roles:
            groups = np.arange(self.accumulator.groups)
            rows, weight, *_ = finished.groups(groups) if by_group else finished.overall
            row_weights = np.array(weight / rows, ndmin=1).tolist()
        size = 0 if plan.aim.is_spread and not plan.has_queries else self.resampled_bytes(by_group)
        return Bootstrap(resampler, names, plan.options, row_weights, size, plan.has_queries)

    def resampled_bytes(self, by_group: bool) -> int:
        """The memory limit that keeps every row or query."""
        plan = self.plan
        count = (
            self.finished.query_counts(by_group)[0] if plan.has_queries else self.accumulator.rows
        )
        return plan.compiled(self.reading).limit_to_retain(count)
