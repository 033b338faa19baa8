"""An index keeps in step with its reference."""

import logging
import random
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stored_data import ON, SCHEMA, collected, copies, frame, people, retyped, stored_rows

import fuzzyspark as fs
from fuzzyspark.store import manifest
from fuzzyspark.store.index import refreshing, screening
from fuzzyspark.store.index.differences import surplus
from fuzzyspark.store.sieve import Sieve

PEOPLE = people(1, 300)
NUMBERS = st.lists(st.integers(-3, 3) | st.integers(-(2**63), 2**63 - 1), max_size=30)


@settings(derandomize=True, deadline=None)
@given(NUMBERS, NUMBERS)
def test_surplus_and_sieve_agree_with_counting(ours, theirs):
    a, b = np.array(ours, np.int64), np.array(theirs, np.int64)
    assert Counter(a[surplus(a, b)].tolist()) == Counter(ours) - Counter(theirs)
    assert Sieve.exactly(b).passes(a).tolist() == [value in theirs for value in ours]


def delta(spark, path, rows, feed=False):
    writer = frame(spark, rows).write.format("delta").option("delta.enableChangeDataFeed", str(feed).lower())
    writer.save(str(path))
    return spark.read.format("delta").load(str(path))


def best(spark, rows, index, **options):
    return collected(fs.lookup(frame(spark, rows), index, **options))["Ref_id"].fillna(-1).tolist()


def test_rounds_of_mixed_changes_end_as_a_rebuild_does(spark, tmp_path, segments, monkeypatch):
    """Without a key, and with repeated rows. The fourth round compacts, and the second runs on the cluster."""
    monkeypatch.setattr(manifest, "MAX_SEGMENTS", 3)
    rng, rows, deleted = random.Random(5), PEOPLE + PEOPLE[:20], set()
    index = fs.Index.build(frame(spark, rows), ON, tmp_path / "index")
    for round_ in range(6):
        before = Counter(rows)
        rng.shuffle(rows)
        deleted |= {row[0] for row in rows[:10]}
        rows = rows[20:] + [retyped(rng, row) for row in rows[10:20]] + people(round_, 8, 1000 + 10 * round_)
        rows += rows[:3]
        done = index.refresh(frame(spark, rows), shards=2 if round_ == 1 else None)
        changes = (Counter(rows) - before).total(), (before - Counter(rows)).total()
        assert (done.method, done.added, done.removed, done.rebuilt) == ("row hashes", *changes, round_ == 3)
    assert stored_rows(index) == sorted(rows)

    rebuilt, probes = fs.Index.build(frame(spark, rows), ON, tmp_path / "rebuilt"), copies(6, PEOPLE + rows, 300, 0)
    found = best(spark, probes, index, threshold=0.7)
    assert found == best(spark, probes, rebuilt, threshold=0.7)
    assert len(set(found)) > 150 and not set(found) & (deleted - {row[0] for row in rows})
    assert sorted(index.tokens.collect()) == sorted(rebuilt.tokens.collect())


@pytest.mark.parametrize("racing", [False, True])
def test_a_large_reference_in_files_is_screened_by_its_hashes(spark, tmp_path, segments, monkeypatch, racing):
    """If the files change between its two reads, it is read once more, whole."""
    monkeypatch.setattr(screening, "fits_driver", lambda _: False)
    index = fs.Index.build(frame(spark, PEOPLE + PEOPLE[:2]), ON, tmp_path / "index")
    rows = PEOPLE[1:] + PEOPLE[5:7] + people(2, 3, 1000)
    frame(spark, rows).write.parquet(str(tmp_path / "people"))
    found = []

    def spy(*arguments):
        found.append(screening.screened(*arguments))
        return replace(found[0], rows=found[0].rows.where("id != 1000")) if racing else found[0]

    monkeypatch.setattr(refreshing, "screened", spy)
    done = index.refresh(spark.read.parquet(str(tmp_path / "people")))
    assert (found[0].count, done.added, done.removed) == (8, 5, 3) and stored_rows(index) == sorted(rows)


def test_the_change_feed_is_used_and_lookups_catch_up(spark, tmp_path, segments, caplog):
    table, path = f"delta.`{tmp_path}/people`", tmp_path / "index"
    index = fs.Index.build(delta(spark, tmp_path / "people", PEOPLE, feed=True), ON, path, key="id")
    assert index.refresh().method == "version" and index.info()["stale"] is False
    spark.sql(f"INSERT INTO {table} VALUES (900, 'Ida Quist', '4 Elm Row', 'Ely'), (901, 'Brief Stay', '', '')")
    spark.sql(f"UPDATE {table} SET name = 'Otto Brandt' WHERE id = 5")
    spark.sql(f"DELETE FROM {table} WHERE id IN (6, 901)")
    probes = [(1, "Ida Quist", "4 Elm Row", "Ely"), (2, "Otto Brandt", *PEOPLE[5][2:]), PEOPLE[6]]

    with pytest.raises(fs.StoreError, match=r"holds version 0 of .*people, which .* is at version 3; refresh it"):
        fs.lookup(frame(spark, probes), fs.Index.open(spark, path, stale="error"))
    with caplog.at_level(logging.WARNING, "fuzzyspark"):
        assert best(spark, probes, fs.Index.open(spark, path, stale="warn"), threshold=0.9) == [-1, -1, 6]
    assert "is at version 3" in caplog.text
    done = fs.Index.open(spark, path).refresh()
    assert (done.method, done.added, done.removed, done.rebuilt) == ("change feed", 2, 2, False)

    spark.sql(f"DELETE FROM {table} WHERE id = 900")
    assert best(spark, probes, index, threshold=0.9) == [-1, 5, -1]
    assert fs.Index.open(spark, path).info()["run"] == 3


