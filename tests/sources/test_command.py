"""The files in files/ behave as its README says, and standard input takes every format."""

import gzip
import io
import json
import os
import subprocess
import sys
import zipfile

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from quickscore._command.main import main

from .sample import CLEAN, FILES, RECORDS, TABLE, assert_usual

FLAGS = ["--true", "label", "--score", "p", "--by", "region", "--format", "json"]
NAMES = sorted(path.name for path in FILES.iterdir() if path.suffix in (".csv", ".tsv", ".txt"))
REFUSALS = {
    "refuse_empty_score.csv": ["column 'p'", "line 6", "--missing drop"],
    "refuse_text_score.csv": ["column 'p'", "line 6", "'#DIV/0!'"],
    "refuse_short_row.csv": ["line 6", "1 cell"],
    "refuse_total_row.csv": ["third label", "'Total'", "line 12"],
    "refuse_header_only.csv": ["no rows"],
    "refuse_two_score_columns.csv": ["two columns called 'p'"],
    "refuse_utf16.txt": ["--encoding"],
}


@pytest.mark.parametrize("name", [name for name in NAMES if not name.startswith("refuse_")])
def test_every_way_of_saving_gives_one_result(name, capsys):
    assert main([str(FILES / name), *FLAGS]) == 0
    assert_usual(json.loads(capsys.readouterr().out))


@pytest.mark.parametrize("name", [name for name in NAMES if name.startswith("refuse_")])
def test_refusals_name_their_cause(name, capsys):
    assert main([str(FILES / name), *FLAGS]) == 1
    out, message = capsys.readouterr()
    assert not out
    assert [part for part in REFUSALS[name] if part not in message] == [], message


def test_a_named_encoding_is_used(capsys):
    assert main([str(FILES / "refuse_utf16.txt"), *FLAGS, "--encoding", "utf-16"]) == 0
    assert_usual(json.loads(capsys.readouterr().out))


def test_an_ambiguous_number_names_the_flag(saved, capsys):
    assert main([str(saved('label,p,region\n1,"1,234",a\n0,5,a\n')), *FLAGS]) == 1
    assert "--decimal" in capsys.readouterr().err


def _zipped(sink):
    with zipfile.ZipFile(sink, "w") as archive:
        archive.writestr("scores.csv", CLEAN)


def _streamed(sink):
    with pa.ipc.new_stream(sink, pa.table(TABLE).schema) as writer:
        writer.write(pa.table(TABLE))


WRITERS = {
    "csv": lambda sink: sink.write(CLEAN.encode()),
    "gzip": lambda sink: sink.write(gzip.compress(CLEAN.encode())),
    "zip": _zipped,
    "parquet": lambda sink: pq.write_table(pa.table(TABLE), sink),
    "arrow": _streamed,
    "npy": lambda sink: np.save(sink, RECORDS),
    "jsonl": lambda sink: pd.DataFrame(TABLE).to_json(sink, orient="records", lines=True),
    "xlsx": lambda sink: pd.DataFrame(TABLE).to_excel(sink),
}


@pytest.mark.parametrize("form", WRITERS)
def test_standard_input(form):
    WRITERS[form](sink := io.BytesIO())
    command = [sys.executable, "-W", "error", "-m", "quickscore", "-", *FLAGS]
    done = subprocess.run(command, input=sink.getvalue(), capture_output=True)
    assert done.stderr == b""
    assert_usual(json.loads(done.stdout))


def test_parquet_is_scored_without_importing_pandas(tmp_path):
    columns = {"y": [True, False], "p": [0.9, 0.2], "w": [1, 2], "g": ["a", "b"]}
    pq.write_table(pa.table(columns), tmp_path / "rows.parquet")
    flags = ["--true", "y", "--score", "p", "--weight", "w", "--by", "g"]
    command = [sys.executable, "-X", "importtime", "-m", "quickscore", "rows.parquet", *flags]
    imported = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stderr.split()
    assert b"pyarrow.lib" in imported
    assert b"pandas" not in imported


def test_a_mark_whose_meaning_standard_input_shows_too_late_is_refused():
    text = "y,p\n" + "None,None\n" * 300_000 + "Mild,None\n"
    flags = ["--true", "y", "--pred", "p", "--missing", "drop", "--memory-limit", "1MiB"]
    command = [sys.executable, "-m", "quickscore", "-", *flags]
    done = subprocess.run(command, input=text.encode(), capture_output=True)
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"shows too late whether 'None' is a label" in done.stderr


