"""Build a stored index, bring it into step with its reference, and look rows up in it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

from fuzzyspark.blocking.search import Search
from fuzzyspark.channels import FETCHES, LEFT, RIGHT, Side
from fuzzyspark.comparators.statistics import TermStatistics
from fuzzyspark.engine.flow import Flow, Parcel, Parts
from fuzzyspark.engine.intake import Intake
from fuzzyspark.engine.rows import ROW
from fuzzyspark.pipeline.lookup import lookup, lookup_search, match_records
from fuzzyspark.pipeline.options import Options
from fuzzyspark.pipeline.outcome import Outcome
from fuzzyspark.pipeline.records import tokenise
from fuzzyspark.pipeline.samples import statistics_of
from fuzzyspark.progress import progress
from fuzzyspark.roles import Roles
from fuzzyspark.settings import LookupSettings
from fuzzyspark.store.changes import FRESH
from fuzzyspark.store.entries import as_side, current_rows, enter, fresh_rows, normalised, settled
from fuzzyspark.store.manifest import Manifest, declared_spec
from fuzzyspark.store.publishing import append, rewrite
from fuzzyspark.store.resident import Resident
from fuzzyspark.store.row_types import no_rows
from fuzzyspark.store.schema import GONE, ROWS
from fuzzyspark.store.search import with_stored_records
from fuzzyspark.store.snapshot import Snapshot, is_among
from fuzzyspark.store.table import StoreTable
from fuzzyspark.store.tokens import REMOVED, token_rows
from fuzzyspark.text.records import Spec


@dataclass(frozen=True)
class IndexWriter:
    table: StoreTable
    parent: Snapshot | None
    manifest: Manifest  # with the settings, the columns, the model and the facts to be stored
    intake: Intake  # of the stored rows
    roles: Roles

    def build(self, rows: Flow) -> Snapshot:
        """Replace the index with one of some ROWS, which are kept."""
        # A model holds only for values that are read as they were when it was fitted.
        model = self.manifest.fitted
        spec = model.settled(self.manifest.spec) if model else declared_spec(self.manifest.settings)
        spec = settled(rows, spec, self.roles)
        records = tokenise(as_side(rows, LEFT), spec, {LEFT: self.roles})
        search = default_search(spec, statistics_of(records, LEFT, spec), rows.shards)
        progress(0.4, "making keys")
        entered = enter(rows, search, self.roles)
        tokens = token_rows(entered, spec, self.roles.key, entered.counts["rows"])
        return rewrite(self.table, self.parent, self.manifest, rows.only(ROWS) + tokens, entered, search)

    def apply(self, given: Flow, stored: Flow, changes: Flow) -> tuple[Snapshot, bool]:
        """Commit what `find_changes` found. Also says whether that has compacted the index."""
        assert self.parent is not None
        parent, spec = self.parent, self.manifest.spec
        fresh = fresh_rows(given, changes, no_rows(self.intake))
        changed = max(changes.count(FRESH), changes.count(GONE))
        search = None if parent.outdated else default_search(spec, parent.statistics, given.shards)
        if search is None or not parent.has_keys_for(search) or (changed and parent.manifest.is_due(changed)):
            return self.build(current_rows(stored, fresh, changes)), True

        entered = enter(fresh, search, self.roles)
        removed = (stored + changes.only(GONE)).then(partial(_removed, spec, self.roles))
        sections = fresh.only(ROWS) + changes.only(GONE) + token_rows(entered + removed, spec, self.roles.key, changed)
        return append(parent, self.manifest, sections, entered, changes.count(GONE)), False


def look_up(
    snapshot: Snapshot,
    rows: Flow,
    stored: Intake,
    tables: Mapping[Side, Roles],
    options: Options[LookupSettings],
    resident: Resident | None = None,
) -> tuple[Flow, Outcome]:
    """From the input's packed rows to both tables' packed rows, and the outcome that a direct lookup of them has.

    An index that is `resident` in memory gives only the reference rows that the answers name.
    """
    search = _stored_search(snapshot, options)
    resident = resident if search and not options.decisions and rows.shards == 1 else None
    if not resident:
        rows = snapshot.beside(rows, options.settings.shards, all_pairs=options.settings.exhaustive)
    if search is None:
        both = _with_reference(rows, as_side(snapshot.live_rows(rows, stored), RIGHT))
        return both, lookup(both, tables, options)

    search, inputs = replace(search, shards=rows.shards), tokenise(rows, options.spec, {LEFT: tables[LEFT]})
    outcome = match_records(with_stored_records(inputs, resident or snapshot, search, tables[RIGHT]), search, options)
    if resident:
        named = resident.rows(outcome.answers.table(FETCHES)[ROW].to_numpy())
        return _with_reference(rows, rows.of([named])), outcome
    return _with_reference(rows, as_side(snapshot.live_rows(rows, stored), RIGHT)), outcome


def _with_reference(rows: Flow, reference: Flow) -> Flow:
    both = rows + reference
    both.counts = rows.counts
    return both


def _stored_search(snapshot: Snapshot, options: Options[LookupSettings]) -> Search | None:
    """None if the stored keys are not those that this lookup makes, or if it looks beyond rows that share a key."""
    if snapshot.outdated or options.spec.readings != snapshot.manifest.spec.readings:
        return None
    search = lookup_search(options, snapshot.statistics, snapshot.shards)
    looks_further = options.settings.exhaustive or options.settings.check_recall or search.at_least
    return search if snapshot.has_keys_for(search) and not looks_further else None


def default_search(spec: Spec, statistics: TermStatistics, shards: int) -> Search:
    """That of a lookup with the default options."""
    return lookup_search(Options(LookupSettings(), spec), statistics, shards)


def _removed(spec: Spec, roles: Roles, shard: int, parts: Parts) -> Iterator[Parcel]:
    rows = parts[ROWS]
    yield REMOVED.at(shard, normalised(rows.filter(is_among(rows, parts[GONE])), spec, roles))
