"""What the cells of a text file mean: amounts, labels or no value."""

import re
from decimal import Decimal
from typing import Any
from unicodedata import normalize

import numpy as np

from .._errors import BadValueError
from .._input.forms import Coded
from .._meaning.classes import MAX_CLASSES, require_few
from .._meaning.spelling import has_fraction, is_spelt_as_float, label_of

# Among numbers these mean no value, in any letter case. src/csv/numbers.rs has the same list.
NO_NUMBER = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", ".", "?", "---"}
# These mean no value even among words, since only programs write them.
NO_WORD = {"", "#N/A", "<NA>", "NaN", "NULL", "\\N"}
# A missing id must never pass for a query, so these count as none whatever the other cells are.
NO_QUERY = NO_WORD | {"NA", "N/A", "nan", "null", "None"}
# A whole number, as pandas writes it beside a gap and as R or NumPy writes it with an exponent.
WHOLE_AS_FLOAT = re.compile(r"-?(0|[1-9]\d*)\.0+|-?\d(\.\d+)?e\+(0\d|1[0-4])")
# What a spreadsheet saves, in any language, for a formula that failed or a column too narrow.
FAILURE = re.compile(r"#[^\sa-z]+[!?]|#(?!N/A)\w/\w|#{3,}|#GETTING_DATA|#NV|Err:\d{3}")
# Weka numbers its classes, and even the one that is unknown.
UNKNOWN_IN_WEKA = re.compile(r"\d+:\?")


def are_huge_integers(cells: list[str]) -> bool:
    """Whether cells are 64-bit integers, some of which a float would round."""
    values = [cell for cell in cells if cell.lower() not in NO_NUMBER]
    are_whole = all(re.fullmatch(r"[-+]?\d{1,19}", cell) for cell in values)
    return are_whole and 2**53 < max(map(abs, map(int, values)), default=0) < 2**64


def as_labels(cells: Coded, argument: str) -> Coded:
    # This check comes first, since "these are floats" helps more than "there are too many classes".
    for code, cell in enumerate(cells.names[:MAX_CLASSES]):
        if cause := _why_no_label(cell):
            raise BadValueError(
                argument, int((np.asarray(cells.codes) == code).argmax()), cell, cause
            )
    require_few(len(cells.names), argument)
    return Coded(cells.codes, list(map(_label, cells.names)))


def _why_no_label(cell: str) -> str | None:
    if FAILURE.fullmatch(cell):
        return "labels, not a spreadsheet's errors"
    return "not a label" if has_fraction(cell) else None


def _label(cell: str) -> Any:
    """0.0 and 1.0 stay floats, since beside a 2 they would mean that the task is regression."""
    label = None if cell in NO_WORD or UNKNOWN_IN_WEKA.fullmatch(cell) else label_of(cell)
    return float(label) if label in (0, 1) and is_spelt_as_float(cell) else label


def as_keys(cells: Coded, role: str) -> Coded:
    """Keys stay as typed, however their accents are stored.

    A cluster called NA among numbered ones is R's missing value.
    """
    if role == "query":
        return Coded(cells.codes, list(map(_query, cells.names)))
    words = (cell for cell in cells.names if cell.lower() not in NO_NUMBER and not cell.isdigit())
    marks = NO_WORD
    if role == "cluster" and not any(words):
        marks = {cell for cell in cells.names if cell.lower() in NO_NUMBER}
    return Coded(
        cells.codes, [None if cell in marks else normalize("NFC", cell) for cell in cells.names]
    )


def _query(cell: str) -> str | None:
    if WHOLE_AS_FLOAT.fullmatch(cell) and (number := Decimal(cell)) == int(number):
        return str(int(number))
    return None if cell in NO_QUERY else normalize("NFC", cell)
