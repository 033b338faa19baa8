"""The entries of `columns` and `order_by` that need no SQL engine: a name, a new name for it, and a direction."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fuzzyspark.errors import ConfigError, suggestion

# Words that Spark SQL reads as values.
CONSTANTS = ("null", "true", "false", "current_date", "current_time", "current_timestamp", "current_user")
_NAME = r"`(?:[^`]|``)+`|[^\W\d]\w*"
_RENAMING = re.compile(rf"\s*({_NAME})(?:\s+AS\s+({_NAME}))?\s*", re.IGNORECASE)
_ORDERING = re.compile(r"(.*?)(?:\s+(asc|desc))?(?:\s+nulls\s+(first|last))?\s*", re.IGNORECASE | re.DOTALL)


class Ordering(NamedTuple):
    term: str
    descending: bool = False
    nulls_first: bool = True


def renaming(sql: str) -> tuple[str, str] | None:
    """The column and its new name in `old AS new`, or twice the name that stands alone. None for any other SQL."""
    found = _RENAMING.fullmatch(sql)
    if not found or found[1].lower() in CONSTANTS:
        return None
    old, new = (name[1:-1].replace("``", "`") if name[0] == "`" else name for name in (found[1], found[2] or found[1]))
    return old, new


def ordering(sql: str, columns: Sequence[str]) -> Ordering:
    """As in Spark SQL, a null is the least value unless `nulls first` or `nulls last` says otherwise."""
    found = _ORDERING.fullmatch(sql)
    if sql in columns or not found:
        return Ordering(sql)
    descending = (found[2] or "").lower() == "desc"
    return Ordering(found[1], descending, found[3].lower() == "first" if found[3] else not descending)


def require_columns(columns: Sequence[str], wanted: Iterable[str], role: str) -> None:
    for name in wanted:
        if name not in columns:
            raise ConfigError(f"the {role} has no column {name!r}; {suggestion(name, columns)}")


def require_distinct(columns: Sequence[str]) -> None:
    folded = [name.casefold() for name in columns]
    if repeated := [name for name in columns if folded.count(name.casefold()) > 1]:
        raise ConfigError(f"two columns are named {repeated[0]!r}; rename one or leave it out")
