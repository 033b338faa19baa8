"""A frame's columns in types that a destination, or Arrow on the way to it, can hold."""

import json
from collections.abc import Callable
from operator import is_
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fuzzyspark.engine.spark.frames import quote, quoted
from fuzzyspark.engine.spark.kinds import arrow_schema
from fuzzyspark.io.csv_writer import FORMULA
from fuzzyspark.io.files import SPARK_VERSION

# Spark's own formats cut timestamps to milliseconds, and it leaves nulls out.
JSON_OPTIONS = {
    "ignoreNullFields": "false",
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",
    "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
}
_PLAIN = {"string", "boolean", "byte", "short", "integer", "long", "float", "double", "decimal", "binary"}
_PLAIN |= {"date", "timestamp", "timestamp_ntz"}
_NESTED = (T.ArrayType, T.MapType, T.StructType)
_NULLABILITY = ("nullable", "containsNull", "valueContainsNull")


def for_text_file(frame: DataFrame, *, on_session_clock: bool) -> DataFrame:
    """Types that only Spark knows become text. The rest is left to `text_values`, as on the local engine."""

    def convert(column: Column, kind: T.DataType) -> Column:
        if isinstance(kind, T.TimestampType) and on_session_clock:
            return column.cast("timestamp_ntz")
        return column if _is_plain_throughout(kind) else _as_text(column, kind)

    return _converted(frame, convert)


def for_database(frame: DataFrame) -> DataFrame:
    return _converted(frame, lambda column, kind: column if kind.typeName() in _PLAIN else _as_text(column, kind))


def without_voids(frame: DataFrame) -> DataFrame:
    """A column of bare NULLs has no type that Parquet or Delta can store."""
    return _converted(frame, lambda column, kind: column.cast("string") if isinstance(kind, T.NullType) else column)


def with_plain_strings(frame: DataFrame) -> DataFrame:
    """Spark Connect names even the default collation of its strings. In Delta's schema, only Spark could read that."""

    def convert(column: Column, kind: T.DataType) -> Column:
        return column.cast(_in_sql(kind)) if _is_plain_throughout(kind) and "string" in kind.simpleString() else column

    return _converted(frame, convert)


def _in_sql(kind: T.DataType) -> str:
    match kind:
        case T.ArrayType():
            return f"array<{_in_sql(kind.elementType)}>"
        case T.MapType():
            return f"map<{_in_sql(kind.keyType)}, {_in_sql(kind.valueType)}>"
        case T.StructType():
            return f"struct<{', '.join(f'{quote(field.name)}: {_in_sql(field.dataType)}' for field in kind.fields)}>"
    return kind.simpleString()


def without_guards(frame: DataFrame) -> DataFrame:
    return _converted(frame, lambda column, _: F.regexp_replace(column, f"^'(?={FORMULA[1:]})", ""))


def file_schema(frame: DataFrame) -> pa.Schema:
    """The schema as Spark stores it in files, where every field may be null, with the notes that Spark adds."""

    def relaxed(part: dict[str, Any]) -> dict[str, Any]:
        return part | {name: True for name in _NULLABILITY if name in part}

    stored = json.dumps(json.loads(frame.schema.json(), object_hook=relaxed))
    # A type such as a vector is stored as its struct, whose fields its class would declare as never null again.
    schema = arrow_schema(T.StructType.fromJson(json.loads(stored, object_hook=lambda kind: kind.get("sqlType", kind))))
    notes = {SPARK_VERSION: frame.sparkSession.version, b"org.apache.spark.sql.parquet.row.metadata": stored}
    return schema.with_metadata(notes)


def comparable_schema(frame: DataFrame) -> pa.Schema:
    """For `check_fit`. A type that only Spark knows is stood for by one that equals no other."""

    def comparable(field: T.StructField) -> pa.DataType:
        if _is_plain_throughout(field.dataType) or isinstance(field.dataType, T.NullType):
            return arrow_schema(T.StructType([field])).types[0]
        return pa.struct([(field.dataType.simpleString(), pa.string())])

    return pa.schema([pa.field(field.name, comparable(field), field.nullable) for field in frame.schema])


def _is_plain_throughout(kind: T.DataType) -> bool:
    match kind:
        case T.ArrayType():
            return _is_plain_throughout(kind.elementType)
        case T.MapType():
            return _is_plain_throughout(kind.keyType) and _is_plain_throughout(kind.valueType)
        case T.StructType():
            is_distinct = 0 < len(set(kind.names)) == len(kind.names)
            return is_distinct and all(_is_plain_throughout(field.dataType) for field in kind.fields)
    return kind.typeName() in _PLAIN


def _as_text(column: Column, kind: T.DataType) -> Column:
    return F.to_json(column, JSON_OPTIONS) if isinstance(kind, _NESTED) else column.cast("string")


def _converted(frame: DataFrame, convert: Callable[[Column, T.DataType], Column]) -> DataFrame:
    columns = [quoted(name) for name in frame.columns]
    changed = [convert(column, field.dataType) for column, field in zip(columns, frame.schema, strict=True)]
    if all(map(is_, changed, columns)):
        return frame
    triples = zip(changed, columns, frame.columns, strict=True)
    return frame.select([old if new is old else new.alias(name) for new, old, name in triples])
