"""An evaluator across epochs and checkpoints, and the cutoff that it leads to."""

import datetime
import json
import uuid
import zoneinfo
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import quickscore as qs
from batch import cases
from quickscore import Evaluator, InputError, best_threshold, evaluate

TABLE = cases.binary(40_000)
SCORED = {"y_true": "y", "y_score": "p"}


def test_reset_forgets_the_rows_and_their_form():
    evaluator = Evaluator(["accuracy"])
    for _ in range(3):
        evaluator.update(y_true=np.array([0, 1]), y_score=np.array([0.9, 0.1]))
    before = evaluator.result()
    evaluator.reset()
    with pytest.raises(InputError, match="no rows"):
        evaluator.result()
    evaluator.update(y_true=["a"], y_pred=["a"])
    assert (evaluator.result().metrics, before.metrics) == ({"accuracy": 1}, {"accuracy": 0})


def test_a_state_dict_replaces_the_rows_and_is_a_copy():
    evaluator, other = Evaluator(memory_limit=1), Evaluator()
    evaluator.update(TABLE, **SCORED, by="g")
    other.update(y_true=[0.5], y_pred=[0.5])
    state, expected = evaluator.state_dict(), evaluator.result().to_dict()
    evaluator.update(TABLE, **SCORED, by="g")
    assert json.dumps(state)
    for _ in range(2):
        other.load_state_dict(state)
        cases.assert_alike(other.result().to_dict(), expected)
        other.update(TABLE, **SCORED, by="g")
    other.load_state_dict(Evaluator().state_dict())
    with pytest.raises(InputError, match="no rows"):
        other.result()


NOON = datetime.datetime(2026, 10, 25, 12)


@pytest.mark.parametrize(
    "keys",
    [
        [0.5, 2.0],
        [2**70, 3],
        [b"a", b""],
        [Decimal("1.10"), Decimal(2)],
        [uuid.UUID(int=1), uuid.UUID(int=2)],
        [NOON.date(), None],
        [NOON.time(), None],
        [NOON, None],
        [NOON.replace(tzinfo=zoneinfo.ZoneInfo("Europe/Oslo")), None],
        [NOON - NOON.replace(hour=13), None],
        np.array([1, 2], "M8[ns]"),
        np.array([1, 2], "m8[ns]"),
        pd.Series(pd.date_range("2026", periods=2, tz="Asia/Tokyo")),
        pd.Series(pd.period_range("2026", periods=2, freq="M")),
        pd.Series(pd.cut([1, 5], [0, 2, 9])),
    ],
    ids=lambda keys: type(keys[0]).__name__,
)
def test_a_state_dict_keeps_group_keys(keys):
    evaluator, restored = Evaluator(), Evaluator()
    evaluator.update(y_true=[0, 1], y_pred=[0, 0], by=keys)
    restored.load_state_dict(json.loads(json.dumps(evaluator.state_dict())))
    for own in evaluator, restored:
        own.update(y_true=[0, 1], y_pred=[1, 1], by=keys)
    assert restored.result().to_json() == evaluator.result().to_json()
    assert restored.result().groups.by == evaluator.result().groups.by


def test_a_state_dict_that_does_not_suit_changes_nothing():
    evaluator = Evaluator(["f1"])
    evaluator.update(y_true=[1], y_pred=[1])
    for state, problem in [
        (Evaluator(["mcc"]).state_dict(), "metrics differs"),
        ({"weight": 1}, "is not what"),
        (None, "is not what"),
        (evaluator.state_dict() | {"format": 99}, "newer quickscore"),
    ]:
        with pytest.raises(ValueError, match=problem):
            evaluator.load_state_dict(state)
    assert evaluator.result().rows == 1


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("goal", [{}, {"min_precision": 0.9}, {"fp_cost": 1, "fn_cost": 3}])
def test_the_best_threshold_of_any_source(goal, weighted, tmp_path):
    weights, roles = (TABLE["w"], SCORED | {"sample_weight": "w"}) if weighted else (None, SCORED)
    expected = best_threshold(TABLE["y"], TABLE["p"], sample_weight=weights, **goal)
    pd.DataFrame(TABLE).to_csv(tmp_path / "rows.csv", sep=";", index=False)
    evaluator = Evaluator(memory_limit=1)
    for batch in cases.parts(TABLE, 9000):
        evaluator.update(batch, **roles, by="g")
    before = evaluator.result().to_dict()
    for found in [
        best_threshold(y_true=TABLE["y"], y_score=TABLE["p"], sample_weight=weights, **goal),
        best_threshold(TABLE["y"], y_score=TABLE["p"], sample_weight=weights, **goal),
        best_threshold(TABLE, **roles, **goal),
        best_threshold(tmp_path / "rows.csv", **roles, separator=";", memory_limit=1, **goal),
        best_threshold(evaluator, **goal),
    ]:
        assert found.threshold == expected.threshold
        assert found.metrics == pytest.approx(expected.metrics, rel=1e-12, abs=1e-9)
    assert evaluator.result().to_dict() == before


def test_an_evaluator_must_hold_scores_and_keeps_its_options():
    counted, ranked = Evaluator(["f1"]), Evaluator(["ks"], positive_when="low")
    for evaluator in counted, ranked:
        evaluator.update(y_true=[1, 0], y_score=[0.2, 0.6])
    assert best_threshold(ranked).threshold == 0.4
    with pytest.raises(InputError, match="ranking metric"):
        best_threshold(counted)
    with pytest.raises(InputError, match="pos_label cannot be given"):
        best_threshold(ranked, pos_label=0)


def test_the_best_threshold_of_masks():
    given = {"y_true": [[0, 1], [9, 1]], "y_score": [[0.2, 0.6], [0.5, 0.7]]}
    cutoff = best_threshold(**given, task="classification", ignore=9)
    assert cutoff.threshold == 0.4
    assert evaluate(**given, task="classification", ignore=9, threshold=cutoff.threshold)["f1"] == 1


def test_half_floats_are_cut_and_added_up_in_their_own_precision():
    scores = np.array([0.3, 0.9], np.float16)
    assert scores[0].item() > 0.3
    assert evaluate(y_true=[0, 1], y_score=scores, threshold=0.3)["fp"] == 0
    labels = evaluate(y_true=[[0, 1]], y_score=scores[None], threshold=0.3, task="multilabel")
    assert labels["accuracy"] == 1
    table = cases.multiclass(100)
    assert qs.roc_auc_score(table["y"], table["p"].astype(np.float16), multi_class="ovr") > 0.5
