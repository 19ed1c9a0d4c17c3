"""Checks where the command will write, before the work rather than after it."""

import glob
import itertools
import os
import re
import sys
from collections.abc import Iterator
from typing import Any

from .._errors import InputError
from .._sources.batch import ROLES
from .._sources.paths import find_files

FORMAT_OF_SUFFIX = {"": "table", ".txt": "table", ".json": "json", ".csv": "csv"}
# A file with one of these names would not open, whatever format was asked for.
OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".parquet", ".arrow", ".feather", ".npy", ".npz", ".pkl"}
OTHER_FORMATS |= {".html", ".pdf", ".png", ".docx", ".gz", ".bz2", ".xz", ".zst", ".zip"}


def choose_format(asked: str | None, output: str | None) -> str:
    suffix = os.path.splitext(output or "")[1].lower()
    if suffix not in OTHER_FORMATS and (found := asked or FORMAT_OF_SUFFIX.get(suffix)):
        return found
    advice = "end it with .json, .csv or .txt"
    if suffix == ".html":
        advice += ", or use html="
    elif suffix not in OTHER_FORMATS:
        advice += ", or set format="
    raise InputError("output", f"ends with {suffix}, which quickscore cannot write: {advice}")


def check_outputs(given: dict[str, Any], **outputs: str | None) -> None:
    paths = {option: path for option, path in outputs.items() if path}
    for option, path in paths.items():
        if not os.path.isdir(os.path.dirname(os.path.abspath(path))):
            raise InputError(option, f"is in a folder that does not exist: {path}")
        if os.path.isdir(path):
            raise InputError(option, f"must name a file, but {path} is a folder")
        if os.path.isfile(path) and any(
            os.path.samestat(own, os.stat(path)) for own in _inputs(given)
        ):
            raise InputError(option, f"would overwrite the input {path}")
    for first, second in itertools.combinations(paths, 2):
        if os.path.realpath(paths[first]) == os.path.realpath(paths[second]):
            raise InputError(first, f"names the same file as {second}=")


def _inputs(given: dict[str, Any]) -> Iterator[os.stat_result]:
    """The files that are named as data, as columns, or anywhere in a query."""
    names = [file.path for file in find_files(given["files"]).files]
    if not names:
        for flag in ROLES:
            values = [given[flag]] if isinstance(given.get(flag), str) else given.get(flag, [])
            names += [*values, *(value.partition("=")[2] for value in values)]
    query = given.get("sql", "")
    quoted = re.findall(r"""(?<=['"])[^'"]+(?=['"])""", query)
    bare = re.findall(r"""[^\s'",;()]+""", query)
    for word in quoted + bare:
        if word != "*":
            names += [word, *glob.glob(os.path.expanduser(word), recursive=True)]
    if "-" in names:
        yield os.fstat(sys.stdin.fileno())
    yield from map(os.stat, filter(os.path.isfile, names))
