"""Finds the header and the separator of a text file, from the columns that the user named."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .._errors import InputError, NoSuchColumnError, near_matches, show
from .._meaning.spelling import is_spelt_as_float
from .batch import Slot, loosely

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 1000
# The lines below the header from which its rows are judged.
SAMPLE_LINES = 200
# As under the header of a table that was printed.
RULE = re.compile(r"[-=+:|,;\s]*(---|===|:-|-:)[-=+:|,;\s]*")
NO_HEADER = "If it has no header, set header=False and give the columns as 0, 1 and so on"

Rows = list[list[str]]
# The position of each column of truth or predictions, and whether it is known to hold numbers.
Scored = dict[int, bool]


class Header(NamedTuple):
    separator: str
    names: list[str]
    # The lines up to its end.
    lines: int
    # Whether every name is in quotes, as all text then is.
    is_quoted: bool = False


def first_lines(text: str) -> list[str]:
    return list(itertools.islice(io.StringIO(text, newline=""), MAX_TITLE_LINES + SAMPLE_LINES))


def find_header(
    lines: list[str],
    wanted: dict[Slot, Any],
    separator: str | None,
    has_header: bool | None,
    source: str,
    unit: str = "line",
) -> Header:
    """`unit` is what the source calls a line."""
    if not any(line.strip() for line in lines):
        raise InputError(source, "is empty: it has no header and no rows")
    if has_header is False:
        return _by_position(lines, list(wanted.values()), separator, source)
    first, header = _search(lines[:MAX_TITLE_LINES], list(wanted.values()), separator, source)
    if RULE.fullmatch("".join(lines[header.lines : header.lines + 1])) and not any(
        map(RULE.fullmatch, lines[header.lines + 1 : header.lines + 3][:-1])
    ):
        header = header._replace(lines=header.lines + 1)
    below = _rows(lines[header.lines :][:SAMPLE_LINES], header.separator)
    names = list(map(loosely, header.names))
    roles = {names.index(loosely(name)): role for (role, _), name in wanted.items()}
    scored = {at: role == "y_score" for at, role in roles.items() if role.startswith("y_")}
    if _has_row_names(header, lines[header.lines :], below, scored, source):
        header, scored = (
            header._replace(names=["", *header.names]),
            {at + 1: own for at, own in scored.items()},
        )
    above = [(_rows([line], header.separator) or [[]])[0] for line in lines[:first]]
    if (line := _first_like_a_row(above, below, scored, len(header.names))) is not None:
        problem = f"has what looks like a row of data on {unit} {line + 1}"
        raise InputError(source, f"{problem}, above the header on {unit} {first + 1}")
    if has_header is None and _could_be_a_row(header.names, below, scored):
        problem = f"begins with numbers on {unit} {first + 1}, which could be a header or a row"
        raise InputError(source, f"{problem}. Say which with header=True or header=False")
    return header


def _rows(lines: Iterable[str], separator: str) -> Rows:
    """Those that are not empty, up to any that the csv module cannot read."""
    rows = []
    reader = csv.reader(
        (line.strip(" \r\n") for line in lines), delimiter=separator, skipinitialspace=True
    )
    try:
        for row in reader:
            rows += [[cell.strip() for cell in row]] if any(row) else []
    except csv.Error:
        pass
    return rows


def _search(
    lines: list[str], wanted: list[Any], separator: str | None, source: str
) -> tuple[int, Header]:
    """The header, after the number of lines above it."""
    needed = set(map(loosely, wanted))
    are_positions = needed and all(name.isdigit() for name in needed)
    if are_positions:
        # A later row of data could pass for a header such as 0,1.
        lines = lines[
            : 1 + next((at for at, line in enumerate(lines) if _is_filled(line)), len(lines))
        ]
    best, best_score = list[str](), (-1, False)
    for first, header in _candidates(lines, separator):
        found = needed.intersection(map(loosely, header.names))
        if found == needed:
            return first, header
        if (score := (len(found), len(header.names) > 1)) > best_score:
            best, best_score = header.names, score
    if any("\0" in line for line in lines):
        raise InputError(
            source, 'is not UTF-8 text or a known format. If it is UTF-16, set encoding="utf-16"'
        )
    absent = next(name for name in wanted if loosely(name) not in map(loosely, best))
    advice = near_matches(str(absent), filter(None, best))
    if are_positions or any(map(_is_number, best)):
        advice += f" {NO_HEADER}"
    raise NoSuchColumnError(source, f"has no column {show(absent)}. {advice}")


def _is_filled(line: str) -> bool:
    return bool(line.strip(f"{SEPARATORS} \r\n")) and not line.startswith("#")


def _candidates(lines: list[str], separator: str | None) -> Iterator[tuple[int, Header]]:
    """The likeliest first. Spaces come late, since they also separate the words of a title."""
    stated = re.match(r'"?sep=([\t -~])"?\W*$', lines[0], re.IGNORECASE) if lines else None
    marks, spaces = (
        separator or (stated[1] if stated else "") + SEPARATORS,
        "" if separator else " ",
    )
    plain = [at for at, line in enumerate(lines) if line.strip() and not line.startswith("#")]
    # numpy.savetxt writes the header as a comment, which is then the last.
    comments = [at for at, line in enumerate(lines) if line.startswith("#")][::-1]
    for firsts, separators, prefix in (
        (plain, marks, ""),
        (plain, spaces, ""),
        (comments, marks + spaces, "#"),
        (comments, marks, ""),
    ):
        for first, own in itertools.product(firsts, separators):
            # A name may hold quoted line breaks, but not without end.
            record = [lines[first].removeprefix(prefix), *lines[first + 1 : first + 20]]
            reader = csv.reader(record, delimiter=own, skipinitialspace=True)
            try:
                names = [name.strip() for name in next(reader, [])]
            except csv.Error:
                continue
            is_quoted = record[0].strip() == own.join(f'"{name}"' for name in names)
            yield first, Header(own, names, first + reader.line_num, is_quoted)


def _by_position(lines: list[str], wanted: list[Any], separator: str | None, source: str) -> Header:
    """The separator is the one that cuts the most lines as it cuts the first. Of equals a comma is
    the last choice but for spaces, since it may be a decimal mark."""
    for name in wanted:
        if not str(name).isdecimal():
            problem = f"is False, so a column is given by its position from 0, not as {show(name)}"
            raise InputError("header", problem)
    first = next((at for at, line in enumerate(lines) if _is_filled(line)), 0)
    # Nothing but a comment may be passed over, and a row may begin with # too.
    needed = max(map(int, wanted), default=0) + 1

    def fit(own: str) -> tuple[bool, int, int]:
        widths = list(map(len, _rows(lines[first:][:SAMPLE_LINES], own))) or [0]
        return widths[0] >= needed, widths.count(widths[0]) * (widths[0] > 1), widths[0]

    separator = max(separator or "\t;|, ", key=lambda own: fit(own)[:2])
    has_enough, _, width = fit(separator)
    if not has_enough:
        problem = f"has no column {needed - 1}: its rows have {width}, which count from 0"
        raise NoSuchColumnError(source, problem)
    above = [(_rows([line], separator) or [[]])[0] for line in lines[:first]]
    below = _rows(lines[first:][:SAMPLE_LINES], separator)
    row = _first_like_a_row(above, below, dict.fromkeys(map(int, wanted), False), width)
    return Header(separator, list(map(str, range(width))), first if row is None else row)


def _is_number(cell: str) -> bool:
    return cell.lstrip("+-").isdecimal() or is_spelt_as_float(cell)


def _first_like_a_row(above: Rows, below: Rows, scored: Scored, width: int) -> int | None:
    """A line is like a row if it has numbers where the rows have, and a label that recurs."""
    rows = [row for row in below if len(row) >= width]
    has_numbers = {
        at: own or any(_is_number(row[at]) for row in rows) for at, own in scored.items()
    }
    words = [
        {row[at] for at in scored if not has_numbers[at]}
        for row in (*above, *rows)
        if len(row) >= width
    ]
    lines_with = Counter(itertools.chain.from_iterable(words))
    for line, row in enumerate(above):
        if scored and len(row) >= width and all(row[at] for at in scored):
            labels = [row[at] for at in scored if not has_numbers[at]]
            are_numbers = all(_is_number(row[at]) for at in scored if has_numbers[at])
            if are_numbers and (not labels or max(map(lines_with.__getitem__, labels)) > 1):
                return line
    return None


def _could_be_a_row(names: list[str], below: Rows, scored: Scored) -> bool:
    """Whether a header of positions, such as 0,1, is spelt as the cells below it are."""
    columns = itertools.zip_longest(*below, fillvalue="")
    are_positions = all(names[at].isdecimal() and int(names[at]) < len(names) for at in scored)
    return bool(scored and below and are_positions) and all(
        name in column
        or (name.isdecimal() and any(map(str.isdecimal, column)))
        or not (name.isdecimal() or not name)
        for name, column in zip(names, columns, strict=False)
    )


def _has_row_names(
    header: Header, lines: list[str], rows: Rows, scored: Scored, source: str
) -> bool:
    """R writes a name before each row, and nothing above those in the header."""
    width, firsts = len(header.names), [row[0] for row in rows]
    # The last of a full sample may have been cut inside a quote.
    if not rows or any(len(row) != width + 1 for row in rows[:-1] or rows):
        return False
    if (
        header.is_quoted
        and all(line.startswith('"') for line in lines[:1])
        and len(set(firsts)) == len(rows)
    ):
        is_named = True
    else:
        is_counted = len(rows) > 2 and firsts == [str(number + 1) for number in range(len(rows))]
        is_named = is_counted and not re.search("(id|index|row|#)$", loosely(header.names[0]))
    if not is_named or any(row[-1] for row in rows):
        return is_named
    # Either the rows end with a separator, or they begin with names and the last column is empty.
    if width - 1 in scored:
        return False
    raise InputError(
        source,
        f"has {width + 1} cells in each row, but {width} in its header. If the first are row "
        "names, put a separator before the header; if not, put one after it",
    )
