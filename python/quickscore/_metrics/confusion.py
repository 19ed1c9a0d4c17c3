"""Confusion matrices, and the metrics that read one as a whole."""

import math
from typing import Any, Literal

import numpy as np

from .. import _core
from .._errors import InputError, show_some, warn, warn_undefined
from .._formulas import divide, plain
from .._input.labels import positions, present_labels, read_label_list, read_labels
from .._input.numbers import read_weights, refuse_zero_total
from .._types import Array, ArrayLike, Values
from .counts import Counts, Multilabel, count, count_classes, count_matches, count_pairs, of_labels
from .parameters import NAN, Rule, checked, instance, number, one_of


def _right_and_wrong(
    y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike | None
) -> tuple[Values, Values]:
    if sample_weight is None and (found := count_matches(y_true, y_pred)):
        return found
    counts = count(y_true, y_pred, sample_weight)
    if isinstance(counts, Multilabel):
        _, fp, fn = counts.by_row()
        counts = count_classes(np.broadcast_to(False, counts.rows), fp + fn > 0, sample_weight)
    return counts.right_and_wrong()


def _share(part: Values, rest: Values, sample_weight: ArrayLike | None) -> float:
    total = part + rest
    if sample_weight is not None and not np.all(total):
        refuse_zero_total(read_weights(sample_weight))
    return part / total  # type: ignore[no-any-return]


@checked()
def accuracy_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The share of rows predicted correctly, or with `normalize=False` their number.

    A multilabel row is correct only if all of its labels are.

    >>> accuracy_score([1, 0, 1, 1], [1, 0, 0, 1])
    0.75
    """
    right, wrong = _right_and_wrong(y_true, y_pred, sample_weight)
    return _share(right, wrong, sample_weight) if normalize else right


@checked()
def zero_one_loss(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The share of rows predicted wrongly, 1 - accuracy, or with `normalize=False` their number.

    >>> zero_one_loss([1, 0, 1, 1], [1, 0, 0, 1])
    0.25
    """
    right, wrong = _right_and_wrong(y_true, y_pred, sample_weight)
    return _share(wrong, right, sample_weight) if normalize else wrong


