"""The metrics of queries, from their definitions, and some rows to try them on."""

import numpy as np
import pytest
import quickscore as qs

STEMS = "ndcg", "map", "mrr", "precision", "recall", "hit_rate"
NAMES = [*STEMS, *(f"{stem}@{k}" for stem in STEMS for k in (1, 3, 10)), "gauc"]
ROLES = {"y_true": "y", "y_score": "s", "query": "q"}


def log(rows, queries, seed=0, share=0.2, levels=None):
    """With `levels`, scores take only so many values."""
    rng = np.random.default_rng(seed)
    grades = (rng.random(rows) < share) * rng.integers(1, 4, rows)
    scores = rng.normal(grades / 2)
    scores = scores if levels is None else np.floor(scores * levels / 5)
    keys = rng.integers(queries, size=rows) * 7919 - 1000
    return {"y": grades, "s": scores, "q": keys, "g": rng.integers(3, size=rows)}


def rows_of(table, rows):
    return {name: column[rows] for name, column in table.items()}


def ranked(table, metrics=NAMES, **options):
    return qs.evaluate(table, **ROLES, metrics=metrics, **options)


def in_this_order(name, grades):
    """Of one query whose rows are already ranked, without ties."""
    stem, _, k = name.partition("@")
    k, hits = int(k or len(grades)), grades > 0
    top, places = hits[:k], np.arange(1, min(k, len(grades)) + 1)
    if stem == "ndcg":
        gains = [(own[:k] / np.log2(places + 1)).sum() for own in (grades, np.sort(grades)[::-1])]
        return gains[0] / gains[1]
    return {
        "map": (top * top.cumsum() / places).sum() / hits.sum(),
        "mrr": (top / places).max(),
        "precision": top.sum() / k,
        "recall": top.sum() / hits.sum(),
        "hit_rate": top.any(),
    }[stem]


def expected(table, names=NAMES, weights=None):
    """For scores without ties."""
    order = np.lexsort((-table["s"], table["q"]))
    starts = np.unique(table["q"][order], return_index=True)[1]
    queries = [rows for rows in np.split(order, starts[1:]) if table["y"][rows].any()]
    found = {}
    for name in names:
        each = [(table["y"][rows], 1 if weights is None else weights[rows[0]]) for rows in queries]
        if name == "gauc":
            each = [(y > 0, weight * len(y)) for y, weight in each if not y.all()]
            values = [hits.cumsum()[~hits].mean() / hits.sum() for hits, _ in each]
        else:
            values = [in_this_order(name, grades) for grades, _ in each]
        found[name] = np.average(values, weights=[weight for _, weight in each])
    return found


def close(values):
    return pytest.approx(values, rel=1e-12, abs=1e-15, nan_ok=True)
