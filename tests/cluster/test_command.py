"""`quickscore FILES --scheduler ADDRESS`."""

import json
import socket

import numpy as np
import pytest
from dropin.outcomes import run_python
from quickscore._command.main import main
from quickscore._engines.dask import partitions
from quickscore._sources.paths import find_files
from quickscore._sources.reading import Reading

from .setups import assert_same_values, table

COMPARISON = ["--score", "cat", "--metrics", "roc_auc,recall"]
SCORED = ["--true", "y", "--score", "p", "--format", "json"]


@pytest.fixture
def run(shared_client, capfd, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(partitions, "PARTITION_ROWS", 200)

    def run(*arguments, on_cluster=True):
        scheduler = ["--scheduler", shared_client.scheduler.address] * on_cluster
        return main([*arguments, *SCORED, *scheduler]), *capfd.readouterr()

    return run


@pytest.mark.parametrize(
    "more", [["--by", "city"], ["--best-threshold", "f1"], COMPARISON], ids=str
)
@pytest.mark.parametrize("form", ["row groups", "csv", "folders"])
def test_files(run, tmp_path, form, more):
    frame = table()
    if form == "row groups":
        frame.to_parquet("data", row_group_size=70)
        assert len(partitions.file_partitions(find_files("data").files, {}, Reading(1, False))) == 3
    elif form == "csv":
        (tmp_path / "data").mkdir()
        for label, part in frame.groupby("y"):
            part.to_csv(f"data/{label}.csv", index=False)
    else:
        frame.to_parquet("data", partition_cols=["city"])
    status, got, _ = run("data", *more)
    assert status == 0
    assert_same_values(
        json.loads(got), json.loads(run("data", *more, on_cluster=False)[1]), ("roc_auc",)
    )


def test_progress(run):
    table().to_parquet("data", row_group_size=70)
    _, _, shown = run("data", "--progress")
    assert "100%  reading" in shown
    assert "100%  ranking" in shown


@pytest.mark.parametrize("name", ["bad.parquet", "bad.csv"])
def test_a_bad_row_is_named_as_on_one_machine(run, tmp_path, name):
    name = str(tmp_path / name)
    frame = table()
    frame.loc[450, "p"] = np.inf
    frame.to_parquet("bad.parquet", row_group_size=70)
    frame.to_csv("bad.csv", index=False)
    status, output, message = run(name)
    assert (status, output) == (1, "")
    assert name in message
    assert message.endswith(run(name, on_cluster=False)[2])


def test_an_address_where_nothing_listens(tmp_path):
    table().to_csv(tmp_path / "data.csv")
    program = (
        "import sys; from quickscore._command.main import main; sys.stderr = sys.stdout; "
        "assert main(sys.argv[1:]) == 1"
    )
    # Bound but not listening, so that nothing else can take the port.
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{held.getsockname()[1]}"
        arguments = str(tmp_path / "data.csv"), *SCORED, "--scheduler", address
        message = run_python(
            "-c", program, *arguments, DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT="200ms"
        )
    assert message.startswith("quickscore: ")
    assert address in message
    assert "\n" not in message


def test_workers_agree_on_whether_none_is_a_label(shared_client, tmp_path, capfd):
    (tmp_path / "a.csv").write_text("y,p\nNone,None\nNone,None\n")
    flags = ["--true", "y", "--pred", "p", "--missing", "drop", "--format", "json"]
    for labels, rows in ("Mild", 3), ("1", 1):
        (tmp_path / "b.csv").write_text(f"y,p\n{labels},{labels}\n")
        assert main([str(tmp_path), *flags, "--scheduler", shared_client.scheduler.address]) == 0
        result = json.loads(capfd.readouterr().out)
        assert (result["rows"], result["files"]["read"]) == (rows, 2)
