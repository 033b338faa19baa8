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
from fuzzyspark.engine.flow import Flow, Parcel, Parts, counter, shard_of, shard_order

CHUNK_BYTES = 1_500_000
EXACT_SKETCH_SCORE = 1.5


def inverted_index(records: Flow, search: Search) -> Flow:
    """Each table's `postings`, on their way to the shards of their keys."""
    return records.only(LEFT.records, search.right.records).each(partial(_emit_postings, search))


def token_join(index: Flow, search: Search) -> Flow:
    """The PAIRS of records that share a key, on their way to the shards of their left records."""
    return index.then(partial(join_postings, search))


def postings_of(records: pa.Table, search: Search) -> pa.Table:
    return _posted(records, search).postings()


def _posted(records: pa.Table, search: Search, probes: bool = False) -> Posted:
    records, columns = records.select(["id", "exact_key", "text"]), search.spec.fuzzy
    parts = list(chunks(pc.binary_length(records["text"]).to_numpy() + 16, CHUNK_BYTES)) or [slice(0, 0)]
    pieces = [posted_by(records[part], columns, search.statistics, search.budget, probes) for part in parts]
    owners = [piece.owner + part.start for piece, part in zip(pieces, parts, strict=True)]
    keys, tables = [piece.key for piece in pieces], [piece.records for piece in pieces]
    return Posted(np.concatenate(keys), np.concatenate(owners), pa.concat_tables(tables))


def emit(side: Side, records: pa.Table, search: Search) -> Iterator[Parcel]:
    """Send the postings of some records to the shards of their keys. Stored records bring theirs along."""
    key, owner, records = (
        unfolded(records) if KEYS in records.column_names else _posted(records, search, side != search.right)
    )
    order, counts = shard_order(shard_of((key >> U64(1)).view(np.int64), search.shards), search.shards)
    key, owner = key.take(order), owner.take(order)
    return side.postings.sliced(Posted(key, owner, records).postings(), counts)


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
