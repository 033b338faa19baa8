"""A lookup through a stored index is the lookup in its reference."""

import datetime
import decimal
import json
import shutil
from collections import defaultdict

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal
from stored_data import ON, collected, copies, delta_rows, listed, people, table

import fuzzyspark as fs
from fuzzyspark.blocking.budget import Budget

PEOPLE = people(1, 4000)
# Rows that are identical, that normalise alike, and that are blank.
REFERENCE = [*PEOPLE, (5000, *PEOPLE[0][1:]), (5001, PEOPLE[1][1].upper(), *PEOPLE[1][2:]), (5002, None, "", None)]
INPUT = [*copies(2, PEOPLE, 60, 10_000), *people(3, 10, 11_000), *REFERENCE[-3:], PEOPLE[7]]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("index") / "people 100% #1"
    fs.Index.build(table(REFERENCE), ON, path, key="id", train=table(INPUT), shards=2)
    return path


def assert_as_direct(index, reference=REFERENCE, source=INPUT, **options):
    ours = fs.lookup(table(source), index, **options)
    options = {**options, "model": index.model, "reference_key": "id", "shards": None}
    theirs = fs.lookup(table(source), table(reference), index.on, **options)
    assert (fs.summary(ours).compared, fs.summary(ours).scored) == (
        fs.summary(theirs).compared,
        fs.summary(theirs).scored,
    )
    theirs = collected(theirs, ["id", "_Rank"])
    assert theirs["Ref_id"].notna().sum() >= 55
    assert_frame_equal(collected(ours, ["id", "_Rank"]), theirs, check_exact=True)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"threshold": 0.3, "max_matches": 3, "copy": ["id", "city"]},
        {"threshold": 0.3, "max_matches": 40},
        {"threshold": 0, "max_matches": 2},
        {"one_to_one": True},
        {"shards": 5},
    ],
    ids=str,
)
def test_equals_a_direct_lookup(path, options):
    assert_as_direct(fs.Index.open(path), **options)


def test_a_model_brings_its_kinds_of_value_to_an_index(tmp_path):
    rows, probes = PEOPLE[:100], copies(2, PEOPLE[:100], 60, 10_000)
    model = fs.summary(fs.lookup(table(probes), table(rows), [fs.Fuzzy(name, kind="code") for name in ON])).model
    expected = fs.lookup(table(probes), table(rows), ON, model=model)
    kept = fs.Index.build(table(rows), ON, tmp_path / "with", model=model)
    assert {column.read_as.kind for column in kept.on} == {"code"} and fs.lookup(table(probes), kept).equals(expected)
    assert fs.lookup(table(probes), fs.Index.build(table(rows), ON, tmp_path / "without"), model=model).equals(expected)


def test_equals_an_exhaustive_lookup(tmp_path):
    index = fs.Index.build(table(PEOPLE[:100]), ON, tmp_path / "index", key="id")
    assert_as_direct(index, PEOPLE[:100], copies(2, PEOPLE[:100], 60, 10_000), exhaustive=True, threshold=0.5)


def test_equals_it_under_the_wider_budget_of_millions_of_records(tmp_path, monkeypatch):
    """Common words make keys only under that budget. Each record here stands for a thousand."""
    widened = Budget.widened
    monkeypatch.setattr(Budget, "widened", lambda budget, records: widened(budget, 1000 * records))
    common = [(key, name, street, f"Town{key % 3}") for key, name, street, _ in PEOPLE]
    index = fs.Index.build(table(common), ON, tmp_path / "index", key="id")
    assert index.snapshot.manifest.budget["window"] > Budget.for_size(len(common)).window
    assert_as_direct(index, common, copies(2, common, 60, 10_000), threshold=0.5)


def test_a_lookup_reads_the_inverted_index_and_only_the_files_of_its_keys(tmp_path):
    index = fs.Index.build(table(PEOPLE), [fs.Exact("name")], tmp_path / "index", key="id", shards=4)
    unread = []
    for folder in (tmp_path / "index").glob("_name=inverted_index/*"):
        hidden = shutil.move(folder, tmp_path / "hidden")
        try:
            unread.append(fs.lookup(table(PEOPLE[:1]), index)["Ref_id"].to_pylist())
        except fs.StoreError as error:
            assert "vacuumed or removed" in str(error)
        shutil.move(hidden, folder)
    assert unread == [[0]] * 3


def test_decisions_reach_rows_that_share_no_key(path):
    decisions = [("11000", "99", "same"), ("7", "7", "different")]
    found = collected(fs.lookup(table(INPUT), fs.Index.open(path), key="id", decisions=decisions)).set_index("id")
    assert found["Ref_id"][11_000] == 99 and found["Ref_id"][7] != 7


def test_the_input_may_name_its_columns_otherwise(path):
    index, rows = fs.Index.open(path), table(INPUT)
    on = {"city": "city", "who": "name", "road": "street"}
    renamed = fs.lookup(rows.rename_columns(["id", "who", "road", "city"]), index, on=on)
    assert renamed["_Confidence"].equals(fs.lookup(rows, index)["_Confidence"])


