"""The drop-in functions on Dask collections.

Metrics of counts, means of rows, moments and the areas under curves are found where the rows lie.
The rest (whole curves, medians and some options) need all rows at once, so those are gathered.
"""

import contextlib
import functools
import inspect
import math
from typing import Any

import dask
import numpy as np

from ... import _core, _metrics
from ..._engines.cluster.job import on_cluster
from ..._engines.cluster.parts import Intake, merge_outlines
from ..._engines.dask.cluster import DaskCluster
from ..._engines.dask.partitions import InMemory, Partition, matched
from ..._engines.local import plan_reading
from ..._engines.reporting import Outcome
from ..._engines.state import State
from ..._errors import InputError
from ..._formulas import SMALLEST_SQUARE, root
from ..._input.classes import named_classes
from ..._input.containers import library
from ..._input.labels import read_label_list, read_label_pair, read_labels
from ..._input.numbers import (
    float_epsilon,
    read_numbers,
    read_scores,
    read_weights,
    refuse_zero_total,
    total_weight,
)
from ..._meaning.options import Options
from ..._report.progress import Progress
from ..._sources.batch import Batch, Slot, row_place
from ..._types import Array, ArrayLike
from .. import areas, fit, outputs
from ..counts import MergedCounts, Multilabel, Outcomes, count
from ..probability import log_loss_explained
from ..row_ranking import hit_cutoff
from ..thresholds import COUNT_BASED
from .arguments import Arguments, Function, require_one_kind

Settings = dict[str, Any]
ROOTS = {
    "root_mean_squared_error": "mean_squared_error",
    "root_mean_squared_log_error": "mean_squared_log_error",
}
CLASS_MEANS = {"log_loss", "brier_score_loss", "hinge_loss", "top_k_accuracy_score"}
MULTILABEL_MEANS = {
    "accuracy_score",
    "coverage_error",
    "label_ranking_average_precision_score",
    "label_ranking_loss",
    "zero_one_loss",
}


class Gather(Exception):
    """This call needs all rows in one place."""


def call_on_dask(function: Function, args: tuple[Any, ...], options: Settings) -> Any:
    signature = inspect.signature(function)
    given, (first, second, *_) = signature.bind(*args, **options).arguments, signature.parameters
    if second == "y_proba" and "y_pred" in given:
        # The caller has been warned of the old name already.
        given[second] = given.pop("y_pred")
    sides = {key: given.pop(key) for key in (first, second, "sample_weight") if key in given}
    settings = _computed(given)
    if any(library(side) == "dask" for side in sides.values()):

        def where_they_lie(counts_rows: bool) -> Any:
            rows = Arguments(
                sides[first], sides.get(second), sides.get("sample_weight"), counts_rows
            )
            return _road(function.__name__, rows)(function.__name__, rows, dict(settings))

        with contextlib.suppress(Gather):
            return matched(where_they_lie)
    return function(**_computed(sides), **settings)


def _computed(arguments: Settings) -> Settings:
    lazy = {key: value for key, value in arguments.items() if library(value) == "dask"}
    return arguments | dict(zip(lazy, dask.compute(*lazy.values()), strict=True))


def _road(name: str, rows: Arguments) -> Function:
    if rows.true_width is None or rows.width is None:
        raise Gather
    is_multilabel = rows.true_width > 1
    if name.startswith(("mean_", "root_mean_")):
        return _from_errors
    if name in MULTILABEL_MEANS and is_multilabel:
        _require_plain_marks(rows, both=name in ("accuracy_score", "zero_one_loss"))
        return _from_means
    if name in CLASS_MEANS or name in ("dcg_score", "ndcg_score"):
        return _from_means
    if getattr(_metrics, name) in COUNT_BASED or name == "classification_report":
        return _from_multilabel_counts if is_multilabel or rows.width > 1 else _from_counts
    if name == "max_error":
        return lambda *_: rows.reduce(lambda *sides: _metrics.max_error(*sides[:2]), max)
    if name in ("r2_score", "explained_variance_score"):
        return _from_moments
    if name in ("d2_log_loss_score", "d2_brier_score") and not is_multilabel:
        return _from_class_shares
    if name in ("roc_auc_score", "average_precision_score") and not is_multilabel:
        return _from_ranks
    raise Gather


