"""Intervals, paired tests and cutoffs, beside their nearest alternatives."""

import numpy as np
import peers
import quickscore
from cases import OURS, Case
from inputs import scores

AUC, CURVE = "our roc_auc_score", "our roc_curve"


def two_models(rng, size):
    y, score = scores(rng, size)
    return y, score, score + rng.normal(0, 0.2, size)


def delong(y, score):
    return quickscore.evaluate(y_true=y, y_score=score, metrics=["roc_auc"], confidence=0.95)[
        "roc_auc"
    ]


def paired(y, old, new):
    models = {"old": old, "new": new}
    found = quickscore.compare(y_true=y, y_score=models, metrics=["roc_auc"], memory_limit="4GiB")
    (row,) = found.differences
    assert row.p_value >= 0, "the test was left out"
    return row.difference


def both_aucs(y, old, new):
    return quickscore.roc_auc_score(y, new) - quickscore.roc_auc_score(y, old)


def bootstrap(y, score):
    """Weights, even of 1, rule DeLong's method out."""
    found = quickscore.evaluate(
        y_true=y, y_score=score, sample_weight=np.ones(len(y)), metrics=["roc_auc"], confidence=0.95
    )
    return found.intervals["roc_auc"]["low"], found.intervals["roc_auc"]["high"]


def youden(y, score):
    return quickscore.best_threshold(y, score, maximize="youden")["youden"]


def youden_on_curve(y, score):
    fpr, tpr, _ = quickscore.roc_curve(y, score)
    return (tpr - fpr).max()


BOOTSTRAPS = peers.installed(
    rapidstats=lambda library, y, score: library.Bootstrap().roc_auc(y, score)[::2]
)

SIZES = [10**3, 10**5, 10**6, 10**7]
CASES = [
    Case("delong", "interval", scores, {OURS: delong, AUC: quickscore.roc_auc_score}),
    Case("delong", "paired test", two_models, {OURS: paired, AUC: both_aucs}),
    # The two draw different resamples.
    Case(
        "bootstrap",
        "1,000 AUCs",
        scores,
        {OURS: bootstrap, **BOOTSTRAPS},
        tolerance=0.02,
        largest=10**5,
    ),
    Case("best_threshold", "", scores, {OURS: youden, CURVE: youden_on_curve}),
]


def test_decisions(measure, arguments):
    measure(*arguments)
