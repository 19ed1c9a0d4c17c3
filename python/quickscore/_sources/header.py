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
from .batch import Slot, column_meant, loosely
from .cells import NO_NUMBER

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 1000
# The lines below the header from which its rows are judged.
SAMPLE_LINES = 200
# A ruled line, which may be short if it is right under the header. src/csv/mod.rs skips later ones.
RULE = re.compile(r"[-=+:|,;\s]*(---|===|:-:|:--|--:)[-=+:|,;\s]*")
# A column called by a larger number has that as its name, such as a year, and not as its position.
MAX_POSITION = 999
NO_HEADER = "If it has no header, set header=False and give the columns as 0, 1 and so on"

Rows = list[list[str]]
# The position of each column of truth or predictions, and whether it is known to hold numbers.
Scored = dict[int, bool]


class Header(NamedTuple):
    separator: str
    names: list[str]
    # The number of lines up to its end, with any titles above it.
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
    """Finds the header among a file's first lines. Messages call a line by the word `unit`."""
    if not any(line.strip() for line in lines):
        raise InputError(source, "is empty: it has no header and no rows")
    if has_header is False:
        positions = [column_meant(name, ()) for name in wanted.values()]
        return _by_position(lines, positions, separator, source)
    first, header = _search(lines[:MAX_TITLE_LINES], list(wanted.values()), separator, source)
    # One ruled line under the header is skipped. Two in a row are data, with labels such as ---.
    are_ruled = [bool(RULE.fullmatch(line)) for line in lines[header.lines :][:2]]
    if are_ruled == [True, False]:
        header = header._replace(lines=header.lines + 1)
    below = _rows(lines[header.lines :][:SAMPLE_LINES], header.separator)
    names = list(map(loosely, header.names))
    roles = {
        names.index(loosely(column_meant(own, names))): role for (role, _), own in wanted.items()
    }
    scored = {at: role == "y_score" for at, role in roles.items() if role.startswith("y_")}
    if _has_row_names(header, lines[header.lines :], below, scored, source):
        header = header._replace(names=["", *header.names])
        scored = {at + 1: own for at, own in scored.items()}
    above = [(_rows([line], header.separator) or [[]])[0] for line in lines[:first]]
    if (line := _first_like_a_row(above, below, scored, len(header.names))) is not None:
        problem = f"has what looks like a row of data on {unit} {line + 1}"
        raise InputError(source, f"{problem}, above the header on {unit} {first + 1}")
    if has_header is None and _could_be_a_row(header.names, below, scored):
        problem = f"begins with numbers on {unit} {first + 1}, which could be a header or a row"
        raise InputError(source, f"{problem}. Say which with header=True or header=False")
    return header


def _rows(lines: Iterable[str], separator: str) -> Rows:
    """The cells of the lines that are not empty, up to any that the csv module cannot read."""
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
    """The number of lines above the first header that has all wanted columns, and that header."""
    are_positions = wanted and all(_is_position(loosely(column_meant(own, ()))) for own in wanted)
    if are_positions:
        # A later row of data could pass for a header such as 0,1.
        first_filled = next((at for at, line in enumerate(lines) if _is_filled(line)), len(lines))
        lines = lines[: first_filled + 1]
    best, best_score = list[str](), (-1, False)
    for first, header in _candidates(lines, separator):
        needed = {loosely(column_meant(name, header.names)) for name in wanted}
        found = needed.intersection(map(loosely, header.names))
        if found == needed:
            return first, header
        if (score := (len(found), len(header.names) > 1)) > best_score:
            best, best_score = header.names, score
    if any("\0" in line for line in lines):
        raise InputError(
            source, 'is not UTF-8 text or a known format. If it is UTF-16, set encoding="utf-16"'
        )
    wanted = [column_meant(name, best) for name in wanted]
    absent = next(name for name in wanted if loosely(name) not in map(loosely, best))
    advice = near_matches(str(absent), filter(None, best))
    if are_positions or any(map(_is_number, best)):
        advice += f" {NO_HEADER}"
    raise NoSuchColumnError(source, f"has no column {show(absent)}. {advice}")


def _is_position(name: str) -> bool:
    return name.isdecimal() and int(name) <= MAX_POSITION


def _is_filled(line: str) -> bool:
    return bool(line.strip(f"{SEPARATORS} \r\n")) and not line.startswith("#")


