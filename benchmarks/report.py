"""Markdown tables and a plot, from the benchmarks' records."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.runs import Record, family
from fuzzyspark.errors import DataError

FIGURES = {
    "cores": ("cores", "d"),
    "wall s": ("wall_s", ",.2f"),
    "ratio": ("ratio", ".2f"),
    "µs a row": ("row_us", ",.1f"),
    "CPU s": ("cpu_s", ",.1f"),
    "peak MiB": ("peak_mib", ",d"),
    "JVM MiB": ("jvm_mib", ",d"),
    "worker MiB": ("worker_mib", ",d"),
    "driver MiB": ("driver_mib", ",d"),
    "tasks": ("tasks", ",d"),
    "shuffle cells": ("shuffle_cells", ",d"),
    "shuffle bytes": ("shuffle_bytes", ",d"),
    "F1": ("f1", ".3f"),
}
TOOL_ORDER = {"bare-spark": 0, "trivial job": 0, "fuzzyspark": 1, "fuzzyspark-warm": 2}


def load(path: Path) -> list[Record]:
    """The latest record of each measurement in a JSON-lines file."""
    if not path.is_file():
        raise DataError(f"{path} does not exist; run a benchmark first, or give --results")
    records = map(json.loads, path.read_text().splitlines())
    keys = ("benchmark", "series", "data", "tool", "cores", "settings")
    return list({tuple(each.get(key) for key in keys): each for each in records}.values())


def grouped(records: Iterable[Record], key: Callable[[Record], str]) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for each in records:
        groups[key(each)].append(each)
    return groups


def markdown(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(str(cell).replace("|", r"\|") for cell in line) + " |" for line in lines)


def cell(value: float | None, form: str = ".3f") -> str:
    return "–" if value is None else format(value, form)


def label(record: Record) -> str:
    return f"{record['tool']} ({record['settings']})" if record["settings"] else record["tool"]


def quality_table(records: list[Record]) -> str:
    """F1 by set and tool. A tool gets no figure for a collection unless it has one for every set in it."""
    tools = list(grouped(records, label))
    peers = [tool for tool in tools if not tool.startswith("fuzzyspark")]
    scores: dict[str, dict[str, float]] = {}
    for name, members in grouped(records, lambda each: each["series"]).items():
        size = len({each["data"] for each in members})
        done = grouped((each for each in members if each["status"] == "ok"), label)
        row = {tool: mean(each["f1"] for each in runs) for tool, runs in done.items() if len(runs) >= size}
        best = [row[tool] for tool in peers if tool in row]
        scores[name if size == 1 else f"{name} ({size} sets)"] = row | ({"best peer": max(best)} if best else {})
    columns = [*tools, "best peer"] if peers else tools
    rows = [[name, *(cell(row.get(tool)) for tool in columns)] for name, row in scores.items()]
    values = [[row[tool] for row in scores.values() if tool in row] for tool in columns]
    means = [f"{mean(each):.3f} ({len(each)})" if each else cell(None) for each in values]
    return markdown(["set", *columns], [*rows, ["mean (sets)", *means]])


def time_table(records: list[Record]) -> str:
    """`ratio` is the wall time over that of the series' first line or, where the rows grow, of the line before."""
    lines = []
    for series in grouped(records, lambda each: each["series"]).values():
        # First comes the base: the fewest rows, the set that the skewed ones are named after, the most cores.
        series.sort(
            key=lambda r: (r["rows"], r["data"], TOOL_ORDER.get(r["tool"], 3), r["settings"], -r.get("cores", 0))
        )
        base = series[0]
        for each in series:
            figures = each if each["status"] == "ok" else {}
            if figures:
                ratio = each["wall_s"] / base["wall_s"] if base["status"] == "ok" else None
                figures = each | {"ratio": ratio, "row_us": each["wall_s"] / each["rows"] * 1e6}
            tool = label(each) if figures else f"{label(each)}: {each['status']}"
            lines.append(([each["data"], f"{each['rows']:,}", tool], figures))
            base = each if each["benchmark"] == "growth rows" else base
    shown = {title: spec for title, spec in FIGURES.items() if any(spec[0] in figures for _, figures in lines)}
    rows = [[*head, *(cell(figures.get(key), form) for key, form in shown.values())] for head, figures in lines]
    return markdown(["data", "rows", "tool", *shown], rows)


def report(records: list[Record]) -> str:
    parts = []
    for name, members in grouped(records, lambda each: each["benchmark"]).items():
        parts += [f"## {name}", (quality_table if name == "quality" else time_table)(members)]
        for each in members:
            if stages := each.get("stages"):
                parts += [
                    f"### Stages: {each['data']}, {label(each)}",
                    markdown(list(stages[0]), map(dict.values, stages)),
                ]
    return "\n\n".join(parts)


def plot(records: list[Record], out: Path) -> None:
    """Wall time against rows on log axes: a line for each tool and family of sets."""
    from matplotlib.figure import Figure

    timed = [each for each in records if each["benchmark"] in ("speed", "growth rows") and each["status"] == "ok"]
    lines = grouped((each for each in timed if not each.get("stages")), lambda r: f"{label(r)}: {family(r['data'])}")
    if not lines:
        raise DataError("there are no times to plot; run `speed` or `growth rows` first")
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, members in lines.items():
        points = sorted({each["rows"]: each["wall_s"] for each in sorted(members, key=lambda r: r["at"])}.items())
        axes.loglog(*zip(*points, strict=True), marker="o", label=name)
    axes.set(xlabel="rows", ylabel="seconds, Parquet in to Parquet out")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.yaxis.set_minor_formatter(lambda value, _: f"{value:g}" if f"{value:e}"[0] in "25" else "")
    axes.grid(which="both", alpha=0.25)
    axes.legend()
    figure.savefig(out)
