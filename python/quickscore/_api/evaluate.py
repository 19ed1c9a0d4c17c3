"""`evaluate`: many metrics from one pass over arrays, a table, a stream or files."""

import os
from collections.abc import Iterable
from typing import Any, Literal

from .._engines import precedents
from .._engines.local import plan_reading
from .._engines.reporting import Outcome
from .._engines.running import scored
from .._engines.state import State
from .._meaning.options import DEFAULT_MEMORY, checked_options
from .._report.progress import Progress
from .._report.report import Report
from .._sources.tables import slots_of
from .._types import ArrayLike, Label


def evaluate(
    data: Any = None,
    *,
    y_true: ArrayLike,
    y_score: ArrayLike | None = None,
    y_pred: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    count: ArrayLike | None = None,
    by: ArrayLike | None = None,
    cluster: ArrayLike | None = None,
    query: ArrayLike | None = None,
    metrics: Iterable[str] | None = None,
    task: Literal["classification", "multilabel", "regression"] | None = None,
    threshold: float | None = None,
    score_type: Literal["logit", "raw"] | None = None,
    positive_when: Literal["high", "low"] | None = None,
    pos_label: Label | None = None,
    labels: ArrayLike | None = None,
    ignore: Label | None = None,
    class_axis: int | None = None,
    missing: Literal["raise", "drop"] = "raise",
    confidence: float | None = None,
    auc_interval: Literal["score", "delong"] = "score",
    resamples: int = 1000,
    seed: int = 0,
    tables: Iterable[str] = (),
    bins: int | Iterable[float] = 10,
    binning: Literal["uniform", "quantile"] = "uniform",
    reference: Any = None,
    date_format: str | None = None,
    memory_limit: int | str = DEFAULT_MEMORY,
    spill_dir: str | os.PathLike[str] | None = None,
    progress: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    header: bool | None = None,
    sheet: str | None = None,
) -> Report:
    """Scores predictions with many metrics at once: exactly, and in bounded memory.

    Args:
        data: A path, glob or folder (CSV, Parquet, Arrow, JSON, workbooks or .npy); a pandas,
            Polars, Arrow, DuckDB, Dask, Spark or Hugging Face table; or a stream of tables. The
            arguments below then name its columns. Without it, they are arrays.
        y_true: The true labels or amounts. With `task`, a tensor of them; or a matrix, list or dict
            with a column for each label or output.
        y_score: Scores for the positive class; or for each class, as a matrix or a dict by class.
        y_pred: Predicted labels or amounts.
        sample_weight: A weight of 0 or more for each row, or with `query` for each whole query.
        count: How many identical rows each row stands for, as in a table of counts.
        by: One or several columns, for each of whose groups every metric is also reported. A column
            of dates may be named with a period, as in "day:month".
        cluster: A column, such as the customer, whose rows are resampled together for intervals.
        query: A column, such as the user, within which rows are ranked. The truth is then a
            relevance of 0 or more, and the metrics, such as "ndcg@10", are averaged over queries.
        metrics: Short names, such as "roc_auc" or "f1_macro". By default, the usual set.
        task: By default it follows from the metrics, or else from the values. "classification"
            makes each element of a tensor a row, and "multilabel" takes a 0 or 1 for each label.
        threshold: A score above it predicts positive. By default 0.5, for scores in [0, 1].
        score_type: "logit" for scores that a sigmoid or softmax would make probabilities, or "raw"
            for scores that only rank.
        positive_when: "low" if low scores mean positive, as on a credit scorecard.
        pos_label: The positive label. By default 1, True or yes.
        labels: The class of each column of a matrix of scores. Beside `y_pred`, the classes that
            averages cover.
        ignore: A true label whose rows are skipped and counted, such as 255 or -100.
        class_axis: The axis of a tensor that has the classes, labels or outputs. By default it is
            found from the shapes.
        missing: Whether an incomplete row is an error, or is dropped and counted.
        confidence: A level such as 0.95, to add intervals.
        auc_interval: "delong" gives the textbook interval, which is too narrow for a small class.
        resamples: How many the bootstrap draws.
        seed: For the bootstrap.
        tables: Any of "gains", "calibration", "queries" and, for each group, "classes".
        bins: How many, for those tables and for "ece"; or the edges of the calibration bins.
        binning: "quantile" gives the calibration table bins of equal weight, not of equal width.
        reference: The key of a group, against which the others are tested and get their "psi".
        date_format: For dates in text that are neither ISO 8601 nor 31.01.2026, as in "%m/%d/%Y".
        memory_limit: Bytes, or a size such as "512MiB". Scores beyond it go to `spill_dir`.
        spill_dir: By default, the system's temporary folder.
        progress: Whether to draw a progress bar on standard error.
        encoding: Of text files. By default UTF-8.
        separator: Of text files. By default it is found from the header.
        decimal: The decimal mark of text files. By default it is found from the numbers.
        header: False for a text file or a sheet without one, whose columns are then 0, 1 and so on.
        sheet: Of a workbook. By default, the one that has the columns.

    >>> evaluate(y_true=[0, 1, 0, 1], y_score=[0.1, 0.3, 0.5, 0.9])["roc_auc"]
    0.75
    """
    options = checked_options(
        metrics, labels, tables, spill_dir, task, threshold, score_type, positive_when, pos_label,
        ignore, class_axis, missing, confidence, resamples, seed, bins, memory_limit, auc_interval,
        binning, reference, date_format,
    )  # fmt: skip
    given = y_true, y_pred, y_score, sample_weight, by
    is_plain = count is cluster is query is encoding is separator is decimal is sheet is None
    is_plain = is_plain and header is None and not progress
    if is_plain and (outcome := precedents.follow(options, data, given)):
        return outcome.report()
    wanted = slots_of(
        data is not None,
        y_true=y_true,
        y_score=y_score,
        y_pred=y_pred,
        sample_weight=sample_weight,
        count=count,
        by=by,
        cluster=cluster,
        query=query,
    )
    reading = plan_reading(
        options,
        wanted,
        encoding=encoding,
        separator=separator,
        decimal=decimal,
        header=header,
        sheet=sheet,
    )

    def finish(states: list[State]) -> Report:
        if is_plain:
            precedents.remember(states[0], data, given)
        return Outcome(states[0]).report()

    with Progress(progress) as bar:
        return scored(data, wanted, [State(options)], reading, bar, finish)
