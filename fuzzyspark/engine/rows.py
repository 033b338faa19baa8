"""Users' rows stay packed where they landed. Only their numbers travel, and answers come back to them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import find, firsts, offsets_of, runs
from fuzzyspark.engine.flow import Parcel, Parts, scatter

ROW = "row"  # unique within a table for one run: its Spark partition, then its position there. It decides nothing.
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


def spaced(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """One partition's rows. Large ones take up several numbers, so that no block holds much more than 4 MB."""
    skipped = 0
    for batch in batches:
        if any(map(pa.types.is_nested, batch.schema.types)):  # pyarrow 14 crashes on Spark's empty inner lists
            batch = batch.take(np.arange(len(batch)))
        table = pa.Table.from_batches([batch])
        if skipped or batch.nbytes > NUMBER_BYTES * min(len(batch), 1024):
            gaps = offsets_of(row_bytes(table) // NUMBER_BYTES) + skipped
            numbers = pa.array(table[ROW].to_numpy() + gaps[:-1])
            table = table.set_column(table.schema.get_field_index(ROW), table.field(ROW), numbers)
            skipped = gaps[-1]
        yield table


def block_of(rows: np.ndarray) -> np.ndarray:
    """Blocks of 1,024 neighbouring rows are dealt to the shards in turn."""
    return (rows >> 33) * 7919 + ((rows & (2**33 - 1)) >> 10)


def blocks(name: str, table: pa.Table) -> Iterator[Parcel]:
    block = block_of(table[ROW].to_numpy())
    for start, length in zip(*runs(block), strict=True):
        yield Parcel(int(block[start]), name, table.slice(start, length))


def send_answers(answers: pa.Table, shards: int) -> Iterator[Parcel]:
    """Send answers to their `row`, and ask for the `other` rows that they name (-1 for none) to be sent there too."""
    target, other = block_of(answers[ROW].to_numpy()) % shards, answers["other"].to_numpy()
    yield from scatter("answers", answers, target, shards)
    wanted = np.flatnonzero(other >= 0)
    wanted = wanted[np.argsort(other[wanted] * shards + target[wanted])]
    wanted = wanted[firsts(other[wanted], target[wanted])]
    asks = pa.table({ROW: other[wanted], "target": target[wanted].astype(np.int32)})
    yield from scatter("asks", asks, block_of(other[wanted]) % shards, shards)


def lend_rows(name: str, columns: Sequence[str], shards: int, shard: int, parts: Parts) -> Iterable[Parcel]:
    """A stage that meets the asks of `send_answers` from the table called `name`."""
    if name in parts:
        rows, asks = parts[name].select([ROW, *columns]), parts["asks"]
        lent = rows.take(find(asks[ROW].to_numpy(), rows[ROW].to_numpy()))
        yield from scatter("others", lent, asks["target"].to_numpy(), shards)


def take_or_null(table: pa.Table, positions: np.ndarray) -> pa.Table:
    return table.take(pa.array(positions, mask=positions < 0))


def in_order(table: pa.Table) -> pa.Table:
    return table.take(np.argsort(table[ROW].to_numpy(), kind="stable"))


def output_table(columns: Sequence[pa.ChunkedArray | np.ndarray], wanted: Sequence[bool]) -> pa.Table:
    return pa.table({f"c{index}": column for index, column in enumerate(compress(columns, wanted))})
