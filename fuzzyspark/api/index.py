"""`fs.Index`."""

import logging
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from typing import Any, Literal, get_args

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T

from fuzzyspark.api import arguments
from fuzzyspark.api.arguments import Place, Synonyms
from fuzzyspark.api.results import working
from fuzzyspark.columns import Compared, On, parse_on
from fuzzyspark.engine.flow import Parts
from fuzzyspark.engine.intake import Intake, load
from fuzzyspark.engine.rows import output_table
from fuzzyspark.engine.spark.frames import require_frame
from fuzzyspark.engine.spark.scratch import Scratch
from fuzzyspark.errors import ConfigError, DataError, StoreError, suggestion
from fuzzyspark.model.model import Model
from fuzzyspark.pipeline.lookup import run_lookup
from fuzzyspark.pipeline.records import Layout
from fuzzyspark.pipeline.steps import Options
from fuzzyspark.store.entries import live, storable
from fuzzyspark.store.index.building import build
from fuzzyspark.store.index.following import Followed
from fuzzyspark.store.index.reference import Reference
from fuzzyspark.store.index.refreshing import Refresh, refresh
from fuzzyspark.store.index.tokens import current_tokens, row_ids
from fuzzyspark.store.manifest import Manifest, spec_settings
from fuzzyspark.store.publishing import LostRace
from fuzzyspark.store.snapshot import Site, Snapshot
from fuzzyspark.text.records import Spec

log = logging.getLogger("fuzzyspark")
Stale = Literal["refresh", "error", "warn"]


