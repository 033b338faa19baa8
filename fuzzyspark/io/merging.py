"""What a merge requires of its rows, wherever they go, and the conditions of a merge into Delta."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fuzzyspark.errors import ConfigError, DataError, suggestion
from fuzzyspark.io.destinations import Destination


def key_columns(names: Sequence[str], destination: Destination) -> list[str]:
    """The merge's keys, as `names` spells them."""
    folded = {name.casefold(): name for name in names}
    for key in destination.keys or ():
        if key.casefold() not in folded:
            raise ConfigError(f"the rows for {destination} lack the key {key!r}; {suggestion(key, names)}")
    return list(dict.fromkeys(folded[key.casefold()] for key in destination.keys or ()))


def check_keys(destination: Destination, *, rows: int, distinct: int, nulls: int) -> None:
    """Takes the counts of the rows, of their distinct keys, and of the keys that hold a null."""
    keys = ", ".join(destination.keys or ())
    if nulls:
        raise DataError(f"cannot merge into {destination}: {nulls:,} of the keys ({keys}) hold a null; fill them in")
    if distinct < rows:
        raise DataError(
            f"cannot merge into {destination}: {rows:,} rows have only {distinct:,} distinct keys ({keys}); "
            "name keys that identify a row"
        )
    if not rows and destination.missing != "keep":
        raise DataError(
            f"there are no rows for {destination}, so the merge would {destination.missing} every row that it has; "
            'check the input, or empty it with mode = "overwrite"'
        )


def quote(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


@dataclass(frozen=True)
class DeltaMerge:
    """A merge of the rows `s` into the table `t`, in SQL that both Spark and deltalake take.

    Rows that flag what is gone carry the flag as false, so a row that comes back loses it.
    """

    names: Sequence[str]
    destination: Destination

    @property
    def keys(self) -> list[str]:
        return key_columns(self.names, self.destination)

    @property
    def same_row(self) -> str:
        return " AND ".join(f"t.{key} = s.{key}" for key in map(quote, self.keys))

    @property
    def inserts(self) -> dict[str, str]:
        return {quote(name): f"s.{quote(name)}" for name in self.names}

    @property
    def updates(self) -> dict[str, str]:
        keys = set(map(quote, self.keys))
        return {name: value for name, value in self.inserts.items() if name not in keys}

    def changed(self, comparable: Callable[[str, str], str] = lambda name, value: value) -> str:
        """`comparable` gets a column's name and a value of it in SQL, and gives what to compare in its place."""
        pairs = [
            [comparable(name, f"{side}.{quote(name)}") for side in "ts"] for name in self.names if name not in self.keys
        ]
        return " OR ".join(f"({old} IS DISTINCT FROM {new})" for old, new in pairs)

    @property
    def flag(self) -> str:
        return quote(next(name for name in self.names if name.casefold() == self.destination.flag_column.casefold()))

    @property
    def unflagged(self) -> str:
        return f"t.{self.flag} IS NULL OR NOT t.{self.flag}"


def needs_column_mapping(names: Sequence[str]) -> bool:
    """Delta takes these characters in a name only if it stores the column under another."""
    return any(set(name) & set(" ,;{}()\n\t=") for name in names)
