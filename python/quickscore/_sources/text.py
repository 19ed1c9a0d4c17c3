"""Reads CSV and its relatives, as people save them."""

import contextlib
import io
import re
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from .. import _core
from .._errors import InputError, show
from .._input.forms import Coded
from .._meaning.spelling import is_spelt_as_float
from .._meaning.task import cells_hold_amounts
from .._types import Array
from .batch import (
    KEY_ROLES,
    LABEL_ROLES,
    Batch,
    Slot,
    argument_name,
    column_names,
    find_column,
    periods_among,
)
from .cells import are_huge_integers, as_keys, as_labels
from .header import find_header, first_lines
from .paths import File
from .reading import TEXT_OPTIONS, Reading
from .total_rows import TotalRows

NUMBER_ROLES = "y_score", "sample_weight", "count"
BOM = "\ufeff"
BLOCK_CHARACTERS = 2**22
# A record, with any quoted line breaks. Real ones are far shorter; past this a quote was left open.
MAX_RECORD_CHARACTERS = 2**24
# The text from which the kind of each column is judged.
SAMPLE_CHARACTERS = 2**16
# The text at each end of a block that is searched for words such as "total".
END_CHARACTERS = 2**12


def read_text(
    stream: IO[bytes], file: File, wanted: dict[Slot, Any], reading: Reading
) -> Iterator[Batch]:
    encoding = reading.encoding or "utf-8"
    reading.used |= TEXT_OPTIONS
    try:
        decoded = io.TextIOWrapper(stream, encoding, newline="")
    except LookupError:
        raise InputError(
            "encoding", f"must name one that Python knows, not {show(encoding)}"
        ) from None
    try:
        yield from TextFile(decoded, file, wanted, reading).batches()
    except UnicodeError:
        examples = 'encoding="utf-16" or encoding="cp1252"'
        raise InputError(
            file.name, f"is not {encoding} text. Name its encoding, as in {examples}"
        ) from None
    finally:
        decoded.detach()


