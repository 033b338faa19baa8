"""Users' rows stay packed where they landed. Only their numbers travel, and answers come back to them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import offsets_of, order_by, runs
from fuzzyspark.engine.flow import Channel, Parcel

ROW = "row"  # unique within a table for one run: its partition, then its position there. It decides nothing.
PARTITION_BITS = 33  # as in Spark's monotonically_increasing_id
BLOCK_BITS = 10  # a block is 1,024 neighbouring row numbers
NUMBER_BYTES = 4096


def row_bytes(table: pa.Table) -> np.ndarray:
    """Roughly what each row holds. Values that are not strings or bytes count as the mean of their chunk."""
    sizes = np.zeros(len(table), np.int64)
    for column in table.columns:
        if column.type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
            sizes += pc.binary_length(column).fill_null(0).to_numpy() + 4
        else:
            means = np.array([chunk.nbytes // max(len(chunk), 1) for chunk in column.chunks], np.int64)
            sizes += np.repeat(means, [len(chunk) for chunk in column.chunks]) if len(means) else 0
    return sizes


def spaced(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """One partition's rows. Large ones take up several numbers, so that no block holds much more than 4 MB."""
    skipped = 0
    for table in tables:
        if skipped or table.nbytes > NUMBER_BYTES * min(len(table), 1 << BLOCK_BITS):
            gaps = offsets_of(row_bytes(table) // NUMBER_BYTES) + skipped
            numbers = pa.array(table[ROW].to_numpy() + gaps[:-1])
            table = table.set_column(table.schema.get_field_index(ROW), table.field(ROW), numbers)
            skipped = gaps[-1]
        yield table


def block_of(rows: np.ndarray) -> np.ndarray:
    """Blocks are dealt to the shards in turn."""
    return (rows >> PARTITION_BITS) * 7919 + ((rows & (2**PARTITION_BITS - 1)) >> BLOCK_BITS)


def blocks(channel: Channel, table: pa.Table) -> Iterator[Parcel]:
    block = block_of(table[ROW].to_numpy())
    for start, length in zip(*runs(block), strict=True):
        yield Parcel(int(block[start]), channel, table.slice(start, length))


def send_to_rows(channel: Channel, table: pa.Table, shards: int) -> Iterator[Parcel]:
    """Send what is known of some rows to the shards where those lie."""
    return channel.scatter(table, block_of(table[ROW].to_numpy()) % shards, shards)


def take_or_null(table: pa.Table, positions: np.ndarray) -> pa.Table:
    return table.take(pa.array(positions, mask=positions < 0))


def in_order(table: pa.Table, by: str = ROW) -> pa.Table:
    rows = table[by].to_numpy()
    return table.take(order_by(rows)) if (rows[1:] < rows[:-1]).any() else table


def output_table(
    columns: Sequence[pa.ChunkedArray | np.ndarray], wanted: Sequence[bool], rows: pa.ChunkedArray | None = None
) -> pa.Table:
    """What a last stage yields. With the ascending numbers of its `rows`, the local engine keeps the input's order."""
    named = {f"c{index}": column for index, column in enumerate(compress(columns, wanted))}
    return pa.table(named if rows is None else named | {ROW: rows})
