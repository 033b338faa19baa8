"""The Delta tables that a reference is read from, and how far they have got."""

import io
import re
from contextlib import redirect_stdout
from dataclasses import dataclass, replace

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from fuzzyspark.engine.spark.frames import quote
from fuzzyspark.io.endpoints import Endpoint
from fuzzyspark.io.failures import one_line_failures
from fuzzyspark.io.places import spark_path
from fuzzyspark.progress import log

# The DataFrame API tells what a frame reads only in its plan. A scan there has a catalog name, or none, and a path.
_SCAN = re.compile(
    r"^\(\d+\) \w*Scan parquet ?(.*)\n(?:.+\n)*?Location: \w*(?:Delta|Tahoe)\w*Index\S* ?\[(.*)\]$", re.MULTILINE
)


@dataclass(frozen=True)
class Mark:
    """A Delta table at one commit. The time tells it from a table that was dropped and made again."""

    place: str
    is_path: bool
    version: int = -1
    time: int = 0

    @staticmethod
    def named(place: str) -> "Mark":
        if re.search(r"[/\\]", place):
            return Mark(spark_path(Endpoint(path=place, format="delta")), True)
        return Mark(place, False)

    def commits(self, spark: SparkSession, count: int) -> list["Mark"]:
        """The last few, the newest first."""
        table = f"delta.{quote(self.place)}" if self.is_path else self.place
        with one_line_failures([], f"cannot read the history of the reference {self.place}", delta=True):
            rows = spark.sql(f"DESCRIBE HISTORY {table} LIMIT {count}").collect()
        return [replace(self, version=row["version"], time=round(row["timestamp"].timestamp() * 1000)) for row in rows]

    def latest(self, spark: SparkSession) -> "Mark":
        return self.commits(spark, 1)[0]

    def read(self, spark: SparkSession, **options: int | str) -> DataFrame:
        reader = spark.read.format("delta").options(**options)
        return reader.load(self.place) if self.is_path else reader.table(self.place)

    def changes_since(self, spark: SparkSession, earlier: "Mark") -> tuple[DataFrame, DataFrame] | None:
        """The rows that the change data feed adds and drops, if `earlier` is in this table's past."""
        if self.version <= earlier.version or earlier not in self.commits(spark, self.version - earlier.version + 1):
            return None
        feed = self.read(spark, readChangeFeed="true", startingVersion=earlier.version + 1, endingVersion=self.version)
        added = F.col("_change_type").isin("insert", "update_postimage")
        extra = ("_change_type", "_commit_version", "_commit_timestamp")
        return feed.where(added).drop(*extra), feed.where(~added).drop(*extra)


@dataclass(frozen=True)
class Followed:
    marks: tuple[Mark, ...] = ()
    whole: bool = False  # whether the reference is one table just as it stands, which an index can read for itself

    @staticmethod
    def of(reference: DataFrame, follow: bool | str) -> "Followed":
        """The marks are taken before the reference is read, so they are never ahead of it."""
        spark = reference.sparkSession
        plan = _plan(reference) if follow else ""
        tables = [Mark.named(follow)] if isinstance(follow, str) else _scanned(plan)
        whole = len(tables) == 1 and reference.sameSemantics(tables[0].read(spark))
        if tables and not whole and "InMemoryRelation" in plan:
            log.warning(
                "the reference is cached, so it may lack changes to %s that the index will count as applied; "
                "give it uncached",
                tables[0].place,
            )
        return Followed(tuple(tables), whole).latest(spark)

    @staticmethod
    def from_dict(stored: dict) -> "Followed":
        return Followed(tuple(Mark(**mark) for mark in stored["marks"]), stored["whole"])

    def latest(self, spark: SparkSession) -> "Followed":
        return replace(self, marks=tuple(mark.latest(spark) for mark in self.marks))

    def pinned(self, spark: SparkSession) -> DataFrame:
        """The whole table at its mark."""
        return self.marks[0].read(spark, versionAsOf=self.marks[0].version)


def _plan(frame: DataFrame) -> str:
    # A frame remembers the plan that it first had, which may be from before it was cached.
    with redirect_stdout(io.StringIO()) as plan:
        frame.alias("reference").explain("formatted")
    return plan.getvalue()


def _scanned(plan: str) -> list[Mark]:
    found = {(name.strip(), path) for name, path in _SCAN.findall(plan)}
    # A table of Spark's own catalog is known by its path, which outlives the session.
    marks = {
        Mark(name, False) if name and not name.startswith(("spark_catalog.", "delta.")) else Mark(path, True)
        for name, path in found
    }
    return sorted(marks, key=lambda mark: mark.place)
