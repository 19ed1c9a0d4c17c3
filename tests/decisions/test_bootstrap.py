"""The bootstrap gives the metrics of its resampled rows, and the same ones however it is run."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import quickscore
from quickscore import Evaluator, compare, evaluate
from quickscore._inference import bootstrap

from .cases import METRICS_OF, ends, resampled, scored, two_models

# With so many, the percentiles of a 90% interval are the least and the greatest value.
RESAMPLES = 19


def split_mix(states):
    states = (states ^ states >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    states = (states ^ states >> 27) * np.uint64(0x94D049BB133111EB)
    return states ^ states >> 31


def draw_counts(units, resamples=RESAMPLES, seed=0):
    """How often each resample draws each unit. The tests below show that the engine draws these."""
    streams = split_mix(split_mix(np.array([seed], np.uint64)) + np.arange(resamples, dtype="u8"))
    steps = np.arange(units, dtype="u8") * np.uint64(0x9E3779B97F4A7C15)
    drawn = (split_mix(streams[:, None] + steps).astype(object) * int(units) >> 64).astype(int)
    return np.array([np.bincount(row, minlength=units) for row in drawn])


def drawn_rows(rows, cluster):
    """The rows of each resample, repeated as often as they are drawn."""
    units = np.arange(rows) if cluster is None else pd.factorize(cluster)[0]
    return [np.repeat(np.arange(rows), counts[units]) for counts in draw_counts(units.max() + 1)]


def test_draws_are_multinomial():
    counts = draw_counts(50, 4000)
    assert (counts.sum(1) == 50).all()
    assert counts.mean(0) == pytest.approx(1, abs=0.06)
    assert np.cov(counts.T) == pytest.approx(np.eye(50) - 1 / 50, abs=0.1)
    assert np.corrcoef(counts[1:].ravel(), counts[:-1].ravel())[0, 1] == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("task", METRICS_OF)
@pytest.mark.parametrize("design", ["weights", "clusters", "both"])
def test_every_metric_is_that_of_the_drawn_rows(task, design):
    y, role, predicted, _ = two_models(task, 150)
    random = np.random.default_rng(5)
    weights = None if design == "clusters" else random.integers(4, size=150) / 10
    cluster = None if design == "weights" else random.integers(40, size=150)
    names = [name for name in METRICS_OF[task] if name != "max_error"]

    def columns(rows):
        own = None if weights is None else weights[rows]
        return {"y_true": y[rows], role: predicted[rows], "sample_weight": own, "metrics": names}

    reports = [evaluate(**columns(rows)) for rows in drawn_rows(150, cluster)]
    found = resampled(**columns(slice(None)), cluster=cluster, confidence=0.9, resamples=RESAMPLES)
    for name in names:
        assert found[name][0] == pytest.approx([own[name] for own in reports], nan_ok=True), name


@pytest.mark.parametrize("decimals", [None, 2])
def test_large_resamples_agree_with_the_metric_functions(decimals):
    y, p = scored(30_000, decimals=decimals)
    weights = np.random.default_rng(1).random(len(y))
    options = {"confidence": 0.9, "resamples": RESAMPLES}
    found = resampled(y_true=y, y_score=p, sample_weight=weights, **options)
    for name in "roc_auc", "average_precision":
        function = getattr(quickscore, f"{name}_score")
        values = [function(y, p, sample_weight=weights * counts) for counts in draw_counts(len(y))]
        assert found[name][0] == pytest.approx(values, rel=1e-11)


def test_both_models_are_scored_on_the_same_draws():
    y, _, old, new = two_models("regression", 80)
    rmse = quickscore.root_mean_squared_error
    gaps = [rmse(y[at], new[at]) - rmse(y[at], old[at]) for at in drawn_rows(80, None)]
    options = {"metrics": ["rmse"], "confidence": 0.9, "resamples": RESAMPLES}
    (row,) = compare(y_true=y, y_pred=[old, new], **options).differences
    assert 0 < row.low <= min(gaps) + 1e-12
    assert max(gaps) - 1e-12 <= row.high < row.low + 6 * np.std(gaps)
    assert (row.p_value, row.p_is_bound) == (2 / (RESAMPLES + 1), True)


@pytest.mark.parametrize("task", METRICS_OF)
@pytest.mark.parametrize("clustered", [False, True])
def test_a_group_gets_the_interval_of_its_rows_alone(task, clustered, monkeypatch):
    monkeypatch.setattr(bootstrap, "MAX_DRAWS", 2000)
    y, role, predicted, _ = two_models(task, 400)
    random = np.random.default_rng(2)
    by, cluster = random.choice(list("dbeac"), 400), random.integers(60, size=400)

    def report(rows, **options):
        options |= {role: predicted[rows], "cluster": cluster[rows] if clustered else None}
        return evaluate(y_true=y[rows], confidence=0.9, resamples=50, **options)

    for group in report(slice(None), by=by).to_dict()["groups"]:
        alone = report(np.isin(by, list(group["by"].values()))).intervals
        for name, interval in alone.items():
            assert ends(group["intervals"][name]) == pytest.approx(ends(interval), nan_ok=True), (
                name
            )


def test_unused_categories_are_not_groups():
    y, p = scored(100)
    by = pd.Categorical(["c", "a"] * 50, categories=list("abcd"))
    report = evaluate(y_true=y, y_score=p, by=by, cluster=by.codes + np.arange(100), confidence=0.9)
    assert len(report.to_dict()["groups"]) == 2


@pytest.mark.parametrize("task", [*METRICS_OF, "labels"])
@pytest.mark.parametrize("route", ["update", "merge", "pickle"])
def test_batches_change_nothing(task, route):
    y, role, predicted, _ = two_models("multiclass" if task == "labels" else task, 600)
    options = {"confidence": 0.9, "resamples": 40}
    if task == "multiclass":
        options["labels"] = [0, 1, 2]
    if task == "labels":
        y, role, predicted = np.array(list("zyx"))[y], "y_pred", np.array(list("zyx"))[y[::-1]]
    random = np.random.default_rng(3)
    columns = {
        "y_true": y,
        role: predicted,
        "by": random.choice(list("cab"), 600),
        "cluster": random.integers(900, size=600).astype(str),
    }
    evaluator = Evaluator(**options)
    for rows in np.split(np.arange(600), [1, 8, 300]):
        part = Evaluator(**options) if route == "merge" else evaluator
        part.update(**{name: column[rows] for name, column in columns.items()})
        if route == "merge":
            evaluator.merge(part)
        elif route == "pickle":
            evaluator = pickle.loads(pickle.dumps(evaluator))
        evaluator.result()
    found, whole = evaluator.result().to_dict(), evaluate(**columns, **options).to_dict()
    for ours, theirs in zip([found, *found["groups"]], [whole, *whole["groups"]], strict=True):
        for name, interval in theirs["intervals"].items():
            assert ends(ours["intervals"][name]) == pytest.approx(ends(interval), rel=1e-9), name


def test_an_evaluator_keeps_its_own_copy_of_the_rows():
    y, p = scored(100)
    evaluator = Evaluator(["ece", "partial_auc@0.5"], confidence=0.9)
    evaluator.update(y_true=y, y_score=p)
    before = evaluator.result().intervals
    y[:], p[:] = 0, 0
    with pytest.raises(ValueError, match="y_score"):
        evaluator.update(y_true=[0, 1], y_score=[0.5, np.nan])
    assert evaluator.result().intervals == before


def test_threads_change_nothing():
    program = """
