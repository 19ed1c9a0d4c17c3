"""The classes and the metrics that a report lists, once all rows are in."""

import functools
from typing import NamedTuple

import numpy as np

from .. import _core
from .._errors import InputError, show_some
from .._meaning import classes as rules
from .._meaning import scores as score_rules
from .._meaning.classes import Classes
from .._meaning.metrics import metric
from .._meaning.task import Reading
from .labels import two_classes
from .plan import Plan, only_binary


def arrange_classes(
    plan: Plan, reading: Reading, accumulator: _core.Accumulator, notes: list[str]
) -> Classes:
    if reading == "amounts":
        return rules.REGRESSION
    if reading == "ranking":
        return Classes(reading, [], [])
    if plan.outputs:
        return Classes("multilabel", list(plan.outputs), list(range(len(plan.outputs))))
    if plan.binary_scores:
        return two_classes(plan, *accumulator.labels())[1]
    (tp, fp, fn, occurs), options = accumulator.counts().T, plan.options
    if plan.columns is not None:
        ignored = rules.place_of(options.ignore, plan.columns)
        if plan.assumed_columns:
            are_indices = options.score_type == "logit" or options.ignore is not None
            notes += rules.check_assumed_columns((tp + fn > 0).tolist(), ignored, are_indices)
        return Classes("multiclass", list(plan.columns), list(range(len(tp))), None, ignored)

    known = accumulator.labels() if reading == "labels" else [0, 1]
    actual, predicted = ([known[at] for at in np.flatnonzero(side)] for side in (tp + fn, tp + fp))
    notes += rules.check_predicted_labels(actual, predicted, options.labels is not None)
    places = np.flatnonzero(occurs).tolist()
    classes = rules.arrange_labels([known[at] for at in places], plan.pos_label, options.labels)
    for name in options.metrics or () if classes.task == "multiclass" else ():
        if metric(name).classes == "two" and len(classes.labels) > 2:
            raise only_binary(name, len(classes.labels))
        if metric(name).classes == "two":
            advice = f"say which of {show_some(classes.labels)} is positive with pos_label="
            raise InputError("metrics", f"has {name}, so {advice}")
    has_averages = any(metric(name).average for name in plan.metrics(classes.task))
    notes += rules.check_averaged(classes, has_averages)
    if classes.task == "multiclass" and len(classes.labels) <= 2 and options.metrics is None:
        shown = show_some(classes.labels)
        notes.append(f"Name the positive label ({shown}) to get the metrics for two classes.")
    order = [at if at < 0 else places[at] for at in classes.order]
    return classes._replace(order=order, ignored=rules.place_of(options.ignore, classes.labels))


class Selection(NamedTuple):
    """The metrics that the data allows."""

    names: list[str]
    # Where each stands among those that were gathered.
    places: list[int]
    # Those that are whole numbers, and those that are listed although they have no value.
    counts: list[str]
    unranked: list[str]
    # Those that average each class's own value: by their first name, the one that was used.
    averaged: dict[str, str]
    # Those that have a value for each class, label or output, which a table lists.
    by_class: list[str]
    # Those that leave out a class without a curve.
    of_curves: list[str]
    has_predictions: bool
    notes: list[str]


@functools.lru_cache(64)
def select_metrics(
    plan: Plan, reading: Reading, task: str, in_unit_range: bool, add_up_to_one: bool
) -> Selection:
    names, scale, notes = list(plan.metrics(task)), plan.scale, []
    if task == "ranking":
        places = list(map(plan.gathered(reading).index, names))
        return Selection(names, places, [], [], {}, [], [], False, [])

    def having(*inputs: str) -> list[str]:
        return [name for name in names if metric(name).input in inputs]

    has_predictions = "y_pred" in plan.roles or scale.has_predictions(in_unit_range)
    if "y_score" in plan.roles and not scale.has_probabilities(in_unit_range):
        if left_out := having("probabilities", *["predictions"] * (not has_predictions)):
            notes.append(score_rules.why_left_out(left_out, has_predictions, scale))
            names = [name for name in names if name not in left_out]
        if "calibration" in plan.options.tables:
            notes.append("There is no calibration table, since some scores lie outside [0, 1].")
    elif not add_up_to_one and scale.score_type is None and having("probabilities"):
        notes.append("Some rows' probabilities do not add up to 1. They were scored as they are.")
    if unranked := [] if scale.has_ranks(in_unit_range) else having("ranks"):
        notes.append(score_rules.why_no_ranks(unranked))
    counts = [name for name in names if metric(name).is_count and not plan.weighted]
    places = list(map(plan.gathered(reading).index, names))
    averaged = {
        metric(name).name: name.rpartition("_")[0]
        for name in having("predictions")
        if metric(name).average in ("macro", "weighted")
    }
    by_class = [name for name in names if task == "regression" or metric(name).has_class_values]
    of_curves = [
        name
        for name in having("ranks")
        if name not in unranked and (name in by_class or metric(name).name == "roc_auc_ovo")
    ]
    return Selection(
        names, places, counts, unranked, averaged, by_class, of_curves, has_predictions, notes
    )
