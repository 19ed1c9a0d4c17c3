"""Whether cells such as NA and None are labels or missing values.

Among numbers they are missing. Among words, NA may be North America and None a grade. That is
decided once for all the files, so that their order has no say.
"""

from collections.abc import Callable, Collection, Iterable
from typing import Any

from .._errors import InputError, show
from .._input.forms import Coded
from .._meaning.classes import count_classes
from .._meaning.spelling import yes_or_no
from .cells import NO_NUMBER

# Weka writes this for no value, even among words.
UNKNOWN = "?"
# The most labels that are remembered. Two classes cannot have this many usual spellings.
MAX_OTHERS = 32


def _is_mark(label: Any) -> bool:
    return isinstance(label, str) and label.lower() in NO_NUMBER


class MarksInDoubt(Exception):
    """Raised by a `look_ahead` on a worker, so that the client searches all the files instead."""


class Marks:
    """Decides whether marks, such as NA and None, are labels, from the other labels that occur."""

    def __init__(self, of_two_classes: bool, listed: Collection[Any] = ()) -> None:
        """A mark that is among the `listed` classes is a label in any case."""
        self.of_two_classes, self.listed = of_two_classes, set(listed)
        # A few of the other labels, with a word among them if one has been met.
        self.others: set[Any] = set()
        self.has_word = False
        # Notices the labels of all the files, if they can be read again.
        self.look_ahead: Callable[[Marks], None] | None = None
        # The first mark that was read, and whether it was taken for a label.
        self.first: tuple[str, bool] | None = None

    def notice(self, labels: Iterable[Any]) -> None:
        """Records labels that occur, unless the meaning of marks is settled already."""
        if self.is_settled():
            return
        for label in labels:
            if label is not None and not _is_mark(label):
                self.has_word |= isinstance(label, str) and yes_or_no(label) is None
                if len(self.others) < MAX_OTHERS:
                    self.others.add(label)

    def merge(self, other: Marks) -> None:
        self.notice(other.others)
        self.has_word |= other.has_word

    def _has_both_classes(self) -> bool:
        return self.of_two_classes and count_classes(self.others) > 1

    def is_settled(self) -> bool:
        """Whether no other label could change what marks mean."""
        return self._has_both_classes() if self.of_two_classes else self.has_word

    def applied(self, columns: list[Coded], source: str) -> list[Coded]:
        """The columns, with None for each mark that is no label."""
        labels = [label for column in columns for label in column.names]
        self.notice(labels)
        marks = [label for label in labels if _is_mark(label) and label not in self.listed]
        doubtful = [mark for mark in marks if mark != UNKNOWN]
        if doubtful and self.look_ahead and not self.is_settled():
            self.look_ahead(self)
            self.look_ahead = None
        are_labels = self.has_word and not self._has_both_classes()
        self.first = self.first or next(((mark, are_labels) for mark in doubtful), None)
        if self.first and self.first[1] != are_labels:
            raise InputError(
                source,
                f"shows too late whether {show(self.first[0])} is a label or a missing value, and "
                "cannot be read twice. Save it to a file first",
            )
        missing = {UNKNOWN} & {*marks} if are_labels else set(marks)
        return [
            Coded(codes, [None if name in missing else name for name in names])
            for codes, names in columns
        ]
