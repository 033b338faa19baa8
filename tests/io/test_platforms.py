"""What can be tested of Windows, Databricks and SQL Server's logins without them."""

import json
import os
import subprocess
import sys
from pathlib import Path, PureWindowsPath

import pytest

from fuzzyspark import io
from fuzzyspark.errors import ConfigError
from fuzzyspark.io import Destination, Source, paths, serverless
from fuzzyspark.io.jars import jar_conf
from fuzzyspark.io.local_spark import DELTA_CONF, on_windows

ROOT = Path(__file__).parents[2]
SERVER = "jdbc:sqlserver://localhost;databaseName=Crm"


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("file:///C:/x/a%20b#1", r"C:\x\a b#1"),
        ("file://localhost/C:/x", r"C:\x"),
        ("file:/C:/x", r"C:\x"),
        ("file://nas/etl/index", r"\\nas\etl\index"),
        ("file:////nas/etl/index", r"\\nas\etl\index"),
        (r"\\nas\etl\index", r"\\nas\etl\index"),
    ],
)
def test_windows_paths(text, path):
    assert PureWindowsPath(paths.without_scheme(text)) == PureWindowsPath(path)


def test_spark_is_never_given_a_share_that_it_would_take_for_a_local_folder():
    assert paths.spark_path(PureWindowsPath(r"C:\x\a b")) == "file:///C:/x/a b"
    with pytest.raises(ConfigError, match="drive letter"):
        paths.spark_path(PureWindowsPath(r"\\nas\etl\index"))


def test_a_dot_in_a_windows_folder_is_no_suffix():
    names = (r"C:\v1.2\out", "C:\\out.csv\\", r"C:\v1.2\out.csv")
    assert [Destination(path=name, format="csv").is_file for name in names] == [False, False, True]


@pytest.mark.skipif(os.name == "nt", reason="they are this machine's paths")
@pytest.mark.parametrize("path", [r"\\nas\etl\out", r"C:\out.csv", "file:///C:/out.csv", "file://nas/etl/out.csv"])
def test_elsewhere_a_windows_path_is_refused(path):
    with pytest.raises(ConfigError, match="Windows path"):
        io.check([], [Destination(path=path)])


def test_windows_without_winutils(folder, monkeypatch):
    monkeypatch.setenv("HADOOP_HOME", str(folder))
    monkeypatch.delenv("FUZZYSPARK_JARS", raising=False)
    ends, jar = [Source(url=SERVER, table="t"), Destination(path="out.csv")], folder / "driver.jar"
    jar.touch()
    fetching = jar_conf(io.packages(ends))
    assert on_windows(jar_conf([], str(jar)), ends, [jar]) == {"spark.driver.extraClassPath": str(jar)}
    with pytest.raises(ConfigError, match=r"winutils to fetch jars; download com\.microsoft.*--jars"):
        on_windows(fetching, ends, [])
    for conf, endpoints in ((DELTA_CONF, []), ({}, [Destination(path="out")])):
        with pytest.raises(ConfigError, match="winutils for Delta, folders"):
            on_windows(conf, endpoints, [])
    (folder / "bin").mkdir()
    (folder / "bin/winutils.exe").touch()
    assert on_windows(fetching, ends, []) == fetching


def test_a_windows_login_needs_its_library_and_no_password(folder):
    source = Source(url=SERVER + ";instanceName=X;IntegratedSecurity=True", table="t", user="", password_env="UNSET")
    assert source.password() is None
    with pytest.raises(ConfigError, match=r"mssql-jdbc_auth-\*\.dll"):
        on_windows({}, [source], [folder / "driver.jar"])
    (folder / "mssql-jdbc_auth-12.10.1.x64.dll").touch()
    assert on_windows({}, [source], [folder / "driver.jar"])["spark.driver.extraLibraryPath"] == str(folder)


def test_entra_logins_bring_their_library():
    login = {"table": "t", "password_env": "UNSET"}
    default = Source(url=SERVER + ";authentication=ActiveDirectoryDefault", **login)
    assert default.password() is None
    assert [name.split(":")[1] for name in io.packages([default])] == ["azure-identity", "mssql-jdbc"]
    with pytest.raises(ConfigError, match="no password"):
        Source(url=SERVER + ";authentication=ActiveDirectoryServicePrincipal", **login).password()


def test_passwords_from_files_and_secrets(folder):
    (folder / "secret").write_text(" s3cret\r\n")
    assert Source(url=SERVER, table="t", password_file="secret").password() == " s3cret"
    for field in ("password_file", "password_secret"):
        with pytest.raises(ConfigError, match=field) as caught:
            io.check([Source(url=SERVER, table="t", **{field: "hunter2"})], [])
        assert "hunter2" not in str(caught.value)


def test_serverless_connectors_get_the_whole_url_or_none_of_it():
    def options(url):
        return serverless.connector_options(Destination(url=url, table="t", user="etl"))

    assert options("jdbc:postgresql://db:6543/Crm") == {"host": "db", "port": "6543", "database": "Crm", "user": "etl"}
    assert options(SERVER) == {
        "host": "localhost",
        "database": "Crm",
        "encrypt": "true",
        "user": "etl",
    }
    for url, name in (("jdbc:postgresql://db/crm?sslmode=verify-full", "sslmode"), (SERVER + ";a=b", "with a in")):
        with pytest.raises(ConfigError, match=name):
            options(url)


def test_the_databricks_job_is_never_run_again_by_itself():
    """A second attempt would repeat the appends that the first had committed."""
    for task in json.loads((ROOT / "jobs/databricks_job.json").read_text())["tasks"]:
        assert (task["max_retries"], task["disable_auto_optimization"]) == (0, True)


def test_csv_needs_no_heavy_library_and_spark_is_asked_for_in_one_line(folder):
    (folder / "in.csv").write_text("name\nAnn\n")
    code = """
import sys
sys.modules["pyspark"] = None
from fuzzyspark import io
from fuzzyspark.io.session import spark_for
assert "pyarrow" not in sys.modules
io.write([(io.read(None, io.Source(path="in.csv")), io.Destination(path="out.csv"))])
assert not {"deltalake", "openpyxl", "xlsxwriter", "pyarrow.parquet"} & set(sys.modules)
spark_for([io.Source(table="people")]).__enter__()
"""
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    last = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True).stderr.splitlines()[-1]
    assert "table people is in a catalog, which needs Spark, but pyspark is not installed; install" in last
