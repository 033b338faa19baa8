"""A Spark frame bound for a file or a folder."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, DataFrameWriter
from pyspark.sql import functions as F
from pyspark.sql.types import AtomicType

from fuzzyspark.engine.spark.frames import map_batches, quoted
from fuzzyspark.errors import ConfigError
from fuzzyspark.io.checks import exists_error
from fuzzyspark.io.destinations import Destination
from fuzzyspark.io.files import added_schema, as_source
from fuzzyspark.io.outputs import Commit, Output
from fuzzyspark.io.paths import spark_path
from fuzzyspark.io.rows import Rows, spelt_in
from fuzzyspark.io.spark import values
from fuzzyspark.io.spark.failures import condition_of, one_line_failures
from fuzzyspark.io.spark.places import require_shared
from fuzzyspark.io.spark.reading import read_source
from fuzzyspark.io.spark.streams import cast_batch, numbered, spark_schema, stream
from fuzzyspark.io.staging import beside
from fuzzyspark.io.text_values import for_csv

# Spark would otherwise trim values and escape quotes with a backslash.
_EXACT_CSV = {"escape": '"', "ignoreLeadingWhiteSpace": "false", "ignoreTrailingWhiteSpace": "false"}


class SparkOutput(Output):
    def __init__(self, frame: DataFrame, destination: Destination) -> None:
        super().__init__(frame.columns, destination)
        self.spark = frame.sparkSession
        self.frame = frame.withColumn(destination.flag_column, F.lit(False)) if destination.missing == "flag" else frame

    def failures(self) -> AbstractContextManager[object]:
        return one_line_failures([self.destination], f"cannot write {self.destination}")

    def count(self) -> int:
        return self.frame.count()

    def rows(self, folder: Path) -> Rows:
        if self.destination.kind == "parquet":
            frame = self.frame if self.destination.mode == "append" else values.without_voids(self.frame)
        else:
            frame = values.for_text_file(self.frame, on_session_clock=self.destination.kind != "jsonl")
        schema = values.file_schema(frame)
        return Rows(schema, (cast_batch(batch, schema) for batch in stream(frame, folder)))

    def check(self, *, rehearse: bool) -> None:
        if place := self.destination.local:
            if rehearse:
                self._rehearse(place)
        elif self._holds_files():
            if self.destination.mode == "overwrite":
                raise ConfigError(
                    f"overwriting {self.destination} would remove its rows before the new ones are safe; "
                    'write format = "delta" or a new folder, or delete this one first'
                )
            existing = read_source(self.spark, as_source(self.destination), ())
            if self.destination.kind == "jsonl":  # which has names, but no types to keep to
                self.frame = self.frame.toDF(*spelt_in(self.frame.columns, existing.columns, self.destination))
            else:
                self._fit(existing)

    def _rehearse(self, place: Path) -> None:
        """Writing no rows shows a missing jar, a type that the format lacks, and a platform that cannot write there."""
        spark_path(place)
        with beside(next(folder for folder in place.parents if folder.exists()) / place.name) as draft:
            require_shared(self.spark, draft.parent)
            self.writer(self.frame.limit(0)).save(spark_path(draft))

    def _holds_files(self) -> bool:
        try:
            files = self.spark.read.format("binaryFile").option("recursiveFileLookup", True).load(self.destination.path)
            holds_files = not files.select("path").isEmpty()
        except AnalysisException as error:
            if condition_of(error) == "PATH_NOT_FOUND":
                return False
            raise
        if self.destination.mode == "error":
            raise exists_error(self.destination)
        return holds_files

    def _fit(self, existing: DataFrame, *, fill: bool = True) -> None:
        """Give the rows the names, order and types of those that are there. With `fill`, a lacking column is null."""
        added_schema(values.comparable_schema(self.frame), values.comparable_schema(existing), self.destination)
        given = {name.casefold(): quoted(name) for name in self.frame.columns}
        columns = []
        for field in existing.schema:
            column = given.get(field.name.casefold())
            if column is None and fill:
                columns.append(F.lit(None).cast(field.dataType).alias(field.name))
            elif column is not None:
                keeps_type = self.destination.is_csv or not isinstance(field.dataType, AtomicType)
                columns.append((column if keeps_type else column.cast(field.dataType)).alias(field.name))
        self.frame = self.frame.select(columns)

    def build_folder(self, draft: Path) -> None:
        require_shared(self.spark, draft.parent)
        self.writer(self.frame).save(spark_path(draft))

    @contextmanager
    def staged(self) -> Iterator[Commit]:
        """A folder behind a URI. Spark moves files into it one at a time, so only a single file is all or nothing."""
        frame = self.frame.repartition(1) if self.destination.mode == "append" else self.frame
        yield lambda: self.writer(frame).mode(self.destination.mode).save(self.destination.path)

    def writer(self, frame: DataFrame) -> DataFrameWriter:
        if self.destination.is_csv:
            writer = _as_csv_text(frame).write.format("csv")
            return writer.options(header=True, sep=self.destination.separator.replace("\\", "\\\\"), **_EXACT_CSV)
        if self.destination.kind == "jsonl":
            return frame.write.format("json").options(**values.JSON_OPTIONS)
        return values.without_voids(frame).write.format("parquet")


def _as_csv_text(frame: DataFrame) -> DataFrame:
    schema = numbered(pa.schema([(name, pa.string()) for name in frame.columns]))

    def convert(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield pa.record_batch([for_csv(column).cast(pa.string()) for column in batch.columns], schema=schema)

    carried = values.for_text_file(frame, on_session_clock=True)
    return map_batches(carried, convert, spark_schema(schema)).toDF(*frame.columns)
