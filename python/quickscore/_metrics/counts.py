"""Counts true against predicted labels, whatever form they come in."""

from typing import Any, Protocol

import numpy as np

from .. import _core
from .._errors import BadValueError, InputError, InputTypeError
from .._input.classes import indicator_classes
from .._input.containers import is_sparse
from .._input.forms import is_one_column
from .._input.labels import positions, read_label_list, read_label_pair, read_labels
from .._input.numbers import read_weights, require_some_weight, total_weight
from .._types import Array, ArrayLike, Values

# True positives, false positives and false negatives.
Outcomes = tuple[Values, Values, Values]


class Counts(Protocol):
    """The summary of rows that have one label each."""

    def __len__(self) -> int: ...
    def labels(self) -> Array: ...
    def right_and_wrong(self) -> tuple[Values, Values]: ...
    def of_class(self, label: object, /) -> Outcomes | None: ...
    def by_class(self) -> Outcomes: ...
    def matrix(self, order: list[int] | None = None, whole: bool = False, /) -> Array: ...


class NamedCounts:
    """Counts of codes that stand for other labels."""

    def __init__(self, counts: _core.LabelCounts, names: Array) -> None:
        self.counts, self.names = counts, names
        self.right_and_wrong, self.by_class, self.matrix = (
            counts.right_and_wrong,
            counts.by_class,
            counts.matrix,
        )

    def __len__(self) -> int:
        return len(self.counts)

    def labels(self) -> Array:
        return self.names[self.counts.labels()]

    def of_class(self, label: object, /) -> Outcomes | None:
        return self.counts.of_class(positions(self.names, [label])[0])


class MatrixCounts:
    """Counts held as a confusion matrix, which may have a further axis, such as thresholds.

    A metric function takes one in place of `y_pred`, and then scores along that whole axis at once.
    """

    def __init__(self, labels: Array, matrix: Array) -> None:
        self._labels, self._matrix = labels, matrix

    def __len__(self) -> int:
        return len(self._labels)

    def labels(self) -> Array:
        return self._labels

    def matrix(self, order: list[int] | None = None, whole: bool = False, /) -> Array:
        matrix = self._matrix
        if order is not None:
            # Position -1 finds the zeros added at the end.
            padded = np.pad(matrix, [(0, 1), (0, 1), *[(0, 0)] * (matrix.ndim - 2)])
            matrix = padded[np.ix_(order, order)]
        return matrix.astype(np.int64) if whole else matrix

    def right_and_wrong(self) -> tuple[Values, Values]:
        tp, _, fn = self.by_class()
        return tp.sum(0), fn.sum(0)

    def of_class(self, label: object, /) -> Outcomes | None:
        index = positions(self._labels, [label])[0]
        return None if index < 0 else self._outcomes(index)

    def by_class(self) -> Outcomes:
        tp, fp, fn = zip(*map(self._outcomes, range(len(self))), strict=True)
        return np.stack(tp), np.stack(fp), np.stack(fn)

    def _outcomes(self, index: int) -> Outcomes:
        others = np.arange(len(self)) != index
        return (
            self._matrix[index, index],
            self._matrix[others, index].sum(0),
            self._matrix[index, others].sum(0),
        )


class MergedCounts(MatrixCounts):
    """Counts added up over partitions, with a matrix only if the metric needs one."""

    def __init__(self, labels: Array, outcomes: Array, matrix: Any) -> None:
        super().__init__(labels, matrix)
        self.outcomes = outcomes

    @classmethod
    def merged(cls, parts: list[MergedCounts]) -> MergedCounts:
        labels = np.unique(np.concatenate([part.labels() for part in parts]))
        outcomes = np.zeros((3, len(labels)))
        matrix = None if parts[0]._matrix is None else np.zeros((len(labels), len(labels)))
        for part in parts:
            index = np.searchsorted(labels, part.labels())
            outcomes[:, index] += part.outcomes
            if matrix is not None:
                matrix[index[:, None], index] += part.matrix()
        return cls(labels, outcomes, matrix)

    def right_and_wrong(self) -> tuple[Values, Values]:
        return float(self.outcomes[0].sum()), float(self.outcomes[2].sum())

    def by_class(self) -> Outcomes:
        return self.outcomes[0], self.outcomes[1], self.outcomes[2]

    def _outcomes(self, index: int) -> Outcomes:
        tp, fp, fn = self.outcomes[:, index].tolist()
        return tp, fp, fn


