"""Metrics for each group."""

import datetime
import decimal
import json
import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from quickscore import Evaluator, evaluate

from . import cases
from .cases import close, part

DAYS = [datetime.date(2024, 1, day) for day in (1, 2, 3)]
TIMES = [datetime.datetime(2024, 1, day) for day in (1, 2, 3)]
ZONED = [time.replace(tzinfo=datetime.UTC) for time in TIMES]
WORDS = ["", "NA", "é"]
# Three keys in rising order, and how to make a column of them.
KEYS = {
    "int8": ([-128, 0, 127], lambda keys: np.array(keys, "i1")),
    "int64": ([-(2**63), 2**53, 2**53 + 1], np.array),
    "uint64": ([0, 2**63, 2**64 - 1], lambda keys: np.array(keys, "u8")),
    "swapped": ([1, 2, 300], lambda keys: np.array(keys, ">i4")),
    "float32": ([-1.5, 0.0, 2.25], lambda keys: np.array(keys, "f4")),
    "list": (WORDS, list),
    "fixed width": (WORDS, np.array),
    "bytes": ([b"a", b"b", b"c"], np.array),
    "categorical": (WORDS, lambda keys: pd.Series(pd.Categorical(keys, ["unused", *WORDS]))),
    "Polars text": (WORDS, pl.Series),
    "Arrow chunks": (WORDS, lambda keys: pa.chunked_array([keys[:5], keys[5:]])),
    "repeating dictionary": (
        WORDS,
        lambda keys: pa.DictionaryArray.from_arrays(range(len(keys)), keys),
    ),
    "dates": (DAYS, lambda keys: np.array(keys, "M8[D]")),
    "Arrow dates": (DAYS, pa.array),
    "nanoseconds": (TIMES, lambda keys: np.array(keys, "M8[ns]")),
    "pandas times": (ZONED, pd.Series),
    "decimals": ([decimal.Decimal(text) for text in ("0.1", "0.2", "10")], pa.array),
}


@pytest.mark.parametrize("kind", KEYS)
def test_keys_of_any_type(kind):
    keys, column = KEYS[kind]
    table, evaluator = cases.binary(300, groups=3), Evaluator()
    for batch in cases.parts(part(table, np.argsort(-table["g"])), 70):
        by = {"key": column([keys[code] for code in batch["g"]])}
        evaluator.update(y_true=batch["y"], y_score=batch["p"], by=by)
        evaluator = pickle.loads(pickle.dumps(evaluator))
    report = evaluator.result()
    groups = report.to_dict()["groups"]
    assert [group["by"]["key"] for group in groups] == keys
    for code, group in enumerate(groups):
        expected = cases.reference(part(table, table["g"] == code), report, weighted=False)
        assert group["metrics"] == close(expected)
    assert report.to_arrow()["key"].to_pylist() == [None, *keys]
    assert len(json.loads(report.to_json())["groups"]) == len(report.to_csv().splitlines()) - 2


def test_several_columns():
    table = cases.regression(600, groups=3)
    table |= {"flag": np.arange(600) % 2 == 0, "word": np.array(["b", "a"]).repeat(300)}
    by, evaluator = ["word", "g", "flag"], Evaluator()
    for batch in cases.parts(table, 50):
        evaluator.update(batch, y_true="y", y_pred="guess", sample_weight="w", by=by)
    groups = evaluator.result().to_dict()["groups"]
    keys = [tuple(group["by"].values()) for group in groups]
    assert keys == sorted(set(zip(*map(table.get, by), strict=True)))
    for group in groups:
        rows = np.all([table[name] == key for name, key in group["by"].items()], 0)
        assert group["metrics"] == close(cases.reference(part(table, rows), group["metrics"], True))


def test_the_two_zeros_are_one_group():
    assert evaluate(y_true=[0, 1], y_score=[0, 1], by=[0.0, -0.0]).groups.rows.tolist() == [2]


def test_text_and_numbers_do_not_mix_between_batches():
    evaluator = Evaluator()
    evaluator.update(y_true=[0], y_score=[0.1], by=[1])
    with pytest.raises(ValueError, match="mixes numbers and text"):
        evaluator.update(y_true=[0], y_score=[0.1], by=["1"])


def test_dates_and_times_do_not_mix_between_batches():
    evaluator = Evaluator()
    evaluator.update(y_true=[0], y_score=[0.1], by=DAYS[:1])
    with pytest.raises(ValueError, match="mixes dates and times"):
        evaluator.update(y_true=[0], y_score=[0.1], by=TIMES[:1])


def test_a_group_of_one_class_has_no_auc():
    report = evaluate(
        y_true=[0, 1, 1], y_score=[0.1, 0.9, 0.8], by=list("aab"), metrics=["roc_auc"]
    )
    assert report.groups.metrics["roc_auc"].tolist() == close([1, math.nan])
    assert report.notes == ["roc_auc is undefined in 1 of 2 groups, where there is only one class."]


@pytest.mark.parametrize("memory_limit", [1, "1GiB"])
@pytest.mark.parametrize(
    ("make", "roles"),
    [
        (cases.binary, {"y_score": "p"}),
        (cases.multiclass, {"y_score": "p"}),
        (cases.regression, {"y_pred": "guess"}),
    ],
)
def test_a_group_without_weight_has_no_metrics(make, roles, memory_limit):
    table = make(20_000, groups=3)
    table["w"][table["g"] == 1] = 0
    report = evaluate(
        table, y_true="y", **roles, sample_weight="w", by="g", memory_limit=memory_limit
    )
    for name, values in report.groups.metrics.items():
        assert values[1] == 0 if name in ("tp", "fp", "fn", "tn") else math.isnan(values[1]), name
    assert report.notes == ["The metrics are undefined in 1 of 3 groups, whose weight is zero."]
    assert report.metrics == close(cases.reference(table, report, weighted=True))


def test_too_many_classes_in_too_many_groups_are_refused():
    rows = np.arange(6000)
    with pytest.raises(ValueError, match="6,000 groups of 6,000 classes"):
        evaluate(y_true=rows, y_pred=rows, by=rows)
