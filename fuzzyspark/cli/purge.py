"""`fuzzyspark purge STORE`."""

import argparse

import fuzzyspark as fs
from fuzzyspark.cli.runtime import add_work_options, run_command, work_options
from fuzzyspark.job import Job
from fuzzyspark.job.runner import Run


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", metavar="STORE", help="the path of an index or a group state")
    add_work_options(parser)


def run(args: argparse.Namespace) -> list[str]:
    def purged(run: Run) -> list[str]:
        fs.purge(run.spark, args.store, **work_options(args))
        return [f"Purged {args.store} on {run.engine}: its files hold only its current rows"]

    return run_command(args, Job([], other_stores=[args.store]), purged)
