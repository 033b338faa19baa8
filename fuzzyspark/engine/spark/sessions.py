"""Where a session runs, and how it takes a path."""

import os
import re
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession


@dataclass(frozen=True)
class Platform:
    """What differs from one kind of session to another."""

    connect: bool  # whether it is a client of Spark Connect, with no JVM of its own
    databricks: bool
    runs_here: bool  # whether its tasks run on this machine
    elastic: bool  # whether it gives executors up, with what they hold, in the usual course of things

    @staticmethod
    def of(spark: SparkSession) -> "Platform":
        if spark not in _PLATFORMS:
            connect, databricks = not isinstance(spark, SparkSession), "DATABRICKS_RUNTIME_VERSION" in os.environ
            here = not (connect or databricks) and re.fullmatch(r"local(\[.*\])?", _setting(spark, "spark.master"))
            elastic = not here and any(_setting(spark, name).lower() in values for name, values in _ELASTIC.items())
            _PLATFORMS[spark] = Platform(connect, databricks, bool(here), elastic)
        return _PLATFORMS[spark]


_PLATFORMS: WeakKeyDictionary[SparkSession, Platform] = WeakKeyDictionary()
_ELASTIC = {
    "spark.dynamicAllocation.enabled": ("true",),
    "spark.databricks.clusterUsageTags.clusterScalingType": ("autoscaling",),
}
_MOST_EXECUTORS = ("spark.dynamicAllocation.maxExecutors", "spark.databricks.clusterUsageTags.clusterMaxWorkers")
_USUAL_EXECUTORS, _USUAL_CORES = 16, 4  # where the settings do not say
_MOST_CORES = 1 << 16


def runs_here(spark: SparkSession) -> bool:
    return Platform.of(spark).runs_here


def cores_of(spark: SparkSession) -> int:
    """How many tasks the cluster runs at once or, if it grows with its backlog, may come to run."""
    if not Platform.of(spark).connect:
        now = spark.sparkContext.defaultParallelism
    else:  # it has no call for that, but gives a range a partition for each core
        now = (
            spark.range(_MOST_CORES)
            .selectExpr("spark_partition_id() as part")
            .selectExpr("max(part) + 1")
            .collect()[0][0]
        )
    if not Platform.of(spark).elastic:
        return now
    limits = [_setting(spark, name) for name in _MOST_EXECUTORS]
    executors = next((int(limit) for limit in limits if limit.isdigit()), _USUAL_EXECUTORS)
    each = _setting(spark, "spark.executor.cores")
    return max(now, min(executors * (int(each) if each.isdigit() else _USUAL_CORES), _MOST_CORES))


def _setting(spark: SparkSession, name: str) -> str:
    try:
        return spark.conf.get(name, None) or ""
    except PySparkException:  # serverless refuses to show most settings
        return ""


def unglobbed(path: str) -> str:
    """A path for Spark's file readers, which would take the brackets in "orders [1]" for a pattern."""
    return re.sub(r"[][{}*?\\]", r"\\\g<0>", path)
