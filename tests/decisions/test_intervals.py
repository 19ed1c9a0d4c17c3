"""DeLong's and Wilson's intervals, and which method serves when."""

import math

import numpy as np
import pytest
from quickscore import evaluate

from .cases import Z, command, delong, ends, parquet, proc_example, scored

AUC = {"metrics": ["roc_auc", "gini"], "confidence": 0.95}


@pytest.mark.parametrize(
    ("model", "auc", "low", "high"),
    [
        (1, 0.761011904761905, 0.689980376034997, 0.832043433488813),
        (2, 0.737023809523810, 0.664069702050037, 0.809977916997582),
    ],
)
def test_delong_matches_proc(model, auc, low, high):
    columns = proc_example()
    report = evaluate(y_true=columns[0], y_score=columns[model], **AUC)
    assert report["roc_auc"] == pytest.approx(auc, abs=1e-14)
    assert ends(report.intervals["roc_auc"]) == pytest.approx((low, high), abs=1e-13)
    assert ends(report.intervals["gini"]) == pytest.approx((2 * low - 1, 2 * high - 1), abs=1e-13)


@pytest.mark.parametrize("decimals", [None, 1, 3])
@pytest.mark.parametrize(("rows", "limit"), [(90, "1GiB"), (60_000, "1GiB"), (60_000, 1)])
def test_delong_overall_and_by_group(rows, limit, decimals):
    y, p = scored(rows, decimals=decimals)
    by = (np.arange(rows) % 3 == 0).astype(int)
    found = evaluate(y_true=y, y_score=p, by=by, memory_limit=limit, **AUC).to_dict()
    for part, chosen in zip([found, *found["groups"]], [by >= 0, by == 0, by == 1], strict=True):
        auc, error = delong(y[chosen], p[chosen])
        expected = auc - Z * error, min(1, auc + Z * error)
        assert ends(part["intervals"]["roc_auc"]) == pytest.approx(expected, abs=1e-11)


def test_delong_needs_two_rows_of_each_class():
    report = evaluate(y_true=[0, 0, 0, 1], y_score=[1, 2, 4, 3], **AUC)
    assert report.intervals["roc_auc"]["method"] == "delong"
    assert np.isnan(ends(report.intervals["roc_auc"])).all()
    assert "two rows of each class" in " ".join(report.notes)


@pytest.mark.parametrize("scores", [[1, 2, 3, 4], [4, 3, 2, 1], [7, 7, 7, 7]])
def test_an_interval_without_width_is_pointed_out(scores):
    report = evaluate(y_true=[0, 0, 1, 1], y_score=scores, **AUC)
    assert ends(report.intervals["roc_auc"]) == (report["roc_auc"],) * 2
    assert "no width" in " ".join(report.notes)


@pytest.mark.parametrize("positives", [29, 30])
def test_delong_on_a_small_class_is_pointed_out(positives):
    report = evaluate(y_true=np.arange(200) < positives, y_score=scored(200)[1], **AUC)
    assert ("too narrow" in " ".join(report.notes)) == (positives < 30)


def test_wilson_ends_solve_the_score_equation():
    y, p = scored(300)
    names = ["accuracy", "precision", "recall", "tpr", "fpr", "specificity"]
    report = evaluate(y_true=y, y_score=p, metrics=names, confidence=0.95)
    trials = [300, (p > 0.5).sum(), y.sum(), y.sum(), 300 - y.sum(), 300 - y.sum()]
    for name, count in zip(names, trials, strict=True):
        assert report.intervals[name]["method"] == "wilson"
        gaps = [
            (end - report[name]) / math.sqrt(end * (1 - end) / count)
            for end in ends(report.intervals[name])
        ]
        assert gaps == pytest.approx([-Z, Z])


def test_wilson_at_none_and_all():
    found = evaluate(
        y_true=[1] * 10, y_pred=[1] * 5 + [0] * 5, by=[0] * 5 + [1] * 5, confidence=0.95
    ).to_dict()
    right, wrong = (group["intervals"] for group in found["groups"])
    assert ends(right["recall"]) == (pytest.approx(5 / (5 + Z * Z)), 1)
    assert ends(wrong["recall"]) == (0, pytest.approx(Z * Z / (5 + Z * Z)))
    assert np.isnan(ends(wrong["precision"])).all()


@pytest.mark.parametrize("extra", ["sample_weight", "cluster"])
def test_weights_and_clusters_call_for_the_bootstrap(extra):
    y, p = scored(200)
    report = evaluate(y_true=y, y_score=p, confidence=0.95, **{extra: 1 + np.arange(200) // 2})
    assert {interval["method"] for interval in report.intervals.values()} == {"bootstrap"}


def test_flags(tmp_path, capsys):
    y, p = scored(200)
    path = parquet(tmp_path, y=y, p=p, day=np.arange(200) // 4)
    flags = "--true y --score p --confidence 0.9 --cluster day --resamples 99 --seed 3"
    options = {"confidence": 0.9, "cluster": "day", "resamples": 99, "seed": 3}
    expected = evaluate(path, y_true="y", y_score="p", **options)
    assert command(capsys, path, flags)["intervals"] == expected.intervals
