"""The table of precision, recall and F1 for each class."""

from numbers import Integral
from typing import Any

import numpy as np

from .._errors import InputError, warn
from .._input.containers import unwrap
from .._input.forms import Coded
from .._input.labels import read_label_list
from .._types import ArrayLike, Average, ZeroDivision
from .counts import Counts, Multilabel, count
from .parameters import checked, number
from .precision_recall import F1, PRECISION, RECALL, score, select, support

COLUMNS = ("precision", "recall", "f1-score", "support")
Row = tuple[Any, ...]


@checked(digits=number(lambda value: value >= 0, "a whole number from 0", Integral))
def classification_report(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    target_names: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """Precision, recall, F1 and the number of true rows for each class, with their averages.

    The result is text, or with `output_dict` a dict. `target_names` replaces the labels shown.

    >>> classification_report(["a", "a", "b"], ["a", "b", "b"], output_dict=True)["b"]
    {'precision': 0.5, 'recall': 1.0, 'f1-score': 0.6666666666666666, 'support': 1.0}
    """
    counts = count(y_true, y_pred, sample_weight)
    listed = _found_labels(counts, y_true, y_pred) if labels is None else read_label_list(labels)
    names = listed if target_names is None else read_label_list(target_names)
    if len(names) != len(listed):
        problem = f"has {len(names)} names for {len(listed)} labels"
        if labels is None:
            raise InputError("target_names", f"{problem}: pass labels to say which they are for")
        warn(f"target_names {problem}.")

    def scores(average: Average) -> list[Any]:
        outcomes = (
            by_class
            if average in (None, "macro", "weighted")
            else select(counts, labels, None, average)
        )
        return [
            score(ratio, outcomes, counts, labels, average, zero_division)
            for ratio in (PRECISION, RECALL, F1)
        ]

    by_class = select(counts, labels, None, None)
    supports = support(by_class, sample_weight)
    columns = (column.tolist() for column in (*scores(None), supports))
    classes = list(zip(map(str, names), *columns, strict=False))
    multilabel = isinstance(counts, Multilabel)
    complete = not multilabel and (labels is None or set(listed) >= set(counts.labels().tolist()))
    averages: list[Average] = ["micro", "macro", "weighted"]
    total = supports.sum().item()
    totals = [
        (
            "accuracy" if average == "micro" and complete else f"{average} avg",
            *scores(average),
            total,
        )
        for average in ([*averages, "samples"] if multilabel else averages)
    ]
    return _as_dict(classes, totals) if output_dict else _as_text(classes, totals, digits)


def _found_labels(counts: Counts | Multilabel, y_true: ArrayLike, y_pred: ArrayLike) -> list[Any]:
    """The labels as the data spells them: True or 1.0, rather than 1."""
    labels = counts.labels()
    if not isinstance(counts, Multilabel) and labels.dtype != object:
        tp, _, fn = counts.by_class()
        sides = [
            unwrap(side, "")
            for side in ([y_true] if (tp + fn).all() or y_pred is counts else [y_true, y_pred])
        ]
        labels = labels.astype(
            np.result_type(*(side.dtype for side in sides if not isinstance(side, Coded)))
        )
    return list(labels)


def _as_dict(classes: list[Row], totals: list[Row]) -> dict[str, Any]:
    report: dict[str, Any] = {
        name: dict(zip(COLUMNS, map(float, values), strict=True))
        for name, *values in classes + totals
    }
    if totals[0][0] == "accuracy":
        report["accuracy"] = totals[0][1]
    return report


def _as_text(classes: list[Row], totals: list[Row], digits: int) -> str:
    width = max(digits, *(len(row[0]) for row in classes + totals))

    def line(name: str, *cells: object) -> str:
        return f"{name:>{width}} " + "".join(f" {cell:>9}" for cell in cells) + "\n"

    def figures(row: Row, blank: int = 0) -> str:
        name, *ratios, rows = row
        return line(name, *[""] * blank, *(f"{ratio:.{digits}f}" for ratio in ratios[blank:]), rows)

    body = "".join(map(figures, classes))
    foot = "".join(figures(row, 2 if row[0] == "accuracy" else 0) for row in totals)
    return "\n".join([line("", *COLUMNS), body, foot])
