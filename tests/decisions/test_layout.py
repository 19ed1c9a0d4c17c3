"""How figures are written and ordered, and how tests of differences are shown and exported."""

import csv
import io
import json
import math
import os
import re

import numpy as np
import pytest
from quickscore import compare, evaluate
from quickscore._report.comparison import Comparison, Difference
from quickscore._report.digits import estimates, numbers, p_value

from .cases import scored, two_models


def table(result, title):
    """The cells of a printed table, from its header on."""
    found = next(part for part in result.to_text().split("\n\n") if part.startswith(title + "\n"))
    return [re.split(r" {2,}(?![ (])", line.strip()) for line in found.splitlines()[1:]]


def first_column(result, title):
    return [row[0] for row in table(result, title)[1:]]


@pytest.mark.parametrize(
    ("values", "written"),
    [
        ([0.5, 0.25, 0.0], "0.5000 0.2500 0.0000"),
        ([0.0003415, 0.0109], "0.00034 0.01090"),
        ([0.00003412], "0.0000341"),
        ([0.9, 0.00000002], "0.900000 0.000000020"),
        ([0.9, 1e-30, 1e15], "0.9000 1.000e-30 1.000e+15"),
        ([12345.67, 50.0], "12,345.7 50.0"),
        ([1234, math.nan, math.inf, -0.0], "1,234 undefined inf 0.00"),
    ],
)
def test_a_column_shares_its_style(values, written):
    assert numbers(values) == written.split()


@pytest.mark.parametrize(
    ("cell", "written"),
    [
        ((0.0019, 0.0003415, 0.0109), ("0.0019", "0.0003 to 0.0109")),
        ((0.00019, 0.00003, 0.0109), ("0.000190", "0.000030 to 0.010900")),
        ((0.00002, 0.0, 0.0109), ("0.0000200", "0.0000000 to 0.0109000")),
        ((-1e-7, -0.02, 0.03), ("0.0000", "-0.0200 to 0.0300")),
        ((9990.0, 9000.0, 11000.0), ("9,990.00", "9,000.00 to 11,000.00")),
        ((0.5, math.nan, math.nan), ("0.5000", "")),
        ((math.nan, 0.0, 1.0), ("undefined", "")),
    ],
)
def test_a_value_and_its_interval_share_their_style(cell, written):
    assert estimates(*zip(cell)) == [written]


@pytest.mark.parametrize(
    ("value", "is_bound", "written"),
    [
        (2 / 1001, False, "0.0020"),
        (2 / 1001, True, "< 0.0020"),
        (0.00201, True, "< 0.0021"),
        (0.07, True, "< 0.0700"),
        (0.0, False, "< 0.0001"),
        (1.0, True, "1.0000"),
        (math.nan, False, "undefined"),
    ],
)
def test_p_values(value, is_bound, written):
    assert p_value(value, is_bound) == written


def test_default_metrics_that_need_no_cutoff_come_first():
    y, p = scored(200)
    report = evaluate(y_true=y, y_score=p, by=np.arange(200) % 2)
    free = ["positive_rate", "mean_score", "roc_auc", "average_precision", "log_loss", "brier"]
    assert first_column(report, "Metrics") == table(report, "Groups")[0][2:] == free
    assert "accuracy" in first_column(report, "Metrics at the cutoff")
    assert [part.partition("\n")[0] for part in str(report).split("\n\n")[2:7]] == [
        "Metrics",
        "Metrics at the cutoff",
        "Confusion matrix",
        "Groups",
        "Groups at the cutoff",
    ]


def test_listed_metrics_keep_their_order():
    y, _, old, new = two_models("binary", 200)
    names = ["f1", "roc_auc", "accuracy"]
    assert first_column(evaluate(y_true=y, y_score=old, metrics=names), "Metrics") == names
    found = compare(y_true=y, y_score={"a": old, "b": new}, metrics=names, resamples=2)
    assert first_column(found, "b minus a") == names


def test_a_narrow_terminal_gets_blocks_that_repeat_the_keys(monkeypatch):
    monkeypatch.setattr(os, "get_terminal_size", lambda: os.terminal_size((72, 24)))
    y, p = scored(200)
    names = ["roc_auc", "brier", "f1", "recall"]
    report = evaluate(y_true=y, y_score=p, by=["a", "b"] * 100, metrics=names, confidence=0.9)
    lines = str(report).partition("Groups\n")[2].splitlines()
    headers = [line.split() for line in lines if line.startswith("  group")]
    assert headers == [["group", "rows", *names[:2]], ["group", *names[2:]]]
    assert max(map(len, lines)) <= 72


