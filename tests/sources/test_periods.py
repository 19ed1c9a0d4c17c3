"""Groups by period, from every kind of date and every source."""

import collections
import datetime
import json
import pickle
import zoneinfo

import dask.dataframe as dd
import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import quickscore as qs
from quickscore._core import ArrowColumn

SCORED = {"y_true": "y", "y_score": "p"}
TEXTS = ["2026-10-15", "2026-01-31", None, "2025-12-29", "2026-01-02"]
DAYS = [text and datetime.date.fromisoformat(text) for text in TEXTS]
TIMES = [day and datetime.datetime.combine(day, datetime.time(23, 59, 59)) for day in DAYS]
MONTHS = [("2025-12", 1), ("2026-01", 2), ("2026-10", 1), (None, 1)]
ZONE = "America/New_York"
ZONED = pd.Series(TIMES).dt.tz_localize(ZONE)
KEYS = {
    "day": lambda day: f"{day:%Y-%m-%d}",
    "week": lambda day: f"{day:%G-W%V}",
    "month": lambda day: f"{day:%Y-%m}",
    "quarter": lambda day: f"{day.year}-Q{(day.month - 1) // 3 + 1}",
    "year": lambda day: f"{day:%Y}",
}


def table(days, name="day"):
    return {"y": np.arange(len(days)) % 2, "p": np.linspace(0, 1, len(days)), name: days}


def sizes(report):
    return list(zip(*report.groups.by.values(), report.groups.rows.tolist(), strict=True))


def grouped(data, by="day:month", **options):
    return sizes(qs.evaluate(data, **SCORED, by=by, **options))


def refusal(data, **options):
    with pytest.raises(qs.InputError) as raised:
        grouped(data, **options)
    return str(raised.value)