def _candidates(lines: list[str], separator: str | None) -> Iterator[tuple[int, Header]]:
    """Yields each way to read a line as the header, the likeliest first.

    Spaces are tried late as separators, since they also separate the words of a title.
    """
    stated = re.match(r'"?sep=([\t -~])"?\W*$', lines[0], re.IGNORECASE) if lines else None
    marks = separator or (stated[1] if stated else "") + SEPARATORS
    spaces = "" if separator else " "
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
            all_quoted = f'"[^"]*"(?:{re.escape(own)}"[^"]*"){{{len(names) - 1}}}'
            is_quoted = bool(re.fullmatch(all_quoted, record[reader.line_num - 1].strip()))
            yield first, Header(own, names, first + reader.line_num, is_quoted)


def _by_position(lines: list[str], wanted: list[Any], separator: str | None, source: str) -> Header:
    """Makes up a header of positions, for a file that has none.

    The separator is the one that cuts the most lines into as many cells as the first. In a tie,
    tabs and semicolons come first, since a comma may be a decimal mark, and spaces come last.
    """
    for name in wanted:
        if not str(name).isdecimal():
            problem = f"is False, so a column is given by its position from 0, not as {show(name)}"
            raise InputError("header", problem)
    first = next((at for at, line in enumerate(lines) if _is_filled(line)), 0)
    needed = max(map(int, wanted), default=0) + 1

    def widths(own: str) -> list[int]:
        return list(map(len, _rows(lines[first:][:SAMPLE_LINES], own))) or [0]

    def fit(own: str) -> tuple[int, ...]:
        width, *others = widths(own)
        alike = (1 + others.count(width)) * (width > 1)
        return width >= needed, alike, own in "\t;", own != " ", width

    separator = max(separator or "\t;|, ", key=fit)
    if (width := widths(separator)[0]) < needed:
        problem = f"has no column {needed - 1}: its rows have {width}, which count from 0"
        raise NoSuchColumnError(source, problem)
    # A row may begin with # too.
    for at, line in enumerate(lines[:first]):
        is_remark = line.startswith("# ") and separator != " "
        if not is_remark and list(map(len, _rows([line], separator))) == [width]:
            first = at
            break
    return Header(separator, list(map(str, range(width))), first)


def _is_number(cell: str) -> bool:
    return cell.lstrip("+-").isdecimal() or is_spelt_as_float(cell)


def _first_like_a_row(above: Rows, below: Rows, scored: Scored, width: int) -> int | None:
    """The first line above the header that looks like a row of data, if any does.

    Such a line has numbers where the rows have numbers, and labels that recur as theirs do.
    """
    rows = [row for row in below if len(row) >= width]
    numeric = {at for at in range(width) if rows and all(_is_value(row[at]) for row in rows)}
    numeric = {at for at in numeric if any(_is_number(row[at]) for row in rows)}
    numeric |= {at for at, is_score in scored.items() if is_score}
    needed = max(scored, default=width) + 1 if numeric >= set(scored) else width
    fitting = {
        line: row
        for line, row in enumerate(above)
        if len(row) >= needed
        and all(_is_value(row[at]) for at in numeric if at < len(row))
        and any(row[at].lower() not in NO_NUMBER for at in scored)
    }

    def labels(row: list[str]) -> list[str]:
        return [row[at] for at in scored if at not in numeric]

    lines_with = Counter(label for row in (*fitting.values(), *rows) for label in set(labels(row)))
    agreeing = [line for line, row in fitting.items() if len(set(labels(row))) < len(labels(row))]
    for line, row in fitting.items():
        recurs = any(label and lines_with[label] > 1 for label in labels(row))
        if not labels(row) or recurs or (line in agreeing and len(agreeing) > 1):
            return line
    return None


def _is_value(cell: str) -> bool:
    return _is_number(cell) or cell.lower() in NO_NUMBER


def _could_be_a_row(names: list[str], below: Rows, scored: Scored) -> bool:
    """Whether a header such as 0,1 could be data, since its numbers stand only above numbers."""
    columns = zip(names, itertools.zip_longest(*below, fillvalue=""), strict=False)
    return bool(scored and below and all(_is_position(names[at]) for at in scored)) and all(
        any(map(_is_number, column))
        if _is_number(name)
        else name in column or not all(map(_is_value, column))
        for name, column in columns
    )


def _has_row_names(
    header: Header, lines: list[str], rows: Rows, scored: Scored, source: str
) -> bool:
    """Whether each row begins with a name that has no cell in the header, as R writes them."""
    width, firsts = len(header.names), [row[0] for row in rows]
    # The last of a full sample may have been cut inside a quote.
    if not rows or any(len(row) != width + 1 for row in rows[:-1] or rows):
        return False
    if header.is_quoted and lines[0].startswith('"') and len(set(firsts)) == len(rows):
        is_named = True
    else:
        is_counted = len(rows) > 2 and firsts == [str(number + 1) for number in range(len(rows))]
        is_named = is_counted and not re.search(
            r"(\b|_)(id|index|row)$|#", loosely(header.names[0])
        )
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
