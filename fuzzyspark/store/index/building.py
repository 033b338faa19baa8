"""Write an index afresh."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame

from fuzzyspark.blocking.budget import Budget
from fuzzyspark.engine.flow import Parcel, Parts, send_by_id
from fuzzyspark.engine.intake import load
from fuzzyspark.engine.spark.scratch import Scratch
from fuzzyspark.pipeline.lookup import statistics_of
from fuzzyspark.pipeline.records import collapse
from fuzzyspark.pipeline.steps import progress, refuse_bad_keys
from fuzzyspark.store.basis import Basis
from fuzzyspark.store.entries import Enterer, add_keys, entered, next_row, stored_schema
from fuzzyspark.store.index.reference import STORED, Reference
from fuzzyspark.store.index.tokens import token_rows
from fuzzyspark.store.manifest import Manifest
from fuzzyspark.store.publishing import publish
from fuzzyspark.store.shelves import ticks
from fuzzyspark.store.snapshot import Site, Snapshot, sizes_of


def build(
    site: Site, parent: Manifest | None, manifest: Manifest, frame: DataFrame, scratch: Scratch, shards: int | None
) -> Snapshot:
    """`manifest` gives the settings, the model and the facts."""
    manifest = replace(manifest, schema=stored_schema(frame.schema), next_row=0)
    reference, spec = Reference.of(frame, manifest), manifest.spec
    packed = load({"right": reference.intake}, scratch, shards, exhaustive=False)
    progress(0.1, "normalising")
    rows = packed.only("right") + ticks(packed, packed.shards)
    stored = rows.then(partial(_enter, reference.enterer(manifest))).keep()
    sent = stored.only("entries").each(partial(_send, reference.layout.key, stored.shards))
    records = sent.then(partial(collapse, {"right": reference.layout})).only(
        "right_records", "right_bad_keys", "counter"
    )
    records = records.keep()
    refuse_bad_keys(records, "right", "key")
    statistics = statistics_of(records, spec)
    basis = Basis(statistics, Budget.for_size(statistics.records))
    records.drop()

    progress(0.4, "tokenising")
    keys = stored.only("entries").each(partial(add_keys, basis.search(spec, stored.shards, "right")))
    count = packed.counts["right"]
    manifest = replace(manifest, rows=count, sizes=sizes_of(packed), next_row=next_row(stored, 0))
    tokens = token_rows(site.spark, stored, spec, reference.layout.key, count)
    return publish(site, parent, manifest.afresh(stored.shards), stored + keys, STORED, tokens, basis, scratch)


def send_keys(entries: pa.Table, key: str, shards: int) -> Iterator[Parcel]:
    """To `check_keys`."""
    return send_by_id("right_keys", pa.table({"key": entries[key], "hash": entries["label"]}), "hash", shards)


def _enter(enterer: Enterer, shard: int, parts: Parts) -> Iterator[Parcel]:
    return entered(*enterer.enter(parts.get("right"), shard), shard)


def _send(key: str | None, shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    yield from send_by_id("right_rows", parts["entries"], "hash", shards)
    if key:
        yield from send_keys(parts["entries"], key, shards)
