"""An index keeps in step with its reference."""

import random
import shutil
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from deltalake import write_deltalake
from hypothesis import given, settings
from hypothesis import strategies as st
from stored_data import ON, commits, copies, delta_rows, listed, people, retyped, stored_rows, table

import fuzzyspark as fs
from fuzzyspark.store import manifest
from fuzzyspark.store.changes import surplus

PEOPLE = people(1, 300)
NUMBERS = st.lists(st.integers(-3, 3) | st.integers(-(2**63), 2**63 - 1), max_size=30)


@settings(derandomize=True, deadline=None)
@given(NUMBERS, NUMBERS)
def test_surplus_agrees_with_counting(ours, theirs):
    a, b = np.array(ours, np.int64), np.array(theirs, np.int64)
    assert Counter(a[surplus(a, b)].tolist()) == Counter(ours) - Counter(theirs)


def best(rows, index, **options):
    return fs.lookup(table(rows), index, **options)["Ref_id"].to_pylist()


def test_rounds_of_mixed_changes_end_as_a_rebuild_does(tmp_path, segments, monkeypatch):
    """Without a key, and with repeated rows. The fourth round compacts."""
    monkeypatch.setattr(manifest, "MAX_SEGMENTS", 3)
    rng, rows, deleted = random.Random(5), PEOPLE + PEOPLE[:20], set()
    index = fs.Index.build(table(rows), ON, tmp_path / "index")
    for round_ in range(6):
        before = Counter(rows)
        rng.shuffle(rows)
        deleted |= {row[0] for row in rows[:10]}
        rows = rows[20:] + [retyped(rng, row) for row in rows[10:20]] + people(round_, 8, 1000 + 10 * round_)
        rows += rows[:3]
        done = index.refresh(table(rows), shards=2 if round_ % 2 else None)
        changes = (Counter(rows) - before).total(), (before - Counter(rows)).total()
        assert (done.method, done.added, done.removed, done.rebuilt) == ("row hashes", *changes, round_ == 3)
    assert stored_rows(index) == sorted(rows)

    rebuilt, probes = fs.Index.build(table(rows), ON, tmp_path / "rebuilt"), copies(6, PEOPLE + rows, 300, 0)
    found = best(probes, index, threshold=0.7)
    assert found == best(probes, rebuilt, threshold=0.7)
    assert len(set(found)) > 150 and not set(found) & (deleted - {row[0] for row in rows})
    assert sorted(listed(index.tokens)) == sorted(listed(rebuilt.tokens))
    changes = delta_rows(tmp_path / "index").select(["token", "column", "frequency"]).drop_null()
    netted = Counter()
    for token, column, frequency in listed(changes):
        netted[token, column] += frequency
    assert +netted == {row[:2]: row[2] for row in listed(rebuilt.tokens)} and not -netted


def test_an_open_index_sees_another_writers_refresh(tmp_path):
    index = fs.Index.build(table(PEOPLE[:5]), ON, tmp_path / "index")
    fs.Index.open(tmp_path / "index").refresh(table(PEOPLE[1:6]))
    assert best([PEOPLE[0], PEOPLE[5]], index, threshold=0.9) == [None, 5]


def test_an_index_is_emptied_only_on_request(tmp_path):
    index = fs.Index.build(table(PEOPLE[:5]), ON, tmp_path / "index")
    for emptying in (
        lambda: index.refresh(table([])),
        lambda: index.refresh(table([]).drop_columns(["id"])),
        lambda: fs.Index.build(table([]), ON, tmp_path / "index"),
    ):
        with pytest.raises(fs.DataError, match=r"no rows, which would empty the index .* allow_empty=True"):
            emptying()
    assert commits(tmp_path / "index") == 1
    assert index.refresh(table([]), allow_empty=True).removed == 5 and stored_rows(index) == []


@pytest.mark.parametrize(
    "wrong",
    [
        {"overwrite": "false"},
        {"follow": "false"},
        {"follow": 1},
        {"key": 3},
        {"shards": "2"},
        {"path": 3},
        {"shard": 2},
    ],
    ids=str,
)
def test_arguments_of_the_wrong_type_are_refused(tmp_path, wrong):
    index = fs.Index.build(table(PEOPLE[:5]), ON, tmp_path / "index")
    with pytest.raises(fs.ConfigError, match=next(iter(wrong))):
        fs.Index.build(**{"reference": table(PEOPLE[:5]), "on": "name", "path": tmp_path / "index"} | wrong)
    with pytest.raises(fs.ConfigError, match="allow_empty is 'false'"):
        index.refresh(table([]), allow_empty="false")
    assert commits(tmp_path / "index") == 1


def test_a_named_table_is_followed_without_spark(tmp_path, segments, caplog):
    place, path = tmp_path / "people", tmp_path / "index"
    write_deltalake(place, table(PEOPLE[:50]))
    index = fs.Index.build(table(PEOPLE[:50]), ON, path, key="id", follow=place)
    assert index.refresh().method == "version" and index.info()["stale"] is False
    write_deltalake(place, table(PEOPLE[50:55]), mode="append")
    with pytest.raises(fs.StoreError, match=r"holds version 0 of .*people, which is now at version 1; refresh it"):
        best(PEOPLE[50:51], fs.Index.open(path, stale="error"))
    assert best(PEOPLE[50:51], fs.Index.open(path, stale="warn"), threshold=0.9) == [None]
    assert best(PEOPLE[50:51], index, threshold=0.9) == [50] and "refreshing it" in caplog.text

    # Another table takes its place, and reaches the same version.
    shutil.rmtree(place)
    with pytest.raises(fs.FuzzySparkError, match="cannot read the history"):
        best(PEOPLE[:1], index)
    for rows in (PEOPLE[100:110], PEOPLE[110:112]):
        write_deltalake(place, table(rows), mode="append")
    assert index.info()["stale"] and index.refresh().removed == 55 and stored_rows(index) == PEOPLE[100:112]


def test_bad_keys_store_nothing_and_new_columns_rebuild(tmp_path, segments):
    with pytest.raises(fs.DataError, match="key column holds '0' 2 times"):
        fs.Index.build(table(PEOPLE + PEOPLE[:1]), ON, tmp_path / "index", key="id")
    index = fs.Index.build(table(PEOPLE), ON, tmp_path / "index", key="id")
    with pytest.raises(fs.DataError, match="key column holds '3' 2 times"):
        index.refresh(table([*PEOPLE, (3, "Ida Quist", "", "")]))
    assert str(index.refresh(table(PEOPLE))) == "the index was up to date" and index.info()["run"] == 1
    with pytest.raises(fs.ConfigError, match="give the reference"):
        fs.Index.open(tmp_path / "index").refresh()
    assert index.refresh(table(PEOPLE).append_column("twice", [range(0, 600, 2)])).rebuilt
    assert listed(index.rows)[4] == ("4", *PEOPLE[4], 8)


def test_a_null_that_moves_inside_a_column_is_a_change(tmp_path, segments):
    phones = pa.struct({"home": pa.string(), "work": pa.string()})
    schema = pa.schema({"name": pa.string(), "phones": phones, "marks": pa.list_(pa.int32())})
    index = fs.Index.build(table([("Ida", ("1", None), []), ("Otto", None, [1])], schema), "name", tmp_path / "index")
    done = index.refresh(table([("Ida", (None, "1"), []), ("Otto", None, [1, None])], schema))
    assert (done.added, done.removed) == (2, 2)
