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
from .._meaning.task import cells_hold_amounts
from .batch import LABEL_ROLES, Batch, Slot, argument_name, column_names, find_column
from .cells import (
    are_huge_integers,
    as_keys,
    as_labels,
    has_words,
    without_third_na,
    without_words,
)
from .header import find_header
from .paths import File
from .tables import Reading

BOM = "\ufeff"
BLOCK_CHARACTERS = 2**23
# A record, with any quoted line breaks. Real ones are far shorter; past this a quote was left open.
MAX_RECORD_CHARACTERS = 2**24
# The text from which the kind of each column is judged.
SAMPLE_CHARACTERS = 2**16


def read_text(
    stream: IO[bytes], file: File, wanted: dict[Slot, Any], reading: Reading
) -> Iterator[Batch]:
    encoding = reading.encoding or "utf-8"
    try:
        decoded = io.TextIOWrapper(stream, encoding, newline="")
    except LookupError:
        raise InputError(
            "encoding", f"must name one that Python knows, not {show(encoding)}"
        ) from None
    try:
        with decoded:
            yield from TextFile(decoded, file, wanted, reading).batches()
    except UnicodeError:
        examples = 'encoding="utf-16" or encoding="cp1252"'
        raise InputError(
            file.name, f"is not {encoding} text. Name its encoding, as in {examples}"
        ) from None


