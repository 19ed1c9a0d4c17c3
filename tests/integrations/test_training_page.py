"""The page on training loops runs, its script in two processes on loopback."""

import os
import socket
import subprocess
import sys
from pathlib import Path

from pages import run_examples


def test_the_examples():
    (script,) = run_examples(Path(__file__).parents[2] / "docs" / "training.md")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": "2"}
    group["GLOO_SOCKET_IFNAME"] = "lo" if sys.platform == "linux" else "lo0"
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", script],
            env=os.environ | group | {"RANK": str(rank)},
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank in range(2)
    ]
    try:
        printed = [process.communicate(timeout=180)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [own.splitlines()[-1] for own in printed] == ["0.75", "0.75"]
