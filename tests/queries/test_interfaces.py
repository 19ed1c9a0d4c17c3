"""Queries through batches, files, spilling, Dask, intervals and the command."""

import datetime
import json
import pickle
import subprocess
import sys

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import quickscore as qs
from quickscore._engines.cluster import job
from quickscore._engines.dask.cluster import DaskCluster

from .reference import NAMES, ROLES, close, expected, log, ranked, rows_of

TABLE = log(3000, 120)
WANTED = expected(TABLE)


def as_text(table):
    return table | {"q": np.char.add("user ", table["q"].astype(str))}


def figures(report):
    groups = report.groups.metrics.values() if report.groups else ()
    return np.r_[list(report.values()), *groups, report.rows, report.queries]


@pytest.mark.parametrize(
    "convert",
    [
        lambda keys: keys.astype("i4"),
        lambda keys: keys.astype(float),
        lambda keys: keys.astype("u8"),
        lambda keys: keys.astype(str).tolist(),
        lambda keys: pd.Series(keys, dtype="category"),
        lambda keys: pd.Series(keys, dtype="Int64"),
        lambda keys: pl.Series(keys).cast(pl.String),
        lambda keys: pl.Series(keys).cast(pl.String).cast(pl.Categorical),
        lambda keys: keys.astype("datetime64[s]"),
    ],
)
def test_any_kind_of_key(convert):
    keys = convert(TABLE["q"])
    report = ranked(TABLE | {"q": keys})
    assert report.metrics == close(WANTED)
    listed = report.table("queries")["query"]
    assert set(listed) in (set(np.asarray(keys).tolist()), set(map(str, np.asarray(keys).tolist())))


@pytest.mark.parametrize("text", [False, True])
def test_queries_span_batches_pickles_and_merges(text):
    table = as_text(TABLE) if text else TABLE
    # The first batch has relevances that a byte holds, and single scores.
    table = table | {"y": table["y"] * np.where(np.arange(3000) < 700, 1, 150.5)}
    parts = [qs.Evaluator(NAMES), qs.Evaluator(NAMES)]
    for start in range(0, 3000, 350):
        parts[start % 3 > 0].update(rows_of(table, slice(start, start + 350)), **ROLES, by="g")
        parts[0].result()
    restored = qs.Evaluator(NAMES)
    restored.load_state_dict(parts[1].state_dict())
    report, whole = (
        pickle.loads(pickle.dumps(parts[0])).merge(restored).result(),
        ranked(table, by="g"),
    )
    assert figures(report) == close(figures(whole))
    assert (
        pickle.loads(pickle.dumps(report)).table("queries")["query"]
        == whole.table("queries")["query"]
    )


def test_a_failed_update_adds_nothing():
    evaluator = qs.Evaluator(NAMES)
    evaluator.update(TABLE, **ROLES)
    for column, value in ("q", 0.5), ("q", np.nan), ("y", -0.5), ("s", np.inf):
        bad = TABLE | {"y": TABLE["y"] / 3, column: np.r_[TABLE[column][:-1], value]}
        with pytest.raises(qs.BadValueError, match=f"column '{column}' .* row 2999"):
            evaluator.update(bad, **ROLES)
    assert evaluator.result().metrics == close(WANTED)


@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize("levels", [None, 2])
@pytest.mark.parametrize("in_order", [False, True])
def test_spilling_with_a_query_that_holds_half_of_the_rows(text, levels, in_order):
    table = log(160_000, 9000, levels=levels)
    table["q"][::2] = 42
    table = rows_of(table, np.argsort(table["q"])) if in_order else table
    table |= {"w": table["q"] % 3 + 1, "y": table["y"] * (1 if levels else table["s"] ** 2)}
    table, given = as_text(table) if text else table, {"by": "g", "sample_weight": "w"}
    evaluator = qs.Evaluator(NAMES, memory_limit=1)
    evaluator.update(table, **ROLES, **given)
    assert evaluator._settled().leading()[2].has_spilled
    report = evaluator.result()
    assert figures(report) == close(figures(ranked(table, **given)))
    with pytest.raises(ValueError, match=r"the figures of all .* a memory limit of"):
        report.table("queries")


def test_large_arrays_are_borrowed_and_spilled():
    table = log(1_200_000, 10**5)
    spilled = ranked(table, ["ndcg@3", "gauc"], memory_limit="16MiB")
    assert spilled.metrics == ranked(pl.DataFrame(table), ["ndcg@3", "gauc"]).metrics


@pytest.mark.parametrize("text", [False, True])
def test_dask(text, monkeypatch):
    monkeypatch.setattr(job, "MIN_RANGE_ENTRIES", 100)
    monkeypatch.setattr(DaskCluster, "fan_out", 3)
    table = TABLE | {"w": TABLE["q"] % 3 + 1, "y": TABLE["y"] * np.repeat([1, 0.5], 1500)}
    frame = pd.DataFrame(as_text(table) if text else table)
    given = {"by": "g", "sample_weight": "w", "confidence": 0.9, "resamples": 30}
    with dask.config.set(scheduler="sync"):
        spread = ranked(dd.from_pandas(frame, npartitions=7), **given)
    local = ranked(frame, **given)
    assert figures(spread) == close(figures(local))
    assert spread.intervals == local.intervals
    assert spread.table("queries")["query"] == local.table("queries")["query"]


