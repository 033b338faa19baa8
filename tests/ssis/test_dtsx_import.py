"""What the importer writes. None of this starts Spark."""

import json
import re
import tomllib
from collections import defaultdict
from pathlib import Path

import pytest
from dtsx_builder import Package, customers_package, emptying_package, orders_package, sales_package
from fuzz_dtsx import check_package, mutated, packages

from fuzzyspark import DataError, Exact, LimitError, job
from fuzzyspark.cli import main
from fuzzyspark.ssis import MAX_PACKAGE_BYTES, import_package

ROOT = Path(__file__).parents[2]
REAL = ROOT.parent / "shared" / "dtsx"
EXPECTED = json.loads((REAL / "expected.json").read_text()) if REAL.exists() else {}
BITS = {"ignore_case": 1, "ignore_accents": 2, "ignore_symbols": 4, "ignore_kana": 65536, "ignore_width": 131072}
ROLES = {
    "similarity": "_Similarity",
    "confidence": "_Confidence",
    "column_similarity": "_Similarity_{}",
    "key_in": "_key_in",
    "key_out": "_key_out",
    "score": "_score",
    "canonical": "{}_clean",
    "pass_through": "{}",
}
DEEP = b"<Executables>" * 50_000 + b"</Executables>" * 50_000
both_formats = pytest.mark.parametrize("old", [False, True], ids=["2012", "2008"])


def loaded(imported):
    unset = dict.fromkeys(re.findall(r"\$\{(\w+)\}", imported.toml), "jdbc:sqlserver://unset")
    return job.parse(imported.toml, unset)


def only(package):
    (imported,) = import_package(package.bytes())
    return imported


def small_flow(package, name="Flow", parent=None, **file_settings):
    flow = package.flow(name, parent)
    return flow, flow.source("In", package.flat_file("In", "in.csv", ["a", "b"], **file_settings), {"a": "wstr"})


@pytest.mark.parametrize("name", EXPECTED)
def test_real_packages_keep_their_fuzzy_settings(name):
    found = defaultdict(list)
    for imported in import_package((REAL / name).read_bytes()):
        steps = loaded(imported)
        sources = {step.name: step.settings for step in steps.steps if step.kind == "source"}
        for step in steps.matches:
            found[imported.flow].append((imported, step, sources))
    assert sum(map(len, found.values())) == len(EXPECTED[name])
    for expected in EXPECTED[name]:
        imported, step, sources = found[expected["data_flow"]].pop(0)
        settings, is_lookup = step.settings, expected["kind"] == "lookup"
        assert step.kind == ("lookup" if is_lookup else "group")
        assert (settings.threshold, settings.exhaustive) == (expected["threshold"], expected["exhaustive"])
        assert settings.delimiters == expected["delimiters"]
        assert expected["disabled"] == ("this data flow is disabled in the package" in imported.notes)
        assert expected["has_fuzzy_column"] != any("no fuzzy column" in entry for entry in imported.todo)
        if is_lookup:
            assert settings.max_matches == expected["max_matches"]
            assert sources[settings.reference].table == expected["reference_table"]
        for column, wanted in zip(settings.on, expected["columns"], strict=True):
            assert (column.column, column.reference_column) == (wanted["input"], wanted["reference"] or wanted["input"])
            assert isinstance(column, Exact) == (wanted["match"] == "exact")
            assert sum(bit for flag, bit in BITS.items() if getattr(column, flag)) == wanted["comparison_flags"]
            if wanted["match"] == "fuzzy":
                assert column.min_similarity == wanted["min_similarity"]
                assert column.numerals == ("neither", "leading", "trailing", "both")[wanted.get("numerals", 0)]
        for entry, output in zip(step.shape.columns, expected["outputs"], strict=True):
            parts = entry.replace("`", "").split(" AS ")
            role, source = output["role"], output["source"]
            ours = settings.copy[source] if role == "reference" else ROLES[role].format(source)
            assert (parts[0], parts[-1]) == (ours, output["name"])


def test_the_sample_package_is_the_one_that_the_tests_build():
    assert (ROOT / "conf/customers.dtsx").read_bytes() == customers_package().bytes()


@pytest.mark.parametrize("build", [customers_package, emptying_package, orders_package, sales_package])
def test_both_formats_give_the_same_job(build):
    assert only(build(old=True)) == only(build(old=False))
    assert only(build()).todo == []


def test_ordering_text_has_a_note():
    for build, orders_text in ((sales_package, True), (customers_package, False)):
        assert any("dictionary" in note for note in only(build()).notes) == orders_text


def test_the_threshold_is_kept_with_a_comment():
    assert re.search(r'# .*scores differ.*"auto".*\nthreshold = 0.75\n', only(customers_package()).toml)


