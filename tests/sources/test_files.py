"""Binary and compressed formats, patterns and folders."""

import bz2
import gzip
import io
import lzma
import threading
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from quickscore import evaluate
from quickscore._input.containers import unwrap
from quickscore._sources import files, sizes
from quickscore._sources.tables import Reading

from .sample import CLEAN, RECORDS, TABLE, assert_usual, group_sizes, predicted, scored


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


TEXT = CLEAN.encode()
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
    with pytest.raises(ValueError, match="save the table as CSV"):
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
    (file,) = files.find_files(saved(FORMATS[form]))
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


def test_each_file_is_read_once(saved, tmp_path):
    path = saved(CLEAN, "runs/a[1].csv")
    saved(CLEAN, "runs/deep/b.csv")
    (tmp_path / "runs" / "latest.csv").symlink_to(path)
    assert scored(path)["rows"] == 10
    for data in path.parent, tmp_path / "**", tmp_path / "**/*.csv", [path, path.parent]:
        assert scored(data)["rows"] == 20
    with pytest.raises(FileNotFoundError, match="no data file at"):
        scored([path, tmp_path / "*.parquet"])


@pytest.mark.parametrize("pattern", ["", "*"])
def test_what_is_not_data_is_skipped(pattern, saved, tmp_path):
    for name in "_SUCCESS", "_metadata", ".a.csv.crc", "README.md", "_temporary/0/a.csv":
        saved("not data", name)
    saved(CLEAN, "a.csv")
    assert_usual(scored(tmp_path / pattern, by="region"))
    saved("not data", "notes.txt")
    with pytest.raises(ValueError, match=r"notes\.txt has no column"):
        scored(tmp_path / pattern)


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


def test_delta_tables_are_refused(saved, tmp_path):
    saved(parquet(TABLE), "part-0.parquet")
    saved("{}", "_delta_log/0.json")
    with pytest.raises(ValueError, match="Delta table"):
        scored(tmp_path)


@pytest.mark.parametrize("keys", [["region"], ["label"], ["region", "label"]])
def test_partitioned_folders(keys, tmp_path):
    pq.write_to_dataset(pa.table(TABLE), tmp_path, keys)
    assert_usual(scored(tmp_path, by="region"))


def test_folder_keys(saved, tmp_path):
    for folder in "_year=2024/city=A%2FB", "_year=2025/city=__HIVE_DEFAULT_PARTITION__":
        saved(CLEAN, f"{folder}/a.csv")
    assert group_sizes(scored(tmp_path, by="_year")) == {(2024,): 10, (2025,): 10}
    assert group_sizes(scored(tmp_path, by="City")) == {("A/B",): 10, (None,): 10}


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


def test_text_files_take_labels_from_folders(saved, tmp_path):
    saved("p\n0.9\n0.4\n", "label=yes/a.csv")
    saved("p\n0.5\n", "label=no/a.csv")
    assert scored(tmp_path)["metrics"]["roc_auc"] == 0.5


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
