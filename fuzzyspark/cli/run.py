"""`fuzzyspark run JOB.toml`."""

from __future__ import annotations

import argparse
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from fuzzyspark.errors import ConfigError

if TYPE_CHECKING:
    from fuzzyspark.job import Job


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("job", metavar="JOB.toml", help="the job file")
    parser.add_argument(
        "--var", action="append", default=[], metavar="NAME=VALUE", help="a value for ${NAME}, before the environment's"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace outputs that exist")
    parser.add_argument("--report", metavar="PAGE.html", help="write a review page; PAGE-STEP.html for several steps")
    parser.add_argument("--scratch", metavar="PATH", help="where lookups and groupings keep their intermediate rows")
    parser.add_argument("--check", action="store_true", help="check the job and its files, without starting Spark")


def run(args: argparse.Namespace) -> None:
    from fuzzyspark.io.session import spark_for
    from fuzzyspark.job import load, preflight

    if not all("=" in pair for pair in args.var):
        raise ConfigError("a --var has no value; write --var NAME=VALUE")
    variables = {**os.environ, **dict(pair.split("=", 1) for pair in args.var)}
    job = _with_options(load(args.job, variables, overwrite=args.overwrite), args)
    preflight.check(job)
    if args.check:
        print(f"{args.job} is sound: {' '.join(map(str, job.steps))}")
        return
    with spark_for([*job.sources, *job.destinations], delta=bool(preflight.stores(job))) as spark:
        from fuzzyspark.job import runner

        print("\n".join(runner.run(spark, job)))


def _with_options(job: Job, args: argparse.Namespace) -> Job:
    if args.report and not job.matches:
        raise ConfigError("the job has no lookup or grouping to report on; leave out --report")
    steps = []
    for step in job.steps:
        if step in job.matches:
            report = args.report or step.settings.report
            if args.report and len(job.matches) > 1:
                report = str(Path(report).with_stem(f"{Path(report).stem}-{step.name}"))
            scratch = args.scratch or step.settings.scratch
            step = replace(step, settings=replace(step.settings, report=report, scratch=scratch))
        steps.append(step)
    return replace(job, steps=steps)
