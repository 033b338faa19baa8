"""A flow in this process, for data that fits one task: there, Spark's jobs would cost more than the work."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from fuzzyspark.engine.flow import Flow, LastStage, Parcel, Stage, finished, run
from fuzzyspark.engine.wire import as_rows, decode, decode_table, encode, encode_table, regardless

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession
    from pyspark.sql.types import StructType

MAX_OUTPUT_BYTES = 64_000_000  # few rows can have many or large matches; past this, a task lays them out as it goes


class LocalFlow(Flow):
    def __init__(self, parcels: Iterable[Parcel] = (), shards: int = 1) -> None:
        self._parcels, self.shards, self.counts = list(parcels), shards, Counter()

    def then(self, stage: Stage, shards: int | None = None) -> Self:
        return self.of(run(stage, self._parcels, shards or self.shards))

    def each(self, stage: Stage) -> Self:
        return self.then(stage)

    def only(self, *names: str, below: int | None = None) -> Self:
        return self.of(p for p in self._parcels if p.name in names and (below is None or p.shard < below))

    def __add__(self, other: Self) -> Self:
        return self.of(self._parcels + other._parcels)

    def of(self, parcels: Iterable[Parcel]) -> Self:
        return type(self)(parcels, self.shards)

    def _stored(self) -> Self:
        return self

    def parcels(self) -> list[Parcel]:
        return self._parcels

    def frame(self, spark: "SparkSession", stage: LastStage, schema: "StructType") -> "DataFrame":
        one, shards, blobs, size = spark.range(1, numPartitions=1), self.shards, [], 0
        for table in finished(stage, self._parcels, shards):
            blobs.append(encode_table(table).to_pybytes())
            if (size := size + len(blobs[-1])) > MAX_OUTPUT_BYTES:
                break
        else:
            return one.mapInArrow(regardless(lambda: as_rows(map(decode_table, blobs))), schema)
        sent = list(encode(self._parcels))
        return one.mapInArrow(regardless(lambda: as_rows(finished(stage, decode(sent), shards))), schema)

    def drop(self) -> None:
        self._parcels = []
