"""Bring the few rows that the page shows to the driver, as plain values of bounded length."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import find, matrix_of
from fuzzyspark.engine.flow import Channel, Flow, Parcel, Parts
from fuzzyspark.engine.rows import ROW
from fuzzyspark.quality.reading import Reader
from fuzzyspark.quality.trace import aligned

MAX_CHARACTERS = 300
SHOWN = Channel("shown", row=pa.int64())
Row = dict[str, Any]  # its `key` and `values`, and on a card its scores


@dataclass(frozen=True)
class Shape:
    """What is shown of one table's rows: a key, and a value for each field, made of any number of columns."""

    reader: Reader
    key: str | None
    fields: Sequence[Sequence[str]]

    def __call__(self, table: pa.Table) -> pa.StructArray:
        # One character more than is shown tells the page that the value was cut.
        values = [
            pc.utf8_slice_codeunits(self.reader.joined(table, names), 0, MAX_CHARACTERS + 1) for names in self.fields
        ]
        names = ["key", *map(str, range(len(values)))]
        return pa.StructArray.from_arrays([self.reader.text(table, self.key), *values], names)


def fetched(packed: Flow, channel: Channel, rows: np.ndarray, show: Callable[[pa.Table], dict[str, Any]]) -> pa.Table:
    """The columns that `show` makes of each of some packed `rows`."""
    return aligned(packed.only(channel).then(partial(_show, channel, rows, show)).table(SHOWN), ROW, rows)


def fetched_if_few(
    packed: Flow, channel: Channel, most: int, show: Callable[[pa.Table], dict[str, Any]]
) -> pa.Table | None:
    """The same for all the rows, unless there are more than `most`."""
    firsts = packed.only(channel).then(partial(_show_first, channel, most, show))
    table = firsts.then(partial(_keep_first, most), shards=1).table(SHOWN)
    return table.sort_by("content") if len(table) <= most else None


def as_rows(shaped: pa.ChunkedArray) -> list[Row]:
    """From what a `Shape` made."""
    columns = [column.to_pylist() for column in shaped.flatten()]
    return [{"key": key, "values": values} for key, *values in zip(*columns, strict=True)]


def as_scores(scores: np.ndarray | pa.ChunkedArray, digits: int = 4) -> list[Any]:
    """Rounded, and None for what is no number."""
    if isinstance(scores, pa.ChunkedArray):
        scores = matrix_of(scores) if pa.types.is_struct(scores.type) else scores.to_numpy()
    rounded = scores.astype(np.float64).round(digits)
    return (rounded if np.isfinite(rounded).all() else np.ma.masked_invalid(rounded)).tolist()


def _show(
    channel: Channel, rows: np.ndarray, show: Callable[[pa.Table], dict[str, Any]], shard: int, parts: Parts
) -> Iterator[Parcel]:
    table = parts[channel].filter(find(parts[channel][ROW].to_numpy(), rows) >= 0)
    yield SHOWN.at(shard, pa.table({ROW: table[ROW], **show(table)}))


def _show_first(
    channel: Channel, most: int, show: Callable[[pa.Table], dict[str, Any]], shard: int, parts: Parts
) -> Iterator[Parcel]:
    table = parts[channel][: most + 1]
    yield SHOWN.at(shard, pa.table({ROW: table[ROW], "content": table["content"], **show(table)}))


def _keep_first(most: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    yield SHOWN.at(shard, parts[SHOWN][: most + 1])