def test_a_calibration_bin_has_its_interval_in_the_cell_of_its_rate():
    y, p = scored(2000)
    report = evaluate(y_true=y, y_score=p, tables=["calibration"], bins=2, confidence=0.9)
    own, (header, row, *_) = report.table("calibration"), table(report, "Calibration")
    assert not {"low", "high"} & set(header)
    expected = "{:.4f} ({:.4f} to {:.4f})".format(
        *(own[key][0] for key in ("positive_rate", "low", "high"))
    )
    assert row[header.index("positive_rate")] == expected


@pytest.fixture(scope="module")
def stable():
    y, p = scored(600)
    by, names = {"sample": ["oot", "test", "train"] * 200}, ["gini", "brier"]
    return evaluate(y_true=y, y_score=p, by=by, metrics=names, reference="train", resamples=40)


def test_stability_is_a_table_of_the_groups(stable):
    own = stable.table("stability")
    assert own == stable.table("stability", by_group=True)
    assert own["sample"] == ["oot", "oot", "test", "test"]
    header, *rows = table(stable, "Stability: each group minus train")
    assert header[2:] == ["value", "reference", "difference (95% interval)", "p-value", "Holm p"]
    assert [" ".join(row[:2]) for row in rows] == [
        "oot gini",
        "test gini",
        "oot brier",
        "test brier",
    ]
    assert float(rows[1][2]) == pytest.approx(stable.groups.metrics["gini"][1], abs=1e-4)


def test_psi_is_shown_and_exported_for_the_groups_alone(stable):
    assert "psi" in table(stable, "Groups")[0]
    psi = stable.to_pandas()["psi"]
    assert math.isnan(psi[0])
    assert psi[1:].tolist() == stable.groups.metrics["psi"].tolist()
    assert stable.to_arrow().column_names[-1] == "psi"


def test_stability_needs_a_reference():
    with pytest.raises(ValueError, match="reference="):
        evaluate(y_true=[0, 1], y_pred=[0, 1], by=[1, 2]).table("stability")


def comparison(by):
    """With made-up tests."""
    report = evaluate(y_true=[0, 1, 0, 1], y_score=[0.1, 0.8, 0.3, 0.4], by=by, metrics=["brier"])
    row = Difference("b", "a", "brier", 0.03, 0.02, 0.04, 2 / 1001, "bootstrap", 4 / 1001, True)
    own = row._replace(p_value=0.02, p_holm=0.04, p_is_bound=False)
    groups = [own._replace(by={"model": key}) for key in (7, 8) if by]
    return Comparison({"a": report, "b": report}, [row], 0.95, [], groups)


def test_differences_are_shown_with_holm_and_by_group():
    found, difference = comparison({"model": [7, 7, 8, 8]}), "0.0300 (0.0200 to 0.0400)"
    assert table(found, "b minus a")[1:] == [
        ["brier", difference, "< 0.0020", "< 0.0040", "bootstrap"]
    ]
    assert table(found, "b minus a, by group")[1:] == [
        [key, "brier", difference, "0.0200", "0.0400", "bootstrap"] for key in "78"
    ]


def test_new_columns_of_differences_follow_the_old():
    old = ["model", "baseline", "metric", "difference", "low", "high", "p_value", "method"]
    assert list(comparison(None).to_pandas()) == [*old, "p_holm", "p_is_bound"]
    found = comparison({"model": [7, 7, 8, 8]})
    header, *rows = csv.reader(io.StringIO(found.to_csv()))
    assert header == [*old, "p_holm", "p_is_bound", "scope", "by_model"]
    assert header == found.to_arrow().column_names == list(found.to_pandas())
    assert [row[-2:] for row in rows] == [["all", ""], ["group", "7"], ["group", "8"]]
    dtypes = found.to_pandas().dtypes[["p_holm", "p_is_bound", "by_model"]]
    assert list(map(str, dtypes)) == ["float64", "bool", "Int64"]
    data = json.loads(found.to_json())
    assert [row["by"] for row in data["group_differences"]] == [{"model": 7}, {"model": 8}]
    assert data["differences"][0]["p_is_bound"] is True


def test_models_do_not_differ_in_the_positive_rate():
    y, _, old, new = two_models("binary", 100)
    names = ["positive_rate", "brier"]
    found = compare(y_true=y, y_score={"a": old, "b": new}, metrics=names, resamples=2)
    assert first_column(found, "b minus a") == ["brier"]