class Multilabel:
    """Two indicator matrices of one shape, to be counted by label or by row."""

    def __init__(self, y_true: ArrayLike, y_pred: ArrayLike, weights: Any) -> None:
        self.sides = {"y_true": y_true, "y_pred": y_pred}
        for argument, side in self.sides.items():
            if is_sparse(side) and is_one_column(side):
                raise InputTypeError(
                    argument, "is a sparse column, but only multilabel matrices may be sparse"
                )
        if y_true.shape != y_pred.shape:
            problem = (
                f"has the shape {y_pred.shape}, but {{y_true}} is a multilabel matrix of "
                f"{y_true.shape}"
            )
            raise InputError(
                "y_pred", problem if y_true.shape[1:] else "is a matrix, but {y_true} is one column"
            )
        self.rows, self.width = y_true.shape
        if self.rows == 0:
            raise InputError("y_true", "is empty")
        self.weights, self.weight = weights, total_weight(weights, self.rows)

    def labels(self) -> Array:
        return np.arange(self.width)

    def by_label(self, labels: ArrayLike | None = None) -> Outcomes:
        tp, fp, fn = self._count(self.sides, by_row=False)
        columns = slice(None) if labels is None else self.columns(labels)
        return tp[columns], fp[columns], fn[columns]

    def by_row(self, labels: ArrayLike | None = None) -> Outcomes:
        if labels is None:
            return self._count(self.sides, by_row=True)
        self.by_label()  # which checks the columns that are left out, too
        return self._count(self.sides, by_row=True, columns=self.columns(labels))

    def columns(self, labels: ArrayLike) -> Array:
        columns = positions(self.labels(), read_label_list(labels))
        if (columns < 0).any():
            raise InputError("labels", f"must be column numbers, from 0 to {self.width - 1}")
        return columns

    def _count(self, sides: dict[str, Any], by_row: bool, columns: Array | None = None) -> Outcomes:
        sparse = next(filter(is_sparse, sides.values()), None)
        arguments: list[tuple[Any, ...]] = []
        for argument, side in sides.items():
            if sparse is None:
                classes = indicator_classes(side, argument)
                arguments.append((side if columns is None else side[:, columns], *classes))
            else:
                if not is_sparse(side):
                    side = type(sparse)(self._present(side, argument))
                side = side.tocsr()
                side = _marks(side if columns is None else side[:, columns], argument)
                arguments.append((side.indptr, side.indices))
        shape = self.rows, self.width if columns is None else len(columns)
        try:
            return _core.count_indicators(arguments[0], arguments[1], shape, self.weights, by_row)
        except BadValueError as error:
            if error.cause == "stray label":
                error.rule = MULTILABEL_RULE
            raise

    def _present(self, dense: Array, argument: str) -> Array:
        """Where a dense matrix marks a label, once its values have been checked."""
        nothing = np.broadcast_to(False, dense.shape)
        self._count({"y_true": nothing, "y_pred": nothing, argument: dense}, by_row=False)
        return np.equal(dense, indicator_classes(dense, argument)[1])


MULTILABEL_RULE = "a multilabel matrix holds just two values, such as 0 and 1"


def _marks(matrix: Any, argument: str) -> Any:
    """A CSR matrix with sorted, distinct entries that all mark a label."""
    if not matrix.has_canonical_format or np.count_nonzero(matrix.data) < matrix.nnz:
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    marks = matrix.data[: matrix.nnz]
    is_whole = len(marks) == 0 or (marks.dtype.kind != "c" and float(marks[0]).is_integer())
    if not is_whole or (marks != marks[:1]).any():
        entry = int((marks != marks[0]).argmax()) if is_whole else 0
        row = int(np.searchsorted(matrix.indptr, entry, "right")) - 1
        error = BadValueError(argument, row, marks[entry].item(), "stray label")
        error.rule = MULTILABEL_RULE
        raise error
    return matrix


