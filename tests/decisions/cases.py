"""Seeded data, and slow but plain versions of the methods."""

import json
from statistics import NormalDist
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from batch import cases
from quickscore import evaluate
from quickscore._command.main import main
from quickscore._inference.bootstrap import Bootstrap
from quickscore._meaning.metrics import CELLS

Z = NormalDist().inv_cdf(0.975)

METRICS_OF = {
    task: [name for name in cases.METRICS_OF[task] if name not in CELLS]
    for task in ("binary", "multiclass", "regression")
}


def proc_example():
    """The labels and two models' scores behind the reference values from pROC 1.18."""
    i = np.arange(200)
    y = (7 * i % 10 < 3).astype(int)
    return y, 37 * i % 101 + 30 * y, 53 * i % 41 + 8 * y


def scored(rows, seed=0, decimals=None, share=0.35):
    """Labels and calibrated probabilities, which tie when rounded."""
    random = np.random.default_rng(seed)
    y = (random.random(rows) < share).astype(int)
    p = 1 / (1 + (1 - share) / share * np.exp(0.5 - y - random.normal(size=rows)))
    return y, p if decimals is None else p.round(decimals)


def rival(p, seed=1, decimals=3):
    """A noisier model of the same rows."""
    noise = np.random.default_rng(seed).random(len(p))
    return (0.7 * p + 0.3 * noise).round(decimals)


def two_models(task, rows, seed=0):
    """The truth, the argument that takes predictions, and two models' predictions."""
    random = np.random.default_rng(seed)
    if task == "binary":
        y, p = scored(rows, seed, decimals=2)
        return y, "y_score", p, rival(p)
    if task == "regression":
        y = 1e4 + random.normal(size=rows)
        return y, "y_pred", *(y + random.normal(0, spread, rows) for spread in (0.5, 0.8))
    y = random.integers(3, size=rows)
    odds = (np.exp(np.eye(3)[y] + random.normal(0, spread, (rows, 3))) for spread in (1, 2))
    return y, "y_score", *(each / each.sum(1, keepdims=True) for each in odds)


def placements(y, scores):
    """For each positive and each negative, the share of the other class that it beats."""
    positives, negatives = scores[y == 1], scores[y == 0]

    def share_below(values, others):
        others = np.sort(others)
        ends = (np.searchsorted(others, values, side) for side in ("left", "right"))
        return sum(ends) / (2 * len(others))

    return share_below(positives, negatives), 1 - share_below(negatives, positives)


def delong(y, scores, baseline=None):
    """The AUC, or its difference from a baseline's, and the standard error."""
    parts = placements(y, scores)
    if baseline is not None:
        parts = [own - other for own, other in zip(parts, placements(y, baseline), strict=True)]
    return parts[0].mean(), np.sqrt(sum(part.var(ddof=1) / len(part) for part in parts))


def resampled(**arguments):
    """Each metric's values in the bootstrap of a report: for all rows, and then for each group."""
    found, run = {}, Bootstrap.run

    def recorded(bootstrap):
        for some in run(bootstrap):
            for figure, name in enumerate(bootstrap.names):
                found.setdefault(name, []).extend(some.draws[:, :, figure, 0])
            yield some

    with mock.patch.object(Bootstrap, "run", recorded):
        evaluate(**arguments)
    return {name: np.array(values) for name, values in found.items()}


def ends(interval):
    return interval["low"], interval["high"]


def parquet(folder, **columns):
    path = folder / "rows.parquet"
    pq.write_table(pa.table(columns), path, row_group_size=5000)
    return str(path)


def command(capsys, path, flags):
    """What the command prints as JSON."""
    status = main([path, *flags.split(), "--format", "json"])
    printed = capsys.readouterr()
    assert status == 0, printed.err
    return json.loads(printed.out)
