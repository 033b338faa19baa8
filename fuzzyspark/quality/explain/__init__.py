"""Say why two rows were matched or were not, by following them through what a run's own steps left."""

import os
from collections.abc import Iterable
from typing import Any

from fuzzyspark.api.arguments import as_keys, small_table
from fuzzyspark.api.results import replaying
from fuzzyspark.channels import LEFT, RIGHT
from fuzzyspark.engine import is_spark_frame
from fuzzyspark.engine.local.libraries import LIBRARIES
from fuzzyspark.errors import ConfigError, LimitError
from fuzzyspark.quality.explain.findings import Explanation
from fuzzyspark.quality.explain.grouping import grouping_verdicts
from fuzzyspark.quality.explain.lookup import lookup_verdicts
from fuzzyspark.quality.explain.rows import RowName, named_rows
from fuzzyspark.quality.explain.scores import Asked
from fuzzyspark.settings import Frame, Place

MAX_PAIRS = 100_000


def explain(result: Frame, left: RowName, right: RowName) -> Explanation:
    """Why two rows of a lookup or a grouping were matched or, if not, what lost them and what would keep them.

    `result` is the frame that `fs.lookup` or `fs.group` returned. In a lookup, `left` is an input row and `right` a
    reference row. Name a row by its `key` or `reference_key`, by a grouping's `_key_in`, or by its values in the
    columns matched on, as in {"name": "Jon Smith"}.

    It reads the rows and the candidates as the run left them, and repeats only the steps that may have lost the pair.
    """
    return explain_many(result, [(left, right)])[0]


def explain_many(result: Frame, pairs: Iterable[tuple[RowName, RowName]] | Frame | Place) -> list[Explanation]:
    """`explain` for each pair in turn, in the time of one. A table of pairs has the columns `left` and `right`."""
    listed = _listed(pairs)
    with replaying(result) as replay:
        if not listed:
            return []
        task, other = ("lookup", RIGHT) if RIGHT in replay.tables else ("group", LEFT)
        lefts, rights = zip(*listed, strict=True)
        asked = Asked(replay, named_rows(replay, LEFT, lefts), named_rows(replay, other, rights))
        verdicts = (lookup_verdicts if task == "lookup" else grouping_verdicts)(replay, asked)
        return [
            Explanation(task, *pair, asked.similarity(index), asked.columns(index), why=why, **verdict)
            for index, (pair, why, verdict) in enumerate(zip(listed, asked.reasons(), verdicts, strict=True))
        ]


def _listed(pairs: Any) -> list[tuple[RowName, RowName]]:
    is_frame = is_spark_frame(pairs) or any(library.owns(pairs, library.frame_class) for library in LIBRARIES)
    if is_frame or isinstance(pairs, str | os.PathLike):
        columns = small_table(pairs, "pairs", ("left", "right"), MAX_PAIRS)
        return list(zip(*(as_keys(column).to_pylist() for column in columns), strict=True))
    listed = list(pairs) if isinstance(pairs, Iterable) else [pairs]
    if len(listed) > MAX_PAIRS:
        raise LimitError(f"there are more than {MAX_PAIRS:,} pairs, which is the limit; pass fewer")
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in listed):
        raise ConfigError("pairs are not all pairs; pass a list of (left, right), or a table with those columns")
    return listed
