"""The jobs in conf/, each checked on its result, and the keys of lookups and groupings that they do not use."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import fuzzyspark as fs
from fuzzyspark.cli import main

ROOT = Path(__file__).parents[2]
# The customer of each order from 1001 on, read off the two files. The last two buyers are not customers.
CUSTOMERS = [*map(str, [3, 3, 10, 14, 11, 18, 29, 17, 21, 9, 23, 24, 33, 27, 30, 40, 34, 25]), "", ""]
DUPLICATES = [[1, 41, 42], [2, 43, 49], [4, 44], [5, 45], [6, 47], [12, 46], [20, 48]]
LOCAL = ["--engine", "local"]
SOURCES = '[source.orders]\npath = "conf/data/orders.csv"\n[source.customers]\npath = "conf/data/customers.csv"\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "conf", tmp_path / "conf")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def tables(postgres):
    postgres.sql((ROOT / "conf/data/database.sql").read_text(encoding="utf-8"))
    yield
    postgres.sql("DROP TABLE employees, shop_sales")


@pytest.fixture
def database(spark, postgres, tables, monkeypatch):
    for name, value in {"DB_URL": postgres.url, "DB_USER": postgres.user, "DB_PASSWORD": postgres.password}.items():
        monkeypatch.setenv(name, value)


def out(name):
    return pd.read_csv(f"out/{name}.csv", dtype=str, keep_default_na=False)


def groups(rows):
    return sorted(sorted(map(int, group.id)) for _, group in rows.groupby("_key_out") if len(group) > 1)


def test_quickstart(capsys):
    main(["run", "conf/quickstart.toml", "--report", "out/review.html", *LOCAL])
    assert list(out("orders_matched").Ref_id) == CUSTOMERS
    assert groups(out("customers_grouped")) == DUPLICATES
    assert "Priya Ragunathan" in Path("out/review-matched.html").read_text(encoding="utf-8")
    assert "Margret Okafor" in Path("out/review-grouped.html").read_text(encoding="utf-8")
    assert "Wrote out/customers_grouped.csv" in capsys.readouterr().out


def test_exact_then_fuzzy(spark):
    main(["run", "conf/exact_then_fuzzy.toml"])
    orders = out("orders_with_customers")
    assert list(orders.customer_id) == CUSTOMERS
    assert list(orders.order_id[orders.method == "exact"]) == ["1001", "1005", "1012", "1017"]


def test_email_lookup(spark):
    main(["run", "conf/email_lookup.toml"])
    sheets = pd.read_excel("out/email_matches.xlsx", sheet_name=None, dtype=str)
    assert list(sheets) == ["Matches", "Unmatched"]
    assert list(sheets["Unmatched"].order_id) == ["1011", "1019", "1020"]
    matches = sheets["Matches"]
    assert list(matches.Ref_id[matches._Rank == "1"]) == CUSTOMERS[:10] + CUSTOMERS[11:18]
    assert matches._Similarity.astype(float).min() >= 0.8


def test_group_customers(spark):
    main(["run", "conf/group_customers.toml"])
    trusted, doubtful = out("customers_trusted"), out("customers_doubtful")
    rows = pd.concat([trusted, doubtful])
    assert sorted(map(int, rows.id)) == list(range(1, 51))
    assert groups(rows) == DUPLICATES
    assert (rows._key_out != rows._key_out.shift()).sum() == rows._key_out.nunique()  # each group is one stretch
    assert trusted._score.astype(float).min() >= 0.95
    assert 0 < doubtful._score.astype(float).groupby(doubtful._key_out).min().max() < 0.95
    golden = out("customers_golden").set_index("id")
    assert len(golden) == 41
    assert list(golden.loc["1", ["street", "phone", "_rows"]]) == ["14 Larkspur Lane", "503-555-0114", "3"]
    assert list(golden.loc["12", ["street", "phone"]]) == ["341 Beacon Hill Road", "617-555-0141"]


def test_employees(database):
    main(["run", "conf/employees.toml"])
    assert sorted(out("timesheet_solid").employee_id) == ["101", "102", "103", "104", "106", "108"]
    assert sorted(out("timesheet_likely").employee_id) == ["105", "107"]
    assert list(out("timesheet_unmatched").employee) == ["Quincy Moss", "Zoltan Fekete"]


def test_sales_by_name(database):
    main(["run", "conf/sales_by_name.toml"])
    assert [(name.split()[0].title(), sales, orders) for name, sales, orders in out("sales_by_name").values] == [
        ("Ironwood", "3000.00", "2"),
        ("Brightwater", "1960.50", "3"),
        ("Kestrel", "1035.00", "3"),
        ("Pinecrest", "410.00", "1"),
        ("Halcyon", "188.80", "1"),
        ("Marigold", "120.50", "2"),
        ("Solstice", "75.00", "1"),
    ]


def test_customer_master_over_two_nights(database, postgres):
    def customers():
        query = "SELECT customer_id, string_agg(system || id, ' ' ORDER BY system) FROM customer_links GROUP BY 1"
        return {members: number for number, members in (line.split("|") for line in postgres.sql(query))}

    postgres.sql((ROOT / "conf/data/master.sql").read_text(encoding="utf-8"))
    main(["run", "conf/customer_master.toml"])
    first = customers()
    joined = ["billing1 crm3", "billing2 crm1 shop2", "billing4 shop1", "crm4 shop3", "crm6 shop5"]
    assert sorted(members for members in first if " " in members) == joined and len(first) == 12
    margaret = f"FROM customer_master WHERE customer_id = {first[joined[1]]}"
    assert postgres.sql(f"SELECT name, address, phone, email {margaret}") == [
        "Margaret Okafor|14 Larkspur Lane Portland 97205|503-555-0114|margaret.okafor@example.com"
    ]

    postgres.sql("UPDATE customer_master SET credit_limit = 500; DELETE FROM billing_accounts WHERE account = 3")
    with open("conf/data/shop.csv", "a", encoding="utf-8") as shop:
        shop.write('7,Eleanor,Vance,"9 Orchard Terrace, Boston 02116",evance@example.org\n')
    main(["run", "conf/customer_master.toml"])
    assert postgres.sql("SELECT customer_id FROM customer_master WHERE gone") == [first.pop("billing3")]
    first["crm5 shop7"] = first.pop("crm5")
    assert customers() == first
    assert postgres.sql("SELECT name FROM customer_master WHERE email LIKE 'evance%' AND credit_limit = 500") == [
        "Eleanor Vance"
    ]


def test_decisions_synonyms_names_and_a_saved_model():
    Path("decisions.csv").write_text("left,right,decision\n1019,40,same\n1005,11,different\n")
    Path("synonyms.csv").write_text("word,meaning\nSt,Street\n")
    Path("job.toml").write_text(f"""{SOURCES}
        [source.decisions]
        path = "decisions.csv"
        [source.synonyms]
        path = "synonyms.csv"
        [lookup.matched]
        from = "orders"
        reference = "customers"
        on = {{ buyer = "name", street = "street" }}
        key = "order_id"
        reference_key = "id"
        decisions = "decisions"
        synonyms = "synonyms"
        names = {{ _Similarity_street = "street_score", _Rank = false }}
        save_model = "models/model.json"
        [destination.matched]
        from = "matched"
        path = "out/matched.csv"
    """)
    main(["run", "job.toml", *LOCAL])
    matched = out("matched").set_index("order_id")
    assert (matched.Ref_id["1019"], matched.Ref_id["1005"]) == ("40", "")
    assert float(matched.street_score["1002"]) == 1
    assert "_Rank" not in matched
    assert json.loads(Path("models/model.json").read_text())


def test_a_stored_index_as_the_reference():
    customers = pd.read_csv("conf/data/customers.csv", dtype=str)
    fs.Index.build(customers, on=["name", "street"], path=str(Path("index").resolve()))
    Path("job.toml").write_text(f"""{SOURCES}
        [lookup.matched]
        from = "orders"
        index = "index"
        on = {{ buyer = "name", street = "street" }}
        [destination.matched]
        from = "matched"
        order_by = ["order_id"]
        path = "out/matched.csv"
    """)
    main(["run", "job.toml", *LOCAL])
    assert list(out("matched").Ref_id) == CUSTOMERS


def test_stored_groups_take_new_and_deleted_rows():
    customers = pd.read_csv("conf/data/customers.csv", dtype=str)
    Path("job.toml").write_text("""
        [source.new]
        path = "new.csv"
        [source.gone]
        path = "gone.csv"
        [group.grouped]
        from = "new"
        on = [{ column = "name", min_similarity = 0.75 }, "street"]
        key = "id"
        state = "state"
        deleted = "gone"
        [destination.grouped]
        from = "grouped"
        path = "out/after_${LAST}.csv"
    """)
    for first, last, gone in ((0, 40, ""), (40, 50, "3\n")):
        customers[first:last].to_csv("new.csv", index=False)
        Path("gone.csv").write_text(f"id\n{gone}")
        main(["run", "job.toml", "--check", f"--var=LAST={last}", *LOCAL])
        assert Path("state").exists() == bool(first)  # a check commits nothing
        main(["run", "job.toml", f"--var=LAST={last}", *LOCAL])
    before, after = (out(name).set_index("id")._group_id for name in ("after_40", "after_50"))
    assert sorted(map(int, after.index)) == [1, 2, *range(4, 51)]
    assert after["41"] == after["1"] == before["1"]
    assert groups(out("after_50")) == DUPLICATES


def test_every_destination_sees_one_reading_of_a_table_that_the_job_appends_to(spark, postgres):
    postgres.sql("CREATE TABLE job_known (name text); INSERT INTO job_known VALUES ('Ann')")
    Path("names.csv").write_text("name\nAnn\nBo\n")
    login = "".join(f'{key} = "{value}"\n' for key, value in postgres.login.items())
    Path("job.toml").write_text(f"""
        [source.names]
        path = "names.csv"
        [source.known]
        {login}query = "SELECT name FROM job_known"
        [join.tried]
        from = "names"
        reference = "known"
        on = "name"
        [destination.misses]
        from = "tried"
        where = "Ref_name IS NULL"
        columns = ["name"]
        {login}table = "job_known"
        mode = "append"
        [destination.matches]
        from = "tried"
        where = "Ref_name IS NOT NULL"
        {login}table = "job_matches"
    """)
    main(["run", "job.toml"])
    assert postgres.sql("SELECT name FROM job_known ORDER BY 1") == ["Ann", "Bo"]
    assert postgres.sql("SELECT name FROM job_matches") == ["Ann"]


def test_a_check_finds_what_a_table_would_refuse(spark, postgres):
    postgres.sql("CREATE TABLE job_narrow (id text)")
    login = "".join(f'{key} = "{value}"\n' for key, value in postgres.login.items())
    Path("job.toml").write_text(f"""{SOURCES}
        [group.grouped]
        from = "customers"
        on = "name"
        [destination.narrow]
        from = "grouped"
        columns = ["id", "_key_out"]
        {login}table = "job_narrow"
        mode = "append"
    """)
    with pytest.raises(SystemExit, match="_key_out"):
        main(["run", "job.toml", "--check"])
