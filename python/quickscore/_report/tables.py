"""The tables of gains, of calibration and of classes."""

from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._formulas import divide, normal_quantile
from .._meaning.metrics import without_average
from .._meaning.scores import Scale
from .._types import Array

# Arrays of equal length, by the name of their column.
Table = dict[str, Array]
# A bin's share of positives varies as that of all rows does.
SHARE = _core.Model(_core.Metric("positive_rate", None), True, True)


def gains_table(points: tuple[Array, ...], class_weights: Array, scale: Scale) -> Table:
    """A row for each bin of scores, from the most positive. Tied rows share a bin."""
    group, last_score, fp, tp = points
    negatives, positives = class_weights.reshape(-1, 2)[group].T
    continues = np.r_[False, group[1:] == group[:-1]][: len(group)]
    own_tp, own_weight = (
        total - np.where(continues, np.roll(total, 1), 0) for total in (tp, fp + tp)
    )
    base_rate = divide(positives, negatives + positives)
    return {
        "group": group,
        "bin": np.arange(len(group)) - np.searchsorted(group, group) + 1,
        "highest_score" if scale.is_low else "lowest_score": scale.rising(last_score),
        "weight": own_weight,
        "positives": own_tp,
        "positive_rate": divide(own_tp, own_weight),
        "lift": divide(divide(own_tp, own_weight), base_rate),
        "cumulative_share": divide(fp + tp, negatives + positives),
        "gain": divide(tp, positives),
        "cumulative_lift": divide(divide(tp, fp + tp), base_rate),
    }


def calibration_table(sums: Array, bounds: Table, ends: Array | None) -> Table:
    """A row for each bin of probabilities that has any weight.

    The arguments are indexed by group and bin. `sums` has the weight, the weight of the positives,
    and the weight of positives expected. `bounds` has the columns that bound the bin, and `ends`
    has any interval.
    """
    group, index = places = np.nonzero(sums[..., 0])
    weight, positives, expected = sums[places].T
    intervals = {} if ends is None else dict(zip(("low", "high"), ends[places].T, strict=True))
    return {
        "group": group,
        "bin": index + 1,
        **{name: np.broadcast_to(own, sums.shape[:2])[places] for name, own in bounds.items()},
        "weight": weight,
        "mean_probability": expected / weight,
        "positive_rate": positives / weight,
        **intervals,
    }


def bases_of_bins(weights: Array, positives: Array) -> Array:
    """The basis of each bin's interval, along a new last axis, in the form that `SHARE` takes."""
    shares = divide(positives, weights).ravel()
    return _core.Model.bases_of_shares(shares, weights.ravel()).reshape(*weights.shape, -1)


def ends_of_bins(bases: Array, confidence: float) -> Array:
    ends = SHARE.ends(bases.reshape(-1, bases.shape[-1]), normal_quantile(confidence))
    return ends.reshape(*bases.shape[:-1], 2)


class ClassTable(NamedTuple):
    """The outline of a table with a row for each class, label or output."""

    labels: list[Any]
    # The metrics that have a value for each, and those of them that are undefined.
    metrics: list[str]
    unranked: list[str]
    weighted: bool

    def of(self, figures: Array) -> Table:
        """Fills in the table from the engine's figures, for all rows or for each group."""
        weights, *values = figures.reshape(-1, 1 + len(self.metrics)).T
        groups, places = np.divmod(np.arange(len(weights)), len(self.labels))
        return {
            "group": groups,
            "label": np.fromiter(self.labels, object, len(self.labels))[places],
            "rows": weights if self.weighted else weights.astype(np.int64),
        } | {
            without_average(name): own * np.nan if name in self.unranked else own
            for name, own in zip(self.metrics, values, strict=True)
        }
