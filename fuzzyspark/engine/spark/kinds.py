"""Spark's column types as Arrow's, in which rows travel."""

from collections.abc import Iterator
from inspect import signature
from typing import Any

import pyarrow as pa
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_schema

from fuzzyspark.errors import ConfigError

# By name, since older releases lack some of the classes.
_UNCARRIED = {
    "YearMonthIntervalType": "cast it to string",
    "CalendarIntervalType": "cast it to string",
    "GeometryType": "convert it with st_asbinary",
    "GeographyType": "convert it with st_asbinary",
}
_SIMPLE = {"string", "binary", "boolean", "byte", "short", "integer", "long", "float", "double", "decimal", "date"}


def arrow_schema(schema: T.StructType) -> pa.Schema:
    """With timestamps in UTC, whatever the session's zone."""
    zone: dict[str, Any] = {"timezone": "UTC"} if "timezone" in signature(to_arrow_schema).parameters else {}
    return to_arrow_schema(schema, **zone)


def spark_type(kind: pa.DataType) -> T.DataType:
    return from_arrow_type(kind, prefer_timestamp_ntz=True)


def is_simple(schema: T.StructType) -> bool:
    """Whether Arrow batches of these columns are the same after a trip through Spark's rows."""
    return all(field.dataType.typeName() in _SIMPLE for field in schema)


def is_opaque(kind: T.DataType) -> bool:
    """Whether only Spark can tell what values of this type say, as with variants and ML vectors."""
    return any(isinstance(each, T.UserDefinedType) or each.typeName() == "variant" for each, _ in _nested(kind, True))


def require_carried(field: T.StructField, role: str) -> None:
    """Refuse a column that Spark cannot send through Arrow and back."""
    for what, remedy in _obstacles(field.dataType):
        raise ConfigError(
            f"column {field.name!r} of the {role} holds {what}, which Arrow cannot carry; {remedy}, or leave it out"
        )


def _obstacles(column: T.DataType) -> Iterator[tuple[str, str]]:
    for kind, nullable in _nested(column, True):
        if isinstance(kind, T.StructType) and len(set(kind.names)) < len(kind.names):
            yield "a struct with two fields of one name", "cast it to a struct with other names"
        elif isinstance(kind, T.NullType) and not nullable:
            yield "an array or map without a type", "cast it to one such as array<string>"
        elif remedy := _UNCARRIED.get(type(kind).__name__):
            yield f"values of the type {kind.simpleString()}", remedy


def _nested(kind: T.DataType, nullable: bool) -> Iterator[tuple[T.DataType, bool]]:
    """A type and all those inside it, each with whether it may be null."""
    yield kind, nullable
    match kind:
        case T.ArrayType():
            yield from _nested(kind.elementType, kind.containsNull)
        case T.MapType():
            yield from _nested(kind.keyType, False)
            yield from _nested(kind.valueType, kind.valueContainsNull)
        case T.StructType():
            for field in kind.fields:
                yield from _nested(field.dataType, field.nullable)