@both_formats
@pytest.mark.parametrize(
    "password", ["Password=s3cr3t", 'PWD="a;User ID=s3cr3t"', "pwd='x;Server=s3cr3t'", "Pwd={;UID=s3cr3t}"]
)
def test_a_connection_comes_without_its_password(old, password):
    string = f"Provider=SQLNCLI11.1;Data Source=tcp:db1\\SALES,1444;{password};Initial Catalog=Shop;User ID=etl"
    imported = only(orders_package(old, string))
    assert "s3cr3t" not in str(imported)
    (destination,) = loaded(imported).destinations
    assert destination.url == "jdbc:sqlserver://db1:1444;instanceName=SALES;databaseName=Shop"
    assert (destination.user, destination.password_env, destination.mode) == ("etl", "SSIS_SHOP_PASSWORD", "append")


@pytest.mark.parametrize(
    ("string", "url"),
    [
        (
            r"Data Source=.\SQLEXPRESS;Integrated Security=SSPI",
            "localhost;instanceName=SQLEXPRESS;integratedSecurity=true",
        ),
        (r"Server=db1\MSSQLSERVER;Trusted_Connection=yes", "db1;integratedSecurity=true"),
        (
            "Data Source=db1;Authentication=ActiveDirectoryIntegrated;Trust Server Certificate=True",
            "db1;authentication=ActiveDirectoryIntegrated;trustServerCertificate=true",
        ),
    ],
)
def test_a_windows_or_entra_login_needs_no_variable(string, url):
    imported = only(orders_package(connection_string=f"Provider=MSOLEDBSQL.1;{string}"))
    (destination,) = job.parse(imported.toml, {}).destinations
    assert destination.url == f"jdbc:sqlserver://{url}"
    assert not destination.user and destination.password() is None


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ({}, (False, False, False)),
        ({"FastLoadKeepNulls": True, "FastLoadKeepIdentity": True, "FastLoadOptions": "FIRE_TRIGGERS"}, (True,) * 3),
        ({"AccessMode": 0, "FastLoadKeepIdentity": True}, (True, None, True)),
        ({"AccessMode": 0, "BulkInsertTableName": "Loaded", "BulkInsertKeepIdentity": True}, (False, True, False)),
    ],
)
def test_the_options_of_a_bulk_load_are_kept(properties, expected):
    (table,) = loaded(only(emptying_package(**properties))).destinations
    assert (table.keep_nulls, table.keep_identity, table.fire_triggers) == expected


def test_what_would_give_other_rows_than_ssis_stops_the_job():
    package = Package()
    database = package.connection("Db", "OLEDB", "Data Source=a")
    book = package.connection("Book", "EXCEL", "Data Source=out.xlsx")
    flow, rows = small_flow(package)
    flow.convert("Lenient date", rows, "day", "a", "dbDate", "IgnoreFailure")
    flow.derive("Fine", rows, {"number": ("i4", "(DT_I4){a}")})
    uncached = flow.component("Lookup", "Uncached", database, SqlCommand="select * from t", CacheType=2)
    flow.input(uncached, rows, {"a": {"JoinToReferenceColumn": "a"}})
    flow.output(uncached, {}, rows)
    short = flow.component("Derived Column", "Short")
    flow.input(short, rows)
    described = {"dataType": "wstr", "length": "3", "truncationRowDisposition": "RedirectRow"}
    flow.output(short, {"b": (described, flow.expression("{a}", rows))}, rows)
    flow.to_file("Too long", "long.csv", flow.errors(short, rows), ["a"])
    flow.destination("Sheet", book, rows, {"a": "a"}, "Excel Destination", OpenRowset="Out$")
    flow.to_table("Some rows", database, "u", rows, ["a"], BulkInsertLastRow=10)
    flow.source("Odd locale", package.flat_file("Odd", "odd.csv", ["x"], LocaleID="1025"), {"x": "r8"})
    stopped = {entry.split(":")[0].strip("'") for entry in only(package).todo}
    assert stopped == {"Lenient date", "Uncached", "Short", "Sheet", "Some rows", "Odd locale"}


def test_passwords_in_queries_variables_and_expressions_stay_behind():
    package = Package()
    package.variable("DbPassword", 8, "s3cr3t")
    package.variable("Target", 8, "Server=a;Pwd=s3cr3t")
    flow, query = package.flow(), "select * from openrowset('SQLNCLI', 'Server=a;PWD=s3cr3t', 'select 1')"
    database = package.connection("Db", "OLEDB", "Data Source=a")
    rows = flow.source("In", database, {"a": "wstr"}, "OLE DB Source", AccessMode=2, SqlCommand=query)
    new = {"b": ("wstr", "@[User::DbPassword] + @Target"), "c": ("wstr", '"Password=s3cr3t"')}
    flow.derive("Derive", rows, new)
    imported = only(package)
    assert "s3cr3t" not in str(imported)
    assert [entry.split(":")[0] for entry in imported.todo] == ["'In'", "'Derive'"]


