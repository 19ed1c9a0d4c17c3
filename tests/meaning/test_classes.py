"""The positive class, the class of each column of scores, and `labels`."""

import itertools

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import quickscore as qs
from quickscore import Evaluator, InputError, evaluate

SIZES = ["small", "medium", "large"]
PERFECT = 0.1 + 0.7 * np.eye(3)
FRAMES = [pd.DataFrame, pl.DataFrame, pa.table]


def frame(make, names, scores=PERFECT):
    return make(dict(zip(names, scores.T, strict=True)))


@pytest.mark.parametrize(
    ("classes", "positive"),
    [
        (["ham", "spam"], "spam"),
        (["no", "Yes"], "Yes"),
        ([1, 2], 1),
        ([3, 10], 10),
        (["f", "t"], "t"),
    ],
)
def test_the_order_of_columns_never_chooses_the_positive_class(classes, positive):
    truth, first = [classes[0], classes[1], classes[1]], np.array([0.9, 0.2, 0.7])
    scores = dict(zip(classes, [first, 1 - first], strict=True))
    reports = [
        evaluate(y_true=truth, **given).to_json()
        for order in (classes, classes[::-1])
        for given in (
            {"y_score": {label: scores[label] for label in order}},
            {"y_score": pd.DataFrame(scores)[order]},
            {"y_score": np.stack([scores[label] for label in order], 1), "labels": order},
        )
    ]
    assert len(set(reports)) == 1
    assert f"positive class: {positive};" in str(evaluate(y_true=truth, y_score=scores))


def test_tied_columns_predict_the_same_class_in_any_order():
    scores = {"a": [0.4, 0.2], "b": [0.4, 0.4], "c": [0.2, 0.4]}
    for order in itertools.permutations(scores):
        given = {label: scores[label] for label in order}
        assert evaluate(y_true=["a", "b"], y_score=given)["accuracy"] == 1


def test_a_model_does_not_beat_itself():
    random = np.random.default_rng(0)
    truth = random.choice(["ham", "spam"], 200, p=[0.8, 0.2])
    spam = 0.3 * (truth == "spam") + 0.7 * random.random(200)
    models = {"a": {"ham": 1 - spam, "spam": spam}, "b": {"spam": spam, "ham": 1 - spam}}
    found = qs.compare(y_true=truth, y_score=models, resamples=50)
    assert {(row.difference, row.p_value) for row in found.differences} == {(0, 1)}


@pytest.mark.parametrize("make", FRAMES)
def test_a_frame_names_its_classes(make):
    assert evaluate(y_true=SIZES, y_score=frame(make, SIZES))["accuracy"] == 1
    assert evaluate(y_true=[7, 2, 5], y_score=frame(make, ["7", "2", "5"]))["accuracy"] == 1
    evaluator = Evaluator(["accuracy"])
    evaluator.update(y_true=["small"], y_score=frame(make, SIZES, PERFECT[:1]))
    evaluator.update(y_true=["large"], y_score=frame(make, SIZES[::-1], PERFECT[:1]))
    assert evaluator.result()["accuracy"] == 1


@pytest.mark.parametrize(
    "names",
    [
        ["p_small", "p_medium", "p_large"],
        ["Small", "Medium", "Large"],
        ["pSmall", "pMedium", "pLarge"],
    ],
)
def test_names_that_contradict_the_sorted_order_are_refused(names):
    with pytest.raises(InputError, match="where that for 'large' belongs"):
        evaluate(y_true=SIZES, y_score=frame(pd.DataFrame, names))
    assert evaluate(y_true=SIZES, y_score=frame(pd.DataFrame, names), labels=SIZES)["accuracy"] == 1


@pytest.mark.parametrize(
    "names", [["V1", "V2", "V3"], [0, 1, 2], ["column_0", "column_1", "column_2"]]
)
@pytest.mark.parametrize("truth", [[0, 1, 2], [1, 2, 3], ["a", "b", "c"]])
def test_other_names_leave_the_columns_in_sorted_order(names, truth):
    assert evaluate(y_true=truth, y_score=frame(pd.DataFrame, names))["accuracy"] == 1


def test_the_labels_of_all_rows_name_the_columns(tmp_path):
    truth = np.repeat([1, 2, 3], 20_000)
    scores = PERFECT[truth - 1]
    assert evaluate(y_true=truth, y_score=scores, memory_limit=1)["accuracy"] == 1
    assert evaluate(y_true=da.from_array(truth, 15_000), y_score=scores)["accuracy"] == 1
    table = pl.DataFrame({"y": truth, "p": scores})
    for label in 1, 2, 3:
        table.filter(y=label).write_parquet(tmp_path / f"{label}.parquet")
    for data in tmp_path, table.lazy():
        assert evaluate(data, y_true="y", y_score="p", memory_limit=1)["accuracy"] == 1


