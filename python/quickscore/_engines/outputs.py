"""A batch whose rows have several labels or outputs, as the matrices that the engine reads."""

from typing import Any, NamedTuple

import numpy as np

from .._errors import BadValueError, InputError
from .._input.containers import is_frame, is_nested, unwrap
from .._input.forms import BFLOAT16, Coded, is_bfloat16, is_one_column, require_one_column
from .._input.numbers import read_numbers, read_scores
from .._meaning.classes import chosen_names
from .._meaning.options import Options
from .._meaning.outputs import as_indicator, names_of_outputs, order_of_columns
from .._meaning.shapes import needs_task
from .._meaning.task import Task
from .._sources.batch import Batch, argument_name
from .._sources.elements import OF_MODELS, TRUTH
from .._sources.tables import table_names
from .columns import numbers_or_coded


class Matrices(NamedTuple):
    outputs: tuple[Any, ...]
    by_role: dict[str, Any]


def read_matrices(
    batch: Batch, options: Options, task: Task | None, earlier: tuple[Any, ...] | None
) -> Matrices | None:
    """The matrix of each role, with its columns in the order of the outputs.

    It returns None if the truth has one value in each row. `earlier` has the outputs of the batches
    before, if there were any.
    """
    if task != "multilabel" and TRUTH in batch.columns:
        truth = batch.columns[TRUTH]
        if not is_nested(truth) or _width(truth) == 1:
            return None
        if _width(truth) is None and task == "regression":
            raise InputError("y_true", "must have the same number of amounts in every row")
        if _width(truth) is None:
            raise needs_task()
    if task == "classification":
        raise _not_one_class(batch, options)
    given = {role: _columns(batch, role) for role in OF_MODELS if role in batch.form()[0]}
    matrices = {role: _matrix(own, role, options, task) for role, (own, _) in given.items()}
    truth, names = matrices["y_true"], given["y_true"][1]
    if task is None and truth.dtype.kind != "f" and not earlier:
        raise needs_task()
    outputs = earlier or names_of_outputs(truth.shape[1], names, options.labels)
    for role, (_, own_names) in given.items():
        if (width := matrices[role].shape[1]) != len(outputs):
            others = "the batches before had" if role == "y_true" else "{y_true} has"
            raise InputError(role, f"has {width} columns, but {others} {len(outputs)}")
        is_renamed = options.labels is not None and own_names == names
        are_keys = (role == "y_true" or (role, None) not in batch.columns) and not is_renamed
        # Columns that go by their order follow the truth's own.
        order = order_of_columns(names or outputs, own_names, are_keys, role) or range(width)
        true_order = order_of_columns(outputs, names, options.labels is None, "y_true")
        if (order := [order[at] for at in true_order or range(width)]) != [*range(width)]:
            matrices[role] = np.asarray(matrices[role])[:, order]
    return Matrices(outputs, matrices)


def _width(truth: Any) -> int | None:
    """How many values the truth has in each row, or None unless they are lists of one length."""
    try:
        form = unwrap(truth, "y_true")
    except BadValueError as error:
        return 0 if error.cause == "missing" else None
    except InputError:
        return len(table_names(truth)) if is_frame(truth) else None
    if isinstance(form, Coded) or is_one_column(form):
        return 1
    return form.shape[-1] if form.ndim == 2 else None


def _not_one_class(batch: Batch, options: Options) -> InputError:
    if options.task is None:
        return needs_task()
    return InputError("y_true", 'has a column for each label, which takes task="multilabel"')


def _columns(batch: Batch, role: str) -> tuple[Any, list[Any] | None]:
    """A matrix, or its columns by the argument that each is; and the names that they were given."""
    if (role, None) not in batch.columns:
        parts = {slot: own for slot, own in batch.columns.items() if slot[0] == role}
        columns = {argument_name(slot): own for slot, own in parts.items()}
        return columns, [part for _, part in parts]
    values = batch.columns[role, None]
    return values, chosen_names(table_names(values)) if is_frame(values) else None  # type: ignore[return-value]


def _matrix(values: Any, role: str, options: Options, task: Task | None) -> Any:
    def numbers(column: Any, argument: str) -> Any:
        try:
            if role == "y_score":
                return read_scores(column)
            if is_nested(column):
                return read_numbers(column, argument)
            return _of_labels(numbers_or_coded(column, argument), options, task)
        except InputError as error:
            error.argument = argument
            raise

    if not isinstance(values, dict):
        if (matrix := numbers(values, role)).ndim != 2 or not matrix.shape[1]:
            raise InputError(
                role, f"must have a column for each label, not the shape {matrix.shape}"
            )
        return matrix
    columns = [np.asarray(numbers(column, argument)) for argument, column in values.items()]
    for argument, column in zip(values, columns, strict=True):
        require_one_column(column, argument)
    matrix = np.stack([column.reshape(-1) for column in columns]).T
    return matrix.view(BFLOAT16) if all(is_bfloat16(own.dtype) for own in columns) else matrix


def _of_labels(form: Any, options: Options, task: Task | None) -> Any:
    """Text such as "yes", and the cells of a text file, as numbers."""
    if not isinstance(form, Coded):
        return form
    names = form.names
    if task == "multilabel":
        names = [name if name is None else as_indicator(name, options.ignore) for name in names]
    table = np.array([np.nan if isinstance(name, str | None) else name for name in names], float)
    numbers = table[codes := np.asarray(form.codes)]
    if (is_bad := np.isnan(numbers)).any():
        row = int(is_bad.argmax())
        if (name := form.names[codes[row]]) is None:
            raise BadValueError("", row, None, "missing")
        if task is None:
            raise needs_task()
        raise BadValueError("", row, name, "0 or 1" if task == "multilabel" else "not a number")
    return numbers


def name_column(error: InputError, batch: Batch, found: Matrices) -> InputError:
    """Makes an error about a value of a matrix name its column, if that was given by itself."""
    matrix = found.by_role.get(error.argument)
    if isinstance(error, BadValueError) and matrix is not None:
        row = np.asarray(matrix)[error.row]
        is_same = np.isnan(row) if error.value != error.value else row == error.value
        if (slot := (error.argument, found.outputs[is_same.argmax()])) in batch.columns:
            error.argument = argument_name(slot)
    return error
