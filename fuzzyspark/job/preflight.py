"""Checks of a job, made before any rows are read and before Spark starts."""

import os

from fuzzyspark import io
from fuzzyspark.errors import ConfigError
from fuzzyspark.job.steps import Job
from fuzzyspark.job.wanted import wanted_columns


def check(job: Job) -> None:
    if job.todo:
        raise ConfigError(f"the job's todo list is not empty; settle and remove each entry. The first: {job.todo[0]}")
    _check_uses_of_states(job)
    io.check(job.sources, job.destinations)
    _check_files_and_stores(job)


def check_columns(job: Job) -> None:
    """Find a misspelt column in a local file, without waiting for Spark to start."""
    wanted = wanted_columns(job)
    for step in job.steps:
        if step.kind == "source":
            with job.blame(step):
                io.check_columns(step.settings, wanted[step.name])


def _check_uses_of_states(job: Job) -> None:
    """A dry run's ids were never stored, and the rows that changed are not the whole table."""
    for group in (step for step in job.steps if step.kind == "group"):
        partial = group.settings.changed_since is not None
        for step in job.after(group):
            out = step.destination
            if out and group.settings.dry_run and (out.table or out.kind == "delta" or out.mode in ("append", "merge")):
                raise ConfigError(f"a dry run's ids are not stored, so they may not go into {out}; write a plain file")
            if out and partial and out.missing != "keep":
                raise ConfigError(
                    f"changed_since leaves rows out, which the merge into {out} would take for gone; "
                    "remove either changed_since or missing"
                )
            if partial and step.kind == "golden":
                raise ConfigError(f"{step} needs all the rows of each group; remove changed_since from {group}")


def _check_files_and_stores(job: Job) -> None:
    models = [step.settings.model for step in job.matches if step.settings.model]
    for model in models:
        if not os.path.isfile(model):
            raise ConfigError(f"the model {model} does not exist; check the path")
    inputs = [io.Source(path=path) for path in (*models, *job.other_inputs, *job.stores)]
    for destination in job.destinations:
        for source in inputs:
            io.check_apart(source, destination)
    for store in job.stores:
        for source in job.sources:
            io.check_apart(source, io.Destination(path=store, format="delta"))
    files = [*(path for step in job.matches for path in step.settings.files), *job.other_files]
    io.check_side_files(files, [*job.sources, *inputs, *job.destinations], overwrite=job.overwrite)
