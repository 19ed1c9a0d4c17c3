"""Reads CSV and its relatives, as people save them."""

import codecs
import contextlib
import io
import re
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from .. import _core
from .._batch.classes import MOST_CLASSES, label_from_text, require_few
from .._errors import BadValueError, InputError, show
from .._input.forms import Coded
from .batch import Batch, Slot, argument_name, column_names, find_column
from .header import Header, find_header
from .tables import Reading

BLOCK_CHARACTERS = 2**23
# A record, with any quoted line breaks. Real ones are far shorter; past this a quote was left open.
LONGEST_RECORD = 2**24
NO_VALUE = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n"}
FRACTION = re.compile(
    r"[-+\u2212(]?[$€£¥]? ?[\d., ']*(?:[.,]\d+|\d ?%|\d[eE][-+]?\d+)(?:[eE][-+]?\d+)?[ %€)]*"
)


def read_text(
    stream: IO[bytes], source: str, wanted: dict[Slot, Any], reading: Reading
) -> Iterator[Batch]:
    encoding = reading.encoding or "utf-8"
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise InputError(
            "encoding", f"must name one that Python knows, not {show(encoding)}"
        ) from None
    decoded = io.TextIOWrapper(stream, encoding, newline="")
    try:
        yield from TextFile(decoded, source, wanted, reading).batches()
    except UnicodeError:
        examples = 'encoding="utf-16" or encoding="cp1252"'
        raise InputError(
            source, f"is not {encoding} text. Name its encoding, as in {examples}"
        ) from None
    finally:
        decoded.detach()


class TextFile:
    def __init__(
        self, stream: IO[str], source: str, wanted: dict[Slot, Any], reading: Reading
    ) -> None:
        self.stream, self.source, self.wanted, self.reading = stream, source, wanted, reading
        self.block = min(BLOCK_CHARACTERS, max(2**20, 16 * reading.batch_rows))
        head = stream.read(self.block).removeprefix("\ufeff")
        head += stream.readline(LONGEST_RECORD)
        self._require_short(len(head) - self.block, 0)
        self.header: Header = find_header(head, list(wanted.values()), reading.separator, source)
        self.positions = [find_column(name, self.header.names, source) for name in wanted.values()]
        self.text, self.line, self.decimal = (
            head[self.header.end :],
            self.header.lines + 1,
            reading.decimal,
        )
        self.kinds = self._choose_kinds()

    def _layout(self, kinds: list[str]) -> _core.CsvLayout:
        names = self.header.names
        named = max(index for index, name in enumerate(names) if name) + 1
        columns = [
            (position, "text" if kind == "label" else kind)
            for position, kind in zip(self.positions, kinds, strict=True)
        ]
        return _core.CsvLayout(
            self.header.separator, max(named, max(self.positions) + 1), len(names), columns
        )

    def _choose_kinds(self) -> list[str]:
        """Scores are floats however they begin, unless they are integers too large for that."""
        layout, sample = self._layout(["text"] * len(self.positions)), self.text[: 2**16]
        if len(sample) < len(self.text):
            sample = sample[: len(sample) - len(layout.unfinished(sample))]
        with self._explained():
            columns = layout.read(sample, ".")[0]
        cells = {slot: texts for slot, (_, texts) in zip(self.wanted, columns, strict=False)}
        if self.reading.regression is None and any(cells.values()):
            amounts = (texts for (role, _), texts in cells.items() if role in ("y_true", "y_pred"))
            self.reading.regression = any(_are_amounts(texts) for texts in amounts)
        kinds = {"by": "text", "cluster": "text", "sample_weight": "float", "y_score": "float"}
        numeric = "float" if self.reading.regression else "label"
        chosen = [kinds.get(role, numeric) for role, _ in self.wanted]
        return [
            "integer" if kind == "float" and _are_huge_integers(cells.get(slot, [])) else kind
            for slot, kind in zip(self.wanted, chosen, strict=True)
        ]

    def batches(self) -> Iterator[Batch]:
        layout, text = self._layout(self.kinds), self.text
        self.text = ""
        while text:
            more = self.stream.read(self.block)
            unfinished = layout.unfinished(text) if more else ""
            if len(unfinished) < len(text):
                yield self._batch(layout, text[: len(text) - len(unfinished)])
            self._require_short(len(unfinished), self.line)
            text = unfinished + more

    def _require_short(self, characters: int, line: int) -> None:
        if characters >= LONGEST_RECORD:
            where = f"from line {line} " if line else ""
            raise InputError(
                self.source,
                f"has a row {where}longer than {LONGEST_RECORD:,} characters, which is the "
                "limit. Is a quote left open?",
            )

    def _batch(self, layout: _core.CsvLayout, text: str) -> Batch:
        with self._explained():
            # Where cells end at semicolons, a point may well separate thousands.
            self.decimal = self.decimal or layout.find_decimal(text, self.header.separator == ";")
            columns, row_lines, lines = layout.read(text, self.decimal or ".")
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
            if kind in ("text", "label"):
                with batch.explained():
                    values = cells_as(kind, Coded(values, extra), argument_name(slot))
            elif kind == "integer" and len(extra):
                values = np.ma.array(values, mask=np.isin(np.arange(len(values)), extra))
            batch.columns[slot] = values
        return batch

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
            found = f"has {show(text)} at {place} of {self.source}"
            column = f"column {show(list(self.wanted.values())[index])}"
            if problem == "ambiguous":
                raise InputError(
                    column,
                    f"{found}, which could be a decimal or thousands. "
                    'Say which mark is the decimal with decimal="," or decimal="."',
                ) from None
            hint = (
                f" with the decimal mark {self.decimal!r}"
                if self.decimal and re.search("[.,]", text)
                else ""
            )
            raise InputError(
                column,
                f"{found}, which is not "
                f"{'a whole number' if self.kinds[index] == 'integer' else 'a number'}{hint}",
            ) from None


def _are_amounts(cells: list[str]) -> bool:
    """Whether cells are written as floats. Labels 0.0 and 1.0 are not."""
    return any(
        FRACTION.fullmatch(cell) and label_from_text(cell) not in (0, 1, -1) for cell in cells
    )


def _are_huge_integers(cells: list[str]) -> bool:
    values = [cell for cell in cells if cell.lower() not in NO_VALUE]
    are_whole = all(re.fullmatch(r"[-+]?\d{1,19}", cell) for cell in values)
    return are_whole and 2**53 < max(map(abs, map(int, values)), default=0) < 2**63


def cells_as(kind: str, cells: Coded, argument: str) -> Coded:
    """Group keys stay as typed. Labels become what they mean."""
    if kind == "text":
        return cells
    if len(cells.names) > MOST_CLASSES:
        _refuse_fractions(cells._replace(names=cells.names[:1000]), argument)
        require_few(len(cells.names), argument)
    _refuse_fractions(cells, argument)
    labels = [label_from_text(text) if text else None for text in cells.names]
    # NA is a missing value among numbers, but among words it may be North America.
    if all(not isinstance(label, str) or label.lower() in NO_VALUE for label in labels):
        labels = [None if isinstance(label, str) else label for label in labels]
    return Coded(cells.codes, labels)


def _refuse_fractions(cells: Coded, argument: str) -> None:
    for code, text in enumerate(cells.names):
        if (
            FRACTION.fullmatch(text)
            and text.count(".") < 2
            and isinstance(label_from_text(text), str)
        ):
            raise BadValueError(
                argument, int((np.asarray(cells.codes) == code).argmax()), text, "not a label"
            )
