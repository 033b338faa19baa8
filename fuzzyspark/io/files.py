"""Rows into one file: a whole destination, or a part of a folder."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import pyarrow as pa

from fuzzyspark.errors import ConfigError, DataError
from fuzzyspark.io.destinations import Destination
from fuzzyspark.io.endpoints import Source
from fuzzyspark.io.paths import data_files
from fuzzyspark.io.reading import read_rows
from fuzzyspark.io.rows import Rows, check_fit, plain, spelt_in, typed

# Spark 3 refuses dates before 1582 unless a Parquet file says that a Spark with today's calendar wrote it.
SPARK_VERSION = b"org.apache.spark.version"


def part_name(destination: Destination) -> str:
    return f"part-00000-{uuid4()}{destination.part_suffix}"


def write_file(outputs: Sequence[tuple[Rows, Destination]], path: Path, *, rehearsal: bool = False) -> int:
    """Write the one output, or a workbook's sheets, at `path`. Returns how many formulas were escaped."""
    rows, destination = outputs[0]
    if destination.mode == "append":
        rows = _like_those_there(rows, destination)
    with unwritable(destination):
        match destination.kind:
            case "excel":
                from fuzzyspark.io.excel_writer import write_excel

                write_excel([(each.sheet, cells.cast(plain)) for cells, each in outputs], path)
            case "parquet":
                from fuzzyspark.io.parquet_files import write_parquet

                write_parquet(rows if rows.schema.metadata else rows.cast(typed), path)  # Spark's come ready
            case "jsonl":
                from fuzzyspark.io.json_lines import write_json_lines

                write_json_lines(rows.cast(plain), path)
            case _:
                from fuzzyspark.io.csv_writer import write_csv

                if destination.mode == "append" and destination.is_file and _holds_rows(destination) and not rehearsal:
                    shutil.copyfile(str(destination.local), path)
                return write_csv(rows.cast(plain), destination, path)
    return 0


def _holds_rows(destination: Destination) -> bool:
    place = destination.local
    assert place
    return place.exists() and any(file.stat().st_size for file in (data_files(place) if place.is_dir() else [place]))


def _like_those_there(rows: Rows, destination: Destination) -> Rows:
    """The rows with the columns of the file or folder that they are added to."""
    if not _holds_rows(destination):
        return rows
    if destination.kind == "jsonl":
        from fuzzyspark.io.json_lines import spelt_like

        return spelt_like(rows, as_source(destination))
    existing = read_rows(as_source(destination), ()).schema
    if not destination.header:
        if len(existing) != len(rows.schema):
            raise ConfigError(
                f"{destination} has {len(existing)} columns and the rows have {len(rows.schema)}; write another file"
            )
        return rows
    schema = added_schema(rows.schema, existing, destination)
    if schema.equals(rows.schema):
        return rows
    notes = {name: note for name, note in (rows.schema.metadata or {}).items() if name == SPARK_VERSION}
    return rows.fitted(schema.with_metadata(notes))


def as_source(destination: Destination) -> Source:
    """What an earlier run wrote."""
    if not destination.is_csv:
        return Source(path=destination.path, format=destination.kind)  # type: ignore[arg-type]
    return Source(
        path=destination.path,
        format="csv",
        delimiter=destination.separator,
        encoding=destination.encoding,
        quoted=destination.quote != "none",
        number_repeats=not destination.header,
    )


def added_schema(given: pa.Schema, existing: pa.Schema, destination: Destination) -> pa.Schema:
    """The schema under which rows join those that are there. A CSV file has names, but no types to keep to."""
    if not destination.is_csv:
        check_fit(given, existing, destination)
        return existing
    types = dict(zip(spelt_in(given.names, existing.names, destination), given.types, strict=True))
    return pa.schema([(name, types.get(name, pa.string())) for name in existing.names])


@contextmanager
def unwritable(destination: Destination) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise DataError(f"cannot write {destination}: a value is not valid UTF-8; write .parquet") from None
    except (pa.ArrowException, OverflowError) as error:
        raise DataError(f"cannot write {destination}: {error}; cast that column, or leave it out") from None
