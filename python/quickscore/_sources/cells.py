"""What the cells of a text file mean: amounts, labels or no value."""

import re
import unicodedata
from typing import Any

import numpy as np

from .._batch.classes import MOST_CLASSES, label_from_text, require_few
from .._errors import BadValueError
from .._input.forms import Coded

# No value among numbers, in any letter case, as in src/csv/numbers.rs. Among words, NA may be
# North America.
NO_NUMBER = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n"}
# No value among words either: only programs write these.
NO_WORD = {"", "#N/A", "<NA>", "NaN", "NULL", "\\N"}
# What a spreadsheet saves for a formula that failed.
FAILURES = {"#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}
# A number written with more than digits and a sign.
AMOUNT = re.compile(
    r"(?![-+]?\d+$)[-+\u2212($€£¥\s]{0,3}(?:\d{1,3}(?:[.,'\u2019\s]\d{3})+|\d*)(?:[.,]\d+)?"
    r"(?<=\d)(?:[eE][-+]?\d+)?[-%$€£¥)\s]{0,3}"
)
# As numpy.savetxt writes every number, labels included.
SCIENTIFIC = re.compile(r"-?\d\.\d+e\+0\d")


def label_of(cell: str) -> Any:
    if SCIENTIFIC.fullmatch(cell) and float(cell).is_integer():
        return int(float(cell))
    # An accent may be stored with its letter or after it.
    return label_from_text(unicodedata.normalize("NFC", cell))


def _is_amount(cell: str) -> bool:
    return bool(AMOUNT.fullmatch(cell)) and isinstance(label_of(cell), str)


def are_amounts(truth: list[str], predicted: list[str]) -> bool:
    """As for arrays, 2.0 is a label in the truth, but an amount among the predictions."""
    return any(map(_is_amount, truth)) or any(
        AMOUNT.fullmatch(cell) and label_of(cell) not in (0, 1, -1) for cell in predicted
    )


def are_huge_integers(cells: list[str]) -> bool:
    """Whether cells are 64-bit integers, some of which a float would round."""
    values = [cell for cell in cells if cell.lower() not in NO_NUMBER]
    are_whole = all(re.fullmatch(r"[-+]?\d{1,19}", cell) for cell in values)
    return are_whole and 2**53 < max(map(abs, map(int, values)), default=0) < 2**63


def as_labels(cells: Coded, argument: str) -> Coded:
    # A column of floats shows itself at once, and that says more than their number does.
    for code, cell in enumerate(cells.names[:MOST_CLASSES]):
        # A price such as $10 may name a class, if the task says so.
        is_fraction = _is_amount(cell) and re.search("[.,%eE]", cell)
        if is_fraction or cell in FAILURES:
            row = int((np.asarray(cells.codes) == code).argmax())
            cause = "not a label" if is_fraction else "labels, not a spreadsheet's errors"
            raise BadValueError(argument, row, cell, cause)
    require_few(len(cells.names), argument)
    return Coded(cells.codes, [None if cell in NO_WORD else label_of(cell) for cell in cells.names])


def has_words(labels: Coded) -> bool:
    return any(isinstance(name, str) and name.lower() not in NO_NUMBER for name in labels.names)


def without_third_na(labels: Coded) -> Coded:
    """Where only two classes can be, NA beside two others is R's missing value."""
    if len(set(labels.names) - {None, "NA"}) < 2:
        return labels
    return Coded(labels.codes, [None if name == "NA" else name for name in labels.names])


def without_words(labels: Coded) -> Coded:
    return Coded(labels.codes, [None if isinstance(name, str) else name for name in labels.names])
