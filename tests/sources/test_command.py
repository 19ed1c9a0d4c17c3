"""The files in files/ behave as its README says, and standard input takes every format."""

import gzip
import io
import json
import subprocess
import sys
import zipfile

import numpy as np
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
