"""Write a new version of a store. One Delta commit holds all its sections and its manifest."""

import json
from dataclasses import replace
from itertools import count
from uuid import uuid4

import pyarrow as pa

from fuzzyspark.blocking.search import Search
from fuzzyspark.engine.flow import Flow
from fuzzyspark.engine.packing import Size
from fuzzyspark.engine.rows import PARTITION_BITS
from fuzzyspark.errors import StoreError
from fuzzyspark.progress import progress
from fuzzyspark.store.frozen import key_budget, library_versions, statistics_table
from fuzzyspark.store.manifest import FORMAT, Manifest, readings_of
from fuzzyspark.store.schema import MANIFEST, STATISTICS
from fuzzyspark.store.snapshot import Snapshot
from fuzzyspark.store.table import Commit, StoreTable

REMEMBERED_WRITERS = 20
_NOTED = "fuzzyspark "  # starts our notes in the table's history, which may have other people's too


class LostRace(StoreError):
    """Another writer committed first."""


def append(parent: Snapshot, manifest: Manifest, sections: Flow, entered: Flow, removed: int) -> Snapshot:
    """Add some `sections`, and what `entries.enter` made of the fresh rows among them."""
    size = Size.of(entered)
    manifest = replace(
        manifest,
        rows=manifest.rows + size.rows - removed,
        sizes=[ours + theirs for ours, theirs in zip(manifest.sizes, size, strict=True)],
        next_row=max(manifest.next_row, _next_row(entered)),
        segments=manifest.segments + 1,
        changed=manifest.changed + max(size.rows, removed),
    )
    return _publish(parent.table, parent, manifest, sections + entered, replaces=False)


def rewrite(
    table: StoreTable, parent: Snapshot | None, manifest: Manifest, sections: Flow, entered: Flow, search: Search
) -> Snapshot:
    """Replace everything with some `sections`, and with what `entries.enter` made of their rows for this `search`."""
    size = Size.of(entered)
    manifest = replace(
        manifest,
        format=FORMAT,
        shards=entered.shards,
        rows=size.rows,
        sizes=list(size),
        next_row=_next_row(entered),
        segments=0,
        changed=0,
        base_rows=size.rows,
        readings=readings_of(search.spec),
        budget=key_budget(search.budget),
        libraries=library_versions(),
    )
    if parent and parent.manifest.format == 1:
        table.set_properties()
    sections += entered + entered.of([STATISTICS.at(0, statistics_table(search.statistics))])
    return _publish(table, parent, manifest, sections, replaces=True)


def past_restores(snapshot: Snapshot) -> Manifest:
    """A state's manifest, moved on past the runs and the group ids of commits that a RESTORE has taken back."""
    manifest, run, next_group = snapshot.manifest, snapshot.manifest.run, snapshot.manifest.facts["next_group"]
    for note in snapshot.table.notes():
        if note.startswith(_NOTED):
            noted = json.loads(note.removeprefix(_NOTED))
            run, next_group = max(run, noted["run"]), max(next_group, noted["next_group"])
    return replace(manifest, run=run).with_facts(next_group=next_group)


def _next_row(entered: Flow) -> int:
    return max(entered.counts[f"partitions_{shard}"] for shard in range(entered.shards)) << PARTITION_BITS


def _publish(
    table: StoreTable, parent: Snapshot | None, manifest: Manifest, sections: Flow, replaces: bool
) -> Snapshot:
    """It fails, and stores nothing, if the store is no longer at `parent`."""
    progress(0.9, "committing")
    earlier, last = (parent.manifest.writers, parent.manifest.transaction) if parent else ([], 0)
    manifest = replace(manifest, run=manifest.run + 1, writers=[*earlier, uuid4().hex][-REMEMBERED_WRITERS:])
    note = _NOTED + json.dumps({"run": manifest.run, "next_group": manifest.facts.get("next_group", 0)})
    # A table that was restored to an earlier version remembers the later numbers, so they are passed over in turn.
    for transaction in count(last + 1):
        text = replace(manifest, transaction=transaction).to_json()
        written = sections + sections.of([MANIFEST.at(0, pa.table({MANIFEST.name: [text]}))])
        written.shards = manifest.shards
        try:
            table.write(Commit(written, replaces, transaction, note))
        except Exception:
            if ours := _ours(table, manifest, earlier):
                return ours
            raise
        if ours := _ours(table, manifest, earlier):
            return ours
    raise AssertionError


def _ours(table: StoreTable, manifest: Manifest, earlier: list[str]) -> Snapshot | None:
    """The store if it has the commit with this manifest, and None if it is as it was."""
    now = Snapshot.latest(table, manifest.kind)
    writers = now.manifest.writers if now else []
    if manifest.writers[-1] in writers:
        return now
    if writers != earlier:
        raise LostRace(
            f"another writer changed the {manifest.kind} at {table.path} during this run, which stored nothing; "
            "run it again"
        ) from None
    return None
