"""Which engine a job runs on."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from fuzzyspark import io
from fuzzyspark.io.session import LocalOptions, has_platform
from fuzzyspark.job.steps import Job, Step

EngineChoice = Literal["auto", "local", "spark"]


@dataclass(frozen=True)
class Runtime:
    """How to run a job, whatever it holds. `scratch`, and the `memory` of `options`, apply to every step."""

    engine: EngineChoice = "auto"
    scratch: str | None = None
    options: LocalOptions = field(default_factory=LocalOptions)

    @property
    def prefers_spark(self) -> bool:
        return self.engine == "spark" or (self.engine == "auto" and has_platform())


def reasons_for_spark(job: Job, runtime: Runtime) -> Iterator[str]:
    """What the local engine cannot do, as far as that shows before any rows are read."""
    for endpoint in (*job.sources, *job.destinations):
        if io.needs_spark(endpoint):
            yield f"the job reads or writes {endpoint}"
    for path in job.stores:
        if not io.Source(path=path).local:
            yield f"the store {path} is at a URI"
    for step in job.steps:
        yield from (f"{step} has SQL in {key}" for key in sql_keys(step))
    for scratch in [runtime.scratch, *(runtime.scratch or step.settings.scratch for step in job.matches)]:
        if scratch and not _is_local_folder(scratch):
            yield f"scratch {scratch!r} is not a folder such as './tmp' but a schema or a URI"
    for name, given in (("--jars", runtime.options.jars), ("--spark-conf", runtime.options.conf)):
        if given:
            yield f"{name} is given"


def sql_keys(step: Step) -> list[str]:
    """The keys that are always SQL. Whether `columns` and `order_by` hold more than names depends on the rows."""
    own = {"split": ["cases"], "aggregate": ["by and values"]}.get(step.kind, [])
    return [*own, *(key for key in ("derive", "types", "where") if getattr(step.shape, key))]


def _is_local_folder(scratch: str) -> bool:
    is_path = bool(re.search(r"[/\\]|^\.", scratch)) or os.path.isdir(scratch)
    return is_path and io.Source(path=scratch).local is not None
