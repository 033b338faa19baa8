"""Files and folders. A test that takes `engine` expects the same of both engines."""

import csv
import json
import os
import time
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fuzzyspark import io
from fuzzyspark.errors import DataError, LimitError, NeedsSpark
from fuzzyspark.io import Destination, Source

NAMES = ["a.b`c", "zip code"]
ROWS = [(' Müller, "Jo"\r\nC:\\new\\ ', "00123"), (None, "0045"), ("<r>😀&</r>", "1"), ('"}{\x01', "2")]
ROWS += [("First_x0020_Name_x000D_", "3")]
AWKWARD = dict(zip(NAMES, map(list, zip(*ROWS, strict=True)), strict=True))
TYPED = {
    "id": [9007199254740993],
    "amount": [Decimal("12.50")],
    "score": pa.array([0.9], pa.float32()),
    "flag": [True],
    "early": [date(1, 1, 1)],
    "seen": [datetime(2024, 2, 1, 8, 30)],
    "late": [datetime(9999, 12, 31, 23, 59, 59, 999999)],
    "raw": [b"\0\xff"],
    "list": [[{"a": 1}, None]],
    "pairs": pa.array([[("k", 0.5)]], pa.map_(pa.string(), pa.float64())),
    "tiny": pa.array([Decimal(0)], pa.decimal128(38, 10)),
    "nothing": [None],
}


def csv_rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize(
    ("path", "format"),
    [(f"out [1].{suffix}", None) for suffix in ("csv", "tsv", "xlsx", "parquet", "jsonl")]
    + [("out", "csv"), ("out", "jsonl"), ("out", None), ("out.delta", None)],
)
def test_awkward_text_survives_a_round_trip(engine, local, folder, path, format):
    engine.save(AWKWARD, path, format=format)
    assert os.listdir(folder) == [path]
    assert os.path.isdir(path) == (path in ("out", "out.delta"))
    assert engine.load(path, NAMES) == local.load(path, NAMES) == (NAMES, sorted(ROWS, key=repr))


@pytest.mark.parametrize("path", ["out.csv", "out.xlsx", "out.parquet", "out", "out.delta"])
def test_no_rows_keep_their_columns(local, path):
    local.save(pa.table(AWKWARD)[:0], path)
    assert local.load(path) == (NAMES, [])


def test_types_in_each_file(engine, folder):
    rows = engine.rows(TYPED)
    places = [Destination(path=f"out.{suffix}") for suffix in ("parquet", "csv", "xlsx", "jsonl")]
    io.write([(rows, place) for place in [*places, Destination(path="parts", format="csv")]])
    assert pq.read_table("out.parquet").to_pylist() == pa.table(TYPED).to_pylist()
    for path in ("out.csv", *folder.glob("parts/*.csv")):
        assert "|".join(csv_rows(path)[1]) == (
            "9007199254740993|12.50|0.9|true|0001-01-01|2024-02-01 08:30:00|9999-12-31 23:59:59.999999|00FF|"
            '[{"a":1},null]|{"k":0.5}|0.0000000000|'
        )
    cells = [cell.value for cell in openpyxl.load_workbook("out.xlsx").active[2]]
    assert cells[:6] == ["9007199254740993", 12.5, 0.9, True, "0001-01-01", datetime(2024, 2, 1, 8, 30)]
    assert cells[6] == datetime(9999, 12, 31, 23, 59, 59, 999000)
    assert list(json.loads((folder / "out.jsonl").read_text()).values()) == [
        *(9007199254740993, 12.5, 0.9, True, "0001-01-01", "2024-02-01T08:30:00.000000"),
        *("9999-12-31T23:59:59.999999", "AP8=", [{"a": 1}, None], {"k": 0.5}, 0, None),
    ]


