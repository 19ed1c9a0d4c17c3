"""A Spark DataFrame is scored on the executors, and gives one machine's results."""

import datetime
import decimal
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import quickscore as qs
from cluster.setups import SCORED, assert_same_report, assert_same_tests, table
from pages import run_examples
from pyspark import TaskContext, cloudpickle
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.functions import vector_to_array
from pyspark.sql import functions as sql
from quickscore._engines.cluster import job
from quickscore._engines.spark import tasks
from quickscore._engines.spark.cluster import SparkCluster

from .sessions import started

ROOT = Path(__file__).parents[2]
ANIMALS = {name: name for name in ("cat", "dog", "eel")}
pytestmark = [
    pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas"),
    pytest.mark.filterwarnings("ignore::ResourceWarning"),
]


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    with started(str(tmp_path_factory.mktemp("warehouse"))) as spark:
        yield spark


@pytest.fixture
def spark(session):
    yield session
    assert session.sparkContext._jsc.getPersistentRDDs().isEmpty(), "something is still cached"


def spread(spark, frame, *starts):
    """With the rows from each start on in a partition of their own."""
    places = np.searchsorted(starts, np.arange(len(frame)), "right").astype(np.int32)
    rows = spark.createDataFrame(pa.table(frame.assign(place=places).reset_index(drop=True)))
    return rows.repartitionById(len(starts) + 1, "place")


def counted(frame):
    """The same frame, and a count of the rows that have been read from it."""
    count = frame.sparkSession.sparkContext.accumulator(0)

    def counting(batches):
        for batch in batches:
            count.add(len(batch))
            yield batch

    return frame.mapInArrow(counting, frame.schema), count


CALLS = {
    "binary": SCORED | {"confidence": 0.9},
    "weighted groups": SCORED | {"sample_weight": "w", "by": ["city", "shop"]},
    "further passes": SCORED
    | {"metrics": ["calibration_slope", "ks"], "tables": ["gains", "calibration"]}
    | {"binning": "quantile", "by": "city", "reference": "Oslo"},
    "labels": {"y_true": "animal", "y_pred": "guess", "by": "shop"},
    "class scores": {"y_true": "animal", "y_score": ANIMALS},
    "amounts": {
        "y_true": "amount",
        "y_pred": "estimate",
        "metrics": ["r2", "median_absolute_error"],
    },
    "queries": SCORED | {"query": "shop", "by": "city", "metrics": ["ndcg@3", "gauc"]},
}


@pytest.mark.parametrize("call", CALLS)
def test_every_task(spark, monkeypatch, call):
    """Sorted rows leave partitions with one class or none, and with groups that others lack."""
    monkeypatch.setattr(job, "MIN_RANGE_ENTRIES", 100)
    frame, options = table().sort_values(["y", "animal", "city"]), CALLS[call]
    report = qs.evaluate(spread(spark, frame, 0, 1, 350), **options)
    assert_same_report(report, qs.evaluate(frame, **options), "sample_weight" in options)


def test_many_partitions_and_rounds_with_a_common_score_and_a_huge_group(spark, monkeypatch):
    monkeypatch.setattr(job, "MIN_RANGE_ENTRIES", 10)
    monkeypatch.setattr(SparkCluster, "fan_out", 3)
    frame = table(2000)
    frame.loc[200:, "shop"], frame.loc[:1200, "p"] = 0, 0.5
    report = qs.evaluate(spread(spark, frame, *range(100, 1800, 100)), **SCORED, by="shop")
    assert_same_report(report, qs.evaluate(frame, **SCORED, by="shop"))


def test_a_fitted_model_whose_rows_would_not_fit_the_driver(spark):
    rows = spark.range(300_000, numPartitions=3).withColumn("x", sql.randn(1))
    rows = rows.withColumn("label", (sql.col("x") + sql.randn(2) > 1).cast("double"))
    rows = VectorAssembler(inputCols=["x"], outputCol="features").transform(rows)
    scored = LogisticRegression(maxIter=3).fit(rows).transform(rows)
    with pytest.raises(Exception, match="maxResultSize"):
        scored.select("label", "probability").collect()
    report = qs.evaluate(scored, y_true="label", y_score="probability")
    plain = scored.select("label", vector_to_array("probability")[1].alias("p"), "prediction")
    plain.createOrReplaceTempView("plain")
    auc, accuracy = spark.sql(
        "select (sum(label * r) - sum(label) * (sum(label) + 1) / 2) / sum(label) / sum(1 - label),"
        " avg(double(label = prediction)) from (select *, rank() over (order by p) r from plain)"
    ).first()
    assert (report.rows, report["accuracy"]) == (300_000, accuracy)
    assert report["roc_auc"] == pytest.approx(auc, rel=1e-12)
    assert qs.best_threshold(scored, y_true="label", y_score="probability")["f1"] > report["f1"]


