"""Arrow's types and layouts, as they come out of the C interface."""

import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from quickscore import InputError, evaluate
from quickscore._input.containers import adapt, take, unwrap

each = pytest.mark.parametrize
MATRIX = np.arange(30, dtype=np.float32).reshape(10, 3)
UNEVEN = "rows of different lengths"
VECTOR = pa.struct(
    {
        "type": pa.int8(),
        "size": pa.int32(),
        "indices": pa.list_(pa.int32()),
        "values": pa.list_(pa.float64()),
    }
)


def values(column):
    form = unwrap(column, "x")
    if hasattr(form, "names"):
        return [form.names[code] for code in np.asarray(form.codes)]
    return np.asarray(form).tolist()


def lists(kind):
    return lambda matrix: pa.array(matrix.tolist(), kind)


LISTS = {
    "list": lists(pa.list_(pa.float32())),
    "large": lists(pa.large_list(pa.float32())),
    "fixed": lists(pa.list_(pa.float32(), 3)),
    "view": lists(pa.list_view(pa.float32())),
    "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray,
    "Polars array": pl.Series,
    "Polars list": lambda matrix: pl.Series(matrix).arr.to_list(),
    "chunks": lambda matrix: pa.chunked_array(
        [LISTS["list"](part) for part in (matrix[:4], matrix[:0], matrix[4:])]
    ),
}


@each("kind", LISTS)
def test_lists_are_a_matrix_of_their_own_dtype(kind):
    column = LISTS[kind](MATRIX)
    np.testing.assert_array_equal(unwrap(column, "x"), MATRIX, strict=True)
    np.testing.assert_array_equal(unwrap(column[3:8], "x"), MATRIX[3:8], strict=True)
    assert values(take(column, np.array([7, 2]))) == MATRIX[[7, 2]].tolist()


def test_a_matrix_is_read_in_place_and_cannot_be_written():
    form = unwrap(pa.FixedSizeListArray.from_arrays(MATRIX.ravel(), 3), "x")
    assert np.shares_memory(form, MATRIX)
    assert not form.flags.writeable


@each("wrap", [list, pa.array, pl.Series, pd.Series])
@each(
    ("row", "found"),
    [([1.0], UNEVEN), ([], UNEVEN), (None, "a missing value")],
)
def test_a_bad_list_is_named(wrap, row, found):
    with pytest.raises(InputError, match=f"y_score has {found} at row 2"):
        evaluate(y_true=[0, 1, 0], y_score=wrap([[0.5, 0.5], [0.5, 0.5], row]))


def dense(*numbers):
    return {"type": 1, "values": numbers}


def sparse(size, indices, numbers):
    return {"type": 0, "size": size, "indices": indices, "values": numbers}


def test_spark_vectors():
    rows = [dense(1, 2, 3), sparse(3, [0, 2], [4, 5]), sparse(3, [], []), dense(6, 7, 8), None]
    column = pa.array(rows, VECTOR)
    assert values(column[:1]) == [[1, 2, 3]]
    assert values(column[1:4]) == [[4, 0, 5], [0, 0, 0], [6, 7, 8]]
    assert values(pl.Series(column)[1:3]) == [[4, 0, 5], [0, 0, 0]]
    assert adapt(column, "x")[1].tolist() == [False] * 4 + [True]


@each(
    "row",
    [
        sparse(2, [2], [1]),
        sparse(2, [-1], [1]),
        sparse(2, [1, 1], [1, 1]),
        sparse(2, [0], [1, 1]),
        sparse(2, [None], [1]),
        sparse(-2, [], []),
        sparse(2**31 - 1, [], []),
        dense(1, 2, 3),
        {"type": 7, "values": [1, 2]},
    ],
    ids=str,
)
def test_a_bad_vector_is_named(row):
    with pytest.raises(InputError, match="at row 1"):
        unwrap(pa.array([dense(1, 2), row], VECTOR), "x")


