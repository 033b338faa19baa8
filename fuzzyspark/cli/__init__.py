"""The `fuzzyspark` command.

Each command is a module of this package, named in COMMANDS (with _ for -), that has two functions:
`configure(parser)` adds its arguments, and `run(args)` builds a job, carries it out and returns the lines to print. It
raises FuzzySparkError on bad input. Nothing here imports Spark or the numeric libraries, so that `--help` is quick.
"""

import argparse
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from importlib import import_module
from io import TextIOWrapper
from typing import NoReturn

from fuzzyspark import io
from fuzzyspark.cli.process import tune_process
from fuzzyspark.cli.progress import showing_progress
from fuzzyspark.cli.runtime import add_runtime_options
from fuzzyspark.errors import FuzzySparkError, suggestion

COMMANDS = {
    "lookup": "find each input row's best matches in a reference",
    "group": "group the rows that are one thing, and choose a canonical row for each group",
    "index": "store a reference as an index on Delta, and keep it current",
    "state": "list the merges, splits and decisions of stored groups",
    "purge": "erase deleted rows from the files of an index or a group state",
    "review": "write a page for checking a result by eye and correcting it",
    "explain": "say why two rows were matched or were not",
    "evaluate": "measure a result's precision, recall and F1 against your labels",
    "compare": "say how two results differ, such as an SSIS package's and ours, and which is right",
    "run": "run a job file",
    "import-dtsx": "turn an SSIS package into job files",
}


def main(argv: Sequence[str] | None = None) -> None:
    """Run one command. Success returns, because Databricks fails a task on any exit, even with status 0."""
    tune_process()
    args = _parse(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name in the summary must not fail a finished run
    try:
        with io.ending_cleanly(), io.one_line_disk_errors(), showing_progress(quiet=args.quiet, verbose=args.verbose):
            lines = args.run(args)
    except FuzzySparkError as error:
        sys.exit(f"fuzzyspark: {' '.join(str(error).splitlines())}")
    except OSError as error:
        if args.verbose:
            raise
        sys.exit(f"fuzzyspark: {' '.join(str(error).splitlines())} (--verbose shows the trace)")
    except MemoryError:
        sys.exit("fuzzyspark: the memory ran out; give a lower --memory, so that more goes to disk, or more --shards")
    except KeyboardInterrupt as stop:
        sys.exit(128 + (signal.SIGTERM if isinstance(stop, io.Terminated) else signal.SIGINT))  # as a shell reports it
    try:
        print("\n".join(lines), flush=True)
    except BrokenPipeError:  # its reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would flush again at the end


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}{'' if message.endswith('?') else '; see --help'}\n")


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="fuzzyspark", description="Fuzzy lookup and fuzzy grouping, on one machine or on Spark.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        if name in argv:  # the others' options would only slow the start
            module = import_module(f"fuzzyspark.cli.{name.replace('-', '_')}")
            command.set_defaults(run=module.run)
            module.configure(command)
    for inner in _innermost(parser):
        add_runtime_options(inner)
        inner.set_defaults(known_options=[name for action in inner._actions for name in action.option_strings])
    args, unknown = parser.parse_known_args(argv)
    if unknown:
        word = unknown[0].partition("=")[0]  # the value could be a password
        if not word.startswith("-"):
            parser.error("too many arguments; repeat an option for each of its values, as in --on name --on city")
        parser.error(f"{word} is not an option here; {suggestion(word, args.known_options)}")
    return args


def _innermost(parser: argparse.ArgumentParser) -> Iterator[argparse.ArgumentParser]:
    """The parsers that have no commands of their own."""
    choices = [action.choices for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
    if not choices:
        yield parser
    for commands in choices:
        for command in commands.values():
            yield from _innermost(command)
