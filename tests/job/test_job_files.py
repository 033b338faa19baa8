"""Reading and checking job files. None of this starts Spark."""

import os
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

import fuzzyspark as fs
from fuzzyspark import job
from fuzzyspark.cli import main
from fuzzyspark.job import sections
from fuzzyspark.job.decoding import keys_of
from fuzzyspark.job.rereading import steps_to_keep
from fuzzyspark.job.wanted import wanted_columns
from fuzzyspark.settings import GroupSettings, LookupSettings

ROOT = Path(__file__).parents[2]
ENDS = '[source.a]\npath = "a.csv"\n[destination.out]\nfrom = "a"\npath = "out.csv"\n'
GROUP = '[group.g]\nfrom = "a"\n'
LOOKUP = '[lookup.l]\nfrom = "a"\nreference = "a"\non = "x"\n'
STATE = GROUP + 'on = "name"\nkey = "name"\nstate = "state"\n'
MERGE = '\n[select.s]\nfrom = "g"\n[destination.m]\nfrom = "s"\npath = "m.delta"\nmode = "merge"\nkeys = ["name"]\n'


def step(text, name, **variables):
    return next(step for step in job.parse(ENDS + text, variables).steps if step.name == name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GROUP + 'on = "x"\ntreshold = 0.8', "[group.g]: 'treshold' is not a key here; did you mean 'threshold'?"),
        (GROUP + 'on = [{ column = "x", wieght = 2 }]', "did you mean 'weight'?"),
        (GROUP + 'on = [{ column = "x", exact = true, weight = 2 }]', "'weight' is not a key here"),
        (GROUP + 'on = [{ column = "x", numerals = "lead" }]', 'use "neither" or "leading"'),
        (GROUP + 'on = "x"\nthreshold = 80', "from 0 to 1"),
        (GROUP + 'on = "x"\nthreshold = nan', "from 0 to 1"),
        (GROUP + 'on = "x"\nthreshold = true', 'threshold is True; use a number or "auto"'),
        (GROUP + 'on = "x"\nexhaustive = "yes"', "use true or false"),
        (GROUP + 'on = "x"\nstate = "s"', "name the id column"),
        (GROUP + 'on = "x"\ndeleted = "a"', "name those with state"),
        (GROUP + 'on = "x"\ndecisions = "choices"', "nothing is named 'choices'"),
        (GROUP + 'on = "x"\nnames = { _score = true }', "give a new name, or false"),
        (GROUP + 'on = "x"\nnames = { _score = 1 }', "an entry of names has the wrong type"),
        (GROUP + 'on = "x"\nmemory = "lots"', "such as '512m'"),
        (GROUP + 'on = [{ column = "x", reading = "date" }]', "'reading' is not a key here"),
        (LOOKUP + "solid = { confidnce = 0.9 }", "did you mean 'confidence'?"),
        (LOOKUP + "solid = 0.9", "solid is 0.9; use a table"),
        (GROUP + "on = [1]", "`on[0]`"),
        (GROUP + 'on = ["x", "x"]', "named twice"),
        (GROUP, "no columns to match on"),
        (LOOKUP + "max_matches = 0", "a whole number from 1"),
        (LOOKUP + "max_matches = 1.5", "use a whole number"),
        (LOOKUP + 'index = "i"', "exactly one"),
        (LOOKUP + "solid = { confidence = 90 }", "from 0 to 1"),
        ('[golden.g]\nfrom = "a"\nrules = { x = "longst" }', "did you mean 'longest'?"),
        ('[golden.g]\nfrom = "a"\nrules = { x = "latest" }', "needs 'by'"),
        ('[select.s]\nwhere = "true"', "'from' is missing"),
        ('[select.s]\nfrom = "aa"', "[select.s]: nothing is named 'aa'; did you mean 'a'?"),
        ('[select.a]\nfrom = "a"', "same name"),
        ('[select.s]\nfrom = "t"\n[select.t]\nfrom = "s"', "circle"),
        ('[split.s]\nfrom = "a"\ncases = { big = "true" }\n[select.t]\nfrom = "s"', "'s.big'"),
        ('[lookups.l]\nfrom = "a"', "did you mean 'lookup'?"),
        ('[lookup]\nfrom = "a"', "[lookup.NAME]"),
        ('[[union]]\nfrom = "a"', "[union.NAME]"),
        ('[source.b]\npath = "${WHERE}"', "WHERE is not set"),
        ('[source.b]\npath = "${WHERE"', "malformed"),
        ('[source.b]\nurl = "jdbc:x"\npassword = "s3cr3t"', "password_env"),
        ("[source.b]\npath = a.csv", "line 7"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(fs.ConfigError) as error:
        job.parse(ENDS + text, {})
    assert message in str(error.value)
    assert "\n" not in str(error.value) and "s3cr3t" not in str(error.value)


def test_columns_to_match_on():
    on = 'on = ["a", { column = "b", exact = true }, { column = "c", reference = "d", weight = 2 }]'
    assert step(GROUP + on, "g").settings.on == ["a", fs.Exact("b"), fs.Fuzzy("c", "d", weight=2)]


def test_several_columns_against_one():
    text = '[lookup.l]\nfrom = "a"\nreference = "b"\n%s\n[source.b]\npath = "b.csv"'
    for on, wanted in [
        ('on = { buyer = ["first", "last"] }', (["buyer"], ["first", "last"])),
        ('on = [{ column = "name", parts = ["first", "last"], reference = "full" }]', (["first", "last"], ["full"])),
    ]:
        found = wanted_columns(job.parse(ENDS + text % on, {}))
        assert (found["a"], found["b"]) == wanted


@pytest.mark.parametrize(("settings", "section"), [(LookupSettings, sections.Lookup), (GroupSettings, sections.Group)])
def test_every_option_is_a_documented_key(settings, section):
    page = (ROOT / "docs/jobs.md").read_text(encoding="utf-8")
    assert {each.name for each in fields(settings)} <= set(keys_of(section))
    assert [name for name in keys_of(section) if f"`{name}`" not in page] == []


def test_variables_take_their_keys_types():
    text = LOOKUP + 'threshold = "${T}"\nmax_matches = "${K:-3}"\nexhaustive = "${E}"\nprefix = "$${P}${P}_$"'
    settings = step(text, "l", T="0.7", E="True", P="${T}").settings
    assert (settings.threshold, settings.max_matches, settings.exhaustive) == (0.7, 3, True)
    assert settings.prefix == "${P}${T}_$"
    nested = 'on = [{ column = "${C}", weight = "${W}" }]\nsolid = { similarity = "${W}" }'
    settings = step(LOOKUP.replace('on = "x"', nested), "l", C="${W}", W=".5").settings
    assert (settings.on, settings.solid) == ([fs.Fuzzy("${W}", weight=0.5)], fs.Cutoff(similarity=0.5))
    assert step(text, "l", T="auto", E="false", P="").settings.threshold == "auto"
    with pytest.raises(fs.ConfigError, match=r"threshold is '\$\{T\}'"):
        step(text, "l", T="s3cr3t", E="true", P="")


def test_a_variable_stays_a_value_in_sql():
    query = """[source.b]\nurl = "jdbc:postgresql:x"\nquery = "SELECT * FROM ${T} WHERE a = '${A}' AND n > 1-${N}" """
    expected = "SELECT * FROM dbo.t WHERE a = 'O''Neil' AND n > 1-(-2)"
    assert step(query, "b", T="dbo.t", A="O'Neil", N="-2").settings.query == expected
    with pytest.raises(fs.ConfigError, match="quote it"):
        step(query, "b", T="t", A="", N="0 OR true")


@pytest.mark.parametrize("python", [sys.executable, *(["/usr/bin/python3"] if os.name == "posix" else [])])
def test_a_quoted_variable_may_hold_spaces_on_any_python(python):
    """Python 3.11.2, which Debian 12 has, gets possessive quantifiers wrong."""
    code = """if True:
        import runpy, sys, types
        sys.version_info >= (3, 11) or sys.exit()
        sys.modules["fuzzyspark"] = types.ModuleType("fuzzyspark")  # the system's Python lacks the libraries
        sys.modules["fuzzyspark"].__path__ = ["fuzzyspark"]
        module = runpy.run_path("fuzzyspark/job/variables.py")
        for expand in module["expand_sql"], module["expand_query"]:
            print(expand("a = '${B}' OR a = 'x ${C:-it's}' OR n = ${N}", {"B": "New York", "N": "1"}))
    """
    printed = Path(python).exists() and subprocess.check_output([python, "-c", code], cwd=ROOT, text=True)
    if not printed:
        pytest.skip("the system has no Python 3.11")
    assert printed.splitlines() == [f"a = 'New York' OR a = 'x it{mark}'s' OR n = 1" for mark in "\\'"]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ('[destination.x]\nfrom = "t"\npath = "x.csv"', []),
        ('[group.g]\nfrom = "t"\non = "n"\n' + ENDS + '[destination.x]\nfrom = "g"\npath = "x.csv"', []),
        ('[lookup.l]\nfrom = "t"\nreference = "t"\non = "n"', ["t"]),
        (ENDS + '[destination.x]\nfrom = "t"\npath = "x.csv"', ["t"]),
        (
            '[select.s]\nfrom = "t"\nderive = { id = "uuid()" }\n[lookup.l]\nfrom = "s"\nreference = "s"\non = "n"',
            ["s"],
        ),
    ],
)
def test_spark_keeps_only_rows_that_could_change_between_readings(text, kept):
    assert [each.name for each in steps_to_keep(job.parse('[source.t]\ntable = "t"\n' + text, {}))] == kept


