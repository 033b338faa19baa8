"""From packed rows to the rest of what a store keeps of them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import U64, find, hash_strings, offsets_of, ranges
from fuzzyspark.blocking.folded_postings import KEYS, folded, sketch_columns
from fuzzyspark.blocking.inverted_index import postings_of
from fuzzyspark.blocking.keys import ORDER_BITS
from fuzzyspark.blocking.search import Search
from fuzzyspark.channels import LEFT, Side
from fuzzyspark.engine.flow import Channel, Flow, Parcel, Parts, counter, joined
from fuzzyspark.engine.packing import Packer, sample_channel
from fuzzyspark.engine.rows import PARTITION_BITS, ROW
from fuzzyspark.pipeline.kinds import settle_kinds
from fuzzyspark.pipeline.records import normalise_rows
from fuzzyspark.roles import Roles
from fuzzyspark.store.changes import FRESH, GIVEN
from fuzzyspark.store.schema import ENTRIES, GONE, ROW_KEYS, ROWS
from fuzzyspark.store.snapshot import is_among, live
from fuzzyspark.text.records import Spec

ORDER = "order"  # the low bits of all an entry's postings, by which they sort under their keys


def all_rows(given: Flow, no_rows: pa.Table) -> Flow:
    """A kept flow of the GIVEN rows, as ROWS in every shard."""
    everywhere = given.of(GIVEN.at(shard, no_rows) for shard in range(given.shards))
    return (given.only(GIVEN) + everywhere).then(partial(_renamed, GIVEN, ROWS)).keep()


def fresh_rows(given: Flow, changes: Flow, no_rows: pa.Table) -> Flow:
    """A kept flow of the FRESH ones among the GIVEN rows, as ROWS in every shard."""
    return (given.only(GIVEN) + changes.only(FRESH)).then(partial(_take_fresh, no_rows)).keep()


def current_rows(stored: Flow, fresh: Flow, changes: Flow) -> Flow:
    """A kept flow of the ROWS that the store has after the changes."""
    return (stored.only(ROWS) + fresh.only(ROWS) + changes.only(GONE)).then(_drop_gone).keep()


def as_side(rows: Flow, side: Side) -> Flow:
    """ROWS, as the pipeline takes a table."""
    return rows.only(ROWS).each(partial(_renamed, ROWS, side.rows))


def settled(rows: Flow, spec: Spec, roles: Roles) -> Spec:
    """With the kinds of value that a direct run would infer from the ROWS, for the columns that have none yet."""
    if all(spec.readings):
        return spec
    return settle_kinds(rows.only(ROWS).each(partial(_sample, roles)), spec, {LEFT: roles})


def enter(rows: Flow, search: Search, roles: Roles) -> Flow:
    """A kept flow of ENTRIES and ROW_KEYS, which counts the `Size` of the ROWS, and the `partitions` of each shard."""
    return rows.only(ROWS).then(partial(_enter, search, roles)).keep()


def normalised(rows: pa.Table, spec: Spec, roles: Roles) -> pa.Table:
    """In the same order, and with the key, since a later run's decisions may name any row."""
    entries = joined(normalise_rows(spec, {LEFT: replace(roles, pinned=())}, 1, 0, {LEFT.rows: rows}))[LEFT.normalised]
    if roles.key and roles.key not in entries.column_names:
        entries = entries.append_column(roles.key, rows[roles.key])
    return entries


def blocking_keys(postings: np.ndarray) -> np.ndarray:
    """What the inverted index is keyed by: the top bits of the postings' keys."""
    return (postings >> ORDER_BITS).view(np.int64)


def own_keys(ids: np.ndarray) -> np.ndarray:
    """One more key for each record, under which its exact twins find it even if it has no words."""
    return blocking_keys(ids.view(U64) << U64(1))


def _take_fresh(no_rows: pa.Table, shard: int, parts: Parts) -> Iterator[Parcel]:
    rows = parts.get(GIVEN, no_rows)
    yield ROWS.at(shard, rows.filter(is_among(rows, parts[FRESH])))


def _drop_gone(shard: int, parts: Parts) -> Iterator[Parcel]:
    yield ROWS.at(shard, live(parts[ROWS], parts))


def _renamed(old: Channel, new: Channel, shard: int, parts: Parts) -> Iterator[Parcel]:
    yield new.at(shard, parts[old])


def _sample(roles: Roles, shard: int, parts: Parts) -> Iterator[Parcel]:
    texts = list(dict.fromkeys(roles.texts))
    rows = [parts[ROWS].select([*texts, ROW])] if len(parts[ROWS]) else []
    packed = Packer(texts, matched=dict.fromkeys(texts, "")).parcels(LEFT.rows, rows)
    return (parcel for parcel in packed if parcel.channel == sample_channel(LEFT.rows))


def _enter(search: Search, roles: Roles, shard: int, parts: Parts) -> Iterator[Parcel]:
    rows = parts[ROWS]
    entries = normalised(rows, search.spec, roles)
    # Rows of one hash may be several records. Postings depend only on the top bits of a record's id.
    hashes = entries["hash"].to_numpy()
    ids = hashes ^ (hash_strings(entries["text"]) >> U64(32)).view(np.int64)
    records = entries.select(["text", "exact_key"]).append_column("id", [ids])
    posted = folded(postings_of(search.right, records.filter(find(ids, ids) == np.arange(len(ids))), search), ids)
    postings, counts = pc.list_flatten(posted[KEYS]).to_numpy(), pc.list_value_length(posted[KEYS]).to_numpy()

    starts, ends = offsets_of(counts + 1)[:-1], offsets_of(counts + 1)[1:]
    keys = np.empty(len(postings) + len(ids), np.int64)
    keys[ranges(starts, counts)[1]], keys[ends - 1] = blocking_keys(postings), own_keys(hashes)
    lists = pa.ListArray.from_arrays(np.append(0, ends).astype(np.int32), keys)
    yield ROW_KEYS.at(shard, pa.table({ROW: rows[ROW], "keys": lists}))

    first = np.append(postings, U64(0))[offsets_of(counts)[:-1]]
    entries = entries.append_column(ORDER, [first & ((U64(1) << ORDER_BITS) - U64(1))])
    for name in sketch_columns(posted):
        entries = entries.append_column(name, posted[name])
    yield ENTRIES.at(shard, entries)

    text_bytes = sum(rows[text].nbytes for text in set(roles.texts))
    partitions = (rows[ROW].to_numpy().max(initial=-1) >> PARTITION_BITS) + 1
    yield counter(
        shard, rows=len(rows), text_bytes=text_bytes, bytes=rows.nbytes, **{f"partitions_{shard}": partitions}
    )
