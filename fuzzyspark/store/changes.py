"""Tell which given rows are new and which stored ones are gone, by the hashes of their values.

A batch stands for some of the stored rows: all of them if it is the `whole` table, those that a change feed lists as
DROPPED, or else those whose keys it has or lists as DELETED. Equal rows on the two sides cancel out, so a batch that
is given twice changes nothing the second time.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import find, hash_strings, mix, perhaps_among, rank_in_run
from fuzzyspark.channels import LEFT
from fuzzyspark.engine.flow import Channel, Flow, Parcel, Parts, counter, shard_of
from fuzzyspark.engine.packing import CONTENT
from fuzzyspark.engine.rows import ROW, send_to_rows
from fuzzyspark.engine.values import TEXT
from fuzzyspark.errors import DataError
from fuzzyspark.pipeline.records import check_keys, hash_ids, refuse_bad_keys
from fuzzyspark.progress import log, progress
from fuzzyspark.store.format1 import newest_first
from fuzzyspark.store.schema import ANSWERS, GONE, ROWS

NO_GROUP = -1
_LONG = pa.int64()
# What is loaded: packed rows, and a table with just the key.
GIVEN, DROPPED, DELETED = Channel("given", row=_LONG), Channel("dropped", row=_LONG), Channel("deleted")
# The given rows that are not stored yet, each with the group that its key was in.
FRESH = Channel("fresh", row=_LONG, was=_LONG)
# The stored groups that must be formed again.
TOUCHED = Channel("touched", group=_LONG)

_MARKS = pa.schema({"key": TEXT, "hash": _LONG, CONTENT: _LONG, ROW: _LONG, "group": _LONG})
_MARKED = {each: Channel(f"{each.name}_marks") for each in (GIVEN, DROPPED, DELETED, ROWS)}
_CONTESTED = Channel("contested", key=TEXT)


@dataclass(frozen=True)
class Batch:
    scope: Literal["whole", "feed", "keys"]
    key: str | None  # the packed column with the key as text,
    deleted_key: str | None = None  # and that of DELETED
    pinned: tuple[str, ...] = ()  # the keys of rows whose groups are TOUCHED in any case
    repair: bool = False  # whether a key may be stored twice, as format 1 did with timestamps in two time zones


def find_changes(given: Flow, stored: Flow, batch: Batch) -> Flow:
    """A kept flow of FRESH and GONE, addressed to those rows and counted, and of the groups that are TOUCHED.

    It also counts the stored keys that are `deleted` for good, and the dropped rows that are `missing` from the store.
    """
    progress(0.1, "comparing")
    tables = given.only(GIVEN, DROPPED, DELETED) + stored.only(ROWS, ANSWERS)
    changes = tables.then(partial(_mark, batch, given.shards)).then(partial(_compare, batch, given.shards)).keep()
    refuse_bad_keys(changes, LEFT, "key")
    if changes.count(_CONTESTED):
        key = pc.min(changes.table(_CONTESTED)["key"]).as_py()
        raise DataError(f"the key {key!r} is both in the input and among the deleted; remove it from one of them")
    if changes.counts["unknown"]:
        log.warning("%s of the deleted keys are not in the state", f"{changes.counts['unknown']:,}")
    if changes.counts["repeated"]:
        log.warning("%s keys were stored twice, in two time zones; the later rows stay", changes.counts["repeated"])
    return changes


def labels_of(keys: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """An id for each key."""
    return hash_ids(hash_strings(keys))


def send_by(channel: Channel, table: pa.Table, column: str, shards: int) -> Iterator[Parcel]:
    """Bring together the rows that are equal in a column of numbers."""
    return channel.scatter(table, shard_of(hash_ids(mix(table[column].to_numpy())), shards), shards)


def surplus(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Which of our values are left when each of theirs has cancelled one that is equal."""
    left = find(ours, theirs) < 0
    shared = np.flatnonzero(~left)
    shared, theirs = shared[np.argsort(ours[shared])], np.sort(theirs)
    copies = np.searchsorted(theirs, ours[shared], side="right") - np.searchsorted(theirs, ours[shared])
    left[shared] = rank_in_run(ours[shared]) >= copies
    return left


