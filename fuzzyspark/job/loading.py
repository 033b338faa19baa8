"""Read a job file into a job."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from fuzzyspark.errors import ConfigError, suggestion
from fuzzyspark.io import Destination, Source
from fuzzyspark.job import sections
from fuzzyspark.job.decoding import check_keys, decode_table, keys_of
from fuzzyspark.job.steps import Job, Step, inside

KINDS: dict[str, type] = {
    "source": Source,
    "select": sections.Select,
    "union": sections.Union,
    "join": sections.Join,
    "lookup": sections.Lookup,
    "group": sections.Group,
    "golden": sections.Golden,
    "split": sections.Split,
    "aggregate": sections.Aggregate,
    "destination": sections.Select,
}


@dataclass(frozen=True)
class _Preamble:
    """The keys above the first section."""

    overwrite: bool = False
    ansi: bool = False
    todo: list[str] = field(default_factory=list)


def load(path: str | Path, variables: Mapping[str, str], *, overwrite: bool = False) -> Job:
    with inside(path):
        try:
            text = Path(path).read_text(encoding="utf-8-sig")
        except OSError as error:
            raise ConfigError(f"cannot read the job file ({error.strerror}); check the path") from None
        except UnicodeDecodeError:
            raise ConfigError("the job file is not UTF-8 text; save it as UTF-8") from None
        return parse(text, variables, overwrite=overwrite)


def parse(text: str, variables: Mapping[str, str], *, overwrite: bool = False) -> Job:
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"this is not TOML: {error}; correct that line") from None
    check_keys(document, [*KINDS, *keys_of(_Preamble)])
    preamble = decode_table(_Preamble, {k: document.pop(k) for k in keys_of(_Preamble) if k in document}, variables)
    overwrite |= preamble.overwrite
    steps = []
    for kind, tables in document.items():
        if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
            raise ConfigError(f"a {kind} section has no name; start it with [{kind}.NAME]")
        for name, table in tables.items():
            with inside(f"[{kind}.{name}]"):
                steps.append(_step(kind, name, table, variables, overwrite))
    job = Job(_in_order(steps), overwrite, preamble.todo, preamble.ansi)
    if not job.destinations and not job.matches:
        raise ConfigError("the job writes nothing; add a [destination.NAME] section")
    return job


def _step(kind: str, name: str, table: dict[str, Any], variables: Mapping[str, str], overwrite: bool) -> Step:
    parts = [KINDS[kind], sections.Shape, *([Destination] if kind == "destination" else [])]
    check_keys(table, [key for part in parts for key in keys_of(part)])
    if overwrite and kind == "destination":
        table = {"mode": "overwrite", **table}
    decoded = [decode_table(part, {k: v for k, v in table.items() if k in keys_of(part)}, variables) for part in parts]
    settings, shape, *destination = decoded
    return Step(kind, name, settings, shape, destination[0] if destination else None, title=name)


def _in_order(steps: list[Step]) -> list[Step]:
    makers: dict[str, int] = {}
    for position, step in enumerate(steps):
        for name in step.outputs:
            if name in makers:
                raise ConfigError(f"{steps[makers[name]]} and {step} have the same name; rename one")
            makers[name] = position
    for step in steps:
        for name, _ in step.needs:
            if name not in makers:
                hint = suggestion(name, makers) if makers else "add a [source.NAME] section"
                raise ConfigError(f"{step}: nothing is named {name!r}; {hint}")
    graph = {position: [makers[name] for name, _ in step.needs] for position, step in enumerate(steps)}
    try:
        order = [steps[position] for position in TopologicalSorter(graph).static_order()]
    except CycleError as error:
        circle = " -> ".join(str(steps[position]) for position in error.args[1])
        raise ConfigError(f"steps take their rows from each other ({circle}); break the circle") from None
    # Destinations keep the file's order, which is also the order of a workbook's sheets.
    return [step for step in order if not step.destination] + [step for step in steps if step.destination]
