"""Faults that people have met when computing metrics, each with its value from exact arithmetic."""

import math
from collections import Counter
from fractions import Fraction as F

import numpy as np
import pandas as pd
import polars as pl
import pytest
import quickscore as qs

from .rational import close, mean_precision, mean_square, pair_auc, r2

each = pytest.mark.parametrize


def cross_entropy(y, proba):
    return -math.fsum(math.log(p if a else 1 - p) for a, p in zip(y, proba, strict=True)) / len(y)


def table(y, pred):
    labels, seen = sorted({*y, *pred}), Counter(zip(y, pred, strict=True))
    return [[seen[a, b] for b in labels] for a in labels]


def binary_mcc(tn, fp, fn, tp):
    return (tp * tn - fp * fn) / math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))


# Ten rows shared by the cases that vary only the container or memory layout.
Y = [1, 0, 0, 1, 1, 0, 1, 0, 0, 1]
PRED = [1, 0, 1, 1, 0, 0, 1, 0, 1, 1]
SCORE = [0.875, 0.125, 0.625, 0.75, 0.25, 0.25, 0.5625, 0.375, 0.75, 0.9375]


def check_shared_rows(y, pred, score, rel=1e-12):
    assert qs.confusion_matrix(y, pred).tolist() == [[3, 2], [1, 4]]
    assert qs.accuracy_score(y, pred) == close(F(7, 10))
    assert qs.f1_score(y, pred) == close(F(8, 11))
    assert qs.roc_auc_score(y, score) == close(pair_auc(Y, SCORE))
    assert qs.average_precision_score(y, score) == close(mean_precision(Y, SCORE))
    assert qs.log_loss(y, score) == close(cross_entropy(Y, SCORE), rel)
    assert qs.mean_squared_error(y, score) == close(mean_square(Y, SCORE), rel)


def test_both_classes_tied_at_the_top_score():
    y, score = [1, 0, 1, 0, 1, 0, 0], [0.8, 0.8, 0.3, 0.1, 0.8, 0.3, 0.1]
    assert qs.roc_auc_score(y, score) == close(F(19, 24))
    fpr, tpr, cut = qs.roc_curve(y, score, drop_intermediate=False)
    assert fpr.tolist() == close([0, F(1, 4), F(1, 2), 1])
    assert tpr.tolist() == close([0, F(2, 3), 1, 1])
    assert cut.tolist() == [math.inf, 0.8, 0.3, 0.1]
    assert qs.roc_auc_score(y, [0.4] * 7) == 0.5


@each("dtype", ["float32", "float64"])
def test_signed_zero_scores_are_one_tie(dtype):
    for copies in (1, 500):
        y = np.tile([1, 0, 1, 0, 1, 0], copies)
        score = np.tile(np.array([0.0, -0.0, 0.0, -0.0, -1.0, 2.0], dtype), copies)
        assert qs.roc_auc_score(y, score) == close(F(2, 9))
        assert qs.average_precision_score(y, score) == close(F(13, 30))
        assert qs.precision_recall_curve(y, score)[2].tolist() == [-1.0, 0.0, 2.0]


@each("dtype, unit", [("float64", 1e-13), ("float64", 5e-324), ("float32", 2.0**-149)])
def test_tiny_and_subnormal_scores_keep_their_order(dtype, unit):
    y, rank = [0, 1, 0, 1, 1, 0, 1], [0, 1, 2, 5, 3, -2, -1]
    score = np.array([r * unit for r in rank], dtype)
    assert qs.roc_auc_score(y, score) == close(pair_auc(y, rank))
    assert qs.average_precision_score(y, score) == close(mean_precision(y, rank))


@each("kind", ["int64", "uint64", "polars", "Int64"])
def test_integer_scores_beyond_double_precision(kind):
    y, score = [0, 1, 0, 1, 1, 0], [2**60 + k for k in (1, 4, 2, 6, 3, 5)]
    if kind == "polars":
        score = pl.Series(score)
    else:
        score = pd.Series(score, dtype=kind) if kind == "Int64" else np.array(score, kind)
    assert qs.roc_auc_score(y, score) == close(F(7, 9))


def test_float32_scores_with_more_rows_than_float32_can_count():
    y, score = [1, 0, 1, 0, 1], [0.75, 0.5, 0.5, 0.25, 0.125]
    rows = [3, 2**24 + 1, 1001, 2, 5]
    got = qs.roc_auc_score(np.repeat(np.int8(y), rows), np.repeat(np.float32(score), rows))
    assert got == close(pair_auc(y, score, rows))


