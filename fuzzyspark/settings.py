"""Every option of a lookup and a grouping, declared once. Python calls, the command line and job files derive from it.

To add an option, add a field here and read it in the pipeline. This module imports nothing heavy.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import Any, Literal, NoReturn, Self

from fuzzyspark.columns import Compared, Cutoff, On, check_fraction
from fuzzyspark.errors import ConfigError, suggestion

MAX_MATCHES = 1_000
MAX_SHARDS = 1 << 16
_SIZE_UNITS = {"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}

Frame = Any  # a Spark, pandas or Polars DataFrame, or an Arrow table
Key = Any  # a column's name or a list of them; `plan_lookup` and `plan_group` reduce a list to one name
Place = str | os.PathLike[str]
Names = Mapping[str, str | None]
_Entry = str | tuple[str, ...] | Compared  # of `on`
Check = Callable[[str, Any], None]  # gets an option's name and value, and raises ConfigError


def option(
    default: Any,
    help: str,
    check: Check | None = None,
    *,
    metavar: str | None = None,
    written: Any = None,
    table: Sequence[str] | None = None,
) -> Any:
    """A field with its help text, and the check of a value that is not the default.

    `metavar` stands for the value in `--help`. `written` is its type in a job file and on the command line, where
    Python takes more than text can hold. `table` marks an option that takes rows, and lists the columns that they need.
    """
    metadata = {"help": help, "check": check, "metavar": metavar, "written": written, "table": table}
    return field(default=default, metadata=metadata)


def refuse(name: str, value: object, remedy: str) -> NoReturn:
    plain = isinstance(value, str | int | float | None)
    raise ConfigError(f"{name} is {repr(value)[:60] if plain else 'a ' + type(value).__name__}; {remedy}")


def of_type(kind: Any, remedy: str, *, empty: bool = False) -> Check:
    def check(name: str, value: object) -> None:
        if not isinstance(value, kind) or (isinstance(value, str) and not value and not empty):
            refuse(name, value, remedy)

    return check


def flag(name: str, value: object) -> None:
    """Above all, the string "false" from a widget or a job's parameters must not pass for True."""
    if type(value).__name__ not in ("bool", "bool_"):  # Python's or NumPy's
        refuse(name, value, "use True or False")


def count_up_to(most: int) -> Check:
    def check(name: str, value: object) -> None:
        if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= most:
            refuse(name, value, f"use a whole number from 1 to {most:,}")

    return check


def size_in_bytes(size: str) -> int:
    if not (found := re.fullmatch(r"([1-9]\d*) ?([kmgt])b?", str(size).lower())):
        refuse("memory", size, "give a size such as '512m' or '8g'")
    return int(found[1]) * _SIZE_UNITS[found[2]]


def _size(name: str, value: str) -> None:
    size_in_bytes(value)


def _threshold(name: str, value: object) -> None:
    try:
        if not (isinstance(value, str) and value == "auto"):
            check_fraction(name, value)
    except ConfigError as error:
        raise ConfigError(f"{error}, or 'auto'") from None