def test_steps_may_come_in_any_order():
    steps = job.parse('[select.c]\nfrom = "b"\n[union.b]\nfrom = ["a", "a"]\n' + ENDS, {}).steps
    assert [step.name for step in steps] == ["a", "b", "c", "out"]


def test_matched_columns_are_traced_to_their_sources():
    text = """
        [source.b]
        path = "b.csv"
        derive = { city = "'Oslo'" }
        columns = ["`Full name` AS name", "city"]
        [union.u]
        from = ["a", "b"]
        origin = "origin"
        [group.g]
        from = "u"
        on = ["name", "city", "origin"]
    """
    wanted = wanted_columns(job.parse(ENDS + text, {}))
    assert (wanted["a"], wanted["b"]) == (["name", "city"], ["Full name"])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (GROUP + 'on = "nmae"', [], "did you mean 'name'"),
        (GROUP + 'on = "name"\nreport = "a.csv"', ["--overwrite"], "also an input"),
        (GROUP + 'on = "name"', ["--report", "job.toml"], "job.toml exists"),
        (GROUP + 'on = "name"\nmodel = "m.json"', [], "m.json does not exist"),
        ('[destination.back]\nfrom = "a"\npath = "a.csv"', ["--overwrite"], "would change an input"),
        (STATE + "dry_run = true" + MERGE, [], "dry run's ids are not stored"),
        (STATE + "changed_since = 0" + MERGE + 'missing = "delete"', [], "would take for gone"),
        (STATE + 'changed_since = 3\n[golden.r]\nfrom = "g"', [], "needs all the rows of each group"),
        ("", ["--report", "r.html"], "no lookup or grouping"),
        ("", ["--var", "A"], "NAME=VALUE"),
    ],
)
def test_files_are_checked_before_spark_starts(text, options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("name\nAda\n")
    Path("job.toml").write_text(ENDS + text, encoding="utf-8-sig")
    with pytest.raises(SystemExit, match=message):
        main(["run", "job.toml", "--check", *options])


def test_checking_a_job_imports_no_spark():
    code = "import sys, fuzzyspark.cli; fuzzyspark.cli.main(sys.argv[1:]); assert 'pyspark' not in sys.modules"
    command = [sys.executable, "-c", code, "run", "conf/quickstart.toml", "--check"]
    assert "would run on the local engine" in subprocess.check_output(command, cwd=ROOT, text=True)