def _from_counts(name: str, rows: Arguments, settings: Settings) -> Any:
    with_matrix = name in ("confusion_matrix", "class_likelihood_ratios") or (
        name == "cohen_kappa_score"
        and any(settings.get(key) is not None for key in ("labels", "weights"))
    )

    def summarise(y_true: Any, y_pred: Any, weights: Any) -> MergedCounts:
        truth, predicted = read_label_pair(y_true, y_pred)
        found = _core.count_labels(truth.codes, predicted.codes, read_weights(weights), with_matrix)
        matrix = found.matrix() if with_matrix else None
        return MergedCounts(truth.named(found.labels()), np.array(found.by_class()), matrix)

    def merge(parts: list[MergedCounts]) -> MergedCounts:
        require_one_kind(part.labels()[0] for part in parts)
        return MergedCounts.merged(parts)

    counts = rows.reduce(summarise, merge)
    if counts.right_and_wrong() == (0, 0):
        rows.require_some_weight()
    truth, predicted, weights = rows.stand_ins()
    tp, _, fn = counts.by_class()
    if with_matrix and settings.get("labels") is not None:
        # Whether a listed label occurs, if only with a weight of zero.
        is_seen = set(read_label_list(settings["labels"])) & set(
            counts.labels()[tp != -fn].tolist()
        )
        truth = list(is_seen) or rows.labels
    elif name == "classification_report" and not (tp + fn).all():
        # The labels are written in a dtype that serves both sides.
        kinds = (read_labels(side).codes.dtype for side in (truth, predicted))
        truth = np.ones(1, np.result_type(*kinds))
    is_huge = name == "confusion_matrix" and np.abs(counts.matrix()).max() >= 2**53
    if is_huge and read_weights(weights).dtype.kind != "f":
        raise Gather  # Whole weights are added up exactly, which floats no longer do.
    return getattr(_metrics, name)(truth, counts, sample_weight=weights, **settings)


class MergedMultilabel(Multilabel):
    """The outcomes of each label, added up over partitions."""

    def __init__(self, outcomes: Array, weight: float) -> None:
        self.outcomes, self.weight, self.width = outcomes, weight, outcomes.shape[1]

    def by_label(self, labels: ArrayLike | None = None) -> Outcomes:
        tp, fp, fn = self.outcomes if labels is None else self.outcomes[:, self.columns(labels)]
        return tp, fp, fn


def _from_multilabel_counts(name: str, rows: Arguments, settings: Settings) -> Any:
    is_by_row = settings.get("average") == "samples" or settings.get("samplewise")
    if is_by_row or name == "classification_report" or rows.true_width != rows.width:
        raise Gather
    _require_plain_marks(rows, both=True)

    def summarise(truth: Any, predicted: Any, weights: Any) -> tuple[Array, float]:
        weights = read_weights(weights)
        is_weightless = weights is not None and not np.any(weights)
        found = count(truth, predicted, None if is_weightless else weights)
        assert isinstance(found, Multilabel)
        return np.array(found.by_label()) * (not is_weightless), found.weight * (not is_weightless)

    counts = MergedMultilabel(*rows.reduce(summarise, _add))
    if counts.weight == 0:
        rows.require_some_weight()
    truth, _, weights = rows.stand_ins()
    return getattr(_metrics, name)(truth, counts, sample_weight=weights, **settings)


