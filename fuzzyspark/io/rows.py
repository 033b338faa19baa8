"""Rows on their way in or out, and the types that a file or table can hold."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import pyarrow as pa
from pyarrow import types

from fuzzyspark.engine.local.spill import releasing
from fuzzyspark.errors import ConfigError, suggestion

BATCH_ROWS = 1 << 16
_SIGNED = {8: pa.int16(), 16: pa.int32(), 32: pa.int64(), 64: pa.decimal128(20, 0)}
_DIGITS = {8: 3, 16: 5, 32: 10, 64: 19}  # of a signed integer of so many bits
_EXACT_BITS = {pa.float32(): 24, pa.float64(): 53}
# By name, since older releases of Arrow lack the views.
_PLAINER = {
    **dict.fromkeys(("large_string", "string_view"), pa.string()),
    **dict.fromkeys(("large_binary", "binary_view"), pa.binary()),
    "date64[ms]": pa.date32(),
    "halffloat": pa.float32(),
}


@dataclass(frozen=True)
class Rows:
    """Batches that can be read once. Their columns have the schema's types, in its order."""

    schema: pa.Schema
    batches: Iterable[pa.RecordBatch]

    @classmethod
    def of(cls, table: pa.Table) -> "Rows":
        return cls(table.schema, releasing(table.to_batches(BATCH_ROWS)))

    def cast(self, convert: Callable[[pa.DataType], pa.DataType]) -> "Rows":
        return self.fitted(converted(self.schema, convert))

    def fitted(self, schema: pa.Schema) -> "Rows":
        """The rows under another schema, by name. A column that they lack is null."""
        places = {name.casefold(): at for at, name in enumerate(self.schema.names)}
        places |= {name: at for at, name in enumerate(self.schema.names) if name in schema.names}

        def column(batch: pa.RecordBatch, field: pa.Field) -> pa.Array:
            at = places.get(field.name, places.get(field.name.casefold()))
            return pa.nulls(len(batch), field.type) if at is None else batch.column(at).cast(field.type)

        batches = (pa.record_batch([column(batch, field) for field in schema], schema=schema) for batch in self.batches)
        return Rows(schema, batches)


def converted(schema: pa.Schema, convert: Callable[[pa.DataType], pa.DataType]) -> pa.Schema:
    """With `convert` applied to each type that holds no other. Every field may be null, and notes are left out."""

    def walk(kind: pa.DataType) -> pa.DataType:
        if isinstance(kind, pa.BaseExtensionType):
            return walk(kind.storage_type)
        if types.is_dictionary(kind):
            return walk(kind.value_type)
        if types.is_struct(kind):
            return pa.struct([(field.name, walk(field.type)) for field in kind])
        if types.is_map(kind):
            return pa.map_(walk(kind.key_type), walk(kind.item_type))
        if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
            return pa.list_(walk(kind.value_type))
        return convert(kind)

    return pa.schema([(field.name, walk(field.type)) for field in schema])


def plain(kind: pa.DataType) -> pa.DataType:
    """The usual one of Arrow's several layouts for the same values."""
    return pa.binary() if types.is_fixed_size_binary(kind) else _PLAINER.get(str(kind), kind)


def typed(kind: pa.DataType) -> pa.DataType:
    """A column of bare nulls has no type that Spark can read from a file."""
    return pa.string() if types.is_null(kind) else plain(kind)


def portable(kind: pa.DataType) -> pa.DataType:
    """The type as Spark and Delta hold it: they have microseconds, and no unsigned numbers or times of day."""
    if types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz and "UTC")
    if types.is_unsigned_integer(kind):
        return _SIGNED[kind.bit_width]
    return pa.string() if types.is_time(kind) else typed(kind)


def repeated_name(names: Sequence[str]) -> str | None:
    """Spark, Delta and most databases ignore the case of a column's name."""
    counts = Counter(name.casefold() for name in names)
    return next((name for name in names if counts[name.casefold()] > 1), None)


def spelt_in(names: Sequence[str], known: Sequence[str], destination: object) -> list[str]:
    """Each name as an existing table or folder spells it."""
    folded = {name.casefold(): name for name in known}
    for name in names:
        if name.casefold() not in folded:
            hint = suggestion(name, known)
            raise ConfigError(f"{destination} has no column {name!r}; add it there, leave it out, or {hint}")
    return [name if name in known else folded[name.casefold()] for name in names]


def check_fit(given: pa.Schema, existing: pa.Schema, destination: object) -> None:
    """Refuse rows that cannot be added, by name and without loss, to those that are there."""
    names = spelt_in(given.names, existing.names, destination)
    for field in existing:
        if not field.nullable and field.name not in names:
            raise ConfigError(f"{destination} needs a value in its column {field.name!r}; add it to the rows")
    held = converted(existing, portable)
    for name, field, ours in zip(names, given, converted(given, portable).types, strict=True):
        if not types.is_null(field.type) and not _widens(ours, held.field(name).type):
            raise ConfigError(
                f"column {name!r} of {destination} holds {held.field(name).type}, and the rows have {ours}; "
                "cast the column, or overwrite"
            )


def _widens(given: pa.DataType, held: pa.DataType) -> bool:
    """Whether the type `held` has room for every value of the type `given`."""
    if types.is_integer(given):
        if types.is_decimal(held):
            return _DIGITS[given.bit_width] <= held.precision - held.scale
        return given.bit_width <= (held.bit_width if types.is_integer(held) else _EXACT_BITS.get(held, 0))
    if types.is_decimal(given) and types.is_decimal(held):
        return given.scale <= held.scale and given.precision - given.scale <= held.precision - held.scale
    return given == held or (given, held) == (pa.float32(), pa.float64())
