"""Refuses sets of files in which some rows are out of date, or would count twice."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import PurePath

from .._errors import InputError

# The log that says which of a table's files count; what such a table is; and how to read it.
TABLE_FORMATS = (
    ("_delta_log", "a Delta table", "polars.scan_delta(path)"),
    ("metadata/*.metadata.json", "an Iceberg table", "polars.scan_iceberg(metadata_file)"),
    (".hoodie", "a Hudi table", "spark.read.format('hudi').load(path).toArrow()"),
    ("_spark_metadata", "the output of a Spark stream", "spark.read.load(path).toArrow()"),
)
# What copying a file does to its name, and what compressing or converting it changes.
COPY = re.compile(
    r"^copy of |([ ._-]+(copy( \d+)?|backup|bak|old|orig)| ?\((\d+|copy)\))+$", re.IGNORECASE
)
SUFFIXES = re.compile(
    r"(\.(csv|tsv|txt|jsonl?|ndjson|parquet|arrow|feather|npy|xlsx?|ods|gz|bz2|xz|zst|lz4|zip))+$",
    re.IGNORECASE,
)


def refuse_table_formats(real_paths: Iterable[str]) -> None:
    """Such a table keeps old and unaccepted files beside those that count."""
    folders = {PurePath(path).parent for path in real_paths}
    for folder in sorted(folders.union(*(folder.parents for folder in folders))):
        for log, kind, reader in TABLE_FORMATS:
            if next(glob.iglob(log, root_dir=folder), None):
                problem = f"is {kind}, whose files may also hold rows that no longer count"
                raise InputError(str(folder), f"{problem}: from Python, pass {reader}")


def refuse_copies(paths: Iterable[str]) -> None:
    originals: dict[tuple[str, str], str] = {}
    # An original has the shorter name.
    for path in sorted(paths, key=lambda path: len(SUFFIXES.sub("", path))):
        folder, stem = os.path.split(SUFFIXES.sub("", path))
        if other := originals.get((folder, stem)) or originals.get((folder, COPY.sub("", stem))):
            problem = f"and {other} look like copies of one table"
            raise InputError(path, f"{problem}. If both should count, name the files one by one")
        originals[folder, stem] = path
