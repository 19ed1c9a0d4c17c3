"""Tables in memory, streams of them, and their missing values."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pytest
from quickscore import evaluate

from .sample import CLEAN, RECORDS, TABLE, assert_usual, group_sizes, scored


class Stream:
    """Offers nothing but Arrow's C interface."""

    def __init__(self, data):
        self.__arrow_c_stream__ = data.__arrow_c_stream__


def chunked(columns):
    return pa.Table.from_batches(pa.table(columns).to_batches(3))


def masked(values):
    filler = next(value for value in values if value is not None)
    mask = [value is None for value in values]
    return np.ma.array([filler if value is None else value for value in values], mask=mask)


def each(convert):
    return lambda columns: {name: convert(values) for name, values in columns.items()}


CONTAINERS = {
    "lists": dict,
    "objects": each(lambda values: np.array(values, object)),
    "masked arrays": each(masked),
    "streams of columns": each(lambda values: Stream(pa.chunked_array([values[:4], values[4:]]))),
    "pandas": lambda columns: pd.DataFrame(columns).set_axis(range(len(columns["p"]), 0, -1)),
    "pandas, nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas, Arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas, categories": lambda columns: pd.DataFrame(columns).astype("category"),
    "Polars": pl.DataFrame,
    "Polars, categories": lambda columns: pl.DataFrame(columns).cast({"region": pl.Categorical}),
    "Polars, lazy": pl.LazyFrame,
    "Polars, stream": lambda columns: Stream(pl.DataFrame(columns)),
    "Arrow": chunked,
    "Arrow, batch": pa.record_batch,
    "Arrow, dictionaries": each(lambda values: pa.array(values).dictionary_encode()),
    "Arrow, reader": lambda columns: chunked(columns).to_reader(),
    "Arrow, stream": lambda columns: Stream(chunked(columns)),
    "Arrow, dataset": lambda columns: ds.dataset(chunked(columns)),
    "Arrow, scanner": lambda columns: ds.dataset(chunked(columns)).scanner(),
    "generator": lambda columns: (batch.to_pydict() for batch in chunked(columns).to_batches()),
}
each_container = pytest.mark.parametrize("make", CONTAINERS.values(), ids=CONTAINERS)


def with_rows(*rows):
    """The usual table, with more rows from row 7 on."""
    return {
        name: [*values[:7], *more, *values[7:]]
        for (name, values), more in zip(TABLE.items(), zip(*rows, strict=True), strict=True)
    }


@each_container
def test_containers(make):
    assert_usual(scored(make(TABLE), y_true="LABEL", by="region"))
    with pytest.raises(ValueError, match=r"no column 'labl'\. Did you mean 'label'"):
        scored(make(TABLE), y_true="labl")


@each_container
def test_incomplete_rows_are_dropped(make):
    columns = with_rows((None, 0.5, "x"), (1, None, "x"), (0, None, None), (1, np.nan, "7"))
    assert_usual(scored(make(columns), by="region", missing="drop"))


@each_container
@pytest.mark.parametrize(
    ("name", "row"),
    [("label", (None, 0.5, "x")), ("p", (1, None, "x"))],
)
def test_incomplete_rows_are_named(make, name, row):
    with pytest.raises(ValueError, match=rf"column '{name}' has .* at row 7\b.*missing=.drop"):
        scored(make(with_rows(row)), by="region")


@each_container
@pytest.mark.parametrize("missing", ["raise", "drop"])
def test_a_row_without_a_key_is_in_the_group_none(make, missing):
    result = scored(make(with_rows((1, 0.5, None))), by="region", missing=missing)
    assert (result["rows"], result["groups"][-1]["by"]) == (11, {"region": None})


@each_container
def test_rows_keep_their_numbers_after_a_drop(make):
    with pytest.raises(ValueError, match=r"column 'p' has inf at row 8\b"):
        scored(make(with_rows((1, None, "x"), (1, np.inf, "x"))), missing="drop")


def test_records_and_chunked_readers():
    assert_usual(scored(RECORDS, by="region"))
    options = {"dtype": {"region": str}, "keep_default_na": False}
    with pd.read_csv(io.StringIO(CLEAN), chunksize=3, **options) as chunks:
        assert_usual(scored(chunks, by="region"))


def test_a_lazy_frame_computes_only_the_columns_needed():
    failing = pl.col("region").cast(pl.Int64).alias("other")
    assert_usual(scored(pl.LazyFrame(TABLE).with_columns(failing), by="region"))


@pytest.mark.parametrize(
    "make", [np.array, list, pd.DataFrame, lambda rows: pl.DataFrame(np.array(rows))]
)
def test_a_gap_in_a_matrix_drops_its_row(make):
    scores = make([[0.8, 0.1, 0.1], [0.1, np.nan, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]])
    report = evaluate(y_true=[0, 0, 1, 2], y_score=scores, missing="drop")
    assert (report.to_dict()["rows"], report["accuracy"]) == (3, 1)


@pytest.mark.parametrize("make", [pl.DataFrame, chunked])
@pytest.mark.parametrize("gap", [None, [0.1, None, 0.1], [0.1, np.nan, 0.1]])
def test_a_gap_in_a_column_of_lists_drops_its_row(make, gap):
    scores = [[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8], gap]
    result = scored(make({"label": [0, 1, 2, 2], "p": scores}), missing="drop")
    assert (result["rows"], result["metrics"]["accuracy"]) == (3, 1)


def test_tables_longer_than_a_batch():
    rng = np.random.default_rng(0)
    columns = {"label": rng.integers(0, 2, 200_000), "p": rng.random(200_000)}
    columns["p"][150_000] = np.nan
    expected = scored(columns, missing="drop")["metrics"]
    for make in dict, pd.DataFrame, pl.DataFrame, pa.table:
        found = scored(make(columns), missing="drop", memory_limit="16MiB")["metrics"]
        assert found == pytest.approx(expected, rel=1e-12)
        with pytest.raises(ValueError, match=r"row 150000\b"):
            scored(make(columns), memory_limit="16MiB")


def test_group_columns_of_one_name_are_both_used():
    by = [pd.Series(list("aabb"), name="key"), pd.Series(list("xyxy"), name="key")]
    assert (
        len(group_sizes(evaluate(y_true=[0, 1, 0, 1], y_pred=[0, 1, 1, 1], by=by).to_dict())) == 4
    )


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.Series([1, 0]), "is a single column"),
        ([{"label": "cat", "p": 0.5}], "must hold a column under each name"),
        ([np.float64(1)], "must yield tables"),
        (io.StringIO(CLEAN), "must be a table"),
        ({"label": [0, 1], "p": [0.5]}, "column 'p' has 1 rows, but column 'label' has 2"),
    ],
)
def test_what_is_no_table(data, message):
    with pytest.raises(ValueError, match=message):
        scored(data)