def test_a_table_without_a_feed_or_made_anew_is_compared(spark, tmp_path, segments):
    place = tmp_path / "people"
    index = fs.Index.build(delta(spark, place, PEOPLE[:50]), ON, tmp_path / "index")
    frame(spark, PEOPLE[50:55]).write.format("delta").mode("append").save(str(place))
    assert (done := index.refresh()).method == "row hashes" and done.added == 5
    # The new table passes the old one's version, and its feed tells nothing of the old rows.
    shutil.rmtree(place)
    delta(spark, place, PEOPLE[100:110], feed=True)
    for row in PEOPLE[110:112]:
        frame(spark, [row]).write.format("delta").mode("append").save(str(place))
    assert index.refresh().method == "row hashes" and stored_rows(index) == PEOPLE[100:112]


def test_a_query_on_a_catalog_table_is_followed_but_not_read(spark, tmp_path):
    spark.sql(f"CREATE TABLE followed_people ({SCHEMA}) USING delta LOCATION '{tmp_path}/people'")
    try:
        fs.Index.build(spark.table("followed_people").where("id < 10"), ON, tmp_path / "index")
        frame(spark, PEOPLE[:20]).write.insertInto("followed_people")
        index = fs.Index.open(spark, tmp_path / "index")
        with pytest.raises(fs.StoreError, match="is at version 1; refresh it"):
            fs.lookup(frame(spark, PEOPLE[:1]), index)
        with pytest.raises(fs.ConfigError, match="give the reference"):
            index.refresh()
        index.refresh(spark.table("followed_people").where("id < 10"))
        assert best(spark, PEOPLE[9:11], index, threshold=1) == [9, -1]
    finally:
        spark.sql("DROP TABLE followed_people")


def test_bad_keys_store_nothing_and_new_columns_rebuild(spark, tmp_path, segments):
    with pytest.raises(fs.DataError, match="key column holds '0' 2 times"):
        fs.Index.build(frame(spark, PEOPLE + PEOPLE[:1]), ON, tmp_path / "index", key="id")
    index = fs.Index.build(frame(spark, PEOPLE), ON, tmp_path / "index", key="id")
    with pytest.raises(fs.DataError, match="key column holds '3' 2 times"):
        index.refresh(frame(spark, [*PEOPLE, (3, "Ida Quist", "", "")]))
    assert str(index.refresh(frame(spark, PEOPLE))) == "the index was up to date" and index.info()["run"] == 1
    assert index.refresh(frame(spark, PEOPLE).selectExpr("*", "id * 2 as twice")).rebuilt
    assert index.rows.where("id = 4").first()["twice"] == 8


def test_a_query_is_read_anew_and_what_defeats_following_is_warned_of(spark, tmp_path, segments, caplog):
    query = delta(spark, tmp_path / "people", PEOPLE[:5]).where("id < 8")
    index = fs.Index.build(query, ON, tmp_path / "index")
    frame(spark, PEOPLE[5:10]).write.format("delta").mode("append").save(str(tmp_path / "people"))
    assert index.refresh().added == 3 and "the reference is cached" not in caplog.text
    try:
        index.refresh(query.cache())
    finally:
        query.unpersist()
    assert "the reference is cached" in caplog.text and "no longer notice" not in caplog.text
    index.refresh(frame(spark, PEOPLE[:8]))
    assert "no longer notice" in caplog.text and index.info()["follows"] == {}


def test_a_null_that_moves_inside_a_column_is_a_change(spark, tmp_path, segments):
    schema = "name string, phones struct<home: string, work: string>, marks array<int>"
    index = fs.Index.build(
        frame(spark, [("Ida", ("1", None), []), ("Otto", None, [1])], schema), "name", tmp_path / "index"
    )
    done = index.refresh(frame(spark, [("Ida", (None, "1"), []), ("Otto", None, [1, None])], schema))
    assert (done.added, done.removed) == (2, 2)


def test_an_index_outlives_its_reference_only_if_asked(spark, tmp_path, caplog):
    fs.Index.build(delta(spark, tmp_path / "people", PEOPLE[:5]), ON, tmp_path / "index", key="id")
    shutil.rmtree(tmp_path / "people")
    with pytest.raises(fs.FuzzySparkError, match="cannot read the history"):
        best(spark, PEOPLE[:1], fs.Index.open(spark, tmp_path / "index"))
    index = fs.Index.open(spark, tmp_path / "index", stale="warn")
    assert index.info()["stale"] and best(spark, PEOPLE[:1], index) == [0]
    assert "may be out of date" in caplog.text
