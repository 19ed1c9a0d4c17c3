"""The fastest ways we know to compute the headline metrics in NumPy. None checks its input."""

import numpy as np


def roc_auc(y, score):
    """Sorts each class and ranks the smaller in the larger, which beats an argsort."""
    is_positive = y == 1
    positives, negatives = np.compress(is_positive, score), np.compress(~is_positive, score)
    positives.sort()
    negatives.sort()
    few, many = sorted((positives, negatives), key=len)
    below = np.searchsorted(many, few, "left").sum() + np.searchsorted(many, few, "right").sum()
    share = float(below / (2 * len(few) * len(many)))
    return share if few is positives else 1 - share


def roc_curve(y, score, sample_weight=None, drop_intermediate=False):
    assert not drop_intermediate
    order = np.argsort(score)[::-1]
    score, y = score[order], y[order]
    last_of_tie = np.r_[np.flatnonzero(score[1:] != score[:-1]), len(score) - 1]
    if sample_weight is None:
        tp = np.cumsum(y)[last_of_tie]
        fp = last_of_tie + 1 - tp
    else:
        weight = sample_weight[order]
        tp = np.cumsum(y * weight)[last_of_tie]
        fp = np.cumsum(weight)[last_of_tie] - tp
    return np.r_[0, fp / fp[-1]], np.r_[0, tp / tp[-1]], np.r_[np.inf, score[last_of_tie]]


def weighted_roc_auc(y, score, sample_weight):
    fpr, tpr, _ = roc_curve(y, score, sample_weight)
    return float(np.trapezoid(tpr, fpr))


def f1(y, predicted):
    tp = np.count_nonzero(y & predicted)
    return float(2 * tp / (np.count_nonzero(y) + np.count_nonzero(predicted)))


def confusion_matrix(y, predicted, classes):
    return np.bincount(y * classes + predicted, minlength=classes**2).reshape(classes, classes)


def rmse(y, predicted):
    error = y - predicted
    return float(np.sqrt(error @ error / len(error)))
