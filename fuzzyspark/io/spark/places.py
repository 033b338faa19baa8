"""How Spark's readers take a path, and whether its tasks share this process's disk."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
from pyspark.sql import SparkSession

from fuzzyspark.engine.spark.sessions import runs_here, unglobbed
from fuzzyspark.errors import ConfigError
from fuzzyspark.io.endpoints import Endpoint
from fuzzyspark.io.paths import spark_path

_PROBES = 32


def literal_path(place: Endpoint | Path) -> str:
    """A URI may be a pattern, but a plain path is not."""
    path = spark_path(place)
    return unglobbed(path) if path.startswith(("file:", "/")) else path


def require_shared(spark: SparkSession, folder: Path) -> None:
    """Executors that do not share the folder would each write to their own disk, and the rows would be lost."""
    if runs_here(spark):
        return
    with tempfile.NamedTemporaryFile(dir=folder, prefix=".fuzzyspark-") as marker:
        name = marker.name

        def sees(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            return (pa.record_batch([pa.array([os.path.exists(name)])], names=["seen"]) for _ in batches)

        if not all(row.seen for row in spark.range(0, _PROBES, 1, _PROBES).mapInArrow(sees, "seen boolean").collect()):
            raise ConfigError(f"the executors cannot see {folder}; write to a shared path, a URI or a single file")
