"""Group ids that rows bring with them to a new state, from an older master table."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.engine.flow import Channel, Flow, Parcel, Parts
from fuzzyspark.engine.values import as_text
from fuzzyspark.errors import DataError
from fuzzyspark.store.changes import NO_GROUP
from fuzzyspark.store.schema import ROWS, schema_of

_WHOLE_NUMBER = r"^\d{1,18}$"
_FOUND = Channel("seeds", highest=pa.int64(), bad=pa.large_string())


def first_free_id(rows: Flow, seed: str) -> int:
    """The number after all those in the packed column `seed`, which is checked."""
    found = rows.only(ROWS).each(partial(_check, seed)).table(_FOUND)
    if (bad := pc.min(found["bad"]).as_py()) is not None:
        raise DataError(f"the seed_ids column holds {bad!r:.60}; use whole numbers from 0 up, or blanks for no id")
    return max(pc.max(found["highest"]).as_py(), 0) + 1


def seed_ids(values: pa.ChunkedArray) -> np.ndarray:
    texts = pc.utf8_trim_whitespace(as_text(values))
    numbers = pc.if_else(pc.match_substring_regex(texts, _WHOLE_NUMBER), texts, None).cast(pa.int64())
    return numbers.fill_null(NO_GROUP).to_numpy().copy()


def _check(seed: str, shard: int, parts: Parts) -> Iterator[Parcel]:
    ids, texts = seed_ids(parts[ROWS][seed]), pc.utf8_trim_whitespace(as_text(parts[ROWS][seed]))
    bad = texts.filter(pa.array((ids == NO_GROUP) & (pc.binary_length(texts).fill_null(0).to_numpy() > 0)))
    yield _FOUND.at(shard, pa.table([[ids.max(initial=0)], [pc.min(bad).as_py()]], schema=schema_of(_FOUND)))
