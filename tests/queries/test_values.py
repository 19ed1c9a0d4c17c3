"""The metrics of queries against their definitions, trec_eval and the drop-in functions."""

import itertools

import numpy as np
import pytest
import pytrec_eval
import quickscore as qs
from quickscore import _core

from .reference import NAMES, close, expected, in_this_order, log, ranked, rows_of


@pytest.mark.parametrize("in_order", [False, True])
@pytest.mark.parametrize(
    ("rows", "queries", "share"),
    [(40, 9, 0.3), (3000, 700, 0.2), (60_000, 500, 0.2), (90_000, 4, 0.01), (70_000, 3, 0.7)],
)
def test_the_definitions(rows, queries, share, in_order):
    table = log(rows, queries, share=share)
    table = rows_of(table, np.argsort(table["q"])) if in_order else table
    wanted = expected(table)
    assert ranked(table).metrics == close(wanted)
    # Alone, a metric stops at the last place that it needs.
    for name in "ndcg@3", "map@10", "mrr", "hit_rate@3", "recall@10", "gauc":
        assert ranked(table, [name])[name] == close(wanted[name])


def test_trec_eval():
    table = log(5000, 150)
    # It ranks by scores of single precision.
    table["s"] = np.argsort(np.argsort(table["s"])) / 8
    judged, run = {}, {}
    for row, query in enumerate(map(str, table["q"])):
        judged.setdefault(query, {})[str(row)] = int(table["y"][row])
        run.setdefault(query, {})[str(row)] = float(table["s"][row])
    names = {"ndcg": "ndcg", "ndcg@10": "ndcg_cut_10", "map": "map", "map@10": "map_cut_10"}
    names |= {"mrr": "recip_rank", "precision@10": "P_10", "precision@100": "P_100"}
    names |= {"precision": "set_P", "recall@10": "recall_10", "hit_rate@5": "success_5"}
    measures = {
        "ndcg",
        "ndcg_cut",
        "map",
        "map_cut",
        "recip_rank",
        "P",
        "set_P",
        "recall",
        "success",
    }
    theirs = pytrec_eval.RelevanceEvaluator(judged, measures).evaluate(run)
    report = ranked(table, list(names))
    each = report.table("queries")
    judgeable = np.flatnonzero(each["relevant"])
    for ours, measure in names.items():
        values = [theirs[str(each["query"][at])][measure] for at in judgeable]
        assert np.array(each[ours])[judgeable] == close(values)
        assert report[ours] == close(np.mean(values))


@pytest.mark.parametrize("seed", range(25))
def test_ties_earn_the_mean_over_all_their_orders(seed):
    rng = np.random.default_rng(seed)
    grades, scores = np.r_[1.5, 0, rng.integers(3, size=4)], rng.integers(1 + seed % 3, size=6)
    orders = [np.array(own) for own in itertools.permutations(range(6))]
    orders = [own for own in orders if (np.diff(scores[own]) <= 0).all()]
    report = ranked({"y": grades, "s": scores, "q": [0] * 6})
    for name in NAMES:
        if not name.startswith(("map", "gauc")):
            assert report[name] == close(
                np.mean([in_this_order(name, grades[own]) for own in orders])
            )
    assert (
        report["map"] == report["map@10"] == close(qs.average_precision_score(grades > 0, scores))
    )
    assert report["gauc"] == close(qs.roc_auc_score(grades > 0, scores))


def test_map_at_k_takes_the_share_of_a_tie_that_lies_within_k():
    # Of the tie, one place of four counts, and holds half a relevant row.
    report = ranked({"y": [1, 1, 1, 0, 0], "s": [2, 1, 1, 1, 1], "q": [0] * 5}, ["map@2"])
    assert report["map@2"] == close((1 + 0.5 * 1.5 / 2) / 3)


@pytest.mark.parametrize("levels", [1, 4, 300])
def test_long_queries_with_ties(levels):
    table = log(40_000, 1, levels=levels)
    report, (grades, scores) = ranked(table), (table["y"], table["s"])
    assert report["ndcg"] == close(qs.ndcg_score([grades], [scores]))
    assert report["ndcg@10"] == close(qs.ndcg_score([grades], [scores], k=10))
    assert report["map"] == close(qs.average_precision_score(grades > 0, scores))
    assert report["gauc"] == close(qs.roc_auc_score(grades > 0, scores))


def test_neither_the_order_of_rows_nor_the_machine_changes_a_bit():
    table = log(80_000, 900, levels=6)
    table["y"] = table["y"] / 7
    first = ranked(table)
    for order in np.argsort(table["q"]), np.argsort(table["y"]), slice(None, None, -1):
        assert ranked(rows_of(table, order)).metrics == first.metrics
    try:
        for level in _core.vector_levels():
            _core.use_vector_level(level)
            assert ranked(table).metrics == first.metrics
    finally:
        _core.use_vector_level(_core.vector_levels()[0])


def test_a_query_that_returns_after_many_rows_is_one_query():
    table = log(60_000, 50)
    table["q"] = np.arange(60_000) // 100 % 599
    report = ranked(table)
    assert (report.queries, report.metrics) == (599, close(expected(table)))


@pytest.mark.parametrize("dtype", ["f2", "f4", "i2", "u8"])
def test_scores_of_any_dtype_and_direction(dtype):
    table = log(2000, 40)
    table["s"] = np.argsort(np.argsort(table["s"]))
    wanted = close(expected(table))
    assert ranked(table | {"s": table["s"].astype(dtype)}).metrics == wanted
    places = (2000 - table["s"]).astype(dtype)
    assert ranked(table | {"s": places}, positive_when="low").metrics == wanted


def test_weights_are_those_of_whole_queries():
    table = log(50_000, 300)
    table["w"] = table["q"] % 5 / 2
    assert ranked(table, sample_weight="w").metrics == close(expected(table, weights=table["w"]))
    table["w"][7] = 9
    with pytest.raises(ValueError, match=f"within the query {table['q'][7]}. It weighs whole"):
        ranked(table, sample_weight="w")


def test_each_group_is_scored_as_its_rows_alone():
    table = log(50_000, 400)
    report = ranked(table, by="g")
    assert report.metrics == close(expected(table))
    each = report.table("queries", by_group=True)
    for place, group in enumerate(report.groups.by["g"]):
        alone = ranked(rows_of(table, table["g"] == group))
        assert {name: own[place] for name, own in report.groups.metrics.items()} == alone.metrics
        assert report.groups.rows[place] == alone.rows
        own = np.array(each["map"])[np.array(each["g"]) == group]
        assert own == close(alone.table("queries")["map"])


def test_queries_without_a_value_are_left_out_and_counted():
    table = {"q": list("ccaabb"), "y": [1, 0, 0, 0, 2, 1], "s": [1, 2, 1, 2, 1, 2]}
    report = ranked(table, ["mrr", "gauc"])
    assert (report.metrics, report.queries) == ({"mrr": 0.75, "gauc": 0}, 3)
    assert report.notes == [
        "Left out, for having no relevant row: 1 of 3 queries.",
        "Left out of gauc, for having only relevant rows: 1 of 3 queries.",
    ]
    each = report.table("queries")
    assert [each[name] for name in ("query", "rows", "relevant")] == [[*"abc"], [2] * 3, [0, 2, 1]]
    assert each["mrr"] + each["gauc"] == close([np.nan, 1, 0.5, np.nan, np.nan, 0])
    nothing = ranked(table | {"y": [0] * 6}, ["mrr"])
    assert np.isnan(nothing["mrr"])
    assert "mrr is undefined, because no query has a relevant row." in nothing.notes
