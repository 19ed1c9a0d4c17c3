"""Logits, raw scores, and scores where low means positive."""

import math
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import quickscore as qs
from batch import cases
from quickscore import InputError, best_threshold, compare, evaluate

BAD, POINTS = [1, 1, 0, 1, 0, 0], [410, 480, 520, 560, 640, 700]
ALL = {"tables": ["gains", "calibration"], "confidence": 0.9, "resamples": 40}


def softmax(logits):
    powers = np.exp(logits - logits.max(1, keepdims=True))
    return powers / powers.sum(1, keepdims=True)


def figures(report):
    return {key: report.to_dict()[key] for key in ("metrics", "intervals")}


@pytest.mark.parametrize("columns", [1, 2, 3, 70])
@pytest.mark.parametrize("weighted", [False, True])
def test_logits_give_the_results_of_their_probabilities(columns, weighted):
    random = np.random.default_rng(columns)
    truth = np.arange(350) % max(columns, 2)
    logits = random.normal(size=(350, columns)) + random.normal(0, 5, (350, 1)) * (columns > 1)
    shares = softmax(logits) if columns > 1 else 1 / (1 + np.exp(-logits))
    options = {"y_true": truth, "confidence": 0.9, "resamples": 40}
    options |= {"sample_weight": random.random(350)} if weighted else {}
    options |= {"threshold": 0.3} if columns < 3 else {}
    found = evaluate(y_score=logits, score_type="logit", **options)
    cases.assert_alike(figures(found), figures(evaluate(y_score=shares, **options)))


def test_saturated_logits_keep_their_order_and_their_loss():
    report = evaluate(y_true=[0, 1, 1], y_score=[50.0, 60.0, -800.0], score_type="logit")
    assert (report["roc_auc"], report["tp"], report["log_loss"]) == (0.5, 1, pytest.approx(850 / 3))
    logits = [[90, 0, 0], [80, 0, 0], [0, 0, 900]]
    report = evaluate(y_true=[0, 1, 2], y_score=logits, score_type="logit")
    assert (report["roc_auc_macro"], report["log_loss"]) == (1, pytest.approx(80 / 3))


@pytest.mark.parametrize("score_type", ["logit", "raw"])
def test_two_columns_are_ranked_by_their_difference(score_type):
    given = {"y_true": [0, 0, 1, 1], "y_score": [[6, 4], [3, 2], [-3, -1], [-1, 3.0]]}
    report = evaluate(**given, score_type=score_type)
    assert (report["roc_auc"], report["accuracy"]) == (1, 1)
    assert ("log_loss" in report) == (score_type == "logit")
    with pytest.raises(InputError, match=r"add up to 10 at row 0.*score_type"):
        evaluate(**given)


def test_raw_scores_are_never_probabilities():
    report = evaluate(y_true=[0, 1], y_score=[0.2, 0.7], score_type="raw")
    assert list(report) == ["roc_auc", "average_precision", "positive_rate", "mean_score"]
    scores = [[3, 1, 2], [9, 8, 7], [0, 0, 1]]
    report = evaluate(y_true=[0, 1, 2], y_score=scores, score_type="raw")
    assert (report["accuracy"], report["roc_auc_macro"]) == (2 / 3, 0.5)


@pytest.mark.parametrize("dtype", ["u2", "i8", "f4"])
def test_low_scores_mean_positive(dtype):
    given = {"y_true": BAD, "y_score": np.array(POINTS, dtype), "positive_when": "low"}
    report = evaluate(**given, threshold=520, tables=["gains"], bins=2)
    assert (report["roc_auc"], report["tp"], report["fp"]) == (pytest.approx(8 / 9), 2, 0)
    assert evaluate(**given, threshold=520.5)["fp"] == 1
    assert report.table("gains")["highest_score"] == [520, 700]
    assert "positive when score < 520" in str(report)
    assert report.plot("threshold").lines[0].get_xdata()[0] == 410
    cutoff = best_threshold(**given, fp_cost=1, fn_cost=5)
    assert (cutoff.threshold, cutoff.tp, cutoff.fp) == (600, 3, 1)
    assert "score < 600" in str(cutoff)
    assert (
        best_threshold(**given | {"y_true": BAD[::-1]}, fp_cost=9, fn_cost=1).threshold == -math.inf
    )


def test_a_low_probability_is_that_of_the_negative_class():
    table = cases.binary(400) | {
        "p": np.random.default_rng(0).integers(512, size=400) / 512 + 2**-10
    }
    options = {"y_true": table["y"], "metrics": ["f1", "roc_auc", "log_loss", "ece"], **ALL}
    high = evaluate(y_score=table["p"], **options)
    low = evaluate(y_score=1 - table["p"], positive_when="low", **options)
    cases.assert_alike(figures(low), figures(high))
    for name in "mean_probability", "positive_rate":
        assert low.table("calibration")[name] == pytest.approx(
            high.table("calibration")[name][::-1]
        )


