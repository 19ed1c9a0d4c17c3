"""What a sweep over ordered scores leaves behind, and the formulas that read it."""

from typing import Any, NamedTuple

import numpy as np

from .._formulas import divide
from .._types import Array, Values


class Ranks(NamedTuple):
    """Totals for each curve. All but the last add up over ranges of scores."""

    negatives: Array
    positives: Array
    # Twice the pairs in the right order, plus those tied, as high * 2**32 + low. Without weights.
    pairs_high: Array
    pairs_low: Array
    # The areas under and over each curve. The ROC curve's are found only with weights.
    roc_under: Array
    roc_over: Array
    precision_under: Array
    precision_over: Array
    # Each row is on the wrong side of some share of the other class; these sum its square.
    negative_squares: Array
    positive_squares: Array
    separation: Array

    def roc_auc(self) -> Values:
        with np.errstate(over="ignore"):
            pairs = 2 * self.negatives * self.positives
        counted = divide(self.pairs_high * 2.0**32 + self.pairs_low, pairs)
        area = self.roc_under + self.roc_over
        return np.where(self._has_both(), divide(self.roc_under, area, counted), np.nan)

    def average_precision(self) -> Values:
        return divide(self.precision_under, self.precision_under + self.precision_over)

    def ks(self) -> Values:
        return np.where(self._has_both(), self.separation, np.nan)

    def roc_auc_variance(self) -> Values:
        """DeLong's estimate, for unweighted rows. NaN with fewer than two of a class."""
        mean = 1 - self.roc_auc()
        classes = (self.negative_squares, self.negatives), (self.positive_squares, self.positives)
        parts = [
            divide(np.maximum(squares - rows * mean**2, 0), rows * (rows - 1))
            for squares, rows in classes
        ]
        return parts[0] + parts[1]

    def _has_both(self) -> Values:
        return (self.negatives > 0) & (self.positives > 0)


class Points(NamedTuple):
    """Some steps of some curves, by series and then from the highest score down."""

    series: Array
    scores: Array
    false_positives: Array
    true_positives: Array


class Wanted(NamedTuple):
    """What a sweep should find, besides the ROC AUC."""

    # Whether rows are unweighted, so that pairs can be counted exactly.
    counted: bool
    precision: bool = False
    separation: bool = False
    variance: bool = False
    # The steps that complete each of this many equal shares of the weight.
    gains: int = 0
    # About this many steps along the ROC curve, for drawing.
    sketch: int = 0
    # The steps that could be the best cutoff: a least precision, least recall and most FPR.
    frontier: tuple[float, float, float] | None = None

    @classmethod
    def for_metrics(cls, names: list[str], counted: bool) -> "Wanted":
        precision = any(name.startswith("average_precision") for name in names)
        return cls(counted, precision, separation="ks" in names)


class Survey(NamedTuple):
    """The result of a sweep over consecutive series, from `first`."""

    first: int
    # A row for each field of `Ranks`, and a column for each series.
    fields: Array
    gains: Points | None
    sketch: Points | None
    frontier: Points | None

    @classmethod
    def of(cls, found: tuple[Array, list[Any]], dtype: np.dtype[Any], first: int = 0) -> "Survey":
        """From what the kernel returns for scores of a dtype."""

        def points(series: Array, words: Array, fp: Array, tp: Array) -> Points:
            return Points(
                series + first, words.view(dtype.newbyteorder("="))[: len(series)], fp, tp
            )

        gains, sketch, frontier = (None if parts is None else points(*parts) for parts in found[1])
        return cls(first, found[0], gains, sketch, frontier)


def join_surveys(parts: list[Survey], series: int) -> Survey:
    """Of consecutive ranges, in order."""
    fields = np.zeros((len(Ranks._fields), series))
    for part in parts:
        stretch = fields[:, part.first : part.first + part.fields.shape[1]]
        stretch[:-1] += part.fields[:-1]
        np.maximum(stretch[-1], part.fields[-1], out=stretch[-1])

    def joined(lists: list[Points | None]) -> Points | None:
        found = [points for points in lists if points is not None]
        return Points(*map(np.concatenate, zip(*found, strict=True))) if found else None

    gains, sketch, frontier = (
        joined([getattr(part, name) for part in parts]) for name in Survey._fields[2:]
    )
    return Survey(0, fields, gains, sketch, frontier)
