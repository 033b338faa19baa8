"""CSV and Excel rows on their way into Spark. One parser serves all; where it runs depends on where the file is."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from itertools import chain, islice

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from fuzzyspark.engine.spark.sessions import runs_here
from fuzzyspark.errors import DataError, LimitError
from fuzzyspark.io import grids
from fuzzyspark.io.endpoints import Source
from fuzzyspark.io.header import Row
from fuzzyspark.io.places import lasting_folder, literal_path

MAX_SENT_BYTES = 32 << 20  # the driver sends a file up to this size to a cluster, which then need not see it
MAX_REMOTE_BYTES = 512 << 20  # a file behind a URI is held whole by the task that parses it
_BATCHES_IN_GROUP = 50

log = logging.getLogger("fuzzyspark")


def read_grid(spark: SparkSession, source: Source, wanted: Sequence[str]) -> DataFrame:
    if not source.local:
        return _on_executors(_remote_files(spark, source), source, wanted)
    files = grids.local_files(source)
    paths = [file.local for file in files if file.local]
    here = runs_here(spark)
    if not here and sum(path.stat().st_size for path in paths) > MAX_SENT_BYTES:
        listed = spark.createDataFrame([(str(path), None) for path in paths], "path string, content binary")
        return _on_executors(listed.repartition(len(paths)), source, wanted)
    opened = grids.opened(files)
    first = grids.read_table(*next(opened), wanted)
    if first.rows_above:
        log.warning("Rows above the header of %s, left out: %d", source, first.rows_above)
    rows = chain(first.rows, grids.rows_under(first.names, opened, wanted))
    width = len(first.names)
    if here:
        return _through_parquet(spark, rows, width).toDF(*first.names)
    return spark.createDataFrame([[cell or None for cell in row] for row in rows], _schema(width)).toDF(*first.names)


def _schema(width: int) -> str:
    return ", ".join(f"c{at} string" for at in range(width))


def _through_parquet(spark: SparkSession, rows: Iterator[Row], width: int) -> DataFrame:
    """Every row is checked before any matching starts, and Spark gets a file that it can read in parallel."""
    path = lasting_folder() / "rows.parquet"
    schema = pa.schema([(f"c{at}", pa.string()) for at in range(width)])
    with pq.ParquetWriter(path, schema, use_dictionary=False, write_statistics=False) as writer:
        batches = grids.batches(rows, width)
        while group := list(islice(batches, _BATCHES_IN_GROUP)):
            writer.write_table(pa.Table.from_batches(group))
    return spark.read.schema(_schema(width)).parquet(literal_path(path))


def _remote_files(spark: SparkSession, source: Source) -> DataFrame:
    files = spark.read.format("binaryFile").option("recursiveFileLookup", True).load(source.path).where("length > 0")
    largest = files.agg(F.max("length")).collect()[0][0]
    if largest is None:
        raise DataError(f"{source} holds no data; check the path")
    if largest > MAX_REMOTE_BYTES:
        raise LimitError(f"{source} has a file of over {MAX_REMOTE_BYTES >> 20} MB; split it, or give a mounted path")
    return files.select("path", "content")


def _on_executors(files: DataFrame, source: Source, wanted: Sequence[str]) -> DataFrame:
    """A task parses each file: its content or, where that is null, the file at its path."""

    def opened(listed: Iterable[pa.RecordBatch]) -> Iterator[grids.Opened]:
        for entry in chain.from_iterable(batch.to_pylist() for batch in listed):
            file = grids.one_file(source, entry["path"])
            yield from grids.opened([file]) if entry["content"] is None else [(file, BytesIO(entry["content"]))]

    def header(listed: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for file, stream in opened(listed):
            yield pa.record_batch([pa.array(grids.read_table(file, stream, wanted).names)], names=["name"])

    first = files.where(F.col("path") == files.agg(F.min("path")).collect()[0][0])
    names = [row.name for row in first.mapInArrow(header, "name string").collect()]

    def parse(listed: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return grids.batches(grids.rows_under(names, opened(listed), wanted), len(names))

    return files.mapInArrow(parse, _schema(len(names))).toDF(*names)
