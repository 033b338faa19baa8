"""Destinations that are one file."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from fuzzyspark.engine.spark.frames import quoted
from fuzzyspark.engine.spark.kinds import arrow_schema
from fuzzyspark.io import streams
from fuzzyspark.io.csv_writer import write_csv
from fuzzyspark.io.endpoints import Destination
from fuzzyspark.io.values import JSON_OPTIONS, flat, for_csv, without_voids

ROW_GROUP_BYTES = 32 << 20


def build_file(outputs: Sequence[tuple[DataFrame, Destination]], path: Path) -> int:
    """Write the one output, or a workbook's sheets, at `path`. Returns how many formulas were escaped."""
    frame, destination = outputs[0]
    parts = path.with_name("parts")
    match destination.kind:
        case "excel":
            _workbook(outputs, path, parts)
        case "parquet":
            _parquet(without_voids(frame), path, parts)
        case "jsonl":
            _json_lines(frame, path, parts)
        case _:
            return write_csv(frame.columns, streams.stream(for_csv(frame), parts), destination, path)
    return 0


def _workbook(outputs: Sequence[tuple[DataFrame, Destination]], path: Path, parts: Path) -> None:
    from fuzzyspark.io.excel_writer import Sheet, check_size, write_excel

    for frame, _ in outputs:
        check_size(frame.count(), len(frame.columns))
    sheets = [
        Sheet(destination.sheet, frame.columns, streams.stream(flat(frame, moments="timestamp_ntz"), parts / str(at)))
        for at, (frame, destination) in enumerate(outputs)
    ]
    write_excel(sheets, path)


def _parquet(frame: DataFrame, path: Path, folder: Path) -> None:
    schema, held = _file_schema(frame), []
    # Dictionaries would double the time of this, the one step that cannot run in parallel.
    with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for batch in streams.stream(frame, folder):
            held.append(pa.table(list(map(_storable, batch.columns, schema.types)), schema=schema))
            if sum(table.nbytes for table in held) > ROW_GROUP_BYTES:
                writer.write_table(pa.concat_tables(held))
                held = []
        if held:
            writer.write_table(pa.concat_tables(held))


def _storable(column: pa.Array, kind: pa.DataType) -> pa.Array:
    """Arrow refuses to store a null variant as Spark sends it, with nulls in required fields. Rebuilding fills them."""
    return pa.array(column.to_pylist(), kind) if " not null" in str(kind) else column.cast(kind)


def _file_schema(frame: DataFrame) -> pa.Schema:
    """The schema as Spark stores it in files, where every field may be null."""
    relaxed = re.sub(r'"(nullable|containsNull|valueContainsNull)":false', r'"\1":true', frame.schema.json())
    # Spark 3 refuses dates before 1582 unless the file says that a Spark with today's calendar wrote it.
    notes = {"version": frame.sparkSession.version, "sql.parquet.row.metadata": relaxed}
    # A type such as a vector is stored as its struct, whose fields its class would declare as never null again.
    schema = arrow_schema(StructType.fromJson(json.loads(relaxed, object_hook=lambda kind: kind.get("sqlType", kind))))
    return schema.with_metadata({f"org.apache.spark.{name}": note for name, note in notes.items()})


def _json_lines(frame: DataFrame, path: Path, parts: Path) -> None:
    line = F.to_json(F.struct(*map(quoted, frame.columns)), JSON_OPTIONS)
    with path.open("wb") as file:
        for batch in streams.stream(frame.select(line), parts):
            lines = batch.column(0).cast(pa.string())
            text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0]
            file.writelines([text.as_buffer(), b"\n" * bool(len(lines))])
