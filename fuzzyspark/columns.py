"""How users name the columns to match on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, field, fields, replace
from math import inf
from numbers import Real
from typing import Any, Literal, get_args

from fuzzyspark.errors import ConfigError, LimitError, suggestion

MAX_COLUMNS = 256
Numerals = Literal["neither", "leading", "trailing", "both"]
# Each but "auto" names a module of `fuzzyspark.comparators.kinds`.
Kind = Literal["auto", "text", "person", "organisation", "address", "date", "number", "phone", "email", "code"]


def check_fraction(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ConfigError(f"{name} is {value!r}; use a number from 0 to 1, such as 0.8")


@dataclass(frozen=True)
class Reading:
    """How the values of a column are read, as settled from a sample of them."""

    kind: str
    traits: tuple[str, ...] = ()  # in the comparator's own words, such as "given names" or "decimal comma"
    real_values: tuple[str, ...] = ()  # that would be placeholders in another column, such as "Nat" and "NA"

    def __str__(self) -> str:
        return f"{self.kind} ({', '.join(self.traits)})" if self.traits else self.kind

    @staticmethod
    def from_dict(stored: Mapping[str, Any]) -> "Reading":
        return Reading(stored["kind"], tuple(stored["traits"]), tuple(stored["real_values"]))


# Stores of format 1 hold words that no comparator has prepared, and their new rows must be read in the same way.
PLAIN = Reading("plain")


@dataclass(frozen=True)
class Compared:
    """A column, its counterpart in the reference, and the differences that do not count.

    With `parts`, the value is those columns joined by spaces, and `column` only names it in the result.
    `reference_parts` does the same for the reference.
    """

    column: str
    reference: str | None = None
    _: KW_ONLY
    parts: tuple[str, ...] = ()
    reference_parts: tuple[str, ...] = ()
    ignore_case: bool = True
    ignore_accents: bool = True
    ignore_symbols: bool = True
    ignore_kana: bool = True
    ignore_width: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.column, str) or not isinstance(self.reference, str | None):
            raise ConfigError(f"a column is named by a string, not by {self.column!r} and {self.reference!r}")
        for option in ("parts", "reference_parts"):
            object.__setattr__(self, option, _names(getattr(self, option), f"{option} of {self.column!r}"))
        for option in (each.name for each in fields(self) if each.type is bool):
            value = getattr(self, option)
            if type(value).__name__ not in ("bool", "bool_"):  # Python's or NumPy's
                raise ConfigError(f"{option} of {self.column!r} is {value!r}; use True or False")
            object.__setattr__(self, option, bool(value))

    @property
    def reference_column(self) -> str:
        return self.column if self.reference is None else self.reference

    @property
    def input_columns(self) -> tuple[str, ...]:
        """The columns of the input that the value is made of."""
        return self.parts or (self.column,)

    @property
    def reference_columns(self) -> tuple[str, ...]:
        """The same for the reference."""
        return self.reference_parts or (self.input_columns if self.reference is None else (self.reference,))


@dataclass(frozen=True)
class Exact(Compared):
    """A column on which two rows must be equal. A blank equals only another blank, and is never evidence."""

    _: KW_ONLY
    ignore_symbols: bool = False


@dataclass(frozen=True)
class Fuzzy(Compared):
    """A column that is compared by similarity.

    `kind` says what its values are; "auto" infers that from them. `weight` multiplies its part in the row's score.
    `min_similarity` is a floor on its own score, which a blank fails. With `must_agree`, rows that both have a value
    match only if it is the same one, however it is written. Rows whose `numerals` (the number that starts or ends the
    value) differ never match. With `contains`, extra words on one side cost almost nothing.

    `reading` is not an option: a run fills it in, and summaries, saved models and stores keep it.
    """

    _: KW_ONLY
    kind: Kind = "auto"
    weight: float = 1.0
    min_similarity: float = 0.0
    must_agree: bool = False
    numerals: Numerals = "neither"
    contains: bool = False
    reading: Reading | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_fraction(f"min_similarity of {self.column!r}", self.min_similarity)
        if isinstance(self.weight, bool) or not isinstance(self.weight, Real) or not 0 < self.weight < inf:
            raise ConfigError(f"weight of {self.column!r} is {self.weight!r}; use a number above 0, such as 2")
        for option, choices in (("numerals", get_args(Numerals)), ("kind", get_args(Kind))):
            if (value := getattr(self, option)) not in choices:
                raise ConfigError(f"{option} of {self.column!r} is {value!r}; {suggestion(str(value), choices)}")
        if self.reading and self.kind not in ("auto", self.reading.kind):
            object.__setattr__(self, "reading", None)

    @property
    def read_as(self) -> Reading:
        """The settled reading, or what stands for it where no values have been seen."""
        return self.reading or Reading("text" if self.kind == "auto" else self.kind)


Names = str | tuple[str, ...]
On = str | Compared | Sequence[Names | Compared] | Mapping[Names, Names | Compared] | Mapping[str, Names | Compared]


def parse_on(on: On | None) -> tuple[Compared, ...]:
    """Every form of `on=` as a tuple. In a mapping, the keys name input columns and the values reference columns."""
    if isinstance(on, Mapping):
        columns = [_paired(_compared(ours), _compared(theirs)) for ours, theirs in on.items()]
    elif isinstance(on, Iterable | None) and not isinstance(on, str):
        columns = [_compared(item) for item in (() if on is None else on)]
    else:
        columns = [_compared(on)]
    if not columns:
        raise ConfigError("no columns to match on; name them, as in on=['name', 'city']")
    if len(columns) > MAX_COLUMNS:
        raise LimitError(f"{len(columns)} columns to match on; the limit is {MAX_COLUMNS}, so name fewer")
    names = [column.column for column in columns]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ConfigError(f"column {repeated[0]!r} is named twice among the columns to match on; name it once")
    return tuple(columns)


def _names(names: object, what: str) -> tuple[str, ...]:
    if not isinstance(names, tuple | list) or not all(isinstance(name, str) for name in names):
        raise ConfigError(f"{what} is {names!r}; use column names, as in ('first', 'last')")
    return tuple(names)


def _compared(item: object) -> Compared:
    if isinstance(item, str):
        return Fuzzy(item)
    if isinstance(item, tuple) and item:
        parts = _names(item, "a tuple in on=")
        return Fuzzy("_".join(parts), parts=parts if len(parts) > 1 else ())
    if isinstance(item, Fuzzy | Exact):
        return item
    raise ConfigError(f"on= holds a {type(item).__name__}; use a column name, fs.Fuzzy(name) or fs.Exact(name)")


def _paired(ours: Compared, theirs: Compared) -> Compared:
    if ours != Fuzzy(ours.column, parts=ours.parts):
        raise ConfigError(f"the key {ours.column!r} of on= has options; give them in its value")
    several = theirs.reference_columns if len(theirs.reference_columns) > 1 else ()
    return replace(
        theirs, column=ours.column, parts=ours.parts, reference=theirs.reference_column, reference_parts=several
    )


def column_to_dict(column: Compared) -> dict[str, Any]:
    """Since format 1, "kind" has meant fuzzy or exact, so the kind of value goes by another name."""
    stored = asdict(column)
    if isinstance(column, Fuzzy):
        stored["value_kind"] = stored.pop("kind")
    return {"kind": "fuzzy" if isinstance(column, Fuzzy) else "exact", **stored}


def column_from_dict(stored: Mapping[str, Any]) -> Compared:
    settings = dict(stored)
    if settings.pop("kind") == "exact":
        return Exact(**settings)
    reading = settings.pop("reading", asdict(PLAIN))
    return Fuzzy(kind=settings.pop("value_kind", "auto"), reading=reading and Reading.from_dict(reading), **settings)


@dataclass(frozen=True, kw_only=True)
class Cutoff:
    """The least `_Similarity` and `_Confidence` for a kind of `_Match`."""

    similarity: float = 0.0
    confidence: float = 0.0

    def __post_init__(self) -> None:
        check_fraction("a cut-off's similarity", self.similarity)
        check_fraction("a cut-off's confidence", self.confidence)
