"""Metrics of predicted labels on Dask. Each partition is counted, and the counts are added up."""

from typing import Any

import numpy as np

from ... import _core, _metrics
from ..._input.labels import Labels, read_label_list, read_label_pair, read_labels
from ..._input.numbers import read_weights
from ..._types import Array, ArrayLike
from ..counts import MergedCounts, Multilabel, Outcomes, count
from .arguments import Arguments, NeedsAllRows, Settings, add_up, require_one_kind


def count_partition(
    truth: Labels, predicted: Labels, weights: Any, with_matrix: bool
) -> MergedCounts:
    """The counts of one partition, by label, so that they merge with those of the others."""
    found = _core.count_labels(truth.codes, predicted.codes, read_weights(weights), with_matrix)
    matrix = found.matrix() if with_matrix else None
    return MergedCounts(truth.named(found.labels()), np.array(found.by_class()), matrix)


def merge_counts(parts: list[MergedCounts]) -> MergedCounts:
    require_one_kind(part.labels()[0] for part in parts)
    return MergedCounts.merged(parts)


def from_counts(name: str, rows: Arguments, settings: Settings) -> Any:
    with_matrix = name in ("confusion_matrix", "class_likelihood_ratios") or (
        name == "cohen_kappa_score"
        and any(settings.get(key) is not None for key in ("labels", "weights"))
    )

    def summarise(y_true: Any, y_pred: Any, weights: Any) -> MergedCounts:
        truth, predicted = read_label_pair(y_true, y_pred)
        return count_partition(truth, predicted, weights, with_matrix)

    counts = rows.reduce(summarise, merge_counts)
    if counts.right_and_wrong() == (0, 0):
        rows.require_some_weight()
    truth, predicted, weights = rows.stand_ins()
    tp, _, fn = counts.by_class()
    if with_matrix and settings.get("labels") is not None:
        # One of the listed labels must occur in the truth. If none has any weight, it takes another
        # pass to find out.
        with_weight = counts.labels()[tp != -fn].tolist()
        truth = list(set(read_label_list(settings["labels"])) & set(with_weight)) or rows.labels
    elif name == "classification_report" and not (tp + fn).all():
        # The labels are written in a dtype that serves both sides.
        kinds = (read_labels(side).codes.dtype for side in (truth, predicted))
        truth = np.ones(1, np.result_type(*kinds))
    is_huge = name == "confusion_matrix" and np.abs(counts.matrix()).max() >= 2**53
    if is_huge and read_weights(weights).dtype.kind != "f":
        raise NeedsAllRows  # Whole weights are added up exactly, which floats no longer do.
    return getattr(_metrics, name)(truth, counts, sample_weight=weights, **settings)


class MergedMultilabel(Multilabel):
    """The outcomes of each label, added up over partitions."""

    def __init__(self, outcomes: Array, weight: float) -> None:
        self.outcomes, self.weight, self.width = outcomes, weight, outcomes.shape[1]

    def by_label(self, labels: ArrayLike | None = None) -> Outcomes:
        tp, fp, fn = self.outcomes if labels is None else self.outcomes[:, self.columns(labels)]
        return tp, fp, fn


def from_multilabel_counts(name: str, rows: Arguments, settings: Settings) -> Any:
    is_by_row = settings.get("average") == "samples" or settings.get("samplewise")
    if is_by_row or name == "classification_report" or rows.true_width != rows.width:
        raise NeedsAllRows
    require_zero_or_one(rows, both=True)

    def summarise(truth: Any, predicted: Any, weights: Any) -> tuple[Array, float]:
        weights = read_weights(weights)
        is_weightless = weights is not None and not np.any(weights)
        found = count(truth, predicted, None if is_weightless else weights)
        assert isinstance(found, Multilabel)
        return np.array(found.by_label()) * (not is_weightless), found.weight * (not is_weightless)

    counts = MergedMultilabel(*rows.reduce(summarise, add_up))
    if counts.weight == 0:
        rows.require_some_weight()
    truth, _, weights = rows.stand_ins()
    return getattr(_metrics, name)(truth, counts, sample_weight=weights, **settings)


def require_zero_or_one(rows: Arguments, both: bool) -> None:
    """A partition can tell by itself which value marks a label only if the values are 0 and 1."""

    def has_others(truth: Any, predicted: Any, weights: Any) -> bool:
        sides = {"y_true": truth, "y_pred": predicted} if both else {"y_true": truth}
        marks = (np.asarray(read_labels(side, role).codes) for role, side in sides.items())
        return any(((own != 0) & (own != 1) & (own == own)).any() for own in marks)

    if rows.any(has_others):
        raise NeedsAllRows
