import pyarrow as pa
import pytest

from fuzzyspark import io
from fuzzyspark.errors import ConfigError, DataError, LimitError
from fuzzyspark.io import Destination, Source
from fuzzyspark.io.databases import DATABASES

STAGES = "SELECT count(*) FROM pg_tables WHERE tablename LIKE 'fuzzyspark_stage%'"


def save(frame, postgres, table, **options):
    io.write([(frame, Destination(table=table, **postgres.login, **options))])


def test_a_new_table_keeps_names_types_and_values(spark, postgres):
    frame = spark.sql(
        """SELECT 9007199254740993 AS `Odd [id]; --`, 'O\\'Neil 😀 $$' AS `it's`, 12.50 AS amount, true AS flag,
        DATE'2024-02-01' AS day, TIMESTAMP'2024-02-01 08:30:00.123456' AS seen, X'00FF' AS raw, 0.5D AS part"""
    )
    table = 'public."Clean ""rows""\'; DROP"'
    save(frame.selectExpr("*", "array('a') AS tags"), postgres, table)
    back = io.read(spark, Source(table=table, **postgres.login))
    assert back.dtypes == [*frame.dtypes, ("tags", "string")]
    assert tuple(back.first()) == (*frame.first(), '["a"]')
    with pytest.raises(ConfigError, match="exists"):
        save(frame, postgres, table)
    assert postgres.sql(STAGES) == ["0"]
    save(spark.range(1).toDF('a "b"'), postgres, "quotes")
    assert postgres.sql('SELECT "a ""b""" FROM quotes') == ["0"]


def test_an_existing_table_keeps_its_definition_and_survives_a_failure(spark, postgres):
    postgres.sql(
        "CREATE TABLE kept (id int PRIMARY KEY, born date, note text DEFAULT 'new'); INSERT INTO kept VALUES (1)"
    )
    text = spark.sql("SELECT '002' AS ID, '2024-02-01' AS born")
    with pytest.raises(DataError, match=r"^cannot write table Kept: .*duplicate key.*$"):
        save(text.union(text), postgres, "Kept", mode="overwrite")
    with pytest.raises(ConfigError, match="did you mean 'born'"):
        save(text.toDF("id", "borne"), postgres, "kept", mode="append")
    assert postgres.sql(f"TABLE kept; {STAGES}") == ["1||new", "0"]
    save(text, postgres, "kept", mode="overwrite")
    assert postgres.sql("TABLE kept") == ["2|2024-02-01|new"]


def test_a_task_that_commits_and_runs_again_repeats_no_rows(spark, postgres, monkeypatch):
    """The partitions are committed to the staging table twice, as when an executor is lost before it reports."""
    postgres.sql("CREATE TABLE once (id bigint); INSERT INTO once VALUES (0)")
    frame = spark.range(0, 4, 1, 2)
    commit, staged = type(frame.write).save, []

    def twice(writer):
        commit(writer)
        commit(writer)
        [stage] = postgres.sql(STAGES.replace("count(*)", "tablename"))
        staged.extend(postgres.sql(f"SELECT count(*) FROM {stage}"))

    monkeypatch.setattr(type(frame.write), "save", twice)
    save(frame, postgres, "once", mode="append")
    assert staged == ["8"]
    assert postgres.sql("SELECT id FROM once ORDER BY id") == ["0", "0", "1", "2", "3"]


def test_a_retried_publishing_step_changes_nothing(spark, postgres, monkeypatch):
    postgres.sql("CREATE TABLE again (id bigint); INSERT INTO again VALUES (9)")
    from fuzzyspark.io.spark import jdbc

    ask = jdbc.ask
    monkeypatch.setattr(jdbc, "ask", lambda *given, **named: [ask(*given, **named), ask(*given, **named)][1])
    save(spark.range(1), postgres, "again", mode="overwrite")
    assert postgres.sql("TABLE again") == ["0"]


def test_queries_and_passwords(spark, postgres, monkeypatch, capsys):
    frame = io.read(spark, Source(query="SELECT 'Ann' AS Name -- a comment\n;", **postgres.login), ["Name"])
    assert [row.Name for row in frame.collect()] == ["Ann"]
    for mode in ("extended", "formatted"):
        frame.explain(mode=mode)
    assert postgres.password not in capsys.readouterr().out
    monkeypatch.setenv(postgres.password_env, "wrong-secret")
    with pytest.raises(DataError, match=r"^cannot read table people: .*authentication failed.*$") as caught:
        io.read(spark, Source(table="people", **postgres.login))
    assert "wrong-secret" not in str(caught.value)


