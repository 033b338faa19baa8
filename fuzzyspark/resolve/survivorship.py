"""Each rule as an aggregate, so that all the columns of a golden record cost one shuffle."""

from collections.abc import Mapping

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import NumericType, StringType

from fuzzyspark.engine.spark.frames import quote, quoted, require_columns, require_frame
from fuzzyspark.errors import ConfigError
from fuzzyspark.rules import Rule

SIZE = "_rows"
_NUMBER = "decimal(38,12)"


def merge_groups(rows: DataFrame, rules: Mapping[str, Rule], group: str, canonical: str) -> DataFrame:
    require_frame(rows, "grouped input")
    require_columns(rows, [group, canonical, *rules, *(rule.by for rule in rules.values() if rule.by)], "grouped input")
    if group in rules:
        raise ConfigError(f"{group!r} is the groups' key; give it no rule")
    if SIZE in [name.lower() for name in rows.columns]:
        raise ConfigError(f"the grouped input has a column {SIZE!r}, which golden records add; rename it")
    per_row = ("_key_in", "_score", canonical, group)
    kept = [name for name in rows.columns if name in rules or not (name in per_row or name.startswith("_Similarity_"))]

    # A result that was read back from a CSV file has its flag as text.
    is_canonical = quoted(canonical).cast("boolean").eqNullSafe(True)
    counts = {name: f"__count_{i}" for i, name in enumerate(rules) if rules[name].rule == "most_frequent"}
    counted = rows.repartition(quoted(group)) if counts else rows
    for name, count in counts.items():
        counted = counted.withColumn(count, F.count("*").over(Window.partitionBy(quoted(group), quoted(name))))
    merged = counted.groupBy(quoted(group)).agg(
        *(_merged(rows, n, rules.get(n, Rule("canonical")), is_canonical, counts.get(n)).alias(n) for n in kept),
        F.count("*").alias(SIZE),
        F.count(F.when(is_canonical, True)).alias("__canonical_rows"),
    )
    broken = F.raise_error("a group does not have exactly one canonical row; build golden records before filtering")
    return merged.where(F.when(F.col("__canonical_rows") == 1, True).otherwise(broken)).drop("__canonical_rows")


def _merged(rows: DataFrame, name: str, rule: Rule, is_canonical: Column, count: str | None) -> Column:
    value, is_text = quoted(name), _is(rows, name, StringType)
    if rule.rule == "canonical":
        return F.first(F.when(is_canonical, value), ignorenulls=True)
    if rule.rule == "sum":
        if is_text:
            return F.sum(_checked(rows, name, _try_cast(name, _NUMBER), "a number")).cast("double")
        if not _is(rows, name, NumericType):
            raise ConfigError(f"column {name!r} holds no numbers; give it another rule than 'sum'")
        return F.sum(value)
    if "map<" in rows.schema[name].dataType.simpleString():
        raise ConfigError(f"column {name!r} holds maps, which have no order; leave it with the rule 'canonical'")

    if rule.rule in ("min", "max"):
        # Files give numbers as text, where "10" would come before "9".
        ranks = [_try_cast(name, "double")] if is_text else []
    elif count is not None:
        ranks = [-F.col(count), ~is_canonical]
    elif rule.rule == "longest":
        ranks = [-F.length(F.trim(value.cast("string"))), ~is_canonical]
    elif rule.rule == "latest":
        moment = _moment(rows, rule.by or "")
        ranks = [moment.isNull(), -moment, ~is_canonical]
    else:
        source, order = quoted(rule.by or "").cast("string"), rule.order or []
        places = [F.when(source == str(listed), place) for place, listed in enumerate(order)]
        ranks = [F.coalesce(*places, F.lit(len(order))), ~is_canonical]
    ranked = F.when(_present(rows, name), F.struct(*ranks, value.alias("value")))
    return (F.max if rule.rule == "max" else F.min)(ranked)["value"]


def _moment(rows: DataFrame, name: str) -> Column:
    """A number, a date or a time, typed or as text, as a number that grows with it."""
    if _is(rows, name, NumericType):
        return quoted(name)
    micros = F.unix_micros(_try_cast(name, "timestamp"))
    moment = F.coalesce(_try_cast(name, _NUMBER), micros) if _is(rows, name, StringType) else micros
    return _checked(rows, name, moment, "a number or a date such as 2024-03-31")


def _checked(rows: DataFrame, name: str, converted: Column, what: str) -> Column:
    message = f"column {name!r} holds a value that is not {what}; convert the column first"
    return F.when(_present(rows, name) & converted.isNull(), F.raise_error(message)).otherwise(converted)


def _present(rows: DataFrame, name: str) -> Column:
    return quoted(name).rlike(r"(?U)\S") if _is(rows, name, StringType) else quoted(name).isNotNull()


def _try_cast(name: str, to: str) -> Column:
    return F.expr(f"try_cast({quote(name)} AS {to})")


def _is(rows: DataFrame, name: str, kind: type) -> bool:
    return isinstance(rows.schema[name].dataType, kind)
