"""Batches keep to a number of bytes, whatever a row holds."""

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from quickscore._input.containers import unwrap
from quickscore._sources.reading import Reading
from quickscore._sources.tables import read

from .test_arrow import VECTOR, sparse

LIMIT, ROWS = 2**20, 2000


def batches(data, **options):
    found = list(read(data, {("y_true", None): "x"}, Reading(LIMIT, False, **options)))
    assert sum(batch.rows for batch in found) == ROWS
    return found


def largest(data, **options):
    return max(batch.rows for batch in batches(data, **options))


def wide():
    return pa.FixedSizeListArray.from_arrays(np.ones(ROWS * 1000), 1000)


@pytest.mark.parametrize("wrap", [np.asarray, pl.Series, lambda _: wide()])
def test_what_is_read_in_place_is_cut_only_if_rows_are_dropped(wrap):
    data = {"x": wrap(np.ones((ROWS, 1000)))}
    assert largest(data) == ROWS
    assert largest(data, drops_rows=True) * 8000 <= LIMIT


WIDE = {
    "lists": lambda: pa.chunked_array([wide()[:9], wide()[9:]]),
    "sparse": lambda: pa.array([sparse(1000, [3], [1])] * ROWS, VECTOR),
    "text": lambda: pa.array([f"{row:8000}" for row in range(ROWS)]),
}


@pytest.mark.parametrize("kind", WIDE)
def test_wide_rows_make_short_batches(kind, tmp_path):
    table = pa.table({"x": WIDE[kind]()})
    pq.write_table(table, tmp_path / "a.parquet")
    for data in table, tmp_path / "a.parquet":
        assert LIMIT / 8 <= largest(data) * 8000 <= 1.2 * LIMIT


@pytest.mark.parametrize("encoding", [None, "DELTA_LENGTH_BYTE_ARRAY"])
def test_long_labels_in_parquet_are_not_repeated_in_memory(encoding, tmp_path):
    labels = ["a" * 8000, "b" * 8000]
    options = {"use_dictionary": not encoding, "column_encoding": encoding}
    pq.write_table(pa.table({"x": labels * (ROWS // 2)}), tmp_path / "a.parquet", **options)
    first, *others = batches(tmp_path / "a.parquet")
    assert unwrap(first.one("y_true"), "x").names == labels
    assert any(batch.rows for batch in others) == bool(encoding)
