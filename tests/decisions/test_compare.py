"""`compare`: differences between models, with their intervals and p-values."""

import math
from fractions import Fraction
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from quickscore import compare, evaluate
from quickscore._inference.methods import mcnemar_p_value

from .cases import METRICS_OF, Z, command, delong, parquet, proc_example, rival, scored, two_models


def test_paired_delong_matches_proc():
    y, a, b = proc_example()
    found = compare(y_true=y, y_score={"b": b, "a": a}, metrics=["roc_auc"]).to_dict()
    assert list(found["models"]) == ["b", "a"]
    (row,) = found["differences"]
    assert row == {
        "model": "a",
        "baseline": "b",
        "metric": "roc_auc",
        "difference": pytest.approx(0.761011904761905 - 0.737023809523810, abs=1e-13),
        "low": pytest.approx(-0.0755713623622756, abs=1e-13),
        "high": pytest.approx(0.1235475528384663, abs=1e-13),
        "p_value": pytest.approx(0.636756606529683, abs=1e-13),
        "method": "delong",
    }
    assert Z * row["difference"] / (row["high"] - row["difference"]) == pytest.approx(
        0.472238437789645
    )


@pytest.mark.parametrize("rows", [40, 3000, 60_000])
@pytest.mark.parametrize("decimals", [1, 3, 15])
def test_paired_delong(rows, decimals):
    y, old = scored(rows, decimals=decimals)
    new = rival(old, decimals=decimals).astype(np.float32)
    found = compare(y_true=y, y_score=[old, new], metrics=["roc_auc", "gini"])
    gap, error = delong(y, new, old)
    for row, scale in zip(found.differences, (1, 2), strict=True):
        expected = scale * (gap + np.array([0, -Z, Z]) * error)
        assert (row.difference, row.low, row.high) == pytest.approx(expected, abs=1e-12)
        assert row.p_value == pytest.approx(2 * NormalDist().cdf(-abs(gap) / error), abs=1e-10)


@pytest.mark.parametrize(
    ("gained", "lost"),
    [
        *[(0, 0), (0, 1), (0, 9), (3, 12), (7, 7), (470, 530), (500, 501), (480, 521), (0, 1001)],
        *[(2, 1050), (2000, 2002), (9800, 10_200), (12_000, 9000)],
    ],
)
def test_mcnemar_is_exact(gained, lost):
    rows, ways, total = gained + lost, 1, 0
    for heads in range(min(gained, lost) + 1):
        total, ways = total + ways, ways * (rows - heads) // (heads + 1)
    exact = float(min(1, Fraction(2 * total, 2**rows)))
    # Rows on which the models agree carry no evidence.
    old, new = np.repeat([[0, 1, 1, 0], [1, 0, 1, 0]], [gained, lost, 20, 5], axis=1)
    (row,) = compare(y_true=np.ones_like(old), y_pred=[old, new], metrics=["accuracy"]).differences
    assert row.method == "mcnemar"
    assert row.p_value == pytest.approx(exact, rel=1e-9, abs=0)
    assert row.low < row.difference < row.high


def test_mcnemar_for_a_billion_rows_is_nearly_normal():
    expected = 2 * NormalDist().cdf(-59_999 / math.sqrt(10**9))
    assert mcnemar_p_value(500_030_000, 499_970_000) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("task", METRICS_OF)
@pytest.mark.parametrize("extra", [None, "sample_weight", "cluster"])
@pytest.mark.parametrize("rows", [9, 120])
def test_identical_models_do_not_differ(task, extra, rows):
    y, role, predicted, _ = two_models(task, rows, seed=2)
    options = {role: [predicted, predicted.copy()]}
    if extra:
        options[extra] = 1 + np.arange(rows) // 2
    found = compare(y_true=y, metrics=METRICS_OF[task], resamples=50, **options)
    assert [row.metric for row in found.differences] == METRICS_OF[task]
    for row in found.differences:
        if row.metric == "lr_positive" and found["model 1"].drawable.matrix[0, 1] == 0:
            continue
        assert (row.difference, row.p_value) == (0, 1), row
        assert row.low <= 0 <= row.high


@pytest.mark.parametrize("task", METRICS_OF)
@pytest.mark.parametrize("extra", [None, "sample_weight", "cluster"])
def test_reports_are_those_of_evaluate_and_swapping_models_mirrors_the_tests(task, extra):
    y, role, old, new = two_models(task, 300)
    options = {"y_true": y, "confidence": 0.9, "resamples": 99, "by": np.arange(300) % 2}
    if extra:
        options[extra] = 1 + np.arange(300) // 3
    found = compare(**{role: {"old": old, "new": new}}, **options)
    assert found["new"].to_json() == evaluate(**{role: new}, **options).to_json()
    swapped = compare(**{role: [new, old]}, **options)
    for row, mirrored in zip(found.differences, swapped.differences, strict=True):
        assert row.difference == found["new"][row.metric] - found["old"][row.metric]
        closed_forms = {} if extra else {"roc_auc": "delong", "accuracy": "mcnemar"}
        assert row.method == (closed_forms | {"max_error": None}).get(row.metric, "bootstrap")
        expected = -mirrored.high, -mirrored.low, mirrored.p_value
        assert (row.low, row.high, row.p_value) == pytest.approx(expected, nan_ok=not row.method)


