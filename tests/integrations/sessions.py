"""Spark sessions on loopback."""

import contextlib
import os
import sys
from unittest import mock

from pyspark.sql import SparkSession

SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.sql.shuffle.partitions": "4",
    "spark.sql.session.timeZone": "Asia/Tokyo",
    # Too small for the rows of the larger tests.
    "spark.driver.maxResultSize": "1m",
}


@contextlib.contextmanager
def started(folder, connect=False):
    """Two cores, and two tries for each task."""
    builder = SparkSession.builder.config(map=SETTINGS).config("spark.sql.warehouse.dir", folder)
    if connect:
        builder = builder.remote("local[2]").config(
            "spark.connect.grpc.binding.address", "127.0.0.1"
        )
    else:
        builder = builder.master("local[2,2]")
    with (
        mock.patch.dict(os.environ, SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable),
        builder.getOrCreate() as session,
    ):
        yield session
