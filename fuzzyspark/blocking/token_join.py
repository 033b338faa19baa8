"""The token join: records that post the same key are compared by their sketches, and the best pairs go on."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import (
    U64,
    first_seen,
    firsts,
    mix,
    order_by,
    perhaps_among,
    popcount,
    ranges,
    rank_in_run,
    repeats,
    rough_order,
    run_maximum,
    runs,
)
from fuzzyspark.blocking.budget import Budget
from fuzzyspark.blocking.folded_postings import sketch_columns
from fuzzyspark.blocking.keys import ORDER_BITS

CHUNK_POSTINGS, CHUNK_PAIRS = 120_000, 100_000
# A pair's sketch score is the correlation of its sketches, less this much for each doubling of its block.
BLOCK_COST = 0.06
MEETING_GAIN = 0.07
BAR = 0.18
LEAST = 0.25  # once all its meetings are counted
_ORDER = (U64(1) << ORDER_BITS) - U64(1)
Joined = tuple[pa.Table, int, int]


class Postings:
    """Some of one shard of the inverted index, in the order of key and then id."""

    def __init__(self, table: pa.Table, key: np.ndarray, rows: np.ndarray) -> None:
        """`key` is that of each of the `rows`, and those are in the order of their blocks."""
        ids = table["id"].to_numpy().take(rows)
        # With blocks numbered, one word has room for the rest of the key and the start of the id.
        block = np.cumsum(firsts(key >> ORDER_BITS), dtype=U64)
        id_bits = U64(64 - len(block).bit_length()) - ORDER_BITS
        order = order_by((block << ORDER_BITS | key & _ORDER) << id_bits | ids.view(U64) >> U64(63) - id_bits, ids)
        # A record can post one key twice.
        order = order.compress(firsts(key.take(order), ids.take(order)))
        self.key, self.id, rows = key.take(order), ids.take(order), rows.take(order)
        self.sketch = [table[name].to_numpy().take(rows) for name in sketch_columns(table)]
        self.fill = _bits_set(self.sketch) / np.float32(64 * len(self.sketch))
        self.scale = 1 / np.sqrt(np.maximum(self.fill * (1 - self.fill), np.float32(1e-6)))
        self.starts, self.sizes = runs(self.key >> ORDER_BITS)


def _bits_set(words: Iterable[np.ndarray]) -> np.ndarray:
    first, *others = map(popcount, words)
    return sum(others, first.astype(np.uint16)).astype(np.float32)


def _shared(table: pa.Table) -> Iterator[Postings]:
    """Some whole blocks at a time, without most of the postings that are alone in theirs, which are about half."""
    key = table["key"].to_numpy()
    rows, blocks, is_exact = rough_order(key >> ORDER_BITS)
    shared = np.flatnonzero(repeats(blocks))
    rows, blocks = rows.take(shared), blocks.take(shared)
    for some in np.split(rows, np.unique(np.searchsorted(blocks, blocks[CHUNK_POSTINGS::CHUNK_POSTINGS]))):
        some = some if is_exact else some.take(order_by(key.take(some) >> ORDER_BITS))
        yield Postings(table, key.take(some), some)


def _facing(ours: pa.Table, theirs: pa.Table) -> Iterator[tuple[Postings, Postings]]:
    """The same blocks of two tables, some at a time, without most of those that only one table has."""
    keys = [table["key"].to_numpy() for table in (ours, theirs)]
    blocks = [key >> ORDER_BITS for key in keys]
    rows = [perhaps_among(*blocks), perhaps_among(*reversed(blocks))]
    rows = [some.take(order_by(own.take(some))) for own, some in zip(blocks, rows, strict=True)]
    blocks = [own.take(some) for own, some in zip(blocks, rows, strict=True)]
    cuts = max(blocks, key=len)[CHUNK_POSTINGS::CHUNK_POSTINGS]
    pieces = (np.split(some, own.searchsorted(cuts)) for own, some in zip(blocks, rows, strict=True))
    for our_rows, their_rows in zip(*pieces, strict=True):
        yield Postings(ours, keys[0].take(our_rows), our_rows), Postings(theirs, keys[1].take(their_rows), their_rows)


def join_with_itself(postings: pa.Table, budget: Budget) -> Joined:
    """The candidate pairs, lower id first, and how many comparisons were made and skipped."""
    return _together(_pairs_in(index, budget) for index in _shared(postings.combine_chunks()))


def join(left: pa.Table, right: pa.Table, budget: Budget) -> Joined:
    """The same for one table in another. What a probe finds does not depend on the other probes."""
    return _together(_pairs_across(*sides, budget) for sides in _facing(left.combine_chunks(), right.combine_chunks()))


def _together(pieces: Iterable[Joined]) -> Joined:
    pairs, compared, skipped = zip(*pieces, strict=True)
    return pa.concat_tables(pairs), sum(compared), sum(skipped)


def _pairs_in(index: Postings, budget: Budget) -> Joined:
    block, position = ranges(index.starts, index.sizes - 1)
    sizes = index.sizes.take(block)
    ahead = index.starts.take(block) + sizes - position - 1
    counts = np.minimum(ahead, np.where(sizes > budget.window, budget.window // 2, budget.window))
    left, right, sketch_score = _candidates(index, position, index, position + 1, counts, sizes - 1, budget)
    return (
        pair_table(np.minimum(left, right), np.maximum(left, right), sketch_score),
        int(counts.sum()),
        int((ahead - counts).sum()),
    )


def _pairs_across(probes: Postings, index: Postings, budget: Budget) -> Joined:
    blocks = np.append(index.key[index.starts] >> ORDER_BITS, np.iinfo(np.uint64).max)
    block = np.searchsorted(blocks, probes.key >> ORDER_BITS)
    position = np.flatnonzero(blocks[block] == probes.key >> ORDER_BITS)
    starts, sizes = index.starts[block[position]], index.sizes[block[position]]
    counts = np.minimum(sizes, budget.window)
    oversized = np.flatnonzero(sizes > counts)
    nearest = np.searchsorted(index.key, probes.key[position[oversized]]) - budget.window // 2
    starts[oversized] = np.clip(nearest, starts[oversized], (starts + sizes - counts)[oversized])
    return (
        pair_table(*_candidates(probes, position, index, starts, counts, sizes, budget)),
        int(counts.sum()),
        int((sizes - counts).sum()),
    )


def pair_table(left: np.ndarray, right: np.ndarray, sketch_score: np.ndarray | float) -> pa.Table:
    return pa.table(
        {"left": left, "right": right, "sketch_score": np.broadcast_to(sketch_score, len(left)).astype(np.float32)}
    )


def _candidates(
    probes: Postings,
    position: np.ndarray,
    index: Postings,
    starts: np.ndarray,
    counts: np.ndarray,
    block_size: np.ndarray,
    budget: Budget,
) -> tuple[np.ndarray, ...]:
    """Compare each probe at a `position` with some neighbouring postings of the index: (left, right, sketch score)."""
    found = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32))]
    bar, margin = (-np.inf, np.inf) if budget.everything else (BAR - budget.slack, budget.margin)
    for count, some in _by_count(counts):
        # A column for each probe, and a row for each posting that it meets.
        ours, theirs = position.take(some), starts.take(some) + np.arange(count)[:, None]
        words = zip(probes.sketch, index.sketch, strict=True)
        score = _bits_set(our_word.take(ours) & their_word.take(theirs) for our_word, their_word in words)
        score /= 64 * len(index.sketch)
        score -= probes.fill.take(ours) * index.fill.take(theirs)
        score *= index.scale.take(theirs)
        score *= probes.scale.take(ours)
        score -= (BLOCK_COST * np.log2(block_size.take(some))).astype(np.float32)
        good = np.flatnonzero(score >= np.maximum(score.max(axis=0) - margin, bar))
        found.append((probes.id.take(ours.take(good % len(ours))), index.id.take(theirs.take(good)), score.take(good)))
    return tuple(map(np.concatenate, zip(*found, strict=True)))


def _by_count(counts: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each count, and some of the positions that have it, which add up to about `CHUNK_PAIRS` at most."""
    order = order_by(counts)
    for start, size in zip(*runs(counts.take(order)), strict=True):
        count = int(counts[order[start]])
        step = CHUNK_PAIRS // count + 1
        for at in range(start, start + size, step):
            yield count, order[at : min(at + step, start + size)]


