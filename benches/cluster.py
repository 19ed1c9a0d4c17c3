"""The default report on Parquet files: two one-thread workers, beside one process on two threads.

    python benches/cluster.py --rows 2e8

Each way of scoring runs in a process of its own, so that its peak memory is its own.
"""

import argparse
import json
import math
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WAYS = {"process": "one process", "frame": "Dask DataFrame", "files": "files on the cluster"}
FILE_ROWS = 5_000_000
SCORE_BYTES = 8


def write(folder, rows, seed):
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq
    from inputs import scores

    rng = np.random.default_rng(seed)
    files = max(4, math.ceil(rows / FILE_ROWS))
    for number in range(files):
        y, p = scores(rng, (rows + number) // files)
        pq.write_table(pa.table({"y": y, "p": p}), f"{folder}/{number:05}.parquet")


def peak_bytes():
    # Linux's getrusage also counts the parent that this process was forked from.
    if sys.platform == "linux":
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def score(way, folder, address):
    """Prints the metrics, the time without imports, and this process's peak memory."""
    import pyarrow.parquet  # noqa: F401
    from quickscore import evaluate
    from quickscore._command.main import main

    if way != "process":
        from distributed import Client
    if way == "frame":
        import dask.dataframe as dd

    start = time.perf_counter()
    if way == "frame":
        with Client(address):
            metrics = evaluate(dd.read_parquet(folder), y_true="y", y_score="p").metrics
    else:
        output = Path(folder).with_name("report.json")
        scheduler = ["--scheduler", address] * (way == "files")
        if main([folder, "--true", "y", "--score", "p", "--output", str(output), *scheduler]):
            sys.exit(1)
        metrics = json.loads(output.read_text())["metrics"]
    seconds = time.perf_counter() - start
    print(json.dumps({"metrics": metrics, "seconds": seconds, "peak": peak_bytes()}))


def measured(way, folder, address):
    command = [sys.executable, __file__, "--score", way, folder, address]
    environment = os.environ | {"QUICKSCORE_NUM_THREADS": "2"}
    return json.loads(subprocess.check_output(command, env=environment))


def moved_bytes(client):
    """All that the workers have sent to each other so far."""
    return sum(client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values())


def compare(folder, rows, rounds, worker_memory):
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            memory_limit=worker_memory,
            env={"QUICKSCORE_NUM_THREADS": "1"},
        ) as cluster,
        Client(cluster) as client,
    ):
        print(f"{rows:,} rows; the median time and the worst of the rest, in {rounds} round(s)")
        print(f"{'':22}{'seconds':>9}{'ratio':>8}{'client MB':>11}{'moved / scores':>16}")
        baseline = None
        for way, title in WAYS.items():
            runs = []
            # The first round warms the file cache and the workers' imports, and is not counted.
            for _ in range(rounds + 1):
                before = moved_bytes(client)
                run = measured(way, folder, cluster.scheduler_address)
                runs.append(run | {"moved": moved_bytes(client) - before})
            runs = sorted(runs[1:], key=lambda run: run["seconds"])
            median = runs[len(runs) // 2]
            baseline = baseline or median
            for run in runs:
                require_agreement(run["metrics"], baseline["metrics"])
            print(
                f"{title:22}{median['seconds']:9.2f}{median['seconds'] / baseline['seconds']:8.2f}"
                f"{max(run['peak'] for run in runs) / 1e6:11.0f}"
                f"{max(run['moved'] for run in runs) / (SCORE_BYTES * rows):16.2f}"
            )
        print("The answers agree.")


def require_agreement(got, want):
    assert got.keys() == want.keys()
    for name, value in want.items():
        tolerance = 0 if name == "roc_auc" or isinstance(value, int) else 1e-12
        assert math.isclose(got[name], value, rel_tol=tolerance), (name, got[name], value)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=lambda text: int(float(text)), default=10**7)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--worker-memory", default="4GiB")
    parser.add_argument("--score", nargs=3, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.score:
        score(*given.score)
        return
    with tempfile.TemporaryDirectory() as root:
        folder = os.path.join(root, "predictions")
        os.mkdir(folder)
        write(folder, given.rows, given.seed)
        compare(folder, given.rows, given.rounds, given.worker_memory)


if __name__ == "__main__":
    main()
