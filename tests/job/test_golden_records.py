import random
from collections import Counter
from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

import fuzzyspark as fs

NAMES = ["_key_out", "_canonical", "_score", "a.b", "seen", "source", "amount"]
TEXT_RULES = {
    "frequent": "most_frequent",
    "longest": "longest",
    "latest": fs.Rule("latest", by="seen"),
    "trusted": fs.Rule("priority", by="source", order=["shop", "crm"]),
    "least": "min",
    "most": "max",
}
RULES = TEXT_RULES | {"amount": "sum"}


def random_groups(count):
    chance, rows = random.Random(3), []
    for key in range(count):
        for member in range(chance.randint(1, 6)):
            text = chance.choice([None, "", " \t", "ab", "cd", "efg", "hij", "klmn"])
            seen = chance.choice([None, date(1965, 1, 1), date(2020, 5, 1), date(2024, 1, 1)])
            source = chance.choice([None, "crm", "shop", "other"])
            row = (key, member == 0, 1.0, text, seen, source, chance.choice([None, -3, 9, 10]))
            rows.append(dict(zip(NAMES, row, strict=True)) | dict.fromkeys(TEXT_RULES, text))
    chance.shuffle(rows)
    return rows


def by_a_plain_loop(group):
    filled = [row for row in group if row["a.b"] and row["a.b"].strip()]
    counts = Counter(row["a.b"] for row in filled)

    def best(rank):
        return min(filled, key=lambda row: (rank(row), not row["_canonical"], row["a.b"]))["a.b"] if filled else None

    (canonical,) = [row for row in group if row["_canonical"]]
    amounts = [row["amount"] for row in group if row["amount"] is not None]
    return {
        **{name: canonical[name] for name in ("_key_out", "a.b", "seen", "source")},
        "amount": sum(amounts) if amounts else None,
        "frequent": best(lambda row: -counts[row["a.b"]]),
        "longest": best(lambda row: -len(row["a.b"])),
        "latest": best(lambda row: -(row["seen"] or date.min).toordinal()),
        "trusted": best(lambda row: {"shop": 0, "crm": 1}.get(row["source"], 2)),
        "least": min(counts, default=None),
        "most": max(counts, default=None),
        "_rows": len(group),
    }


@pytest.mark.parametrize("count", [150, 3_000], ids=["one shard", "several"])
def test_each_rule_agrees_with_a_plain_loop_in_the_order_of_the_canonical_rows(count):
    rows, groups = random_groups(count), {}
    for row in rows:
        groups.setdefault(row["_key_out"], []).append(row)
    expected = [by_a_plain_loop(groups[row["_key_out"]]) for row in rows if row["_canonical"]]
    assert fs.golden(pa.Table.from_pylist(rows), RULES).to_pylist() == expected


@pytest.mark.parametrize("count", [150, 18_000], ids=["in the driver", "across shards"])
def test_both_engines_give_the_same_records(spark, count):
    rows = random_groups(count)
    schema = "_key_out long, _canonical boolean, _score double, `a.b` string, seen date, source string, amount int"
    schema += "".join(f", {name} string" for name in TEXT_RULES)
    frame = spark.createDataFrame([tuple(row.values()) for row in rows], schema).repartition(3)
    frame = frame.selectExpr("*", "cast(amount / 7 as decimal(9,2)) as price", "map('n', amount) as extras")
    records = fs.golden(frame, RULES | {"price": "sum"})
    assert {"seen": "date", "price": "decimal(19,2)", "extras": "map<string,int>"}.items() <= dict(
        records.dtypes
    ).items()
    found = [row.asDict() for row in records.drop("price", "extras").orderBy("_key_out").collect()]
    fs.release(records)
    assert found == fs.golden(pa.Table.from_pylist(rows), RULES).sort_by("_key_out").to_pylist()
    with pytest.raises(fs.DataError, match=r"^a group does not have exactly one canonical row[^\n]*$"):
        fs.golden(frame.where("source = 'crm' or not _canonical or _key_out > 9"))


def test_pandas_columns_keep_their_types():
    rows = pd.DataFrame(
        {
            "name": pd.array(["Marigold Bakery", "Marigold Bakery Ltd", "Kestrel Books"], "string"),
            "id": [2**62, 2**62 + 1, 7],
            "tier": pd.Categorical(["gold", None, "basic"], ["basic", "gold", "unused"]),
            "seen": pd.to_datetime(["2024-01-01", "2024-03-01", None]).tz_localize("Asia/Tokyo"),
            "visits": pd.array([None, 4, None], "Int16"),
            "notes": [{"a": 1}, "text", 3],
        }
    )
    grouped = fs.group(rows, on="name", threshold=0.5, canonical=["id"])
    records = fs.golden(grouped, {"name": "longest", "id": "max", "tier": "most_frequent", "seen": "max"})
    assert records.dtypes[list(rows)].equals(rows.dtypes)
    assert records["name"].tolist() == ["Marigold Bakery Ltd", "Kestrel Books"]
    assert (records["id"][0], records["seen"][0], records["notes"][0]) == (2**62 + 1, rows["seen"][1], {"a": 1})


