"""Containers, label types and numbers of classes, beside scikit-learn."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pure_numpy
import pyarrow as pa
from cases import drop_in
from inputs import amounts, cast, labels, scores, weighted, with_each


def in_chunks(array):
    return pa.chunked_array(np.array_split(array, 7))


def as_words(array):
    return np.array(["ham", "spam"])[array]


def classes(count):
    def inputs(rng, size):
        y = rng.integers(count, size=size)
        return y, np.where(rng.random(size) < 0.7, y, rng.integers(count, size=size))

    return inputs


CONTAINERS = {
    "list": np.ndarray.tolist,
    "pandas": pd.Series,
    "pandas nullable": lambda array: pd.Series(array).convert_dtypes(),
    "Polars": pl.Series,
    "Arrow chunks": in_chunks,
}
TEXT = {
    "list": np.ndarray.tolist,
    "NumPy": np.asarray,
    "objects": cast(object),
    "pandas": pd.Series,
    "categorical": partial(pd.Series, dtype="category"),
    "Polars": pl.Series,
}
METRICS = {"roc_auc_score": scores, "f1_score": labels, "root_mean_squared_error": amounts}
macro_f1 = partial(drop_in, "f1_score", average="macro", zero_division=0)

SIZES = [10, 10**3, 10**6]
CASES = [
    *(
        drop_in(metric, name, with_each(inputs, wrap))
        for metric, inputs in METRICS.items()
        for name, wrap in CONTAINERS.items()
    ),
    *(
        drop_in(
            "f1_score",
            f"text, {name}",
            with_each(with_each(labels, as_words), wrap),
            pos_label="spam",
        )
        for name, wrap in TEXT.items()
    ),
    *(
        drop_in("f1_score", dtype, with_each(labels, cast(dtype)), pure_numpy.f1)
        for dtype in ("int8", "int32", "uint64")
    ),
    drop_in("f1_score", "float64", with_each(labels, cast(float))),
    *(macro_f1(f"{count:,} classes", classes(count)) for count in (3, 1000, 100_000)),
    macro_f1("1,000 classes, weighted", weighted(classes(1000))),
    macro_f1("1,000 scattered labels", with_each(classes(1000), lambda y: y * 982_451_653)),
    *(
        drop_in("confusion_matrix", f"{count:,} classes", classes(count), labels=np.arange(count))
        for count in (3, 1000)
    ),
]


def test_inputs(measure, arguments):
    measure(*arguments)
