"""A flow on Spark: each stage is one `mapInArrow`, and each shard one task."""

import gc
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, partial, reduce
from operator import add
from typing import Self

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from fuzzyspark.arrays import chunks
from fuzzyspark.engine.flow import Channel, Flow, LastStage, Parcel, Stage, by_shard, run_stage
from fuzzyspark.engine.spark.scratch import Scratch
from fuzzyspark.engine.wire import SCHEMA, as_rows, decode, decode_table, encode, regardless

# Parcels from the driver ride in the plan, once for each use of it, and Spark Connect limits a message to 128 MiB.
# So only few stay there. More are sent up in several messages, and kept.
INLINE_BYTES, UPLOAD_BYTES = 1_000_000, 32_000_000


class SparkFlow(Flow):
    def __init__(self, frame: DataFrame, shards: int, scratch: Scratch, sources: tuple[DataFrame, ...] = ()) -> None:
        self.rows, self.shards, self.scratch, self.counts = frame, shards, scratch, Counter()
        self.sources = sources  # the kept frames that this one reads
        self.inline = False  # whether its parcels come from the plan itself, in one task

    def _with(self, frame: DataFrame, sources: tuple[DataFrame, ...] | None = None) -> Self:
        return type(self)(frame, self.shards, self.scratch, self.sources if sources is None else sources)

    def _delivered(self, shards: int) -> DataFrame:
        if shards == 1 and self.inline:
            return self.rows
        labels = ",".join(map(str, _partition_labels(shards)))
        return self.rows.repartition(shards, F.expr(f"array({labels})[cast(shard % {shards} as int)]"))

    def _staged(self, frame: DataFrame, stage: Stage, shards: int) -> Self:
        return self._with(frame.mapInArrow(partial(_run_stage, stage, shards), SCHEMA))

    def then(self, stage: Stage, shards: int | None = None) -> Self:
        return self._staged(self._delivered(shards or self.shards), stage, shards or self.shards)

    def each(self, stage: Stage) -> Self:
        # Files are read back in other partitions than they were written from.
        return self.then(stage) if self.scratch.on_storage else self._staged(self.rows, stage, self.shards)

    def only(self, *channels: Channel, below: int | None = None) -> Self:
        listed = ",".join(f"'{channel.name}'" for channel in channels)
        return self._with(self.rows.where(f"name in ({listed})" + ("" if below is None else f" and shard < {below}")))

    def __add__(self, other: Self) -> Self:
        return self._with(self.rows.union(other.rows), self.sources + other.sources)

    def of(self, parcels: Iterable[Parcel]) -> Self:
        batches = list(encode(parcels))
        sizes = np.array([batch.nbytes for batch in batches], np.int64)
        if sizes.sum() <= INLINE_BYTES:
            return self._inline(batches)
        return reduce(add, (self._inline(batches[part]).keep() for part in chunks(sizes, UPLOAD_BYTES)))

    def _inline(self, batches: list[pa.RecordBatch]) -> Self:
        one = self.scratch.spark.range(1, numPartitions=1)
        flow = self._with(one.mapInArrow(regardless(lambda: batches), SCHEMA), ())
        flow.inline = True
        return flow

    def _stored(self) -> Self:
        kept = self.scratch.keep(self.rows)
        return self._with(kept, (kept,))

    def parcels(self) -> list[Parcel]:
        return [Parcel(shard, Channel(name), decode_table(blob)) for shard, name, blob in self.rows.collect()]

    def frame(self, stage: LastStage, schema: StructType) -> DataFrame:
        """Deliver the parcels and turn them into rows."""
        return self._delivered(self.shards).mapInArrow(partial(_run_last_stage, stage, self.shards), schema)

    def drop(self) -> None:
        self.scratch.drop(self.rows)


def _run_stage(stage: Stage, shards: int, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    _freeze_imports()
    delivered = by_shard(decode(batches), shards)
    return encode(parcel for shard, parts in delivered for parcel in run_stage(stage, shard, parts))


def _run_last_stage(stage: LastStage, shards: int, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    return as_rows(table for _, parts in by_shard(decode(batches), shards) for table in stage(parts))


@cache
def _freeze_imports() -> None:
    """A worker collects garbage after every task, and walking the libraries' objects takes longer than a small task."""
    gc.freeze()


@cache
def _partition_labels(shards: int) -> list[int]:
    """For each partition, an integer that Spark hashes to it, so that no task gets two shards while another idles.

    This is Murmur3 on one int with Spark's seed. Where a platform hashes otherwise, only the balance suffers.
    """

    def rotated(values: np.ndarray, bits: int) -> np.ndarray:
        return values << np.uint32(bits) | values >> np.uint32(32 - bits)

    hashes = rotated(np.arange(40 * shards, dtype=np.uint32) * np.uint32(0xCC9E2D51), 15) * np.uint32(0x1B873593)
    hashes = (rotated(hashes ^ np.uint32(42), 13) * np.uint32(5) + np.uint32(0xE6546B64)) ^ np.uint32(4)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        hashes = (hashes ^ hashes >> np.uint32(shift)) * np.uint32(factor)
    return np.unique(hashes.view(np.int32) % shards, return_index=True)[1].tolist()