def test_polars_columns_keep_their_types():
    pl = pytest.importorskip("polars")
    columns = {"_key_out": [1, 1], "_canonical": [True, False], "tags": [["a"], ["b"]], "size": [1, 2]}
    rows = pl.DataFrame(columns | {"tier": ["a", "bb"]}, schema_overrides={"tier": pl.Categorical, "size": pl.UInt8})
    records = fs.golden(rows, {"tier": "longest", "size": "max"})
    assert records.rows() == [(1, ["a"], 2, "bb", 2)]
    assert records.drop("_rows").schema == rows.drop("_canonical").schema


def test_sums_are_exact_or_refused():
    columns = {"_key_out": [1, 1], "_canonical": [True, False], "large": [2**62, 2**62]}
    columns |= {"small": pa.array([100, 100], pa.int8()), "price": [Decimal("9.99")] * 2, "gaps": [1.5, float("nan")]}
    records = fs.golden(pa.table(columns), {"small": "sum", "price": "sum", "gaps": "sum"})
    assert [records[name][0].as_py() for name in ("small", "price", "gaps")] == [200, Decimal("19.98"), 1.5]
    with pytest.raises(fs.DataError, match="'large' is too large"):
        fs.golden(pa.table(columns), {"large": "sum"})


def test_numbers_and_dates_that_a_file_gave_as_text():
    rows = [
        ("g", "true", "9", "9", "0.1", "2024-1-9", "old"),
        ("g", "false", "10", "10", " 2e-1", "2024-1-10 9:05:00", "new"),
        ("g", "false", "", None, "", "2024-01-10T10:00:00+02:00", "between"),
    ]
    frame = pd.DataFrame(rows, columns=["key", "first", "least", "most", "total", "seen", "name"])
    rules = {"least": "min", "most": "max", "total": "sum", "name": fs.Rule("latest", by="seen")}
    record = fs.golden(frame, rules, group="key", canonical="first").iloc[0]
    assert tuple(record) == ("g", "9", "10", 0.3, "2024-1-9", "new", 3)


@pytest.mark.parametrize(
    ("rules", "canonical", "message"),
    [
        ({"text": "sum"}, True, "not a number"),
        ({"text": fs.Rule("latest", by="text")}, True, "not a number or a date"),
        ({}, False, "exactly one canonical row"),
    ],
)
def test_data_that_would_give_a_wrong_record_fails(rules, canonical, message):
    with pytest.raises(fs.DataError, match=message):
        fs.golden(pa.table({"_key_out": [1], "_canonical": [canonical], "text": ["03/04/2024"]}), rules)


def test_mistakes_are_named_and_no_rows_give_no_records():
    columns = {"_key_out": [1], "_canonical": [True], "seen": [datetime(2024, 1, 1)], "amount": [1]}
    empty = pa.table(columns)[:0]
    for rules, message in [({"amont": "sum"}, "'amount'"), ({"seen": "sum"}, "no numbers"), ({"seen": "mx"}, "'max'")]:
        with pytest.raises(fs.ConfigError, match=message):
            fs.golden(empty, rules)
    assert fs.golden(empty, {"amount": "sum"}).to_pydict() == {"_key_out": [], "seen": [], "amount": [], "_rows": []}


@pytest.mark.parametrize(
    ("filler", "real"),
    [
        ("unknown", "Ely"),
        (" N/A", "Ely"),
        ("NA", "Ely"),
        ("--", "Ely"),
        ("000-000-0000", "555 0100"),
        ("1900-01-01", "1980-02-03"),
    ],
)
def test_a_placeholder_survives_only_where_there_is_no_real_value(filler, real):
    rows = {"_key_out": [1, 1, 1, 2, 2], "_canonical": [True, False, False, True, False], "seen": [3, 2, 1, 1, 2]}
    rows |= {"source": ["shop", "crm", "web", "shop", "crm"]}
    rows |= {name: [filler, filler, real, None, filler] for name in TEXT_RULES}
    records = fs.golden(pa.table(rows), TEXT_RULES).select(list(TEXT_RULES))
    assert records.to_pydict() == {name: [real, filler] for name in TEXT_RULES}


@pytest.mark.parametrize("values", [["0", "150"], ["0.00", "9.50"], ["NA", "NZ"], ["Nat", "Nathan"], ["李", "王"]])
def test_what_only_looks_like_a_placeholder_is_a_real_value(values):
    rows = pa.table({"_key_out": [1, 1], "_canonical": [False, True], "value": values})
    assert fs.golden(rows, {"value": "min"})["value"].to_pylist() == values[:1]