def test_intervals_take_each_query_for_a_row():
    table = log(6000, 200, share=0.5)
    report = ranked(table, ["ndcg@3", "gauc"], confidence=0.9)
    values, interval = np.array(report.table("queries")["ndcg@3"]), report.intervals["ndcg@3"]
    width = 2 * 1.645 * values.std() / len(values) ** 0.5
    assert width < interval["high"] - interval["low"] < 1.2 * width
    backwards = ranked(rows_of(table, slice(None, None, -1)), list(report), confidence=0.9)
    assert backwards.intervals["gauc"] == report.intervals["gauc"]
    starved = ranked(table, list(report), confidence=0.9, memory_limit=1000)
    assert starved.intervals == {"ndcg@3": pytest.approx(interval)}
    assert "it needs all queries in memory" in starved.notes[-1]


def test_models_are_compared_on_the_same_queries():
    table = TABLE | {"same": TABLE["s"] * 2, "worse": TABLE["s"] - TABLE["y"]}
    found = qs.compare(
        table, y_true="y", y_score=["s", "same", "worse"], query="q", metrics=["map"]
    )
    same, worse = found.differences
    assert (same.difference, same.low, same.high, same.p_value) == (0, 0, 0, 1)
    assert worse.difference == close(expected(table | {"s": table["worse"]})["map"] - WANTED["map"])
    assert worse.low < worse.difference < worse.high < 0
    assert "Ranking, 3,000 rows in 120 queries" in found.to_text()


def test_the_command_on_files_that_share_queries(tmp_path):
    frame = pd.DataFrame(TABLE | {"y": TABLE["y"] > 0})
    frame[:1000].to_csv(tmp_path / "a.csv", index=False)
    frame[1000:].astype({"y": int}).to_csv(tmp_path / "b.csv", index=False, sep=";")
    flags = [tmp_path, "--true", "y", "--score", "s", "--query", "q", "--tables", "queries"]
    command = [sys.executable, "-m", "quickscore", *flags, "--format", "json"]
    found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    names = ["ndcg", "ndcg@10", "map", "mrr", "precision@10", "recall@10", "hit_rate@10", "gauc"]
    assert found["metrics"] == close(expected(TABLE | {"y": np.sign(TABLE["y"])}, names))
    assert (found["task"], found["query_count"], len(found["queries"])) == ("ranking", 120, 120)


def test_every_export(tmp_path):
    report = ranked(TABLE, ["precision@3"], by="g", confidence=0.9, tables=["queries"])
    report.save_html(tmp_path / "a.html")
    assert "top places" in (tmp_path / "a.html").read_text()
    assert "Queries" in report.to_text()
    assert report.to_arrow().num_rows == len(report.to_csv().splitlines()) - 1 == 4


def test_incomplete_rows_can_be_dropped():
    table = {"q": ["a", None, "a", "a"], "y": [0, 1, 1, None], "s": [2, 9, 1, 3]}
    report = ranked(pl.DataFrame(table), ["mrr"], missing="drop")
    assert (report["mrr"], report.dropped) == (0.5, 2)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"y_true": [1, -1]}, "y_true has -1.* at row 1.*a relevance of 0 or more"),
        ({"y_true": ["yes", "good"]}, "y_true has 'good' at row 1"),
        ({"query": ["a", None]}, "query has a missing value at row 1"),
        ({"query": pl.Series([1, None])}, "query has a missing value at row 1"),
        ({"query": [datetime.date(2026, 1, 1), None]}, "query has a missing value at row 1"),
        ({"query": [1, 1.5]}, "query has 1.5 at row 1.*whole numbers"),
        ({"query": [1, 2.0**53]}, "query has .* at row 1.*small enough"),
        ({"query": np.float32([1, 2**24])}, "query has .* at row 1.*small enough"),
        ({"y_true": [1, 1e308]}, "y_true has .* at row 1.*to 1e290"),
        ({"y_score": ["a", "b"]}, "y_score has 'a'"),
        ({"query": ["a", "a"], "sample_weight": [1, 2]}, 'within the query "a"'),
        ({"query": [1]}, "query has 1 rows"),
        ({"y_score": np.eye(2)}, "y_score must be one column"),
        ({"y_true": np.eye(2)}, "y_true must be one column"),
        ({"y_pred": [0, 1]}, "y_pred cannot rank"),
        ({"threshold": 0.5}, "threshold has no meaning beside query="),
        ({"cluster": [0, 1], "confidence": 0.9}, "cluster cannot be combined"),
        ({"metrics": ["roc_auc"]}, "roc_auc, which pools all rows"),
        ({"metrics": ["gauc@3"]}, "takes no parameter"),
        ({"metrics": ["ndcg@0"]}, "needs a parameter"),
        (
            {"query": None, "metrics": ["precision@3"]},
            "ranks within queries: name them with query=",
        ),
        ({"query": None, "tables": ["queries"]}, "needs query="),
    ],
)
def test_what_has_no_meaning_is_refused(given, message):
    with pytest.raises(ValueError, match=message):
        qs.evaluate(**{"y_true": [0, 1], "y_score": [1, 2], "query": [7, 7]} | given)


