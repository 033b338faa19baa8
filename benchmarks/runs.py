"""The benchmarks. Each yields a record for each measurement; records with the same `series` are compared."""

import os
import re
from argparse import Namespace
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq

import fuzzyspark as fs
from benchmarks.generate import generate, skew, widened
from benchmarks.labelled import about, discover, score, tables
from benchmarks.tools import run

Record = dict[str, Any]


def record(series: str, folder: Path, tool: str, figures: Record) -> Record:
    rows = sum(pq.read_metadata(path).num_rows for path in tables(folder))
    return {"series": series, "data": folder.name, "task": about(folder)["task"], "rows": rows, "tool": tool, **figures}


def sets(options: Namespace) -> Iterator[Path]:
    """The folders given or, without any, generated ones."""
    yield from options.data
    for kind in [] if options.data else options.kinds:
        for rows in options.rows:
            yield generate(kind, rows, options.seed, options.work / f"generated_{kind}_{rows}")


def in_process(folder: Path) -> pd.DataFrame:
    """The product's result on default settings."""
    task, columns = about(folder)["task"], about(folder)["columns"]
    frames = (pd.read_parquet(path, columns=["id", *columns]) for path in tables(folder))
    return getattr(fs, task)(*frames, on=columns, key="id")


def quality(options: Namespace) -> Iterator[Record]:
    entries = [(name, folder) for name, folders in discover(options.data).items() for folder in folders]
    for tool in options.tools:
        if tool == "fuzzyspark":
            for name, folder in entries:
                yield record(name, folder, tool, {"status": "ok", **score(folder, in_process(folder))})
        else:
            yield from (record(name, folder, tool, run(tool, folder, options)) for name, folder in entries)


def speed(options: Namespace) -> Iterator[Record]:
    for folder in sets(options):
        yield from (record(folder.name, folder, tool, run(tool, folder, options)) for tool in options.tools)


def growth_rows(options: Namespace) -> Iterator[Record]:
    for each in speed(options):
        yield each | {"series": f"{family(each['data'])}, {each['tool']}"}


def family(name: str) -> str:
    """A set's name without its size: people_10k and people_1m are both people."""
    return re.sub(r"[_-]\d+[km]?$", "", name)


def growth_skew(options: Namespace) -> Iterator[Record]:
    for clean in sets(options):
        for column in options.skew:
            folder = clean if column == "none" else skew(clean, column, options.work / f"{clean.name}_one_{column}")
            for tool in options.tools:
                yield record(f"{clean.name}, {tool}", folder, tool, run(tool, folder, options))


def growth_cores(options: Namespace) -> Iterator[Record]:
    for folder in sets(options):
        for tool in options.tools:
            for cores in options.cores:
                yield record(f"{folder.name}, {tool}", folder, tool, run(tool, folder, options, cores))


def growth_shards(options: Namespace) -> Iterator[Record]:
    return _against_the_default(options, [f"--shards={shards}" for shards in options.shards])


def growth_cluster(options: Namespace) -> Iterator[Record]:
    """The tasks still run on this machine's cores, so their number and their CPU time tell, and the wall time not."""
    claims = [f"--spark-conf=spark.default.parallelism={cores}" for cores in options.cores]
    return _against_the_default(Namespace(**vars(options) | {"stages": True}), claims)


def _against_the_default(options: Namespace, settings: list[str]) -> Iterator[Record]:
    for folder, tool, setting in product(sets(options), options.tools, ["", *settings]):
        varied = Namespace(**vars(options) | {"cli_options": f"{options.cli_options} {setting}"})
        yield record(f"{folder.name}, {tool}", folder, tool, run(tool, folder, varied) | {"settings": setting})


def growth_width(options: Namespace) -> Iterator[Record]:
    options = Namespace(**vars(options) | {"stages": True})
    for narrow in sets(options):
        wide = (widened(narrow, size, options.work / f"{narrow.name}_and_{size}_bytes") for size in options.bytes)
        for folder, tool in product([narrow, *wide], options.tools):
            yield record(f"{narrow.name}, {tool}", folder, tool, run(tool, folder, options))


def growth_warm(options: Namespace) -> Iterator[Record]:
    from benchmarks import bare, warm  # these need pyspark

    with bare.start() as spark:
        for folder in sets(options):
            for tool, seconds in warm.small_job(spark, folder).items():
                figures = {"status": "ok", "cores": len(os.sched_getaffinity(0)), "wall_s": seconds}
                yield record(folder.name, folder, tool, figures)
