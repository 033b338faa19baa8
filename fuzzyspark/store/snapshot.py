"""One version of a store."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NoReturn

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import find
from fuzzyspark.blocking.search import Search
from fuzzyspark.comparators.statistics import TermStatistics
from fuzzyspark.engine.flow import Channel, Flow, Parcel, Parts, Stage
from fuzzyspark.engine.intake import Intake
from fuzzyspark.engine.packing import Size
from fuzzyspark.engine.rows import ROW, send_to_rows
from fuzzyspark.engine.wire import decode_table
from fuzzyspark.errors import StoreError
from fuzzyspark.settings import MAX_SHARDS
from fuzzyspark.store import format1
from fuzzyspark.store.frozen import key_budget, library_versions, statistics_from
from fuzzyspark.store.manifest import FORMAT, Kind, Manifest
from fuzzyspark.store.row_types import StorePacker, converts
from fuzzyspark.store.schema import ANSWERS, GONE, MANIFEST, ROWS, STATISTICS, cell_column
from fuzzyspark.store.table import StoreTable


@dataclass(frozen=True)
class Snapshot:
    """It stays as it was opened, whatever is committed later, until Delta's VACUUM removes its files."""

    table: StoreTable
    version: int
    manifest: Manifest

    @staticmethod
    def latest(table: StoreTable, kind: Kind | None) -> "Snapshot | None":
        """None if nothing has been committed."""
        if (latest := table.latest()) is None:
            # Delta would write among other people's files, and a VACUUM would then delete them.
            return _refuse_foreign(table, kind) if table.is_taken() else None
        version, columns = latest
        if not {MANIFEST.name, cell_column(ROWS)} <= set(columns):
            _refuse_foreign(table, kind)
        try:
            stored = max(map(json.loads, table.cells(version, MANIFEST, MANIFEST.name)), key=lambda each: each["run"])
            found, its_format = stored["kind"], stored["format"]
        except (ValueError, KeyError, TypeError):
            _refuse_foreign(table, kind)
        if its_format > FORMAT:
            raise StoreError(
                f"{table.path} has format version {its_format}, and this release reads up to {FORMAT}; "
                "upgrade fuzzyspark"
            )
        if kind not in (None, found):
            raise StoreError(f"{table.path} holds a stored {found}, not a stored {kind}; choose another path")
        manifest = Manifest(**stored)
        if its_format == 1:
            (cell,) = table.cells(version, ROWS, cell_column(ROWS), limit=1)
            manifest = format1.upgraded_manifest(manifest, decode_table(cell))
        return Snapshot(table, version, manifest)

    @staticmethod
    def existing(table: StoreTable, kind: Kind | None) -> "Snapshot":
        if (snapshot := Snapshot.latest(table, kind)) is None:
            raise StoreError(f"there is no {kind or 'index or group state'} at {table.path}; check the path")
        return snapshot

    @property
    def shards(self) -> int:
        return self.manifest.shards

    @property
    def outdated(self) -> bool:
        """Whether this installation would normalise the rows otherwise, so that only they can be relied on."""
        return self.manifest.format < FORMAT or self.manifest.libraries != library_versions()

    def has_keys_for(self, search: Search) -> bool:
        return self.manifest.budget == key_budget(search.budget)

    @cached_property
    def statistics(self) -> TermStatistics:
        return statistics_from(self.small(STATISTICS)[0])

    def small(self, section: Channel) -> list[pa.Table]:
        """A packed section of bounded size, in the driver."""
        return list(map(decode_table, self.table.cells(self.version, section, cell_column(section))))

    def beside(self, loaded: Flow, shards: int | None = None, *, all_pairs: bool = False) -> Flow:
        """A kept flow, moved to where work with the store is done, and with a multiple of the store's shards."""
        own, stored = Size.of(loaded), self.manifest.size
        pairs = max(own.rows, 1) * stored.rows if all_pairs else 0
        flow, wanted = self.table.placed(loaded, Size(*map(max, own, stored)), shards, pairs)
        step = self.manifest.shards
        flow.shards = step * min(max(round(wanted / step), 1), MAX_SHARDS // step)
        return flow

    def posting_lists(self, probes: Flow) -> Flow:
        return self.table.posting_lists(self.version, probes, self.shards)

    def meet(self, flow: Flow, sections: Sequence[Channel], stage: Stage) -> Flow:
        """Run a stage in each of the store's shards, on some sections, what is GONE, and what a flow sends there."""
        return self.table.meet(self.version, [*sections, GONE], self.shards, flow, stage)

    def live_rows(self, like: Flow, stored: Intake, *, repack: bool = False) -> Flow:
        """ROWS as `stored` packs them, with a state's newest ANSWERS, in every shard of a flow `like` this one.

        `repack` says that its columns or their roles are not those of the last commit.
        """
        types = {each.name: each.type for each in stored.fields}
        old = self.manifest.row_schema
        usable = [each.name if each.name in types and converts(each.type, types[each.name]) else None for each in old]
        packer = StorePacker.of(stored, usable) if repack or self.outdated else None
        sections = [ROWS] if self.manifest.kind == "index" else [ROWS, ANSWERS]
        return self.meet(like.of([]), sections, partial(_live_rows, self.manifest, packer, like.shards))


def is_among(table: pa.Table, others: pa.Table | None) -> np.ndarray:
    """Which of a table's rows, by their numbers."""
    return np.zeros(len(table), bool) if others is None else find(table[ROW].to_numpy(), others[ROW].to_numpy()) >= 0


def live(table: pa.Table, parts: Parts) -> pa.Table:
    """Less the rows that are GONE."""
    return table.filter(~is_among(table, parts[GONE])) if len(parts.get(GONE, ())) else table


def newest_answers(rows: pa.Table, answers: pa.Table) -> pa.Table:
    """One for each of the rows, in their order."""
    newest = np.argsort(-answers["run"].to_numpy(), kind="stable")
    return answers.take(newest[find(rows[ROW].to_numpy(), answers[ROW].to_numpy()[newest])])


def _live_rows(
    manifest: Manifest, packer: StorePacker | None, shards: int, shard: int, parts: Parts
) -> Iterator[Parcel]:
    if ROWS not in parts:
        return
    rows = live(parts[ROWS], parts)
    found = {ROWS: packer.packed(rows) if packer else rows}
    if ANSWERS in parts:
        answers = newest_answers(rows, parts[ANSWERS])
        found[ANSWERS] = format1.upgraded_answers(answers, len(manifest.readings)) if manifest.format == 1 else answers
    for section, table in found.items():
        yield from [section.at(shard, table)] if shards == manifest.shards else send_to_rows(section, table, shards)


def _refuse_foreign(table: StoreTable, kind: Kind | None) -> NoReturn:
    what = kind or "index or group state"
    raise StoreError(f"{table.path} holds something other than a stored {what}; choose another path") from None
