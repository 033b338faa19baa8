"""Commands as processes of their own: without Spark, out of room, and told to stop."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
posix = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals and limits")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "conf", tmp_path / "conf")
    (tmp_path / "tmp").mkdir()
    (tmp_path / "sum.toml").write_text(
        '[source.orders]\npath = "conf/data/orders.csv"\n'
        '[destination.sum]\nfrom = "orders"\ncolumns = ["1 + 1 AS two"]\npath = "sum.delta"'
    )
    monkeypatch.chdir(tmp_path)


def start(*lines, before="", spark=False):
    """One process that runs the commands. Unless `spark`, it can import no pyspark and find no Java."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(("SPARK_", "PYSPARK_"))}
    env |= {"PYTHONPATH": str(ROOT), "TMPDIR": os.path.abspath("tmp")}
    if not spark:
        env |= {"JAVA_HOME": os.path.abspath("tmp")}
        before += "\nimport sys; sys.modules['pyspark'] = None"
    code = f"{before}\nfrom fuzzyspark.cli import main\nfor line in {list(map(shlex.split, lines))!r}: main(line)"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", code], env=env, encoding="utf-8", **pipes)


def finish(process):
    out, err = process.communicate(timeout=300)
    return process.returncode, out, err


def test_the_quickstart_and_the_documented_commands_need_no_spark():
    page = (ROOT / "docs/cli.md").read_text(encoding="utf-8")
    lines = re.findall(r"^fuzzyspark (.* conf/data/.*[^`\n])$", page, re.MULTILINE)
    status, out, err = finish(start("run conf/quickstart.toml", *lines))
    assert (status, err) == (0, "") and out.count("local") >= 4
    assert sorted(os.listdir("out")) == ["customers.xlsx", "customers_grouped.csv", "orders.csv", "orders_matched.csv"]
    assert not os.listdir("tmp")


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("run conf/email_lookup.toml", "[destination.matches] has SQL in where"),
        ("run sum.toml", "columns has the SQL '1 + 1 AS two'"),
        ("group jdbc:postgresql:crm --table people --on name --out out.csv", "table people"),
    ],
)
def test_what_needs_spark_says_what_to_install(line, reason):
    status, _, err = finish(start(line))
    assert status == 1 and err.count("\n") == 1
    assert f"{reason}, which needs Spark" in err and "[spark] extra" in err


@pytest.mark.spark
def test_sql_among_the_columns_moves_a_job_to_a_quiet_spark_that_fetches_delta():
    assert finish(start("run sum.toml", spark=True)) == (0, "Ran on Spark\nWrote sum.delta\n", "")
    assert pd.read_parquet("sum.delta").two.tolist() == [2] * 20
    assert sorted(os.listdir()) == ["conf", "sum.delta", "sum.toml", "tmp"] and Path("sum.delta/_delta_log").is_dir()


@posix
def test_a_full_disk_gets_one_line_and_leaves_nothing():
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"
    status, _, err = finish(start("group conf/data/customers.csv --on name --out out/groups.csv", before=limit))
    assert status == 1 and err.startswith("fuzzyspark: ") and err.count("\n") == 1
    assert not os.listdir("tmp") and not list(Path().glob("out/*"))


@posix
@pytest.mark.parametrize("engine", ["local", pytest.param("spark", marks=pytest.mark.spark)])
def test_sigterm_stops_a_run_and_removes_its_copies(engine):
    Path("in.csv").write_text("name\n" + "".join(f"Person {number * 7919} of Town\n" for number in range(100_000)))
    line = f"group in.csv --on name --out out/groups.csv --verbose --engine {engine}"
    process = start(line, spark=engine == "spark")
    assert any(said.startswith("Matching") for said in process.stderr)
    process.send_signal(signal.SIGTERM)
    status, out, _ = finish(process)
    assert status == 128 + signal.SIGTERM and "Wrote" not in out
    assert not [path for path in Path("tmp").rglob("*") if path.is_file()] and not list(Path().glob("out/*"))
