"""Works out which label is the positive class, and which label each column of scores is for."""

from typing import Any

import numpy as np

from .. import _core
from .._errors import BadValueError, InputError, show, show_some
from .._types import Array, ArrayLike, Classes
from .labels import Labels, positions, present_labels, read_label_list

FOR_EACH_CLASS = "more than two classes need a column of scores for each"


def default_classes(truth: Labels) -> Classes | None:
    """1 against 0 or -1, if the first labels met allow it. The kernel finds any third."""
    low, high = _core.two_labels(truth.codes)
    if truth.names is not None or (low, high) not in ((0, 1), (-1, 1), (0, 0), (-1, -1), (1, 1)):
        return None
    return low, 1


def named_classes(truth: Labels, pos_label: object) -> Classes:
    """`pos_label` against the one other label. It may be absent only if there is just one."""
    low, high = _core.two_labels(truth.codes)
    positive = truth.code_of(pos_label)
    if positive in (low, high):
        return low + high - positive, positive
    if low != high:
        raise not_a_label(pos_label, present_labels(truth))
    return low, low ^ 1


def curve_classes(truth: Labels, pos_label: object) -> Classes:
    """With `pos_label`, that label against all others; without, 1 against 0 or -1."""
    if pos_label is None:
        if classes := default_classes(truth):
            return classes
        raise needs_pos_label(truth)
    positive = truth.code_of(pos_label)
    # Fractions would pass for other labels, so floats get a pass of their own.
    if positive is None or truth.codes.dtype.kind == "f":
        present = _core.distinct_labels(truth.codes).tolist()
        if positive is None:
            positive = min(set(range(len(present) + 1)).difference(present))
    return None, positive


def not_a_label(pos_label: object, present: Array | list[Any]) -> InputError:
    return InputError("pos_label", f"is {show(pos_label)}, but the labels are {show_some(present)}")


def needs_pos_label(truth: Labels) -> InputError:
    found = show_some(present_labels(truth))
    return InputError("y_true", f"has the labels {found}: say which is positive with pos_label")


class two_classes_only:
    """Rewords a kernel's complaint of a stray label, for a metric that takes just two."""

    def __init__(self, truth: Labels, advice: str) -> None:
        self.truth, self.advice = truth, advice

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, BadValueError) and error.cause == "stray label":
            raise third_label(self.truth, self.advice) from None


def third_label(truth: Labels, advice: str) -> BadValueError:
    found = present_labels(truth)
    codes = np.asarray(truth.codes).reshape(-1)
    others = codes != codes[0]
    row = int((others & (codes != codes[others.argmax()])).argmax())
    label = truth.named([int(codes[row])]).tolist()[0]
    error = BadValueError("y_true", row, label, "stray label")
    error.rule = f"that is a third class ({show_some(found)}); {advice}"
    return error


def indicator_classes(matrix: Any, argument: str) -> tuple[int, int]:
    """What marks absence and presence in a multilabel matrix, whose kernel finds any third
    value."""
    try:
        low, high = _core.two_labels(matrix.ravel(order="K"))
    except InputError as error:
        error.argument = argument
        if not isinstance(error, BadValueError):
            raise
        # The kernel will meet the same value, and knows its row.
        return 0, 1
    if low == high:
        return (low, 1) if low in (0, -1) else (0, high)
    return (0, low) if high == 0 else (low, high)


def column_classes(
    truth: Labels, labels: ArrayLike | None, columns: int
) -> tuple[Labels, Array, bool]:
    """Matches columns of scores to labels, which they follow in sorted order.

    Returns the truth, the code for each column, and whether `labels` was given in that order.
    """
    codes = _core.distinct_labels(truth.codes)
    if labels is None:
        if len(codes) != columns:
            problem = f"has scores for {columns} classes, but {{y_true}} has {len(codes)}"
            raise InputError(
                "y_pred", f"{problem} ({show_some(truth.named(codes))}): list them all in labels"
            )
        return truth, codes, True

    present = truth.named(codes)
    listed = read_label_list(labels, present)
    ordered = sorted(set(listed))
    if len(ordered) != columns:
        raise InputError(
            "y_pred", f"has scores for {columns} classes, but labels has {len(ordered)}"
        )
    names = np.array(ordered, object)
    found = positions(names, present.tolist())
    if (found < 0).any():
        row = int(np.isin(truth.codes, codes[found < 0]).argmax())
        label = truth.named([int(np.asarray(truth.codes).flat[row])]).tolist()[0]
        error = BadValueError("y_true", row, label, "stray label")
        error.rule = "it is not in labels"
        raise error
    if truth.names is None:
        whole = [truth.code_of(label) for label in ordered]
        if None in whole:
            raise InputError("labels", "must hold whole numbers or text")
        return truth, np.array(whole, np.int64), listed == ordered
    table = positions(names, truth.names.tolist()).astype(np.int32)
    return Labels(_core.recode(truth.codes, table), names), np.arange(columns), listed == ordered
