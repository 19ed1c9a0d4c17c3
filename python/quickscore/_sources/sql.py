"""Streams the result of an SQL query from DuckDB."""

import contextlib
import tempfile
from collections.abc import Iterator
from typing import Any

from .._errors import InputError, import_extra

# DuckDB refuses to start some readers with less.
MIN_MEMORY_BYTES = 2**28


@contextlib.contextmanager
def queried(query: str, memory_limit: int, spill_dir: str | None) -> Iterator[Any]:
    """A relation, whose rows are computed as they are read."""
    duckdb = import_extra("duckdb", "sql")
    # Left to itself, DuckDB takes most of the machine's memory, and spills to the working folder.
    with tempfile.TemporaryDirectory(dir=spill_dir) as folder:
        limit = f"{max(memory_limit, MIN_MEMORY_BYTES)}B"
        try:
            with duckdb.connect(config={"memory_limit": limit, "temp_directory": folder}) as engine:
                engine.execute("set enable_progress_bar = false")
                if (relation := engine.sql(query)) is None:
                    raise InputError("sql", "must end with a query that gives rows")
                yield relation
        except duckdb.Error as error:
            raise InputError("sql", f"failed: {' '.join(str(error).split())}") from None
