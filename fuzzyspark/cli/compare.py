"""`fuzzyspark compare OLD NEW --key COLUMN`."""

import argparse

import fuzzyspark as fs
from fuzzyspark import io
from fuzzyspark.cli.endpoints import PLACE, add_source_options, source_step
from fuzzyspark.cli.results import read_result
from fuzzyspark.cli.runtime import run_command
from fuzzyspark.job import Job
from fuzzyspark.job.runner import Run
from fuzzyspark.job.sections import names_in

_COLUMNS = {
    "group": "a grouping: the column that holds a row's group (default: _key_out)",
    "old_group": "its name in OLD, if that differs",
    "match": "a lookup: the column that holds the key of a row's match, such as Ref_id",
    "old_match": "its name in OLD, if that differs",
    "reference_key": "the name of that key in the reference",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s OLD NEW --key COLUMN [options]"
    parser.add_argument("old", metavar="OLD", help=f"the output of an SSIS package or an earlier run: {PLACE}")
    parser.add_argument("new", metavar="NEW", help="the output to compare with it, which is the input below")
    add = parser.add_argument_group("columns").add_argument
    add("--key", required=True, action="append", metavar="COLUMN", help="identifies an input row; repeat for several")
    for name, purpose in _COLUMNS.items():
        add(f"--{name.replace('_', '-')}", metavar="COLUMN", help=purpose)
    add = parser.add_argument_group("writing").add_argument
    add("--report", metavar="PAGE.html", help="a page on which to judge the disagreements")
    add("--reference", metavar="REFERENCE", help="a lookup's reference, so that the page shows each match in full")
    add("--out", metavar="CHANGES.csv", help="every row whose answer differs")
    add("--overwrite", action="store_true", help="replace these files if they exist")
    for role in ("", "old", "reference"):  # NEW is the input
        add_source_options(parser, role)


def run(args: argparse.Namespace) -> list[str]:
    steps = [source_step(args, "old", args.old, "old"), source_step(args, "new", args.new)]
    steps += [source_step(args, "reference", args.reference, "reference")] if args.reference else []
    outputs = [io.Destination(path=args.out, mode="overwrite" if args.overwrite else "error")] if args.out else []

    def compared(run: Run) -> list[str]:
        frames = {name: read_result(run, name) for name in ("old", "new")}
        reference = run.source("reference") if args.reference else None
        named = {name: getattr(args, name) for name in _COLUMNS}
        comparison = fs.compare(frames["old"], frames["new"], args.key, reference=reference, **named)
        try:
            lines = [str(comparison), *run.write([(comparison.changes, output) for output in outputs])]
        finally:
            fs.release(comparison.changes)
        if args.report:
            comparison.report().save(args.report)
            lines.append(f"Wrote {args.report}")
        return lines

    job = Job(steps, args.overwrite, other_files=names_in(args.report), other_destinations=outputs)
    return run_command(args, job, compared)