@each("dtype", ["uint8", "uint16", "uint32", "uint64"])
def test_unsigned_targets_in_mean_errors(dtype):
    y, pred = np.array([7, 250, 40, 99], dtype), np.array([57, 10, 43, 98], dtype)
    assert qs.mean_squared_error(y, pred) == close(mean_square(y, pred))
    assert qs.mean_absolute_error(y, pred) == close(F(294, 4))
    assert qs.r2_score(y, pred) == close(r2(y, pred))


@each("name, want", [("max_error", 10), ("median_absolute_error", 3)])
def test_unsigned_targets_in_max_and_median_error(name, want):
    y, pred = np.uint8([3, 20, 200]), np.uint8([5, 17, 190])
    assert getattr(qs, name)(y, pred) == want


def test_mcc_products_beyond_64_bits():
    y, pred, rows = [0, 0, 1, 1], [0, 1, 0, 1], [70_000, 9_000, 11_000, 60_000]
    want = close(binary_mcc(*rows))
    assert qs.matthews_corrcoef(np.repeat(y, rows), np.repeat(pred, rows)) == want
    assert qs.matthews_corrcoef(y, pred, sample_weight=np.int64(rows) * 10**12) == want


@each("scale", [1e-90, 1e90])
def test_mcc_ignores_the_scale_of_the_weights(scale):
    got = qs.matthews_corrcoef(
        [0, 0, 1, 1], [0, 1, 0, 1], sample_weight=np.array([4, 1, 1, 4]) * scale
    )
    assert got == close(F(3, 5))


@each("dtype, base", [("float64", 1.7e9), ("float64", -3e12), ("float32", 4e5)])
def test_r2_with_a_large_mean(dtype, base):
    y = (base + np.array([1, 4, 2, 7, 5, 3, 8, 2])).astype(dtype)
    pred = (base + np.array([2, 4, 1, 6, 5, 5, 7, 2])).astype(dtype)
    rel = 1e-6 if dtype == "float32" else 1e-12
    assert qs.r2_score(y, pred) == close(F(9, 11), rel)  # 1 - 8/44
    assert qs.explained_variance_score(y, pred) == close(F(9, 11), rel)


def test_r2_when_float32_cannot_hold_the_mean():
    y = np.float32([9_000_000, 9_000_001, 9_000_000, 9_000_001])
    pred = np.float32([9_000_000, 9_000_001, 9_000_001, 9_000_001])
    assert qs.r2_score(y, pred) == pytest.approx(0.0, abs=1e-6)  # both sums are 1


def test_rows_of_zero_weight_leave_no_trace():
    y, score, weight = [0, 1, 1, 0, 1, 0], [0.99, 0.7, 0.6, 0.5, 0.2, 0.1], [0, 2, 0, 1, 1, 3]
    precision, recall, cut = qs.precision_recall_curve(y, score, sample_weight=weight)
    assert cut.tolist() == [0.1, 0.2, 0.5, 0.7]
    assert precision.tolist() == close([F(3, 7), F(3, 4), F(2, 3), 1, 1])
    assert recall.tolist() == close([1, 1, F(2, 3), F(2, 3), 0])
    assert qs.average_precision_score(y, score, sample_weight=weight) == close(F(11, 12))
    assert qs.roc_auc_score(y, score, sample_weight=weight) == close(pair_auc(y, score, weight))
    for metric in (qs.accuracy_score, qs.mean_squared_error):
        with pytest.raises(ValueError, match="sample_weight"):
            metric([0, 1], [1, 1], sample_weight=[0, 0])


@each(
    "wrap",
    [list, np.array, lambda v: np.array(v, object), pd.Series],
    ids=["list", "U", "object", "pandas"],
)
def test_string_labels_follow_pos_label(wrap):
    y, pred = (wrap(["churn" if v else "stay" for v in col]) for col in (Y, PRED))
    assert qs.average_precision_score(y, SCORE, pos_label="churn") == close(
        mean_precision(Y, SCORE)
    )
    assert qs.average_precision_score(y, SCORE, pos_label="stay") == close(
        mean_precision([1 - v for v in Y], SCORE)
    )
    assert qs.precision_score(y, pred, pos_label="churn") == close(F(4, 6))
    with pytest.raises(ValueError, match="pos_label"):
        qs.average_precision_score(y, SCORE)
    with pytest.raises(ValueError, match="pos_label"):
        qs.f1_score(y, pred, pos_label="other")


