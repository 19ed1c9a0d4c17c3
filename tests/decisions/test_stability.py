"""`reference=`: the stability index, and each group's tests against one of them."""

import datetime
import math

import numpy as np
import pandas as pd
import pytest
from quickscore import Evaluator, evaluate

from .cases import Z, command, delong, parquet, scored


def drifting(rows, decimals=None):
    y, p = scored(rows)
    by = np.random.default_rng(1).choice(["train", "later", "alike"], rows)
    p = np.where(by == "later", p**2, p)
    return {"y_true": y, "y_score": p if decimals is None else p.round(decimals), "by": by}


@pytest.mark.parametrize(("rows", "limit"), [(3000, "1GiB"), (60_000, 1)])
@pytest.mark.parametrize("decimals", [None, 1])
@pytest.mark.parametrize("weighted", [False, True])
def test_psi_is_over_the_gains_bins_of_the_reference(rows, limit, decimals, weighted):
    columns, w = drifting(rows, decimals), 1 + np.arange(rows) % 3 * weighted
    p, by = columns["y_score"], columns["by"]
    options = {"metrics": ["gini"], "bins": 5, "tables": ["gains"], "memory_limit": limit}
    report = evaluate(
        **columns, sample_weight=w if weighted else None, reference="train", **options
    )
    groups = {own["by"]["group"]: own for own in report.to_dict()["groups"]}
    cuts = sorted(row["lowest_score"] for row in groups["train"]["gains"][:-1])
    train, weights = p[by == "train"], w[by == "train"]
    lowest = [row["lowest_score"] for row in groups["train"]["gains"]]
    for score, upper in zip(lowest, [np.inf, *lowest], strict=False):
        has_rarer = ((train > score) & (train < upper)).any()
        if has_rarer and weights[train == score].sum() >= weights.sum() / 5:
            cuts = sorted([*cuts, score + 1e-9])
    shares = {
        key: np.bincount(np.searchsorted(cuts, p, "right"), w * (by == key)) / w[by == key].sum()
        for key in groups
    }
    for key, own in shares.items():
        expected = ((own - shares["train"]) * np.log(own / shares["train"])).sum()
        assert groups[key]["metrics"]["psi"] == pytest.approx(expected)
    assert groups["alike"]["metrics"]["psi"] < 0.1 < 0.25 < groups["later"]["metrics"]["psi"]


def test_an_empty_bin_counts_as_half_a_row():
    columns = {"y_true": [0, 1] * 10, "y_score": [1] * 5 + [2] * 5 + [7] * 10}
    report = evaluate(**columns, by=[0] * 10 + [1] * 10, reference=0)
    assert report.groups.metrics["psi"][1] == pytest.approx(0.5 * math.log(2) + 0.45 * math.log(10))


def psi_of(scores, before, after, **options):
    columns = {"y_true": np.arange(len(scores)) % 2, "y_score": scores, "count": before + after}
    by = [0] * len(before) + [1] * len(after)
    return evaluate(**columns, by=by, reference=0, **options).groups.metrics["psi"][1]


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64, np.uint8, bool])
@pytest.mark.parametrize("common", [0, 1])
def test_one_very_common_score_hides_no_shift(dtype, common):
    scores = np.array([common, 1 - common] * 2, dtype)
    assert psi_of(scores, [95, 5], [5, 95]) == pytest.approx(1.8 * math.log(19))


@pytest.mark.parametrize("positive_when", ["high", "low"])
def test_each_grade_is_a_bin(positive_when):
    grades = pd.Categorical([*"ABCDE"] * 2, [*"ABCDE", "unused"], ordered=True)
    counts = [400, 300, 200, 95, 5], [800, 600, 400, 10, 190]
    found = psi_of(grades, *counts, positive_when=positive_when)
    assert found == pytest.approx(0.18 * math.log(19))


def test_psi_is_undefined_with_one_bin():
    report = evaluate(y_true=[0, 1] * 2, y_score=[0.1, 0.1, 0.2, 0.9], by=[*"aabb"], reference="a")
    assert np.isnan(report.groups.metrics["psi"]).all()
    assert "only one bin" in str(report)


def test_an_interval_held_at_zero_by_a_bound_is_no_evidence():
    columns = {"y_true": [0.0] * 8, "y_pred": [0, 0, 0, 0, 1.5, 0, 0, 0], "by": [*"aaaaabbb"]}
    table = evaluate(**columns, reference="a", metrics=["mae", "rmse"]).table("stability")
    assert min(table["p_value"]) > 0.05


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        ([False, True], "true"),
        (np.array(["2026-01-04", "2026-01-05"], "M8[us]"), "2026-01-05"),
        (np.array(["2026-01-04", "2026-01-05T08:00"], "M8[us]"), "2026-01-05T08:00"),
    ],
)
def test_a_reference_may_be_spelt_as_in_a_flag(keys, text):
    columns = {"y_true": [0, 0, 1, 1], "y_score": [1, 2, 3, 4], "by": np.tile(keys, 2)}
    assert evaluate(**columns, reference=text).groups.metrics["psi"][1] == 0
    with pytest.raises(ValueError, match=r"they are (False, True|'2026-01-04 00:00:00', )"):
        evaluate(**columns, reference="other")