def count_matches(y_true: ArrayLike, y_pred: ArrayLike) -> tuple[float, float] | None:
    """How many rows are right and wrong, if that can be found without telling classes apart."""
    if not type(y_true) is type(y_pred) is np.ndarray:
        return None
    try:
        right = _core.count_matches(y_true, y_pred)
    except TypeError, InputError:
        return None
    return None if right is None else (float(right), float(len(y_true) - right))


def count(
    y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike | None, with_matrix: bool = False
) -> Counts | Multilabel:
    if type(y_true) is type(y_pred) is np.ndarray:
        try:
            if sample_weight is None:
                return _core.count_labels(y_true, y_pred, None, with_matrix)
            if type(sample_weight) is np.ndarray:
                return _count_codes(y_true, y_pred, sample_weight, with_matrix)
        except TypeError, InputError:
            pass  # The code below converts what it can, and explains the rest.
    if isinstance(y_pred, MatrixCounts | Multilabel):
        return y_pred
    weights = read_weights(sample_weight)
    if is_sparse(y_true) or is_sparse(y_pred):
        sides = {"y_true": y_true, "y_pred": y_pred}.items()
        y_true, y_pred = (
            side if is_sparse(side) else read_labels(side, name).codes for name, side in sides
        )
        return Multilabel(y_true, y_pred, weights)
    truth, predicted = read_label_pair(y_true, y_pred)
    if truth.is_matrix or predicted.is_matrix:
        return Multilabel(truth.codes, predicted.codes, weights)
    counts = _count_codes(truth.codes, predicted.codes, weights, with_matrix)
    return counts if truth.names is None else NamedCounts(counts, truth.names)


def _count_codes(truth: Any, predicted: Any, weights: Any, with_matrix: bool) -> _core.LabelCounts:
    counts = _core.count_labels(truth, predicted, weights, with_matrix)
    if weights is not None and counts.right_and_wrong() == (0, 0):
        require_some_weight(weights)
    return counts


def count_classes(
    y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike | None, with_matrix: bool = False
) -> Counts:
    """As `count`, for a metric that has no multilabel form."""
    for argument, side in ("y_true", y_true), ("y_pred", y_pred):
        if is_sparse(side):
            read_labels(side, argument)
    counts = count(y_true, y_pred, sample_weight, with_matrix)
    if isinstance(counts, Multilabel):
        raise InputError("y_true", "is a multilabel matrix, but this metric takes one label a row")
    return counts


# A square matrix of this many classes takes 8 MB.
MANY_CLASSES = 1024


def count_pairs(
    y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike | None, labels: ArrayLike | None
) -> Counts:
    """Counts with a matrix. Of many classes, those not in `labels` are pooled to keep it small."""
    if labels is None or isinstance(y_pred, MatrixCounts):
        return count_classes(y_true, y_pred, sample_weight, with_matrix=True)
    counts = count_classes(y_true, y_pred, sample_weight)
    if len(counts) <= MANY_CLASSES:
        return count_classes(y_true, y_pred, sample_weight, with_matrix=True)
    known = counts.labels()
    codes = counts.counts.labels() if isinstance(counts, NamedCounts) else known
    index = positions(known, read_label_list(labels, known))
    is_listed = np.isin(np.arange(len(known)), index)
    truth, predicted = read_label_pair(y_true, y_pred)
    sides = (np.asarray(side.codes, np.int64) for side in (truth, predicted))
    pool = codes[is_listed.argmin()]
    first, second = (np.where(np.isin(side, codes[is_listed]), side, pool) for side in sides)
    pooled = _core.count_labels(first, second, read_weights(sample_weight), True)
    return pooled if truth.names is None else NamedCounts(pooled, truth.names)


def of_labels(counts: Counts | Multilabel, labels: ArrayLike | None) -> Outcomes:
    """The outcomes of each listed label, or of each that occurs."""
    if isinstance(counts, Multilabel):
        return counts.by_label(labels)
    if labels is None:
        return counts.by_class()
    known = counts.labels()
    index = positions(known, read_label_list(labels, known))
    tp, fp, fn = ((part[index].T * (index >= 0)).T for part in counts.by_class())
    return tp, fp, fn
