"""A flow on Spark: each stage is one `mapInArrow`, and each shard one task unless the shards are small."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial, reduce
from itertools import groupby
from operator import add
from typing import Self

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from fuzzyspark.arrays import chunks
from fuzzyspark.engine.flow import Channel, Flow, LastStage, Parcel, Parts, Stage, by_shard, joined, merged, run_stage
from fuzzyspark.engine.spark.frames import from_batches
from fuzzyspark.engine.spark.scratch import Scratch
from fuzzyspark.engine.spark.worker import as_task
from fuzzyspark.engine.wire import COLUMNS, SCHEMA, as_rows, decode, decode_with_sizes, encode, parcel_of, regardless

# Parcels from the driver ride in the plan, once for each use of it, and Spark Connect limits a message to 128 MiB.
# So only few stay there. More are sent up in several messages, and kept.
INLINE_BYTES, UPLOAD_BYTES = 1_000_000, 32_000_000
PIECE_BYTES = 32_000_000  # of carried columns, in one call of a stage
MOST_REQUESTS = 2_500_000  # rows that the driver sends to every task, which stay under UPLOAD_BYTES

_Unpacker = Callable[[Iterable[pa.RecordBatch]], Iterator[tuple[int, Parts]]]


class SparkFlow(Flow):
    def __init__(self, frame: DataFrame, shards: int, scratch: Scratch, sources: tuple[DataFrame, ...] = ()) -> None:
        self.rows, self.shards, self.scratch, self.counts = frame, shards, scratch, Counter()
        self.sources = sources  # the kept frames that this one reads
        self.inline = False  # whether its parcels come from the plan itself, in one task
        self.tasks: int | None = None  # the most that its own shards are spread over
        self.bulky = False  # whether a task may get more carried columns than it should hold at once

    def _with(self, frame: DataFrame, sources: tuple[DataFrame, ...] | None = None, bulky: bool = False) -> Self:
        flow = type(self)(frame, self.shards, self.scratch, self.sources if sources is None else sources)
        flow.tasks, flow.bulky = self.tasks, bulky
        return flow

    def _tasks_for(self, shards: int) -> int:
        return min(shards, self.tasks) if self.tasks and shards == self.shards else shards

    def _delivered(self, shards: int) -> DataFrame:
        if shards == 1 and self.inline:
            return self.rows
        tasks = self._tasks_for(shards)
        labels = ",".join(map(str, _partition_labels(tasks)))
        return self.rows.repartition(tasks, F.expr(f"array({labels})[cast(shard % {shards} % {tasks} as int)]"))

    def _input(self, frame: DataFrame, shards: int) -> tuple[DataFrame, _Unpacker]:
        """A stage's rows, and what makes each shard's parts of them."""
        if not self.bulky:
            return frame, partial(_whole_shards, shards)
        in_order = frame.sortWithinPartitions(F.expr(f"shard % {shards} * 2 + int(carried is not null)"))
        return in_order, partial(_in_pieces, shards, PIECE_BYTES)

    def _staged(self, frame: DataFrame, stage: Stage, shards: int) -> Self:
        frame, unpack = self._input(frame, shards)
        merges = self._tasks_for(shards) < shards and not self.bulky
        return self._with(frame.mapInArrow(as_task(partial(_run_stage, stage, unpack, merges)), SCHEMA))

    def then(self, stage: Stage, shards: int | None = None) -> Self:
        return self._staged(self._delivered(shards or self.shards), stage, shards or self.shards)

    def each(self, stage: Stage) -> Self:
        # Files are read back in other partitions than they were written from.
        return self.then(stage) if self.scratch.on_storage else self._staged(self.rows, stage, self.shards)

    def serve(self, requests: Self, count: int, stage: Stage) -> Self:
        if count > MOST_REQUESTS:
            return super().serve(requests, count, stage)
        sent = list(encode(merged(parcel._replace(shard=0) for parcel in requests.parcels())))
        served = self._with(self.rows.mapInArrow(as_task(partial(_serve, stage, sent, PIECE_BYTES)), SCHEMA))
        is_heavy = self.scratch.platform.connect and sum(batch.nbytes for batch in sent) > INLINE_BYTES
        return served.keep() if is_heavy else served

    def over(self, shards: int) -> Self:
        flow = self._with(self.rows, bulky=self.bulky)
        flow.shards, flow.tasks = shards, None
        return flow

    def only(self, *channels: Channel, below: int | None = None) -> Self:
        listed = ",".join(f"'{channel.name}'" for channel in channels)
        wanted = f"name in ({listed})" + ("" if below is None else f" and shard < {below}")
        return self._with(self.rows.where(wanted), bulky=self.bulky)

    def narrow(self) -> Self:
        return self._with(nothing_carried(self.rows.drop("carried")))

    def __add__(self, other: Self) -> Self:
        return self._with(self.rows.union(other.rows), self.sources + other.sources, self.bulky or other.bulky)

    def of(self, parcels: Iterable[Parcel]) -> Self:
        batches = list(encode(parcels))
        sizes = np.array([batch.nbytes for batch in batches], np.int64)
        if sizes.sum() <= INLINE_BYTES:
            return self._inline(batches)
        return reduce(add, (self._inline(batches[part]).keep() for part in chunks(sizes, UPLOAD_BYTES)))

    def _inline(self, batches: list[pa.RecordBatch]) -> Self:
        one = self.scratch.spark.range(1, numPartitions=1)
        flow = self._with(one.mapInArrow(as_task(regardless(lambda: batches)), SCHEMA), ())
        flow.inline = True
        return flow

    def _stored(self) -> Self:
        kept = self.scratch.keep(self.rows)
        return self._with(kept, (kept,), self.bulky)

    def parcels(self) -> list[Parcel]:
        return [parcel_of(*row) for row in self.rows.collect()]

    def frame(self, stage: LastStage, schema: StructType, names: Sequence[str]) -> DataFrame:
        """Deliver the parcels and turn them into rows."""
        frame, unpack = self._input(self._delivered(self.shards), self.shards)
        return from_batches(frame, as_task(partial(_run_last_stage, stage, unpack)), schema, names)

    def drop(self) -> None:
        self.scratch.drop(self.rows)


def nothing_carried(cells: DataFrame) -> DataFrame:
    """A flow's rows, from a shard, a channel's name and a blob."""
    return cells.selectExpr("*", "cast(null as binary)").toDF(*COLUMNS)


def _whole_shards(shards: int, batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, Parts]]:
    return by_shard(decode(batches), shards)


def _in_pieces(shards: int, most: int, batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, Parts]]:
    """The parcels come by shard, those with carried columns last. Each piece of those gets all the shard's others."""
    for shard, arrivals in groupby(decode_with_sizes(batches), lambda each: each[0].shard % shards):
        others: list[Parcel] = []
        piece: list[Parcel] = []
        held = 0
        for parcel, size in arrivals:
            if held >= most:
                yield shard, joined(others + piece)
                piece, held = [], 0
            (piece if size else others).append(parcel)
            held += size
        yield shard, joined(others + piece)


def _run_stage(
    stage: Stage, unpack: _Unpacker, merges: bool, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """A task of several shards `merges` what they send, since each cell costs the same however little it holds."""
    sent = (parcel for shard, parts in unpack(batches) for parcel in run_stage(stage, shard, parts))
    return encode(merged(sent) if merges else sent)


def _serve(
    stage: Stage, requests: list[pa.RecordBatch], most: int, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """The stage gets all the `requests` with each piece of about the `most` bytes."""
    asked, piece, held = joined(decode(requests)), [], 0
    for batch in batches:
        piece.append(batch)
        if (held := held + batch.nbytes) >= most:
            yield from encode(stage(0, asked | joined(decode(piece))))
            piece, held = [], 0
    if piece:
        yield from encode(stage(0, asked | joined(decode(piece))))


def _run_last_stage(stage: LastStage, unpack: _Unpacker, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    return as_rows(table for _, parts in unpack(batches) for table in stage(parts))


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
