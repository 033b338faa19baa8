"""Parcels, the stages that exchange them, and the flow that strings stages together."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import offsets_of

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession
    from pyspark.sql.types import StructType

MAX_SHARDS = 1 << 16
COUNTER = "counter"


class Parcel(NamedTuple):
    shard: int  # where it goes, modulo the number of shards
    name: str
    table: pa.Table


Parts = dict[str, pa.Table]
# Gets a shard's number and its parcels, joined by name in no particular order.
Stage = Callable[[int, Parts], Iterable[Parcel]]
LastStage = Callable[[Parts], Iterable[pa.Table]]


def shard_of(ids: np.ndarray, shards: int) -> np.ndarray:
    """Shards hold ranges of 63-bit ids, so the order of ids is the same however many shards there are."""
    return (ids >> 47) * shards >> 16


def scatter(name: str, table: pa.Table, targets: np.ndarray, shards: int) -> Iterator[Parcel]:
    """Send each row to its target. Every shard gets a parcel, even if an empty one, so stages can count on it."""
    if shards > 1:
        table = table.take(np.argsort(targets.astype(np.uint16), kind="stable"))
    offsets = offsets_of(np.bincount(targets, minlength=shards)).tolist()
    for shard in range(shards):
        yield Parcel(shard, name, table.slice(offsets[shard], offsets[shard + 1] - offsets[shard]))


def send_by_id(name: str, table: pa.Table, by: str, shards: int) -> Iterator[Parcel]:
    return scatter(name, table, shard_of(table[by].to_numpy(), shards), shards)


def counter(shard: int, **counts: int) -> Parcel:
    """Counts that ride along until the flow is kept, and are then added up in `Flow.counts`."""
    values = pa.array([int(count) for count in counts.values()], pa.int64())
    return Parcel(shard, COUNTER, pa.table({"name": pa.array(list(counts), pa.string()), "count": values}))


def joined(parcels: Iterable[Parcel]) -> Parts:
    tables = defaultdict(list)
    for parcel in parcels:
        tables[parcel.name].append(parcel.table)
    return {name: pa.concat_tables(pieces) for name, pieces in tables.items()}


def by_shard(parcels: Iterable[Parcel], shards: int) -> Iterator[tuple[int, Parts]]:
    sorted_out = defaultdict(list)
    for parcel in parcels:
        sorted_out[parcel.shard % shards].append(parcel)
    for shard in sorted(sorted_out):
        yield shard, joined(sorted_out.pop(shard))


def run(stage: Stage, parcels: Iterable[Parcel], shards: int) -> Iterator[Parcel]:
    for shard, parts in by_shard(parcels, shards):
        if COUNTER in parts:
            yield Parcel(shard, COUNTER, parts.pop(COUNTER))
        if parts:
            yield from stage(shard, parts)


def finished(stage: LastStage, parcels: Iterable[Parcel], shards: int) -> Iterator[pa.Table]:
    return (table for _, parts in by_shard(parcels, shards) for table in stage(parts))


class Flow(ABC):
    """Parcels that may not have been worked out yet. Keep a flow before using it twice."""

    shards: int
    counts: Counter[str]

    @abstractmethod
    def then(self, stage: Stage, shards: int | None = None) -> Self:
        """Deliver the parcels to their shards and run a stage on each."""

    @abstractmethod
    def each(self, stage: Stage) -> Self:
        """Run a stage on parcels that the last one addressed to its own shard, without moving them."""

    @abstractmethod
    def only(self, *names: str, below: int | None = None) -> Self:
        """The parcels with these names and, if given, addressed to the first shards."""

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
    def frame(self, spark: "SparkSession", stage: LastStage, schema: "StructType") -> "DataFrame":
        """Deliver the parcels and turn them into rows."""

    @abstractmethod
    def drop(self) -> None:
        """Free what `keep` stored."""

    def collect(self, *names: str, below: int | None = None) -> Parts:
        return joined(self.only(*names, below=below).parcels())

    def keep(self) -> Self:
        kept = self._stored()
        kept.counts = Counter()
        for row in kept.collect(COUNTER).get(COUNTER, pa.table({})).to_pylist():
            kept.counts[row["name"]] += row["count"]
        return kept
