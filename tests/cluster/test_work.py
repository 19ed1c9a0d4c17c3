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
from quickscore import Evaluator, evaluate, roc_auc_score
from quickscore._engines import exchange
from quickscore._engines.dask import job as cluster
from quickscore._engines.dask.partitions import collection_partitions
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
    monkeypatch.setattr(cluster, "FAN_OUT", 2)
    names = "outline merge_outlines split_part split_again place_ranges sweep_range"
    steps = [recorded(monkeypatch, exchange, name) for name in names.split()]
    steps.append(recorded(monkeypatch, cluster, "_summarise"))
    frame = table(70_000)[["y", "p", "w", "shop"]]
    options = SCORED | {"by": "shop", "sample_weight": "w"}
    report = evaluate(cut(frame, 10, 30_000), **options)
    assert all(steps)
    assert_same_report(report, evaluate(frame, **options), weighted=True)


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
    calls = recorded(monkeypatch, exchange, "sweep_range")
    report = evaluate(**{name: da.from_array(own, 50_000) for name, own in columns.items()})
    assert_same_report(report, evaluate(**columns))
    assert max(sum(len(own.get("labels", ())) for own in call[0][2:]) for call in calls) < rows / 5


@pytest.mark.usefixtures("local")
def test_dask_sees_true_sizes(monkeypatch):
    monkeypatch.setattr(cluster, "MIN_RANGE_ENTRIES", 1)
    steps = [recorded(monkeypatch, exchange, name) for name in ("outline", "split_part")]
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
        assert cluster.step(lambda own: own is labels, labels)().compute()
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


def test_no_process_holds_all_scores(client):
    options = cluster.Options()
    wanted = {(role, None): column for role, column in generated(16, 50_000).items()}

    reading, bar = cluster.Reading(2**20, False), cluster.Progress(False)
    partitions = collection_partitions(None, wanted)
    with cluster.gathered_on_dask(partitions, options, reading, bar) as state:
        held = client.who_has()
        holders = [workers[0] for key, workers in held.items() if "_summarise" in str(key)]
        assert len(holders) == 16
        assert len(set(holders)) == 2
        assert len(pickle.dumps(state)) < 16 * 50_000 * 8 / 50
        assert len(pickle.dumps(Outcome(state).report())) < 16 * 50_000 * 8 / 50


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
