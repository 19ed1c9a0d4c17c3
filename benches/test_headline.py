"""Headline metrics, beside NumPy and scikit-learn."""

from functools import partial

import numpy as np
import pure_numpy
from cases import drop_in
from inputs import (
    CLASSES,
    amounts,
    cast,
    class_labels,
    labels,
    scores,
    weighted,
    with_each,
    with_predictions,
)


def second_column(score):
    """The strided view that `predict_proba(X)[:, 1]` gives."""
    return np.column_stack([1 - score, score])[:, 1]


auc = partial(drop_in, "roc_auc_score", numpy=pure_numpy.roc_auc)
f1 = partial(drop_in, "f1_score", numpy=pure_numpy.f1)
rmse = partial(drop_in, "root_mean_squared_error", numpy=pure_numpy.rmse)
numpy_confusion = partial(pure_numpy.confusion_matrix, classes=CLASSES)

SIZES = [10**3, 10**5, 10**7]
CASES = [
    auc("float64", scores),
    auc("float32", with_predictions(scores, cast(np.float32))),
    auc("strided", with_predictions(scores, second_column)),
    auc("weighted", weighted(scores), numpy=pure_numpy.weighted_roc_auc),
    drop_in("roc_curve", "", scores, pure_numpy.roc_curve, drop_intermediate=False),
    f1("int64", labels),
    f1("bool", with_each(labels, cast(bool))),
    drop_in("confusion_matrix", f"{CLASSES} classes", class_labels, numpy_confusion),
    rmse("float64", amounts),
    # The others add up in float32.
    rmse("float32", with_each(amounts, cast(np.float32)), tolerance=1e-3),
]


def test_headline(measure, arguments):
    measure(*arguments)
