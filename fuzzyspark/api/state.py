"""`fs.group` with `state=`, and `fs.group_changes`."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fuzzyspark.api.arguments import Place
from fuzzyspark.api.results import Output, Run
from fuzzyspark.engine.intake import Intake, load
from fuzzyspark.engine.local_flow import LocalFlow
from fuzzyspark.engine.spark.frames import require_frame
from fuzzyspark.errors import ConfigError, StoreError
from fuzzyspark.pipeline.group_rows import GroupRows
from fuzzyspark.pipeline.outcome import Outcome
from fuzzyspark.pipeline.records import Layout
from fuzzyspark.pipeline.steps import Options
from fuzzyspark.store.entries import Enterer, column_types, storable, stored_schema
from fuzzyspark.store.manifest import Manifest, spec_settings
from fuzzyspark.store.snapshot import Site
from fuzzyspark.store.state.answers import SHOWN, current_rows
from fuzzyspark.store.state.run import Update, events_of

_REMEDY = "start a new state at another path"


class GroupState:
    """The state at a path, checked against a call's settings and rows."""

    def __init__(self, rows: DataFrame, path: Place, options: Options, settings: dict[str, Any]) -> None:
        if not settings["key"]:
            raise ConfigError("state follows rows from run to run by their ids; name the id column with key=")
        if options.check_recall:
            raise ConfigError("check_recall measures a grouping of all the rows at once; run it without state")
        storable(rows, "input")
        self.site = Site.at(rows.sparkSession, path, "group state")
        self.snapshot = self.site.open()
        threshold = "auto" if options.threshold is None else options.threshold
        settings = spec_settings(options.spec) | {"threshold": threshold, "exhaustive": options.exhaustive} | settings
        model = options.model.to_dict() if options.model else None
        facts = {"groups": 0, "next_group": 1, "fixed_model": model is not None}
        manifest = Manifest("group state", settings, stored_schema(rows.schema), facts=facts)
        if self.snapshot:
            manifest = self.snapshot.manifest
            manifest.require(settings, self.site.path, _REMEDY)
            self._require_columns(rows.schema, manifest.struct)
            if model is not None and not manifest.has_model(model):
                raise StoreError(f"model is not the one in the group state at {path}; leave it out, or {_REMEDY}")
            options = replace(options, model=manifest.fitted) if manifest.facts["fixed_model"] else options
        self.manifest, self.options = manifest, options
        self.intake = Intake(_as_stored(rows, manifest.struct), "input")
        self.intake.fields, self.intake.first_row = list(manifest.struct), manifest.next_row

    def update(
        self, run: Run, deleted: DataFrame | None, layout: Layout, last: GroupRows, output: Output, shards: int | None
    ) -> DataFrame:
        """Apply the changes, and return the whole current table."""
        key, intakes = self.manifest.settings["key"], {"left": self.intake}
        if deleted is not None:
            require_frame(deleted, "table of deleted keys")
            intakes["deleted"] = Intake(deleted, "table of deleted keys", [key])
        deleted_key = intakes["deleted"].text(key) if "deleted" in intakes else None
        enterer = Enterer.of(self.intake, self.options.spec, layout)
        update = Update(self.site, self.snapshot, self.manifest, enterer, self.options, last.lent, run.scratch)
        snapshot, counts = update.apply(
            load(intakes, run.scratch, shards, self.options.exhaustive), deleted_key, shards
        )

        rows, groups = snapshot.manifest.rows, snapshot.manifest.facts["groups"]
        counts += Counter(matched=rows - groups)
        outcome = Outcome(LocalFlow(), snapshot.basis.statistics, snapshot.manifest.fitted, counts)
        run.summarise(outcome, self.options, output, task="group", rows=rows, groups=groups, key=key)
        stage = partial(current_rows, replace(last, own=[*last.own, "group"]))
        return run.finish(partial(snapshot.shelf(run.scratch).frame, self.site.spark, SHOWN, stage), output)

    def _require_columns(self, given: T.StructType, stored: T.StructType) -> None:
        ours, theirs = column_types(given), column_types(stored)
        for name in ours | theirs:
            if ours.get(name) != theirs.get(name):
                raise StoreError(
                    f"column {name!r} is {ours.get(name, 'missing')} in the input, but {theirs.get(name, 'missing')} "
                    f"in the group state at {self.site.path}; give the same columns and types, or {_REMEDY}"
                )


def _as_stored(rows: DataFrame, stored: T.StructType) -> DataFrame:
    """In the stored order, with nulls allowed. Columns go by position, as their names may differ only in case."""
    plain = {name: f"c{at}" for at, name in enumerate(rows.columns)}
    columns = [F.col(plain[field.name]).cast(field.dataType) for field in stored]
    return rows.toDF(*plain.values()).select(columns).toDF(*stored.names)


def group_changes(spark: SparkSession, state: Place) -> DataFrame:
    """Every merge and split in a state's history: `run`, `event`, `from_group_id`, `to_group_id` and `rows`.

    In a "merge" the first id has ended, and its rows are now under the second. In a "split" some rows have left it.
    """
    site = Site.at(spark, state, "group state")
    if site.open() is None:
        raise StoreError(f"there is no group state at {site.path}; check the path")
    return events_of(site)
