"""Inputs that are easy to score wrongly without noticing."""

import numpy as np
import pandas as pd
import pytest
import quickscore as qs


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_integers_too_large_for_floats_keep_their_spread(dtype):
    truth, predicted = (
        dtype(2**60) + np.array(values, dtype) for values in ([0, 200, 400], [100, 200, 400])
    )
    assert qs.r2_score(truth, predicted) == qs.d2_tweedie_score(truth, predicted) == 0.875
    assert qs.explained_variance_score(truth, predicted) == pytest.approx(11 / 12, rel=1e-15)
    assert qs.d2_absolute_error_score(truth, predicted) == 0.75
    assert qs.max_error(truth, np.full(3, 2.0**60)) == 400
    report = qs.evaluate(y_true=truth, y_pred=predicted, by=[1, 1, 1], task="regression")
    assert report["r2"] == report.groups.metrics["r2"][0] == 0.875


def test_labels_that_look_alike_stay_apart_and_are_pointed_out():
    report = qs.evaluate(y_true=["Cat", "dog", "bird"], y_pred=["cat", "dog", "bird"])
    assert report["accuracy"] == 2 / 3
    assert any("'Cat', 'cat'" in note for note in report.notes)
    assert qs.evaluate(y_true=["cat", "dog", "bird"], y_pred=["cat", "dog", "bird"]).notes == []


def test_a_pandas_column_of_lists_is_a_matrix_of_scores():
    table = pd.DataFrame({"y": [0, 1, 2], "p": [[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.5, 0.1, 0.4]]})
    assert qs.evaluate(table, y_true="y", y_score="p")["accuracy"] == 2 / 3


def test_dask_columns_in_a_dict_are_scored_but_an_evaluator_refuses_them():
    array = pytest.importorskip("dask.array").from_array
    table = {"y": array(np.array([0, 1, 0, 1]), 2), "p": array(np.array([0.1, 0.3, 0.5, 0.9]), 3)}
    assert qs.evaluate(table, y_true="y", y_score="p")["roc_auc"] == 0.75
    with pytest.raises(TypeError, match="is on Dask"):
        qs.Evaluator().update(table, y_true="y", y_score="p")


def test_a_bad_score_is_blamed_on_its_own_column_whatever_the_order():
    evaluator = qs.Evaluator()
    evaluator.update(y_true=["a"], y_score={"a": [0.5], "b": [0.3], "c": [0.2]})
    with pytest.raises(ValueError, match=r"y_score\['c'\] has NaN"):
        evaluator.update(y_true=["a"], y_score={"c": [np.nan], "b": [0.3], "a": [0.2]})


@pytest.mark.parametrize("first", ["y_true", "y_score", "sample_weight"])
def test_the_first_bad_row_of_any_column_is_named(first):
    columns = {name: np.array([0, 1, 0, np.nan]) for name in ("y_true", "y_score", "sample_weight")}
    columns[first][1] = np.nan
    with pytest.raises(ValueError, match=f"^{first} has .* at row 1"):
        qs.evaluate(**columns)


@pytest.mark.parametrize(
    ("metric", "truth", "predicted"),
    [
        ("tpr", [0, 0, 1], [0, 2, 1]),
        ("fpr", [0, 0, 0], [0, 1, 2]),
        ("specificity", [0, 0, 0], [0, 1, 2]),
    ],
)
def test_a_class_that_counts_as_zero_gets_a_note(metric, truth, predicted):
    report = qs.evaluate(y_true=truth, y_pred=predicted, metrics=[f"{metric}_macro"])
    assert any(f"{metric} counts as 0" in note for note in report.notes)


def test_an_update_takes_the_options_for_text(tmp_path):
    (tmp_path / "rows.csv").write_text("prix;prévu\n1,234;1,234\n", encoding="latin-1")
    evaluator = qs.Evaluator(["mae"])
    evaluator.update(
        tmp_path / "rows.csv", y_true="prix", y_pred="prévu", encoding="latin-1", decimal=","
    )
    evaluator.update(y_true=[1.5], y_pred=[2.5])
    assert evaluator.result()["mae"] == 0.5