@each("kind", [pa.decimal128(38, 18), pa.decimal128(22, 20), pa.decimal256(70, 45)], ids=str)
def test_decimals_are_the_nearest_floats(kind):
    numbers = [
        Decimal(int(n)).scaleb(-18) for n in np.random.default_rng(0).integers(2**62, size=99)
    ]
    numbers += [Decimal("-0.7"), Decimal("1e-18")]
    assert values(pa.array(numbers, kind)[1:]) == list(map(float, numbers[1:]))


def test_whole_decimals_are_integers_where_they_fit():
    column = pa.array([Decimal(2**62 + 1), Decimal(2**63)], pa.decimal128(38, 0))
    assert values(column[:1]) == [2**62 + 1]
    assert unwrap(column, "x").dtype == np.float64


@each("kind", [pa.string(), pa.large_string(), pa.string_view()], ids=str)
def test_text_of_every_length_is_coded_in_the_order_met(kind):
    names = [letter * length for length in range(1, 20) for letter in "a\0é"]
    names += ["", *map(str, range(5000))]
    texts = [names[index] for index in np.random.default_rng(0).integers(len(names), size=99_999)]
    whole = pa.array(texts, kind)
    column = pa.chunked_array([whole[:7], whole[7:7], whole[7:]])
    assert values(column) == texts
    assert unwrap(column, "x").names == list(dict.fromkeys(texts))


@each("encode", [pc.dictionary_encode, pc.run_end_encode])
@each("items", [list("aabccca"), [3, 3, 1, 2, 2, 2, 3], [True, True, False] * 2 + [False]])
def test_dictionaries_and_runs(encode, items):
    first, second = encode(pa.array(items)), encode(pa.array(items[::-1]))
    assert values(first[1:5]) == items[1:5]
    assert values(pa.chunked_array([first[4:], second, first])) == items[4:] + items[::-1] + items
    assert adapt(encode(pa.array([*items[:2], None])), "x")[1].tolist() == [False, False, True]


def test_dictionaries_may_together_outgrow_their_codes():
    names = [[f"{side}{number}" for number in range(100)] for side in "ab"]
    parts = [pa.DictionaryArray.from_arrays(np.arange(100, dtype=np.int8), own) for own in names]
    assert values(pa.chunked_array(parts)) == names[0] + names[1]


def buffer(numbers, dtype=np.int32):
    return pa.py_buffer(np.array(numbers, dtype))


def corrupt_columns():
    letters = pa.py_buffer(b"a" * 40)
    for bad in -1, 99:
        offsets = buffer([0, 1, bad, 3])
        yield pa.Array.from_buffers(pa.string(), 3, [None, offsets, letters])
        items = [pa.array([1, 2, 3])]
        yield pa.Array.from_buffers(pa.list_(pa.int64()), 3, [None, offsets], children=items)
        yield pa.DictionaryArray.from_arrays([0, bad], ["a"], safe=False)
        yield pa.DictionaryArray.from_arrays([0, bad], [1.5], safe=False)
        for view in [20, 0, bad, 0], [20, 0, 0, bad], [bad, 0, 0, 0]:
            views = buffer([[0, 0, 0, 0], view])
            yield pa.Array.from_buffers(pa.string_view(), 2, [None, views, letters])
    yield pa.array([b"a", b"\xff"]).view(pa.string())


def test_corrupt_offsets_and_indices_are_named():
    for column in corrupt_columns():
        with pytest.raises(InputError, match=r"x has .* at row 1: .* valid Arrow data"):
            unwrap(column, "x")


def test_tensors_and_lists_of_lists_keep_their_axes():
    cube = np.arange(48.0).reshape(2, 2, 3, 4)
    stored = pa.FixedShapeTensorArray.from_numpy_ndarray(cube)
    assert np.array_equal(unwrap(stored, "x"), cube)
    kind = pa.fixed_shape_tensor(pa.float64(), (2, 3, 4), permutation=[2, 0, 1])
    permuted = pa.ExtensionArray.from_storage(kind, stored.storage)
    assert np.array_equal(unwrap(permuted, "x"), cube.transpose(0, 3, 1, 2))
    assert np.array_equal(unwrap(pa.array(cube.tolist() * 2)[1:3], "x"), cube[::-1])
    with pytest.raises(InputError, match="different lengths at row 1"):
        unwrap(pa.array([[[1], [2]], [[3], [4, 5]]]), "x")


