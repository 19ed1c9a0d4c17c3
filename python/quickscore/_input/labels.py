"""Reads class labels.

The kernels take whole numbers. Other labels become codes that rise with the labels they stand for,
beside an array of `names`. Where `names` is None, each code is the label itself.
"""

from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._errors import BadValueError, InputError, show_some
from .._types import Array, ArrayLike
from .containers import unwrap
from .forms import Coded, encode_fixed_width, encode_strings, holds_bytes, is_missing, is_one_column
from .numbers import READABLE, read_numbers

# Unsigned 64-bit labels may be too large for the kernels.
PLAIN = READABLE - {np.dtype(np.uint64).char, "Q"}


class Labels(NamedTuple):
    codes: Any
    names: Array | None

    @property
    def is_matrix(self) -> bool:
        return bool(self.codes.ndim == 2 and self.codes.shape[1] > 1)

    def named(self, codes: Any) -> Array:
        """The labels that some codes stand for."""
        return np.asarray(codes) if self.names is None else self.names[np.asarray(codes)]

    def code_of(self, label: object) -> int | None:
        """The code that a label would have, if it can have one."""
        if self.names is not None:
            position = int(positions(self.names, [label])[0])
            return position if position >= 0 else None
        if isinstance(label, str) or not -(2**63) <= label < 2**63:  # type: ignore[operator]
            return None
        code = int(label)  # type: ignore[call-overload]
        return code if code == label else None


def read_labels(values: ArrayLike, argument: str = "y_true") -> Labels:
    if type(values) is np.ndarray and values.dtype.char in PLAIN:
        return Labels(values, None)
    form = _numbers_or_coded(values, argument)
    return _in_order({argument: form})[0] if isinstance(form, Coded) else Labels(form, None)


def read_label_pair(y_true: ArrayLike, y_pred: ArrayLike) -> list[Labels]:
    """Both arguments, with the same names."""
    forms = {
        "y_true": _numbers_or_coded(y_true, "y_true"),
        "y_pred": _numbers_or_coded(y_pred, "y_pred"),
    }
    if not any(isinstance(form, Coded) for form in forms.values()):
        return [Labels(form, None) for form in forms.values()]
    for argument, form in forms.items():
        if not isinstance(form, Coded):
            forms[argument] = _code_numbers(form, argument)
    texts = [_is_text(form) for form in forms.values()]
    if texts[0] != texts[1] and all(form.names for form in forms.values()):
        kinds = ["text" if is_text else "numbers" for is_text in texts]
        raise InputError("y_pred", f"holds {kinds[1]}, but {{y_true}} holds {kinds[0]}")
    return _in_order(forms)


def _is_text(form: Coded) -> bool:
    return isinstance(next((name for name in form.names if name is not None), None), str)


def _numbers_or_coded(values: ArrayLike, argument: str) -> Any:
    form = unwrap(values, argument)
    if isinstance(form, Coded):
        return form
    kind = form.dtype.kind
    if kind == "S":
        raise holds_bytes(argument)
    if kind in "UT" or (kind == "O" and is_one_column(form)):
        return _code_text(np.asarray(form), argument)
    numbers = read_numbers(form, argument)
    is_wide = (
        numbers.dtype.char not in PLAIN and is_one_column(numbers) and numbers.shape[:1] > (0,)
    )
    if is_wide and _core.sum_term("largest_error", 0.0, numbers, 0.0, None)[0] >= 2**63:
        return _code_numbers(numbers, argument)
    return numbers


def _code_text(array: Array, argument: str) -> Coded:
    if array.ndim == 0 or not is_one_column(array):
        raise InputError(argument, f"holds text, so it must be one column, not {array.shape}")
    array = array.reshape(-1)
    if array.dtype.kind == "U":
        return encode_fixed_width(array)
    items = array.tolist()
    if items and not isinstance(items[0], str):
        if isinstance(items[0], bytes):
            raise holds_bytes(argument)
        for row, item in enumerate(items):
            if is_missing(item):
                raise BadValueError(argument, row, item, "missing")
        problem = "holds Python objects that are not all text: convert it to numbers or to text"
        raise InputError(argument, problem)
    return encode_strings(items, argument)


def _code_numbers(numbers: Any, argument: str) -> Coded:
    if not is_one_column(numbers):
        raise InputError(argument, f"must be one column of labels, not {numbers.shape}")
    array = np.asarray(numbers).reshape(-1)
    if array.dtype.kind == "f" and len(array):
        try:
            _core.distinct_labels(array)
        except InputError as error:
            error.argument = argument
            raise
    names, codes = np.unique(array, return_inverse=True)
    return Coded(codes, names.tolist())


def _in_order(forms: dict[str, Coded]) -> list[Labels]:
    names = sorted({name for form in forms.values() for name in form.names} - {None})
    code_of = {name: code for code, name in enumerate(names)}
    array = np.array(names, object)
    found = []
    for argument, (codes, own_names) in forms.items():
        table = [code_of.get(name, -1) for name in own_names]
        if table != list(range(len(table))):
            try:
                codes = _core.recode(codes, np.array(table, np.int32))
            except BadValueError as error:
                raise BadValueError(argument, error.row, None, "missing") from None
        found.append(Labels(codes, array))
    return found


def read_label_list(labels: ArrayLike, known: Array | None = None) -> list[Any]:
    """The `labels` option. It must be of the same kind as the labels `known` from the data."""
    form = unwrap(labels, "labels")
    if isinstance(form, Coded):
        listed = [form.names[code] for code in np.asarray(form.codes)]
    else:
        listed = np.asarray(form).reshape(-1).tolist()
    for row, label in enumerate(listed):
        if is_missing(label):
            raise BadValueError("labels", row, label, "missing")
        if known is not None and isinstance(label, str) != isinstance(known[0], str):
            raise InputError(
                "labels", f"has {label!r}, but the data's labels are {show_some(known)}"
            )
    return listed


def positions(known: Array, wanted: list[Any]) -> Array:
    """Where each wanted label stands among those known, or -1."""
    position = {label: index for index, label in enumerate(known.tolist())}
    return np.array([position.get(label, -1) for label in wanted], np.intp)


def present_labels(truth: Labels) -> Array:
    """The labels that occur, in rising order."""
    return truth.named(_core.distinct_labels(truth.codes))
