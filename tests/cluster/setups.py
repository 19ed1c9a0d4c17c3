"""Clusters, seeded tables, and the comparison of reports."""

import contextlib
import logging
import time

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

SCORED = {"y_true": "y", "y_score": "p"}


@contextlib.contextmanager
def started(workers=2, memory_limit=0):
    """Worker processes of one thread each. The client is not made the default."""
    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            memory_limit=memory_limit,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def table(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    y, kind = rng.integers(2, size=rows), rng.integers(3, size=rows)
    shares = rng.dirichlet(np.ones(3), rows)
    animals = np.array(["cat", "dog", "eel"])
    amount = 1e3 + rng.normal(size=rows)
    return pd.DataFrame(
        {
            "y": y,
            "p": (0.2 * y + 0.8 * rng.random(rows)).round(4),
            "w": rng.integers(4, size=rows) / 3,
            "shop": rng.integers(5, size=rows),
            "city": rng.choice(["Oslo", "Rome", "Lima"], rows),
            "animal": animals[kind],
            "guess": animals[shares.argmax(1)],
            **dict(zip(animals.tolist(), shares.T, strict=True)),
            "amount": amount,
            "estimate": amount + rng.normal(size=rows),
        }
    )


def of_parts(parts):
    """A Dask DataFrame with just these partitions, whose dtypes may differ."""
    with dask.config.set({"dataframe.convert-string": False}):
        blocks = [dask.delayed(part) for part in parts]
        return dd.from_delayed(blocks, meta=parts[0].iloc[:0], verify_meta=False)


def cut(frame, *starts):
    edges = [0, *starts, len(frame)]
    return of_parts([frame.iloc[edges[at] : edges[at + 1]] for at in range(len(edges) - 1)])


def assert_same_report(got, want, weighted=False):
    assert_same_values(got.to_dict(), want.to_dict(), () if weighted else ("roc_auc",))


def assert_same_tests(got, want):
    """A cluster has the differences of one machine, and all its tests but the bootstrap."""
    for part in "differences", "group_differences":
        for ours, theirs in zip(getattr(got, part), getattr(want, part), strict=True):
            fields = ["model", "metric", "method", "by", "difference"]
            if ours.method != "bootstrap":
                fields += ["low", "high", "p_value"]
            found, expected = ([getattr(row, name) for name in fields] for row in (ours, theirs))
            assert found[:4] == expected[:4]
            assert found[4:] == pytest.approx(expected[4:], rel=1e-7, abs=1e-12, nan_ok=True), ours


def assert_same_values(got, want, exact, key=None):
    assert type(got) is type(want), key
    if isinstance(want, dict):
        assert list(got) == list(want)
        for name in want:
            assert_same_values(got[name], want[name], exact, name)
    elif isinstance(want, list):
        for ours, theirs in zip(got, want, strict=True):
            assert_same_values(ours, theirs, exact, key)
    elif isinstance(want, float):
        tolerance = 0 if key in exact else 1e-12
        assert got == pytest.approx(want, rel=tolerance, abs=tolerance, nan_ok=True), key
    else:
        assert got == want, key


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
