"""An error names the argument as the caller knows it, the cause and the first offending row."""

import copy
import inspect
import math

import numpy as np
import pytest
import quickscore as qs
from scipy import sparse

from .calls import METRICS, call
from .outcomes import outcome

each = pytest.mark.parametrize


def numeric_calls(name, rows, count=4):
    """Valid calls as keywords, where every array holds floats and so has room for bad values."""
    parameters = list(inspect.signature(METRICS[name]).parameters)
    for seed in range(100):
        arrays, options = call(name, seed, rows)
        if any(sparse.issparse(array) or array.dtype.kind in "OU" for array in arrays):
            continue
        arrays = {key: array.astype(float) for key, array in zip(parameters, arrays, strict=False)}
        if "sample_weight" in parameters:
            arrays["sample_weight"] = np.ones(rows)
        if outcome(METRICS[name], (), options | arrays).error is None:
            yield arrays, options
            if (count := count - 1) == 0:
                return
    pytest.fail(f"too few calls of {name} succeed")


def refusal(name, options):
    error = outcome(METRICS[name], (), options).error
    assert isinstance(error, ValueError), options
    return str(error)


@each("rows, first, count", [(40, 17, 6), (100_000, 40_001, 1)], ids=["small", "threaded"])
@each("name", METRICS)
def test_values_that_are_not_finite(name, rows, first, count):
    for arrays, options in numeric_calls(name, rows, count):
        for argument, array in arrays.items():
            for value, shown in (math.nan, "NaN"), (-math.inf, "-inf"):
                bad = array.copy()
                bad.reshape(rows, -1)[[first, -1], -1] = value
                message = refusal(name, options | arrays | {argument: bad})
                assert message.startswith(f"{argument} has {shown} at row {first}")


@each("metric", [qs.mean_squared_error, qs.median_absolute_error, qs.r2_score, qs.roc_auc_score])
def test_the_first_bad_row_of_a_matrix_may_be_in_any_column(metric):
    with pytest.raises(ValueError, match="NaN at row 1"):
        metric([[0, 1], [1, 0], [1, 1]], [[0, 1], [1, math.nan], [math.nan, 1]])


@each("name", METRICS)
def test_wrong_shapes_and_types(name):
    for arrays, options in numeric_calls(name, 40):
        for argument, array in arrays.items():
            for bad in array[:, None, None], array + 1j, array.astype("S"), np.array(1.0), "text":
                refusal(name, options | arrays | {argument: bad})
            assert argument in refusal(name, options | arrays | {argument: array[:-1]})
        refusal(name, options | {argument: array[:0] for argument, array in arrays.items()})
        if "sample_weight" in arrays:
            for weights in np.zeros(40), np.ones((20, 2)):
                assert "sample_weight" in refusal(
                    name, options | arrays | {"sample_weight": weights}
                )


@each("name", METRICS)
def test_inputs_are_never_changed(name):
    for seed in range(20):
        arrays, options = call(name, seed, rows=30)
        inputs = [*arrays, options.get("sample_weight"), options.get("labels")]
        before = copy.deepcopy(inputs)
        outcome(METRICS[name], arrays, options)
        for now, then in zip(inputs, before, strict=True):
            assert (now != then).nnz == 0 if sparse.issparse(now) else np.array_equal(now, then)


def test_an_untidy_sparse_matrix_is_left_as_it_is():
    truth = sparse.csr_array(([1, 0, 1], [2, 1, 0], [0, 3, 3]), shape=(2, 3))
    assert qs.hamming_loss(truth, [[1, 0, 1], [0, 0, 1]]) == 1 / 6
    assert (truth.data.tolist(), truth.indices.tolist()) == ([1, 0, 1], [2, 1, 0])


