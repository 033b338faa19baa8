"""`fuzzyspark index build|refresh|info`."""

import argparse
import json
from typing import Any

import fuzzyspark as fs
from fuzzyspark.cli.column_options import add_column_options, columns_from
from fuzzyspark.cli.endpoints import PLACE, add_source_options, side_source_step, source_step
from fuzzyspark.cli.matching import add_option, options_and_tables
from fuzzyspark.cli.runtime import add_work_options, run_command, work_options
from fuzzyspark.job import Job
from fuzzyspark.job.decoding import keys_of
from fuzzyspark.job.runner import Run
from fuzzyspark.job.sections import names_in
from fuzzyspark.settings import MatchSettings

_ROWS = "rows"
_BUILDING = [keys_of(MatchSettings)[name] for name in ("key", "delimiters", "synonyms", "model")]


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    def action(name: str, purpose: str, act: object) -> argparse.ArgumentParser:
        command = actions.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        command.set_defaults(act=act)
        return command

    build = action("build", "Store every row and column of a reference, ready for lookup --index.", _build)
    build.add_argument("reference", metavar="REFERENCE", help=f"the rows to store: {PLACE}")
    build.add_argument("--out", required=True, metavar="PATH", help="the folder or URI of the index")
    for key in _BUILDING:
        add_option(build, key)
    build.add_argument("--train", metavar="FILE", help="typical input rows to fit the lookups' model on")
    build.add_argument("--overwrite", action="store_true", help="replace an index that has other settings")
    add_column_options(build, paired=True)

    refresh = action("refresh", "Apply the reference's inserts, updates and deletes.", _refresh)
    refresh.add_argument("index", metavar="INDEX", help="the path of the index")
    refresh.add_argument("reference", metavar="REFERENCE", nargs="?", help="the rows now; not needed for a Delta table")
    refresh.add_argument("--allow-empty", action="store_true", help="let a reference with no rows empty the index")
    for command in (build, refresh):
        add_source_options(command)
        add_work_options(command)

    info = action("info", "Print an index's settings and size, and whether it is stale, as JSON.", _info)
    info.add_argument("index", metavar="INDEX", help="the path of the index")


def run(args: argparse.Namespace) -> list[str]:
    return args.act(args)


def _build(args: argparse.Namespace) -> list[str]:
    on = columns_from(args)
    options, tables = options_and_tables(args, _BUILDING)
    wanted = names_in(*(column.reference_columns for column in on), options.get("key"))
    reference = source_step(args, _ROWS, args.reference, wanted=wanted)
    if args.train:
        tables.append(side_source_step("train", args.train, names_in(*(column.input_columns for column in on))))

    def built(run: Run) -> list[str]:
        frames = {step.name: run.source(step.name) for step in tables}
        keywords = options | work_options(args) | frames | _followed(run)
        index = fs.Index.build(run.source(_ROWS), on, args.out, overwrite=args.overwrite, **keywords)
        return [f"Indexed {index.info()['rows']:,} rows at {args.out}, on {run.engine}"]

    return run_command(args, Job([reference, *tables], other_stores=[args.out]), built)


def _followed(run: Run) -> dict[str, Any]:
    """An Arrow table does not tell which Delta table it was read from, as a Spark frame does."""
    source = run.job.source(_ROWS).settings
    return {"follow": source.local} if run.spark is None and source.kind == "delta" else {}


def _refresh(args: argparse.Namespace) -> list[str]:
    def refreshed(run: Run) -> list[str]:
        index = fs.Index.open(run.spark, args.index)
        # The stored columns find the header under a title, as they did for the build.
        wanted = names_in(*(column.reference_columns for column in index.on), index.key)
        rows = run.source(_ROWS, wanted) if args.reference else None
        done = index.refresh(rows, allow_empty=args.allow_empty, **work_options(args))
        return [f"Refreshed {args.index} on {run.engine}: {done}"]

    steps = [source_step(args, _ROWS, args.reference)] if args.reference else []
    return run_command(args, Job(steps, other_stores=[args.index]), refreshed)


def _info(args: argparse.Namespace) -> list[str]:
    def described(run: Run) -> list[str]:
        return [json.dumps(fs.Index.open(run.spark, args.index).info(), indent=2, ensure_ascii=False)]

    return run_command(args, Job([], other_stores=[args.index]), described)
