"""Simulations: 95% intervals cover the truth about 95% of the time.

Each trial is a group of one report, or one comparison. `pytest -s` prints the shares covered.
"""

import math
from statistics import NormalDist

import numpy as np
import pytest
from quickscore import compare, evaluate

from .cases import scored

TRIALS, ROWS, RESAMPLES = 1000, 300, 199
PHI = NormalDist().cdf


def coverage(truths, rows=ROWS, **columns):
    trial = np.arange(TRIALS).repeat(rows)
    report = evaluate(**columns, by=trial, metrics=truths, confidence=0.95, resamples=RESAMPLES)
    groups = report.to_dict()["groups"]
    shares = {}
    for name, truth in truths.items():
        intervals = [group["intervals"][name] for group in groups]
        shares[name] = np.mean([each["low"] <= truth <= each["high"] for each in intervals])
        print(f"{name} ({intervals[0]['method']}): {shares[name]:.3f}")
    return shares


def assert_near_95(shares):
    assert all(0.92 <= share <= 0.98 for share in shares.values()), shares


@pytest.mark.parametrize("weighted", [False, True])
def test_classification(weighted):
    names = ["roc_auc", "accuracy", "precision", "recall", "f1", "mcc", "average_precision"]
    y, p = scored(2_000_000, seed=1)
    truths = evaluate(y_true=y, y_score=p, metrics=[*names, "log_loss", "brier"]).metrics
    y, p = scored(TRIALS * ROWS, seed=2)
    weights = np.random.default_rng(3).uniform(0.5, 2, len(y)) if weighted else None
    assert_near_95(coverage(truths, y_true=y, y_score=p, sample_weight=weights))


def test_delong_falls_short_on_small_classes_and_the_default_does_not():
    y = np.arange(TRIALS * 40) % 2
    scores = 2.5 * y + np.random.default_rng(0).normal(size=len(y))
    truths, columns = {"roc_auc": PHI(2.5 * math.sqrt(0.5))}, {"y_true": y, "y_score": scores}
    assert 0.75 < coverage(truths, 40, auc_interval="delong", **columns)["roc_auc"] < 0.9
    assert coverage(truths, 40, **columns)["roc_auc"] > 0.93


