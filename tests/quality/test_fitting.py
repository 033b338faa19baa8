"""`threshold="auto"` on generated tables, and what a model promises."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fuzzyspark as fs
from benchmarks import hostile
from benchmarks.examples import Example
from benchmarks.generate import dirty, generate
from fuzzyspark.model.boundary import valley
from fuzzyspark.model.model import shipped_priors


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    def example(kind):
        return Example.of_folder(generate(kind, 4_000, 5, tmp_path_factory.mktemp(kind)))

    return {kind: example(kind) for kind in ("people", "customers", "companies")}


def best(value, reference, threshold=0):
    example = Example(
        "", "lookup", ["a"], [pa.table({"a": [value]}), pa.table({"a": reference})], np.zeros((0, 2), int)
    )
    return example.answers(example.fitted(shipped_priors()), threshold).iloc[0]


@pytest.mark.parametrize("kind", ["people", "customers", "companies"])
def test_defaults_find_the_matches(made, kind):
    model = made[kind].fitted(shipped_priors())
    assert model.note.startswith("fitted")
    assert made[kind].f1(model) > 0.93


def test_a_table_without_duplicates_stays_apart(made):
    rows = made["customers"].tables[1]
    example = Example("", "group", made["customers"].columns, [rows], np.arange(len(rows)))
    assert (example.answers(example.fitted(shipped_priors()))["other"] >= 0).mean() < 0.02


@pytest.mark.parametrize("everywhere", ["", " limited"])
def test_a_household_is_not_one_person_with_whole_names_in_one_column(everywhere):
    """Relatives outnumber the duplicates, and only a first name tells them apart."""
    rows = pa.table(hostile.clean(1_500) + everywhere)
    example = Example("", "group", hostile.ON, [rows], np.arange(1_500) % 1_350)
    assert example.f1(example.fitted(shipped_priors())) > 0.9
    example = Example("", "group", hostile.ON, [rows[:1_350]], np.arange(1_350))
    assert (example.answers(example.fitted(shipped_priors()))["other"] >= 0).mean() < 0.02


@pytest.mark.parametrize("width", [12, 30, 200])
def test_strangers_stay_apart_and_copies_meet_however_many_columns(width):
    rows = hostile.wide(4_000).iloc[:, :width]
    rows = pd.concat([rows, dirty(np.random.default_rng(0), rows[:10])], ignore_index=True)
    example = Example("", "group", list(rows.columns), [pa.table(rows)], np.arange(70) % 60)
    assert example.f1(example.fitted(shipped_priors())) > 0.9


def test_close_rivals_lower_the_confidence_but_not_the_similarity():
    match = best("Chapter 4", ["Chapter 1", "Chapter 2", "Chapter 3"])
    assert match["similarity"] > 0.7
    assert match["confidence"] < 0.2


def test_a_sole_good_match_is_confident():
    assert best("St. Anne Road", ["Saint Anne Road"], threshold=None)["confidence"] > 0.9


def test_a_saved_model_is_readable_and_gives_the_same_answers(made, tmp_path):
    example = made["customers"]
    model = example.fitted(shipped_priors())
    model.save(tmp_path / "models" / "model.json")
    assert list(json.loads((tmp_path / "models" / "model.json").read_text())["column_scores"]) == example.columns
    loaded = fs.Model.load(tmp_path / "models" / "model.json")
    assert loaded == model
    assert example.answers(loaded).equals(example.answers(model))


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 99}, "upgrade"), ({"score": {"luck": 1}}, "luck"), ({"decision": {}}, "not a whole model")],
)
def test_a_damaged_model_is_refused(made, change, message):
    with pytest.raises(fs.ConfigError, match=message):
        fs.Model.from_dict(made["companies"].fitted(shipped_priors()).to_dict() | change)


def test_the_boundary_lies_under_the_highest_hill_not_in_the_deepest_valley():
    rng = np.random.default_rng(0)
    scores = np.concatenate([rng.normal(mean, 1, count) for mean, count in ((-9, 9000), (0, 3000), (5, 3000))])
    assert 1.5 < valley(scores, expected=0) < 3.5
    assert valley(rng.normal(0, 1.5, 5000), expected=0) is None
