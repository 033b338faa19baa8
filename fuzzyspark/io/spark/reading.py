"""Turn a Source into a DataFrame."""

from collections.abc import Sequence

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from fuzzyspark.engine.spark.sessions import runs_here
from fuzzyspark.errors import DataError
from fuzzyspark.io.checks import check, needs_spark
from fuzzyspark.io.endpoints import Source
from fuzzyspark.io.parquet_files import read_parquet
from fuzzyspark.io.paths import data_files, spark_path
from fuzzyspark.io.reading import named_as_wanted, read_rows
from fuzzyspark.io.rows import converted, portable
from fuzzyspark.io.spark import jdbc, parsing
from fuzzyspark.io.spark.failures import one_line_failures
from fuzzyspark.io.spark.places import literal_path
from fuzzyspark.io.spark.row_groups import offer_row_groups
from fuzzyspark.io.spark.streams import frame_of
from fuzzyspark.io.text_files import local_files, one_file

MAX_SENT_BYTES = 32 << 20  # the driver sends files up to this size to a cluster, which then need not see them


def read_source(spark: SparkSession, source: Source, wanted: Sequence[str]) -> DataFrame:
    check([source], [])
    with one_line_failures([source], f"cannot read {source}"):
        if _is_read_by_driver(spark, source):
            try:
                return frame_of(spark, read_rows(source, wanted))
            except pa.ArrowInvalid:
                raise DataError(f"{source} has timestamps finer than Spark's microseconds; round them") from None
        if source.is_text:
            return parsing.parse_grids(spark, source, wanted)
        frame = _typed(spark, source)
        names = named_as_wanted(frame.columns, wanted, source)
        frame = frame if names == frame.columns else frame.toDF(*names)
        if source.kind == "parquet" and source.local and source.local.is_file() and runs_here(spark):
            offer_row_groups(frame, source.local)
        return frame


def _is_read_by_driver(spark: SparkSession, source: Source) -> bool:
    if needs_spark(source) or source.kind == "delta" or (source.kind == "parquet" and _suits_spark(source)):
        return False
    is_small = sum(file.local.stat().st_size for file in local_files(source) if file.local) <= MAX_SENT_BYTES
    return is_small or (runs_here(spark) and source.kind != "jsonl")  # JSON Lines can be parsed in parallel


def _suits_spark(source: Source) -> bool:
    """pandas writes nanoseconds, most releases have no time of day, and Spark passes over a name such as _a.parquet."""
    assert source.local
    first = next(iter(data_files(source.local)), source.local) if source.local.is_dir() else source.local
    if first.is_dir():
        return True

    def readable(kind: pa.DataType) -> pa.DataType:
        return portable(kind) if pa.types.is_time(kind) or (pa.types.is_timestamp(kind) and kind.unit == "ns") else kind

    schema = read_parquet(source if first == source.local else one_file(source, str(first))).schema
    return converted(schema, readable) == converted(schema, lambda kind: kind) and first.name[0] not in "_."


def _typed(spark: SparkSession, source: Source) -> DataFrame:
    match source.kind:
        case "jdbc":
            return jdbc.read(spark, source)
        case "table":
            return spark.table(source.table or "")
        case "delta":
            return spark.read.format("delta").load(spark_path(source))
        case "jsonl":
            return parsing.parse_json_lines(spark, source)
    # Without mergeSchema, a column that only some of a folder's files have might be dropped.
    # Spark 3 would refuse a date such as 0001-01-01 in a file that Spark did not write.
    return spark.read.parquet(literal_path(source), mergeSchema=True, datetimeRebaseMode="CORRECTED")
