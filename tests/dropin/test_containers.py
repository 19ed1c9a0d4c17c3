"""Every way of holding the same values gives the same result."""

import sys
import tracemalloc
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import quickscore as qs
from scipy import sparse

from .calls import METRICS, call
from .outcomes import assert_same, outcome

each = pytest.mark.parametrize


def unaligned(values):
    return np.frombuffer(b"\0" + values.tobytes(), values.dtype, offset=1).reshape(values.shape)


def in_pieces(values):
    return [values[:3], values[:0], values[3:11], values[11:]]


def padded(values):
    return np.concatenate([values[-3:], values])


def with_unused_category(values):
    categories = np.unique(values).tolist()[::-1]
    return pd.Series(pd.Categorical(values, [*categories, "?" if is_text(values) else 99]))


def is_text(values):
    return values.dtype.kind in "OU"


LAYOUTS = {
    "list": lambda v: v.tolist(),
    "tuple": lambda v: tuple(v.tolist()),
    "list of NumPy values": list,
    "reversed": lambda v: v[::-1].copy()[::-1],
    "strided": lambda v: np.repeat(v, 3, -1)[..., ::3],
    "column-major": np.asfortranarray,
    "byte-swapped": lambda v: v.astype(v.dtype.newbyteorder()),
    "unaligned and read-only": lambda v: v if v.dtype == object else unaligned(v),
    "nothing masked": lambda v: np.ma.array(v, mask=False),
    "pandas frame": pd.DataFrame,
    "nullable frame": lambda v: pd.DataFrame(v).apply(lambda column: pd.array(column.to_numpy())),
    "Polars frame": lambda v: pl.DataFrame(v.astype(str) if is_text(v) else v),
    "Arrow table": lambda v: pa.table({str(i): c for i, c in enumerate(v.reshape(len(v), -1).T)}),
}
COLUMNS = {
    "StringDType": lambda v: v.astype(np.dtypes.StringDType()) if is_text(v) else v,
    "pandas": lambda v: pd.Series(v, index=np.arange(len(v))[::-1]),
    "pandas index": pd.Index,
    "pandas array": pd.array,
    "pandas Python strings": lambda v: pd.Series(v, dtype="string[python]" if is_text(v) else None),
    "pandas categorical": lambda v: v if v.dtype == bool else with_unused_category(v),
    "pandas on Arrow": lambda v: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(v))),
    "Polars sliced": lambda v: pl.Series(pa.array(padded(v)))[3:],
    "Polars chunked": lambda v: pl.concat(
        [pl.Series(pa.array(v))[a:b] for a, b in [(0, 3), (3, None)]], rechunk=False
    ),
    "Polars categorical": lambda v: (
        pl.Series(v.tolist(), dtype=pl.Categorical) if is_text(v) else v
    ),
    "Polars enum": lambda v: (
        pl.Series(v.tolist(), dtype=pl.Enum(["?", *sorted(set(v.tolist()))[::-1]]))
        if is_text(v)
        else v
    ),
    "Arrow sliced": lambda v: pa.array(padded(v))[3:],
    "Arrow chunked": lambda v: pa.chunked_array(in_pieces(pa.array(v))),
    "Arrow dictionaries": lambda v: pa.chunked_array(
        [part.dictionary_encode() for part in in_pieces(pa.array(v))]
    ),
    "Arrow large strings": lambda v: pa.array(v.tolist(), pa.large_string()) if is_text(v) else v,
    "Arrow string views": lambda v: pa.array(v.tolist(), pa.string_view()) if is_text(v) else v,
}


def hold(container, values):
    if not isinstance(values, np.ndarray) or (container in COLUMNS and values.ndim > 1):
        return values
    if container in ("list", "tuple") and values.dtype == np.float32:
        return values  # As Python floats, probabilities would be clipped and checked more finely.
    return (LAYOUTS | COLUMNS)[container](values)


@each("container", LAYOUTS | COLUMNS)
def test_every_metric_takes_every_container(container):
    for name, metric in METRICS.items():
        for seed in range(8):
            arrays, options = call(name, seed, rows=30)
            want = outcome(metric, arrays, options)
            weights = {key: hold(container, options[key]) for key in {"sample_weight"} & {*options}}
            got = outcome(metric, [hold(container, array) for array in arrays], options | weights)
            assert repr(got.error) == repr(want.error), (name, seed)
            assert got.warnings == want.warnings, (name, seed)
            assert_same(got.value, want.value, 1e-6, dtypes=False)