import numpy as np, quickscore
random = np.random.default_rng(0)
y, p, weights = random.integers(2, size=40_000), *random.random((2, 40_000))
options = dict(sample_weight=weights, by=np.arange(40_000) % 2, resamples=40)
print(quickscore.compare(y_true=y, y_score=[p.round(2), p], **options).to_json())
"""
    printed = {
        subprocess.check_output(
            [sys.executable, "-c", program], env=os.environ | {"QUICKSCORE_NUM_THREADS": threads}
        )
        for threads in ("1", "2", "5")
    }
    assert len(printed) == 1


def test_the_seed_chooses_the_draws():
    (y, p), names = scored(200), ["ece", "roc_auc"]
    first, again, other = (
        evaluate(y_true=y, y_score=p, metrics=names, confidence=0.95, seed=seed).intervals
        for seed in (0, 0, 2**64 - 1)
    )
    assert first == again
    assert first["ece"] != other["ece"]
    assert first["roc_auc"] == other["roc_auc"]


@pytest.mark.parametrize("options", [{"sample_weight": np.ones(9)}, {"cluster": np.arange(90) % 9}])
def test_too_few_rows_or_clusters_get_a_note_and_no_other_method(options):
    y, p = scored(len(*options.values()))
    report = evaluate(y_true=y, y_score=p, confidence=0.95, **options)
    for interval in report.intervals.values():
        assert interval["method"] == "bootstrap"
        assert np.isnan(ends(interval)).all()
    assert "Too few rows" in " ".join(report.notes)


def test_a_metric_that_resamples_often_lack_still_gets_a_wide_interval():
    y, p = np.arange(100) == 90, np.linspace(0, 1, 100)
    report = evaluate(y_true=y, y_score=p, sample_weight=np.ones(100), confidence=0.95)
    low, high = ends(report.intervals["roc_auc"])
    assert low < 0.5 < report["roc_auc"] < high


def test_few_resamples_widen_an_interval():
    y, p = scored(2000)

    def width(resamples, seed):
        options = {"metrics": ["d2_brier_score"], "resamples": resamples, "seed": seed}
        report = evaluate(y_true=y, y_score=p, confidence=0.95, **options)
        return np.ptp(ends(report.intervals["d2_brier_score"]))

    assert np.mean([width(5, seed) for seed in range(50)]) > 1.2 * width(1000, 0)


@pytest.mark.parametrize(("resamples", "needs"), [(38, True), (39, False)])
def test_too_few_resamples_for_a_test_are_pointed_out(resamples, needs):
    y, _, old, new = two_models("binary", 200)
    found = compare(y_true=y, y_score=[old, new], metrics=["brier"], resamples=resamples)
    assert ["at least 39" in note for note in found.notes] == [True] * needs


def test_rows_beyond_the_memory_limit_get_a_note_that_names_enough():
    y, p = scored(30_000)
    options = {"metrics": ["roc_auc", "recall", "ece"], "confidence": 0.9, "resamples": 20}
    report = evaluate(y_true=y, y_score=p, memory_limit="1MiB", **options)
    methods = {name: interval["method"] for name, interval in report.intervals.items()}
    assert methods == {"roc_auc": "score", "recall": "wilson"}
    (note,) = report.notes
    assert "no bootstrap interval for ece" in note
    enough = note.split()[-1].rstrip(".")
    assert "ece" in evaluate(y_true=y, y_score=p, memory_limit=enough, **options).intervals
