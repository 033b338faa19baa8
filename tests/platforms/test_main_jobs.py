"""The short suite that runs on every platform. See `platform` for what each test must not leave behind."""

import pytest
from quickstart import CUSTOMERS, DUPLICATES, check_outputs, groups

import fuzzyspark as fs
from fuzzyspark import io
from fuzzyspark.cli import main

F, errors = pytest.importorskip("pyspark.sql.functions"), pytest.importorskip("pyspark.errors")
ORDERS_ON = {"buyer": "name", "street": "street", "city": "city"}
CUSTOMERS_ON = [fs.Fuzzy("name", min_similarity=0.75), "street", "city", "phone", "email"]
pytestmark = pytest.mark.usefixtures("folder")


def read(spark, name):
    return io.read(spark, io.Source(path=f"conf/data/{name}.csv"))


def customers_of(result):
    return [row.Ref_id or "" for row in sorted(result.collect())]


def test_a_job_file(platform):
    main(["run", "conf/quickstart.toml", "--engine", "spark"])
    check_outputs(".")


def test_a_grouping_across_shards_and_what_follows_it(strictest):
    result = fs.group(read(strictest, "customers"), CUSTOMERS_ON, key="id", shards=2)
    rows = result.collect()
    assert groups([row.id for row in rows], [row._key_out for row in rows]) == DUPLICATES
    assert sorted(row._rows for row in fs.golden(result, {"name": "longest"}).collect())[-3:] == [2, 3, 3]
    fs.release(result)


def test_a_source_that_differs_each_time_it_is_read(platform):
    name = "concat_ws(' ', uuid(), reflect('java.lang.Math', 'random'))"
    rows = platform.range(0, 400, 1, 2).repartition(2, F.rand()).limit(60).selectExpr("id", f"{name} name")
    result = fs.group(rows.withColumn("copy", F.explode(F.array(F.lit(0), F.lit(1)))), "name", threshold=0.95)
    rows = sorted(result.collect())
    by_key = {row._key_in: row for row in rows}
    assert len(by_key) == 120 and len({row._key_out for row in rows}) == 60
    assert all(by_key[row._key_out][:2] == (row.id, row.name) == (row.id, row.name_clean) for row in rows)
    assert sorted(result.collect()) == rows
    fs.release(result)


def test_a_lookup_across_shards_with_a_scratch_folder(strictest, folder):
    scratch = folder / "scratch [1]"
    orders, customers = read(strictest, "orders"), read(strictest, "customers")
    result = fs.lookup(orders, customers, ORDERS_ON, shards=2, scratch=scratch)
    assert customers_of(result) == CUSTOMERS and list(scratch.iterdir())
    fs.release(result)
    assert not list(scratch.iterdir())


def test_a_scratch_schema_is_left_empty_by_a_run_that_fails(strictest):
    strictest.sql("CREATE SCHEMA `for_scratch`")
    try:
        with pytest.raises(fs.DataError, match="key column holds"):
            fs.group(read(strictest, "customers"), "name", key="city", shards=1, scratch="for_scratch")
    finally:
        strictest.sql("DROP SCHEMA for_scratch")  # which fails unless it is empty


def test_scratch_that_cannot_be_used(strictest, folder):
    rows = strictest.sql("SELECT 'Ida Voss' name")
    for scratch, message in [("no such", "not a schema"), (folder / "conf/quickstart.toml", "cannot be written to")]:
        with pytest.raises(fs.ConfigError, match=message):
            fs.group(rows, "name", scratch=scratch)


def test_review_evaluate_explain_and_similarity(strictest):
    orders, customers = read(strictest, "orders"), read(strictest, "customers")
    result = fs.lookup(orders, customers, ORDERS_ON, key="order_id", reference_key="id")
    assert "Priya Ragunathan" in fs.review(result)._repr_html_()
    truth = strictest.createDataFrame([(str(1001 + n), id) for n, id in enumerate(CUSTOMERS) if id], ["left", "right"])
    assert fs.evaluate(result, truth).f1 == 1
    assert fs.explain(result, "1002", "3").matched
    assert result.where("order_id = '1001'").select(fs.similarity("buyer", "Ref_name")).first()[0] == 1
    fs.release(result)


def test_a_stored_index_and_stored_groups(strictest, folder):
    customers = read(strictest, "customers").withColumn("since", F.expr("timestamp'2020-01-02 03:04:05'"))
    index = fs.Index.build(customers, ["name", "street", "city"], folder / "index", key="id")
    result = fs.lookup(read(strictest, "orders"), index, ORDERS_ON)
    assert customers_of(result) == CUSTOMERS
    fs.release(result)
    result = fs.group(customers, CUSTOMERS_ON, key="id", state=folder / "state")
    rows = result.collect()
    assert groups([row.id for row in rows], [row._group_id for row in rows]) == DUPLICATES
    fs.release(result)


@pytest.mark.spark
def test_the_serverless_stand_in_refuses_what_serverless_does(request):
    if not request.config.getoption("--connect"):
        pytest.skip("needs --connect")
    spark = request.getfixturevalue("serverless")
    calls = [spark.range(1).cache, spark.catalog.clearCache, lambda: spark.conf.set("spark.sql.caseSensitive", "true")]
    for call in [*calls, spark.range(1).localCheckpoint]:
        with pytest.raises(errors.PySparkException, match="NOT_SUPPORTED_WITH_SERVERLESS"):
            call()
