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

RATES = ["accuracy", "zero_one_loss", "recall", "sensitivity", "specificity", "fpr"]


def test_paired_delong_matches_proc():
    y, a, b = proc_example()
    options = {"metrics": ["roc_auc"], "auc_interval": "delong"}
    found = compare(y_true=y, y_score={"b": b, "a": a}, **options).to_dict()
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
        "p_holm": row["p_value"],
        "p_is_bound": False,
        "by": None,
    }
    assert Z * row["difference"] / (row["high"] - row["difference"]) == pytest.approx(
        0.472238437789645
    )


@pytest.mark.parametrize("rows", [40, 3000, 60_000])
@pytest.mark.parametrize("decimals", [1, 3, 15])
def test_paired_delong(rows, decimals):
    y, old = scored(rows, decimals=decimals)
    new = rival(old, decimals=decimals).astype(np.float32)
    options = {"y_true": y, "y_score": [old, new], "metrics": ["roc_auc", "gini"]}
    found, usual = compare(**options, auc_interval="delong"), compare(**options)
    gap, error = delong(y, new, old)
    for row, wider, scale in zip(found.differences, usual.differences, (1, 2), strict=True):
        assert (wider.low <= row.low, wider.high >= row.high) == (True, True)
        assert wider.p_value == row.p_value
        if rows > 10_000:
            assert wider.high - wider.low < 1.01 * (row.high - row.low)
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
    assert row.low <= row.difference <= row.high
    assert (row.low <= 0 <= row.high) or exact <= 0.05


@pytest.mark.parametrize("role", ["y_pred", "y_score"])
@pytest.mark.parametrize("labels", [(0, 1), ("no", "yes"), ("yes", "no")])
def test_each_rate_is_tested_on_its_own_rows(role, labels):
    """The new model finds four more positives. Of the negatives, it gains one and loses seven."""
    y, old, new = np.repeat(
        [[1, 1, 0, 0, 0], [0, 1, 1, 0, 0], [1, 1, 0, 1, 0]], [4, 26, 1, 7, 62], 1
    )
    models = [np.take(labels, own) if role == "y_pred" else 0.2 + 0.6 * own for own in (old, new)]
    options = {role: models, "pos_label": labels[1], "metrics": RATES}
    rows = compare(y_true=np.take(labels, y), **options).differences
    assert [row.p_value for row in rows] == [1586 / 2048] * 2 + [0.125] * 2 + [9 / 128] * 2
    for row in rows:
        assert row.method == "mcnemar"
        assert row.low <= min(0, row.difference) <= max(0, row.difference) <= row.high
        assert (row.low + row.high) * row.difference > 0


def test_a_few_rows_that_differ_do_not_make_a_bootstrap_significant():
    y, old, new = np.repeat([[1, 1, 0], [0, 1, 0], [1, 1, 0]], [4, 26, 70], 1)
    names = ["recall", "balanced_accuracy", "f1"]
    found = compare(y_true=y, y_pred=[old, new], sample_weight=np.ones(100), metrics=names)
    assert [(row.method, row.p_value > 0.05) for row in found.differences] == [
        ("bootstrap", True)
    ] * 3


@pytest.mark.parametrize("extra", [None, "sample_weight", "cluster", "count"])
def test_each_group_is_tested_as_its_rows_alone(extra):
    y, _, old, new = two_models("binary", 600)
    by, options = np.random.default_rng(1).choice(list("cab"), 600), {"resamples": 60}

    def found(rows, **more):
        more |= {extra: (1 + np.arange(600) % 97)[rows]} if extra else {}
        return compare(
            y_true=y[rows], y_score=[old[rows], new[rows], old[rows] ** 2], **options, **more
        )

    whole = found(slice(None), by={"city": by})
    assert whole.differences == found(slice(None)).differences
    alone = [(key, row) for key in "abc" for row in found(by == key).differences]
    for row, (key, expected) in zip(whole.group_differences, alone, strict=True):
        assert (row.by, row[:3], row.method) == ({"city": key}, expected[:3], expected.method)
        assert row[3:7] == pytest.approx(expected[3:7], rel=1e-5, abs=1e-12, nan_ok=True)


