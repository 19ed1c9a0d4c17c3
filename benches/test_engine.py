"""The engine behind `evaluate` and `Evaluator`, beside the quickest other way to one figure."""

from functools import partial

import numpy as np
import peers
import polars as pl
import pure_numpy
import pyarrow as pa
import quickscore
from cases import OURS, Case
from inputs import amounts, labels, scores, softmax_scores

# Some rivals are quickscore itself, without the feature whose cost is in question.
DROP_IN, UNSPILLED, MATRIX = "our function", "unspilled", "a matrix"


def alone(metric, role="y_score"):
    def evaluated(y, output):
        return quickscore.evaluate(y_true=y, **{role: output}, metrics=[metric])[metric]

    return evaluated


def beside_drop_in(metric, role, inputs, function):
    sides = {OURS: alone(metric, role), DROP_IN: function}
    return Case(metric, "alone", inputs, sides, targets={10**7: 0.8})


def auc_of_report(y, score):
    return quickscore.evaluate(y_true=y, y_score=score)["roc_auc"]


def in_batches(rows):
    def inputs(rng, size):
        y, score = scores(rng, size)
        return ([(y[at : at + rows], score[at : at + rows]) for at in range(0, size, rows)],)

    return inputs


def streamed(batches, **options):
    evaluator = quickscore.Evaluator(["roc_auc"], **options)
    for y, score in batches:
        evaluator.update(y_true=y, y_score=score)
    return evaluator.result()["roc_auc"]


def joined(batches):
    return pure_numpy.roc_auc(*map(np.concatenate, zip(*batches, strict=True)))


def mean_auc_of_groups(frame):
    """Goes through a table, so that both sides pay for the keys as well as the values."""
    found = quickscore.evaluate(frame, y_true="y", y_score="score", by="group", metrics=["roc_auc"])
    return np.nanmean(found.to_arrow()["roc_auc"].to_numpy()[1:])


def mean_by_polars(auc, frame):
    return frame.group_by("group").agg(auc=auc)["auc"].fill_nan(None).mean()


def rank_sum_auc():
    """Tied scores share their ranks."""
    positives, ranks = pl.col("y").sum(), (pl.col("score").rank() * pl.col("y")).sum()
    return (ranks - positives * (positives + 1) / 2) / (positives * (pl.len() - positives))


def by_group(count, keys, targets):
    def inputs(rng, size):
        y, score = scores(rng, size)
        group = pl.Series(rng.integers(count, size=size)).cast(KEYS[keys])
        return (pl.DataFrame({"y": y, "score": score, "group": group}),)

    return Case("roc_auc", f"by {count:,} {keys} keys", inputs, BY_GROUP, targets=targets)


def accuracy_by_numpy(y, matrix):
    return (matrix.argmax(1) == y).mean()


def with_arrow_lists(rng, size):
    y, matrix = softmax_scores(10)(rng, size)
    return y, matrix, pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])


KEYS = {"integer": pl.Int64, "text": pl.String}
BY_GROUP = {
    OURS: mean_auc_of_groups,
    "Polars": partial(mean_by_polars, rank_sum_auc()),
} | peers.installed(
    polarbearings=lambda library, frame: mean_by_polars(library.roc_auc("y", "score"), frame)
)
ONE_AUC = {OURS: alone("roc_auc"), "NumPy": pure_numpy.roc_auc}
REPORT = {OURS: auc_of_report, "NumPy": pure_numpy.roc_auc}
STREAMED = {OURS: streamed, "NumPy": joined}
SPILLED = {OURS: partial(streamed, memory_limit="64MiB"), UNSPILLED: streamed}
TOP_CLASS = {OURS: alone("accuracy"), "NumPy": accuracy_by_numpy}
LISTS = {
    OURS: lambda y, _, lists: quickscore.log_loss(y, lists),
    MATRIX: lambda y, matrix, _: quickscore.log_loss(y, matrix),
}

SIZES = [10**7]
CASES = [
    Case("roc_auc", "evaluate", scores, ONE_AUC, targets={10**3: 1}),
    beside_drop_in("roc_auc", "y_score", scores, quickscore.roc_auc_score),
    beside_drop_in("log_loss", "y_score", scores, quickscore.log_loss),
    beside_drop_in("f1", "y_pred", labels, quickscore.f1_score),
    beside_drop_in("rmse", "y_pred", amounts, quickscore.root_mean_squared_error),
    Case("report", "beside one AUC", scores, REPORT, targets={10**7: 3}),
    Case("roc_auc", "batches of 32", in_batches(32), STREAMED, targets={320_000: 1}),
    Case("roc_auc", "batches of 1,000,000", in_batches(10**6), STREAMED),
    Case("roc_auc", "spilled", in_batches(10**6), SPILLED, targets={5 * 10**7: 0.67}),
    by_group(10, "integer", {10**3: 2}),
    by_group(100, "integer", {}),
    by_group(10**5, "integer", {10**7: 5}),
    by_group(10**5, "text", {10**7: 4}),
    by_group(10**6, "integer", {10**7: 4}),
    Case("accuracy", "1,000 classes", softmax_scores(1000), TOP_CLASS, targets={5 * 10**7: 1.2}),
    Case(
        "log_loss",
        "Arrow lists",
        with_arrow_lists,
        LISTS,
        tolerance=1e-12,
        targets={3 * 10**6: 0.8},
    ),
]


def test_engine(measure, arguments):
    measure(*arguments)
