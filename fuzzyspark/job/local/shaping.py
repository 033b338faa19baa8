"""`columns` and `order_by`, where they only name columns."""

import pyarrow as pa

from fuzzyspark.errors import ConfigError, NeedsSpark, suggestion
from fuzzyspark.job.local.rows import find, sort_order, take
from fuzzyspark.job.sections import Shape
from fuzzyspark.job.terms import ordering, renaming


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


def _column(sql: str, key: str, *tables: pa.Table) -> tuple[str, pa.ChunkedArray]:
    """The name and the values that a term stands for, in the first table that has them."""
    old, new = (sql, sql) if any(sql in table.column_names for table in tables) else renaming(sql) or (None, None)
    if old is None or new is None:
        raise NeedsSpark(f"{key} has the SQL {sql!r}, which needs Spark")
    for table in tables:
        if (at := find(old, table.column_names)) is not None:
            return new, table.column(at)
    raise ConfigError(f"{key} names {old!r}, which is not a column; {suggestion(old, tables[-1].column_names)}")
