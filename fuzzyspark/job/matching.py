"""The lookup and group steps: their sections as plans of the Python calls, and the files beside their rows."""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any

import fuzzyspark as fs
from fuzzyspark.job.placement import Runtime
from fuzzyspark.job.sections import Lookup, Match
from fuzzyspark.settings import Frame, GroupSettings, LookupSettings


def plan_match(step: Match, frames: Mapping[str, Frame], spark: Any, runtime: Runtime) -> Any:
    """The checked call, with `empty()` for its columns and `run()` for its rows."""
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
    reference = open_index(spark, step.index, stale=step.stale) if step.index else frames[step.reference or ""]
    return plan_lookup(frames[step.from_], reference, LookupSettings(**options))


def open_index(spark: Any, path: str, **options: Any) -> "fs.Index":
    return fs.Index.open(spark, path, **options) if spark else fs.Index.open(path, **options)


def side_files(step: Match, result: Frame, title: str | None) -> Iterator[tuple[str, str | None]]:
    """The path and the text of each file that the step asks for. There is no text for a model that was not fitted."""
    summary = fs.summary(result)
    if step.summary:
        yield step.summary, summary.to_json()
    if step.save_model:
        yield step.save_model, summary.model and summary.model.to_json()
    if step.report:
        yield step.report, fs.review(result, title=title).html
