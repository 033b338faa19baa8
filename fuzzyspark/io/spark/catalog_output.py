"""A Spark frame bound for a catalog's table."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import uuid4

from pyspark.sql import DataFrame, SparkSession

from fuzzyspark.engine.spark.frames import quote
from fuzzyspark.errors import ConfigError
from fuzzyspark.io.checks import exists_error
from fuzzyspark.io.destinations import Destination
from fuzzyspark.io.outputs import Commit
from fuzzyspark.io.spark.delta_output import DeltaOutput

_TRANSACTIONAL = ("delta", "iceberg")


def catalog_has(spark: SparkSession, destination: Destination) -> bool:
    found = spark.catalog.tableExists(destination.table or "")
    if found and destination.mode == "error":
        raise exists_error(destination)
    schema = ".".join(_parts(destination)[:-1]) or quote(spark.catalog.currentDatabase())
    if not found and not spark.catalog.databaseExists(schema):
        raise ConfigError(f"the schema of {destination} does not exist; create it first")
    return found


def _parts(destination: Destination) -> list[str]:
    """Each in backquotes."""
    parts = re.findall(r"`(?:[^`]|``)*`|[^.`\s]+", destination.table or "")
    return [part if part.startswith("`") else quote(part) for part in parts]


class CatalogOutput(DeltaOutput):
    """A catalog's table, in Delta or in a format that has no transactions."""

    provider: str | None = None

    @property
    def name(self) -> str:
        return ".".join(_parts(self.destination))

    def _sibling(self, role: str) -> str:
        return ".".join([*_parts(self.destination)[:-1], f"fuzzyspark_{role}_{uuid4().hex}"])

    def check(self, *, rehearse: bool) -> None:
        destination = self.destination
        self.exists = catalog_has(self.spark, destination)
        described = self.spark.sql(f"DESCRIBE EXTENDED {self.name}").collect() if self.exists else []
        facts = {name: value for name, value, _ in described}
        held = (facts.get("Provider") or "").lower() or None
        self.provider = destination.format or held or ("delta" if destination.mode == "merge" else None)
        self.is_transactional = held in _TRANSACTIONAL and self.provider == held
        if facts.get("Type") == "VIEW":
            raise ConfigError(f"{destination} is a view; name a table")
        if destination.mode == "merge" and (held or self.provider) != "delta":
            raise ConfigError(f"cannot merge into {destination}, which is not a Delta table; convert it to Delta")
        is_split = "# Partition Information" in facts or "Num Buckets" in facts
        if destination.mode == "append" and is_split and not self.is_transactional:
            raise ConfigError(f"a failed append could leave rows in some partitions of {destination}; use Delta")
        if self.exists and destination.mode != "overwrite":
            self._fit(self.spark.table(self.name), fill=not self.is_transactional)
        elif rehearse and not self.is_transactional:
            with self._stage(self.frame.limit(0)):
                pass

    @contextmanager
    def staged(self) -> Iterator[Commit]:
        if self.exists and self.destination.mode == "overwrite" and not self.is_transactional:
            with self._stage(self.frame) as stage:  # Spark would drop the table before it writes
                yield lambda: self._swap(stage)
        else:
            with super().staged() as commit:
                yield commit

    def _save(self, mode: str) -> None:
        # Spark moves files into a table one at a time, so only a single file is all or nothing.
        frame = self.frame.repartition(1) if self.exists and not self.is_transactional else self.frame
        self.writer(frame, self.provider).mode(mode).saveAsTable(self.name)

    @contextmanager
    def _stage(self, frame: DataFrame) -> Iterator[str]:
        stage = self._sibling("stage")
        try:
            self.writer(frame, self.provider).saveAsTable(stage)
            yield stage
        finally:
            with suppress(Exception):  # the first failure is the one to report
                self.spark.sql(f"DROP TABLE IF EXISTS {stage}")

    def _swap(self, stage: str) -> None:
        old = self._sibling("replaced")
        self.spark.sql(f"ALTER TABLE {self.name} RENAME TO {old}")
        try:
            self.spark.sql(f"ALTER TABLE {stage} RENAME TO {self.name}")
        except BaseException:
            self.spark.sql(f"ALTER TABLE {old} RENAME TO {self.name}")
            raise
        self.spark.sql(f"DROP TABLE {old}")
