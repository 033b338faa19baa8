"""`fuzzyspark review RESULT --out report.html`."""

import argparse

import fuzzyspark as fs
from fuzzyspark import io
from fuzzyspark.cli.column_options import pair
from fuzzyspark.cli.options import add_source_options, source_from
from fuzzyspark.cli.results import add_result_options, read_result, run_keywords
from fuzzyspark.io.session import spark_for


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


def run(args: argparse.Namespace) -> None:
    source = source_from(args, args.result)
    keywords = run_keywords(args)
    on = args.on and [fs.Fuzzy(*pair(text)) for text in args.on]
    inputs = [source, *([io.Source(path=args.summary)] if args.summary else [])]
    io.check(inputs, [])
    io.check_side_files([args.out], inputs, overwrite=args.overwrite)
    with spark_for([source]) as spark:
        fs.review(read_result(spark, source), on=on, title=args.title, **keywords).save(args.out)
    print(f"Wrote {args.out}")
