"""`fs.group` with `state=`."""

from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from fuzzyspark.api.arguments import as_keys, small_table
from fuzzyspark.api.results import Replay, Run
from fuzzyspark.api.state_history import events_frame
from fuzzyspark.api.tables import group_roles, side_roles
from fuzzyspark.channels import LEFT
from fuzzyspark.engine.base import Engine
from fuzzyspark.engine.intake import Column, Intake
from fuzzyspark.engine.output import Output
from fuzzyspark.errors import ConfigError, StoreError
from fuzzyspark.pipeline.group_rows import GroupRows
from fuzzyspark.pipeline.join_back import join_back
from fuzzyspark.pipeline.options import Options
from fuzzyspark.progress import log
from fuzzyspark.resolve.decisions import MAX_DECISIONS, Pair
from fuzzyspark.settings import Frame, GroupSettings
from fuzzyspark.store.changes import DELETED, GIVEN, Batch
from fuzzyspark.store.entries import as_side
from fuzzyspark.store.manifest import Manifest, as_json, differences, spec_settings
from fuzzyspark.store.publishing import past_restores
from fuzzyspark.store.row_types import converts, has_no_values, pack_as_stored, row_schema, surely_fits
from fuzzyspark.store.snapshot import Snapshot
from fuzzyspark.store.state import decisions
from fuzzyspark.store.state.answers import state_rows
from fuzzyspark.store.state.run import Grouped, Update
from fuzzyspark.store.table import table_at

STORED_SETTINGS = ("key", "threshold", "exhaustive", "canonical", "one_per")  # beside those of the `Spec`


