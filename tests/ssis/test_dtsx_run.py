"""Packages imported and run with no edit."""

import csv
import re
import shutil
from pathlib import Path

import openpyxl
import pytest
from dtsx_builder import Package, orders_package, sales_package

from fuzzyspark.cli import main

REAL = Path(__file__).parents[3] / "shared" / "dtsx"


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
    assert {int(key) for key in groups} <= set(range(1, 51))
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


def test_flat_files_are_read_and_written_in_the_packages_format():
    package = Package()
    flow = package.flow()
    types = {"name": "wstr", "zip": "r8", "visits": "i4", "paid": "bool", "born": "dbDate"}
    rows = flow.source("In", package.flat_file("In", "in.csv", list(types), delimiter=";", LocaleID="1031"), types)
    rows = flow.sort("Sort", rows, types, {"name": 1})
    flow.to_file("Bare", "bare.csv", rows, list(types), TextQualifier="_x003C_none_x003E_")
    log = package.flat_file("Log", "log.txt", ["name", "zip"], ColumnNamesInFirstDataRow=False, LocaleID="1031")
    flow.destination("Log", log, rows, {"name": "name", "zip": "zip"}, Overwrite=False)
    Path("in.csv").write_text(
        "name;zip;visits;paid;born\nZoe;98052;3;true;7.4.2003\n@joe;4255550123;;false;\nann;1,5;1;;\n"
    )
    Path("log.txt").write_bytes(b'"earlier","1"\r\n')
    import_and_run(package)
    assert Path("bare.csv").read_bytes() == (
        b"name,zip,visits,paid,born\r\n@joe,4255550123,0,False,\r\nann,1.5,1,False,\r\nZoe,98052,3,True,2003-04-07\r\n"
    )
    assert Path("log.txt").read_bytes() == b'"earlier","1"\r\n"@joe","4255550123"\r\n"ann","1,5"\r\n"Zoe","98052"\r\n'


def amounts_package(condition, on_error):
    package = Package()
    flow = package.flow()
    types = {"shop": "wstr", "amount": "i4"}
    rows = flow.source("In", package.flat_file("In", "in.csv", list(types)), types, RetainNulls=True)
    for number, output in enumerate(flow.split("Split", rows, on_error, Large=condition)):
        flow.to_file(f"Out {number}", f"{number}.csv", output, ["shop"])
    Path("in.csv").write_text("shop,amount\nnorth,20\nsouth,\nwest,3\n")
    return package


def test_a_null_condition_goes_to_the_error_output():
    import_and_run(amounts_package("{amount} > 10", "RedirectRow"))
    assert [[row["shop"] for row in table(f"{number}.csv")] for number in range(3)] == [["north"], ["west"], ["south"]]


@pytest.mark.parametrize(
    ("condition", "cause"), [("{amount} > 10", "Large is null"), ("[ISNULL]((DT_I4){shop})", "cannot be cast")]
)
def test_what_fails_in_ssis_fails_the_job_with_ansi_mode_off_too(spark, condition, cause):
    before = spark.conf.get("spark.sql.ansi.enabled")
    spark.conf.set("spark.sql.ansi.enabled", "false")
    try:
        with pytest.raises(SystemExit, match=cause):
            import_and_run(amounts_package(condition, "FailComponent"))
    finally:
        spark.conf.set("spark.sql.ansi.enabled", before)
    assert not Path("0.csv").exists()


def run_twice(package, postgres, monkeypatch, query):
    """What `query` gives after each of two runs, with every connection of the package pointed at PostgreSQL."""
    if not isinstance(package, Path):
        Path("package.dtsx").write_bytes(package.bytes())
        package = "package.dtsx"
    main(["import-dtsx", str(package), "--out", "job.toml"])
    for prefix in re.findall(r"\$\{(\w+)_URL", Path("job.toml").read_text(encoding="utf-8")):
        for name, value in (("URL", postgres.url), ("USER", postgres.user), ("PASSWORD", postgres.password)):
            monkeypatch.setenv(f"{prefix}_{name}", value)
    results = []
    for _ in range(2):
        main(["run", "job.toml"])
        results.append(postgres.sql(query))
    return results


