"""`best_threshold`, against a trial of every cutoff."""

import math
import pickle

import numpy as np
import pytest
from quickscore import best_threshold, evaluate
from quickscore._command.main import main

from .cases import command, parquet, proc_example, scored

# Options, and the goal that they imply.
GOALS = [
    ({}, "f1"),
    ({"beta": 2}, "fbeta"),
    ({"beta": 0.3}, "fbeta"),
    ({"maximize": "youden"}, "youden"),
    ({"maximize": "mcc"}, "mcc"),
    ({"maximize": "accuracy"}, "accuracy"),
    ({"fp_cost": 1, "fn_cost": 5}, "cost"),
    ({"fp_cost": 2.5, "fn_cost": 0}, "cost"),
    ({"fp_cost": 0, "fn_cost": 1}, "cost"),
    ({"min_precision": 0.5}, "recall"),
    ({"min_precision": 0.75}, "recall"),
    ({"min_precision": 1}, "recall"),
    ({"max_fpr": 0}, "recall"),
    ({"max_fpr": 0.25}, "recall"),
    ({"max_fpr": 1}, "recall"),
    ({"min_recall": 0.6}, "precision"),
    ({"min_recall": 1}, "precision"),
    ({"min_recall": 0.5, "maximize": "specificity"}, "specificity"),
    ({"min_recall": 0.3, "min_precision": 0.6, "max_fpr": 0.2, "maximize": "f1"}, "f1"),
    ({"max_fpr": 0.3, "maximize": "youden"}, "youden"),
]
each_goal = pytest.mark.parametrize(("options", "goal"), GOALS, ids=str)


