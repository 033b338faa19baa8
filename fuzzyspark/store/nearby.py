"""Collapse new rows, together with just those stored rows that share a key with one of them.

The sieve takes every stored row under a key or none, so the usual stages find what they would in the whole store.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import find, offsets_of
from fuzzyspark.blocking.folded_postings import KEYS
from fuzzyspark.blocking.keys import ORDER_BITS
from fuzzyspark.engine.flow import Flow, Parcel, Parts, scatter, send_by_id, shard_of
from fuzzyspark.engine.rows import ROW
from fuzzyspark.pipeline.records import Layout, collapse
from fuzzyspark.store.entries import among, live
from fuzzyspark.store.sieve import Sieve, wanted

SCANNED = ("entries", "keys", "gone")


def probes(entries: pa.Table, keys: pa.Table, shard: int) -> Iterator[Parcel]:
    """What a stage leaves behind, of some new rows, for `Nearby.of`."""
    yield from wanted("wanted_keys", pc.list_flatten(keys[KEYS]).to_numpy() >> ORDER_BITS, shard)
    yield from wanted("wanted_hashes", entries["hash"].to_numpy(), shard)


@dataclass(frozen=True)
class Nearby:
    """Without sieves, it takes every stored row."""

    keys: Sieve = field(default_factory=Sieve)
    hashes: Sieve = field(default_factory=Sieve)
    pinned: Sieve | None = None  # labels

    @staticmethod
    def of(kept: Flow, pinned: Sieve | None = None) -> "Nearby":
        return Nearby(Sieve.of(kept, "wanted_keys"), Sieve.of(kept, "wanted_hashes"), pinned)

    def sift(self, parts: Parts) -> tuple[pa.Table, pa.Table]:
        """The live entries that pass, and in the same order their keys that do."""
        entries, keys = parts["entries"], parts["keys"]
        if self.keys.values is not None:
            keys = pa.Table.from_batches([self._probed(batch) for batch in keys.to_batches()], keys.schema)
            passed = among(entries, keys.filter(pc.list_value_length(keys[KEYS]).to_numpy() > 0))
            passed |= self.hashes.passes(entries["hash"].to_numpy())
            if self.pinned:
                passed |= self.pinned.passes(entries["label"].to_numpy())
        entries = live(parts, "entries", None if self.keys.values is None else passed)
        keys = keys.filter(among(keys, entries))
        return entries, keys.take(find(entries[ROW].to_numpy(), keys[ROW].to_numpy()))

    def _probed(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        lists = batch[KEYS]
        keys, offsets = lists.flatten().to_numpy(), lists.offsets.to_numpy()
        passed = np.flatnonzero(self.keys.passes(keys >> ORDER_BITS))
        counts = np.bincount(np.searchsorted(offsets - offsets[0], passed, side="right") - 1, minlength=len(batch))
        lists = pa.ListArray.from_arrays(offsets_of(counts).astype(np.int32), keys[passed])
        return pa.record_batch([lists if name == KEYS else batch[name] for name in batch.schema.names], batch.schema)


def send_stored(entries: pa.Table, keys: pa.Table, shards: int) -> Iterator[Parcel]:
    """Send what `Nearby.sift` found to `collapse_with_stored`."""
    yield from send_by_id("right_rows", entries, "hash", shards)
    yield from scatter("right_posted", keys, shard_of(entries["hash"].to_numpy(), shards), shards)


def collapse_with_stored(layouts: Mapping[str, Layout], shard: int, parts: Parts) -> Iterator[Parcel]:
    """A stage: `collapse`, after which the right records carry their stored keys."""
    for parcel in collapse(layouts, shard, parts):
        if parcel.name == "right_records":
            records, posted = parcel.table, parts["right_posted"]
            posted = posted.take(find(records[ROW].to_numpy(), posted[ROW].to_numpy())).drop_columns([ROW])
            for name in posted.column_names:
                records = records.append_column(name, posted[name])
            parcel = parcel._replace(table=records)
        yield parcel