def test_each_model_has_its_own_direction_and_type():
    table = cases.binary(300)
    models = {"p": table["p"], "points": 900 - 600 * table["p"].round(3), "z": table["p"] - 0.5}
    models["p"] = table["p"].round(3)
    found = compare(
        y_true=table["y"],
        y_score=models,
        positive_when={"points": "low"},
        score_type={"z": "logit"},
        metrics=["roc_auc"],
    )
    assert (found.differences[0].difference, found.differences[0].p_value) == (0, 1)
    assert "for points, low scores mean positive" in str(found)
    with pytest.raises(InputError, match=r"no model 'point'. Did you mean 'points'"):
        compare(y_true=table["y"], y_score=models, positive_when={"point": "low"})


@pytest.mark.parametrize("weights", [None, [0.001] * 120])
def test_scores_that_run_backwards_beyond_doubt(weights):
    given = {"y_true": BAD * 20, "y_score": POINTS * 20, "sample_weight": weights}
    assert "positive_when" in evaluate(**given).notes[-1]
    with pytest.raises(InputError, match="positive_when"):
        best_threshold(**given)
    assert best_threshold(**given, positive_when="high").recall == 1
    assert not any("positive_when" in note for note in evaluate(y_true=BAD, y_score=POINTS).notes)


def test_a_cutoff_on_logits_is_a_probability():
    given = {"y_true": [0, 0, 1, 1], "score_type": "logit"}
    cutoff = best_threshold(y_score=[-1.0, 1.0, 3.0, 4.0], **given)
    assert cutoff.threshold == pytest.approx(1 / (1 + math.exp(-2)))
    assert evaluate(y_score=[-1.0, 1.0, 3.0, 4.0], threshold=cutoff.threshold, **given)["f1"] == 1
    with pytest.raises(InputError, match='score_type="raw"'):
        best_threshold(y_score=[50.0, 60.0, 70.0, 80.0], **given)


def test_the_confidence_in_the_predicted_class_is_refused():
    given = {"y_true": [0, 1, 0, 1], "y_pred": [0, 1, 1, 0], "y_score": [0.9, 0.8, 0.6, 0.55]}
    with pytest.raises(InputError, match="looks like the confidence"):
        evaluate(**given)
    assert evaluate(**given, positive_when="high")["roc_auc"] == 0.25
    assert evaluate(**given | {"y_pred": [1, 1, 0, 0]})["roc_auc"] == 0.25


@pytest.mark.parametrize("kind", [(3, 2), (38, 9), (38, 18), (38, 30)])
def test_a_decimal_is_the_nearest_float(kind):
    decimals = [Decimal(number) / 100 for number in range(101)]
    column = pa.array(decimals, pa.decimal128(*kind))
    for form in column, pl.Series(column), pd.Series(column, dtype=pd.ArrowDtype(column.type)):
        assert qs.max_error(form, list(map(float, decimals))) == 0
        assert evaluate(y_true=[1] * 101, y_score=form, threshold=0.7)["tp"] == 30


@pytest.mark.parametrize("light", range(8))
@pytest.mark.parametrize("goal", ["f1", "youden", "mcc", "accuracy"])
def test_a_negligible_weight_does_not_hide_the_best_cutoff(light, goal):
    weights = np.where(np.arange(8) == light, 1e-17, 1)
    truth, scores = [1] * 4 + [0] * 4, np.arange(8, 0, -1)
    assert best_threshold(truth, scores, sample_weight=weights, maximize=goal)[goal] == 1


@pytest.mark.parametrize("limit", [{"max_fpr": 1 - 0.9}, {"min_precision": 0.75 + 1e-16}])
def test_a_limit_is_met_though_its_arithmetic_rounded(limit):
    cutoff = best_threshold([1, 0, 1, 1] + [0] * 9, np.linspace(0.95, 0.05, 13), **limit)
    assert (cutoff.tp, cutoff.fp) == (3, 1)


def test_swapped_columns_and_one_heavy_row_do_not_hide_a_backwards_model():
    y = np.arange(2000) % 2
    p = np.random.default_rng(0).random(2000) * 0.6 + 0.4 * (1 - y)
    with pytest.raises(qs.InputError, match="which class each column is for"):
        qs.best_threshold(y, np.c_[1 - p, p])
    with pytest.raises(qs.InputError, match="positive_when"):
        qs.best_threshold(y, p, sample_weight=np.r_[100.0, np.ones(1999)])
