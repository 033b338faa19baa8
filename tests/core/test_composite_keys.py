from datetime import date
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

import fuzzyspark as fs

KEY = ["system", "id"]
ROWS = pd.DataFrame(
    [
        ("crm", "1", "Margaret Okafor"),
        ("shop", "1", "Tobias Lindqvist"),
        ("shop", "2", "Margaret Okafor"),
        ("a|b", "c", "Priya Raghunathan"),
        ("a", "b|c", "Walter Higginbotham"),
        ("a\\", "b|c", "Yuki Tanaka"),
    ],
    columns=[*KEY, "name"],
    index=[5, 5, 4, 3, 2, 1],
)
KEYS = ["crm|1", "shop|1", "shop|2", r"a\|b|c", r"a|b\|c", r"a\\|b\|c"]


def as_polars(rows):
    return pytest.importorskip("polars").from_pandas(rows)


@pytest.mark.parametrize("convert", [lambda rows: rows, as_polars, pa.Table.from_pandas])
def test_rows_are_named_by_all_their_parts(convert):
    decisions = [("shop|1", r"a\|b|c", "same")]
    grouped = fs.group(convert(ROWS), "name", key=KEY, threshold=0.9, decisions=decisions)
    found = grouped if isinstance(grouped, pd.DataFrame) else grouped.to_pandas()
    assert list(found._key_in) == KEYS
    assert found._key_out.factorize()[0].tolist() == [0, 1, 0, 1, 2, 3]
    assert list(ROWS) == [*KEY, "name"]
    assert fs.explain(grouped, "crm|1", "shop|2").matched


def test_a_lookup_takes_them_on_both_sides():
    decisions = [("shop|1", r"a\|b|c", "same")]
    found = fs.lookup(ROWS[:2], ROWS, "name", key=KEY, reference_key=KEY, threshold=0.9, decisions=decisions)
    assert list(found.index) == [5, 5] and list(found._key_system_id) == KEYS[:2]
    assert list(found.Ref__key_system_id) == [KEYS[0], KEYS[3]]


@pytest.mark.parametrize(
    ("rows", "key", "message"),
    [
        (ROWS.assign(system="crm"), KEY, "'crm|1' 2 times"),
        (ROWS.assign(system=[None, *"abcde"]), KEY, "null"),
        (ROWS.assign(id=1.5), KEY, "cast it to text"),
        (ROWS, ["system", "di"], "no column 'di'"),
        (ROWS, ["id", "id"], "different ones"),
        (ROWS, [], "a list of"),
    ],
)
def test_bad_keys_are_refused(rows, key, message):
    with pytest.raises(fs.FuzzySparkError) as error:
        fs.group(rows, "name", key=key)
    assert message in str(error.value)


def test_both_engines_write_a_key_alike(spark):
    rows = ROWS.assign(n=-7, day=date(2024, 2, 9), cost=Decimal("1.50"), new=True)
    key = [*KEY, "n", "day", "cost", "new"]
    schema = "system string, id string, name string, n long, day date, cost decimal(3,2), new boolean"
    on_spark = fs.group(spark.createDataFrame(rows.values.tolist(), schema), "name", key=key).toPandas()
    expected = {f"{each}|-7|2024-02-09|1.50|true" for each in KEYS}
    assert set(on_spark._key_in) == set(fs.group(rows, "name", key=key)._key_in) == expected


def test_compare_takes_neither_a_part_of_the_key_nor_the_inputs_own_key_for_the_match():
    rows = pa.table({"system": ["crm", "crm"], "id": [1, 2], "name": ["alder", "birch"]})
    swapped = rows.set_column(1, "id", pa.array([2, 1]))
    keys = {"key": ["system", "id"], "reference_key": ["system", "id"]}
    old, new = (fs.lookup(rows, reference, "name", **keys)[:] for reference in (rows, swapped))
    assert fs.compare(old, new, key=keys["key"]).changed == 2
    labels = pa.table({"left": ["crm|1", "crm|2"], "right": ["crm|2", "crm|1"]})
    assert fs.evaluate(new, labels, **keys).f1 == 1
    with pytest.raises(fs.ConfigError, match="reference_key is a list"):
        fs.compare(old, new, **keys)

    old, new = (fs.lookup(rows, reference, "name", copy=["system", "id"], **keys) for reference in (rows, swapped))
    with pytest.raises(fs.ConfigError, match="give match"):
        fs.compare(old, new, key=keys["key"])


def test_an_index_takes_them_and_answers_as_a_direct_lookup_does(tmp_path):
    fs.Index.build(ROWS[:4], "name", tmp_path / "index", key=KEY)
    index = fs.Index.open(tmp_path / "index")
    done = index.refresh(ROWS[1:])
    assert (done.method, done.added, done.removed) == ("row hashes", 2, 1)
    assert index.key == index.info()["key"] == KEY and sorted(index.rows["_row_id"]) == sorted(KEYS[1:])
    options = {"key": KEY, "reference_key": KEY, "threshold": 0.9}
    direct = fs.lookup(ROWS, ROWS[1:], "name", **options)
    assert fs.lookup(ROWS, index, **options).to_dict("records") == direct.to_dict("records")
    assert index.match(ROWS.iloc[0].to_dict(), **options) == direct[:1].to_dict("records")
    with pytest.raises(fs.DataError, match=r"'crm\|1' 2 times"):
        index.refresh(ROWS.assign(system="crm"))
    with pytest.raises(fs.StoreError, match="key is 'id'"):
        fs.lookup(ROWS, index, reference_key="id")


def test_an_index_with_them_follows_a_change_feed(spark, tmp_path):
    place = str(tmp_path / "reference")
    spark.createDataFrame(ROWS.values.tolist(), list(ROWS)).write.format("delta").option(
        "delta.enableChangeDataFeed", "true"
    ).save(place)
    index = fs.Index.build(spark.read.format("delta").load(place), "name", tmp_path / "index", key=KEY)
    spark.sql(f"UPDATE delta.`{place}` SET system = 'web' WHERE system = 'crm'")
    done = index.refresh()
    assert (done.method, done.added, done.removed) == ("change feed", 1, 1)
    assert {row["_row_id"] for row in index.rows.collect()} == {"web|1", *KEYS[1:]}


def test_another_matchers_output_needs_only_their_parts_to_serve_as_labels():
    def counts(evaluation):
        return evaluation.true_positives, evaluation.false_positives, evaluation.false_negatives

    grouped = fs.group(ROWS, "name", key=KEY, threshold=0.9)
    ssis = ROWS.assign(_key_in=range(6), _key_out=[0, 1, 0, 3, 3, 5])
    assert counts(fs.evaluate(grouped, ssis)) == counts(fs.evaluate(grouped.copy(), ssis, key=KEY)) == (1, 0, 1)

    found = fs.lookup(ROWS[:3], ROWS, "name", key=KEY, reference_key=KEY, threshold=0.9)
    ssis = ROWS[:3].assign(Ref_system=["crm", None, "shop"], Ref_id=["1", None, "2"])
    assert counts(fs.evaluate(found, ssis)) == (1, 2, 1)
