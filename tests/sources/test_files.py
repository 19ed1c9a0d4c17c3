"""Binary and compressed formats, patterns and folders."""

import bz2
import gzip
import io
import json
import lzma
import os
import pickle
import sqlite3
import struct
import tarfile
import threading
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
from quickscore import evaluate
from quickscore._input.containers import unwrap
from quickscore._sources import files, sizes
from quickscore._sources.reading import Reading

from .sample import CLEAN, RECORDS, TABLE, assert_usual, predicted, refusal, scored


def written(write, *arguments, **options):
    write(sink := io.BytesIO(), *arguments, **options)
    return sink.getvalue()


def parquet(columns, **options):
    return written(lambda sink: pq.write_table(pa.table(columns), sink, **options))


def arrow(columns, new=pa.ipc.new_file):
    table, sink = pa.table(columns), io.BytesIO()
    with new(sink, table.schema) as writer:
        writer.write_table(table, max_chunksize=4)
    return sink.getvalue()


def zipped(*members):
    with zipfile.ZipFile(sink := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in members:
            archive.writestr(name, CLEAN)
    return sink.getvalue()


TEXT, ROWS = CLEAN.encode(), pa.table(TABLE).to_pylist()
LINES = "\n".join(map(json.dumps, ROWS)).encode()
FORMATS = {
    "parquet": parquet(TABLE, row_group_size=4),
    "arrow": arrow(TABLE),
    "arrows": arrow(TABLE, pa.ipc.new_stream),
    "npy": written(np.save, RECORDS),
    "npz": written(np.savez_compressed, RECORDS),
    "gz": gzip.compress(TEXT),
    "bz2": bz2.compress(TEXT),
    "xz": lzma.compress(TEXT),
    "zst": pa.compress(TEXT, "zstd", asbytes=True),
    "lz4": pa.compress(TEXT, "lz4", asbytes=True),
    "zip": zipped("scores.csv", "__MACOSX/._scores.csv"),
    "jsonl": LINES,
    "json": json.dumps(ROWS, indent=1).encode(),
    "jsonl.bz2": bz2.compress(LINES),
    "xlsx": written(lambda sink: pd.DataFrame(TABLE).to_excel(sink, index=False)),
    "ods": written(lambda sink: pd.DataFrame(TABLE).to_excel(sink, engine="odf", index=False)),
    "parquet.gz": gzip.compress(parquet(TABLE)),
}


@pytest.mark.parametrize("form", FORMATS)
def test_formats_are_known_by_their_content(form, saved):
    assert_usual(scored(saved(FORMATS[form], "scores"), y_true=" Label", by="region"))


@pytest.mark.parametrize("form", FORMATS)
def test_a_file_cut_short_is_refused(form, saved):
    content = FORMATS[form]
    # The mark that ends an Arrow stream is optional.
    for size in 10, len(content) // 2 + 1, len(content) - (12 if form == "arrows" else 1):
        with pytest.raises(ValueError, match=r"scores\.cut"):
            scored(saved(content[:size], "scores.cut"))


def test_gzip_members_follow_one_another(saved):
    assert_usual(scored(saved(gzip.compress(TEXT[:50]) + gzip.compress(TEXT[50:])), by="region"))


def test_archives_of_several_files_are_refused(saved):
    with pytest.raises(ValueError, match="zip archive of several files"):
        scored(saved(zipped("a.csv", "b.csv")))


def test_parquet_checksums_are_checked_only_in_the_columns_needed(saved):
    content = parquet(
        TABLE | {"other": [1234.5] * 10}, compression="none", write_page_checksum=True
    ).replace(np.float64(1234.5).tobytes(), bytes(8))
    assert_usual(scored(saved(content), by="region"))
    with pytest.raises(ValueError, match="cannot be read"):
        scored(saved(content), y_score="other")


@pytest.mark.parametrize("write", [parquet, arrow])
def test_errors_name_column_row_and_file(write, saved):
    saved(write(TABLE), "a.bin")
    path = saved(write(TABLE | {"p": [0.5] * 9 + [None]}), "b.bin")
    with pytest.raises(ValueError, match=r"column 'p' has a missing value at row 9 of .*b\.bin"):
        scored(path.parent)
    assert scored(path.parent, missing="drop")["rows"] == 19
    with pytest.raises(ValueError, match=r"a\.bin has no column 'labl'\. Did you mean 'label'"):
        scored(path.parent, y_true="labl")


@pytest.mark.parametrize("form", ["parquet", "arrow", "arrows", "npy"])
def test_batches_keep_to_their_size(form, saved):
    (file,) = files.find_files(saved(FORMATS[form])).files
    batches = list(files.read_file(file, {("y_score", None): "p"}, Reading(3, False)))
    assert max(batch.rows for batch in batches) <= sizes.MIN_ROWS
    scores = [unwrap(batch.one("y_score"), "p") for batch in batches]
    assert np.concatenate(scores).tolist() == TABLE["p"]
    assert batches[-1].place(batches[-1].rows - 1).startswith("row 9 ")


@pytest.mark.parametrize("order", "CF")
def test_npy_matrices_have_numbered_columns(order, saved):
    matrix = np.array(np.c_[TABLE["label"], TABLE["p"]], order=order)
    assert scored(saved(written(np.save, matrix)), y_true=0, y_score="1") == scored(TABLE)


def test_npy_columns(saved):
    label, p = (saved(written(np.save, TABLE[name]), f"{name}.npy") for name in ("label", "p"))
    assert evaluate(y_true=label, y_score=str(p)).to_dict() == scored(TABLE)
    with pytest.raises(ValueError, match="a single column goes in"):
        scored(label)
    for content in p.read_bytes()[:-1], b"", written(np.save, np.array([None] * 10)):
        with pytest.raises(ValueError, match=r"bad\.npy cannot be read"):
            evaluate(y_true=label, y_score=saved(content, "bad.npy"))


def test_empty_parts_among_others(saved, tmp_path):
    with pytest.raises(ValueError, match="is empty"):
        scored(saved("", "0.csv"))
    saved("label,p,region\n", "1.csv")
    saved(parquet(pa.table(TABLE)[:0]), "2.parquet")
    saved(CLEAN, "3.csv")
    assert_usual(scored(tmp_path, by="region"))
    saved("", "4.parquet")
    with pytest.raises(ValueError, match=r"4\.parquet is empty"):
        scored(tmp_path)


@pytest.mark.parametrize("keys", [["region"], ["label"], ["region", "label"]])
def test_partitioned_folders(keys, tmp_path):
    pq.write_to_dataset(pa.table(TABLE), tmp_path, keys)
    assert_usual(scored(tmp_path, by="region"))


@pytest.mark.parametrize("content", [TEXT, *FORMATS.values()][:5], ids=range(5))
def test_a_files_own_column_comes_before_its_folders(content, saved):
    assert_usual(scored(saved(content, "label=1/region=all/scores"), by="region"))


@pytest.mark.parametrize("labels", [[0, 1], ["0", "1"], ["no", "yes"], [False, True], ["EU", "NA"]])
@pytest.mark.parametrize("keys", [["label"], ["pred"], ["label", "pred"]])
def test_labels_in_folders_meet_those_in_files(labels, keys, tmp_path):
    first, second = labels
    table = pa.table({"label": [first, second, second, first], "pred": [first] + [second] * 3})
    pq.write_to_dataset(table.append_column("id", [range(4)]), tmp_path, keys)
    assert predicted(tmp_path, metrics=["accuracy"])["metrics"] == {"accuracy": 0.75}


@pytest.mark.parametrize("names", [("a.csv", "b.parquet"), ("b.csv", "a.parquet")])
def test_whole_amounts_in_text_beside_floats_in_parquet(names, saved, tmp_path):
    saved("label,pred\n3,4\n", names[0])
    saved(parquet({"label": [1.5], "pred": [3.5]}), names[1])
    assert predicted(tmp_path)["metrics"]["mae"] == 1.5


def test_reading_ahead_ends_with_an_error(saved, tmp_path):
    rows = "1,0.75\n0,0.25\n" * 200_000
    saved(f"label,p\n{rows}", "a.csv")
    saved(f"label,p\n{rows}", "c.csv")
    threads = threading.active_count()
    assert scored(tmp_path)["rows"] == 800_000
    for bad in "1,oops", "2,0.5":
        saved(f"label,p\n{bad}\n", "b.csv")
        with pytest.raises(ValueError, match=r"line 2 of .*b\.csv"):
            scored(tmp_path)
    assert threading.active_count() <= threads


OTHER_ROWS = {name: values[::-1] * 2 for name, values in TABLE.items()}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("form", ["parquet", "arrow", "arrows", "npy", "zip", "xlsx"])
def test_joined_files_are_refused(form, order, saved):
    other = {"parquet": parquet(OTHER_ROWS), "arrow": arrow(OTHER_ROWS)}.get(form, FORMATS[form])
    assert "joined" in refusal(saved(b"".join([FORMATS[form], other][::order]), "joined"))


@pytest.mark.parametrize("codec", [bz2, gzip, lzma])
def test_later_streams_are_read_or_refused(codec, saved):
    first, second = codec.compress(TEXT[:50]), codec.compress(TEXT[50:])
    for padding in b"", bytes(4), bytes(2**19):
        assert_usual(scored(saved(first + padding + second + padding), by="region"))
    lines = codec.compress(TEXT[: TEXT.index(b"\n", 50) + 1])
    for rest in b"x" + second[1:], second[:-9], second[:20] + bytes(9) + second[29:]:
        assert "cannot be read" in refusal(saved(lines + rest))


def test_a_skippable_frame_may_come_first(saved):
    assert_usual(scored(saved(struct.pack("<III", 0x184D2A50, 4, 7) + FORMATS["zst"]), by="region"))


@pytest.mark.parametrize("name", ["PAR1", "ARROW1", "BZh9", "ORC", "[id]", "{id}"])
def test_a_header_may_begin_like_another_format(name, saved):
    assert scored(saved(f"{name},label,p\n3,0,0.1\n3,1,0.8\n"))["rows"] == 2


@pytest.mark.parametrize("change", ["cut", "rewritten"])
@pytest.mark.parametrize("form", ["csv", "jsonl", "npy", "parquet"])
def test_a_file_that_changes_while_it_is_read_is_refused(form, change, saved):
    many = {"label": [0, 1] * 200_000, "p": [0.25, 0.75] * 200_000}
    content = {
        "csv": lambda: b"label,p\n" + b"0,0.25\n1,0.75\n" * 200_000,
        "jsonl": lambda: b'{"label":0,"p":0.25}\n' * 200_000,
        "npy": lambda: written(np.save, np.rec.fromarrays(many.values(), names=list(many))),
        "parquet": lambda: parquet(many, row_group_size=1000),
    }[form]()
    (file,) = files.find_files(path := saved(content)).files
    batches = files.read_file(file, {("y_score", None): "p"}, Reading(2**16, False))
    next(batches)
    if change == "cut":
        os.truncate(path, 0)
    else:
        os.utime(path, ns=(0, 0))
    with pytest.raises(ValueError, match="changed while it was being read"):
        list(batches)


def test_npy_names_may_be_in_any_script(saved):
    with pytest.warns(UserWarning, match="3.0"):
        content = written(np.save, np.rec.fromarrays([[0, 1], [0.2, 0.7]], names=["метка", "p"]))
    assert scored(saved(content), y_true="метка")["rows"] == 2


@pytest.mark.parametrize("order", "CF")
def test_npy_columns_are_read_in_slices(order, saved):
    random = np.random.default_rng(0)
    arrays = {"y_true": np.arange(500) % 3, "y_score": random.dirichlet([1, 1, 1], 500).copy(order)}
    paths = {role: saved(written(np.save, own), f"{role}.npy") for role, own in arrays.items()}
    assert evaluate(**paths, memory_limit=1).metrics == pytest.approx(evaluate(**arrays).metrics)


def in_sqlite(path):
    connection = sqlite3.connect(path)
    pd.DataFrame(TABLE).to_sql("a_table", connection)
    connection.close()


def in_tar(path):
    with tarfile.open(path, "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))


NOT_READ = {
    "Stata": lambda path: pd.DataFrame(TABLE).to_stata(path, version=118),
    "a Stata": lambda path: pd.DataFrame(TABLE).to_stata(path, version=114),
    "ORC": lambda path: pyarrow.orc.write_table(pa.table(TABLE), path),
    "NumPy archive": lambda path: path.write_bytes(written(np.savez, **TABLE)),
    "pickle": lambda path: path.write_bytes(pickle.dumps(TABLE)),
    "neither an array of records": lambda path: pd.DataFrame(TABLE).to_json(path),
    "orient='split'": lambda path: pd.DataFrame(TABLE).to_json(path, orient="split"),
    "orient='table'": lambda path: pd.DataFrame(TABLE).to_json(path, orient="table"),
    "nor a record on each line": lambda path: path.write_text(json.dumps(TABLE, indent=1)),
}


@pytest.mark.parametrize("kind", NOT_READ)
def test_other_formats_are_named_with_a_line_that_loads_them(kind, tmp_path):
    NOT_READ[kind](path := tmp_path / "scores")
    message = refusal(path)
    assert kind in message
    table = eval(
        message.partition("pass the table from ")[2], {"pandas": pd, "np": np, "pyarrow": pa}
    )
    assert scored(table)["metrics"] == pytest.approx(scored(TABLE)["metrics"])


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("names", [["label"], ["label", "p"]])
def test_an_archive_of_columns_is_refused_with_a_way_to_load_it(write, names, saved):
    content = written(write, **{name: TABLE[name] for name in names})
    assert "np.load" in refusal(saved(content, "scores.npz"))


@pytest.mark.parametrize(
    ("write", "kind"),
    [
        (in_sqlite, "SQLite"),
        (in_tar, "tar archive"),
        (lambda path: path.write_bytes(b"$FL2@(#) SPSS DATA FILE"), "SPSS"),
        (lambda path: path.write_bytes(bytes(12) + bytes.fromhex("c2ea8160b31411cf")), "SAS"),
        (lambda path: path.write_text("% Weka\n@RELATION scores\n"), "ARFF"),
    ],
)
def test_other_formats_are_named(write, kind, tmp_path):
    write(path := tmp_path / "scores")
    assert kind in refusal(path).removeprefix(str(path))


@pytest.mark.parametrize("group_rows", [700, 30_000])
def test_row_groups_decoded_in_parallel_keep_their_order(group_rows, saved, monkeypatch):
    monkeypatch.setattr(sizes, "MAX_FILE_ROWS", 4000)
    scores = np.arange(100_000) / 1e5
    (file,) = files.find_files(saved(parquet({"p": scores}, row_group_size=group_rows))).files
    batches = list(files.read_file(file, {("y_score", None): "p"}, Reading(2**27, False)))
    assert np.array_equal(
        np.concatenate([unwrap(own.one("y_score"), "p") for own in batches]), scores
    )
    assert batches[-1].place(batches[-1].rows - 1).startswith("row 99999 ")
