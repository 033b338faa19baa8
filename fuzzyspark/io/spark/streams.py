"""Arrow batches between this process and a Spark frame."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_schema

from fuzzyspark.engine.spark.frames import map_batches
from fuzzyspark.engine.spark.sessions import runs_here
from fuzzyspark.io.files import SPARK_VERSION
from fuzzyspark.io.parquet_files import write_parquet
from fuzzyspark.io.rows import Rows, converted, portable
from fuzzyspark.io.spark.places import literal_path
from fuzzyspark.io.temporary import temporary_folder

_CELL = T.StructType([T.StructField("cell", T.BinaryType())])


def frame_of(spark: SparkSession, rows: Rows) -> DataFrame:
    """Every row is read, and so checked, before this returns. No file is left for the frame to depend on."""
    names = rows.schema.names
    schema = numbered(converted(rows.schema, portable))
    batches = (cast_batch(batch, schema) for batch in rows.batches)
    if not runs_here(spark):
        cells = spark.createDataFrame([(cell[0][0].as_py(),) for cell in _packed(batches)], _CELL)
        return cells.mapInArrow(_unpacked, spark_schema(schema)).toDF(*names)
    with temporary_folder() as folder:
        path = folder / "rows.parquet"
        write_parquet(Rows(schema.with_metadata({SPARK_VERSION: spark.version}), batches), path)
        # Spark frees a checkpoint when no frame needs it, and when it ends. Nobody could tell that of a file.
        return spark.read.schema(spark_schema(schema)).parquet(literal_path(path)).localCheckpoint().toDF(*names)


def numbered(schema: pa.Schema) -> pa.Schema:
    """Under names that no part of Spark takes for anything else."""
    return pa.schema([(f"c{at}", kind) for at, kind in enumerate(schema.types)])


def spark_schema(schema: pa.Schema) -> T.StructType:
    return from_arrow_schema(schema, prefer_timestamp_ntz=True)


def cast_batch(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    return pa.record_batch(list(map(_cast, batch.columns, schema.types)), schema=schema)


def _cast(column: pa.Array, kind: pa.DataType) -> pa.Array:
    """Arrow refuses to store a null variant as Spark sends it, with nulls in required fields. Rebuilding fills them."""
    return pa.array(column.to_pylist(), kind) if " not null" in str(kind) else column.cast(kind)


def stream(frame: DataFrame, folder: Path) -> Iterator[pa.RecordBatch]:
    """The rows, computed in parallel and handed over in order, under other names. `folder` is for temporary files."""
    if not runs_here(frame.sparkSession):
        # Executors may share no disk with the driver, so the batches come as bytes, one partition at a time.
        for row in map_batches(frame, _packed, _CELL).toLocalIterator(prefetchPartitions=True):
            yield from pa.ipc.open_stream(pa.py_buffer(row.cell))
        return
    folder.mkdir(parents=True, exist_ok=True)
    for row in map_batches(frame, partial(_spilled, folder.resolve()), _CELL).collect():
        part = folder / row.cell.decode()
        with pa.OSFile(str(part)) as file:
            while file.tell() < file.size():
                yield from pa.ipc.open_stream(file)
        part.unlink()


def _write(batch: pa.RecordBatch, sink: pa.NativeFile) -> None:
    with pa.ipc.new_stream(sink, batch.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
        writer.write_batch(batch)


def _cell(content: bytes) -> pa.RecordBatch:
    return pa.record_batch([pa.array([content])], names=["cell"])


def _packed(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        _write(batch, sink := pa.BufferOutputStream())
        yield _cell(sink.getvalue().to_pybytes())


def _unpacked(cells: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in cells:
        for cell in batch.column(0):
            yield from pa.ipc.open_stream(cell.as_buffer())


def _spilled(folder: Path, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    name = uuid4().hex
    with pa.OSFile(str(folder / name), "wb") as file:
        for batch in batches:
            _write(batch, file)
    yield _cell(name.encode())
