"""Validation loops over tensors, beside torchmetrics with its checks off and torch by hand.

A size counts the scores, or for masks the pixels.
"""

from functools import partial

import numpy as np
import pytest
import quickscore
from cases import OURS, Case
from inputs import scores

torch = pytest.importorskip("torch")
torchmetrics = pytest.importorskip("torchmetrics")
theirs = torchmetrics.classification

MASK_CLASSES, VOID, SIDE = 19, 255, 512


def batched(rows, *arrays):
    return (list(zip(*(torch.from_numpy(array).split(rows) for array in arrays), strict=True)),)


def logits(classes, batch_rows):
    def inputs(rng, size):
        truth = np.resize(rng.permutation(classes), max(classes, size // classes))
        found = rng.standard_normal((len(truth), classes), np.float32)
        found[np.arange(len(truth)), truth] += 2
        return batched(batch_rows, truth, found)

    return inputs


def rare_positives(shape, batch_rows):
    def inputs(rng, size):
        rows = max(1, size // np.prod(shape))
        truth, found = scores(rng, rows * np.prod(shape), 0.02)
        return batched(
            batch_rows, *(own.reshape(rows, *shape) for own in (truth, found.astype("f4")))
        )

    return inputs


def masks(rng, size):
    """Squares of 16 pixels a side, a twentieth of them void."""
    shape = max(1, size // SIDE**2), SIDE // 16, SIDE // 16
    truth = rng.integers(MASK_CLASSES + 1, size=shape).repeat(16, 1).repeat(16, 2)
    return np.where(truth == MASK_CLASSES, VOID, truth)


def predicted_masks(rng, size):
    truth = masks(rng, size)
    noise = rng.integers(MASK_CLASSES, size=truth.shape)
    return batched(4, truth, np.where(rng.random(truth.shape) < 0.9, truth % MASK_CLASSES, noise))


def mask_logits(rng, size):
    truth = masks(rng, size)
    shape = len(truth), MASK_CLASSES, SIDE, SIDE
    return batched(4, truth, rng.standard_normal(shape, np.float32))


def evaluated(names, role, options, batches):
    evaluator = quickscore.Evaluator(names, **options)
    for truth, output in batches:
        evaluator.update(y_true=truth, **{role: output})
    return list(evaluator.result().values())


def by_torchmetrics(makers, batches):
    each = {str(at): make(validate_args=False) for at, make in enumerate(makers)}
    collection = torchmetrics.MetricCollection(each)
    for truth, output in batches:
        collection.update(output, truth)
    return list(map(float, collection.compute().values()))


def mean_iou_by_hand(batches):
    cells = MASK_CLASSES**2
    counts = torch.zeros(cells + 1, dtype=torch.int64)
    for truth, output in batches:
        predicted = output.max(1).indices if output.ndim == 4 else output
        places = torch.where(truth == VOID, cells, truth * MASK_CLASSES + predicted)
        counts += torch.bincount(places.ravel(), minlength=cells + 1)
    matrix = counts[:cells].reshape(MASK_CLASSES, -1).double()
    return [float((matrix.diag() / (matrix.sum(0) + matrix.sum(1) - matrix.diag())).mean())]


def beside_torchmetrics(variant, inputs, makers, targets, **options):
    sides = {
        OURS: partial(evaluated, list(makers), "y_score", options),
        "torchmetrics": partial(by_torchmetrics, makers.values()),
    }
    return Case(" ".join(makers), variant, inputs, sides, tolerance=1e-4, targets=targets)


def beside_torch(variant, inputs, role, targets):
    options = {"task": "classification", "ignore": VOID}
    sides = {OURS: partial(evaluated, ["iou_macro"], role, options), "torch": mean_iou_by_hand}
    return Case("iou_macro", variant, inputs, sides, targets=targets)


def accuracy(classes, k=1):
    return partial(theirs.MulticlassAccuracy, classes, top_k=k, average="micro")


SIZES = []
CASES = [
    beside_torchmetrics(
        "10 classes by 64",
        logits(10, 64),
        {"accuracy": accuracy(10), "f1_macro": partial(theirs.MulticlassF1Score, 10)},
        {640_000: 15},
        score_type="logit",
    ),
    beside_torchmetrics(
        "1,000 classes",
        logits(1000, 256),
        {"accuracy": accuracy(1000), "accuracy@5": accuracy(1000, 5)},
        {2 * 10**7: 10},
        score_type="logit",
    ),
    beside_torchmetrics(
        "1,000 classes",
        logits(1000, 256),
        {"roc_auc_macro": partial(theirs.MulticlassAUROC, 1000)},
        {2 * 10**7: 10},
        score_type="logit",
    ),
    beside_torchmetrics(
        "500 labels",
        rare_positives([500], 256),
        {"average_precision_macro": partial(theirs.MultilabelAveragePrecision, 500)},
        {10**7: 12},
        task="multilabel",
    ),
    beside_torchmetrics(
        "pixels",
        rare_positives([250, 250], 4),
        {"roc_auc": theirs.BinaryAUROC, "average_precision": theirs.BinaryAveragePrecision},
        {10**7: 20},
        task="classification",
    ),
    beside_torch("masks", predicted_masks, "y_pred", {32 * SIDE**2: 2.5}),
    beside_torch("logits", mask_logits, "y_score", {8 * SIDE**2: 3}),
]


def test_training(measure, arguments):
    measure(*arguments)
