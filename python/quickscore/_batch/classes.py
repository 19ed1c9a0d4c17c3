"""The class labels of a batch."""

from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._errors import BadValueError, InputError
from .._input.containers import unwrap
from .._input.forms import Coded, is_missing, is_one_column
from .._input.labels import read_labels
from .._input.numbers import read_numbers
from .._meaning.classes import MAX_CLASSES, require_few
from .._meaning.task import Evidence, observe_labels, observe_numbers

CHANGED = "changed while it was being read"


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
        if not 0 <= present[0] <= present[-1] < 4 * MAX_CLASSES:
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
        if codes.shape[0] > 4 * MAX_CLASSES:
            require_few(len(_core.distinct_labels(codes[: 2 * MAX_CLASSES])), argument)
        present = _core.distinct_labels(codes).tolist()
    except InputError as error:
        error.argument = argument
        raise
    require_few(len(present), argument)
    return Classified(
        codes, present, present if names is None else [names[code] for code in present]
    )


def _coded(values: Any, argument: str) -> tuple[Any, list[Any] | None]:
    form = numbers_or_coded(values, argument)
    if not isinstance(form, Coded):
        codes, names = read_labels(form, argument)
        return np.asarray(codes), None if names is None else names.tolist()
    # Names from text may repeat, and mix numbers with words.
    distinct = [
        int(name) if isinstance(name, float) else name
        for name in dict.fromkeys(form.names)
        if name is not None
    ]
    if len(distinct) == len(form.names):
        return np.asarray(form.codes), distinct
    position = {name: index for index, name in enumerate(distinct)}
    try:
        return _core.recode(
            form.codes, np.array([position.get(name, -1) for name in form.names], np.int32)
        ), distinct
    except BadValueError as error:
        raise BadValueError(argument, error.row, None, "missing") from None


def numbers_or_coded(values: Any, argument: str) -> Any:
    form = unwrap(values, argument)
    if isinstance(form, Coded):
        return form
    if not is_one_column(form):
        raise InputError(argument, f"must be one column, not {form.shape}")
    is_text = form.dtype.kind in "UTS"
    if form.dtype.kind == "O":
        first = next((item for item in form.flat if not is_missing(item)), None)  # type: ignore[union-attr]
        is_text = isinstance(first, str | bytes)
    if not is_text:
        return read_numbers(form, argument)
    codes, names = read_labels(form, argument)
    return Coded(codes, [] if names is None else names.tolist())


def observe(values: Any, argument: str, from_text: bool) -> Evidence:
    form = numbers_or_coded(values, argument)
    if not isinstance(form, Coded):
        return observe_numbers(form)
    present = _core.distinct_labels(form.codes).tolist()
    return observe_labels(map(form.names.__getitem__, present), from_text)
