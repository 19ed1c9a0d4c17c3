"""Metrics on Dask that are a mean over rows. Each partition gives its total and its weight."""

import functools
from typing import Any

import numpy as np

from ... import _metrics
from ..._input.labels import read_labels
from ..._input.numbers import (
    float_epsilon,
    read_numbers,
    read_scores,
    read_weights,
    refuse_zero_total,
    total_weight,
)
from .. import fit
from ..counts import MergedCounts
from ..probability import log_loss_explained
from ..row_ranking import hit_cutoff
from .arguments import Arguments, Function, NeedsAllRows, Settings, add_up
from .counts import count_partition, merge_counts

CLASS_MEANS = {"log_loss", "brier_score_loss", "hinge_loss", "top_k_accuracy_score"}


def mean_of_rows(function: Function, rows: Arguments, normalize: bool = True) -> Any:
    """The weighted mean over all rows, or their sum, from a function that gives it for some."""

    def summarise(truth: Any, predicted: Any, sample_weight: Any) -> tuple[Any, ...]:
        weights = read_weights(sample_weight)
        if weights is None or not np.any(weights):
            mean = function(truth, predicted, sample_weight=None)
            return (len(truth) * mean, len(truth)) if weights is None else (np.zeros_like(mean), 0)
        total_weight(weights, len(truth))
        # Weights of both signs may add up to zero here and leave no mean, so each sign goes alone.
        weights, sums = np.asarray(weights, np.float64), []
        for sign in 1, -1:
            if weight := float((own := np.maximum(sign * weights, 0)).sum()):
                mean = function(truth, predicted, sample_weight=own)
                sums.append((sign * weight * mean, sign * weight))
        return add_up(sums)

    total, weight = rows.reduce(summarise, add_up)
    if weight == 0:
        rows.require_some_weight()
        if normalize:
            refuse_zero_total(None)
    return total / weight if normalize else total


def from_means(name: str, rows: Arguments, settings: Settings) -> float:
    own = {key: value for key, value in settings.items() if key != "normalize"}
    if name in CLASS_MEANS and rows.true_width == 1:
        own |= _classes_for(name, rows, settings)
    function: Function = functools.partial(getattr(_metrics, name), **own)
    if name == "top_k_accuracy_score" and rows.width == 1:
        function = _with_common_cutoff(function, rows)
    return float(mean_of_rows(function, rows, settings.get("normalize", True)))


def _classes_for(name: str, rows: Arguments, settings: Settings) -> Settings:
    """The options that tell a partition about the classes that it may lack."""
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


def from_class_shares(name: str, rows: Arguments, settings: Settings) -> float:
    """D² of the log loss or the Brier score, whose baseline needs only each class's share."""
    is_brier = name == "d2_brier_score"
    loss_name = "brier_score_loss" if is_brier else "log_loss"
    own = {"scale_by_half": False} if is_brier else {}

    def summarise(y_true: Any, y_proba: Any, weights: Any) -> tuple[MergedCounts, float]:
        truth = read_labels(y_true)
        counts = count_partition(truth, truth, weights, with_matrix=False)
        return counts, float_epsilon(read_numbers(y_proba, "y_pred"))

    def merge(parts: list[tuple[MergedCounts, float]]) -> tuple[MergedCounts, float]:
        return merge_counts([counts for counts, _ in parts]), max(clip for _, clip in parts)

    counts, clip = rows.reduce(summarise, merge)
    weights, rows.labels = counts.by_class()[0], counts.labels().tolist()
    if rows.count < 2 or (weights < 0).any():
        raise NeedsAllRows
    loss, shares = from_means(loss_name, rows, settings | own), weights / weights.sum()
    if not is_brier:
        return log_loss_explained(loss, shares, clip)
    if len(shares) == 1:
        return float(fit.explained(loss, 0.0))
    # One row for each class, with its weight, scores a constant guess as all the rows would.
    guess = np.broadcast_to(shares, (len(shares), len(shares)))
    baseline = _metrics.brier_score_loss(rows.labels, guess, sample_weight=weights, **own)
    return float(fit.explained(loss, baseline))
