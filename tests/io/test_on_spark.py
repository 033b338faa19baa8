"""What only Spark does: its own types, many tasks, clusters, URIs and catalogs."""

import os
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

import fuzzyspark as fs
from fuzzyspark import io
from fuzzyspark.errors import ConfigError, DataError
from fuzzyspark.io import Destination, Endpoint, Source

FAILING = "SELECT if(id = 3, raise_error('broken'), id) AS id FROM range(0, 4, 1, 2)"


@pytest.fixture
def as_on_a_cluster(monkeypatch):
    for module in ("places", "reading", "streams"):
        monkeypatch.setattr(f"fuzzyspark.io.spark.{module}.runs_here", lambda spark: False)


@pytest.fixture
def uri(folder, monkeypatch):
    """Makes a file: URI that is left to Hadoop, as s3a: would be."""
    local = Endpoint.local.fget
    monkeypatch.setattr(Endpoint, "local", property(lambda it: None if "file:" in (it.path or "") else local(it)))
    return lambda name: (folder / name).as_uri()


def save(frame, path=None, **options):
    io.write([(frame, Destination(path=path, **options))])


@pytest.mark.parametrize("cluster", [False, True])
def test_a_single_file_keeps_the_order_of_many_tasks(spark, request, cluster):
    if cluster:
        request.getfixturevalue("as_on_a_cluster")
    save(spark.range(0, 1200, 1, 12).selectExpr("id", "spark_partition_id() AS task"), "out.csv")
    written = pd.read_csv("out.csv")
    assert list(written.id) == list(range(1200))
    assert written.task.nunique() == 12


@pytest.mark.parametrize("matched", [False, True])
def test_nested_values_and_their_nulls_in_one_parquet_file(spark, matched):
    from pyspark.ml.linalg import Vectors

    rows = [("Ida Voss", Vectors.dense(1, 2)), ("Bo Lund", None)]
    values = ["named_struct('a', 1)", "array(map('k', timestamp'2024-02-01 08:30:00'))", "interval '1 02' day to hour"]
    values += ["parse_json('[1]')"] * (spark.version >= "4")
    nested = (f"if(vector IS NULL, NULL, {sql}) AS v{at}" for at, sql in enumerate(values))
    frame = spark.createDataFrame(rows, ["name", "vector"]).selectExpr("*", *nested)
    if matched:
        frame = fs.group(frame, "name", threshold=1, shards=2, names={"_score": None})
    save(frame, "out.parquet")
    back = io.read(spark, Source(path="out.parquet"))
    as_text = [f"string({name})" for name in frame.columns]
    assert back.dtypes == frame.dtypes
    assert sorted(back.selectExpr(*as_text).collect()) == sorted(frame.selectExpr(*as_text).collect())
    if matched:
        fs.release(frame)


def test_the_local_engine_reads_sparks_instants(spark, local):
    save(spark.sql("SELECT timestamp'9999-12-31 08:30:00Z' AS late, timestamp_ntz'2024-02-01 08:30' AS seen"), "out")
    assert local.load("out")[1] == [(datetime(9999, 12, 31, 8, 30, tzinfo=UTC), datetime(2024, 2, 1, 8, 30))]


@pytest.mark.parametrize(
    ("sql", "path", "message"),
    [
        ("cast(x'ff' AS string)", "out.xlsx", "not valid UTF-8"),
        ("date'+12000-01-01'", "out.xlsx", "out of range"),
        ("struct()", "out.parquet", "'odd'"),
        ("raise_error('broken') IS NULL", "out.delta", "broken"),
    ],
)
def test_a_value_that_cannot_be_written_gets_one_line_and_leaves_nothing(spark, folder, sql, path, message):
    if sql == "struct()" and spark.version < "4":
        pytest.skip("Spark 3 cannot make such a frame")
    with pytest.raises(DataError, match=f"^cannot write {path}: .*{message}.*$"):
        save(spark.sql(f"SELECT {sql} AS odd"), path)
    assert not os.listdir(folder)


def test_a_type_that_a_folder_cannot_take_is_refused_without_rows(spark):
    save(spark.range(1), "out")
    with pytest.raises(ConfigError, match="holds int64, and the rows have string"):
        io.check_outputs([(spark.sql("SELECT 'x' AS id"), Destination(path="out", mode="append"))])
    if spark.version >= "4":  # Spark 3 cannot make such a frame
        with pytest.raises(DataError, match=r"^cannot write new: .*$"):
            io.check_outputs([(spark.sql("SELECT make_interval(1) AS gap"), Destination(path="new"))])


def test_reading_leaves_no_copy_of_the_input(on_spark, folder, monkeypatch):
    (folder / "in.csv").write_text("name\n'=Ann\n")
    (folder / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder / "tmp"))
    frame = io.read(on_spark.spark, Source(path="in.csv"))
    assert not os.listdir("tmp")
    assert [row.name for row in io.without_formula_guard(frame).collect()] == ["=Ann"]


