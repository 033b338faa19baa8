"""`fs.lookup` with an `Index` as its reference."""

from dataclasses import replace
from typing import Any

from fuzzyspark.api.arguments import checked_spec
from fuzzyspark.api.index_upkeep import stored_reference
from fuzzyspark.api.lookup import lookup_options, lookup_output
from fuzzyspark.api.results import Plan, Replay, Run
from fuzzyspark.api.tables import lookup_roles
from fuzzyspark.channels import LEFT, RIGHT
from fuzzyspark.columns import parse_on
from fuzzyspark.engine.intake import Intake
from fuzzyspark.errors import ConfigError, StoreError
from fuzzyspark.pipeline.join_back import join_back
from fuzzyspark.pipeline.options import Options
from fuzzyspark.progress import log
from fuzzyspark.settings import Frame, LookupSettings
from fuzzyspark.store.index import look_up
from fuzzyspark.store.manifest import declared_spec, differences, spec_settings
from fuzzyspark.store.resident import Resident
from fuzzyspark.store.snapshot import Snapshot
from fuzzyspark.text.records import Spec

_UTC = ("UTC", "Etc/UTC", "GMT", "Z", "+00:00")


def plan_in_index(
    snapshot: Snapshot,
    source: Frame,
    settings: LookupSettings,
    resident: Resident | None = None,
    *,
    summarised: bool = True,
) -> Plan:
    engine, options = snapshot.table.engine, index_options(snapshot, settings)
    left = engine.intake(source, "input", pass_through=True)
    right, stored_roles = stored_reference(snapshot.table, snapshot.manifest)
    _require_comparable(snapshot, left, right, options.spec)
    # The index has its instants as text in UTC, whatever they are compared with.
    roles = lookup_roles(left, Intake(None, "reference", right.fields), options)
    tables = {LEFT: roles[LEFT], RIGHT: replace(stored_roles, pinned=roles[RIGHT].pinned)}
    output, lay_out = lookup_output(left, right, options)
    left.carry_the_rest()

    def work(run: Run) -> Frame:
        if snapshot.outdated:
            log.warning(
                "an older version wrote the index at %s; refresh it to make lookups faster", snapshot.table.path
            )
        loaded = engine.load({LEFT.rows: left}, settings.shards)
        rows, outcome = look_up(snapshot, loaded, right, tables, options, resident)
        run.replay = Replay(rows, {LEFT: left, RIGHT: right}, tables, options, outcome)
        result = engine.frame(join_back(rows, outcome.answers, RIGHT, lay_out.copied), lay_out, output)
        facts = {"rows": rows.count(LEFT.rows), "groups": None, "reference_key": options.settings.reference_key}
        if summarised:
            run.summarise(outcome, options, output, task="lookup", **facts)
        return result

    return Plan(engine, output, work)


def index_options(snapshot: Snapshot, settings: LookupSettings) -> Options[LookupSettings]:
    """With the index's own columns, key and model, and its kinds of value unless another model brings its own."""
    manifest, spec = snapshot.manifest, _spec_for(snapshot, settings)
    own_model = settings.model is None
    names = [column.column for column in spec.fuzzy]
    model = manifest.fitted.renamed(names) if own_model and manifest.fitted else settings.model
    options = lookup_options(replace(settings, reference_key=manifest.settings["key"], model=model), spec)
    readings = zip((spec if own_model else options.known_spec).readings, manifest.spec.readings, strict=True)
    return replace(options, spec=spec.settled_as(given or stored for given, stored in readings))


def _spec_for(snapshot: Snapshot, settings: LookupSettings) -> Spec:
    """The stored settings, with the input's names for the columns. Any other difference is refused."""
    stored, spec = snapshot.manifest.settings, declared_spec(snapshot.manifest.settings)
    left_out = {"delimiters": settings.delimiters, "synonyms": settings.synonyms, "key": settings.reference_key}
    if settings.on is None and all(value is None for value in left_out.values()):
        return spec
    places = {column.reference_column: at for at, column in enumerate(spec.on)}
    columns = spec.on if settings.on is None else parse_on(settings.on)
    columns = tuple(sorted(columns, key=lambda column: places.get(column.reference_column, len(places))))
    given = spec_settings(checked_spec(columns, settings.delimiters, settings.synonyms))
    given |= {"on": _by_reference(replace(spec, on=columns)), "key": settings.reference_key}
    given = {name: value for name, value in given.items() if left_out.get(name, value) is not None}
    for difference in differences(given, stored | {"on": _by_reference(spec)}, f"index at {snapshot.table.path}"):
        raise StoreError(f"{difference}; use that, or build another index")
    return replace(spec, on=columns)


def _by_reference(spec: Spec) -> list[dict[str, Any]]:
    """The columns' settings, without the input's names for them."""
    plain: dict[str, Any] = {"reference": None, "parts": []}
    return [
        settings | plain | {"column": column.reference_column, "reference_parts": list(column.reference_columns)}
        for column, settings in zip(spec.on, spec_settings(spec)["on"], strict=True)
    ]


def _require_comparable(snapshot: Snapshot, left: Intake, right: Intake, spec: Spec) -> None:
    for column in spec.on:
        ours, theirs = column.input_columns[0], column.reference_columns[0]
        if not right.is_instant(theirs) or left.is_instant(ours):
            continue
        if (zone := snapshot.table.clock_zone(right.field(theirs))) not in _UTC:
            raise ConfigError(
                f"column {theirs!r} of the index holds instants, which it cannot read in the time zone {zone}; "
                f"make {ours!r} of the input a timestamp too"
            )
