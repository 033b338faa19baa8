"""What `lookup` and `group` share: their common options, and the way from arguments to written rows."""

from __future__ import annotations

import argparse
import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import fuzzyspark as fs
from fuzzyspark import io
from fuzzyspark.cli.column_options import full_pair
from fuzzyspark.cli.options import destination_from, options_of, plain_source
from fuzzyspark.columns import check_fraction
from fuzzyspark.errors import ConfigError
from fuzzyspark.io.session import spark_for

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

log = logging.getLogger("fuzzyspark")


@dataclass(frozen=True)
class Input:
    """A source, the columns that it must have, and the prefix of its options."""

    source: io.Source
    wanted: Sequence[str | None] = ()
    role: str = ""

    @property
    def columns(self) -> list[str]:
        return [name for name in self.wanted if name is not None]


def add_matching_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Returns the group of matching options, for the command to add its own to."""
    parser.set_defaults(match=run_match)  # `explain` puts its own ending here
    group = parser.add_argument_group("matching")
    add = group.add_argument
    add("--threshold", default="auto", metavar="X", help="the lowest similarity of a match, 0 to 1 (default: auto)")
    add("--exhaustive", action="store_true", help="compare every pair of rows; slow on large tables")
    add("--key", metavar="COLUMN", help="the input's own id column")
    add_word_options(group)
    add("--decisions", metavar="FILE", help="a table of left, right and decision (same or different) to obey")
    add("--model", metavar="FILE.json", help="use a saved model instead of fitting one")

    add = parser.add_argument_group("results").add_argument
    add("--rename", action="append", default=[], metavar="NAME=NEW", help="rename an added column, such as _Similarity")
    add("--drop", action="append", default=[], metavar="NAME", help="leave an added column out")
    add("--save-model", metavar="FILE.json", help="save the fitted model")
    add("--summary", metavar="FILE.json", help="save the closing summary as JSON")
    add("--report", metavar="PAGE.html", help="write a page for reviewing the result")
    add("--check-recall", action="store_true", help="measure on a sample what an exhaustive search would add")

    add_scale_options(parser)
    return group


def add_word_options(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--token-delimiters", metavar="CHARS", help="the characters that part words")
    add("--synonym", action="append", default=[], metavar="WORD=MEANING", help="read one word as another")
    add("--synonyms", metavar="FILE", help="a table of two columns, word and meaning, under a header")


def add_scale_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("large tables").add_argument
    add("--scratch", metavar="PATH", help="keep intermediate rows here, where they survive a lost executor")
    add("--shards", type=positive, metavar="N", help="the number of index shards (default: from the data)")


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1")
    return int(text)


def fraction(option: str, text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        raise ConfigError(f"{option} is {text!r}; use a number from 0 to 1, such as 0.8") from None
    check_fraction(option, value)
    return value


def run_match(
    args: argparse.Namespace,
    inputs: Mapping[str, Input],
    call: Callable[..., DataFrame],
    *,
    stores: Sequence[str] = (),
) -> None:
    """Check, read, match, write and sum up.

    `call` gets the common options and each input's frame as keywords. `stores` are an index's or a state's paths.
    """
    destination = destination_from(args)
    kept = [io.Source(path=path) for path in (*stores, args.model) if path]
    io.check_side_files(
        [path for path in (args.save_model, args.summary, args.report) if path],
        [*(each.source for each in {**inputs, **_side_inputs(args)}.values()), *kept, destination],
        overwrite=args.overwrite or args.append,
    )
    for other in kept:
        io.check_apart(other, destination)
    with matched(args, inputs, call, [destination], delta=bool(stores)) as result:
        log.info("Writing %s", destination)
        lines = [str(fs.summary(result)), *map(str, io.write([(result, destination)])), *_save_extras(args, result)]
    print("\n".join(lines))


@contextmanager
def matched(
    args: argparse.Namespace,
    inputs: Mapping[str, Input],
    call: Callable[..., DataFrame],
    destinations: Sequence[io.Destination] = (),
    *,
    delta: bool = False,
) -> Iterator[DataFrame]:
    """Check, read and match. The result and its session last for the block."""
    keywords = _keywords(args)
    inputs = {**inputs, **_side_inputs(args)}
    sources = [each.source for each in inputs.values()]
    io.check(sources, destinations)
    for each in inputs.values():
        with options_of(each.role):
            io.check_columns(each.source, each.columns)

    with spark_for([*sources, *destinations], delta=delta) as spark:
        result = call(**keywords | read_inputs(spark, inputs))
        try:
            yield result
        finally:
            fs.release(result)


def read_inputs(spark: SparkSession, inputs: Mapping[str, Input]) -> dict[str, DataFrame]:
    frames = {}
    for name, each in inputs.items():
        log.info("Reading %s", each.source)
        with options_of(each.role):
            frames[name] = io.read(spark, each.source, each.columns)
    return frames


def word_keywords(args: argparse.Namespace) -> dict[str, Any]:
    if args.synonym and args.synonyms:
        raise ConfigError("--synonym and --synonyms are both given; put all the words in the file")
    synonyms = dict(full_pair("--synonym", text) for text in args.synonym)
    return {"delimiters": args.token_delimiters, "synonyms": synonyms or None}


def _keywords(args: argparse.Namespace) -> dict[str, Any]:
    if args.model and not os.path.isfile(args.model):
        raise ConfigError(f"the model {args.model} does not exist; check the path")
    names = dict(full_pair("--rename", text) for text in args.rename) | dict.fromkeys(args.drop)
    keywords = {
        "threshold": "auto" if args.threshold == "auto" else fraction("--threshold", args.threshold),
        "names": names or None,
        **word_keywords(args),
        **{name: getattr(args, name) for name in ("exhaustive", "key", "model", "scratch", "shards", "check_recall")},
    }
    return {name: value for name, value in keywords.items() if value is not None}


def _side_inputs(args: argparse.Namespace) -> dict[str, Input]:
    wanted = {"synonyms": (), "decisions": ("left", "right", "decision")}
    return {name: Input(plain_source(getattr(args, name)), wanted[name]) for name in wanted if getattr(args, name)}


def _save_extras(args: argparse.Namespace, result: DataFrame) -> list[str]:
    summary, lines = fs.summary(result), []
    if args.summary:
        io.write_text(args.summary, summary.to_json())
        lines.append(f"Wrote {args.summary}")
    if args.save_model and summary.model is not None:
        with io.whole_file(args.save_model) as draft:
            summary.model.save(draft)
        lines.append(f"Wrote {args.save_model}")
    elif args.save_model:
        lines.append(f"No model was fitted, so {args.save_model} was not written")
    if args.report:
        fs.review(result).save(args.report)
        lines.append(f"Wrote {args.report}")
    return lines
