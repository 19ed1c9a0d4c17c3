"""The class labels of a batch."""

import re
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._errors import BadValueError, InputError
from .._input.containers import unwrap
from .._input.forms import Coded
from .._input.labels import read_labels

MOST_CLASSES = 250_000
CHANGED = "changed while it was being read"
WORDS = {"true": 1, "false": 0, "yes": 1, "no": 0}


class Word(int):
    """A label such as Yes or FALSE from a text file. It equals 1 or 0, and remembers its
    spelling."""

    text: str

    def __repr__(self) -> str:
        return repr(self.text)


def label_from_text(text: str) -> Any:
    """What a cell of a text file means as a label: 1, 1.0, TRUE and yes are all the same."""
    if text.lower() in WORDS:
        word = Word(WORDS[text.lower()])
        word.text = text
        return word
    whole = re.fullmatch(r"([+-]?(?:0|[1-9]\d{0,30}))(?:\.0*|,00?)?", text)
    return int(whole[1]) if whole else text


def same_label(label: Any) -> Any:
    """A form in which a label that the user typed meets the one in their data."""
    return label_from_text(label.strip()) if isinstance(label, str) else label


def label_order(label: Any) -> tuple[bool, Any]:
    """A sort key that puts numbers before words."""
    return isinstance(label, str), label


def spelt(label: Any) -> Any:
    return label.text if isinstance(label, Word) else label


class Classified(NamedTuple):
    """A column of whole numbers, with those that occur and the label that each stands for."""

    codes: Any
    present: list[int]
    labels: list[Any]

    def renumbered(self, positions: list[int]) -> Any:
        """The column with each code replaced by its label's position."""
        if positions == self.present:
            return self.codes
        codes, present = self.codes, self.present
        if not 0 <= present[0] <= present[-1] < 4 * MOST_CLASSES:
            codes, present = _core.factorize(codes)[0], list(range(len(present)))
        table = np.zeros(present[-1] + 1, np.int32)
        table[present] = positions
        return _core.recode(codes, table)

    def first_rows(self) -> list[int]:
        """Where each label first occurs. Slow, and meant for error messages."""
        # A copy, since another thread may be writing to the caller's array.
        present, rows = np.unique(np.array(self.codes), return_index=True)
        if present.tolist() != self.present:
            raise InputError("the data", CHANGED)
        return rows.tolist()  # type: ignore[no-any-return]

    def stray(self, index: int, argument: str, rule: str) -> BadValueError:
        error = BadValueError(argument, self.first_rows()[index], self.labels[index], "stray label")
        error.rule = rule
        return error


def classify(values: Any, argument: str) -> Classified:
    codes, names = _coded(values, argument)
    try:
        # A column of identifiers shows itself early, before its table has grown.
        if codes.shape[0] > 4 * MOST_CLASSES:
            require_few(len(_core.distinct_labels(codes[: 2 * MOST_CLASSES])), argument)
        present = _core.distinct_labels(codes).tolist()
    except InputError as error:
        error.argument = argument
        raise
    require_few(len(present), argument)
    return Classified(
        codes, present, present if names is None else [names[code] for code in present]
    )


def _coded(values: Any, argument: str) -> tuple[Any, list[Any] | None]:
    form = unwrap(values, argument)
    if not isinstance(form, Coded):
        codes, names = read_labels(form, argument)
        return np.asarray(codes), None if names is None else names.tolist()
    # Names from text may repeat, and mix numbers with words.
    distinct = [name for name in dict.fromkeys(form.names) if name is not None]
    if len(distinct) == len(form.names):
        return np.asarray(form.codes), distinct
    position = {name: index for index, name in enumerate(distinct)}
    try:
        return _core.recode(
            form.codes, np.array([position.get(name, -1) for name in form.names], np.int32)
        ), distinct
    except BadValueError as error:
        raise BadValueError(argument, error.row, None, "missing") from None


def require_few(classes: int, argument: str) -> None:
    if classes > MOST_CLASSES:
        raise InputError(
            argument,
            f"has more than {MOST_CLASSES:,} classes, which is the limit. "
            'If it holds amounts, set task="regression"',
        )


def positive_side(label: Any, pos_label: Any) -> int | None:
    """1 for the positive label, 0 for a negative one, and None if that takes a `pos_label`."""
    if pos_label is not None:
        return int(same_label(label) == same_label(pos_label))
    return {1: 1, 0: 0, -1: 0}.get(same_label(label))
