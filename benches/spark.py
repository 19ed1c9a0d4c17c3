"""The default report on Spark, beside Spark SQL's AUC: `python benches/spark.py [--rows 1e7]`."""

import argparse
import os
import statistics
import sys
import tempfile
import time

import numpy as np
import pyarrow as pa
import quickscore
from inputs import scores
from pyarrow import parquet
from pyspark.sql import SparkSession

# It ignores ties, of which these scores have none.
AUC = """
    select (sum(y * r) - sum(y) * (sum(y) + 1) / 2) / (sum(y) * (count(*) - sum(y)))
    from (select y, row_number() over (order by s) as r from {rows})
"""
BYTE_LIMIT = "spark.sql.execution.arrow.maxBytesPerBatch"


def ways(spark, rows):
    def report():
        return quickscore.evaluate(rows, y_true="y", y_score="s")["roc_auc"]

    def unlimited():
        spark.conf.set(BYTE_LIMIT, 2**31 - 1)
        try:
            return report()
        finally:
            spark.conf.unset(BYTE_LIMIT)

    def comparison():
        both = rows.withColumn("other", rows.s + rows.s * 1000 % 1)
        return quickscore.compare(both, y_true="y", y_score=["s", "other"])["s"]["roc_auc"]

    return {
        "Spark SQL's AUC": lambda: spark.sql(AUC, rows=rows).first()[0],
        "the default report": report,
        "the same, with no byte limit": unlimited,
        "a comparison of two models": comparison,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=lambda text: int(float(text)), default=10**7)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {"spark.driver.memory": "6g", "spark.driver.maxResultSize": "16m"}
    settings |= {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    builder = SparkSession.builder.master("local[2]").config(map=settings)
    with tempfile.TemporaryDirectory() as folder, builder.getOrCreate() as spark:
        spark.sparkContext.setLogLevel("OFF")
        y, s = scores(np.random.default_rng(0), given.rows)
        parquet.write_table(pa.table({"y": y, "s": s}), path := os.path.join(folder, "p.parquet"))
        expected, seconds = quickscore.roc_auc_score(y, s), {}
        for _ in range(given.rounds + 1):
            for name, way in ways(spark, spark.read.parquet(path)).items():
                start = time.perf_counter()
                assert abs(way() - expected) < 1e-9, name
                seconds.setdefault(name, []).append(time.perf_counter() - start)
    # The first round warms Java up.
    for name, (_, *times) in seconds.items():
        print(f"{name:32}{statistics.median(times):6.1f} s")


if __name__ == "__main__":
    main()
