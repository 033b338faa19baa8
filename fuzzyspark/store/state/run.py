"""A run on a group state, from top to bottom."""

from collections import Counter
from dataclasses import dataclass, replace

from fuzzyspark.blocking.search import Search
from fuzzyspark.channels import LEFT
from fuzzyspark.engine.flow import Flow
from fuzzyspark.engine.intake import Intake
from fuzzyspark.engine.packing import Size
from fuzzyspark.errors import DataError
from fuzzyspark.pipeline.group import group_records, group_search
from fuzzyspark.pipeline.options import Options
from fuzzyspark.pipeline.outcome import Outcome, Trace
from fuzzyspark.pipeline.records import tokenise
from fuzzyspark.progress import log
from fuzzyspark.resolve.clustering import Clusterer
from fuzzyspark.resolve.decisions import Rules
from fuzzyspark.roles import Roles
from fuzzyspark.settings import GroupSettings
from fuzzyspark.store.changes import FRESH, TOUCHED, Batch, find_changes
from fuzzyspark.store.entries import as_side, current_rows, enter, fresh_rows, settled
from fuzzyspark.store.manifest import Manifest
from fuzzyspark.store.publishing import append, rewrite
from fuzzyspark.store.row_types import no_rows
from fuzzyspark.store.schema import ANSWERS, DECISIONS, EVENTS, GONE, ROWS, schema_of
from fuzzyspark.store.snapshot import Snapshot
from fuzzyspark.store.state import decisions
from fuzzyspark.store.state.answers import current_answers, of_run
from fuzzyspark.store.state.identity import HERITAGE, NAMED, with_ids
from fuzzyspark.store.state.seeds import first_free_id
from fuzzyspark.store.state.touching import chosen_rows, members, neighbours
from fuzzyspark.store.table import StoreTable


@dataclass(frozen=True)
class Grouped:
    """A state as it is after a run."""

    rows: Flow  # kept: all its ROWS
    outcome: Outcome  # with all their answers
    events: Flow  # kept: this run's EVENTS


