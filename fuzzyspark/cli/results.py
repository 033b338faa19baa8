"""What `review` and `evaluate` share: reading a result that was written earlier, and the summary of its run."""

import argparse
from pathlib import Path
from typing import Any

import fuzzyspark as fs
from fuzzyspark import io
from fuzzyspark.cli.endpoints import PLACE
from fuzzyspark.cli.fields import Options, add_field, given
from fuzzyspark.errors import ConfigError
from fuzzyspark.job.decoding import keys_of
from fuzzyspark.job.runner import Run
from fuzzyspark.settings import Frame, LookupSettings, key_column

_OF_THE_RUN = [keys_of(LookupSettings)[name] for name in ("key", "reference_key", "prefix")]


def add_result_options(parser: argparse.ArgumentParser) -> Options:
    """Returns the group of options about the run, for the command to add its own to."""
    parser.add_argument("result", metavar="RESULT", help=f"the output of a lookup or a grouping: {PLACE}")
    group = parser.add_argument_group("the run that made it", "--summary makes the others unnecessary")
    group.add_argument("--summary", metavar="FILE.json", help="the file that the run's own --summary wrote")
    for key in _OF_THE_RUN:
        add_field(group, key)
    return group


def run_keywords(args: argparse.Namespace) -> dict[str, Any]:
    keys = {name: key_column(value) for name, value in given(args, _OF_THE_RUN).items() if name != "prefix"}
    return {**given(args, _OF_THE_RUN), **keys, "summary": _read_summary(args.summary) if args.summary else None}


def read_result(run: Run, name: str) -> Frame:
    """Writing a CSV file put an apostrophe before what a spreadsheet would run. Left on a key, it would name no row."""
    rows = run.source(name)
    return io.without_formula_guard(rows) if run.job.source(name).settings.kind in ("csv", "tsv") else rows


def _read_summary(path: str) -> "fs.Summary":
    try:
        return fs.Summary.from_json(Path(path).expanduser().read_text(encoding="utf-8"))
    except OSError as error:
        raise ConfigError(f"cannot read the summary {path} ({error.strerror}); check the path") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ConfigError(f"{path} is not a run's summary; write one with the --summary of lookup or group") from None