def _require_plain_marks(rows: Arguments, both: bool) -> None:
    """A partition can tell by itself what marks a label only if the values are 0 and 1."""

    def has_others(truth: Any, predicted: Any, weights: Any) -> bool:
        sides = {"y_true": truth, "y_pred": predicted} if both else {"y_true": truth}
        marks = (np.asarray(read_labels(side, role).codes) for role, side in sides.items())
        return any(((own != 0) & (own != 1) & (own == own)).any() for own in marks)

    if rows.any(has_others):
        raise Gather


def _add(parts: list[tuple[Any, ...]]) -> tuple[Any, ...]:
    with np.errstate(over="ignore", invalid="ignore"):
        return tuple(map(sum, zip(*parts, strict=True)))


def _mean(function: Function, rows: Arguments, normalize: bool = True) -> Any:
    """The weighted mean over all rows, or their sum, from a function that gives it for some."""

    def summarise(truth: Any, predicted: Any, sample_weight: Any) -> tuple[Any, ...]:
        weights = read_weights(sample_weight)
        if weights is None or not np.any(weights):
            mean = function(truth, predicted, sample_weight=None)
            return (len(truth) * mean, len(truth)) if weights is None else (np.zeros_like(mean), 0)
        total_weight(weights, len(truth))
        # Weights of both signs may add up to zero here, and leave no mean. So each goes alone.
        weights, sums = np.asarray(weights, np.float64), []
        for sign in 1, -1:
            if weight := float((own := np.maximum(sign * weights, 0)).sum()):
                mean = function(truth, predicted, sample_weight=own)
                sums.append((sign * weight * mean, sign * weight))
        return _add(sums)

    total, weight = rows.reduce(summarise, _add)
    if weight == 0:
        rows.require_some_weight()
        if normalize:
            refuse_zero_total(None)
    return total / weight if normalize else total


def _from_errors(name: str, rows: Arguments, settings: Settings) -> Any:
    function = getattr(_metrics, ROOTS.get(name, name))
    own = {key: value for key, value in settings.items() if key != "multioutput"}
    if "multioutput" not in inspect.signature(function).parameters:
        return float(_mean(functools.partial(function, **own), rows))

    def of_outputs(truth: Any, predicted: Any, sample_weight: Any) -> Any:
        # Float64 weights keep the result from being narrowed.
        weights = np.broadcast_to(1.0, len(truth)) if sample_weight is None else sample_weight
        return function(truth, predicted, sample_weight=weights, multioutput="raw_values", **own)

    means = _mean(of_outputs, rows)
    if name == "root_mean_squared_error":
        _require_ordinary(means, rows)
    multioutput = settings.get("multioutput", "uniform_average")
    return outputs.combine(root(means) if name in ROOTS else means, multioutput, *rows.stand_ins())


def _require_ordinary(squares: Array, rows: Arguments) -> None:
    """Squares beyond the range of floats need rescaling, which is done in one place."""

    def is_tiny(truth: Any, predicted: Any, weights: Any) -> Any:
        largest = _core.sum_term("largest_error", 0.0, *outputs.read(truth, predicted, None))[0]
        return (largest > 0) & (largest < SMALLEST_SQUARE**0.25)

    if not np.isfinite(squares).all() or (
        (np.abs(squares) <= SMALLEST_SQUARE).any() and rows.any(is_tiny)
    ):
        raise Gather


def _from_means(name: str, rows: Arguments, settings: Settings) -> float:
    own = {key: value for key, value in settings.items() if key != "normalize"}
    if name in CLASS_MEANS and rows.true_width == 1:
        own |= _classes_for(name, rows, settings)
    function: Function = functools.partial(getattr(_metrics, name), **own)
    if name == "top_k_accuracy_score" and rows.width == 1:
        function = _with_common_cutoff(function, rows)
    return float(_mean(function, rows, settings.get("normalize", True)))


