"""Scores beyond the memory limit."""

import contextlib
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from quickscore import Evaluator, evaluate

from . import cases

linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc and sets resource limits")
ROWS = 80_000
SHAPES = {
    "one common score": lambda t: {"p": np.where(np.arange(ROWS) % 10, 0.5, t["p"])},
    "one score": lambda t: {"p": np.full(ROWS, 0.5)},
    "both zeros": lambda t: {"p": np.where(t["p"] < 0.8, np.copysign(0, t["w"] - 0.5), t["p"])},
    "sorted": lambda t: {"p": np.sort(t["p"])},
    "one huge group": lambda t: {"g": np.where(np.arange(ROWS) % 400, 100, np.arange(ROWS) // 400)},
    "weightless top": lambda t: {"w": t["w"] * (t["p"] < 0.5)},
    "one class in a group": lambda t: {"y": t["y"] * (t["g"] > 0)},
}


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("shape", SHAPES)
def test_spilling_changes_no_result(shape, weights):
    table = cases.binary(ROWS, groups=2)
    table |= SHAPES[shape](table)
    names = ["roc_auc", "average_precision", "ks"]
    roles = {"y_true": "y", "y_score": "p", "sample_weight": weights, "by": "g", "metrics": names}
    spilled, whole = (evaluate(table, **roles, memory_limit=limit) for limit in (1, "1GiB"))
    assert spilled.metrics == cases.close(cases.reference(table, names, weights))
    cases.assert_alike(spilled.to_dict(), whole.to_dict())
    if weights is None:
        np.testing.assert_array_equal(*(r.groups.metrics["roc_auc"] for r in (spilled, whole)))


def open_files(folder, process="self"):
    found = []
    for number in os.listdir(f"/proc/{process}/fd"):
        with contextlib.suppress(FileNotFoundError):
            if os.readlink(f"/proc/{process}/fd/{number}").startswith(str(folder)):
                found.append(os.stat(f"/proc/{process}/fd/{number}"))
    return found


@linux
def test_spill_files_are_private_nameless_and_closed(tmp_path):
    table, options = cases.binary(40_000), {"memory_limit": 1, "spill_dir": tmp_path}
    evaluator = Evaluator(**options)
    evaluator.update(table, y_true="y", y_score="p")
    evaluator.result()
    assert {(file.st_mode & 0o077, file.st_nlink) for file in open_files(tmp_path)} == {(0, 0)}
    del evaluator
    evaluate(table, y_true="y", y_score="p", **options)
    assert not open_files(tmp_path)
    table["p"][-1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        evaluate(table, y_true="y", y_score="p", **options)
    assert not open_files(tmp_path)
    assert not os.listdir(tmp_path)


@linux
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_nothing_is_left_after_a_signal(name, tmp_path):
    code = """
        evaluator = qs.Evaluator(memory_limit=1, spill_dir=sys.argv[1])
        evaluator.update(y_true=np.arange(40_000) % 2, y_score=np.arange(40_000))
        print(flush=True)
        input()
    """
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(cases.script(code, tmp_path), **pipes) as process:
        process.stdout.readline()
        assert open_files(tmp_path, process.pid)
        process.send_signal(getattr(signal, name))
    assert not os.listdir(tmp_path)


def test_a_missing_folder_is_named_and_loses_nothing(tmp_path):
    evaluator = Evaluator(memory_limit=1, spill_dir=tmp_path / "absent")
    evaluator.update(cases.binary(100), y_true="y", y_score="p")
    with pytest.raises(FileNotFoundError, match=r"cannot spill scores to .*absent.*spill_dir="):
        evaluator.update(cases.binary(40_000), y_true="y", y_score="p")
    assert evaluator.result().rows == 100


@linux
def test_a_full_disk_is_an_error_that_loses_nothing():
    output = cases.run_script("""
        random = np.random.default_rng(0)
        y, p = random.integers(2, size=100_000), random.random(100_000)
        evaluator, other = (qs.Evaluator(["roc_auc"], memory_limit=1) for _ in range(2))
        evaluator.update(y_true=y[:40_000], y_score=p[:40_000])
        other.update(y_true=y[40_000:], y_score=p[40_000:])
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (330_000, limits[1]))
        update = lambda: evaluator.update(y_true=y, y_score=p)
        for action in update, lambda: evaluator.merge(other), evaluator.result:
            try:
                action()
            except OSError as error:
                print(error)
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert evaluator.merge(other).result()["roc_auc"] == qs.roc_auc_score(y, p)
    """)
    assert output.count("cannot spill scores") == 3


STATUS = """
        def status(field):
            lines = dict(line.split(":", 1) for line in open("/proc/self/status"))
            return int(lines[field].split()[0]) * 1024
"""


@linux
def test_a_failed_allocation_is_an_error_that_loses_nothing():
    code = """
        random = np.random.default_rng(0)
        y, p = random.integers(2, size=1_000_000), random.random(1_000_000)
        evaluator, added = qs.Evaluator(["roc_auc"]), 1
        evaluator.update(y_true=y, y_score=p)
        expected = evaluator.result()["roc_auc"]
        limits = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (status("VmSize") + 100 * 2**20, limits[1]))
        try:
            while added < 50:
                evaluator.update(y_true=y, y_score=p)
                added += 1
        except MemoryError:
            print("update")
        try:
            evaluator.result()
        except MemoryError:
            pass
        resource.setrlimit(resource.RLIMIT_AS, limits)
        report = evaluator.result()
        assert (report.rows, report["roc_auc"]) == (added * len(y), expected)
    """
    assert cases.run_script(STATUS + code) == "update\n"


@linux
def test_memory_stays_bounded():
    """The scores alone take 108 MB."""
    code = """
        random = np.random.default_rng(0)
        evaluator = qs.Evaluator(["roc_auc"], memory_limit="8MiB")
        start = status("VmHWM")
        for _ in range(120):
            evaluator.update(y_true=random.random(100_000) < 0.3, y_score=random.random(100_000))
        assert abs(evaluator.result()["roc_auc"] - 0.5) < 0.001
        print((status("VmHWM") - start) // 2**20)
    """
    assert int(cases.run_script(STATUS + code)) < 8 + 40
