"""One record at a time gets what a batch does."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from deltalake import write_deltalake
from stored_data import ON, copies, people, table

import fuzzyspark as fs
from fuzzyspark.arrays import find, first_seen, order_by

PEOPLE = people(1, 500)
RECORDS = table([*copies(2, PEOPLE, 3, 1000), *people(3, 2, 2000), PEOPLE[0], (3000, None, "", None)]).to_pylist()


@pytest.fixture
def index(tmp_path, segments):
    """In three shards, with an appended commit."""
    train = table(copies(4, PEOPLE, 100, 5000))
    built = fs.Index.build(table(PEOPLE[100:] + people(5, 9, 900)), ON, tmp_path / "index", train=train, shards=3)
    built.refresh(table(PEOPLE))
    return fs.Index.open(tmp_path / "index")


def test_records_get_the_rows_of_a_batch_lookup(index):
    for options in ({}, {"threshold": 0.2, "max_matches": 2, "copy": ["id"]}, {"threshold": 0}):
        batch = fs.lookup(table([record.values() for record in RECORDS]), index, **options).to_pylist()
        with ThreadPoolExecutor(2) as pool:
            found = list(pool.map(lambda record, options=options: index.match(record, **options), RECORDS))
        assert [row for rows in found for row in rows] == [row for row in batch if row["_Match"] != "none"]
        assert found[-1] == [] and sum(map(bool, found)) >= 4


def test_a_match_sees_each_commit_to_the_index_or_to_its_table(tmp_path):
    place, record = tmp_path / "people", table(PEOPLE[9:10]).to_pylist()[0]
    write_deltalake(place, table(PEOPLE[:9]))
    index = fs.Index.build(table(PEOPLE[:9]), ON, tmp_path / "index", follow=place)
    assert index.match(record, threshold=0.9) == []
    write_deltalake(place, table(PEOPLE[9:10]), mode="append")
    assert index.match(record, threshold=0.9)[0]["Ref_id"] == 9
    fs.Index.build(table(PEOPLE[:9]), ON, tmp_path / "index")
    assert index.match(record, threshold=0.9) == []


def test_a_bad_record_is_refused(tmp_path):
    index = fs.Index.build(table(PEOPLE[:9]), ON, tmp_path / "index")
    for record, message in (("Ann Lee", "map column names to values"), ({"name": "Ann"}, "no column 'street'")):
        with pytest.raises(fs.ConfigError, match=message):
            index.match(record)
    with pytest.raises(fs.DataError, match="give it as text"):
        index.match({"name": object()})


def test_a_few_values_are_found_among_many():
    among = np.random.default_rng(0).integers(-3000, 3000, 10_000)
    values = np.append(among[-20:], [5000, -5000])
    assert find(values, among).tolist() == [*(among.tolist().index(value) for value in among[-20:]), -1, -1]


@pytest.mark.parametrize("count", [1, 256, 257])
def test_few_values_are_found_and_ordered_as_many_are(count):
    values, among, ties = np.random.default_rng(count).integers(-100, 100, (3, count))
    listed = among.tolist()
    assert find(values, among).tolist() == [listed.index(value) if value in listed else -1 for value in values]
    assert first_seen(among).tolist() == list(map(listed.index, listed))
    assert order_by(among, ties).tolist() == sorted(range(count), key=lambda at: (among[at], ties[at]))
