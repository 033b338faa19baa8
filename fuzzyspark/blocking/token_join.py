"""The token join: records that post the same key are compared by their sketches, and the best pairs go on."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import chunks, find, firsts, order_by, popcount, ranges, rank_in_run, run_maximum, runs
from fuzzyspark.blocking.budget import Budget
from fuzzyspark.blocking.keys import ORDER_BITS

CHUNK_PAIRS = 200_000
# A pair's sketch score is the correlation of its sketches, less this much for each doubling of its block.
BLOCK_COST = 0.06
MEETING_GAIN = 0.07
BAR = 0.18
LEAST = 0.25  # once all its meetings are counted


class Postings:
    """One shard of the inverted index, in key order."""

    def __init__(self, table: pa.Table) -> None:
        key, ids = table["key"].to_numpy(), table["id"].to_numpy()
        order = order_by(key, ids)
        self.key, self.id = key[order], ids[order]
        # A record can post one key twice.
        once = firsts(self.key, self.id)
        order, self.key, self.id = order[once], self.key[once], self.id[once]
        self.sketch = [table[name].to_numpy()[order] for name in table.column_names if name.startswith("sketch")]
        bits = np.float32(64 * len(self.sketch))
        self.fill = np.array([popcount(word) for word in self.sketch]).sum(axis=0, dtype=np.float32) / bits
        self.scale = 1 / np.sqrt(np.maximum(self.fill * (1 - self.fill), np.float32(1e-6)))
        self.starts, self.sizes = runs(self.key >> ORDER_BITS)


def join_with_itself(index: Postings, budget: Budget) -> tuple[pa.Table, int, int]:
    """The candidate pairs, lower id first, and how many comparisons were made and skipped."""
    shared = index.sizes > 1
    block, position = ranges(index.starts[shared], index.sizes[shared] - 1)
    sizes = index.sizes[shared][block]
    ahead = index.starts[shared][block] + sizes - position - 1
    counts = np.minimum(ahead, np.where(sizes > budget.window, budget.window // 2, budget.window))
    left, right, sketch_score = _candidates(index, position, index, position + 1, counts, sizes - 1, budget)
    return (
        pair_table(np.minimum(left, right), np.maximum(left, right), sketch_score),
        int(counts.sum()),
        int((ahead - counts).sum()),
    )


def join(probes: Postings, index: Postings, budget: Budget) -> tuple[pa.Table, int, int]:
    """The same for one table in another. What a probe finds does not depend on the other probes."""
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
    def scan() -> Iterator[tuple[np.ndarray, ...]]:
        for part in list(chunks(counts, CHUNK_PAIRS)) or [slice(0)]:
            ours, repeats = position[part], counts[part]
            owner, theirs = ranges(starts[part], repeats)
            overlap = np.zeros(len(owner), np.float32)
            for our_word, their_word in zip(probes.sketch, index.sketch, strict=True):
                overlap += popcount(our_word[ours][owner] & their_word[theirs])
            overlap /= 64 * len(index.sketch)
            sketch_score = (overlap - probes.fill[ours][owner] * index.fill[theirs]) * index.scale[theirs]
            sketch_score *= probes.scale[ours][owner]
            sketch_score -= (BLOCK_COST * np.log2(block_size[part])).astype(np.float32)[owner]
            good = np.flatnonzero(sketch_score >= (-np.inf if budget.everything else BAR - budget.slack))
            if not budget.everything:
                good = good[sketch_score[good] >= run_maximum(owner[good], sketch_score[good]) - budget.margin]
            yield probes.id[ours[owner[good]]], index.id[theirs[good]], sketch_score[good]

    return tuple(map(np.concatenate, zip(*scan(), strict=True)))


def best_candidates(pairs: pa.Table, limit: int, margin: float, least: float = -np.inf) -> pa.Table:
    """Each left record's best pairs by sketch score, once each, as `left` and `right`."""
    ids, right, sketch_score = (pairs[column].to_numpy() for column in ("left", "right", "sketch_score"))
    left = find(ids, ids)
    # The top of an id and its bumps together tell the few partners of one record apart.
    order = np.argsort(left << 36 | ((right >> 28) + (right & 0xFFFF)))
    starts, meetings = runs(left[order], right[order])
    if len(starts):
        # Meeting under several keys is itself a good sign.
        sketch_score = np.maximum.reduceat(sketch_score[order], starts) + MEETING_GAIN * np.log2(meetings)
        order = order[starts]
        left = left[order]
        ranked = np.argsort(left << 16 | np.clip((3 - sketch_score) * 8192, 0, 65535).astype(np.int64), kind="stable")
        order = order[
            ranked[
                (rank_in_run(left) < limit)
                & (sketch_score[ranked] >= np.maximum(run_maximum(left, sketch_score) - margin, least))
            ]
        ]
    return pa.table({"left": ids[order], "right": right[order]})
