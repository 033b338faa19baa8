"""Bad input is refused in one line, before any matching."""

import logging
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pandas as pd
import pytest

from fuzzyspark.cli import COMMANDS, main
from fuzzyspark.cli.progress import showing_progress
from fuzzyspark.io.local_spark import why_not_started
from fuzzyspark.settings import GroupSettings, LookupSettings

ROOT = Path(__file__).parents[2]
GROUP = "group in.csv --on name --out out.csv"
LOOKUP = "lookup in.csv ref.parquet --on name=title --out out.csv"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text("id,name,city\n1,Ann,Oslo\n")
    (tmp_path / "ansi.csv").write_bytes(b"title\nRen\xe9e\n")
    pd.DataFrame({"title": ["Ann"]}).to_parquet("ref.parquet")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{GROUP} --on cty", "did you mean 'city'"),
        (f"{GROUP} --key di", "no column 'di'"),
        (f"{GROUP} --threshold 80", "from 0 to 1"),
        (f"{GROUP} --threshold high", "from 0 to 1"),
        (f"{GROUP} --treshold 0.8", "did you mean '--threshold'"),
        (f"{GROUP} --on name", "named twice"),
        (f"{GROUP} --weight nam=2", "did you mean 'name'"),
        (f"{GROUP} --weight name", "needs a value"),
        (f"{GROUP} --exact city --min-similarity city=0.5", "exact column"),
        (f"{GROUP} --numerals name=lead", "did you mean 'leading'"),
        (f"{GROUP} --distinguish name=accent", "did you mean 'accents'"),
        (f"{GROUP} --state groups", "--key"),
        (f"{GROUP} --model nowhere.json", "does not exist"),
        (f"{GROUP} --summary in.csv --overwrite", "also an input"),
        (f"{GROUP} --report ansi.csv", "--overwrite"),
        (f"{GROUP} --sheet People", "not a workbook"),
        (f"{GROUP} --kind name=persn", "did you mean 'person'"),
        (f"{GROUP} --weight name=heavy", "use a number"),
        (f"{GROUP} --parts name=id,cty", "did you mean 'city'"),
        (f"{GROUP} --exact city --must-agree city", "exact column"),
        (f"{GROUP} --memory lots", "such as '512m'"),
        (f"{GROUP} --format xls", "--format is 'xls'"),
        (f"{GROUP} --rename _score=City", "two columns"),
        (f"{GROUP} --deleted in.csv", "--state"),
        (f"{GROUP} --spark-conf a=b", "--spark-conf is given, which needs Spark; leave out --engine local"),
        (f"{GROUP} --scratch main.tmp", "needs Spark"),
        ("group table:crm.people --on name --out out.csv", "table crm.people, which needs Spark"),
        ("index build in.csv --on name --key id --key cty --out index", "cty"),
        (f"{GROUP} city", "repeat an option"),
        ("group in.csv --out out.csv", "--on name"),
        ("group missing.csv --on name --out out.csv", "missing.csv does not exist"),
        ("group in.csv --on name --out ansi.csv", "--overwrite"),
        ("group in.csv --on name --out in.csv --overwrite", "would change an input"),
        ("group jdbc:postgresql://localhost/x?password=hunter2 --table t --on name --out out.csv", "--password-env"),
        (f"{GROUP} --password=hunter2", "did you mean '--password-env'"),
        (f"{LOOKUP} --copy titel", "did you mean 'title'"),
        (f"{LOOKUP} --max-matches 0", "whole number"),
        (f"{LOOKUP} --solid-confidence 90", "from 0 to 1"),
        (LOOKUP.replace("ref.parquet", "ansi.csv"), "(--reference-encoding)"),
        (LOOKUP.replace("ref.parquet", ""), "--index"),
    ],
)
def test_refusal(line, message, capsys, caplog):
    with pytest.raises(SystemExit) as stop:
        main([*line.split(), "--engine", "local"])
    assert "Matching" not in caplog.text
    said = stop.value.code if isinstance(stop.value.code, str) else capsys.readouterr().err.strip()
    assert stop.value.code and message in said and "\n" not in said and "hunter2" not in said


@pytest.mark.parametrize(("command", "settings"), [("lookup", LookupSettings), ("group", GroupSettings)])
def test_every_setting_has_a_documented_option(command, settings, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    spelt = {"delimiters": "token-delimiters", "names": "rename"}
    options = [f"--{spelt.get(each.name, each.name.replace('_', '-'))}" for each in fields(settings)]
    for text in capsys.readouterr().out, (ROOT / "docs/cli.md").read_text(encoding="utf-8"):
        assert [option for option in options if option not in text] == []


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "fuzzyspark", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and all(name in done.stdout for name in COMMANDS) and "fuzzyspark.cli" in imported
    assert not imported & {"pyspark", "numpy", "pandas", "pyarrow", "scipy", "rapidfuzz", "openpyxl"}


def test_missing_java_gets_one_sentence(tmp_path):
    pytest.importorskip("pyspark")
    done = subprocess.run(
        [sys.executable, "-m", "fuzzyspark", *GROUP.split(), "--engine", "spark"],
        env={"PATH": str(tmp_path), "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert done.stderr.startswith("fuzzyspark: Spark needs Java") and done.stderr.count("\n") == 1


def test_why_spark_did_not_start():
    assert "Java 17" in why_not_started("Error: LinkageError\n\tjava.lang.UnsupportedClassVersionError: Main")
    log = "java.lang.RuntimeException: [unresolved dependency: io.delta#delta-spark;4.0.0: not found]"
    assert "io.delta#delta-spark;4.0.0 from Maven" in why_not_started(log)


def test_the_bar_shows_on_a_terminal_and_is_wiped_at_the_end(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with showing_progress(quiet=False, verbose=False):
        logging.getLogger("fuzzyspark").info("Scoring", extra={"progress": 0.5})
    *_, bar, wiped, end = capsys.readouterr().err.split("\r")
    assert bar.startswith(" 50% |") and bar.rstrip().endswith("Scoring") and wiped.isspace() and not end
