"""`fuzzyspark run JOB.toml`."""

import argparse
import os
from dataclasses import replace
from pathlib import Path

from fuzzyspark.cli.runtime import runtime_from
from fuzzyspark.errors import ConfigError
from fuzzyspark.job import Job, Step, load
from fuzzyspark.job.runner import Run, carry_out, complete


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("job", metavar="JOB.toml", help="the job file")
    parser.add_argument(
        "--var", action="append", default=[], metavar="NAME=VALUE", help="a value for ${NAME}, before the environment's"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace outputs that exist")
    parser.add_argument("--report", metavar="PAGE.html", help="write a review page; PAGE-STEP.html for several steps")
    parser.add_argument("--scratch", metavar="PATH", help="where the steps keep their intermediate rows")
    parser.add_argument("--check", action="store_true", help="check the steps, sources and destinations, and stop")


def run(args: argparse.Namespace) -> list[str]:
    if not all("=" in pair for pair in args.var):
        raise ConfigError("a --var has no value; write --var NAME=VALUE")
    variables = {**os.environ, **dict(pair.split("=", 1) for pair in args.var)}
    job = load(args.job, variables, overwrite=args.overwrite)

    def checked(run: Run) -> list[str]:
        run.plan()
        return [f"{args.job} is sound, and would run on {run.engine}: {' '.join(map(str, job.steps))}"]

    job = _with_reports(job, Path(args.report)) if args.report else job
    return carry_out(job, runtime_from(args), checked if args.check else complete)


def _with_reports(job: Job, page: Path) -> Job:
    if not job.matches:
        raise ConfigError("the job has no lookup or grouping to report on; leave out --report")

    def reporting(step: Step) -> Step:
        path = page.with_stem(f"{page.stem}-{step.name}") if len(job.matches) > 1 else page
        return replace(step, settings=replace(step.settings, report=str(path)))

    return replace(job, steps=[reporting(step) if step.is_match else step for step in job.steps])
