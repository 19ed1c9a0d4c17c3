"""Calibration by quantile or between edges, the intervals of its bins, and its line."""

import math

import numpy as np
import pytest
from batch import cases
from quickscore import evaluate

from .cases import Z, command, ends, parquet, scored

BY_QUANTILE = {"tables": ["calibration", "gains"], "binning": "quantile"}
LINE = ["calibration_slope", "calibration_intercept"]


def logit(p):
    return np.log(p / (1 - p))


@pytest.mark.parametrize(("rows", "limit"), [(200, "1GiB"), (50_000, "1GiB"), (50_000, 1)])
@pytest.mark.parametrize("decimals", [None, 1])
@pytest.mark.parametrize("weighted", [False, True])
def test_bins_by_quantile_are_those_of_the_gains(rows, limit, decimals, weighted):
    y, p = scored(rows, decimals=decimals)
    by, w = np.arange(rows) % 3 == 0, 1 + np.arange(rows) % 4 * weighted
    options = {"sample_weight": w if weighted else None, "memory_limit": limit, "bins": 7}
    found = evaluate(y_true=y, y_score=p, by=by, **options, **BY_QUANTILE).to_dict()
    for part, chosen in zip([found, *found["groups"]], [by | ~by, ~by, by], strict=True):
        cuts = [row["lowest_score"] for row in part["gains"]]
        for row, low, high in zip(part["calibration"], cuts, [2, *cuts[:-1]], strict=True):
            own = w * (chosen & (p >= low) & (p < high))
            assert (row["lowest_score"], row["weight"]) == (low, own.sum())
            assert row["mean_probability"] == pytest.approx(np.average(p, weights=own))
            assert row["positive_rate"] == pytest.approx(np.average(y, weights=own))


@pytest.mark.parametrize("is_low", [False, True])
@pytest.mark.parametrize("is_logit", [False, True])
def test_the_scale_of_the_scores_changes_nothing(is_low, is_logit):
    y, p = scored(1000)
    scores = logit(1 - p if is_low else p) if is_logit else 1 - p if is_low else p
    scale = {
        "positive_when": "low" if is_low else None,
        "score_type": "logit" if is_logit else None,
    }
    options = {"y_true": y, "metrics": [*LINE, "brier", "roc_auc"]}
    found = evaluate(y_score=scores, **scale, **options, **BY_QUANTILE)
    expected = evaluate(y_score=p, **options, **BY_QUANTILE)
    assert found.metrics == pytest.approx(expected.metrics)
    drawn = evaluate(y_score=scores, **scale, **options).drawable.calibration
    for name in "mean_probability", "positive_rate", "low", "high":
        assert found.table("calibration")[name] == pytest.approx(
            expected.table("calibration")[name]
        )
        assert drawn[name][::-1] == pytest.approx(expected.table("calibration")[name], abs=2e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_listed_edges_serve_the_table_and_the_ece(dtype):
    y, p = [0, 0, 1, 0, 1, 1], np.array([0, 0.01, 0.02, 0.05, 0.3, 1], dtype)
    options = {"tables": ["calibration"], "bins": [0, 0.01, 0.05, 0.2, 1], "metrics": ["ece"]}
    report = evaluate(y_true=y, y_score=p, **options)
    table = report.table("calibration")
    assert (table["bin"], table["up_to"], table["weight"]) == ([1, 2, 4], [0.01, 0.05, 1], [2] * 3)
    assert report["ece"] == pytest.approx((0.01 + 0.93 + 0.7) / 6)


@pytest.mark.parametrize(
    "edges", [[0.1, 1], [0, 0.5], [0, 0.5, 0.5, 1], [0, math.nan, 1], [1], "ab"]
)
def test_bad_edges(edges):
    with pytest.raises(ValueError, match="bins"):
        evaluate(y_true=[0, 1], y_score=[0.1, 0.9], tables=["calibration"], bins=edges)


@pytest.mark.parametrize("binning", ["uniform", "quantile"])
@pytest.mark.parametrize("copies", [1, 4])
def test_a_bin_has_wilsons_interval_on_its_independent_rows(binning, copies):
    y, p = scored(6000)
    options = {"tables": ["calibration"], "binning": binning, "bins": 4, "metrics": ["gini"]}
    plain = evaluate(y_true=y, y_score=p, by=np.arange(6000) % 2, **options)
    rows = np.arange(6000).repeat(copies)
    options |= {"cluster": rows, "sample_weight": 0 * rows + 0.3, "confidence": 0.95}
    found = evaluate(y_true=y[rows], y_score=p[rows], by=rows % 2, **options)
    for by_group in False, True:
        table, resampled = (own.table("calibration", by_group) for own in (plain, found))
        for end, sign in ("low", -1), ("high", 1):
            own, rate = np.array(table[end]), np.array(table["positive_rate"])
            assert own - rate == pytest.approx(
                sign * Z * np.sqrt(own * (1 - own) / table["weight"])
            )
            assert resampled[end] - rate == pytest.approx(own - rate, rel=0.15)


def test_weighted_bins_have_intervals_only_with_a_confidence():
    y, p = scored(200)
    report = evaluate(y_true=y, y_score=p, sample_weight=p, tables=["calibration"])
    assert "low" not in report.table("calibration")


def test_error_bars_count_rows_and_not_the_weight_of_a_class():
    y, p = scored(2000)
    plain, weighted = (
        evaluate(y_true=y, y_score=0 * p + 0.3, sample_weight=w).drawable.calibration
        for w in (None, np.where(y, 1, 20))
    )
    for name in "positive_rate", "low", "high":
        assert logit(weighted[name]) == pytest.approx(logit(plain[name]) - math.log(20))


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (300, 0), (-2, 1), (0.001, -9), (1, 25)])
def test_the_slope_undoes_any_distortion(scale, shift):
    y, p = scored(3000)
    expected = cases.calibration_line(True, y, None, p, None)
    options = {"score_type": "logit", "metrics": LINE}
    found = evaluate(y_true=y, y_score=scale * logit(p) + shift, **options)
    assert found["calibration_slope"] == pytest.approx(expected / scale, rel=1e-9)
    moved = scale * logit(p) + shift + found["calibration_intercept"]
    assert np.exp(-np.logaddexp(0, -moved)).sum() == pytest.approx(y.sum())


