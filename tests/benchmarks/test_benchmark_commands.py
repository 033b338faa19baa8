import json
import sys
from pathlib import Path

import pytest

if sys.platform != "linux":
    pytest.skip("the benchmarks read /proc", allow_module_level=True)

from benchmarks.__main__ import main
from benchmarks.process import measure, usage
from benchmarks.report import load
from benchmarks.stages import read_stages

CHILD = "import time; held = b'x' * (100 << 20); time.sleep(1)"


def python(code):
    return [sys.executable, "-c", code]


def results(folder, benchmark, *records):
    path = folder / "results.jsonl"
    shared = {"benchmark": benchmark, "status": "ok", "settings": "", "at": "", "tool": "fuzzyspark", "rows": 1000}
    path.write_text("".join(json.dumps(shared | record) + "\n" for record in records))
    return ["--results", str(path)]


def test_a_workers_memory_counts_for_the_tree_and_not_the_driver(tmp_path):
    parent = f"import subprocess; subprocess.run({python(CHILD)}, process_group=0)"
    figures = measure(python(parent), tmp_path / "log", 60)
    assert figures["status"] == "ok" and figures["wall_s"] > 1 and figures["cpu_s"] < figures["wall_s"]
    assert figures["driver_mib"] < 100 <= figures["worker_mib"] <= figures["peak_mib"]


def test_a_timeout_ends_the_process_and_a_crash_is_reported(tmp_path):
    log = tmp_path / "log"
    assert measure(python("import os, time; print(os.getpid(), flush=True); time.sleep(60)"), log, 1)["wall_s"] < 30
    assert not list(usage(int(log.read_text())))
    assert measure(python("import time; time.sleep(60)"), log, 0.1)["status"] == "timeout"
    assert measure(python("1 / 0"), log, 60)["status"] == "failed" and "ZeroDivisionError" in log.read_text()


def test_stages_come_from_the_event_log(tmp_path):
    info = {
        "Stage ID": 3,
        "Number of Tasks": 2,
        "Submission Time": 1000,
        "Completion Time": 2500,
        "RDD Info": [{"Scope": '{"name": "Exchange"}'}, {}],
        "Accumulables": [{"Name": "internal.metrics.shuffle.write.bytesWritten", "Value": 77}],
    }
    events = [{"Event": f"SparkListenerStage{kind}", "Stage Info": info} for kind in ("Submitted", "Completed")]
    (tmp_path / "local-1").write_text("\n".join(map(json.dumps, events)))
    assert read_stages(tmp_path) == [
        {
            "stage": 3,
            "tasks": 2,
            "wall_s": 1.5,
            "task_s": 0,
            "shuffle_bytes": 77,
            "shuffle_cells": 0,
            "steps": "Exchange",
        }
    ]


def test_quality_counts_a_collection_once_and_keeps_the_latest(tmp_path, capsys):
    scores = [("x", "x", 0.1), ("x", "x", 1.0), ("many", "a", 0.2), ("many", "b", 0.4)]
    records = [{"series": series, "data": data, "f1": f1} for series, data, f1 in scores]
    records += [records[0] | {"tool": "peer"}, records[2] | {"tool": "peer"}]
    assert main(["report", *results(tmp_path, "quality", *records)]) == 0
    assert capsys.readouterr().out.splitlines()[-3:] == [
        "| x | 1.000 | 0.100 | 0.100 |",
        "| many (2 sets) | 0.300 | – | – |",
        "| mean (sets) | 0.650 (2) | 0.100 (1) | 0.100 (1) |",
    ]


def test_growth_compares_each_size_with_the_one_before_and_is_plotted(tmp_path, capsys):
    times = {100_000: 12, 1000: 2, 10_000: 4}
    records = [{"series": "s", "data": f"people_{rows}", "rows": rows, "wall_s": s} for rows, s in times.items()]
    options = results(tmp_path, "growth rows", *records)
    assert main(["report", *options]) == 0
    assert [line.split(" | ")[4] for line in capsys.readouterr().out.splitlines()[-3:]] == ["1.00", "2.00", "3.00"]
    assert main(["plot", str(tmp_path / "plot.svg"), *options]) == 0
    assert "fuzzyspark: people" in (tmp_path / "plot.svg").read_text()


@pytest.mark.parametrize(
    ("measure", "expected"),
    [(["shards", "--shards", "3"], ["", "--shards=3"]), (["width", "--bytes", "100"], ["", ""])],
)
def test_a_variation_is_measured_beside_the_default(tmp_path, monkeypatch, measure, expected):
    monkeypatch.chdir(tmp_path)
    assert main(["growth", *measure, "--rows", "100", "--tools", "fuzzyspark"]) == 0
    default, varied = load(Path("out/benchmarks/results.jsonl"))
    assert [default["settings"], varied["settings"]] == expected and default["f1"] == varied["f1"]


def test_a_failed_peer_is_recorded_without_figures(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tools = ["--tools", "string_grouper", "splink-duckdb", "--peer-python", "/bin/false"]
    assert main(["speed", "--kinds", "companies", "--rows", "20", *tools]) == 1
    saved = map(json.loads, Path("out/benchmarks/results.jsonl").read_text().splitlines())
    assert [(each["rows"], each["status"]) for each in saved] == [(30, "failed"), (30, "not set up")]
    assert "| 30 | string_grouper: failed |" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["speed", "--tools", "splink-duck"], "did you mean 'splink-duckdb'"),
        (["speed", "--tools", "fuzzyspark@0.5"], "not a peer"),
        (["speed", "--data", "."], "no about.json"),
        (["quality", "."], "no labelled set"),
        (["report"], "run a benchmark first"),
    ],
)
def test_mistakes_get_one_line(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(arguments) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
