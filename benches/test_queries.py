"""Ranking within queries, beside Polars by hand. A size counts the rows."""

from functools import partial

import numpy as np
import polars as pl
import quickscore
from cases import OURS, Case
from inputs import scores

TOP_TEN = ["ndcg@10", "mrr", "recall@10"]


def log(query_rows, in_order, rng, size):
    y, score = scores(rng, size, 0.1)
    queries = rng.integers(max(1, size // query_rows), size=size)
    return (
        pl.DataFrame({"y": y, "score": score, "query": np.sort(queries) if in_order else queries}),
    )


def evaluated(names, frame):
    report = quickscore.evaluate(frame, y_true="y", y_score="score", query="query", metrics=names)
    return list(report.values())


def top_ten_by_polars(frame):
    y, discounts = pl.col("y"), 1 / pl.int_range(2, pl.len() + 2).log(2)
    ranked = y.sort_by("score", descending=True)
    gain, best = ((own * discounts).head(10).sum() for own in (ranked, y.sort(descending=True)))
    each = frame.group_by("query").agg(
        ndcg=gain / best,
        mrr=1 / (ranked.arg_max() + 1),
        recall=ranked.head(10).sum() / y.sum(),
        is_judged=y.sum() > 0,
    )
    return list(each.filter("is_judged").select("ndcg", "mrr", "recall").mean().row(0))


def gauc_by_polars(frame):
    positives, ranks = pl.col("y").sum(), (pl.col("score").rank() * pl.col("y")).sum()
    auc = (ranks - positives * (positives + 1) / 2) / (positives * (pl.len() - positives))
    each = frame.group_by("query").agg(auc=auc, rows=pl.len()).drop_nans()
    return [np.average(each["auc"], weights=each["rows"])]


def beside_polars(names, by_polars, target, query_rows, in_order):
    variant = f"queries of {query_rows:,} {'in order' if in_order else 'shuffled'}"
    sides = {OURS: partial(evaluated, names), "Polars": by_polars}
    targets = {10**7: target if query_rows == 100 else 2}
    return Case(
        " ".join(names), variant, partial(log, query_rows, in_order), sides, targets=targets
    )


SIZES = []
CASES = [
    beside_polars(*job, query_rows, in_order)
    for job in ((TOP_TEN, top_ten_by_polars, 6), (["gauc"], gauc_by_polars, 5))
    for query_rows in (5, 100, 100_000)
    for in_order in (False, True)
]


def test_queries(measure, arguments):
    measure(*arguments)
