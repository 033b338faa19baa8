"""The Delta table of a store: its sections, its columns, and how parcels become its rows.

The table is partitioned by section and shard. Sections that people may query are plain columns. The others hold Arrow
tables in binary cells, so that users' columns may have any name and type.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from fuzzyspark.engine.flow import Channel, Parcel, Parts
from fuzzyspark.engine.rows import ROW
from fuzzyspark.engine.wire import encode

SECTION, SHARD = "_name", "_shard"
KEY, ROW_NUMBERS = "blocking_key", "row_numbers"
_LONG, _TEXT = pa.int64(), pa.string()

MANIFEST = Channel("manifest", manifest=_TEXT)
INVERTED_INDEX = Channel("inverted_index", blocking_key=_LONG, row_numbers=pa.list_(_LONG))
TOKENS = Channel(
    "tokens", token=_TEXT, column=_TEXT, frequency=_LONG, row_ids=pa.list_(_TEXT), removed_ids=pa.list_(_TEXT)
)
EVENTS = Channel("events", run=_LONG, event=_TEXT, from_group_id=_LONG, to_group_id=_LONG, rows=_LONG)

# All that is known of a row lies in the shard of its number.
ROWS = Channel("rows", row=_LONG)  # as they were packed
ENTRIES = Channel("entries", row=_LONG)  # normalised, with their sketches
ANSWERS = Channel("answers", row=_LONG, run=_LONG, group=_LONG, other=_LONG)  # the newest of a row counts
GONE = Channel("gone", row=_LONG)  # the rows that have been deleted or replaced
# These lie in the first shard.
STATISTICS = Channel("statistics", json=_TEXT)
DECISIONS = Channel("decisions", left=_TEXT, right=_TEXT, decision=_TEXT, run=_LONG, as_of=_LONG)  # the latest count

PLAIN = (TOKENS, EVENTS, MANIFEST, INVERTED_INDEX)
PACKED = (ROWS, ENTRIES, ANSWERS, GONE, STATISTICS, DECISIONS)


def cell_column(section: Channel) -> str:
    """The column that holds a packed section."""
    return f"_{section.name}"


def schema_of(section: Channel) -> pa.Schema:
    return pa.schema(list(section.columns.items()))


SCHEMA = pa.schema(
    [field for section in PLAIN for field in schema_of(section)]
    + [(SHARD, _LONG), (SECTION, _TEXT), *((cell_column(section), pa.binary()) for section in PACKED)]
)
DELTA_ROWS = Channel("delta_rows")

# On their way to the table, and to lookups in it:
ROW_KEYS = Channel("row_keys", **{ROW: _LONG, "keys": pa.list_(_LONG)})  # the inverted index, before it is inverted
PROBES = Channel("probes", blocking_key=_LONG)


def key_shards(keys: pa.ChunkedArray, shards: int) -> np.ndarray:
    """The shard of the inverted index that holds each key. Keys are hashes, and never negative."""
    return keys.to_numpy() % shards


def as_delta_rows(shard: int, parts: Parts) -> Iterator[Parcel]:
    """A stage: each section's table, in the columns of `SCHEMA`."""
    for section, table in parts.items():
        if section in PACKED:
            cells = [batch["blob"] for batch in encode([section.at(shard, table)])]
            table = pa.table({cell_column(section): pa.chunked_array(cells)})
        given = dict(zip(table.column_names, table.columns, strict=True))
        given |= {SHARD: pa.repeat(shard, len(table)), SECTION: pa.repeat(section.name, len(table))}
        columns = [given[each.name] if each.name in given else pa.nulls(len(table), each.type) for each in SCHEMA]
        yield DELTA_ROWS.at(shard, pa.table(columns, schema=SCHEMA))
