"""What the page gets from the run itself, on every kind of frame."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from results import data_of

import fuzzyspark as fs

DATA = Path(__file__).parents[2] / "conf" / "data"
ON = {"buyer": "name", "street": "street"}
KEYS = {"key": "order_id", "reference_key": "id"}
LABELS = pd.DataFrame({"left": [1001, 1002, 1001], "right": [3, 3, 1], "decision": ["same", "same", "different"]})


def sample_data(convert=lambda frame: frame):
    return [convert(pd.read_csv(DATA / f"{name}.csv")) for name in ("orders", "customers")]


def findings(convert, **settings):
    orders, customers = sample_data(convert)
    matches = fs.lookup(orders, customers, ON, threshold=0.9, **KEYS, **settings)
    groups = fs.group(customers, ["name", "street"], key="id", **settings)
    pages = [data_of(fs.review(result)) for result in (matches, groups)]
    for page in pages:  # ties fall by a hash of whole rows, in which the libraries' nulls differ
        page["items"].sort(key=lambda item: item["head"]["key"])
        page["moreRows"].get("right", []).sort(key=lambda row: row["key"])
    assert pages[1]["questions"]
    evaluations = [str(fs.evaluate(matches, LABELS)), str(fs.evaluate(groups, "city"))]
    explanations = [fs.explain_many(matches, convert(LABELS)), fs.explain_many(groups, [(1, 2), (1, 30)])]
    return pages, evaluations, explanations


@pytest.fixture(scope="module")
def on_pandas():
    return findings(lambda frame: frame)


@pytest.mark.parametrize("library", ["arrow", "polars"])
def test_every_library_gives_the_same(on_pandas, library):
    convert = pa.Table.from_pandas if library == "arrow" else pytest.importorskip("polars").from_pandas
    assert findings(convert, shards=3) == on_pandas


def test_spark_gives_the_same(on_pandas, spark, monkeypatch):
    monkeypatch.setattr("fuzzyspark.engine.spark.engine.IN_DRIVER", (0, 0, 0))
    monkeypatch.setattr("fuzzyspark.engine.spark.engine.FEWEST_SHARDS", 2)
    assert findings(lambda frame: spark.createDataFrame(frame.astype(object).where(frame.notna(), None))) == on_pandas


@pytest.mark.parametrize("keys", [KEYS, {}], ids=["keys", "no keys"])
def test_each_row_has_its_runners_up_and_a_small_reference_is_whole(keys):
    orders, customers = sample_data()
    data = data_of(fs.review(fs.lookup(orders, customers, ON, threshold=0.99, **keys)))
    ranked = fs.lookup(orders, customers, ON, threshold=0, max_matches=4, **KEYS)
    best = ranked.groupby(["buyer", "street"])["_Similarity"].agg(lambda scores: scores.round(4).tolist()[:4])
    unmatched = [item for item in data["items"] if not item["members"]]
    assert len(unmatched) > 3 and all(item["candidates"] for item in unmatched)
    assert max(len(item["candidates"]) for item in data["items"]) == 3
    for item in data["items"]:
        shown = [row["score"] for row in item["members"] + item["candidates"]]
        assert shown == pytest.approx(best[tuple(item["head"]["values"][:2])][: len(shown)], abs=2e-4)
    assert data["holdsEveryRow"] and len(data["moreRows"]["right"]) == len(customers)


@pytest.mark.parametrize("key", ["id", None])
def test_groups_have_their_nearest_outsiders(key):
    result = fs.group(sample_data()[1], ["name", "street"], threshold=0.99, key=key)
    group_of = dict(zip(result["_key_in"].astype(str), result["_key_out"], strict=True))
    items = data_of(fs.review(result))["items"]
    pairs = []
    for item in items:
        groups = [group_of[row["key"]] for row in (item["head"], *item["candidates"])]
        assert len(set(groups)) == len(groups) > 1
        for row in item["candidates"]:
            near = item["members"][row["near"]] if "near" in row else item["head"]
            pairs.append((near["key"], row["key"], row["score"]))
    explained = fs.explain_many(result, [pair[:2] for pair in pairs])
    assert [each.similarity for each in explained] == pytest.approx([pair[2] for pair in pairs], abs=1e-4)
    assert max(pair[2] for pair in pairs) > 0.85


def test_a_written_result_with_its_summary_has_all_but_the_candidates(tmp_path):
    decisions = [("1001", "3", "different"), ("1002", "4", "same"), ("gone", "4", "same")]
    result = fs.lookup(*sample_data(), ON, threshold=0.9, decisions=decisions, **KEYS)
    assert "decisions: 2 of 3 applied" in str(fs.summary(result))
    result.to_csv(tmp_path / "out.csv", index=False)
    summary = fs.Summary.from_json(fs.summary(result).to_json())
    live = data_of(fs.review(result))
    for types in (str, None):
        read = data_of(fs.review(pd.read_csv(tmp_path / "out.csv", dtype=types), summary=summary))
        assert sorted(map(tuple, read["decisions"])) == sorted(decisions)
        assert not read["hasCandidates"] and sum(read["decidedHistogram"]) == 1
        for name in ("totals", "histogram", "columns", "run"):
            assert read[name] == live[name]


def test_the_summary_explains_renamed_columns_and_typed_keys():
    source = pa.table({"id": [1.0], "buyer": ["Ana Reyes"]})
    reference = pa.table({"no": [2.0, 3.0], "name": ["Ana Reyez", "Anita Ruiz"], "note": ["x", "y"]})
    names = {"copy": {"no": "customer", "name": "full name"}, "names": {"_Similarity": "score", "_Match": None}}
    keys = {"key": "id", "reference_key": "no"}
    result = fs.lookup(source, reference, {"buyer": "name"}, threshold=0.5, prefix="crm.", **keys, **names)
    data = data_of(fs.review(result[:5], summary=fs.Summary.from_json(fs.summary(result).to_json())))
    assert (data["fields"][0]["left"], data["fields"][0]["right"]) == ("buyer", "name")
    assert data["keys"] == {"left": "id", "right": "no"}
    [item] = data["items"]
    assert (item["head"]["key"], item["members"][0]["key"], item["members"][0]["values"][0]) == ("1", "2", "Ana Reyez")
    [candidate] = data_of(fs.review(result))["items"][0]["candidates"]
    assert (candidate["key"], candidate["values"][0]) == ("3", "Anita Ruiz")


@pytest.mark.parametrize("values", [[], [None], ["Ann"]])
def test_runs_with_next_to_nothing(values):
    rows = pa.table({"name": pa.array(values, pa.string())})
    for result in (fs.group(rows, "name"), fs.lookup(rows, rows, "name"), fs.lookup(rows, rows[:0], "name")):
        assert len(data_of(fs.review(result))["items"]) == len(values)


def test_a_pandas_result_that_was_changed_in_place():
    result = fs.lookup(*sample_data(), ON, threshold=0.9, **KEYS)
    result["note"] = "checked"
    assert data_of(fs.review(result))["hasCandidates"]
    del result["city"]
    data = data_of(fs.review(result))
    assert not data["hasCandidates"] and len(data["items"]) == len(result)


def test_several_columns_against_one_and_columns_of_any_type():
    source = pa.table({"first": ["Ana"], "last": ["Reyes"], "tags": [[1, 2]], "raw": [b"\xff"], "nothing": [None]})
    reference = pa.table({"full": ["Reyes, Ana", "Anna Reis"], "at": pa.array([0, None], pa.timestamp("s", "UTC"))})
    [item] = data_of(fs.review(fs.lookup(source, reference, {("first", "last"): "full"}, threshold=0.9)))["items"]
    assert item["head"]["values"] == ["Ana Reyes", "[1, 2]", "FF", None, None]
    assert [row["values"][::4] for row in item["members"] + item["candidates"]] == [
        ["Reyes, Ana", "1970-01-01 00:00:00"],
        ["Anna Reis", None],
    ]


def stored_findings(convert, folder, **settings):
    orders, customers = sample_data(convert)
    index = fs.Index.build(customers, list(ON.values()), folder / "index", key="id")
    matches = fs.lookup(orders, index, ON, threshold=0.9, key="order_id", **settings)
    groups = fs.group(customers, ["name", "street"], key="id", state=folder / "state", **settings)
    explanations = [fs.explain_many(matches, convert(LABELS)), fs.explain_many(groups, [(1, 2), (1, 30)])]
    return [offered(data_of(fs.review(result))) for result in (matches, groups)], explanations


def offered(page):
    return {item["head"]["key"]: [row["key"] for row in item["members"] + item["candidates"]] for item in page["items"]}


def test_stored_results_give_the_same(on_pandas, tmp_path):
    pages, _, explanations = on_pandas
    assert stored_findings(lambda frame: frame, tmp_path) == (list(map(offered, pages)), explanations)
