"""Where the scores go, and what happens when workers run short of memory or die."""

import gc
import os
import pickle
import signal

import dask
import dask.array as da
import numpy as np
import pytest
from dask.sizeof import sizeof
from distributed.diagnostics.plugin import SchedulerPlugin
from quickscore import Evaluator, compare, evaluate, roc_auc_score
from quickscore._engines.cluster import exchange, job, pairs, parts, ranges, sweeps
from quickscore._engines.dask import cluster
from quickscore._engines.dask.tasks import step
from quickscore._engines.reporting import Outcome

from .setups import SCORED, assert_same_report, cut, started, table, wait_until


def recorded(monkeypatch, owner, name):
    """The arguments and result of each call, which is made twice and must change nothing."""
    function, calls = getattr(owner, name), []

    def twice(*arguments):
        function(*arguments)  # which may fill a cache
        before = pickle.dumps(arguments)
        calls.append((arguments, function(*arguments)))
        assert pickle.dumps(arguments) == before
        return calls[-1][1]

    monkeypatch.setattr(owner, name, twice)
    return calls


@pytest.mark.usefixtures("local")
def test_steps_are_safe_to_run_twice(monkeypatch):
    monkeypatch.setattr(cluster.DaskCluster, "fan_out", 2)
    owners = {cluster: "_summarise outline", parts: "merge_outlines", exchange: "split_part"}
    owners |= {ranges: "split", sweeps: "sweep_range", pairs: "changes placed"}
    steps = [recorded(monkeypatch, own, name) for own in owners for name in owners[own].split()]
    frame = table(70_000)[["y", "p", "cat", "w", "shop"]]
    compare(cut(frame, 30_000), y_true="y", y_score=["p", "cat"], metrics=["roc_auc", "recall"])
    options = SCORED | {"by": "shop", "sample_weight": "w"}
    report = evaluate(cut(frame, 10, 30_000), **options)
    assert all(steps)
    assert_same_report(report, evaluate(frame, **options), weighted=True)


def most_entries(calls):
    bundles = ([own for own in given if isinstance(own, ranges.Bundle)] for given, _ in calls)
    return max(sum(len(bundle.entries.get("labels", ())) for bundle in own) for own in bundles)


@pytest.mark.usefixtures("local")
@pytest.mark.parametrize("skew", ["score", "group"])
def test_skew_overloads_no_range(monkeypatch, skew):
    rng, rows = np.random.default_rng(1), 300_000
    is_common = rng.random(rows) < 0.9
    columns = {"y_true": rng.integers(2, size=rows), "y_score": rng.random(rows)}
    if skew == "score":
        columns["y_score"][is_common] = 0.5
    else:
        columns["by"] = np.where(is_common, 0, rng.integers(50, size=rows))
    calls = recorded(monkeypatch, sweeps, "sweep_range")
    spread = {name: da.from_array(own, 50_000) for name, own in columns.items()}
    report = evaluate(**spread)
    assert_same_report(report, evaluate(**columns))
    assert most_entries(calls) < rows / 5
    calls, models = recorded(monkeypatch, pairs, "placed"), [spread.pop("y_score")] * 2
    compare(**spread, y_score=models, metrics=["roc_auc"])
    assert most_entries(calls) < rows / 4


@pytest.mark.usefixtures("local")
def test_dask_sees_true_sizes(monkeypatch):
    monkeypatch.setattr(job, "MIN_RANGE_ENTRIES", 1)
    steps = [
        recorded(monkeypatch, cluster, "outline"),
        recorded(monkeypatch, exchange, "split_part"),
    ]
    frame = table(60_000).sort_values("p").assign(shop=np.arange(60_000) // 2)
    evaluate(cut(frame, 30_000), **SCORED, by="shop", memory_limit=1)
    (part,), outline = steps[0][0]
    for result in part, outline, *(split for _, split in steps[1]):
        assert 0.8 < sizeof(result) / len(pickle.dumps(result)) < 1.5


@pytest.mark.usefixtures("local")
def test_arguments_are_not_hashed_or_taken_apart():
    class Opaque(list):
        def __dask_tokenize__(self):
            raise AssertionError("hashed")

    labels = Opaque([0, 1] * 50)
    with dask.config.set(delayed_pure=True):
        assert step(lambda own: own is labels, labels)().compute()
        assert roc_auc_score(labels, da.zeros(100, chunks=30)) == 0.5


def block(seed, rows, column):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=rows, dtype=np.int8)
    return y if column == 0 else 0.1 * y + 0.9 * rng.random(rows)