def _run(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 0:
        refuse(name, value, "use the highest _run that you have seen, or 0")


def _columns(name: str, value: object) -> None:
    # A set has no order, and the order of the columns is that of the output.
    if not isinstance(value, str | Compared | Sequence | Mapping):
        refuse("on=", value, "use a column name or a list of them, as in ['name', 'city']")


def _key(name: str, value: object) -> None:
    parts = value if isinstance(value, list | tuple) else [value]
    if not parts or not all(isinstance(part, str) and part for part in parts) or len(set(parts)) < len(parts):
        refuse(name, value, "use one column's name, as a string, or a list of different ones")


def key_column(key: Key) -> str | None:
    """The one column that holds a key. For a key of several, a run adds it."""
    if isinstance(key, str | None):
        return key
    return key[0] if len(key) == 1 else "_".join(["_key", *key])


def key_parts(column: str, names: Sequence[str]) -> list[str] | None:
    """Those of some columns' `names` of which `key_column` makes this one, if there are any."""

    def spellings(rest: str) -> Iterator[list[str]]:
        if not rest:
            yield []
        for name in names:
            if f"{rest}_".startswith(f"_{name}_"):
                yield from ([name, *others] for others in spellings(rest[len(name) + 1 :]))

    return next(
        (parts for parts in spellings(column.removeprefix("_key")) if parts and key_column(parts) == column), None
    )


column_name = of_type(str, "use one column's name, as a string")
_cutoff = of_type(Cutoff, "write it as fs.Cutoff(similarity=0.8, confidence=0.9)")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Checks each value when it is made."""

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if value is not each.default and (check := each.metadata.get("check")):
                check(each.name, value)

    @classmethod
    def of(cls, **options: Any) -> Self:
        """From the keywords of a call."""
        known = [each.name for each in fields(cls)]
        for name in options:
            if name not in known:
                raise ConfigError(f"{name} is not an option here; {suggestion(name, known)}")
        return cls(**options)


@dataclass(frozen=True, kw_only=True)
class WorkSettings(Settings):
    """Where and how the work is done. These never change a result."""

    scratch: Place | None = option(
        None,
        "keep intermediate rows in this folder or schema",
        of_type(str | os.PathLike, "use a folder's path or a schema's name"),
        metavar="PATH",
        written=str,
    )
    shards: int | None = option(
        None, "the number of parts to work on the data in (default: from the data)", count_up_to(MAX_SHARDS)
    )
    memory: str | None = option(None, "the local engine's budget, past which it spills to disk (default: 4g)", _size)


@dataclass(frozen=True, kw_only=True)
class MatchSettings(WorkSettings):
    """What lookups and groupings share."""

    on: On | None = option(None, "the columns to match on", _columns, written=str | list[_Entry] | dict[str, _Entry])
    threshold: float | Literal["auto"] = option("auto", "the lowest similarity of a match, 0 to 1", _threshold)
    exhaustive: bool = option(False, "compare every pair of rows; slow on large tables", flag)
    key: Key = option(None, "the input's own id column, or several", _key, metavar="COLUMN", written=str | list[str])
    delimiters: str | None = option(
        None,
        "the characters that part words",
        of_type(str, "give the characters as one string, such as ' ,-'", empty=True),
        metavar="CHARS",
    )
    synonyms: Mapping[str, str] | Sequence[Sequence[str]] | Place | Frame | None = option(
        None, "a table of two columns, word and meaning", written=str | dict[str, str], table=()
    )
    decisions: Sequence[Sequence[Any]] | Place | Frame | None = option(
        None,
        "a table of left, right and decision (same or different) to obey",
        written=str,
        table=("left", "right", "decision"),
    )
    model: Any = option(None, "use a saved model instead of fitting one", metavar="FILE.json", written=str)
    names: Names | None = option(
        None,
        "new names for added columns",
        of_type(Mapping, "map output columns to new names, as in {'_score': 'score'}"),
        written=dict[str, str | bool],
    )
    check_recall: bool = option(False, "measure on a sample what an exhaustive search would add", flag)


@dataclass(frozen=True, kw_only=True)
class LookupSettings(MatchSettings):
    max_matches: int = option(1, "the most matches for each input row", count_up_to(MAX_MATCHES))
    one_to_one: bool = option(False, "match each reference row at most once", flag)
    reference_key: Key = option(
        None, "the reference's own id column, or several", _key, metavar="COLUMN", written=str | list[str]
    )
    copy: Sequence[str] | Mapping[str, str] | None = option(
        None,
        "the reference columns to copy (default: all)",
        of_type(Iterable, "use a list of columns, or a mapping of columns to their new names"),
        written=list[str] | dict[str, str],
    )
    prefix: str = option(
        "Ref_", "starts a copied column's name", of_type(str, "use a string, such as 'Ref_'", empty=True)
    )
    solid: Cutoff = option(Cutoff(confidence=0.95), "the lowest scores of a solid match", _cutoff)
    likely: Cutoff = option(Cutoff(), "the lowest scores of any match", _cutoff)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.one_to_one and self.max_matches != 1:
            raise ConfigError(
                f"one_to_one gives each row one match, but max_matches is {self.max_matches}; leave one of them out"
            )


@dataclass(frozen=True, kw_only=True)
class GroupSettings(MatchSettings):
    canonical: str | Sequence[str] = option(
        "typical",
        "which row stands for its group: typical, complete, or the first by a list of columns",
        of_type(Sequence, "use 'typical', 'complete' or a list of columns"),
        written=Literal["typical", "complete"] | list[str],
    )
    one_per: str | None = option(
        None, "a group holds at most one row for each value of this column", column_name, metavar="COLUMN"
    )
    consecutive_keys: bool = option(False, "number _key_in from 1, as SSIS does, so that it fits a 32-bit column", flag)
    state: Place | None = option(
        None, "add the input to the groups stored here, on Delta; needs a key", metavar="PATH", written=str
    )
    deleted: Frame | None = option(
        None, "with a state, a table of the keys of rows that are gone", written=str, table=()
    )
    snapshot: bool = option(False, "with a state, the input is the whole table: absent keys are deleted", flag)
    max_deleted: float = option(0.5, "the largest share of a state's rows that a snapshot may delete", check_fraction)
    withdrawn: Sequence[Sequence[Any]] | Place | Frame | None = option(
        None,
        "with a state, a table of left and right whose decisions to take back",
        written=str,
        table=("left", "right"),
    )
    seed_ids: str | None = option(
        None, "start a new state from the group ids in this column", column_name, metavar="COLUMN"
    )
    changed_since: int | None = option(
        None, "with a state, return only the rows that changed after this run, with their _run", _run, metavar="RUN"
    )
    dry_run: bool = option(False, "with a state, return what the run would give, and store nothing", flag)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.state is not None and self.key is None:
            raise ConfigError("state follows rows from run to run by their ids; name the id column with key= (--key)")
        if self.consecutive_keys and (self.key is not None or self.decisions is not None):
            raise ConfigError("consecutive_keys change with every new row; leave it out to use a key or decisions")
        for name in ("deleted", "snapshot", "withdrawn", "seed_ids", "changed_since", "dry_run"):
            if self.state is None and not any(getattr(self, name) is unset for unset in (None, False)):
                raise ConfigError(f"{name} applies to stored groups; name those with state= (--state)")
        if self.state is not None and self.check_recall:
            raise ConfigError("check_recall measures a grouping of all the rows at once; run it without state")
        if self.snapshot and self.deleted is not None:
            raise ConfigError("a snapshot finds the deleted rows by itself; leave out deleted or snapshot")
