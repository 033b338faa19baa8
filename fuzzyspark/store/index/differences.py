"""Find which rows of a reference are new and which stored ones are gone, by the hashes of their values."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import mix, rank_in_run
from fuzzyspark.engine.flow import Flow, Parcel, Parts, counter, scatter, shard_of
from fuzzyspark.engine.rows import ROW
from fuzzyspark.pipeline.records import hash_ids
from fuzzyspark.store.entries import live, send_to_rows
from fuzzyspark.store.shelves import Shelf, ticks
from fuzzyspark.store.sieve import Sieve, wanted

_MARKS = ["content", ROW]
_NO_MARKS = pa.table({name: pa.array([], pa.int64()) for name in _MARKS})


def differences(packed: Flow, shelf: Shelf, feed: bool, sieve: Sieve) -> Flow:
    """A kept flow of the numbers of the rows that are `fresh` and `going`, addressed to them and counted.

    The table `right` is the reference's rows whose hashes pass the `sieve` or, from a `feed`, the rows that it adds,
    beside those `dropped`. Dropped rows that the store never had are counted as `missing`.
    """
    shards = packed.shards
    marks = (packed.only("right", "dropped") + ticks(packed, 1)).then(partial(_mark, shards))
    if feed:
        marks = marks.keep()
        sieve = Sieve.of(marks, "wanted")
    stored = shelf.meet(packed.of([]), ("entries", "gone"), partial(_mark_stored, sieve, shards))
    return (marks.only("right", "dropped") + stored).then(partial(_compare, feed, shards)).keep()


def surplus(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Which of our values are left when each of theirs has cancelled one that is equal."""
    order, theirs = np.argsort(ours), np.sort(theirs)
    ours = ours[order]
    left = np.zeros(len(ours), bool)
    left[order] = rank_in_run(ours) >= np.searchsorted(theirs, ours, side="right") - np.searchsorted(theirs, ours)
    return left


def _send(name: str, table: pa.Table, shards: int) -> Iterator[Parcel]:
    marks = pa.table({column: table[column] for column in _MARKS})
    return scatter(name, marks, shard_of(hash_ids(mix(marks["content"].to_numpy())), shards), shards)


def _mark(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    for name in ("right", "dropped"):
        yield from _send(name, parts.get(name, _NO_MARKS), shards)
    if "dropped" in parts:
        yield from wanted("wanted", parts["dropped"]["content"].to_numpy(), shard)


def _mark_stored(sieve: Sieve, shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    marks = parts["entries"].select(_MARKS)
    return _send("stored", live(parts | {"marks": marks}, "marks", sieve.passes(marks["content"].to_numpy())), shards)


def _compare(feed: bool, shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    added, stored = (parts[name]["content"].to_numpy() for name in ("right", "stored"))
    dropped = parts["dropped"]["content"].to_numpy() if feed else stored
    lost = dropped[surplus(dropped, added)]
    fresh, gone = parts["right"].filter(surplus(added, dropped)), parts["stored"].filter(~surplus(stored, lost))
    yield from send_to_rows("fresh", fresh.select([ROW]), shards)
    yield from send_to_rows("going", gone.select([ROW]), shards)
    yield counter(shard, fresh=len(fresh), going=len(gone), missing=len(lost) - len(gone))