KINDS = {
    "texts": TEXTS,
    "dates": DAYS,
    "datetimes": TIMES,
    "zoned objects": [own and own.replace(tzinfo=zoneinfo.ZoneInfo(ZONE)) for own in TIMES],
    "timestamp objects": ZONED.tolist(),
    "numpy objects": [own and np.datetime64(own) for own in TIMES],
    "numpy text": np.array([text or "" for text in TEXTS]),
    **{unit: np.array(TIMES, f"M8[{unit}]") for unit in ("M", "D", "h", "10s", "s", "us", "ns")},
    "big-endian": np.array(TIMES, ">M8[s]"),
    "masked": np.ma.array(
        np.array([own or TIMES[0] for own in TIMES], "M8[s]"), mask=pd.isna(DAYS)
    ),
    "pandas": pd.Series(TIMES),
    "pandas text": pd.Series(TEXTS),
    "pandas objects": pd.Series(DAYS),
    "pandas zoned": ZONED,
    "pandas index": pd.DatetimeIndex(ZONED),
    "pandas arrow": ZONED.astype(pd.ArrowDtype(pa.timestamp("us", ZONE))),
    "pandas category": ZONED.astype("category"),
    "pandas days": pd.Series(TIMES).dt.to_period("D"),
    "pandas months": pd.Series(TIMES).dt.to_period("M"),
    "polars dates": pl.Series(DAYS),
    "polars zoned": pl.Series(TIMES).dt.replace_time_zone(ZONE),
    "polars text": pl.Series(TEXTS),
    "arrow dates": pa.array(DAYS, pa.date64()),
    "arrow chunks": pa.chunked_array([TIMES[:2], TIMES[2:]]),
    "arrow offset": pa.array(ZONED).cast(pa.timestamp("ns", "-05:00")),
    "arrow dictionary": pa.array(ZONED).dictionary_encode(),
    "arrow without its library": ArrowColumn(pa.array(ZONED), "day"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_date(kind):
    assert grouped(table(KINDS[kind])) == MONTHS
    gap = table(KINDS[kind]) | {"p": [np.nan, 0.1, 0.2, 0.3, 0.4]}
    assert grouped(gap, missing="drop") == [*MONTHS[:2], (None, 1)]


@pytest.mark.parametrize("period", KEYS)
def test_keys_agree_with_the_calendar(period):
    moments = pd.date_range("1967-12-20", "1972-01-10", freq="19h").to_pydatetime()[::-1]
    expected = sorted(collections.Counter(map(KEYS[period], moments)).items())
    for days in np.array(moments, "M8[ms]"), [own.isoformat() for own in moments]:
        assert grouped(table(days), f"day:{period}") == expected


@pytest.mark.parametrize("zone", ["America/Sao_Paulo", "Pacific/Apia", "Asia/Kathmandu", "UTC"])
def test_days_follow_the_clocks_of_the_zone(zone):
    moments = pd.date_range("2010-09-01", "2012-03-01", freq="15min", tz="UTC").tz_convert(zone)
    moments = moments.append(moments - pd.Timedelta(1, "us"))
    assert grouped(table(moments), "day:day") == sorted(
        collections.Counter(map(str, moments.date)).items()
    )


def test_one_moment_keeps_the_day_of_each_offset():
    texts = ["2026-01-31T23:30:00-05:00", "2026-02-01T04:30:00Z"]
    for days in texts, list(map(datetime.datetime.fromisoformat, texts)):
        assert grouped(table(days)) == [("2026-01", 1), ("2026-02", 1)]


def sources(folder):
    frame = pd.DataFrame(table(ZONED))
    arrow, polars = pa.table(frame), pl.from_pandas(frame)
    frame.to_csv(folder / "a.csv", index=False)
    frame.to_parquet(folder / "a.parquet")
    frame.to_feather(folder / "a.arrow")
    frame.assign(day=TEXTS).to_json(folder / "a.jsonl", orient="records", lines=True)
    frame.assign(day=pd.Series(TIMES).dt.to_period("D")).to_parquet(folder / "periods.parquet")
    np.save(folder / "a.npy", np.rec.fromarrays([*table(KINDS["s"]).values()], names="y,p,day"))
    book = openpyxl.Workbook()
    for row in ["y", "p", "day"], *zip(frame.y, frame.p, [*TIMES[:3], *DAYS[3:]], strict=True):
        book.active.append(row)
    book.save(folder / "a.xlsx")
    yield from folder.iterdir()
    yield from (frame, arrow, polars, polars.lazy(), arrow.to_reader(2), [frame[:2], frame[2:]])
    yield duckdb.from_arrow(pa.table(table(TIMES)))
    yield dd.from_pandas(frame, npartitions=2)


def test_every_source(tmp_path):
    for source in sources(tmp_path):
        found = grouped(source, ["Day:year", "day:month", "y"])
        assert found == [
            ("2025", "2025-12", found[0][2], 1),
            ("2026", "2026-01", found[1][2], 1),
            ("2026", "2026-01", found[2][2], 1),
            ("2026", "2026-10", found[3][2], 1),
            (None, None, found[4][2], 1),
        ], source
        assert [int(row[2]) for row in found] == [1, 0, 1, 0, 0]


def test_dates_in_the_names_of_folders_and_by_position(saved, tmp_path):
    for day in 20260131, 20260102, 20261015:
        saved("y,p\n0,.2\n1,.7\n", f"parts/day={day}/a.csv")
    assert grouped(tmp_path / "parts", date_format="%Y%m%d") == [("2026-01", 4), ("2026-10", 2)]
    path = saved("0,.2,2026-01-31\n1,.7,2026-02-01\n")
    report = qs.evaluate(path, y_true=0, y_score=1, by="2:quarter", header=False)
    assert sizes(report) == [("2026-Q1", 2)]


def test_evaluators_comparisons_and_elements():
    evaluator = qs.Evaluator()
    for days in TEXTS[:2], DAYS[2:]:
        evaluator.update(table(days), **SCORED, by={"when": "day:month"})
        evaluator = pickle.loads(pickle.dumps(evaluator))
    assert sizes(evaluator.result()) == MONTHS
    assert json.loads(evaluator.result().to_json())["groups"][0]["by"] == {"when": "2025-12"}
    found = qs.compare(table(TIMES), y_true="y", y_score={"a": "p", "b": "y"}, by="day:month")
    assert sizes(found["a"]) == sizes(found["b"]) == MONTHS
    masks = {"y": np.ones((5, 3), int), "day": ZONED}
    report = qs.evaluate(masks, y_true="y", y_pred="y", by="day:month", task="classification")
    assert sizes(report) == [(key, 3 * rows) for key, rows in MONTHS]


def test_a_column_with_the_whole_name_wins(saved):
    data = table(TEXTS[:2]) | {"day:month": ["a", "b"]}
    path = saved(pd.DataFrame(data).to_csv(index=False))
    for source in data, path, pl.LazyFrame(data):
        assert grouped(source) == [("a", 1), ("b", 1)]
        assert "date_format applies only" in refusal(source, date_format="%Y%m%d")


@pytest.mark.parametrize(
    ("value", "date_format"),
    [
        *((text, None) for text in ("31.01.2026", "31.1.2026 7:05", " 2026-01-31 ", "2026-031")),
        *((f"2026-01-31{time}", None) for time in ("T23:59", " 23:59:60.123456789+05:30", "T01Z")),
        *((text, None) for text in ("20260131T235959Z", "2026-W05-6", "2026-01-31 10:00:00 UTC")),
        ("1/31/2026", "%m/%d/%Y"),
        ("31/01/26 11:30 pm", "%d/%m/%y %I:%M %p"),
        ("2026/01/31 23:00:00.5-0500", "%Y/%m/%d %H:%M:%S.%f%z"),
        ("31 Jan 2026", "%d %b %Y"),
        ("2026年1月31日", "%Y年%m月%d日"),
        *((value, "%Y%m%d") for value in (20260131, 20260131.0, "20260131", "20260131.0")),
    ],
)
def test_ways_to_write_a_day(value, date_format):
    found = grouped(table([value, None, value]), "day:day", date_format=date_format)
    assert found == [("2026-01-31", 2), (None, 1)]


def test_marks_for_no_date(saved):
    path = saved("y,p,day\n0,.1,NA\n1,.2,\n0,.3,NaT\n1,.4,2026-01-31\n0,.5,null\n")
    assert grouped(path) == [("2026-01", 1), (None, 4)]
    assert grouped(table([None, None]), date_format="%Y%m%d") == [(None, 2)]


@pytest.mark.parametrize(
    ("days", "date_format"),
    [
        (["2026-02"], None),
        (np.array([202602]), "%Y%m"),
        (["Feb 2026"], "%b %Y"),
        (np.array(["2026-02"], "M8[M]"), None),
        (pd.PeriodIndex(["2026-02"], freq="M"), None),
    ],
)
def test_a_month_fits_only_in_longer_periods(days, date_format):
    assert grouped(table(days), "day:quarter", date_format=date_format) == [("2026-Q1", 1)]
    assert "within one week" in refusal(table(days), by="day:week", date_format=date_format)


@pytest.mark.parametrize(
    ("cell", "date_format", "words"),
    [
        ("01/02/2026", None, 'date_format="%d/%m/%Y" or date_format="%m/%d/%Y"'),
        ("1/31/26 9:00", None, 'as in date_format="%m/%d/%y %H:%M"'),
        ("2026/01/31", None, 'as in date_format="%Y/%m/%d"'),
        ("46053", None, "Format those cells as dates"),
        ("2026-02-29", None, "no such date"),
        ("01.13.2026", None, "no such date"),
        ("2026-01-31T25:00", None, "no such date"),
        ("2026-01-31 and later", None, "neither"),
        ("2026-366", None, "neither"),
        ("20260131", None, 'date_format="%Y%m%d"'),
        ("2026111", "%Y%m%d", "date_format= says, %Y%m%d"),
        ("20260131.5", "%Y%m%d", "date_format= says"),
        ("31 Feb 2026", "%d %b %Y", "date_format= says"),
    ],
)
def test_a_bad_date_is_named_with_its_line(saved, cell, date_format, words):
    message = refusal(saved(f"y,p,day\n0,.1,\n1,.2,{cell}\n"), date_format=date_format)
    assert f"column 'day' has '{cell}' at line 3" in message
    assert words in message


def test_other_refusals(saved):
    assert "row 1: a number is a date only with" in refusal(table([None, 20260131]))
    assert "it is not a date" in refusal(table([datetime.time(1)]))
    assert "years 1 to 9999" in refusal(table(np.array(["12026-01-01"], "M8[s]")))
    for source in table(TEXTS), saved("y,p,day\n0,.1,2026-01-31\n"):
        assert "unknown period 'monht' in 'day:monht'. Did" in refusal(source, by="day:monht")
        assert "no column 'days'. Did you mean 'day'" in refusal(source, by="days:month")
    assert "applies only to a period" in refusal(table(TEXTS), by="day", date_format="%Y%m%d")
    assert "periods of text or numbers" in refusal(table(DAYS), date_format="%Y%m%d")
    assert "strptime can read" in refusal(table(TEXTS), date_format="%Q")
    for date_format in "%m/%d", "%Y-%M-%d", "YYYY-MM-DD":
        assert "must give the year, month and day" in refusal(table(TEXTS), date_format=date_format)


def test_the_date_of_a_row_that_is_left_out_is_not_read():
    data = table(["soon", "2026-01-31"]) | {"n": [0, 1]}
    assert grouped(data, count="n") == [("2026-01", 1)]


def test_timestamps_with_metadata_in_parquet(tmp_path):
    arrow = pa.table(table(pa.array(ZONED)))
    schema = pa.schema([own.with_metadata({"PARQUET:field_id": "1"}) for own in arrow.schema])
    pq.write_table(arrow.cast(schema), tmp_path / "a.parquet")
    assert grouped(tmp_path / "a.parquet") == MONTHS
