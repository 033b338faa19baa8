"""Small cases with known answers, on default settings. The cases are invented and model-labelled."""

import json
from pathlib import Path

import pytest

import fuzzyspark as fs
from benchmarks.examples import Example
from fuzzyspark.model.model import shipped_priors

HERE = Path(__file__).parent
CASES = [case for path in sorted(HERE.glob("*.json")) for case in Example.of_cases(path)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case):
    assert case.f1(case.fitted(shipped_priors())) == 1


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
