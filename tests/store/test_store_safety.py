"""Kills, races, purges, and paths that hold something else."""

import errno
import json
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import killed_writer
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake
from killed_writer import GROUPING, JOBS, NEW, OLD
from stored_data import ON, all_bytes, commits, events, group_ids, keys, listed, people, stored_rows, table

import fuzzyspark as fs
from fuzzyspark.errors import NeedsSpark
from fuzzyspark.store import local_table, publishing, snapshot


def grouped(path):
    return group_ids(fs.group(table([]), state=path, **GROUPING))


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    fs.Index.build(table(OLD), ON, folder / "refresh", key="id")
    fs.group(table(OLD), state=folder / "group", **GROUPING)
    return folder


@pytest.fixture
def index(old, tmp_path):
    return shutil.copytree(old / "refresh", tmp_path / "index")


@pytest.mark.parametrize(("job", "point"), [("build", "writing"), ("group", "writing"), ("refresh", "committed")])
def test_a_killed_writer_loses_nothing(old, tmp_path, segments, job, point):
    path = tmp_path / "store" if job == "build" else shutil.copytree(old / job, tmp_path / "store")

    def seen():
        try:
            return grouped(path) if job == "group" else stored_rows(fs.Index.open(path))
        except fs.StoreError as error:
            return str(error).partition(" at ")[0]

    before = seen()
    after = group_ids(JOBS[job](shutil.copytree(path, tmp_path / "undisturbed"))) if job == "group" else NEW
    assert subprocess.run([sys.executable, killed_writer.__file__, job, path, point]).returncode == killed_writer.KILLED
    assert before != after and seen() == (after if point == "committed" else before)
    JOBS[job](path)
    assert seen() == after and commits(path) == (1 if job == "build" else 2)


@pytest.mark.parametrize("job", ["build", "group"])
def test_a_first_write_that_fails_leaves_nothing(tmp_path, monkeypatch, job):
    def fail_halfway(place, *_, **__):
        (place / "part-0.parquet").write_bytes(b"PAR1")
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(local_table, "write_deltalake", fail_halfway)
    with pytest.raises(fs.StoreError, match=r"cannot write the store at .*store: .*Input/output"):
        JOBS[job](tmp_path / "store")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("job", JOBS)
def test_of_two_writers_at_once_one_wins(old, tmp_path, segments, monkeypatch, job):
    path = tmp_path / "store" if job == "build" else shutil.copytree(old / job, tmp_path / "store")
    together = threading.Barrier(2, timeout=120)
    monkeypatch.setattr(publishing, "progress", lambda *_: together.wait())
    with ThreadPoolExecutor(2) as pool:
        errors = [run.exception() for run in [pool.submit(JOBS[job], path) for _ in range(2)]]
    (error,) = filter(None, errors)
    assert isinstance(error, fs.StoreError) and "another writer changed" in str(error)
    assert commits(path) == (1 if job == "build" else 2)


@pytest.mark.parametrize("appending", [True, False])
def test_a_writer_that_was_overtaken_is_told(index, request, monkeypatch, appending):
    if appending:
        request.getfixturevalue("segments")

    def overtake(*_):
        monkeypatch.setattr(publishing, "progress", lambda *_: None)
        JOBS["refresh"](index)

    monkeypatch.setattr(publishing, "progress", overtake)
    with pytest.raises(fs.StoreError, match=r"another writer changed .* stored nothing"):
        fs.Index.open(index).refresh(table(OLD + people(3, 2, 500)))
    assert stored_rows(fs.Index.open(index)) == NEW and commits(index) == 2


def test_delta_may_restore_optimize_and_vacuum_a_store(index, segments):
    JOBS["refresh"](index)
    DeltaTable(index).restore(0)
    assert JOBS["refresh"](index).added == 10
    DeltaTable(index).optimize.compact()
    DeltaTable(index).vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)
    assert stored_rows(fs.Index.open(index)) == NEW
    assert fs.lookup(table(OLD[3:7]), fs.Index.open(index), threshold=1)["Ref_id"].to_pylist() == [None, None, 5, 6]


