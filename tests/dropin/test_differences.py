"""Our answers where docs/differences.md says that scikit-learn gives another."""

import math

import numpy as np
import pytest
import quickscore as qs

MARKS = np.array([[1, 0], [0, 1], [1, 1]])
CLASS_SCORES = [[0.6, 0.3, 0.1], [0.2, 0.7, 0.1], [0.1, 0.2, 0.7]]
ANSWERS = {
    "unsigned largest error": (lambda: qs.max_error(np.uint8([1]), np.uint8([2])), 1.0),
    "unsigned median error": (lambda: qs.median_absolute_error(np.uint8([1]), np.uint8([2])), 1.0),
    "64-bit integer errors": (lambda: qs.mean_absolute_error([2**60 + 1], [2**60]), 1.0),
    "float32 squares": (
        lambda: qs.mean_squared_error(np.float32([2**70]), np.float32([0])),
        2.0**140,
    ),
    "root of an overflowing square": (lambda: qs.root_mean_squared_error([1e200], [0.0]), 1e200),
    "root of a vanishing square": (lambda: qs.root_mean_squared_error([1e-200], [0.0]), 1e-200),
    "balanced weighted median": (
        lambda: qs.median_absolute_error(np.arange(20.0), np.zeros(20), sample_weight=[0.7] * 20),
        9.5,
    ),
    "bool weights": (
        lambda: qs.accuracy_score([0, 1], [0, 1], normalize=False, sample_weight=[True, True]),
        2.0,
    ),
    "constant R2": (lambda: qs.r2_score([0.1] * 3, [0.1, 0.1, 0.2]), 0.0),
    "constant Tweedie": (lambda: qs.d2_tweedie_score([1, 1], [1, 2]), 0.0),
    "constant Tweedie, perfect": (lambda: qs.d2_tweedie_score([0.1] * 3, [0.1] * 3, power=1), 1.0),
    "constant Brier": (lambda: qs.d2_brier_score([1, 1], [0.1, 0.8]), 0.0),
    "constant Brier, perfect": (lambda: qs.d2_brier_score([1, 1], [1.0, 1.0]), 1.0),
    "constant log loss": (lambda: qs.d2_log_loss_score([1, 1], [0.1, 0.8], labels=[0, 1]), 0.0),
    "constant log loss, perfect": (
        lambda: qs.d2_log_loss_score([1, 1], [1, 1], labels=[0, 1]),
        1.0,
    ),
    "hinge of a listed class": (lambda: qs.hinge_loss([1, 1], [2.0, 2.0], labels=[0, 1]), 0.0),
    "hinge of a lone 1": (lambda: qs.hinge_loss([1, 1], [2.0, 2.0]), 0.0),
    "class scores as a list": (lambda: qs.average_precision_score([0, 1, 2], CLASS_SCORES), 1.0),
    "-1 marks absence": (lambda: qs.f1_score(2 * MARKS - 1, 1 - 2 * MARKS, average="micro"), 0.0),
    "a matrix of objects": (lambda: qs.hamming_loss(MARKS.astype(object), MARKS), 0.0),
    "an empty row of no weight": (
        lambda: qs.f1_score(MARKS, MARKS, average="samples", sample_weight=[1, 0, 1]),
        1.0,
    ),
}


@pytest.mark.parametrize("case", ANSWERS)
def test_answer(case):
    run, want = ANSWERS[case]
    got = run()
    assert type(got) is float
    assert got == want


def test_undefined_likelihood_ratios_are_replaced():
    with pytest.warns(qs.UndefinedMetricWarning):
        assert qs.class_likelihood_ratios([0, 0], [0, 1], replace_undefined_by=1.0) == (1.0, 1.0)


def test_counts_stay_whole_when_no_prediction_is_right():
    assert qs.precision_recall_fscore_support([0, 1], [1, 0])[3].dtype == np.int64
    assert qs.multilabel_confusion_matrix([0, 1], [1, 0]).dtype == np.int64
    assert qs.classification_report([0, 1], [1, 0]).splitlines()[2].endswith(" 1")


def test_weighted_auc_without_positives_is_undefined():
    with pytest.warns(qs.UndefinedMetricWarning):
        assert math.isnan(qs.roc_auc_score(0 * MARKS, MARKS, average="weighted"))


def test_adjusted_accuracy_of_one_class_is_undefined():
    with pytest.warns(UserWarning, match="NaN|left out"):
        assert math.isnan(qs.balanced_accuracy_score([1, 1], [1, 0], adjusted=True))


def test_det_curve_needs_the_positive_class():
    with pytest.raises(ValueError, match="no positives"):
        qs.det_curve([1, 2], [0.1, 0.9], pos_label=0)


def test_a_partial_roc_curve_must_not_turn_back():
    with pytest.raises(ValueError, match="sample_weight has negative values"):
        qs.roc_auc_score([0, 1, 0, 0], [4, 3, 2, 1], sample_weight=[2, 1, -1, 2], max_fpr=0.5)


def test_integer_weights_add_up_beyond_int64():
    matrix = qs.confusion_matrix([0, 1, 1], [0, 1, 1], sample_weight=[2**63 - 1] * 3)
    assert matrix.tolist() == [[2**63 - 1, 0], [0, 2**64 - 2]]


def test_scores_that_float64_cannot_tell_apart_are_refused():
    with pytest.raises(ValueError, match="y_score has scores that differ by less"):
        qs.roc_auc_score([0, 1, 0], [2**63 + 1, 2**63 + 2, -1])


def test_results_are_not_narrowed_to_the_type_of_the_predictions():
    truth, guess = np.array([[2.0**24 + 1], [0.0]]), np.zeros((2, 1), np.float32)
    errors = qs.mean_absolute_error(truth, guess, multioutput="raw_values")
    assert (errors.dtype, errors.tolist()) == (np.float64, [2**23 + 0.5])
    narrow = qs.mean_absolute_error(guess + 1, guess, multioutput="raw_values")
    assert narrow.dtype == np.float32
    *counts, thresholds = qs.confusion_matrix_at_thresholds([0, 1], np.float32([0.25, 0.5]))
    assert ({own.dtype.name for own in counts}, thresholds.dtype) == ({"float64"}, np.float32)


@pytest.mark.parametrize(("alpha", "weights"), [(0, [1e-17, 1, 1]), (1, [1, 1, 1e-17])])
def test_the_baseline_of_an_extreme_quantile_is_perfect_however_light_its_row(alpha, weights):
    guess = np.arange(3) + 0.5 - alpha
    assert qs.d2_pinball_score([0, 1, 2], guess, sample_weight=weights, alpha=alpha) == 0