def test_a_cluster_is_sent_small_files_and_parses_large_ones(on_spark, folder, monkeypatch, as_on_a_cluster):
    (folder / "a.csv").write_text("Report\nname;zip\nAnn;001\n")
    (folder / "b.csv").write_text("zip,name\n,Bob\n")
    expected = (["name", "zip"], [("Ann", "001"), ("Bob", None)])
    assert on_spark.load(".", ["name"]) == expected
    monkeypatch.setattr("fuzzyspark.io.spark.reading.MAX_SENT_BYTES", 0)
    assert on_spark.load(".", ["name"]) == expected
    (folder / "a.csv").write_bytes(b"name\nRen\xe9e\n")
    with pytest.raises(DataError, match="--encoding"):
        on_spark.load(".", ["name"])


def test_executors_keep_the_digits_of_json_lines(on_spark, folder):
    for year, text in ((2023, '{"acct": 1234567890123456789}\n\n'), (2024, '{"acct": 2.0}\n')):
        (folder / f"in/year={year}").mkdir(parents=True)
        (folder / f"in/year={year}/a.json").write_text(text)
    assert io.needs_spark(Source(path="in", format="jsonl"))
    assert on_spark.load("in", format="jsonl") == (["acct", "year"], [(1234567890123456789, 2023), (2, 2024)])


def test_a_csv_file_behind_a_uri(on_spark, folder, uri):
    (folder / "a.csv").write_text("Report\nname;zip\nAnn;001\n")
    assert on_spark.load(uri("a.csv"), ["name"])[1] == [("Ann", "001")]


def test_a_folder_behind_a_uri_is_never_emptied_and_grows_by_one_file(spark, local, folder, uri):
    io.write([(pa.table({"id": [9], "name": ["Ann"]}), Destination(path=uri("out"), mode="overwrite"))], spark)
    for mode, message in (("error", "exists"), ("overwrite", "before the new ones are safe")):
        with pytest.raises(ConfigError, match=message):
            io.check_outputs([(spark.range(0), Destination(path=uri("out"), mode=mode))])
    before = len(list(folder.glob("out/part-*")))
    save(spark.range(0, 4, 1, 4).selectExpr("int(id) AS ID"), uri("out"), mode="append")
    assert len(list(folder.glob("out/part-*"))) == before + 1
    assert local.load("out")[1] == [(0, None), (1, None), (2, None), (3, None), (9, "Ann")]


def test_the_local_engine_opens_a_delta_table_of_a_clients_strings(spark, local):
    rows = [("Ann", [{"a.b": "x"}], None)]
    save(spark.createDataFrame(rows, "name string, tags array<struct<`a.b`: string>>, none void"), "out.delta")
    assert "collate" not in next(Path("out.delta/_delta_log").glob("*0.json")).read_text()
    assert local.load("out.delta")[1] == rows


def test_a_delta_table_behind_a_uri(spark, local, uri):
    for mode in ("append", "overwrite"):
        save(spark.range(2), uri("out.delta"), mode=mode)
    assert local.load("out.delta")[1] == [(0,), (1,)]


def test_a_catalog_table_survives_a_failed_overwrite(on_spark, spark):
    save(spark.range(2), table="io_people")
    with pytest.raises(ConfigError, match="table io_people exists"):
        io.check_tables(spark, [Destination(table="io_people")])
    with pytest.raises(ConfigError, match="schema"):
        io.check_tables(spark, [Destination(table="nowhere.people")])
    with pytest.raises(ConfigError, match="not a Delta table"):
        on_spark.check({"id": [1]}, table="io_people", mode="merge", keys=["id"])
    with pytest.raises(DataError, match="broken"):
        save(spark.sql(FAILING), table="io_people", mode="overwrite")
    save(spark.range(1), table="io_people", mode="append")
    assert on_spark.load(table="io_people", wanted=["ID"]) == (["ID"], [(0,), (0,), (1,)])
    io.check_outputs([(spark.range(0), Destination(table="io_people", mode="overwrite"))])
    save(spark.sql("SELECT 'Ann' AS name"), table="default.io_people", mode="overwrite")
    assert on_spark.load(table="io_people") == (["name"], [("Ann",)])
    spark.sql("DROP TABLE io_people")
    assert not spark.sql("SHOW TABLES LIKE 'fuzzyspark_stage*|fuzzyspark_replaced*'").collect()
    with pytest.raises(DataError, match=r"^cannot read table io_people: .*$"):
        io.read(spark, Source(table="io_people"))


def test_merging_into_a_catalog_table(on_spark, spark):
    for ids, names in (([1, 2], ["Ann", "Bob"]), ([2], ["Bo"])):
        on_spark.save({"id": ids, "name": names}, table="io_master", mode="merge", keys=["id"])
    assert on_spark.load(table="io_master")[1] == [(1, "Ann"), (2, "Bo")]
    spark.sql("DROP TABLE io_master")
