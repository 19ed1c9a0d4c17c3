"""An ordered categorical as a score."""

import pickle

import dask.dataframe as dd
import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import quickscore as qs

ORDER = ["AAA", "A", "unused", "BB", "C"]
GRADES = ["C", "AAA", "BB", "A", "BB", "A", "AAA", "C"]
RANKS = [5, 1, 4, 2, 4, 2, 1, 5]
TRUTH = [1, 0, 1, 1, 0, 0, 0, 1]
COLUMNS = {"y_true": "y", "y_score": "g"}


def frame(order=ORDER, ordered=True):
    return pd.DataFrame({"y": TRUTH, "g": pd.Categorical(GRADES, order, ordered)})


def test_every_source_gives_what_the_ranks_do(tmp_path):
    polars = pl.DataFrame({"y": TRUTH, "g": pl.Series(GRADES, dtype=pl.Enum(ORDER))})
    frame().to_parquet(tmp_path / "pandas.parquet", row_group_size=3)
    frame().to_feather(tmp_path / "a.arrow")
    polars.write_parquet(tmp_path / "polars.parquet", row_group_size=3)
    chunks = pa.concat_tables([pa.table(frame()[:3]), pa.table(frame()[3:])])
    streams = polars.lazy(), [frame()[:3], polars[3:]], dd.from_pandas(frame(), npartitions=3)
    options = {"threshold": 3, "tables": ["gains"]}
    expected = qs.evaluate(y_true=TRUTH, y_score=RANKS, score_type="raw", **options)
    assert (expected["roc_auc"], expected["tp"]) == (0.875, 3)
    for source in frame(), polars, chunks, *streams, *tmp_path.iterdir():
        report = qs.evaluate(source, **COLUMNS, **options)
        assert report.metrics == pytest.approx(expected.metrics), source
        assert report.table("gains") == expected.table("gains")


def test_the_direction_the_cutoff_and_other_interfaces():
    assert qs.evaluate(frame(ORDER[::-1]), **COLUMNS, positive_when="low")["roc_auc"] == 0.875
    assert qs.best_threshold(frame(), **COLUMNS, maximize="youden").threshold == 4.5
    both = frame().assign(p=[rank / 10 for rank in RANKS], user=1)
    found = qs.compare(both, y_true="y", y_score=["g", "p"], metrics=["roc_auc"])
    assert found.differences[0].difference == 0
    ranked = (qs.evaluate(both, y_true="y", y_score=own, query="user").metrics for own in "gp")
    assert next(ranked) == next(ranked)
    bands = pd.cut(RANKS, [0, 1, 2, 4, 5])
    assert qs.evaluate(y_true=TRUTH, y_score=bands)["roc_auc"] == 0.875


@pytest.mark.parametrize("grades", [["bad", "good"], ["bad", "bad"]])
def test_ranks_are_never_probabilities(grades):
    columns = {"y_true": [0, 1], "y_score": pd.Categorical(grades, ["bad", "good"], True)}
    report = qs.evaluate(**columns)
    assert list(report) == ["roc_auc", "average_precision", "positive_rate", "mean_score"]
    assert report.threshold is None
    for asked in {"metrics": ["brier"]}, {"tables": ["calibration"]}, {"score_type": "logit"}:
        with pytest.raises(qs.InputError, match="holds grades"):
            qs.evaluate(**columns, **asked)


def test_numbers_keep_their_meaning():
    scores = pd.Categorical([0.2, 0.9], [0.9, 0.2], True)
    for column in scores, pa.array(scores):
        assert qs.evaluate(y_true=[0, 1], y_score=column)["brier"] == pytest.approx(0.025)


def test_a_missing_grade():
    data = frame()
    data.loc[3, "g"] = None
    for source in data, pa.table(data):
        with pytest.raises(qs.BadValueError, match="column 'g' has a missing value at row 3"):
            qs.evaluate(source, **COLUMNS)
        assert qs.evaluate(source, **COLUMNS, missing="drop")["roc_auc"] == pytest.approx(23 / 24)


def test_categories_without_an_order_are_refused(tmp_path):
    # Without its dictionary, the file says that there is an order but not what it is.
    pq.write_table(pa.table(frame()), tmp_path / "a.parquet", use_dictionary=False)
    enum = duckdb.sql("select 1 y, 'a'::enum('b', 'a') g")
    for source in frame(ordered=False), tmp_path / "a.parquet", enum:
        with pytest.raises(qs.InputError, match="ordered=True"):
            qs.evaluate(source, **COLUMNS)


def test_categories_that_differ_are_refused(tmp_path):
    one, other = frame(), frame(ORDER[::-1])
    one.to_parquet(tmp_path / "a.parquet")
    other.to_parquet(tmp_path / "b.parquet")
    apart = [pa.table({"y": [0], "g": pd.Categorical([own], ordered=True)}) for own in "ba"]
    chunks = pa.concat_tables(map(pa.table, (one, other))), pa.concat_tables(apart)
    partitions = dd.from_map(frame, [ORDER, ORDER[::-1]], enforce_metadata=False)
    for source in [one, other], [one, one.assign(g=RANKS)], tmp_path, *chunks, partitions:
        with pytest.raises(qs.InputError, match="one list of categories"):
            qs.evaluate(source, **COLUMNS)


def test_an_evaluator_remembers_its_grades():
    first, other, loaded = qs.Evaluator(), qs.Evaluator(), qs.Evaluator()
    first.update(y_true=frame().y.to_numpy(), y_score=frame().g)
    other.update(frame(ORDER[::-1]), **COLUMNS)
    loaded.load_state_dict(first.state_dict())
    for own in first, pickle.loads(pickle.dumps(first)), loaded:
        with pytest.raises(qs.InputError, match="one list of categories"):
            own.merge(other)
        with pytest.raises(qs.InputError, match="no grades"):
            own.update(y_true=frame().y.to_numpy(), y_score=frame().y.to_numpy())
        own.update(frame(), **COLUMNS)
        assert (own.result().rows, own.result()["roc_auc"]) == (16, 0.875)
