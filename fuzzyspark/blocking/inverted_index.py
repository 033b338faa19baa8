"""The inverted index, from blocking keys to the records that have them, and the token join over its shards."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import U64, chunks, find
from fuzzyspark.blocking.folded_postings import KEYS, unfolded
from fuzzyspark.blocking.keys import Posted, posted_by
from fuzzyspark.blocking.search import Search
from fuzzyspark.blocking.spares import SPARES, offer_spares, pass_on_spares
from fuzzyspark.blocking.token_join import join, join_with_itself, pair_table
from fuzzyspark.channels import LEFT, PAIRS, RIGHT, Side
from fuzzyspark.engine.flow import Flow, Parcel, Parts, by_shard, counter, shard_of

CHUNK_BYTES = 1_500_000
EXACT_SKETCH_SCORE = 1.5


def inverted_index(records: Flow, search: Search) -> Flow:
    """Each table's `postings`, on their way to the shards of their keys."""
    return records.only(LEFT.records, search.right.records).each(partial(_emit_postings, search))


def token_join(index: Flow, search: Search) -> Flow:
    """The PAIRS of records that share a key, on their way to the shards of their left records."""
    return index.then(partial(join_postings, search))


def postings_of(side: Side, records: pa.Table, search: Search) -> pa.Table:
    return pa.concat_tables(posted.postings() for posted in _posted(side, records, search))


def _posted(side: Side, records: pa.Table, search: Search) -> Iterator[Posted]:
    records = records.select(["id", "exact_key", "text"])
    budget = search.budget if side == search.right else search.budget.probing()
    for part in list(chunks(pc.binary_length(records["text"]).to_numpy() + 16, CHUNK_BYTES)) or [slice(0, 0)]:
        yield posted_by(records[part], search.spec.fuzzy, search.statistics, budget)


def emit(side: Side, records: pa.Table, search: Search) -> Iterator[Parcel]:
    """Send the postings of some records to the shards of their keys. Stored records bring theirs along."""
    pieces = [unfolded(records)] if KEYS in records.column_names else _posted(side, records, search)
    parcels = (parcel for posted in pieces for parcel in _by_key(side, posted, search.shards))
    return (Parcel(shard, side.postings, parts[side.postings]) for shard, parts in by_shard(parcels, search.shards))


def _by_key(side: Side, posted: Posted, shards: int) -> Iterator[Parcel]:
    """Roughly in the order of their keys, so that the token join reads each piece from its start to its end."""
    order = np.argsort((posted.key >> U64(48)).astype(np.uint16), kind="stable")
    key, owner = posted.key.take(order), posted.owner.take(order)
    targets = shard_of((key >> U64(1)).view(np.int64), shards)
    return side.postings.scatter(Posted(key, owner, posted.records).postings(), targets, shards)


def exact_twins(left: pa.Table, right: pa.Table) -> np.ndarray:
    """Which left records the right table has too, under the same id."""
    found = find(left["id"].to_numpy(), right["id"].to_numpy())
    some = np.flatnonzero(found >= 0)
    for column in ("text", "exact_key"):
        some = some[pc.equal(left[column].take(some), right[column].take(found[some])).to_numpy()]
    twin = np.zeros(len(left), bool)
    twin[some] = True
    return twin


def _emit_postings(search: Search, shard: int, parts: Parts) -> Iterator[Parcel]:
    left = parts[LEFT.records]
    if not search.self_join:
        right = parts[RIGHT.records]
        yield from emit(RIGHT, right, search)
        twin = exact_twins(left, right)
        twins = left["id"].to_numpy()[twin]
        yield PAIRS.at(shard, pair_table(twins, twins, EXACT_SKETCH_SCORE))
        if search.at_least:
            yield from offer_spares(search, shard, left, right)
        left = left.filter(~twin) if search.settle_exact else left
    yield from emit(LEFT, left, search)


def join_postings(search: Search, shard: int, parts: Parts) -> Iterator[Parcel]:
    """A stage: join the left postings with the right ones, or with themselves."""
    left = parts.pop(LEFT.postings)
    if search.self_join:
        pairs, compared, skipped = join_with_itself(left, search.budget)
    else:
        pairs, compared, skipped = join(left, parts.pop(RIGHT.postings), search.budget)
    yield from PAIRS.by_id(pairs, "left", search.shards)
    yield counter(shard, compared=compared, skipped=skipped)
    if PAIRS in parts:
        yield PAIRS.at(shard, parts[PAIRS])
    if SPARES in parts:
        yield from pass_on_spares(search, parts)
