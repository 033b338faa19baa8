"""The sections of a job file. Each field is a key.

Sources and destinations take their keys from `fuzzyspark.io`, and lookups and groupings from `fuzzyspark.settings`.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from fuzzyspark.columns import parse_on
from fuzzyspark.errors import ConfigError, DataError
from fuzzyspark.job.decoding import Sql, keys_of
from fuzzyspark.job.terms import require_columns
from fuzzyspark.rules import Rule, parse_rule
from fuzzyspark.settings import GroupSettings, LookupSettings, MatchSettings, option

OTHERWISE = "otherwise"
# The name of an input, and the columns that it must have.
Needs = Iterator[tuple[str, list[str]]]


def names_in(*given: str | Iterable[str] | None) -> list[str]:
    """The column names in options that hold none, one or several."""
    return [name for each in given for name in ([each] if isinstance(each, str) else each or ())]


@dataclass(frozen=True, kw_only=True)
class Shape:
    """What any section may do to its rows, in this order."""

    combine: dict[str, list[str]] = field(default_factory=dict)
    derive: dict[str, Sql] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)
    where: Sql | None = None
    columns: list[Sql] | None = None
    order_by: list[Sql] = field(default_factory=list)

    def __post_init__(self) -> None:
        if empty := [name for name, parts in self.combine.items() if not parts]:
            raise ConfigError(f"combine.{empty[0]} is empty; name the columns to join")
        if self.columns == []:
            raise ConfigError("columns is empty; name some, or remove the key to keep them all")


@dataclass(frozen=True, kw_only=True)
class Select:
    from_: str

    def needs(self) -> Needs:
        yield self.from_, []


@dataclass(frozen=True, kw_only=True)
class Union:
    from_: list[str]
    origin: str | None = None
    fill_missing: bool = False

    def __post_init__(self) -> None:
        if not self.from_:
            raise ConfigError("from is empty; name the inputs to unite")

    def needs(self) -> Needs:
        yield from ((name, []) for name in self.from_)

    def united(self, columns: Mapping[str, Sequence[str]]) -> list[str]:
        """The result's columns, given each input's. Names that differ only in case are one column."""
        spelling: dict[str, str] = {}
        for name in self.from_:
            for column in columns[name]:
                spelling.setdefault(column.casefold(), column)
        if self.origin and self.origin.casefold() in spelling:
            raise ConfigError(f"origin is {self.origin!r}, which is already a column; choose another name")
        for name in self.from_:
            own = {column.casefold() for column in columns[name]}
            if (missing := [spelling[each] for each in spelling if each not in own]) and not self.fill_missing:
                raise ConfigError(f"{name!r} has no column {missing[0]!r}; align it with columns, or set fill_missing")
        return list(spelling.values())


@dataclass(frozen=True, kw_only=True)
class Split(Select):
    cases: dict[str, Sql]

    def __post_init__(self) -> None:
        if OTHERWISE in self.cases:
            raise ConfigError(f"{OTHERWISE!r} names the rows that meet no case; give this case another name")


@dataclass(frozen=True, kw_only=True)
class Join(Select):
    reference: str
    on: str | list[str] | dict[str, str]
    how: Literal["left", "inner", "full", "anti", "required"] = "left"
    first: bool = False
    nulls_match: bool = False
    copy: list[str] | dict[str, str] | None = None
    prefix: str = "Ref_"

    def __post_init__(self) -> None:
        parse_on(self.on)

    @property
    def pairs(self) -> dict[str, str]:
        """Each input column to join on, with the reference's."""
        return self.on if isinstance(self.on, dict) else {name: name for name in names_in(self.on)}

    def copied(self, columns: Sequence[str], reference_columns: Sequence[str]) -> dict[str, str]:
        """Each reference column to copy, with its new name. Refuses a column that either side lacks."""
        wanted = reference_columns if self.copy is None else self.copy
        require_columns(columns, self.pairs, "input")
        require_columns(reference_columns, [*self.pairs.values(), *wanted], "reference")
        return wanted if isinstance(wanted, dict) else {name: self.prefix + name for name in wanted}

    def require_matched(self, unmatched: int) -> None:
        if unmatched:
            raise DataError(f'{unmatched:,} rows have no match in {self.reference!r}; to keep them use how = "left"')

    def needs(self) -> Needs:
        yield self.from_, list(self.pairs)
        yield self.reference, list(self.pairs.values())


