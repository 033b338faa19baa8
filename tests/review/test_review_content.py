"""What the page is given, checked without a browser."""

import numpy as np
import pyarrow as pa
import pytest
from results import data_of, table

import fuzzyspark as fs
from fuzzyspark.quality import sample
from fuzzyspark.quality.pages import Report


def frame(*names):
    return table([], names)


def fields(report):
    return [(field["left"], field["right"], field["kind"]) for field in data_of(report)["fields"]]


def test_review_stays_a_function_once_its_package_is_loaded():
    assert fs.evaluate.__module__.startswith("fuzzyspark.quality.")
    assert callable(fs.review)


def test_columns_are_paired_by_name_or_by_on():
    result = frame("buyer", "city", "R_name", "R_city", "_Similarity", "_Similarity_buyer")
    by_name = [("buyer", None, "fuzzy"), ("city", "city", "other"), (None, "name", "other")]
    assert fields(fs.review(result, prefix="R_")) == by_name
    report = fs.review(result, on=[fs.Fuzzy("buyer", "name"), fs.Exact("city")], prefix="R_")
    assert fields(report) == [("buyer", "name", "fuzzy"), ("city", "city", "exact")]


def test_the_last_run_is_the_one_reviewed():
    assert data_of(fs.review(frame("_key_in", "_key_out", "_score", "_Similarity")))["task"] == "lookup"
    assert data_of(fs.review(frame("_Similarity", "_key_in", "_key_out", "_score")))["task"] == "group"


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["name"], {}, "neither _Similarity nor _key_out"),
        (["_key_in", "_key_out"], {}, "lacks its _score column"),
        (["id", "_Similarity"], {"key": "idd"}, "did you mean 'id'"),
        (["Ref_id", "_Similarity"], {"reference_key": "idd"}, "no copy of the reference's column 'idd'"),
        (["name", "_Similarity"], {"on": "nme"}, "did you mean 'name'"),
    ],
)
def test_what_is_not_a_result_is_refused(names, options, message):
    with pytest.raises(fs.ConfigError, match=message):
        fs.review(frame(*names), **options)


@pytest.mark.parametrize("score", ["0,85", "85", "NaN"])
def test_unreadable_scores_are_refused(score):
    with pytest.raises(fs.DataError, match="not numbers from 0 to 1"):
        fs.review(table([(score, "solid")], "_Similarity _Match"))


def test_identical_rows_are_all_shown():
    result = table([("a", "b", 0.9)] * 3, "name Ref_name _Similarity")
    assert len(data_of(fs.review(result))["items"]) == 3


def test_a_sampled_grouping_keeps_the_extremes_whatever_the_order_and_the_shards(monkeypatch):
    monkeypatch.setattr(sample, "MAX_ROWS", 80)
    ids = np.arange(3000)
    groups = np.select([ids < 500, ids < 2800], [0, ids - ids % 4], ids)
    scores = np.select([groups == ids, ids == 777, ids // 4 == 250], [1, 0.1, 0.4], 0.8 + ids % 20 / 100)
    result = pa.table({"name": ids.astype(str), "_key_in": ids, "_key_out": groups, "_score": scores})
    report = fs.review(result)
    data = data_of(report)
    assert [data["totals"][name] for name in ("rows", "groups", "joined", "largest")] == [3000, 776, 576, 500]
    assert {"0", "776", "1000"} <= {item["head"]["key"] for item in data["items"]}
    assert len(data["items"]) < 100
    monkeypatch.setattr("fuzzyspark.engine.local.engine.shards_for", lambda *_: 3)
    assert fs.review(result.take(ids[::-1])) == report


def test_save_writes_one_whole_file(tmp_path):
    Report("<p>é").save(tmp_path / "new" / "page.html")
    assert [path.read_bytes() for path in (tmp_path / "new").iterdir()] == ["<p>é".encode()]
    refused = {
        tmp_path: "not a file",
        "s3://b/p.html": "not a file on this machine",
        tmp_path / "new/page.html/x": "cannot write",
    }
    for path, message in refused.items():
        with pytest.raises(fs.ConfigError, match=message):
            Report("").save(path)
