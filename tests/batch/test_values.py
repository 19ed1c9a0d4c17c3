"""Cutoffs, labels, dtypes and extremes."""

import math

import numpy as np
import pytest
import quickscore as qs
from quickscore import Evaluator, evaluate

from . import cases
from .cases import close


def positives(scores, threshold):
    return evaluate(y_true=np.ones(len(scores), int), y_score=scores, threshold=threshold)["tp"]


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f4"])
@pytest.mark.parametrize("threshold", [0.1, 0.3, 0.7])
def test_threshold_is_strict_and_rounded_to_the_scores(dtype, threshold):
    at = np.dtype(dtype).type(threshold)
    scores = np.array([np.nextafter(at, at - 1), at, np.nextafter(at, at + 1)], dtype)
    assert positives(scores, threshold) == 1


@pytest.mark.parametrize(
    ("scores", "threshold", "expected"),
    [
        (np.array([2**53, 2**53 + 1, 2**53 + 2]), 2**53 + 1, 1),
        (np.array([2**64 - 2, 2**64 - 1], "u8"), 2**64 - 2, 1),
        (np.array([-2, -1, 0]), -1.5, 2),
        (np.array([0, 255], "u1"), -0.5, 2),
        (np.array([0, 255], "u1"), math.inf, 0),
        (np.array([0, 9], "f2"), 1e300, 0),
        (np.array([0, 9], "f4"), -math.inf, 2),
        (np.array([-0.0, 0.0]), -0.0, 0),
        (np.array([True, False]), None, 1),
    ],
)
def test_threshold_at_the_edges(scores, threshold, expected):
    assert positives(scores, threshold) == expected


def test_logits_leave_out_what_needs_a_cutoff_or_a_probability():
    evaluator = Evaluator()
    evaluator.update(y_true=[0, 1], y_score=[0.2, 0.7])
    assert "f1" in evaluator.result()
    evaluator.update(y_true=[0, 1], y_score=[-3.0, 2.0])
    evaluator.update(y_true=[0, 1], y_score=[0.2, 0.7])
    report = evaluator.result()
    assert list(report) == ["roc_auc", "average_precision", "positive_rate", "mean_score"]
    assert report["roc_auc"] == report["average_precision"] == 1
    assert report.threshold is None
    with pytest.raises(KeyError, match="Set a threshold"):
        report["f1"]
    report = evaluate(y_true=[0, 1, 1], y_score=[-3.0, 2.0, 0.0], threshold=0)
    assert (report["recall"], "log_loss" in report) == (0.5, False)


def test_class_logits_leave_out_the_losses():
    report = evaluate(y_true=[0, 1, 2], y_score=np.eye(3) * 4 - 1)
    assert (report["accuracy"], "log_loss" in report) == (1, False)
    assert math.isnan(report["roc_auc_macro"])
    assert "score_type" in report.notes[-1]


@pytest.mark.parametrize("metric", ["f1", "roc_auc", "log_loss"])
@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_bad_score_is_found_even_after_a_logit(metric, bad):
    scores = np.full(30_000, 5.0)
    scores[25_000] = bad
    with pytest.raises(ValueError, match=r"y_score has .* at row 25000"):
        evaluate(y_true=np.arange(30_000) % 2, y_score=scores, metrics=[metric], memory_limit=1)


