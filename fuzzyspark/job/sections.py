"""The sections of a job file. Each field is a key; sources and destinations take theirs from `fuzzyspark.io`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from fuzzyspark.columns import Compared, Cutoff, check_fraction, parse_on
from fuzzyspark.errors import ConfigError
from fuzzyspark.job.decoding import Sql
from fuzzyspark.rules import Rule, parse_rule

OTHERWISE = "otherwise"
# The name of an input, and the columns that it must have.
Needs = Iterator[tuple[str, list[str]]]


@dataclass(frozen=True, kw_only=True)
class Shape:
    """What any section may do to its rows, in this order."""

    derive: dict[str, Sql] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)
    where: Sql | None = None
    columns: list[Sql] | None = None
    order_by: list[Sql] = field(default_factory=list)

    def __post_init__(self) -> None:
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

    def needs(self) -> Needs:
        yield self.from_, [column.column for column in parse_on(self.on)]
        yield self.reference, [column.reference_column for column in parse_on(self.on)]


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
class Match(Select):
    """What lookups and groupings share. Apart from the last two, the fields are arguments of the Python calls."""

    on: str | list[str | Compared] | dict[str, str | Compared] | None = None
    threshold: float | Literal["auto"] = "auto"
    exhaustive: bool = False
    delimiters: str | None = None
    names: dict[str, str | Literal[False]] | None = None
    model: str | None = None
    synonyms: str | dict[str, str] | None = None
    key: str | None = None
    decisions: str | None = None
    scratch: str | None = None
    shards: int | None = None
    check_recall: bool = False
    report: str | None = None
    save_model: str | None = None

    def __post_init__(self) -> None:
        if self.threshold != "auto":
            check_fraction("threshold", self.threshold)
        _check_count("shards", self.shards)

    def needs(self) -> Needs:
        yield self.from_, [column.column for column in parse_on(self.on)] if self.on else []
        if isinstance(self.synonyms, str):
            yield self.synonyms, []
        if self.decisions is not None:
            yield self.decisions, ["left", "right", "decision"]


@dataclass(frozen=True, kw_only=True)
class Lookup(Match):
    reference: str | None = None
    index: str | None = None
    stale: Literal["refresh", "error", "warn"] = "refresh"
    max_matches: int = 1
    copy: list[str] | dict[str, str] | None = None
    prefix: str = "Ref_"
    solid: Cutoff | None = None
    likely: Cutoff | None = None
    one_to_one: bool = False
    reference_key: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.reference is None) == (self.index is None):
            raise ConfigError("a lookup needs either a reference or an index; give exactly one")
        if self.index is None or self.on is not None:
            parse_on(self.on)
        _check_count("max_matches", self.max_matches)

    def needs(self) -> Needs:
        yield from super().needs()
        if self.reference is not None:
            yield self.reference, [column.reference_column for column in parse_on(self.on)]


@dataclass(frozen=True, kw_only=True)
class Group(Match):
    canonical: Literal["typical", "complete"] | list[str] = "typical"
    one_per: str | None = None
    state: str | None = None
    deleted: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        parse_on(self.on)
        if self.state is not None and self.key is None:
            raise ConfigError("state needs a key, the column that identifies a row from run to run; add it")
        if self.deleted is not None and self.state is None:
            raise ConfigError("deleted removes rows from a state; add state")

    def needs(self) -> Needs:
        yield from super().needs()
        if self.deleted is not None and self.key is not None:
            yield self.deleted, [self.key]


def _check_count(name: str, value: int | None) -> None:
    if value is not None and value < 1:
        raise ConfigError(f"{name} is {value}; use 1 or more")
