"""From users' rows to what a store keeps of them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from fuzzyspark.arrays import find, hash_strings
from fuzzyspark.blocking.candidates import Search, postings_of
from fuzzyspark.blocking.folded_postings import folded
from fuzzyspark.engine.flow import Flow, Parcel, Parts, counter, joined, scatter
from fuzzyspark.engine.intake import Intake
from fuzzyspark.engine.rows import ROW, block_of, lend_rows
from fuzzyspark.engine.spark.kinds import arrow_schema
from fuzzyspark.errors import ConfigError, LimitError
from fuzzyspark.pipeline.records import Layout, hash_ids, normalise_rows
from fuzzyspark.text.records import Spec

POSITIONS = 1 << 33  # in a partition, of Spark's row numbers


def stored_schema(schema: T.StructType) -> dict[str, Any]:
    """Whether a column may hold nulls differs from one batch to the next, so in a store they all may."""

    def loosened(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(loosened, node))
        if not isinstance(node, dict):
            return node
        flags = ("nullable", "containsNull", "valueContainsNull")
        return {key: key in flags or (value if key == "metadata" else loosened(value)) for key, value in node.items()}

    return loosened(schema.jsonValue())


def storable(frame: DataFrame, role: str) -> None:
    if repeated := [name for name in frame.columns if frame.columns.count(name) > 1]:
        raise ConfigError(f"the {role} has several columns called {repeated[0]!r}; rename all but one")


def column_types(schema: T.StructType) -> dict[str, str]:
    return {field.name: field.dataType.simpleString() for field in schema.fields}


def labels_of(keys: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """An id for each key, which names its home."""
    return hash_ids(hash_strings(keys))


@dataclass(frozen=True)
class Enterer:
    """Makes `rows` and `entries`, with the same Arrow types in every session."""

    spec: Spec
    layout: Layout
    schema: pa.Schema

    @staticmethod
    def of(intake: Intake, spec: Spec, layout: Layout) -> "Enterer":
        return Enterer(spec, layout, arrow_schema(T.StructType.fromJson(stored_schema(intake.prepared().schema))))

    def enter(self, rows: pa.Table | None, shard: int) -> tuple[pa.Table, pa.Table]:
        """An entry has the columns that `collapse` takes and, if there is a key, that as text and its `label`."""
        rows = self.schema.empty_table() if rows is None else rows
        columns = [rows[f.name] if rows[f.name].type == f.type else rows[f.name].cast(f.type) for f in self.schema]
        rows = pa.Table.from_arrays(columns, schema=self.schema).combine_chunks()
        entries = joined(normalise_rows(self.spec, {"new": self.layout}, 1, shard, {"new": rows}))["new_rows"]
        if key := self.layout.key:
            # Where the key goes depends on this run's decisions.
            entries = entries.drop_columns([key] if key in entries.column_names else []).append_column(key, rows[key])
            entries = entries.append_column("label", pa.array(labels_of(rows[key])))
        return rows, entries.combine_chunks()


def entered(rows: pa.Table, entries: pa.Table, shard: int) -> Iterator[Parcel]:
    """Leave new rows in their shard, counted for `next_row`."""
    yield Parcel(shard, "rows", rows)
    yield Parcel(shard, "entries", entries)
    top = (rows[ROW].to_numpy() % POSITIONS).max(initial=-1) + 1
    yield counter(shard, **{f"top_{shard}": top, "added": len(rows)})


def next_row(kept: Flow, before: int) -> int:
    after = max(before, *(kept.counts[f"top_{shard}"] for shard in range(kept.shards)))
    if after > POSITIONS * 3 // 4:
        raise LimitError("the store has run out of row numbers; split the input into more partitions, or start anew")
    return after


def keys_of(entries: pa.Table, search: Search) -> pa.Table:
    """For each entry its `row`, and its postings folded. They do not depend on the low bits of its record's id."""
    ids = entries["hash"].to_numpy()
    first = find(ids, ids) == np.arange(len(ids))
    records = entries.select(["text", "exact_key", "hash"]).rename_columns(["text", "exact_key", "id"]).filter(first)
    return folded(postings_of(records, search), ids).append_column(ROW, entries[ROW])


def add_keys(search: Search, shard: int, parts: Parts) -> Iterator[Parcel]:
    """A stage: `keys` for the `entries`."""
    yield Parcel(shard, "keys", keys_of(parts["entries"], search))


def send_to_rows(name: str, table: pa.Table, shards: int) -> Iterator[Parcel]:
    """Send what is known of some rows to where they lie."""
    return scatter(name, table, block_of(table[ROW].to_numpy()) % shards, shards)


def among(table: pa.Table, rows: pa.Table) -> np.ndarray:
    return find(table[ROW].to_numpy(), rows[ROW].to_numpy()) >= 0


def live(parts: Parts, name: str, wanted: np.ndarray | None = None) -> pa.Table:
    """A stored table, or its `wanted` part, less the rows that are gone."""
    table = parts[name] if wanted is None else parts[name].filter(wanted)
    return table.filter(~among(table, parts["gone"])) if len(parts.get("gone", ())) else table


def lend_stored(columns: Sequence[str], shards: int, shard: int, parts: Parts) -> Iterable[Parcel]:
    """A stage: `lend_rows`, for few asks of many stored `rows`."""
    asked = parts["rows"].select([ROW, *columns]).filter(among(parts["rows"], parts["asks"]))
    return lend_rows("rows", columns, shards, shard, parts | {"rows": asked})