def _classes_for(name: str, rows: Arguments, settings: Settings) -> Settings:
    """What a partition that lacks some classes must be told."""
    is_binary_brier = name == "brier_score_loss" and rows.width == 1
    if settings.get("labels") is not None and not is_binary_brier:
        return {}
    labels = rows.labels
    if rows.width == 1:
        rows.require_two(labels)
    if not is_binary_brier:
        return {} if name == "hinge_loss" and len(labels) == 1 else {"labels": labels}
    pos_label = settings.get("pos_label")
    # The whole column's labels are checked as one partition's would be.
    _metrics.brier_score_loss(labels, np.zeros(len(labels)), pos_label=pos_label)
    usual = 1 if labels in ([0], [-1]) else labels[-1]
    return {"pos_label": usual if pos_label is None else pos_label}


def _with_common_cutoff(function: Function, rows: Arguments) -> Function:
    """Scores are cut at 0.5 if all are probabilities, and else at 0 in every partition."""
    if not rows.any(lambda truth, scores, _: hit_cutoff(read_scores(scores)) == 0):
        return function

    def cut_at_zero(truth: Any, y_score: Any, sample_weight: Any) -> Any:
        scores = read_scores(y_score)
        cut = np.asarray(scores) > 0 if hit_cutoff(scores) else scores
        return function(truth, cut, sample_weight=sample_weight)

    return cut_at_zero


def _from_class_shares(name: str, rows: Arguments, settings: Settings) -> float:
    is_brier = name == "d2_brier_score"
    loss_name, own = (
        ("brier_score_loss", {"scale_by_half": False}) if is_brier else ("log_loss", {})
    )

    def summarise(y_true: Any, y_proba: Any, weights: Any) -> tuple[MergedCounts, float]:
        truth = read_labels(y_true)
        found = _core.count_labels(truth.codes, truth.codes, read_weights(weights), False)
        counts = MergedCounts(truth.named(found.labels()), np.array(found.by_class()), None)
        return counts, float_epsilon(read_numbers(y_proba, "y_pred"))

    def merge(parts: list[tuple[MergedCounts, float]]) -> tuple[MergedCounts, float]:
        require_one_kind(counts.labels()[0] for counts, _ in parts)
        return MergedCounts.merged([counts for counts, _ in parts]), max(clip for _, clip in parts)

    counts, clip = rows.reduce(summarise, merge)
    weights, rows.labels = counts.by_class()[0], counts.labels().tolist()
    if rows.count < 2 or (weights < 0).any():
        raise Gather
    loss, shares = _from_means(loss_name, rows, settings | own), weights / weights.sum()
    if not is_brier:
        return log_loss_explained(loss, shares, clip)
    if len(shares) == 1:
        return float(fit.explained(loss, 0.0))
    # One row for each class, with its weight, scores a constant guess as all the rows would.
    guess = np.broadcast_to(shares, (len(shares), len(shares)))
    baseline = _metrics.brier_score_loss(rows.labels, guess, sample_weight=weights, **own)
    return float(fit.explained(loss, baseline))


def _refuse_negative(weights: Any) -> None:
    if weights is not None and (np.asarray(weights) < 0).any():
        raise Gather


def _from_moments(name: str, rows: Arguments, settings: Settings) -> Any:
    options = Options(metrics=("mse", "r2", "explained_variance_score"))

    def summarise(y_true: Any, y_pred: Any, weights: Any) -> list[State]:
        truth, predicted, weights = outputs.read(y_true, y_pred, weights)
        _core.sum_term("squared_error", 0.0, truth, predicted, weights)
        _refuse_negative(weights)
        sides = (np.asarray(side).reshape(len(y_true), -1).T for side in (truth, predicted))
        states = []
        for own_truth, own_predicted in zip(*sides, strict=True):
            columns = {("y_true", None): own_truth, ("y_pred", None): own_predicted}
            columns |= {} if weights is None else {("sample_weight", None): weights}
            states.append(State(options))
            states[-1].add(Batch(columns, len(y_true), row_place(0), {}))
        return states

    def merge(parts: list[list[State]]) -> list[State]:
        return merge_outlines([State(options) for _ in parts[0]], parts)

    merged = [state.leading()[2] for state in rows.reduce(summarise, merge)]
    if not merged[0].weight:
        rows.require_some_weight()
    squares, errors, spread = np.array([own.sums_of_squares() for own in merged]).T
    loss = squares if name == "r2_score" else errors
    _require_ordinary(loss + spread, rows)
    if name == "r2_score" and outputs.too_few_rows(np.empty((rows.count, 0)), "R²"):
        return math.nan
    multioutput = settings.get("multioutput", "uniform_average")
    force_finite = settings.get("force_finite", True)
    return fit.fit_score(loss, spread, multioutput, force_finite, *rows.stand_ins())


