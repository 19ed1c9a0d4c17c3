"""The same values give the same report, or all are refused: in any container or format, in any
order, in batches and on Dask."""

import csv
import gzip
import itertools
import json
from functools import partial

import dask
import dask.dataframe as dd
import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from batch.cases import assert_alike
from quickscore import Evaluator, InputError, evaluate

LABELS = [
    [0, 1],
    [False, True],
    [0.0, 1.0],
    [-1, 1],
    [1, 2],
    ["no", "yes"],
    ["No", "yes", "TRUE", "f"],
    ["ham", "spam"],
    [0, 1, 2],
    [3, 10, 200],
    [1.0, 2.0, 3.0],
    ["cat", "dog", "owl"],
    ["yes", "Yes", "no", "maybe"],
    ["None", "mild", "NA"],
]
KEYS = [["a", "b"], ["g2", "g10", "g1"], ["x", None], [2, 10]]


def draw_problem(random):
    """A table, and the arguments to score it with."""

    def pick(choices):
        return choices[random.integers(len(choices))]

    def column(choices):
        return [pick(choices) for _ in range(rows)]

    def numbers(low, high):
        return (random.integers(4 * low, 4 * high + 1, rows) / 4).tolist()

    rows, labels = int(random.integers(1, 25)), pick(LABELS)
    table, given = {"y": column(labels)}, {"y_true": "y"}
    match pick(["labels", "labels", "amounts", "one column", "one column", "dict"]):
        case "labels":
            table["p"], given["y_pred"] = column(labels), "p"
            given |= pick([{}, {}, {"labels": labels[:2]}, {"pos_label": labels[0]}])
        case "amounts":
            table = {"y": column([0, 1, 5, 40]), "p": column([0.0, 1.0, 1.0, 5.0, 2.5])}
            given["y_pred"] = "p"
        case "one column":
            table["p"], given["y_score"] = numbers(*pick([(0, 1), (0, 1), (-3, 3)])), "p"
            given |= pick([{}, {"score_type": "logit"}, {"score_type": "raw"}, {"threshold": 0.25}])
            given |= pick([{}, {"positive_when": "low"}, {"pos_label": labels[0]}])
        case "dict":
            given["y_score"] = {label: f"p{index}" for index, label in enumerate(labels)}
            table |= {name: numbers(0, 1) for name in given["y_score"].values()}
            given |= pick([{}, {"score_type": "logit"}, {"score_type": "raw"}])
    if random.random() < 0.3:
        table["w"], given["sample_weight"] = numbers(0, 3), "w"
    if random.random() < 0.5:
        table["g"], given["by"] = column(pick(KEYS)), "g"
    if random.random() < 0.25:
        table["y"][random.integers(rows)], given["missing"] = None, pick(["drop", "drop", "raise"])
    return table, given


def outcome(score):
    try:
        found = score().to_dict()
    except InputError:
        return "refused"
    found.pop("files", None)
    for group in found["groups"]:
        # A text file cannot show that its keys are numbers.
        group["by"] = {name: key and str(key) for name, key in group["by"].items()}
    return found


