"""Waiting for a pipe."""

import _thread
import gzip
import os
import sys
import threading
import time

import pytest
from quickscore import evaluate

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs named pipes")

ROWS = b"label,p\n" + b"0,0.1\n1,0.9\n" * 200
# Ample time for the reader to begin its wait.
PAUSE_SECONDS = 0.3


def score(source):
    return evaluate(source, y_true="label", y_score="p")


@pytest.fixture
def named_pipe(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    return path


def assert_ctrl_c_is_heard(source, end_the_wait):
    """`interrupt_main` interrupts no system call, like a signal that comes just before one."""
    heard, gave_up = threading.Event(), threading.Event()

    def interrupt():
        time.sleep(PAUSE_SECONDS)
        _thread.interrupt_main()
        if not heard.wait(10):
            gave_up.set()
            end_the_wait()

    thread = threading.Thread(target=interrupt)
    with pytest.raises(KeyboardInterrupt):  # noqa: PT012
        thread.start()
        score(source)
    heard.set()
    thread.join()
    assert not gave_up.is_set()


@pytest.mark.parametrize(
    "start",
    [b"", ROWS, b'{"label": 0, "p": 0.1}\n' * 50, gzip.compress(ROWS, 0)[:-20], b"PAR1" * 200],
    ids=["nothing", "csv", "json", "gzip", "parquet"],
)
def test_ctrl_c_ends_a_wait_for_more(start, monkeypatch):
    ends = os.pipe()
    with open(ends[0], "rb") as reader, open(ends[1], "wb", 0) as writer:
        monkeypatch.setattr(sys, "stdin", reader)
        writer.write(start)
        assert_ctrl_c_is_heard("-", writer.close)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, opening must block")
def test_ctrl_c_ends_a_wait_for_a_writer(named_pipe):
    assert_ctrl_c_is_heard(named_pipe, lambda: named_pipe.write_bytes(b""))


def test_a_late_and_slow_writer_is_read_to_the_end(named_pipe):
    def write():
        time.sleep(PAUSE_SECONDS)
        with open(named_pipe, "wb", 0) as writer:
            writer.write(ROWS)
            time.sleep(PAUSE_SECONDS)
            writer.write(b"1,0.5\n")

    threading.Thread(target=write, daemon=True).start()
    assert score(named_pipe).rows == 401