@pytest.mark.parametrize("form", ["frame", "csv", "parquet", "arrays"])
def test_a_row_that_one_model_lacks_is_dropped_for_all(form, tmp_path):
    y, _, old, new = two_models("binary", 200)
    frame = pd.DataFrame({"y": y, "old": old, "new": new})
    frame.loc[[3, 50], "old"] = frame.loc[[50, 70, 199], "new"] = np.nan
    frame.to_csv(tmp_path / "rows.csv", index=False)
    data = {"frame": frame, "csv": tmp_path / "rows.csv", "parquet": parquet(tmp_path, **frame)}
    columns = {"y_true": "y", "y_score": ["old", "new"]}
    expected = compare(frame.dropna(), **columns)
    if form == "arrays":
        columns = {"y_true": frame["y"], "y_score": [frame["old"], frame["new"]]}
    found = compare(data.get(form), **columns, missing="drop")
    assert found.differences == expected.differences
    assert [(report.rows, report.dropped) for report in found.models.values()] == [(196, 4)] * 2
    assert found.to_text().count("dropped") == 1
    with pytest.raises(ValueError, match="old"):
        compare(data.get(form), **columns)


def test_each_model_may_have_a_column_for_each_class(tmp_path):
    y, _, old, new = two_models("multiclass", 100)
    frame = pd.DataFrame(np.c_[old, new], columns=list("abcdef")).assign(y=y)
    models = {"old": {0: "a", 1: "b", 2: "c"}, "new": {0: "d", 1: "e", 2: "f"}}
    found = compare(parquet(tmp_path, **frame), y_true="y", y_score=models)
    assert found.differences == compare(y_true=y, y_score={"old": old, "new": new}).differences
    frame.loc[7, "e"] = np.inf
    with pytest.raises(ValueError, match="'e'"):
        compare(frame, y_true="y", y_score=models)


def test_models_that_predict_different_labels():
    y = np.array(["cat", "dog", "eel"] * 20)
    found = compare(y_true=y, y_pred={"cats": ["cat"] * 60, "odd": np.where(y == "eel", "ant", y)})
    assert found.differences[0][2:4] == ("accuracy", pytest.approx(1 / 3))
    assert found.differences[0].p_value == 2 / 2**20


def test_metrics_that_one_model_lacks_are_named():
    y, p = scored(100)
    found = compare(y_true=y, y_score=[p, 100 * p])
    assert [row.metric for row in found.differences] == ["roc_auc", "average_precision"]
    assert "brier" in found.notes[0]
    assert "model 2: Some scores lie outside" in found.to_text()


def test_too_few_rows_get_a_note():
    found = compare(y_true=[0, 0, 0, 1], y_score=[[0.1, 0.9, 0.2, 0.6], [0.3, 0.1, 0.2, 0.7]])
    tested = [row.metric for row in found.differences if not math.isnan(row.p_value)]
    assert tested == ["accuracy"]
    assert [note.startswith("Too few rows") for note in found.notes] == [True, True]


def test_a_test_without_variation_gets_a_note():
    found = compare(y_true=[0, 0, 1, 1], y_score=[[5] * 4, [1, 2, 3, 4]], metrics=["roc_auc"])
    assert "overstates" in found.notes[0]


def test_rows_beyond_the_memory_limit_get_a_note_that_names_enough():
    y, _, old, new = two_models("binary", 30_000)
    options = {"y_true": y, "y_score": [old, new], "metrics": ["roc_auc"]}
    found = compare(**options, memory_limit="1MiB")
    (row,), (note,) = found.differences, found.notes
    assert (row.difference, row.method) == (pytest.approx(delong(y, new, old)[0]), "delong")
    assert math.isnan(row.p_value)
    assert not compare(**options, memory_limit=note.split()[-1].rstrip(".")).notes


def test_any_iterable_may_name_the_models():
    frame = pd.DataFrame(dict(zip("yab", proc_example(), strict=True)))
    for names in frame.columns[1:], iter("ab"), np.array(["a", "b"]):
        assert list(compare(frame, y_true="y", y_score=names).models) == ["a", "b"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "must list the models"),
        ({"y_score": [[1, 2]]}, "two or more"),
        ({"y_score": [0.1, 0.9]}, "list of the models"),
        ({"y_pred": [0, 1]}, "list of the models"),
        ({"y_score": np.eye(2)}, "list of the models"),
        ({"y_score": {"a": [1, 2], "b": [1, np.inf]}}, r"y_score\['b'\]"),
        ({"y_score": {"a": [1, 2], "b": [1, 2, 3]}}, "3"),
        ({"y_pred": [["no", "yes"], [0.5, 0.7]]}, "task="),
        ({"y_score": [[1, 2], [2, 1]], "confidence": None}, "confidence"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        compare(y_true=[0, 1], **options)


@pytest.mark.parametrize(("task", "flag"), [("binary", "--score"), ("regression", "--pred")])
def test_repeating_a_flag_compares(task, flag, tmp_path, capsys):
    y, role, old, new = two_models(task, 100)
    found = command(
        capsys, parquet(tmp_path, y=y, old=old, new=new), f"--true y {flag} old {flag} new"
    )
    expected = compare(y_true=y, **{role: {"old": old, "new": new}})
    assert found["differences"][:5] == expected.to_dict()["differences"][:5]
    assert "new minus old" in str(expected)
    lines = len(expected.to_csv().splitlines())
    assert lines - 1 == expected.to_arrow().num_rows == len(expected.differences)
