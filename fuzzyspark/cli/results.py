"""What `review` and `evaluate` share: reading a result that was written earlier, and the summary of its run."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

import fuzzyspark as fs
from fuzzyspark import io
from fuzzyspark.cli.options import PLACE
from fuzzyspark.errors import ConfigError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


def add_result_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Returns the group of options about the run, for the command to add its own to."""
    parser.add_argument("result", metavar="RESULT", help=f"the output of a lookup or a grouping: {PLACE}")
    group = parser.add_argument_group("the run that made it", "--summary makes the others unnecessary")
    add = group.add_argument
    add("--summary", metavar="FILE.json", help="the file that the run's own --summary wrote")
    add("--key", metavar="COLUMN", help="the id column of a lookup's input")
    add("--reference-key", metavar="COLUMN", help="the id column of a lookup's reference")
    add("--prefix", default="Ref_", metavar="TEXT", help="starts a copied column's name (default: Ref_)")
    return group


def run_keywords(args: argparse.Namespace) -> dict[str, Any]:
    keywords = {name: getattr(args, name) for name in ("key", "reference_key", "prefix")}
    return {**keywords, "summary": _read_summary(args.summary) if args.summary else None}


def read_result(spark: SparkSession, source: io.Source) -> DataFrame:
    from pyspark.sql import functions as F

    from fuzzyspark.engine.spark.frames import quoted
    from fuzzyspark.io.csv_writer import FORMULA

    result = io.read(spark, source)
    if source.kind not in ("csv", "tsv"):
        return result
    # Writing put an apostrophe before what a spreadsheet would run. Left on a key, it would name no row.
    guard = f"^'(?={FORMULA.removeprefix('^')})"
    return result.select(*(F.regexp_replace(quoted(name), guard, "").alias(name) for name in result.columns))


def _read_summary(path: str) -> fs.Summary:
    try:
        return fs.Summary.from_json(Path(path).expanduser().read_text(encoding="utf-8"))
    except OSError as error:
        raise ConfigError(f"cannot read the summary {path} ({error.strerror}); check the path") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ConfigError(f"{path} is not a run's summary; write one with the --summary of lookup or group") from None