class GroupState:
    """The state at a path, checked against a call's options and the columns of its rows."""

    def __init__(self, engine: Engine, frame: Frame, options: Options[GroupSettings], purges: bool = False) -> None:
        settings = options.settings
        self.table, given = table_at(engine, settings.state), engine.intake(frame, "input")
        self.parent = parent = Snapshot.latest(self.table, "group state")
        self.name = f"group state at {self.table.path}"
        declared = spec_settings(options.spec) | as_json({name: getattr(settings, name) for name in STORED_SETTINGS})
        manifest = Manifest("group state", declared, facts={"next_group": 1, "fixed_model": False})
        change = parent and self._change_of_settings(declared, options)
        if change:
            log.warning("%s; every group is formed again, and keeps its id where it can", change)
        manifest = replace(past_restores(parent), settings=declared) if parent else manifest
        manifest = self._with_columns(manifest, given, settings)
        if not parent or change:
            manifest = manifest.with_facts(fixed_model=self._fixes_model(options))
        only_upkeep = parent is not None and not change and (purges or parent.outdated)
        options = self._with_stored_model(options, manifest, keep=only_upkeep)

        stored = decisions.stored_decisions(parent)
        decided = decisions.revised(stored, options.decisions, _withdrawn(settings.withdrawn), manifest.run + 1)
        options = replace(options, decisions=decisions.as_decisions(decided))
        self.intake = Intake(None, "input", self.table.columns(manifest, given))
        roles = group_roles(self.intake, options)
        has_given_ids = manifest.facts["next_group"] > 1 or manifest.rows
        seed = self.intake.column(settings.seed_ids) if settings.seed_ids and not has_given_ids else None
        pack_as_stored(given, self.intake, manifest.next_row)

        self.intakes, deleted_key = {GIVEN: given}, None
        if settings.deleted is not None:
            self.intakes[DELETED] = engine.intake(settings.deleted, "table of deleted keys", [settings.key])
            deleted_key = side_roles(self.intakes[DELETED], [], settings.key).key
        named = tuple({key for pair in stored.keys() | decided.keys() for key in pair})
        repair = parent is not None and parent.manifest.format == 1
        batch = Batch("whole" if settings.snapshot else "keys", roles.key, deleted_key, named, repair)
        self.update = Update(
            self.table,
            parent,
            manifest,
            self.intake,
            roles,
            options,
            batch,
            decided,
            decisions_changed=decided != stored,
            regroups=bool(change),
            repacks=parent is not None and manifest.row_schema != parent.manifest.row_schema,
            purges=purges,
            seed=seed,
        )

    @property
    def added_columns(self) -> list[Column]:
        names = ["_group_id"] if self.update.options.settings.changed_since is None else ["_group_id", "_run"]
        return [Column(name, pa.int64()) for name in names]

    def apply(self) -> Grouped:
        settings = self.update.options.settings
        return self.update.apply(self.table.engine.load(self.intakes, settings.shards, all_pairs=settings.exhaustive))

    def work(self, output: Output, lay_out: GroupRows, run: Run) -> Frame:
        """Apply the changes, and return the current table."""
        grouped, options, engine = self.apply(), self.update.options, self.table.engine
        rows, outcome = as_side(grouped.rows, LEFT), grouped.outcome
        run.replay = Replay(rows, {LEFT: self.intake}, {LEFT: self.update.roles}, options, outcome)
        run.group_changes = events_frame(engine, grouped.events)
        own = [*lay_out.own, "group", "run"][: len(lay_out.own) + len(self.added_columns)]
        last = partial(state_rows, replace(lay_out, own=own), options.settings.changed_since)
        result = engine.frame(join_back(rows, outcome.answers, LEFT, lay_out.fetched), last, output)
        result = engine.in_order_of(result, self.intakes[GIVEN], self.update.manifest.settings["key"])
        facts = {name: outcome.counts[name] for name in ("rows", "groups")}
        run.summarise(outcome, options, output, task="group", decisions_applied=len(self.update.decided), **facts)
        return result

    def _change_of_settings(self, declared: dict[str, Any], options: Options[GroupSettings]) -> str | None:
        assert self.parent is not None
        stored = self.parent.manifest
        for difference in differences({"key": declared["key"]}, stored.settings, self.name):
            raise StoreError(f"{difference}; use that, or start a new state with seed_ids= to keep the ids")
        given, kept = (model and as_json(model.to_dict()) for model in (options.model, stored.fitted))
        if given and given != kept:
            return f"model is not the one in the {self.name}"
        return next(differences(declared, stored.settings, self.name), None)

    def _fixes_model(self, options: Options[GroupSettings]) -> bool:
        """A model that was once given stays, for as long as the columns to match on do."""
        if options.model or not self.parent:
            return options.model is not None
        stored = self.parent.manifest
        return stored.facts["fixed_model"] and stored.settings["on"] == spec_settings(options.spec)["on"]

    def _with_stored_model(
        self, options: Options[GroupSettings], manifest: Manifest, keep: bool
    ) -> Options[GroupSettings]:
        """A model holds only for values that are read as they were when it was fitted."""
        if options.model or not manifest.model or not (keep or manifest.facts["fixed_model"]):
            return options
        return replace(options, model=manifest.fitted, spec=options.spec.settled_as(manifest.spec.readings))

    def _with_columns(self, manifest: Manifest, given: Intake, settings: GroupSettings) -> Manifest:
        """Only a whole table can add or drop a column, or change its type."""
        ours, native = row_schema(given), self.table.native_schema(given)
        if self.parent is None:
            return manifest.with_columns(ours, native)
        stored = manifest.row_schema
        for name in dict.fromkeys([settings.key, *ours.names, *stored.names]):
            new, old = (each.field(name).type if name in each.names else None for each in (ours, stored))
            may_change = settings.snapshot and name != settings.key
            if new is not None and old is not None:
                column = given.field(name)
                if has_no_values(column) or (converts(new, old) and (not may_change or surely_fits(column, old))):
                    continue
            if old == pa.null() and new is not None:
                widened = stored.set(stored.get_field_index(name), ours.field(name))
                manifest, stored = manifest.with_columns(widened, None), widened
            elif may_change:
                return manifest.with_columns(ours, native)
            else:
                raise StoreError(
                    f"column {name!r} is {_shown(new)} in the input, but {_shown(old)} in the {self.name}; give the "
                    "same columns and types, or change any but the key in a run with snapshot=True (--snapshot)"
                )
        return manifest


def _shown(kind: pa.DataType | None) -> str:
    return "missing" if kind is None else str(kind)


def _withdrawn(given: Any) -> list[Pair]:
    if given is None:
        return []
    left, right = map(as_keys, small_table(given, "withdrawn decisions", ("left", "right"), MAX_DECISIONS))
    if left.null_count or right.null_count:
        raise ConfigError("a withdrawn decision lacks a key; give left and right in each row")
    return list(zip(left.to_pylist(), right.to_pylist(), strict=True))
