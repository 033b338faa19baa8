"""From records to candidate pairs, through the inverted index.

The left table is the input and the right one the reference. Grouping has only a left table, and looks it up in itself.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import U64, chunks, find, firsts, mix, ranges, rank_in_run
from fuzzyspark.blocking.budget import Budget
from fuzzyspark.blocking.keys import postings
from fuzzyspark.blocking.token_join import LEAST, Postings, best_candidates, join, join_with_itself, pair_table
from fuzzyspark.comparators.similarity import Scorer
from fuzzyspark.comparators.statistics import TermStatistics
from fuzzyspark.engine.flow import Flow, Parcel, Parts, counter, scatter, send_by_id, shard_of
from fuzzyspark.store.posted import KEYS, unfolded
from fuzzyspark.text.records import Spec

CHUNK_BYTES = 500_000
EXACT_SKETCH_SCORE = 1.5


@dataclass(frozen=True)
class Search:
    """What the stages need to know."""

    spec: Spec
    statistics: TermStatistics
    budget: Budget
    shards: int
    right: str  # "right", or "left" for grouping
    settle_exact: bool = False  # whether a record with an exact twin looks no further
    at_least: int = 0  # candidates for each record, however poor

    def scorer(self, texts: pa.Array | pa.ChunkedArray) -> Scorer:
        return Scorer(texts, self.spec.fuzzy, self.statistics)


def indexed_pairs(records: Flow, search: Search) -> Flow:
    """`pairs`, on their way to the home of their left record."""
    posted = records.only("left_records", f"{search.right}_records").each(partial(_post, search))
    return posted.then(partial(join_postings, search))


def post(name: str, records: pa.Table, search: Search) -> Iterator[Parcel]:
    """Send the postings of some records to the shards of their keys. Stored records bring theirs along."""
    table = unfolded(records) if KEYS in records.column_names else postings_of(records, search)
    return scatter(name, table, shard_of_key(table["key"].to_numpy(), search.shards), search.shards)


def postings_of(records: pa.Table, search: Search) -> pa.Table:
    records = records.select(["id", "exact_key", "text"])
    pieces = [records[part] for part in chunks(pc.binary_length(records["text"]).to_numpy() + 16, CHUNK_BYTES)]
    posted = [
        postings(piece, len(search.spec.fuzzy), search.statistics, search.budget) for piece in pieces or [records]
    ]
    return pa.concat_tables(posted)


def shard_of_key(keys: np.ndarray, shards: int) -> np.ndarray:
    return shard_of((keys >> U64(1)).view(np.int64), shards)


def exact_twins(left: pa.Table, right: pa.Table) -> np.ndarray:
    """Which left records the right table has too, under the same id."""
    found = find(left["id"].to_numpy(), right["id"].to_numpy())
    some = np.flatnonzero(found >= 0)
    for column in ("text", "exact_key"):
        some = some[pc.equal(left[column].take(some), right[column].take(found[some])).to_numpy()]
    twin = np.zeros(len(left), bool)
    twin[some] = True
    return twin


def _post(search: Search, shard: int, parts: Parts) -> Iterator[Parcel]:
    left = parts["left_records"]
    if search.right != "left":
        right = parts["right_records"]
        yield from post("right_postings", right, search)
        twin = exact_twins(left, right)
        twins = left["id"].to_numpy()[twin]
        yield Parcel(shard, "pairs", pair_table(twins, twins, EXACT_SKETCH_SCORE))
        left = left.filter(~twin) if search.settle_exact else left
        if search.at_least:
            yield from _ask_for_spares(search, shard, parts["left_records"], right)
    yield from post("left_postings", left, search)


def join_postings(search: Search, shard: int, parts: Parts) -> Iterator[Parcel]:
    """A stage: join `left_postings` with themselves, or with `right_postings`."""
    left = Postings(parts.pop("left_postings"))
    if search.right == "left":
        pairs, compared, skipped = join_with_itself(left, search.budget)
    else:
        pairs, compared, skipped = join(left, Postings(parts.pop("right_postings")), search.budget)
    yield from send_by_id("pairs", pairs, "left", search.shards)
    yield counter(shard, compared=compared, skipped=skipped)
    if "pairs" in parts:
        yield Parcel(shard, "pairs", parts["pairs"])
    if "spares" in parts:
        spares, asks = _first_of_each_exact_key(parts["spares"], search.at_least), parts["spare_asks"]
        ask, spare = same_exact_key(asks["exact_key"].to_numpy(), spares["exact_key"].to_numpy())
        yield from scatter("spares", spares.take(spare), asks["shard"].to_numpy()[ask], search.shards)


def same_exact_key(exact_keys: np.ndarray, sorted_exact_keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    starts = np.searchsorted(sorted_exact_keys, exact_keys)
    return ranges(starts, np.searchsorted(sorted_exact_keys, exact_keys, side="right") - starts)


def _first_of_each_exact_key(records: pa.Table, count: int) -> pa.Table:
    records = records.select(["exact_key", "id"]).sort_by([("exact_key", "ascending"), ("id", "ascending")])
    return records.filter(rank_in_run(records["exact_key"].to_numpy()) < count)


def _ask_for_spares(search: Search, shard: int, left: pa.Table, right: pa.Table) -> Iterator[Parcel]:
    """Spares are a few reference records for each gate, which make up the numbers when too few share a key."""
    exact_keys = np.unique(left["exact_key"].to_numpy())
    asks = pa.table({"exact_key": exact_keys, "shard": np.full(len(exact_keys), shard)})
    for name, table in (("spare_asks", asks), ("spares", _first_of_each_exact_key(right, search.at_least))):
        yield from scatter(name, table, shard_of_key(mix(table["exact_key"].to_numpy()), search.shards), search.shards)


def with_texts(pairs: Flow, records: Flow, search: Search) -> Flow:
    """A kept flow. The home of each left record gets its best `candidates` and their right records, as `partners`."""
    if search.at_least:
        pairs += records.only("left_records")
    chosen = pairs.then(partial(choose_candidates, search))
    return (chosen + records.only(f"{search.right}_records")).then(partial(lend_partners, search)).keep()


def choose_candidates(search: Search, shard: int, parts: Parts) -> Iterator[Parcel]:
    """A stage: prune `pairs`, add those that are `required`, and send them to the home of their right record."""
    budget = search.budget
    best = best_candidates(
        parts["pairs"],
        budget.candidates,
        np.inf if search.right == "left" else budget.margin,
        -np.inf if budget.everything else LEAST - budget.slack,
    )
    extra = [parts["required"]] if "required" in parts else []
    if "spares" in parts:
        left, spares = parts["left_records"], _first_of_each_exact_key(parts["spares"], search.at_least)
        ids = left["id"].to_numpy()
        short = np.flatnonzero(np.bincount(find(best["left"].to_numpy(), ids), minlength=len(ids)) < search.at_least)
        owner, spare = same_exact_key(left["exact_key"].to_numpy()[short], spares["exact_key"].to_numpy())
        extra.append(pa.table({"left": ids[short[owner]], "right": spares["id"].to_numpy()[spare]}))
    if extra:
        best = pa.concat_tables([best, *extra]).group_by(["left", "right"]).aggregate([])
    yield from send_by_id("candidates", best, "right", search.shards)
    yield counter(shard, scored=len(best))


def lend_partners(search: Search, shard: int, parts: Parts) -> Iterator[Parcel]:
    """A stage: send `candidates` back, with their right records."""
    records, candidates = parts[f"{search.right}_records"], parts["candidates"]
    target = shard_of(candidates["left"].to_numpy(), search.shards)
    yield from scatter("candidates", candidates, target, search.shards)
    asked = np.sort(target << 32 | find(candidates["right"].to_numpy(), records["id"].to_numpy()))
    asked = asked[firsts(asked)]
    partners = records.select(["id", "text", "exact_key", "copies"]).take(asked & 0xFFFFFFFF)
    yield from scatter("partners", partners, asked >> 32, search.shards)
