"""The keys that every section has: derive, types, where, columns and order_by."""

import re

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fuzzyspark.engine.spark.frames import quote, quoted, require_columns
from fuzzyspark.errors import ConfigError
from fuzzyspark.job.sections import Shape

_ORDER = re.compile(r"(.*?)(?:\s+(asc|desc))?(?:\s+nulls\s+(first|last))?\s*", re.IGNORECASE | re.DOTALL)
_TYPE = re.compile(r"\w+(\(\d+(, ?\d+)?\))?")


def apply_shape(frame: DataFrame, shape: Shape) -> DataFrame:
    if shape.derive:
        frame = frame.withColumns({name: term(frame, sql) for name, sql in shape.derive.items()})
    if shape.types:
        require_columns(frame, shape.types, "input")
        frame = frame.withColumns({name: _converted(name, to) for name, to in shape.types.items()})
    if shape.where:
        frame = frame.where(F.expr(shape.where))
    if shape.columns:
        frame = frame.select([term(frame, sql) for sql in shape.columns])
    if shape.order_by:
        frame = frame.orderBy([_ordering(frame, sql) for sql in shape.order_by])
    # Spark Connect resolves names only when asked for the columns, so this also finds a mistake in its own step.
    names = [name.casefold() for name in frame.columns]
    if len(set(names)) < len(names):
        repeated = next(name for name in frame.columns if names.count(name.casefold()) > 1)
        raise ConfigError(f"two columns are named {repeated!r}; rename one or leave it out")
    return frame


def term(frame: DataFrame, sql: str) -> Column:
    """The column of exactly this name, whatever characters it holds, or else a Spark SQL expression."""
    return quoted(sql) if sql in frame.columns else F.expr(sql)


def _converted(name: str, to: str) -> Column:
    """A cast that fails on a bad value with ANSI mode off too, where Spark's own would give a null."""
    if not _TYPE.fullmatch(to):
        raise ConfigError(f"the type of {name!r} is {to!r}; use a Spark SQL type, such as int, date or decimal(18,2)")
    value = F.expr(f"try_cast({quote(name)} AS {to})")
    lost = value.isNull() & (F.trim(quoted(name).cast("string")) != "")
    message = f"column {name!r} holds a value that is not of type {to}; correct it, or derive the column with try_cast"
    return F.when(lost, F.raise_error(message)).otherwise(value)


def _ordering(frame: DataFrame, sql: str) -> Column:
    parts = _ORDER.fullmatch(sql)
    if sql in frame.columns or parts is None:
        return term(frame, sql)
    direction = (parts[2] or "asc").lower() + (f"_nulls_{parts[3].lower()}" if parts[3] else "")
    return getattr(term(frame, parts[1]), direction)()
