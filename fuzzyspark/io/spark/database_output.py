"""Write to a database: tasks fill a staging table, and one transaction then changes the destination."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from fuzzyspark.errors import ConfigError, DataError
from fuzzyspark.io import serverless
from fuzzyspark.io.checks import exists_error
from fuzzyspark.io.databases import refusals
from fuzzyspark.io.databases.dialect import Column, Reference
from fuzzyspark.io.databases.loading import Load
from fuzzyspark.io.destinations import Destination
from fuzzyspark.io.merging import check_keys
from fuzzyspark.io.outputs import Commit
from fuzzyspark.io.rows import spelt_in
from fuzzyspark.io.spark import jdbc
from fuzzyspark.io.spark.failures import one_line_failures
from fuzzyspark.io.spark.file_output import SparkOutput
from fuzzyspark.io.spark.values import for_database

_FAMILIES = {"string": "text", "boolean": "boolean", "binary": "bytes"}
_FAMILIES |= dict.fromkeys(("date", "timestamp", "timestamp_ntz"), "date")
_ROWS_IN_PARTITION = 1 << 33  # monotonically_increasing_id() counts them in its lower 33 bits


def table_exists(spark: SparkSession, destination: Destination) -> bool:
    found = jdbc.holds(spark, destination, destination.database.exists(jdbc.table_name(destination)))
    if found and destination.mode == "error":
        raise exists_error(destination)
    return found


class DatabaseOutput(SparkOutput):
    """An existing table keeps its definition, indexes and grants."""

    def check(self, *, rehearse: bool) -> None:
        self.load, self.values = self._planned()
        if rehearse:
            with self._stage(self.values.limit(0)):
                self._run(self.load.rehearsal())

    @contextmanager
    def staged(self) -> Iterator[Commit]:
        with self._stage(self.values):
            [counts] = jdbc.ask(
                self.spark, self.destination, self.load.counts(), after=self.load.drop_earlier_attempts()
            )
            if counts["broken"]:
                raise DataError(f"the database did not keep each task's rows for {self.destination} in one transaction")
            if self.load.keys:
                check_keys(self.destination, rows=counts["total"], distinct=counts["different"], nulls=counts["blank"])
            yield self._commit

    def _commit(self) -> None:
        if self._run(self.load.commit()):
            raise DataError(f"the database did not commit the rows of {self.destination}; see its log")
        self.has_stage = False

    def _planned(self) -> tuple[Load, DataFrame]:
        """The load, and the rows under the stage's names."""
        destination, database = self.destination, self.destination.database
        frame = for_database(self.frame)
        kinds = [field.dataType for field in frame.schema]
        types = [database.types.get(kind.typeName(), kind.simpleString()) for kind in kinds]
        table = self._table_columns()
        if table is None:
            columns = list(map(Column, frame.columns, types))
        else:
            by_name = {column.name: column for column in table}
            columns = [by_name[name] for name in spelt_in(frame.columns, list(by_name), destination)]
        sent = [at for at, each in enumerate(columns) if not (each.is_identity and destination.keep_identity is False)]
        load = Load(destination, [columns[at] for at in sent], [types[at] for at in sent], table)
        if table is not None:
            families = [_FAMILIES.get(kinds[at].typeName(), "number") for at in sent]
            refusals.check_columns(load, families, parses_text=serverless.parses_text(destination))
            if destination.mode != "append":
                keys = jdbc.ask(self.spark, destination, database.references(load.target))
                refusals.check_references(load, [Reference(**key) for key in keys], self._is_used)
        numbered = frame.toDF(*(f"v{at}" for at in range(len(columns))))
        return load, numbered.select([f"v{at}" for at in sent]).toDF(*load.slots)

    def _table_columns(self) -> list[Column] | None:
        destination = self.destination
        if not table_exists(self.spark, destination):
            return None
        found = jdbc.ask(self.spark, destination, destination.database.columns(jdbc.table_name(destination)))
        if not found:
            raise ConfigError(f"{destination} has no columns of its own; if it is a synonym, name its table")
        return [Column(**column) for column in found]

    def _is_used(self, key: Reference) -> bool:
        referring = f"SELECT 1 FROM {key.child} WHERE {self.destination.database.quote(key.child_column)} IS NOT NULL"
        # If the user may not read the child, the database still refuses the deletion itself.
        with suppress(DataError), one_line_failures([self.destination], "cannot read the child table"):
            return jdbc.holds(self.spark, self.destination, f"EXISTS ({referring})")
        return False

    @contextmanager
    def _stage(self, values: DataFrame) -> Iterator[None]:
        destination = self.destination
        if serverless.is_serverless():
            connector, options = destination.protocol or "", serverless.connector_options(destination)
        else:
            connector, options = "jdbc", {**jdbc.options(destination), **destination.database.write_options}
        marks = {"part": F.spark_partition_id(), "place": F.monotonically_increasing_id() % _ROWS_IN_PARTITION}
        self.has_stage = True
        try:
            if not self._run(self.load.create_stage()):
                raise ConfigError(f"this platform cannot run SQL in the database of {destination}; use a cluster")
            writer = values.coalesce(destination.connections).withColumns(marks).write.format(connector)
            writer.options(**options, dbtable=self.load.stage).mode("append").save()
            yield
        finally:
            if self.has_stage:
                with suppress(Exception):  # the first failure is the one to report
                    self._run(self.load.drop_stage())

    def _run(self, statement: str) -> bool:
        """Returns whether the stage exists afterwards."""
        exists = self.destination.database.exists(self.load.stage)
        return jdbc.holds(self.spark, self.destination, exists, after=statement)
