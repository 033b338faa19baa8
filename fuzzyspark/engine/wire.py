"""Parcels as bytes: as rows of a Spark frame, or in a file."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from fuzzyspark.engine.flow import Channel, Parcel

COLUMNS = ["shard", "name", "blob", "carried"]
SCHEMA = "shard long, name string, blob binary, carried binary"
BLOB_BYTES = 1 << 20  # the JVM copies each cell whole, several times

Cell: TypeAlias = pa.Buffer | bytes | bytearray
_Row = tuple[int, str, pa.Buffer, pa.Buffer | None]


def encode_table(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def decode_table(blob: Cell) -> pa.Table:
    return pa.ipc.open_stream(pa.py_buffer(blob)).read_all()


def encode(parcels: Iterable[Parcel], carried: Collection[str] = ()) -> Iterator[pa.RecordBatch]:
    """The values of any `carried` columns go into a cell of their own, which Spark can leave behind unread."""
    held: list[_Row] = []
    size = 0
    for shard, channel, table in parcels:
        apart = [name for name in carried if name in table.schema.names]
        for piece in _pieces(table, BLOB_BYTES):
            rest = encode_table(piece.select(apart)) if apart else None
            blob = encode_table(
                _with_columns(piece, pa.table(dict.fromkeys(apart, pa.nulls(len(piece))))) if apart else piece
            )
            held.append((shard, channel.name, blob, rest))
            size += blob.size + (rest.size if rest else 0)
            if size >= BLOB_BYTES:
                yield _batch(held)
                held, size = [], 0
    if held:
        yield _batch(held)


def decode(batches: Iterable[pa.RecordBatch]) -> Iterator[Parcel]:
    return (parcel for parcel, _ in decode_with_sizes(batches))


def decode_with_sizes(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[Parcel, int]]:
    """Each parcel, and the bytes of its carried columns."""
    for batch in batches:
        shards, names, blobs, rests = batch.columns
        for shard, name, blob, rest in zip(shards.to_pylist(), names.to_pylist(), blobs, rests, strict=True):
            carried = rest.as_buffer() if rest.is_valid else None
            yield parcel_of(shard, name, blob.as_buffer(), carried), carried.size if carried else 0


def parcel_of(shard: int, name: str, blob: Cell, carried: Cell | None) -> Parcel:
    """From one row. Carried columns that were left behind are all null."""
    table = decode_table(blob)
    return Parcel(shard, Channel(name), table if carried is None else _with_columns(table, decode_table(carried)))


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


def _with_columns(table: pa.Table, others: pa.Table) -> pa.Table:
    """In place of its own of the same names."""
    for field, values in zip(others.schema, others.columns, strict=True):
        table = table.set_column(table.schema.get_field_index(field.name), field, values)
    return table


def _batch(rows: list[_Row]) -> pa.RecordBatch:
    shards, names, blobs, rests = zip(*rows, strict=True)
    columns = [pa.array(shards, pa.int64()), pa.array(names), _cells(blobs), _cells(rests)]
    return pa.record_batch(columns, names=COLUMNS)


def _cells(cells: Sequence[pa.Buffer | None]) -> pa.Array:
    there = [cell for cell in cells if cell is not None]
    valid = pa.array([cell is not None for cell in cells]).buffers()[1]
    offsets = np.cumsum([0, *(cell.size if cell else 0 for cell in cells)], dtype=np.int32)
    values = there[0] if len(there) == 1 else pa.py_buffer(b"".join(there))
    return pa.Array.from_buffers(pa.binary(), len(cells), [valid, pa.py_buffer(offsets), values])
