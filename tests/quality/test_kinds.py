"""Inference, placeholders, `kind=`, `must_agree=` and several columns against one, through the public API."""

import random

import pandas as pd
import pyarrow as pa
import pytest

import fuzzyspark as fs
from fuzzyspark.columns import Reading
from fuzzyspark.comparators.inference import infer_kinds
from fuzzyspark.comparators.kinds import KINDS
from fuzzyspark.comparators.remarks import remarks
from fuzzyspark.text.records import Spec

RELEASED_KEYS = [272536365536679, 127303114242834, 478480324310719, 260001800177536]


def table(*rows, columns=("value",)):
    return pd.DataFrame([row if isinstance(row, tuple) else (row,) for row in rows], columns=columns).reset_index()


def found(source, reference, on, **options):
    result = fs.lookup(source, reference, on, reference_key="index", **options)
    return [None if pd.isna(row) else int(row) for row in result["Ref_index"]]


def groups(result):
    return pd.factorize(result["_key_out"])[0].tolist()


def word(rng):
    return "".join(rng.choice("bdfgklmnprstvz") + rng.choice("aeiou") for _ in range(4)).title()


def test_a_frequent_value_is_equal_to_itself():
    rng = random.Random(0)
    rows = [(word(rng), "London" if row % 6 == 0 else word(rng)) for row in range(600)]
    reference = table(*rows, columns=("name", "city"))
    source = reference[::6].assign(name=lambda rows: rows["name"] + "n")
    source.loc[0, "city"] = "Londn"
    on = ["name", fs.Fuzzy("city", min_similarity=0.5)]
    assert found(source, reference, on, threshold=0.7) == list(source["index"])


def test_a_frequent_date_is_no_evidence_but_meets_a_floor():
    rng = random.Random(1)
    rows = [(word(rng), "2024-01-01" if row % 5 == 0 else f"{1900 + row // 5}-0{row % 5}-11") for row in range(500)]
    reference = table(*rows, columns=("name", "since"))
    source = reference[:50:5].assign(name=lambda rows: rows["name"] + "n")
    result = fs.lookup(source, reference, ["name", fs.Fuzzy("since", min_similarity=1)], threshold=0.7)
    assert list(result["Ref_index"]) == list(source["index"])
    assert fs.summary(result).columns[1].placeholders == ("20240101",)


@pytest.mark.parametrize(
    ("others", "value", "real"),
    [
        (["Greta", "Osric", "Wanda"], "Nan", True),
        (["Greta", "Osric", "Wanda"], "NaN", False),
        (["Greta", "Osric", "Wanda", *["Blank"] * 9], "Blank", False),
        (["DE", "FR", "ZA"], "NA", True),
        (["Tarn Hill Dairy", "Marlpit Joinery"], "NA", False),
        (["1.50", "-2.25"], "0", True),
        (["415-555-0101", "415-555-0177"], "0", False),
    ],
)
def test_the_column_shows_what_is_a_placeholder(others, value, real):
    reference = table(*enumerate([value, *others]), columns=("other", "value"))
    on = ["value", fs.Exact("other")]
    assert found(reference[:1], reference, on, threshold=0.9) == [0 if real else None]


def test_generated_keys_are_those_of_the_first_release():
    rows = table(
        ("Bill O'Dea, Jr.", "5 Fifth St", "12/25/1980"),
        ("Ирина Волошина", "Flat 3, 27 Garnet Rd", "3 March 1991"),
        ("Caf&eacute; Nat", "Hauptstr. 14 a", "N/A"),
        ("Nat", "1 Mill Street", None),
        columns=("name", "street", "born"),
    )
    result = fs.group(rows, ["name", "street", "born"], synonyms={"mill": "mühle"}, threshold=0.8)
    assert list(result["_key_in"]) == RELEASED_KEYS


def test_names_of_columns_say_nothing_and_kind_overrules():
    rows = table(("Bill Ashgrove", "1980-12-25"), ("William Ashgrove", "25 Dec 1980"), columns=("phone", "email"))
    inferred = fs.group(rows, ["phone", "email"], threshold=0.9)
    assert [column.kind for column in fs.summary(inferred).columns] == ["person", "date"]
    assert groups(inferred) == [0, 0]
    told = fs.group(rows, [fs.Fuzzy("phone", kind="text"), "email"], threshold=0.9)
    assert [column.kind for column in fs.summary(told).columns] == ["text", "date"]
    assert groups(told) == [0, 1]


def test_a_settled_spec_passes_through():
    spec = Spec((fs.Exact("a"), fs.Fuzzy("b"))).settled_as([Reading("phone")])
    assert infer_kinds(spec, [[pa.array(["1980-12-25"])] * 2]).readings == (Reading("phone"),)


def test_each_mark_has_its_own_order_of_day_and_month():
    reference = table("12/25/1980", "25.12.1981", "03/07/1962", "03.07.1962")
    assert found(table("1962-03-07", "1962-07-03"), reference, "value", threshold=0.99) == [2, 3]


def test_where_the_order_is_mixed_a_date_is_read_both_ways():
    reference = table("12/25/1980", "25/12/1981", "03/07/1962")
    assert found(table("1962-03-07", "1962-07-03"), reference, "value", threshold=0.95) == [2, 2]


def test_with_a_number_as_threshold_other_input_rows_settle_nothing():
    reference = table("1962-07-03", "1962-03-07")
    alone, together = (
        fs.lookup(table("03/07/1962", *others), reference, "value", threshold=0.5) for others in ([], ["12/25/1980"])
    )
    pd.testing.assert_frame_equal(alone, together[:1], check_dtype=False)


