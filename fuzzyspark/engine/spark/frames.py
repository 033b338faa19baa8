"""Users' column names and values on their way into Spark expressions."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

if TYPE_CHECKING:
    import pyarrow as pa


BatchFunction = Callable[[Iterable["pa.RecordBatch"]], Iterator["pa.RecordBatch"]]


def map_batches(frame: DataFrame, function: BatchFunction, schema: StructType) -> DataFrame:
    """`mapInArrow`, with the columns under other names."""
    return frame.toDF(*(f"c{at}" for at in range(len(frame.columns)))).mapInArrow(function, schema)


def quote(name: str) -> str:
    """A column name as Spark SQL text."""
    return "`" + name.replace("`", "``") + "`"


def quoted(name: str) -> Column:
    return F.col(quote(name))
