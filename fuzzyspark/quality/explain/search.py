"""Find where the search for candidates lost some pairs, by joining their keys again with the limits eased in turn."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import find, ranges
from fuzzyspark.blocking.inverted_index import emit, join_postings
from fuzzyspark.blocking.keys import ORDER_BITS
from fuzzyspark.blocking.search import Search
from fuzzyspark.channels import LEFT, NUMBER, PAIRS, RIGHT
from fuzzyspark.engine.flow import Channel, Parcel, Parts, joined
from fuzzyspark.pipeline.outcome import Trace
from fuzzyspark.quality.explain.findings import Cause
from fuzzyspark.resolve.decisions import as_pairs, is_listed

PASSED = Channel("passed", pair=NUMBER, stages=NUMBER)

# In the order in which a pair has to get past them.
_STAGES = {
    "no shared key": "the rows have no rare word, nor pair of word starts or ends, in common, so they never met",
    "crowded key": "so many rows have the keys that they share that each met only its nearest, and not the other",
    "sketch bar": "they met, but have too few runs of letters in common to be worth scoring",
    "candidate limit": "other rows looked more promising, and took the places of those that are scored",
}
NO_KEY, OVERSIZED, SKETCH, LIMIT = (
    Cause(stage, reason, "exhaustive=True", {"exhaustive": True}) for stage, reason in _STAGES.items()
)


def search_causes(trace: Trace, left: np.ndarray, right: np.ndarray) -> dict[tuple[int, int], Cause]:
    """For pairs of records that were not candidates. After an exhaustive search there is no remedy here."""
    pairs = list(zip(left.tolist(), right.tolist(), strict=True))
    if trace.exhaustive or not pairs:
        reason = "other rows are more similar, and took the places of those that are ranked"
        return dict.fromkeys(
            pairs, Cause(LIMIT.stage, reason, "a higher max_matches in a lookup, or a 'same' decision")
        )
    search = trace.resolver.search
    index = trace.records.only(LEFT.records, search.right.records).each(partial(_emit, search, left))
    passed = index.then(partial(_passed, search, left, right)).table(PASSED)
    furthest = np.zeros(len(pairs), np.int64)
    np.maximum.at(furthest, passed["pair"].to_numpy(), passed["stages"].to_numpy())
    return {pair: (NO_KEY, OVERSIZED, SKETCH, LIMIT)[stages] for pair, stages in zip(pairs, furthest, strict=True)}


def _emit(search: Search, left: np.ndarray, shard: int, parts: Parts) -> Iterator[Parcel]:
    records = parts[LEFT.records]
    if not search.self_join:  # what an input row finds does not depend on the others
        records = records.filter(find(records["id"].to_numpy(), left) >= 0)
        yield from emit(RIGHT, parts[RIGHT.records], search)
    yield from emit(LEFT, records, search)


def _passed(search: Search, left: np.ndarray, right: np.ndarray, shard: int, parts: Parts) -> Iterator[Parcel]:
    """How many stages each pair gets past, under the keys of one shard."""
    pair, key = _shared_keys(parts[LEFT.postings], parts[search.right.postings], left, right)
    parts = {channel: table.filter(find(_keys(table), key) >= 0) for channel, table in parts.items()}
    stages = np.ones(len(pair), np.int64)
    for slack in (np.inf, search.budget.slack):
        eased = replace(search, budget=replace(search.budget, slack=slack, margin=np.inf), shards=1)
        met = joined(join_postings(eased, shard, dict(parts)))[PAIRS]
        met = met.filter(find(met["left"].to_numpy(), left) >= 0)
        stages += is_listed(left[pair], right[pair], as_pairs(met))
    yield PASSED.at(shard, pa.table({"pair": pair, "stages": stages}))


def _keys(postings: pa.Table) -> np.ndarray:
    return (postings["key"].to_numpy() >> ORDER_BITS).view(np.int64)


def _shared_keys(ours: pa.Table, theirs: pa.Table, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, ...]:
    """The position of a pair and a key, for each key that both of its records have."""
    ours = ours.filter(find(ours["id"].to_numpy(), left) >= 0).sort_by("id")
    starts, ends = (np.searchsorted(ours["id"].to_numpy(), left, side) for side in ("left", "right"))
    pair, posting = ranges(starts, ends - starts)
    key = _keys(ours)[posting]
    shared = is_listed(right[pair], key, np.stack([theirs["id"].to_numpy(), _keys(theirs)], axis=1))
    return pair[shared], key[shared]
