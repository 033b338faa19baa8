"""`fs.group`: check the arguments, load the table, run `pipeline/group.py`, and lay the answers out."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from fuzzyspark.api.arguments import checked_decisions, checked_model, checked_spec
from fuzzyspark.api.results import Plan, Replay, Run
from fuzzyspark.api.signatures import with_options_of
from fuzzyspark.api.state import GroupState
from fuzzyspark.api.tables import group_roles
from fuzzyspark.channels import LEFT
from fuzzyspark.columns import On
from fuzzyspark.engine import engine_for
from fuzzyspark.engine.composite_keys import with_key
from fuzzyspark.engine.intake import Column, Intake
from fuzzyspark.engine.output import Output
from fuzzyspark.errors import ConfigError
from fuzzyspark.pipeline import group as pipeline
from fuzzyspark.pipeline.group_rows import GroupRows
from fuzzyspark.pipeline.join_back import join_back
from fuzzyspark.pipeline.options import Options
from fuzzyspark.settings import Frame, GroupSettings, key_column


@with_options_of(GroupSettings)
def group(rows: Frame, on: On | None = None, **options: Any) -> Frame:
    """Find the rows that are one thing and pick a canonical row for each group, in a frame of the same kind as `rows`.

    Every row comes back exactly once. Rows that normalise alike are always together, and blank rows always alone.
    With a numeric `threshold`, every member's `_score` against its canonical row reaches it. `canonical` is "typical",
    "complete" or a list of columns, each optionally followed by " desc"; ties fall by the lowest `key`, then content.

    With `state`, the path of a Delta table, `rows` are the new and changed ones and `deleted` has the keys of those
    that are gone. The call commits these and returns the whole current table, with a lasting `_group_id`.

    The call reads the frame once and does its work before it returns. pandas, Polars and Arrow tables keep their row
    order. A Spark result is valid until `fs.release`.
    """
    return plan_group(rows, GroupSettings.of(on=on, **options)).run()


def plan_group(frame: Frame, settings: GroupSettings) -> Plan:
    frame, settings = _with_one_key(frame, settings)
    engine, options = engine_for(frame, settings.scratch, settings.memory), group_options(settings)
    if settings.state is not None:
        state = GroupState(engine, frame, options)
        output, lay_out = group_output(state.intake, options, state.added_columns)
        return Plan(engine, output, partial(state.work, output, lay_out))
    intake = engine.intake(frame, "input", pass_through=True)
    roles = group_roles(intake, options)
    output, lay_out = group_output(intake, options)
    intake.carry_the_rest()

    def work(run: Run) -> Frame:
        rows = engine.load({LEFT.rows: intake}, settings.shards, all_pairs=settings.exhaustive)
        outcome = pipeline.group(rows, roles, options)
        run.replay = Replay(rows, {LEFT: intake}, {LEFT: roles}, options, outcome)
        result = engine.frame(join_back(rows, outcome.answers, LEFT, lay_out.fetched), lay_out, output)
        run.summarise(
            outcome, options, output, task="group", rows=rows.count(LEFT.rows), groups=outcome.counts["groups"]
        )
        return result

    return Plan(engine, output, work)


def _with_one_key(frame: Frame, settings: GroupSettings) -> tuple[Frame, GroupSettings]:
    key, deleted = settings.key, settings.deleted
    deleted = None if deleted is None else with_key(deleted, key, "table of deleted keys")
    return with_key(frame, key, "input"), replace(settings, key=key_column(key), deleted=deleted)


def group_options(settings: GroupSettings) -> Options[GroupSettings]:
    spec = checked_spec(settings.on, settings.delimiters, settings.synonyms)
    for column in spec.on:
        if column.reference_columns != column.input_columns:
            raise ConfigError(
                f"a grouping has no reference, so {column.column!r} cannot pair with {column.reference!r}; "
                "name one column"
            )
    decisions = checked_decisions(settings.decisions, one_table=True)
    return Options(settings, spec, checked_model(settings.model, "group", spec), decisions)


def group_output(
    intake: Intake, options: Options[GroupSettings], first: Sequence[Column] = ()
) -> tuple[Output, GroupRows]:
    """The result's columns, with some that are added `first`, and the last stage, which fills them."""
    key = options.settings.key
    cleaned = list(dict.fromkeys(name for column in options.spec.on for name in column.input_columns))
    keys = intake.field(key) if key else Column("", pa.int64())
    added = [
        *first,
        keys.renamed("_key_in"),
        keys.renamed("_key_out"),
        Column("_score", pa.float64()),
        *(intake.field(name).renamed(f"{name}_clean") for name in cleaned),
        *(Column(f"_Similarity_{column.column}", pa.float64()) for column in options.spec.fuzzy),
        Column("_canonical", pa.bool_()),
    ]
    output = Output(intake.fields, added, options.settings.names)
    return output, GroupRows(
        intake.columns, list(map(intake.column, cleaned)), key and intake.column(key), output.wanted
    )
