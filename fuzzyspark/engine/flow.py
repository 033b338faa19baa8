"""Channels, the parcels that travel on them, and the flow that strings stages together."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import offsets_of


class Channel:
    """A kind of table that stages send each other. It has the declared columns, and may carry more.

    A column that is declared as None can be of any type.
    """

    def __init__(self, name: str, /, **columns: pa.DataType | None) -> None:
        self.name, self.columns = name, columns

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Channel) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"Channel({self.name!r})"

    def at(self, shard: int, table: pa.Table) -> "Parcel":
        """The whole table, for one shard."""
        self._check(table.schema)
        return Parcel(shard, self, table)

    def scatter(self, table: pa.Table, targets: np.ndarray, shards: int) -> Iterator["Parcel"]:
        """Send each row to its target. Every shard gets a parcel, even if an empty one, so stages can count on it."""
        if shards == 1:
            return iter([self.at(0, table)])
        if (targets[1:] >= targets[:-1]).all():  # as when a shard sends everything to itself
            return self.sliced(table, np.diff(targets.searchsorted(np.arange(shards + 1))))
        order, counts = shard_order(targets, shards)
        return self.sliced(table.take(order), counts)

    def sliced(self, table: pa.Table, counts: np.ndarray) -> Iterator["Parcel"]:
        """The same for rows that are in `shard_order` already."""
        self._check(table.schema)
        for shard, (start, end) in enumerate(pairwise(offsets_of(counts).tolist())):
            yield Parcel(shard, self, table.slice(start, end - start))

    def by_id(self, table: pa.Table, column: str, shards: int) -> Iterator["Parcel"]:
        """Send each row to the shard that holds the id in one of its columns."""
        return self.scatter(table, shard_of(table[column].to_numpy(), shards), shards)

    def counted(self, shard: int, rows: int) -> "Parcel":
        """Adds to `Flow.count` for this channel."""
        return counter(shard, **{self.name: rows})

    def _check(self, schema: pa.Schema) -> None:
        names = schema.names
        for name, kind in self.columns.items():
            if name not in names or (kind is not None and schema.field(name).type != kind):
                raise TypeError(f"{self} needs a column {name} of type {kind}, but got {schema}")


class Parcel(NamedTuple):
    shard: int  # where it goes, modulo the number of shards
    channel: Channel
    table: pa.Table


Parts = dict[Channel, pa.Table]
# Gets a shard's number and its parcels, joined by channel in no particular order.
Stage = Callable[[int, Parts], Iterable[Parcel]]
LastStage = Callable[[Parts], Iterable[pa.Table]]

TASK_BYTES = 100_000_000
COUNTER = Channel("counter", name=pa.string(), count=pa.int64())
_COUNTS = pa.schema(list(COUNTER.columns.items()))


def shard_of(ids: np.ndarray, shards: int) -> np.ndarray:
    """Shards hold ranges of 63-bit ids, so the order of ids is the same however many shards there are."""
    targets = ids >> 47
    targets *= shards
    targets >>= 16
    return targets


def shard_order(targets: np.ndarray, shards: int) -> tuple[np.ndarray, np.ndarray]:
    """A stable order of rows by their target shards, and how many each shard gets."""
    return np.argsort(targets.astype(np.uint16), kind="stable"), np.bincount(targets, minlength=shards)


def counter(shard: int, **counts: int) -> Parcel:
    """Counts that ride along until the flow is kept, and are then added up in `Flow.counts`."""
    values = pa.array([int(count) for count in counts.values()], pa.int64())
    return Parcel(shard, COUNTER, pa.Table.from_arrays([pa.array(list(counts), pa.string()), values], schema=_COUNTS))


def joined(parcels: Iterable[Parcel]) -> Parts:
    tables = defaultdict(list)
    for parcel in parcels:
        tables[parcel.channel].append(parcel.table)
    return {channel: pa.concat_tables(pieces) if pieces[1:] else pieces[0] for channel, pieces in tables.items()}


def by_shard(parcels: Iterable[Parcel], shards: int) -> Iterator[tuple[int, Parts]]:
    sorted_out = defaultdict(list)
    for parcel in parcels:
        sorted_out[parcel.shard % shards].append(parcel)
    for shard in sorted(sorted_out):
        yield shard, joined(sorted_out.pop(shard))


def merged(parcels: Iterable[Parcel]) -> Iterator[Parcel]:
    """One parcel, in one piece, for each shard and channel."""
    tables: dict[tuple[int, str], list[pa.Table]] = defaultdict(list)
    for shard, channel, table in parcels:
        held = tables[shard, channel.name]
        if table.num_rows or not held:
            held.append(table)
    while tables:
        (shard, name), pieces = tables.popitem()
        yield Parcel(shard, Channel(name), pa.concat_tables(pieces).combine_chunks())


def run_stage(stage: Stage, shard: int, parts: Parts) -> Iterator[Parcel]:
    if COUNTER in parts:
        yield Parcel(shard, COUNTER, parts.pop(COUNTER))
    if parts:
        yield from stage(shard, parts)


class Flow(ABC):
    """Parcels that may not have been worked out yet. Keep a flow before using it twice."""

    shards: int
    counts: Counter[str]

    @property
    def task_bytes(self) -> int:
        """How much memory a stage can count on if it runs as a single task."""
        return TASK_BYTES

    @abstractmethod
    def then(self, stage: Stage, shards: int | None = None) -> Self:
        """Deliver the parcels to their shards and run a stage on each."""

    @abstractmethod
    def each(self, stage: Stage) -> Self:
        """Run a stage on parcels that the last one addressed to its own shard, without moving them."""

    def serve(self, requests: Self, count: int, stage: Stage) -> Self:
        """Run a stage on any piece of these parcels at a time, with at least the `requests` to that piece's shards.

        Those are kept, and have `count` rows. If they are few, Spark moves them and leaves these parcels in place.
        """
        return (requests + self).then(stage)

    def over(self, shards: int) -> Self:
        """The same parcels in a flow of so many shards, which do not share tasks."""
        flow = self + self.of([])
        flow.shards = shards
        return flow

    @abstractmethod
    def only(self, *channels: Channel, below: int | None = None) -> Self:
        """The parcels on these channels and, if given, addressed to the first shards."""

    def narrow(self) -> Self:
        """For stages that read none of the columns that an intake only carries. Those may then be all null."""
        return self

    @abstractmethod
    def __add__(self, other: Self) -> Self: ...

    @abstractmethod
    def of(self, parcels: Iterable[Parcel]) -> Self:
        """A flow like this one that holds a few parcels from the driver."""

    @abstractmethod
    def _stored(self) -> Self: ...

    @abstractmethod
    def parcels(self) -> list[Parcel]:
        """Bring everything to the driver: only for flows of bounded size."""

    @abstractmethod
    def drop(self) -> None:
        """Free what `keep` stored."""

    def collect(self, *channels: Channel, below: int | None = None) -> Parts:
        return joined(self.only(*channels, below=below).parcels())

    def table(self, channel: Channel, below: int | None = None) -> pa.Table:
        """One channel, in the driver."""
        return self.collect(channel, below=below)[channel]

    def keep(self) -> Self:
        """Work the parcels out, checkpoint them, and add up their counters."""
        kept = self._stored()
        kept.counts = Counter()
        for parcel in kept.only(COUNTER).parcels():
            for name, count in zip(*(column.to_pylist() for column in parcel.table.columns), strict=True):
                kept.counts[name] += count
        return kept

    def count(self, channel: Channel) -> int:
        """The rows that stages have `counted` on a channel of this kept flow."""
        return self.counts[channel.name]
