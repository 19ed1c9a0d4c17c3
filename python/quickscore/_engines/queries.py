"""The relevances and scores of a batch of queries, as the engine reads them."""

import re
from typing import Any

import numpy as np

from .._errors import BadValueError, InputError
from .._input.forms import Coded, is_one_column
from .._meaning.spelling import yes_or_no
from .._sources.batch import Batch
from .columns import numbers_or_coded, read_score_columns

ONE_COLUMN = "must be one column, with a row for each item of query="


def read_ranked(batch: Batch) -> tuple[Any, Any]:
    """The relevances and the scores."""
    for role in "y_true", "y_score":
        if (role, None) not in batch.columns:
            raise InputError(role, ONE_COLUMN)
    truth = numbers_or_coded(batch.one("y_true"), "y_true")
    if not is_one_column(scores := read_score_columns(batch)):
        raise InputError("y_score", ONE_COLUMN)
    return _as_relevance(truth) if isinstance(truth, Coded) else truth, scores


def _as_relevance(labels: Coded) -> Any:
    """Converts words such as "yes", and numbers that are text, to relevances."""

    def relevance(label: Any) -> float:
        if isinstance(label, str) and not re.fullmatch(r"[-+]?[0-9]+(\.[0-9]+)?", label):
            label = yes_or_no(label)
        return np.nan if label is None else float(label)

    codes = np.asarray(labels.codes)
    numbers = np.array(list(map(relevance, labels.names)))[codes]
    if (is_bad := np.isnan(numbers)).any():
        row = int(is_bad.argmax())
        label = labels.names[codes[row]]
        rule = "missing" if label is None else "a relevance of 0 or more"
        raise BadValueError("y_true", row, label, rule)
    return numbers
