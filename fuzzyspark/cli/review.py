"""`fuzzyspark review RESULT --out report.html`."""

import argparse

import fuzzyspark as fs
from fuzzyspark.cli.column_options import pair
from fuzzyspark.cli.endpoints import add_source_options, source_step
from fuzzyspark.cli.results import add_result_options, read_result, run_keywords
from fuzzyspark.cli.runtime import run_command
from fuzzyspark.job import Job
from fuzzyspark.job.runner import Run
from fuzzyspark.job.sections import names_in


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s RESULT [--summary FILE.json] --out PAGE.html [options]"
    add_result_options(parser).add_argument(
        "--on", action="append", metavar="COLUMN[=REFERENCE_COLUMN]", help="a column that was matched on; repeat it"
    )
    add = parser.add_argument_group("writing the page").add_argument
    add("--out", required=True, metavar="PAGE.html", help="the page: one file that works offline")
    add("--title", metavar="TEXT", help="its heading")
    add("--overwrite", action="store_true", help="replace it if it exists")
    add_source_options(parser)


def run(args: argparse.Namespace) -> list[str]:
    keywords = run_keywords(args)
    on = args.on and [fs.Fuzzy(*pair(text)) for text in args.on]

    def reviewed(run: Run) -> list[str]:
        fs.review(read_result(run, "result"), on=on, title=args.title, **keywords).save(args.out)
        return [f"Wrote {args.out}"]

    steps = [source_step(args, "result", args.result)]
    job = Job(steps, args.overwrite, other_inputs=names_in(args.summary), other_files=[args.out])
    return run_command(args, job, reviewed)
