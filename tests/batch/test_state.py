"""An evaluator keeps exactly the rows of the updates that succeeded."""

import _thread
import copy
import functools
import itertools
import math
import operator
import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from quickscore import Evaluator, evaluate

from . import cases
from .cases import assert_alike, parts

ROLES = {"y_true": "y", "y_score": "p", "sample_weight": "w", "by": "g"}
AMOUNTS = {"y_true": "y", "y_pred": "guess", "by": "g"}


def fed(*tables, roles=ROLES, **options):
    evaluator = Evaluator(**options)
    for table in tables:
        evaluator.update(table, **roles)
    return evaluator


def state(evaluator):
    """From a copy, since asking for a result may itself spill."""
    return copy.copy(evaluator).result().to_json()


@pytest.mark.parametrize("row", [0, 9000, 49_999])
@pytest.mark.parametrize(("column", "value"), [("p", math.nan), ("y", 2), ("w", -1)])
def test_a_bad_value_in_any_slice_adds_nothing(column, value, row):
    first, second = cases.binary(1000), cases.binary(50_000, 1, groups=9)
    evaluator = fed(first, memory_limit=1)
    before, bad = state(evaluator), copy.deepcopy(second)
    bad[column][row] = value
    with pytest.raises(ValueError, match=f"at row {row}"):
        evaluator.update(bad, **ROLES)
    assert state(evaluator) == before
    evaluator.update(second, **ROLES)
    assert_alike(evaluator.result().to_dict(), fed(first, second).result().to_dict())


def test_a_failed_first_update_settles_nothing():
    evaluator = Evaluator(memory_limit=1)
    with pytest.raises(ValueError, match="row 9000"):
        evaluator.update(y_true=np.zeros(9001), y_score=np.r_[np.zeros(9000), np.nan])
    with pytest.raises(ValueError, match="has no rows"):
        evaluator.result()
    evaluator.update(y_true=[1.0, 2.0], y_pred=[1.0, 3.0])
    assert evaluator.result()["mae"] == 0.5


def interrupted(action, evaluator, step):
    """Whether Ctrl-C at the start of this line, counted among those that keep state, ended it."""
    lines = itertools.count()
    files = "evaluator.py", "state.py"

    def trace(frame, event, _):
        if not (frame.f_code.co_filename.endswith(files) or frame.f_code.co_name == "merge"):
            return None
        if event == "line" and next(lines) == step:
            raise KeyboardInterrupt
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        action(evaluator)
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(previous)
    return False


# An interrupt just as a spill file opens leaves it to the garbage collector to close.
@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize("kind", ["spilling", "stream", "merge"])
def test_ctrl_c_at_any_point_adds_all_rows_or_none(kind):
    if kind == "stream":
        start = fed(cases.regression(30), roles=AMOUNTS, confidence=0.9, resamples=5)
        more, stride = [cases.regression(30, seed, groups=3 * seed) for seed in (1, 2, 3)], 13
        roles = AMOUNTS
    else:
        start = fed(cases.binary(16_380), metrics=["f1", "roc_auc"], memory_limit=1)
        more, stride, roles = cases.binary(50, 1, groups=8), 7, ROLES
    other = fed(more, metrics=["f1", "roc_auc"]) if kind == "merge" else None

    def action(evaluator):
        return evaluator.merge(other) if other else evaluator.update(more, **roles)

    finished = copy.copy(start)
    action(finished)
    before, after, outcomes = state(start), state(finished), []
    for step in itertools.count(0, stride):
        evaluator = copy.copy(start)
        if not interrupted(action, evaluator, step):
            break
        outcomes.append(state(evaluator))
        if outcomes[-1] == before and len(outcomes) % 4 == 0:
            action(evaluator)
            assert state(evaluator) == after
    # Only an interrupt on the way out, when the work is done, finds the rows added.
    assert set(outcomes[:-1]) == {before}
    assert outcomes[-1] in (before, after)


