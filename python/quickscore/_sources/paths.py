"""Finds the files that paths, patterns and folders stand for."""

import fnmatch
import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from .._errors import printable
from .batch import NAMED_FILES, FileTally, Slot, column_meant, loosely
from .stale import refuse_copies, refuse_table_formats

# What describes the data beside it, or marks a job as done.
NOT_DATA = re.compile(
    r".*\.(md|ya?ml|crc|log|html|png|py|ipynb)|readme(\.txt)?|thumbs\.db|desktop\.ini"
    r"|_success|_(common_)?metadata|_(started|committed)_\w+|~\$.*|#.*#",
    re.IGNORECASE,
)
# What editors and downloads add to the name of a file.
BACKUP = re.compile(r"(~|\.(bak|backup|old|orig|tmp|swp|crdownload|_copying_))$", re.IGNORECASE)
JSON = re.compile(r".*\.(nd)?jsonl?(\.\w+)?", re.IGNORECASE)
# These have a header even without rows, so a file of no bytes is a write that failed.
NEVER_EMPTY = re.compile(
    r".*\.(parquet|parq|pq|arrows?|feather|ipc|npy|gz|bz2|xz|zst|lz4|zip|xls[xmb]?|ods)",
    re.IGNORECASE,
)
# Where Hadoop and Spark keep the output of tasks that have not been accepted.
UNFINISHED = "_temporary"


class File(NamedTuple):
    path: str
    # Columns that the folder names give, as in country=FR/part-0.parquet.
    keys: dict[str, Any]

    @property
    def name(self) -> str:
        if self.path == "-":
            return "standard input"
        return self.path if self.path.isprintable() else repr(self.path)

    def inside(self, wanted: dict[Slot, Any], names: list[Any]) -> dict[Slot, Any]:
        """The wanted columns that must come from the file itself, which has these names.

        A folder's name gives a column only if the file has none of that name.
        """
        outside = set(map(loosely, self.keys)).difference(map(loosely, names))
        known = [*names, *self.keys]
        return {
            slot: name
            for slot, name in wanted.items()
            if loosely(column_meant(name, known)) not in outside
        }


class Found(NamedTuple):
    files: list[File]
    # The paths of the files and folders that were passed over.
    skipped: list[str]

    def tally(self) -> FileTally:
        paths = tuple(file.name for file in self.files[:NAMED_FILES])
        return FileTally(len(self.files), tuple(self.skipped), paths)


def find_files(data: Any) -> Found:
    given = list(map(os.fspath, data if isinstance(data, list | tuple) else [data]))
    # The key is the real path, so that a file that is matched or linked twice is read once.
    distinct: dict[str, str] = {}
    skipped, searched = list[str](), list[str]()
    for name in map(os.path.expanduser, given):
        is_named = name == "-" or (os.path.exists(name) and not os.path.isdir(name))
        found = [name] if is_named else _searched(name, skipped)
        searched += [] if is_named else found
        for path in found:
            distinct.setdefault(os.path.realpath(path), path)
    paths = list(distinct.values())
    # A shell may have expanded a pattern into several names.
    if searched or len(paths) > 1:
        refuse_table_formats(distinct)
    named = set(paths)

    def is_backup(path: str) -> bool:
        return bool(BACKUP.search(path)) and BACKUP.sub("", path) in named

    for is_passed_over in is_backup, _is_unfinished, _is_blank:
        if kept := [path for path in paths if not is_passed_over(path)]:
            skipped += filter(is_passed_over, paths)
            paths = kept
    refuse_copies(filter(set(searched).__contains__, paths))
    files = list(map(File, paths, _all_folder_keys(paths), strict=True))
    return Found(files, sorted(set(skipped).difference(paths)))


def can_reopen(path: str) -> bool:
    """Standard input and pipes can be read only once."""
    return path != "-" and os.path.isfile(path)