@pytest.mark.parametrize("extra", [None, "sample_weight", "cluster"])
def test_ten_positives_of_a_strong_model(extra):
    def draw(rows, seed):
        random = np.random.default_rng(seed)
        y = np.arange(rows) % 200 < 10
        scores = np.where(y, 3.7 + 2 * random.normal(size=rows), random.normal(size=rows))
        more = {"sample_weight": random.uniform(0.2, 3, rows), "cluster": np.arange(rows) // 2}
        return {"y_true": y, "y_score": scores, "threshold": 1.8}, {
            extra: more[extra]
        } if extra else {}

    names = ["roc_auc", "ks", "average_precision", "recall", "balanced_accuracy", "f1", "mcc"]
    truths = evaluate(**draw(2_000_000, 1)[0], metrics=names).metrics
    columns, more = draw(200 * TRIALS, 2)
    assert min(coverage(truths, 200, **columns, **more).values()) > 0.9


def test_macro_f1_of_many_small_classes():
    def draw(rows, seed):
        random = np.random.default_rng(seed)
        y, other = random.integers(200, size=(2, rows))
        return {"y_true": y, "y_pred": np.where(random.random(rows) < 0.7, y, other)}

    truths = evaluate(**draw(2_000_000, 1), metrics=["f1_macro", "iou_macro"]).metrics
    assert min(coverage(truths, 1600, **draw(1600 * TRIALS, 2)).values()) > 0.9


def test_skewed_errors():
    level, noise = np.random.default_rng(4).normal(size=(2, TRIALS * 200))
    errors = np.exp(0.8 * level) * noise
    truths = {"rmse": math.exp(0.64), "mae": math.exp(0.32) * math.sqrt(2 / math.pi)}
    assert min(coverage(truths, 200, y_true=errors, y_pred=0 * errors).values()) > 0.92


def test_regression():
    y, noise = np.random.default_rng(4).normal(size=(2, TRIALS * ROWS))
    truths = {"rmse": 0.5, "mae": 0.5 * math.sqrt(2 / math.pi), "r2": 0.75}
    assert_near_95(coverage(truths, y_true=y, y_pred=y + 0.5 * noise))


@pytest.mark.parametrize("gap", [0, 0.3, 1, 2])
def test_ks_from_chance_to_a_strong_model(gap):
    random = np.random.default_rng(5)
    y = random.integers(2, size=TRIALS * ROWS)
    scores = gap * y + random.normal(size=len(y))
    assert 0.92 < coverage({"ks": 2 * PHI(gap / 2) - 1}, y_true=y, y_score=scores)["ks"] < 0.99


@pytest.mark.parametrize("power", [1, 1.2, 2])
def test_ece_errs_on_the_safe_side(power):
    p, chance = np.random.default_rng(8).random((2, TRIALS * ROWS))
    truth = 1 / 2 - 1 / (power + 1)
    assert coverage({"ece": truth}, y_true=chance < p**power, y_score=p)["ece"] > 0.92


def test_clusters_restore_the_coverage_that_alike_rows_destroy():
    random, size, rows = np.random.default_rng(6), 5, 500
    customer = np.arange(TRIALS * rows) // size
    y = random.integers(2, size=customer[-1] + 1)[customer]
    noise = 0.96 * random.normal(size=customer[-1] + 1)[customer]
    scores = y - 0.5 + noise + 0.28 * random.normal(size=len(y))
    truths = {"roc_auc": PHI(math.sqrt(0.5)), "accuracy": PHI(0.5), "f1": PHI(0.5)}
    columns = {"y_true": y, "y_score": scores, "threshold": 0}
    assert max(coverage(truths, rows, **columns).values()) < 0.75
    assert_near_95(coverage(truths, rows, cluster=customer, **columns))


@pytest.mark.parametrize("gap", [1.0, 1.4])
def test_paired_differences(gap):
    """With equal models, p-values under 0.05 are false alarms."""
    random, rows = np.random.default_rng(7), []
    accuracy = PHI(gap / 2) - PHI(0.5)
    auc = PHI(gap * math.sqrt(0.5)) - PHI(math.sqrt(0.5))
    truths = {"roc_auc": auc, "accuracy": accuracy, "f1": accuracy}
    for seed in range(500):
        y, (shared, *own) = random.integers(2, size=ROWS), random.normal(size=(3, ROWS))
        models = [
            (y - 0.5) * each + 0.8 * shared + 0.6 * noise
            for each, noise in zip((1, gap), own, strict=True)
        ]
        options = {"threshold": 0, "resamples": RESAMPLES, "seed": seed}
        rows += compare(y_true=y, y_score=models, metrics=truths, **options).differences
    for name, truth in truths.items():
        own = [row for row in rows if row.metric == name]
        share = np.mean([row.low <= truth <= row.high for row in own])
        alarms = np.mean([row.p_value <= 0.05 for row in own])
        print(f"difference in {name} ({own[0].method}): {share:.3f}, p <= 0.05 in {alarms:.3f}")
        assert_near_95({name: share})
        assert 0.015 < alarms < 0.08 if gap == 1 else alarms > 0.5


@pytest.mark.parametrize("powers", [(1, 2), (2, 1), (1.5, 2), (1, 1.1)], ids=str)
def test_differences_in_ece(powers):
    random, covered = np.random.default_rng(9), []
    truth = 1 / (powers[0] + 1) - 1 / (powers[1] + 1)
    for seed in range(300):
        p, chance = random.random((2, ROWS))
        options = {"metrics": ["ece"], "resamples": RESAMPLES, "seed": seed}
        found = compare(y_true=chance < p, y_score=[p**power for power in powers], **options)
        covered.append(found.differences[0].low <= truth <= found.differences[0].high)
    print(f"difference in ece: {np.mean(covered):.3f}")
    assert np.mean(covered) > 0.92
