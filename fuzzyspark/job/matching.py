"""The lookup, group and golden steps: their sections as plans of the Python calls, and the files beside their rows."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import fuzzyspark as fs
from fuzzyspark.job.placement import Runtime
from fuzzyspark.job.sections import Golden, Lookup, Match
from fuzzyspark.job.steps import Job
from fuzzyspark.settings import Frame, GroupSettings, LookupSettings

if TYPE_CHECKING:
    from fuzzyspark.api.results import Plan


def plan_step(step: Match | Golden, frames: Mapping[str, Frame], spark: Any, runtime: Runtime, job: Job) -> "Plan":
    from fuzzyspark.api.golden import plan_golden

    if isinstance(step, Golden):
        return plan_golden(frames[step.from_], step.rules, step.group, step.canonical, runtime.scratch or job.scratch)
    return _plan_match(step, frames, spark, runtime)


def _plan_match(step: Match, frames: Mapping[str, Frame], spark: Any, runtime: Runtime) -> "Plan":
    from fuzzyspark.api.group import plan_group
    from fuzzyspark.api.lookup import plan_lookup

    declared = LookupSettings if isinstance(step, Lookup) else GroupSettings
    options = {each.name: getattr(step, each.name) for each in fields(declared)}
    options |= {key: frames[name] for key, name in step.tables.items()}
    options |= {"scratch": runtime.scratch or step.scratch, "memory": runtime.options.memory or step.memory}
    if step.names:
        options["names"] = {default: name or None for default, name in step.names.items()}  # TOML has no null
    if not isinstance(step, Lookup):
        return plan_group(frames[step.from_], GroupSettings(**options))
    reference = fs.Index.open(spark, step.index, stale=step.stale) if step.index else frames[step.reference or ""]
    return plan_lookup(frames[step.from_], reference, LookupSettings(**options))


def side_files(step: Match, result: Frame, title: str | None) -> Iterator[tuple[str, Callable[[Path], Any] | None]]:
    """The path of each file that the step asks for, and how to save it: None for a model that was not fitted."""
    summary = fs.summary(result)
    if step.summary:
        yield step.summary, lambda path: path.write_bytes(summary.to_json().encode())
    if step.save_model:
        yield step.save_model, summary.model.save if summary.model else None
    if step.report:
        yield step.report, lambda path: path.write_bytes(fs.review(result, title=title).html.encode())
