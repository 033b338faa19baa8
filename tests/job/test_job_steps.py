"""The steps that do no matching, run through the command."""

import random
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fuzzyspark.cli import main
from fuzzyspark.job.local import rows as local_rows

LOCAL = ["--engine", "local"]
SOURCES = '[source.people]\npath = "people.csv"\n[source.towns]\npath = "towns.csv"\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("people.csv").write_text("id,full.name,town\n007,Ada,Oslo\n8,O'Neil \\ ${x},Cork\n9,Bo,\n10,Cy,Oslo\n")
    Path("towns.csv").write_text("town,code\nOslo,47\nOslo,46\n,0\nLima,51\n")


def run(text, *outputs, options=()):
    """The lines of each output, header first and the rest in the file's order."""
    ends = "".join(f'[destination."{name}"]\nfrom = "{name}"\npath = "out/{name}.csv"\n' for name in outputs)
    Path("job.toml").write_text(f"{SOURCES}{text}\n{ends}")
    main(["run", "job.toml", *options])
    return [Path(f"out/{name}.csv").read_text(encoding="utf-8-sig").replace('"', "").splitlines() for name in outputs]


def test_shape_keys_apply_in_order(spark):
    text = """
        [select.s]
        from = "people"
        derive = { town = "upper(town)", before = "town" }
        types = { id = "int" }
        where = "id > ${LEAST} AND `full.name` != '${NAME}'"
        columns = ["id * 2 AS twice", "full.name", "town", "before"]
        order_by = ["town DESC nulls first", "twice desc"]
    """
    options = ["--var", "LEAST=-1", "--var", "NAME=O'Neil \\ ${x}"]
    assert run(text, "s", options=options) == [
        ["twice,full.name,town,before", "18,Bo,,", "20,Cy,OSLO,Oslo", "14,Ada,OSLO,Oslo"]
    ]


def test_joins():
    ways = {"left": "", "first": 'how = "inner"\nfirst = true\nnulls_match = true', "anti": 'how = "anti"'}
    ways["full"] = 'how = "full"'
    text = "".join(
        f'[join.{name}]\nfrom = "people"\nreference = "towns"\non = "town"\n{keys}\ncolumns = {columns}\n'
        f"order_by = {columns}\n"
        for name, keys in ways.items()
        for columns in [["id"] if name == "anti" else ["id", "Ref_code"]]
    )
    assert [lines[1:] for lines in run(text, *ways, options=LOCAL)] == [
        ["007,46", "007,47", "10,46", "10,47", "8,", "9,"],
        ["007,46", "10,46", "9,0"],
        ["8", "9"],
        [",0", ",51", "007,46", "007,47", "10,46", "10,47", "8,", "9,"],
    ]


def test_names_are_chosen_renamed_and_sorted_by_without_spark():
    text = """
        [select.s]
        from = "people"
        combine = { place = ["id", "town", "id"] }
        columns = ["place", "`ID` as `the id`"]
        order_by = ["town DESC nulls first", "full.name desc"]
    """
    assert run(text, "s", options=LOCAL) == [
        ["place,the id", "9 9,9", "10 Oslo 10,10", "007 Oslo 007,007", "8 Cork 8,8"]
    ]


def test_steps_without_sql_give_the_same_rows_on_both_engines(spark, monkeypatch):
    monkeypatch.setattr(local_rows, "PIECE_BYTES", 200)  # as if the tables were huge
    chance = random.Random(1)
    for name, count, width in (("a", 40, pa.int32()), ("b", 25, pa.int64())):
        columns = {
            "n": pa.array([f"{name}{at}" for at in range(count)]),
            "text": pa.array(chance.choices([None, "", "a", "B", "é", "😀", "ｚ"], k=count)),
            "int": pa.array(chance.choices([None, -1, 2, 10], k=count), width),
            "float": pa.array(chance.choices([None, float("nan"), -1.5, float("inf")], k=count)),
        }
        pq.write_table(pa.table(columns), f"{name}.parquet", row_group_size=7)
    joining = 'from = "a"\nreference = "b"\non = ["text", "int"]\norder_by = ["n", "Ref_n"]'
    steps = {
        "select.up": 'from = "a"\ncolumns = ["N", "text AS t"]\norder_by = ["float", "t desc", "int nulls last", "n"]',
        "select.down": 'from = "a"\norder_by = ["float desc nulls first", "text", "n"]',
        "select.joined": 'from = "a"\ncombine = { text = ["text", "int", "text"], x = ["text"] }\norder_by = ["n"]',
        "select.other": 'from = "b"\ncolumns = ["n", "int AS TEXT", "int"]',
        "union.all": 'from = ["a", "other"]\nfill_missing = true\norigin = "origin"\norder_by = ["n"]',
        "join.full": f'{joining}\nhow = "full"',
        "join.first": f"{joining}\nfirst = true\nnulls_match = true\ncopy = ['float', 'n']",
        "join.inner": f'{joining}\nhow = "inner"\nnulls_match = true',
        "join.self": joining.replace('"b"', '"a"'),
    }
    text = "".join(f'[source.{name}]\npath = "{name}.parquet"\n' for name in "ab")
    text += "".join(f"[{name}]\n{keys}\n" for name, keys in steps.items())
    names = ["up", "down", "joined", "all", "full", "first", "inner", "self"]
    local = run(text, *names, options=LOCAL)
    assert local == run(text, *names, options=["--overwrite", "--engine", "spark"]) and min(map(len, local)) > 10


