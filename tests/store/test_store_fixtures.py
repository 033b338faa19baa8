"""Stores that earlier releases wrote still open, and the functions that are part of the format have not changed."""

import json
import shutil

import pytest
from stored_data import collected, frame, group_ids, stored_rows
from write_fixtures import FIXTURES, ON, ROWS, WORDS, digest_at_scale, stored

import fuzzyspark as fs
from fuzzyspark.store.entries import keys_of
from fuzzyspark.store.index.reference import Reference
from fuzzyspark.store.manifest import FORMAT

CHANGED = "stored rows would no longer meet new ones: undo the change, or see write_fixtures.py"


@pytest.fixture(params=range(1, FORMAT + 1))
def folder(request, tmp_path):
    return shutil.copytree(FIXTURES / f"format{request.param}", tmp_path / "copy")


@pytest.fixture
def expected(folder):
    return json.loads((folder / "expected.json").read_text())


def test_rows_are_normalised_and_keyed_as_they_were(spark, folder, expected):
    index = fs.Index.open(spark, folder / "index")
    snapshot, manifest = index.snapshot, index.snapshot.manifest
    tables = {name: table.sort_by("row") for name, table in stored(snapshot, "rows", "entries", "keys").items()}
    _, entries = Reference.of(index.empty_reference(), manifest).enterer(manifest).enter(tables["rows"], 0)
    assert entries.to_pydict() == tables["entries"].to_pydict(), CHANGED
    assert entries.schema == tables["entries"].schema, CHANGED
    assert keys_of(entries, snapshot.basis.search(manifest.spec, 1, "right")).equals(tables["keys"]), CHANGED
    assert digest_at_scale(snapshot, expected["effort"]) == expected["digest"], CHANGED


def test_the_index_answers_and_refreshes(spark, folder, segments):
    index = fs.Index.open(spark, folder / "index")
    assert index.model is not None and stored_rows(index) == sorted(ROWS)
    done = index.refresh(frame(spark, ROWS[1:]))
    assert (done.added, done.removed, done.rebuilt) == (0, 1, False)
    probes = [(key, name + "e", street, city) for key, name, street, city in ROWS[:5]]
    found = collected(fs.lookup(frame(spark, probes), index, threshold=0.8))["Ref_id"].fillna(-1)
    assert found.tolist() == [-1, *(row[0] for row in ROWS[1:5])]


def test_the_state_keeps_its_ids(spark, folder, expected, segments):
    twin = frame(spark, [(9000, *ROWS[0][1:])])
    ids = dict(expected["group_ids"])
    assert group_ids(fs.group(twin, ON, key="id", state=folder / "state", **WORDS)) == ids | {9000: ids[ROWS[0][0]]}
