"""Spares are a few reference records for each exact-match key, which make up the numbers when too few share a key."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import U64, find, mix, ranges, rank_in_run
from fuzzyspark.blocking.search import Search
from fuzzyspark.channels import HASH, ID, LEFT, NUMBER
from fuzzyspark.engine.flow import Channel, Parcel, Parts, shard_of

SPARES = Channel("spares", exact_key=HASH, id=ID)
_WANTED = Channel("wanted_spares", exact_key=HASH, shard=NUMBER)


def offer_spares(search: Search, shard: int, left: pa.Table, right: pa.Table) -> Iterator[Parcel]:
    """Bring what the left records want and what the right ones offer together, by exact-match key."""
    keys = np.unique(left["exact_key"].to_numpy())
    wanted = pa.table({"exact_key": keys, "shard": np.full(len(keys), shard, np.int64)})
    for channel, table in ((_WANTED, wanted), (SPARES, _first_of_each_key(right, search.at_least))):
        targets = shard_of((mix(table["exact_key"].to_numpy()) >> U64(1)).view(np.int64), search.shards)
        yield from channel.scatter(table, targets, search.shards)


def pass_on_spares(search: Search, parts: Parts) -> Iterator[Parcel]:
    spares, wanted = _first_of_each_key(parts[SPARES], search.at_least), parts[_WANTED]
    want, spare = _same_key(wanted["exact_key"].to_numpy(), spares)
    return SPARES.scatter(spares.take(spare), wanted["shard"].to_numpy()[want], search.shards)


def spare_pairs(search: Search, candidates: pa.Table, parts: Parts) -> pa.Table:
    """Further `left` and `right` ids, for the left records that have too few candidates."""
    left, spares = parts[LEFT.records], _first_of_each_key(parts[SPARES], search.at_least)
    ids = left["id"].to_numpy()
    short = np.flatnonzero(np.bincount(find(candidates["left"].to_numpy(), ids), minlength=len(ids)) < search.at_least)
    owner, spare = _same_key(left["exact_key"].to_numpy()[short], spares)
    return pa.table({"left": ids[short[owner]], "right": spares["id"].to_numpy()[spare]})


def _same_key(keys: np.ndarray, spares: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    starts, ends = (np.searchsorted(spares["exact_key"].to_numpy(), keys, side) for side in ("left", "right"))
    return ranges(starts, ends - starts)


def _first_of_each_key(records: pa.Table, count: int) -> pa.Table:
    records = records.select(["exact_key", "id"]).sort_by([("exact_key", "ascending"), ("id", "ascending")])
    return records.filter(rank_in_run(records["exact_key"].to_numpy()) < count)
