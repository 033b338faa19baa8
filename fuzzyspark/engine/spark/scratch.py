"""The one place where intermediate frames are stored, and freed."""

import os
import re
import shutil
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from inspect import signature
from uuid import uuid4

from pyarrow import fs as filesystems
from pyspark import StorageLevel
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame, SparkSession

from fuzzyspark.engine.spark.frames import quote
from fuzzyspark.engine.spark.sessions import Platform, unglobbed
from fuzzyspark.errors import ConfigError
from fuzzyspark.progress import log

PREFIX = "fuzzyspark_scratch_"
ABANDONED_SECONDS = 7 * 24 * 3600  # no serverless session lasts this long
_PROBE_TASKS = 8
_SHARED = re.compile(r"/Volumes/|(?!file:)\w{2,}:/")
_REMEDY = "pass scratch= a schema or a folder that the whole cluster can write to, such as '/Volumes/main/default/tmp'"
# Parcels do not compress, and small row groups keep the reader's batches small.
_PARQUET = {"compression": "none", "parquet.block.size": str(16 << 20), "parquet.page.size.row.check.min": "1"}


class Scratch:
    """Keeps frames as local checkpoints or, given a `place`, as files under a path or tables in a schema.

    Where the platform refuses checkpoints, or gives up the executors that hold them, it uses tables in the current
    schema. Files and tables that are still there when the session stops or the process ends are deleted then.
    """

    def __init__(self, spark: SparkSession, place: str | os.PathLike[str] | None = None) -> None:
        self.spark, self.place = spark, None if place is None else os.fspath(place)
        self._kept: dict[int, tuple[DataFrame, Callable[[], object]]] = {}
        self.platform, self._tried = Platform.of(spark), False

    @property
    def kept(self) -> list[DataFrame]:
        return [kept for kept, _ in self._kept.values()]

    @property
    def on_storage(self) -> bool:
        return self.place is not None

    def keep(self, frame: DataFrame) -> DataFrame:
        """The frame, cut from its lineage. A checkpoint is filled by the first action, which must read all of it."""
        if self.place is None and (kept := self._checkpoint(frame)) is not None:
            return self._remember(kept, partial(_free_checkpoint, kept, self.platform))
        if not self._tried:
            self._try_place()
        return self._write(frame)

    def drop(self, kept: DataFrame) -> None:
        if entry := self._kept.pop(id(kept), None):
            entry[1]()
        if not self._kept:
            _UNRELEASED.discard(self)

    def release(self, but: Sequence[DataFrame] = ()) -> None:
        for kept in self.kept:
            if not any(kept is spared for spared in but):
                self.drop(kept)

    def _remember(self, kept: DataFrame, free: Callable[[], object]) -> DataFrame:
        self._kept[id(kept)] = kept, free
        return kept

    def _checkpoint(self, frame: DataFrame) -> DataFrame | None:
        def checkpoint(frame: DataFrame) -> DataFrame:
            # From Spark 4, the blocks can stay out of the heap.
            on_disk = "storageLevel" in signature(frame.localCheckpoint).parameters
            return frame.localCheckpoint(False, **({"storageLevel": StorageLevel.DISK_ONLY} if on_disk else {}))

        if self.platform.elastic:
            return None
        if not self._kept and self.platform.connect:
            try:  # on a frame that cannot fail for any other reason
                checkpoint(self.spark.range(1))
            except (PySparkException, NotImplementedError):
                return None
        return checkpoint(frame)

    def _try_place(self) -> None:
        """Where each machine has a disk of its own, Spark reports a write as done and reads back only part of it."""
        catalog, named = self.spark.catalog, self.place is not None
        place = self.place = self.place or f"{quote(catalog.currentCatalog())}.{quote(catalog.currentDatabase())}"
        if named and not _is_path(place) and not _is_schema(self.spark, place):
            raise ConfigError(f"scratch {place!r} is not a schema; name one, or write a path as './{place}'")
        tasks = 1 if self.platform.runs_here or _SHARED.match(place) else _PROBE_TASKS
        try:
            probe = self._write(self.spark.range(tasks, numPartitions=tasks))
            found = tasks if tasks == 1 else probe.count()
            self.drop(probe)
        except Exception as error:  # from Py4J or gRPC, of which a platform may have only one
            cause = "scratch" if named else "local checkpoints do not last on this platform, and the current schema"
            raise ConfigError(f"{cause} {place} cannot be written to; {_REMEDY}") from error
        if found != tasks:
            raise ConfigError(f"the driver and the executors do not all see the same {place}; {_REMEDY}")
        self._tried = True
        if not named:
            self._drop_abandoned()

    def _drop_abandoned(self) -> None:
        """A notebook that is detached, or a process that is killed, cannot drop its own tables."""
        for row in self.spark.sql(f"SHOW TABLES IN {self.place} LIKE '{PREFIX}*'").collect():
            made = re.fullmatch(rf"{PREFIX}(\d+)_[0-9a-f]{{32}}", row["tableName"])
            if made and time.time() - int(made[1]) > ABANDONED_SECONDS:
                with suppress(PySparkException):  # it may be another user's
                    self._drop_table(f"{self.place}.{made[0]}")

    def _write(self, frame: DataFrame) -> DataFrame:
        assert self.place is not None
        name, is_path = f"{PREFIX}{int(time.time())}_{uuid4().hex}", _is_path(self.place)
        location = f"{self.place.rstrip('/')}/{name}" if is_path else f"{self.place}.{name}"
        free = partial(self._delete if is_path else self._drop_table, location)
        _release_at_the_end(self)
        try:
            if is_path:
                frame.write.options(**_PARQUET).parquet(location)
                return self._remember(self.spark.read.schema(frame.schema).parquet(unglobbed(location)), free)
            frame.write.saveAsTable(location)
            return self._remember(self.spark.table(location), free)
        except BaseException:
            with suppress(Exception):  # the first failure is the one to show
                free()
            raise

    def _drop_table(self, table: str) -> None:
        self.spark.sql(f"DROP TABLE IF EXISTS {table}")

    def _delete(self, path: str) -> None:
        """The DataFrame API cannot delete files, so this goes to the file system that Spark wrote to."""
        if not self.platform.connect:
            hadoop_path = self.spark._jvm.org.apache.hadoop.fs.Path(path)  # type: ignore[union-attr]
            hadoop_path.getFileSystem(self.spark._jsc.hadoopConfiguration()).delete(hadoop_path, True)
            return
        local = re.sub(r"^(file:(//)?|dbfs:(?=/Volumes/))", "", path)
        if os.path.isdir(local):
            shutil.rmtree(local)
            return
        try:
            filesystem, inner = filesystems.FileSystem.from_uri(path)
            filesystem.delete_dir(inner)
        except (OSError, ValueError):
            self.spark.range(0).write.mode("overwrite").parquet(path)
            log.warning("emptied the scratch folder %s, but cannot remove it from here", path)


