"""Either engine opens what the other wrote, and Spark follows Delta tables."""

import datetime
import shutil

import pyarrow as pa
import pytest
from killed_writer import GROUPING, JOBS, NEW, OLD
from pandas.testing import assert_frame_equal
from stored_data import (
    ON,
    all_bytes,
    collected,
    commits,
    copies,
    events,
    keys,
    listed,
    on_spark,
    people,
    stored_rows,
    table,
)

import fuzzyspark as fs
from fuzzyspark.store import publishing

PEOPLE = people(1, 300)


@pytest.fixture
def frame(spark):
    return lambda *rows: on_spark(spark, table(*rows))


def best(rows, index, **options):
    return collected(fs.lookup(rows, index, **options))["Ref_id"].fillna(-1).tolist()


def test_an_index_from_spark_equals_a_local_one(spark, frame, tmp_path, segments):
    rows, probes = PEOPLE[5:] + people(2, 5, 900), copies(3, PEOPLE, 40, 5000)
    local = fs.Index.build(table(PEOPLE), ON, tmp_path / "local", key="id")
    index = fs.Index.build(frame(PEOPLE), ON, tmp_path / "spark 100%", key="id", shards=2)
    assert index.refresh(frame(rows), shards=2) == local.refresh(table(rows))
    expected = collected(fs.lookup(table(probes), local, threshold=0.6))
    assert_frame_equal(collected(fs.lookup(frame(probes), index, threshold=0.6, shards=2)), expected)
    assert_frame_equal(collected(fs.lookup(frame(probes), local, threshold=0.6)), expected)
    assert_frame_equal(collected(fs.lookup(table(probes), index, threshold=0.6)), expected)

    tokens = sorted(listed(local.tokens))
    assert sorted(listed(index.tokens)) == tokens and stored_rows(index) == sorted(rows)
    for name in ("local", "spark 100%"):
        query = f"""SELECT token, `column`, sum(frequency) AS frequency FROM delta.`{tmp_path / name}`
                    WHERE token IS NOT NULL GROUP BY ALL HAVING sum(frequency) > 0"""
        assert sorted(listed(spark.sql(query))) == [row[:3] for row in tokens]


def test_a_state_goes_back_and_forth_between_the_engines(spark, frame, tmp_path, segments):
    """The second night runs on the cluster, and the first in the driver."""
    nights = [
        (PEOPLE + copies(2, PEOPLE, 100, 1000), {}),
        (copies(7, PEOPLE, 30, 5000), {"deleted": keys(range(20, 40)), "decisions": [(1, 2, "same")], "shards": 2}),
        ([(4, "Ida Quist", "4 Elm Row", "Ely"), (1, *PEOPLE[9][1:])], {}),
    ]
    for night, (rows, options) in enumerate(nights):
        expected = collected(fs.group(table(rows), ON, key="id", state=tmp_path / "local", **options))
        options |= {"deleted": on_spark(spark, options["deleted"])} if "deleted" in options else {}
        given = frame(rows) if night < 2 else table(rows)
        assert_frame_equal(collected(fs.group(given, ON, key="id", state=tmp_path / "mixed", **options)), expected)
    assert events(spark, tmp_path / "mixed") == events(tmp_path / "local") != []
    assert listed(fs.group_decisions(spark, tmp_path / "mixed")) == [("1", "2", "same", 2)]

    assert PEOPLE[25][2].lower().encode() in all_bytes(tmp_path / "mixed")
    fs.purge(spark, tmp_path / "mixed")
    remaining = [row[2] for row in listed(expected[["id", "name", "street"]])]
    assert not any(
        row[2].lower().encode() in all_bytes(tmp_path / "mixed") for row in PEOPLE if row[2] not in remaining
    )
    assert_frame_equal(collected(fs.group(table([]), ON, key="id", state=tmp_path / "mixed")), expected)


def test_nothing_depends_on_the_sessions_time_zone(spark, frame, tmp_path):
    schema = pa.schema({"id": pa.timestamp("us", "UTC"), "name": pa.string(), "tags": pa.list_(pa.int32())})
    rows = [(datetime.datetime(2024, 3, day, tzinfo=datetime.UTC), PEOPLE[day][1], [day, None]) for day in (1, 2, 3)]
    options, zone = (
        {"on": "name", "key": "id", "state": tmp_path / "state"},
        spark.conf.get("spark.sql.session.timeZone"),
    )
    try:
        spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
        before = collected(fs.group(frame(rows, schema), **options))
        index = fs.Index.build(frame(rows, schema), fs.Exact("id"), tmp_path / "index [new]")
        spark.conf.set("spark.sql.session.timeZone", "America/Lima")
        assert_frame_equal(collected(fs.group(frame(rows, schema), **options)), before)
        assert collected(fs.lookup(frame(rows, schema), index))["Ref_tags"].tolist() == [row[2] for row in rows]
    finally:
        spark.conf.set("spark.sql.session.timeZone", zone)
    assert commits(tmp_path / "state") == 1