def test_large_groups_get_the_test_of_two_independent_samples():
    columns = drifting(90_000)
    table = evaluate(**columns, reference="train", metrics=["roc_auc", "tp", "brier"]).table(
        "stability"
    )
    assert list(zip(table["group"], table["metric"], strict=True)) == [
        (key, name) for key in ("alike", "later") for name in ("roc_auc", "brier")
    ]
    (auc, error), (other, other_error) = (
        delong(*(columns[role][columns["by"] == key] for role in ("y_true", "y_score")))
        for key in ("alike", "train")
    )
    gap, deviation = auc - other, math.hypot(error, other_error)
    found = [table[key][0] for key in ("value", "reference", "difference", "low", "high")]
    expected = auc, other, gap, gap - Z * deviation, gap + Z * deviation
    assert found == pytest.approx(expected, abs=1e-4)
    assert table["p_value"][0] == pytest.approx(math.erfc(abs(gap) / deviation / 2**0.5), abs=0.01)
    assert table["p_holm"][3] == pytest.approx(4 * table["p_value"][3], abs=0)
    assert table["p_holm"][3] < 1e-10


@pytest.mark.parametrize("weighted", [False, True])
def test_false_alarms_between_small_alike_groups_are_rare(weighted):
    alarms = []
    for seed in range(100):
        (y, p), by = scored(500, seed, share=0.15), np.arange(500) % 5
        weights = np.random.default_rng(seed).uniform(1, 4, 500) if weighted else None
        options = {"by": by, "reference": 0, "sample_weight": weights, "resamples": 99}
        table = evaluate(y_true=y, y_score=p, **options).table("stability")
        low, high, p_value = (np.array(table[key]) for key in ("low", "high", "p_value"))
        assert ((p_value < 0.05) == ((low > 0) | (high < 0))).all()
        alarms.append((np.mean(p_value < 0.05), np.nanmin(table["p_holm"]) < 0.05))
    each, any_at_all = np.mean(alarms, 0)
    assert (0.015 < each < 0.06, any_at_all < 0.08) == (True, True)


def test_two_misses_in_a_tiny_group_are_about_as_certain_as_by_fishers_test():
    """That gives 0.006, and Wilson's ends without their skewness would give 0.0003."""
    by, right = np.repeat([[0, 0, 1, 1], [1, 0, 1, 0]], [159, 2, 4, 2], 1)
    report = evaluate(y_true=0 * by + 1, y_pred=right, by=by, reference=0, metrics=["recall"])
    assert 0.001 < report.table("stability")["p_value"][0] < 0.01


def test_other_tasks_are_tested_without_an_index():
    y = np.linspace(0, 1, 200)
    errors = np.sin(np.arange(200)) * (1 + 2 * (y > 0.5))
    report = evaluate(y_true=y, y_pred=y + errors, by=y > 0.5, reference=False)
    table = report.table("stability")
    assert "psi" not in report.groups.metrics
    assert table["p_value"][table["metric"].index("mae")] < 1e-6


@pytest.mark.parametrize(
    ("keys", "reference"),
    [
        ([2024, 2025], "2025"),
        (["2024", "2025"], 2025),
        ([1.5, 2.0], "2"),
        ([datetime.date(2026, 1, day) for day in (1, 2)], datetime.date(2026, 1, 2)),
        (["a", None], [None]),
    ],
)
def test_a_reference_is_found_by_its_key_or_its_text(keys, reference):
    y, p = scored(100)
    evaluator = Evaluator(["gini"], reference=reference)
    evaluator.update(y_true=y, y_score=p, by=np.array(keys * 50))
    assert evaluator.result().table("stability")["group"] == keys[:1]


def test_several_columns_take_a_key_each():
    y, p = scored(100)
    by = {"year": np.arange(100) % 2, "city": np.array(list("aabb") * 25)}
    table = evaluate(y_true=y, y_score=p, by=by, reference=(1, "a"), metrics=["gini"]).table(
        "stability"
    )
    assert (table["year"], table["city"]) == ([0, 0, 1], ["a", "b", "b"])
    with pytest.raises(ValueError, match="a key for each column of by=, which has 2"):
        evaluate(y_true=y, y_score=p, by=by, reference="a")


def test_an_unknown_reference_is_refused_with_the_groups():
    with pytest.raises(ValueError, match=r"'Train', which is not one of the groups.*'later'"):
        evaluate(**drifting(100), reference="Train")


def test_a_reference_without_weight_is_refused():
    columns = drifting(100)
    with pytest.raises(ValueError, match=r"reference .* no weight"):
        evaluate(**columns, sample_weight=columns["by"] != "train", reference="train")


def test_flags(tmp_path, capsys):
    columns = drifting(600)
    path, flags = parquet(tmp_path, **columns), "--true y_true --score y_score --by by"
    found = command(capsys, path, f"{flags} --reference train --require psi<9")
    expected = evaluate(path, y_true="y_true", y_score="y_score", by="by", reference="train")
    assert found["groups"] == expected.to_dict()["groups"]