class Index:
    """A reference that is stored on Delta, ready for `fs.lookup`. Get one from `Index.build` or `Index.open`."""

    def __init__(self, snapshot: Snapshot, stale: Stale = "refresh", reference: DataFrame | None = None) -> None:
        self.snapshot, self._stale, self._reference = snapshot, stale, reference

    @staticmethod
    def build(
        reference: DataFrame,
        on: On,
        path: Place,
        *,
        key: str | None = None,
        delimiters: str | None = None,
        synonyms: Synonyms | None = None,
        model: Model | Place | None = None,
        train: DataFrame | None = None,
        follow: bool | str = True,
        overwrite: bool = False,
        scratch: Place | None = None,
        shards: int | None = None,
    ) -> "Index":
        """Store every row and column of `reference` at `path`, in one commit.

        An index that is there already is replaced if it has the same settings, and otherwise only with `overwrite`.
        It keeps `model`, or one fitted on the input rows `train`; without either, each lookup fits its own.
        The index follows the Delta tables that `reference` reads, or the one that `follow` names.
        """
        require_frame(reference, "reference")
        storable(reference, "reference")
        spec, shards = arguments.checked_spec(on, delimiters, synonyms), arguments.checked_shards(shards)
        model = arguments.checked_model(model, "lookup", spec)
        if model and train is not None:
            raise ConfigError("model and train are both given; give a model, or the rows to fit one on")
        manifest = Manifest("index", spec_settings(spec) | {"key": key}, {})
        Reference.of(reference, manifest)  # checks the columns
        site = Site.at(reference.sparkSession, path, "index")
        if (parent := site.open()) and not overwrite:
            parent.manifest.require(manifest.settings, site.path, "replace it with overwrite=True (--overwrite)")
        followed = Followed.of(reference, follow)
        frame = followed.pinned(site.spark) if followed.whole else reference
        if train is not None:
            model = _trained(train, frame, spec, Scratch(site.spark, scratch), shards)
        facts = {"followed": asdict(followed), "follow": follow}
        manifest = replace(manifest, model=model.to_dict() if model else None, facts=facts)
        with working(Scratch(site.spark, scratch)) as kept:
            return Index(
                build(site, parent.manifest if parent else None, manifest, frame, kept, shards), reference=reference
            )

    @staticmethod
    def open(spark: SparkSession, path: Place, *, stale: Stale = "refresh") -> "Index":
        """`stale` says what a lookup does if a Delta table that the index follows has moved on.

        It can "refresh" only an index of one whole table; for any other, that is an error too.
        """
        if stale not in get_args(Stale):
            raise ConfigError(f"stale is {stale!r}; {suggestion(str(stale), get_args(Stale))}")
        return Index(_opened(Site.at(spark, path, "index")), stale)

    def refresh(
        self, reference: DataFrame | None = None, *, scratch: Place | None = None, shards: int | None = None
    ) -> Refresh:
        """Apply the reference's inserts, updates and deletes, in one commit.

        Without `reference`, this reads the Delta table that was indexed or else the frame that this object last got.
        """
        site = self.snapshot.site
        self.snapshot = _opened(site)
        if reference is None and self._followed.whole:
            followed = self._followed.latest(site.spark)
        else:
            reference = self._reference if reference is None else reference
            if reference is None:
                raise ConfigError(f"the index at {site.path} cannot read its reference by itself; give the reference")
            require_frame(reference, "reference")
            storable(reference, "reference")
            followed = Followed.of(reference, self.snapshot.manifest.facts["follow"])
        frame = followed.pinned(site.spark) if followed.whole or reference is None else reference
        with working(Scratch(site.spark, scratch)) as kept:
            self.snapshot, done = refresh(self.snapshot, frame, followed, kept, arguments.checked_shards(shards))
        self._reference = reference
        return done

    @property
    def on(self) -> tuple[Compared, ...]:
        return self.snapshot.manifest.spec.on

    @property
    def key(self) -> str | None:
        return self.snapshot.manifest.settings["key"]

    @property
    def model(self) -> Model | None:
        """The model that lookups use unless they get another. Without one, each fits its own."""
        return self.snapshot.manifest.fitted

    @property
    def tokens(self) -> DataFrame:
        """A row for each `token` of each `column` in the latest commit, with its `frequency` and `row_ids`."""
        return current_tokens(self.snapshot.site.table())

    @property
    def rows(self) -> DataFrame:
        """The reference as the index has it, after a `_row_id`: the key as text or else a hash of the row."""
        spark, manifest = self.snapshot.site.spark, self.snapshot.manifest
        reference = Reference.of(self.empty_reference(), manifest)
        kinds = [T.StringType(), *(field.dataType for field in manifest.struct)]
        schema = T.StructType([T.StructField(f"c{at}", kind) for at, kind in enumerate(kinds)])
        stage = partial(_stored_rows, reference.layout.key, reference.intake.columns)
        rows = self.snapshot.shelf(Scratch(spark)).frame(spark, ("rows", "gone"), stage, schema)
        return rows.toDF("_row_id", *manifest.struct.names)

    def info(self) -> dict[str, Any]:
        """The settings and the size of the index, and whether it is stale, as plain values."""
        manifest, followed = self.snapshot.manifest, self._followed
        return {
            "path": self.snapshot.site.path,
            **{name: getattr(manifest, name) for name in ("format", "run", "rows", "shards", "segments", "changed")},
            "columns": manifest.struct.names,
            **manifest.settings,
            "model": self.model and self.model.describe(),
            "follows": {mark.place: mark.version for mark in followed.marks},
            "stale": self._moved() is not None if followed.marks else None,
        }

    def __repr__(self) -> str:
        return f"<Index of {self.snapshot.manifest.rows:,} rows at {self.snapshot.site.path}>"

    # The rest serves `fs.lookup`.

    def empty_reference(self) -> DataFrame:
        return self.snapshot.site.spark.createDataFrame([], self.snapshot.manifest.struct)

    def catch_up(self, scratch: Place | None) -> None:
        if self._moved() is None:
            return
        site = self.snapshot.site
        self.snapshot = _opened(site)  # somebody else may have refreshed it
        if (moved := self._moved()) is None:
            return
        if self._stale == "warn":
            log.warning("%s", moved)
        elif self._stale == "error" or not self._followed.whole:
            raise StoreError(f"{moved}; refresh it first")
        else:
            log.warning("%s; refreshing it", moved)
            try:
                self.refresh(scratch=scratch)
            except LostRace:
                self.catch_up(scratch)

    def spec_for(self, on: On | None, delimiters: str | None, synonyms: Synonyms | None, key: str | None) -> Spec:
        """The stored settings, with the input's names for the columns. Any other difference is refused."""
        manifest, stored = self.snapshot.manifest, self.snapshot.manifest.spec
        places = {column.reference_column: at for at, column in enumerate(stored.on)}
        columns = stored.on if on is None else parse_on(on)
        columns = tuple(sorted(columns, key=lambda column: places.get(column.reference_column, len(places))))
        given: dict[str, Any] = spec_settings(arguments.checked_spec(columns, delimiters, synonyms)) | {"key": key}
        given["on"], settings = _by_reference(given["on"]), {**manifest.settings}
        settings["on"] = _by_reference(settings["on"])
        left_out = {"delimiters": delimiters, "synonyms": synonyms, "key": key}
        given = {name: value for name, value in given.items() if left_out.get(name, value) is not None}
        replace(manifest, settings=settings).require(given, self.snapshot.site.path, "build another index")
        return replace(stored, on=columns)

    def model_for(self, spec: Spec) -> Model | None:
        """The stored model, under the input's names for the columns."""
        if (model := self.model) is None:
            return None
        names = dict(zip(model.columns, (column.column for column in spec.fuzzy), strict=True))
        scores = {names[name]: weights for name, weights in model.column_scores.items()}
        return replace(model, columns=tuple(names.values()), column_scores=scores)

    @property
    def _followed(self) -> Followed:
        return Followed.from_dict(self.snapshot.manifest.facts["followed"])

    def _moved(self) -> str | None:
        site = self.snapshot.site
        for mark in self._followed.marks:
            try:
                latest = mark.latest(site.spark)
            except DataError as error:
                return f"the index at {site.path} may be out of date ({error})"
            if latest != mark:
                return (
                    f"the index at {site.path} holds version {mark.version} of {mark.place}, which has changed since "
                    f"and is at version {latest.version}"
                )
        return None


def _opened(site: Site) -> Snapshot:
    if (snapshot := site.open()) is None:
        raise StoreError(f"there is no index at {site.path}; check the path, or build one")
    return snapshot


def _trained(train: DataFrame, reference: DataFrame, spec: Spec, scratch: Scratch, shards: int | None) -> Model | None:
    """The model that a lookup of `train` fits."""
    require_frame(train, "train")
    columns = {"left": [c.column for c in spec.on], "right": [c.reference_column for c in spec.on]}
    intakes = {
        "left": Intake(train, "input", columns["left"]),
        "right": Intake(reference, "reference", columns["right"]),
    }
    layouts = {side: Layout(intake.texts_to_match(columns[side]), typical=False) for side, intake in intakes.items()}
    with working(scratch):
        return run_lookup(load(intakes, scratch, shards, exhaustive=False), layouts, Options(spec)).model


def _by_reference(columns: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [column | {"column": column["reference"] or column["column"], "reference": None} for column in columns]


def _stored_rows(key: str | None, columns: list[str], parts: Parts) -> Iterator[pa.Table]:
    rows = live(parts, "rows")
    yield output_table([row_ids(rows, key), *rows.select(columns).columns], [True] * (len(columns) + 1))
