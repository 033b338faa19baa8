"""Local Delta tables, through deltalake."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake
from deltalake.exceptions import DeltaProtocolError, TableNotFoundError

from fuzzyspark.errors import DataError, FuzzySparkError
from fuzzyspark.io.checks import needs_spark_error, require_local
from fuzzyspark.io.destinations import Destination
from fuzzyspark.io.endpoints import Endpoint
from fuzzyspark.io.merging import DeltaMerge, check_keys, key_columns, needs_column_mapping
from fuzzyspark.io.rows import Rows, check_fit, converted, plain, portable, spelt_in

_IN_ORDER = {"datafusion.execution.target_partitions": "1"}
# Any other feature of a table is for Spark to write.
_WRITER_FEATURES = {
    *("appendOnly", "changeDataFeed", "checkConstraints", "columnMapping", "deletionVectors"),
    *("generatedColumns", "invariants", "timestampNtz"),
}
_FILLED_BY_DELTA = (b"delta.generationExpression", b"delta.identity.")  # notes on a column


def require_plain_path(path: Path) -> None:
    require_local(Endpoint(path=str(path), format="delta"))


def scanned(table: DeltaTable) -> Iterator[pa.RecordBatch]:
    """The table's rows in plain types. Left alone, deltalake gives views, which older releases of Arrow lack."""
    schema = converted(schema_of(table), plain)
    for batch in table.scan(session_config=_IN_ORDER):
        yield pa.record_batch(batch, schema=schema)


def schema_of(table: DeltaTable) -> pa.Schema:
    return pa.schema(table.schema().to_arrow())


def read_delta(source: Endpoint) -> Rows:
    with _one_line(source, "read"):
        table = DeltaTable(require_local(source))
        schema = converted(schema_of(table), plain)
        table.scan()  # refuses a feature that it cannot read

    def batches() -> Iterator[pa.RecordBatch]:
        with _one_line(source, "read"):
            yield from scanned(table)

    return Rows(schema, batches())


def check_delta(schema: pa.Schema, destination: Destination) -> None:
    """Refuse rows that the existing table would not take."""
    with _one_line(destination, "write"):
        table = DeltaTable(require_local(destination))
        protocol, settings = table.protocol(), table.metadata().configuration
    if unknown := set(protocol.writer_features or ()) - _WRITER_FEATURES:
        raise needs_spark_error(destination, f"has the feature {min(unknown)}")
    if any(note.startswith(_FILLED_BY_DELTA) for field in schema_of(table) for note in field.metadata or ()):
        raise needs_spark_error(destination, "has a generated column")
    if destination.mode != "append" and settings.get("delta.appendOnly") == "true":
        raise DataError(f'{destination} is an append-only table; use mode = "append"')
    if destination.mode != "overwrite":
        check_fit(schema, schema_of(table), destination)
    elif settings.get("delta.columnMapping.mode", "none") == "none":
        held = schema_of(table).names
        if needs_column_mapping([name for name in schema.names if name not in held]):
            raise needs_spark_error(destination, "has no column mapping for names with spaces or signs")


def check_merge_keys(rows: pa.Table, destination: Destination) -> None:
    names = key_columns(rows.column_names, destination)
    keys = _table(Rows.of(rows.select(names)).cast(portable))
    whole = keys.drop_null()
    distinct = len(whole.group_by(names).aggregate([]))
    check_keys(destination, rows=len(keys), distinct=distinct, nulls=len(keys) - len(whole))


def create_delta(rows: pa.Table, destination: Destination, path: Path) -> None:
    mapping = {"delta.columnMapping.mode": "name"} if needs_column_mapping(rows.column_names) else None
    with _one_line(destination, "write"):
        write_deltalake(path, _reader(Rows.of(rows).cast(portable)), configuration=mapping, session_config=_IN_ORDER)


def change_delta(rows: pa.Table, destination: Destination) -> None:
    """Overwrite, append to or merge into the existing table, in one commit."""
    with _one_line(destination, "write"):
        table = DeltaTable(require_local(destination))
        if destination.mode == "overwrite":
            fresh = _reader(Rows.of(rows).cast(portable))
            kept = [name for name in table.metadata().partition_columns if name in rows.column_names]
            write_deltalake(
                table, fresh, mode="overwrite", schema_mode="overwrite", partition_by=kept, session_config=_IN_ORDER
            )
            return
        held = converted(schema_of(table), portable)
        if destination.mode == "append":
            write_deltalake(table, _reader(Rows.of(rows).fitted(held)), mode="append", session_config=_IN_ORDER)
            return
        names = spelt_in(rows.column_names, held.names, destination)
        given = pa.schema([held.field(name) for name in names])
        _merge(table, Rows.of(rows).fitted(given), DeltaMerge(names, destination))


def _merge(table: DeltaTable, rows: Rows, merge: DeltaMerge) -> None:
    steps = table.merge(_reader(rows), merge.same_row, source_alias="s", target_alias="t")
    if merge.updates:
        steps = steps.when_matched_update(merge.updates, merge.changed())
    steps = steps.when_not_matched_insert(merge.inserts)
    if merge.destination.missing == "delete":
        steps = steps.when_not_matched_by_source_delete()
    elif merge.destination.missing == "flag":
        steps = steps.when_not_matched_by_source_update({merge.flag: "true"}, merge.unflagged)
    steps.execute()


def _table(rows: Rows) -> pa.Table:
    return pa.Table.from_batches(list(rows.batches), rows.schema)


def _reader(rows: Rows) -> pa.RecordBatchReader:
    return pa.RecordBatchReader.from_batches(rows.schema, rows.batches)


@contextmanager
def _one_line(endpoint: Endpoint, verb: str) -> Iterator[None]:
    try:
        yield
    except FuzzySparkError:
        raise
    except TableNotFoundError:
        raise DataError(f"{endpoint} is not a Delta table; check the path") from None
    except DeltaProtocolError as error:
        raise needs_spark_error(endpoint, f"has what deltalake cannot {verb} ({_first_line(error)})") from None
    except Exception as error:  # deltalake raises bare Exceptions too
        raise DataError(f"cannot {verb} {endpoint}: {_first_line(error)}") from None


def _first_line(error: Exception) -> str:
    """The lines after it may show rows."""
    return str(error).strip().partition("\n")[0][:400]
