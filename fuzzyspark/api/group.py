"""`fs.group`."""

import re
from collections.abc import Sequence
from functools import partial

from pyspark.sql import DataFrame
from pyspark.sql import types as T

from fuzzyspark.api import arguments
from fuzzyspark.api.arguments import Place, Synonyms, Threshold
from fuzzyspark.api.results import REHEARSING, Names, Output, Replay, running
from fuzzyspark.api.state import GroupState
from fuzzyspark.columns import On
from fuzzyspark.engine.intake import Intake, load
from fuzzyspark.engine.rows import lend_rows
from fuzzyspark.engine.spark.frames import require_frame
from fuzzyspark.engine.spark.scratch import Scratch
from fuzzyspark.errors import ConfigError
from fuzzyspark.model.model import Model
from fuzzyspark.pipeline.group import run_grouping
from fuzzyspark.pipeline.group_rows import GroupRows
from fuzzyspark.pipeline.records import Layout
from fuzzyspark.pipeline.steps import Options


def group(
    rows: DataFrame,
    on: On | None = None,
    *,
    threshold: Threshold = "auto",
    exhaustive: bool = False,
    key: str | None = None,
    canonical: str | Sequence[str] = "typical",
    one_per: str | None = None,
    delimiters: str | None = None,
    names: Names | None = None,
    model: Model | Place | None = None,
    synonyms: Synonyms | None = None,
    decisions: DataFrame | None = None,
    scratch: Place | None = None,
    shards: int | None = None,
    check_recall: bool = False,
    state: Place | None = None,
    deleted: DataFrame | None = None,
) -> DataFrame:
    """Find the rows that are one thing, and pick a canonical row for each group.

    Every row comes back exactly once. Rows that normalise alike are always together, and blank rows always alone.
    With a numeric `threshold`, every member's `_score` against its canonical row reaches it. `canonical` is "typical",
    "complete" or a list of columns, each optionally followed by " desc"; ties fall by the lowest `key`, then content.

    With `state`, the path of a Delta table, `rows` are the new and changed ones and `deleted` has the keys of those
    that are gone. The call commits these and returns the whole current table, with a lasting `_group_id`.

    The call reads the frame once and runs its Spark jobs before it returns. The result is valid until `fs.release`.
    """
    require_frame(rows, "input")
    arguments.check_kinds(exhaustive=exhaustive, check_recall=check_recall, scratch=scratch)
    arguments.check_kinds(key=key, one_per=one_per, canonical=canonical)
    spec = arguments.checked_spec(on, delimiters, synonyms)
    for column in spec.on:
        if column.reference_column != column.column:
            raise ConfigError(
                f"a grouping has no reference, so {column.column!r} cannot pair with {column.reference!r}; "
                "name one column"
            )
    options = Options(
        spec,
        arguments.checked_threshold(threshold),
        exhaustive=exhaustive,
        model=arguments.checked_model(model, "group", spec),
        decisions=arguments.checked_decisions(decisions, one_table=True),
        check_recall=check_recall,
    )
    if deleted is not None and state is None:
        raise ConfigError("deleted removes rows from stored groups; name those with state=")
    settings = {"key": key, "canonical": canonical, "one_per": one_per}
    stored = None if state is None else GroupState(rows, state, options, settings)
    intake, matched = stored.intake if stored else Intake(rows, "input"), [column.column for column in spec.on]
    layout = Layout(
        intake.texts_to_match(matched),
        ordering=(*_ordering(intake, canonical), *([(intake.sortable(key), "ascending")] if key else [])),
        typical=canonical == "typical",
        key=key and intake.text(key),
        source=one_per and intake.text(one_per),
        apart=one_per is not None,
        pinned=options.decisions.keys(0, 1),
    )
    key_kind = intake.kind(key) if key else T.LongType()
    added: list[tuple[str, T.DataType]] = [("_group_id", T.LongType())] if stored else []
    added += [("_key_in", key_kind), ("_key_out", key_kind), ("_score", T.DoubleType())]
    added += [(f"{name}_clean", intake.kind(name)) for name in matched]
    added += [
        *((f"_Similarity_{column.column}", T.DoubleType()) for column in spec.fuzzy),
        ("_canonical", T.BooleanType()),
    ]
    output = Output(intake.fields, added, names)
    last = GroupRows(
        intake.columns, list(map(intake.column, matched)), key and intake.column(key), len(spec.fuzzy), output.wanted
    )
    if REHEARSING.get():
        return rows.sparkSession.createDataFrame([], output.schema)

    with running(Scratch(rows.sparkSession, scratch)) as run:
        if stored:
            return stored.update(run, deleted, layout, last, output, arguments.checked_shards(shards))
        packed = load({"left": intake}, run.scratch, arguments.checked_shards(shards), exhaustive)
        outcome = run_grouping(packed, layout, options)
        run.replay = Replay(packed, {"left": layout}, options, outcome)
        others = (outcome.answers.only("asks") + packed.only("left")).then(
            partial(lend_rows, "left", last.lent, packed.shards)
        )
        delivered = others + outcome.answers.only("answers") + packed.only("left")
        run.summarise(
            outcome, options, output, task="group", rows=packed.counts["left"], groups=outcome.counts["groups"], key=key
        )
        return run.frame(delivered, last, output, needs=[delivered])


def _ordering(intake: Intake, canonical: str | Sequence[str]) -> list[tuple[str, str]]:
    if canonical == "typical":
        return []
    if canonical == "complete":
        filled = ", ".join(f"cast({column} as string)" for column in intake.columns)
        return [(intake.derive("filled", f"size(filter(array({filled}), value -> trim(value) != ''))"), "descending")]
    ordering = []
    for item in [canonical] if isinstance(canonical, str) else canonical:
        if not isinstance(item, str):
            raise ConfigError("canonical takes 'typical', 'complete' or column names, as in ['updated desc', 'id']")
        directed = None if item in intake.frame.columns else re.fullmatch(r"(?is)(.*?)\s+(asc|desc)", item)
        name, direction = (directed[1], directed[2].lower()) if directed else (item, "asc")
        if canonical is item and name not in intake.frame.columns:
            raise ConfigError(f"canonical is {item!r}; use 'typical', 'complete' or a list of columns")
        ordering.append((intake.sortable(name), f"{direction}ending"))
    return ordering
