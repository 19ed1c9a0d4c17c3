"""Group keys keep their type and come in the order that people expect."""

import subprocess
import sys
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from quickscore import Evaluator, InputError, evaluate

GRADES = ["AAA", "AA", "A", "BBB"]


def keys(column):
    rows = len(column)
    report = evaluate(y_true=np.arange(rows) % 2, y_score=np.zeros(rows), by={"g": column})
    assert report.rows == rows
    return report.groups.by["g"]


@pytest.mark.parametrize(
    "column",
    [
        [3, None, 1],
        np.array([3, np.nan, 1]),
        np.ma.array([3, 9, 1], mask=[0, 1, 0]),
        pd.Series([3, None, 1], dtype="Int64"),
        pd.Series([3, None, 1], dtype="category"),
        pl.Series([3, None, 1]),
        pa.array([3, None, 1]).dictionary_encode(null_encoding="encode"),
        pa.array([Decimal(3), None, Decimal(1)]),
    ],
    ids=lambda column: type(column).__name__,
)
def test_a_missing_key_is_the_last_group(column):
    assert keys(column) == [1, 3, None]


def test_a_batch_may_have_no_key_at_all():
    evaluator = Evaluator()
    for column in [None], ["a"], pa.array([None]):
        evaluator.update(y_true=[1], y_score=[0.5], by=column)
    assert evaluator.result().groups.by == {"group": ["a", None]}


def test_a_blank_cell_is_no_key_and_no_cluster(tmp_path):
    (path := tmp_path / "a.csv").write_text("y,p,g,c\n0,.1,NA,1\n1,.9,,NA\n1,.8,NULL,\n0,.3,EU,2\n")
    given = {"y_true": "y", "y_score": "p"}
    assert evaluate(path, **given, by="g").groups.by["g"] == ["EU", "NA", None]
    with pytest.raises(InputError, match="column 'c' has a missing value at line 3"):
        evaluate(path, **given, cluster="c", confidence=0.9)
    assert evaluate(path, **given, cluster="c", confidence=0.9, missing="drop").dropped == 2


@pytest.mark.parametrize("form", [list, pd.Series, pl.Series, pa.array, pd.Categorical])
def test_text_is_in_natural_order(form):
    expected = ["-3", "2", "2.5", "10", "week 2", "week 10"]
    assert keys(form(expected[::-1])) == expected


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(GRADES[::-1], dtype=pd.CategoricalDtype(GRADES)),
        pl.Series(GRADES[::-1], dtype=pl.Enum(GRADES)),
        pa.array(pd.Categorical(GRADES[::-1], GRADES, ordered=True)),
    ],
    ids=["pandas", "Polars", "Arrow"],
)
def test_a_categorical_has_its_own_order(column):
    assert keys(column) == GRADES


@pytest.mark.parametrize("form", [pd.Series, pl.Series, pa.array])
def test_times_keep_their_zone(form):
    days = pd.Series(pd.to_datetime(["2024-03-02", "2024-03-01"]).tz_localize("Asia/Tokyo"))
    assert list(map(str, keys(form(days)))) == [f"2024-03-0{day} 00:00:00+09:00" for day in (1, 2)]
    evaluator = Evaluator()
    evaluator.update(y_true=[0, 1], y_score=[0, 1], by=form(days))
    with pytest.raises(InputError, match="mixes times in Asia/Tokyo and times with an offset"):
        evaluator.update(y_true=[0, 1], y_score=[0, 1], by=form(days.dt.tz_convert("UTC")))


def test_identifiers_keep_every_digit():
    identifiers = [uuid.UUID(int=1), uuid.UUID(int=2)]
    assert keys(pa.array([key.bytes for key in identifiers], pa.uuid())) == identifiers
    long = [Decimal(10**20), Decimal(10**20 + 1)]
    for column in pa.array(long).dictionary_encode(), pl.Series(long), pd.Series(long):
        assert keys(column) == long


def test_periods_are_named_in_a_process_that_has_not_loaded_pandas(tmp_path):
    months = pd.period_range("2024-01", periods=2, freq="M")
    pd.DataFrame({"y": [0, 1], "p": [0.1, 0.9], "g": months}).to_parquet(tmp_path / "a.parquet")
    flags = ["--true", "y", "--score", "p", "--by", "g", "--format", "csv"]
    printed = subprocess.check_output([sys.executable, "-m", "quickscore", tmp_path, *flags])
    assert [line.split(b",")[1] for line in printed.splitlines()[2:]] == [b"2024-01", b"2024-02"]


def test_equal_numbers_are_one_group_shown_alike_in_either_order():
    for columns in ([1], [1.0]), ([1.0], [1]):
        evaluator = Evaluator()
        for column in columns:
            evaluator.update(y_true=[1], y_score=[0.5], by=column)
        assert repr(evaluator.result().groups.by["group"]) == "[1.0]"


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_of_keys(form):
    by = form({"sex": list("ffmm"), "band": [2, 10, 10, 10]})
    report = evaluate(y_true=[0, 1, 0, 1], y_pred=[0, 1, 1, 1], by=by)
    assert report.groups.by == {"sex": ["f", "f", "m"], "band": [2, 10, 10]}


def test_the_hour_that_repeats_when_the_clocks_go_back_is_two_groups():
    times = pd.date_range("2020-10-25", periods=4, freq="h", tz="UTC").tz_convert("Europe/Paris")
    report = evaluate(y_true=[1, 1, 1, 1], y_pred=[1, 0, 1, 1], by={"t": pa.array(times)})
    assert report.groups.metrics["accuracy"].tolist() == [1, 0, 1, 1]
    assert [key.timestamp() for key in report.groups.by["t"]] == [own.timestamp() for own in times]


def test_text_that_has_no_utf8_is_a_label_and_a_key():
    texts = np.array(["\udcff", "a"])
    report = evaluate(y_true=texts, y_pred=texts, by={"k": texts})
    assert set(report.labels) == set(report.groups.by["k"]) == set(texts)
