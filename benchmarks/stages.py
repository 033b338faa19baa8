"""What Spark's event log says of each stage."""

import json
from pathlib import Path
from typing import Any


def log_options(folder: Path) -> list[str]:
    """Arguments for spark-submit that write the event log to `folder` as one plain file."""
    options = {"enabled": "true", "dir": folder.as_uri(), "compress": "false", "rolling.enabled": "false"}
    return [part for name, value in options.items() for part in ("--conf", f"spark.eventLog.{name}={value}")]


def read_stages(folder: Path) -> list[dict[str, Any]]:
    stages = []
    for path in sorted(folder.glob("[!.]*")):
        with path.open() as lines:
            for event in map(json.loads, lines):
                if event["Event"] == "SparkListenerStageCompleted":
                    stages.append(_stage(event["Stage Info"]))
    return stages


def _stage(info: dict[str, Any]) -> dict[str, Any]:
    metrics = {each.get("Name", "").removeprefix("internal.metrics."): each["Value"] for each in info["Accumulables"]}
    steps = [json.loads(rdd["Scope"])["name"] for rdd in info["RDD Info"] if "Scope" in rdd]
    return {
        "stage": info["Stage ID"],
        "tasks": info["Number of Tasks"],
        "wall_s": (info["Completion Time"] - info.get("Submission Time", info["Completion Time"])) / 1000,
        "task_s": int(metrics.get("executorRunTime", 0)) / 1000,
        "shuffle_bytes": int(metrics.get("shuffle.write.bytesWritten", 0)),
        "shuffle_cells": int(metrics.get("shuffle.write.recordsWritten", 0)),
        "steps": ", ".join(sorted({step.strip() for step in steps if not step.startswith("WholeStageCodegen")})),
    }
