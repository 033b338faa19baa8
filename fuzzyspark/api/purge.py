"""`fs.purge`."""

from typing import Any

from fuzzyspark.api.index_upkeep import compact
from fuzzyspark.api.results import working
from fuzzyspark.api.state import STORED_SETTINGS, GroupState
from fuzzyspark.api.stores import engine_and_path
from fuzzyspark.engine.output import Output
from fuzzyspark.pipeline.options import Options
from fuzzyspark.settings import GroupSettings, Place, WorkSettings
from fuzzyspark.store.manifest import declared_spec
from fuzzyspark.store.snapshot import Snapshot
from fuzzyspark.store.table import table_at


def purge(spark: Any = None, path: Place | None = None, **work: Any) -> None:
    """Remove from the files of an index or a group state every trace of the rows that were deleted or replaced.

    This compacts the store and deletes the files of all its earlier versions, which can then no longer be read or
    restored. No group changes. Call it with `(spark, path)`, or with only the path to work without Spark.
    """
    settings = WorkSettings.of(**work)
    new_engine, path = engine_and_path(spark, path)
    with working(new_engine(settings.scratch, settings.memory)) as engine:
        snapshot = Snapshot.existing(table_at(engine, path), None)
        manifest = snapshot.manifest
        if manifest.kind == "index":
            compact(snapshot)
        else:
            stored = {name: manifest.settings[name] for name in STORED_SETTINGS}
            options = Options(GroupSettings(state=path, **stored, **work), declared_spec(manifest.settings))
            no_rows = engine.empty(Output(snapshot.table.columns(manifest)))
            GroupState(engine, no_rows, options, purges=True).apply()
        snapshot.table.vacuum()
