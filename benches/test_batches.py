"""`evaluate` and `Evaluator`, beside the usual ways to the same figures."""

from functools import partial

import numpy as np
import peers
import polars as pl
import pure_numpy
import quickscore
import sklearn.metrics as sk
from cases import OURS, Case
from inputs import amounts, scores


def report(y, score):
    found = quickscore.evaluate(y_true=y, y_score=score)
    return tuple(
        found[name]
        for name in ("accuracy", "f1", "mcc", "roc_auc", "average_precision", "log_loss", "brier")
    )


def report_by_sklearn(y, score):
    of_labels = (
        metric(y, score > 0.5) for metric in (sk.accuracy_score, sk.f1_score, sk.matthews_corrcoef)
    )
    of_scores = sk.roc_auc_score, sk.average_precision_score, sk.log_loss, sk.brier_score_loss
    return *of_labels, *(metric(y, score) for metric in of_scores)


def errors(y, predicted):
    found = quickscore.evaluate(y_true=y, y_pred=predicted)
    return tuple(found[name] for name in ("rmse", "mae", "mape", "r2", "max_error"))


def errors_by_sklearn(y, predicted):
    metrics = (
        sk.root_mean_squared_error,
        sk.mean_absolute_error,
        sk.mean_absolute_percentage_error,
        sk.r2_score,
        sk.max_error,
    )
    return tuple(metric(y, predicted) for metric in metrics)


def only_auc(y, score):
    return quickscore.evaluate(y_true=y, y_score=score, metrics=["roc_auc"])["roc_auc"]


def in_batches(rows):
    def inputs(rng, size):
        y, score = scores(rng, size)
        return (
            [
                (y[start : start + rows], score[start : start + rows])
                for start in range(0, size, rows)
            ],
        )

    return inputs


def streamed(batches):
    evaluator = quickscore.Evaluator(["roc_auc"])
    for y, score in batches:
        evaluator.update(y_true=y, y_score=score)
    return evaluator.result()["roc_auc"]


def collected(metric, batches):
    """Keeps a copy of each batch, and scores them all at the end."""
    copies = [(y.copy(), score.copy()) for y, score in batches]
    return metric(*map(np.concatenate, zip(*copies, strict=True)))


def in_groups(count):
    def inputs(rng, size):
        y, score = scores(rng, size)
        return (pl.DataFrame({"y": y, "score": score, "group": rng.integers(count, size=size)}),)

    return inputs


def auc_by_group(frame):
    found = quickscore.evaluate(frame, y_true="y", y_score="score", by="group", metrics=["roc_auc"])
    return found.groups.metrics["roc_auc"]


def auc_by_polars(frame):
    """The rank-sum formula, with tied scores sharing their ranks."""
    positives, ranks = pl.col("y").sum(), (pl.col("score").rank() * pl.col("y")).sum()
    auc = (ranks - positives * (positives + 1) / 2) / (positives * (pl.len() - positives))
    return frame.group_by("group").agg(auc=auc).sort("group")["auc"].to_numpy()


BY_GROUP = {OURS: auc_by_group, "Polars": auc_by_polars} | peers.installed(
    polarbearings=lambda library, frame: (
        frame.group_by("group")
        .agg(auc=library.roc_auc("y", "score"))
        .sort("group")["auc"]
        .to_numpy()
    )
)
STREAMED = {
    OURS: streamed,
    "NumPy": partial(collected, pure_numpy.roc_auc),
    "scikit-learn": partial(collected, sk.roc_auc_score),
}

SIZES = [10**3, 10**5, 10**7]
CASES = [
    Case("report", "binary", scores, {OURS: report, "scikit-learn": report_by_sklearn}),
    Case("report", "regression", amounts, {OURS: errors, "scikit-learn": errors_by_sklearn}),
    Case(
        "roc_auc",
        "evaluate",
        scores,
        {OURS: only_auc, "NumPy": pure_numpy.roc_auc, "scikit-learn": sk.roc_auc_score},
    ),
    *(Case("roc_auc", f"batches of {rows:,}", in_batches(rows), STREAMED) for rows in (32, 10**6)),
    *(
        Case("roc_auc", f"by {count:,} groups", in_groups(count), BY_GROUP)
        for count in (100, 10**5, 10**6)
    ),
]


def test_batches(measure, arguments):
    measure(*arguments)
