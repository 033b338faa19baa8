"""A store's parcels, as stages get at them."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from fuzzyspark.engine.flow import Flow, LastStage, Parcel, Parts, Stage, joined, run
from fuzzyspark.engine.local_flow import LocalFlow
from fuzzyspark.engine.wire import as_rows
from fuzzyspark.store.files import Cache, Files

THREADS = 4


def ticks(flow: Flow, shards: int) -> Flow:
    """Empty parcels, which make the next stage run in every shard."""
    return flow.of(Parcel(shard, "tick", pa.table({})) for shard in range(shards))


class Shelf(ABC):
    """A flow that meets it may have more shards, but a multiple of its own."""

    shards: int

    @abstractmethod
    def meet(self, flow: Flow, names: Sequence[str], stage: Stage) -> Flow:
        """Run a stage in each stored shard, on the stored parcels with these names and those that the flow sends."""

    @abstractmethod
    def frame(self, spark: SparkSession, names: Sequence[str], stage: LastStage, schema: StructType) -> DataFrame:
        """Turn the stored parcels with these names into rows."""


@dataclass
class FlowShelf(Shelf):
    only: Callable[..., Flow]  # from names to their parcels
    shards: int

    def meet(self, flow: Flow, names: Sequence[str], stage: Stage) -> Flow:
        return (flow + self.only(*names)).then(stage, shards=self.shards)

    def frame(self, spark: SparkSession, names: Sequence[str], stage: LastStage, schema: StructType) -> DataFrame:
        return self.only(*names).frame(spark, stage, schema)


class FileShelf(Shelf):
    """Stages read their own shard, so nothing stored is shuffled. In the driver, a shelf reads each file just once."""

    def __init__(self, files: Files, shards: int) -> None:
        self.files, self.shards = files, shards
        self._cache: Cache = {}

    def meet(self, flow: Flow, names: Sequence[str], stage: Stage) -> Flow:
        flow += ticks(flow, self.shards)
        if not isinstance(flow, LocalFlow):
            return flow.then(partial(_with_stored, self.files, None, names, stage), shards=self.shards)
        stage = partial(_with_stored, self.files, self._cache, names, stage)

        def in_shard(shard: int) -> list[Parcel]:
            return list(run(stage, (p for p in flow.parcels() if p.shard % self.shards == shard), self.shards))

        with ThreadPoolExecutor(min(THREADS, os.cpu_count() or 1)) as pool:
            return flow.of(chain.from_iterable(pool.map(in_shard, range(self.shards))))

    def frame(self, spark: SparkSession, names: Sequence[str], stage: LastStage, schema: StructType) -> DataFrame:
        shards = spark.range(self.shards, numPartitions=self.shards)
        return shards.mapInArrow(partial(_rows, self.files, names, stage), schema)


def _with_stored(
    files: Files, cache: Cache | None, names: Sequence[str], stage: Stage, shard: int, parts: Parts
) -> Iterable[Parcel]:
    sent = (Parcel(shard, name, table) for name, table in parts.items() if name != "tick")
    return stage(shard, joined(chain(files.parcels(shard, names, cache), sent)))


def _rows(
    files: Files, names: Sequence[str], stage: LastStage, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for shard in batch["id"].to_pylist():
            yield from as_rows(stage(joined(files.parcels(shard, names))))
