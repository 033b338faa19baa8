"""The arguments that name the columns to match on and say how each is compared."""

import argparse
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, get_args

from fuzzyspark.cli.fields import decode, option_name
from fuzzyspark.columns import Compared, Exact, Fuzzy, Kind, parse_on
from fuzzyspark.errors import ConfigError, suggestion
from fuzzyspark.job.decoding import keys_of

_IGNORE = "ignore_"
_DIFFERENCES = [name.removeprefix(_IGNORE) for name in keys_of(Fuzzy) if name.startswith(_IGNORE)]
# Every other field of `Fuzzy` is an option by its own name, which takes COLUMN=VALUE or, for a switch, COLUMN.
_SETTINGS = [key for key in keys_of(Fuzzy).values() if not re.fullmatch(f"column|reference|{_IGNORE}.*", key.name)]
_SHOWN = {
    "parts": ("A,B", "the value is these columns joined by spaces, and COLUMN only names it"),
    "reference_parts": ("A,B", "the same for the reference's value"),
    "kind": ("KIND", f"what the values are: {', '.join(get_args(Kind))}"),
    "weight": ("X", "multiply the column's part in the score"),
    "min_similarity": ("X", "the lowest score that the column itself may have"),
    "must_agree": ("", "rows that both have a value here must have the same one"),
    "numerals": ("WHICH", "leading, trailing or both: rows that differ in that number never match"),
    "contains": ("", "extra words on one side cost almost nothing"),
}


def add_column_options(parser: argparse.ArgumentParser, *, paired: bool = False) -> None:
    """With `paired`, a column may name its counterpart in a reference."""
    group = parser.add_argument_group("columns to match on", "repeat an option for each column")
    column = "COLUMN[=REFERENCE_COLUMN]" if paired else "COLUMN"

    def add(name: str, metavar: str, purpose: str, **more: Any) -> None:
        group.add_argument(name, action="append", default=[], metavar=metavar, help=purpose, **more)

    def named(kind: type[Compared]) -> Any:
        return lambda text: kind(*pair(text)) if paired else kind(text)

    add("--on", column, "compare this column by similarity", dest="on", type=named(Fuzzy))
    add("--exact", column, "rows must be equal in this column", dest="on", type=named(Exact))
    for key in _SETTINGS:
        if paired or not key.name.startswith("reference"):
            value, purpose = _SHOWN.get(key.name, ("VALUE", key.field.metadata.get("help", "")))
            add(option_name(key), "COLUMN" if key.hint is bool else f"COLUMN={value}", purpose)
    add("--distinguish", "COLUMN=A,B", f"differences that count: {', '.join(_DIFFERENCES)}")
    add("--ignore", "COLUMN=A,B", "differences that do not (default: all, except symbols with --exact)")


def pair(text: str) -> tuple[str, str | None]:
    r"""The two sides of A=B, with None for a missing second. \= is an equals sign inside a name."""
    first, *second = (side.replace(r"\=", "=") for side in re.split(r"(?<!\\)=", text, maxsplit=1))
    return first, second[0] if second else None


def full_pair(option: str, text: str) -> tuple[str, str]:
    first, second = pair(text)
    if not second:
        raise ConfigError(f"{option} {text} needs a value after =; see --help")
    return first, second


def columns_from(args: argparse.Namespace) -> tuple[Compared, ...]:
    if not args.on:
        raise ConfigError("no columns to match on; name them, as in --on name --on city")
    columns = {column.column: column for column in parse_on(args.on)}
    for option, name, changes in _settings(args):
        if name not in columns:
            raise ConfigError(f"{option} names {name!r}, which is not matched on; {suggestion(name, columns)}")
        if not all(hasattr(columns[name], key) for key in changes):
            raise ConfigError(f"{option} does not apply to the exact column {name!r}; match it with --on instead")
        columns[name] = replace(columns[name], **changes)
    return tuple(columns.values())


def _settings(args: argparse.Namespace) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each given option, with its column and the fields that it sets."""
    for key in _SETTINGS:
        option = option_name(key)
        for text in getattr(args, key.name, ()):
            name, value = (text, "true") if key.hint is bool else full_pair(option, text)
            yield option, name, {key.name: decode(option, key, value)}
    for option, texts, ignored in (("--distinguish", args.distinguish, False), ("--ignore", args.ignore, True)):
        for text in texts:
            name, words = full_pair(option, text)
            if unknown := [word for word in words.split(",") if word not in _DIFFERENCES]:
                raise ConfigError(f"{option} has {unknown[0]!r}; {suggestion(unknown[0], _DIFFERENCES)}")
            yield option, name, {_IGNORE + word: ignored for word in words.split(",")}
