"""What differs between the databases: driver, quoting, column types, catalog, and how one transaction is spelt."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from fuzzyspark.errors import ConfigError

_PART = r'"(?:[^"]|"")+"|\[(?:[^\]]|\]\])+\]|[^."\[\]]+'
COMMON_TYPES = {
    "byte": "SMALLINT",  # SQL Server's TINYINT has no sign
    "short": "SMALLINT",
    "integer": "INTEGER",
    "long": "BIGINT",
    "float": "REAL",
    "double": "DOUBLE PRECISION",
    "date": "DATE",
}


@dataclass(frozen=True)
class Column:
    """A column of a table, as `Database.columns` gives it."""

    name: str
    declared: str  # its type in SQL
    family: str = "other"  # text, number, boolean, date, bytes or other
    is_required: bool = False
    is_computed: bool = False
    is_identity: bool = False
    is_always_numbered: bool = False  # an identity that takes no values unless told to
    has_default: bool = False
    default_sql: str | None = None
    sequence_name: str | None = None
    collation_name: str | None = None
    has_trigger: bool = False  # whether its table has an INSERT trigger


@dataclass(frozen=True)
class Reference:
    """One column of a foreign key to a table, as `Database.references` gives it."""

    child: str | None  # in SQL; None if the user cannot see it
    child_column: str
    parent_column: str
    follows_delete: bool  # by CASCADE, SET NULL or SET DEFAULT
    follows_update: bool
    is_deferred: bool
    is_own: bool  # whether the child is the table itself


class Database:
    """Standard SQL, which is enough to read from a database that fuzzyspark does not know."""

    package = ""
    driver = ""
    default_schema = ""
    types: ClassVar[Mapping[str, str]] = {}  # by Spark's type name; a decimal is spelt as in Spark
    conversions: ClassVar[set[tuple[str, str]]] = set()  # the families that it turns into another, besides text
    write_options: ClassVar[Mapping[str, str]] = {}
    transaction_id = ""

    def quote(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def fold(self, bare: str) -> str:
        """The name that an identifier without quotes stands for."""
        return bare

    def parts(self, table: str) -> list[str]:
        """The names in `dbo.Orders`, `[dbo].[Open orders]` or `sales."Orders"`."""
        if not re.fullmatch(rf"(?:{_PART})(?:\.(?:{_PART})){{0,2}}", table):
            raise ConfigError(f'table is {table!r}; write it as name, schema.name or schema."Any name"')
        parts = re.findall(_PART, table)
        return [part[1:-1].replace(part[-1] * 2, part[-1]) if part[0] in '"[' else self.fold(part) for part in parts]

    def name(self, parts: Sequence[str]) -> str:
        return ".".join(map(self.quote, parts))

    def exists(self, table: str) -> str:
        """A condition that holds when the table does."""
        raise NotImplementedError

    def columns(self, table: str) -> str:
        """A query with the fields of `Column`."""
        raise NotImplementedError

    def references(self, table: str) -> str:
        """A query with the fields of `Reference`."""
        raise NotImplementedError

    def transaction(self, condition: str, statements: Sequence[str], *, commit: bool = True) -> str:
        """One batch that, if the condition holds, runs all of the statements or none."""
        raise NotImplementedError

    def lock(self, table: str) -> str:
        """A statement after which another run's transaction on the table waits for this one."""
        raise NotImplementedError

    def stage_type(self, column: Column, given: str) -> str:
        """The type in which to stage values of the type `given` that are bound for the column."""
        raise NotImplementedError

    def typed(self, value: str, column: Column) -> str:
        """A staged value as the column would hold it."""
        raise NotImplementedError

    def differ(self, old: Sequence[str], new: Sequence[str], columns: Sequence[Column]) -> str:
        """A condition that holds if any value has changed, if only in case, or from or to null."""
        raise NotImplementedError

    def emptied(self, table: str, identities: Sequence[Column], *, rehearsal: bool) -> list[str]:
        """Statements that delete every row, and make the identities count from their start."""
        raise NotImplementedError

    def insert(self, table: str, names: str, select: str, kept: Mapping[str, Column], stage: str) -> list[str]:
        """`kept` has the identity columns that take the rows' own values, by their names in the stage."""
        raise NotImplementedError


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
