"""Classes or amounts."""

import itertools
import math
import pickle
from decimal import Decimal

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from quickscore import Evaluator, InputError, compare, evaluate


def streamed(batches, **options):
    """By updates to a pickled evaluator, and by merging one evaluator for each batch."""
    updated, merged = Evaluator(**options), Evaluator(**options)
    for truth, predicted in batches:
        updated = pickle.loads(pickle.dumps(updated))
        updated.update(y_true=truth, y_pred=predicted)
        part = Evaluator(**options)
        part.update(y_true=truth, y_pred=predicted)
        merged.merge(part)
    assert merged.result().to_json() == updated.result().to_json()
    return updated.result()


@pytest.mark.parametrize(
    ("truth", "predicted", "task", "has_note"),
    [
        ([0.0, 1.0], [1.0, 1.0], "binary", False),
        ([True, False], [1.0, 0.0], "binary", False),
        ([1, 2, 3], [1, 2, 2], "multiclass", True),
        ([1, 2, 3], [1.0, 2.0, 2.0], "regression", True),
        ([1.0, 2.0, 3.0], [1, 2, 2], "regression", True),
        ([0, 1], [0.0, 0.5], "regression", False),
        (["1", "2", "3"], ["1", "2", "2"], "multiclass", False),
        ([Decimal(0), Decimal(2), Decimal(3)], [0, 2, 2], "multiclass", True),
        ([Decimal("1.5"), Decimal(2)], [1, 2], "regression", False),
    ],
)
def test_the_task_follows_from_the_values(truth, predicted, task, has_note):
    for form in list, np.array, pa.array, lambda values: pl.Series(pa.array(values)):
        report = evaluate(y_true=form(truth), y_pred=form(predicted))
        assert (report.task, any("task=" in note for note in report.notes)) == (task, has_note)


@pytest.mark.parametrize(
    ("late", "task"),
    [(([2], [0]), "regression"), (([1.0], [0.5]), "regression"), (([1], [1]), "binary")],
)
def test_any_batch_may_settle_the_task(late, task):
    batches = [([0, 1], [1, 1]), ([0.0, 1.0], [0.0, 0.0]), late]
    expected = evaluate(
        y_true=np.concatenate([truth for truth, _ in batches]),
        y_pred=np.concatenate([predicted for _, predicted in batches]),
    )
    assert expected.task == task
    for order in itertools.permutations(batches):
        assert streamed(order).metrics == pytest.approx(expected.metrics, nan_ok=True)


def test_intervals_cover_the_rows_from_before_the_task_was_settled():
    truth, predicted = np.arange(1, 41), np.r_[np.arange(20) + 3, np.arange(20, 40) + 0.5]
    batches = [(truth[:20], predicted[:20].astype(int)), (truth[20:], predicted[20:])]
    expected = evaluate(y_true=truth, y_pred=predicted, confidence=0.9).intervals["mae"]
    assert streamed(batches, confidence=0.9).intervals["mae"] == pytest.approx(expected)


def test_a_late_fraction_on_a_stream_that_cannot_be_read_again():
    tables = [{"y": [3, 5], "p": [3, 4]}, {"y": [2], "p": [2.5]}]
    assert evaluate(iter(tables), y_true="y", y_pred="p")["mae"] == 0.5


@pytest.mark.parametrize("late", ["7.5,7", "7.0,7", "$7,7"])
def test_a_late_amount_in_a_long_file(late, tmp_path):
    (path := tmp_path / "a.csv").write_text("y,p\n" + "010,12\n" * 400_000 + late + "\n")
    report = evaluate(path, y_true="y", y_pred="p", memory_limit="1MiB")
    assert (report.task, report.rows, report["max_error"]) == ("regression", 400_001, 2)


def test_words_beside_amounts_are_refused_in_either_order(tmp_path):
    (words := tmp_path / "a.csv").write_text("y,p\ncat,cat\n")
    (amounts := tmp_path / "b.csv").write_text("y,p\n2.0,2.0\n")
    for files in [words, amounts], [amounts, words]:
        with pytest.raises(InputError, match="task="):
            evaluate(files, y_true="y", y_pred="p")
        assert evaluate(files, y_true="y", y_pred="p", task="classification").labels == [2, "cat"]


def test_compared_models_share_one_task():
    found = compare(y_true=[1, 2, 3], y_pred={"whole": [1, 2, 4], "fine": [1.5, 2, 3]})
    assert [report["max_error"] for report in found.models.values()] == [1, 0.5]


def test_spellings_of_yes_are_one_class_only_among_two():
    pairs = [(["yes", "No"], ["yes", "No"]), (["TRUE", "f"], ["t", "yes"])]
    for order in itertools.permutations(pairs):
        report = streamed(order)
        assert (report.labels, report["accuracy"], report["fp"]) == ([0, 1], 0.75, 1)
    for order in itertools.permutations([*pairs, (["red"], ["red"])]):
        report = streamed(order)
        assert (len(report.labels), report["accuracy"]) == (6, 0.6)


def test_yes_meets_1_whatever_holds_them():
    assert evaluate(y_true=["yes", "no", "yes"], y_pred=[1, 0, 0])["recall"] == 0.5
    assert evaluate(y_true=["Yes", "no", "yes"], y_score=[0.9, 0.5, 0.1])["roc_auc"] == 0.5


def test_yes_is_not_1_in_a_file_of_many_classes(tmp_path):
    (path := tmp_path / "a.csv").write_text("y,p\nyes,1\nno,0\nred,red\n2,2\n1,yes\n")
    assert evaluate(path, y_true="y", y_pred="p")["accuracy"] == 0.4


@pytest.mark.parametrize("by", [None, [1, 1, 2]])
def test_mape_is_undefined_only_for_a_zero_that_has_weight(by):
    given = {"y_true": [0, 1e-30, 10.0], "y_pred": [1, 2e-30, 10.0], "by": by}
    report = evaluate(**given)
    assert math.isnan(report["mape"])
    assert "mape is undefined, because a true value is 0." in report.notes
    assert evaluate(**given, sample_weight=[0, 1, 1])["mape"] == 0.5