@dataclass(frozen=True, kw_only=True)
class Aggregate(Select):
    by: list[Sql] = field(default_factory=list)
    values: dict[str, Sql] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.by and not self.values:
            raise ConfigError("there is nothing to compute; give by, values or both")


@dataclass(frozen=True, kw_only=True)
class Golden(Select):
    rules: dict[str, str | Rule] = field(default_factory=dict)
    group: str = "_key_out"
    canonical: str = "_canonical"

    def __post_init__(self) -> None:
        for rule in self.rules.values():
            parse_rule(rule)


@dataclass(frozen=True, kw_only=True)
class Match(Select, MatchSettings):
    """A lookup or a grouping: the options of the Python call, and the files to write beside its rows.

    An option that takes a table holds the name of a section.
    """

    report: str | None = option(None, "write a page for reviewing the result", metavar="PAGE.html")
    summary: str | None = option(None, "save the closing summary as JSON", metavar="FILE.json")
    save_model: str | None = option(None, "save the fitted model", metavar="FILE.json")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, new in (self.names or {}).items():
            if new is True or new == "":
                raise ConfigError(f"names.{name} is {new!r}; give a new name, or false to leave the column out")

    @property
    def tables(self) -> dict[str, str]:
        """Each option that names a section, with that name."""
        keys = [key.name for key in keys_of(type(self)).values() if key.field.metadata.get("table") is not None]
        return {key: name for key in keys if isinstance(name := getattr(self, key), str)}

    @property
    def files(self) -> list[str]:
        return names_in(self.report, self.summary, self.save_model)

    @property
    def stores(self) -> list[str]:
        """The paths of its stored index or state."""
        raise NotImplementedError

    def needs(self) -> Needs:
        yield self.from_, self.input_columns()
        yield from ((name, self.table_columns(key)) for key, name in self.tables.items())

    def input_columns(self) -> list[str]:
        return names_in(*(column.input_columns for column in (parse_on(self.on) if self.on else ())), self.key)

    def table_columns(self, key: str) -> list[str]:
        return list(keys_of(type(self))[key].field.metadata["table"])


@dataclass(frozen=True, kw_only=True)
class Lookup(Match, LookupSettings):
    reference: str | None = None
    index: str | None = option(None, "a stored index to use in place of a reference", metavar="PATH")
    stale: Literal["refresh", "error", "warn"] = option("refresh", "what to do if the index's reference has changed")

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.reference is None) == (self.index is None):
            raise ConfigError("a lookup needs either a reference or an index (--index); give exactly one")
        if self.index is None or self.on is not None:
            parse_on(self.on)

    @property
    def stores(self) -> list[str]:
        return names_in(self.index)

    def needs(self) -> Needs:
        yield from super().needs()
        if self.reference is not None:
            matched = (column.reference_columns for column in parse_on(self.on))
            yield self.reference, names_in(*matched, self.copy, self.reference_key)


@dataclass(frozen=True, kw_only=True)
class Group(Match, GroupSettings):
    def __post_init__(self) -> None:
        super().__post_init__()
        parse_on(self.on)

    @property
    def stores(self) -> list[str]:
        return [str(self.state)] if self.state else []

    def input_columns(self) -> list[str]:
        return [*super().input_columns(), *names_in(self.one_per)]

    def table_columns(self, key: str) -> list[str]:
        return names_in(self.key) if key == "deleted" else super().table_columns(key)
