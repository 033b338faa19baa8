"""`fuzzyspark group INPUT`."""

import argparse

from fuzzyspark.cli.column_options import add_column_options, columns_from
from fuzzyspark.cli.endpoints import PLACE, add_destination_options, add_source_options, source_step
from fuzzyspark.cli.matching import INPUT, add_section_options, match_steps, writing_job
from fuzzyspark.cli.runtime import run_command
from fuzzyspark.job import Step
from fuzzyspark.job.runner import complete
from fuzzyspark.job.sections import Group
from fuzzyspark.job.terms import ordering


def configure(parser: argparse.ArgumentParser, *, writes: bool = True) -> None:
    parser.usage = "%(prog)s INPUT --on COLUMN [--on ...] --out OUT [options]"
    parser.add_argument("input", metavar="INPUT", help=f"the rows to group: {PLACE}")
    add_column_options(parser)
    add = add_section_options(parser, Group).add_mutually_exclusive_group().add_argument
    add("--canonical", choices=("typical", "complete"), default=Group.canonical, help="which row stands for its group")
    add("--canonical-by", action="append", metavar="'COLUMN [desc]'", help="or the first row in this order")
    add_source_options(parser)
    add_destination_options(parser, required=writes)


def run(args: argparse.Namespace) -> list[str]:
    return run_command(args, writing_job(args, steps(args)), complete)


def steps(args: argparse.Namespace) -> list[Step]:
    sorted_by = [ordering(text, ()).term for text in args.canonical_by or ()]
    match = match_steps(args, "group", Group, on=columns_from(args), canonical=args.canonical_by or args.canonical)
    return [source_step(args, INPUT, args.input, wanted=sorted_by), *match]
