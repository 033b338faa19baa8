"""A Spark frame bound for a Delta table at a path."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from operator import or_
from pathlib import Path
from uuid import uuid4

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, DataFrameWriter
from pyspark.sql import functions as F

from fuzzyspark.engine.spark.frames import quote, quoted
from fuzzyspark.io.checks import exists_error
from fuzzyspark.io.merging import DeltaMerge, check_keys, key_columns, needs_column_mapping
from fuzzyspark.io.outputs import Commit
from fuzzyspark.io.paths import spark_path
from fuzzyspark.io.spark.failures import condition_of
from fuzzyspark.io.spark.file_output import SparkOutput
from fuzzyspark.io.spark.places import require_shared
from fuzzyspark.io.spark.values import JSON_OPTIONS, with_plain_strings, without_voids

_NO_TABLE = ("PATH_NOT_FOUND", "DELTA_MISSING_DELTA_TABLE", "DELTA_TABLE_NOT_FOUND", "DELTA_PATH_DOES_NOT_EXIST")
_EXACT_JSON = "map({})".format(", ".join(f'"{name}", "{value}"' for name, value in JSON_OPTIONS.items()))


class DeltaOutput(SparkOutput):
    exists = False

    @property
    def name(self) -> str:
        return f"delta.{quote(spark_path(self.destination))}"

    def check(self, *, rehearse: bool) -> None:
        place = self.destination.local
        existing = self._existing() if self.is_in_place else None
        self.exists = existing is not None
        if existing is not None and self.destination.mode == "error":
            raise exists_error(self.destination)
        if existing is not None and self.destination.mode != "overwrite":
            self._fit(existing, fill=False)
        if place and self.exists:
            require_shared(self.spark, place)
        elif place and rehearse:
            self._rehearse(place)

    def _existing(self) -> DataFrame | None:
        try:
            table = self.spark.read.format("delta").load(spark_path(self.destination))
            return table if table.columns else None
        except AnalysisException as error:
            if condition_of(error) in _NO_TABLE:
                return None
            raise

    def build_folder(self, draft: Path) -> None:
        self._check_keys()
        super().build_folder(draft)

    @contextmanager
    def staged(self) -> Iterator[Commit]:
        self._check_keys()
        if self.destination.mode == "merge":
            yield self._merge if self.exists else lambda: self._save("error")
        else:
            yield lambda: self._save(self.destination.mode)

    def _save(self, mode: str) -> None:
        self.writer(self.frame).mode(mode).save(spark_path(self.destination))

    def writer(self, frame: DataFrame, provider: str | None = "delta") -> DataFrameWriter:
        writer = with_plain_strings(without_voids(frame)).write
        writer = writer.format(provider) if provider else writer
        # A table without a format may be Delta too, as on Databricks. Other formats ignore these options.
        if needs_column_mapping(frame.columns) and not (self.exists and self.destination.mode == "append"):
            writer = writer.option("delta.columnMapping.mode", "name")
        return writer.option("overwriteSchema", True) if self.destination.mode == "overwrite" else writer

    def _check_keys(self) -> None:
        if keys := [quoted(name) for name in key_columns(self.frame.columns, self.destination)]:
            has_null = reduce(or_, (key.isNull() for key in keys))
            counts = self.frame.agg(F.count("*"), F.count_distinct(*keys), F.count(F.when(has_null, 1)))
            rows, distinct, nulls = counts.collect()[0]
            check_keys(self.destination, rows=rows, distinct=distinct, nulls=nulls)

    def _merge(self) -> None:
        merge, view = DeltaMerge(self.frame.columns, self.destination), f"fuzzyspark_merge_{uuid4().hex}"

        def comparable(name: str, value: str) -> str:  # Spark cannot compare maps
            holds_map = "map<" in self.frame.schema[name].dataType.simpleString()
            return f"to_json({value}, {_EXACT_JSON})" if holds_map else value

        clauses = [f"MERGE INTO {self.name} t USING {view} s ON {merge.same_row}"]
        if merge.updates:
            changes = ", ".join(f"t.{name} = {value}" for name, value in merge.updates.items())
            clauses += [f"WHEN MATCHED AND ({merge.changed(comparable)}) THEN UPDATE SET {changes}"]
        names = ", ".join(f"t.{name}" for name in merge.inserts)
        clauses += [f"WHEN NOT MATCHED THEN INSERT ({names}) VALUES ({', '.join(merge.inserts.values())})"]
        if self.destination.missing == "delete":
            clauses += ["WHEN NOT MATCHED BY SOURCE THEN DELETE"]
        elif self.destination.missing == "flag":
            clauses += [f"WHEN NOT MATCHED BY SOURCE AND ({merge.unflagged}) THEN UPDATE SET t.{merge.flag} = true"]
        self.frame.createTempView(view)
        try:
            self.spark.sql("\n".join(clauses)).collect()
        finally:
            self.spark.catalog.dropTempView(view)
