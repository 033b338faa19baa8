"""`columns` and `order_by`, where they only name columns."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.errors import ConfigError, NeedsSpark, suggestion
from fuzzyspark.job.sections import Shape
from fuzzyspark.job.terms import Ordering, ordering, renaming


def apply_shape(rows: pa.Table, shape: Shape) -> pa.Table:
    chosen = rows
    if shape.columns:
        named = [_column(sql, "columns", rows) for sql in shape.columns]
        chosen = pa.table([values for _, values in named], names=[name for name, _ in named])
    if not shape.order_by:
        return chosen
    # As in SQL, a sort may use a column that `columns` leaves out.
    orders = [ordering(sql, chosen.column_names + rows.column_names) for sql in shape.order_by]
    return take(chosen, sort_order((_column(order.term, "order_by", chosen, rows)[1], order) for order in orders))


def sort_order(keys: Iterable[tuple[pa.ChunkedArray, Ordering]]) -> pa.Array:
    """The places of the rows, once sorted. Arrow would put nulls and NaN at the same end for every key."""
    columns, directions = [], []
    for values, order in keys:
        values = comparable(values, order.term)
        direction = "descending" if order.descending else "ascending"
        columns += [values.is_null(), *([pc.is_nan(values)] if pa.types.is_floating(values.type) else []), values]
        directions += ["descending" if order.nulls_first else "ascending"]
        directions += [direction] * (len(columns) - len(directions))
    names = list(map(str, range(len(columns))))
    return pc.sort_indices(pa.table(columns, names=names), sort_keys=list(zip(names, directions, strict=True)))


def comparable(values: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if pa.types.is_nested(values.type):
        raise NeedsSpark(f"comparing {name!r}, of type {values.type}, needs Spark")
    return values.cast(pa.large_string()) if pa.types.is_string(values.type) else values


def take(rows: pa.Table, places: pa.Array | np.ndarray) -> pa.Table:
    return rows.take(places)


def _column(sql: str, key: str, *tables: pa.Table) -> tuple[str, pa.ChunkedArray]:
    """The name and the values that a term stands for, in the first table that has them."""
    old, new = (sql, sql) if any(sql in table.column_names for table in tables) else renaming(sql) or (None, None)
    if old is None or new is None:
        raise NeedsSpark(f"{key} has the SQL {sql!r}, which needs Spark")
    for table in tables:
        if (at := find(old, table.column_names)) is not None:
            return new, table.column(at)
    raise ConfigError(f"{key} names {old!r}, which is not a column; {suggestion(old, tables[-1].column_names)}")


def find(name: str, names: Sequence[str]) -> int | None:
    """Where the column is, in this spelling or else in any case."""
    folded = [each.casefold() for each in names]
    return names.index(name) if name in names else folded.index(name.casefold()) if name.casefold() in folded else None
