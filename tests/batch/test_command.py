"""The `quickscore` command."""

import inspect
import json
import os
import signal
import subprocess
import sys

import pytest
import quickscore
from quickscore._command.arguments import parser
from quickscore._command.main import main

COMMAND = [sys.executable, "-m", "quickscore"]
FLAGS = ["--true", "label", "--score", "p"]
ROWS = b"label,p\n0,0.1\n1,0.9\n"
PIPES = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and terminals")


@pytest.fixture(autouse=True)
def beside_rows(tmp_path, monkeypatch):
    (tmp_path / "rows.csv").write_bytes(ROWS)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("flag", "text"), [("--help", "examples:"), ("--version", quickscore.__version__)]
)
def test_help_and_version(flag, text, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([flag])
    assert text in capsys.readouterr().out


def test_every_option_has_a_flag():
    options = set(inspect.signature(quickscore.evaluate).parameters) - {"data"}
    assert options <= {action.dest for action in parser()._actions}


def test_a_negative_threshold_is_not_a_flag():
    assert parser().parse_intermixed_args([*FLAGS, "--threshold", "-1e-3"]).threshold == ["-1e-3"]


def test_standard_input():
    done = subprocess.run([*COMMAND, "-", *FLAGS, "--format=json"], input=ROWS, capture_output=True)
    assert (json.loads(done.stdout)["metrics"]["roc_auc"], done.stderr) == (1, b"")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--by", "lable"], "Did you mean 'label'"),
        (["--metrics", "roc_acu"], "Did you mean 'roc_auc'"),
        (["--pred", "p"], "line 2"),
        (["--memory-limit", "lots"], "--memory-limit must be"),
        (["absent.csv"], "absent.csv"),
        (["-o", "rows.csv"], "would overwrite"),
        (["-o", "."], "is a folder"),
        (["--html", "page.html"], 'pip install "quickscore[plot]"'),
    ],
)
def test_bad_input_gives_one_message(flags, message, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert main(["rows.csv", *FLAGS, *flags]) == 1
    output, errors = capsys.readouterr()
    assert (output, errors.count("\n")) == ("", 1)
    assert message in errors


@posix
@pytest.mark.parametrize("flags", [["rows.csv", *FLAGS], ["--help"]])
def test_a_closed_pipe_is_no_complaint(flags):
    with subprocess.Popen([*COMMAND, *flags], **PIPES) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


@posix
def test_progress_is_shown_on_a_terminal():
    ours, theirs = os.openpty()
    with open(ours, "rb", 0) as screen, open(theirs, "wb", 0) as terminal:
        subprocess.check_output([*COMMAND, "rows.csv", *FLAGS], stderr=terminal)
        terminal.write(b"\n")
        assert b"2 rows" in screen.readline()


@posix
def test_ctrl_c_ends_a_wait_for_input():
    with subprocess.Popen([*COMMAND, "-", *FLAGS], **PIPES) as process:
        # More than a pipe holds, so this returns only once the command is reading.
        process.stdin.write(ROWS + b"0,0.5\n" * 100_000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert (process.wait(15), process.stderr.read()) == (130, b"")


def test_csv_output_does_not_leave_out_what_was_asked_for(capsys):
    as_csv = ["rows.csv", *FLAGS, "--format", "csv"]
    assert main([*as_csv, "--tables", "gains"]) == 1
    assert "use --format json" in capsys.readouterr().err
    assert main([*as_csv, "--score", "label", "--by", "label"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert {line.rpartition(",group,")[2] for line in lines if ",group," in line} == {"0", "1"}
