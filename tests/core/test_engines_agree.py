"""Spark and the local engine give equal results, for every column type and every option."""

import datetime
from dataclasses import fields
from decimal import Decimal

import pyarrow as pa
import pytest
from local_runs import dirty, people

import fuzzyspark as fs
from fuzzyspark.api.results import replaying
from fuzzyspark.settings import GroupSettings, LookupSettings

COLUMNS = ["name", "street", "city"]
SCHEMA = pa.schema([("id", pa.int64()), *((name, pa.string()) for name in [*COLUMNS, "system"])])
PEOPLE = people(1, 120)
DAY = datetime.datetime(2020, 3, 8, 2, 30)
# For each type: its name in Spark, and two values.
TYPES = {
    pa.bool_(): ("boolean", True, False),
    pa.int8(): ("tinyint", -128, 5),
    pa.int32(): ("int", 1_234_567, 1_234_568),
    pa.int64(): ("bigint", 2**63 - 1, 7),
    pa.float32(): ("float", 0.1, 1e30),
    pa.float64(): ("double", 4255550123.0, float("inf")),
    pa.decimal128(38, 18): ("decimal(38,18)", Decimal("12.5"), Decimal(0)),
    pa.string(): ("string", "Ida\0 Voss 😀", ""),
    pa.binary(): ("binary", b"\0\xff", b""),
    pa.date32(): ("date", DAY.date(), datetime.date(1900, 1, 2)),
    pa.timestamp("us"): ("timestamp_ntz", DAY, DAY.replace(microsecond=10)),
    pa.timestamp("us", "UTC"): ("timestamp", *(DAY.replace(day=day, tzinfo=datetime.UTC) for day in (8, 9))),
    pa.duration("us"): ("interval day to second", datetime.timedelta(1, 2), datetime.timedelta(0, 0, 5)),
    pa.list_(pa.int64()): ("array<bigint>", [1, None], []),
    pa.map_(pa.string(), pa.float64()): ("map<string,double>", {"k": 1.5}, {}),
    pa.struct([("a", pa.string())]): ("struct<a:string>", {"a": "x"}, {"a": None}),
}
SHARED = {"delimiters": " -", "synonyms": {"Rd": "Road"}, "names": {"_Similarity_name": "n", "_Similarity_city": None}}
FLOORS = [fs.Fuzzy("name", weight=2, contains=True), fs.Fuzzy("street", min_similarity=0.5), fs.Exact("city")]
LOOKUPS = [
    {"on": COLUMNS, "check_recall": True, "shards": 2, **SHARED},
    {"on": FLOORS, "threshold": 0, "max_matches": 3, "copy": {"id": "theirs"}, "exhaustive": True},
    {"on": COLUMNS, "key": "id", "reference_key": "id", "one_to_one": True, "decisions": [(0, 1, "same")]},
    {"on": "name", "prefix": "x", "solid": fs.Cutoff(similarity=0.95), "likely": fs.Cutoff(confidence=0.6)},
]
GROUPINGS = [
    {"on": COLUMNS, "check_recall": True, "shards": 2, **SHARED},
    {"on": FLOORS, "threshold": 0.7, "canonical": "complete", "exhaustive": True, "consecutive_keys": True},
    {"on": COLUMNS, "key": "id", "canonical": ["name desc"], "one_per": "system", "decisions": [(0, 1, "same")]},
]
# Two runs on a state.
NIGHTS = [
    {"seed_ids": "id", "snapshot": True, "max_deleted": 0.9, "decisions": [(0, 1, "same")]},
    {"deleted": [7], "withdrawn": [(0, 1)], "changed_since": 1, "dry_run": True},
]
WHERE = {"scratch", "memory"}  # which have tests of their own on each engine


def numbered(rows):
    return [(index, *row, "ab"[index % 2]) for index, row in enumerate(rows)]


def both(spark, rows, schema=SCHEMA):
    """The Spark frame has its rows in another order, and in several partitions."""
    names = ", ".join(f"{each.name} {TYPES[each.type][0]}" for each in schema)
    table = pa.table(list(map(pa.array, zip(*rows, strict=True), schema.types)), schema=schema)
    return spark.createDataFrame(rows[::-1], names), table


