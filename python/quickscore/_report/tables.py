"""The gains table and the calibration table."""

import numpy as np

from .._batch.ranks import Points, Ranks
from .._formulas import divide
from .._types import Array
from .results import Table


def gains_table(points: Points | None, ranks: Ranks, is_low: bool) -> Table:
    """A row for each bin of scores, from the most positive. Tied rows share a bin."""
    group, lowest, fp, tp = points or Points(np.zeros(0, np.intp), *np.zeros((3, 0)))
    positives, weight = ranks.positives[0][group], (ranks.negatives + ranks.positives)[0][group]
    continues = np.r_[False, group[1:] == group[:-1]][: len(group)]
    own_tp, own_weight = (
        total - np.where(continues, np.roll(total, 1), 0) for total in (tp, fp + tp)
    )
    base_rate = divide(positives, weight)
    return {
        "group": group,
        "bin": np.arange(len(group)) - np.searchsorted(group, group) + 1,
        "highest_score" if is_low else "lowest_score": lowest,
        "weight": own_weight,
        "positives": own_tp,
        "positive_rate": divide(own_tp, own_weight),
        "lift": divide(divide(own_tp, own_weight), base_rate),
        "cumulative_share": divide(fp + tp, weight),
        "gain": divide(tp, positives),
        "cumulative_lift": divide(divide(tp, fp + tp), base_rate),
    }


def calibration_table(bins: Array) -> Table:
    """A row for each bin of probabilities that has any weight."""
    group, index = np.nonzero(bins[0].T)
    weight, positives, error = bins[:, index, group]
    return {
        "group": group,
        "bin": index + 1,
        "above": index / bins.shape[1],
        "up_to": (index + 1) / bins.shape[1],
        "weight": weight,
        "mean_probability": (positives - error) / weight,
        "positive_rate": positives / weight,
    }
