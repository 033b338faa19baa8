"""Tell, by their keys, which of a run's rows are new or changed, and which stored rows they replace."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import find
from fuzzyspark.engine.flow import Flow, Parcel, Parts, counter, send_by_id
from fuzzyspark.engine.rows import ROW
from fuzzyspark.errors import DataError
from fuzzyspark.pipeline.records import check_keys
from fuzzyspark.pipeline.steps import log, refuse_bad_keys
from fuzzyspark.store.entries import Enterer, among, entered, labels_of, live, send_to_rows
from fuzzyspark.store.shelves import Shelf, ticks
from fuzzyspark.store.sieve import Sieve, wanted
from fuzzyspark.store.state.answers import send_by, with_groups

NO_GROUP = -1


@dataclass(frozen=True)
class Changes:
    fresh: Flow  # kept: the `rows` and `entries` to add, and their `heritage`
    effects: Flow  # kept: the stored rows that are `gone`, and the groups that this or a decision has `touched`

    @property
    def added(self) -> int:
        return self.fresh.counts["added"]

    @property
    def removed(self) -> int:
        return self.effects.counts["gone"]


def find_changes(packed: Flow, shelf: Shelf, enterer: Enterer, deleted_key: str | None) -> Changes:
    """A row that is stored just as it is changes nothing, so a run can be repeated."""
    shards, layout = packed.shards, enterer.layout
    given = packed.only("left", "deleted") + ticks(packed, shards)
    new = given.then(partial(_enter, enterer, deleted_key, shards)).keep()
    pinned = Sieve.exactly(labels_of(pa.array(layout.pinned, pa.string())))
    scan = partial(_hold, Sieve.of(new, "labels"), pinned, layout.key, shards)
    held = shelf.meet(packed.of([]), ("entries", "answers", "gone"), scan)
    effects = (new.only("claims", "deletions") + held).then(partial(_compare, shards)).keep()
    refuse_bad_keys(effects, "left", "key")
    if effects.counts["contested"]:
        key = pc.min(effects.collect("contested")["contested"]["key"]).as_py()
        raise DataError(f"the key {key!r} is both in the input and among the deleted; remove it from one of them")
    if effects.counts["unknown"]:
        log.warning("%s of the deleted keys are not in the state", f"{effects.counts['unknown']:,}")
    fresh = (new.only("rows", "entries") + effects.only("fresh")).then(_take_fresh).keep()
    new.drop()
    return Changes(fresh, effects)


def heritage(entries: pa.Table, groups: pa.ChunkedArray | np.ndarray, changed: bool) -> pa.Table:
    """For each row, the group that its key `was` in."""
    facts = {"was": groups, "stayed": np.full(len(entries), not changed)}
    return pa.table({ROW: entries[ROW], "label": entries["label"], **facts})


def _marks(entries: pa.Table, key: str | None) -> pa.Table:
    return pa.table({"key": entries[key], "hash": entries["label"], "content": entries["content"], ROW: entries[ROW]})


def _enter(enterer: Enterer, deleted_key: str | None, shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    rows, entries = enterer.enter(parts.get("left"), shard)
    yield Parcel(shard, "rows", rows)
    yield Parcel(shard, "entries", entries)
    keys = parts["deleted"][deleted_key].drop_null() if "deleted" in parts else pa.chunked_array([], pa.string())
    deletions = pa.table({"key": keys.cast(pa.string()), "hash": labels_of(keys)})
    for name, table in (("claims", _marks(entries, enterer.layout.key)), ("deletions", deletions)):
        yield from send_by_id(name, table, "hash", shards)
        yield from wanted("labels", table["hash"].to_numpy(), shard)


def _hold(sieve: Sieve, pinned: Sieve, key: str | None, shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    if "entries" not in parts:
        return
    labels = parts["entries"]["label"].to_numpy()
    entries = with_groups(live(parts, "entries", sieve.passes(labels) | pinned.passes(labels)), parts["answers"])
    held = _marks(entries, key).append_column("group", entries["group"])
    yield from send_by_id(
        "held", held.append_column("pinned", [pinned.passes(held["hash"].to_numpy())]), "hash", shards
    )


def _compare(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    claims, deleted = parts["claims"], parts["deletions"]["key"].combine_chunks()
    yield from check_keys("left", claims, shard)
    contested = claims.select(["key"]).filter(pc.is_in(claims["key"], value_set=deleted))
    yield Parcel(shard, "contested", contested.sort_by("key")[:1])
    held = parts.get("held", claims[:0].append_column("group", [np.zeros(0, np.int64)]))
    found = pc.index_in(claims["key"], value_set=held["key"].combine_chunks()).fill_null(-1).to_numpy()
    fresh = (found < 0) | (np.append(held["content"].to_numpy(), 0)[found] != claims["content"].to_numpy())
    was = np.append(held["group"].to_numpy(), NO_GROUP)[found]
    yield from send_to_rows("fresh", pa.table({ROW: claims[ROW], "was": was}).filter(fresh), shards)

    gone = np.array(pc.is_in(held["key"], value_set=deleted).to_numpy(), bool)
    unknown = len(pc.unique(deleted)) - gone.sum()
    gone[found[fresh & (found >= 0)]] = True
    touched = gone | held["pinned"].to_numpy() if "held" in parts else gone
    yield from send_to_rows("gone", held.select([ROW]).filter(gone), shards)
    yield from send_by("touched", held.select(["group"]).filter(touched), "group", shards)
    yield counter(shard, gone=gone.sum(), touched=touched.sum(), contested=len(contested), unknown=unknown)


def _take_fresh(shard: int, parts: Parts) -> Iterator[Parcel]:
    fresh = parts["fresh"]
    rows, entries = (parts[name].filter(among(parts[name], fresh)) for name in ("rows", "entries"))
    yield from entered(rows, entries, shard)
    was = fresh["was"].take(find(entries[ROW].to_numpy(), fresh[ROW].to_numpy()))
    yield Parcel(shard, "heritage", heritage(entries, was, changed=True))
