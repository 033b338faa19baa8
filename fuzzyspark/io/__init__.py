"""Sources and destinations, with or without Spark. Importing this package loads neither pyspark nor Arrow.

check([source], [destination])
rows = read(None, source, ["name", "city"])
write([(rows, destination)])
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from fuzzyspark.io.checks import check, check_apart, check_side_files, needs_spark
from fuzzyspark.io.destinations import Destination, Written
from fuzzyspark.io.endpoints import Endpoint, Source
from fuzzyspark.io.jars import packages
from fuzzyspark.io.staging import whole_file, write_text
from fuzzyspark.io.temporary import Terminated, ending_cleanly, one_line_disk_errors

if TYPE_CHECKING:
    import pyarrow as pa

    from fuzzyspark.engine.local.spill import Workspace
    from fuzzyspark.io.spark.reading import SparkSession

__all__ = [
    "Destination",
    "Endpoint",
    "Source",
    "Terminated",
    "Written",
    "check",
    "check_apart",
    "check_columns",
    "check_outputs",
    "check_side_files",
    "check_tables",
    "ending_cleanly",
    "needs_spark",
    "one_line_disk_errors",
    "packages",
    "read",
    "read_empty",
    "whole_file",
    "without_formula_guard",
    "write",
    "write_text",
]


def read(
    spark: SparkSession | None, source: Source, wanted_columns: Sequence[str] = (), workspace: Workspace | None = None
) -> Any:
    """The source's rows: a Spark frame or, without a session, an Arrow table that is on disk if it is large.

    CSV and Excel values are text, as typed, and an empty cell is null. `wanted_columns` find the header under a title,
    and it is an error if the source lacks one of them.
    """
    if spark is not None:
        from fuzzyspark.io.spark.reading import read_source

        return read_source(spark, source, wanted_columns)
    from fuzzyspark.engine.local.spill import held
    from fuzzyspark.io.reading import read_rows

    rows = read_rows(source, wanted_columns)
    with one_line_disk_errors():
        return held(rows.batches, rows.schema, workspace)


def read_empty(source: Source, wanted_columns: Sequence[str] = ()) -> pa.Table:
    """A local source's columns and types, with no rows. Only JSON Lines have to be read through for it."""
    from fuzzyspark.io.reading import read_rows

    return read_rows(source, wanted_columns).schema.empty_table()


def check_columns(source: Source, wanted: Sequence[str]) -> list[str] | None:
    """Refuse a local CSV, Excel or Parquet file that lacks a wanted column. Returns its columns; None for others."""
    if source.local and (source.is_text or (source.kind == "parquet" and source.local.is_file())):
        return read_empty(source, wanted).column_names
    return None


def check_tables(spark: SparkSession, destinations: Sequence[Destination]) -> None:
    """Refuse a catalog or database table that exists unasked or cannot be reached."""
    from fuzzyspark.io.spark.outputs import check_table

    for destination in destinations:
        check_table(spark, destination)


def check_outputs(outputs: Sequence[tuple[Any, Destination]], spark: SparkSession | None = None) -> None:
    """Refuse whatever `write` would refuse and can be known from the rows' columns. Nothing is changed."""
    from fuzzyspark.io.writing import checked

    checked(outputs, spark, rehearse=True)


def write(outputs: Sequence[tuple[Any, Destination]], spark: SparkSession | None = None) -> list[Written]:
    """Write each Arrow table or Spark frame, complete or not at all. Destinations that share a workbook are its sheets.

    A single file keeps the rows' order. `spark` takes an Arrow table to a destination that needs Spark.
    """
    from fuzzyspark.io.writing import write_outputs

    return write_outputs(outputs, spark)


def without_formula_guard(rows: Any) -> Any:
    """Rows read from a CSV file that `write` made, less the apostrophe that it put before formulas."""
    import pyarrow as pa

    from fuzzyspark.io.csv_writer import without_guard

    if isinstance(rows, pa.Table):
        return pa.table(list(map(without_guard, rows.columns)), names=rows.column_names)
    from fuzzyspark.io.spark.values import without_guards

    return without_guards(rows)
