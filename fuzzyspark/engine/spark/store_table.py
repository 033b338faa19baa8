"""A store's Delta table on Spark."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fuzzyspark.engine import wire
from fuzzyspark.engine.base import Engine
from fuzzyspark.engine.flow import Channel, Flow, Stage
from fuzzyspark.engine.intake import Column, Intake
from fuzzyspark.engine.packing import Size
from fuzzyspark.engine.rows import ROW
from fuzzyspark.engine.spark.engine import IN_DRIVER, PAIRS_IN_DRIVER, SparkEngine
from fuzzyspark.engine.spark.flow import SparkFlow, nothing_carried
from fuzzyspark.engine.spark.following import SparkFollower
from fuzzyspark.engine.spark.frames import quote
from fuzzyspark.engine.spark.kinds import spark_type
from fuzzyspark.engine.spark.sessions import unglobbed
from fuzzyspark.errors import DataError
from fuzzyspark.io.endpoints import Endpoint
from fuzzyspark.io.paths import spark_path
from fuzzyspark.io.spark.failures import condition_of, one_line_failures
from fuzzyspark.io.spark.places import require_shared
from fuzzyspark.store import schema
from fuzzyspark.store.manifest import Manifest
from fuzzyspark.store.schema import EVENTS, INVERTED_INDEX, KEY, PROBES, ROW_KEYS, ROW_NUMBERS, SECTION, SHARD
from fuzzyspark.store.table import APPLICATION, PROPERTIES, Commit, StoreTable

BROADCAST_KEYS = 1_000_000
_NO_TABLE = ("PATH_NOT_FOUND", "DELTA_PATH_DOES_NOT_EXIST", "DELTA_MISSING_DELTA_TABLE", "DELTA_TABLE_NOT_FOUND")
_RETENTION = "delta.deletedFileRetentionDuration"
# Databricks turns deletion vectors on by default. A store needs none, and not every reader can follow them.
_SPARK_PROPERTIES = PROPERTIES | {"delta.enableDeletionVectors": "false"}


class SparkTable(StoreTable):
    engine: SparkEngine

    def __init__(self, engine: Engine, path: str) -> None:
        assert isinstance(engine, SparkEngine)
        super().__init__(path)
        self.engine, self.spark, self.follower = engine, engine.spark, SparkFollower(engine.spark)
        self.place = spark_path(Endpoint(path=path, format="delta"))
        self.name = f"delta.{quote(self.place)}"

    def latest(self) -> tuple[int, list[str]] | None:
        with self._failures("read"):
            try:
                columns = self.spark.read.format("delta").load(self.place).columns
            except AnalysisException as error:
                if condition_of(error) in _NO_TABLE:
                    return None
                raise
            return self.spark.sql(f"DESCRIBE HISTORY {self.name} LIMIT 1").collect()[0]["version"], columns

    def is_taken(self) -> bool:
        if self.folder:
            return super().is_taken()
        try:
            with self._failures("list"):
                path, reader = unglobbed(self.place), self.spark.read.option("recursiveFileLookup", "true")
                return any(f"/{SECTION}=" not in name for name in reader.format("binaryFile").load(path).inputFiles())
        except DataError:  # nothing is there
            return False

    def cells(self, version: int, section: Channel, column: str, limit: int | None = None) -> list[Any]:
        with self._failures("read"):
            cells = self._sections(version, section).select(column)
            return [row[0] for row in (cells.limit(limit) if limit else cells).collect()]

    def notes(self) -> list[str]:
        with self._failures("read"):
            history = self.spark.sql(f"DESCRIBE HISTORY {self.name}").select("userMetadata")
            return [row[0] for row in history.collect() if row[0]]

    def placed(self, loaded: Flow, size: Size, shards: int | None, pairs: int) -> tuple[Flow, int]:
        if not isinstance(loaded, SparkFlow) and size.within(IN_DRIVER) and pairs <= PAIRS_IN_DRIVER:
            return loaded, 1
        flow = self.engine.on_cluster(loaded)
        return flow, self.engine.spread(flow, size, shards)

    def meet(self, version: int, sections: Sequence[Channel], shards: int, flow: Flow, stage: Stage) -> Flow:
        cell = F.coalesce(*map(schema.cell_column, sections))
        parcels = self._sections(version, *sections).select(SHARD, SECTION, cell)
        return (flow + self._beside(flow, nothing_carried(parcels))).then(stage, shards)

    def events(self, version: int, like: Flow) -> Flow:
        section = (F.col(SECTION) == EVENTS.name) | F.col(SECTION).isNull()  # format 1 names none
        events = self._at(version).where(section & F.col("event").isNotNull()).select(*EVENTS.columns)
        return self._beside(like, events.mapInArrow(partial(_as_parcels, EVENTS), wire.SCHEMA))

    def posting_lists(self, version: int, probes: Flow, shards: int) -> Flow:
        counts = [probes.counts[f"probes_{shard}"] for shard in range(shards)]
        keys = self._rows(probes.only(PROBES), schema.schema_of(PROBES))
        probed = F.col(SHARD).isin([shard for shard, count in enumerate(counts) if count])
        lists = self._sections(version, INVERTED_INDEX).where(probed).select(KEY, ROW_NUMBERS)
        found = lists.join(F.broadcast(keys) if sum(counts) <= BROADCAST_KEYS else keys, KEY, "semi")
        return self._beside(probes, found.mapInArrow(partial(_as_parcels, INVERTED_INDEX), wire.SCHEMA))

    def _write(self, commit: Commit, folder: Path | None) -> None:
        place = spark_path(folder) if folder else self.place
        if folder and place.startswith("file:"):
            require_shared(self.spark, next(each for each in folder.parents if each.exists()))
        flow = commit.sections
        rows = self._rows(flow.only(*schema.PLAIN, *schema.PACKED).then(schema.as_delta_rows), schema.SCHEMA)
        postings = self._rows(flow.only(ROW_KEYS), schema.schema_of(ROW_KEYS)).select(ROW, F.explode("keys").alias(KEY))
        inverted_index = (
            postings.withColumn(SHARD, F.col(KEY) % flow.shards)
            .repartition(flow.shards, SHARD)
            .groupBy(SHARD, KEY)
            .agg(F.collect_list(ROW).alias(ROW_NUMBERS))
            .withColumn(SECTION, F.lit(INVERTED_INDEX.name))
        )
        # Spark Connect gives its strings a collation, which would go into Delta's schema and which only Spark can read.
        plain = [
            f"cast({quote(each.name)} as {spark_type(each.type).simpleString()}) as {quote(each.name)}"
            for each in schema.SCHEMA
        ]
        writer = rows.unionByName(inverted_index, allowMissingColumns=True).selectExpr(*plain).write.format("delta")
        writer = writer.options(txnAppId=APPLICATION, txnVersion=commit.transaction, userMetadata=commit.note)
        if commit.replaces:
            writer = writer.options(overwriteSchema="true", **_SPARK_PROPERTIES).partitionBy(SECTION, SHARD)
        with self._failures("write"):
            writer.save(place, mode="overwrite" if commit.replaces else "append", compression="uncompressed")

    def set_properties(self) -> None:
        self._set(PROPERTIES)

    def vacuum(self) -> None:
        """RETAIN 0 HOURS would need a setting of the session, which serverless does not allow."""
        before = self.spark.sql(f"DESCRIBE DETAIL {self.name}").collect()[0]["properties"].get(_RETENTION)
        self._set({_RETENTION: "interval 0 hours"})
        try:
            with self._failures("vacuum"):
                self.spark.sql(f"VACUUM {self.name}").collect()
        finally:
            self._set({_RETENTION: before or "interval 1 week"})

    def clock_zone(self, stored: Column) -> str:
        return str(self.spark.conf.get("spark.sql.session.timeZone"))

    def native_schema(self, given: Intake) -> dict[str, Any]:
        return _nullable(T.StructType([each.native for each in given.fields]).jsonValue())

    def columns(self, manifest: Manifest, given: Intake | None = None) -> list[Column]:
        natives = {each.name: each for each in T.StructType.fromJson(manifest.schema)} if manifest.schema else {}
        return [Column(each.name, each.type, natives.get(each.name)) for each in manifest.row_schema]

    def _at(self, version: int) -> DataFrame:
        return self.spark.read.format("delta").option("versionAsOf", version).load(self.place)

    def _sections(self, version: int, *sections: Channel) -> DataFrame:
        return self._at(version).where(F.col(SECTION).isin([section.name for section in sections]))

    def _beside(self, like: Flow, parcels: DataFrame) -> Flow:
        flow = SparkFlow(parcels, like.shards, self.engine.scratch)
        if isinstance(like, SparkFlow):
            return flow
        with self._failures("read"):
            return like.of(flow.parcels())

    def _rows(self, flow: Flow, columns: pa.Schema) -> DataFrame:
        """The tables in a flow's parcels as rows, without moving them."""
        struct = T.StructType([T.StructField(each.name, spark_type(each.type)) for each in columns])
        return self.engine.on_cluster(flow).rows.mapInArrow(_as_rows, struct)

    def _set(self, properties: dict[str, str]) -> None:
        listed = ", ".join(f"'{name}' = '{value}'" for name, value in properties.items())
        with self._failures("write"):
            self.spark.sql(f"ALTER TABLE {self.name} SET TBLPROPERTIES ({listed})")

    def _failures(self, doing: str) -> Any:
        return one_line_failures([], f"cannot {doing} the store at {self.path}", delta=True)


def _as_parcels(section: Channel, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    columns = schema.schema_of(section)
    return wire.encode(section.at(0, pa.Table.from_batches([batch]).cast(columns)) for batch in batches)


def _as_rows(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    return wire.as_rows(parcel.table for parcel in wire.decode(batches))


def _nullable(node: Any) -> Any:
    """Whether a column may hold nulls differs from one batch to the next, so in a store they all may."""
    if isinstance(node, list):
        return list(map(_nullable, node))
    if not isinstance(node, dict):
        return node
    flags = ("nullable", "containsNull", "valueContainsNull")
    return {key: key in flags or (value if key == "metadata" else _nullable(value)) for key, value in node.items()}
