"""A column of counts, as it reaches the engine."""

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import quickscore as qs
from quickscore._engines.local import complete, plan_reading
from quickscore._meaning.options import Options
from quickscore._sources.tables import read, slots_of

COLUMNS = {"y_true": "y", "y_score": "p", "count": "n"}
TABLE = {"y": [0, 7, 1, 1], "p": [0.1, None, 0.8, 0.6], "n": [3, 0, 2, 1]}


def counted(data, **options):
    """The counts of all batches, and how many rows were dropped."""
    wanted = slots_of(True, **COLUMNS)
    reading = plan_reading(Options.checked(options), wanted)
    batches = list(complete(read(data, wanted, reading), reading))
    counts = [batch.columns["count", None] for batch in batches if batch.rows]
    assert all(type(own) is np.ndarray and own.dtype == np.float64 for own in counts)
    assert list(map(len, counts)) == [batch.rows for batch in batches if batch.rows]
    return np.concatenate(counts).tolist(), sum(batch.dropped for batch in batches)


def test_every_source_loses_its_rows_of_no_count(tmp_path):
    frame = pd.DataFrame(TABLE)
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    tables = TABLE, frame, frame.convert_dtypes(), pl.DataFrame(TABLE), pa.table(TABLE)
    streams = [frame[:1], frame[1:2], frame[2:]], duckdb.from_df(frame)
    for source in *tables, *streams, *tmp_path.iterdir():
        assert counted(source) == counted(source, missing="drop") == ([3, 2, 1], 0)


def test_a_row_of_no_count_makes_no_label_or_group():
    frame = pd.DataFrame(TABLE | {"g": list("abac")})
    for source in frame, dd.from_pandas(frame, npartitions=4):
        report = qs.evaluate(source, **COLUMNS, by="g")
        assert (report.labels, report.groups.by, report["roc_auc"]) == (
            [0, 1],
            {"g": ["a", "c"]},
            1,
        )
    assert qs.best_threshold(frame, **COLUMNS).threshold == pytest.approx(0.35)
    assert qs.compare(frame, y_true="y", y_score=["p", "y"], count="n")["p"].labels == [0, 1]
    scores = [[0.8, 0.2], [0.5, 0.5], [0.1, 0.9]]
    assert qs.evaluate(y_true=list("bac"), y_score=scores, count=[1, 0, 1]).labels == ["b", "c"]
    with pytest.raises(qs.InputError, match="has no rows"):
        qs.evaluate(y_true=[0, 1], y_score=[0.1, 0.2], count=[0, 0])


def test_a_remembered_call_does_not_hide_the_counts():
    truth, scores = np.array([0, 1, 0, 1]), np.array([0.1, 0.3, 0.5, 0.9])
    qs.best_threshold(truth, scores)
    assert qs.best_threshold(truth, scores, count=np.array([1, 0, 1, 1])).threshold == 0.7


def test_later_errors_name_the_right_line(saved):
    with pytest.raises(qs.BadValueError, match=r"column 'p' has .* at line 5 "):
        qs.evaluate(saved("y,p,n\n0,.1,0\n0,.2,0\n1,.3,2\n0,inf,1\n"), **COLUMNS)


@pytest.mark.parametrize("missing", ["raise", "drop"])
@pytest.mark.parametrize(
    ("count", "cause"),
    [(-1, "0 or more"), (1.5, "sample_weight="), (np.inf, "finite"), (2**53 + 1, r"2\*\*53")],
)
def test_bad_counts(saved, count, cause, missing):
    first = None if missing == "drop" else 1
    data = {"y": [0, 1], "p": [0.1, 0.2], "n": [first, count]}
    with pytest.raises(qs.BadValueError, match=f"column 'n' has .* at row 1: .*{cause}"):
        qs.evaluate(data, **COLUMNS, missing=missing)
    with pytest.raises(qs.BadValueError, match=f"column 'n' has .* at line 3 .*{cause}"):
        qs.evaluate(saved(f"y,p,n\n0,.1,{first or ''}\n1,.2,{count}\n"), **COLUMNS, missing=missing)


def test_the_largest_count_and_narrow_types():
    for counts in [1, 2**53], np.array([1, 255], np.uint8), np.array([1, 2048], np.float16):
        assert counted({"y": [0, 1], "p": [0, 1], "n": counts})[0] == list(counts)


def test_dropped_rows_add_up_their_counts(saved):
    path = saved("y,p,n\n0,.1,3\n1,,40\n1,.5,\n,.5,500\n1,.9,2\n")
    assert counted(path, missing="drop") == ([3, 2], 541)
    with pytest.raises(qs.BadValueError, match=r"'n' has a missing value at line 4 .*\"drop\""):
        counted(path)


def test_a_count_goes_to_each_element():
    masks = {"y": np.ones((3, 2), int), "p": np.full((3, 2), 0.5), "n": [4, 0, 5]}
    assert counted(masks, task="classification") == ([4, 4, 5, 5], 0)
    lists = {"y": [[0], None, [1, 0], None], "p": [[0.1], None, [0.2, 0.3], [0.4]]}
    assert counted(lists | {"n": [4, 0, 5, 0]}, task="classification") == ([4, 5, 5], 0)
    found = counted(lists | {"n": [4, 0, 5, 7]}, task="classification", missing="drop")
    assert found == ([4, 5, 5], 7)


def test_an_ignored_row_never_borrows_a_count():
    data = {"y": [0, 9, 9], "p": [0.1, None, None], "n": [5, 2, None]}
    assert counted(data, ignore=9, missing="drop") == ([5, 2], 1)