class TextFile:
    def __init__(
        self, stream: IO[str], file: File, wanted: dict[Slot, Any], reading: Reading
    ) -> None:
        self.stream, self.source, self.reading = stream, file.name, reading
        # A block is held as bytes, as text, and then as columns.
        self.block = min(BLOCK_CHARACTERS, max(2**20, reading.batch_bytes // 4))
        head, line_end = stream.read(self.block), stream.readline(MAX_RECORD_CHARACTERS)
        self._require_short(len(line_end), 0)
        head = head.removeprefix(BOM) + line_end
        needed = list(file.inside(wanted, []).values())
        self.header = find_header(head, needed, reading.separator, self.source)
        names = self.header.names
        self.wanted = file.inside(wanted, names)
        self.positions = [find_column(name, names, self.source) for name in self.wanted.values()]
        self.text, self.line = head[self.header.end :], self.header.lines + 1
        self.decimal = reading.decimal
        self.kinds = self._choose_kinds()

    def _layout(self, kinds: list[str]) -> _core.CsvLayout:
        names = self.header.names
        # A row may leave out the cells under a header's trailing separators.
        last = max([0, *self.positions, *(index for index, name in enumerate(names) if name)])
        columns = list(zip(self.positions, kinds, strict=True))
        return _core.CsvLayout(self.header.separator, last + 1, len(names), columns)

    def _choose_kinds(self) -> list[str]:
        """Scores are floats however they begin, unless they are integers too large for that."""
        layout, sample = self._layout(["text"] * len(self.positions)), self.text[:SAMPLE_CHARACTERS]
        if len(sample) < len(self.text):
            sample = sample.removesuffix(layout.unfinished(sample))
        with self._explained():
            columns, _, _ = layout.read(sample, ".")
        cells = {slot: texts for slot, (_, texts) in zip(self.wanted, columns, strict=True)}
        self._notice_amounts(columns)

        def kind(role: str, texts: list[str]) -> str:
            if role == "y_score":
                return "integer" if are_huge_integers(texts) else "float"
            is_amount = role in LABEL_ROLES and self.reading.regression
            return "float" if is_amount or role == "sample_weight" else "text"

        return [kind(role, texts) for (role, _), texts in cells.items()]

    def _notice_amounts(self, columns: list[tuple[Any, Any]]) -> bool:
        """While the task is open, labels are read as text, until one proves to be an amount."""
        if self.reading.regression is None and any(
            role in LABEL_ROLES and cells_hold_amounts(texts)
            for (role, _), (_, texts) in zip(self.wanted, columns, strict=True)
        ):
            self.reading.regression = True
            return True
        return False

    def batches(self) -> Iterator[Batch]:
        layout, text = self._layout(self.kinds), self.text
        self.text = ""
        while text:
            more = self.stream.read(self.block)
            unfinished = layout.unfinished(text) if more else ""
            if len(unfinished) < len(text):
                yield self._batch(text[: len(text) - len(unfinished)])
            self._require_short(len(unfinished), self.line)
            text = unfinished + more

    def _require_short(self, characters: int, line: int) -> None:
        if characters >= MAX_RECORD_CHARACTERS:
            where = f"from line {line} " if line else ""
            raise InputError(
                self.source,
                f"has a row {where}longer than {MAX_RECORD_CHARACTERS:,} characters, which is the "
                "limit. Is a quote left open?",
            )

    def _batch(self, text: str) -> Batch:
        layout = self._layout(self.kinds)
        with self._explained():
            # Where cells end at semicolons, a point may well separate thousands.
            self.decimal = self.decimal or layout.find_decimal(text, self.header.separator == ";")
            columns, row_lines, lines = layout.read(text, self.decimal or ".")
        if self._notice_amounts(columns):
            pairs = zip(self.wanted, self.kinds, strict=True)
            self.kinds = ["float" if role in LABEL_ROLES else kind for (role, _), kind in pairs]
            return self._batch(text)
        first, self.line = self.line, self.line + lines
        batch = Batch(
            {},
            len(row_lines),
            lambda row: f"line {first + int(row_lines[row])} of {self.source}",
            column_names(self.wanted),
            from_text=True,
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
            if slot[0] in ("by", "cluster"):
                batch.columns[slot] = as_keys(cells, slot[0])
        return batch

    def _refuse_second_header(self, batch: Batch) -> None:
        """Without a column of numbers to trip on it, it would count as a row."""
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
        self.reading.has_words = self.reading.has_words or any(map(has_words, labels.values()))
        for slot, column in labels.items():
            if ("y_score", None) in self.wanted:
                column = without_third_na(column)
            batch.columns[slot] = column if self.reading.has_words else without_words(column)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except _core.CsvError as error:
            line, problem, index, text = error.args
            place = f"line {self.line + line}"
            if problem == "open quote":
                raise InputError(
                    self.source, f"has a quote on {place} that is never closed"
                ) from None
            if problem == "cells":
                cells = f"{index} cell{'s' * (index != 1)}"
                raise InputError(
                    self.source,
                    f"has {cells} on {place}, but its header has {len(self.header.names)}",
                ) from None
            if text.lstrip(BOM) == self.header.names[self.positions[index]]:
                raise _second_header(f"{place} of {self.source}") from None
            found = f"has {show(text)} at {place} of {self.source}"
            column = f"column {show(list(self.wanted.values())[index])}"
            if (
                self.reading.is_open
                and list(self.wanted)[index][0] in LABEL_ROLES
                and problem != "ambiguous"
                and not re.search(r"\d", text)
            ):
                raise InputError(
                    column,
                    f"{found}, which is not a number as other values are. If all are class "
                    'labels, set task="classification"',
                ) from None
            if problem == "ambiguous":
                raise InputError(
                    column,
                    f"{found}, which could be a decimal or thousands. "
                    'Say which mark is the decimal with decimal="," or decimal="."',
                ) from None
            hint = (
                f" with the decimal mark {self.decimal!r}"
                if self.decimal and re.fullmatch(r"\W*\d*[.,][\d\W]*", text)
                else ""
            )
            raise InputError(
                column,
                f"{found}, which is not "
                f"{'a whole number' if self.kinds[index] == 'integer' else 'a number'}{hint}",
            ) from None


def _second_header(place: str) -> InputError:
    return InputError(
        place, "repeats the header. Name the files one by one instead of joining them"
    )
