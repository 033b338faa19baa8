"""What a run keeps does not outlast the process, nor ride in Spark's plans."""

import os
import subprocess
import sys
import time
from dataclasses import replace

import pytest

import fuzzyspark as fs

pytestmark = pytest.mark.spark
FORGETFUL = """
import sys
import fuzzyspark as fs
from pyspark.sql import SparkSession

spark = SparkSession.builder.remote(sys.argv[1]).getOrCreate()
rows = spark.sql("SELECT 'Ida Voss' name")
assert fs.lookup(rows, rows, "name", threshold=1, shards=1).select("_Match").collect()[0][0] == "solid"
assert spark.sql("SHOW TABLES LIKE 'fuzzyspark*'").count()
"""


def scratch_tables(spark):
    return [row.tableName for row in spark.sql("SHOW TABLES LIKE 'fuzzyspark*'").collect()]


@pytest.fixture
def connect(request):
    if not request.config.getoption("--connect"):
        pytest.skip("needs --connect")
    return request.getfixturevalue("spark")


@pytest.mark.parametrize("ending", ["", "spark.stop()"])
def test_scratch_tables_go_with_the_process(connect, connect_port, ending):
    from serverless import gateway

    env = {name: value for name, value in os.environ.items() if not name.startswith("SPARK_")}
    with gateway(connect_port) as port:
        subprocess.run([sys.executable, "-c", FORGETFUL + ending, f"sc://127.0.0.1:{port}"], check=True, env=env)
    assert scratch_tables(connect) == []


def test_a_cluster_that_scales_down_keeps_tables_and_clears_abandoned_ones(spark, monkeypatch):
    from fuzzyspark.engine.spark import sessions

    monkeypatch.setitem(sessions._PLATFORMS, spark, replace(sessions.Platform.of(spark), elastic=True))
    old, recent = (f"fuzzyspark_scratch_{int(time.time()) - days * 86_400}_{'0' * 32}" for days in (8, 1))
    for name in (old, recent):
        spark.range(1).write.saveAsTable(name)
    result = fs.group(spark.sql("SELECT 'Ida Voss' name"), "name", threshold=1, shards=1)
    assert result.count() == 1 and len(scratch_tables(spark)) > 1
    fs.release(result)
    assert scratch_tables(spark) == [recent]
    spark.sql(f"DROP TABLE {recent}")


def test_a_result_from_the_driver_can_be_used_many_times_in_one_plan(connect):
    noise = "concat_ws('', transform(sequence(1, 32), n -> sha2(concat(id, '-', n), 256)))"
    rows = connect.range(22_000).selectExpr("id", "sha1(string(id)) name", f"{noise} notes")
    result = fs.group(rows, fs.Exact("name"))
    first, second, third = (result.where(f"id % 3 = {part}") for part in range(3))
    united = first.union(second).union(third)
    assert united._plan.to_proto(connect.client).ByteSize() < 100_000
    assert united.selectExpr("sum(length(notes))").first()[0] == 22_000 * 2_048
    fs.release(result)
