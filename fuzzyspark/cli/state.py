"""`fuzzyspark state changes|decisions STATE`."""

import argparse

import fuzzyspark as fs
from fuzzyspark.cli.endpoints import add_destination_options, destination_from
from fuzzyspark.cli.runtime import run_command
from fuzzyspark.engine import engine_for
from fuzzyspark.job import Job, Step
from fuzzyspark.job.decoding import Sql
from fuzzyspark.job.runner import Run
from fuzzyspark.job.sections import Shape
from fuzzyspark.settings import Frame

SHOWN_ROWS = 50


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="lists", metavar="LIST", required=True)
    for name, purpose in (
        ("changes", "List the merges and splits of a state's groups, the latest first."),
        ("decisions", "List the decisions that a state obeys, the latest first."),
    ):
        command = actions.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        command.add_argument("state", metavar="STATE", help="the path of the group state")
        add_destination_options(command, required=False)
        command.set_defaults(listing=name)


def run(args: argparse.Namespace) -> list[str]:
    outputs = [destination_from(args)] if args.out else []

    def listed(run: Run) -> list[str]:
        import pyarrow as pa

        rows = (fs.group_changes if args.listing == "changes" else fs.group_decisions)(run.spark, args.state)
        latest_first = Shape(order_by=[Sql("run desc"), *(name for name in rows.columns if name != "run")])
        rows = rows if run.spark else pa.Table.from_pandas(rows, preserve_index=False)
        rows = run.plain.shape(Step("select", args.listing, None, latest_first), rows)
        return run.write([(rows, output) for output in outputs]) if outputs else _shown(rows, args.listing)

    return run_command(args, Job([], other_stores=[args.state], other_destinations=outputs), listed)


def _shown(rows: Frame, what: str) -> list[str]:
    first = engine_for(rows).collect(rows, what, limit=SHOWN_ROWS + 1)
    if not len(first):
        return [f"The state has no {what}"]
    more = [f"There are more {what}; --out FILE writes them all"] if len(first) > SHOWN_ROWS else []
    return [first[:SHOWN_ROWS].to_pandas().to_string(index=False), *more]
