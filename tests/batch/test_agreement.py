"""Every interface gives the values of the drop-in functions, for every metric in the table."""

import functools
import inspect
import json
import pickle

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
import quickscore
from queries.reference import NAMES as OF_QUERIES
from quickscore import Evaluator, evaluate
from quickscore._command.main import main
from quickscore._meaning.metrics import AVERAGES, CELLS, metric

from . import cases
from .cases import close, part, parts

# Enough to spill at the lowest limit.
ROWS = 20_000

BY_CLASS = {label: f"p{label}" for label in cases.CLASSES}
TASKS = {
    "binary": (cases.binary, {"y_score": "p"}),
    "labels": (cases.multiclass, {"y_pred": "guess"}),
    "multiclass": (cases.multiclass, {"y_score": BY_CLASS}),
    "regression": (functools.partial(cases.regression, centre=10), {"y_pred": "guess"}),
    "multilabel": (cases.multilabel, {"y_true": ["y0", "y1", "y2"], "y_score": ["p0", "p1", "p2"]}),
    "outputs": (
        cases.outputs,
        {"y_true": ["y0", "y1", "y2"], "y_pred": ["guess0", "guess1", "guess2"]},
    ),
}


def test_every_metric_has_a_reference_and_a_task():
    tested = {metric(name)[:2] for names in cases.METRICS_OF.values() for name in names}
    tested |= {metric(name, "multilabel")[:2] for name in cases.OF_MULTILABEL}
    tested |= {metric(name, "ranking")[:2] for name in OF_QUERIES}
    for names, has_averages, _ in cases.TABLE:
        assert {(names[0], own) for own in (None, *AVERAGES * has_averages)} <= tested


def test_every_function_that_returns_one_number_is_a_metric_with_its_value():
    binary, amounts = cases.binary(500), cases.regression(500, centre=10)
    wide = {"several": cases.multiclass(500), "multilabel": cases.multilabel(500)}
    tested = 0
    for name in quickscore._metrics.__all__:
        function = getattr(quickscore, name)
        first, *_ = inspect.signature(function).parameters
        if first not in ("y_true", "y1") or name.endswith(("curve", "thresholds")):
            continue
        if "matrix" in name or name.endswith(("report", "ratios", "support")):
            continue
        options, asked = ({"beta": 2}, f"{name}@2") if name == "fbeta_score" else ({}, name)
        if metric(asked).input == "amounts":
            sides = {"y_true": amounts["y"], "y_pred": amounts["guess"]}
        elif metric(asked).needs_scores:
            table = wide.get(metric(asked).classes, binary)
            sides = {"y_true": table["y"], "y_score": table["p"]}
        else:
            sides = {"y_true": binary["y"], "y_pred": binary["p"] > 0.5}
        found = evaluate(**sides, metrics=[asked])[asked]
        assert found == close(function(*sides.values(), **options)), name
        tested += 1
    assert tested >= 41


def reports(table, roles, names, folder):
    """The report of each interface, as a dict."""

    def fed(tables, **options):
        evaluator = Evaluator(names, **options)
        for batch in tables:
            evaluator.update(batch, **roles)
        return evaluator

    flat = {name: column for name, column in table.items() if column.ndim == 1}
    arrow = pa.table(flat)
    pyarrow.parquet.write_table(arrow, folder / "rows.parquet", row_group_size=7000)
    pyarrow.csv.write_csv(arrow, folder / "rows.csv")
    sources = {
        "pandas": pd.DataFrame(flat),
        "Polars": pl.DataFrame(flat),
        "lazy Polars": pl.LazyFrame(flat),
        "Arrow": arrow,
        "Arrow stream": arrow.to_reader(6000),
        "Parquet": folder / "rows.parquet",
        "CSV": folder / "rows.csv",
    }
    found = {name: evaluate(data, **roles, metrics=names) for name, data in sources.items()}
    whole = {"y_true": "y", "y_score": "p", "y_pred": "guess"}
    arrays = {role: table[whole.get(role, name)] for role, name in roles.items()}
    found["arrays"] = evaluate(**arrays | {"by": {"g": table["g"]}}, metrics=names)
    spread = dd.from_pandas(sources["pandas"], npartitions=3)
    with dask.config.set(scheduler="sync"):
        found["Dask"] = evaluate(spread, **roles, metrics=names)
    found["low limit"] = evaluate(flat, **roles, metrics=names, memory_limit=1)

    start, rest = part(flat, slice(20)), part(flat, slice(20, None))
    found["batches"] = fed([*parts(start, 1), *parts(rest, 3000)]).result()
    found["merged"] = Evaluator(names).merge(fed([rest])).merge(fed([start])).result()
    spilled = fed(parts(rest, 9000), memory_limit=1)
    assert cases.has_spilled(spilled) == ("accuracy" not in names or "y_score" in roles)
    loaded = pickle.loads(pickle.dumps(spilled))
    found["spilled"] = spilled.merge(fed([start])).result()
    loaded.update(start, **roles)
    found["pickled"] = loaded.result()

    flags = {"y_true": "--true", "y_score": "--score", "y_pred": "--pred", "by": "--by"}
    command = [str(folder / "rows.parquet"), f"--metrics={','.join(names)}"]
    for role, name in roles.items():
        values = name if isinstance(name, list) else [name]
        values = [f"{label}={name[label]}" for label in name] if name == BY_CLASS else values
        command += [f"{flags.get(role, '--weight')}={value}" for value in values]
    assert main([*command, "-o", str(folder / "report.json")]) == 0
    printed = json.loads((folder / "report.json").read_text())
    return {name: report.to_dict() for name, report in found.items()} | {"command": printed}


@pytest.mark.parametrize("weighted", [False, True], ids=["plain", "weighted"])
@pytest.mark.parametrize("task", TASKS)
def test_all_interfaces_agree(task, weighted, tmp_path):
    (make, roles), names = TASKS[task], list((cases.METRICS_OF | cases.OF_MATRICES)[task])
    table = make(ROWS)
    roles = {"y_true": "y", "by": "g"} | roles | ({"sample_weight": "w"} if weighted else {})
    subsets = [table, *(part(table, table["g"] == key) for key in range(5))]
    expected = [cases.reference(subset, names, weighted) for subset in subsets]
    exact = [name for name in names if name in CELLS or metric(name).name == "roc_auc"]
    found = reports(table, roles, names, tmp_path)
    first = [found["arrays"], *found["arrays"]["groups"]]
    for interface, report in found.items():
        assert [int(group["by"]["g"]) for group in report["groups"]] == list(range(5))
        for index, result in enumerate([report, *report["groups"]]):
            assert result["rows"] == len(subsets[index]["y"]), interface
            assert result["metrics"] == close(expected[index]), interface
            for name in () if weighted else exact:
                assert result["metrics"][name] == first[index]["metrics"][name], interface


def test_very_many_tiny_batches_lose_no_digits():
    table = cases.regression(3000) | {"w": np.full(3000, 0.1)}
    evaluator = Evaluator()
    for batch in parts(table, 1):
        evaluator.update(batch, y_true="y", y_pred="guess", sample_weight="w")
    report = evaluator.result()
    assert report.metrics == close(cases.reference(table, report, weighted=True))
