"""The stages of an incremental grouping."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fuzzyspark.blocking.search import Search
from fuzzyspark.engine.flow import Flow, Parcel, Parts
from fuzzyspark.engine.intake import LOCAL_PAIRS
from fuzzyspark.engine.rows import send_answers
from fuzzyspark.engine.spark.scratch import Scratch
from fuzzyspark.pipeline.group import answer_rows, prepare
from fuzzyspark.pipeline.records import collapse
from fuzzyspark.pipeline.steps import Options, candidate_pairs, progress
from fuzzyspark.resolve.clustering import Clusterer
from fuzzyspark.resolve.decisions import Rules
from fuzzyspark.store.basis import Basis
from fuzzyspark.store.entries import Enterer, add_keys, keys_of, lend_stored, live, next_row, send_to_rows
from fuzzyspark.store.manifest import Manifest
from fuzzyspark.store.nearby import Nearby, probes
from fuzzyspark.store.publishing import publish
from fuzzyspark.store.shelves import FlowShelf, Shelf
from fuzzyspark.store.snapshot import Site, Snapshot, on_cluster, sizes_of
from fuzzyspark.store.state.answers import STORED, answers_of
from fuzzyspark.store.state.changes import Changes, find_changes
from fuzzyspark.store.state.identity import EVENTS, with_ids
from fuzzyspark.store.state.touching import members, neighbours, to_collapse


def events_of(site: Site) -> DataFrame:
    return site.table().where(F.col("event").isNotNull()).select([field.split()[0] for field in EVENTS.split(",")])


@dataclass(frozen=True)
class Update:
    site: Site
    snapshot: Snapshot | None
    manifest: Manifest  # the snapshot's, or that of an empty state
    enterer: Enterer
    options: Options  # with a model only if the user has fixed it
    lent: Sequence[str]  # what a row shows of its canonical row
    scratch: Scratch

    def apply(self, packed: Flow, deleted_key: str | None, shards: int | None) -> tuple[Snapshot, Counter[str]]:
        """The state after the rows `left` and the keys `deleted`, and the counts of the work."""
        before, given = self.manifest, packed.counts["left"] + packed.counts["deleted"]
        shelf: Shelf = FlowShelf(packed.of([]).only, packed.shards)
        if self.snapshot:
            if self.options.exhaustive and given * before.rows > LOCAL_PAIRS:
                packed = on_cluster(packed, self.scratch)
            sifted = not (before.is_due(given) or self.options.exhaustive)
            packed, shelf = self.snapshot.beside(packed, self.scratch, STORED, shards=shards, sifted=sifted)
        progress(0.1, "normalising")
        changes = find_changes(packed, shelf, self.enterer, deleted_key)
        if self.snapshot and not changes.added and not changes.effects.counts["touched"]:
            return self.snapshot, Counter()

        sizes = [changes.added, *(size * changes.added // max(given, 1) for size in sizes_of(packed)[1:])]
        after = before.with_segment(changes.added, changes.removed, sizes)
        after = replace(after, next_row=next_row(changes.fresh, before.next_row))
        if self.snapshot and not before.is_due(max(changes.added, changes.removed)):
            search = self.snapshot.basis.search(self.options.spec, packed.shards, "left")
            clusterer = Clusterer(search, self.enterer.layout, self.options.threshold, before.fitted, Rules())
            keys = changes.fresh.only("entries").each(partial(_add_probes, search)).keep()
            return self._finish(
                after, changes, shelf, self._regroup(changes, keys, shelf, clusterer), keys.only("keys")
            )
        return self._afresh(after.afresh(packed.shards), changes, shelf)

    def _afresh(self, after: Manifest, changes: Changes, shelf: Shelf) -> tuple[Snapshot, Counter[str]]:
        """Drop what is gone, and profile and fit on all the rows. Untouched groups still stay as they are."""
        shards, fresh = after.shards, changes.fresh.only("entries")
        names = ("rows", "entries", "answers", "gone")
        old = shelf.meet(changes.effects.only("gone"), names, partial(_compact, shards)).keep()
        records = self._collapsed((old.only("entries") + fresh).then(partial(to_collapse, shards)))
        clusterer, candidates, _ = prepare(records, self.enterer.layout, self.options)
        after = replace(after, model=clusterer.model.to_dict() if clusterer.model else None)
        keys = fresh.each(partial(add_keys, clusterer.search))
        if self.manifest.rows:
            candidates.drop()
            records.drop()
            keys = fresh.each(partial(_add_probes, clusterer.search)).keep()
            old += old.only("entries").then(partial(add_keys, clusterer.search)).keep()
            grouped = self._regroup(changes, keys, FlowShelf(old.only, shards), clusterer)
        else:
            grouped = _Grouped(records, candidates, clusterer, changes.fresh.only("heritage"), 0)
        return self._finish(after, changes, FlowShelf(old.only, shards), grouped, keys.only("keys"), old)

    def _collapsed(self, rows: Flow) -> Flow:
        return rows.then(partial(collapse, {"left": self.enterer.layout})).keep()

    def _regroup(self, changes: Changes, keys: Flow, shelf: Shelf, clusterer: Clusterer) -> "_Grouped":
        """Start the usual grouping on the fresh rows and the groups that they, or a loss or a decision, touch."""
        exhaustive, touched = self.options.exhaustive, changes.effects.only("touched")
        if changes.added:
            touched += neighbours(changes, Nearby() if exhaustive else Nearby.of(keys), shelf, clusterer, exhaustive)
        stored, count = members(touched, changes.effects.only("gone"), shelf)
        fresh = changes.fresh.only("entries").each(partial(to_collapse, touched.shards))
        records = self._collapsed(stored.only("left_rows") + fresh)
        clusterer = replace(clusterer, rules=self.options.decisions.rules(records, "left"))
        candidates = candidate_pairs(records, clusterer.search, clusterer.rules, exhaustive)
        return _Grouped(records, candidates, clusterer, (stored + changes.fresh).only("heritage"), count)

    def _finish(
        self, after: Manifest, changes: Changes, shelf: Shelf, grouped: "_Grouped", keys: Flow, old: Flow | None = None
    ) -> tuple[Snapshot, Counter[str]]:
        """Name the groups and commit. Given the `old` parcels, write the state afresh."""
        facts, search = after.facts, grouped.clusterer.search
        answers, cut = answer_rows(grouped.records, grouped.candidates, grouped.clusterer)
        named = with_ids(answers.only("answers") + grouped.heritage, after.run + 1, facts["next_group"])
        counts = named.counts
        facts = facts | {
            "next_group": facts["next_group"] + counts["issued"],
            "groups": facts["groups"] - grouped.touched + counts["groups"],
        }
        answers = (named + old if old else named).only("answers").then(partial(_ask, search.shards)).keep()
        asks = answers.only("asks") + changes.fresh.only("rows")
        others = shelf.meet(asks, ["rows"], partial(lend_stored, self.lent, search.shards))
        parcels = changes.fresh + keys + answers + others
        parcels += old.only("rows", "entries", "keys") if old else changes.effects.only("gone")

        events = self.site.spark.createDataFrame([], EVENTS).where("false")
        if counts["events"]:
            events = named.only("events").frame(self.site.spark, lambda parts: parts.values(), events.schema)
        if old and self.snapshot:
            events = events.union(events_of(self.site))
        basis = Basis(search.statistics, search.budget) if old else None
        parent = self.manifest if self.snapshot else None
        written = publish(self.site, parent, replace(after, facts=facts), parcels, STORED, events, basis, self.scratch)
        return written, grouped.candidates.counts + Counter(cut=cut)


@dataclass(frozen=True)
class _Grouped:
    records: Flow
    candidates: Flow
    clusterer: Clusterer
    heritage: Flow
    touched: int  # stored groups


def _add_probes(search: Search, shard: int, parts: Parts) -> Iterator[Parcel]:
    keys = keys_of(parts["entries"], search)
    yield Parcel(shard, "keys", keys)
    yield from probes(parts["entries"], keys, shard)


def _compact(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    if "rows" in parts:
        entries = live(parts, "entries")
        yield from send_to_rows("rows", live(parts, "rows"), shards)
        yield from send_to_rows("entries", entries, shards)
        yield from send_to_rows("answers", answers_of(entries, parts["answers"]), shards)


def _ask(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    answers = parts["answers"]
    return send_answers(answers_of(answers.group_by("row").aggregate([]), answers), shards)
