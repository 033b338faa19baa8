"""`fs.similarity`."""

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fuzzyspark.columns import Fuzzy
from fuzzyspark.comparators.similarity import Scorer
from fuzzyspark.comparators.statistics import term_statistics
from fuzzyspark.engine.spark.frames import quoted
from fuzzyspark.errors import ConfigError
from fuzzyspark.text.records import Spec, make_records


def similarity(left: Column | str, right: Column | str) -> Column:
    """The similarity of two columns' values, from 0 to 1, for your own joins. It is 0 if either is null or blank.

    This is the scorer of `lookup`, but with no reference to say which words are rare, so they all count alike.
    """
    for side in (left, right):
        # Classic and Connect columns share no base class before Spark 4.
        if not isinstance(side, str) and type(side).__name__ != "Column":
            raise ConfigError(f"similarity got a {type(side).__name__}; pass columns or their names, as in F.lit('x')")
    sides = [(quoted(side) if isinstance(side, str) else side).cast("string") for side in (left, right)]
    return F.pandas_udf(_similarities, T.DoubleType())(*sides)  # type: ignore[call-overload]


def _similarities(left: pd.Series, right: pd.Series) -> pd.Series:
    spec, count = Spec((Fuzzy("value"),)), len(left)
    values = pa.array(
        np.concatenate([side.to_numpy(object) for side in (left, right)]), pa.large_string(), from_pandas=True
    )
    texts = make_records([values], spec)["text"]
    scorer = Scorer(texts, spec.fuzzy, term_statistics(texts[:0], 1, 0))
    return pd.Series(scorer.compare(np.arange(count), np.arange(count) + count).similarity)
