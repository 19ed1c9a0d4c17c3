"""What a piece of text means as a label or an amount."""

import re
import unicodedata
from collections.abc import Collection
from typing import Any

YES_OR_NO = {"true": 1, "t": 1, "yes": 1, "1": 1, "false": 0, "f": 0, "no": 0, "0": 0}
INTEGER = re.compile(r"[-+]?(?:0|[1-9]\d{0,30})")
WHOLE_FLOAT = re.compile(rf"({INTEGER.pattern})(?:\.0*|,00?)")
# R writes round numbers in this way, and numpy.savetxt writes every number so.
SCIENTIFIC = re.compile(r"-?\d(?:\.\d+)?e\+(?:0\d|1[0-4])")
# A number written with more than digits and a sign.
AMOUNT = re.compile(
    r"(?![-+]?\d+$)[-+\u2212($€£¥\s]{0,3}(?:\d{1,3}(?:[.,'\u2019\s]\d{3})+|\d*)(?:[.,]\d+)?"
    r"(?<=\d)(?:[eE][-+]?\d+)?[-%$€£¥)\s]{0,3}"
)


def label_of(cell: str) -> Any:
    """The label in a cell of a text file, or in a flag. A whole number becomes a number."""
    if INTEGER.fullmatch(cell):
        return int(cell)
    if whole := WHOLE_FLOAT.fullmatch(cell):
        return int(whole[1])
    if SCIENTIFIC.fullmatch(cell) and float(cell).is_integer():
        return int(float(cell))
    # An accent may be stored with its letter or after it.
    return unicodedata.normalize("NFC", cell)


def is_spelt_as_float(cell: str) -> bool:
    """Whether a cell is a number such as 2.0, 2,5, 1e3 or $2."""
    return bool(AMOUNT.fullmatch(cell) or WHOLE_FLOAT.fullmatch(cell))


def has_fraction(cell: str) -> bool:
    """Whether a cell is a number that cannot name a class. A price such as $10 can."""
    return is_spelt_as_float(cell) and isinstance(label_of(cell), str) and not is_price(cell)


def is_price(cell: str) -> bool:
    """Whether an amount is a whole number, with at most a sign or a currency beside it."""
    return not re.search("[.,%eE]", cell)


def yes_or_no(label: Any) -> int | None:
    """1 for 1, true, t and yes in any letter case; 0 for their opposites; otherwise None."""
    if isinstance(label, str):
        return YES_OR_NO.get(label.strip().lower())
    return int(label) if label in (0, 1) else None


def are_yes_or_no(labels: Collection[Any]) -> bool:
    """Whether these are all spellings of two classes. Beside any other label, "yes" and "1" are
    different answers."""
    return all(yes_or_no(label) is not None for label in labels)


def comparable(label: Any, of_two_classes: bool) -> Any:
    """A form in which a label that the user typed meets the same label in their data."""
    label = label_of(label.strip()) if isinstance(label, str) else label
    return side if of_two_classes and (side := yes_or_no(label)) is not None else label


def label_order(label: Any) -> tuple[bool, Any]:
    """A sort key that puts numbers before words."""
    return isinstance(label, str), label


def in_order(labels: Collection[Any]) -> list[Any]:
    return sorted(labels, key=label_order if len({*map(type, labels)}) > 1 else None)
