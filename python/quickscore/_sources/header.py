"""Finds the header and the separator of a text file, from the columns that the user named."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from .._errors import InputError, NoSuchColumnError, near_matches, show
from .batch import loosely

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 1000


class Header(NamedTuple):
    separator: str
    names: list[str]
    # The lines and characters up to its end.
    lines: int
    end: int


def find_header(text: str, wanted: list[Any], separator: str | None, source: str) -> Header:
    lines = list(itertools.islice(io.StringIO(text, newline=""), MAX_TITLE_LINES))
    needed = set(map(loosely, wanted))
    if needed and all(name.isdigit() for name in needed):
        # A later row of data could pass for a header such as 0,1.
        lines = lines[: 1 + next((at for at, line in enumerate(lines) if line.strip()), 0)]
    best, best_score = None, (-1, False)
    for header in _candidates(lines, separator):
        found = needed.intersection(map(loosely, header.names))
        if found == needed:
            return header
        if (score := (len(found), len(header.names) > 1)) > best_score:
            best, best_score = header, score
    if "\0" in text:
        raise InputError(source, 'is not UTF-8 text. If it is UTF-16, set encoding="utf-16"')
    if best is None:
        raise InputError(source, "is empty: it has no header and no rows")
    known = set(map(loosely, best.names))
    absent = next(name for name in wanted if loosely(name) not in known)
    raise NoSuchColumnError(
        source,
        f"has no column {show(absent)}. {near_matches(str(absent), filter(None, best.names))}",
    )


def _candidates(lines: list[str], separator: str | None) -> Iterator[Header]:
    """The likeliest first. Spaces come last, since they also separate the words of a title."""
    stated = re.match(r'"?sep=([\t -~])"?\W*$', lines[0], re.IGNORECASE) if lines else None
    marks = separator or (stated[1] if stated else "") + SEPARATORS
    spaces = "" if separator else " "
    yield from _records(lines, marks)
    # numpy.savetxt writes the header as a comment.
    yield from _records(lines, marks + spaces, prefix="#")
    yield from _records(lines, spaces)


def _records(lines: list[str], separators: str, prefix: str = "") -> Iterator[Header]:
    """The record that starts on each line with the prefix, cut at each separator."""
    ends = list(itertools.accumulate(map(len, lines)))
    for first, line in enumerate(lines):
        if not line.strip() or not line.startswith(prefix):
            continue
        # A name may hold quoted line breaks, but not without end.
        record = [line.removeprefix(prefix), *lines[first + 1 : first + 20]]
        for separator in separators:
            reader = csv.reader(record, delimiter=separator, skipinitialspace=True)
            try:
                names = [name.strip() for name in next(reader, [])]
            except csv.Error:
                continue
            used = first + reader.line_num
            yield Header(separator, names, used, ends[used - 1])
