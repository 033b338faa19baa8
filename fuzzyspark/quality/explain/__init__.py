"""Say why two rows were matched or were not, by going through a run's own stages again."""

from collections.abc import Iterable, Sequence
from typing import Any

from pyspark.sql import DataFrame

from fuzzyspark.api.arguments import bounded_rows, key_texts
from fuzzyspark.api.results import Replay, replaying
from fuzzyspark.errors import ConfigError, LimitError
from fuzzyspark.pipeline.steps import collapsed
from fuzzyspark.quality.explain.findings import Explanation
from fuzzyspark.quality.explain.grouping import grouping_verdicts
from fuzzyspark.quality.explain.lookup import lookup_verdicts
from fuzzyspark.quality.explain.rows import RowName, named_rows
from fuzzyspark.quality.explain.scores import Asked

MAX_PAIRS = 100_000


def explain(result: DataFrame, left: RowName, right: RowName) -> Explanation:
    """Why two rows of a lookup or a grouping were matched or, if not, what lost them and what would keep them.

    `result` is the frame that `fs.lookup` or `fs.group` returned. In a lookup, `left` is an input row and `right` a
    reference row. Name a row by its `key` or `reference_key`, by a grouping's `_key_in`, or by its values in the
    columns matched on, as in {"name": "Jon Smith"}.

    Repeats the search for candidates, on the rows as the run read them, so it takes about as long as the run did.
    """
    return explain_many(result, [(left, right)])[0]


def explain_many(result: DataFrame, pairs: Iterable[tuple[RowName, RowName]] | DataFrame) -> list[Explanation]:
    """`explain` for each pair in turn, in the time of one. A frame of pairs has the columns `left` and `right`."""
    given: Any = pairs
    if hasattr(given, "mapInArrow"):
        given = bounded_rows(given.select(*key_texts(given, "table of pairs")), MAX_PAIRS, "pairs")
    listed = list(given) if isinstance(given, Iterable) else [given]
    if len(listed) > MAX_PAIRS:
        raise LimitError(f"there are more than {MAX_PAIRS:,} pairs, which is the limit; pass fewer")
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in listed):
        raise ConfigError("pairs are not all pairs; pass a list of (left, right), or a Spark frame with those columns")
    with replaying(result) as replay:
        return explain_pairs(replay, listed)


def explain_pairs(replay: Replay, pairs: Sequence[tuple[RowName, RowName]]) -> list[Explanation]:
    if not pairs:
        return []
    task = "lookup" if "right" in replay.layouts else "group"
    records = collapsed(replay.rows, replay.options.spec, replay.layouts)
    left = named_rows(replay, records, "left", [pair[0] for pair in pairs])
    right = named_rows(replay, records, "right" if task == "lookup" else "left", [pair[1] for pair in pairs])
    asked = Asked(replay, left, right)
    verdicts = (lookup_verdicts if task == "lookup" else grouping_verdicts)(replay, records, asked)
    return [
        Explanation(task, *pair, asked.similarity(index), asked.columns(index), **verdict)
        for index, (pair, verdict) in enumerate(zip(pairs, verdicts, strict=True))
    ]
