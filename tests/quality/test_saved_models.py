"""What a saved model promises."""

import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import fuzzyspark as fs
from benchmarks.examples import f1, run

FIXTURES = Path(__file__).parent / "fixtures"
ANSWER = ["Ref_row", "_Similarity", "_Confidence"]


@pytest.fixture(scope="module")
def result(made):
    return run(made["customers"])


def test_a_saved_model_is_readable_and_gives_the_same_answers_in_any_batch(made, result, tmp_path):
    data, model, path = made["customers"], fs.summary(result).model, tmp_path / "models" / "model.json"
    model.save(path)
    assert list(json.loads(path.read_text())["column_scores"]) == data.columns
    assert fs.Model.load(path) == model
    for count in (1, 7, len(data.rows)):
        again = run(replace(data, rows=data.rows[:count]), model=path)
        assert again[ANSWER].astype(float).equals(result[ANSWER][:count].astype(float))


def test_a_model_keeps_its_kinds_of_value(made, result):
    data, model = made["customers"], fs.summary(result).model
    few = replace(data, reference=data.reference[:5].assign(born=None))
    assert {column.name: column.kind for column in fs.summary(run(few, model=model)).columns}["born"] == "date"


def test_a_new_weight_applies_to_a_saved_model(made, result):
    data, model = made["customers"], fs.summary(result).model
    on = [fs.Fuzzy(name, weight=20 if name == "street" else 1) for name in data.columns]
    weighted = run(data, on=on, model=model)
    other_street = result["_Similarity_street"].between(0.01, 0.5)
    assert weighted["_Confidence"][other_street].mean() < result["_Confidence"][other_street].mean() - 0.2


@pytest.mark.parametrize(("kind", "released_f1"), [("people", 0.982), ("customers", 0.990)])
def test_a_model_of_format_1_still_works(made, kind, released_f1, tmp_path):
    """Release 0.1 fitted these to the same tables."""
    data = made[kind]
    result = run(data, model=FIXTURES / f"format1_{data.task}.json")
    assert f1(data, result) > released_f1 - 0.01
    fs.summary(result).model.save(tmp_path / "again.json")
    assert run(data, model=tmp_path / "again.json").equals(result)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99}, "upgrade"),
        ({"score": {"luck": 1}}, "luck"),
        ({"decision": {}}, "not a whole model"),
        ({"network": {"bonuses": [{"words": None}], "penalties": []}}, "not a whole model"),
        ({"column_scores": {"nowhere": {}}}, "nowhere"),
    ],
)
def test_a_damaged_model_is_refused(result, change, message):
    with pytest.raises(fs.ConfigError, match=message):
        fs.Model.from_dict(fs.summary(result).model.to_dict() | change)


def test_a_model_that_names_a_retired_feature_opens_without_it():
    rows = pd.DataFrame({"name": ["Ann Leeds", "Anne Leeds", "Omar Haddad"]})
    model = fs.summary(fs.group(rows, on="name")).model
    assert fs.Model.from_dict(model.to_dict() | {"score": {**model.score, "reordered": -0.1}}) == model
