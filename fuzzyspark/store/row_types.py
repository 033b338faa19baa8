"""The types in which a store keeps users' columns, whichever engine or library each batch comes from."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
from pyarrow import types

from fuzzyspark.engine.intake import Column, Intake
from fuzzyspark.engine.local.engine import Origin
from fuzzyspark.engine.packing import Packer
from fuzzyspark.engine.rows import ROW
from fuzzyspark.engine.values import as_type, plain_type
from fuzzyspark.errors import ConfigError, DataError


def stored_type(kind: pa.DataType) -> pa.DataType:
    """Without what differs between batches of the same data: encodings, offset widths, and whether nulls may occur."""

    def inner(field: pa.Field) -> pa.Field:
        return field.with_type(stored_type(field.type)).with_nullable(True)

    kind = plain_type(kind)
    if types.is_struct(kind):
        return pa.struct(map(inner, kind))
    if types.is_map(kind):
        return pa.map_(stored_type(kind.key_type), inner(kind.item_field))
    if types.is_list(kind) or types.is_large_list(kind):
        return pa.list_(inner(kind.value_field))
    return {pa.large_string(): pa.string(), pa.large_binary(): pa.binary()}.get(kind, kind)


def row_schema(given: Intake) -> pa.Schema:
    for name in given.names:
        given.position(name)  # refuses a name that repeats
    return pa.schema([(each.name, stored_type(each.type)) for each in given.fields])


def has_no_values(column: Column) -> bool:
    """pandas makes up a type for such a column."""
    values = _at_hand(column)
    return types.is_null(column.type) or (values is not None and values.null_count == len(values))


def surely_fits(column: Column, stored: pa.DataType) -> bool:
    """For a column that `converts`: whether it has that type, or has values at hand that all fit it."""
    if stored_type(column.type) == stored:
        return True
    try:
        return (values := _at_hand(column)) is not None and as_type(values, stored) is not None
    except pa.ArrowInvalid:
        return False


def _at_hand(column: Column) -> pa.ChunkedArray | None:
    return column.native.values if isinstance(column.native, Origin) else None


def converts(kind: pa.DataType, stored: pa.DataType) -> bool:
    """Whether a cast either keeps each value or fails. In pandas, one null turns a column of integers into floats."""
    if types.is_timestamp(kind) and types.is_timestamp(stored):
        return (kind.tz is None) == (stored.tz is None)
    if types.is_floating(kind) and types.is_floating(stored):
        return kind.bit_width <= stored.bit_width
    numbers = all(types.is_integer(each) or types.is_floating(each) for each in (kind, stored))
    return numbers or stored_type(kind) == stored or (types.is_decimal(kind) and types.is_decimal(stored))


@dataclass(kw_only=True)
class StorePacker(Packer):
    """Packs rows in a store's order of columns and in its types."""

    schema: pa.Schema
    sources: Sequence[str | None]  # for each of those columns, the one that it is made from, or None for nulls

    @staticmethod
    def of(stored: Intake, names: Sequence[str | None]) -> "StorePacker":
        """For rows whose columns have these names. Call it once the roles of `stored` have been chosen."""
        sources = [f"c{names.index(name)}" if name in names else None for name in stored.names]
        schema = pa.schema([(each.name, each.type) for each in stored.fields])
        return StorePacker(**vars(stored.packer), schema=schema, sources=sources)

    def packed(self, rows: pa.Table, *, with_lots: bool = False) -> pa.Table:
        values = [self._values(rows, source, field) for source, field in zip(self.sources, self.schema, strict=True)]
        return super().packed(pa.table([*values, rows[ROW]], names=[*self.columns, ROW]), with_lots=with_lots)

    @staticmethod
    def _values(rows: pa.Table, source: str | None, field: pa.Field) -> pa.Array | pa.ChunkedArray:
        if source is None or rows[source].null_count == len(rows):
            return pa.nulls(len(rows), field.type)
        try:
            return as_type(rows[source], field.type)
        except pa.ArrowInvalid:
            raise DataError(
                f"column {field.name!r} has a value that does not fit {field.type}, its type in the store; correct "
                "it, or change the type by giving the whole table"
            ) from None


def no_rows(stored: Intake) -> pa.Table:
    """The columns of the stored rows, packed."""
    return StorePacker.of(stored, ()).packed(pa.table({ROW: pa.array([], pa.int64())}))


def pack_as_stored(given: Intake, stored: Intake, first_row: int) -> None:
    """Have the `given` frame loaded as the store keeps it, with its rows numbered from `first_row`."""
    for name, column in zip(stored.names, stored.columns, strict=True):
        if column in stored.packer.texts.values() and given.text(name) in given.packer.given:
            raise ConfigError(f"only Spark can read the values of column {name!r}; for a store, cast it to string")
    given.packer, given.first_row = StorePacker.of(stored, given.names), first_row