@pytest.mark.parametrize("loser", ["spark", "local"])
def test_a_writer_that_the_other_engine_overtook_is_told(spark, frame, tmp_path, monkeypatch, loser):
    """Delta skips the write, though it would replace the table."""
    path = tmp_path / "index"
    fs.Index.build(table(OLD), ON, path, key="id")

    def overtake(*_):
        monkeypatch.setattr(publishing, "progress", lambda *_: None)
        fs.Index.open(path).refresh(table(NEW) if loser == "spark" else frame(NEW))

    monkeypatch.setattr(publishing, "progress", overtake)
    with pytest.raises(fs.StoreError, match=r"another writer changed .* stored nothing"):
        fs.Index.open(path).refresh((frame if loser == "spark" else table)(OLD[1:]))
    assert stored_rows(fs.Index.open(path)) == NEW and commits(path) == 2


def test_spark_may_restore_and_optimize_a_state(spark, frame, tmp_path, segments):
    state = tmp_path / "state"
    fs.group(table(OLD), state=state, **GROUPING)
    lost = fs.group(table(people(5, 1, 700)), state=state, changed_since=1, **GROUPING)["_group_id"][0].as_py()
    spark.sql(f"RESTORE TABLE delta.`{state}` TO VERSION AS OF 0")
    rows = collected(fs.group(frame(people(6, 1, 800)), state=state, changed_since=1, **GROUPING))
    assert listed(rows[["id", "_group_id", "_run"]]) == [(800, lost + 1, 3)]
    spark.sql(f"OPTIMIZE delta.`{state}`")
    assert sorted(JOBS["group"](state)["id"].to_pylist()) == [*(row[0] for row in NEW), 800]


def test_the_change_feed_is_used_and_lookups_catch_up(spark, frame, tmp_path, segments):
    name, path = f"delta.`{tmp_path}/people`", tmp_path / "index"
    frame(PEOPLE).write.format("delta").option("delta.enableChangeDataFeed", "true").save(str(tmp_path / "people"))
    index = fs.Index.build(spark.read.format("delta").load(str(tmp_path / "people")), ON, path, key="id")
    assert index.refresh().method == "version"
    spark.sql(f"INSERT INTO {name} VALUES (900, 'Ida Quist', '4 Elm Row', 'Ely'), (901, 'Brief Stay', '', '')")
    spark.sql(f"UPDATE {name} SET name = 'Otto Brandt' WHERE id = 5")
    spark.sql(f"DELETE FROM {name} WHERE id IN (6, 901)")
    done = fs.Index.open(spark, path).refresh()
    assert (done.method, done.added, done.removed, done.rebuilt) == ("change feed", 2, 2, False)
    assert fs.Index.open(path).info()["stale"] is False

    spark.sql(f"ALTER TABLE {name} SET TBLPROPERTIES ('delta.enableChangeDataFeed' = 'false')")
    spark.sql(f"DELETE FROM {name} WHERE id = 900")
    probes = [(1, "Ida Quist", "4 Elm Row", "Ely"), (2, "Otto Brandt", *PEOPLE[5][2:]), PEOPLE[6]]
    assert best(frame(probes), index, threshold=0.9) == [-1, 5, -1]


def test_an_index_of_a_query_tells_the_truth_about_its_version(spark, frame, tmp_path, caplog):
    place, path = str(tmp_path / "my people"), tmp_path / "index"
    for rows in (PEOPLE[:10], PEOPLE[10:20]):
        frame(rows).selectExpr("*", "id % 2 as odd").write.format("delta").partitionBy("odd").save(place, mode="append")

    def version(number=None):
        return spark.read.format("delta").options(**({} if number is None else {"versionAsOf": number})).load(place)

    def reported():
        info = fs.Index.open(path).info()
        return *info["follows"].values(), info["stale"]

    index = fs.Index.build(version(0), ON, path)
    assert reported() == (0, True) and len(stored_rows(fs.Index.open(path))) == 10
    with pytest.raises(fs.StoreError, match=r"holds version 0 of .* now at version 1; refresh it"):
        fs.lookup(frame(PEOPLE[:1]), index)
    # The latest version has every file that this reads, and so has the one before.
    index.refresh(version(0).where("odd = 1"))
    assert reported() == (None, None)
    index.refresh(version().where("odd = 1"))
    assert reported() == (1, False)
    spark.sql(f"DELETE FROM delta.`{place}` WHERE id < 5")
    assert reported() == (1, True)
    index.refresh(version(1).where("odd = 1"))
    assert reported() == (None, True)
    index.refresh(frame(PEOPLE[:8]))
    assert "no longer notice" in caplog.text and reported() == (None,)


def test_other_files_at_a_uri_are_not_written_among(spark, frame, tmp_path):
    """Hadoop's viewfs stands in for an object store, which Python cannot list."""
    spark.conf.set("fs.viewfs.mounttable.stores.link./data", tmp_path.as_uri())
    (tmp_path / "csv [1]" / "2024").mkdir(parents=True)
    (tmp_path / "csv [1]" / "2024" / "mine.csv").write_text("id\n1\n")
    for name in ("csv [1]", "csv [1]/2024/mine.csv"):
        with pytest.raises(fs.StoreError, match="choose another path"):
            fs.Index.build(frame(OLD), ON, f"viewfs://stores/data/{name}")

    # What a first write leaves when it is killed is no obstacle.
    fs.Index.build(table(OLD), ON, tmp_path / "begun")
    shutil.rmtree(tmp_path / "begun" / "_delta_log")
    (tmp_path / "empty").mkdir()
    for name in ("begun", "empty", "absent"):
        with pytest.raises(fs.StoreError, match="there is no index"):
            fs.Index.open(spark, f"viewfs://stores/data/{name}")