def _mark(batch: Batch, shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    """Send what identifies each row to the shard of its key or, without one, of its values."""
    for channel in _MARKED.keys() & parts.keys():
        rows, key = parts[channel], batch.deleted_key if channel == DELETED else batch.key
        keys = rows[key].cast(TEXT) if key else pa.nulls(len(rows), TEXT)
        hashes = labels_of(keys) if key else hash_ids(mix(rows[CONTENT].to_numpy()))
        groups = np.full(len(rows), NO_GROUP)
        if channel == ROWS and ANSWERS in parts:
            groups = parts[ANSWERS]["group"].take(find(rows[ROW].to_numpy(), parts[ANSWERS][ROW].to_numpy()))
        marks = pa.table([keys, hashes, rows[CONTENT], rows[ROW], groups], schema=_MARKS)
        yield from _MARKED[channel].by_id(marks, "hash", shards)


def _compare(batch: Batch, shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    given, dropped, deleted, stored = (parts.get(marked, _MARKS.empty_table()) for marked in _MARKED.values())
    repeated = np.zeros(len(stored), bool)
    if batch.repair:
        stored = stored.take(newest_first(stored[ROW].to_numpy()))
        repeated = _is_repeat(stored)
    elif batch.scope == "keys":
        named = [given["hash"].to_numpy(), deleted["hash"].to_numpy(), labels_of(pa.array(batch.pinned, TEXT))]
        stored = stored.take(perhaps_among(stored["hash"].to_numpy(), np.concatenate(named)))
        repeated = repeated[: len(stored)]
    deleted_keys = pc.unique(deleted["key"]).drop_null()
    is_given, is_deleted = _has_key(stored, given["key"]), _has_key(stored, deleted_keys)
    if batch.scope == "whole":
        dropped = stored
    elif batch.scope == "keys":
        dropped = stored.filter(is_given | is_deleted | repeated)

    new, old = given[CONTENT].to_numpy(), dropped[CONTENT].to_numpy()
    fresh, lost = given.filter(surplus(new, old)), old[surplus(old, new)]
    gone = ~surplus(stored[CONTENT].to_numpy(), lost)
    touched = gone | _has_key(stored, pa.array(batch.pinned, TEXT))

    was = np.full(len(fresh), NO_GROUP)
    if batch.key:
        replaced = stored.filter(gone)
        found = pc.index_in(fresh["key"], value_set=replaced["key"].combine_chunks()).fill_null(-1).to_numpy()
        was = np.append(replaced["group"].to_numpy(), NO_GROUP)[found]
        yield from check_keys(LEFT, pa.concat_tables([stored.filter(~gone), fresh]), shard)
    contested = given.select(["key"]).filter(_has_key(given, deleted_keys))
    yield _CONTESTED.at(shard, contested.sort_by("key")[:1])
    yield from send_to_rows(FRESH, pa.table({ROW: fresh[ROW], "was": was}), shards)
    yield from send_to_rows(GONE, stored.select([ROW]).filter(gone), shards)
    yield from send_by(TOUCHED, stored.select(["group"]).filter(touched), "group", shards)
    counts = {FRESH.name: len(fresh), GONE.name: gone.sum(), _CONTESTED.name: len(contested)}
    counts |= {"deleted": (gone & ~is_given).sum(), "missing": len(lost) - gone.sum(), "repeated": repeated.sum()}
    yield counter(shard, **counts, unknown=len(deleted_keys) - (is_deleted & ~repeated).sum())


def _has_key(marks: pa.Table, keys: pa.Array | pa.ChunkedArray) -> np.ndarray:
    keys = keys.combine_chunks() if isinstance(keys, pa.ChunkedArray) else keys
    return pc.is_in(marks["key"], value_set=keys).to_numpy() if len(keys) else np.zeros(len(marks), bool)


def _is_repeat(marks: pa.Table) -> np.ndarray:
    keys = marks["key"].combine_chunks()
    return pc.index_in(keys, value_set=keys).to_numpy() != np.arange(len(keys))