@pytest.mark.parametrize("threshold", [0.5, "auto"])
def test_must_agree_lets_blanks_and_other_spellings_pass(threshold):
    columns = ("name", "street", "born")
    reference = table(("Ida Fenwick", "4 Kiln Yard", "1962-03-17"), columns=columns)
    dates = ["17 March 1962", None, "N/A", "1962-03-18"]
    source = table(*(("Ida Fenwick", "4 Kiln Yard", born) for born in dates), columns=columns)
    assert found(source, reference, list(columns), threshold=0.5) == [0, 0, 0, 0]
    on = ["name", "street", fs.Fuzzy("born", must_agree=True)]
    assert found(source, reference, on, threshold=threshold) == [0, 0, 0, None]


@pytest.mark.parametrize("threshold", [0.5, "auto"])
@pytest.mark.parametrize("canonical", ["typical", ["index"]])
def test_a_blank_does_not_bridge_values_that_must_agree(threshold, canonical):
    names = ["Ida Fenwick", "Ida Fenwik", "Ida Fennwick", "Ida Fenwicke", "Ida Fenwick", "Ida Fenwick"]
    dates = [None, None, None, None, "1962-03-17", "1962-03-18"]
    rows = table(*((name, "4 Kiln Yard", born) for name, born in zip(names, dates, strict=True)), columns=list("abc"))
    on = ["a", "b", fs.Fuzzy("c", must_agree=True)]
    *_, one, other = labels = groups(fs.group(rows, on, threshold=threshold, canonical=canonical))
    assert one != other and len(set(labels)) == 2


def test_several_columns_against_one_either_way_round():
    split = table(("Bill", "Ashgrove", 3), (None, "Okonedo", 4), ("Ines", "Vidal", 5), columns=("first", "last", "n"))
    whole = table("Vidal, Ines", "William Ashgrove", "Okonedo", columns=("full name",))
    assert found(split, whole, {("first", "last"): "full name"}, threshold=0.9) == [1, 2, 0]
    assert found(whole, split, {"full name": ("first", "last")}, threshold=0.9) == [2, 0, 1]
    result = fs.group(split, fs.Fuzzy("name", parts=("first", "last", "n")))
    assert {"_Similarity_name", "first_clean", "last_clean"} <= set(result)
    with pytest.raises(fs.ConfigError, match="no column 'surname'"):
        fs.lookup(split, whole, {("first", "surname"): "full name"})


def test_several_columns_against_one_on_spark(spark):
    split = spark.createDataFrame([("Bill", "Ashgrove", 1), (None, "Okonedo", 2)], "first string, last string, n int")
    whole = spark.createDataFrame([("William Ashgrove 1",), ("Okonedo 2",)], "name string")
    result = fs.lookup(split, whole, {("first", "last", "n"): fs.Fuzzy("name", kind="person")}, threshold=0.9)
    assert [row["Ref_name"] for row in result.orderBy("n").collect()] == ["William Ashgrove 1", "Okonedo 2"]


@pytest.mark.parametrize(
    ("kind", "left", "right", "remark"),
    [
        ("person", "Bill Marsh", "William Marsh", "Bill: short for William"),
        ("person", "Robert Marsh", "Bob Marsh", "Bob: short for Robert"),
        ("person", "Ann Marsh", "Eve Marsh", "ann against eve: a conflict"),
        ("organisation", "NVRT", "North Valley Rail Trust", "NVRT: the initials of North Valley Rail Trust"),
        ("address", "9 Fifth Ave", "9 5th Avenue", "fifth: the same as 5th"),
        ("date", "1980-03-04", "1980-04-03", "day and month swapped"),
        ("date", "4 March 1980", "1980-03-04", "both read as 19800304"),
        ("number", "-250", "250", "opposite signs"),
    ],
)
def test_remarks(kind, left, right, remark):
    assert remarks(fs.Fuzzy("value", kind=kind), pa.array([left]), pa.array([right])) == [(remark,)]


PIECES = [
    *"aO01179 ..,,-/+#@()$:é王Я\n",
    *("Bill ", "Will", "Jr", "Fifth ", " St", "ml", "kg", "1980", "12", "May", "&amp;", "Ã©", "www.", ".com", "e5"),
    *("unsalted", "salted", "LX540", " Ltd", "555-0134", "T10:30", "N/A", "abdul ", "rahman", "٣", "²"),
]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("options", [{}, {"ignore_case": False, "ignore_symbols": False, "ignore_accents": False}])
def test_any_text_can_be_read_as_any_kind_and_scores_alike_either_way_round(kind, options):
    rng = random.Random(kind)
    values = pd.Series(
        [None, "", *("".join(rng.choices(PIECES, k=rng.randrange(1, 7))) for _ in range(120))], dtype=object
    )
    left, right = (pa.array(side) for side in (values.repeat(len(values)), pd.concat([values] * len(values))))
    remarks(fs.Fuzzy("value", kind=kind, **options), left[::7], right[::7])
    if not options:
        square = fs.similarity(left, right, kind=kind).to_numpy().reshape(len(values), -1)
        assert ((square >= 0) & (square <= 1)).all()
        assert abs(square - square.T).max() < 2e-6
        for ours, theirs in (rng.sample(range(len(values)), 2) for _ in range(15)):
            assert (
                fs.similarity(pa.array(values[[ours]], pa.string()), values[theirs] or "", kind=kind)[0].as_py()
                == square[ours, theirs]
            )


@pytest.mark.parametrize("kind", KINDS)
def test_very_many_words_against_one_very_long_word(kind):
    assert fs.similarity(pa.array(["a1 " * 30_000]), "a@" + "b" * 90_000, kind=kind)[0].as_py() < 0.5
