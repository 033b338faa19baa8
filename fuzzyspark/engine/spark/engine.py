"""The Spark engine."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial, reduce

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T
from pyspark.taskcontext import TaskContext

from fuzzyspark.engine import is_spark_frame, type_name
from fuzzyspark.engine.base import SHARD, Engine, output_of, shards_for
from fuzzyspark.engine.flow import Channel, Flow, LastStage, Parcel, Parts
from fuzzyspark.engine.intake import Column, Intake, require_columns
from fuzzyspark.engine.local.flow import LocalFlow
from fuzzyspark.engine.output import Output
from fuzzyspark.engine.packing import CARRIED_BYTES, Packer, Size
from fuzzyspark.engine.rows import PARTITION_BITS, ROW
from fuzzyspark.engine.spark.flow import SparkFlow
from fuzzyspark.engine.spark.frames import has_batches, map_batches
from fuzzyspark.engine.spark.kinds import arrow_schema, is_opaque, is_simple, require_carried, spark_type
from fuzzyspark.engine.spark.scratch import Scratch
from fuzzyspark.engine.spark.sessions import cores_of
from fuzzyspark.engine.spark.worker import as_task
from fuzzyspark.engine.values import as_type
from fuzzyspark.engine.wire import SCHEMA, encode
from fuzzyspark.errors import ConfigError
from fuzzyspark.settings import Frame, Place

# The most that is matched in the driver, where Spark's jobs would cost more than the work.
IN_DRIVER = Size(rows=60_000, text_bytes=8_000_000, bytes=48_000_000)
PAIRS_IN_DRIVER = 4_000_000
FEWEST_SHARDS = 4
ROWS_FOR_A_TASK = 8_000  # with fewer, more tasks cost more than they save
_TABLE = Channel("table")
_OLD_ARROW = int(pa.__version__.partition(".")[0]) < 16


class SparkIntake(Intake):
    """Spark itself spells out what Arrow cannot: variants and vectors, and the clock in the session's time zone."""

    def __init__(self, frame: DataFrame, role: str) -> None:
        fields = frame.schema.fields
        for each in fields:
            require_carried(each, role)
        types = arrow_schema(frame.schema).types
        super().__init__(frame, role, [Column(each.name, kind, each) for each, kind in zip(fields, types, strict=True)])

    def text(self, name: str) -> str:
        return self._spelt_out(name) if is_opaque(self.field(name).native.dataType) else super().text(name)

    def clock_text(self, name: str) -> str:
        return self._spelt_out(name)

    def carry_the_rest(self) -> None:
        self.packer.carried = [column for column in self.columns if column not in self._asked_for]

    def _spelt_out(self, name: str) -> str:
        self.packer.given[packed := f"w{self.position(name)}"] = self.column(name)
        return packed

    def packed(self, channel: Channel) -> DataFrame:
        pack = as_task(partial(_pack, channel, self.packer))
        if has_batches(self.frame) and is_simple(self.frame.schema) and not self.packer.given:
            numbered = partial(_numbered, self.columns, self.first_row)
            return map_batches(self.frame, lambda batches: pack(numbered(batches)), SCHEMA)
        given = [f"cast({source} as string) as {name}" for name, source in self.packer.given.items()]
        number = f"monotonically_increasing_id() + {self.first_row} as {ROW}"
        return self.frame.toDF(*self.columns).selectExpr(*self.columns, *given, number).mapInArrow(pack, SCHEMA)


