"""Small cases with known answers, on default settings. The cases are invented and model-labelled."""

import json
from pathlib import Path

import pandas as pd
import pytest

import fuzzyspark as fs
from benchmarks.examples import f1, run
from benchmarks.training.tables import Labelled

HERE = Path(__file__).parent
CASES = [case for path in sorted(HERE.glob("*.json")) for case in json.loads(path.read_bytes())]
MISSED = {
    "a-cjk-lookup": "the small-table priors miss a Japanese name without its legal form",
    "b-moved-lookup": "the small-table priors miss a firm that has moved, though its tax number agrees",
    "b-sparse-lookup": "the small-table priors just miss a firm of which only the name is given",
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case, request):
    if case["name"] in MISSED:
        request.applymarker(pytest.mark.xfail(reason=MISSED[case["name"]]))

    def table(name, entities):
        return pd.DataFrame(case[name], columns=case["columns"]).assign(entity=entities)

    if case["task"] == "group":
        data = Labelled(case["columns"], table("rows", case["expect"]))
    else:
        expected = [-1 if row is None else row for row in case["expect"]]
        data = Labelled(case["columns"], table("input", expected), table("reference", range(len(case["reference"]))))
    assert f1(data, run(data)) == 1


@pytest.mark.parametrize("name", ["awkward-column-names", "chain-of-people", "exact-wins-the-tie"])
def test_case_on_spark(spark, name):
    (case,) = [case for case in json.loads((HERE / "cases.json").read_bytes()) if case["name"] == name]

    def frame(rows):
        values = [(number, *map(row.get, case["columns"])) for number, row in enumerate(rows)]
        return spark.createDataFrame(values, ["row", *case["columns"]])

    if case["task"] == "group":
        keys = [row["_key_out"] for row in fs.group(frame(case["rows"]), on=case["columns"]).orderBy("row").collect()]
        assert list(map(keys.index, keys)) == list(map(case["expect"].index, case["expect"]))
    else:
        result = fs.lookup(frame(case["input"]), frame(case["reference"]), on=case["columns"])
        assert [row["Ref_row"] for row in result.orderBy("row").collect()] == case["expect"]