def test_a_split_gives_each_row_to_one_output(spark, capsys):
    text = """
        [split.s]
        from = "people"
        cases = { oslo = "town = 'Oslo'", short = "length(`full.name`) = 2 AND town IS NOT NULL", cork = "id = '8'" }
        columns = ["id"]
        order_by = ["id"]
    """
    assert run(text, "s.oslo", "s.short", "s.otherwise") == [["id", "007", "10"], ["id"], ["id", "9"]]
    assert "Not written anywhere: the rows of towns, s.cork" in capsys.readouterr().out


def test_a_random_split_loses_no_row(spark):
    Path("people.csv").write_text("id\n" + "".join(f"{number}\n" for number in range(300)))
    text = '[split.s]\nfrom = "people"\ncases = { a = "rand() < 0.3", b = "rand() < 0.5" }'
    parts = run(text, "s.a", "s.b", "s.otherwise")
    assert sorted(int(line) for lines in parts for line in lines[1:]) == list(range(300))


def test_union_and_aggregate(spark):
    text = """
        [select.numbers]
        from = "towns"
        types = { code = "int" }
        columns = ["town AS TOWN", "code AS id"]
        [union.all]
        from = ["people", "numbers"]
        fill_missing = true
        origin = "origin"
        [aggregate.totals]
        from = "all"
        by = ["origin", "town = 'Oslo' AS in_oslo"]
        values = { rows = "count(*)", least = "min(id)", named = "count(`full.name`)" }
        where = "in_oslo"
        order_by = ["origin"]
    """
    assert run(text, "totals")[0][1:] == ["numbers,true,2,46,0", "people,true,2,007,2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[select.s]\nfrom = "people"\nwhere = "twon = 1"', r"\[select.s\].*twon.*town"),
        ('[select.s]\nfrom = "people"\nwhere = "id = = 1"', r"\[select.s\].*Syntax"),
        ('[select.s]\nfrom = "people"\ncolumns = ["id", "town AS ID"]', "two columns are named"),
        ('[select.s]\nfrom = "people"\ntypes = { town = "int" }', "'town' holds a value that is not of type int"),
        ('[union.s]\nfrom = ["people", "towns"]', "'people' has no column 'code'"),
        ('[join.s]\nfrom = "people"\nreference = "towns"\non = "town"\nhow = "required"', "2 rows have no match"),
    ],
)
def test_a_failing_step_writes_nothing(spark, text, message):
    with pytest.raises(SystemExit, match=message):
        run(text, "towns", "s")
    assert not list(Path().glob("out/*"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[select.s]\nfrom = "people"\norder_by = ["twon"]', r"\[select.s\].*'twon'.*did you mean 'town'"),
        ('[select.s]\nfrom = "people"\ncolumns = ["id", "town AS ID"]', "two columns are named"),
        ('[select.s]\nfrom = "people"\ncolumns = ["id + 1"]', r"SQL 'id \+ 1', which needs Spark"),
        ('[select.s]\nfrom = "people"\ncolumns = ["NULL AS x"]', "needs Spark"),
        ('[select.s]\nfrom = "people"\nwhere = "true"', r"\[select.s\] has SQL in where.*leave out --engine local"),
        ('[union.s]\nfrom = ["people", "towns"]', "'people' has no column 'code'"),
        ('[join.s]\nfrom = "people"\nreference = "towns"\non = "town"\nhow = "required"', "2 rows have no match"),
    ],
)
def test_a_failing_local_step_writes_nothing(text, message):
    with pytest.raises(SystemExit, match=message):
        run(text, "towns", "s", options=LOCAL)
    assert not list(Path().glob("out/*"))


@pytest.mark.parametrize(
    ("slip", "options"),
    [('order_by = ["Ref__scor"]', LOCAL), pytest.param('where = "Ref__scor > 0.5"', [], marks=pytest.mark.spark)],
)
def test_a_slip_after_a_match_is_found_before_the_match_runs(slip, options, request, caplog):
    if not options:
        request.getfixturevalue("spark")
    text = f"""
        [group.g]
        from = "people"
        on = "town"
        [join.all_there]
        from = "towns"
        reference = "g"
        on = "town"
        how = "required"
        [select.s]
        from = "all_there"
        {slip}
    """
    with pytest.raises(SystemExit, match=r"\[select.s\].*Ref__scor.*Ref__score"):
        run(text, "s", options=options)
    assert "Checking" in caplog.text and "Matching" not in caplog.text


def test_ansi_makes_a_bad_cast_fail_and_leaves_the_session_as_it_was(spark):
    before = spark.conf.get("spark.sql.ansi.enabled")
    spark.conf.set("spark.sql.ansi.enabled", "false")
    try:
        Path("job.toml").write_text(
            f'ansi = true\n{SOURCES}[destination.d]\nfrom = "people"\nderive.n = "int(town)"\npath = "out.csv"'
        )
        with pytest.raises(SystemExit, match="CAST_INVALID_INPUT"):
            main(["run", "job.toml"])
        assert spark.conf.get("spark.sql.ansi.enabled") == "false"
    finally:
        spark.conf.set("spark.sql.ansi.enabled", before)


def test_a_computed_value_is_the_same_in_every_destination(spark):
    text = '[select.s]\nfrom = "towns"\nderive.at = "current_timestamp()"\n[select.t]\nfrom = "s"'
    first, second = run(text, "s", "t")
    assert first == second and len(first) == 5