class Numbered(InMemory):
    """A partition for `evaluate`, with each label replaced by the number of its column."""

    def __init__(self, number: int, slots: list[Slot], renumber: Function) -> None:
        super().__init__(number, {}, slots)
        self.renumber = renumber

    def columns(self, *blocks: Any) -> dict[Slot, Any]:
        columns = super().columns(*blocks)
        truth, columns["y_score", None] = columns["y_true", None], columns.pop(("y_pred", None))
        return columns | {("y_true", None): self.renumber(read_labels(truth)) if len(truth) else []}


def _from_ranks(name: str, rows: Arguments, settings: Settings) -> Any:
    is_roc, width, average = name == "roc_auc_score", rows.width, settings.get("average", "macro")
    area, pos_label = (
        areas.ROC_AUC if is_roc else areas.AVERAGE_PRECISION,
        settings.get("pos_label", 1),
    )
    assert width is not None
    is_ovr = settings.get("multi_class") == "ovr" if is_roc else pos_label == 1
    if settings.get("max_fpr") not in (None, 1) or (
        width > 1 and (width == 2 or not is_ovr or average == "samples")
    ):
        raise Gather

    def check(y_true: Any, y_score: Any, sample_weight: Any) -> None:
        scores, weights = read_scores(y_score), read_weights(sample_weight)
        if len(y_score) != len(y_true):
            raise InputError("y_pred", f"has {len(y_score)} rows, but {{y_true}} has {len(y_true)}")
        _core.sum_term("absolute_error", 0.0, 0.0, scores, weights)
        _refuse_negative(weights)
        if is_roc and width > 1:
            areas.require_probabilities(np.broadcast_to(0, len(y_true)), np.arange(width), scores)

    labels = rows.checked_labels(check)
    if width == 1:
        rows.require_two(labels)
        positive = labels[-1] if is_roc else pos_label
        named_classes(read_labels(labels), positive)

        def renumber(truth: Any) -> Any:
            code = truth.code_of(positive)
            flags = (
                np.zeros(truth.codes.shape, bool) if code is None else np.equal(truth.codes, code)
            )
            return flags.reshape(-1)
    else:
        listed = settings.get("labels")
        areas.ordered_classes(read_labels(labels), listed, width)
        listed = labels if listed is None else listed

        def renumber(truth: Any) -> Any:
            codes, classes = areas.ordered_classes(truth, listed, width)
            return np.searchsorted(classes, codes).reshape(-1)

    is_pooled = width == 1 or average == "micro"
    metric = ("roc_auc" if is_roc else "average_precision") + (
        "" if width == 1 else "_micro" if is_pooled else "_macro"
    )
    options = Options((metric,), score_type="raw", labels=None if width == 1 else (*range(width),))
    partitions = [
        Partition(Numbered(number, list(rows.columns), renumber), blocks)
        for number, blocks in enumerate(rows.partitions)
    ]
    reading = plan_reading(options, {("y_score", None): None})
    roc_auc, precision, negatives, positives = on_cluster(
        DaskCluster(partitions, Progress(False)),
        Intake([State(options)], reading),
        lambda states: Outcome(states[0]).finished.areas().T,
    )
    values = roc_auc if is_roc else precision
    if is_pooled:
        return float(area.finish((values.item(), negatives.item(), positives.item(), False), None))
    return area.average_of((values, negatives, positives, False), None, average)
