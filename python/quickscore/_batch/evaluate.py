"""`evaluate`: many metrics from one pass over arrays, a table, a stream or files."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Literal

from .._errors import InputError, show
from .._report.progress import Progress
from .._report.report import Report
from .._sources.batch import Batch, Slot
from .._sources.missing import without_incomplete
from .._sources.tables import Reading, can_read_again, in_memory, is_on_dask, read, slots_of
from .._types import ArrayLike, Label
from .classes import classify
from .options import DEFAULT_MEMORY, Options
from .plan import stated_task
from .state import State, batch_rows, complete
from .undo import Undo


def evaluate(
    data: Any = None,
    *,
    y_true: ArrayLike,
    y_score: ArrayLike | None = None,
    y_pred: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    by: ArrayLike | None = None,
    cluster: ArrayLike | None = None,
    metrics: Iterable[str] | None = None,
    task: Literal["classification", "regression"] | None = None,
    threshold: float | None = None,
    score_type: Literal["logit", "raw"] | None = None,
    positive_when: Literal["high", "low"] | None = None,
    pos_label: Label | None = None,
    labels: ArrayLike | None = None,
    missing: Literal["raise", "drop"] = "raise",
    confidence: float | None = None,
    resamples: int = 1000,
    seed: int = 0,
    tables: Iterable[str] = (),
    bins: int = 10,
    memory_limit: int | str = DEFAULT_MEMORY,
    spill_dir: str | os.PathLike[str] | None = None,
    progress: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
) -> Report:
    """Scores predictions with many metrics at once: exactly, and in bounded memory.

    Args:
        data: A path, glob or folder (Parquet, CSV, Arrow or .npy); a pandas, Polars, Arrow or Dask
            table; or a stream of tables. The arguments below then name its columns. Without it,
            they are arrays.
        y_true: The true labels or amounts.
        y_score: Scores for the positive class; or for each class, as a matrix or a dict by class.
        y_pred: Predicted labels or amounts.
        sample_weight: A weight of 0 or more for each row.
        by: One or several columns, for each of whose groups every metric is also reported.
        cluster: A column, such as the customer, whose rows are resampled together for intervals.
        metrics: Short names, such as "roc_auc" or "f1_macro". By default, the usual set.
        task: By default it follows from the metrics, or else from the values.
        threshold: A score above it predicts positive. By default 0.5, for scores in [0, 1].
        score_type: "logit" for scores that a sigmoid or softmax would make probabilities, or "raw"
            for scores that only rank.
        positive_when: "low" if low scores mean positive, as on a credit scorecard.
        pos_label: The positive label. By default 1, True or yes.
        labels: The class of each column of a matrix of scores. Beside `y_pred`, the classes that
            averages cover.
        missing: Whether an incomplete row is an error, or is dropped and counted.
        confidence: A level such as 0.95, to add intervals.
        resamples: How many the bootstrap draws.
        seed: For the bootstrap.
        tables: Any of "gains" and "calibration".
        bins: For those tables and for "ece".
        memory_limit: Bytes, or a size such as "512MiB". Scores beyond it go to `spill_dir`.
        spill_dir: By default, the system's temporary folder.
        progress: Whether to draw a progress bar on standard error.
        encoding: Of text files. By default UTF-8.
        separator: Of text files. By default it is found from the header.
        decimal: The decimal mark of text files. By default it is found from the numbers.

    >>> evaluate(y_true=[0, 1, 0, 1], y_score=[0.1, 0.3, 0.5, 0.9])["roc_auc"]
    0.75
    """
    options = Options.checked(locals())
    wanted = slots_of(
        data is not None,
        y_true=y_true,
        y_score=y_score,
        y_pred=y_pred,
        sample_weight=sample_weight,
        by=by,
        cluster=cluster,
    )
    reading = plan_reading(options, wanted, encoding, separator, decimal)
    with Progress(progress) as bar:
        if is_on_dask(data, wanted):
            from .._cluster.evaluate import Job
            from .._cluster.partitions import collection_partitions

            return Job(collection_partitions(data, wanted), options, reading, bar).report()
        return gather(data, wanted, [options], reading, bar)[0].report()


def plan_reading(
    options: Options,
    wanted: dict[Slot, Any],
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
) -> Reading:
    separator = {"tab": "\t", "\\t": "\t"}.get(separator, separator) if separator else None
    if separator is not None and (
        len(separator) != 1 or not separator.isascii() or separator in '"\r\n'
    ):
        raise InputError("separator", f"must be one ASCII character, not {show(separator)}")
    if decimal not in (None, ".", ","):
        raise InputError("decimal", f"must be '.' or ',', not {show(decimal)}")
    roles = frozenset(role for role, _ in wanted)
    task = stated_task(options, roles)
    return Reading(
        batch_rows(options, "by" in roles),
        None if task is None else task == "regression",
        encoding,
        separator,
        decimal,
    )


def gather(
    data: Any,
    wanted: dict[Slot, Any],
    options: list[Options],
    reading: Reading,
    bar: Progress,
    share: Callable[[Batch], Iterable[Batch]] = lambda batch: [batch],
) -> list[State]:
    """Reads the data into a state for each model's options. `share` makes a batch for each."""

    @functools.cache
    def find_labels(enough: int) -> set[Any]:
        truth = {("y_true", None): wanted["y_true", None]}
        return true_labels(read(data, truth, replace(reading)), enough)

    finder = find_labels if can_read_again(data) else None
    states = [State(own, find_labels=finder) for own in options]
    with complete(read(data, wanted, reading), options[0]) as batches:
        for batch in batches:
            for state, own in zip(states, share(batch), strict=True):
                state.add(own, Undo(), borrow=in_memory(data))
            bar.batch(batch)
    return states


def true_labels(batches: Any, enough: int) -> set[Any]:
    """Any label past the first so many will be refused when it is scored."""
    labels: set[Any] = set()
    with contextlib.closing(batches):
        for whole in batches:
            only_truth = {("y_true", None): whole.one("y_true")}
            if (batch := without_incomplete(replace(whole, columns=only_truth))).rows:
                with batch.explained():
                    labels.update(classify(batch.one("y_true"), "y_true").labels)
            if len(labels) >= enough:
                break
    return labels