@checked()
def hamming_loss(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The share of labels predicted wrongly. Each cell of a multilabel matrix counts by itself.

    >>> hamming_loss([[1, 0], [1, 1]], [[1, 0], [0, 1]])
    0.25
    """
    counts = count(y_true, y_pred, sample_weight)
    if isinstance(counts, Multilabel):
        _, fp, fn = counts.by_label()
        wrong = float((fp + fn).sum())
        return _share(wrong, counts.weight * counts.width - wrong, sample_weight)
    right, wrong = counts.right_and_wrong()
    return _share(wrong, right, sample_weight)


def _matrix(
    counts: Counts, labels: ArrayLike | None, y_true: ArrayLike, whole: bool = False
) -> Array:
    order = None
    if labels is not None:
        known = counts.labels()
        listed = read_label_list(labels, known)
        if len(set(listed)) < len(listed):
            raise InputError("labels", "lists a label twice")
        index = positions(known, listed)
        tp, _, fn = counts.by_class()
        # A label may occur and yet have no weight.
        if not (tp + fn)[index[index >= 0]].any() and set(listed).isdisjoint(
            present_labels(read_labels(y_true)).tolist()
        ):
            raise InputError("labels", "must include a label that occurs in {y_true}")
        order = index.tolist()
    matrix = counts.matrix(order, whole)
    if len(matrix) == 1:
        _warn_of_one_class()
    return matrix


def _warn_of_one_class() -> None:
    warn(
        "Only one class is present, so the confusion matrix is 1 x 1. To add others, list them "
        "in labels."
    )


def _exact_matrix(
    y_true: ArrayLike, y_pred: ArrayLike, labels: ArrayLike | None, weights: Array
) -> Array:
    """For integer weights too large to add as floats. Past int64, the cells are Python integers."""
    weights = weights.astype(np.int64 if weights.dtype.kind == "i" else np.uint64)
    matrix: Any = 0
    for shift in 0, 16, 32, 48:
        digits = weights >> shift if shift == 48 else weights >> shift & 0xFFFF
        if digits.any():
            part = _matrix(count_pairs(y_true, y_pred, digits, labels), labels, y_true)
            matrix = matrix + (part.astype(np.int64).astype(object) << shift)
    return matrix.astype(np.int64) if np.abs(matrix).max() < 2**63 else matrix  # type: ignore[no-any-return]


@checked(normalize=one_of("true", "pred", "all", None))
def confusion_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    normalize: Literal["true", "pred", "all"] | None = None,
) -> Array:
    """Counts with a row for each true class and a column for each predicted one.

    Classes follow `labels`, or else sorted order; rows with an unlisted label are left out.
    `normalize` divides by the totals of the rows ("true"), the columns ("pred") or "all".

    >>> confusion_matrix([1, 0, 1, 1], [1, 0, 0, 1])  # [[TN, FP], [FN, TP]]
    array([[1, 0],
           [1, 2]])
    """
    weights = read_weights(sample_weight)
    whole = weights is None and normalize is None
    matrix = _matrix(count_pairs(y_true, y_pred, weights, labels), labels, y_true, whole)
    if normalize is not None:
        axis = {"true": 1, "pred": 0, "all": (0, 1)}[normalize]
        return divide(matrix, matrix.sum(axis, keepdims=True), 0.0)  # type: ignore[call-overload,no-any-return]
    if whole or weights.dtype.kind == "f":
        return matrix
    if np.abs(matrix).max() >= 2**53 and matrix.ndim == 2:
        return _exact_matrix(y_true, y_pred, labels, np.asarray(weights))
    return matrix.astype(np.int64)


@checked()
def multilabel_confusion_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    samplewise: bool = False,
) -> Array:
    """A matrix [[TN, FP], [FN, TP]] for each class against the rest, or with `samplewise` for each
    row of multilabel data.

    >>> multilabel_confusion_matrix(["a", "b", "c"], ["a", "c", "c"], labels=["c"])
    array([[[1, 1],
            [0, 1]]])
    """
    counts = count(y_true, y_pred, sample_weight)
    total: Values
    tn = None
    whole = sample_weight is None
    if not samplewise:
        tp, fp, fn = of_labels(counts, labels)
        total = counts.weight if isinstance(counts, Multilabel) else sum(counts.right_and_wrong())
        if not whole and not isinstance(counts, Multilabel):
            tn = _true_negatives(counts, labels, total)
    elif isinstance(counts, Multilabel):
        weights = np.ravel(1 if counts.weights is None else counts.weights)
        whole, weights = weights.dtype.kind != "f", weights.astype(np.float64)
        tp, fp, fn = (part * weights for part in counts.by_row(labels))
        total = weights * (counts.width if labels is None else len(counts.columns(labels)))
    else:
        raise InputError("samplewise", "needs multilabel data, but each row here has one label")
    tn = total - tp - fp - fn if tn is None else tn
    cells = np.stack([tn, fp, fn, tp], 1).reshape(len(tp), 2, 2, *tp.shape[1:])
    return cells.astype(np.int64) if whole and (np.abs(cells) < 2**53).all() else cells


def _true_negatives(counts: Counts, labels: ArrayLike | None, total: Values) -> Values:
    """Taken from the total, light classes would vanish beside a heavy one."""
    outcomes, known = counts.by_class(), counts.labels()
    if min(part.min() for part in outcomes) < 0:
        return None
    tn = _core.true_negatives(*outcomes)
    if labels is None:
        return tn
    return np.concatenate([tn, [total]])[positions(known, read_label_list(labels, known))]


@checked()
def balanced_accuracy_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    adjusted: bool = False,
) -> float:
    """The mean recall of the true classes. `adjusted` rescales it so that chance scores 0.

    >>> balanced_accuracy_score([0, 0, 0, 0, 1], [0, 0, 0, 0, 0])
    0.5
    """
    counts = count_classes(y_true, y_pred, sample_weight)
    tp, fp, fn = counts.by_class()
    in_truth = (tp + fn).reshape(len(counts), -1)[:, 0] != 0
    classes = int(np.count_nonzero(in_truth))
    if len(counts) == 1:
        _warn_of_one_class()
    if classes < len(counts):
        warn(
            "These classes never occur in y_true, so they are left out: "
            f"{show_some(counts.labels()[~in_truth])}."
        )
    score = _core.of_classes("balanced_accuracy", tp, fp, fn)
    if adjusted:
        if classes == 1:
            warn_undefined(
                "With one true class chance is already perfect, so the adjusted score is NaN."
            )
        score = divide(score * classes - 1, classes - 1.0, score * math.nan)
    return plain(score)  # type: ignore[no-any-return]


@checked()
def matthews_corrcoef(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The correlation of true and predicted class, from -1 to 1, or 0 if either is constant.

    For two classes it is (TP TN - FP FN) / sqrt((TP + FP) (TP + FN) (TN + FP) (TN + FN)).

    >>> matthews_corrcoef([1, 1, 1, 0, 0, 0], [1, 1, 0, 0, 0, 1])
    0.3333333333333333
    """
    counts = count_classes(y_true, y_pred, sample_weight)
    if len(counts) == 1:
        _warn_of_one_class()
    score = _core.of_classes("mcc", *counts.by_class())
    return plain(np.where(score == score, score, 0.0))  # type: ignore[no-any-return]


@checked(
    weights=one_of("linear", "quadratic", None),
    replace_undefined_by=number(lambda value: -1 <= value <= 1, "from -1 to 1") | NAN,
)
def cohen_kappa_score(
    y1: ArrayLike,
    y2: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    weights: Literal["linear", "quadratic"] | None = None,
    sample_weight: ArrayLike | None = None,
    replace_undefined_by: float = math.nan,
) -> float:
    """Agreement beyond chance: 1 - disagreement / disagreement expected by chance.

    `weights` charges each disagreement by the distance between the labels' positions.

    >>> cohen_kappa_score(["a", "a", "b", "b"], ["a", "b", "b", "b"])
    0.5
    """
    if labels is not None or weights is not None:
        counts = count_pairs(y1, y2, sample_weight, labels)
        power = {None: 0, "linear": 1, "quadratic": 2}[weights]
        score = _weighted_kappa(_matrix(counts, labels, y1), power)
    else:
        counts = count_classes(y1, y2, sample_weight)
        if len(counts) == 1:
            _warn_of_one_class()
        score = _core.of_classes("kappa", *counts.by_class())
    if np.count_nonzero(undefined := score != score):
        warn_undefined(
            "Kappa is undefined, since chance could not disagree here; it is set to "
            f"{replace_undefined_by}."
        )
        score = np.where(undefined, replace_undefined_by, score)
    return plain(score)  # type: ignore[no-any-return]


def _weighted_kappa(matrix: Values, power: int) -> Values:
    """Kappa where a disagreement costs the distance between the classes, to a power."""
    position = np.arange(len(matrix), dtype=np.float64)
    distance = np.abs(position[:, None] - position)
    cost = np.where(distance > 0, distance**power, 0)
    shares = np.ldexp(matrix, -np.frexp(matrix.sum((0, 1)))[1])
    actual, predicted = shares.sum(1), shares.sum(0)
    expected = (actual * np.tensordot(cost, predicted, 1)).sum(0)
    return 1 - divide(np.tensordot(cost, shares, 2) * predicted.sum(0), expected)


def _stand_ins(replace_undefined_by: float | dict[str, float]) -> tuple[float, float]:
    if not isinstance(replace_undefined_by, dict):
        return replace_undefined_by, replace_undefined_by
    rules: dict[str, Rule] = {
        "LR+": number(lambda value: value >= 1, "1 or more") | NAN,
        "LR-": number(lambda value: 0 <= value <= 1, "from 0 to 1") | NAN,
    }
    for key, rule in rules.items():
        if not rule.accepts(replace_undefined_by.get(key)):
            raise InputError(
                "replace_undefined_by", f"needs the key {key!r}, with a value of {rule.description}"
            )
    return replace_undefined_by["LR+"], replace_undefined_by["LR-"]


@checked(
    replace_undefined_by=number(lambda value: value == 1, "1") | NAN | instance(dict, "a dict")
)
def class_likelihood_ratios(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    replace_undefined_by: float | dict[str, float] = math.nan,
) -> tuple[float, float]:
    """How much a prediction multiplies the odds: LR+ = TPR / FPR, and LR- = FNR / TNR.

    `labels` is [negative, positive]. An undefined ratio becomes `replace_undefined_by`, which may
    be a dict with the keys "LR+" and "LR-".

    >>> class_likelihood_ratios([0, 0, 0, 0, 1, 1], [1, 0, 0, 0, 1, 1])
    (4.0, 0.0)
    """
    stand_ins = _stand_ins(replace_undefined_by)
    counts = count_classes(y_true, y_pred, sample_weight, with_matrix=True)
    matrix = _matrix(counts, labels, y_true)
    if len(counts) > 2 or len(matrix) != 2:
        found = show_some(counts.labels())
        raise InputError(
            "y_true", f"and y_pred have the labels {found}, but likelihood ratios need exactly two"
        )
    (tn, fp), (fn, tp) = matrix
    ratios = []
    formulas = {"LR+": "lr_positive", "LR-": "lr_negative"}
    for (name, formula), stand_in in zip(formulas.items(), stand_ins, strict=True):
        ratio = _core.of_class(formula, 0.0, tp, fp, fn, tn)
        if np.count_nonzero(undefined := ratio != ratio):
            warn_undefined(
                f"{name} is undefined, since it divides by zero here; it is set to {stand_in}."
            )
            ratio = np.where(undefined, stand_in, ratio)
        ratios.append(plain(ratio))
    return ratios[0], ratios[1]