def test_a_large_partition_is_read_in_parts(spark):
    rows = spark.range(2_500_000, numPartitions=1)
    rows = rows.select((sql.col("id") % 2).alias("y"), sql.col("id").cast("double").alias("p"))
    assert qs.evaluate(rows, **SCORED, metrics=["roc_auc"])["roc_auc"] == 0.5 + 1 / 2_500_000
    broken = rows.withColumn("p", sql.when(sql.col("p") != 2_400_000, sql.col("p")))
    with pytest.raises(qs.InputError, match="missing value at row 2400000 of partition 0"):
        qs.evaluate(broken, **SCORED, metrics=["roc_auc"])


@pytest.mark.parametrize("names", [[1, 2, 3], ["cat", "dog", "eel"]], ids=str)
def test_the_source_is_read_once_though_partitions_lack_labels(spark, names):
    frame = table().assign(y=np.repeat(names, 200)).sample(frac=1, random_state=0)
    frame = frame.iloc[np.r_[:300, 300 + np.argsort(frame.y[300:].to_numpy(), kind="stable")]]
    rows, count = counted(spread(spark, frame, 300, 350).withColumn("p", sql.array(*ANIMALS)))
    report = qs.evaluate(rows, **SCORED, by="shop")
    expected = qs.evaluate(frame, y_true="y", y_score=frame[[*ANIMALS]].to_numpy(), by="shop")
    assert_same_report(report, expected)
    assert count.value == 600


def test_decimals_zones_and_awkward_names_keep_their_meaning(spark):
    # In Tokyo, the last two moments are on the next day.
    moments = [datetime.datetime(2026, 1, 31, hour, tzinfo=datetime.UTC) for hour in (1, 2, 16, 17)]
    prices = [decimal.Decimal(own) for own in ("0.10", "0.35", "0.35", "0.20")]
    columns = {"Y": [0, 1, 1, 1], "y": [0, 1, 0, 1], "p.`x`": prices, "at": moments}
    rows = spark.createDataFrame(pa.table(columns).rename_columns([*"abcd"])).toDF(*columns)
    report = qs.evaluate(rows, y_true="y", y_score="p.`x`", by="at:month")
    assert report.groups.by == {"at:month": ["2026-01", "2026-02"]}
    assert report.groups.metrics["roc_auc"].tolist() == [1, 0]
    keys = qs.evaluate(rows, y_true="y", y_pred="Y", by=["p.`x`", "at"]).groups.by
    assert (keys["p.`x`"][0], keys["at"][0]) == (prices[0], moments[0])
    assert keys["at"][0].utcoffset() == datetime.timedelta(hours=9)


def test_comparisons(spark, monkeypatch):
    monkeypatch.setattr(job, "MIN_RANGE_ENTRIES", 100)
    frame = table().assign(coarse=lambda own: own.cat.round(1)).sort_values("y")
    options = {"y_true": "y", "y_score": ["p", "coarse"], "by": "city"}
    found = qs.compare(spread(spark, frame, 0, 250), **options)
    assert_same_tests(found, qs.compare(frame, **options))
    assert {row.method for row in found.differences if row.p_value >= 0} == {"mcnemar", "delong"}


def test_bad_and_missing_values(spark):
    frame = table()
    frame.loc[[203, 400], "p"] = np.nan
    rows = spread(spark, frame, 0, 200, 300)
    with pytest.raises(
        qs.InputError, match=r"^column 'p' has a missing value at row 3 of partition 2"
    ):
        qs.evaluate(rows, **SCORED)
    dropped = SCORED | {"missing": "drop"}
    assert_same_report(qs.evaluate(rows, **dropped), qs.evaluate(frame, **dropped))
    with pytest.raises(qs.InputError, match="has no rows"):
        qs.evaluate(rows.where("y > 1"), **SCORED)
    with pytest.raises(qs.InputError, match="has the labels"):
        qs.evaluate(rows.withColumn("y", sql.col("place")), **dropped)


def test_an_error_in_an_exchange_is_our_own(spark):
    frame = table().assign(user=np.arange(600) % 7)
    with pytest.raises(qs.InputError, match="sample_weight"):
        qs.evaluate(spread(spark, frame, 300), **SCORED, query="user", sample_weight="w")


