"""`compare` and `best_threshold` give one machine's answers, however the rows are partitioned."""

import math

import dask.array as da
import numpy as np
import pytest
from quickscore import best_threshold, compare
from quickscore._engines.cluster import job
from quickscore._engines.dask.cluster import DaskCluster

from .setups import SCORED, assert_same_tests, assert_same_values, cut, table

MODELS = {"y_true": "y", "y_score": ["p", "cat", "coarse"]}


def models(rows=600):
    frame = table(rows).assign(n=np.arange(rows) % 4)
    return frame.assign(coarse=frame.p.round(1).clip(0.3).astype("f4"), low=1 - frame.dog)


def check(frame, *starts, **options):
    found = compare(cut(frame, *starts), **options)
    assert_same_tests(found, compare(frame, **options))
    return found


@pytest.mark.usefixtures("anywhere")
@pytest.mark.parametrize("more", [{}, {"by": ["city", "shop"], "count": "n"}], ids=len)
def test_mcnemar_and_delong(more):
    found = check(models().sort_values(["y", "city"]), 0, 1, 40, 350, **MODELS, **more)
    assert {row.method for row in found.differences if row.p_value >= 0} == {"mcnemar", "delong"}
    assert any("no bootstrap test for balanced_accuracy" in note for note in found.notes)


@pytest.mark.usefixtures("local")
@pytest.mark.parametrize("fan_out", [2, 64])
@pytest.mark.parametrize("more", [{}, {"by": "shop"}, {"by": "amount", "count": "n"}], ids=len)
def test_delong_over_many_ranges_and_rounds(monkeypatch, fan_out, more):
    monkeypatch.setattr(job, "MIN_RANGE_ENTRIES", 10)
    monkeypatch.setattr(DaskCluster, "fan_out", fan_out)
    frame = models(2000).sort_values("p")
    frame["amount"] = frame.amount.round(1)
    options = {"y_score": ["coarse", "p", "low"], "positive_when": {"low": "low"}}
    options |= {"metrics": ["gini"], "auc_interval": "delong"}
    check(frame, 5, 700, 1500, y_true="y", **options, **more)


@pytest.mark.usefixtures("local")
@pytest.mark.parametrize("names", [[0, 1], ["no", "yes"], ["ill", "well"]], ids=str)
def test_labels_that_partitions_meet_in_different_orders(names):
    frame = models().sort_values("y", ascending=False)
    spelt = {name: np.take(names, frame[name].round().astype(int)) for name in ("y", "p", "cat")}
    options = {"y_pred": ["p", "cat"], "pos_label": names[0], "by": "city"}
    check(frame.assign(**spelt), 1, 100, 400, y_true="y", **options)


@pytest.mark.usefixtures("local")
def test_other_tasks():
    frame = models().assign(other=lambda own: own.guess[::-1].to_numpy()).sort_values("animal")
    check(frame, 100, 300, y_true="animal", y_pred=["guess", "other"])
    check(frame, 100, 300, y_true="shop", y_pred=["n", "p"])
    weighted = check(frame, 100, 300, **MODELS, sample_weight="w")
    assert "no paired test" in weighted.notes[0]
    assert all(math.isnan(row.p_value) for row in weighted.differences)


@pytest.mark.usefixtures("local")
def test_identical_models_do_not_differ():
    frame = models().assign(twin=lambda own: own.p)
    found = check(frame, 200, y_true="y", y_score=["p", "twin"])
    assert {(row.low, row.high, row.p_value) for row in found.differences} == {(0, 0, 1)}


@pytest.mark.usefixtures("local")
def test_queries_are_resampled_on_the_client():
    frame, options = models().assign(user=np.arange(600) % 40), MODELS | {"query": "user"}
    found, expected = (compare(own, **options).to_dict() for own in (cut(frame, 250), frame))
    assert_same_values(found["differences"], expected["differences"], ())


@pytest.mark.usefixtures("anywhere")
@pytest.mark.parametrize("goal", [{}, {"min_recall": 0.9}, {"fp_cost": 1, "fn_cost": 3}], ids=len)
def test_best_threshold(goal):
    frame = table(50_000)
    expected = best_threshold(frame, **SCORED, **goal).to_dict()
    assert best_threshold(cut(frame, 0, 10, 30_000), **SCORED, **goal).to_dict() == expected
    arrays = (da.from_array(frame[name].to_numpy(), 20_000) for name in "yp")
    assert best_threshold(*arrays, **goal).to_dict() == expected
