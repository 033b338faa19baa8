"""The columns that each source must have, traced back from the steps that match on them.

They find a header under a title, and show a misspelt column before any matching starts.
"""

from collections import defaultdict

from fuzzyspark.job.sections import Shape, names_in
from fuzzyspark.job.steps import Job
from fuzzyspark.job.terms import CONSTANTS, renaming


def wanted_columns(job: Job) -> dict[str, list[str]]:
    """By the name of the source."""
    asked: dict[str, list[str]] = defaultdict(list)
    for step in reversed(job.steps):
        own = _before(step.shape, [column for name in step.outputs for column in asked[name]])
        if step.kind == "source":
            asked[step.name] = list(dict.fromkeys([*own, *step.wanted]))
        passes_on = step.kind in ("select", "split") or (step.kind == "union" and not step.settings.fill_missing)
        inherited = [column for column in own if passes_on and column != getattr(step.settings, "origin", None)]
        for name, columns in step.needs:
            asked[name] += columns + inherited
    return asked


def _before(shape: Shape, wanted: list[str]) -> list[str]:
    if shape.columns is not None:
        renamed = {new: old for old, new in filter(None, map(renaming, shape.columns))}
        origins = {name: name for name in shape.columns if name.lower() not in CONSTANTS} | renamed
        wanted = [origins[name] for name in wanted if name in origins]
    kept = [name for name in (*wanted, *shape.types) if name not in shape.derive and name not in shape.combine]
    return list(dict.fromkeys([*kept, *names_in(*shape.combine.values())]))
