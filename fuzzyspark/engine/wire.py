"""Parcels as bytes: as rows of a Spark frame, or in a file."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa

from fuzzyspark.engine.flow import Channel, Parcel

SCHEMA = "shard long, name string, blob binary"
BLOB_BYTES = 1 << 20  # the JVM copies each cell whole, several times


def encode_table(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def decode_table(blob: pa.Buffer | bytes | bytearray) -> pa.Table:
    return pa.ipc.open_stream(pa.py_buffer(blob)).read_all()


def encode(parcels: Iterable[Parcel]) -> Iterator[pa.RecordBatch]:
    held: list[tuple[int, str, pa.Buffer]] = []
    size = 0
    for shard, channel, table in parcels:
        for piece in _pieces(table, BLOB_BYTES):
            held.append((shard, channel.name, encode_table(piece)))
            size += held[-1][2].size
            if size >= BLOB_BYTES:
                yield _batch(held)
                held, size = [], 0
    if held:
        yield _batch(held)


def decode(batches: Iterable[pa.RecordBatch]) -> Iterator[Parcel]:
    for batch in batches:
        for shard, name, blob in zip(batch["shard"].to_pylist(), batch["name"].to_pylist(), batch["blob"], strict=True):
            yield Parcel(shard, Channel(name), decode_table(blob.as_buffer()))


def as_rows(tables: Iterable[pa.Table]) -> Iterator[pa.RecordBatch]:
    for table in tables:
        for piece in _pieces(table, 4 * BLOB_BYTES):
            yield from piece.combine_chunks().to_batches()


def regardless(make: Callable[[], Iterable[pa.RecordBatch]]) -> Callable[[Iterable[object]], Iterator[pa.RecordBatch]]:
    """A function for `mapInArrow` that has no use for its input. Spark ends a worker that leaves its input unread."""

    def function(batches: Iterable[object]) -> Iterator[pa.RecordBatch]:
        list(batches)
        yield from make()

    return function


def _pieces(table: pa.Table, size: int) -> list[pa.Table]:
    count = 1 if len(table) < 2 else min(table.nbytes // size + 1, len(table))
    step = -(-len(table) // count)
    return [table] if count == 1 else [table.slice(start, step) for start in range(0, len(table), step)]


def _batch(rows: list[tuple[int, str, pa.Buffer]]) -> pa.RecordBatch:
    shards, names, blobs = zip(*rows, strict=True)
    offsets = np.cumsum([0, *(blob.size for blob in blobs)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), blobs[0] if len(blobs) == 1 else pa.py_buffer(b"".join(blobs))]
    columns = [pa.array(shards, pa.int64()), pa.array(names), pa.Array.from_buffers(pa.binary(), len(rows), buffers)]
    return pa.record_batch(columns, names=["shard", "name", "blob"])
