"""Sort and fetch the rows of an Arrow table, which may be larger than memory."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.engine.local.spill import held
from fuzzyspark.engine.values import is_text, plain_type
from fuzzyspark.errors import NeedsSpark
from fuzzyspark.job.terms import Ordering

PIECE_BYTES = 128 << 20


def sort_order(keys: Iterable[tuple[pa.ChunkedArray, Ordering]]) -> pa.Array:
    """The places of the rows, once sorted. Arrow by itself puts nulls and NaN at the same end for every key."""
    sorting = []
    for values, order in keys:
        values = comparable(values, order.term)
        direction = "descending" if order.descending else "ascending"
        sorting.append((values.is_null(), "descending" if order.nulls_first else "ascending"))
        if pa.types.is_floating(values.type):
            sorting.append((pc.is_nan(values), direction))  # as in Spark, NaN is the greatest number
        if not pa.types.is_null(values.type):
            sorting.append((values, direction))
    table = pa.table({str(at): values for at, (values, _) in enumerate(sorting)})
    return pc.sort_indices(table, sort_keys=[(str(at), direction) for at, (_, direction) in enumerate(sorting)])


def comparable(values: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    values = values.cast(plain_type(values.type))
    if pa.types.is_nested(values.type):
        raise NeedsSpark(f"comparing {name!r}, of type {values.type}, needs Spark")
    return values.cast(pa.large_string()) if pa.types.is_string(values.type) else values


def as_spark_text(values: pa.Array | pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    """For the types that Arrow writes as Spark does."""
    kind = plain_type(values.type)
    alike = (is_text, pa.types.is_integer, pa.types.is_boolean, pa.types.is_date32, pa.types.is_null)
    if not any(is_alike(kind) for is_alike in alike):
        raise NeedsSpark(f"turning {name!r}, of type {kind}, into text needs Spark")
    return values.cast(kind).cast(pa.large_string())


def take(rows: pa.Table, places: pa.Array | pa.ChunkedArray) -> pa.Table:
    """The rows at the places, with a row of nulls for a null.

    `Table.take` would first join each column's chunks, which fails past 2 GiB of text.
    """
    numbers = places.cast(pa.int64()).fill_null(-1).to_numpy()
    count = max(1, PIECE_BYTES * len(rows) // max(1, rows.nbytes)) if rows.nbytes else max(1, len(numbers))
    batches = rows.to_batches()
    pieces = (_gather(batches, rows.schema, numbers[at : at + count]) for at in range(0, len(numbers), count))
    return held(pieces, rows.schema)


def _gather(batches: Sequence[pa.RecordBatch], schema: pa.Schema, numbers: np.ndarray) -> pa.Table:
    distinct, inverse = np.unique(numbers[numbers >= 0], return_inverse=True)
    starts = np.cumsum([0, *map(len, batches)])
    bounds = np.searchsorted(distinct, starts)
    found = [batch.take(distinct[bounds[at] : bounds[at + 1]] - starts[at]) for at, batch in enumerate(batches)]
    places = np.zeros(len(numbers), np.int64)
    places[numbers >= 0] = inverse
    return pa.Table.from_batches(found, schema).take(pa.array(places, mask=numbers < 0))


def find(name: str, names: Sequence[str]) -> int | None:
    """Where the column is, in this spelling or else, as Spark has it, in any case."""
    if name in names:
        return names.index(name)
    return next((at for at, each in enumerate(names) if each.casefold() == name.casefold()), None)
