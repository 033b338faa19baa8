"""Read a database's tables and queries, and run statements in it."""

from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fuzzyspark.errors import ConfigError
from fuzzyspark.io.endpoints import Endpoint, Source
from fuzzyspark.io.rows import spelt_in

_FETCHED_ROWS = "10000"  # without a fetch size, PostgreSQL's driver holds the whole result in memory
_RANGED = (T.NumericType, T.DateType, T.TimestampType)


def options(endpoint: Endpoint) -> dict[str, str]:
    """Spark blanks an option named "password" wherever it prints options."""
    login = {"url": endpoint.url, "driver": endpoint.database.driver, "user": endpoint.user}
    return {name: value for name, value in {**login, "password": endpoint.password()}.items() if value}


def table_name(endpoint: Endpoint) -> str:
    return endpoint.database.name(endpoint.database.parts(endpoint.table or ""))


def read(spark: SparkSession, source: Source) -> DataFrame:
    if source.query:  # a closing semicolon or comment would break the brackets
        rows = f"({source.query.strip().rstrip(';')}\n) queried"
    else:
        rows = table_name(source) if source.database.driver else source.table or ""
    # A filter that the database ran would follow its collation, and not Spark SQL's meaning.
    reader = spark.read.format("jdbc").options(
        **options(source), dbtable=rows, fetchsize=_FETCHED_ROWS, pushDownPredicate="false"
    )
    whole = reader.load()
    return reader.options(**_ranges(whole, rows, source)).load() if source.partition_column else whole


def _ranges(whole: DataFrame, rows: str, source: Source) -> dict[str, str]:
    """The bounds only spread the work: rows outside them, and nulls, are read too."""
    [name] = spelt_in([source.partition_column or ""], whole.columns, source)
    kind = whole.schema[name].dataType
    if not isinstance(kind, _RANGED):
        raise ConfigError(f"partition_column {name!r} holds {kind.simpleString()}; name a number, date or timestamp")
    column = source.database.quote(name)
    ends = _queried(whole.sparkSession, source, f"SELECT MIN({column}) AS low, MAX({column}) AS high FROM {rows}")
    bounds = [F.col(end).cast("long") if isinstance(kind, T.NumericType) else F.col(end) for end in ends.columns]
    low, high = ends.select([bound.cast("string") for bound in bounds]).collect()[0]
    if low is None:
        return {}
    return {"partitionColumn": name, "lowerBound": low, "upperBound": high, "numPartitions": str(source.connections)}


def ask(spark: SparkSession, endpoint: Endpoint, query: str, *, after: str | None = None) -> list[dict[str, Any]]:
    """The query's rows, once the statement `after` has run. The statement must be safe to run twice."""
    return [row.asDict() for row in _queried(spark, endpoint, query, after).collect()]


def holds(spark: SparkSession, endpoint: Endpoint, condition: str, *, after: str | None = None) -> bool:
    query = f"SELECT CASE WHEN {condition} THEN 1 ELSE 0 END AS answer"
    return bool(ask(spark, endpoint, query, after=after)[0]["answer"])


def _queried(spark: SparkSession, endpoint: Endpoint, query: str, after: str | None = None) -> DataFrame:
    """A read's opening statement is the DataFrame API's only way to run SQL in a database.

    Any fetch size but 0 would turn PostgreSQL's auto-commit off.
    """
    reader = spark.read.format("jdbc").options(**options(endpoint), query=query, fetchsize="0")
    return (reader.option("sessionInitStatement", after) if after else reader).load()
