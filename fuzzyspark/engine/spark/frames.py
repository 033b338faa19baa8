"""Users' column names and values on their way into Spark expressions."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from fuzzyspark.errors import ConfigError, suggestion

if TYPE_CHECKING:
    import pyarrow as pa


BatchFunction = Callable[[Iterable["pa.RecordBatch"]], Iterator["pa.RecordBatch"]]
FUSED = "_fuzzyspark_fused"


def map_batches(frame: DataFrame, function: BatchFunction, schema: StructType) -> DataFrame:
    """`mapInArrow`, with the columns under other names.

    A result of ours is already Arrow in a worker, and offers to run the function there, sparing Spark the rows.
    """
    if fused := vars(frame).get(FUSED):
        return fused(function, schema)
    return frame.toDF(*(f"c{at}" for at in range(len(frame.columns)))).mapInArrow(function, schema)


def quote(name: str) -> str:
    """A column name as Spark SQL text."""
    return "`" + name.replace("`", "``") + "`"


def quoted(name: str) -> Column:
    return F.col(quote(name))


def require_frame(value: object, role: str) -> None:
    # Classic and Connect frames share no base class before Spark 4.
    if not hasattr(value, "mapInArrow"):
        kind = f"{type(value).__module__}.{type(value).__name__}"
        raise ConfigError(f"the {role} is a {kind}; pass a Spark DataFrame, as from spark.createDataFrame(...)")


def require_columns(frame: DataFrame, names: Iterable[str], role: str) -> None:
    known = frame.columns
    for name in names:
        if name not in known:
            raise ConfigError(f"the {role} has no column {name!r}; {suggestion(name, known)}")
