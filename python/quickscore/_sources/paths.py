"""Finds the files that paths, patterns and folders stand for."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .._errors import InputError
from .batch import Slot, loosely

# What describes the data beside it, or marks a job as done.
NOT_DATA = re.compile(
    r".*\.(md|json|ya?ml|crc|log|html|png|py|ipynb)|readme(\.txt)?|thumbs\.db|desktop\.ini"
    r"|_success|_(common_)?metadata|_(started|committed)_\w+",
    re.IGNORECASE,
)
# These have a header even without rows, so a file of no bytes is a write that failed.
NEVER_EMPTY = re.compile(
    r".*\.(parquet|parq|pq|arrows?|feather|ipc|npy|gz|bz2|xz|zst|lz4|zip)", re.IGNORECASE
)


class File(NamedTuple):
    path: str
    # Columns that the folder names give, as in country=FR/part-0.parquet.
    keys: dict[str, Any]

    @property
    def name(self) -> str:
        if self.path == "-":
            return "standard input"
        return self.path if self.path.isprintable() else repr(self.path)

    def inside(self, wanted: dict[Slot, Any], names: Iterable[Any]) -> dict[Slot, Any]:
        """The columns to read from a file with these names. Its own come before its folders'."""
        outside = set(map(loosely, self.keys)).difference(map(loosely, names))
        return {slot: name for slot, name in wanted.items() if loosely(name) not in outside}


def find_files(data: Any) -> list[File]:
    # By their real path, so that a file that is matched or linked twice is read once.
    distinct: dict[str, str] = {}
    for given in map(os.fspath, data if isinstance(data, list | tuple) else [data]):
        found = list(_expanded(os.path.expanduser(given)))
        if not found:
            raise FileNotFoundError(f"there is no data file at {given}")
        for path in found:
            distinct.setdefault(os.path.realpath(path), path)
    paths = [path for path in distinct.values() if not _is_blank(path)] or list(distinct.values())
    keys = list(map(_folder_keys, paths))
    # Folder names are text, but a key that is a plain number everywhere was one when written.
    for name in {name for known in keys for name in known}:
        keyed = [known for known in keys if known.get(name) is not None]
        if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", known[name]) for known in keyed):
            for known in keyed:
                known[name] = int(known[name])
    return list(map(File, paths, keys))


def _expanded(given: str) -> Iterator[str]:
    if os.path.isdir(given) and given != "-":
        yield from _in_folder(given)
    elif given == "-" or os.path.exists(given):
        yield given
    else:
        for path in sorted(glob.glob(given, recursive=True)):
            if os.path.isdir(path):
                yield from () if _is_hidden(os.path.basename(path)) else _in_folder(path)
            elif not NOT_DATA.fullmatch(os.path.basename(path)):
                yield path


def _in_folder(folder: str) -> Iterator[str]:
    names = sorted(os.listdir(folder))
    if "_delta_log" in names:
        raise InputError(
            folder,
            "is a Delta table, whose files also hold deleted rows: from Python, pass "
            "polars.scan_delta(path)",
        )
    for name in names:
        path = os.path.join(folder, name)
        if _is_hidden(name):
            continue
        if os.path.isdir(path):
            yield from _in_folder(path)
        elif not NOT_DATA.fullmatch(name):
            yield path


def _is_hidden(name: str) -> bool:
    """By the rule of Hive and Spark, which keep unfinished work under such names."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _is_blank(path: str) -> bool:
    """Whether this is a part without rows, as Spark writes them."""
    is_empty = path != "-" and os.path.isfile(path) and not os.path.getsize(path)
    return is_empty and not NEVER_EMPTY.fullmatch(path)


def _folder_keys(path: str) -> dict[str, Any]:
    folders = os.path.dirname(path).replace(os.sep, "/").split("/")
    pairs = [folder.split("=", 1) for folder in folders if "=" in folder]
    if not pairs:
        return {}
    from urllib.parse import unquote

    return {
        unquote(name): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for name, value in pairs
    }
