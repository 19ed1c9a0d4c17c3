"""Jobs that torch or Polars do faster by hand, where they check nothing and keep no report.

A size counts the values of one side. torch works in single precision.
"""

from functools import partial

import numpy as np
import polars as pl
import pytest
import quickscore
from cases import OURS, Case
from inputs import amounts

torch = pytest.importorskip("torch")

BY_HAND, GROUPS = "by hand", 20
ERROR = pl.col("y") - pl.col("guess")


def in_batches(shape, make):
    def inputs(rng, size):
        batches = (make(rng, shape) for _ in range(max(1, size // np.prod(shape))))
        return ([tuple(map(torch.from_numpy, batch)) for batch in batches],)

    return inputs


def outputs(rng, shape):
    return rng.standard_normal((2, *shape), np.float32)


def class_logits(rng, shape):
    return rng.integers(shape[1], size=shape[0]), rng.standard_normal(shape, np.float32)


def evaluated(name, role, options, batches):
    evaluator = quickscore.Evaluator([name], **options)
    for truth, output in batches:
        evaluator.update(y_true=truth, **{role: output})
    return evaluator.result()[name]


def rmse_by_torch(batches):
    squares = sum((output - truth).square().mean(0) for truth, output in batches)
    return float((squares / len(batches)).sqrt().mean())


def log_loss_by_torch(batches):
    losses = (torch.nn.functional.cross_entropy(output, truth) for truth, output in batches)
    return float(sum(losses) / len(batches))


def beside_torch(name, shape, make, role, theirs, **options):
    sides = {OURS: partial(evaluated, name, role, options), BY_HAND: theirs}
    variant = f"batches of {shape[0]} x {shape[1]:,}"
    return Case(name, variant, in_batches(shape, make), sides, tolerance=1e-4)


def words(rng, size):
    return tuple(pl.Series(own).cast(pl.String) for own in rng.integers(7, size=(2, size)))


def grouped_amounts(rng, size):
    y, guess = amounts(rng, size)
    return (pl.DataFrame({"y": y, "guess": guess, "group": rng.integers(GROUPS, size=size)}),)


def medians(frame):
    name = "median_absolute_error"
    report = quickscore.evaluate(frame, y_true="y", y_pred="guess", by="group", metrics=[name])
    return report.groups.metrics[name].mean()


def medians_by_polars(frame):
    return frame.group_by("group").agg(median=ERROR.abs().median())["median"].mean()


SHAPES = (256, 50), (16, 30_000)
TEXT = {OURS: quickscore.accuracy_score, BY_HAND: lambda y, guess: (y == guess).mean()}
MEDIANS = {OURS: medians, BY_HAND: medians_by_polars}

SIZES = [5 * 10**6]
CASES = [
    *(
        beside_torch("rmse", shape, outputs, "y_pred", rmse_by_torch, task="regression")
        for shape in SHAPES
    ),
    *(
        beside_torch(
            "log_loss", shape, class_logits, "y_score", log_loss_by_torch, score_type="logit"
        )
        for shape in SHAPES
    ),
    Case("accuracy", "text", words, TEXT),
    Case("median_absolute_error", f"by {GROUPS} keys", grouped_amounts, MEDIANS),
]


def test_losses(measure, arguments):
    measure(*arguments)
