"""Spark's column types as Arrow's, in which rows travel."""

from collections.abc import Iterator
from inspect import signature
from typing import Any

import pyarrow as pa
from pyspark.sql import types as T
from pyspark.sql.pandas.types import to_arrow_schema

from fuzzyspark.errors import ConfigError

# By name, since older releases lack some of the classes.
_UNCARRIED = {
    "YearMonthIntervalType": "cast it to string",
    "CalendarIntervalType": "cast it to string",
    "GeometryType": "convert it with st_asbinary",
    "GeographyType": "convert it with st_asbinary",
}


def arrow_schema(schema: T.StructType) -> pa.Schema:
    """With timestamps in UTC, whatever the session's zone."""
    zone: dict[str, Any] = {"timezone": "UTC"} if "timezone" in signature(to_arrow_schema).parameters else {}
    return to_arrow_schema(schema, **zone)


def require_carried(field: T.StructField, role: str) -> None:
    """Refuse a column that Spark cannot send through Arrow and back."""
    for what, remedy in _obstacles(field.dataType, nullable=True):
        raise ConfigError(
            f"column {field.name!r} of the {role} holds {what}, which Arrow cannot carry; {remedy}, or leave it out"
        )


def _obstacles(kind: T.DataType, nullable: bool) -> Iterator[tuple[str, str]]:
    match kind:
        case T.ArrayType():
            yield from _obstacles(kind.elementType, kind.containsNull)
        case T.MapType():
            yield from _obstacles(kind.keyType, nullable=False)
            yield from _obstacles(kind.valueType, kind.valueContainsNull)
        case T.StructType():
            if len(set(kind.names)) < len(kind.names):
                yield "a struct with two fields of one name", "cast it to a struct with other names"
            for field in kind.fields:
                yield from _obstacles(field.dataType, field.nullable)
        case T.NullType() if not nullable:
            yield "an array or map without a type", "cast it to one such as array<string>"
        case _ if remedy := _UNCARRIED.get(type(kind).__name__):
            yield f"values of the type {kind.simpleString()}", remedy
