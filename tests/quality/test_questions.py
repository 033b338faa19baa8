"""`fs.questions`, and what decisions teach."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fuzzyspark as fs
from benchmarks.examples import f1, run
from benchmarks.generate import dirty, persons
from benchmarks.training.tables import Labelled
from fuzzyspark.model.fairness import asked_first

CUSTOMERS = pd.DataFrame(
    {
        "id": [10, 11, 12, 13, 14, 15],
        "name": ["Ann Leeds", "Anne Leeds", "Omar Haddad", "Omar Hadad", "Bea Quist", "Bea Quiston"],
    }
)


def redated(task, same):
    """People of whom some were typed again with slips, and some with another birth date. Only answers can say whether
    those are the `same` people, or their children."""
    rng = np.random.default_rng(3)
    people = persons(rng, 1_000).drop(columns=["phone", "zip"])
    columns, people = list(people.columns), people.assign(entity=people.index)
    slipped = dirty(rng, people[columns][:200]).assign(entity=people["entity"])
    others = people[200:500].assign(
        born=persons(rng, 300)["born"].to_numpy(), entity=people["entity"] + 1_000 * (not same)
    )
    data = Labelled(columns, pd.concat([slipped, others], ignore_index=True), people)
    return data if task == "lookup" else data.as_group()


def answered(data, pairs, wrong=0.0):
    other = data.rows if data.reference is None else data.reference
    same = data.rows["entity"].to_numpy()[pairs["left"]] == other["entity"].to_numpy()[pairs["right"]]
    same ^= np.arange(len(same)) % 10 < 10 * wrong
    return pairs[["left", "right"]].assign(decision=np.where(same, "same", "different"))


def asked(data, rounds, wrong=0.0):
    """The model after so many rounds of ten questions, and the answers."""
    result, decisions = run(data), []
    for _ in range(rounds):
        decisions.append(answered(data, fs.questions(result, 10), wrong))
        result = run(data, decisions=pd.concat(decisions))
    return fs.summary(result).model, pd.concat(decisions)


@pytest.mark.parametrize("task", ["group", "lookup"])
def test_thirty_answers_put_other_rows_right_and_the_saved_model_keeps_them(task, tmp_path):
    moved = 0
    for data in (redated(task, same=True), redated(task, same=False)):
        model, decisions = asked(data, 3)
        assert not decisions.duplicated(["left", "right"]).any()
        assert model.lesson.answers == 30
        assert model.lesson.precision_low <= model.lesson.precision <= model.lesson.precision_high
        model.save(tmp_path / "model.json")
        assert f1(data, run(data, model=tmp_path / "model.json")) > 0.9
        moved += model.lesson.moved_in + model.lesson.moved_out
    assert moved > 250


@pytest.mark.parametrize("kind", ["people", "customers"])
def test_a_tenth_of_wrong_answers_do_no_harm(made, kind):
    data = made[kind]
    assert f1(data, run(data, model=asked(data, 3, wrong=0.1)[0])) > f1(data, run(data)) - 0.01


@pytest.mark.parametrize("verdicts", [["same"], ["different"], ["same", "different"]])
def test_corrections_alone_do_no_harm(made, verdicts):
    data = replace(made["customers"], columns=["last_name", "city"])
    result, best = run(data), run(data, threshold=0).dropna(subset="Ref_row")
    decisions = answered(data, pd.DataFrame({"left": best["row"], "right": best["Ref_row"].astype(int)}))
    matched = result["Ref_row"].eq(best["Ref_row"]).fillna(False)[best.index]
    corrections = decisions[(matched != (decisions["decision"] == "same")) & decisions["decision"].isin(verdicts)]
    assert len(corrections) >= 10
    corrected = run(data, decisions=corrections)
    assert f1(data, corrected) > f1(data, result)
    assert f1(data, run(data, model=fs.summary(corrected).model)) > f1(data, result) - 0.01


@pytest.mark.parametrize("questions", [0, 10])
def test_a_list_of_known_matches_does_not_move_the_boundary(made, questions):
    data = replace(made["people"], columns=["last_name", "city"])
    result = run(data)
    rows = result[["row", "entity"]]
    known = rows.merge(rows, on="entity").query("row_x < row_y").rename(columns={"row_x": "left", "row_y": "right"})
    first = [fs.questions(result, questions)] if questions else []

    def constant(pairs):
        decisions = pd.concat([answered(data, each) for each in pairs]).drop_duplicates() if pairs else None
        return fs.summary(run(data, decisions=decisions)).model.decision["constant"]

    assert constant([*first, known[:60]]) == pytest.approx(constant(first), abs=0.5)


def test_a_model_knows_its_own_questions_though_decisions_part_the_copies_of_a_record(made, monkeypatch):
    data = replace(made["people"], columns=["first_name", "last_name"])
    data, found = replace(data, rows=pd.concat([data.rows] * 2, ignore_index=True)), []

    def watched(*arguments):
        found.append(asked_first(*arguments))
        return found[-1]

    monkeypatch.setattr("fuzzyspark.model.answers.asked_first", watched)
    asked(data, 1)
    assert found[0].sum() >= 7


def test_decisions_teach_alike_in_any_number_of_shards(made):
    data = made["people"]
    decisions = answered(data, fs.questions(run(data), 20))
    assert len({str(fs.summary(run(data, decisions=decisions, shards=shards)).model) for shards in (1, 5)}) == 1


def test_a_given_model_is_not_taught(made):
    data = made["customers"]
    result = run(data)
    model, decisions = fs.summary(result).model, answered(data, fs.questions(result))
    assert fs.summary(run(data, model=model, decisions=decisions)).model == model


def test_questions_show_both_rows_in_a_frame_of_the_same_kind():
    questions = fs.questions(fs.group(pa.table(CUSTOMERS), on="name", key="id"), count=50)
    assert questions.column_names == ["left", "right", "probability", "left_name", "right_name"]
    names, rows = dict(CUSTOMERS.to_numpy()), questions.to_pylist()
    assert sorted(row[side] for row in rows for side in ("left", "right")) == list(names)
    assert all((names[row["left"]], names[row["right"]]) == (row["left_name"], row["right_name"]) for row in rows)


def test_a_grouping_without_a_key_asks_by_its_generated_keys():
    result = fs.group(CUSTOMERS, on="name")
    question = fs.questions(result, 1)
    assert result.set_index("_key_in")["name"][question["left"][0]] == question["left_name"][0]
    again = fs.group(CUSTOMERS, on="name", decisions=question.assign(decision="different"))
    assert fs.summary(again).model.lesson.answers == 1


@pytest.mark.parametrize("rows", [0, 1])
def test_there_may_be_nothing_to_ask(rows):
    assert fs.questions(fs.group(CUSTOMERS[:rows], on="name", key="id")).empty
    assert fs.questions(fs.lookup(CUSTOMERS[:rows], CUSTOMERS, on="name", key="id", reference_key="id")).empty


def test_what_cannot_be_asked_is_refused():
    with pytest.raises(fs.ConfigError, match="reference_key="):
        fs.questions(fs.lookup(CUSTOMERS, CUSTOMERS, on="name"))
    with pytest.raises(fs.ConfigError, match="count is 0"):
        fs.questions(fs.group(CUSTOMERS, on="name"), 0)


def test_spark_asks_and_learns_as_the_local_engine_does(spark, made):
    data = made["customers"]
    tables = [
        each[["id", *data.columns]].astype(object).where(each.notna(), None) for each in (data.rows, data.reference)
    ]
    found = []
    for frames in (tables, [spark.createDataFrame(table) for table in tables]):
        options = {"on": data.columns, "key": "id", "reference_key": "id"}
        questions = fs.questions(fs.lookup(*frames, **options))
        questions = questions if frames is tables else questions.toPandas()
        decisions = [(left, right, "same") for left, right in questions[["left", "right"]].to_numpy()]
        found.append((sorted(decisions), fs.summary(fs.lookup(*frames, decisions=decisions, **options)).model))
    assert found[0] == found[1]
