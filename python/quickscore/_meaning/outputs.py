"""The labels of multilabel rows, or the outputs of a regression: their names and their columns."""

from collections.abc import Sequence
from typing import Any

from .._errors import InputError, show_some
from .classes import positions, require_distinct, require_few, require_paired, spellings_of
from .spelling import yes_or_no

# Stands in a matrix of numbers for an ignored label that is a word, such as "unknown".
IGNORED_WORD = -(2**52)


def ignored_label(ignore: Any, is_multilabel: bool) -> tuple[int | None, str] | None:
    """The ignored label as the engine looks for it: as a number, and as text."""
    if ignore is None:
        return None
    number, text = spellings_of(ignore)
    return IGNORED_WORD if is_multilabel and number is None else number, text


def as_indicator(label: Any, ignore: Any) -> Any:
    """A cell of a multilabel column as a number, or else as it is."""
    if ignore is not None and spellings_of(label) == spellings_of(ignore):
        return (ignored_label(ignore, True) or [None])[0]
    return label if (side := yes_or_no(label)) is None else side


def names_of_outputs(
    width: int, names: Sequence[Any] | None, labels: Sequence[Any] | None
) -> tuple[Any, ...]:
    """The name of each output: from `labels`, from the truth's columns, or else its number."""
    require_few(width, "y_true")
    if labels is not None and len(labels) != width:
        raise InputError("labels", f"lists {len(labels)} labels for {width} columns of {{y_true}}")
    require_distinct(names or (), "y_true")
    return tuple(labels or names or range(width))


def order_of_columns(
    outputs: Sequence[Any], names: Sequence[Any] | None, are_keys: bool, argument: str
) -> list[int] | None:
    """The column of each output, or None if they are in order already.

    If the names `are_keys` of a dict, they must be the outputs. A frame's names may be anything
    that does not contradict the order.
    """
    if names is None or tuple(names) == tuple(outputs):
        return None
    if sorted(places := positions(outputs, names)) == list(range(len(names))):
        return places
    if are_keys:
        found, wanted = show_some(list(names)), show_some(list(outputs))
        raise InputError(argument, f"has columns for {found}, but must have them for {wanted}")
    require_paired(outputs, names, argument)
    return None
