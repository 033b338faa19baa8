"""Parquet files and folders, through Arrow."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from fuzzyspark.errors import DataError
from fuzzyspark.io.endpoints import Source, setting
from fuzzyspark.io.rows import BATCH_ROWS, Rows, converted

ROW_GROUP_BYTES = 32 << 20


def read_parquet(source: Source) -> Rows:
    """A folder has the columns of all its files, and those that NAME=VALUE folders in it stand for."""
    assert source.local
    with _unreadable(source):
        files = _files_in(source.local) if source.local.is_dir() else {source.local: {}}
        if not files:
            raise DataError(f"the folder {source} holds no files; check the path")
        schemas = {path: _schema(path) for path in files}
    named = [pa.schema([(name, value.type) for name, value in values.items()]) for values in files.values()]
    try:
        schema = pa.unify_schemas([*schemas.values(), *named]) if source.local.is_dir() else schemas[source.local]
    except pa.ArrowException as error:
        raise DataError(f"the files of {source} differ in a column's type ({error}); read them apart") from None

    def batches() -> Iterator[pa.RecordBatch]:
        for path, values in files.items():
            with _unreadable(source), pq.ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
                stored = pa.schema([*schemas[path], *((name, value.type) for name, value in values.items())])
                whole = (_with_constants(batch, values) for batch in file.iter_batches(BATCH_ROWS))
                yield from Rows(stored, whole).fitted(schema).batches

    return Rows(schema, batches())


def _with_constants(batch: pa.RecordBatch, values: dict[str, pa.Scalar]) -> pa.RecordBatch:
    constants = [pa.repeat(value, len(batch)) for value in values.values()]
    return pa.record_batch([*batch.columns, *constants], names=[*batch.schema.names, *values])


def _files_in(folder: Path) -> dict[Path, dict[str, pa.Scalar]]:
    """Each file, with the values that the names of its folders give to its rows."""
    from pyarrow import dataset

    found = dataset.dataset(folder, format="parquet", partitioning="hive")
    files = {}
    for file in found.get_fragments():
        keys = dataset.get_partition_keys(file.partition_expression)
        files[Path(file.path)] = {name: pa.scalar(value, found.schema.field(name).type) for name, value in keys.items()}
    return dict(sorted(files.items()))


def _schema(path: Path) -> pa.Schema:
    with pq.ParquetFile(path) as file:
        schema = pa.schema([(field.name, field.type) for field in file.schema_arrow])
        has_int96 = any(file.schema.column(at).physical_type == "INT96" for at in range(len(file.schema)))
    # Spark stores an instant as INT96, which Arrow takes for nanoseconds in no zone.
    instants = {pa.timestamp("ns"): pa.timestamp("us", "UTC")}
    return converted(schema, lambda kind: instants.get(kind, kind)) if has_int96 else schema


@contextmanager
def _unreadable(source: Source) -> Iterator[None]:
    try:
        yield
    except pa.ArrowException:
        raise DataError(
            f"{source} is not a whole Parquet file; if it is of another kind, set {setting('format')}"
        ) from None
    except OSError as error:
        cause = " ".join(str(error).split())
        raise DataError(f"cannot read {source} ({cause}); check the file and its permissions") from None


def write_parquet(rows: Rows, path: Path) -> None:
    held: list[pa.RecordBatch] = []
    size = 0
    # Dictionaries would double the time of this, the one step that cannot run in parallel.
    with pq.ParquetWriter(path, rows.schema, use_dictionary=False) as writer:
        for batch in rows.batches:
            held.append(batch)
            if (size := size + batch.nbytes) > ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(held))
                held, size = [], 0
        if held:
            writer.write_table(pa.Table.from_batches(held))