def test_a_pandas_input_keeps_its_order_and_labels(path):
    rows = table(PEOPLE[:3]).to_pandas().set_axis(["c", "a", "b"])
    assert fs.lookup(rows, fs.Index.open(path))["Ref_id"].to_dict() == {"c": 0, "a": 1, "b": 2}
    assert fs.lookup(rows[:0], fs.Index.open(path)).empty


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"on": ["name", "city"]}, r"on is \['name', 'city'\], but .* made with \['name', 'street', 'city'\]"),
        ({"on": [fs.Fuzzy("name", weight=2), "street", "city"]}, "weight of 'name' is 2, but .* made with 1.0"),
        ({"on": ["name", "street", fs.Exact("city")]}, "kind of 'city' is 'exact'"),
        ({"delimiters": " "}, "delimiters is ' '"),
        ({"synonyms": {"Rd": "Road"}}, "synonyms is"),
        ({"reference_key": "name"}, "key is 'name'"),
    ],
)
def test_other_settings_are_refused_by_name(path, options, message):
    with pytest.raises(fs.StoreError, match=message):
        fs.lookup(table(INPUT), fs.Index.open(path), **options)


def test_the_table_can_be_queried_with_plain_delta(tmp_path):
    on = [fs.Fuzzy(name, kind="text") for name in ("name", "city")]
    index = fs.Index.build(table(REFERENCE), on, tmp_path / "index", key="id", shards=2)
    expected = defaultdict(set)
    for key, name, _, city in REFERENCE:
        for column, value in (("name", name), ("city", city)):
            for token in (value or "").lower().split():
                expected[token, column].add(str(key))
    assert sorted(listed(index.tokens)) == sorted((*key, len(ids), sorted(ids)) for key, ids in expected.items())

    rows = delta_rows(tmp_path / "index")
    tokens = [row for row in listed(rows.select(rows.column_names[:4])) if row[0]]
    assert {(token, column): set(ids) for token, column, _, ids in tokens} == expected
    (manifest,) = map(json.loads, filter(None, rows["manifest"].to_pylist()))
    assert (manifest["format"], manifest["settings"]["key"]) == (2, "id")
    lists = rows.select(["blocking_key", "row_numbers"]).drop_null()
    assert len(set(lists["blocking_key"].to_pylist())) == len(lists)
    assert len(np.unique(lists["row_numbers"].combine_chunks().flatten())) == len(REFERENCE)


def test_awkward_columns_and_types_come_back_as_they_were(tmp_path, segments):
    kinds = {"full name": pa.large_string(), "a.b, (c)": pa.decimal128(9, 2), "at": pa.timestamp("ns", "Asia/Tokyo")}
    schema = pa.schema(kinds | {"tags": pa.map_(pa.string(), pa.list_(pa.uint64())), "country": pa.string()})
    at = datetime.datetime(2020, 1, 2, 3, 4, tzinfo=datetime.UTC)
    rows = [(name, decimal.Decimal("1.50"), at, [("k", [n, None])], "NL") for n, name, *_ in people(4, 30)]
    index = fs.Index.build(table(rows[:20], schema), ["full name", fs.Exact("country")], tmp_path / "index")
    assert (done := index.refresh(table(rows, schema))).added == 10 and not done.removed and not done.rebuilt
    result = listed(fs.lookup(table(rows[15:25], schema), index))
    assert len(result) == 10 and all(row[:5] == row[5:10] for row in result)


def test_instants_match_in_any_time_zone_but_are_not_taken_for_clock_times(tmp_path):
    rows = pd.DataFrame({"at": pd.date_range("2024-03-01", periods=3, tz="Asia/Tokyo"), "n": range(3)})
    index = fs.Index.build(rows, fs.Exact("at"), tmp_path / "index")
    assert fs.lookup(rows.assign(at=rows["at"].dt.tz_convert("America/Lima")), index)["Ref_n"].tolist() == [0, 1, 2]
    with pytest.raises(fs.ConfigError, match="make 'at' of the input a timestamp too"):
        fs.lookup(pd.DataFrame({"at": ["2024-03-01 00:00:00"]}), index)


def test_an_empty_reference_with_only_exact_columns_can_grow(tmp_path):
    index = fs.Index.build(table([]), [fs.Exact("name"), fs.Exact("city")], tmp_path / "index")
    assert fs.lookup(table(PEOPLE[:2]), index)["_Match"].to_pylist() == ["none", "none"]
    index.refresh(table(PEOPLE[1:100]))
    assert fs.lookup(table(PEOPLE[:2]), index)["Ref_id"].to_pylist() == [None, 1]


def test_explain_and_review_say_what_they_do_of_a_direct_lookup(path):
    index, pairs = fs.Index.open(path), [(7, 7), (11_000, 99), (5000, 5000), (10_000, 3)]
    ours = fs.lookup(table(INPUT), index, key="id")
    theirs = fs.lookup(table(INPUT), table(REFERENCE), index.on, key="id", reference_key="id", model=index.model)
    assert list(map(str, fs.explain_many(ours, pairs))) == list(map(str, fs.explain_many(theirs, pairs)))
    assert PEOPLE[7][1] in fs.review(ours).html


def test_clipped_words_are_completed_as_in_a_direct_lookup(tmp_path):
    trades = ["engineering", "publishing", "chemicals", "logistics", "furniture", "plastics", "holdings"]
    places = ["northern", "atlantic", "midlands", "continental", "highland", "riverside", "metropolitan"]
    names = [f"{place} {trade} {rank}" for place in places for trade in trades for rank in ("works", "supplies")]
    reference, source = pa.table({"name": names}), pa.table({"name": ["atl pub", "con fur", "met che"]})
    index = fs.Index.build(reference, "name", tmp_path / "index")
    ours, theirs = (fs.lookup(source, each, "name", threshold=0.3) for each in (index, reference))
    assert theirs["Ref_name"].null_count == 0
    assert ours["Ref_name"] == theirs["Ref_name"]
