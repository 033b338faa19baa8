"""The arguments that name sources and destinations. Each field of `io.Source` and `io.Destination` is an option."""

import argparse
from collections.abc import Sequence
from typing import Any

from fuzzyspark.cli.fields import add_field, given
from fuzzyspark.cli.runtime import options_of
from fuzzyspark.io import Destination, Source
from fuzzyspark.job import Step
from fuzzyspark.job.decoding import Key, keys_of

PLACE = "a file or folder, table:NAME for a catalog table, or a JDBC URL"
# The place is an argument by itself, and the others have shorter options.
_WRITTEN_OTHERWISE = ("path", "url", "mode", "keys", "escape_formulas")
_SHOWN: dict[str, dict[str, Any]] = {
    "delimiter": {"type": lambda text: "\t" if text in ("tab", r"\t") else text, "metavar": "CHAR|tab"},
    "password_env": {"metavar": "VARIABLE"},
    "query": {"metavar": "SQL"},
}


def add_source_options(parser: argparse.ArgumentParser, role: str = "") -> None:
    """How to read a source: --sheet and so on or, for the role "reference", --reference-sheet."""
    twins = f"each option for reading the input has a twin, such as --{role}-sheet and --{role}-table"
    group = parser.add_argument_group(f"reading the {role or 'input'}", twins if role else None)
    for key in _options(Source):
        shown = _SHOWN.get(key.name, {})
        add_field(group, key, role, **shown | ({"help": argparse.SUPPRESS} if role else {}))


def source_step(args: argparse.Namespace, name: str, place: str, role: str = "", wanted: Sequence[str] = ()) -> Step:
    with options_of(role):
        return Step("source", name, Source(**_place(place) | given(args, _options(Source), role)), wanted=wanted)


def side_source_step(name: str, place: str, wanted: Sequence[str] = ()) -> Step:
    """A small input, such as a table of decisions, which has no options of its own."""
    return Step("source", name, Source(**_place(place)), wanted=wanted)


def add_destination_options(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    group = parser.add_argument_group("writing the output")
    group.add_argument("--out", required=required, metavar="OUT", help=f"{PLACE}; .csv, .xlsx or .parquet is one file")
    modes = group.add_mutually_exclusive_group()
    modes.add_argument("--overwrite", action="store_true", help="replace outputs that exist")
    modes.add_argument("--append", action="store_true", help="add the rows to those that are there")
    modes.add_argument(
        "--merge", action="append", metavar="COLUMN", help="insert and update rows by this key; repeat for several"
    )
    group.add_argument("--keep-formulas", action="store_true", help="do not put ' before =, +, - and @ in a CSV file")
    for key in _options(Destination):
        add_field(group, key, "out", **_SHOWN.get(key.name, {}))


def destination_from(args: argparse.Namespace) -> Destination:
    mode = "overwrite" if args.overwrite else "append" if args.append else "merge" if args.merge else "error"
    with options_of("out"):
        options: dict[str, Any] = _place(args.out) | given(args, _options(Destination), "out")
        options |= {"mode": mode, "keys": args.merge}
        return Destination(**options, escape_formulas=not args.keep_formulas)


def _options(endpoint: type) -> list[Key]:
    return [key for key in keys_of(endpoint).values() if key.name not in _WRITTEN_OTHERWISE]


def _place(text: str) -> dict[str, Any]:
    if text.startswith("table:"):
        return {"table": text.removeprefix("table:")}
    return {"url" if text.startswith("jdbc:") else "path": text}
