"""`fuzzyspark lookup INPUT REFERENCE`."""

import argparse
from dataclasses import replace

from fuzzyspark.cli.column_options import add_column_options, columns_from, pair
from fuzzyspark.cli.endpoints import PLACE, add_destination_options, add_source_options, source_step
from fuzzyspark.cli.fields import add_field, given
from fuzzyspark.cli.matching import INPUT, add_section_options, match_steps, writing_job
from fuzzyspark.cli.runtime import run_command
from fuzzyspark.columns import Cutoff
from fuzzyspark.errors import ConfigError
from fuzzyspark.job import Step
from fuzzyspark.job.decoding import keys_of
from fuzzyspark.job.runner import complete
from fuzzyspark.job.sections import Lookup

_GRADES = ("solid", "likely")


def configure(parser: argparse.ArgumentParser, *, writes: bool = True) -> None:
    parser.usage = "%(prog)s INPUT (REFERENCE | --index PATH) --on COLUMN [--on ...] --out OUT [options]"
    parser.add_argument("input", metavar="INPUT", help=f"the rows to look up: {PLACE}")
    parser.add_argument("reference", metavar="REFERENCE", nargs="?", help="the rows to find, named in the same way")
    add_column_options(parser, paired=True)
    results = add_section_options(parser, Lookup)
    copying = results.add_mutually_exclusive_group()
    copying.add_argument("--copy", action="append", metavar="COLUMN[=NAME]", help="a column to copy (default: all)")
    copying.add_argument("--no-copy", action="store_const", dest="copy", const=[], help="copy none")
    for grade in _GRADES:
        for key in keys_of(Cutoff).values():
            default = getattr(getattr(Lookup, grade), key.name)
            add_field(results, key, grade, default=default, help=f"the lowest {key.name} of a {grade} match")
    add_source_options(parser)
    add_source_options(parser, "reference")
    add_destination_options(parser, required=writes)


def run(args: argparse.Namespace) -> list[str]:
    return run_command(args, writing_job(args, steps(args)), complete)


def steps(args: argparse.Namespace) -> list[Step]:
    if bool(args.reference) == bool(args.index):
        raise ConfigError("name either a REFERENCE after the input or an --index")
    sources = [source_step(args, INPUT, args.input)]
    if args.reference:
        sources.append(source_step(args, "reference", args.reference, "reference"))
    prefix = Lookup.prefix if args.prefix is None else args.prefix
    own = {
        "reference": "reference" if args.reference else None,
        "on": columns_from(args) if args.on or not args.index else None,
        "copy": args.copy and {column: name or prefix + column for column, name in map(pair, args.copy)},
        **{grade: replace(getattr(Lookup, grade), **given(args, keys_of(Cutoff).values(), grade)) for grade in _GRADES},
    }
    return [*sources, *match_steps(args, "lookup", Lookup, **own)]
