"""Find where the search for candidates lost some pairs, by joining their keys again with the limits eased in turn."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import find, ranges
from fuzzyspark.blocking.candidates import Search, join_postings, post
from fuzzyspark.blocking.keys import ORDER_BITS
from fuzzyspark.engine.flow import Flow, Parcel, Parts, joined
from fuzzyspark.quality.explain.findings import Cause
from fuzzyspark.resolve.decisions import among, as_pairs

# In the order in which a pair has to get past them.
_STAGES = {
    "no shared key": "the rows have no rare word, nor pair of word starts or ends, in common, so they never met",
    "crowded key": "so many rows have the keys that they share that each met only its nearest, and not the other",
    "sketch bar": "they met, but have too few runs of letters in common to be worth scoring",
    "candidate limit": "other rows looked more promising, and took the places of those that are scored",
}
NO_KEY, CROWDED, SKETCH, LIMIT = (
    Cause(stage, reason, "exhaustive=True", {"exhaustive": True}) for stage, reason in _STAGES.items()
)


def search_causes(
    records: Flow, search: Search, exhaustive: bool, left: np.ndarray, right: np.ndarray
) -> dict[tuple[int, int], Cause]:
    """For pairs of records that were not candidates. After an `exhaustive` search there is no remedy here."""
    pairs = list(zip(left.tolist(), right.tolist(), strict=True))
    if exhaustive or not pairs:
        reason = "other rows are more similar, and took the places of those that are ranked"
        return dict.fromkeys(
            pairs, Cause(LIMIT.stage, reason, "a higher max_matches in a lookup, or a 'same' decision")
        )
    posted = records.only("left_records", f"{search.right}_records").each(partial(_post, search, left))
    passed = posted.then(partial(_passed, search, left, right)).collect("passed")["passed"]
    furthest = np.zeros(len(pairs), np.int64)
    np.maximum.at(furthest, passed["pair"].to_numpy(), passed["stages"].to_numpy())
    return {pair: (NO_KEY, CROWDED, SKETCH, LIMIT)[stages] for pair, stages in zip(pairs, furthest, strict=True)}


def _post(search: Search, left: np.ndarray, shard: int, parts: Parts) -> Iterator[Parcel]:
    records = parts["left_records"]
    if search.right != "left":  # what an input row finds does not depend on the others
        records = records.filter(find(records["id"].to_numpy(), left) >= 0)
        yield from post("right_postings", parts["right_records"], search)
    yield from post("left_postings", records, search)


def _passed(search: Search, left: np.ndarray, right: np.ndarray, shard: int, parts: Parts) -> Iterator[Parcel]:
    """How many stages each pair gets past, under the keys of one shard."""
    pair, key = _shared_keys(parts["left_postings"], parts[f"{search.right}_postings"], left, right)
    parts = {name: table.filter(find(_keys(table), key) >= 0) for name, table in parts.items()}
    stages = np.ones(len(pair), np.int64)
    for slack in (np.inf, search.budget.slack):
        eased = replace(search, budget=replace(search.budget, slack=slack, margin=np.inf), shards=1)
        met = joined(join_postings(eased, shard, dict(parts)))["pairs"]
        met = met.filter(find(met["left"].to_numpy(), left) >= 0)
        stages += among(left[pair], right[pair], as_pairs(met))
    yield Parcel(shard, "passed", pa.table({"pair": pair, "stages": stages}))


def _keys(postings: pa.Table) -> np.ndarray:
    return (postings["key"].to_numpy() >> ORDER_BITS).view(np.int64)


def _shared_keys(ours: pa.Table, theirs: pa.Table, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, ...]:
    """The position of a pair and a key, for each key that both of its records post."""
    ours = ours.filter(find(ours["id"].to_numpy(), left) >= 0).sort_by("id")
    starts, ends = (np.searchsorted(ours["id"].to_numpy(), left, side) for side in ("left", "right"))
    pair, posting = ranges(starts, ends - starts)
    key = _keys(ours)[posting]
    shared = among(right[pair], key, np.stack([theirs["id"].to_numpy(), _keys(theirs)], axis=1))
    return pair[shared], key[shared]