def test_text_of_a_package_never_becomes_a_variable_or_a_key():
    package = Package()
    flow = package.flow('x"\n[source.evil]')
    rows = flow.source("In", package.flat_file("In", "${HOME}/in.csv", ["${HOME}"]), {"${HOME}": "wstr"})
    flow.to_file("Out", "out.csv", rows, ["${HOME}"])
    steps = job.parse(only(package).toml, {"HOME": "leak"})
    assert [source.path for source in steps.sources] == ["${HOME}/in.csv"]
    assert "leak" not in repr(steps)


@both_formats
def test_what_is_not_carried_over_is_named(old, tmp_path):
    package = Package(old)
    package.task("Truncate staging")
    flow, rows = small_flow(package, Format="FixedWidth")
    script = flow.component("Script Component", "Clean in C#")
    flow.input(script, rows)
    rows = flow.derive("Derive", flow.output(script, {"b": ("i4", {})}, rows), {"c": ("i4", "NOPE({b})")})
    flow.to_file("Out", "out.csv", rows, ["a", "b", "c"])
    imported = only(package)
    assert [entry.split(":")[0] for entry in imported.todo] == ["'In'", "'Clean in C#'", "'Derive'"]
    assert "'Truncate staging'" in imported.notes[0]
    (tmp_path / "job.toml").write_text(imported.toml)
    with pytest.raises(SystemExit, match=r"todo.*fixed width"):
        main(["run", str(tmp_path / "job.toml")])


@both_formats
def test_several_flows_give_several_jobs(old, tmp_path, capsys):
    package = customers_package(old)
    small_flow(package, "Copy")
    small_flow(package, "Copy", package.task("Old", Disabled=True))
    (tmp_path / "p.dtsx").write_bytes(package.bytes())
    command = ["import-dtsx", str(tmp_path / "p.dtsx"), "--out", str(tmp_path / "jobs/job.toml")]
    main(command)
    jobs = {path.name: path.read_text() for path in (tmp_path / "jobs").iterdir()}
    assert sorted(jobs) == ["job-copy.toml", "job-copy_2.toml", "job.toml"]
    assert [name for name in jobs if "group" in tomllib.loads(jobs[name])] == ["job.toml"]
    assert [name for name in jobs if "disabled" in jobs[name]] == ["job-copy_2.toml"]
    assert "'Old'" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="exists"):
        main(command)
    with pytest.raises(SystemExit, match="also an input"):
        main([*command[:3], command[1], "--overwrite"])


def test_utf16_packages_are_read():
    text = customers_package().bytes().decode().replace("utf-8", "utf-16", 1)
    assert import_package(text.encode("utf-16")) == [only(customers_package())]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not readable XML"),
        (b"PK\x03\x04", "not readable XML"),
        (b'<?xml version="1.0" encoding="nope"?><a/>', "not readable XML"),
        (b"<html/>", "not an SSIS package"),
        (b"<EncryptedData/>", "encrypted"),
        (Package().bytes(), "no data flow"),
        (b'<!DOCTYPE a [<!ENTITY x "xx"><!ENTITY y "&x;&x;">]><a>&y;</a>', "entities"),
        (b'<!DOCTYPE a [<!ENTITY x SYSTEM "other.txt">]><a>&x;</a>', "entities"),
        (b'<Executable xmlns="www.microsoft.com/SqlServer/Dts">' + DEEP + b"</Executable>", "no data flow"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_refused(content, cause):
    with pytest.raises(DataError, match=cause):
        import_package(content)


def test_limits(tmp_path):
    with (tmp_path / "huge.dtsx").open("wb") as file:
        file.truncate(100 * MAX_PACKAGE_BYTES)
    with pytest.raises(SystemExit, match="over 32 MB"):
        main(["import-dtsx", str(tmp_path / "huge.dtsx"), "--out", str(tmp_path / "job.toml")])
    package = Package()
    flow = package.flow()
    for i in range(2001):
        flow.component("Multicast", str(i))
    with pytest.raises(LimitError, match="2,000 components"):
        import_package(package.bytes())


def test_damaged_packages_never_crash():
    for number, content in enumerate(packages()):
        for seed in range(25):
            content = mutated(content, 1000 * number + seed)
            check_package(content)
