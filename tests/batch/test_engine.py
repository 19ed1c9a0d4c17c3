"""What the engine promises whatever the metric: exact sums, bounded memory, any thread count."""

import math
import os
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from quickscore import BadValueError, Evaluator, evaluate

from . import cases

linux = pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory of a process")


@pytest.mark.parametrize("by", [None, np.zeros(1, int)], ids=["overall", "by group"])
def test_small_batches_are_not_lost_beside_a_large_one(by):
    """Each of the ones would vanish if it were simply added to the float before it."""
    evaluator = Evaluator(["mae"])
    for error in 2.0**53, *[1.0] * 1023:
        # Bare arrays would wait, and be added together.
        evaluator.update({"y": [0.0], "p": [error]}, y_true="y", y_pred="p", by=by)
    report = evaluator.result()
    found = report["mae"] if by is None else report.groups.metrics["mae"][0]
    assert found == (2**53 + 1023) / 1024


@pytest.mark.parametrize("classes", [3, 500])
def test_a_label_in_the_last_row_alone_is_a_class(classes):
    truth = np.arange(300_000) % classes
    truth[-1] = -7
    report = evaluate(y_true=truth, y_pred=np.abs(truth), metrics=["accuracy"])
    assert report.labels[0] == -7
    assert report["accuracy"] == 1 - 1 / len(truth)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("bins", [3, 10, 49])
def test_a_bin_includes_its_upper_edge_in_the_dtype_of_the_scores(dtype, bins):
    edges = (np.arange(bins + 1) / bins).astype(dtype)
    scores = np.r_[edges, np.nextafter(edges[:-1], dtype(1))]
    truth = np.arange(len(scores)) % 2
    report = evaluate(y_true=truth, y_score=scores, tables=["calibration"], bins=bins)
    assert report.table("calibration")["weight"] == [3] + [2] * (bins - 1)


@pytest.mark.parametrize("keys", [[3, -1, 3], ["b", "", "ä"], [True, False, True], [None, 1, 2]])
def test_keys_reach_arrow_as_they_reach_a_dict(keys):
    report = evaluate(y_true=[0, 1, 1], y_pred=[0, 1, 0], by={"k": keys})
    table = report.to_arrow()
    table.validate(full=True)
    assert table["k"].combine_chunks() == pa.array([None, *report.groups.by["k"]])
    assert table["scope"].to_pylist() == ["all", *["group"] * len(report.groups.rows)]


def test_printing_looks_at_no_more_keys_than_it_shows():
    table = cases.binary(50_000) | {"g": np.arange(50_000) // 2}
    report = evaluate(table, y_true="y", y_score="p", by="g", tables=["gains"])
    assert "24,950 more rows" in repr(report)
    assert "by" not in vars(report.groups)


def test_every_metric_has_the_same_bits_on_any_number_of_threads():
    code = """
        from batch import cases
        for task, names in cases.METRICS_OF.items():
            table = getattr(cases, task.replace("labels", "multiclass"))(120_000)
            role = {"y_score": "p"} if task in ("binary", "multiclass") else {"y_pred": "guess"}
            roles = role | {"y_true": "y", "by": "g", "sample_weight": "w"}
            for limit in "1GiB", "1MiB":
                print(qs.evaluate(table, **roles, metrics=names, memory_limit=limit).to_json())
    """
    tests = os.path.dirname(os.path.dirname(__file__))
    path = os.pathsep.join([tests, *sys.path])
    printed = {
        subprocess.check_output(
            cases.script(code),
            env=os.environ | {"QUICKSCORE_NUM_THREADS": threads, "PYTHONPATH": path},
        )
        for threads in ("1", "3")
    }
    assert len(printed) == 1


@linux
def test_the_bootstrap_of_many_classes_keeps_to_the_memory_limit():
    printed = cases.run_script("""
        def peak():
            status = open("/proc/self/status").read()
            return int(status.split("VmHWM:")[1].split()[0]) / 1024

        truth = np.arange(100_000) % 50_000
        options = {"metrics": ["f1_macro"], "confidence": 0.9, "memory_limit": "64MiB"}
        qs.evaluate(y_true=truth[:99], y_pred=truth[:99], **options)
        before = peak()
        report = qs.evaluate(y_true=truth, y_pred=truth // 2 * 2, resamples=200, **options)
        print(peak() - before, report.intervals["f1_macro"]["low"])
    """)
    growth, low = map(float, printed.split())
    assert growth < 64
    assert math.isfinite(low)


def test_an_error_counts_its_row_from_the_start_of_the_data():
    scores = [0.5] * 17 + [np.nan, 0.1, 0.1]
    with pytest.raises(ValueError, match="at row 17") as raised:
        evaluate(y_true=[0, 1] * 10, y_score=scores, memory_limit=1)
    assert raised.value.row == 17


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("task", ["binary", "multiclass", "labels", "regression"])
def test_each_metric_alone_is_resampled_from_rows_that_may_leave_it_undefined(task, weights):
    table = getattr(cases, task.replace("labels", "multiclass"))(60, groups=3)
    if task == "regression":
        table |= {"y": np.arange(60) % 3 * 1.5, "guess": table["p"] + 0.5}
    table["y"] = np.where(table["g"] == 0, 0, table["y"])
    role = {"y_score": "p"} if task in ("binary", "multiclass") else {"y_pred": "guess"}
    roles = role | {"y_true": "y", "by": "g", "sample_weight": weights}
    for name in cases.METRICS_OF[task]:
        try:
            plain = evaluate(table, **roles, metrics=[name])
        except BadValueError:
            continue
        report = evaluate(table, **roles, metrics=[name], confidence=0.9, resamples=10)
        assert report.metrics == pytest.approx(plain.metrics, nan_ok=True)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_true_zero_hides_no_bad_value_from_mape(bad):
    with pytest.raises(BadValueError, match=r"y_pred has .* at row 2"):
        evaluate(y_true=[0.0, 1.5, 2.5], y_pred=[1, 1, bad], metrics=["mape"])


def test_spellings_of_yes_beside_a_third_class_are_pointed_out():
    report = evaluate(y_true=["yes", "no", "maybe"], y_pred=["true", "no", "maybe"])
    assert any("look alike, such as 'true', 'yes'" in note for note in report.notes)


@pytest.mark.parametrize("metrics", [["roc_auc"], ["roc_auc", "tp", "fp", "fn", "tn"]])
def test_many_small_groups_tell_apart_scores_that_differ_in_their_last_bits(metrics):
    table = cases.binary(100_000, groups=2000)
    table["p"] = np.where(table["g"] % 100 == 7, 0.5 + table["p"] * 1e-12, table["p"])
    groups = evaluate(table, y_true="y", y_score="p", by="g", metrics=metrics).groups
    assert groups.rows.tolist() == np.bincount(table["g"]).tolist()
    for group in range(7, 2000, 50):
        own = cases.part(table, table["g"] == group)
        for name in metrics:
            expected = cases.REFERENCES[name](own["y"], own["p"] > 0.5, own["p"], None)
            assert groups.metrics[name][group] == expected
