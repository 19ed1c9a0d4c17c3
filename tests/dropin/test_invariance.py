"""What must not change a result: the order of the rows, repeats in place of weights, the names of
the labels, the number of threads and the vector instructions."""

import hashlib
import inspect
import json
import pickle

import numpy as np
import pytest
from quickscore import _core
from scipy import sparse

from .calls import CALLS, METRICS, call
from .outcomes import assert_same, outcome, run_python

ORDER, REPEATS, RENAMING = "order", "repeats", "renaming"
OF_LABELS = ORDER, REPEATS, RENAMING
OF_NUMBERS = ORDER, REPEATS

# Threads and vector instructions concern every metric.
INVARIANTS = {
    "accuracy_score": OF_LABELS,
    "auc": (),
    "average_precision_score": OF_LABELS,
    "balanced_accuracy_score": OF_LABELS,
    "brier_score_loss": OF_LABELS,
    "class_likelihood_ratios": OF_LABELS,
    "classification_report": OF_NUMBERS,
    "cohen_kappa_score": OF_LABELS,
    "confusion_matrix": OF_LABELS,
    "confusion_matrix_at_thresholds": OF_LABELS,
    "coverage_error": OF_NUMBERS,
    "d2_absolute_error_score": OF_NUMBERS,
    "d2_brier_score": OF_LABELS,
    "d2_log_loss_score": OF_LABELS,
    "d2_pinball_score": OF_NUMBERS,
    "d2_tweedie_score": OF_NUMBERS,
    "dcg_score": OF_NUMBERS,
    "det_curve": OF_LABELS,
    "explained_variance_score": OF_NUMBERS,
    "f1_score": OF_LABELS,
    "fbeta_score": OF_LABELS,
    "hamming_loss": OF_LABELS,
    "hinge_loss": OF_LABELS,
    "jaccard_score": OF_LABELS,
    "label_ranking_average_precision_score": OF_NUMBERS,
    "label_ranking_loss": OF_NUMBERS,
    "log_loss": OF_LABELS,
    "matthews_corrcoef": OF_LABELS,
    "max_error": (ORDER,),
    "mean_absolute_error": OF_NUMBERS,
    "mean_absolute_percentage_error": OF_NUMBERS,
    "mean_gamma_deviance": OF_NUMBERS,
    "mean_pinball_loss": OF_NUMBERS,
    "mean_poisson_deviance": OF_NUMBERS,
    "mean_squared_error": OF_NUMBERS,
    "mean_squared_log_error": OF_NUMBERS,
    "mean_tweedie_deviance": OF_NUMBERS,
    "median_absolute_error": OF_NUMBERS,
    "metric_at_thresholds": OF_NUMBERS,
    "multilabel_confusion_matrix": OF_LABELS,
    "ndcg_score": OF_NUMBERS,
    "precision_recall_curve": OF_LABELS,
    "precision_recall_fscore_support": OF_LABELS,
    "precision_score": OF_LABELS,
    "r2_score": OF_NUMBERS,
    "recall_score": OF_LABELS,
    "roc_auc_score": OF_LABELS,
    "roc_curve": OF_LABELS,
    "root_mean_squared_error": OF_NUMBERS,
    "root_mean_squared_log_error": OF_NUMBERS,
    "top_k_accuracy_score": OF_LABELS,
    "zero_one_loss": OF_LABELS,
}
ROWS = 120
# Several tasks' worth for every kernel.
THREADED_ROWS = 100_003


def test_every_metric_is_listed():
    assert set(INVARIANTS) == set(CALLS) == set(METRICS)


def those_with(invariant):
    return pytest.mark.parametrize(
        "name", [n for n, held in INVARIANTS.items() if invariant in held]
    )


def valid_calls(name, count, rows=ROWS):
    """The first calls that succeed and do not give a result for each row, with their results."""
    for seed in range(10 * count):
        arrays, options = call(name, seed, rows)
        options.pop("samplewise", None)
        if name == "classification_report":
            options["output_dict"] = True
        result = outcome(METRICS[name], arrays, options)
        if result.error is None:
            yield arrays, options, result.value
            if (count := count - 1) == 0:
                return
    pytest.fail(f"too few calls of {name} succeed")


def value(name, arrays, options):
    result = outcome(METRICS[name], arrays, options)
    assert result.error is None
    return result.value


def take(arrays, rows):
    return [(array.tocsr() if sparse.issparse(array) else array)[rows] for array in arrays]


@those_with(ORDER)
def test_row_order(name):
    rows = np.random.default_rng(0).permutation(ROWS)
    for arrays, options, want in valid_calls(name, 12):
        if options.get("sample_weight") is not None:
            options["sample_weight"] = options["sample_weight"][rows]
        assert_same(value(name, take(arrays, rows), options), want)


@those_with(REPEATS)
def test_weights_equal_repeats(name):
    weights = np.random.default_rng(0).integers(0, 4, ROWS)
    rows = np.repeat(np.arange(ROWS), weights)
    for arrays, options, _ in valid_calls(name, 12):
        if options.get("multi_class") != "ovo":
            got = value(name, arrays, options | {"sample_weight": weights})
            want = value(name, take(arrays, rows), options | {"sample_weight": None})
            assert_same(got, want, dtypes=False)


@those_with(RENAMING)
@pytest.mark.parametrize("rename", [lambda rank: 1000 * rank - 2500, "class {}".format])
def test_label_renaming(name, rename):
    takes_positive = "pos_label" in inspect.signature(METRICS[name]).parameters
    sides = 2 if METRICS[name].__module__.endswith((".confusion", ".precision_recall")) else 1
    for arrays, options, want in valid_calls(name, 20):
        if arrays[0].ndim == 2:
            continue
        found = {label for side in arrays[:sides] for label in side.tolist()}
        new = {label: rename(rank) for rank, label in enumerate(sorted(found))}
        renamed = [np.array([new[label] for label in side.tolist()]) for side in arrays[:sides]]
        if "labels" in options:
            options["labels"] = [new[label] for label in options["labels"]]
        if "pos_label" in options:
            options["pos_label"] = new[options["pos_label"]]
        elif takes_positive and len(new) == 2:
            options["pos_label"] = new[max(new)]
        assert_same(value(name, [*renamed, *arrays[sides:]], options), want)


def print_digests():
    digests = {
        name: [
            hashlib.sha256(pickle.dumps(result)).hexdigest()
            for _, _, result in valid_calls(name, 3, THREADED_ROWS)
        ]
        for name in INVARIANTS
    }
    print(json.dumps([_core.threads(), digests]))


def test_thread_count():
    program = f"from {__name__} import print_digests; print_digests()"
    one, several = (
        json.loads(run_python("-c", program, QUICKSCORE_NUM_THREADS=threads)) for threads in "15"
    )
    assert (one[0], several[0]) == (1, 5)
    assert one[1] == several[1]


@pytest.mark.parametrize("name", INVARIANTS)
def test_vector_level(name):
    best, *others = _core.vector_levels()
    for arrays, options, want in list(valid_calls(name, 5, rows=2_077)):
        for level in others:
            _core.use_vector_level(level)
            try:
                assert_same(value(name, arrays, options), want, 1e-13)
            finally:
                _core.use_vector_level(best)
