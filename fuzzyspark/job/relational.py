"""The steps that are plain Spark: union, exact join, split and aggregate."""

from collections.abc import Mapping
from functools import reduce
from operator import and_

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fuzzyspark.columns import parse_on
from fuzzyspark.engine.spark.frames import quoted, require_columns
from fuzzyspark.errors import ConfigError, DataError
from fuzzyspark.job.sections import Aggregate, Join, Split, Union
from fuzzyspark.job.shaping import term

Frames = Mapping[str, DataFrame]


def union(step: Union, frames: Frames) -> DataFrame:
    """Rows of every input, by column name. A column that is text in one input is text in all, so `007` survives."""
    types = {name: {column.casefold(): kind for column, kind in frames[name].dtypes} for name in step.from_}
    everything = {column.casefold(): column for name in step.from_ for column in frames[name].columns}
    text = {column for kinds in types.values() for column, kind in kinds.items() if kind == "string"}
    if step.origin and step.origin.casefold() in everything:
        raise ConfigError(f"origin is {step.origin!r}, which is already a column; choose another name")
    parts = []
    for name in step.from_:
        missing = [column for folded, column in everything.items() if folded not in types[name]]
        if missing and not step.fill_missing:
            raise ConfigError(f"{name!r} has no column {missing[0]!r}; align it with columns, or set fill_missing")
        part = frames[name]
        part = part.select(
            [quoted(c).cast("string").alias(c) if c.casefold() in text else quoted(c) for c in part.columns]
        )
        parts.append(part.withColumn(step.origin, F.lit(name)) if step.origin else part)
    return reduce(lambda first, second: first.unionByName(second, allowMissingColumns=True), parts)


def join(step: Join, frames: Frames) -> DataFrame:
    rows, reference, on = frames[step.from_], frames[step.reference], parse_on(step.on)
    wanted = reference.columns if step.copy is None else step.copy
    copied = wanted if isinstance(wanted, dict) else {name: step.prefix + name for name in wanted}
    require_columns(rows, [column.column for column in on], "input")
    require_columns(reference, [*(column.reference_column for column in on), *copied], "reference")

    # The reference's columns travel under names of their own, since both sides may be the same frame.
    keys = {f"__key_{i}": column for i, column in enumerate(on)}
    values = {f"__value_{i}": name for i, name in enumerate(copied)}
    right = reference.select(
        *(quoted(column.reference_column).alias(name) for name, column in keys.items()),
        *(quoted(column).alias(name) for name, column in values.items()),
    )
    if step.first:
        least = F.min(F.struct(F.lit(0), *values)).alias("__least")
        right = right.groupBy(*keys).agg(least).select(*keys, *(F.col("__least")[name].alias(name) for name in values))
    sides = [(quoted(column.column), F.col(name)) for name, column in keys.items()]
    equal = reduce(and_, [ours.eqNullSafe(theirs) if step.nulls_match else ours == theirs for ours, theirs in sides])

    if step.how == "anti":
        return rows.join(right, equal, "left_anti")
    if step.how == "required" and (unmatched := rows.join(right, equal, "left_anti").count()):
        raise DataError(f'{unmatched:,} rows have no match in {step.reference!r}; to keep them use how = "left"')
    joined = rows.join(right, equal, "inner" if step.how == "required" else step.how)
    return joined.select(*map(quoted, rows.columns), *(F.col(name).alias(copied[c]) for name, c in values.items()))


def split(step: Split, frames: Frames) -> list[DataFrame]:
    """One frame for each case, then one for the rest. A row goes to the first case that is true; null is not true."""
    # One column decides for all the outputs, so that even a condition on rand() sends a row to just one.
    route = F.lit(len(step.cases))
    for number, sql in reversed(list(enumerate(step.cases.values()))):
        route = F.when(F.expr(sql), number).otherwise(route)
    rows = frames[step.from_].withColumn("__route", route)
    return [rows.where(F.col("__route") == number).drop("__route") for number in range(len(step.cases) + 1)]


def aggregate(step: Aggregate, frames: Frames) -> DataFrame:
    rows = frames[step.from_]
    by = [term(rows, sql) for sql in step.by]
    if not step.values:
        return rows.select(by).distinct()
    return rows.groupBy(by).agg(*(F.expr(sql).alias(name) for name, sql in step.values.items()))
