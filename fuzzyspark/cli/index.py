"""`fuzzyspark index build|refresh|info`."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

import fuzzyspark as fs
from fuzzyspark import io
from fuzzyspark.cli.column_options import add_column_options, columns_from
from fuzzyspark.cli.matching import Input, add_scale_options, add_word_options, read_inputs, word_keywords
from fuzzyspark.cli.options import PLACE, add_source_options, plain_source, source_from
from fuzzyspark.io.session import spark_for

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    def action(name: str, purpose: str, act: object) -> argparse.ArgumentParser:
        command = actions.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        command.set_defaults(act=act)
        return command

    build = action("build", "Store every row and column of a reference, ready for lookup --index.", _build)
    build.add_argument("reference", metavar="REFERENCE", help=f"the rows to store: {PLACE}")
    build.add_argument("--out", required=True, metavar="PATH", help="the folder or URI of the index")
    build.add_argument("--key", metavar="COLUMN", help="the reference's own id column")
    build.add_argument("--model", metavar="FILE.json", help="a saved model for lookups to use")
    build.add_argument("--train", metavar="FILE", help="or typical input rows to fit that model on")
    build.add_argument("--overwrite", action="store_true", help="replace an index that has other settings")
    add_column_options(build, paired=True)
    add_word_options(build.add_argument_group("words"))

    refresh = action("refresh", "Apply the reference's inserts, updates and deletes.", _refresh)
    refresh.add_argument("index", metavar="INDEX", help="the path of the index")
    refresh.add_argument("reference", metavar="REFERENCE", nargs="?", help="the rows now; not needed for a Delta table")
    for command in (build, refresh):
        add_source_options(command)
        add_scale_options(command)

    info = action("info", "Print an index's settings and size, and whether it is stale, as JSON.", _info)
    info.add_argument("index", metavar="INDEX", help="the path of the index")


def run(args: argparse.Namespace) -> None:
    args.act(args)


def _build(args: argparse.Namespace) -> None:
    on, keywords = columns_from(args), word_keywords(args)
    wanted = [*(column.reference_column for column in on), args.key]
    inputs = {"reference": Input(source_from(args, args.reference), wanted)}
    if args.synonyms:
        inputs["synonyms"] = Input(plain_source(args.synonyms))
    if args.train:
        inputs["train"] = Input(plain_source(args.train), [column.column for column in on])
    keywords |= {name: getattr(args, name) for name in ("key", "model", "overwrite", "scratch", "shards")}
    with _session(inputs, args.out) as spark:
        keywords |= read_inputs(spark, inputs)
        index = fs.Index.build(on=on, path=args.out, **keywords)
    print(f"Indexed {index.snapshot.manifest.rows:,} rows at {args.out}")


def _refresh(args: argparse.Namespace) -> None:
    source = args.reference and source_from(args, args.reference)
    with _session({"reference": Input(source)} if source else {}, args.index) as spark:
        index = fs.Index.open(spark, args.index)
        # The stored columns find the header under a title, as they did for the build.
        wanted = [*(column.reference_column for column in index.on), index.key]
        frames = read_inputs(spark, {"reference": Input(source, wanted)} if source else {})
        print(f"Refreshed {args.index}: {index.refresh(**frames, scratch=args.scratch, shards=args.shards)}")


def _info(args: argparse.Namespace) -> None:
    with spark_for(delta=True) as spark:
        print(json.dumps(fs.Index.open(spark, args.index).info(), indent=2, ensure_ascii=False))


@contextmanager
def _session(inputs: Mapping[str, Input], index: str) -> Iterator[SparkSession]:
    sources = [each.source for each in inputs.values()]
    io.check(sources, [])
    for each in inputs.values():
        io.check_apart(each.source, io.Destination(path=index, format="delta"))
        if each.columns:
            io.check_columns(each.source, each.columns)
    with spark_for(sources, delta=True) as spark:
        yield spark
