"""Packages imported and run with no edit."""

import csv
import shutil
from pathlib import Path

import openpyxl
import pytest
from dtsx_builder import Package, orders_package, sales_package

from fuzzyspark.cli import main


@pytest.fixture(autouse=True)
def folder(spark, tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[2] / "conf", tmp_path / "conf")
    monkeypatch.chdir(tmp_path)


def import_and_run(package, *options):
    if not isinstance(package, str):
        Path("package.dtsx").write_bytes(package.bytes())
        package = "package.dtsx"
    main(["import-dtsx", package, "--out", "job.toml"])
    main(["run", "job.toml", *options])


def table(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_grouping_of_csv_files():
    import_and_run("conf/customers.dtsx")
    rows = table("out/statuses.csv")
    assert [row["number"] for row in rows] == [str(number) for number in range(1, 51)]
    groups = {}
    for row in rows:
        groups.setdefault(row["_key_out"], []).append(row)
    found = sorted([int(row["number"]) for row in group] for group in groups.values() if len(group) > 1)
    assert found == [[1, 41, 42], [2, 43, 49], [4, 44], [5, 45], [6, 47], [12, 46], [20, 48]]
    for group in groups.values():
        (kept,) = [row for row in group if row["status"] == "kept"]
        assert {row["status"] for row in group} <= {"kept", f"merged into {kept['name']}"}
    assert (rows[41]["city"], rows[41]["contact"]) == ("PORTLAND", "tel:503-555-0114")
    assert rows[0]["contact"] == "margaret.okafor@example.com"
    duplicates = table("out/duplicates.csv")
    assert {row["number"] for row in duplicates} == {row["number"] for row in rows if row["status"] != "kept"}
    assert all(float(row["_score"]) >= 0.75 for row in duplicates)
    assert all(row["city_clean"] == rows[int(row["number"]) - 1]["city"] for row in duplicates)


def test_an_exact_then_a_fuzzy_lookup_in_a_database(postgres, monkeypatch):
    postgres.sql("""
        CREATE TABLE "Known buyers" (id int, name text);
        INSERT INTO "Known buyers" VALUES (1, 'Ingrid Halvorsen'), (2, 'Kwame Mensah'), (3, 'Kwame Mensah');
        CREATE TABLE "Loaded" (order_id int, customer int, similarity real, loaded date DEFAULT now());
        INSERT INTO "Loaded" VALUES (9, 9, 0);
    """)
    Path("orders.csv").write_text("order_id,buyer\n10,Kwame Mensah\n11,Ingrid Halvorson\n12,Zoltan Fekete\n")
    monkeypatch.setenv("SSIS_SHOP_PASSWORD", postgres.password)
    import_and_run(
        orders_package(old=True), f"--var=SSIS_SHOP_URL={postgres.url}", f"--var=SSIS_SHOP_USER={postgres.user}"
    )
    loaded = postgres.sql('SELECT order_id, customer, similarity > 0.6 FROM "Loaded" ORDER BY 1')
    assert loaded == ["9|9|f", "10|2|", "11|1|t", "12||f"]


def test_the_components_around_a_fuzzy_one():
    sales = "Exported on Monday\nshop;amount\nnorth;10\nNorth;25\ncafé;40\nnorth;9\neast;lots\nwest;70\n"
    Path("sales.txt").write_text(sales, encoding="cp1252")
    book = openpyxl.Workbook()
    sheet = book.create_sheet("All shops")
    for row in [("shop", "region"), ("NORTH", "Hills"), ("NORTH", "Hills"), ("CAFÉ", "Coast")]:
        sheet.append(row)
    book.save("shops.xlsx")
    import_and_run(sales_package())
    totals = sorted(tuple(row.values()) for row in table("totals.csv"))
    assert totals == [("", "70", "1"), ("Coast", "40", "1"), ("Hills", "35", "2")]
    assert table("rejects.csv") == [{"shop": "east", "amount": "lots"}]


def test_two_groupings_in_a_row_and_awkward_names():
    package = Package()
    flow = package.flow()
    types = {"a.b c": "wstr", "User": "wstr"}
    rows = flow.source("In", package.flat_file("In", "in.csv", list(types)), types)
    rows = flow.fuzzy_grouping("First", rows, types, ["a.b c"], [], 0.8)
    rows = flow.fuzzy_grouping("Second", rows, types | {"a.b c_clean": "wstr"}, ["User"], [], 0.8)
    flow.to_file("Out", "out.csv", rows, ["a.b c", "a.b c_clean", "User_clean"])
    Path("in.csv").write_text(
        "a.b c,User\n" + "Marigold Bakery,Pontus\n" * 2 + "Marigold Bakkery,Amara\nKestrel,PONTUS\n"
    )
    import_and_run(package)
    assert sorted(tuple(row.values()) for row in table("out.csv")) == [
        ("Kestrel", "Kestrel", "Pontus"),
        ("Marigold Bakery", "Marigold Bakery", "Pontus"),
        ("Marigold Bakery", "Marigold Bakery", "Pontus"),
        ("Marigold Bakkery", "Marigold Bakery", "Amara"),
    ]
