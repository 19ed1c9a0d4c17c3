"""How each group differs from a reference group."""

import numpy as np

from .._formulas import divide, normal_quantile
from .._report.tables import Table
from .._types import Array
from .intervals import ESTIMATE, Uncertainty
from .methods import holm, normal_p_value

# An empty bin would make the index infinite, so it counts as this much of a row.
EMPTY_BIN = 0.5
COLUMNS = "value", "reference", "difference", "low", "high", "p_value"


def psi(weights: Array, rows: Array, reference: int) -> Array:
    """Each group's population stability index, from its weight in each bin.

    It is Σ (p - q) ln(p / q) over the bins, where p is the group's share and q is the reference's.
    A single bin could show no change, so it gives NaN.
    """
    if weights.shape[1] < 2:
        return np.full(len(weights), np.nan)
    shares, is_empty = divide(weights, weights.sum(1, keepdims=True)), weights == 0
    shares = np.where(shares == 0, EMPTY_BIN / rows[:, None], shares)
    terms = (shares - shares[reference]) * np.log(shares / shares[reference])
    return (terms * ~(is_empty & is_empty[reference])).sum(1)  # type: ignore[no-any-return]


def stability_table(
    found: dict[str, Uncertainty], groups: int, reference: int, confidence: float
) -> Table:
    """A row for each metric of each other group, which is taken as a sample of its own."""
    others = np.delete(np.arange(groups), reference)
    figures = np.empty((len(COLUMNS), len(others), len(found)))
    for index, (model, bases, _) in enumerate(found.values()):
        own, theirs = bases[others], bases[np.full_like(others, reference)]
        low, high, z = model.difference(
            own, theirs, np.zeros(len(own)), normal_quantile(confidence)
        ).T
        value, other = own[:, ESTIMATE], theirs[:, ESTIMATE]
        figures[..., index] = value, other, value - other, low, high, normal_p_value(z)
    columns = dict(zip(COLUMNS, figures.reshape(len(COLUMNS), -1), strict=True))
    names = np.tile(np.array(list(found), object), len(others))
    keys = {"group": others.repeat(len(found)), "metric": names}
    return keys | columns | {"p_holm": holm(columns["p_value"])}
