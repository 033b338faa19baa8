"""From records to candidate pairs by comparing everything with everything: a blocked cross join."""

from collections.abc import Iterator
from functools import partial
from math import ceil

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import chunks, ranges, rank_in_run
from fuzzyspark.blocking.search import Search
from fuzzyspark.blocking.token_join import pair_table
from fuzzyspark.channels import HASH, ID, LEFT, PAIRS, TEXT, Side
from fuzzyspark.engine.flow import Channel, Flow, Parcel, Parts, counter
from fuzzyspark.errors import LimitError

MAX_PAIRS = 10_000_000_000
BLOCK_RECORDS = 4_000
CHUNK_PAIRS = 100_000
MAX_BLOCKS = 100  # on each side
_OURS, _THEIRS = (Channel(name, id=ID, text=TEXT, exact_key=HASH) for name in ("ours", "theirs"))


def pair_count(records: Flow, right: Side) -> int:
    lefts = records.count(LEFT.records)
    return lefts * (lefts - 1) // 2 if right == LEFT else lefts * records.count(right.records)


def cross_join(records: Flow, search: Search) -> Flow:
    """The same PAIRS as the token join gives, with each one's similarity in place of its sketch score."""
    if (pairs := pair_count(records, search.right)) > MAX_PAIRS:
        raise LimitError(
            f"exhaustive matching would compare {pairs:,} pairs; the limit is {MAX_PAIRS:,}, so leave it off "
            "and use check_recall to see what the index misses"
        )
    least = 1 if search.shards == 1 else 2
    counts = (records.count(side.records) for side in (LEFT, search.right))
    rows, columns = (min(max(ceil(count / BLOCK_RECORDS), least), MAX_BLOCKS) for count in counts)
    dealt = records.only(LEFT.records, search.right.records).each(partial(_deal, search.right, rows, columns))
    return dealt.then(partial(_compare_blocks, search), shards=rows * columns)


def _deal(right: Side, rows: int, columns: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    for channel, side, blocks, others in ((_OURS, LEFT, rows, columns), (_THEIRS, right, columns, rows)):
        records = parts[side.records].select(list(channel.columns))
        for block, _, table in channel.by_id(records, "id", blocks):
            for other in range(others if len(table) or shard == 0 else 0):
                yield channel.at(block * columns + other if channel is _OURS else other * columns + block, table)


def _compare_blocks(search: Search, shard: int, parts: Parts) -> Iterator[Parcel]:
    ours, theirs = parts[_OURS], parts[_THEIRS].sort_by([("exact_key", "ascending"), ("id", "ascending")])
    scorer = search.scorer(pa.chunked_array(ours["text"].chunks + theirs["text"].chunks, pa.large_string()))
    our_ids, their_ids = ours["id"].to_numpy(), theirs["id"].to_numpy()
    starts, ends = (
        np.searchsorted(theirs["exact_key"].to_numpy(), ours["exact_key"].to_numpy(), side)
        for side in ("left", "right")
    )
    best, compared = [], 0
    for part in list(chunks(ends - starts, CHUNK_PAIRS)) or [slice(0, 0)]:
        left, right = ranges(starts[part], (ends - starts)[part])
        left += part.start
        if search.self_join:
            once = our_ids[left] < their_ids[right]
            left, right = left[once], right[once]
        pieces = scorer.in_chunks(left, right + len(ours))
        similarity = np.concatenate(
            [np.where(piece.allowed | (not search.applies_floors), piece.similarity, -1) for _, piece in pieces]
        )
        order = np.lexsort([-similarity, left])
        order = order[(rank_in_run(left) < search.budget.candidates) & (similarity[order] >= 0)]
        best.append(pair_table(our_ids[left[order]], their_ids[right[order]], similarity[order]))
        compared += len(left)
    yield from PAIRS.by_id(pa.concat_tables(best), "left", search.shards)
    yield counter(shard, compared=compared)
