"""What lies beside an ignored label is never read, and never counts."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import quickscore as qs

NAN = np.nan
TAGS = {"task": "multilabel", "ignore": -1}


@pytest.mark.parametrize("missing", ["raise", "drop"])
@pytest.mark.parametrize(
    "given",
    [
        {"y_score": pl.Series([None, 0.1, 0.2, 0.7])},
        {"y_score": np.array([NAN, 0.1, 0.2, 0.7])},
        {"y_pred": [None, 0, 0, 1]},
        {"y_pred": [1, 0, 0, 1], "sample_weight": [None, 1, 1, 1]},
        {"y_pred": [1, 0, 0, 1], "cluster": [None, "a", "b", "c"], "confidence": 0.9},
    ],
)
def test_a_gap_in_an_ignored_row_is_no_gap(given, missing):
    report = qs.evaluate(y_true=[9, 0, 1, 1], **given, ignore=9, missing=missing)
    assert (report["accuracy"], report.rows, report.ignored, report.dropped) == (2 / 3, 3, 1, 0)


def test_a_gap_in_another_row_is_still_named():
    with pytest.raises(ValueError, match="row 2"):
        qs.evaluate(y_true=[9, 0, 1, 1], y_pred=[None, 0, None, 1], ignore=9)


@pytest.mark.parametrize("missing", ["raise", "drop"])
@pytest.mark.parametrize("form", ["matrix", "frames", "columns"])
def test_a_gap_under_an_ignored_label_keeps_its_row(form, missing):
    truth, scores = {"a": [1, 0, 1], "b": [-1, 1, 0]}, {"b": [NAN, 0.8, 0.1], "a": [0.1, 0.2, 0.7]}
    if form == "columns":
        scores["b"] = pl.Series([None, 0.8, 0.1])
    else:
        truth, scores = pd.DataFrame(truth), pd.DataFrame(scores)
    if form == "matrix":
        truth, scores = truth.to_numpy(), scores[["a", "b"]].to_numpy()
    report = qs.evaluate(y_true=truth, y_score=scores, **TAGS, missing=missing)
    assert (report["f1_micro"], report.rows) == (0.8, 3)


def test_a_row_whose_labels_are_all_ignored_does_not_count():
    names = ["accuracy", "f1_samples", "hamming_loss", "roc_auc_micro", "coverage_error"]
    truth, scores = np.array([[1, 0], [1, 0]]), np.array([[0.9, 0.2], [0.3, 0.6]])
    padded = np.insert(truth, [0, 1], -1, 0), np.insert(scores, [0, 1], NAN, 0)
    report = qs.evaluate(y_true=padded[0], y_score=padded[1], metrics=names, **TAGS)
    assert (
        report.metrics == qs.evaluate(y_true=truth, y_score=scores, metrics=names, **TAGS).metrics
    )
    assert (report["accuracy"], report.rows, report.ignored) == (0.5, 2, 4)
    with pytest.raises(ValueError, match="no rows"):
        qs.evaluate(y_true=[[-1, -1]], y_pred=[[0, 1]], **TAGS)


def test_a_stream_must_say_that_its_classes_come_first():
    truth = np.arange(56).reshape(8, 7) % 3
    scores = np.moveaxis(np.eye(3)[truth], -1, 0)
    with pytest.raises(ValueError, match="class_axis=0"):
        qs.Evaluator(task="classification").update(y_true=truth, y_score=scores)
    evaluator = qs.Evaluator(["accuracy"], task="classification", class_axis=0)
    for rows in slice(5), slice(5, 8):
        evaluator.update(y_true=truth[rows], y_score=scores[:, rows])
    assert evaluator.result()["accuracy"] == 1


def test_a_good_batch_does_not_excuse_a_later_shape():
    masks, evaluator = np.arange(10).reshape(2, 5) % 3, qs.Evaluator(task="classification")
    evaluator.update(y_true=masks, y_pred=masks)
    for truth, guessed in (masks[:1], masks[0]), (masks, masks[None]):
        with pytest.raises(ValueError, match="rows"):
            evaluator.update(y_true=truth, y_pred=guessed)
    flags = np.array([0, 1, 1])
    qs.evaluate(y_true=flags[:, None], y_pred=flags[:, None], task="multilabel")
    with pytest.raises(ValueError, match="a column for each label"):
        qs.evaluate(y_true=flags, y_pred=flags, task="multilabel")


def test_repeated_mistakes_take_no_more_memory():
    evaluator, truth = qs.Evaluator(["accuracy"]), np.arange(4000) % 2000
    for _ in range(200):
        evaluator.update(y_true=truth, y_pred=(truth + 1) % 2000)
    assert len(pickle.dumps(evaluator)) < 2**21
    assert evaluator.result().confusion_matrix[0, 1] == 400


def test_no_average_covers_the_ignored_label():
    given = {"y_true": [0, 1, 1], "ignore": 0, "metrics": ["f1_macro", "iou_macro"]}
    for guesses in {"y_pred": [0, 0, 1]}, {"y_score": [0.1, 0.1, 0.8]}:
        assert qs.evaluate(**given, **guesses).metrics == {"f1_macro": 2 / 3, "iou_macro": 0.5}
    assert qs.evaluate(y_true=[[1, -1], [0, -1]], y_pred=[[1, 0], [0, 0]], **TAGS)["f1_macro"] == 1
    with pytest.raises(ValueError, match="pool the scores for the ignored label"):
        qs.evaluate(y_true=[0, 1, 2], y_score=np.eye(3), ignore=0, metrics=["roc_auc_micro"])
    with pytest.raises(ValueError, match="ignore must be"):
        qs.evaluate(y_true=[0, 1], y_pred=[0, 1], ignore=NAN)


@pytest.mark.parametrize("truth", [[[0, 1], [2, 1]], [[0, 1], [2]]])
def test_lists_that_pandas_holds_as_arrays_of_arrays(truth):
    frame = pl.DataFrame({"y": truth, "s": [np.eye(3)[row].tolist() for row in truth]}).to_pandas()
    assert qs.evaluate(frame, y_true="y", y_score="s", task="classification")["accuracy"] == 1


def test_a_masked_element_is_dropped_by_itself():
    masks = np.ma.masked_equal([[0, 1], [9, 1]], 9)
    report = qs.evaluate(y_true=masks, y_pred=masks.data, task="classification", missing="drop")
    assert (report.rows, report.dropped) == (3, 1)