_UNRELEASED: set[Scratch] = set()  # those with files or tables


def _release_at_the_end(scratch: Scratch) -> None:
    """Spark tells nobody that a session is about to stop, and afterwards its tables cannot be dropped."""
    spark = scratch.spark
    _UNRELEASED.add(scratch)
    if "stop" not in vars(spark):
        stop = spark.stop

        def release_and_stop() -> None:
            _release_all(spark)
            stop()

        spark.stop = release_and_stop  # type: ignore[method-assign]
        # By the time of `atexit`, Python has shut down the thread pools that Spark Connect needs for any call.
        threading._register_atexit(_release_all, spark)  # type: ignore[attr-defined]


def _release_all(spark: SparkSession) -> None:
    for scratch in [each for each in _UNRELEASED if each.spark is spark]:
        try:
            scratch.release()
        except Exception:  # from Py4J or gRPC, if the cluster has gone first
            log.warning("cannot delete %s* in %s; delete them yourself", PREFIX, scratch.place)


def _is_path(place: str) -> bool:
    return bool(re.search(r"[/\\]|^\.", place)) or os.path.isdir(place)


def _is_schema(spark: SparkSession, place: str) -> bool:
    try:
        return spark.catalog.databaseExists(place)
    except AnalysisException:  # not even a name
        return False


def _free_checkpoint(kept: DataFrame, platform: Platform) -> None:
    """`unpersist` does not reach a checkpoint, and no public call does."""
    if not platform.connect:
        kept._jdf.logicalPlan().rdd().unpersist(True)
    elif forget := getattr(vars(kept).get("_plan"), "__del__", None):
        # Spark Connect would wait until the client forgets the plan, and a notebook's variables last for days.
        forget()