def test_a_grouping_fills_the_packages_own_table_again_and_again(postgres, monkeypatch):
    postgres.sql("""
        CREATE TABLE "Grouped" (
            id int GENERATED ALWAYS AS IDENTITY, _key_in int, _key_out int, name text, town text DEFAULT 'unknown')
    """)
    package = Package()
    shop = package.connection("Shop", "OLEDB", "Data Source=db1;Provider=SQLOLEDB.1;Integrated Security=SSPI")
    flow, types = package.flow(), {"name": "wstr", "town": "wstr"}
    rows = flow.source("In", package.flat_file("In", "in.csv", list(types)), types, RetainNulls=True)
    rows = flow.fuzzy_grouping("Group", rows, types, ["name"], [], 0.8)
    flow.to_table("Load", shop, "[Grouped]", rows, ["_key_in", "_key_out", *types])
    package.precede(package.sql_task("Clear", shop, "TRUNCATE TABLE Grouped"), flow.task)
    Path("in.csv").write_text("name,town\nMarigold Bakery,Leeds\nMarigold Bakkery,\nKestrel Books,York\n")
    query = """SELECT max(id), array_agg(_key_in ORDER BY _key_in), count(DISTINCT _key_out),
                      array_agg(town ORDER BY town) FROM "Grouped" """
    assert run_twice(package, postgres, monkeypatch, query) == [["3|{1,2,3}|2|{Leeds,York,unknown}"]] * 2


@pytest.mark.skipif(not REAL.exists(), reason="the public packages are not here")
def test_a_real_lookup_package_gives_the_same_tables_when_run_twice(postgres, monkeypatch):
    outputs = ["CustomersDirtyMatch", "CustomersDirtyNoMatch", "FuzzyMatchingResults"]
    postgres.sql("""
        CREATE SCHEMA IF NOT EXISTS dbo;
        CREATE TABLE dbo."CustomersClean" ("CustomerKey" int, "FullName" text, "StreetAddress" text);
        INSERT INTO dbo."CustomersClean"
            VALUES (1, 'Ingrid Halvorsen', '4 Mill Lane'), (2, 'Kwame Mensah', '9 Quay St');
        CREATE TABLE dbo."CustomersDirty" (LIKE dbo."CustomersClean", "Updated" int, "CleanCustomerKey" int);
        INSERT INTO dbo."CustomersDirty" VALUES (-1, 'Ingrid Halvorson', '4 Mill Lane', 1),
            (-2, 'Kwame Mensah', '9 Quay St', 0), (-3, 'Zoltan Fekete', '71 Orchard Way', 1);
    """)
    postgres.sql("".join(f'CREATE TABLE dbo."{name}" (LIKE dbo."CustomersDirty");' for name in outputs))
    query = "".join(f'SELECT "CustomerKey", "CleanCustomerKey" FROM dbo."{name}" ORDER BY 1;' for name in outputs)
    expected = ["-2|2", "-3|", "-1|", "-3|", "-2|2", "-1|1"]
    assert run_twice(REAL / "10.dtsx", postgres, monkeypatch, query) == [expected] * 2


@pytest.mark.skipif(not REAL.exists(), reason="the public packages are not here")
def test_a_real_grouping_package_gives_the_same_tables_when_run_twice(postgres, monkeypatch):
    postgres.sql("""
        CREATE SCHEMA IF NOT EXISTS dbo;
        CREATE TABLE dbo."Sales_Data" (
            "OrderId" text, "CustomerName" text, "OrderDate" date, "ProductCode" text, "Quantity" int, "Amount" real);
        INSERT INTO dbo."Sales_Data" VALUES ('N1', 'Ingrid Halvorsen'), ('N2', 'Ingrid Halvorsen'),
            ('N3', 'Ingrid Halvorson'), ('S1', 'Kwame Mensah');
        CREATE TABLE dbo.fuzzy_grouping (
            "CustomerName_In" text, _key_in int, _key_out int, "CustomerName_Out" text, _score real);
        CREATE TABLE dbo."Dim_Customer_master_table" (
            "CustomerId" int GENERATED ALWAYS AS IDENTITY, "CustomerName" text, "City" text);
    """)
    query = """SELECT * FROM dbo."Dim_Customer_master_table" ORDER BY 2;
               SELECT * FROM dbo.fuzzy_grouping ORDER BY _key_in"""
    first, second = run_twice(REAL / "25.dtsx", postgres, monkeypatch, query)
    assert first == second
    assert [row.partition("|")[2] for row in first[:2]] == ["Ingrid Halvorsen|N", "Kwame Mensah|S"]
    assert [row.split("|")[1] for row in first[2:]] == ["1", "2", "3", "4"]
