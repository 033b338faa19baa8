"""Find the Delta tables behind a frame from the files that it reads, and read their histories and change feeds."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from urllib.parse import unquote, urlsplit

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from fuzzyspark.engine.spark.frames import quote
from fuzzyspark.errors import DataError
from fuzzyspark.io.spark.failures import one_line_failures
from fuzzyspark.progress import log
from fuzzyspark.store.following import Followed, Follower, Mark

VERSIONS_TRIED = 10  # to find which one a query of an old version reads
FOLDERS_TRIED = 8  # that turn out not to be Delta tables
_FEED_COLUMNS = ("_change_type", "_commit_version", "_commit_timestamp")


class SparkFollower(Follower):
    def __init__(self, spark: SparkSession) -> None:
        self.spark = spark

    def latest(self, mark: Mark) -> Mark:
        return self._described(mark)[0]

    def read(self, mark: Mark) -> DataFrame:
        return self._read(mark, versionAsOf=mark.version)

    def followed(self, reference: DataFrame, named: Mark | None) -> Followed:
        files = _files(reference)
        tables = [self._described(named)] if named else list(self._tables_of(files))
        if len(tables) == 1 and reference.sameSemantics(self._read(mark := tables[0][0])):
            return Followed((mark.holding(mark.version),), whole=True)
        return Followed(tuple(self._dated(mark, reference, _under(folder, files)) for mark, folder in tables))

    def pinned(self, reference: DataFrame, followed: Followed) -> DataFrame:
        return self.read(followed.marks[0]) if followed.whole else reference

    def changes(self, earlier: Mark, now: Mark) -> tuple[DataFrame, DataFrame] | None:
        if earlier.table_id != now.table_id or now.version <= earlier.version:
            return None
        versions = {"startingVersion": earlier.version + 1, "endingVersion": now.version}
        try:
            with one_line_failures([], "the change data feed cannot be used"):
                feed = self._read(now, readChangeFeed="true", **versions)
                feed.write.format("noop").mode("overwrite").save()  # a gap shows only when the rows are read
        except DataError as error:  # it is off, or was at some time, or has been vacuumed
            log.info("%s", error)
            return None
        added = F.col("_change_type").isin("insert", "update_postimage")
        return feed.where(added).drop(*_FEED_COLUMNS), feed.where(~added).drop(*_FEED_COLUMNS)

    def _described(self, mark: Mark) -> tuple[Mark, str]:
        """The table's latest mark, and its folder."""
        table = f"delta.{quote(mark.place)}" if mark.is_path else mark.place
        with one_line_failures([], f"cannot read the history of the reference {mark.place}", delta=True):
            version = self.spark.sql(f"DESCRIBE HISTORY {table} LIMIT 1").collect()[0]["version"]
            detail = self.spark.sql(f"DESCRIBE DETAIL {table}").collect()[0]
        return Mark(mark.place, mark.is_path, version, detail["id"]), detail["location"]

    def _read(self, mark: Mark, **options: int | str) -> DataFrame:
        reader = self.spark.read.format("delta").options(**options)
        return reader.load(mark.place) if mark.is_path else reader.table(mark.place)

    def _tables_of(self, files: set[str]) -> Iterator[tuple[Mark, str]]:
        """A table's files lie in its folder, in its partitions' folders, or in folders with random names just below."""
        left, misses = {file for file in files if file.endswith(".parquet")}, 0
        while left and misses < FOLDERS_TRIED:
            folder = unquote(min(left)).rpartition("/")[0]
            while "=" in folder.rpartition("/")[2]:
                folder = folder.rpartition("/")[0]
            for place in (folder, folder.rpartition("/")[0]):
                with suppress(DataError):
                    yield self._described(Mark.named(place))
                    folder = place
                    break
            else:
                misses += 1
            left = {file for file in left if not unquote(file).startswith(f"{folder}/")}

    def _dated(self, mark: Mark, query: DataFrame, files: set[str]) -> Mark:
        """The mark, with what the `files` that a query reads of the table show of the version that it reads."""

        def has_files(version: int) -> bool:
            return files <= _files(self._read(mark, versionAsOf=version))

        if not has_files(mark.version):
            mark = replace(mark, behind=True)
        with suppress(DataError), one_line_failures([], "old versions may have been cleaned away"):
            if not mark.behind and (mark.version == 0 or not has_files(mark.version - 1)):
                return mark.holding(mark.version)
            for version in range(mark.version, max(mark.version - VERSIONS_TRIED, -1), -1):
                if query.sameSemantics(self._read(mark, versionAsOf=version)):
                    return mark.holding(version)
        return mark


def _files(frame: DataFrame) -> set[str]:
    # A frame remembers the files that it first had, and a new one over it does not.
    return set(frame.alias("reference").inputFiles())


def _under(folder: str, files: set[str]) -> set[str]:
    prefix = unquote(urlsplit(folder).path).rstrip("/") + "/"
    return {file for file in files if unquote(urlsplit(file).path).startswith(prefix)}
