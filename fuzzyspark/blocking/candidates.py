"""Choose each left record's best pairs, and fetch the right records that they name."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import find, firsts
from fuzzyspark.blocking.search import Search
from fuzzyspark.blocking.spares import SPARES, spare_pairs
from fuzzyspark.blocking.token_join import LEAST, best_candidates
from fuzzyspark.channels import CANDIDATES, LEFT, PAIRS, PARTNERS, RECORD_COLUMNS, REQUIRED
from fuzzyspark.engine.flow import Flow, Parcel, Parts, counter, shard_of


def fetch_candidates(pairs: Flow, records: Flow, search: Search) -> Flow:
    """A kept flow of CANDIDATES and their PARTNERS, addressed to the shards of the left records."""
    if search.at_least:
        pairs += records.only(LEFT.records)
    chosen = pairs.then(partial(choose_candidates, search))
    return (chosen + records.only(search.right.records)).then(partial(fetch_partners, search)).keep()


def choose_candidates(search: Search, shard: int, parts: Parts) -> Iterator[Parcel]:
    """A stage: prune the PAIRS, add the REQUIRED ones, and send them to the shards of their right records."""
    budget = search.budget
    best = best_candidates(
        parts[PAIRS],
        budget.candidates,
        np.inf if search.self_join else budget.margin,
        -np.inf if budget.everything else LEAST - budget.slack,
    )
    extra = [parts[REQUIRED]] if REQUIRED in parts else []
    extra += [spare_pairs(search, best, parts)] if SPARES in parts else []
    if extra:
        best = pa.concat_tables([best, *extra]).group_by(["left", "right"]).aggregate([])
    yield from CANDIDATES.by_id(best, "right", search.shards)
    yield counter(shard, scored=len(best))


def fetch_partners(search: Search, shard: int, parts: Parts) -> Iterator[Parcel]:
    """A stage: send the CANDIDATES back, with each right record once for each shard that needs it."""
    records, candidates = parts[search.right.records], parts[CANDIDATES]
    target = shard_of(candidates["left"].to_numpy(), search.shards)
    yield from CANDIDATES.scatter(candidates, target, search.shards)
    asked = np.sort(target << 32 | find(candidates["right"].to_numpy(), records["id"].to_numpy()))
    asked = asked.compress(firsts(asked))
    yield from PARTNERS.scatter(records.select(RECORD_COLUMNS).take(asked & 0xFFFFFFFF), asked >> 32, search.shards)
