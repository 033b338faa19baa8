"""A local source's rows as Arrow batches. To add a format, give it a function that returns `Rows`, and a case here."""

from collections.abc import Sequence

import pyarrow as pa

from fuzzyspark.errors import DataError
from fuzzyspark.io.checks import check, require_local
from fuzzyspark.io.endpoints import Source
from fuzzyspark.io.header import spelt_as
from fuzzyspark.io.rows import Rows, repeated_name


def read_rows(source: Source, wanted: Sequence[str]) -> Rows:
    """The schema is known at once; the rows are read as the batches are asked for."""
    require_local(source)
    check([source], [])
    match source.kind:
        case "parquet":
            from fuzzyspark.io.parquet_files import read_parquet

            rows = read_parquet(source)
        case "jsonl":
            from fuzzyspark.io.json_lines import read_json_lines

            rows = read_json_lines(source)
        case "delta":
            from fuzzyspark.io.delta_tables import read_delta

            rows = read_delta(source)
        case _:
            from fuzzyspark.io.grids import read_grids

            return read_grids(source, wanted)
    names = named_as_wanted(rows.schema.names, wanted, source)
    schema = pa.schema(zip(names, rows.schema.types, strict=True))
    return Rows(schema, (pa.record_batch(batch.columns, schema=schema) for batch in rows.batches))


def named_as_wanted(names: Sequence[str], wanted: Sequence[str], source: Source) -> list[str]:
    if not names:
        raise DataError(f"{source} has no columns; check that it is the right input")
    if source.path and (name := repeated_name(names)):
        raise DataError(f"{source} has two columns named {name!r}, if case is ignored; rename one")
    return spelt_as(names, wanted, source)
