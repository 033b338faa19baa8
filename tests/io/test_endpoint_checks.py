import os

import pytest

from fuzzyspark import io
from fuzzyspark.errors import ConfigError
from fuzzyspark.io import Destination, Source
from fuzzyspark.io.jars import delta_coordinates, jar_conf

URL = "jdbc:postgresql://localhost/sales"


@pytest.fixture(autouse=True)
def data(folder):
    (folder / "data").mkdir()
    (folder / "data/in.csv").write_text("name\nAnn\n")


@pytest.mark.parametrize("out", ["data/in.csv", "./data/../data/in.csv", "soft.csv", "hard.csv", "data", "."])
def test_an_input_is_never_replaced(out):
    os.symlink("data/in.csv", "soft.csv")
    os.link("data/in.csv", "hard.csv")
    if out == "soft.csv" and not os.path.lexists(out):
        pytest.skip("this system reports a symbolic link as made, and makes none")
    with pytest.raises(ConfigError, match="would change an input"):
        io.check([Source(path="data/in.csv")], [Destination(path=out, mode="overwrite")])


@pytest.mark.parametrize(
    ("source", "destination"),
    [
        ({"path": "data"}, {"path": "data/out.csv"}),
        ({"path": "s3a://bucket/people/"}, {"path": "s3a://bucket/people"}),
        ({"table": "main.crm.People"}, {"table": "crm.people"}),
        ({"url": URL, "table": "People"}, {"url": "jdbc:postgresql://127.0.0.1:5432/sales", "table": "public.people"}),
        ({"url": URL, "query": "SELECT * FROM people"}, {"url": URL + "?ssl=true", "table": "people"}),
    ],
)
def test_other_spellings_of_an_input(source, destination):
    with pytest.raises(ConfigError, match="would change an input"):
        io.check([Source(**source)], [Destination(**destination, mode="overwrite")])


@pytest.mark.parametrize("path", ["a.xls", "a.XLSB", "a.ods"])
def test_other_workbooks_are_refused_before_spark_starts(path, folder):
    (folder / path).touch()
    with pytest.raises(ConfigError, match=rf"save {path} as \.xlsx"):
        io.check([Source(path=path)], [])


def test_the_same_name_in_another_database_or_schema_is_allowed():
    server = "jdbc:sqlserver://localhost;databaseName="
    outputs = [Destination(url=server + "b", table="people"), Destination(url=server + "a", table="clean.people")]
    assert io.check([Source(url=server + "a", table="people")], outputs) is None


@pytest.mark.parametrize(
    ("destinations", "message"),
    [
        ([{"path": "data/in.csv"}], "exists; .*--overwrite"),
        ([{"path": "data", "mode": "overwrite"}], "not an earlier output"),
        ([{"path": "data", "format": "delta", "mode": "append"}], "not an earlier output"),
        ([{"path": "data/in.csv/out.csv"}], "not a writable folder"),
        ([{"path": "a.csv"}, {"path": "./a.csv"}], "overlap"),
        ([{"path": "a.xlsx", "sheet": "One"}, {"path": "a.xlsx", "sheet": "one"}], "its own sheet"),
        ([{"path": "a.xlsx", "sheet": "1/2"}], "sheet name"),
        ([{"path": "a.parquet", "mode": "append"}], "cannot append"),
        ([{"path": "a.csv", "mode": "merge", "keys": ["id"]}], "cannot merge"),
        ([{"path": "a.delta", "mode": "merge"}], "needs keys"),
        ([{"path": "a.delta", "keys": ["id"]}], "keys is for mode"),
        ([{"path": "a.delta", "mode": "merge", "keys": ["id"], "missing": "drop"}], "missing is 'drop'"),
        ([{"path": "a", "format": "csv", "quote": "none"}], "for a single CSV file"),
        ([{"path": "a.csv", "header": "false"}], "use True or False"),
        ([{"path": "a.csv", "keep_nulls": False}], "for a database"),
        ([{"path": "a.csv", "delimiter": "§"}], "cannot have the delimiter"),
        ([{"path": "a.csv", "delimiter": "."}], "cannot have the delimiter"),
        ([{"path": "a.xls"}], r"cannot write a \.xls"),
        ([{"path": "a.parquet", "encoding": "latin-1"}], "for CSV"),
        ([{"path": "s3a://bucket/a.csv"}], "mounted path"),
        ([{"url": URL, "table": "t", "password_env": "NO_SUCH_VARIABLE"}], "no password"),
        ([{"url": "jdbc:mysql://localhost/x", "table": "t"}], "postgresql or sqlserver"),
    ],
)
def test_refused_destinations(destinations, message):
    with pytest.raises(ConfigError, match=message):
        io.check([], [Destination(**each) for each in destinations])


@pytest.mark.parametrize(
    "url",
    [URL + "?password=hunter2", "jdbc:sqlserver://localhost;Password={hunter2}", "jdbc:mysql://me:hunter2@localhost"],
)
def test_a_password_in_a_url_is_refused_and_not_repeated(url):
    with pytest.raises(ConfigError, match="--password-env") as caught:
        Source(url=url, table="t")
    assert "hunter2" not in str(caught.value)


def test_formats_follow_from_names_and_contents(folder):
    (folder / "lake/_delta_log").mkdir(parents=True)
    paths = {
        "A.CSV": "csv",
        "a.tsv.gz": "tsv",
        "a.xlsm": "excel",
        "data": "csv",
        "lake": "delta",
        "hdfs:///x": "parquet",
    }
    assert {path: Source(path=path).kind for path in paths} == paths


def test_jars_are_asked_for_only_when_needed(folder, monkeypatch):
    pytest.importorskip("pyspark")
    monkeypatch.delenv("FUZZYSPARK_JARS", raising=False)
    assert jar_conf(io.packages([Source(path="a.csv"), Destination(path="out")])) == {}
    driver, delta = io.packages([Source(url=URL, table="t"), Destination(path="out.delta")])
    assert driver.startswith("org.postgresql:postgresql:") and delta.startswith("io.delta:delta-spark_")
    (folder / "data/my.jar").touch()
    assert jar_conf([delta], "data") == {"spark.jars": (folder / "data/my.jar").as_uri()}
    monkeypatch.setenv("FUZZYSPARK_JARS", "nowhere")
    with pytest.raises(ConfigError, match="no jar at nowhere"):
        jar_conf([delta])


def test_delta_coordinates_follow_the_release():
    assert delta_coordinates("3.3.2", "3.5.6") == "io.delta:delta-spark_2.12:3.3.2"
    assert delta_coordinates("4.0.1", "4.0.1") == "io.delta:delta-spark_2.13:4.0.1"
    assert delta_coordinates("4.1.0", "4.1.1") == "io.delta:delta-spark_4.1_2.13:4.1.0"