def _searched(name: str, skipped: list[str]) -> list[str]:
    """The data files of a folder or a pattern. Anything else is added to `skipped`."""
    found, others = list[str](), list[str]()
    for path, is_visible in _in_folder(name, set()) if os.path.isdir(name) else _matched(name):
        is_backup = BACKUP.search(path) and not BACKUP.search(name)
        is_data = is_visible and not is_backup and not NOT_DATA.fullmatch(os.path.basename(path))
        (found if is_data else others).append(path)
    if not found:
        besides = f": {printable(others[0])} is skipped unless it is named" if others else ""
        raise FileNotFoundError(f"there is no data file at {name}{besides}")
    # Beside data of another kind, .json files describe it.
    if not all(JSON.fullmatch(path) or _is_blank(path) for path in found):
        others += (path for path in found if path.lower().endswith(".json"))
        found = [path for path in found if not path.lower().endswith(".json")]
    skipped += others
    return found


def _in_folder(folder: str, seen: set[str]) -> Iterator[tuple[str, bool]]:
    """Each file, and whether it is visible. A hidden folder is listed, but not entered."""
    if (real := os.path.realpath(folder)) not in seen:
        seen.add(real)
        for name in sorted(os.listdir(folder)):
            path = os.path.join(folder, name)
            if os.path.isdir(path) and not _is_hidden(name):
                yield from _in_folder(path, seen)
            else:
                yield path, not _is_hidden(name)


def _matched(pattern: str) -> Iterator[tuple[str, bool]]:
    """Yields as `_in_folder` does, for a pattern.

    A hidden folder counts only if the pattern asks for it, as `_run*` does.
    """
    spelt, seen = PurePath(pattern).parts, set[str]()
    explicit = [part for part in spelt if _is_hidden(part)]

    def is_passed_over(name: str) -> bool:
        return _is_hidden(name) and not any(fnmatch.fnmatch(name, own) for own in explicit)

    for path in sorted(set(_globbed(*spelt))):
        is_folder, parts = os.path.isdir(path), PurePath(path).parts
        folders = enumerate(parts if is_folder else parts[:-1], 1)
        if hidden := [end for end, name in folders if is_passed_over(name)]:
            yield os.path.join(*parts[: hidden[0]]), False
        else:
            yield from _in_folder(path, seen) if is_folder else [(path, True)]


def _globbed(*parts: str) -> Iterator[str]:
    """Expands a pattern. It follows `**` itself, since `glob` would loop on a link to a parent."""
    if "**" not in parts:
        yield from glob.glob(os.path.join("", *parts))
        return
    above, below = parts[: parts.index("**")], parts[parts.index("**") + 1 :] or ("*",)
    seen = set()
    for root in _globbed(*above) if above else [os.curdir]:
        for folder, names, _ in os.walk(root, followlinks=True):
            is_new = (real := os.path.realpath(folder)) not in seen
            seen.add(real)
            names[:] = sorted(name for name in names if is_new and not name.startswith("."))
            yield from _globbed(glob.escape(str(PurePath(folder))), *below) if is_new else ()


def _is_hidden(name: str) -> bool:
    """Whether a name is that of a backup, or begins as Hive's and Spark's unfinished work does."""
    is_backup = name.lower() in ("backup", "backups", "bak")
    return is_backup or name.startswith(".") or (name.startswith("_") and "=" not in name)


def _is_unfinished(path: str) -> bool:
    return UNFINISHED in PurePath(path).parts[:-1]


def _is_blank(path: str) -> bool:
    """Whether this is a part without rows, as Spark and pandas write them."""
    if not can_reopen(path) or NEVER_EMPTY.fullmatch(path):
        return False
    return os.path.getsize(path) <= 2 and not Path(path).read_bytes().strip()


def _all_folder_keys(paths: list[str]) -> list[dict[str, Any]]:
    """The keys in each path's folder names. One that is a whole number in all of them is an int."""
    keys = list(map(_folder_keys, paths))
    for name in {name for known in keys for name in known}:
        keyed = [known for known in keys if known.get(name) is not None]
        if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", known[name]) for known in keyed):
            for known in keyed:
                known[name] = int(known[name])
    return keys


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