@each("dtype", ["Int64", "UInt8", "Float64", "boolean", "int64[pyarrow]", "bool[pyarrow]"])
def test_nullable_columns(dtype):
    y, pred = pd.Series(Y).astype(dtype), pd.Series(PRED).astype(dtype)
    check_shared_rows(y, pred, pd.Series(SCORE, dtype="Float64"))
    y.iloc[4] = pd.NA
    for metric, other in [
        (qs.accuracy_score, pred),
        (qs.roc_auc_score, SCORE),
        (qs.mean_squared_error, SCORE),
    ]:
        with pytest.raises(ValueError, match="row 4"):
            metric(y, other)


def test_column_against_flat_vector_in_regression():
    y, pred = np.array([2.0, -1.0, 6.5, 4.0]), np.array([2.5, 1.0, 6.5, 1.0])
    for a, b in [(y[:, None], pred), (y, pred[:, None]), (y[:, None], pred[:, None])]:
        assert qs.mean_squared_error(a, b) == close(F(53, 16))
        assert qs.mean_absolute_error(a, b) == close(F(11, 8))
        assert qs.r2_score(a, b) == close(r2(y, pred))


LAYOUTS = {
    "reversed": lambda v: np.array(v[::-1])[::-1],
    "every_third": lambda v: np.repeat(v, 3)[::3],
    "matrix_column": lambda v: np.column_stack([v[::-1], v])[:, 1],
    "read_only": lambda v: np.frombuffer(np.array(v).tobytes(), np.array(v).dtype),
}


@each("layout", LAYOUTS)
def test_strided_and_read_only_views(layout):
    view = LAYOUTS[layout]
    y, pred, score = np.array(Y), view(PRED), view(SCORE)
    check_shared_rows(y, pred, score)
    check_shared_rows(view(Y), np.array(PRED), np.array(SCORE))
    assert qs.accuracy_score(y, pred, sample_weight=np.broadcast_to(2.0, 10)) == close(F(7, 10))
    assert (y.tolist(), pred.tolist(), score.tolist()) == (Y, PRED, SCORE)


def test_column_major_matrices():
    y = [[1.0, 10.0, -3.0], [2.0, 30.0, 0.0], [4.0, 20.0, 5.0], [8.0, 50.0, 1.0]]
    pred = [[1.0, 12.0, -2.0], [3.0, 30.0, 0.0], [4.0, 16.0, 2.0], [7.0, 50.0, 1.0]]
    for first, second in ["CF", "FC", "FF"]:
        got = qs.mean_absolute_error(
            np.array(y, order=first), np.array(pred, order=second), multioutput="raw_values"
        )
        assert got.tolist() == [0.5, 1.5, 1.0]
    proba = np.array(
        [[0.5, 0.25, 0.25], [0.125, 0.125, 0.75], [0.25, 0.625, 0.125], [0.75, 0.125, 0.125]],
        order="F",
    )
    assert qs.log_loss([0, 2, 1, 1], proba) == close(-math.log(0.5 * 0.75 * 0.625 * 0.125) / 4)


@each("ints, floats", [("i2", "f4"), ("i8", "f8"), ("u4", "f8")])
def test_foreign_byte_order(ints, floats):
    ints, floats = np.dtype(ints).newbyteorder(), np.dtype(floats).newbyteorder()
    rel = 1e-6 if floats.itemsize == 4 else 1e-12
    check_shared_rows(np.array(Y, ints), np.array(PRED), np.array(SCORE, floats), rel)


@each("dtype, bits, rel", [("float16", 10, 2e-3), ("float32", 23, 1e-6), ("float64", 52, 1e-12)])
def test_certain_probabilities_clip_at_the_epsilon_of_their_dtype(dtype, bits, rel):
    eps = 2.0**-bits
    want = -(2 * math.log(eps) + math.log1p(-eps) + math.log(0.5)) / 4
    assert qs.log_loss([1, 0, 1, 0], np.array([1, 1, 0, 0.5], dtype)) == close(want, rel)


def loose_bools(values):
    """A bool array whose True entries are stored as assorted non-zero bytes."""
    raw = np.uint8(values) * np.resize(np.uint8([2, 255, 64, 1, 128, 7, 16]), len(values))
    assert raw.view(bool).tolist() == [bool(v) for v in values]
    return raw.view(bool)


def test_any_non_zero_byte_is_true_in_counts():
    y, pred = loose_bools(Y * 20), loose_bools(PRED * 20)
    assert qs.confusion_matrix(y, pred).tolist() == [[60, 40], [20, 80]]
    assert qs.accuracy_score(y, np.array(PRED * 20, bool)) == close(F(7, 10))
    assert qs.f1_score(y, pred) == close(F(8, 11))


