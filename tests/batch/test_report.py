"""A report as text and as data."""

import csv
import datetime
import io
import json
import os
import pickle
import re
import subprocess
import sys

import pandas as pd
import pytest
from quickscore import evaluate

ROWS = {"y_true": [0, 0, 0, 1], "y_score": [0.1, 0.2, 0.7, 0.9]}
NAMES = ["\x1b[2J", "<script>", "=1+1", "a\nb"]


def test_text_names_the_cells_the_cutoff_and_the_baseline():
    text = str(evaluate(**ROWS))
    cells = "TP 1", "FP (type I error) 1", "FN (type II error) 0", "TN 2"
    for expected in (*cells, "score > 0.5", "75.00%", "has accuracy 0.7500", "fpr", "roc_auc"):
        assert expected in text


def test_users_text_stays_text():
    report = evaluate(**ROWS, by=NAMES)
    assert "\x1b" not in str(report)
    assert "&lt;script&gt;" in report._repr_html_()
    keys = [row["group"] for row in csv.DictReader(io.StringIO(report.to_csv()))]
    assert keys == ["", "\\x1b[2J", "<script>", "'=1+1", "a\nb"]
    assert report.to_arrow()["group"].to_pylist() == [None, *NAMES]


def test_a_group_column_named_like_a_metric_hides_nothing():
    report = evaluate(**ROWS, by={"f1": list("aabb")}, metrics=["f1"])
    assert re.search(r"by_f1 +rows +f1", str(report))
    assert report.to_arrow().column_names == ["scope", "by_f1", "rows", "f1"]


def test_json_has_null_for_an_undefined_value():
    found = json.loads(evaluate(**ROWS, by={"g": list("aabb")}, metrics=["roc_auc"]).to_json())
    assert list(found)[:7] == ["format", "task", "rows", "metrics", "intervals", "groups", "notes"]
    assert found["groups"][0] == {"by": {"g": "a"}, "rows": 2, "metrics": {"roc_auc": None}}


def test_pandas_has_the_table_of_the_csv():
    report = evaluate(**ROWS, by={"g": list("aabb")}, confidence=0.9, resamples=2)
    expected = pd.read_csv(io.StringIO(report.to_csv()))
    pd.testing.assert_frame_equal(report.to_pandas(), expected)
    assert evaluate(**ROWS, metrics=["tp"]).to_pandas().to_dict("list") == {"rows": [4], "tp": [1]}


@pytest.mark.parametrize(
    ("keys", "dtype"),
    [
        ([1, 2**62 + 1], "Int64"),
        ([False, True], "boolean"),
        ([0.5, 1.5], "float64"),
        ([datetime.date(2026, 1, 1), datetime.date(9999, 1, 1)], "datetime64[s]"),
        ([1, 2**70], "object"),
    ],
)
def test_pandas_keeps_the_type_of_the_keys(keys, dtype):
    column = evaluate(**ROWS, by={"g": keys * 2}).to_pandas()["g"]
    assert (column.dtype, column.isna().tolist()) == (dtype, [True, False, False])
    assert (column.dt.date if "date" in dtype else column).tolist()[1:] == keys


def test_pandas_needs_no_pyarrow():
    script = (
        "import sys; sys.modules['pyarrow'] = None; import quickscore;"
        f"print(*quickscore.evaluate(**{ROWS}, by=list('aabb')).to_pandas()['scope'])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == ["all", "group", "group"]


def test_a_file_is_written_whole_or_not_at_all(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "report.json"
    text = evaluate(**ROWS).to_json(path)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="cannot write"):
        evaluate(**ROWS).to_csv(path)
    assert (os.listdir(tmp_path), path.read_text()) == (["report.json"], text)


def test_a_report_is_a_mapping_that_survives_a_pickle():
    report = evaluate(y_true=[0, 1, 1], y_score=[0.2, 0.4, 0.9], metrics=["AUC", "fbeta@2"])
    assert dict(report) == {"auc": 1, "fbeta@2": 5 / 9}
    assert (len(report), "AUC" in report, report.get("f1")) == (2, True, None)
    loaded = pickle.loads(pickle.dumps(report))
    assert loaded.to_dict() == report.to_dict()
    assert loaded.drawable.sketch[0].tolist() == [0.9, 0.4, 0.2]


@pytest.mark.parametrize(
    ("name", "problem"),
    [("fbeta", "needs a parameter"), ("f1@2", "no parameter"), ("pinball@2", "from 0 to 1")],
)
def test_a_parameter_is_checked(name, problem):
    with pytest.raises(ValueError, match=problem):
        evaluate(y_true=[0, 1], y_pred=[0, 1], metrics=[name])
