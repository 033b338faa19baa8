"""Run the product or a peer on a labelled set as a whole process, Parquet in to Parquet out, and score it."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
import tempfile
from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.generate import PERSON
from benchmarks.labelled import ANSWER, about, score, tables
from benchmarks.process import measure
from benchmarks.stages import log_options, read_stages
from fuzzyspark.errors import ConfigError, DataError, suggestion

PEERS = ["splink-spark", "splink-duckdb", "string_grouper", "tfidf"]
ENGINES = {"fuzzyspark": "local", "fuzzyspark-spark": "spark"}
STAGE_SUMS = ("tasks", "shuffle_cells", "shuffle_bytes")
TOOLS = [*ENGINES, "fuzzyspark-warm", *PEERS, "bare-spark"]


def check_tool(tool: str) -> None:
    name, at, threshold = tool.partition("@")
    if name not in TOOLS:
        raise ConfigError(f"there is no tool {name!r}; {suggestion(name, TOOLS)}")
    if at and not (name in PEERS and re.fullmatch(r"0?\.\d+", threshold)):
        raise ConfigError(f"{tool!r} is not a peer and its threshold; write it like splink-duckdb@0.5")


def splink_model(folder: Path, models: Path | None) -> Path | None:
    if models and (supplied := models / f"{folder.name}.json").exists():
        return supplied
    return Path(__file__).parent / "peers" / "people.json" if about(folder)["columns"] == PERSON else None


def command(tool: str, folder: Path, out: Path, options: Namespace) -> list[Any] | None:
    """The tool's command line, or None when it cannot run on this set."""
    name, _, threshold = tool.partition("@")
    task, columns = about(folder)["task"], about(folder)["columns"]
    if name in ENGINES:
        on = [part for column in columns for part in ("--on", column)]
        program = Path(sysconfig.get_path("scripts"), "fuzzyspark")
        settings = ["--engine", ENGINES[name], *shlex.split(options.cli_options)]
        return [program, task, *tables(folder), *on, "--out", out, *settings]
    if name == "fuzzyspark-warm":
        return [sys.executable, "-m", "benchmarks.warm", folder, out]
    if name == "bare-spark":
        return [sys.executable, "-m", "benchmarks.bare"]
    shared = [*tables(folder), "--out", out, *(["--threshold", threshold] if threshold else [])]
    if name in ("string_grouper", "tfidf"):
        return [options.peer_python, "-m", f"benchmarks.peers.run_{name}", *shared, "--on", *columns]
    model, backend = splink_model(folder, options.splink_models), name.removeprefix("splink-")
    if not model or (backend, task) == ("spark", "lookup"):
        return None
    splink = ["--model", model, "--backend", backend, "--u-pairs", options.splink_u_pairs or 2e6]
    return [options.peer_python, "-m", "benchmarks.peers.run_splink", *shared, *splink]


def run(tool: str, folder: Path, options: Namespace, cores: int | None = None) -> dict[str, Any]:
    """The figures of the median run of `options.repeats`, or of the first that goes wrong."""
    runs = []
    for _ in range(options.repeats):
        with tempfile.TemporaryDirectory(dir=options.work) as scratch:
            runs.append(_run_once(tool, folder, options, cores, Path(scratch)))
        if runs[-1]["status"] != "ok":
            return runs[-1]
    return sorted(runs, key=lambda figures: figures["wall_s"])[len(runs) // 2]


def _run_once(tool: str, folder: Path, options: Namespace, cores: int | None, scratch: Path) -> dict[str, Any]:
    out, events, log = scratch / "out.parquet", scratch / "events", options.work / f"{folder.name}.{tool}.log"
    if (line := command(tool, folder, out, options)) is None:
        return {"status": "not set up"}
    if not shutil.which(line[0]):
        raise ConfigError(f"cannot run {line[0]}; install the project, and give --peer-python a Python that exists")
    cpus = sorted(os.sched_getaffinity(0))[:cores]
    events.mkdir()
    submit = ["--driver-memory", options.jvm_memory] if options.jvm_memory else []
    submit += log_options(events) if options.stages else []
    env = os.environ | {"PYSPARK_SUBMIT_ARGS": shlex.join([*submit, "pyspark-shell"])}
    pinned = ["taskset", "--cpu-list", ",".join(map(str, cpus)), *map(str, line)]
    figures = {"cores": len(cpus), **measure(pinned, log, options.timeout, env)}
    if figures["status"] != "ok":
        print(f"{tool} on {folder.name}: {figures['status']}; see {log}", file=sys.stderr)
        return figures
    if tool == "fuzzyspark-warm":  # The process also started Spark and warmed up, so its CPU time says nothing.
        figures |= {"wall_s": float(re.findall(r"warm seconds: ([\d.]+)", log.read_text())[-1]), "cpu_s": None}
    if stages := read_stages(events):
        figures |= {"stages": stages, **{name: sum(stage[name] for stage in stages) for name in STAGE_SUMS}}
    if tool == "bare-spark":
        return figures
    try:
        return figures | score(folder, pd.read_parquet(out, columns=ANSWER[about(folder)["task"]]))
    except DataError as error:
        return figures | {"status": str(error)}
