"""`combine`, and `columns` and `order_by` where they only name columns."""

import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.errors import ConfigError, NeedsSpark, suggestion
from fuzzyspark.job.local.rows import as_spark_text, find, sort_order, take
from fuzzyspark.job.sections import Shape, names_in
from fuzzyspark.job.terms import ordering, renaming, require_columns


def apply_shape(rows: pa.Table, shape: Shape) -> pa.Table:
    require_columns(rows.column_names, names_in(*shape.combine.values()), "input")
    for name, values in [(name, _combined(rows, parts)) for name, parts in shape.combine.items()]:
        at = find(name, rows.column_names)
        rows = rows.append_column(name, values) if at is None else rows.set_column(at, name, values)
    chosen = rows
    if shape.columns:
        named = [_column(sql, "columns", rows) for sql in shape.columns]
        chosen = pa.table([values for _, values in named], names=[name for name, _ in named])
    if not shape.order_by:
        return chosen
    # As in SQL, a sort may use a column that `columns` leaves out.
    orders = [ordering(sql, chosen.column_names + rows.column_names) for sql in shape.order_by]
    return take(chosen, sort_order((_column(order.term, "order_by", chosen, rows)[1], order) for order in orders))


def _combined(rows: pa.Table, parts: list[str]) -> pa.ChunkedArray:
    """The parts that are not blank, with one space between them."""
    joined, *others = (pc.utf8_trim(as_spark_text(rows[part], part), " ").fill_null("") for part in parts)
    for text in others:
        joined = pc.utf8_trim(pc.binary_join_element_wise(joined, text, pa.scalar(" ", text.type)), " ")
    return pc.if_else(pc.equal(joined, ""), None, joined)


def _column(sql: str, key: str, *tables: pa.Table) -> tuple[str, pa.ChunkedArray]:
    """The name and the values that a term stands for, in the first table that has them."""
    old, new = (sql, sql) if any(sql in table.column_names for table in tables) else renaming(sql) or (None, None)
    if old is None or new is None:
        raise NeedsSpark(f"{key} has the SQL {sql!r}, which needs Spark")
    for table in tables:
        if (at := find(old, table.column_names)) is not None:
            return new, table.column(at)
    raise ConfigError(f"{key} names {old!r}, which is not a column; {suggestion(old, tables[-1].column_names)}")
