"""Pack a partition of a user's rows into parcels. Both engines run this same code."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import firsts, order_by
from fuzzyspark.engine.flow import Channel, Flow, Parcel, Parts, counter
from fuzzyspark.engine.rows import ROW, blocks, row_bytes, spaced
from fuzzyspark.engine.values import (
    as_numbers,
    as_text,
    as_type,
    combined,
    is_filled,
    is_text,
    on_the_clock,
    plain_type,
    value_hashes,
)

CONTENT, FILLED, LOT = "content", "filled", "lot"
CARRIED_BYTES = "carried_bytes"  # a count that is no part of a `Size`
MAX_VALUE_BYTES = 4_000_000
SAMPLE_ROWS, SAMPLE_BYTES = 4_000, 1_000_000


class Size(NamedTuple):
    rows: int
    text_bytes: int  # in the columns to match on
    bytes: int

    def within(self, most: Sequence[int]) -> bool:
        return all(size <= limit for size, limit in zip(self, most, strict=True))

    @staticmethod
    def of(loaded: Flow) -> "Size":
        return Size(*(loaded.counts[name] for name in Size._fields))


@dataclass
class Packer:
    """Each mapping is from a packed column to the user's column that it is made from, as c0, c1 and so on."""

    columns: Sequence[str]
    texts: dict[str, str] = field(default_factory=dict)
    clocks: dict[str, str] = field(default_factory=dict)
    given: dict[str, str] = field(default_factory=dict)  # texts that the engine has made already
    orderings: dict[str, str] = field(default_factory=dict)
    numbers: dict[str, str] = field(default_factory=dict)
    joined: dict[str, tuple[str, ...]] = field(default_factory=dict)  # several packed texts as one
    matched: dict[str, str] = field(default_factory=dict)  # the packed columns to match on, and the users' names
    carried: list[str] = field(default_factory=list)  # the user's columns that only pass through, if kept apart
    count_filled: bool = False
    identifying: Sequence[str] = ()  # if some of the user's columns tell all rows apart, `content` hashes only those
    by_reference: bool = False  # whether the user's columns hold only each row's position, in place of its values

    def packed(self, rows: pa.Table, *, with_lots: bool = False) -> pa.Table:
        """From the user's columns, the `given` ones, `row` and, to go by reference, `position`.

        A row's lot is a hash of its texts to match on.
        """
        own = rows.select(self.columns).columns
        added = {name: as_text(rows[source]) for name, source in self.texts.items()}
        added |= {name: rows[name] for name in self.given}
        added |= {name: as_text(on_the_clock(rows[source])) for name, source in self.clocks.items()}
        added |= {name: as_type(rows[source], plain_type(rows[source].type)) for name, source in self.orderings.items()}
        added |= {name: as_numbers(rows[source]) for name, source in self.numbers.items()}
        for name, parts in self.joined.items():
            texts = [(added[part] if part in added else rows[part]).cast(pa.large_string()) for part in parts]
            joined = pc.binary_join_element_wise(*texts, pa.scalar(" ", pa.large_string()), null_handling="replace")
            added[name] = pc.ascii_trim(joined, " ")
        hashes = {name: value_hashes(rows[name]) for name in self.identifying or self.columns}
        added[CONTENT] = combined(hashes.values(), len(rows)).view(np.int64)
        if with_lots:
            hashes |= {
                name: hashes[source]
                for name, source in self.texts.items()
                if is_text(rows[source].type) and source in hashes
            }
            lots = (value_hashes(added[name]) if name not in hashes else hashes[name] for name in self.matched)
            added[LOT] = combined(lots, len(rows))
        if self.count_filled:
            added[FILLED] = np.sum(list(map(is_filled, own)), axis=0, dtype=np.int32)
        if self.by_reference:
            own = [rows["position"]] * len(own)
        return pa.table(dict(zip(self.columns, own, strict=True)) | added | {ROW: rows[ROW]})

    def parcels(self, channel: Channel, partition: Iterable[pa.Table]) -> Iterator[Parcel]:
        """The rows in blocks, their counts, and their part of the sample that `sample_of` completes."""
        counts, sample = Counter[str](), None
        for table in spaced(self.packed(rows, with_lots=True) for rows in partition):
            texts, table = table.select([*self.matched, LOT]), table.drop_columns([LOT])
            yield from blocks(channel, table)
            carried = sum(table[column].nbytes for column in self.carried)
            counts.update({channel.name: len(table), "rows": len(table), "bytes": table.nbytes - carried})
            counts.update({CARRIED_BYTES: carried, carried_on(channel): carried})
            for column in self.matched:
                lengths = pc.binary_length(table[column])
                counts["text_bytes"] += pc.sum(lengths).as_py() or 0
                counts[too_long(channel, column)] += (pc.max(lengths).as_py() or 0) > MAX_VALUE_BYTES
            if self.matched:
                sample = _lowest(texts if sample is None else pa.concat_tables([sample, texts]))
        if sample is not None:
            yield sample_channel(channel).at(0, sample)
        yield counter(0, **counts)


def too_long(channel: Channel, column: str) -> str:
    """The name of the count of batches in which a column has a value past the limit."""
    return f"{channel.name}_long_{column}"


def carried_on(channel: Channel) -> str:
    """The name of the count of one table's carried bytes."""
    return f"{channel.name}_{CARRIED_BYTES}"


def sample_channel(channel: Channel) -> Channel:
    return Channel(f"{channel.name}_sample", lot=pa.uint64())


def sample_of(loaded: Flow, channels: Sequence[Channel]) -> Parts:
    """For each table that has rows: its packed texts to match on, in a bounded sample of its distinct rows.

    The sample follows from those texts alone, and not from their order, the other columns or the shards.
    """
    samples = {channel: sample_channel(channel) for channel in channels}
    found = loaded.only(*samples.values()).then(_merge_samples, shards=1).collect(*samples.values())
    return {channel: found[sample].drop_columns([LOT]) for channel, sample in samples.items() if sample in found}


def _merge_samples(shard: int, parts: Parts) -> Iterator[Parcel]:
    return (channel.at(shard, _lowest(table)) for channel, table in parts.items())


def _lowest(texts: pa.Table) -> pa.Table:
    if len(texts) < 2:
        return texts
    lots = texts[LOT].to_numpy()
    order = order_by(lots)
    texts = texts.take(order[firsts(lots[order])][:SAMPLE_ROWS])
    return texts[: np.searchsorted(np.cumsum(row_bytes(texts)), SAMPLE_BYTES) + 1]
