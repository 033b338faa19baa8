"""Turn a Source into a DataFrame."""

from collections.abc import Sequence

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from fuzzyspark.engine.spark.sessions import runs_here
from fuzzyspark.errors import DataError
from fuzzyspark.io import jdbc
from fuzzyspark.io.checks import check
from fuzzyspark.io.endpoints import Source
from fuzzyspark.io.failures import one_line_failures
from fuzzyspark.io.grid_frames import read_grid
from fuzzyspark.io.header import spelt_as
from fuzzyspark.io.parquet_files import copy_for_spark, open_parquet, spark_schema
from fuzzyspark.io.places import lasting_folder, literal_path, spark_path


def read_source(spark: SparkSession, source: Source, wanted: Sequence[str]) -> DataFrame:
    check([source], [])
    with one_line_failures([source], f"cannot read {source}{' as JSON Lines' * (source.kind == 'jsonl')}"):
        if source.is_text:
            return read_grid(spark, source, wanted)
        frame = _typed(spark, source)
        if not frame.columns:
            raise DataError(f"{source} has no columns; check that it is the right input")
        names = spelt_as(frame.columns, wanted, source)
        return frame if names == frame.columns else frame.toDF(*names)


def _typed(spark: SparkSession, source: Source) -> DataFrame:
    match source.kind:
        case "jdbc":
            return jdbc.read(spark, source)
        case "table":
            return spark.table(source.table or "")
        case "delta":
            return spark.read.format("delta").load(spark_path(source))
        case "jsonl":
            return _json_lines(spark, source)
    path = literal_path(source)
    if source.local and source.local.is_file():
        with open_parquet(source) as file:
            # Spark also passes over a file whose name starts with _ or a dot.
            unreadable = spark_schema(file.schema_arrow) != file.schema_arrow or source.local.name[0] in "_."
            if unreadable and runs_here(spark):
                copy = lasting_folder() / "rows.parquet"
                copy_for_spark(source, file, copy)
                path = literal_path(copy)
    # Without mergeSchema, a column that only some of a folder's files have might be dropped.
    return spark.read.parquet(path, mergeSchema=True)


def _json_lines(spark: SparkSession, source: Source) -> DataFrame:
    # Joining two files can leave two objects on a line, and Spark would keep only the first.
    outside_strings = F.regexp_replace("value", r'"(?:[^"\\]++|\\.)*+"', "")
    joined = F.col("value").rlike(r"\}\s*\{") & outside_strings.rlike(r"\}\s*\{")
    if not spark.read.text(literal_path(source)).where(joined).isEmpty():
        raise DataError(f"{source} has two objects on one line; put each on a line of its own")
    return spark.read.json(literal_path(source), mode="FAILFAST")
