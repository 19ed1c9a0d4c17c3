"""The form in which keys reach the engine."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from quickscore import InputError, _core
from quickscore._input.containers import take
from quickscore._sources.keys import read_keys


def keys(column):
    codes, levels, _ = read_keys(column, "by", True)
    codes = np.asarray(codes).tolist()
    return codes if levels is None else [None if code < 0 else levels[code] for code in codes]


@pytest.mark.parametrize("wrap", [np.asarray, pd.Series, pl.Series, pa.array])
def test_integers_are_their_own_codes(wrap):
    column = np.array([7, -2, 7], np.int32)
    codes, levels, kind = read_keys(wrap(column), "by", False)
    assert (codes.tolist(), codes.dtype, levels) == ([7, -2, 7], np.int32, None)
    assert kind.kinds == {"numbers"}


def test_integers_beyond_the_kernels_are_coded():
    assert read_keys(np.array([2**63], np.uint64), "by", False).levels == [2**63]


@pytest.mark.parametrize("wrap", [pl.Series, pa.array, pd.Series])
def test_arrow_text_makes_no_python_objects(wrap):
    codes, levels, kind = read_keys(wrap(["b", None, "é", "b"]), "by", True)
    assert isinstance(levels, _core.Texts)
    assert (codes.tolist(), kind.kinds) == ([0, -1, 1, 0], {"text"})
    assert levels.tolist() == list(levels) == ["b", "é"]
    with pytest.raises(InputError, match="missing value at row 1"):
        read_keys(wrap(["b", None]), "cluster", False)


MOMENT = datetime.datetime(2024, 3, 1, 12, 30)


@pytest.mark.parametrize("wrap", [pa.array, pl.Series, list])
@pytest.mark.parametrize(
    "key",
    [MOMENT, MOMENT.date(), MOMENT.time(), MOMENT - MOMENT, Decimal("-1.10"), b"x", True, 0.5, 3],
    ids=repr,
)
def test_keys_keep_their_type(wrap, key):
    column = wrap([None, key, key])
    assert repr(keys(column)) == repr([None, key, key])
    assert keys(take(column, np.array([2, 0]))) == [key, None]


def test_nanoseconds_in_a_zone_stay_apart():
    moments = pd.to_datetime([1, 2]).tz_localize("+05:30")
    assert keys(pa.array(moments)) == list(moments)


@pytest.mark.parametrize(
    ("unit", "lost"), [("ns", "2024-03-01T12:30:00.000000001"), ("s", "10000-01-01")]
)
def test_only_the_times_that_python_cannot_hold_stay_numpy_scalars(unit, lost):
    column = np.array([MOMENT, lost, "NaT"], f"M8[{unit}]")
    assert repr(keys(column)) == repr([MOMENT, column[1], None])
