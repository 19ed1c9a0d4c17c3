"""The gains table and the calibration table."""

import numpy as np

from .._formulas import divide
from .._meaning.scores import Scale
from .._types import Array
from .results import Table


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


def calibration_table(bins: Array) -> Table:
    """A row for each bin of probabilities that has any weight, from sums by group and bin."""
    group, index = np.nonzero(bins[..., 0])
    weight, positives, expected = bins[group, index].T
    return {
        "group": group,
        "bin": index + 1,
        "above": index / bins.shape[1],
        "up_to": (index + 1) / bins.shape[1],
        "weight": weight,
        "mean_probability": expected / weight,
        "positive_rate": positives / weight,
    }