@pytest.mark.parametrize(
    ("labels", "pos_label"),
    [
        (("ham", "spam"), "spam"),
        (("spam", "ham"), "ham"),
        ((1, 0), 0),
        ((2, 7), 7),
        ((-1, 1), None),
        ((False, True), None),
        ((0.0, 1.0), None),
        (("No", "Yes"), None),
    ],
)
def test_the_positive_label(labels, pos_label):
    table = cases.binary(200)
    y, guess = (np.array(labels)[codes] for codes in (table["y"], (table["p"] > 0.5) * 1))
    expected = evaluate(table, y_true="y", y_score="p").metrics
    assert evaluate(y_true=y, y_score=table["p"], pos_label=pos_label).metrics == expected
    assert (
        evaluate(y_true=y, y_pred=guess, pos_label=pos_label, metrics=["f1"])["f1"]
        == expected["f1"]
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y_true": ["a", "b", "a"]}, "say which is positive"),
        ({"y_true": ["a", "b", "a"], "pos_label": "c"}, "pos_label is 'c'"),
        ({"y_true": [0, 1, 2]}, "2 at row 2: that is a third label"),
        ({"y_true": [0, 1]}, "has 3 rows, but y_true has 2"),
        ({"y_true": [0, 1, 0.5]}, "0.5 at row 2"),
        ({"sample_weight": [1, -1, 1]}, "-1 at row 1"),
        ({"sample_weight": [1, math.inf, 1]}, "inf at row 1"),
        ({"sample_weight": [0, 0, 0]}, "zero in every row"),
        ({"sample_weight": [1e308] * 3}, "more than a float can hold"),
        ({"cluster": ["a", None, "b"], "confidence": 0.9}, "missing value at row 1"),
        ({"by": np.array([{1}, {2}, {3}])}, "cannot name a group"),
        ({"metrics": ["roc_acu"]}, "Did you mean 'roc_auc'"),
        ({"metrics": ["f1", "rmse"]}, "not for classification"),
        ({"threshold": math.nan}, "threshold must be a number"),
        ({"threshold": 10**400}, "threshold must be a number"),
        ({"memory_limit": "lots"}, "512MiB"),
        ({"spill_dir": 3}, "path of a folder"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        evaluate(**{"y_true": [0, 1, 0], "y_score": [0.1, 0.2, 0.3]} | arguments)


def test_incomplete_rows_can_be_dropped():
    report = evaluate(y_true=[0, 1, None, 1], y_score=[0.1, 0.9, 0.5, math.nan], missing="drop")
    assert (report.rows, report.dropped, report["roc_auc"]) == (2, 2, 1)


@pytest.mark.parametrize("memory_limit", [1, "1GiB"])
@pytest.mark.parametrize(
    "dtypes", [("f4", "f8"), ("f8", "f2"), ("u1", "f2", "i8"), ("u8", "i1"), ("?", ">f4", "i4")]
)
def test_score_dtypes_may_differ_between_batches(dtypes, memory_limit):
    table = cases.binary(18_000)
    batches = [(3 * table["p"]).astype(dtype) for dtype in dtypes]
    evaluator = Evaluator(["roc_auc"], memory_limit=memory_limit)
    for scores in batches:
        evaluator.update(y_true=table["y"], y_score=scores)
    y, scores = np.tile(table["y"], len(batches)), np.concatenate(batches, dtype=float)
    assert evaluator.result()["roc_auc"] == qs.roc_auc_score(y, scores)


def test_huge_integer_scores_are_ranked_exactly_and_never_rounded():
    evaluator = Evaluator(["roc_auc"], memory_limit=1)
    evaluator.update(y_true=np.arange(40_000) >= 20_000, y_score=2**62 + np.arange(40_000))
    with pytest.raises(ValueError, match="no dtype holds both"):
        evaluator.update(y_true=[True], y_score=[0.5])
    assert evaluator.result()["roc_auc"] == 1


@pytest.mark.parametrize("by", [None, [0, 0, 0, 0]])
@pytest.mark.parametrize("scale", [1e-200, 1e-160, 1e-140, 1e150, 1e154, 1e200])
def test_extreme_errors_give_the_right_value_or_the_reason(scale, by):
    y, guess = np.array([[1, 2, 4, 8], [1.5, 2, 3, 7]]) * scale
    report = evaluate(y_true=y, y_pred=guess, by=by)
    expected = cases.reference({"y": y, "guess": guess, "p": None}, report, weighted=False)
    expected["mape"] = (0.5 + 0.25 + 0.125) / 4
    for result in (report.to_dict(), *report.to_dict()["groups"]):
        for name, value in result["metrics"].items():
            if math.isnan(value):
                assert not 1e-140 <= scale <= 1e150
                assert any(note.startswith(name) and "to square" in note for note in report.notes)
            else:
                assert value == close(expected[name])


def test_a_row_without_weight_has_no_say():
    report = evaluate(y_true=[1, 2, 1e200], y_pred=[1.5, 2, 0], sample_weight=[1, 1, 0])
    assert report.metrics == close(evaluate(y_true=[1, 2], y_pred=[1.5, 2]).metrics)


@pytest.mark.parametrize("memory_limit", [1, "1GiB"])
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_scale_of_the_weights_does_not_matter(scale, memory_limit):
    table = cases.binary(20_000)
    names = ["roc_auc", "average_precision", "ks", "mcc", "kappa", "f1", "brier", "ece"]
    roles = {"y_true": "y", "y_score": "p", "sample_weight": "w", "by": "g", "metrics": names}
    scaled = evaluate(table | {"w": table["w"] * scale}, **roles, memory_limit=memory_limit)
    cases.assert_alike(scaled.to_dict(), evaluate(table, **roles).to_dict())


def test_perfect_predictions_and_a_constant_truth():
    assert evaluate(y_true=[1.0, 2.0], y_pred=[1.0, 2.0])["rmse"] == 0
    report = evaluate(y_true=[0.1] * 3, y_pred=[0.1, 0.2, 0.3])
    assert math.isnan(report["r2"])
    assert "the truth is constant" in report.notes[0]


@pytest.mark.parametrize("name", [int, "class {}".format])
def test_later_batches_bring_new_classes(name):
    random, evaluator, batches = np.random.default_rng(0), Evaluator(), []
    for classes in (1, 2, 5, 39, 45, 90, 3):
        batches.append([list(map(name, row)) for row in random.integers(classes, size=(2, 300))])
        evaluator.update(y_true=batches[-1][0], y_pred=batches[-1][1])
        if len(batches) > 2:
            y, guess = np.concatenate(batches, 1)
            report = evaluator.result()
            expected = cases.reference({"y": y, "guess": guess, "p": None}, report, False)
            assert report.metrics == close(expected)
            if len(report.labels) <= 40:
                assert np.array_equal(report.drawable.matrix, qs.confusion_matrix(y, guess))
    assert report.drawable.matrix is None


def test_score_columns_follow_their_labels():
    table, names = cases.multiclass(300), np.array(["owl", "cat", "dog"])
    y, p = names[table["y"]], table["p"]
    expected = evaluate(y_true=y, y_score=p[:, np.argsort(names)]).metrics
    assert evaluate(y_true=y, y_score=p, labels=names).metrics == close(expected)
    assert evaluate(y_true=y, y_score=dict(zip(names, p.T, strict=True))).metrics == close(expected)


def test_a_late_fraction_shows_that_the_task_is_regression():
    y = np.r_[np.arange(20_000.0) % 3, 0.5]
    assert evaluate(y_true=y, y_pred=np.ones(len(y), int), memory_limit=1).task == "regression"


def test_identifiers_are_refused_as_labels():
    with pytest.raises(ValueError, match="more than 250,000 classes"):
        evaluate(y_true=np.arange(300_000), y_pred=np.arange(300_000))
