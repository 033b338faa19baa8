"""Column types that a destination cannot hold, in forms that it can."""

from collections.abc import Callable

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DecimalType

from fuzzyspark.engine.spark.frames import quoted

# Spark's own formats cut timestamps to milliseconds, and it leaves nulls out.
JSON_OPTIONS = {
    "ignoreNullFields": "false",
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",
    "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
}
_PLAIN = {"string", "boolean", "byte", "short", "integer", "long", "float", "double", "decimal", "date"}
_MOMENTS = {"timestamp", "timestamp_ntz"}


def flat(frame: DataFrame, *, binary_as_text: bool = True, moments: str | None = None) -> DataFrame:
    """Nested values as JSON, bytes as hexadecimal, rare types as text; timestamps as the type `moments`, if given."""

    def convert(column: Column, kind: str) -> Column:
        if kind in ("array", "map", "struct"):
            return F.to_json(column, JSON_OPTIONS)
        if kind == "binary":
            return F.hex(column) if binary_as_text else column
        if kind in _MOMENTS:
            return column.cast(moments) if moments else column
        return column if kind in _PLAIN else column.cast("string")

    return _converted(frame, convert)


def for_csv(frame: DataFrame) -> DataFrame:
    """With more than six places, Spark and Arrow would both write a decimal zero as 0E-18."""
    scales = {f.name: f.dataType.scale for f in frame.schema if isinstance(f.dataType, DecimalType)}
    plain = {name: F.translate(F.format_number(quoted(name), n), ",", "") for name, n in scales.items() if n > 6}
    return flat(frame.withColumns(plain) if plain else frame, moments="string")


def without_voids(frame: DataFrame) -> DataFrame:
    """A column of bare NULLs has no type that Parquet or Delta can store."""
    if all(field.dataType.typeName() != "void" for field in frame.schema):
        return frame
    return _converted(frame, lambda column, kind: column.cast("string") if kind == "void" else column)


def _converted(frame: DataFrame, convert: Callable[[Column, str], Column]) -> DataFrame:
    return frame.select([convert(quoted(f.name), f.dataType.typeName()).alias(f.name) for f in frame.schema])
