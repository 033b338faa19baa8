"""`fs.similarity`."""

import sys
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from fuzzyspark.columns import Fuzzy, Kind
from fuzzyspark.comparators.similarity import Scorer
from fuzzyspark.comparators.statistics import term_statistics
from fuzzyspark.engine.local.libraries import LIBRARIES, Library
from fuzzyspark.engine.values import as_text
from fuzzyspark.errors import ConfigError
from fuzzyspark.text.records import Spec, make_records


def similarity(left: Any, right: Any, *, kind: Kind = "text") -> Any:
    """The similarity of two columns' values, from 0 to 1, for your own joins. It is 0 if either is null or blank.

    Spark columns give a Spark column. A pandas or Polars series or an Arrow array gives one of the same kind, and
    the other side may be one string. Two strings give a number or, while a Spark session is active, name columns.

    This is the scorer of `lookup`, but with no reference to say which words are rare, so they all count alike.
    Nor is the `kind` of value inferred, since a score must not depend on the other rows.
    """
    left, right = ("" if _is_missing(side) else side for side in (left, right))
    sides, score = (left, right), partial(_similarities, Fuzzy("value", kind=kind))
    if "pyspark" in sys.modules:
        from fuzzyspark.engine.spark.functions import are_columns, of_two_texts

        if all(side != "" for side in sides if isinstance(side, str)) and are_columns(sides):
            return of_two_texts(score, left, right)
    if all(isinstance(side, str) for side in sides):
        return float(score(*(pa.array([side], pa.string()) for side in sides))[0])
    series = left if not isinstance(left, str) else right
    library = _library_of(series)
    texts = [
        pa.repeat(side, len(series)) if isinstance(side, str) else as_text(_library_of(side).to_arrow(side))
        for side in sides
    ]
    if len(texts[0]) != len(texts[1]):
        raise ConfigError(f"similarity got {len(texts[0]):,} and {len(texts[1]):,} values; give columns of one length")
    return library.beside(series, pa.chunked_array([score(*texts)], pa.float64()))


def _is_missing(value: Any) -> bool:
    """As a cell of a pandas column of text may be."""
    return value is None or type(value).__name__ == "NAType" or (isinstance(value, float) and np.isnan(value))


def _library_of(series: Any) -> Library:
    for library in LIBRARIES:
        if library.owns(series, *library.series_classes):
            return library
    raise ConfigError(f"similarity got a {type(series).__name__}; pass columns or strings")


def _similarities(column: Fuzzy, left: pa.Array, right: pa.Array) -> np.ndarray:
    spec, count = Spec((column,)), len(left)
    values = pa.concat_arrays([side.cast(pa.large_string()) for side in (left, right)])
    texts = make_records([values], spec)["text"]
    scorer = Scorer(texts, spec.fuzzy, term_statistics(texts[:0], 1, 0))
    return scorer.compare(np.arange(count), np.arange(count) + count).similarity