def test_a_filter_has_spark_sqls_meaning_whatever_the_columns_collation(spark, postgres):
    postgres.sql(
        """CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
        CREATE TABLE genders (gender text COLLATE blind); INSERT INTO genders VALUES ('M'), ('m')"""
    )
    frame = io.read(spark, Source(table="genders", **postgres.login))
    assert [[row.gender for row in frame.where(f"gender {sign} 'M'").collect()] for sign in ("=", "<>")] == [
        ["M"],
        ["m"],
    ]


def test_several_connections_read_every_row_once(spark, postgres):
    postgres.sql(
        """CREATE TABLE spread AS SELECT n AS "Id", date '2024-01-01' + n AS day, n::text FROM generate_series(1, 99) n;
        INSERT INTO spread VALUES (NULL, NULL, '0')"""
    )
    for column, place in (("id", {"table": "spread"}), ("day", {"query": "SELECT * FROM spread"})):
        frame = io.read(spark, Source(**place, partition_column=column, connections=3, **postgres.login))
        rows = frame.selectExpr("int(n)", "spark_partition_id() AS task").collect()
        assert (sorted(row.n for row in rows), {row.task for row in rows}) == (list(range(100)), {0, 1, 2})


def test_no_other_table_changes_through_a_key(spark, postgres):
    postgres.sql(
        """CREATE TABLE parent (id bigint PRIMARY KEY, code text UNIQUE); CREATE VIEW front AS TABLE parent;
        CREATE TABLE child (id bigint REFERENCES parent ON DELETE CASCADE, code text REFERENCES parent (code) ON UPDATE
            SET NULL); INSERT INTO parent VALUES (1, 'a'); INSERT INTO child VALUES (1, 'a');
        CREATE TABLE held (id bigint PRIMARY KEY); CREATE TABLE holder (id bigint REFERENCES held);
        INSERT INTO held VALUES (1); INSERT INTO holder VALUES (1)"""
    )
    ids, merge = spark.range(1), {"mode": "merge", "keys": ["id"]}
    for table, child in (("parent", "child"), ("front", "child"), ("held", "holder")):
        with pytest.raises(ConfigError, match=f'table {child}.*mode = "merge"'):
            save(ids, postgres, table, mode="overwrite")
    with pytest.raises(ConfigError, match=r'table child.*missing = "flag"'):
        save(ids, postgres, "parent", **merge, missing="delete")
    with pytest.raises(ConfigError, match=r"'code'.*table child"):
        save(spark.sql("SELECT 1 AS id, 'b' AS code"), postgres, "parent", **merge)
    save(ids, postgres, "parent", **merge)
    assert postgres.sql("TABLE child; SELECT id FROM parent ORDER BY id") == ["1|a", "0", "1"]


def test_a_merge_touches_only_the_rows_that_differ(spark, postgres):
    postgres.sql(
        """CREATE TABLE merged (id int PRIMARY KEY, "Name" text, amount numeric(5, 2), tags json, note text, gone bool);
        INSERT INTO merged VALUES (1, 'Ann', 1, NULL, 'a', false), (2, 'Bob', 2.5, '[1]', 'b', false),
            (3, 'Cy', NULL, NULL, 'c', true), (5, NULL, NULL, NULL, 'e', NULL)"""
    )
    columns = {"id": ["01", "2", "3", "4"], "name": ["ANN", "Bob", "Cy", None], "amount": [1, 2.5, None, 4]}
    tonight = pa.table(columns | {"tags": [None, [1], None, None]})

    def merge(rows, **options):
        io.write([(rows, Destination(table="merged", mode="merge", keys=["ID"], **options, **postgres.login))], spark)
        return postgres.sql("SELECT xmin FROM merged ORDER BY id")

    [bob] = postgres.sql("SELECT xmin FROM merged WHERE id = 2")
    versions = merge(tonight, missing="flag")
    expected = ["1|ANN|1.00||a|f", "2|Bob|2.50|[1]|b|f", "3|Cy|||c|f", "4||4.00|||f", "5||||e|t"]
    assert postgres.sql("TABLE merged ORDER BY id") == expected
    assert versions[1] == bob and merge(tonight, missing="flag") == versions
    with pytest.raises(DataError, match="only 1 distinct keys"):
        merge(pa.table({"id": ["1", "01"]}), missing="delete")
    assert merge(tonight, missing="delete") == versions[:4]
    assert postgres.sql(STAGES) == ["0"]


