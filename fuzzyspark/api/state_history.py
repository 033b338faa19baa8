"""`fs.group_changes` and `fs.group_decisions`."""

from typing import Any

from fuzzyspark.api.results import run_behind
from fuzzyspark.api.stores import engine_and_path
from fuzzyspark.engine.base import Engine, output_of
from fuzzyspark.engine.flow import Flow
from fuzzyspark.errors import ConfigError
from fuzzyspark.settings import Frame, Place
from fuzzyspark.store.schema import EVENTS, schema_of
from fuzzyspark.store.snapshot import Snapshot
from fuzzyspark.store.state import decisions
from fuzzyspark.store.table import table_at


def events_frame(engine: Engine, events: Flow) -> Frame:
    return engine.frame(events, dict.values, output_of(schema_of(EVENTS).empty_table()))


def group_changes(spark: Any = None, state: Place | None = None) -> Frame:
    """Every merge and split in a state's history: `run`, `event`, `from_group_id`, `to_group_id` and `rows`.

    In a "merge" the first id has ended, and its rows are now under the second. In a "split" some rows have left it.

    Call it with `(spark, state)`, or with only the state's path to get a pandas frame. Given the result of `fs.group`
    on a state, it returns the changes of that run alone, which is how to see those of a dry run.
    """
    if (run := run_behind(spark)) is not None:
        if run.group_changes is None:
            raise ConfigError("this result is not that of a run on a state; pass one that is, or the state's path")
        return run.group_changes
    snapshot = _opened(spark, state)
    engine = snapshot.table.engine
    return events_frame(engine, snapshot.table.events(snapshot.version, engine.flow()))


def group_decisions(spark: Any = None, state: Place | None = None) -> Frame:
    """The decisions that a state obeys: `left`, `right`, `decision`, and the `run` that stored each.

    Call it with `(spark, state)`, or with only the state's path to get a pandas frame.
    """
    snapshot = _opened(spark, state)
    listed = decisions.as_table(decisions.stored_decisions(snapshot), 0)
    return snapshot.table.engine.small_frame(listed.drop_columns(["as_of"]))


def _opened(spark: Any, state: Place | None) -> Snapshot:
    new_engine, path = engine_and_path(spark, state)
    return Snapshot.existing(table_at(new_engine(), path), "group state")
