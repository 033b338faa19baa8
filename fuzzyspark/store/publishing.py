"""Write a new version of a store. One Delta commit holds its parcels, its manifest and the rows that users query."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from uuid import uuid4

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fuzzyspark.engine.flow import Flow, Parcel
from fuzzyspark.engine.spark.scratch import Scratch
from fuzzyspark.errors import StoreError
from fuzzyspark.io.failures import one_line_failures
from fuzzyspark.io.places import require_shared, spark_path
from fuzzyspark.progress import progress
from fuzzyspark.store.basis import Basis
from fuzzyspark.store.files import MANIFEST, NAME, SHARD, blob_column
from fuzzyspark.store.manifest import Manifest
from fuzzyspark.store.snapshot import Site, Snapshot, on_cluster

REMEMBERED_WRITERS = 20


def publish(
    site: Site,
    parent: Manifest | None,
    manifest: Manifest,
    parcels: Flow,
    names: Sequence[str],
    public: DataFrame,
    basis: Basis | None,
    scratch: Scratch,
) -> Snapshot:
    """Add the parcels with these `names` and the `public` rows or, given a new `basis`, replace everything with them.

    It fails if the store is no longer at `parent`. All that follow one parent use the same Delta transaction number,
    and Delta commits a number only once: it refuses a writer that overlaps the winner, and skips a later one.
    """
    progress(0.9, "committing")
    before = parent or replace(manifest, run=0, transaction=0, writers=[])
    writers = [*before.writers, uuid4().hex][-REMEMBERED_WRITERS:]
    heads = [Parcel(0, MANIFEST, pa.table({})), *([basis.parcel()] if basis else [])]
    rows = on_cluster(parcels.only(*names) + parcels.of(heads), scratch).rows
    blobs = [F.when(F.col("name") == name, F.col("blob")).alias(blob_column(name)) for name in ("basis", *names)]
    labels = [(F.col("shard") % manifest.shards).alias(SHARD), F.col("name").alias(NAME)]
    if parent is None and (folder := site.endpoint.local) and spark_path(folder).startswith("file:"):
        require_shared(site.spark, next(each for each in folder.parents if each.exists()))

    # A table that was restored to an earlier version remembers the later numbers, so they are passed over in turn.
    for transaction in count(before.transaction + 1):
        text = replace(manifest, run=before.run + 1, transaction=transaction, writers=writers).to_json()
        packed = rows.select(F.when(F.col("name") == MANIFEST, text).alias(MANIFEST), *labels, *blobs)
        writer = public.unionByName(packed, allowMissingColumns=True).write.format("delta")
        writer = writer.options(txnAppId="fuzzyspark", txnVersion=transaction, compression="uncompressed")
        try:
            with one_line_failures([], f"cannot write the {site.kind} at {site.path}", delta=True):
                writer.mode("overwrite" if basis else "append").save(spark_path(site.endpoint))
        except Exception:
            if ours := _ours(site, before.writers, writers[-1]):
                return ours
            raise
        if ours := _ours(site, before.writers, writers[-1]):
            return ours
    raise AssertionError


def _ours(site: Site, earlier: list[str], writer: str) -> Snapshot | None:
    """The store if it has this writer's commit, and None if it is as it was."""
    now = site.open()
    writers = now.manifest.writers if now else []
    if writers != earlier and writer not in writers:
        raise LostRace(
            f"another writer changed the {site.kind} at {site.path} during this run, which stored nothing; run it again"
        ) from None
    return now if writer in writers else None


class LostRace(StoreError):
    """Another writer committed first."""
