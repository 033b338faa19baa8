"""The keys that every section has: combine, derive, types, where, columns and order_by."""

import re
from collections.abc import Callable

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fuzzyspark.engine.spark.frames import quote, quoted
from fuzzyspark.errors import ConfigError
from fuzzyspark.job.sections import Shape, names_in
from fuzzyspark.job.terms import ordering, require_columns

_TYPE = re.compile(r"\w+(\(\d+(, ?\d+)?\))?")


def apply_shape(frame: DataFrame, shape: Shape, keep: Callable[[DataFrame], DataFrame]) -> DataFrame:
    """`keep` gets the rows as late as can be, but before a sort, whose order and hidden columns it would lose."""
    if shape.combine:
        require_columns(frame.columns, names_in(*shape.combine.values()), "input")
        frame = frame.withColumns({name: _combined(parts) for name, parts in shape.combine.items()})
    if shape.derive:
        frame = frame.withColumns({name: term(frame, sql) for name, sql in shape.derive.items()})
    if shape.types:
        require_columns(frame.columns, shape.types, "input")
        frame = frame.withColumns({name: _converted(name, to) for name, to in shape.types.items()})
    if shape.where:
        frame = frame.where(F.expr(shape.where))
    if shape.order_by:
        frame = keep(frame)
    if shape.columns:
        frame = frame.select([term(frame, sql) for sql in shape.columns])
    return frame.orderBy([_ordering(frame, sql) for sql in shape.order_by]) if shape.order_by else keep(frame)


def term(frame: DataFrame, sql: str) -> Column:
    """The column of exactly this name, whatever characters it holds, or else a Spark SQL expression."""
    return quoted(sql) if sql in frame.columns else F.expr(sql)


def _combined(parts: list[str]) -> Column:
    def unless_empty(text: Column) -> Column:
        return F.when(text != "", text)

    return unless_empty(F.concat_ws(" ", *(unless_empty(F.trim(quoted(part).cast("string"))) for part in parts)))


def _converted(name: str, to: str) -> Column:
    """A cast that fails on a bad value with ANSI mode off too, where Spark's own would give a null."""
    if not _TYPE.fullmatch(to):
        raise ConfigError(f"the type of {name!r} is {to!r}; use a Spark SQL type, such as int, date or decimal(18,2)")
    value = F.expr(f"try_cast({quote(name)} AS {to})")
    lost = value.isNull() & (F.trim(quoted(name).cast("string")) != "")
    message = f"column {name!r} holds a value that is not of type {to}; correct it, or derive the column with try_cast"
    return F.when(lost, F.raise_error(message)).otherwise(value)


def _ordering(frame: DataFrame, sql: str) -> Column:
    order = ordering(sql, frame.columns)
    method = f"{'desc' if order.descending else 'asc'}_nulls_{'first' if order.nulls_first else 'last'}"
    return getattr(term(frame, order.term), method)()
