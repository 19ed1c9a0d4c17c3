"""ROC AUC on scores of many shapes.

A distribution sort is at its best on evenly spread scores. No shape should take more than twice the
time of the ordinary one.
"""

import numpy as np
import pure_numpy
import quickscore
from cases import OURS, Case
from inputs import cast, logits, rare_positives, scores, with_predictions, with_truth


def saturated(rng, size):
    """An overconfident model: most scores are next to 0, or next to 1 and often equal to it."""
    y, logit = logits(rng, size)
    return y, 1 / (1 + np.exp(-40 * logit))


def heavy_tailed(rng, size):
    y, logit = logits(rng, size)
    return y, logit / rng.random(size) ** 3


def clustered(rng, size):
    y, score = scores(rng, size)
    return y, score.round(1) + rng.normal(0, 1e-9, size)


def mostly_equal(rng, size):
    y, score = scores(rng, size)
    return y, np.where(rng.random(size) < 0.95, 0.25, score)


def rising(rng, size):
    y, score = scores(rng, size)
    order = np.argsort(score)
    return y[order], score[order]


def falling(rng, size):
    return tuple(array[::-1].copy() for array in rising(rng, size))


def periodic(rng, size):
    """A sample taken at a stride of a power of two would see only a few of the levels."""
    y, score = scores(rng, size)
    return y, np.arange(size) % 1024 + score


SHAPES = {
    "ordinary": scores,
    "logits": logits,
    "saturated": saturated,
    "heavy-tailed": heavy_tailed,
    "clustered": clustered,
    "mostly equal": mostly_equal,
    "3 decimals": with_predictions(scores, lambda score: score.round(3)),
    "integer": with_predictions(scores, lambda score: (score * 10**6).astype(np.int64)),
    "sorted": rising,
    "sorted, falling": falling,
    "periodic": periodic,
    "2% positive": rare_positives(0.02),
    "0.01% positive": rare_positives(0.0001),
    "99.99% positive": rare_positives(0.9999),
    **{
        f"{dtype} labels": with_truth(scores, cast(dtype))
        for dtype in ("bool", "int8", "int16", "int32", "uint64", "float32", "float64")
    },
}
SIDES = {OURS: quickscore.roc_auc_score, "NumPy": pure_numpy.roc_auc}

SIZES = [10**5, 10**7]
CASES = [
    Case("roc_auc", shape, inputs, SIDES, relative_to="ordinary")
    for shape, inputs in SHAPES.items()
]


def test_shape(measure, arguments):
    measure(*arguments)
