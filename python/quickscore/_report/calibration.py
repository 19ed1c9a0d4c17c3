"""The points of the calibration plot, where no table has them."""

from collections.abc import Sequence

import numpy as np

from .._formulas import divide
from .._meaning.scores import Scale
from .._types import Array
from .tables import Table, bases_of_bins, calibration_table, ends_of_bins


def sums_by_quantile(sketch: tuple[Array, Array, Array], scale: Scale, bins: int) -> Array:
    """The sums that `calibration_table` takes, for one group and bins of equal weight.

    The rows between two steps of the sketch are given the later step's score. The error is too
    small to see in a picture.
    """
    scores, fp, tp = sketch
    probabilities = scale.probabilities(scores.astype(float))
    weights, positives = np.diff(fp + tp, prepend=0), np.diff(tp, prepend=0)
    before = np.r_[0, fp + tp][:-1] / (fp[-1] + tp[-1])
    places = bins - 1 - (before * bins * (1 + 1e-12)).astype(np.intp).clip(max=bins - 1)
    terms = weights, positives, weights * probabilities
    return np.stack([np.bincount(places, own, bins) for own in terms], 1)[None]


def drawn_points(sums: Array, row_weights: Sequence[float], confidence: float) -> Table:
    """The calibration table to draw, with error bars.

    `row_weights` has what one row of each class is worth, or NaN for no error bars.
    """
    negatives, positives = (sums[..., 0] - sums[..., 1]).clip(0), sums[..., 1]
    rows = negatives / row_weights[0] + positives / row_weights[1]
    ends = ends_of_bins(bases_of_bins(rows, positives / row_weights[1]), confidence)
    # Weights change the odds of the classes, but not how well those are known.
    weighted = ends * row_weights[1]
    return calibration_table(sums, {}, divide(weighted, weighted + (1 - ends) * row_weights[0]))
