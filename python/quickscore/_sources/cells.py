"""What the cells of a text file mean: amounts, labels or no value."""

import re
from typing import Any

import numpy as np

from .._errors import BadValueError
from .._input.forms import Coded
from .._meaning.classes import MAX_CLASSES, require_few
from .._meaning.spelling import has_fraction, is_spelt_as_float, label_of, yes_or_no

# No value among numbers, in any letter case, as in src/csv/numbers.rs. Among words, NA may be
# North America.
NO_NUMBER = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n"}
# No value among words either: only programs write these.
NO_WORD = {"", "#N/A", "<NA>", "NaN", "NULL", "\\N"}
# What a spreadsheet saves for a formula that failed.
FAILURES = {"#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}


def are_huge_integers(cells: list[str]) -> bool:
    """Whether cells are 64-bit integers, some of which a float would round."""
    values = [cell for cell in cells if cell.lower() not in NO_NUMBER]
    are_whole = all(re.fullmatch(r"[-+]?\d{1,19}", cell) for cell in values)
    return are_whole and 2**53 < max(map(abs, map(int, values)), default=0) < 2**63


def as_labels(cells: Coded, argument: str) -> Coded:
    # A column of floats shows itself at once, and that says more than their number does.
    for code, cell in enumerate(cells.names[:MAX_CLASSES]):
        if (is_fraction := has_fraction(cell)) or cell in FAILURES:
            row = int((np.asarray(cells.codes) == code).argmax())
            cause = "not a label" if is_fraction else "labels, not a spreadsheet's errors"
            raise BadValueError(argument, row, cell, cause)
    require_few(len(cells.names), argument)
    return Coded(cells.codes, list(map(_label, cells.names)))


def _label(cell: str) -> Any:
    """0.0 and 1.0 stay floats, since beside a 2 they would mean that the task is regression."""
    label = None if cell in NO_WORD else label_of(cell)
    return float(label) if label in (0, 1) and is_spelt_as_float(cell) else label


def as_keys(cells: Coded, role: str) -> Coded:
    """Keys stay as typed. A cluster called NA among numbered ones is R's missing value."""
    words = (cell for cell in cells.names if cell.lower() not in NO_NUMBER and not cell.isdigit())
    marks = NO_WORD
    if role == "cluster" and not any(words):
        marks = {cell for cell in cells.names if cell.lower() in NO_NUMBER}
    return Coded(cells.codes, [None if cell in marks else cell for cell in cells.names])


def _is_word(label: Any) -> bool:
    return isinstance(label, str) and yes_or_no(label) is None


def has_words(labels: Coded) -> bool:
    return any(_is_word(name) and name.lower() not in NO_NUMBER for name in labels.names)


def without_third_na(labels: Coded) -> Coded:
    """Where only two classes can be, NA beside two others is R's missing value."""
    if len(set(labels.names) - {None, "NA"}) < 2:
        return labels
    return Coded(labels.codes, [None if name == "NA" else name for name in labels.names])


def without_words(labels: Coded) -> Coded:
    return Coded(labels.codes, [None if _is_word(name) else name for name in labels.names])
