"""A user's frame on its way in: its columns, and what is to be worked out from them as its rows are packed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa

from fuzzyspark.engine.packing import FILLED, Packer
from fuzzyspark.engine.values import is_text, plain_type
from fuzzyspark.errors import ConfigError, suggestion
from fuzzyspark.settings import Frame


@dataclass(frozen=True)
class Column:
    """A column of an input or of a result."""

    name: str
    type: pa.DataType  # in which its values travel
    native: Any = field(default=None, compare=False)  # what its engine needs to give it back as it came

    def renamed(self, name: str) -> "Column":
        return replace(self, name=name)


def require_columns(known: Sequence[str], names: Iterable[str], role: str) -> None:
    for name in names:
        if name not in known:
            raise ConfigError(f"the {role} has no column {name!r}; {suggestion(name, known)}")


class Intake:
    """Packed columns are called c0, c1 and so on, so users' names never reach SQL or clash with a stage's.

    Each method that returns the name of a packed column also sees to it that the packed rows have that column. They
    always have `row`, their number, and `content`, a hash of all their values.
    """

    def __init__(self, frame: Frame, role: str, fields: Sequence[Column]) -> None:
        self.frame, self.role, self.fields = frame, role, list(fields)
        self.names = [each.name for each in fields]
        self.columns = [f"c{index}" for index in range(len(fields))]
        self.packer = Packer(self.columns)
        self._asked_for: set[str] = set()
        self.first_row = 0  # in each partition; a store numbers new rows past those that it has

    def position(self, name: str) -> int:
        require_columns(self.names, [name], self.role)
        if (count := self.names.count(name)) > 1:
            raise ConfigError(f"the {self.role} has {count} columns called {name!r}; rename all but one")
        return self.names.index(name)

    def field(self, name: str) -> Column:
        return self.fields[self.position(name)]

    def column(self, name: str) -> str:
        """The packed column that holds a user's column."""
        self._asked_for.add(packed := self.columns[self.position(name)])
        return packed

    def carry_the_rest(self) -> None:
        """Promise that the columns not yet asked for only go to the result, and that any stage which gets them can
        work on a shard's rows a piece at a time. Spark then moves them only to the stages that are not `narrow`."""

    def text(self, name: str) -> str:
        """The packed column that holds it as text."""
        if self.field(name).type == pa.string() and not self.packer.by_reference:
            return self.column(name)
        self.packer.texts[packed := f"t{self.position(name)}"] = self.column(name)
        return packed

    def clock_text(self, name: str) -> str:
        """The same for a column of instants, as the clocks in its frame's time zone show them."""
        self.packer.clocks[packed := f"w{self.position(name)}"] = self.column(name)
        return packed

    def is_instant(self, name: str) -> bool:
        kind = self.field(name).type
        return pa.types.is_timestamp(kind) and kind.tz is not None

    def texts_to_match(self, on: Sequence[str | tuple[str, ...]], on_the_clock: Sequence[str] = ()) -> tuple[str, ...]:
        """`text` or `clock_text` for each value, which is one column or several. Their sizes set the shard count."""
        packed = []
        for names in ((each,) if isinstance(each, str) else each for each in on):
            parts = tuple((self.clock_text if name in on_the_clock else self.text)(name) for name in names)
            packed.append(parts[0] if len(parts) == 1 else "j" + "".join(parts))
            if len(parts) > 1:
                self.packer.joined[packed[-1]] = parts
            self.packer.matched[packed[-1]] = " and ".join(names)
        return tuple(packed)

    def sortable(self, name: str) -> str:
        """A packed column that Arrow can sort, in the order of a user's column."""
        kind = self.field(name).type
        values = kind.value_type if pa.types.is_dictionary(kind) else kind
        if pa.types.is_nested(values) or values in (pa.null(), pa.string(), pa.large_string()):
            return self.text(name)
        if values == kind and not self.packer.by_reference:
            return self.column(name)
        self.packer.orderings[packed := f"o{self.position(name)}"] = self.column(name)
        return packed

    def sort_keys(self, name: str) -> list[str]:
        """The same, after the numbers that a column of text spells. As text, "14" would come before "5"."""
        if not is_text(plain_type(self.field(name).type)):
            return [self.sortable(name)]
        self.packer.numbers[packed := f"n{self.position(name)}"] = self.column(name)
        return [packed, self.sortable(name)]

    def filled(self) -> str:
        """The packed column that counts each row's values that are not blank."""
        self.packer.count_filled = True
        return FILLED