MARKS = [[1, 0], [0, 1], [1, 1]]
P = [0.2, 0.4, 0.9]
MESSAGES = [
    (lambda: qs.f1_score([0, 1, 1], [0, 1, 0.7]), "y_pred has 0.7 at row 2: .* not scores"),
    (lambda: qs.cohen_kappa_score([0, 1], ["a", "b"]), "y2 holds text, but y1 holds numbers"),
    (lambda: qs.accuracy_score(["a", 1], ["a", "b"]), "y_true has 1 at row 1: it is not text"),
    (lambda: qs.f1_score([0, 1, 2], [0, 1, 2]), "average is 'binary', but .* 0, 1, 2"),
    (lambda: qs.f1_score(["a", "b"], ["a", "b"]), "pos_label is 1, but the labels are 'a', 'b'"),
    (lambda: qs.f1_score([0], [0], average="mean"), "average must be .* not 'mean'"),
    (lambda: qs.roc_auc_score([0, 1, 2], P), "y_true has 2 at row 2: that is a third class"),
    (lambda: qs.roc_curve(["a", "b", "a"], P), "y_true has the labels 'a', 'b': .* pos_label"),
    (lambda: qs.log_loss([0, 1], [0.5, 1.5]), "y_proba has 1.5 at row 1"),
    (lambda: qs.log_loss([0, 1, 3], P, labels=[0, 1]), "y_true has 3 at row 2: .* not in labels"),
    (lambda: qs.hinge_loss([0, 1], [1, "x"]), "pred_decision has 'x' at row 1: .* not a number"),
    (lambda: qs.mean_squared_log_error([1, 2], [1, -1]), "y_pred has -1 at row 1"),
    (lambda: qs.mean_gamma_deviance([1, 0], [1, 1]), "y_true has 0 at row 1"),
    (lambda: qs.max_error([1, 10**400], [1, 1]), "y_true has inf at row 1"),
    (lambda: qs.r2_score([[1, 2], [3]], [1, 2]), "y_true has rows of different lengths"),
    (lambda: qs.auc([0, 1, 0], P), "x changes direction at row 2"),
    (lambda: qs.hamming_loss(MARKS, [[1, 0], [0, 1], [2, 1]]), "y_pred has 2 at row 2"),
    (lambda: qs.hamming_loss([[1, 0], [None, 1], [1, 1]], MARKS), "y_true has a missing .* row 1"),
    (
        lambda: qs.hamming_loss(sparse.csr_array([[0, 0], [math.inf, 0], [1, 1]]), MARKS),
        "y_true has inf at row 1",
    ),
    (
        lambda: qs.hamming_loss(sparse.csr_array(MARKS), [[1, 0], [0, math.nan], [1, 1]]),
        "y_pred has NaN at row 1",
    ),
    (
        lambda: qs.f1_score(MARKS, [[1, 0], [0, math.nan], [1, 1]], average="samples", labels=[0]),
        "y_pred has NaN at row 1",
    ),
    (
        lambda: qs.confusion_matrix([0, 0], [0, 1], labels=[1, 2], sample_weight=[1, 1]),
        "labels must include a label that occurs in y_true",
    ),
]


@each("run, message", MESSAGES, ids=[message for _, message in MESSAGES])
def test_message(run, message):
    with pytest.raises(ValueError, match=f"^{message}"):
        run()


@each("metric", [qs.roc_auc_score, qs.average_precision_score, qs.roc_curve, qs.log_loss])
def test_a_third_class_far_into_a_large_input(metric):
    truth = np.arange(200_000) % 2
    truth[[120_001, 199_999]] = 7, 5
    with pytest.raises(ValueError, match=r"^y_true has 7 at row 120001"):
        metric(truth, np.linspace(0, 1, len(truth)))


def test_weights_that_cancel():
    for metric in qs.accuracy_score, qs.mean_squared_error, qs.log_loss, qs.r2_score:
        with pytest.raises(ZeroDivisionError, match="sample_weight"):
            metric([0, 1], [1, 1], sample_weight=[1, -1])
