"""One version of a store."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from fuzzyspark.engine.flow import MAX_SHARDS, Flow, joined
from fuzzyspark.engine.intake import fits_driver, shards_for
from fuzzyspark.engine.local_flow import LocalFlow
from fuzzyspark.engine.spark.flow import ClusterFlow
from fuzzyspark.engine.spark.frames import quote
from fuzzyspark.engine.spark.scratch import Scratch
from fuzzyspark.engine.spark.sessions import runs_here, unglobbed
from fuzzyspark.errors import ConfigError, DataError
from fuzzyspark.io.endpoints import Endpoint
from fuzzyspark.io.failures import one_line_failures
from fuzzyspark.io.places import spark_path
from fuzzyspark.store.basis import Basis
from fuzzyspark.store.files import MANIFEST, NAME, SHARD, Files, blob_column
from fuzzyspark.store.manifest import Kind, Manifest, refuse_foreign
from fuzzyspark.store.shelves import FileShelf, FlowShelf, Shelf

# The largest store that the driver scans itself for a small input: rows, bytes to match, bytes in all.
SCANNED_HERE = (1_500_000, 150_000_000, 300_000_000)
_NO_TABLE = ("PATH_NOT_FOUND", "DELTA_PATH_DOES_NOT_EXIST", "DELTA_MISSING_DELTA_TABLE", "DELTA_TABLE_NOT_FOUND")


@dataclass(frozen=True)
class Site:
    """Where a store is, or will be."""

    spark: SparkSession
    path: str
    kind: Kind

    @staticmethod
    def at(spark: SparkSession, path: object, kind: Kind) -> "Site":
        if not isinstance(path, str | os.PathLike) or not os.fspath(path):
            raise ConfigError(f"the path of the {kind} is {path!r}; name a folder, such as 'stores/customers'")
        return Site(spark, os.fspath(path), kind)

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint(path=self.path, format="delta")

    def table(self, **options: str) -> DataFrame:
        return self.spark.read.format("delta").options(**options).load(spark_path(self.endpoint))

    def open(self) -> "Snapshot | None":
        """The latest version, or None if nothing has been committed."""
        folder = self.endpoint.local
        with one_line_failures([], f"cannot read the {self.kind} at {self.path}", delta=True):
            try:
                table = self.table()
                columns = table.columns
            except AnalysisException as error:
                if not any(name in str(error) for name in _NO_TABLE):
                    raise
                # Delta would write among other people's files, and a VACUUM would then delete them.
                if self._is_taken():
                    refuse_foreign(self.path, self.kind)
                return None
            if MANIFEST not in columns:
                refuse_foreign(self.path, self.kind)
            # Under column mapping, the files use other names.
            if folder and runs_here(self.spark) and (files := Files(table.inputFiles())).manifests:
                return Snapshot(self, Manifest.latest(files.manifests, self.path, self.kind), files)
            history = self.spark.sql(f"DESCRIBE HISTORY delta.{quote(spark_path(self.endpoint))} LIMIT 1")
            table = self.table(versionAsOf=str(history.collect()[0]["version"]))
            texts = [row[0] for row in table.select(MANIFEST).dropna().collect()]
            return Snapshot(self, Manifest.latest(texts, self.path, self.kind), table)

    def _is_taken(self) -> bool:
        """Whether a path with no commit holds anything but what a first write left when it was killed."""
        if folder := self.endpoint.local:
            return folder.is_file() or (not (folder / "_delta_log").exists() and any(folder.glob("*")))
        try:
            with one_line_failures([], "nothing there, or half a file"):
                path, reader = unglobbed(self.path), self.spark.read.option("recursiveFileLookup", "true")
                if any(not name.endswith(".parquet") for name in reader.format("binaryFile").load(path).inputFiles()):
                    return True
                return MANIFEST not in reader.parquet(path).columns
        except DataError:
            return False


@dataclass(frozen=True)
class Snapshot:
    """It stays as it was opened, whatever is committed later, until Delta's VACUUM removes its files."""

    site: Site
    manifest: Manifest
    source: Files | DataFrame

    @cached_property
    def basis(self) -> Basis:
        return Basis.of(joined(self._local(["basis"]).parcels())["basis"])

    @property
    def is_scanned_here(self) -> bool:
        bounded = all(size <= most for size, most in zip(self.manifest.sizes, SCANNED_HERE, strict=True))
        return bounded and isinstance(self.source, Files)

    def shelf(self, scratch: Scratch) -> Shelf:
        if isinstance(self.source, Files):
            return FileShelf(self.source, self.manifest.shards)
        return FlowShelf(partial(self._flow, scratch), self.manifest.shards)

    def beside(
        self, flow: Flow, scratch: Scratch, names: Sequence[str], *, shards: int | None = None, sifted: bool = True
    ) -> tuple[Flow, Shelf]:
        """A flow from `load`, moved to where the work will be done, and a shelf there with the stored `names`.

        The work is `sifted` if it takes only a part of the store.
        """
        stored, own = self.manifest.sizes, sizes_of(flow)
        total = [ours + theirs for ours, theirs in zip(stored, own, strict=True)]
        if isinstance(flow, LocalFlow):
            flow.shards, direct = self.manifest.shards, isinstance(self.source, Files)
            if (sifted and self.is_scanned_here) or fits_driver(total):
                return flow, self.shelf(scratch) if direct else FlowShelf(self._local(names).only, flow.shards)
            flow = on_cluster(flow, scratch)
        step = self.manifest.shards
        wanted = shards or shards_for(own if sifted else total)
        flow.shards = min(-(-wanted // step), MAX_SHARDS // step) * step
        return flow, self.shelf(scratch)

    def _local(self, names: Sequence[str]) -> Flow:
        if not isinstance(self.source, Files):
            return LocalFlow(self._flow(Scratch(self.site.spark), *names).parcels())
        return LocalFlow(each for shard in range(self.manifest.shards) for each in self.source.parcels(shard, names))

    def _flow(self, scratch: Scratch, *names: str) -> Flow:
        assert not isinstance(self.source, Files)
        blob = F.coalesce(*map(blob_column, names)).alias("blob")
        rows = self.source.where(F.col(NAME).isin(*names))
        parcels = rows.select(F.col(SHARD).alias("shard"), F.col(NAME).alias("name"), blob)
        return ClusterFlow(parcels, self.manifest.shards, scratch)


def sizes_of(loaded: Flow) -> list[int]:
    counts = loaded.counts
    return [counts["left"] + counts["right"], counts["text_bytes"], counts["bytes"]]


def on_cluster(flow: Flow, scratch: Scratch) -> ClusterFlow:
    if isinstance(flow, ClusterFlow):
        return flow
    moved = ClusterFlow(scratch.spark.range(0), flow.shards, scratch).of(flow.parcels())
    moved.counts = flow.counts
    return moved