def best_candidates(pairs: pa.Table, limit: int, margin: float, least: float = -np.inf) -> pa.Table:
    """Each left record's best pairs by sketch score, once each, as `left` and `right`."""
    left, right, sketch_score = (pairs[column].to_numpy() for column in ("left", "right", "sketch_score"))
    if len(left):
        pair = mix(left) + right.view(U64)  # a hash: sorting by two keys would take twice as long
        order = order_by(pair)
        starts, meetings = runs(pair.take(order))
        # Meeting under several keys is itself a good sign.
        sketch_score = np.maximum.reduceat(sketch_score.take(order), starts) + MEETING_GAIN * np.log2(meetings)
        good = np.flatnonzero(sketch_score >= least)
        order = order.take(starts.take(good))
        left, right, sketch_score = left.take(order), right.take(order), sketch_score.take(good)
        grade = np.clip((3 - sketch_score) * 8192, 0, 65535).astype(np.int64)
        order = order_by(first_seen(left) << 16 | grade, right)
        left, right, sketch_score = left.take(order), right.take(order), sketch_score.take(order)
        best = (rank_in_run(left) < limit) & (sketch_score >= run_maximum(left, sketch_score) - margin)
        left, right = left.compress(best), right.compress(best)
    return pa.table({"left": left, "right": right})
