"""Synthetic predictions. Each function takes a generator and a size, and returns the arguments."""

import numpy as np

CLASSES = 10
GRID_COLUMNS = 100


def scores(rng, size, positives=0.3):
    """int64 labels of two classes, and the float64 probabilities of a middling model."""
    y = (rng.random(size) < positives).astype(np.int64)
    y[:2] = 0, 1  # both classes, however few the rows
    return y, 1 / (1 + np.exp(1 - 1.2 * y - rng.normal(size=size)))


def rare_positives(share):
    return lambda rng, size: scores(rng, size, share)


def logits(rng, size):
    y, score = scores(rng, size)
    return y, np.log(score / (1 - score))


def labels(rng, size):
    y, score = scores(rng, size)
    return y, (score > 0.5).astype(np.int64)


def class_labels(rng, size):
    y = rng.permutation(size) % CLASSES
    return y, np.where(rng.random(size) < 0.9, y, rng.integers(CLASSES, size=size))


def class_scores(rng, size):
    """A probability for each class, `size` in all."""
    rows = max(size // CLASSES, CLASSES)
    return rng.permutation(rows) % CLASSES, rng.dirichlet(np.ones(CLASSES), rows)


def softmax_scores(classes):
    """The float32 probabilities of a good network, `size` in all."""

    def inputs(rng, size):
        rows = max(size // classes, classes)
        y = rng.permutation(rows) % classes
        odds = np.exp(rng.standard_normal((rows, classes), np.float32))
        odds[np.arange(rows), y] *= 20
        return y, odds / odds.sum(1, keepdims=True)

    return inputs


def grid(rng, size):
    """A multilabel matrix and its scores, each of `size` cells."""
    shape = max(size // GRID_COLUMNS, 2), GRID_COLUMNS
    return rng.integers(2, size=shape), rng.random(shape)


def amounts(rng, size):
    """Regression targets and predictions. They are positive, so every deviance accepts them."""
    amount = rng.gamma(2, size=size) + 0.1
    return amount, amount * rng.lognormal(0, 0.3, size)


def weighted(inputs):
    """Adds weights, which are passed as `sample_weight`."""
    return lambda rng, size: (*inputs(rng, size), Keywords(sample_weight=rng.random(size) + 0.1))


def with_each(inputs, change):
    return lambda rng, size: tuple(map(change, inputs(rng, size)))


def with_truth(inputs, change):
    def changed(rng, size):
        truth, predicted = inputs(rng, size)
        return change(truth), predicted

    return changed


def with_predictions(inputs, change):
    def changed(rng, size):
        truth, predicted = inputs(rng, size)
        return truth, change(predicted)

    return changed


def cast(dtype):
    return lambda array: array.astype(dtype)


class Keywords(dict):
    """As the last of the arguments, holds those to be passed by name."""
