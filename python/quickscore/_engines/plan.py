"""What to gather from each batch. It follows from the options and the form of the input."""

import functools
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from .. import _core
from .._errors import InputError
from .._input.grades import Grades
from .._meaning.classes import Columns, place_of, positive_of_columns, refuse_pos_label
from .._meaning.grades import as_ranks, require_same_grades
from .._meaning.metrics import DEFAULTS, is_auc, metric, offer_averages
from .._meaning.options import Options, stated_task
from .._meaning.outputs import ignored_label
from .._meaning.scores import SUM_TOLERANCE, Scale
from .._meaning.task import Reading


class Aim(NamedTuple):
    """What the rows are gathered for, besides a report."""

    # Paired tests need every row.
    is_paired: bool = False
    # A part of a cluster's job leaves it to the cluster to spill.
    is_spread: bool = False
    # The least precision, least recall and most FPR, in a search for the best cutoff.
    frontier: tuple[float, float, float] | None = None


REPORT = Aim()
# The names of queries take at most the memory limit divided by this.
NAME_SHARE = 8


@dataclass(eq=False)
class Plan:
    options: Options
    aim: Aim
    # The arguments that were given, and the names of the columns of group keys.
    roles: frozenset[str]
    by: tuple[str, ...]
    # The classes that have a column of scores each. Of two, the negative comes first.
    columns: tuple[Any, ...] | None
    # Whether those were taken to be 0, 1, 2 and so on without being told.
    assumed_columns: bool
    # The labels of multilabel rows, or the names of several outputs.
    outputs: tuple[Any, ...] | None = None
    # The categories whose ranks are the scores.
    grades: Grades | None = None

    def __post_init__(self) -> None:
        if self.grades:
            self.options = as_ranks(self.options)
        options, columns = self.options, self.columns or (None,)
        self.scale = Scale(
            options.score_type, options.positive_when, options.threshold, len(columns)
        )
        self.weighted = "sample_weight" in self.roles
        # The closed forms assume that the rows count equally, and that each stands alone.
        self.is_plain = not (self.weighted or self.outputs or "cluster" in self.roles)
        self.is_multilabel = (
            stated_task(options, self.roles) == "multilabel" if self.outputs else False
        )
        self.has_queries = "query" in self.roles
        has_two_classes = len(columns) <= 2 and not (self.outputs or self.has_queries)
        self.binary_scores = "y_score" in self.roles and has_two_classes
        self.pos_label = columns[1] if len(columns) == 2 else options.pos_label
        self._compiled: dict[Reading, _core.Plan] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan, tuple(getattr(self, field.name) for field in fields(self))

    def metrics(self, task: str) -> tuple[str, ...]:
        scored, is_raw = "y_score" in self.roles, self.options.score_type == "raw"
        return self.options.metrics or tuple(
            name
            for name in DEFAULTS[task].split()
            if (scored or not metric(name).needs_scores)
            and not (is_raw and metric(name).input == "probabilities")
        )

    def gathered(self, reading: Reading) -> list[str]:
        """The metrics to gather for, in an order that does not depend on the user's."""
        if self.is_multilabel or self.has_queries:
            return sorted(self.metrics("ranking" if self.has_queries else "multilabel"))
        if reading == "amounts" or "y_score" in self.roles:
            scored = "binary" if self.binary_scores else "multiclass"
            return sorted(self.metrics("regression" if reading == "amounts" else scored))
        return sorted({*self.metrics("binary"), *self.metrics("multiclass")})

    def interval_method(self, name: str, has_two_classes: bool) -> str | None:
        own = metric(name, self.special_task)
        if own.interval == "none":
            return None
        if self.options.auc_interval == "delong" and is_auc(name):
            return "delong"
        return (self.is_plain and own.closed_forms[has_two_classes]) or "bootstrap"

    @property
    def special_task(self) -> str | None:
        """One in which some names have a meaning of their own."""
        return "ranking" if self.has_queries else "multilabel" if self.is_multilabel else None

    @property
    def has_quantiles(self) -> bool:
        """Whether the scores are cut into bins of equal weight."""
        options = self.options
        is_wanted = "gains" in options.tables or options.binning == "quantile" or options.reference
        return bool(is_wanted and self.binary_scores)

    @property
    def needs_each_query(self) -> bool:
        is_listed = "queries" in self.options.tables
        return is_listed or self.aim.is_paired or self._is_resampled("ranking")

    def retains_rows(self, reading: Reading) -> bool:
        if self.has_queries:
            return False
        # A cluster has no bootstrap, but it does have the exact paired tests.
        if self.aim.is_spread:
            return self.aim.is_paired and self.is_plain and reading != "amounts"
        return self.aim.is_paired or self._is_resampled(reading)

    def _is_resampled(self, reading: Reading) -> bool:
        if self.options.confidence is None:
            return False
        if "calibration" in self.options.tables and not self.is_plain:
            return True
        # How many classes bare labels make is known only in the end.
        cases = [self.binary_scores] if "y_score" in self.roles else [False, True]
        return any(
            self.interval_method(name, has_two or metric(name).classes == "two") == "bootstrap"
            for name in self.gathered(reading)
            for has_two in cases
        )

    def compiled(self, reading: Reading) -> _core.Plan:
        if reading not in self._compiled:
            self._compiled[reading] = self._compile(reading)
        return self._compiled[reading]

    def _compile(self, reading: Reading) -> _core.Plan:
        options, aim, scale, names = self.options, self.aim, self.scale, self.gathered(reading)
        is_scored = "y_score" in self.roles
        cut = scale.is_low, scale.boundary, scale.whole_boundary
        task: str = reading
        width = len(self.outputs or [None])
        if not (self.outputs or self.has_queries) and (is_scored or reading == "yes or no"):
            task, width = "classes", max(2, scale.columns)
        return _core.Plan(
            names,
            task=task,
            width=width,
            ignored=ignored_label(options.ignore, self.is_multilabel),
            scoring=(scale.columns, scale.score_type, *cut, SUM_TOLERANCE) if is_scored else None,
            has_predictions="y_pred" in self.roles,
            weighted=self.weighted,
            has_counts="count" in self.roles,
            key_columns=len(self.by),
            clustered=bool(self.roles & {"cluster", "query"}),
            bins=len(options.edges) - 1 if options.edges else options.quantiles,
            edges=options.edges and options.edges[1:-1],
            gains=options.quantiles * self.has_quantiles,
            calibration="calibration" in options.tables,
            classes_by_group="classes" in options.tables,
            intervals=options.confidence is not None,
            closed_forms=options.confidence is not None and self.is_plain,
            retains_rows=self.retains_rows(reading),
            frontier=aim.frontier,
            memory_limit=2**60 if aim.is_spread else min(options.memory_limit, 2**60),
            max_name_bytes=min(options.memory_limit, 2**60) // NAME_SHARE,
            spill_dir=options.spill_dir,
        )

    def require_same_inputs(
        self, roles: frozenset[str], by: tuple[str, ...], grades: Grades | None
    ) -> None:
        if by != self.by:
            raise InputError("by", f"was {list(self.by)} before, but is now {list(by)}")
        if differing := self.roles ^ roles:
            raise InputError(min(differing), "must be given for every batch, or for none")
        require_same_grades(self.grades, grades)


