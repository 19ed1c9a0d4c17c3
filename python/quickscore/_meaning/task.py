"""Whether `y_true` and `y_pred` hold classes or amounts."""

import enum
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

from .. import _core
from .._errors import BadValueError, InputError
from .._input.forms import Coded
from .._types import Array
from .spelling import is_spelt_as_float, label_of, yes_or_no

type Task = Literal["classification", "multilabel", "regression", "ranking"]
# The ways to read the two columns: as amounts, as labels that differ wherever their spellings do,
# as two classes however each is spelt, as a 0 or 1 for each of several labels, or as relevances.
type Reading = Literal["amounts", "labels", "yes or no", "multilabel", "ranking"]

MIXED_TASKS = "and {y_true} hold both amounts and class labels: say which they are with task="


class Seen(enum.Flag):
    """The kinds of value that have occurred in `y_true` and `y_pred`."""

    NUMBER = enum.auto()
    TEXT = enum.auto()
    # A number that is typed or spelt as a float, and one that is not even whole.
    FLOAT = enum.auto()
    FRACTION = enum.auto()
    # Anything but a spelling of 0 or 1.
    NOT_BINARY = enum.auto()
    # These came in a container that has types. A text file may mix numbers with words.
    TYPED_NUMBER = enum.auto()
    TYPED_TEXT = enum.auto()


class Evidence(NamedTuple):
    """What `y_true` and `y_pred` have shown about the task. It combines with `|` in any order."""

    seen: Seen = Seen(0)
    # Every spelling of yes or no, other than the numbers.
    words: frozenset[str] = frozenset()

    def __or__(self, other: Evidence) -> Evidence:
        return Evidence(self.seen | other.seen, self.words | other.words)

    def has_synonyms(self) -> bool:
        """Whether there are just two classes, and one of them may have several spellings."""
        sides = [yes_or_no(word) for word in self.words]
        is_mixed = len(set(sides)) < len(sides) or (sides and Seen.NUMBER in self.seen)
        return Seen.NOT_BINARY not in self.seen and bool(is_mixed)


def observe_numbers(numbers: Any) -> Evidence:
    has_fraction, not_binary = _core.number_kinds(numbers)
    seen = Seen.NUMBER | Seen.TYPED_NUMBER
    seen |= Seen.FLOAT if numbers.dtype.kind == "f" else seen
    seen |= Seen.NOT_BINARY if not_binary else seen
    return Evidence(seen | Seen.FRACTION if has_fraction else seen)


def observe_outputs(truth: Any) -> Evidence:
    """The evidence of a truth with several columns of floats.

    Those can only be amounts. The caller must still see a fraction among them to be sure of that.
    """
    return observe_numbers(np.asarray(truth).ravel("K")) | Evidence(Seen.FLOAT | Seen.NOT_BINARY)


def observe_labels(labels: Iterable[Any], from_text: bool) -> Evidence:
    """The evidence of a column's distinct labels. One from a text file is a float if spelt so."""
    seen, words = Seen(0), set[str]()
    kinds = {_kind(label, from_text, words) for label in labels if label is not None}
    for kind, is_binary in kinds:
        seen |= kind if is_binary else kind | Seen.NOT_BINARY
    return Evidence(seen, frozenset(words))


def _kind(label: Any, from_text: bool, words: set[str]) -> tuple[Seen, bool]:
    is_binary = yes_or_no(label) is not None
    if isinstance(label, float):
        return Seen.NUMBER | Seen.FLOAT, is_binary
    # A file's 007 is not the label 7, but it is the amount 7.
    if not isinstance(label, str) or (from_text and label.lstrip("+-").isdecimal()):
        return Seen.NUMBER if from_text else Seen.NUMBER | Seen.TYPED_NUMBER, is_binary
    if is_binary:
        words.add(label)
    return Seen.TEXT if from_text else Seen.TEXT | Seen.TYPED_TEXT, is_binary


def cells_hold_amounts(cells: Iterable[str]) -> bool:
    """Whether a text file's cells settle that the task is regression."""
    return any(is_spelt_as_float(cell) and label_of(cell) not in (0, 1) for cell in cells)


def as_amounts(column: Coded, argument: str) -> Array:
    """Converts a text file's whole numbers, which were read as labels while the task was open."""
    table = np.array([np.nan if name is None else float(name) for name in column.names])
    amounts: Array = table[np.asarray(column.codes)]
    if np.isnan(amounts).any():
        raise BadValueError(argument, int(np.isnan(amounts).argmax()), None, "missing")
    return amounts


def readings(task: Task | None, evidence: Evidence) -> list[Reading]:
    """The ways in which the rows may yet have to be read. The first holds if no more rows come."""
    if task in ("regression", "multilabel", "ranking"):
        return ["amounts" if task == "regression" else task]
    seen = evidence.seen
    if task is None and Seen.FLOAT | Seen.NOT_BINARY in seen:
        if Seen.TEXT in seen:
            raise InputError("y_pred", MIXED_TASKS)
        return ["amounts"]
    if Seen.TYPED_NUMBER | Seen.TYPED_TEXT | Seen.NOT_BINARY in seen:
        raise InputError("y_true", "and {y_pred} must not mix text and numbers as labels")
    found: list[Reading] = ["yes or no", "labels"] if evidence.has_synonyms() else ["labels"]
    return [*found, "amounts"] if task is None and Seen.TEXT not in seen else found


def task_notes(task: Task | None, evidence: Evidence) -> list[str]:
    """Whole numbers can be either classes or amounts, so a report says which it took them for."""
    seen = evidence.seen
    if task is not None or Seen.NOT_BINARY not in seen or seen & (Seen.TEXT | Seen.FRACTION):
        return []
    taken, other = (
        ("amounts, since some are floats", '"classification"')
        if Seen.FLOAT in seen
        else ("classes", '"regression"')
    )
    return [f"All values are whole numbers, and were taken for {taken}. If not, set task={other}."]
