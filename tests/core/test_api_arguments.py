"""Bad input gets one line that names the cause, and starts no job that reads the rows."""

import pandas as pd
import pytest

import fuzzyspark as fs


@pytest.fixture(scope="module", params=["local", pytest.param("spark", marks=pytest.mark.spark)])
def unreadable(request):
    """On Spark, a frame that fails if its rows are read."""
    if request.param == "local":
        return pd.DataFrame({"id": [0], "name": ["Ida"], "city": ["Oslo"]})
    text = "if(id < 0, '', cast(raise_error('the rows were read') as string))"
    return request.getfixturevalue("spark").range(1).selectExpr("id", f"{text} name", f"{text} city")


def refused(call, words, *frames, **settings):
    with pytest.raises(fs.FuzzySparkError, match=words) as caught:
        call(*frames, **{"on": "name"} | settings)
    assert "\n" not in str(caught.value)


SHARED = [
    ({"on": "nmae"}, "did you mean 'name'"),
    ({"on": None}, "no columns"),
    ({"on": []}, "no columns"),
    ({"on": 5}, "on="),
    ({"on": {"name", "city"}}, "on= is a set"),
    ({"on": ["name", 5]}, "holds a int"),
    ({"on": ["name", fs.Exact("name")]}, "twice"),
    ({"on": [f"c{index}" for index in range(300)]}, "limit"),
    ({"threshold": 80}, "threshold is 80; use a number from 0 to 1"),
    ({"threshold": "0.8"}, "or 'auto'"),
    ({"threshold": float("nan")}, "threshold"),
    ({"threshold": True}, "threshold"),
    ({"threshold": None}, "threshold"),
    ({"exhaustive": "false"}, "True or False"),
    ({"check_recall": "no"}, "True or False"),
    ({"key": "ID"}, "did you mean 'id'"),
    ({"key": ["id", "nmae"]}, "did you mean 'name'"),
    ({"key": ""}, "one column's name"),
    ({"delimiters": [" ", ","]}, "one string"),
    ({"names": ["a"]}, "names is a list"),
    ({"names": {"_Similarity_nam": "x"}}, "did you mean '_Similarity_name'"),
    ({"names": {"_Similarity_name": "CITY"}}, "two columns called 'CITY'"),
    ({"names": {"_Similarity_name": ""}}, "give a new name"),
    ({"shards": 0}, "shards is 0"),
    ({"shards": 2.5}, "whole number"),
    ({"scratch": 5}, "scratch"),
    ({"memory": "lots"}, "such as"),
    ({"model": 3}, "model is a int"),
    ({"model": "no/such/model.json"}, "model"),
    ({"model": __file__}, "model"),
    ({"synonyms": {"St": None}}, "two strings"),
    ({"synonyms": ["St", "Street"]}, "give 2 values"),
]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        *SHARED,
        ({"on": {"name": "nom"}}, "the reference has no column 'nom'"),
        ({"max_matches": 0}, "max_matches is 0"),
        ({"max_matches": 10**6}, "1,000"),
        ({"max_matches": 2, "one_to_one": True}, "one_to_one"),
        ({"one_to_one": "no"}, "True or False"),
        ({"copy": ["cty"]}, "did you mean 'city'"),
        ({"copy": True}, "copy"),
        ({"copy": {"city": "name"}}, "two columns called 'name'"),
        ({"prefix": ""}, "two columns called 'id'"),
        ({"prefix": None}, "prefix"),
        ({"solid": 0.9}, "Cutoff"),
        ({"reference_key": "key"}, "the reference has no column 'key'"),
    ],
    ids=str,
)
def test_lookup(unreadable, settings, words):
    refused(fs.lookup, words, unreadable, unreadable, **settings)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        *SHARED,
        ({"on": {"name": "city"}}, "no reference"),
        ({"canonical": "typicl"}, "typical"),
        ({"canonical": ["cty desc"]}, "did you mean 'city'"),
        ({"canonical": None}, "canonical"),
        ({"canonical": [1]}, "canonical"),
        ({"one_per": "source"}, "no column 'source'"),
    ],
    ids=str,
)
def test_group(unreadable, settings, words):
    refused(fs.group, words, unreadable, **settings)


def test_frames(unreadable):
    refused(fs.group, "pass a pandas, Polars or Spark DataFrame", {"name": ["a"]})
    refused(fs.lookup, "the reference is a", unreadable, [("a",)])
    refused(fs.group, "2 columns called 'name'", unreadable[["name", "name"]])
    refused(fs.group, "two columns called '_score'", pd.DataFrame({"name": ["a"], "_SCORE": [1]}))
    refused(fs.group, "no column 'left'", unreadable, decisions=unreadable)
    refused(fs.group, "has 3 columns", unreadable, synonyms=unreadable)
    refused(fs.lookup, "pass key= and reference_key=", unreadable, unreadable, decisions=unreadable)
    for call in (fs.summary, fs.release, lambda frame: fs.explain(frame, 1, 2)):
        with pytest.raises(fs.ConfigError, match="not the result"):
            call(unreadable)
    with pytest.raises(fs.ConfigError, match="pass columns"):
        fs.similarity("name", 5)


@pytest.mark.parametrize(
    "settings",
    [{"weight": 0}, {"weight": "2"}, {"min_similarity": 50}, {"numerals": "lead"}, {"reference": 1}],
    ids=str,
)
def test_columns(settings):
    with pytest.raises(fs.ConfigError):
        fs.Fuzzy("name", **settings)
