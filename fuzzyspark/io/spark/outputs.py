"""The kind of output that writes a Spark frame to each kind of destination."""

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from fuzzyspark.io.destinations import Destination
from fuzzyspark.io.files import unwritable
from fuzzyspark.io.rows import Rows
from fuzzyspark.io.spark.catalog_output import CatalogOutput, catalog_has
from fuzzyspark.io.spark.database_output import DatabaseOutput, table_exists
from fuzzyspark.io.spark.delta_output import DeltaOutput
from fuzzyspark.io.spark.failures import one_line_failures
from fuzzyspark.io.spark.file_output import SparkOutput
from fuzzyspark.io.spark.streams import frame_of

_OUTPUTS: dict[str, type[SparkOutput]] = {"jdbc": DatabaseOutput, "table": CatalogOutput, "delta": DeltaOutput}


def spark_output(rows: DataFrame | pa.Table, destination: Destination, spark: SparkSession) -> SparkOutput:
    with one_line_failures([destination], f"cannot write {destination}"), unwritable(destination):
        frame = frame_of(spark, Rows.of(rows)) if isinstance(rows, pa.Table) else rows
        return _OUTPUTS.get(destination.kind, SparkOutput)(frame, destination)


def check_table(spark: SparkSession, destination: Destination) -> None:
    if destination.table:
        with one_line_failures([destination], f"cannot write {destination}"):
            (table_exists if destination.url else catalog_has)(spark, destination)