class TextFile:
    def __init__(
        self,
        stream: IO[str],
        file: File,
        wanted: dict[Slot, Any],
        reading: Reading,
        sheet: str | None = None,
    ) -> None:
        """`sheet` names the sheet of a workbook that the text stands for."""
        self.stream, self.source, self.reading = stream, sheet or file.name, reading
        self.unit, separator = ("row", ",") if sheet else ("line", reading.separator)
        # A block is held as bytes, as text, and then as columns.
        self.block = min(BLOCK_CHARACTERS, max(2**20, reading.batch_bytes // 4))
        head, line_end = stream.read(self.block), stream.readline(MAX_RECORD_CHARACTERS)
        if len(line_end) >= MAX_RECORD_CHARACTERS:
            raise self._too_long("")
        head = head.removeprefix(BOM) + line_end
        lines, needed = first_lines(head), file.inside(wanted, [])
        self.header = find_header(lines, needed, separator, reading.header, self.source, self.unit)
        names = self.header.names
        self.wanted = file.inside(wanted, names)
        self.positions = [find_column(name, names, self.source) for name in self.wanted.values()]
        self.periods = periods_among(self.wanted, names)
        self.text = head[sum(map(len, lines[: self.header.lines])) :]
        self.line, self.decimal, self.quoting = self.header.lines + 1, reading.decimal, "doubled"
        self.kinds = self._first_kinds()

    def _layout(self, kinds: list[str]) -> _core.CsvLayout:
        separator, names, _, is_quoted = self.header
        # A row may leave out the cells under a header's trailing separators.
        last = max([0, *self.positions, *(index for index, name in enumerate(names) if name)])
        columns = list(zip(self.positions, kinds, strict=True))
        return _core.CsvLayout((separator, self.quoting, is_quoted), last + 1, len(names), columns)

    def _read_in_some_quoting(self, text: str, is_last: bool) -> tuple[Any, ...]:
        """Reads a block, and switches the style of quoting if the text makes sense only in another.

        If it makes sense in none, the error is that of the style which got furthest.
        """
        faults = []
        for quoting in self._quotings(text):
            self.quoting = quoting
            try:
                return self._read(text, is_last)
            except _core.CsvError as error:
                faults.append(error)
        raise self._explained(*max(faults, key=lambda fault: fault.args[0]).args)

    def _quotings(self, text: str) -> Iterator[str]:
        yield (first := self.quoting)
        if first == "doubled" and '\\"' in text:
            yield "backslash"
        # Text with commas is always quoted, but that with tabs often never is.
        if first == "doubled" and '"' in text and self.header.separator not in ",;":
            yield "none"

    def _first_kinds(self) -> list[str]:
        """How to read each column at first, judged from a sample.

        The sample saves reading a whole block of amounts as labels. Any fault in it is reported
        later, when its block is read.
        """
        layout, sample = self._layout(["text"] * len(self.wanted)), self.text[:SAMPLE_CHARACTERS]
        with contextlib.suppress(_core.CsvError):
            self._notice_amounts(
                layout.read(sample.removesuffix(layout.unfinished(sample)), ".")[0]
            )
        numbers = *NUMBER_ROLES, *(LABEL_ROLES if self.reading.regression else ())
        return ["float" if role in numbers else "text" for role, _ in self.wanted]

    def _notice_amounts(self, columns: list[tuple[Any, Any]]) -> bool:
        """Records if these cells are the first to show a regression, and returns whether so."""
        if self.reading.regression is None and any(
            role in LABEL_ROLES and cells_hold_amounts(texts)
            for (role, _), (_, texts) in zip(self.wanted, columns, strict=True)
        ):
            self.reading.regression = True
            return True
        return False

    def batches(self) -> Iterator[Batch]:
        text, self.text, totals = self.text, "", TotalRows()
        while text:
            more = self.stream.read(self.block)
            # A block that ends with a whole line need not be cut and joined again.
            more += self.stream.readline(self.block)
            *table, unfinished = self._read_in_some_quoting(text, is_last=not more)
            if len(unfinished) < len(text):
                batch, end = self._batch(*table), len(text) - len(unfinished)
                totals.add(batch, text[:END_CHARACTERS], text[max(0, end - END_CHARACTERS) : end])
                yield batch
            text = unfinished + more
        totals.refuse()

    def _too_long(self, where: str) -> InputError:
        return InputError(
            self.source,
            f"has a row {where}longer than {MAX_RECORD_CHARACTERS:,} characters, which is the "
            "limit. Is a quote left open?",
        )

    def _read(self, text: str, is_last: bool) -> tuple[Any, ...]:
        """What `CsvLayout.read` gives for the whole records, and then the text that is left."""
        layout = self._layout(self.kinds)
        unfinished = "" if is_last else layout.unfinished(text)
        whole = text[: len(text) - len(unfinished)]
        # Where cells end at semicolons, a point may well separate thousands.
        self.decimal = self.decimal or layout.find_decimal(whole, self.header.separator == ";")
        columns, row_lines, lines = layout.read(whole, self.decimal or ".")
        if len(unfinished) >= MAX_RECORD_CHARACTERS:
            raise _core.CsvError(lines, "too long", 0, "")
        kinds = self._later_kinds(columns, whole)
        if kinds != self.kinds:
            self.kinds = kinds
            return self._read(text, is_last)
        return columns, row_lines, lines, unfinished

    def _later_kinds(self, columns: list[Any], text: str) -> list[str]:
        """How to read each column, now that a whole block has been seen.

        Labels may prove to be amounts, and numbers may prove to be integers that a float would
        round.
        """
        kinds, are_amounts = self.kinds.copy(), self._notice_amounts(columns)
        for index, ((role, _), (values, _)) in enumerate(zip(self.wanted, columns, strict=True)):
            if role in LABEL_ROLES and are_amounts:
                kinds[index] = "float"
            elif (
                role in ("y_score", "count") and kinds[index] == "float" and _reach_2_to_53(values)
            ):
                cells = self._layout(["text"] * len(kinds)).read(text, ".")[0][index][1]
                kinds[index] = "integer" if are_huge_integers(cells) else "float"
        return kinds

    def _batch(self, columns: list[Any], row_lines: Array, lines: int) -> Batch:
        first, self.line = self.line, self.line + lines
        batch = Batch(
            {},
            len(row_lines),
            lambda row: f"{self.unit} {first + int(row_lines[row])} of {self.source}",
            column_names(self.wanted),
            from_text=True,
            periods=self.periods,
        )
        values: Any
        for slot, kind, (values, extra) in zip(self.wanted, self.kinds, columns, strict=True):
            if kind == "text":
                values = Coded(values, extra)
            elif kind == "integer" and len(extra):
                values = np.ma.array(values, mask=np.isin(np.arange(len(values)), extra))
            batch.columns[slot] = values
        if "float" not in self.kinds:
            self._refuse_second_header(batch)
        if not self.reading.regression:
            self._read_labels(batch)
        for slot, cells in batch.columns.items():
            if slot[0] in KEY_ROLES and slot not in self.periods:
                batch.columns[slot] = as_keys(cells, slot[0])
        return batch

    def _refuse_second_header(self, batch: Batch) -> None:
        """Refuses a repeated header, which would count as a row if no column holds numbers."""
        repeats = np.full(batch.rows, len(self.positions) > 1)
        for position, cells in zip(self.positions, batch.columns.values(), strict=True):
            name = self.header.names[position]
            # A header such as 0,1 is also a fair row.
            if not isinstance(cells, Coded) or name.isdigit():
                return
            codes = [code for code, cell in enumerate(cells.names) if cell.lstrip(BOM) == name]
            if not codes:
                return
            repeats &= np.isin(cells.codes, codes)
        if repeats.any():
            raise _second_header(batch.place(int(repeats.argmax())))

    def _read_labels(self, batch: Batch) -> None:
        with batch.explained():
            labels = {
                slot: as_labels(cells, argument_name(slot))
                for slot, cells in batch.columns.items()
                if slot[0] in LABEL_ROLES
            }
        if marks := self.reading.marks:
            labels = dict(
                zip(labels, marks.applied(list(labels.values()), self.source), strict=True)
            )
        batch.columns |= labels

    def _explained(self, line: int, problem: str, index: int, text: str) -> InputError:
        """The error to show the user, from the arguments of a `CsvError`."""
        place = f"{self.unit} {self.line + line}"
        if problem == "too long":
            return self._too_long(f"from {place} ")
        if problem == "open quote":
            return InputError(self.source, f"has a quote on {place} that is never closed")
        if problem == "hidden rows":
            problem = f"has a quote on {place} that takes in the next rows"
            return InputError(self.source, f'{problem}. Write a quote that is text as """"')
        if problem == "cells":
            return InputError(self.source, self._wrong_width(index, place))
        if text.lstrip(BOM) == self.header.names[self.positions[index]]:
            return _second_header(f"{place} of {self.source}")
        (role, _), name = list(self.wanted.items())[index]
        found = f"has {show(text)} at {place} of {self.source}, which"
        return InputError(
            f"column {show(name)}", f"{found} {self._no_number(problem, role, index, text)}"
        )

    def _wrong_width(self, cells: int, place: str) -> str:
        width = len(self.header.names)
        first = "first row" if self.reading.header is False else "header"
        problem = f"has {cells} cell{'s' * (cells != 1)} on {place}, but its {first} has {width}"
        if cells == width + 1 and self.header.separator != "," and self.line < 3:
            problem += ". If rows begin with their names, put a name above those too"
        return problem

    def _no_number(self, problem: str, role: str, index: int, text: str) -> str:
        if problem == "ambiguous":
            return (
                "could be a decimal or thousands. Say which mark is the decimal with "
                'decimal="," or decimal="."'
            )
        if self.reading.is_open and role in LABEL_ROLES and not re.search(r"\d", text):
            advice = 'If all are class labels, set task="classification"'
            return f"is not a number as other values are. {advice}"
        if self.kinds[index] == "integer":
            return "is not a whole number below 2**63, as the others are"
        is_misread = self.decimal and is_spelt_as_float(text) and re.search("[.,]", text)
        return "is not a number" + (
            f" with the decimal mark {self.decimal!r}" if is_misread else ""
        )


def _reach_2_to_53(values: Array) -> bool:
    extremes = (extreme.reduce(values, initial=0) for extreme in (np.fmin, np.fmax))
    return bool(max(map(abs, extremes)) >= 2**53)


def _second_header(place: str) -> InputError:
    return InputError(
        place, "repeats the header. Name the files one by one instead of joining them"
    )