@dataclass(frozen=True)
class Update:
    table: StoreTable
    parent: Snapshot | None
    manifest: Manifest  # with the settings, the columns and the facts to be stored
    intake: Intake  # of the stored rows
    roles: Roles
    options: Options[GroupSettings]  # with all the decisions, and with a model only if none is to be fitted
    batch: Batch
    decided: decisions.Listed
    decisions_changed: bool = False
    regroups: bool = False  # whether the settings have changed, so that every group is formed again
    repacks: bool = False  # whether the columns have
    purges: bool = False
    seed: str | None = None  # the packed column with the ids that a new state starts from

    def apply(self, given: Flow) -> Grouped:
        """From the GIVEN rows and the DELETED keys to the state after them, which is committed unless in a dry run."""
        parent, settings = self.parent, self.options.settings

        # Tell which rows are new, and which stored ones are gone.
        given, stored = self._with_stored(given)
        changes = find_changes(given, stored, self.batch)
        self._refuse_mass_deletion(changes)
        fresh = fresh_rows(given, changes, no_rows(self.intake))
        rows = current_rows(stored, fresh, changes)
        changed = max(changes.count(FRESH), changes.count(GONE))

        # Go on with the stored statistics and model or, to compact the state, work them out again from all the rows.
        # A new model forms every group again, or the groups would be a patchwork of the verdicts of all earlier ones.
        search = self._stored_search(given, changed)
        from_scratch = self.regroups or not self.manifest.rows or (search is None and self.options.fits_model)
        if search:
            compacts, options, whole = False, replace(self.options, spec=search.spec), None
            options = replace(options, model=options.model or self.manifest.fitted)
        else:
            compacts, options = True, replace(self.options, spec=settled(rows, self.options.known_spec, self.roles))
            records = tokenise(as_side(rows, LEFT), options.spec, {LEFT: self.roles})
            search = group_search(records, options)
            whole = group_records(records, search, self.roles, options) if from_scratch else None
            options = replace(options, model=whole.model if whole else options.model)
        clusterer = Clusterer(search, self.roles, options.threshold, options.model, Rules())

        # Group the fresh rows together with the stored groups that they, a loss or a decision touch.
        counts, named = Counter[str](), given.of([EVENTS.at(0, schema_of(EVENTS).empty_table())])
        next_group = first_free_id(rows, self.seed) if self.seed else self.manifest.facts["next_group"]
        if regrouped := changed or self.decisions_changed or self.regroups or not parent or whole:
            touched = changes.only(TOUCHED)
            if changes.count(FRESH) and not from_scratch:
                touched += neighbours(fresh, stored, None if compacts else parent, clusterer, settings.exhaustive)
            picked = None if from_scratch else members(touched, stored)
            assert self.roles.key is not None
            chosen = chosen_rows(rows, stored, changes, picked, self.roles.key, self.seed)
            if whole is None:
                chosen = self._in_fewer_shards(chosen)
                few = tokenise(chosen, search.spec, {LEFT: self.roles})
                whole = group_records(few, replace(search, shards=few.shards), self.roles, options)
            inherited = whole.answers.only(ANSWERS) + chosen.only(HERITAGE)
            named = with_ids(inherited, self.manifest.run + 1, next_group, rows.shards)
            counts = whole.counts + named.counts
        answers = current_answers(named.only(NAMED) if self.regroups else named + stored + changes.only(GONE))

        manifest = replace(self.manifest, model=options.model.to_dict() if options.model else None)
        manifest = manifest.with_facts(next_group=next_group + counts["issued"], groups=answers.counts["groups"])
        if settings.dry_run:
            merges, splits = (f"{counts[kind]:,}" for kind in ("merges", "splits"))
            log.warning("this dry run stored nothing; a real one would log %s merges and %s splits", merges, splits)
        elif compacts:
            decided = self._about_present_rows(records) if self.purges else self.decided
            self._rewrite(manifest, rows, answers.only(ANSWERS) + named.only(EVENTS), search, decided)
        elif regrouped:
            self._append(manifest, fresh, of_run(answers, manifest.run + 1) + named.only(EVENTS), search, changes)

        counts["rows"], counts["groups"] = answers.counts["rows"], answers.counts["groups"]
        counts["matched"] = counts["rows"] - counts["groups"]
        trace = Trace(rows.of([]), rows.of([]), clusterer, settings.exhaustive, whole=False)
        return Grouped(rows, Outcome(answers, search.statistics, options.model, counts, trace), named.only(EVENTS))

    def _with_stored(self, given: Flow) -> tuple[Flow, Flow]:
        if self.parent is None:
            return given, given.of([ROWS.at(0, no_rows(self.intake))])
        settings = self.options.settings
        given = self.parent.beside(given, settings.shards, all_pairs=settings.exhaustive)
        return given, self.parent.live_rows(given, self.intake, repack=self.repacks or self.regroups).keep()

    def _in_fewer_shards(self, chosen: Flow) -> Flow:
        """Each shard has a cost of its own. A divisor of their number keeps together what was together."""
        settings = self.options.settings
        if settings.shards or settings.exhaustive:
            return chosen
        _, wanted = self.table.placed(chosen.only(HERITAGE), Size.of(chosen), None, 0)
        fewer = next((shards for shards in range(wanted, chosen.shards) if chosen.shards % shards == 0), None)
        return chosen.over(fewer) if fewer else chosen

    def _refuse_mass_deletion(self, changes: Flow) -> None:
        settings, deleted, rows = self.options.settings, changes.counts["deleted"], self.manifest.rows
        if settings.snapshot and deleted > settings.max_deleted * rows:
            raise DataError(
                f"the snapshot lacks {deleted:,} of the state's {rows:,} rows, which would be deleted; check the "
                "input, or allow that with max_deleted=1 (--max-deleted 1)"
            )

    def _stored_search(self, given: Flow, changed: int) -> Search | None:
        """None if the state is to be compacted."""
        parent, forced = self.parent, self.regroups or self.repacks or self.purges
        if parent is None or parent.outdated or forced:
            return None
        if (changed or self.decisions_changed) and parent.manifest.is_due(changed):
            return None
        search = group_search(given, replace(self.options, spec=parent.manifest.spec), parent.statistics)
        return search if parent.has_keys_for(search) else None

    def _about_present_rows(self, records: Flow) -> decisions.Listed:
        """A key may itself be personal data, such as an e-mail address."""
        return decisions.about(
            self.decided, {self.roles.pinned[pin] for pin in records.table(LEFT.pins)["pin"].to_pylist()}
        )

    def _rewrite(
        self, manifest: Manifest, rows: Flow, sections: Flow, search: Search, decided: decisions.Listed
    ) -> None:
        run = manifest.run + 1
        sections += rows.only(ROWS) + rows.of([DECISIONS.at(0, decisions.as_table(decided, run))])
        if self.parent:
            sections += self.table.events(self.parent.version, rows)
        manifest = manifest.with_facts(decisions_of=run if decided else None)
        rewrite(self.table, self.parent, manifest, sections, enter(rows, search, self.roles), search)

    def _append(self, manifest: Manifest, fresh: Flow, sections: Flow, search: Search, changes: Flow) -> None:
        assert self.parent is not None
        sections += fresh.only(ROWS) + changes.only(GONE)
        if self.decisions_changed:
            run = manifest.run + 1
            sections += fresh.of([DECISIONS.at(0, decisions.as_table(self.decided, run))])
            manifest = manifest.with_facts(decisions_of=run)
        append(self.parent, manifest, sections, enter(fresh, search, self.roles), changes.count(GONE))