def interfaces(table, given, random, folder):
    """Each way to score the table, with its rows in another order each time."""
    whole = pa.table(table)
    roles = {name: given[name] for name in given if name.startswith(("y_", "sample", "by"))}
    options = {name: value for name, value in given.items() if name not in roles}

    def shuffled():
        return whole.take(random.permutation(len(whole)))

    def parts():
        rows = shuffled()
        ends = sorted({0, len(rows), *random.integers(len(rows), size=3).tolist()})
        return [rows[start:end] for start, end in itertools.pairwise(ends)]

    def in_numpy(column):
        return np.array(column.to_pylist(), object if column.null_count else None)

    def in_pandas(rows):
        return rows.to_pandas(integer_object_nulls=True)

    def files(suffix, write):
        paths = []
        for number, part in enumerate(parts()):
            paths.append(folder / f"{number}.{suffix}")
            write(part, paths[-1])
        return evaluate(paths, **given)

    def cells(part):
        return [part.column_names, *zip(*part.to_pydict().values(), strict=True)]

    def write_csv(part, path, **dialect):
        with path.open("w", newline="") as file:
            file.write(dialect.pop("title", ""))
            csv.writer(file, **dialect).writerows(cells(part))

    def write_json_lines(part, path):
        # As Spark does, without the fields that are null.
        rows = [
            {name: own for name, own in row.items() if own is not None} for row in part.to_pylist()
        ]
        rows[0] = part.to_pylist()[0]
        path.write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode()))

    def write_workbook(part, path):
        book = openpyxl.Workbook()
        for row in ["A title"], *cells(part):
            book.active.append(row)
        book.save(path)

    def write_arrow(part, path):
        with pa.ipc.new_file(str(path), part.schema) as writer:
            writer.write_table(part)

    def updated():
        evaluator = Evaluator(**options)
        for part in parts():
            evaluator.update(part.to_pydict(), **roles)
        return evaluator.result()

    def merged():
        evaluator = Evaluator(**options)
        for part in parts():
            other = Evaluator(**options)
            other.update(part, **roles)
            evaluator.merge(other)
        return evaluator.result()

    def on_dask():
        frame = shuffled().to_pandas(types_mapper=pd.ArrowDtype)
        with dask.config.set(scheduler="synchronous"):
            return evaluate(dd.from_pandas(frame, npartitions=3), **given)

    found = {
        "lists": lambda: evaluate(shuffled().to_pydict(), **given),
        "NumPy": lambda: evaluate(
            dict(zip(table, map(in_numpy, shuffled().columns), strict=True)), **given
        ),
        "pandas": lambda: evaluate(in_pandas(shuffled()), **given),
        "Polars": lambda: evaluate(pl.from_arrow(shuffled()), **given),
        "Arrow": lambda: evaluate(pa.concat_tables(parts()), **given),
        "stream": lambda: evaluate(iter(parts()), **given),
        "CSV": lambda: files("csv", write_csv),
        "Parquet": lambda: files("parquet", pq.write_table),
        "TSV": lambda: files("tsv", partial(write_csv, delimiter="\t", title="# A comment\n\n")),
        "JSON Lines": lambda: files("jsonl.gz", write_json_lines),
        "JSON": lambda: files(
            "json", lambda part, path: path.write_text(json.dumps(part.to_pylist()))
        ),
        "Arrow files": lambda: files("arrow", write_arrow),
        "workbook": lambda: files("xlsx", write_workbook),
        "DuckDB": lambda: evaluate(duckdb.from_arrow(shuffled()), **given),
        "updates": updated,
        "merges": merged,
        "Dask": on_dask,
    }
    # A workbook cannot tell 1.0 from 1.
    if any(pa.types.is_floating(whole[name].type) for name in {"y", given.get("y_pred", "y")}):
        del found["workbook"]
    # In text, None and NA are missing values unless there is a word beside them.
    if "mild" not in [*table["y"], *table.get("p", [])] and {"None", "NA"} & {
        *table["y"],
        *table.get("p", []),
    }:
        del found["CSV"], found["TSV"], found["workbook"]
    return found


@pytest.mark.parametrize("seed", range(10))
def test_one_meaning(seed, tmp_path):
    random, scored = np.random.default_rng(seed), 0
    for _ in range(15):
        table, given = draw_problem(random)
        expected = outcome(lambda: evaluate(table, **given))  # noqa: B023
        scored += expected != "refused"
        for name, score in interfaces(table, given, random, tmp_path).items():
            found = outcome(score)
            try:
                assert isinstance(found, dict) == isinstance(expected, dict)
                assert_alike(found, expected)
            except (AssertionError, ValueError) as error:
                raise AssertionError(f"{name}: {table}, {given}\n{found}\n{expected}") from error
    assert scored >= 5
