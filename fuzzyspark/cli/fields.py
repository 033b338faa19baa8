"""Command-line options from the fields of a dataclass. The field's type says how its option is written."""

import argparse
from collections.abc import Iterable
from typing import Any, Literal, get_args, get_origin

import msgspec

from fuzzyspark.errors import ConfigError, suggestion
from fuzzyspark.job.decoding import Key, convert

Options = argparse.ArgumentParser | argparse._ArgumentGroup
_METAVARS = {int: "N", float: "X", list: "A,B,..."}
# Options whose name is not their field's.
_SPELLINGS = {"delimiters": "token-delimiters"}


def option_name(key: Key, prefix: str = "") -> str:
    """A switch that is on by default is turned off by its option, as in --no-quoted."""
    name = _SPELLINGS.get(key.name, key.name.replace("_", "-"))
    return f"--{prefix + '-' if prefix else ''}{'no-' if key.field.default is True else ''}{name}"


def add_field(options: Options, key: Key, prefix: str = "", **shown: Any) -> None:
    """The option of a field. Its value stays text, or None if it is not given, until `given` decodes it."""
    declared, default = key.field.metadata, shown.pop("default", key.field.default)
    choices = _choices(key)
    purpose = shown.pop("help", None) or declared.get("help") or ""
    if purpose != argparse.SUPPRESS:
        purpose = purpose.replace("%", "%%") + (f": {', '.join(choices)}" if choices else "")
        if "(default" not in purpose and (default is True or type(default) in (str, int, float)):
            purpose += f" (default: {'yes' if default is True else default})"
    how: dict[str, Any]
    if key.types == [bool] and default is None:
        how = {"action": argparse.BooleanOptionalAction}
    elif key.types == [bool]:
        how = {"action": "store_const", "const": not default}
    else:
        metavar = "FILE" if declared.get("table") is not None else declared.get("metavar")
        kind = get_origin(key.types[0]) or key.types[0]
        how = {"metavar": metavar or _METAVARS.get(kind, "WHICH" if choices else "TEXT")}
        if _is_repeated(key):
            how["action"] = "append"
    options.add_argument(option_name(key, prefix), dest=_dest(key, prefix), default=None, help=purpose, **how | shown)


def given(args: argparse.Namespace, keys: Iterable[Key], prefix: str = "") -> dict[str, Any]:
    """The values of those of the fields' options that were given, by field."""
    written = [(key, getattr(args, _dest(key, prefix), None)) for key in keys]
    return {key.field.name: decode(option_name(key, prefix), key, text) for key, text in written if text is not None}


def decode(option: str, key: Key, written: Any) -> Any:
    if _is_repeated(key) and isinstance(written, list):
        written = written[0] if len(written) == 1 else written
    elif get_origin(key.types[0]) in (list, tuple):
        written = written.split(",")
    check = key.field.metadata.get("check") or (lambda option, value: None)
    try:
        value = convert(key, written, from_text=True)
    except msgspec.ValidationError:
        check(option, written)  # it has the best words for the remedy
        remedy = suggestion(written, _choices(key)) if _choices(key) else key.remedy
        raise ConfigError(f"{option} is {written!r}; {remedy}") from None
    check(option, value)
    return value


def _choices(key: Key) -> list[str]:
    literal = all(get_origin(each) is Literal for each in key.types)
    return [choice for each in key.types for choice in get_args(each)] if literal else []


def _is_repeated(key: Key) -> bool:
    """A field that takes one name or several gets its option once for each."""
    return key.types == [str, list[str]]


def _dest(key: Key, prefix: str) -> str:
    return f"{prefix}.{key.name}" if prefix else key.name
