"""Bring an index into step with its reference."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Literal

from pyspark.sql import DataFrame

from fuzzyspark.blocking.search import Search
from fuzzyspark.engine.flow import Flow, Parcel, Parts
from fuzzyspark.engine.intake import load
from fuzzyspark.engine.spark.scratch import Scratch
from fuzzyspark.errors import DataError
from fuzzyspark.io.failures import one_line_failures
from fuzzyspark.pipeline.records import check_keys
from fuzzyspark.pipeline.steps import log, progress, refuse_bad_keys
from fuzzyspark.store.entries import Enterer, among, column_types, entered, keys_of, live, next_row
from fuzzyspark.store.index.building import build, send_keys
from fuzzyspark.store.index.differences import differences
from fuzzyspark.store.index.following import Followed
from fuzzyspark.store.index.reference import STORED, Reference
from fuzzyspark.store.index.screening import screened
from fuzzyspark.store.index.tokens import token_rows
from fuzzyspark.store.manifest import Manifest
from fuzzyspark.store.publishing import publish
from fuzzyspark.store.shelves import Shelf
from fuzzyspark.store.sieve import Sieve, wanted
from fuzzyspark.store.snapshot import Snapshot, sizes_of


@dataclass(frozen=True)
class Refresh:
    """What a refresh did. A changed row counts as one removed and one added."""

    method: Literal["version", "change feed", "row hashes", "schema"]  # how it found out
    added: int = 0
    removed: int = 0
    rebuilt: bool = False

    def __str__(self) -> str:
        if not (self.added or self.removed or self.rebuilt):
            return "the index was up to date"
        found = f"{self.added:,} rows added and {self.removed:,} removed, by {self.method}"
        return found + ("; the index was rebuilt" if self.rebuilt else "")


@dataclass(frozen=True)
class _Changes:
    packed: Flow
    shelf: Shelf
    numbers: Flow  # from `differences`


def refresh(
    snapshot: Snapshot, frame: DataFrame, followed: Followed, scratch: Scratch, shards: int | None
) -> tuple[Snapshot, Refresh]:
    """`frame` is the reference as it is at the marks of `followed`."""
    site, parent = snapshot.site, snapshot.manifest
    before = Followed.from_dict(parent.facts["followed"])
    if followed.whole and followed == before:
        return snapshot, Refresh("version")
    for place in sorted({mark.place for mark in before.marks} - {mark.place for mark in followed.marks}):
        log.warning("the new reference does not read %s, so lookups will no longer notice when that changes", place)
    manifest = replace(parent, facts=parent.facts | {"followed": asdict(followed)})
    if list(column_types(frame.schema).items()) != list(column_types(parent.struct).items()):
        built = build(site, parent, manifest, frame, scratch, shards)
        return built, Refresh("schema", built.manifest.rows, parent.rows, rebuilt=True)

    fed = _from_feed(snapshot, before, followed, scratch, shards) if before.whole and followed.whole else None
    changes = fed or _from_hashes(snapshot, frame, scratch, shards)
    added, removed = changes.numbers.counts["fresh"], changes.numbers.counts["going"]
    done = Refresh("change feed" if fed else "row hashes", added, removed)
    if not added and not removed and followed == before:
        return snapshot, done
    if (added or removed) and parent.is_due(max(added, removed)):
        return build(site, parent, manifest, frame, scratch, shards), replace(done, rebuilt=True)
    return _append(snapshot, manifest, Reference.of(frame, parent), changes, scratch), done


def _from_feed(
    snapshot: Snapshot, before: Followed, now: Followed, scratch: Scratch, shards: int | None
) -> _Changes | None:
    try:
        with one_line_failures([], "the change data feed cannot be used"):
            feed = now.marks[0].changes_since(snapshot.site.spark, before.marks[0])
            changes = feed and _compared(snapshot, {"right": feed[0], "dropped": feed[1]}, scratch, shards)
    except DataError as error:  # it is off, or was at some time, or has been vacuumed
        log.info("%s", error)
        return None
    return changes if changes and not changes.numbers.counts["missing"] else None


def _from_hashes(snapshot: Snapshot, frame: DataFrame, scratch: Scratch, shards: int | None) -> _Changes:
    if shards is None and (few := screened(snapshot, frame, scratch)):
        changes = _compared(snapshot, {"right": few.rows}, scratch, shards, few.hashes)
        if changes.packed.counts["right"] == few.count:
            return changes
    return _compared(snapshot, {"right": frame}, scratch, shards)


def _compared(
    snapshot: Snapshot, frames: dict[str, DataFrame], scratch: Scratch, shards: int | None, hashes: Sieve | None = None
) -> _Changes:
    intakes = {name: Reference.of(frame, snapshot.manifest).intake for name, frame in frames.items()}
    packed, shelf = snapshot.beside(load(intakes, scratch, shards, exhaustive=False), scratch, STORED, shards=shards)
    progress(0.3, "comparing")
    return _Changes(packed, shelf, differences(packed, shelf, "dropped" in frames, hashes or Sieve()))


def _append(
    snapshot: Snapshot, manifest: Manifest, reference: Reference, changes: _Changes, scratch: Scratch
) -> Snapshot:
    progress(0.5, "tokenising")
    packed, numbers, key, spec = changes.packed, changes.numbers, reference.layout.key, manifest.spec
    shards, search = packed.shards, snapshot.basis.search(spec, packed.shards, "right")
    new = (packed.only("right") + numbers.only("fresh")).then(partial(_enter, reference.enterer(manifest), search))
    new = new.keep()
    sieve = Sieve.of(new, "labels")
    old = changes.shelf.meet(numbers.only("going"), ("entries", "gone"), partial(_remove, key, sieve, shards)).keep()
    if key:
        refuse_bad_keys((new + old).only("right_keys").then(_check_keys).keep(), "right", "key")

    added, removed = numbers.counts["fresh"], numbers.counts["going"]
    loaded = packed.counts["right"] + packed.counts["dropped"]
    sizes = [added, *(size * added // max(loaded, 1) for size in sizes_of(packed)[1:])]
    manifest = replace(manifest.with_segment(added, removed, sizes), next_row=next_row(new, manifest.next_row))
    tokens = token_rows(scratch.spark, new + old, spec, key, max(added, removed))
    return publish(snapshot.site, snapshot.manifest, manifest, new + old, STORED, tokens, None, scratch)


def _enter(enterer: Enterer, search: Search, shard: int, parts: Parts) -> Iterator[Parcel]:
    rows = parts["right"].filter(among(parts["right"], parts["fresh"])) if "right" in parts else None
    rows, entries = enterer.enter(rows, shard)
    yield from entered(rows, entries, shard)
    yield Parcel(shard, "keys", keys_of(entries, search))
    if enterer.layout.key:
        yield from wanted("labels", entries["label"].to_numpy(), shard)
        yield from send_keys(entries, enterer.layout.key, search.shards)


def _remove(key: str | None, sieve: Sieve, shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    entries, going = parts["entries"], parts["going"]
    leaves = among(entries, going)
    yield Parcel(shard, "gone", going)
    yield Parcel(shard, "removed", entries.filter(leaves))
    if key:
        yield from send_keys(live(parts, "entries", sieve.passes(entries["label"].to_numpy()) & ~leaves), key, shards)


def _check_keys(shard: int, parts: Parts) -> Iterator[Parcel]:
    return check_keys("right", parts["right_keys"], shard)