def test_refusals(spark):
    rows, stream = spread(spark, table(), 300), spark.readStream.format("rate").load()
    for problem, call in [
        ("has no column 'q'", lambda: qs.evaluate(rows, y_true="y", y_score="q")),
        ("withColumn", lambda: qs.evaluate(rows, y_true="y", y_score=1 - rows.p)),
        ("no effect on Spark", lambda: qs.evaluate(rows, **SCORED, spill_dir=".")),
        ("foreachBatch", lambda: qs.evaluate(stream, y_true="value", y_pred="value")),
        ("is on Spark", lambda: qs.evaluate(y_true=rows.select("y"), y_score=rows.select("p"))),
        ("is on Spark", lambda: qs.evaluate(y_true=rows.y, y_score=rows.p)),
        ("is on Spark", lambda: qs.evaluate([rows, rows], **SCORED)),
        ("is on Spark", lambda: qs.Evaluator().update(rows, **SCORED)),
        ("is on Spark", lambda: qs.roc_auc_score(rows.select("y"), rows.select("p"))),
    ]:
        with pytest.raises(qs.InputError, match=problem):
            call()


def test_a_retried_task_counts_once(spark, tmp_path):
    def failing_at_first(batches):
        yield from batches
        if TaskContext.get().attemptNumber() == 0:
            (tmp_path / "failed").touch()
            raise OSError("a disk failed")

    frame = table()
    rows = spread(spark, frame, 300)
    report = qs.evaluate(rows.mapInArrow(failing_at_first, rows.schema), **SCORED)
    assert_same_report(report, qs.evaluate(frame, **SCORED))
    assert (tmp_path / "failed").exists()


def fickle(spark):
    """Each reading has other rows, whose AUC is 1 if they are not mixed with another reading's."""

    def drawn(_):
        rng = np.random.default_rng()
        y = np.arange(rng.integers(100, 10_000)) % 2
        yield pa.record_batch({"y": y, "p": y / 2 + rng.random(len(y)) / 2})

    return spark.range(2, numPartitions=2).mapInArrow(drawn, "y long, p double")


@pytest.mark.parametrize("losses", [0, 1, 3])
def test_rows_that_change_when_the_cache_is_lost(spark, monkeypatch, losses):
    monkeypatch.setattr(job, "MIN_RANGE_ENTRIES", 10)
    read, attempts = SparkCluster.read, []

    def losing(cluster, intake):
        attempts.append(found := read(cluster, intake))
        if len(attempts) <= losses:
            spark.catalog.clearCache()
        return found

    monkeypatch.setattr(SparkCluster, "read", losing)
    if losses == 3:
        with pytest.raises(qs.InputError, match="changed in each of 3 attempts"):
            qs.evaluate(fickle(spark), **SCORED)
        return
    report = qs.evaluate(fickle(spark), **SCORED, tables=["gains"])
    assert (report["roc_auc"], sum(report.table("gains")["weight"])) == (1, report.rows)
    assert len(attempts) == losses + 1


def test_executors_with_another_version(spark, monkeypatch):
    monkeypatch.setattr(tasks._core, "__version__", "9.9")
    with pytest.raises(ImportError, match=f"has quickscore {qs.__version__}. .* version, 9.9"):
        qs.evaluate(spread(spark, table(), 300), **SCORED)


def test_executors_without_quickscore(spark):
    """The function that Spark is sent is run in a Python that cannot import the package."""
    script = (
        "import pickle, sys; sys.modules['quickscore'] = None;"
        "(batch,) = pickle.load(sys.stdin.buffer)(iter(()));"
        "print(pickle.loads(batch['value'][0].as_py()))"
    )
    sent = cloudpickle.dumps(tasks.on_executor(tasks.compute))
    printed = subprocess.check_output([sys.executable, "-c", script], input=sent)
    assert b"a Spark executor cannot import quickscore" in printed


def test_the_recipe(spark, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    (recipe,) = run_examples(ROOT / "docs/clusters.md")
    exec(recipe, {})
    assert re.search(r"roc_auc +0\.99", capsys.readouterr().out)


def test_spark_connect(tmp_path):
    """A process can have only one kind of session."""
    script = """
import sys, quickscore as qs
from cluster.setups import SCORED, assert_same_report, table
from integrations.sessions import started
with started(sys.argv[1], connect=True) as spark:
    rows = spark.createDataFrame(frame := table(40_000)[["y", "p", "shop"]]).repartition(3)
    assert "connect" in type(rows).__module__
    assert_same_report(*(qs.evaluate(own, **SCORED, by="shop") for own in (rows, frame)))
"""
    env = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    subprocess.run([sys.executable, "-c", script, str(tmp_path)], env=env, check=True, timeout=300)
