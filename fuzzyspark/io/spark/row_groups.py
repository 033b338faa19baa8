"""Let the Python workers of a local session read a Parquet file themselves.

Java would take the file's columns apart into rows, and put those together again as Arrow's columns.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame

from fuzzyspark.engine.spark.frames import note_batches
from fuzzyspark.engine.spark.kinds import arrow_schema, is_simple
from fuzzyspark.engine.spark.sessions import cores_of
from fuzzyspark.errors import DataError
from fuzzyspark.io.rows import plain
from fuzzyspark.io.spark.streams import cast_batch, numbered

TASK_BYTES = 128 << 20  # of the file, as in Spark
BATCH_ROWS, BATCH_BYTES = 1 << 15, 8 << 20
_BUFFER_BYTES = 1 << 20


def offer_row_groups(frame: DataFrame, path: Path) -> None:
    """`frame` is Spark's reading of the file, which still serves any query."""
    with pq.ParquetFile(path) as file:
        groups, types = file.num_row_groups, list(map(plain, file.schema_arrow.types))
    if groups and is_simple(frame.schema) and (schema := numbered(arrow_schema(frame.schema))).types == types:
        tasks = min(groups, max(cores_of(frame.sparkSession), path.stat().st_size // TASK_BYTES + 1))
        numbers = frame.sparkSession.range(groups, numPartitions=tasks)
        note_batches(frame, numbers, partial(_read, path.resolve(), schema))


def _read(path: Path, schema: pa.Schema, numbers: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    groups = [group for batch in numbers for group in batch.column(0).to_pylist()]
    try:
        with pq.ParquetFile(path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file:
            for group in groups:
                about = file.metadata.row_group(group)
                rows = min(BATCH_ROWS, about.num_rows * BATCH_BYTES // max(about.total_byte_size, 1) + 1)
                yield from (cast_batch(batch, schema) for batch in file.iter_batches(rows, [group], use_threads=False))
    except (OSError, pa.ArrowException) as error:
        raise DataError(f"cannot read {path} ({' '.join(str(error).split())}); check the file") from None
