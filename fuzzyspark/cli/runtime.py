"""The options that every command has, and the way from a command's job to the runner."""

import argparse
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, get_args

from fuzzyspark.cli.fields import add_field, given
from fuzzyspark.errors import FuzzySparkError
from fuzzyspark.io import Destination, Source
from fuzzyspark.io.session import LocalOptions
from fuzzyspark.job import Job, Step
from fuzzyspark.job.decoding import keys_of
from fuzzyspark.job.placement import EngineChoice, Runtime
from fuzzyspark.job.runner import Run, carry_out
from fuzzyspark.settings import WorkSettings

# The steps whose options carry their name, as --reference-sheet and --out-sheet do.
_PREFIXED = ("reference", "out")


def add_runtime_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("engine and messages").add_argument
    add(
        "--engine",
        choices=get_args(EngineChoice),
        default="auto",
        help="auto, the default, matches local files in this process and uses Spark for all else",
    )
    add("--memory", metavar="SIZE", help="as in 8g: the local engine's budget, or the memory of a local Spark")
    add("--jars", metavar="PATH,...", help="jar files or folders for Spark to use instead of fetching from Maven")
    add("--spark-conf", type=_setting, action="append", default=[], metavar="KEY=VALUE", help="a local Spark setting")
    add("--quiet", action="store_true", help="show no progress and no warnings")
    add("--verbose", action="store_true", help="show each step, the work done, Spark's log and stack traces")


def add_work_options(parser: argparse.ArgumentParser) -> None:
    """For a command that works on a store, and has no lookup or grouping to take these from."""
    for name in ("scratch", "shards"):
        add_field(parser, keys_of(WorkSettings)[name])


def work_options(args: argparse.Namespace) -> dict[str, Any]:
    return given(args, keys_of(WorkSettings).values())


def runtime_from(args: argparse.Namespace) -> Runtime:
    WorkSettings(memory=args.memory)  # refuses what is not a size
    options = LocalOptions(args.jars, args.memory, dict(args.spark_conf), args.verbose)
    return Runtime(args.engine, getattr(args, "scratch", None), options)


def run_command(args: argparse.Namespace, job: Job, work: Callable[[Run], list[str]]) -> list[str]:
    """Carry out a job that a command has built. Its errors name options, and not sections."""
    return carry_out(replace(job, blame=_in_options), runtime_from(args), work)


@contextmanager
def options_of(role: str) -> Iterator[None]:
    """An error in the block that advises (--sheet) advises (--reference-sheet) instead."""
    try:
        yield
    except FuzzySparkError as error:
        if role in _PREFIXED:
            names = "|".join(name.replace("_", "-") for name in {*keys_of(Source), *keys_of(Destination)})
            error.args = (re.sub(rf"\(--(?=(no-)?({names})\))", f"(--{role}-", str(error)),)
        raise


@contextmanager
def _in_options(step: Step) -> Iterator[None]:
    with options_of(step.name):
        yield


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError("write it as KEY=VALUE")
    return name, value
