"""Find, through the stored inverted index, the records that share a blocking key with some others.

Every stored record under one of those keys is fetched, so the token join finds what it would in the whole store.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import U64, find, offsets_of, order_by, ranges
from fuzzyspark.blocking.folded_postings import KEYS, folded, folded_keys, sketch_columns
from fuzzyspark.blocking.inverted_index import postings_of
from fuzzyspark.blocking.keys import ORDER_BITS
from fuzzyspark.blocking.search import Search
from fuzzyspark.channels import LEFT, RIGHT
from fuzzyspark.engine.flow import COUNTER, Channel, Flow, Parcel, Parts, counter, shard_of, shard_order
from fuzzyspark.engine.rows import ROW, send_to_rows
from fuzzyspark.pipeline.records import collapse
from fuzzyspark.progress import progress
from fuzzyspark.roles import Roles
from fuzzyspark.store.entries import ORDER, blocking_keys, own_keys
from fuzzyspark.store.resident import Resident
from fuzzyspark.store.schema import ENTRIES, GONE, INVERTED_INDEX, KEY, PROBES, ROW_NUMBERS, key_shards
from fuzzyspark.store.snapshot import Snapshot, is_among

_HITS = Channel("hits", blocking_key=pa.int64(), row=pa.int64())
_POSTED = Channel("posted", row=pa.int64(), keys=None)  # the postings of those rows, folded


def with_stored_records(records: Flow, index: Snapshot | Resident, search: Search, roles: Roles) -> Flow:
    """A kept flow of LEFT records, joined by the stored rows that they can match, and the `pinned` ones, as RIGHT."""
    progress(0.2, "reading the index")
    shards = 1 if isinstance(index, Resident) else index.shards
    probes = records.only(LEFT.records).each(partial(_probe, search, shards)).keep()
    ours = records.only(LEFT.members, LEFT.pins, COUNTER) + probes.only(LEFT.records)
    if isinstance(index, Resident):
        both = (ours + ours.of(index.records_under(probes.table(PROBES)[KEY].to_numpy()))).keep()
    else:
        hits = index.posting_lists(probes).each(partial(_hits, shards))
        entries = index.meet(hits, [ENTRIES], partial(_fetch, roles, search.shards))
        both = (ours + entries).then(partial(_collapse, roles)).keep()
    both.counts[RIGHT.records.name] = search.statistics.records  # the pipeline goes by the size of the whole table
    return both


def _probe(search: Search, shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    """Send PROBES to the index's shards. The records keep their postings for the token join."""
    records = parts[LEFT.records]
    ids, postings = records["id"].to_numpy(), postings_of(LEFT, records, search)
    yield LEFT.records.at(shard, _beside(records, folded(postings, ids)))
    probes = pa.table({KEY: np.append(blocking_keys(postings["key"].to_numpy()), own_keys(ids))})
    targets = key_shards(probes[KEY], shards)
    yield from PROBES.scatter(probes, targets, shards)
    yield counter(shard, **{f"probes_{target}": count for target, count in enumerate(np.bincount(targets))})


def _hits(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    keys, lists = parts[INVERTED_INDEX][KEY].to_numpy(), parts[INVERTED_INDEX][ROW_NUMBERS]
    hits = {KEY: np.repeat(keys, pc.list_value_length(lists).to_numpy()), ROW: pc.list_flatten(lists)}
    return send_to_rows(_HITS, pa.table(hits), shards)


def _fetch(roles: Roles, shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    entries = parts[ENTRIES]
    hits = parts[_HITS] if _HITS in parts else pa.schema(list(_HITS.columns.items())).empty_table()
    owner = find(hits[ROW].to_numpy(), entries[ROW].to_numpy())
    counts = np.bincount(owner + 1, minlength=len(entries) + 1)[1:]
    wanted = counts > 0
    if roles.pinned:
        wanted |= pc.is_in(entries[roles.key].cast(pa.string()), value_set=pa.array(roles.pinned)).to_numpy()
    chosen = np.flatnonzero(wanted & ~is_among(entries, parts.get(GONE)))
    order, sizes = shard_order(shard_of(entries["hash"].to_numpy().take(chosen), shards), shards)
    chosen = chosen.take(order)

    # Each chosen entry takes its hits along, as postings.
    place = np.full(len(entries) + 1, len(chosen))
    place[chosen] = np.arange(len(chosen))
    entries, counts = entries.take(chosen), counts.take(chosen)
    keys = hits[KEY].to_numpy().take(order_by(place.take(owner))[: counts.sum()]).view(U64) << ORDER_BITS
    keys |= np.repeat(entries[ORDER].to_numpy(), counts)
    sketches, lists = sketch_columns(entries), folded_keys(keys, counts)
    yield from RIGHT.normalised.sliced(entries.drop_columns([ORDER, *sketches]), sizes)
    yield from _POSTED.sliced(entries.select([ROW, *sketches]).append_column(KEYS, lists), sizes)


def _collapse(roles: Roles, shard: int, parts: Parts) -> Iterator[Parcel]:
    """The pipeline's `collapse`, after which the records carry their stored postings and lie beside the left ones."""
    yield from (channel.at(shard, parts[channel]) for channel in (LEFT.records, LEFT.members, LEFT.pins))
    for parcel in collapse({RIGHT: roles}, shard, parts):
        if parcel.channel == RIGHT.records:
            parcel = parcel._replace(table=_with_postings(parcel.table, parts[_POSTED]))
        yield parcel


def _with_postings(records: pa.Table, posted: pa.Table) -> pa.Table:
    """Those of each record's preferred row. Arrow would take the lists several times slower."""
    found = find(records[ROW].to_numpy(), posted[ROW].to_numpy())
    sizes = pc.list_value_length(posted[KEYS]).to_numpy()
    _, postings = ranges(offsets_of(sizes).take(found), sizes := sizes.take(found))
    lists = folded_keys(pc.list_flatten(posted[KEYS]).to_numpy().take(postings), sizes)
    return _beside(records, posted.select(sketch_columns(posted)).take(found)).append_column(KEYS, lists)


def _beside(table: pa.Table, more: pa.Table) -> pa.Table:
    return pa.table([*table.columns, *more.columns], names=[*table.column_names, *more.column_names])
