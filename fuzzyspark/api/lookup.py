"""`fs.lookup`: check the arguments, load both tables, run `pipeline/lookup.py`, and lay the answers out."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from fuzzyspark.api.arguments import checked_decisions, checked_model, checked_spec
from fuzzyspark.api.results import Plan, Replay, Run
from fuzzyspark.api.signatures import with_options_of
from fuzzyspark.api.tables import lookup_roles
from fuzzyspark.channels import LEFT, RIGHT
from fuzzyspark.columns import On
from fuzzyspark.engine import engine_for
from fuzzyspark.engine.composite_keys import with_key
from fuzzyspark.engine.intake import Column, Intake
from fuzzyspark.engine.output import Output
from fuzzyspark.errors import ConfigError
from fuzzyspark.pipeline import lookup as pipeline
from fuzzyspark.pipeline.join_back import join_back
from fuzzyspark.pipeline.lookup_rows import LookupRows
from fuzzyspark.pipeline.options import Options
from fuzzyspark.settings import Frame, LookupSettings, key_column
from fuzzyspark.text.records import Spec


class StoredReference(ABC):
    """A reference that plans its own lookups: `fs.Index`."""

    @abstractmethod
    def plan_lookup(self, source: Frame, settings: LookupSettings) -> Plan: ...


@with_options_of(LookupSettings)
def lookup(source: Frame, reference: Frame, on: On | None = None, **options: Any) -> Frame:
    """Find each row's best matches in `reference`, and return them in a frame of the same kind as `source`.

    Every input row comes back: once for each match, up to `max_matches`, or once with null reference columns, scores
    of 0 and a null `_Rank` if it has none. Blanks and placeholders match nothing. Scores run from 0 to 1. A numeric
    `threshold` cuts and ranks on `_Similarity`; "auto" does both on the probability of a match. Of reference rows that
    normalise alike, one equal as typed comes first, then the lowest `reference_key`; other ties fall by content.

    An `Index` as the reference brings its own `on`, `delimiters`, `synonyms`, `reference_key` and any `model`.

    The call reads each frame once and does its work before it returns. pandas, Polars and Arrow tables keep their row
    order. A Spark result is valid until `fs.release`.
    """
    return plan_lookup(source, reference, LookupSettings.of(on=on, **options)).run()


def with_one_key(source: Frame, settings: LookupSettings) -> tuple[Frame, LookupSettings]:
    """The input with the one column that holds its key, and settings that name one for each table."""
    named = replace(settings, key=key_column(settings.key), reference_key=key_column(settings.reference_key))
    return with_key(source, settings.key, "input"), named


def plan_lookup(source: Frame, reference: Frame, settings: LookupSettings) -> Plan:
    reference_key = settings.reference_key
    source, settings = with_one_key(source, settings)
    if isinstance(reference, StoredReference):
        return reference.plan_lookup(source, settings)
    reference = with_key(reference, reference_key, "reference")
    engine = engine_for(source, settings.scratch, settings.memory)
    options = lookup_options(settings, checked_spec(settings.on, settings.delimiters, settings.synonyms))
    left = engine.intake(source, "input", pass_through=True)
    right = engine.intake(reference, "reference", _needed(settings, options.spec), pass_through=True)
    intakes, tables = {LEFT: left, RIGHT: right}, lookup_roles(left, right, options)
    right.carry_the_rest()  # before its columns are asked for, to be copied
    output, lay_out = lookup_output(left, right, options)
    left.carry_the_rest()

    def work(run: Run) -> Frame:
        rows = engine.load({LEFT.rows: left, RIGHT.rows: right}, settings.shards, all_pairs=settings.exhaustive)
        outcome = pipeline.lookup(rows, tables, options)
        run.replay = Replay(rows, intakes, tables, options, outcome)
        result = engine.frame(join_back(rows, outcome.answers, RIGHT, lay_out.copied), lay_out, output)
        facts = {"rows": rows.count(LEFT.rows), "groups": None, "reference_key": settings.reference_key}
        run.summarise(outcome, options, output, task="lookup", **facts)
        return result

    return Plan(engine, output, work)


def lookup_options(settings: LookupSettings, spec: Spec) -> Options[LookupSettings]:
    if settings.decisions is not None and not (settings.key and settings.reference_key):
        raise ConfigError("decisions name rows by their keys; pass key= and reference_key= (--key, --reference-key)")
    decisions = checked_decisions(settings.decisions, one_table=False, one_to_one=settings.one_to_one)
    return Options(settings, spec, checked_model(settings.model, "lookup", spec), decisions)


def lookup_output(left: Intake, right: Intake, options: Options[LookupSettings]) -> tuple[Output, LookupRows]:
    """The result's columns, and the last stage, which fills them."""
    settings, copy = options.settings, options.settings.copy
    copied = list(dict.fromkeys(right.names)) if copy is None else _listed(copy)
    scores = ["_Similarity", "_Confidence", *(f"_Similarity_{column.column}" for column in options.spec.fuzzy)]
    added = [
        *(right.field(name).renamed(settings.prefix + name) for name in copied),
        *(Column(name, pa.float64()) for name in scores),
        Column("_Rank", pa.int32()),
        Column("_Match", pa.string()),
    ]
    renamed = {settings.prefix + name: new for name, new in copy.items()} if isinstance(copy, Mapping) else {}
    output = Output(left.fields, added, {**renamed, **(settings.names or {})})
    return output, LookupRows(left.columns, list(map(right.column, copied)), settings.solid, output.wanted)


def _needed(settings: LookupSettings, spec: Spec) -> list[str] | None:
    """The reference's columns that are read, or None for all."""
    if settings.copy is None:
        return None
    matched = [name for column in spec.on for name in column.reference_columns]
    return [*matched, *_listed(settings.copy), *filter(None, [settings.reference_key])]


def _listed(copy: Sequence[str] | Mapping[str, str]) -> list[str]:
    return list(dict.fromkeys([copy] if isinstance(copy, str) else copy))
