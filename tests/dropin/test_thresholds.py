"""The one-sweep `metric_at_thresholds` equals a plain loop over the thresholds."""

import math
from functools import partial

import numpy as np
import pytest
import quickscore as qs
from quickscore._metrics.thresholds import COUNT_BASED

from .calls import AVERAGES, Draw
from .outcomes import assert_same, outcome

LISTS = [None, [0, 1], [1, 0], [1], [0], [1, 5]]
RATIO = {
    "average": ["binary", *AVERAGES],
    "labels": LISTS,
    "pos_label": [0, 1, 1],
    "zero_division": ["warn", 0, 1, math.nan],
}
OPTIONS = {
    qs.accuracy_score: {"normalize": [False]},
    qs.balanced_accuracy_score: {"adjusted": [True]},
    qs.class_likelihood_ratios: {"labels": LISTS, "replace_undefined_by": [1.0]},
    qs.cohen_kappa_score: {
        "labels": LISTS,
        "weights": ["linear", "quadratic"],
        "replace_undefined_by": [0.0],
    },
    qs.confusion_matrix: {"labels": LISTS, "normalize": ["true", "pred", "all"]},
    qs.f1_score: RATIO,
    qs.fbeta_score: RATIO,
    qs.hamming_loss: {},
    qs.jaccard_score: RATIO | {"zero_division": ["warn", 0, 1]},
    qs.matthews_corrcoef: {},
    qs.multilabel_confusion_matrix: {"labels": LISTS},
    qs.precision_recall_fscore_support: RATIO | {"beta": [0.5]},
    qs.precision_score: RATIO,
    qs.recall_score: RATIO,
    qs.zero_one_loss: {"normalize": [False]},
}


def loop(y_true, y_score, metric_func, sample_weight=None, metric_params=None):
    options = dict(metric_params)
    if sample_weight is not None:
        kept = sample_weight != 0
        y_true, y_score = y_true[kept], y_score[kept]
        options["sample_weight"] = sample_weight[kept].astype(float)
    thresholds = np.unique(y_score)[::-1]
    values = [metric_func(y_true, (y_score >= cut).astype(int), **options) for cut in thresholds]
    return np.asarray(values), thresholds


def none_as_nan(result):
    values, thresholds = result
    return (values.astype(float) if values.dtype == object else values), thresholds


@pytest.mark.parametrize("metric", COUNT_BASED, ids=lambda metric: metric.__name__)
def test_sweep_equals_loop(metric):
    for seed in range(150):
        draw = Draw(metric.__name__, seed, rows=[1, 2, 4, 20][seed % 4])
        names = draw.pick([0, 1], [0, 1], [False, True], [-1, 1], [1, 2], [0, 2], [0, 1, 2])
        arrays = draw.labels(names), draw.scores()
        options = {
            "metric_func": partial(metric, beta=2) if metric is qs.fbeta_score else metric,
            "metric_params": draw.options(**OPTIONS[metric]),
            "sample_weight": draw.pick(None, *draw.weights()),
        }
        got, want = (outcome(run, arrays, options) for run in (qs.metric_at_thresholds, loop))
        context = arrays, options, got, want
        assert (got.error is None) == (want.error is None), context
        if want.error is None:
            assert got.value[0].dtype == want.value[0].dtype, context
            assert_same(none_as_nan(got.value), none_as_nan(want.value))
            assert got.warnings == want.warnings, context


@pytest.mark.parametrize("metric", [qs.f1_score, partial(qs.f1_score, average="macro")])
def test_rows_are_not_counted_again_for_each_threshold(metric, monkeypatch):
    monkeypatch.delattr(qs._core, "count_labels")
    values, _ = qs.metric_at_thresholds(np.arange(1000) % 2, np.arange(1000.0), metric)
    assert values.shape == (1000,)
