"""Time each feature through each interface, on a labelled set of rows to group.

    python -m benchmarks.interfaces FOLDER [--interfaces python cli python-spark spark-submit] [--features group ...]

"python" calls the commands in this process, and "python-spark" in one warm session. The others start a process for
each: "cli" on the local engine, and "spark-submit" on Spark. Features use the results of earlier ones,
so `review` and `evaluate` need `group`, and `stored lookup` needs `index`.
"""

import io
import json
import subprocess
import sys
import sysconfig
import tempfile
from argparse import ArgumentParser
from contextlib import nullcontext, redirect_stdout
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq
from pyarrow import csv

from benchmarks.generate import generate
from benchmarks.labelled import about, tables
from benchmarks.process import seconds
from fuzzyspark import cli
from fuzzyspark.io.session import local_conf, spark_for

JOB = """
[source.rows]
path = {rows}
[group.grouped]
from = "rows"
on = {on}
key = "id"
[golden.golden]
from = "grouped"
rules = {{ {column} = "longest" }}
[destination.golden]
from = "golden"
path = {out}
"""


def commands(folder: Path, work: Path) -> dict[str, list[str]]:
    """Each feature's command line. Writes their inputs into `work`."""
    (rows,), columns = tables(folder), about(folder)["columns"]
    table, on = pq.read_table(rows), [f"--on={column}" for column in columns]
    csv.write_csv(table, work / "rows.csv")
    pq.write_table(table[: max(len(table) // 100, 100)], work / "few.parquet")
    values = {"rows": str(rows), "on": columns, "column": columns[0], "out": str(work / "golden")}
    (work / "job.toml").write_text(JOB.format(**{name: json.dumps(value) for name, value in values.items()}))
    few, groups, summary = work / "few.parquet", work / "groups.csv", ["--summary", work / "summary.json"]
    lines = {
        "group": ["group", work / "rows.csv", *on, "--key=id", *summary, "--out", groups],
        "review": ["review", groups, *summary, "--out", work / "review.html"],
        "evaluate": ["evaluate", groups, *summary, "--label-column=entity"],
        "explain": ["explain", "group", rows, *on, "--key=id", "--pair", *table["id"][:2].to_pylist()],
        "golden job": ["run", work / "job.toml"],
        "lookup": ["lookup", few, rows, *on, "--out", work / "matches.xlsx"],
        "index": ["index", "build", rows, *on, "--out", work / "index"],
        "stored lookup": ["lookup", few, "--index", work / "index", "--out", work / "stored.xlsx"],
    }
    return {feature: list(map(str, line)) for feature, line in lines.items()}


def run(interface: str, line: list[str], work: Path, submit: list[str]) -> None:
    scripts = Path(sysconfig.get_path("scripts"))
    if interface.startswith("python"):
        engine = "spark" if interface == "python-spark" else "local"
        with spark_for(delta=True) if engine == "spark" else nullcontext(), redirect_stdout(io.StringIO()):
            cli.main([*line, "--engine", engine])
        return
    (work / "job.py").write_text("import fuzzyspark.cli\nfuzzyspark.cli.main()\n")
    memory = f"--driver-memory={local_conf()['spark.driver.memory']}"
    python = f"--conf=spark.pyspark.python={sys.executable}"
    start = [scripts / "spark-submit", memory, python, *submit, work / "job.py"]
    program = [scripts / "fuzzyspark"] if interface == "cli" else start
    if (done := subprocess.run([*program, *line], capture_output=True, text=True)).returncode:
        sys.exit(done.stderr[-2000:])


def main() -> None:
    parser, interfaces = ArgumentParser(description=__doc__), ["python", "cli", "python-spark", "spark-submit"]
    parser.add_argument("folder", type=Path)
    parser.add_argument("--interfaces", nargs="+", choices=interfaces, default=interfaces)
    parser.add_argument("--features", nargs="+", help="default: all")
    parser.add_argument("--jars", help="Delta's jars, for spark-submit; without them it leaves out the index")
    args = parser.parse_args()
    for interface in args.interfaces:
        # The first round in a session only warms it.
        for timed in [False, True] if interface.startswith("python") else [True]:
            with tempfile.TemporaryDirectory() as name:
                work = Path(name)
                source = args.folder.resolve() if timed else generate("people", 1000, 0, work / "warming")
                for feature, line in commands(source, work).items():
                    stored = "index" in line or "--index" in line
                    if feature not in (args.features or [feature]):
                        continue
                    if stored and interface == "spark-submit" and not args.jars:
                        continue
                    submit = ["--jars", args.jars] if stored else []
                    taken = seconds(partial(run, interface, line, work, submit))
                    if timed:
                        print(f"{args.folder.name}, {interface}, {feature}: {taken:.1f} s", flush=True)


if __name__ == "__main__":
    main()