@pytest.mark.parametrize("limit", [1, "1GiB"])
def test_a_query_goes_by_its_text_in_any_batch(limit):
    table = log(90_000, 300)
    keys = table["q"].astype(object)
    keys[70_000::9], keys[70_001::9], keys[70_002::9] = "007", 2**64 - 1000, 2**63
    parts = [qs.Evaluator(NAMES, memory_limit=limit) for _ in range(2)]
    for part, rows in (0, slice(50_000)), (1, slice(50_000, 70_000)), (0, slice(70_000, None)):
        given = keys[rows].astype(str if rows.stop is None else int)
        parts[part].update(rows_of(table, rows) | {"q": given}, **ROLES)
    numbered = np.unique(keys.astype(str), return_inverse=True)[1]
    assert parts[0].merge(parts[1]).result().metrics == close(expected(table | {"q": numbered}))


def test_keys_with_the_same_bits_stay_apart():
    evaluator = qs.Evaluator(["mrr"])
    for keys in np.array([-1, 3]), np.array([2**64 - 1, 3], np.uint64):
        evaluator.update(y_true=[1, 0], y_score=[1, 2], query=keys)
    assert evaluator.result().table("queries")["query"] == [-1, 3, 2**64 - 1]


def test_ids_as_programs_write_them(tmp_path):
    (tmp_path / "a.csv").write_text("q,y,s\n1,0,.9\n100000,0,.4\nNA,1,1\n")
    (tmp_path / "b.csv").write_text("q,y,s\n1.0,1,.8\n1e+05,0,.3\nnan,0,.1\n")
    pl.DataFrame({"q": [100_000], "y": [1], "s": [0.1]}).write_parquet(tmp_path / "c.parquet")
    files = sorted(tmp_path.iterdir())
    report = ranked(files, ["mrr"], missing="drop")
    assert (report["mrr"], report.queries, report.dropped) == (close(5 / 12), 2, 2)
    with pytest.raises(qs.BadValueError, match=r"missing value at line 4 of .*a\.csv"):
        ranked(files)


def test_unused_categories_take_no_room():
    keys = pd.Categorical.from_codes([29_999] * 2, [f"user {at}" for at in range(30_000)])
    report = qs.evaluate(y_true=[0, 1], y_score=[1, 2], query=keys, memory_limit="1MiB")
    assert report.table("queries")["query"] == ["user 29999"]


def test_dask_keeps_the_figures_of_ranges_that_differ_in_their_queries():
    table = log(200_000, 100)
    table["q"][:16_000] = np.arange(16_000) + 10**7
    with dask.config.set(scheduler="sync"):
        report = ranked(
            dd.from_pandas(pd.DataFrame(table), 4), ["mrr"], memory_limit="8MiB", tables=["queries"]
        )
    assert len(report.table("queries")["query"]) == 16_100


def test_dask_leaves_the_figures_of_queries_unless_they_are_needed():
    frame, given = pd.DataFrame(TABLE), {"metrics": ["mrr", "ndcg@3"], "confidence": 0.9}
    with dask.config.set(scheduler="sync"):
        report = qs.evaluate(dd.from_pandas(frame, 4), **ROLES, **given)
    local = qs.evaluate(frame, **ROLES, **given)
    assert report.intervals["mrr"]["low"] == pytest.approx(local.intervals["mrr"]["low"])
    with pytest.raises(ValueError, match=r'on the cluster: ask for tables=\["queries"\]'):
        report.table("queries")


def test_dask_partitions_of_which_only_some_have_words_for_queries():
    keys = TABLE["q"].astype(str).astype(object)
    keys[2500::3] = "shoes"
    frame = pd.DataFrame(TABLE | {"q": keys})
    with dask.config.set(scheduler="sync"):
        spread = ranked(dd.from_pandas(frame, 4), by="g", tables=["queries"])
    assert figures(spread) == close(figures(ranked(frame, by="g")))
    assert spread.table("queries")["query"][-1] == "shoes"


def test_a_long_query_that_nearly_fills_memory_is_ranked_from_disk():
    table, evaluator = log(100_000, 2), qs.Evaluator(NAMES, memory_limit="10MiB")
    evaluator.update(table, **ROLES)
    accumulator = evaluator._settled().leading()[2]
    assert not accumulator.has_spilled
    assert evaluator.result().metrics == close(expected(table))
    assert accumulator.has_spilled