TRUTH = np.array([1, 0, 0, 1, 1, 0, 1, 0])
PREDICTED = np.array([1, 0, 1, 1, 0, 0, 1, 1])
SCORES = np.array([9, 1, 6, 7, 2, 2, 5, 7])


def check_sample(truth, predicted, scores):
    assert qs.confusion_matrix(truth, predicted).tolist() == [[2, 2], [1, 3]]
    assert qs.f1_score(truth, predicted) == 2 / 3
    assert qs.roc_auc_score(truth, scores) == 11 / 16
    assert qs.mean_squared_error(truth, scores) == 207 / 8
    assert qs.accuracy_score(truth, predicted, sample_weight=scores) == pytest.approx(24 / 39)


@each("order", "<>")
@each("code", "?bBhHiIlLqQefdg")
def test_every_real_dtype(code, order):
    dtype = np.dtype(code).newbyteorder(order)
    scores = SCORES if code == "?" else SCORES.astype(dtype)
    check_sample(TRUTH.astype(dtype), PREDICTED.astype(dtype), scores)
    check_sample(TRUTH.astype(dtype), PREDICTED, SCORES)


def test_memory_maps(tmp_path):
    np.save(tmp_path / "rows.npy", np.column_stack([TRUTH, PREDICTED, SCORES]))
    check_sample(*np.load(tmp_path / "rows.npy", mmap_mode="r").T)


@each("wrap", [list, pd.Series, pl.Series, pa.array])
def test_decimals(wrap):
    check_sample(TRUTH, PREDICTED, wrap([Decimal(score) for score in SCORES.tolist()]))


@each("dtype", ["float16", ">i4", "bool"])
@each("form", [sparse.csr_array, sparse.coo_matrix, sparse.lil_array, sparse.dok_array])
def test_sparse_beside_dense(form, dtype):
    truth, predicted = np.array([[1, 0], [1, 1]]), np.array([[1, 1], [0, 1]], dtype)
    assert qs.hamming_loss(form(truth), predicted) == 0.5


def test_minus_one_means_absent_beside_a_sparse_matrix():
    assert qs.hamming_loss(sparse.csr_array([[1, 0], [1, 1]]), [[1, -1], [-1, 1]]) == 0.25


class Tensor:
    """As much of a PyTorch tensor as the adapter meets, with the same refusals."""

    __module__ = "torch"

    def __init__(self, values, dtype="torch.float32", requires_grad=False, device="cpu"):
        self.values, self.dtype, self.requires_grad = values, dtype, requires_grad
        self.device = type("Device", (), {"type": device})()

    def __len__(self):
        return len(self.values)

    def detach(self):
        return Tensor(self.values, self.dtype, device=self.device.type)

    def cpu(self):
        return Tensor(self.values, self.dtype, self.requires_grad)

    def resolve_neg(self):
        return self

    def is_floating_point(self):
        return "float" in self.dtype

    def float(self):
        return Tensor(self.values, requires_grad=self.requires_grad)

    def numpy(self):
        if self.requires_grad:
            raise RuntimeError("it requires a gradient")
        if self.device.type != "cpu" or self.dtype == "torch.bfloat16":
            raise TypeError("NumPy cannot hold it")
        return self.values.astype(self.dtype.removeprefix("torch."))


def test_tensors():
    truth, predicted = Tensor(TRUTH, "torch.int64"), Tensor(PREDICTED, "torch.bool")
    check_sample(truth, predicted, Tensor(SCORES, "torch.bfloat16", requires_grad=True))
    check_sample(truth, predicted, Tensor(SCORES, device="cuda", requires_grad=True))
    assert "torch" not in sys.modules


SHARED = {
    "NumPy": np.asarray,
    "strided": LAYOUTS["strided"],
    "nothing masked": np.ma.array,
    "pandas": pd.Series,
    "pandas frame": pd.DataFrame,
    "pandas nullable": pd.array,
    **{name: COLUMNS[name] for name in COLUMNS if name.endswith(("sliced", "chunked", "Arrow"))},
}


@each("container", SHARED)
def test_numbers_are_not_copied(container):
    labels = np.arange(400_000) % 2
    truth, scores = SHARED[container](labels), SHARED[container](labels * 0.5 + 0.25)
    calls = [
        partial(qs.f1_score, truth, truth, sample_weight=scores),
        partial(qs.roc_auc_score, truth, scores),
        partial(qs.log_loss, truth, scores),
        partial(qs.r2_score, truth, scores),
    ]
    for run in calls:
        tracemalloc.start()
        try:
            run()
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        assert peak < labels.nbytes / 4, run.func


