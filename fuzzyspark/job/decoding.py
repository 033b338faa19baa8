"""A job file's tables into the dataclasses that declare their keys. msgspec checks and converts each value."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import MISSING, Field, dataclass, fields, is_dataclass
from functools import reduce
from operator import or_
from types import NoneType, UnionType
from typing import Any, Literal, NewType, Union, get_args, get_origin, get_type_hints

import msgspec

from fuzzyspark.columns import Compared, Exact, Fuzzy
from fuzzyspark.errors import ConfigError, suggestion
from fuzzyspark.job.variables import expand, expand_query, expand_sql

Sql = NewType("Sql", str)
Variables = Mapping[str, str]
_WORDS = {
    str: "text in quotes",
    Sql: "Spark SQL in quotes",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list, as in [...]",
    tuple: "a list, as in [...]",
}


@dataclass(frozen=True)
class Key:
    """A field as it is written. The key `from` is the field `from_`."""

    name: str
    field: Field
    hint: Any

    @property
    def types(self) -> list[Any]:
        """The alternatives of its type."""
        alternatives = get_args(self.hint) if get_origin(self.hint) in (Union, UnionType) else (self.hint,)
        return [each for each in alternatives if each is not NoneType]

    @property
    def remedy(self) -> str:
        return f"use {' or '.join(map(_in_words, self.types))}"


def keys_of(cls: Any) -> dict[str, Key]:
    hints = get_type_hints(cls)
    options = [each for each in fields(cls) if each.init and each.compare]  # a run fills in the others
    keys = [Key(each.name.rstrip("_"), each, each.metadata.get("written") or hints[each.name]) for each in options]
    return {key.name: key for key in keys}


def check_keys(table: Mapping[str, object], known: Collection[str]) -> None:
    for name in table:
        if name == "password":
            raise ConfigError("a job file holds no password; name its environment variable with password_env")
        if name not in known:
            raise ConfigError(f"{name!r} is not a key here; {suggestion(name, known)}")


def decode_table(cls: Any, table: Mapping[str, Any], variables: Variables) -> Any:
    if cls is Compared:  # `exact` chooses the class
        check_keys(table, [*keys_of(Fuzzy), "exact"])
        table = dict(table)
        cls = Exact if decode_table(_Exactness, {"exact": table.pop("exact", False)}, variables).exact else Fuzzy
    keys = keys_of(cls)
    check_keys(table, keys)
    for name, key in keys.items():
        if name not in table and key.field.default is MISSING and key.field.default_factory is MISSING:
            raise ConfigError(f"the key {name!r} is missing; add it")
    return cls(**{keys[name].field.name: _decode(keys[name], value, variables) for name, value in table.items()})


@dataclass(frozen=True)
class _Exactness:
    exact: bool


def _decode(key: Key, written: Any, variables: Variables) -> Any:
    if isinstance(written, dict) and is_dataclass(key.types[0]):
        return decode_table(key.types[0], written, variables)
    inner = list(_types_within(key.hint))
    fill = expand_sql if Sql in inner else expand_query if key.name == "query" else expand
    filled = _each_entry(written, str, lambda text: fill(text, variables))
    if isinstance(filled, dict):
        filled = {expand(name, variables): value for name, value in filled.items()}
    try:
        value = convert(key, filled, from_text=filled != written)  # a variable gives text
    except msgspec.ValidationError as error:
        raise ConfigError(_mistake(key, written, str(error))) from None
    if entry := next(filter(is_dataclass, inner), None):
        return _each_entry(value, dict, lambda table: decode_table(entry, table, variables))
    return value


def convert(key: Key, value: Any, *, from_text: bool) -> Any:
    """The value as the key's type, or msgspec's ValidationError. With `from_text`, text may be a number or a switch."""
    if from_text and isinstance(value, str) and float in key.types:
        with suppress(ValueError):
            value = float(value)  # msgspec reads only JSON's numbers, and so not .8
    return msgspec.convert(value, _with_plain_tables(key.hint), strict=not from_text)


def _each_entry(value: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    """Changes the entries of a list or a table that are of the kind, or else the value itself."""

    def changed(entry: Any) -> Any:
        if isinstance(entry, list):
            return list(map(changed, entry))
        return change(entry) if isinstance(entry, kind) else entry

    return {name: changed(entry) for name, entry in value.items()} if isinstance(value, dict) else changed(value)


def _types_within(hint: Any) -> Iterator[Any]:
    yield hint
    for inner in get_args(hint):
        yield from _types_within(inner)


def _with_plain_tables(hint: Any) -> Any:
    """The type with `dict` for each dataclass in it, since msgspec would pass over a dataclass's misspelt keys."""
    origin, inner = get_origin(hint), tuple(map(_with_plain_tables, get_args(hint)))
    if origin in (Union, UnionType):
        return reduce(or_, inner)
    return origin[inner] if origin in (list, dict) else dict if is_dataclass(hint) else hint


def _mistake(key: Key, written: Any, complaint: str) -> str:
    """The value is shown as written, so what a variable holds stays out of the message."""
    if "`$" in complaint:  # it names a place inside the value
        return f"an entry of {key.name} has the wrong type ({complaint.replace('`$', '`' + key.name)}); correct it"
    shown = "a table" if isinstance(written, dict) else "a list" if isinstance(written, list) else repr(written)
    return f"{key.name} is {shown}; {key.remedy}"


def _in_words(hint: Any) -> str:
    if get_origin(hint) is Literal:
        return " or ".join(f'"{choice}"' for choice in get_args(hint))
    return _WORDS.get(get_origin(hint) or hint, "a table, as in {...}")
