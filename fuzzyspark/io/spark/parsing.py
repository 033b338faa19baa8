"""Text files that are too large to send, or are behind a URI: the executors parse them, with the driver's own code."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import chain

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from fuzzyspark.engine.spark.frames import map_batches
from fuzzyspark.errors import DataError, LimitError
from fuzzyspark.io import grids, json_lines
from fuzzyspark.io.endpoints import Source
from fuzzyspark.io.json_types import Shape
from fuzzyspark.io.spark.places import literal_path
from fuzzyspark.io.spark.streams import numbered, spark_schema
from fuzzyspark.io.text_files import local_files, one_file

MAX_REMOTE_BYTES = 512 << 20  # a file behind a URI is held whole by the task that parses it
_SHAPES = spark_schema(pa.schema([("shape", pa.binary())]))
Batches = Iterable[pa.RecordBatch]


def parse_grids(spark: SparkSession, source: Source, wanted: Sequence[str]) -> DataFrame:
    """A task parses each file: its content or, where that is null, the file at its path."""
    source = one_file(source, str(source.local or source.path))  # a task has another working folder

    def files_in(listed: Batches) -> Iterator[tuple[Source, bytes | None]]:
        for entry in chain.from_iterable(batch.to_pylist() for batch in listed):
            yield one_file(source, entry["path"]), entry["content"]

    def header(listed: Batches) -> Iterator[pa.RecordBatch]:
        for file, content in files_in(listed):
            yield pa.record_batch([pa.array(grids.header_of(file, wanted, content).names)], names=["name"])

    files = _listed(spark, source)
    first = files.where(F.col("path") == files.agg(F.min("path")).collect()[0][0])
    names = [row.name for row in first.mapInArrow(header, "name string").collect()]
    schema = numbered(pa.schema([(name, pa.string()) for name in names]))

    def parse(listed: Batches) -> Iterator[pa.RecordBatch]:
        for file, content in files_in(listed):
            for batch in grids.rows_under(names, file, wanted, content):
                yield pa.record_batch(batch.columns, schema=schema)

    return files.mapInArrow(parse, spark_schema(schema)).toDF(*names)


def _listed(spark: SparkSession, source: Source) -> DataFrame:
    if source.local:
        paths = [(str(file.local), None) for file in local_files(source)]
        return spark.createDataFrame(paths, "path string, content binary").repartition(len(paths))
    files = spark.read.format("binaryFile").option("recursiveFileLookup", True).load(source.path).where("length > 0")
    largest = files.agg(F.max("length")).collect()[0][0]
    if largest is None:
        raise DataError(f"{source} holds no data; check the path")
    if largest > MAX_REMOTE_BYTES:
        raise LimitError(f"{source} has a file of over {MAX_REMOTE_BYTES >> 20} MB; split it, or give a mounted path")
    return files.select("path", "content")


def parse_json_lines(spark: SparkSession, source: Source) -> DataFrame:
    """Spark splits the files into lines. Any columns after the line come from NAME=VALUE folders."""
    lines = spark.read.text(literal_path(source))
    partitions = lines.schema.fields[1:]

    def objects(batch: pa.RecordBatch) -> tuple[list[json_lines.Object], pa.RecordBatch]:
        texts = batch.column(0).cast(pa.binary()).to_pylist()
        filled = [bool(text.strip()) for text in texts]
        return json_lines.parsed(texts, source), batch.filter(pa.array(filled, pa.bool_()))

    def shapes(batches: Batches) -> Iterator[pa.RecordBatch]:
        shape = reduce(Shape.add, (Shape.of(objects(batch)[0]) for batch in batches), Shape())
        yield pa.record_batch([pa.array([pickle.dumps(shape)])], names=["shape"])

    found = (pickle.loads(row.shape) for row in map_batches(lines, shapes, _SHAPES).collect())
    schema = json_lines.schema_of(reduce(Shape.add, found, Shape()), source)
    names = [*schema.names, *(field.name for field in partitions)]
    slots = [f"c{at}" for at in range(len(names))]

    def parse(batches: Batches) -> Iterator[pa.RecordBatch]:
        for values, batch in map(objects, batches):
            yield pa.record_batch([*json_lines.batch_of(values, schema, source).columns, *batch.columns[1:]], slots)

    result = spark_schema(numbered(schema))
    for slot, field in zip(slots[len(schema) :], partitions, strict=True):
        result = result.add(slot, field.dataType)
    return map_batches(lines, parse, result).toDF(*names)