NUMBERS, TEXT = [1, 0, None, 1, None], ["a", "b", None, "a", None]
MASK = [False, False, True, False, True]
NULL_NUMBERS = {
    "list": NUMBERS,
    "objects": np.array(NUMBERS),
    "masked": np.ma.array([1, 0, 1, 1, 0], mask=MASK),
    "list of masked rows": list(np.ma.array([1, 0, 1, 1, 0], mask=MASK)[:, None]),
    **{
        f"pandas {dtype}": pd.Series(NUMBERS, dtype=dtype)
        for dtype in ["Int64", "Float32", "boolean", "category", "int64[pyarrow]", "object"]
    },
    "Polars": pl.Series(NUMBERS),
    "Polars bool": pl.Series(NUMBERS).cast(bool),
    "Arrow chunked": pa.chunked_array([NUMBERS[:2], NUMBERS[2:]]),
    "Arrow sliced": pa.array([None, *NUMBERS])[1:],
    "Arrow null in dictionary": pa.array(NUMBERS).dictionary_encode("encode"),
}
NULL_TEXT = {
    "list": TEXT,
    "list with NaN": ["a", "b", np.nan, "a", "b"],
    "StringDType": np.array(TEXT, np.dtypes.StringDType(na_object=None)),
    "masked": np.ma.array(list("ababa"), mask=MASK),
    **{
        f"pandas {dtype}": pd.Series(TEXT, dtype=dtype)
        for dtype in ["str", "string[python]", "string[pyarrow]", "category", "object"]
    },
    "Polars": pl.Series(TEXT),
    "Polars categorical": pl.Series(TEXT, dtype=pl.Categorical),
    "Arrow": pa.array(TEXT),
    "Arrow null in dictionary": pa.array(TEXT).dictionary_encode("encode"),
}


@each("container", NULL_NUMBERS)
def test_null_numbers_raise(container):
    nulls, full = NULL_NUMBERS[container], [1, 0, 1, 1, 0]
    for argument, run in [
        ("y_true", partial(qs.f1_score, nulls, full)),
        ("y_score", partial(qs.roc_auc_score, full, nulls)),
        ("y_pred", partial(qs.mean_squared_error, full, nulls)),
        ("sample_weight", partial(qs.accuracy_score, full, full, sample_weight=nulls)),
    ]:
        with pytest.raises(ValueError, match=f"^{argument} has a missing value at row 2"):
            run()


@each("container", NULL_TEXT)
def test_null_text_raises(container):
    with pytest.raises(ValueError, match=r"^y2 has a missing value at row 2"):
        qs.cohen_kappa_score(list("ababa"), NULL_TEXT[container])


@each("frame", [partial(pd.DataFrame, dtype="Int64"), pl.DataFrame, pa.table])
def test_the_first_null_of_a_frame_may_be_in_any_column(frame):
    with pytest.raises(ValueError, match=r"^y_true has a missing value at row 1"):
        qs.r2_score(frame({"a": [1, 2, None], "b": [1, None, 3]}), np.ones((3, 2)))


@each("wrap", [list, pd.Series, pd.Categorical])
@each("labels", [["1", 1], [1, "1"]])
def test_numbers_among_text_are_refused(labels, wrap):
    with pytest.raises(ValueError, match=r"^y_true .* text"):
        qs.accuracy_score(wrap(labels), ["1", "1"])


def test_an_unused_null_in_a_dictionary_is_harmless():
    truth = pa.DictionaryArray.from_arrays([0, 2, 2], [0, None, 1])
    assert qs.accuracy_score(truth, [0, 1, 0]) == 2 / 3


@each("wrap", [list, partial(np.array, dtype="uint64"), pd.Series, pd.Categorical])
def test_unsigned_64_bit_values_stay_distinct(wrap):
    huge = [2**63 + 1, 2**63 + 2, 1]
    assert qs.accuracy_score(wrap(huge), wrap([huge[1], huge[1], 1])) == 2 / 3
    assert qs.roc_auc_score([0, 1, 0], wrap(huge)) == 1


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "u8", "f2", "f4", "f8"])
@pytest.mark.parametrize("start", [0, 3, 8, 13])
def test_slices_of_arrow_columns_keep_their_values(dtype, start):
    values = np.random.default_rng(0).integers(2, size=50).astype(dtype)
    whole = pa.array(values)
    column = pa.chunked_array([whole[start:20], whole[:0], whole[20:45]])
    assert qs.accuracy_score(column, values[start:45]) == 1
