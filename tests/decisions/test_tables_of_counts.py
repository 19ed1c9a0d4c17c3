"""With `count=`, every figure is that of the rows written out."""

import numpy as np
import pytest
from batch import cases
from quickscore import Evaluator, best_threshold, compare, evaluate

from .cases import ends, resampled, two_models

TASKS = {
    "binary": (cases.binary, {"y_score": "p"}),
    "labels": (cases.multiclass, {"y_pred": "guess"}),
    "multiclass": (cases.multiclass, {"y_score": "p"}),
    "regression": (lambda rows: cases.regression(rows, centre=10), {"y_pred": "guess"}),
}
COUNTS = np.random.default_rng(9).integers(6, size=400)
REPEATED = np.arange(400).repeat(COUNTS)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("extra", [{}, {"sample_weight": "w"}, {"cluster": "c"}], ids=str)
def test_every_metric_and_interval(task, extra):
    make, roles = TASKS[task]
    table = make(400) | {"c": np.arange(400) // 4}
    options = {"y_true": "y", "by": "g", "metrics": cases.METRICS_OF[task], "confidence": 0.9}
    options |= roles | extra | {"resamples": 400 if "sample_weight" in extra else 40}
    found = evaluate(table, count=COUNTS, **options)
    expected = evaluate(cases.part(table, REPEATED), **options)
    for own, theirs in (found.overall, expected.overall), (found.groups, expected.groups):
        assert own.rows.tolist() == theirs.rows.tolist()
        for name, values in theirs.metrics.items():
            assert own.metrics[name].dtype == values.dtype
            assert own.metrics[name] == pytest.approx(values, rel=1e-9), name
        for name, (low, high, method) in theirs.intervals.items():
            assert own.intervals[name].method == method
            if method != "bootstrap" or "cluster" in extra:
                assert np.r_[own.intervals[name][:2]] == pytest.approx(
                    np.r_[low, high], rel=1e-6
                ), name
            elif "sample_weight" in extra and own is found.overall:
                assert np.ptp(own.intervals[name][:2]) == pytest.approx(
                    (high - low)[0], rel=0.35
                ), name


def test_a_resample_draws_the_rows_that_the_counts_stand_for():
    options = {"metrics": ["positive_rate"], "confidence": 0.9, "sample_weight": [1, 1, 1]}
    columns = {"y_true": [1, 0, 1], "y_pred": [1, 0, 0], "count": [100, 700, 200]}
    (shares,) = resampled(**columns, **options, resamples=4000)["positive_rate"]
    assert 1000 * shares == pytest.approx((1000 * shares).round())
    assert (shares.mean(), shares.var()) == pytest.approx((0.3, 0.21 / 1000), rel=0.07)


def test_huge_counts_cost_nothing():
    columns = {"y_true": [0, 1] * 3, "y_score": np.repeat([0.1, 0.2, 0.3], 2)}
    counts = np.array([500, 5, 300, 20, 100, 40])
    small, huge = (
        evaluate(
            **columns,
            count=own,
            metrics=["gini", "f1_macro", "partial_auc@0.5"],
            threshold=0.25,
            confidence=0.95,
        )
        for own in (counts * 10**4, counts * 10**10)
    )
    assert huge.rows == 965 * 10**10
    for name in huge:
        widths = [np.ptp(ends(own.intervals[name])) for own in (small, huge)]
        assert widths[0] == pytest.approx(1000 * widths[1], rel=0.1), name


def test_more_rows_than_a_float_can_count_are_refused():
    with pytest.raises(ValueError, match="count adds up"):
        evaluate(y_true=[0, 1, 1], y_pred=[0, 1, 0], count=[2**52] * 3)


def test_tables_the_reference_and_the_picture():
    table, options = cases.binary(400), {"y_true": "y", "y_score": "p", "by": "g", "reference": 2}
    options |= {"tables": ["gains", "calibration"]}
    found, expected = (
        evaluate(table, count=COUNTS, **options),
        evaluate(cases.part(table, REPEATED), **options),
    )
    assert found.confusion_matrix.tolist() == expected.confusion_matrix.tolist()
    assert found.groups.metrics["psi"] == pytest.approx(expected.groups.metrics["psi"])
    for name in "gains", "calibration", "stability":
        for key, column in expected.table(name, True).items():
            own = found.table(name, True)[key]
            assert own == (column if key == "metric" else pytest.approx(column, rel=1e-5)), key
    assert found.drawable.calibration["low"] == pytest.approx(expected.drawable.calibration["low"])


def test_paired_tests_and_the_best_cutoff():
    y, _, old, new = two_models("binary", 400)
    names = ["roc_auc", "accuracy", "recall"]
    found = compare(y_true=y, y_score=[old, new], count=COUNTS, metrics=names)
    expected = compare(y_true=y[REPEATED], y_score=[old[REPEATED], new[REPEATED]], metrics=names)
    for row, theirs in zip(found.differences, expected.differences, strict=True):
        assert row[3:7] == pytest.approx(theirs[3:7])
    cutoff = best_threshold(y, old, count=COUNTS, min_recall=0.9)
    assert cutoff.to_json() == best_threshold(y[REPEATED], old[REPEATED], min_recall=0.9).to_json()


@pytest.mark.parametrize("task", ["classification", "multilabel"])
def test_ignored_rows_are_counted_as_often(task):
    table = cases.multilabel(400) if task == "multilabel" else cases.multiclass(400)
    y = np.where(np.random.default_rng(0).random(table["y"].shape) < 0.4, -1, table["y"])
    guess = table["p"] > 0.5 if task == "multilabel" else table["guess"]
    evaluator = Evaluator(task=task, ignore=-1)
    for rows in np.split(np.arange(400), [100, 200]):
        evaluator.update(y_true=y[rows], y_pred=guess[rows], count=COUNTS[rows])
    found = evaluator.result()
    expected = evaluate(y_true=y[REPEATED], y_pred=guess[REPEATED], task=task, ignore=-1)
    assert (found.rows, found.ignored) == (expected.rows, expected.ignored)
    assert found.metrics == pytest.approx(expected.metrics)
