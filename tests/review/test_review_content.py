"""What the page is given, checked without a browser."""

import pytest

import fuzzyspark as fs
from fuzzyspark.quality import sample
from fuzzyspark.quality.layout import Field, read_layout
from fuzzyspark.quality.report import Report


def frame(spark, *names):
    return spark.createDataFrame([], ", ".join(f"`{name}` string" for name in names))


def test_review_stays_a_function_once_its_package_is_loaded():
    assert fs.evaluate.__module__.startswith("fuzzyspark.quality.")
    assert callable(fs.review)


def test_columns_are_paired_by_name_or_by_on(spark):
    result = frame(spark, "buyer", "city", "R_name", "R_city", "_Similarity", "_Similarity_buyer")
    assert read_layout(result, prefix="R_").fields == (
        Field("buyer", None, "_Similarity_buyer", "fuzzy"),
        Field("city", "R_city"),
        Field(None, "R_name"),
    )
    assert read_layout(result, on=[fs.Fuzzy("buyer", "name"), fs.Exact("city")], prefix="R_").fields == (
        Field("buyer", "R_name", "_Similarity_buyer", "fuzzy"),
        Field("city", "R_city", None, "exact"),
    )


def test_the_last_run_is_the_one_reviewed(spark):
    assert read_layout(frame(spark, "_key_in", "_key_out", "_score", "_Similarity")).task == "lookup"
    assert read_layout(frame(spark, "_Similarity", "_key_in", "_key_out", "_score")).task == "group"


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
def test_what_is_not_a_result_is_refused(spark, names, options, message):
    with pytest.raises(fs.ConfigError, match=message):
        fs.review(frame(spark, *names), **options)


@pytest.mark.parametrize("score", ["0,85", "85", "NaN"])
def test_unreadable_scores_are_refused(spark, score):
    with pytest.raises(fs.DataError, match="not numbers from 0 to 1"):
        fs.review(spark.createDataFrame([(score, "solid")], "_Similarity string, _Match string"))


def test_identical_rows_are_all_shown(spark, data_of):
    result = spark.createDataFrame([("a", "b", 0.9)] * 3, "name string, Ref_name string, _Similarity double")
    assert len(data_of(fs.review(result))["items"]) == 3


def test_a_sampled_grouping_keeps_the_extremes_whatever_the_partitioning(spark, data_of, monkeypatch):
    monkeypatch.setattr(sample, "MAX_ROWS", 80)
    result = spark.range(3000).selectExpr(
        "string(id) AS name",
        "id AS _key_in",
        "CASE WHEN id < 500 THEN 0 WHEN id < 2800 THEN id - id % 4 ELSE id END AS _key_out",
        "CASE WHEN id % 4 = 0 OR id >= 2800 THEN 1 WHEN id = 777 THEN 0.1 WHEN id DIV 4 = 250 THEN 0.4 "
        "ELSE 0.8 + id % 20 / 100 END AS _score",
    )
    report = fs.review(result)
    data = data_of(report)
    assert [data["totals"][name] for name in ("rows", "groups", "joined", "largest")] == [3000, 776, 576, 500]
    assert {"0", "776", "1000"} <= {item["head"]["key"] for item in data["items"]}
    assert len(data["items"]) < 100
    assert fs.review(result.repartition(3)) == report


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