def test_holm_adjusts_each_list_for_its_own_tests():
    y, _, old, new = two_models("binary", 300)
    found = compare(y_true=y, y_score=[old, new], by=np.arange(300) % 3, resamples=99)
    for rows in found.differences, found.group_differences:
        raw = sorted(row.p_value for row in rows)
        for row in rows:
            steps = [(len(raw) - at) * own for at, own in enumerate(raw) if own <= row.p_value]
            assert row.p_holm == pytest.approx(min(1, max(steps)))


def test_each_model_may_have_its_own_threshold():
    y, p = scored(300)
    models, names = {"pd": p, "points": 1000 - 500 * p}, ["recall", "precision"]
    options = {"threshold": {"pd": 0.3, "points": 850}, "positive_when": {"points": "low"}}
    found = compare(y_true=y, y_score=models, metrics=names, **options)
    assert [(row.difference, row.p_value) for row in found.differences] == [(0, 1)] * 2
    assert found["pd"]["recall"] == np.mean(p[y == 1] > 0.3)
    with pytest.raises(ValueError, match="threshold has no model 'pf'"):
        compare(y_true=y, y_score=models, threshold={"pf": 0.3})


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
    names = [name for name in METRICS_OF[task] if name != "positive_rate"]
    found = compare(y_true=y, metrics=names, resamples=50, **options)
    assert [row.metric for row in found.differences] == names
    for row in found.differences:
        if math.isnan(found["model 1"][row.metric]):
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
        closed_forms = {} if extra else {"roc_auc": "delong"} | dict.fromkeys(RATES, "mcnemar")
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
    untested = [row.metric for row in found.differences if math.isnan(row.p_value)]
    assert untested == ["roc_auc", "log_loss", "brier"]
    assert all(row.low < 0 < row.high for row in found.differences if row.metric not in untested)
    assert [note.startswith("Too few rows") for note in found.notes] == [True, True]


def test_too_few_rows_to_resample_give_a_p_value_that_agrees_with_the_interval():
    truth = np.arange(9) % 2
    found = compare(y_true=truth, y_pred=[1 - truth, truth], metrics=["balanced_accuracy"])
    (row,) = found.differences
    assert (row.low > 0, row.p_value < 0.05, row.p_is_bound) == (True, True, False)


@pytest.mark.parametrize("auc_interval", ["score", "delong"])
def test_the_interval_of_a_difference_stays_possible(auc_interval):
    models = [[0.1, 0.9, 0.5, 0.6], [0.1, 0.2, 0.8, 0.9]]
    found = compare(
        y_true=[0, 0, 1, 1], y_score=models, metrics=["roc_auc"], auc_interval=auc_interval
    )
    assert found.differences[0].high == 1


def test_an_interval_claims_no_more_than_resamples_that_are_often_undefined():
    models = [[0] * 3 + [1] * 27, [1, 1, 0, 1] + [0] * 26]
    (row,) = compare(y_true=[1] * 3 + [0] * 27, y_pred=models, metrics=["precision"]).differences
    assert (row.p_value > 0.05, row.low) == (True, 0)


def test_a_test_without_variation_gets_a_note():
    found = compare(y_true=[1.5] * 20, y_pred=[[2.5] * 20, [3.5] * 20], metrics=["mae"])
    assert "overstates" in found.notes[0]


def test_a_difference_in_auc_without_variation_does_not_overstate():
    found = compare(y_true=[0, 0, 1, 1], y_score=[[5] * 4, [1, 2, 3, 4]], metrics=["roc_auc"])
    (row,) = found.differences
    assert (row.low < 0, row.p_value > 0.05) == (True, True)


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
