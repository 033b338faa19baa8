"""Measure fuzzyspark and its peers. Each result is appended to a JSON-lines file as soon as it is known."""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchmarks import report, runs
from benchmarks.tools import TOOLS, check_tool
from fuzzyspark.errors import ConfigError, FuzzySparkError

# Options that change a measurement, each with a part of the names of the tools that it bears on.
SETTINGS = {"stages": "spark", "jvm_memory": "spark", "cli_options": "fuzzyspark", "splink_u_pairs": "splink"}


def path(text: str) -> Path:
    return Path(os.path.abspath(text))  # Not resolved: a virtualenv's Python is a link that must not be followed.


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise ValueError(text)
    return number


def parser() -> ArgumentParser:
    files = ArgumentParser(add_help=False)
    files.add_argument("--results", type=path, default="out/benchmarks/results.jsonl", help="default: %(default)s")
    shared = ArgumentParser(add_help=False, parents=[files])
    add = shared.add_argument
    add("--work", type=path, default="out/benchmarks", help="for generated data and logs; default: %(default)s")
    add("--peer-python", type=path, default=sys.executable, help="a Python with benchmarks/requirements.txt installed")
    add("--splink-models", type=path, metavar="DIR", help="holds SET.json for each set, like peers/people.json")
    add("--splink-u-pairs", type=float, help="random pairs that Splink trains on; default: 2e6")
    add("--timeout", type=positive, default=3600, help="seconds allowed for each process")
    add("--repeats", type=positive, default=1, help="run each process this often, and keep the median")
    add("--jvm-memory", metavar="SIZE", help="the heap of each Spark process, e.g. 4g")
    add("--cli-options", default="", help="more options for the product, e.g. --cli-options=--check-recall")
    add("--stages", action="store_true", help="report tasks and shuffle bytes from Spark's event log, which takes time")

    def benchmark(group: Any, name: str, run: Callable, about: str, tools: list[str], **data: Any) -> Any:
        each = group.add_parser(name.split()[-1], parents=[shared], help=about, description=about)
        each.set_defaults(benchmark=name, run=run, tools=tools)
        if tools:
            choices = f"of {', '.join(TOOLS)}; PEER@0.5 sets a threshold; default: {' '.join(tools)}"
            each.add_argument("--tools", nargs="+", default=tools, metavar="TOOL", help=choices)
        if data:
            each.add_argument(
                "--data", nargs="+", type=path, default=[], metavar="FOLDER", help="instead of generating"
            )
            each.add_argument("--kinds", nargs="+", choices=["people", "customers", "companies"], default=data["kinds"])
            each.add_argument("--rows", nargs="+", type=positive, default=data["rows"], help="default: %(default)s")
            each.add_argument("--seed", type=int, default=0)
        return each.add_argument

    top = ArgumentParser(prog="python -m benchmarks", description=__doc__)
    commands = top.add_subparsers(required=True, dest="command")
    ours, both = ["fuzzyspark"], ["people", "companies"]
    peers = ["tfidf", "string_grouper", "splink-duckdb@0.5", "splink-duckdb@0.9"]
    add = benchmark(commands, "quality", runs.quality, "F1 on labelled sets", ours + peers)
    add("data", nargs="+", type=path, metavar="FOLDER", help="sets and collections of sets, or one folder of them")
    everyone = [*ours, "fuzzyspark-spark", "splink-duckdb", "splink-spark", "string_grouper"]
    benchmark(commands, "speed", runs.speed, "time, memory and F1", everyone, kinds=both, rows=[100_000])

    growth = commands.add_parser("growth", help="how time changes").add_subparsers(required=True, dest="measure")
    sizes, million = [10**power for power in range(3, 8)], {"kinds": ["people"], "rows": [10**6]}
    benchmark(growth, "growth rows", runs.growth_rows, "time against rows", ours, kinds=["people"], rows=sizes)
    add = benchmark(growth, "growth skew", runs.growth_skew, "one value on a third of the rows", ours, **million)
    add("--skew", nargs="+", default=["none", "city", "last_name", "phone"], help="columns; none is the clean run")
    add = benchmark(growth, "growth cores", runs.growth_cores, "two cores against one", ours, **million)
    add("--cores", nargs="+", type=positive, default=[2, 1])
    spark = ["fuzzyspark-spark"]
    add = benchmark(growth, "growth shards", runs.growth_shards, "many shards against the default", spark, **million)
    add("--shards", nargs="+", type=positive, default=[256])
    add = benchmark(growth, "growth width", runs.growth_width, "a wide column that passes through", spark, **million)
    add("--bytes", nargs="+", type=positive, default=[2048], help="in each row; default: %(default)s")
    add = benchmark(growth, "growth cluster", runs.growth_cluster, "the tasks that more cores get", spark, **million)
    add("--cores", nargs="+", type=positive, default=[32], help="that Spark is told it has; default: %(default)s")
    on_spark = ["bare-spark", *spark]
    small = {"kinds": both, "rows": [1000]}
    benchmark(growth, "growth cold", runs.speed, "the command against a bare start", on_spark, **small)
    benchmark(growth, "growth warm", runs.growth_warm, "a small job against a trivial one, in one session", [], **small)

    commands.add_parser("report", parents=[files], help="tables of the latest results")
    draw = commands.add_parser("plot", parents=[files], help="draw time against rows; needs matplotlib")
    draw.add_argument("out", type=path, help="an .svg or .png file")
    return top


def measure(options: Namespace) -> list[runs.Record]:
    for tool in options.tools:
        check_tool(tool)
    if options.splink_models and not options.splink_models.is_dir():
        raise ConfigError(f"{options.splink_models} is not a folder; give --splink-models a folder of JSON files")
    for folder in (options.work, options.results.parent):
        folder.mkdir(parents=True, exist_ok=True)
    given = {f"{name}={value}": part for name, part in SETTINGS.items() if (value := getattr(options, name))}
    records = []
    for figures in options.run(options):
        applied = [setting for setting, part in given.items() if part in figures["tool"]]
        settings = ", ".join([*applied, *figures.get("settings", "").split()])
        now = datetime.now(UTC).isoformat(timespec="seconds")
        records.append({"benchmark": options.benchmark, "at": now, **figures, "settings": settings})
        with options.results.open("a") as results:
            print(json.dumps(records[-1]), file=results)
        brief = [f"{name} {figures[name]:.3f}" for name in ("wall_s", "f1") if name in figures]
        print(figures["data"], figures["tool"], figures["status"], *brief, sep=", ", file=sys.stderr)
    return records


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns 1 if a tool failed or ran out of time, and 2 for bad arguments or data."""
    options = parser().parse_args(arguments)
    try:
        if options.command == "plot":
            report.plot(report.load(options.results), options.out)
        elif options.command == "report":
            print(report.report(report.load(options.results)))
        else:
            records = measure(options)
            print(report.report(records))
            return int(any(each["status"] not in ("ok", "not set up") for each in records))
    except FuzzySparkError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
