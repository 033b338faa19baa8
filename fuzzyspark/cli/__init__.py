"""The `fuzzyspark` command.

Each command is a module of this package, named in COMMANDS (with _ for -), that has two functions:
`configure(parser)` adds its arguments, and `run(args)` does the work and raises FuzzySparkError on bad input.
`options.py` has the arguments that commands share. Modules import Spark and the numeric libraries inside `run`,
so that `--help` is quick.
"""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper
from typing import NoReturn

from fuzzyspark.cli.progress import showing_progress
from fuzzyspark.errors import FuzzySparkError, suggestion

COMMANDS = {
    "lookup": "find each input row's best matches in a reference",
    "group": "group the rows that are one thing, and choose a canonical row for each group",
    "index": "Store a reference as an index on Delta, and keep it current.",
    "review": "write a page for checking a result by eye and correcting it",
    "explain": "say why two rows were matched or were not",
    "evaluate": "measure a result's precision, recall and F1 against your labels",
    "run": "run a job file",
    "import-dtsx": "turn an SSIS package into job files",
}


def main(argv: Sequence[str] | None = None) -> None:
    """Run one command. Success returns, because Databricks fails a task on any exit, even with status 0."""
    args = _parse(argv)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name in the summary must not fail a finished run
    try:
        with showing_progress(quiet=args.quiet, verbose=args.verbose):
            args.run(args)
    except FuzzySparkError as error:
        sys.exit(f"fuzzyspark: {' '.join(str(error).splitlines())}")
    except KeyboardInterrupt:
        sys.exit(130)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}{'' if message.endswith('?') else '; see --help'}\n")


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(prog="fuzzyspark", description="Fuzzy lookup and fuzzy grouping on Spark.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        module = import_module(f"fuzzyspark.cli.{name.replace('-', '_')}")
        command = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        command.set_defaults(run=module.run)
        module.configure(command)
        _add_spark_options(command)
    args, unknown = parser.parse_known_args(argv)
    if unknown:
        word = unknown[0].partition("=")[0]  # the value could be a password
        if not word.startswith("-"):
            parser.error("too many arguments; repeat an option for each of its values, as in --on name --on city")
        parser.error(f"{word} is not an option here; {suggestion(word, args.known_options)}")
    return args


def _add_spark_options(parser: argparse.ArgumentParser) -> None:
    """Adds them to the parser or, if it has commands of its own, to each of those."""
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                _add_spark_options(command)
            return
    group = parser.add_argument_group("Spark and messages")
    group.add_argument("--jars", metavar="PATH,...", help="jar files or folders to use instead of fetching from Maven")
    group.add_argument("--memory", metavar="SIZE", help="the local Spark's memory, as in 8g (default: half of all)")
    group.add_argument(
        "--spark-conf", type=_setting, action="append", default=[], metavar="KEY=VALUE", help="a local Spark setting"
    )
    group.add_argument("--quiet", action="store_true", help="show no progress and no warnings")
    group.add_argument("--verbose", action="store_true", help="show each step, Spark's log and stack traces")
    parser.set_defaults(known_options=[name for action in parser._actions for name in action.option_strings])


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError("write it as KEY=VALUE")
    return name, value
