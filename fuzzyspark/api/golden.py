"""`fs.golden`."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from fuzzyspark.api.results import Plan, Run, run_behind
from fuzzyspark.engine import engine_for
from fuzzyspark.engine.flow import Channel, Parcel, Parts
from fuzzyspark.engine.intake import Column, Intake
from fuzzyspark.engine.output import Output
from fuzzyspark.engine.rows import in_order, send_to_rows
from fuzzyspark.engine.values import is_text, plain_type, row_hashes
from fuzzyspark.errors import ConfigError, DataError
from fuzzyspark.resolve.survivorship import Merged, golden_records
from fuzzyspark.rules import Rule, parse_rule
from fuzzyspark.settings import Frame, GroupSettings, Place

__all__ = ["Rule", "golden"]

SIZE = "_rows"
SUM_DIGITS = 10  # that a sum of decimals gains, as in Spark
ROWS, RECORDS, PROBLEMS = Channel("rows"), Channel("records"), Channel("problems", message=pa.string())


def golden(
    grouped: Frame,
    rules: Mapping[str, str | Rule] | None = None,
    *,
    group: str = "_key_out",
    canonical: str = "_canonical",
    scratch: Place | None = None,
) -> Frame:
    """One row for each group of a `fs.group` result, with the group's size as `_rows`, in a frame of the same kind.

    `rules` gives columns a rule each: "most_frequent", "longest", "sum", "min", "max", `Rule("latest", by=...)` or
    `Rule("priority", by=..., order=[...])`. Other columns keep the canonical row's value, blank or not. The rules skip
    nulls and blank text, and take a placeholder such as "unknown" last. Ties go to the canonical row, then to the
    least value.

    `group` and `canonical` name the group's key and the canonical row's flag. The columns that describe a single
    row's match (`_key_in`, `_score`, `_Similarity_<column>`, the flag) are left out unless they have a rule.

    The call reads the frame once and does its work before it returns. A Spark result is valid until `fs.release`.
    """
    return plan_golden(grouped, rules, group, canonical, scratch).run()


def plan_golden(
    grouped: Frame, rules: Mapping[str, str | Rule] | None, group: str, canonical: str, scratch: Place | None = None
) -> Plan:
    if not isinstance(rules, Mapping | None):
        raise ConfigError(f"rules is a {type(rules).__name__}; use a dict, as in {{'name': 'longest'}}")
    parsed = {name: parse_rule(rule) for name, rule in (rules or {}).items()}
    _require_whole_groups(grouped)
    engine = engine_for(grouped, scratch, role="grouped input")
    intake = engine.intake(grouped, "grouped input", pass_through=True)
    key, flag = intake.sortable(group), intake.text(canonical)
    columns = _merged_columns(intake, parsed, group, canonical)
    fields = [Column(c.name, c.type) if c.rule.rule == "sum" else intake.field(c.name) for c in columns]
    output = Output([], [*fields, Column(SIZE, pa.int64())])

    def work(run: Run) -> Frame:
        rows = engine.load({ROWS: intake})
        by_group = rows.only(ROWS).then(partial(_send_to_groups, key, rows.shards))
        records = by_group.then(partial(_merge, key, flag, columns, rows.shards)).keep()
        rows.drop()
        if problems := records.collect(PROBLEMS):
            raise DataError(min(problems[PROBLEMS]["message"].to_pylist()))
        return engine.frame(records.only(RECORDS), _in_canonical_order, output)

    return Plan(engine, output, work)


def _require_whole_groups(grouped: Frame) -> None:
    run = run_behind(grouped)
    settings = run.replay.options.settings if run and run.replay else None
    if isinstance(settings, GroupSettings) and settings.changed_since:
        raise ConfigError(
            "a result with changed_since lacks the unchanged rows of its groups, so its golden records would be wrong; "
            "leave changed_since out, and merge the records"
        )


def _merged_columns(intake: Intake, rules: Mapping[str, Rule], group: str, canonical: str) -> list[Merged]:
    for name in rules:
        intake.position(name)
    if group in rules:
        raise ConfigError(f"{group!r} is the groups' key; give it no rule")
    if SIZE in [name.lower() for name in intake.names]:
        raise ConfigError(f"the grouped input has a column {SIZE!r}, which golden records add; rename it")
    per_row = ("_key_in", "_score", canonical, group)
    kept = [name for name in intake.names if name in rules or not (name in per_row or name.startswith("_Similarity_"))]
    return [_merged(intake, name, rules.get(name, Rule("canonical"))) for name in (group, *kept)]


def _merged(intake: Intake, name: str, rule: Rule) -> Merged:
    kind = intake.field(name).type
    if rule.rule == "canonical":
        return Merged(name, rule, kind, intake.column(name))
    return Merged(
        name,
        rule,
        _sum_type(name, plain_type(kind)) if rule.rule == "sum" else kind,
        intake.column(name),
        value=intake.sortable(name),
        text=intake.text(name) if rule.rule == "longest" else "",
        by=(intake.sortable if rule.rule == "latest" else intake.text)(rule.by) if rule.by else "",
    )


def _sum_type(name: str, kind: pa.DataType) -> pa.DataType:
    if pa.types.is_integer(kind):
        return pa.int64()
    if pa.types.is_decimal(kind):
        return pa.decimal128(min(kind.precision + SUM_DIGITS, 38), kind.scale)
    if pa.types.is_floating(kind) or is_text(kind) or pa.types.is_null(kind):
        return pa.float64()
    raise ConfigError(f"column {name!r} holds no numbers; give it another rule than 'sum'")


def _send_to_groups(key: str, shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    rows = parts[ROWS]
    return ROWS.scatter(rows, (row_hashes([rows[key]], len(rows)) % np.uint64(shards)).astype(np.int64), shards)


def _merge(key: str, flag: str, columns: Sequence[Merged], shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    """Each record goes to its canonical row's shard. A fault in the data goes to the driver, to be told in one line."""
    try:
        if len(parts[ROWS]):
            yield from send_to_rows(RECORDS, golden_records(parts[ROWS], key, flag, columns), shards)
    except DataError as error:
        yield PROBLEMS.at(0, pa.table({"message": [str(error)]}))


def _in_canonical_order(parts: Parts) -> Iterator[pa.Table]:
    yield in_order(parts[RECORDS])