def test_flags_for_headers_and_sheets(saved, capsys):
    path, flags = str(saved("0,1\n1,1\n0,0\n")), ["--true", "0", "--pred", "1"]
    assert main([path, *flags]) == 1
    assert "--header or --no-header" in capsys.readouterr().err
    assert main([path, *flags, "--no-header"]) == 0
    assert "3 rows from 1 file" in capsys.readouterr().out
    assert main([path, *flags, "--header", "--sheet", "a"]) == 1
    assert "--sheet applies only to workbooks" in capsys.readouterr().err


@pytest.fixture
def apart(tmp_path, monkeypatch):
    """The truth and the scores in two files, in different orders."""
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(TABLE).reset_index(names="id")
    frame[["id", "label"]].to_csv("truth.csv", index=False)
    frame[["id", "p", "region"]][::-1].to_parquet("scores.parquet")
    return "from 'truth.csv' full join 'scores.parquet' using (id)"


def test_sql_joins_and_filters(apart, capsys):
    assert main(["--sql", apart, *FLAGS]) == 0
    assert_usual(json.loads(capsys.readouterr().out))
    assert main(["--sql", f"{apart} where id < 4", *FLAGS]) == 0
    assert json.loads(capsys.readouterr().out)["rows"] == 4
    assert sorted(os.listdir()) == ["scores.parquet", "truth.csv"]


def test_sql_reads_a_database(apart, capsys):
    with duckdb.connect("runs.duckdb") as database:
        database.execute(f"create table scored as {apart}")
    assert main(["--sql", "attach 'runs.duckdb' (read_only); from runs.scored", *FLAGS]) == 0
    assert_usual(json.loads(capsys.readouterr().out))


LATE_FAULT = (
    "select i % 2 label, if(i < 3e6, 0.5, error('late')) p, 1 region from range(4000000) t(i)"
)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--sql", "from 'absent.csv'"], "absent.csv"),
        (["--sql", "from 'truth.csv'"], "no column 'p'"),
        (
            ["--sql", "from 'truth.csv' t full join (from 'scores.parquet' limit 9) using (id)"],
            "missing",
        ),
        (["--sql", LATE_FAULT], "late"),
        (["--sql", "from 'truth.csv'", "truth.csv"], "cannot be combined"),
        (["--sql", "from 'truth.csv'", "-o", "truth.csv"], "would overwrite"),
        (["--sql", "from '*.csv'", "-o", "truth.csv"], "would overwrite"),
    ],
)
def test_sql_refusals(arguments, cause, apart, capsys):
    assert main([*arguments, *FLAGS]) == 1
    out, message = capsys.readouterr()
    assert not out
    assert cause in message


def test_the_output_never_replaces_a_column(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.save("y.npy", [0, 1])
    np.save("p.npy", [0.1, 0.9])
    os.link("p.npy", "same.json")
    for output in "p.npy", "same.json":
        assert main(["--true", "y.npy", "--score", "p.npy", "-o", output]) == 1
    assert "would overwrite" in capsys.readouterr().err
    assert np.load("p.npy").tolist() == [0.1, 0.9]


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("-o r.xlsx", 1),
        ("-o r.xlsx --format csv", 1),
        ("-o r.tsv", 1),
        ("-o r.html", 1),
        ("-o r.txt", 0),
        ("-o r.1 --format json", 0),
    ],
)
def test_output_suffixes(flags, status, saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main([str(saved(CLEAN)), *FLAGS[:4], *flags.split()]) == status
    assert os.path.exists(flags.split()[1]) == (status == 0)


def test_csv_on_standard_output_is_utf8_in_any_locale(saved):
    command = [sys.executable, "-m", "quickscore", saved(CLEAN), *FLAGS[:-1], "csv"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "Köln".encode() in printed


def test_the_output_never_replaces_a_file_behind_a_pattern_or_standard_input(saved, tmp_path):
    path, command = saved(CLEAN, "a/b/scores"), [sys.executable, "-m", "quickscore", *FLAGS]
    for source in (
        ["-"],
        ["--sql", "from read_csv('**/sc*')"],
        ["--sql", "from read_csv('a/b/scores')"],
    ):
        with path.open() as given:
            done = subprocess.run(
                [*command, *source, "-o", path], stdin=given, cwd=tmp_path, capture_output=True
            )
        assert b"would overwrite" in done.stderr
    assert path.read_text(encoding="utf-8") == CLEAN
