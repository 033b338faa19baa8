"""Read a reference into an index, whole or by what has changed."""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Literal

from fuzzyspark.api.tables import side_roles
from fuzzyspark.engine.composite_keys import with_key
from fuzzyspark.engine.flow import Channel, Flow
from fuzzyspark.engine.intake import Intake
from fuzzyspark.errors import ConfigError, DataError, FuzzySparkError
from fuzzyspark.progress import log
from fuzzyspark.roles import Roles
from fuzzyspark.settings import Frame, Key
from fuzzyspark.store.changes import DROPPED, FRESH, GIVEN, Batch, find_changes
from fuzzyspark.store.entries import all_rows
from fuzzyspark.store.following import Followed, Mark, followed_by
from fuzzyspark.store.index import IndexWriter
from fuzzyspark.store.manifest import Manifest
from fuzzyspark.store.row_types import has_no_values, no_rows, pack_as_stored, row_schema
from fuzzyspark.store.schema import GONE
from fuzzyspark.store.snapshot import Snapshot
from fuzzyspark.store.table import StoreTable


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


def declared_key(manifest: Manifest) -> Key:
    """The reference's own columns. The settings name the one stored column that they make."""
    return manifest.facts.get("key", manifest.settings["key"])


def stored_reference(table: StoreTable, manifest: Manifest) -> tuple[Intake, Roles]:
    stored = Intake(None, "reference", table.columns(manifest))
    return stored, side_roles(
        stored, [column.reference_columns for column in manifest.spec.on], manifest.settings["key"]
    )


def build(
    table: StoreTable,
    parent: Snapshot | None,
    manifest: Manifest,
    reference: Frame,
    shards: int | None,
    allow_empty: bool,
) -> Snapshot:
    """`manifest` gives the settings, the model, and what to `follow`."""
    followed = _followed(table, manifest, reference)
    frame = _keyed(table.follower.pinned(reference, followed), manifest)
    return _build(table, parent, manifest.with_facts(followed=asdict(followed)), frame, shards, allow_empty)


def refresh(
    parent: Snapshot, reference: Frame | None, shards: int | None, allow_empty: bool
) -> tuple[Snapshot, Refresh]:
    """Without a `reference`, the index reads the table that it follows."""
    table, before = parent.table, followed_by(parent.manifest)
    if reference is not None:
        followed = _followed(table, parent.manifest, reference, before)
    elif before.whole:
        latest = table.follower.latest(before.marks[0])
        followed = Followed((latest.holding(latest.version),), whole=True)
    else:
        raise ConfigError(f"the index at {table.path} cannot read its reference by itself; give the reference")
    if followed.whole and followed == before and not parent.outdated:
        return parent, Refresh("version")
    for place in sorted({mark.place for mark in before.marks} - {mark.place for mark in followed.marks}):
        log.warning("the new reference does not read %s, so lookups will no longer notice when that changes", place)
    frame = table.follower.read(followed.marks[0]) if reference is None else table.follower.pinned(reference, followed)
    frame, manifest = _keyed(frame, parent.manifest), parent.manifest.with_facts(followed=asdict(followed))
    if not _has_stored_columns(table.engine.intake(frame, "reference"), manifest):
        built = _build(table, parent, manifest, frame, shards, allow_empty)
        return built, Refresh("schema", built.manifest.rows, parent.manifest.rows, rebuilt=True)

    writer = IndexWriter(table, parent, manifest, *stored_reference(table, manifest))
    fed = _from_feed(writer, before.marks[0], followed.marks[0], shards) if before.whole and followed.whole else None
    given, stored, changes = fed or _compared(writer, {GIVEN: frame}, shards)
    done = Refresh("change feed" if fed else "row hashes", changes.count(FRESH), changes.count(GONE))
    _refuse_emptying(parent, manifest.rows + done.added - done.removed, allow_empty)
    if not (done.added or done.removed or parent.outdated) and followed == before:
        return parent, done
    written, rebuilt = writer.apply(given, stored, changes)
    return written, replace(done, rebuilt=rebuilt)


def compact(parent: Snapshot) -> None:
    table, manifest = parent.table, parent.manifest
    writer = IndexWriter(table, parent, manifest, *stored_reference(table, manifest))
    writer.build(parent.live_rows(table.engine.flow(shards=manifest.shards), writer.intake).keep())


def _build(
    table: StoreTable, parent: Snapshot | None, manifest: Manifest, frame: Frame, shards: int | None, allow_empty: bool
) -> Snapshot:
    given = table.engine.intake(frame, "reference")
    manifest = replace(manifest, run=parent.manifest.run if parent else 0, next_row=0)
    manifest = manifest.with_columns(row_schema(given), table.native_schema(given))
    writer = IndexWriter(table, parent, manifest, *stored_reference(table, manifest))
    loaded = _loaded(writer, {GIVEN: frame}, shards)
    _refuse_emptying(parent, loaded.count(GIVEN), allow_empty)
    return writer.build(all_rows(loaded, no_rows(writer.intake)))


def _keyed(reference: Frame, manifest: Manifest) -> Frame:
    return with_key(reference, declared_key(manifest), "reference")


def _followed(table: StoreTable, manifest: Manifest, reference: Frame, before: Followed | None = None) -> Followed:
    table.engine.intake(reference, "reference")  # refuses what is not a frame
    if not (follow := manifest.facts["follow"]):
        return Followed()
    followed = table.follower.followed(reference, None if follow is True else Mark.named(follow))
    if not followed.marks and before and before.whole:
        # A frame that does not show where it came from may still be the table that was followed.
        with suppress(FuzzySparkError):
            if (same := table.follower.followed(reference, before.marks[0])).whole:
                return same
    return followed


def _has_stored_columns(given: Intake, manifest: Manifest) -> bool:
    ours, stored = row_schema(given), manifest.row_schema
    return ours.names == stored.names and all(
        new == old or has_no_values(column)
        for column, new, old in zip(given.fields, ours.types, stored.types, strict=True)
    )


def _refuse_emptying(parent: Snapshot | None, rows: int, allow_empty: bool) -> None:
    if parent and parent.manifest.rows and not rows and not allow_empty:
        raise DataError(
            f"the reference has no rows, which would empty the index at {parent.table.path}; check it, or refresh the "
            "index with allow_empty=True (--allow-empty)"
        )


def _loaded(writer: IndexWriter, frames: dict[Channel, Frame], shards: int | None) -> Flow:
    intakes = {channel: writer.table.engine.intake(frame, "reference") for channel, frame in frames.items()}
    for intake in intakes.values():
        pack_as_stored(intake, writer.intake, writer.manifest.next_row)
    return writer.table.engine.load(intakes, shards)


def _compared(writer: IndexWriter, frames: dict[Channel, Frame], shards: int | None) -> tuple[Flow, Flow, Flow]:
    """The given rows, the stored ones, and the changes between them."""
    assert writer.parent is not None
    given = writer.parent.beside(_loaded(writer, frames, shards), shards)
    stored = writer.parent.live_rows(given, writer.intake)
    return given, stored, find_changes(given, stored, Batch("feed" if DROPPED in frames else "whole", writer.roles.key))


def _from_feed(writer: IndexWriter, earlier: Mark, now: Mark, shards: int | None) -> tuple[Flow, Flow, Flow] | None:
    """None if the feed cannot be used, or drops rows that the index never had."""
    if (feed := writer.table.follower.changes(earlier, now)) is None:
        return None
    added, dropped = (_keyed(rows, writer.manifest) for rows in feed)
    compared = _compared(writer, {GIVEN: added, DROPPED: dropped}, shards)
    return None if compared[2].counts["missing"] else compared
