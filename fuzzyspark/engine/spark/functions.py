"""A kernel as a Spark column function."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import Column, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fuzzyspark.engine.spark.frames import quoted

Kernel = Callable[[pa.Array, pa.Array], np.ndarray]


def are_columns(values: Sequence[object]) -> bool:
    """Whether they are Spark columns or, in an active session, their names."""
    # Classic and Connect columns share no base class before Spark 4.
    columns = [type(value).__module__.startswith("pyspark.") for value in values]
    named = all(column or isinstance(value, str) for column, value in zip(columns, values, strict=True))
    return named and (any(columns) or _has_session())


def of_two_texts(kernel: Kernel, left: Column | str, right: Column | str) -> Column:
    def function(ours: pd.Series, theirs: pd.Series) -> pd.Series:
        texts = (pa.array(side.to_numpy(object), pa.large_string(), from_pandas=True) for side in (ours, theirs))
        return pd.Series(kernel(*texts))

    sides = [(quoted(side) if isinstance(side, str) else side).cast("string") for side in (left, right)]
    return F.pandas_udf(function, T.DoubleType())(*sides)  # type: ignore[call-overload]


def _has_session() -> bool:
    try:
        SparkSession.active()
    except PySparkException:
        return False
    return True
