"""What the tasks around a data flow do to its job."""

import tomllib

import pytest
from dtsx_builder import Package, emptying_package

from fuzzyspark.ssis import import_package

SHOP = "Data Source=db1;Initial Catalog=Shop;Provider=SQLOLEDB.1"
both_formats = pytest.mark.parametrize("old", [False, True], ids=["2012", "2008"])


def modes(package):
    """For each flow, its destination's mode, or "todo" if the job would refuse to run."""
    jobs = import_package(package.bytes())
    return ["todo" if job.todo else tomllib.loads(job.toml)["destination"]["load"]["mode"] for job in jobs]


def loading_flow(package, connection, name="Flow", parent=None):
    flow = package.flow(name, parent)
    rows = flow.source("In", package.flat_file("In", "in.csv", ["a"]), {"a": "wstr"})
    flow.to_table("Load", connection, "[dbo].[Loaded]", rows, ["a"])
    return flow.task


@both_formats
@pytest.mark.parametrize(
    ("script", "mode", "restarts"),
    [
        ("TRUNCATE TABLE dbo.Loaded", "overwrite", True),
        ("delete from [LOADED]; -- don't keep any", "overwrite", None),
        ("/* a; b */ DELETE Other\nDELETE Loaded\nGO\nPRINT 'emptied; Loaded'", "overwrite", None),
        ("BEGIN TRAN; DELETE Loaded; DBCC CHECKIDENT ('Loaded', RESEED, 0); COMMIT", "overwrite", True),
        ("TRUNCATE TABLE Loaded; ALTER TABLE Sales ADD FOREIGN KEY (a) REFERENCES Loaded(a)", "overwrite", True),
        ("-- TRUNCATE TABLE Loaded\nSELECT count(*) FROM Loaded", "append", None),
        ("TRUNCATE TABLE archive.Loaded; TRUNCATE TABLE Loaded_old", "append", None),
    ],
)
def test_a_table_that_the_package_empties_is_overwritten(old, script, mode, restarts):
    (job,) = import_package(emptying_package(old, script).bytes())
    destination = tomllib.loads(job.toml)["destination"]["load"]
    assert (job.todo, destination["mode"], destination.get("restart_identity")) == ([], mode, restarts)


@pytest.mark.parametrize(
    "script",
    [
        "DELETE FROM Loaded WHERE region = 'North'",
        "DELETE TOP (10) FROM Loaded",
        "UPDATE [dbo].[Loaded] SET a = NULL",
        "DROP TABLE Loaded",
        "IF @full = 1 TRUNCATE TABLE Loaded",
        "TRUNCATE TABLE Elsewhere.dbo.Loaded",
        "EXEC dbo.Prepare",
        "dbo.Prepare",
        "INSERT INTO Staged SELECT a FROM Incoming",
        "TRUNCATE TABLE Staged",
    ],
)
def test_other_sql_on_a_table_of_the_flow_is_a_todo_that_quotes_it(script):
    (job,) = import_package(emptying_package(script=script).bytes())
    assert job.todo and all(script in entry for entry in job.todo)
    assert tomllib.loads(job.toml)["destination"]["load"]["mode"] == "append"


@pytest.mark.parametrize(
    "script",
    [
        "IF @full = 1 BEGIN PRINT 'full'; TRUNCATE TABLE Loaded; END",
        "USE Archive; TRUNCATE TABLE Loaded",
        "IF @full = 0 RETURN; TRUNCATE TABLE Loaded",
        "DBCC CHECKIDENT (Loaded, RESEED, 0)",
    ],
)
def test_a_statement_that_may_not_empty_the_table_deletes_nothing(script):
    assert modes(emptying_package(script=script)) == ["todo"]


@both_formats
@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ("in a container", "overwrite"),
        ("on a second connection", "overwrite"),
        ("disabled", "append"),
        ("after", "todo"),
        ("beside", "todo"),
        ("on a condition", "todo"),
        ("on another database", "todo"),
        ("from a variable", "todo"),
    ],
)
def test_the_task_must_be_sure_to_run_first(old, layout, expected):
    package = Package(old)
    shop = package.connection("Shop", "OLEDB", SHOP)
    strings = {"on a second connection": SHOP.upper(), "on another database": SHOP.replace("Shop", "Archive")}
    connection = package.connection("Other", "OLEDB", strings[layout]) if layout in strings else shop
    container = package.task("Prepare") if layout == "in a container" else None
    source = "Variable" if layout == "from a variable" else "DirectInput"
    disabled = {"Disabled": True} if layout == "disabled" else {}
    clear = package.sql_task("Clear", connection, "TRUNCATE TABLE Loaded", container, source, **disabled)
    flow = loading_flow(package, shop)
    if layout == "after":
        package.precede(flow, clear)
    elif layout != "beside":
        package.precede(clear if container is None else container, flow)
    if layout == "on a condition":
        package.precede(package.task("Start"), clear, EvalOp="1")
    assert modes(package) == [expected]


@pytest.mark.parametrize(("in_turn", "expected"), [(True, ["overwrite", "append"]), (False, ["todo", "todo"])])
def test_a_second_flow_never_wipes_the_rows_of_the_first(in_turn, expected):
    package = Package()
    shop = package.connection("Shop", "OLEDB", SHOP)
    clear = package.sql_task("Clear", shop, "TRUNCATE TABLE Loaded")
    first, second = (loading_flow(package, shop, name) for name in ("First", "Second"))
    package.precede(clear, first)
    package.precede(first if in_turn else clear, second)
    assert modes(package) == expected


def test_a_loop_is_a_todo_and_its_passes_do_not_overwrite_each_other():
    package = Package()
    shop = package.connection("Shop", "OLEDB", SHOP)
    loop = package.task("Each month", ExecutableType="STOCK:FORLOOP")
    loading_flow(package, shop, parent=loop)
    package.precede(package.sql_task("Clear", shop, "TRUNCATE TABLE Loaded"), loop)
    (job,) = import_package(package.bytes())
    assert "TRUNCATE TABLE Loaded" in job.todo[0] and "'Each month'" in job.todo[1]
    assert tomllib.loads(job.toml)["destination"]["load"]["mode"] == "append"


def test_sql_on_other_tables_is_named_and_passwords_are_not():
    script = "DELETE FROM Rejected; EXEC sp_addlogin 'etl', 's3cr3t'; ALTER LOGIN etl WITH PASSWORD = 's3cr3t'"
    (job,) = import_package(emptying_package(script=script).bytes())
    assert "s3cr3t" not in str(job)
    assert any("DELETE FROM Rejected" in note for note in job.notes)