class SparkEngine(Engine):
    name = "spark"

    def __init__(self, spark: SparkSession, scratch: Place | None = None) -> None:
        self.spark, self.scratch = spark, Scratch(spark, scratch)
        self._needed: list[DataFrame] = []

    def intake(
        self, frame: Frame, role: str, needed: Sequence[str] | None = None, *, pass_through: bool = False
    ) -> SparkIntake:
        if not is_spark_frame(frame):
            raise ConfigError(
                f"the {role} is a {type_name(frame)}; pass a Spark DataFrame, as from spark.createDataFrame(...)"
            )
        known = frame.columns
        require_columns(known, needed or (), role)
        if needed is not None and not set(known) <= set(needed):
            kept = {f"c{index}": name for index, name in enumerate(known) if name in needed}
            frame = frame.toDF(*(f"c{index}" for index in range(len(known)))).selectExpr(*kept).toDF(*kept.values())
        return SparkIntake(frame, role)

    def _packed(self, intakes: Mapping[Channel, Intake]) -> Flow:
        frames = []
        for channel, intake in intakes.items():
            assert isinstance(intake, SparkIntake)
            frames.append(intake.packed(channel))
        return SparkFlow(reduce(lambda ours, theirs: ours.union(theirs), frames), 1, self.scratch).keep()

    def _placed(self, packed: Flow, shards: int | None, pairs: int) -> Flow:
        size = Size.of(packed)
        whole = size._replace(bytes=size.bytes + packed.counts[CARRIED_BYTES])
        if shards is None and pairs <= PAIRS_IN_DRIVER and whole.within(IN_DRIVER):
            here = LocalFlow(packed.parcels())
            packed.drop()
            return here
        assert isinstance(packed, SparkFlow)
        packed.shards = self.spread(packed, size, shards)
        packed.bulky = packed.counts[CARRIED_BYTES] > SHARD.bytes * min(packed.shards, packed.tasks or 1)
        return packed

    def spread(self, flow: SparkFlow, size: Size, shards: int | None) -> int:
        """Give a flow the tasks that suit work of this size, and return its shards.

        The shards make whole waves on all the cores, where there are rows enough for that. If the user asks for more,
        they share the tasks.
        """
        cores = cores_of(self.spark)
        suited = max(shards_for(size, min(cores, size.rows // ROWS_FOR_A_TASK or 1)), FEWEST_SHARDS)
        flow.tasks = max(suited, cores)
        return shards or suited

    def flow(self, parcels: Iterable[Parcel] = (), shards: int = 1) -> SparkFlow:
        return SparkFlow(self.spark.range(0), shards, self.scratch).of(parcels)

    def on_cluster(self, flow: Flow) -> SparkFlow:
        """A flow that may be in the driver, with its counts."""
        if isinstance(flow, SparkFlow):
            return flow
        moved = self.flow(flow.parcels(), flow.shards)
        moved.counts = flow.counts
        return moved

    def collect(self, frame: Frame, role: str, needed: Sequence[str] | None = None, *, limit: int) -> pa.Table:
        intake = self.intake(frame, role, needed)
        packed = intake.frame.toDF(*intake.columns).limit(limit).mapInArrow(_as_parcels, SCHEMA)
        tables = [parcel.table for parcel in SparkFlow(packed, 1, self.scratch).parcels()]
        schema = pa.schema([(each.name, each.type) for each in intake.fields])
        return pa.concat_tables(tables).rename_columns(intake.names) if tables else schema.empty_table()

    def frame(self, flow: Flow, stage: LastStage, output: Output) -> DataFrame:
        fields = [_struct_field(f"c{index}", each) for index, each in enumerate(output.columns)]
        # Values that came from Spark go back as they are.
        types = [
            None if isinstance(each.native, T.StructField) else kind
            for each, kind in zip(output.columns, arrow_schema(T.StructType(fields)).types, strict=True)
        ]
        delivered = self.on_cluster(flow)
        self._needed += delivered.sources
        names = [each.name for each in output.columns]
        return delivered.frame(partial(_typed, stage, types), T.StructType(fields), names)

    def small_frame(self, table: pa.Table, output: Output | None = None) -> DataFrame:
        plain = table.rename_columns([f"c{index}" for index in range(table.num_columns)])
        return self.frame(self.flow([_TABLE.at(0, plain)]), dict.values, output or output_of(table))

    def empty(self, output: Output) -> DataFrame:
        return self.spark.createDataFrame([], T.StructType([_struct_field(each.name, each) for each in output.columns]))

    def trim(self, *spared: Flow | None) -> None:
        sources = [kept for flow in spared if isinstance(flow, SparkFlow) for kept in flow.sources]
        self.scratch.release(but=[*self._needed, *sources])

    @contextmanager
    def temporarily(self) -> Iterator[None]:
        before = self.scratch.kept
        try:
            yield
        finally:
            self.scratch.release(but=before)

    def release(self) -> None:
        self.scratch.release()


def _struct_field(name: str, column: Column) -> T.StructField:
    if isinstance(column.native, T.StructField):
        return T.StructField(name, column.native.dataType, True, column.native.metadata)
    return T.StructField(name, spark_type(column.type))


def _typed(stage: LastStage, types: Sequence[pa.DataType | None], parts: Parts) -> Iterator[pa.Table]:
    for table in stage(parts):
        columns = [as_type(values, kind or values.type) for values, kind in zip(table.columns, types, strict=False)]
        yield pa.table({f"c{index}": values for index, values in enumerate(columns)})


def _tables(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    for batch in batches:
        if _OLD_ARROW and any(map(pa.types.is_nested, batch.schema.types)):  # it crashes on Spark's empty inner lists
            batch = batch.take(np.arange(len(batch)))
        yield pa.Table.from_batches([batch])


def _numbered(columns: list[str], first: int, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """As `monotonically_increasing_id` numbers them."""
    task = TaskContext.get()
    assert task is not None
    first += task.partitionId() << PARTITION_BITS
    for batch in filter(len, batches):
        yield pa.record_batch([*batch.columns, np.arange(first, first + len(batch), dtype=np.int64)], [*columns, ROW])
        first += len(batch)


def _pack(channel: Channel, packer: Packer, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    return encode(packer.parcels(channel, _tables(batches)), packer.carried)


def _as_parcels(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    return encode(_TABLE.at(0, table) for table in _tables(batches))