def assert_equal(on_spark, local):
    from fuzzyspark.engine import engine_for

    collected = engine_for(on_spark).collect(on_spark, "result", limit=10**6)
    assert collected.column_names == local.column_names
    assert sorted(map(repr, collected.cast(local.schema).to_pylist())) == sorted(map(repr, local.to_pylist()))
    ours, theirs = (vars(fs.summary(each)) | {"seconds": 0, "engine": ""} for each in (on_spark, local))
    assert ours == theirs and (fs.summary(on_spark).engine, fs.summary(local).engine) == ("spark", "local")
    fs.release(on_spark)


@pytest.mark.parametrize(
    ("settings", "cases"), [(LookupSettings, LOOKUPS), (GroupSettings, [*GROUPINGS, *NIGHTS, ["state"]])]
)
def test_every_option_has_a_case(settings, cases):
    assert {each.name for each in fields(settings)} - WHERE == {"model", *(name for case in cases for name in case)}


@pytest.mark.parametrize("options", LOOKUPS, ids=range(len(LOOKUPS)))
def test_lookups(spark, options):
    sources, references = both(spark, numbered(dirty(2, PEOPLE, 150))), both(spark, numbered(PEOPLE + PEOPLE[:20]))
    assert_equal(*(fs.lookup(*tables, **options) for tables in zip(sources, references, strict=True)))


@pytest.mark.parametrize("options", GROUPINGS, ids=range(len(GROUPINGS)))
def test_groupings(spark, options):
    rows = numbered(dirty(2, PEOPLE, 300) + [(None, None, None)] * 3)
    assert_equal(*(fs.group(table, **options) for table in both(spark, rows)))


@pytest.mark.parametrize("has_giant", [False, True])
def test_a_screened_grouping(spark, monkeypatch, has_giant):
    if has_giant:
        monkeypatch.setattr("fuzzyspark.pipeline.groups.small_components", lambda links: None)
    monkeypatch.setattr("fuzzyspark.pipeline.groups.LEAST_CANDIDATES", 1)
    monkeypatch.setattr("fuzzyspark.resolve.screen.LEAST_KEPT", 1)
    results = [fs.group(table, COLUMNS, shards=5) for table in both(spark, numbered(dirty(2, PEOPLE, 400)))]
    with replaying(results[0]) as replay:
        assert replay.trace.resolver.screen
    assert_equal(*results)


def test_a_saved_model(spark):
    sources, references = both(spark, numbered(dirty(2, PEOPLE, 150))), both(spark, numbered(PEOPLE))
    model = fs.summary(fs.lookup(sources[1][:90], references[1], COLUMNS)).model
    assert_equal(*(fs.lookup(*tables, COLUMNS, model=model) for tables in zip(sources, references, strict=True)))


def test_runs_on_a_state(spark, tmp_path):
    rows = numbered(dirty(2, PEOPLE, 200))
    for options, given in zip(NIGHTS, (rows[:150], rows[150:]), strict=True):
        gone = both(spark, [rows[at] for at in options["deleted"]]) if "deleted" in options else (None, None)
        assert_equal(
            *(
                fs.group(table, COLUMNS, key="id", state=tmp_path / name, **options | {"deleted": deleted})
                for name, table, deleted in zip(("spark", "local"), both(spark, given), gone, strict=True)
            )
        )


def test_every_type_in_any_time_zone(spark):
    schema = pa.schema([("id", pa.int64()), *((f"v{index}", kind) for index, kind in enumerate(TYPES))])
    _, *values = zip(*TYPES.values(), strict=True)
    rows = [(index, *row) for index, row in enumerate([*values, *values, *[(None,) * len(TYPES)] * 2])]
    tables, on, zone = both(spark, rows, schema), schema.names[1:], spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", "America/Los_Angeles")
    try:
        assert_equal(*(fs.group(table, on, threshold=0.9, canonical=on) for table in tables))
        assert_equal(*(fs.lookup(table, table, on, threshold=0, max_matches=3) for table in tables))
    finally:
        spark.conf.set("spark.sql.session.timeZone", zone)