def make_plan(
    options: Options,
    aim: Aim,
    roles: frozenset[str],
    by: tuple[str, ...],
    found: Columns | None,
    outputs: tuple[Any, ...] | None,
    grades: Grades | None = None,
) -> Plan:
    classes = found and found.classes()
    if classes and len(classes) > 2:
        refuse_pos_label(options.pos_label, len(classes))
    elif classes and positive_of_columns(classes, options.pos_label) == classes[0]:
        classes = classes[::-1]
    plan = Plan(options, aim, roles, by, classes, bool(found and found.assumed), outputs, grades)
    _check(plan)
    return plan


# A small call would spend most of its time on planning.
usual_plan = functools.lru_cache(64)(make_plan)


def _check(plan: Plan) -> None:
    options, classes = plan.options, plan.scale.columns
    plan.scale.check()
    if options.reference and len(options.reference) != len(plan.by):
        columns = f"{len(plan.by)} column{'s' * (len(plan.by) > 1)}"
        raise InputError(
            "reference", f"must have a key for each column of by=, which has {columns}"
        )
    if options.auc_interval == "delong":
        _check_delong(plan)
    if plan.has_queries:
        return
    inputs = {metric(name).input for name in plan.gathered("labels")}
    needs_probabilities = "probabilities" in inputs or "calibration" in options.tables
    binned = set(options.tables) - {"classes"}
    if not plan.binary_scores and binned - ({"calibration"} if plan.columns else set()):
        raise InputError("tables", "need one column of y_score=")
    if options.binning == "quantile" and not plan.binary_scores:
        raise InputError("binning", "can be quantile only with scores for two classes")
    is_calibrated = "calibration" in binned or "ece" in (options.metrics or ())
    has_bins = is_calibrated or (plan.binary_scores and needs_probabilities)
    has_bins = has_bins or (plan.has_quantiles and not options.edges)
    if options.edges and not has_bins:
        raise InputError("bins", "has edges, which apply only to calibration and to ece")
    if options.bins != Options.bins and not has_bins:
        raise InputError("bins", "applies only to tables=, to ece and to the calibration plot")
    if plan.grades and needs_probabilities:
        raise InputError("y_score", "holds grades, but what was asked for needs probabilities")
    if options.score_type == "raw" and needs_probabilities:
        raise InputError("score_type", "is raw, but what was asked for needs probabilities")
    for name in options.metrics or () if not plan.is_multilabel else ():
        if metric(name).classes == "two" and classes > 2:
            raise only_binary(name, classes)
        if metric(name).classes == "several" and classes <= 2:
            raise InputError("metrics", f"has {name}, which needs scores for three or more classes")
        is_pooled = (metric(name).average, metric(name).input) == ("micro", "ranks")
        if is_pooled and place_of(options.ignore, plan.columns or ()) >= 0:
            problem = "would pool the scores for the ignored label: leave out their column"
            raise InputError("metrics", f"has {name}, which {problem}")


def _check_delong(plan: Plan) -> None:
    if not (plan.binary_scores and any(map(is_auc, plan.gathered("labels")))):
        raise InputError("auc_interval", "applies only to roc_auc and gini, of two classes")
    if not plan.is_plain:
        raise InputError("auc_interval", "is delong, which allows neither weights nor clusters")


def only_binary(name: str, classes: int) -> InputError:
    problem = f"has {name}, which is for two classes, but there are {classes:,}"
    return InputError("metrics", problem + offer_averages(name))