def test_a_purge_leaves_no_byte_of_a_deleted_person_and_changes_no_group(tmp_path, segments):
    """Her words would be the first and last of a file, her key is in a decision, and her row is canonical."""
    schema, state, index = pa.schema({"id": pa.string(), "name": pa.string()}), tmp_path / "state", tmp_path / "index"
    others = [(f"k{key}", name) for key, name, *_ in OLD]
    her = [("aaa@example.org", "Aaabigail Zzzimmer"), ("aab@example.org", "Aaabigail Zzzimmer Moss")]
    options = {"on": "name", "key": "id", "threshold": 0.9, "canonical": ["id"], "state": state}
    decisions = [("aaa@example.org", "k1", "same"), ("k2", "k3", "same")]
    fs.group(table(others + her, schema), decisions=decisions, **options)
    fs.group(table([], schema), decisions=[("k4", "k5", "same")], **options)
    before = listed(fs.group(table([], schema), deleted=table(her, schema), **options))
    fs.Index.build(table(others + her, schema), "name", index, key="id").refresh(table(others, schema))
    history = events(state)
    for path in (state, index):
        assert b"zzzimmer" in all_bytes(path)
        fs.purge(path)
        files = all_bytes(path)
        assert others[0][1].lower().encode() in files
        assert not any(word in files for word in (b"aaabigail", b"zzzimmer", b"example.org"))
    assert listed(fs.group(table([], schema), **options)) == before and events(state) == history != []
    assert [row[:2] for row in listed(fs.group_decisions(state))] == [("k2", "k3"), ("k4", "k5")]
    assert stored_rows(fs.Index.open(index)) == sorted(others)


def test_keys_made_with_other_libraries_are_not_trusted(old, index, tmp_path, segments, monkeypatch, caplog):
    state = shutil.copytree(old / "group", tmp_path / "state")
    before = grouped(state)
    for module in (snapshot, publishing):
        monkeypatch.setattr(module, "library_versions", lambda: {"nicknames": "99"})
    for path in (index, state):
        shutil.rmtree(path / "_name=inverted_index")
    assert fs.lookup(table(OLD[:1]), fs.Index.open(index))["Ref_id"].to_pylist() == [0] and "refresh it" in caplog.text
    assert fs.Index.open(index).refresh(table(OLD)).rebuilt
    twin = table([(900, *OLD[0][1:])])
    assert group_ids(fs.group(twin, state=state, deleted=keys([]), **GROUPING)) == before | {900: before[0]}


def test_a_newer_format_is_refused(index):
    newer = json.dumps({"format": 99, "run": 2, "kind": "index", "unheard of": True})
    rows = pa.table({"manifest": [newer], "_name": ["manifest"], "_shard": [0]})
    write_deltalake(index, rows, mode="append", schema_mode="merge")
    with pytest.raises(fs.StoreError, match=r"format version 99, .* upgrade fuzzyspark"):
        fs.Index.open(index)
    with pytest.raises(fs.StoreError, match="format version 99"):
        fs.Index.build(table(OLD), ON, index, key="id", overwrite=True)


def test_other_things_are_not_overwritten_or_purged(old, tmp_path):
    pq.write_to_dataset(table(OLD), tmp_path / "files")
    write_deltalake(tmp_path / "table", table(OLD))
    (tmp_path / "note").write_text("mine")
    for path in (tmp_path / "files", tmp_path / "table", tmp_path / "note", old / "group"):
        with pytest.raises(fs.StoreError, match="choose another path"):
            fs.Index.build(table(OLD), ON, path, overwrite=True)
    with pytest.raises(fs.StoreError, match="choose another path"):
        fs.purge(tmp_path / "table")
    with pytest.raises(fs.StoreError, match=r"on is \['name'\], .* overwrite=True"):
        fs.Index.build(table(OLD), "name", old / "refresh", key="id")
    with pytest.raises(fs.StoreError, match="no group state"):
        fs.group_changes(tmp_path / "nothing")
    assert not (tmp_path / "files" / "_delta_log").exists() and not (tmp_path / "nothing").exists()
    assert commits(tmp_path / "table") == commits(old / "group") == commits(old / "refresh") == 1


@pytest.mark.parametrize("place", ["s3a://bucket/index", "index [new]"])
def test_places_that_only_spark_reaches_are_refused(tmp_path, monkeypatch, place):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(NeedsSpark, match="needs Spark"):
        fs.Index.build(table(OLD), ON, place)
    assert not any(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="these are real places on Windows")
@pytest.mark.parametrize("place", [r"\\nas\etl\store", r"C:\etl\store", "file:///C:/etl/store"])
def test_elsewhere_a_windows_path_makes_no_store(tmp_path, monkeypatch, place):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(fs.ConfigError, match="Windows path"):
        fs.Index.build(table(OLD), ON, place)
    with pytest.raises(fs.ConfigError, match="Windows path"):
        fs.group(table(OLD), state=place, **GROUPING)
    assert not any(tmp_path.iterdir())