def test_any_non_zero_byte_is_true_in_roc_auc():
    assert qs.roc_auc_score(loose_bools(Y), SCORE) == close(pair_auc(Y, SCORE))


def test_few_labels_with_huge_ids():
    ids = [-(2**63), -5, 3, 10**12, 2**63 - 1]
    y, pred = [ids[i] for i in (0, 1, 2, 3, 4, 4, 3)], [ids[i] for i in (0, 2, 2, 4, 4, 0, 3)]
    assert qs.confusion_matrix(np.array(y), np.array(pred)).tolist() == table(y, pred)
    assert qs.recall_score(np.array(y), np.array(pred), average=None).tolist() == [
        1,
        0,
        1,
        0.5,
        0.5,
    ]


@each("label", [0, 1])
def test_roc_auc_of_one_class_is_not_a_number(label):
    with pytest.warns(qs.UndefinedMetricWarning):
        assert math.isnan(qs.roc_auc_score([label] * 4, [0.3, 0.9, 0.1, 0.6]))


def test_empty_labels_are_refused():
    for metric in (
        qs.accuracy_score,
        qs.confusion_matrix,
        qs.f1_score,
        qs.matthews_corrcoef,
        qs.roc_auc_score,
        qs.log_loss,
    ):
        for empty in ([], np.array([], "int64")):
            with pytest.raises(ValueError, match="empty"):
                metric(empty, empty)


@each("rows", [3, 100_001])
def test_an_error_that_overflows_counts_as_the_largest(rows):
    truth, predicted = np.zeros(rows), np.ones(rows)
    truth[0], predicted[0] = 1.5e308, -1.5e308
    assert qs.median_absolute_error(truth, predicted) == 1
    assert qs.median_absolute_error(truth[:1].repeat(rows), predicted[:1].repeat(rows)) == np.inf


@each("dtype", [np.float64, np.float32, np.int64])
def test_the_median_error_of_many_rows_is_exact(dtype):
    rng = np.random.default_rng(0)
    truth, predicted = (1000 * rng.normal(size=(2, 70_000, 2))).astype(dtype)
    errors, counts = abs(truth.astype(float) - predicted), rng.integers(3, size=70_000)
    for weights, rows in (None, errors), (counts, errors.repeat(counts, 0)):
        options = {"sample_weight": weights, "multioutput": "raw_values"}
        found = qs.median_absolute_error(truth, predicted, **options)
        assert found.tolist() == np.median(rows, 0).astype(found.dtype).tolist()
    predicted = predicted.astype(float)
    predicted[[60_000, 50_000], [0, 1]] = np.nan
    with pytest.raises(ValueError, match=r"y_pred has .* at row 50000"):
        qs.median_absolute_error(truth, predicted)


def test_text_with_a_lone_surrogate_is_refused_by_its_row():
    with pytest.raises(qs.BadValueError, match=r"y_pred has 'b\\udc80' at row 1"):
        qs.accuracy_score(["a", "b"], ["a", "b\udc80"])


@each("dtype", [bool, np.int8, np.uint16, np.int32, np.int64, np.uint64])
@each("rows", [1, 1025, 600_001])
def test_correct_rows_are_counted_at_any_width_and_stride(dtype, rows):
    truth, predicted = np.random.default_rng(0).integers(-1, 2, (rows, 2)).astype(dtype).T
    right = np.count_nonzero(truth == predicted)
    assert qs.accuracy_score(truth, predicted, normalize=False) == right
    assert qs.zero_one_loss(truth.copy(), predicted.copy(), normalize=False) == rows - right


@each("rows", [100, 50_000])
@each("metric", [qs.median_absolute_error, qs.d2_absolute_error_score])
def test_weights_whose_sum_overflows_give_no_quantile(metric, rows):
    values = np.arange(float(rows))
    with pytest.raises(ValueError, match="more than a float can hold"):
        metric(values, values / 2, sample_weight=np.full(rows, 1e307))


@each("power", [-1, 1, 1.3, 2, 3])
def test_the_deviance_of_neighbouring_floats_is_never_negative(power):
    for value in np.random.default_rng(0).uniform(0.1, 10, 200):
        for neighbour in np.nextafter(value, [0, np.inf]):
            assert 0 <= qs.mean_tweedie_deviance([value], [neighbour], power=power) < 1e-25
