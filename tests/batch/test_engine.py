"""What the engine promises whatever the metric: exact sums, bounded memory, any thread count."""

import math
import os
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from quickscore import Evaluator, evaluate

from . import cases

linux = pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory of a process")


@pytest.mark.parametrize("by", [None, np.zeros(1, int)], ids=["overall", "by group"])
def test_small_batches_are_not_lost_beside_a_large_one(by):
    """Each of the ones would vanish if it were simply added to the float before it."""
    evaluator, zero = Evaluator(["mae"]), np.zeros(1)
    for error in 2.0**53, *[1.0] * 1023:
        evaluator.update(y_true=zero, y_pred=np.full(1, error), by=by)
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