@pytest.mark.parametrize("rows", [[0, 1, 2], [2]])
def test_a_stream_needs_numbered_classes_or_labels(rows):
    given = {"y_true": np.array(SIZES)[rows], "y_score": PERFECT[rows]}
    with pytest.raises(InputError, match=r"cannot be read twice.*labels="):
        Evaluator().update(**given)
    evaluator = Evaluator(labels=SIZES)
    evaluator.update(**given)
    assert evaluator.result()["accuracy"] == 1


def test_assumed_columns_are_pointed_out():
    report = evaluate(y_true=[0, 2], y_score=PERFECT[:2], metrics=["accuracy"])
    assert "no row has 1" in report.notes[0]


@pytest.mark.parametrize("labels", [["a", "b", "c"], ["c", "a"], ["a", "never"]])
@pytest.mark.parametrize("average", ["macro", "micro", "weighted"])
def test_labels_restrict_the_averages(labels, average):
    truth, predicted = list("aabbccc"), ["a", "junk", "b", "a", "c", "c", "b"]
    functions = {"precision": qs.precision_score, "recall": qs.recall_score, "f1": qs.f1_score}
    names = [f"{name}_{average}" for name in functions]
    report = evaluate(y_true=truth, y_pred=predicted, labels=labels, metrics=names, by=[0] * 7)
    for name, function in zip(names, functions.values(), strict=True):
        expected = function(truth, predicted, labels=labels, average=average, zero_division=0)
        assert report[name] == report.groups.metrics[name][0] == pytest.approx(expected)
    assert any("leave out" in note and "junk" in note for note in report.notes)


def test_labels_that_cannot_have_been_meant_to_meet():
    given = {"y_true": ["sad", "glad"], "y_pred": ["LABEL_0", "LABEL_1"]}
    with pytest.raises(InputError, match="none can be right"):
        evaluate(**given)
    assert evaluate(**given, labels=["sad", "glad"])["accuracy"] == 0
    assert "No predicted label" in evaluate(y_true=["a"], y_pred=["b"]).notes[0]


@pytest.mark.parametrize("weight", [1e-200, 0.1, 1 / 3, 7e200])
def test_specificity_does_not_depend_on_the_scale_of_the_weights(weight):
    random = np.random.default_rng(0)
    names = [f"{name}_{kind}" for name in ("specificity", "fpr") for kind in ("macro", "weighted")]
    for truth in [0] * 9, random.integers(4, size=9):
        given = {"y_true": truth, "y_pred": np.arange(9) % 4, "metrics": names}
        scaled = evaluate(**given, sample_weight=[weight] * 9)
        assert scaled.metrics == pytest.approx(evaluate(**given).metrics, abs=1e-15)


def test_light_classes_keep_their_true_negatives_beside_a_heavy_one():
    given = {"y_true": [0, 1, 2, 2], "y_pred": [0, 1, 0, 1], "sample_weight": [1e20, 1, 1, 1]}
    assert evaluate(**given, metrics=["fpr_macro"])["fpr_macro"] == pytest.approx(1 / 9)
    assert qs.multilabel_confusion_matrix(**given)[0, 0].tolist() == [2, 1]


def test_a_label_never_takes_a_column_that_is_named_for_another():
    with pytest.raises(InputError, match="'large' at row 2: there are scores only for"):
        evaluate(y_true=SIZES, y_score=frame(pd.DataFrame, [*SIZES[:2], "big"]))


@pytest.mark.parametrize("names", [["p_True", "p_False"], ["yes", "p_no"], ["p1", "p0"]])
def test_two_columns_named_the_other_way_round_are_refused(names):
    scores = pd.DataFrame([[0.2, 0.8], [0.9, 0.1]], columns=names)
    if "yes" not in names:
        with pytest.raises(InputError, match="where that for the negative belongs"):
            evaluate(y_true=[0, 1], y_score=scores)
    with pytest.raises(InputError, match=r"belongs|only for"):
        Evaluator().update(y_true=[False], y_score=scores[:1])


@pytest.mark.parametrize("labels", [[-1, 0, 1], ["A", "A+", "A-"]])
def test_labels_that_differ_only_in_a_sign_contradict_nothing(labels):
    scores = frame(pd.DataFrame, [f"p_{label}" for label in labels])
    assert evaluate(y_true=labels, y_score=scores, labels=labels)["accuracy"] == 1


def test_a_bare_matrix_is_refused_after_a_frame_as_it_is_before():
    evaluator = Evaluator(["accuracy"])
    evaluator.update(y_true=SIZES, y_score=frame(pd.DataFrame, SIZES))
    with pytest.raises(InputError, match="unlike before"):
        evaluator.update(y_true=SIZES, y_score=np.array(PERFECT))


def test_the_label_of_a_dropped_row_names_no_column():
    scores = np.array([*PERFECT, [np.nan] * 3])
    report = evaluate(y_true=["b", "c", "d", "a"], y_score=scores, missing="drop")
    assert (report.labels, report["accuracy"]) == (["b", "c", "d"], 1)


def test_a_key_of_scores_must_be_a_label():
    with pytest.raises(InputError, match="a class is a number or text"):
        evaluate(y_true=[0, 1], y_score={(0,): [0.9, 0.2], (1,): [0.1, 0.8]})