def generated(blocks, rows):
    """Arrays that the workers make for themselves."""
    return {
        role: da.concatenate(
            [
                da.from_delayed(dask.delayed(block)(seed, rows, column), (rows,), dtype)
                for seed in range(blocks)
            ]
        )
        for column, (role, dtype) in enumerate([("y_true", np.int8), ("y_score", float)])
    }


def on_one_machine(blocks, rows, **options):
    evaluator = Evaluator(**options)
    for seed in range(blocks):
        evaluator.update(y_true=block(seed, rows, 0), y_score=block(seed, rows, 1))
    return evaluator.result()


def test_no_process_holds_all_scores(client, monkeypatch):
    seen, report_of = {}, Outcome.report

    def report(outcome):
        seen.update(held=client.who_has(), state=pickle.dumps(outcome.state))
        return report_of(outcome)

    monkeypatch.setattr(Outcome, "report", report)
    found = evaluate(**generated(16, 50_000))
    holders = [workers[0] for key, workers in seen["held"].items() if "_summarise" in str(key)]
    assert (len(holders), len(set(holders))) == (16, 2)
    assert max(len(seen["state"]), len(pickle.dumps(found))) < 16 * 50_000 * 8 / 50


def test_the_cluster_is_left_empty(client):
    def is_empty():
        return not client.cluster.scheduler.tasks

    gc.collect()
    wait_until(is_empty)
    frame = table()
    gc.disable()
    try:
        evaluate(cut(frame, 200, 400), **SCORED, by="shop")
        wait_until(is_empty)
        frame.loc[300, "p"] = np.inf
        with pytest.raises(ValueError, match="inf") as kept:
            evaluate(cut(frame, 200, 400), **SCORED)
        wait_until(is_empty)
        assert kept.traceback
    finally:
        gc.enable()


class Killer(SchedulerPlugin):
    """Kills the worker that is first to finish a split, with all the scores that it holds."""

    def __init__(self, pids):
        self.pids, self.killed = pids, False

    def transition(self, key, start, finish, *args, worker=None, **details):
        if not self.killed and finish == "memory" and str(key).startswith("split_part-"):
            self.killed = True
            os.kill(self.pids[worker], signal.SIGKILL)


def test_a_worker_is_killed_in_mid_run():
    with started() as client, client.as_current(), dask.config.set(scheduler=client):
        killer = Killer(client.run(os.getpid))
        client.cluster.scheduler.add_plugin(killer)
        report = evaluate(**generated(8, 20_000))
        assert killer.killed
    assert_same_report(report, on_one_machine(8, 20_000))


def test_more_scores_than_a_worker_has_memory():
    blocks, rows, limit = 40, 1_000_000, 300_000_000
    assert blocks * rows * 8 > limit
    # Dask spills by the sizes that it is told. The memory of the process itself varies too much
    # with the libraries loaded to be a fair judge.
    memory = {"target": 0.2, "spill": False, "pause": False, "terminate": False}
    with (
        dask.config.set({f"distributed.worker.memory.{key}": memory[key] for key in memory}),
        started(memory_limit=limit) as client,
        client.as_current(),
        dask.config.set(scheduler=client),
    ):
        report = evaluate(**generated(blocks, rows), metrics=["roc_auc"])
        metrics = client.run(lambda dask_worker: dict(dask_worker.data.cumulative_metrics))
    assert sum(own.get(("disk-write", "bytes"), 0) for own in metrics.values()) > limit / 2
    assert_same_report(report, on_one_machine(blocks, rows, metrics=["roc_auc"]))
