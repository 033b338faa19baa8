"""Stores that earlier releases wrote open whole, and the functions that are part of the format have not changed.

Format 1's `history` and `timed_index` were written in two shards and in Tokyo's time zone, with appended commits. Its
`two_zones` got a second run in UTC, which stored two timestamp keys twice.
"""

import datetime
import decimal
import json
import shutil

import pyarrow as pa
import pytest
from stored_data import collected, commits, delta_rows, events, group_ids, listed, on_spark, people, stored_rows, table
from write_fixtures import CURRENT, FIXTURES, ON, WORDS, digests

import fuzzyspark as fs
from fuzzyspark.store.manifest import FORMAT

CHANGED = "stored rows would no longer meet new ones: undo the change, or see write_fixtures.py"
START = datetime.datetime(2024, 3, 1, tzinfo=datetime.UTC)
TIMED = pa.schema(
    {
        "at": pa.timestamp("us", "UTC"),
        **dict.fromkeys(["name", "street"], pa.string()),
        "owed": pa.decimal128(9, 2),
        "tags": pa.list_(pa.int32()),
    }
)
HISTORY = {"on": ["name", "street"], "key": "at", "threshold": 0.8, "canonical": ["owed desc"]}


def timed(hour, name, street, *_):
    return START + datetime.timedelta(hours=hour), name, street, decimal.Decimal(hour) / 4, [hour, None]


def hour_of(at):
    return round((at.timestamp() - START.timestamp()) / 3600)


def copy_of(name, tmp_path, version=1):
    return shutil.copytree(FIXTURES / f"format{version}" / name, tmp_path / name)


def expected(version=1, name="expected"):
    return json.loads((FIXTURES / f"format{version}" / f"{name}.json").read_text())


def stored_model(path):
    manifests = delta_rows(path)["manifest"].to_pylist()
    latest = max(map(json.loads, filter(None, manifests)), key=lambda manifest: manifest["run"])
    return fs.Model.from_dict(latest["model"]).to_dict()


@pytest.fixture(params=["local", pytest.param("spark", marks=pytest.mark.spark)])
def session(request):
    return request.getfixturevalue("spark") if request.param == "spark" else None


@pytest.fixture
def frame(session):
    return lambda *rows: on_spark(session, table(*rows)) if session else table(*rows)


@pytest.mark.parametrize("name", ["index", "kinds"])
def test_rows_are_normalised_and_keyed_as_they_were(name):
    index = fs.Index.open(FIXTURES / f"format{FORMAT}" / name)
    assert digests(index) == expected(FORMAT)["digests"][name], CHANGED


@pytest.mark.parametrize(
    ("session", "version"),
    [*(("local", version) for version in range(1, FORMAT + 1)), pytest.param("spark", 1, marks=pytest.mark.spark)],
    indirect=["session"],
)
def test_the_index_answers_and_refreshes(session, frame, tmp_path, segments, version):
    path = copy_of("index", tmp_path, version)
    index, model = fs.Index.open(session, path), stored_model(path)
    assert stored_rows(index) == sorted(CURRENT)
    probes = frame([(key, name + "e", street, city) for key, name, street, city in CURRENT[:5]])
    assert collected(fs.lookup(probes, index))["Ref_id"].tolist() == [row[0] for row in CURRENT[:5]]
    assert commits(path) == 2
    done = index.refresh(frame(CURRENT[1:]))
    assert (done.added, done.removed, index.info()["format"]) == (0, 1, FORMAT) and stored_model(path) == model
    assert collected(fs.lookup(probes, index))["Ref_id"].fillna(-1).tolist() == [-1, *(row[0] for row in CURRENT[1:5])]


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_the_state_keeps_its_ids_and_its_model(tmp_path, segments, version):
    path, ids = copy_of("state", tmp_path, version), dict(expected(version)["group_ids"])
    model = stored_model(path)
    for key in (9000, 9001):
        ids[key] = ids[CURRENT[0][0]]
        assert group_ids(fs.group(table([(key, *CURRENT[0][1:])]), ON, key="id", state=path, **WORDS)) == ids
    assert stored_model(path) == model and events(path) == list(map(tuple, expected(version).get("events", [])))


def test_a_state_with_a_history_is_migrated_whole(session, frame, tmp_path, segments):
    path, before = copy_of("history", tmp_path), expected(1, "expected_history")
    history = list(map(tuple, before["events"]))
    assert events(session, path) == history
    again = [timed(*row) for row in people(1, 30)[:3]]
    rows = collected(fs.group(frame(again, TIMED), state=path, **HISTORY), ["at"])
    rows["at"] = rows["at"].map(lambda at: hour_of(at.to_pydatetime()))
    assert rows[["at", "name", "_group_id", "name_clean", "_score", "_canonical"]].values.tolist() == before["history"]
    assert rows["tags"].tolist() == [[hour, None] for hour in rows["at"]] and events(session, path) == history

    rows = collected(fs.group(frame([timed(70, "Otto Brandt", "9 Mill Lane")], TIMED), state=path, **HISTORY), ["at"])
    assert rows["_group_id"].tolist() == [*(row[2] for row in before["history"]), 33]


def test_of_a_key_that_two_time_zones_stored_twice_the_later_row_stays(tmp_path, caplog):
    rows = fs.group(table([], TIMED), state=copy_of("two_zones", tmp_path), **HISTORY).sort_by("at")
    assert [(hour_of(at), *rest) for at, *rest in listed(rows.select(["at", "name", "_group_id"]))] == [
        (0, "Bitirlin Sibalon", 3),
        (1, "Ida Quist", 5),
        (2, "Gingingen Lunherber", 2),
        (3, "Tunduhul Ruronza", 1),
    ]
    assert "2 keys were stored twice" in caplog.text


def test_an_index_on_instants_from_another_time_zone_finds_its_rows(tmp_path):
    index, rows = fs.Index.open(copy_of("timed_index", tmp_path)), [timed(*row) for row in people(1, 30)]
    current = [*rows[1:], rows[1], timed(60, "Ida Quist", "4 Elm Row")]
    for migrated in (False, True):
        assert index.info()["format"] == 1 + migrated and stored_rows(index) == sorted(current)
        found = fs.lookup(table(rows[:4], TIMED), index, threshold=1)["Ref_name"].to_pylist()
        assert found == [None, *(row[1] for row in rows[1:4])]
        done = index.refresh(table(current, TIMED))
        assert (done.added, done.removed, done.rebuilt) == (0, 0, not migrated)