def test_the_last_microsecond_of_a_day_stays_in_that_day(local):
    local.save({"seen": [datetime(2024, 2, 1, 23, 59, 59, 999999)]}, "out.xlsx")
    assert local.load("out.xlsx")[1] == [("2024-02-01 23:59:59.999000",)]


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be changed here")
def test_an_instant_is_written_on_the_machines_clock(local):
    instants = [datetime(2024, month, 1, 12, tzinfo=UTC) for month in (1, 7)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        local.save({"seen": [*instants, None], "n": [1, 2, 3]}, "out.csv")
    time.tzset()
    assert [row[0] for row in csv_rows("out.csv")[1:]] == ["2024-01-01 07:00:00", "2024-07-01 08:00:00", ""]


@pytest.mark.parametrize("path", ["out.csv", "out.xlsx", "out.jsonl", "out.parquet", "out.delta"])
def test_the_types_of_pandas_and_polars(local, path):
    columns = {
        "a": pa.array(["x"]).dictionary_encode(),
        "b": pa.array([["y"]], pa.large_list(pa.large_string())),
        "c": pa.array([255], pa.uint8()),
        "d": pa.array([datetime(2024, 2, 1)], pa.timestamp("ns")),
    }
    local.save(columns, path)
    [(a, b, c, d)] = local.load(path)[1]
    assert (a, int(c), str(d)[:10]) == ("x", 255, "2024-02-01") and b in (["y"], '["y"]')


def test_parquet_as_pandas_writes_it(engine, folder):
    values = {"seen": pd.to_datetime(["2024-02-01 08:30"]), "day": [date(2024, 2, 1)], "sum": [Decimal("1.50")]}
    (folder / "in").mkdir()
    pd.DataFrame(values).to_parquet("in/a.parquet")
    for path in ("in", "in/a.parquet"):
        assert engine.load(path)[1] == [tuple(column[0] for column in values.values())]


def test_a_folder_has_the_columns_of_all_its_files_and_partitions(engine, folder):
    for year, columns in ((2023, {"name": ["Ann"]}), (2024, {"name": ["Bob"], "city": ["Oslo"]})):
        (folder / f"in/year={year}").mkdir(parents=True)
        pq.write_table(pa.table(columns), f"in/year={year}/a.parquet")
    assert engine.load("in") == (["name", "city", "year"], [("Ann", None, 2023), ("Bob", "Oslo", 2024)])


def test_a_folder_of_csv_files_is_read_by_column_name(local, folder):
    (folder / "a.csv").write_text("Report\nname;zip\nAnn;001\n")
    (folder / "b.csv").write_text("zip,name\n,Bob\n")
    assert local.load(".", ["name"]) == (["name", "zip"], [("Ann", "001"), ("Bob", None)])


def test_json_lines_come_back_as_they_were(engine, folder):
    lines = [
        '{"acct": 1234567890123456789, "amt": 12345678901234567.89, "day": "2024-02-01", "rate": 0.1, '
        '"to": {"n": [1e40]}}',
        "",
        '{"acct": 2.0, "amt": 1, "day": 5, "rate": 2, "to": {"n": [123456789012345678901]}}',
    ]
    (folder / "in.jsonl").write_text("\r\n".join(lines), encoding="utf-8-sig")
    expected = [
        (1234567890123456789, Decimal("12345678901234567.89"), "2024-02-01", 0.1, {"n": ["1E+40"]}),
        (2, Decimal("1.00"), "5", 2.0, {"n": ["123456789012345678901"]}),
    ]
    io.write([(io.read(engine.spark, Source(path="in.jsonl")), Destination(path="out.jsonl"))])
    assert engine.load("in.jsonl")[1] == engine.load("out.jsonl")[1] == expected
    assert '"acct":1234567890123456789,"amt":12345678901234567.89,' in (folder / "out.jsonl").read_text()


@pytest.mark.parametrize(
    ("path", "content", "message"),
    [
        ("in.jsonl", '{"name": "Ann"}\n{"name": \n', "line 2 .* as JSON Lines"),
        ("in.json", '[\n  {"name": "Ann"}\n]\n', "starts an array"),
        ("in.jsonl", '{"name": "Ann"}{"name": "Bob"}\n', "two objects"),
        ("in.jsonl", '{"name": "Ann", "name": "Bob"}\n', "one key twice"),
        ("in.jsonl", '{"name": "Ann"}\n{"Name": "Bob"}\n', "two columns named"),
        ("in.jsonl", '{"name": "\\ud800"}\n', "surrogate"),
        ("in.jsonl", "", "no columns"),
        ("in.dat", "name\nAnn\n", "--format"),
        ("in.delta", "", "in.delta"),
    ],
)
def test_unreadable_files(local, folder, path, content, message):
    (folder / path).write_text(content)
    with pytest.raises(DataError, match=message) as caught:
        local.load(path)
    assert "\n" not in str(caught.value)


def test_what_needs_spark_says_what_to_install(local):
    elsewhere = [{"table": "crm.people"}, {"path": "s3a://bucket/a"}, {"url": "jdbc:postgresql:crm", "table": "t"}]
    for place in [*elsewhere, {"path": "out [1].delta"}]:
        assert io.needs_spark(Source(**place))
        with pytest.raises(NeedsSpark, match=r"install fuzzyspark\[spark\] and Java"):
            local.load(**place)
        with pytest.raises(NeedsSpark):
            local.check(AWKWARD, **place)
    assert not any(io.needs_spark(Source(path=path)) for path in ("a.csv", "a [1].xlsx", "a", "a.delta"))


def test_formulas_never_run(local):
    risky = ["=1+1", "@SUM(A1)", "+cmd|' /C calc'!A0", "-2+3", "\t=1", "-A1"]
    harmless = ["-5", "+44 20 7946 0000", "+1 (503) 555-0114 x12", "-1.5e-3", "-", "a=b", "'tis"]
    table = pa.table({"=name": risky + harmless})
    raw = Destination(path="raw.csv", escape_formulas=False)
    safe, kept, _ = io.write([(table, Destination(path="safe.csv")), (table, raw), (table, Destination(path="a.xlsx"))])
    assert csv_rows("safe.csv") == [["'" + value] for value in ["=name", *risky]] + [[value] for value in harmless]
    assert (safe.escaped, kept.escaped) == (7, 0) and str(safe).endswith("7)")
    assert csv_rows("raw.csv") == [[value] for value in ["=name", *risky, *harmless]]
    cells = openpyxl.load_workbook("a.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in cells] == [(value, "s") for value in ["=name", *risky, *harmless]]
    assert io.without_formula_guard(io.read(None, Source(path="safe.csv"))).column(0) == table.column(0)


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"encoding": "utf-8-sig", "delimiter": ";"}, '\ufeff"a";"b"\n"é""";1\n;2\n'),
        ({"line_ending": "crlf"}, '"a","b"\r\n"é""",1\r\n,2\r\n'),
        ({"quote": "all", "line_ending": "cr"}, '"a","b"\r"é""","1"\r"","2"\r'),
        ({"quote": "none", "line_ending": "crlf", "header": False}, 'é",1\r\n,2\r\n'),
    ],
)
def test_the_forms_of_a_flat_file(local, folder, options, text):
    local.save({"a": ['é"', None], "b": [1, 2]}, "out.csv", **options)
    assert (folder / "out.csv").read_bytes() == text.encode()


def test_what_a_file_cannot_hold_is_refused(local, folder):
    with pytest.raises(DataError, match=r"cannot hold U\+6771"):
        local.save({"a": ["東"]}, "out.csv", encoding="windows-1252")
    with pytest.raises(DataError, match="'a' holds the delimiter"):
        local.save({"a": ["Lee, Ann"]}, "out.csv", quote="none")
    with pytest.raises(LimitError, match="1,048,576 rows"):
        local.save({"a": pa.nulls(1_048_576)}, "out.xlsx")
    with pytest.raises(LimitError, match="40,000 characters"):
        local.save({"note": ["x" * 40_000]}, "out.xlsx")
    with pytest.raises(DataError, match=r"^cannot write out\.delta: .*$"):
        local.check({"took": pa.array([1], pa.duration("s"))}, "out.delta")
    assert not os.listdir(folder)


def test_several_sheets():
    io.write([(pa.table({"id": range(n)}), Destination(path="out.xlsx", sheet=f"Rows {n}")) for n in (2, 1)])
    sheets = pd.read_excel("out.xlsx", sheet_name=None)
    assert [(name, list(sheet.id)) for name, sheet in sheets.items()] == [("Rows 2", [0, 1]), ("Rows 1", [0])]
