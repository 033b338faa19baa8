"""How Spark reaches a path, and whether its tasks share this process's disk."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
from pyspark.sql import SparkSession

from fuzzyspark.engine.spark.sessions import runs_here, unglobbed
from fuzzyspark.errors import ConfigError
from fuzzyspark.io.endpoints import Endpoint

_PROBES = 32


def spark_path(place: Endpoint | Path) -> str:
    """A plain path is always on this machine's disk, whatever the cluster's default file system."""
    local = place if isinstance(place, Path) else place.local
    if local is None:
        assert isinstance(place, Endpoint) and place.path
        return place.path
    path = local.as_posix()
    return path if path.startswith("/Volumes/") else f"file:///{path.lstrip('/')}"  # Databricks resolves its volumes


def literal_path(place: Endpoint | Path) -> str:
    """A URI may be a pattern, but a plain path is not."""
    path = spark_path(place)
    return unglobbed(path) if path.startswith(("file:", "/")) else path


def lasting_folder() -> Path:
    """A private temporary folder for files that a lazy frame reads. It goes when the process ends."""
    folder = tempfile.mkdtemp(prefix="fuzzyspark-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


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
