"""Opens files so that Ctrl-C ends any wait for a pipe or a terminal.

A signal interrupts the system call that is under way, and sets a flag that Python reads between
bytecodes. If it comes just before a call begins, or goes to another thread, the call blocks with
the flag set. So we wait in short spells, and read only what is ready.
"""

import io
import os
import select
import sys
from typing import IO, Any

# The longest that a signal goes unnoticed.
WAIT_SECONDS = 0.1
# `select` takes only the descriptors below this.
FD_SETSIZE = 1024


class _Pipe(io.FileIO):
    def readinto(self, buffer: Any) -> int | None:
        while not _becomes_ready(self.fileno()):
            pass
        return super().readinto(buffer)


def opened(path: str) -> IO[bytes]:
    """The bytes of a file, or of standard input for "-"."""
    is_path = path != "-"
    source = path if is_path else sys.stdin.fileno()
    # Windows can poll only sockets.
    if os.path.isfile(source) or os.name != "posix":
        return open(source, "rb", closefd=is_path)
    return io.BufferedReader(_Pipe(source, closefd=is_path, opener=_open_pipe))


def _open_pipe(path: str, flags: int) -> int:
    """Opening a named pipe waits for a writer. On Linux, `poll` can do that waiting instead."""
    if sys.platform != "linux":
        return os.open(path, flags)
    descriptor = os.open(path, flags | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    return descriptor


def _becomes_ready(descriptor: int) -> bool:
    if sys.platform != "linux":
        # On macOS, `poll` does not work for terminals.
        return descriptor >= FD_SETSIZE or any(select.select([descriptor], [], [], WAIT_SECONDS))
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    return bool(poll.poll(WAIT_SECONDS * 1000))
