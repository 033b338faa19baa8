"""The rows of an index that users query: each token of each column, with its frequency and the rows that hold it."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from fuzzyspark.engine.flow import Flow, Parts
from fuzzyspark.engine.local_flow import LocalFlow
from fuzzyspark.text.normalise import END
from fuzzyspark.text.records import Spec

ROWS_PER_LIST = 1_500_000  # the ids of a common token are spread over several rows beyond this
_TEXTS = T.StructType().add("id", T.StringType()).add("text", T.StringType()).add("sign", T.LongType())


def row_ids(table: pa.Table, key: str | None) -> pa.ChunkedArray:
    """A row is known by its key or else by a hash of its values."""
    return table[key or "content"].cast(pa.string())


def token_rows(spark: SparkSession, changes: Flow, spec: Spec, key: str | None, rows: int) -> DataFrame:
    """What a commit adds: `frequency` counts the `entries` with the token, less those `removed`."""
    texts = changes.only("entries", "removed").frame(spark, partial(_texts, key), _TEXTS)
    if isinstance(changes, LocalFlow):
        texts = texts.coalesce(1)  # tells Spark that it need not shuffle
    cells = texts.select("id", "sign", F.posexplode(F.split("text", chr(END))).alias("at", "cell"))
    words = cells.select("id", "sign", "at", F.explode(F.array_distinct(F.split("cell", " "))).alias("token"))
    part = F.pmod(F.xxhash64("id"), F.lit(rows // ROWS_PER_LIST + 1))
    listed = (
        words.where("token != ''")
        .groupBy("token", "at", part.alias("part"))
        .agg(
            F.sum("sign").alias("frequency"),
            F.collect_list(F.when(F.col("sign") > 0, F.col("id"))).alias("row_ids"),
            F.collect_list(F.when(F.col("sign") < 0, F.col("id"))).alias("removed_ids"),
        )
    )
    names = F.array(*(F.lit(column.reference_column) for column in spec.fuzzy), F.lit(None).cast("string"))
    return listed.select("token", names[F.col("at")].alias("column"), "frequency", "row_ids", "removed_ids")


def current_tokens(table: DataFrame) -> DataFrame:
    """The commits' rows netted out to one for each token and column."""
    signed = [
        table.select("token", "column", F.explode(ids).alias("id"), F.lit(sign).alias("sign"))
        for ids, sign in (("row_ids", 1), ("removed_ids", -1))
    ]
    held = signed[0].union(signed[1]).groupBy("token", "column", "id").agg(F.sum("sign").alias("copies"))
    by_token = held.where("copies > 0").groupBy("token", "column")
    return by_token.agg(F.sum("copies").alias("frequency"), F.array_sort(F.collect_list("id")).alias("row_ids"))


def _texts(key: str | None, parts: Parts) -> Iterator[pa.Table]:
    for name, table in parts.items():
        sign = np.full(len(table), -1 if name == "removed" else 1)
        yield pa.table({"id": row_ids(table, key), "text": table["text"].cast(pa.string()), "sign": sign})
