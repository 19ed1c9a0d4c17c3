"""Finds the header of a text file, and with it the separator, from the columns that the user
named."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from .._errors import InputError, near_matches, show
from .batch import loosely

# Spaces come last, since the words of a title are also separated by them.
SEPARATORS = (",", ";", "\t", "|", " ")
MOST_TITLE_LINES = 1000


class Header(NamedTuple):
    separator: str
    names: list[str]
    # The lines and characters up to its end.
    lines: int
    end: int


def find_header(text: str, wanted: list[Any], separator: str | None, source: str) -> Header:
    lines = list(itertools.islice(io.StringIO(text, newline=""), MOST_TITLE_LINES))
    stated = re.match(r'"?sep=(.)"?\W*$', lines[0].rstrip("\r\n"), re.IGNORECASE) if lines else None
    separators = (
        (separator,)
        if separator
        else (stated[1], *SEPARATORS)
        if stated and stated[1].isascii()
        else SEPARATORS
    )
    needed = {loosely(name) for name in wanted}
    best, best_score = None, (-1, False)
    for group in separators[:-1], separators[-1:]:
        for header in _candidates(lines, group):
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
    raise InputError(
        source,
        f"has no column {show(absent)}. {near_matches(str(absent), filter(None, best.names))}",
    )


def _candidates(lines: list[str], separators: tuple[str, ...]) -> Iterator[Header]:
    """The record that starts on each line, cut at each separator."""
    ends = list(itertools.accumulate(map(len, lines)))
    for first, line in enumerate(lines):
        for separator in separators if line.strip() else ():
            # A name may hold quoted line breaks, but not without end.
            reader = csv.reader(
                lines[first : first + 20], delimiter=separator, skipinitialspace=True
            )
            try:
                names = [name.strip() for name in next(reader)]
            except csv.Error:
                continue
            used = first + reader.line_num
            yield Header(separator, names, used, ends[used - 1])
