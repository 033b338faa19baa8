"""Union, exact join, split and aggregate on Spark."""

from collections.abc import Callable, Mapping
from functools import reduce
from operator import and_

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fuzzyspark.engine.spark.frames import quoted
from fuzzyspark.job.sections import Aggregate, Join, Split, Union
from fuzzyspark.job.sql.shaping import term

Frames = Mapping[str, DataFrame]


def union(step: Union, frames: Frames) -> DataFrame:
    """Rows of every input, by column name. A column that is text in one input is text in all, so `007` survives."""
    step.united({name: frames[name].columns for name in step.from_})
    text = {column.casefold() for name in step.from_ for column, kind in frames[name].dtypes if kind == "string"}
    parts = []
    for name in step.from_:
        part = frames[name]
        part = part.select(
            [quoted(c).cast("string").alias(c) if c.casefold() in text else quoted(c) for c in part.columns]
        )
        parts.append(part.withColumn(step.origin, F.lit(name)) if step.origin else part)
    return reduce(lambda first, second: first.unionByName(second, allowMissingColumns=True), parts)


def join(step: Join, frames: Frames) -> DataFrame:
    rows, reference = frames[step.from_], frames[step.reference]
    copied = step.copied(rows.columns, reference.columns)

    # The reference's columns travel under names of their own, since both sides may be the same frame.
    keys = {f"__key_{i}": column for i, column in enumerate(step.pairs)}
    values = {f"__value_{i}": name for i, name in enumerate(copied)}
    right = reference.select(
        *(quoted(step.pairs[column]).alias(name) for name, column in keys.items()),
        *(quoted(column).alias(name) for name, column in values.items()),
    )
    if step.first:
        least = F.min(F.struct(F.lit(0), *values)).alias("__least")
        right = right.groupBy(*keys).agg(least).select(*keys, *(F.col("__least")[name].alias(name) for name in values))
    sides = [(quoted(column), F.col(name)) for name, column in keys.items()]
    equal = reduce(and_, [ours.eqNullSafe(theirs) if step.nulls_match else ours == theirs for ours, theirs in sides])

    if step.how == "anti":
        return rows.join(right, equal, "left_anti")
    if step.how == "required":
        step.require_matched(rows.join(right, equal, "left_anti").count())
    joined = rows.join(right, equal, "inner" if step.how == "required" else step.how)
    return joined.select(*map(quoted, rows.columns), *(F.col(name).alias(copied[c]) for name, c in values.items()))


def split(step: Split, frames: Frames, keep: Callable[[DataFrame], DataFrame]) -> list[DataFrame]:
    """One frame for each case, then one for the rest. A row goes to the first case that is true; null is not true."""
    # One column decides for all the outputs, so that even a condition on rand() sends a row to just one.
    route = F.lit(len(step.cases))
    for number, sql in reversed(list(enumerate(step.cases.values()))):
        route = F.when(F.expr(sql), number).otherwise(route)
    rows = keep(frames[step.from_].withColumn("__route", route))
    return [rows.where(F.col("__route") == number).drop("__route") for number in range(len(step.cases) + 1)]


def aggregate(step: Aggregate, frames: Frames) -> DataFrame:
    rows = frames[step.from_]
    by = [term(rows, sql) for sql in step.by]
    if not step.values:
        return rows.select(by).distinct()
    return rows.groupBy(by).agg(*(F.expr(sql).alias(name) for name, sql in step.values.items()))
