"""The command's default report on a file, beside other ways to read it."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from cases import OURS, Case
from inputs import scores

FOLDER = tempfile.TemporaryDirectory()

DUCKDB = """
import duckdb, sys
duckdb.sql("set enable_progress_bar = false")
print(duckdb.sql(f'''
    select (sum(y * r) - sum(y) * (sum(y) + 1) / 2) / (sum(y) * (count(*) - sum(y)))
    from (select y, row_number() over (order by score) as r from '{sys.argv[1]}')
''').fetchall()[0][0])
"""
POLARS = """
import polars, sys
sys.path.insert(0, sys.argv[2])
from pure_numpy import roc_auc
rows = getattr(polars, f"read_{sys.argv[1].rpartition('.')[2]}")(sys.argv[1])
print(roc_auc(rows["y"].to_numpy(), rows["score"].to_numpy()))
"""
# It computes nothing, so it has no answer to check.
PYARROW = """
import numpy, pyarrow.csv, sys
for batch in pyarrow.csv.open_csv(sys.argv[1]): pass
print("null")
"""


def written(suffix):
    def inputs(rng, size):
        y, score = scores(rng, size)
        frame, path = (
            pl.DataFrame({"y": y.astype(np.int8), "score": score}),
            Path(FOLDER.name, f"scores.{suffix}"),
        )
        if suffix == "parquet":
            frame.write_parquet(path, compression="snappy", use_pyarrow=True)
        else:
            getattr(frame, f"write_{suffix}")(path)
        return (str(path),)

    return inputs


def python(*arguments):
    return json.loads(subprocess.check_output([sys.executable, *arguments]))


def command(path):
    return python("-m", "quickscore", path, "--true", "y", "--score", "score", "--format", "json")[
        "metrics"
    ]["roc_auc"]


SIDES = {
    OURS: command,
    "DuckDB, AUC alone": lambda path: python("-c", DUCKDB, path),
    "Polars and NumPy, AUC alone": lambda path: python("-c", POLARS, path, Path(__file__).parent),
}
READER = "pyarrow, reading alone"

SIZES = [10, 10**7, 5 * 10**7]
CASES = [
    Case("command", "Parquet", written("parquet"), SIDES),
    Case(
        "command",
        "CSV",
        written("csv"),
        SIDES | {READER: lambda path: python("-c", PYARROW, path)},
        unchecked=(READER,),
    ),
    Case("command", "JSON Lines", written("ndjson"), SIDES),
]


def test_files(measure, arguments):
    measure(*arguments)
