"""Users' column names and values on their way into Spark expressions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

if TYPE_CHECKING:
    import pyarrow as pa


BatchFunction = Callable[[Iterable["pa.RecordBatch"]], Iterator["pa.RecordBatch"]]


# For each living result or local file: the frame and the function that its batches come from.
_MADE_BY: WeakKeyDictionary[DataFrame, tuple[DataFrame, BatchFunction]] = WeakKeyDictionary()


def from_batches(source: DataFrame, function: BatchFunction, schema: StructType, names: Sequence[str]) -> DataFrame:
    """`mapInArrow`, for a frame that may well go straight on to `map_batches`."""
    frame = source.mapInArrow(function, schema).toDF(*names)
    note_batches(frame, source, function)
    return frame


def note_batches(frame: DataFrame, source: DataFrame, function: BatchFunction) -> None:
    """Tell `map_batches` that a function makes the rows of a frame from those of a `source`."""
    _MADE_BY[frame] = source, function


def has_batches(frame: DataFrame) -> bool:
    return frame in _MADE_BY and not frame.is_cached


def map_batches(frame: DataFrame, function: BatchFunction, schema: StructType | str) -> DataFrame:
    """`mapInArrow`, with the columns under other names.

    Between two Python functions, Spark would take every batch apart into rows and put it together again.
    """
    if has_batches(frame):
        source, first = _MADE_BY[frame]
        return source.mapInArrow(lambda batches: function(first(batches)), schema)
    return frame.toDF(*(f"c{at}" for at in range(len(frame.columns)))).mapInArrow(function, schema)


def quote(name: str) -> str:
    """A column name as Spark SQL text."""
    return "`" + name.replace("`", "``") + "`"


def quoted(name: str) -> Column:
    return F.col(quote(name))