def test_types_that_cannot_be_scored():
    for column in pa.array([["a"]]), pa.array([[["a"]]]), pa.array([1], pa.date32()):
        with pytest.raises(TypeError, match=r"^x "):
            unwrap(column, "x")


def test_a_stream_that_fails_gives_its_reason():
    def batches():
        yield pa.record_batch({"y": [0, 1]})
        raise OSError("the disk is gone")

    reader = pa.RecordBatchReader.from_batches(pa.schema({"y": pa.int64()}), batches())
    bare = type("Bare", (), {"__arrow_c_stream__": reader.__arrow_c_stream__})()
    with pytest.raises(InputError, match="the disk is gone"):
        evaluate(bare, y_true="y", y_pred="y")


def test_polars_needs_no_pyarrow():
    code = """if True:
        import sys
        sys.modules["pyarrow"] = None
        import polars as pl, quickscore
        frame = pl.DataFrame({"y": ["a", "b"], "p": [[0.9, 0.1], [0.2, 0.8]], "g": [1, None]})
        frame = frame.cast({"g": pl.Datetime("us", "UTC")})
        assert quickscore.evaluate(frame, y_true="y", y_score="p", by="g")["accuracy"] == 1
    """
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_old_polars_is_refused_only_for_the_types_that_it_exports_wrongly(monkeypatch):
    monkeypatch.setattr(pl, "__version__", "1.9.0")
    frame = pl.DataFrame({"y": [0, 1], "p": [0.1, 0.9], "g": ["a", "a"]})
    assert evaluate(frame, y_true="y", y_score="p", by="g")["roc_auc"] == 1
    with pytest.raises(InputError, match=r"needs Polars 1\.33\.1 or later .* this is 1\.9\.0"):
        evaluate(frame.cast({"g": pl.Categorical}), y_true="y", y_score="p", by="g")


def key_of(value, kind, by="key"):
    table = pa.table({"y": [1], "key": pa.array([value], kind)})
    return evaluate(table, y_true="y", y_pred="y", by=by).groups.by[by][0]


@pytest.mark.parametrize(
    ("zone", "hours"),
    [("GMT+8", 8), ("UTC-01:00", -1), ("Z", 0), ("+0530", 5.5), ("Etc/GMT+8", -8)],
)
def test_names_of_time_zones(zone, hours):
    assert key_of(0, pa.timestamp("us", zone)).utcoffset().total_seconds() == hours * 3600
    assert key_of(0, pa.timestamp("us", zone), "key:year") == ("1969" if hours < 0 else "1970")


@pytest.mark.parametrize(
    ("utc", "zone", "local"),
    [
        ("10000-01-01T04:59:59", "America/New_York", "9999-12-31 23:59:59-05:00"),
        ("0000-12-31T15:00:00", "+09:00", "0001-01-01 00:00:00+09:00"),
        ("9999-12-31T23:59:59", "UTC", "9999-12-31 23:59:59+00:00"),
    ],
)
def test_times_at_the_ends_of_the_calendar(utc, zone, local):
    ticks = int(np.datetime64(utc, "us").astype(np.int64))
    assert str(key_of(ticks, pa.timestamp("us", zone))) == local


@pytest.mark.parametrize(
    ("value", "kind", "problem"),
    [
        (0, pa.timestamp("us", "PST"), "unknown time zone 'PST'"),
        (253_402_300_799, pa.timestamp("s", "Asia/Tokyo"), "not in the years 1 to 9999"),
        (2**60, pa.timestamp("us", "UTC"), "not in the years 1 to 9999"),
        ((1, 0, 0), pa.month_day_nano_interval(), "calendar intervals"),
    ],
)
def test_times_that_make_no_key(value, kind, problem):
    with pytest.raises(InputError, match=problem):
        key_of(value, kind)


def test_a_time_beyond_pythons_years_stays_a_time():
    assert key_of(2**60, pa.timestamp("us")) == np.datetime64(2**60, "us")
