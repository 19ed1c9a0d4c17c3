"""Time and peak memory of an exact AUC over more scores than fit in memory.

    python benches/stream.py --rows 1e8,1e9

Each size runs in a process of its own. The scores are distinct and arrive in a scrambled order, and
their AUC is known in closed form, so the answer is checked exactly.
"""

import argparse
import math
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction

import numpy as np
import quickscore

BATCH_ROWS = 10**6


def batches(rows):
    """Each rank below `rows` once. In the upper half odd ranks are positive; in the lower, none."""
    step = next(step for step in range(int(0.618 * rows), rows) if math.gcd(step, rows) == 1)
    offsets = np.arange(BATCH_ROWS) * step
    for start in range(0, rows, BATCH_ROWS):
        ranks = (offsets[: rows - start] + start * step % rows) % rows
        yield (ranks >= rows // 2) & (ranks % 2 == 1), ranks / rows


def exact_auc(rows):
    positives = rows // 4
    won = positives * (rows // 2) + positives * (positives + 1) // 2
    return float(Fraction(won, positives * (rows - positives)))


def run(rows, memory_limit, spill_dir):
    evaluator = quickscore.Evaluator(["roc_auc"], memory_limit=memory_limit, spill_dir=spill_dir)
    seconds = 0.0
    for y, score in batches(rows):
        start = time.perf_counter()
        evaluator.update(y_true=y, y_score=score)
        seconds += time.perf_counter() - start
    start = time.perf_counter()
    auc = evaluator.result()["roc_auc"]
    seconds += time.perf_counter() - start
    assert math.isclose(auc, exact_auc(rows), rel_tol=3e-16), (auc, exact_auc(rows))
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rows", default="1e8,1e9", help="multiples of 4 (default: %(default)s)")
    parser.add_argument("--memory-limit", default="1GiB")
    parser.add_argument("--spill-dir")
    given = parser.parse_args()
    for rows in (int(float(text)) for text in given.rows.split(",")):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            seconds, peak = process.submit(run, rows, given.memory_limit, given.spill_dir).result()
        each = seconds / rows * 1e9
        print(f"{rows:>15,} rows {seconds:8.1f} s {each:6.1f} ns a row {peak:8,.0f} MiB at peak")


if __name__ == "__main__":
    main()