def test_the_line_of_two_grades_has_the_interval_of_their_odds_ratio():
    y, p, n = [0, 1, 0, 1], 1 / (1 + np.exp([1, 1, 0, 0])), np.array([80, 20, 30, 50])
    report = evaluate(y_true=y, y_score=p, count=n, metrics=LINE, confidence=0.95)
    slope, half = math.log(80 * 50 / (20 * 30)), Z * math.sqrt((1 / n).sum())
    assert ends(report.intervals["calibration_slope"]) == pytest.approx(
        (slope - half, slope + half)
    )


@pytest.mark.parametrize(
    ("y", "p"),
    [
        ([0, 0, 1, 1], [0.1, 0.2, 0.3, 0.4]),
        ([1, 1, 0, 0], [0.1, 0.2, 0.3, 0.4]),
        ([0, 0, 1, 1], [0.1, 0.3, 0.3, 0.4]),
        ([0, 1, 0, 1], [0.3] * 4),
        ([1, 1, 1], [0.2, 0.5, 0.7]),
    ],
)
def test_a_slope_that_no_line_gives_is_undefined(y, p):
    report = evaluate(y_true=y, y_score=p, metrics=LINE)
    assert math.isnan(report["calibration_slope"])
    assert math.isnan(report["calibration_intercept"]) == (0 not in y)
    assert "calibration_slope is undefined" in " ".join(report.notes)


@pytest.mark.parametrize("counts", [[20, 15, 15, 21], [40, 5, 5, 50]])
def test_certain_scores_that_err_equally_both_ways_have_no_intercept(counts):
    y, p, asked = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1.0]), ["calibration_intercept"]
    for report in (
        evaluate(y_true=y, y_score=p, count=counts, metrics=asked),
        evaluate(y_true=y.repeat(counts), y_score=p.repeat(counts), metrics=asked),
    ):
        assert math.isnan(report["calibration_intercept"])
        assert "too high as often as too low" in report.notes[0]


def test_flags(tmp_path, capsys):
    y, p = scored(200)
    path, flags = parquet(tmp_path, y=y, p=p), "--true y --score p --tables calibration"
    for flag, options in (
        ("--binning quantile", {"binning": "quantile"}),
        ("--bins 0,0.1,1", {"bins": [0, 0.1, 1]}),
    ):
        expected = evaluate(y_true=y, y_score=p, tables=["calibration"], **options).to_dict()
        assert command(capsys, path, f"{flags} {flag}") == expected