def test_defaults_and_identities_as_a_bulk_load_has_them(spark, postgres):
    postgres.sql("CREATE TABLE loaded (id int GENERATED ALWAYS AS IDENTITY, city text NOT NULL DEFAULT 'none')")
    rows = spark.createDataFrame([(7, None), (8, "Oslo")], "id int, city string")
    save(rows, postgres, "loaded", mode="append", keep_nulls=False, keep_identity=True)
    assert postgres.sql("INSERT INTO loaded DEFAULT VALUES; TABLE loaded") == ["7|none", "8|Oslo", "9|none"]
    save(rows, postgres, "loaded", mode="overwrite", keep_nulls=False, keep_identity=False, restart_identity=True)
    assert postgres.sql("TABLE loaded") == ["1|none", "2|Oslo"]


def test_a_check_refuses_what_the_table_would_and_changes_nothing(spark, postgres):
    postgres.sql(
        f"""CREATE SCHEMA checked; CREATE TABLE checked.t (id serial, day date NOT NULL, n int GENERATED ALWAYS AS
            IDENTITY, twice int GENERATED ALWAYS AS (id * 2) STORED); INSERT INTO checked.t (day) VALUES ('2024-02-01');
        CREATE TABLE checked.watched (day date); CREATE TRIGGER quiet BEFORE INSERT ON checked.watched FOR EACH ROW
            EXECUTE FUNCTION suppress_redundant_updates_trigger();
        CREATE USER clerk PASSWORD '{postgres.password}'; GRANT ALL ON SCHEMA checked TO clerk;
        GRANT SELECT, INSERT ON checked.watched TO clerk"""
    )

    def check(columns, table="checked.t", **options):
        destination = Destination(table=table, **{"mode": "overwrite", **postgres.login, **options})
        io.check_outputs([(spark.sql(f"SELECT {columns}").limit(0), destination)])

    for columns, message in (
        ("true AS day", "is date, and the rows have boolean"),
        ("1 AS id", "needs a value in its column 'day'"),
        ("1 AS twice", "computed"),
        ("1 AS n", "keep_identity"),
    ):
        with pytest.raises(ConfigError, match=message):
            check(columns)
    with pytest.raises(ConfigError, match="INSERT trigger"):
        check("'' AS day", "checked.watched", fire_triggers=False)
    with pytest.raises(DataError, match="permission denied for table watched"):
        check("'' AS day", "checked.watched", user="clerk")
    check("'' AS day", restart_identity=True)
    check("'' AS day", mode="merge", keys=["day"], missing="delete")
    check("1 AS id", "checked.new")
    after = (
        "INSERT INTO checked.t (day) VALUES ('2024-02-02'); SELECT id FROM checked.t; SELECT to_regclass('checked.new')"
    )
    assert postgres.sql(f"{after}; {STAGES}") == ["1", "2", "", "0"]


def test_a_platform_that_cannot_write_is_refused_by_the_check(spark, postgres, monkeypatch):
    """On serverless the rows go through Databricks's own connector, which this Spark lacks."""
    monkeypatch.setenv("DATABRICKS_RUNTIME_VERSION", "client.4")
    monkeypatch.setenv("IS_SERVERLESS", "TRUE")
    with pytest.raises(ConfigError, match="lacks a jar"):
        io.check_outputs([(spark.range(0), Destination(table="elsewhere", **postgres.login))])
    assert postgres.sql(STAGES) == ["0"]


def test_table_names():
    postgres, server = DATABASES["postgresql"], DATABASES["sqlserver"]
    assert postgres.name(postgres.parts('Sales."A.b ""c"""')) == '"sales"."A.b ""c"""'
    assert server.name(server.parts("Crm.[dbo].[Open ]]orders.2]")) == "[Crm].[dbo].[Open ]]orders.2]"
    assert server.name(server.parts("x; DROP TABLE y")) == "[x; DROP TABLE y]"
    with pytest.raises(ConfigError, match=r"schema\.name"):
        server.parts("[a]; DROP TABLE y")
    with pytest.raises(LimitError, match="63 bytes"):
        postgres.quote("é" * 32)


def test_microsofts_driver_reads_the_documented_url(spark):
    from fuzzyspark.io.spark import jdbc

    if not hasattr(spark, "_jvm") or ".connect." in type(spark).__module__:
        pytest.skip("needs the driver's JVM")
    source = Source(
        url="jdbc:sqlserver://localhost\\crm:1444;databaseName={Sales;EU};encrypt=true", table="t", user="me"
    )
    options = jdbc.options(source)
    loader = spark._jvm.Thread.currentThread().getContextClassLoader()
    driver = loader.loadClass(options["driver"]).newInstance()
    parsed = {info.getClass().getField("name").get(info): info for info in driver.getPropertyInfo(options["url"], None)}
    names = ("serverName", "instanceName", "portNumber", "databaseName")
    values = [parsed[name].getClass().getField("value").get(parsed[name]) for name in names]
    assert values == ["localhost", "crm", "1444", "Sales;EU"]
