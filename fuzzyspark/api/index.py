"""`fs.Index`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from threading import Lock
from typing import Any, NamedTuple, get_args

import pyarrow as pa

from fuzzyspark.api.arguments import checked_spec
from fuzzyspark.api.index_freshness import Stale, caught_up, log_times, needs_refresh, why_stale
from fuzzyspark.api.index_lookup import plan_in_index
from fuzzyspark.api.index_upkeep import Refresh, build, declared_key, refresh, stored_reference
from fuzzyspark.api.lookup import StoredReference, lookup_options, plan_lookup, with_one_key
from fuzzyspark.api.results import Plan, Run, release, summary, working
from fuzzyspark.api.stores import NewEngine, engine_and_path
from fuzzyspark.columns import Compared, On
from fuzzyspark.engine import engine_for
from fuzzyspark.engine.base import output_of
from fuzzyspark.engine.flow import Flow, Parts
from fuzzyspark.engine.intake import Column, Intake
from fuzzyspark.engine.local.engine import LocalEngine
from fuzzyspark.engine.output import Output
from fuzzyspark.engine.rows import in_order, output_table
from fuzzyspark.errors import ConfigError, DataError, StoreError, suggestion
from fuzzyspark.model.model import Model
from fuzzyspark.roles import Roles
from fuzzyspark.settings import Frame, Key, LookupSettings, Place, WorkSettings, flag, key_column, refuse
from fuzzyspark.store.following import checked_follow, followed_by
from fuzzyspark.store.manifest import Manifest, as_json, differences, spec_settings
from fuzzyspark.store.resident import Resident, resident
from fuzzyspark.store.schema import ROWS, TOKENS, schema_of
from fuzzyspark.store.snapshot import Snapshot
from fuzzyspark.store.table import table_at
from fuzzyspark.store.tokens import current_tokens, row_ids, shown_tokens


class Index(StoredReference):
    """A reference that is stored on Delta, ready for `fs.lookup`. Get one from `Index.build` or `Index.open`.

    Either engine reads and writes any index: a call runs on the engine of the frame that it is given.
    """

    def __init__(self, snapshot: Snapshot, new_engine: NewEngine, stale: Stale = "refresh") -> None:
        self.snapshot, self._new_engine, self._stale = snapshot, new_engine, stale
        self._reference: Frame | None = None
        self._loaded: _Loaded | None = None
        self._loading = Lock()

    @staticmethod
    def build(
        reference: Frame,
        on: On,
        path: Place,
        *,
        key: Key = None,
        delimiters: str | None = None,
        synonyms: Any = None,
        model: Model | Place | None = None,
        train: Frame | None = None,
        follow: bool | Place = True,
        overwrite: bool = False,
        **work: Any,
    ) -> "Index":
        """Store every row and column of `reference` at `path`, in one commit.

        An index that is there already is replaced if it has the same settings, and otherwise only with `overwrite`.
        It keeps `model`, or one fitted on the input rows `train`; without either, each lookup fits its own.
        The index follows the Delta tables that a Spark `reference` reads, or the one that `follow` names.
        `scratch`, `shards` and `memory` are as for a lookup.
        """
        flag("overwrite", overwrite)
        WorkSettings.of(**work)
        if model is not None and train is not None:
            raise ConfigError("model and train are both given; give a model, or the rows to fit one on")
        settings = LookupSettings(on=on, key=key, delimiters=delimiters, synonyms=synonyms, model=model, **work)
        new_engine = partial(engine_for, reference, role="reference")
        table = table_at(new_engine(settings.scratch, settings.memory), path)
        options = lookup_options(settings, checked_spec(on, delimiters, synonyms))
        facts = {"follow": checked_follow(follow), "key": as_json(key)}
        manifest = Manifest("index", spec_settings(options.spec) | {"key": key_column(key)}, facts=facts)
        if (parent := Snapshot.latest(table, "index")) and not overwrite:
            for difference in differences(manifest.settings, parent.manifest.settings, f"index at {table.path}"):
                raise StoreError(f"{difference}; use that, or replace it with overwrite=True (--overwrite)")
        model = options.model
        if train is not None:
            result = plan_lookup(train, reference, replace(settings, key=None, copy=[])).run()
            model = summary(result).model
            release(result)
        manifest = replace(manifest, model=model.to_dict() if model else None)
        with working(table.engine):
            index = Index(build(table, parent, manifest, reference, settings.shards, overwrite), new_engine)
        index._reference = reference
        return index

    @staticmethod
    def open(spark: Any = None, path: Place | None = None, *, stale: Stale = "refresh") -> "Index":
        """Call it with `(spark, path)`, or with only the path to work without Spark.

        `stale` says what a lookup does if a Delta table that the index follows has moved on. It can "refresh" only an
        index of one whole table; for any other, that is an error too.
        """
        if not isinstance(stale, str) or stale not in get_args(Stale):
            raise ConfigError(f"stale is {stale!r}; {suggestion(str(stale), get_args(Stale))}")
        new_engine, path = engine_and_path(spark, path)
        return Index(Snapshot.existing(table_at(new_engine(), path), "index"), new_engine, stale)

    def refresh(self, reference: Frame | None = None, *, allow_empty: bool = False, **work: Any) -> Refresh:
        """Apply the reference's inserts, updates and deletes, in one commit.

        Without `reference`, this reads the Delta table that was indexed or else the frame that this object last got.
        A reference with no rows is refused unless `allow_empty`. `scratch`, `shards` and `memory` are as for a lookup.
        """
        flag("allow_empty", allow_empty)
        settings = WorkSettings.of(**work)
        new_engine = self._new_engine if reference is None else partial(engine_for, reference, role="reference")
        snapshot = self._latest(new_engine, settings)
        if (
            reference is None
            and not followed_by(snapshot.manifest).whole
            and (reference := self._reference) is not None
        ):
            return self.refresh(reference, allow_empty=allow_empty, **work)
        with working(snapshot.table.engine):
            self.snapshot, done = refresh(snapshot, reference, settings.shards, allow_empty)
        self._reference = reference
        return done

    def match(self, record: Mapping[str, Any], **options: Any) -> list[dict[str, Any]]:
        """One record's matches, the best first, as the rows that `fs.lookup` would give it. Empty if it has none.

        It takes a lookup's options, and never uses Spark. The first call reads the index into memory, and so does the
        first after each commit. Any number of threads may call it.
        """
        if not isinstance(record, Mapping) or not all(isinstance(name, str) for name in record):
            refuse("the record", record, "map column names to values, as in {'name': 'Ann Lee'}")
        try:
            row = pa.Table.from_pylist([record])
        except (pa.ArrowException, OverflowError) as error:
            raise DataError(f"the record has a value that Arrow cannot hold ({error}); give it as text") from None
        loaded = self._in_memory()
        plan = plan_in_index(
            loaded.snapshot, *with_one_key(row, LookupSettings.of(**options)), loaded.resident, summarised=False
        )
        run = Run(plan.engine)
        found = plan.work(run)
        return found.to_pylist() if run.replay and run.replay.outcome.counts["matched"] else []

    @property
    def on(self) -> tuple[Compared, ...]:
        return self.snapshot.manifest.spec.on

    @property
    def key(self) -> Key:
        return declared_key(self.snapshot.manifest)

    @property
    def model(self) -> Model | None:
        """The model that lookups use unless they get another. Without one, each fits its own."""
        return self.snapshot.manifest.fitted

    @property
    def tokens(self) -> Frame:
        """A row for each `token` of each `column` in the latest commit, with its `frequency` and `row_ids`."""
        rows, _, roles = self._rows()
        columns = output_of(schema_of(TOKENS).empty_table().drop_columns(["removed_ids"]))
        return self.snapshot.table.engine.frame(
            current_tokens(self.snapshot.manifest.spec, roles, rows), shown_tokens, columns
        )

    @property
    def rows(self) -> Frame:
        """The reference as the index has it, after a `_row_id`: the key as text or else a hash of the row."""
        rows, stored, roles = self._rows()
        output = Output([Column("_row_id", pa.string()), *stored.fields])
        return self.snapshot.table.engine.frame(rows, partial(_shown_rows, roles.key, stored.columns), output)

    def info(self) -> dict[str, Any]:
        """The settings and the size of the index, and whether it is stale, as plain values.

        Where it cannot be told whether the index is stale, or which version of a table it holds, that is None.
        """
        snapshot = self._latest(self._new_engine)
        manifest, marks = snapshot.manifest, followed_by(snapshot.manifest).marks
        certain = marks and all(mark.behind is not None for mark in marks)
        return {
            "path": snapshot.table.path,
            **{name: getattr(manifest, name) for name in ("format", "run", "rows", "shards", "segments", "changed")},
            "columns": manifest.row_schema.names,
            **manifest.settings,
            "key": declared_key(manifest),
            "kinds": {column.reference_column: str(column.read_as) for column in manifest.spec.fuzzy},
            "model": self.model and self.model.describe(),
            "follows": {mark.place: mark.held for mark in marks},
            "stale": True if why_stale(snapshot) else False if certain else None,
        }

    def __repr__(self) -> str:
        return f"<Index of {self.snapshot.manifest.rows:,} rows at {self.snapshot.table.path}>"

    def plan_lookup(self, source: Frame, settings: LookupSettings) -> Plan:
        """Serves `fs.lookup`, which answers from the latest commit."""
        snapshot = self._latest(partial(engine_for, source), settings)
        plan = plan_in_index(snapshot, source, settings)
        if not needs_refresh(snapshot, self._stale):
            return plan

        def refreshed_first(run: Run) -> Frame:
            self.snapshot = caught_up(snapshot)
            return plan_in_index(self.snapshot, source, settings).work(run)

        return replace(plan, work=refreshed_first)

    def _in_memory(self) -> "_Loaded":
        with self._loading:
            if self._loaded is None or self._loaded.log_times != log_times(self._loaded.snapshot):
                times, snapshot = log_times(self.snapshot), self._latest(LocalEngine)
                if needs_refresh(snapshot, self._stale):
                    self.snapshot = snapshot = caught_up(snapshot)
                if self._loaded and self._loaded.snapshot.manifest.writers == snapshot.manifest.writers:
                    self._loaded = _Loaded(times, snapshot, self._loaded.resident)
                else:
                    _, roles = stored_reference(snapshot.table, snapshot.manifest)
                    self._loaded = _Loaded(times, snapshot, resident(snapshot, roles))
            return self._loaded

    def _latest(self, new_engine: NewEngine, work: WorkSettings | None = None) -> Snapshot:
        engine = new_engine(work.scratch, work.memory) if work else new_engine()
        self.snapshot = Snapshot.existing(table_at(engine, self.snapshot.table.absolute_path), "index")
        return self.snapshot

    def _rows(self) -> tuple[Flow, Intake, Roles]:
        snapshot = self._latest(self._new_engine)
        stored, roles = stored_reference(snapshot.table, snapshot.manifest)
        return snapshot.live_rows(snapshot.table.engine.flow(shards=snapshot.manifest.shards), stored), stored, roles


class _Loaded(NamedTuple):
    log_times: list[int | None]  # from before it was opened
    snapshot: Snapshot
    resident: Resident | None


def _shown_rows(key: str | None, columns: list[str], parts: Parts) -> Iterator[pa.Table]:
    rows = in_order(parts[ROWS])
    yield output_table([row_ids(rows, key), *rows.select(columns).columns], [True] * (len(columns) + 1), rows["row"])
