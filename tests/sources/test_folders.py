"""Which files a folder or a pattern stands for."""

import gzip
import os
import pickle

import pytest
from quickscore import Evaluator, evaluate

from .sample import CLEAN, COLUMNS, assert_usual, group_sizes, refusal, scored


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


def test_folder_keys(saved, tmp_path):
    for folder in "_year=2024/city=A%2FB", "_year=2025/city=__HIVE_DEFAULT_PARTITION__":
        saved(CLEAN, f"{folder}/a.csv")
    assert group_sizes(scored(tmp_path, by="_year")) == {(2024,): 10, (2025,): 10}
    assert group_sizes(scored(tmp_path, by="City")) == {("A/B",): 10, (None,): 10}


def test_text_files_take_labels_from_folders(saved, tmp_path):
    saved("p\n0.9\n0.4\n", "label=yes/a.csv")
    saved("p\n0.5\n", "label=no/a.csv")
    assert scored(tmp_path)["metrics"]["roc_auc"] == 0.5


@pytest.mark.parametrize("pattern", ["", "**", "**/*.csv", "*/**/*.csv", None])
def test_unfinished_work_is_skipped_and_named(pattern, saved, tmp_path):
    files = [saved(CLEAN, "day/a.csv"), saved(CLEAN, "day/_temporary/0/a.csv")]
    result = scored(files if pattern is None else tmp_path / pattern)
    (skipped,) = result["files"]["skipped"]
    assert (result["rows"], result["files"]["read"]) == (10, 1)
    assert "_temporary" in skipped
    assert skipped in result["notes"][0]


def test_a_hidden_folder_is_read_if_it_is_spelt_out(saved, tmp_path):
    saved(CLEAN, "run/_out/a.csv")
    assert scored(tmp_path / "*/_o*/*.csv")["rows"] == 10
    assert scored(tmp_path / "*/_out/*.csv")["rows"] == scored(tmp_path / "run/_out")["rows"] == 10


@pytest.mark.parametrize("below", ["", "data", "*/*.csv", "**/*.csv", None])
@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/0.json", "Delta"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("_spark_metadata/0", "Spark stream"),
    ],
)
def test_tables_that_keep_old_files_are_refused(log, kind, below, saved, tmp_path):
    files = [saved(CLEAN, "t/data/a.csv"), saved(CLEAN, "t/data/b.csv")]
    saved("{}", f"t/{log}")
    assert kind in refusal(files if below is None else tmp_path / "t" / below)
    assert scored(files[0])["rows"] == 10


def test_backups_are_skipped_and_named(saved, tmp_path):
    backups = [saved(CLEAN, name) for name in ("a.csv.bak", "a.csv~", "~$a.csv")]
    saved(CLEAN, "a.csv")
    result = scored(tmp_path)
    assert (result["rows"], result["files"]) == (
        10,
        {"read": 1, "skipped": list(map(str, backups))},
    )


@pytest.mark.parametrize(
    "name",
    [
        "a - Copy.csv",
        "a copy 2.csv",
        "a (1).csv",
        "a_backup.csv",
        "a.old.csv",
        "a.csv.gz",
        "a.parquet",
    ],
)
def test_what_may_be_a_copy_is_refused_unless_it_is_named(name, saved, tmp_path):
    files = [saved(CLEAN, "a.csv"), saved(CLEAN, name)]
    assert "copies of one table" in refusal(tmp_path)
    assert scored(files)["rows"] == 20


def test_parts_without_rows(saved):
    files = [saved(CLEAN, "a.csv"), saved("", "b.csv"), saved(gzip.compress(b""), "c.csv.gz")]
    assert scored(files)["files"] == {"read": 2, "skipped": [str(files[1])]}


def test_json_is_data_only_among_its_own_kind(saved, tmp_path):
    saved('{"label":1,"p":0.9}\n{"label":0,"p":0.2}', "part-0.json")
    saved("", "_SUCCESS")
    assert scored(tmp_path)["rows"] == scored(tmp_path / "*.json")["rows"] == 2
    saved(CLEAN, "a.csv")
    assert scored(tmp_path)["rows"] == 10
    assert "part-0.json" in scored(tmp_path)["notes"][0]


@pytest.mark.skipif(os.name != "posix", reason="makes symbolic links")
@pytest.mark.parametrize("pattern", ["", "**/*.csv"])
def test_links_back_to_a_folder_end(pattern, saved, tmp_path):
    saved(CLEAN)
    for name in "latest", "current":
        (tmp_path / name).symlink_to(".")
    assert scored(tmp_path / pattern)["rows"] == 10


def test_a_report_counts_its_files(saved, tmp_path):
    assert "10 rows from 1 file;" in str(evaluate(saved(CLEAN), **COLUMNS))
    saved(CLEAN, "b.csv")
    evaluator = Evaluator()
    evaluator.update(tmp_path, **COLUMNS)
    evaluator.merge(pickle.loads(pickle.dumps(evaluator)))
    assert "40 rows from 4 files;" in str(evaluator.result())


def test_backups_are_skipped_in_a_folder_of_their_own_or_when_a_shell_names_them(saved, tmp_path):
    files = [saved(CLEAN, "a.csv"), saved(CLEAN, "a.csv.bak")]
    saved(CLEAN, "backup/a.csv")
    for data in files, tmp_path, tmp_path / "*.bak", tmp_path / "backup/*.csv":
        assert scored(data)["rows"] == 10


def test_numbered_names_without_an_original_are_no_copies(saved, tmp_path):
    saved(CLEAN, "scores (2023).csv")
    saved(CLEAN, "scores (2024).csv")
    assert scored(tmp_path)["rows"] == 20


def test_json_of_any_suffix_is_one_kind(saved, tmp_path):
    record = b'{"label":1,"p":0.9}'
    for name, content in {
        "a.json": record,
        "b.jsonl": record,
        "c.json.gz": gzip.compress(record),
    }.items():
        saved(content, name)
    saved("", "done.txt")
    saved("\n", "empty.jsonl")
    assert scored(tmp_path)["rows"] == 3
