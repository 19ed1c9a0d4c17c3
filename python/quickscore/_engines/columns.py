"""A batch's columns, in the forms that the engine reads. The engine checks their values."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from .. import _core
from .._errors import BadValueError, InputError, show_some
from .._input.containers import is_frame, unwrap
from .._input.forms import Coded, first_present, require_one_column
from .._input.grades import Grades, grades_of, ranks_of
from .._input.labels import PLAIN, read_labels
from .._input.numbers import read_numbers, read_scores
from .._meaning.classes import Columns, columns_of_dict, columns_of_matrix, positions, without_label
from .._meaning.options import Options
from .._meaning.scores import SUM_RULE
from .._meaning.task import as_amounts
from .._sources.batch import Batch, argument_name
from .._sources.keys import Keys
from .._sources.tables import table_names
from .plan import Plan

# Finds the true labels of all rows, and may stop once it has so many.
LabelFinder = Callable[[int], Collection[Any]]
ORDER_GRADES = (
    "Cast the column if it holds numbers as text. "
    "If these are grades, give their order from the lowest score up, as "
    "pandas.Categorical(values, grades, ordered=True) and polars.Enum(grades) do"
)


def numbers_or_coded(values: Any, argument: str) -> Any:
    """`y_true` or `y_pred`, before it is known whether they hold labels or amounts."""
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.char in PLAIN:
        return values
    form = unwrap(values, argument)
    if isinstance(form, Coded):
        return form
    require_one_column(form, argument)
    kind = form.dtype.kind
    is_text = kind == "O" and isinstance(first_present(np.asarray(form).flat), str | bytes)
    return as_labels(form, argument) if is_text or kind in "UTS" else read_numbers(form, argument)


def as_labels(form: Any, argument: str) -> Any:
    if isinstance(form, Coded) or form.dtype.char in PLAIN:
        return form
    codes, names = read_labels(form, argument)
    return codes if names is None else Coded(codes, names.tolist())


def as_numbers(form: Any, argument: str, from_text: bool = False) -> Any:
    if from_text and isinstance(form, Coded):
        return as_amounts(form, argument)
    return require_one_column(read_numbers(form, argument), argument)


def read_weights(batch: Batch) -> Any:
    values = batch.columns.get(("sample_weight", None))
    return None if values is None else as_numbers(values, "sample_weight")


def as_keys(keys: Keys) -> Any:
    return keys.codes if keys.levels is None else (keys.codes, keys.levels)


def labels_in(values: Any, argument: str = "y_true") -> list[Any]:
    """The distinct labels of a column."""
    form = as_labels(numbers_or_coded(values, argument), argument)
    if not isinstance(form, Coded):
        return _core.distinct_labels(form).tolist()  # type: ignore[no-any-return]
    present = (form.names[code] for code in _core.distinct_labels(form.codes).tolist() if code >= 0)
    return [label for label in present if label is not None]


def read_grades(batch: Batch) -> Grades | None:
    """The categories of the scores, if they are one column of grades."""
    values = batch.columns.get(("y_score", None))
    return None if values is None or type(values) is np.ndarray else grades_of(values, "y_score")


def read_score_columns(batch: Batch) -> Any:
    """A vector or a matrix, or a dict of vectors by class."""
    if grades := read_grades(batch):
        return ranks_of(batch.one("y_score"), grades, "y_score")
    found = {}
    for slot, values in batch.columns.items():
        if slot[0] == "y_score":
            try:
                found[slot[1]] = scores = read_scores(values)
            except InputError as error:
                error.argument = argument_name(slot)
                if (
                    isinstance(error, BadValueError)
                    and type(error.value) is str
                    and slot[1] is None
                ):
                    error.rule = f"it is not a number. {ORDER_GRADES}"
                raise
            if slot[1] is not None or scores.ndim > 2:
                require_one_column(scores, argument_name(slot))
    return found.get(None, found)


def classes_of_columns(
    batch: Batch,
    scores: Any,
    options: Options,
    earlier: Plan | None,
    find_labels: LabelFinder | None,
) -> Columns | None:
    """The class of each of this batch's columns of scores, if there are several."""
    found, listed = None, options.labels
    if isinstance(scores, dict):
        found = columns_of_dict(list(scores), listed)
    elif scores.ndim == 2 and (width := scores.shape[1]) != 1:
        given = batch.one("y_score")
        names = table_names(given) if is_frame(given) else None
        known = earlier.columns if earlier and names and not earlier.assumed_columns else None

        def labels() -> Collection[Any]:
            if known:
                return known
            if find_labels:
                met = find_labels(width + (options.ignore is not None))
            else:
                met = labels_in(batch.one("y_true")) if names or not earlier else ()
            return without_label(met, options.ignore)

        found = columns_of_matrix(width, names, listed, labels, bool(known or find_labels))
    elif listed is not None and len(listed) != 2:
        raise InputError("labels", "must list two classes, as there is one column of scores")
    if earlier is not None and set(found.labels if found else ()) != set(earlier.columns or ()):
        now = f"for the classes {show_some(list(found.labels))}" if found else "one column"
        raise InputError("y_score", f"is now {now}, unlike before")
    return found


def in_class_order(scores: Any, found: Columns, plan: Plan) -> tuple[Any, list[int] | None]:
    """A list of vectors of one dtype, or else a matrix and the column of each class."""
    classes = plan.columns or ()
    if not isinstance(scores, dict):
        return scores, None if found.labels == classes else positions(classes, found.labels)
    dtype = np.result_type(*{column.dtype for column in scores.values()})
    columns = map(scores.__getitem__, classes)
    return [own if own.dtype == dtype else np.asarray(own, dtype) for own in columns], None


def explain(error: InputError, scores: Any, plan: Plan) -> InputError:
    """Makes the engine's errors about several columns of scores say which, and what to do."""
    if isinstance(error, BadValueError) and error.cause == "bad sum":
        error.rule = SUM_RULE
    elif isinstance(error, BadValueError) and error.argument == "y_score" and type(scores) is list:
        is_finite = [np.isfinite(np.asarray(column)[error.row]).all() for column in scores]
        if plan.columns and not all(is_finite):
            error.argument = argument_name(("y_score", plan.columns[is_finite.index(False)]))
    return error
