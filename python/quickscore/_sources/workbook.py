"""Reads a sheet of a workbook, as the text that a spreadsheet would save for it."""

import csv
import datetime
import io
import itertools
import math
import os
from collections.abc import Container, Iterator
from typing import IO, Any

from .._errors import InputError, NoSuchColumnError, import_extra, near_matches, show, show_some
from .batch import KEY_ROLES, Batch, Slot, loosely
from .header import MAX_TITLE_LINES, Header, find_header, first_lines
from .paths import File
from .reading import Reading
from .streams import text_stream
from .text import TextFile

# A sheet is held in memory whole, so its size is limited.
MAX_BYTES = 2**28
MAX_UNPACKED_BYTES = 2**31
ROWS_AT_A_TIME = 1000


def read_workbook(
    stream: IO[bytes], file: File, wanted: dict[Slot, Any], reading: Reading
) -> Iterator[Batch]:
    reading.used |= {"sheet", "header", "decimal"}
    _require_small(stream, file)
    calamine = import_extra("python_calamine", "files")
    with calamine.CalamineWorkbook.from_filelike(stream) as book:
        sheets = [
            own for own in book.sheets_metadata if own.typ == calamine.SheetTypeEnum.WorkSheet
        ]
        names = [own.name for own in sheets if own.visible == calamine.SheetVisibleEnum.Visible]
        if reading.sheet is not None:
            names = [_named(reading.sheet, [own.name for own in sheets], file)]
        sheet, header = _sheet_with_columns(book, names, file, wanted, reading)
        unmarked = _columns_with_commas(sheet, header, wanted, reading.decimal)
        source = _source(sheet, file)
        with text_stream(map(str.encode, _text(sheet, unmarked))) as text:
            for batch in TextFile(text, file, wanted, reading, source).batches():
                # A report's page states which sheet was scored.
                batch.names = {**batch.names, "sheet": f"sheet {show(sheet.name)}"}
                yield batch


def _require_small(stream: IO[bytes], file: File) -> None:
    import zipfile

    size, unpacked = stream.seek(0, os.SEEK_END), 0
    if size <= MAX_BYTES and zipfile.is_zipfile(stream):
        unpacked = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
    if size > MAX_BYTES or unpacked > MAX_UNPACKED_BYTES:
        limit = f"{MAX_BYTES >> 20} MiB, or {MAX_UNPACKED_BYTES >> 30} GiB unpacked"
        raise InputError(file.name, f"is past the limit for a workbook ({limit}). Save it as CSV")
    stream.seek(0)


def _named(name: Any, names: list[str], file: File) -> str:
    for own in sorted(names, key=lambda own: own != name):
        if loosely(own) == loosely(name):
            return own
    raise InputError(file.name, f"has no sheet {show(name)}. {near_matches(str(name), names)}")


def _sheet_with_columns(
    book: Any, names: list[str], file: File, wanted: dict[Slot, Any], reading: Reading
) -> tuple[Any, Header]:
    found, misses, needed = [], [], file.inside(wanted, [])
    for name in names:
        try:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        except import_extra("python_calamine", "files").CalamineError as error:
            advice = ". If the data is on another, name that with sheet=" * (len(names) > 1)
            problem = f"has a sheet {show(name)} that cannot be read: {error}{advice}"
            raise InputError(file.name, problem) from None
        head = "".join(itertools.islice(_text(sheet), MAX_TITLE_LINES // ROWS_AT_A_TIME + 1))
        try:
            if sheet.height:
                source = _source(sheet, file)
                header = find_header(first_lines(head), needed, ",", reading.header, source, "row")
                # Only the last is kept, since two are refused anyway.
                found.append(name)
                chosen = sheet, header
        except NoSuchColumnError as error:
            misses.append(error)
    if len(found) > 1:
        problem = f"has those columns on the sheets {show_some(found)}"
        raise InputError(file.name, f"{problem}. Choose one with sheet=")
    if found:
        return chosen
    if len(misses) == 1:
        raise misses[0]
    columns = show_some(list(dict.fromkeys(needed.values())))
    raise NoSuchColumnError(file.name, f"has the columns {columns} on none of {show_some(names)}")


def _source(sheet: Any, file: File) -> str:
    return f"sheet {show(sheet.name)} of {file.name}"


def _columns_with_commas(
    sheet: Any, header: Header, wanted: dict[Slot, Any], decimal: str | None
) -> set[int]:
    """The columns of amounts, if some are stored as text that may have a decimal comma. A point in
    the true numbers beside them could then be taken for a separator of thousands."""
    names = {loosely(name) for (role, _), name in wanted.items() if role not in KEY_ROLES}
    columns = {at for at, name in enumerate(header.names) if loosely(name) in names}
    rows = itertools.islice(_rows(sheet), header.lines, None)
    cells = (row[at] for row in rows for at in columns if at < len(row))
    has_commas = decimal == "," or any(isinstance(cell, str) and "," in cell for cell in cells)
    return columns if has_commas else set()


def _rows(sheet: Any) -> Iterator[list[Any]]:
    """Columns keep their places, from A."""
    margin = [""] * (sheet.start or (0, 0))[1]
    return (margin + row for row in sheet.iter_rows(preserve_errors=True))


def _text(sheet: Any, unmarked: Container[int] = ()) -> Iterator[str]:
    """A line for each row. Numbers in the `unmarked` columns are spelt without a decimal mark."""
    rows = ([_cell(own, at in unmarked) for at, own in enumerate(row)] for row in _rows(sheet))
    while some := list(itertools.islice(rows, ROWS_AT_A_TIME)):
        csv.writer(text := io.StringIO()).writerows(some)
        yield text.getvalue()


def _cell(value: Any, is_unmarked: bool) -> Any:
    # A spreadsheet has only one type of number.
    if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53:
        return int(value)
    if isinstance(value, float) and is_unmarked and math.isfinite(value):
        digits, exponent = f"{value:.16e}".replace(".", "").split("e")
        return f"{digits}e{int(exponent) - 16}"
    if isinstance(value, str):
        return " ".join(value.splitlines())
    if isinstance(value, int | float | datetime.date | datetime.time | datetime.timedelta):
        return value
    return value.value
