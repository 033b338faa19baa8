"""The steps whose rows Spark must keep, because working them out a second time could give other rows.

Spark reads a source anew for each use. A database or a table may have changed by then, not least through the job's own
destinations, and `rand()` or `current_timestamp()` may give other values.
"""

from collections import Counter

from fuzzyspark.job.steps import Job, Step
from fuzzyspark.job.terms import renaming

# Spark fixes the list of a plain folder's files when it opens it.
_LIVE_SOURCES = ("jdbc", "table", "delta")


def steps_to_keep(job: Job) -> list[Step]:
    kept = []
    readings: Counter[str] = Counter()
    for step in reversed(job.steps):
        times = sum(readings[name] for name in step.outputs)
        if step.destination:
            # One of several destinations reads while the others are being written, which is as bad as reading twice.
            times = min(len(job.destinations), 2)
        elif times > 1 and _may_change(step):
            kept.append(step)
            times = 1
        if step.is_match or step.kind == "golden":
            times = 1
        elif step.kind == "join" and step.settings.how == "required":
            times += 1  # to count the rows with no match
        for name, _ in step.needs:
            readings[name] += times
    return kept


def _may_change(step: Step) -> bool:
    if step.shape.derive or not all(map(renaming, step.shape.columns or ())) or "(" in (step.shape.where or ""):
        return True
    return step.kind in ("split", "aggregate") or (step.kind == "source" and step.settings.kind in _LIVE_SOURCES)
