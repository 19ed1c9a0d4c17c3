"""A one-line progress bar on standard error."""

import sys
import time
from typing import Self

from .._sources.batch import Batch

# Between redraws.
SECONDS_BETWEEN = 0.1
BAR = 24


class Progress:
    def __init__(self, enabled: bool) -> None:
        self.enabled, self.rows, self._width = enabled, 0, 0
        self._next = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._width:
            self._write("")
            print(end="\r", file=sys.stderr, flush=True)

    def batch(self, batch: Batch) -> None:
        self.rows += batch.rows
        self.show(batch.progress, f"{self.rows:,} rows")

    def show(self, share: float | None, text: str) -> None:
        if self.enabled and (time.monotonic() >= self._next or share == 1):
            self._next = time.monotonic() + SECONDS_BETWEEN
            bar = "" if share is None else f"[{'#' * int(BAR * share):-<{BAR}}] {share:4.0%}  "
            self._write(bar + text)

    def _write(self, line: str) -> None:
        print(f"\r{line:<{self._width}}", end="", file=sys.stderr, flush=True)
        self._width = max(self._width, len(line))
