"""From records to candidate pairs by comparing everything with everything: a blocked cross join."""

from collections.abc import Iterator
from functools import partial
from math import ceil

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import chunks, ranges, rank_in_run
from fuzzyspark.blocking.candidates import Search
from fuzzyspark.blocking.token_join import pair_table
from fuzzyspark.engine.flow import Flow, Parcel, Parts, counter, scatter, send_by_id, shard_of
from fuzzyspark.errors import LimitError

MAX_PAIRS = 10_000_000_000
BLOCK_RECORDS = 4_000
CHUNK_PAIRS = 100_000


def pair_count(records: Flow, right: str) -> int:
    lefts = records.counts["left_records"]
    return lefts * (lefts - 1) // 2 if right == "left" else lefts * records.counts["right_records"]


def exhaustive_pairs(records: Flow, search: Search) -> Flow:
    """The same as `indexed_pairs`, with each pair's similarity as its promise."""
    if (pairs := pair_count(records, search.right)) > MAX_PAIRS:
        raise LimitError(
            f"exhaustive matching would compare {pairs:,} pairs; the limit is {MAX_PAIRS:,}, so leave it off "
            "and use check_recall to see what the index misses"
        )
    least = 1 if search.shards == 1 else 2
    counts = (records.counts[f"{side}_records"] for side in ("left", search.right))
    rows, columns = (min(max(ceil(count / BLOCK_RECORDS), least), 100) for count in counts)
    dealt = records.only("left_records", f"{search.right}_records").each(partial(_deal, search.right, rows, columns))
    return dealt.then(partial(_compare_blocks, search), shards=rows * columns)


def _deal(right: str, rows: int, columns: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    for name, side, blocks, others in (("ours", "left", rows, columns), ("theirs", right, columns, rows)):
        records = parts[f"{side}_records"].select(["id", "text", "exact_key"])
        for block, _, table in scatter(name, records, shard_of(records["id"].to_numpy(), blocks), blocks):
            for other in range(others if len(table) or shard == 0 else 0):
                yield Parcel(block * columns + other if name == "ours" else other * columns + block, name, table)


def _compare_blocks(search: Search, shard: int, parts: Parts) -> Iterator[Parcel]:
    ours, theirs = parts["ours"], parts["theirs"].sort_by([("exact_key", "ascending"), ("id", "ascending")])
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
        if search.right == "left":
            once = our_ids[left] < their_ids[right]
            left, right = left[once], right[once]
        pieces = scorer.in_chunks(left, right + len(ours))
        similarity = np.concatenate([np.where(piece.allowed, piece.similarity, -1) for _, piece in pieces])
        order = np.lexsort([-similarity, left])
        order = order[(rank_in_run(left) < search.budget.candidates) & (similarity[order] >= 0)]
        best.append(pair_table(our_ids[left[order]], their_ids[right[order]], similarity[order]))
        compared += len(left)
    yield from send_by_id("pairs", pa.concat_tables(best), "left", search.shards)
    yield counter(shard, compared=compared)