def every_cutoff(y, scores, weights, options):
    """Each metric at each cutoff from the highest, and whether that cutoff meets the limits."""
    _, step = np.unique(scores, return_inverse=True)
    tp, fp = (np.r_[0, np.bincount(step, weights * (y == side))[::-1].cumsum()] for side in (1, 0))
    fn, tn, square = tp[-1] - tp, fp[-1] - fp, options.get("beta", 1) ** 2
    with np.errstate(invalid="ignore"):
        found = {
            "tp": tp,
            "fp": fp,
            "precision": tp / (tp + fp),
            "recall": tp / (tp + fn),
            "specificity": tn / (tn + fp),
            "accuracy": (tp + tn) / weights.sum(),
            "f1": 2 * tp / (2 * tp + fp + fn),
            "fbeta": (1 + square) * tp / ((1 + square) * tp + square * fn + fp),
            "youden": tp / (tp + fn) - fp / (fp + tn),
            "mcc": (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
            "cost": options.get("fp_cost", 0) * fp + options.get("fn_cost", 0) * fn,
        }
    allowed = (
        (found["precision"] >= options.get("min_precision", 0))
        & (found["recall"] >= options.get("min_recall", 0))
        & (fp / fp[-1] <= options.get("max_fpr", 1))
    )
    return found, allowed | (not {"min_precision", "min_recall", "max_fpr"} & set(options))


def check(y, scores, options, goal, counts=None, unit=1.0):
    """Weights are `unit` times whole `counts`, so that the trial itself rounds nothing."""
    weights = None if counts is None else counts * unit
    table, allowed = every_cutoff(y, scores, np.ones(len(y)) if counts is None else counts, options)
    if not allowed.any():
        with pytest.raises(ValueError, match="cannot be reached"):
            best_threshold(y, scores, sample_weight=weights, **options)
        return None
    found = best_threshold(y, scores, sample_weight=weights, **options)
    merit = np.where(allowed, np.nan_to_num(table[goal]) * (-1 if goal == "cost" else 1), -np.inf)
    best = np.flatnonzero(merit >= merit.max() - 1e-13)
    index = best[table["tp"][best].argmax()] if goal in ("precision", "specificity") else best[0]
    assert found.goal == goal
    for name in set(table) & set(found.metrics):
        expected = table[name][index] * (unit if name in ("tp", "fp", "cost") else 1)
        assert found[name] == pytest.approx(expected, rel=1e-9, nan_ok=True), name
    above = (scores > found.threshold) * (1 if weights is None else weights)
    assert (above @ y, above @ (1 - y)) == pytest.approx((found.tp, found.fp), rel=1e-9)
    return found


def test_youden_matches_proc():
    y, a, _ = proc_example()
    found = best_threshold(y, a, maximize="youden")
    assert (found.threshold, found.tp, found.fp) == (90.5, 27, 14)


@each_goal
@pytest.mark.parametrize("weights", ["none", "whole", "tenths", "equal"])
def test_small_inputs(options, goal, weights):
    for seed in range(40):
        y, p = scored(4 + 3 * seed, seed, decimals=[1, 2, None][seed % 3])
        counts = np.random.default_rng(seed).integers(4, size=len(y))
        y[:2], counts[:2] = (0, 1), 1
        counts = {"none": None, "equal": np.ones(len(y))}.get(weights, counts)
        check(y, p, options, goal, counts, 1.0 if weights in ("none", "whole") else 0.1)


@each_goal
def test_large_inputs(options, goal):
    counts = np.random.default_rng(0).integers(3, size=60_000)
    check(*scored(60_000), options, goal)
    check(*scored(60_000, decimals=3), options, goal, counts, 0.1)


@pytest.mark.parametrize("dtype", ["f8", ">f8", "f4", "f2", "i8", "u8", "i1", "u1", "i4", "?"])
@pytest.mark.parametrize(("options", "goal"), [GOALS[3], GOALS[6], GOALS[16]], ids=str)
def test_both_rules_and_evaluate_agree_at_the_cutoff(dtype, options, goal):
    y, p = scored(300, decimals=2)
    scores = {"f": p, "i": 200 * p - 100, "u": 255 * p, "b": p > 0.4}[np.dtype(dtype).kind]
    scores = scores.astype(dtype)
    found = check(y, scores, options, goal)
    assert np.array_equal(scores > found.threshold, scores >= found.threshold)
    names = [name for name in found.metrics if name not in ("youden", "cost")]
    report = evaluate(y_true=y, y_score=scores, threshold=found.threshold, metrics=names)
    assert report.metrics == pytest.approx({name: found[name] for name in names}, nan_ok=True)


@pytest.mark.parametrize(
    "scores",
    [
        *(np.array([1, np.nextafter(kind(1), kind(2))], kind) for kind in (np.half, np.single)),
        np.array([0.3, np.nextafter(0.3, 1)]),
        np.array([-0.0, 5e-324]),
        np.array([1.6e308, 1.7e308]),
        np.array([-1.7e308, 1.7e308]),
        np.array([2**62, 2**62 + 1]),
        np.array([-(2**63), 1 - 2**63]),
        np.array([2**64 - 2, 2**64 - 1], np.uint64),
    ],
    ids=str,
)
def test_neighbouring_and_extreme_scores_are_told_apart(scores):
    threshold = best_threshold([0, 1], scores).threshold
    assert (scores > threshold).tolist() == [False, True]
    assert evaluate(y_true=[0, 1], y_score=scores, threshold=threshold)["accuracy"] == 1


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_scale_of_weights_does_not_matter(unit):
    for options, goal in GOALS[:6]:
        check(*scored(200), options, goal, np.ones(200), unit)


def test_predicting_all_or_nothing_may_be_best():
    y, scores = [1, 0, 1, 0], [1, 2, 3, 4]
    assert best_threshold(y, scores, fp_cost=9, fn_cost=1).threshold == math.inf
    assert best_threshold(y, scores, fp_cost=1, fn_cost=9).threshold == -math.inf


@pytest.mark.parametrize("goal", [{"maximize": "accuracy"}, {"fp_cost": 5, "fn_cost": 1}])
@pytest.mark.parametrize("max_fpr", [0, 1])
def test_a_limit_on_false_positives_allows_predicting_nothing(goal, max_fpr):
    assert best_threshold([1, 0, 0], [1, 2, 3], max_fpr=max_fpr, **goal).threshold == np.inf


def test_labels():
    assert best_threshold(["no", "yes"], [1, 2]).threshold == 1.5
    assert best_threshold([-1, 1], [1, 2]).threshold == 1.5
    found = best_threshold(["b", "a", "a"], [3, 2, 1], pos_label="b")
    assert pickle.loads(pickle.dumps(found)) == found
    assert "score > 2.5" in str(found)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_precision": 0.9}, "min_precision of 0.9 cannot be reached"),
        ({"min_recall": 1, "max_fpr": 0.5}, "together with max_fpr"),
        ({"min_recall": 90}, "from 0 to 1"),
        ({"beta": math.nan}, "beta"),
        ({"fp_cost": 1}, "fn_cost"),
        ({"maximize": "f1", "beta": 2}, "beta"),
        ({"maximize": "recall"}, "needs a limit"),
        ({"maximize": "yuden"}, "youden"),
        ({"y_true": [1, 1, 1, 1]}, "one class"),
        ({"y_true": [0, 1, 2, 1]}, "y_true"),
        ({"y_true": list("abab")}, "pos_label"),
        ({"y_true": [], "y_score": []}, "y_true"),
        ({"y_score": [1, 2, math.nan, 4]}, "y_score"),
        ({"y_score": [1, 2, 3]}, "y_score"),
        ({"sample_weight": [1, -1, 1, 1]}, "sample_weight"),
        ({"sample_weight": [0, 0, 0, 0]}, "(?i)weight"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        best_threshold(**{"y_true": [1, 0, 1, 0], "y_score": [1, 2, 3, 4]} | options)


@pytest.mark.parametrize("extra", ["", "--memory-limit 1", "--memory-limit 1 --weight w"])
@pytest.mark.parametrize("decimals", [None, 2])
def test_the_command_agrees(extra, decimals, tmp_path, capsys):
    y, p = scored(40_000, decimals=decimals)
    weights = np.random.default_rng(0).integers(3, size=len(y)) / 10
    path = parquet(tmp_path, y=y, p=p, w=weights)
    for options, _ in (GOALS[index] for index in (1, 4, 6, 10, 16, 18)):
        flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())
        flags = flags.replace("maximize", "best-threshold")
        found = command(capsys, path, f"--true y --score p {flags} {extra}")
        expected = best_threshold(y, p, sample_weight=weights if "w" in extra else None, **options)
        assert found["metrics"] == pytest.approx(expected.metrics, rel=1e-9)
        assert found["threshold"] == pytest.approx(expected.threshold)


def test_the_command_refuses_a_cutoff_for_three_classes(tmp_path, capsys):
    path = parquet(tmp_path, y=[0, 1, 2], a=[0.8, 0.1, 0.1], b=[0.1, 0.8, 0.1], c=[0.1, 0.1, 0.8])
    flags = "--true y --score 0=a --score 1=b --score 2=c --best-threshold f1"
    assert main([path, *flags.split()]) == 1
    assert "two classes" in capsys.readouterr().err