@pytest.mark.parametrize("rows", [32, 3000, 400_000])
def test_ctrl_c_while_the_engine_works_adds_nothing(rows):
    table, evaluator = cases.binary(rows), Evaluator(["f1", "roc_auc"])
    batch = {"y_true": table["y"], "y_score": table["p"], "by": np.arange(rows) % 7}
    for _ in range(3):
        evaluator.update(**batch)
    before = state(evaluator)
    # Both calls are made from C, so Python has no turn between them to handle the signal.
    add = functools.partial(
        evaluator._repeater.add, table["y"], None, table["p"], None, batch["by"]
    )
    with pytest.raises(KeyboardInterrupt):
        list(map(operator.call, [_thread.interrupt_main, add]))
    assert state(evaluator) == before
    evaluator.update(**batch)
    assert evaluator.result().rows == 4 * rows


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda: fed(cases.binary(9), threshold=0.2), "threshold differs"),
        (lambda: fed(cases.regression(9), roles=AMOUNTS), "for every batch"),
        (lambda: fed(cases.binary(2) | {"y": [-1, 1]}), "has the labels"),
        (lambda: fed(cases.binary(9, groups=50) | {"p": 2**60 + np.arange(9)}), "no dtype holds"),
        (lambda: "an evaluator", "must be an Evaluator"),
    ],
)
def test_a_failed_merge_adds_nothing(other, message):
    evaluator = fed(cases.binary(100))
    before = state(evaluator)
    with pytest.raises(ValueError, match=message):
        evaluator.merge(other())
    assert state(evaluator) == before


def test_an_empty_evaluator_keeps_its_own_options_in_a_merge():
    table, options = cases.regression(50), {"roles": AMOUNTS, "confidence": 0.9, "resamples": 20}
    merged = fed(**options, seed=1).merge(fed(table, **options, seed=2))
    assert merged.result().intervals == fed(table, **options, seed=1).result().intervals
    with pytest.raises(ValueError, match="both amounts and class labels"):
        Evaluator(task="classification").merge(fed(table, roles=AMOUNTS))


@pytest.mark.parametrize("memory_limit", [1, "1GiB"])
def test_merging_leaves_the_other_alone(memory_limit):
    table = cases.binary(20_000)
    other = fed(table, memory_limit=memory_limit)
    before = state(other)
    merged = Evaluator(memory_limit=memory_limit).merge(other)
    merged.merge(merged).merge(other).update(cases.binary(99, groups=20), **ROLES)
    assert state(other) == before
    expected = fed(table, table, table, cases.binary(99, groups=20))
    assert_alike(merged.result().to_dict(), expected.result().to_dict())


@pytest.mark.parametrize(
    ("make", "roles"),
    [(cases.binary, ROLES), (cases.multiclass, ROLES), (cases.regression, AMOUNTS)],
)
def test_arrays_are_neither_changed_nor_kept(make, roles):
    table = make(200)
    evaluator = fed(table, roles=roles, confidence=0.9, resamples=10)
    before = state(evaluator)
    for name, column in table.items():
        assert np.array_equal(column, make(200)[name])
        column[:] = 0
    assert state(evaluator) == before


def test_a_report_stays_as_it_is_while_updates_go_on():
    table, evaluator, reports = cases.binary(45_000), Evaluator(memory_limit=1), []
    for batch in parts(table, 9000):
        evaluator.update(batch, **ROLES)
        report = evaluator.result()
        reports.append((report, report.to_json()))
    assert all(report.to_json() == text for report, text in reports)
    assert_alike(report.to_dict(), evaluate(table, **ROLES).to_dict())


def test_threads_share_an_evaluator():
    table, evaluator = cases.binary(40_000), Evaluator(memory_limit=1)

    def work(batch):
        evaluator.update(batch, **ROLES)
        report = pickle.loads(pickle.dumps(evaluator)).result()
        assert report.rows == report.groups.rows.sum()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, parts(table, 2500)))
    assert_alike(evaluator.result().to_dict(), evaluate(table, **ROLES).to_dict())


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_parent_and_child_go_their_own_ways_after_a_spill():
    cases.run_script("""
        def rows(seed):
            random = np.random.default_rng(seed)
            return {"y_true": random.integers(2, size=60_000), "y_score": random.random(60_000)}

        evaluator = qs.Evaluator(["roc_auc"], memory_limit=1)
        evaluator.update(**rows(0))
        evaluator.result()
        child = os.fork()
        own, bad = rows(1 + (child == 0)), rows(3)
        bad["y_score"][-1] = np.nan
        try:
            evaluator.update(**bad)
        except ValueError:
            evaluator.update(**own)
        expected = qs.roc_auc_score(*(np.r_[rows(0)[name], own[name]] for name in own))
        assert all(evaluator.result()["roc_auc"] == expected for _ in range(15))
        assert child == 0 or os.waitpid(child, 0)[1] == 0
    """)
