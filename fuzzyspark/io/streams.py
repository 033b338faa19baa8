"""A frame's rows on their way to a single file: computed in parallel, then handed over in order, a batch at a time."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from fuzzyspark.engine.spark.frames import map_batches
from fuzzyspark.engine.spark.sessions import runs_here

_CELL = T.StructType([T.StructField("cell", T.BinaryType())])


def stream(frame: DataFrame, folder: Path) -> Iterator[pa.RecordBatch]:
    """The batches' columns are in the frame's order, under other names. `folder` is for temporary files."""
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


def _spilled(folder: Path, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    name = uuid4().hex
    with pa.OSFile(str(folder / name), "wb") as file:
        for batch in batches:
            _write(batch, file)
    yield _cell(name.encode())
