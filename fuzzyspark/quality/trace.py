"""Find a few rows, records and pairs among all those that a run's steps have left."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from fuzzyspark.api.results import Replay
from fuzzyspark.arrays import find, firsts, rank_in_run
from fuzzyspark.channels import ANSWERS, LEFT, Side
from fuzzyspark.engine.flow import Channel, Flow, Parcel, Parts
from fuzzyspark.engine.rows import ROW, take_or_null
from fuzzyspark.engine.values import Values, as_text
from fuzzyspark.quality.reading import ids_of
from fuzzyspark.roles import Roles

HITS = Channel("hits", row=pa.int64(), name=pa.int64())


def where(flow: Flow, channel: Channel, column: str, values: np.ndarray) -> pa.Table:
    """The rows on a channel whose `column` holds one of the `values`."""
    return flow.only(channel).each(partial(_having, channel, column, values)).table(channel).combine_chunks()


def _having(channel: Channel, column: str, values: np.ndarray, shard: int, parts: Parts) -> Iterator[Parcel]:
    yield channel.at(shard, parts[channel].filter(find(parts[channel][column].to_numpy(), values) >= 0))


def aligned(table: pa.Table, column: str, values: np.ndarray) -> pa.Table:
    """A row for each of the `values`, null where the table has none."""
    return take_or_null(table, find(values, table[column].to_numpy()))


def numbers(column: pa.ChunkedArray) -> np.ndarray:
    """With -1 for null."""
    return column.fill_null(-1).to_numpy()


def members_at(replay: Replay, side: Side, rows: np.ndarray) -> pa.Table:
    """Each row's record `id` and `key_in`. A stored reference's rows have none unless the search fetched them."""
    return aligned(where(replay.trace.records, side.members, ROW, rows), ROW, rows)


def canonical_rows(replay: Replay, rows: np.ndarray) -> np.ndarray:
    other = numbers(aligned(where(replay.outcome.answers, ANSWERS, ROW, rows), ROW, rows)["other"])
    return np.where(other < 0, rows, other)


def hits(replay: Replay, side: Side, by: Sequence[str], names: np.ndarray) -> pa.Table:
    """The rows whose packed columns `by` have the ids `names`; with no columns, those whose generated keys do.

    Of identical rows, the preferred one stands for all. A second hit for a name shows that it fits rows that differ.
    """
    if not by:
        return replay.trace.records.only(LEFT.members).each(partial(_generated_keys, names)).table(HITS)
    roles = replay.tables[side]
    # The packed rows lie in the partitions that they were read in, which can be of any size, so they are dealt out.
    return _two_of_each(replay.rows.only(side.rows).then(partial(_hits, side, roles, by, names)).table(HITS), roles)


def rows_named(replay: Replay, side: Side, by: Sequence[str], names: np.ndarray) -> np.ndarray:
    """The number of a row for each name, or -1."""
    return numbers(aligned(hits(replay, side, by, names), "name", names)[ROW])


def rows_with_contents(replay: Replay, contents: np.ndarray) -> np.ndarray:
    """The number of an input row with each hash of all its values, or -1."""
    found = replay.rows.only(LEFT.rows).then(partial(_first_with_content, contents)).table(HITS)
    return numbers(aligned(found.sort_by(ROW), "name", contents)[ROW])


def name_ids(columns: Sequence[Values]) -> np.ndarray:
    """Names are compared as text, in which nothing and null are the same."""
    return ids_of(*(as_text(column).fill_null("") for column in columns))


def key_columns(replay: Replay, side: Side) -> tuple[str, ...]:
    return tuple(filter(None, [replay.tables[side].key]))


def _hits(side: Side, roles: Roles, by: Sequence[str], names: np.ndarray, shard: int, parts: Parts) -> Iterator[Parcel]:
    table = parts[side.rows]
    ids = name_ids(table.select(by).columns)
    hit = find(ids, names) >= 0
    table = table.filter(hit)
    found = table.select(list(dict.fromkeys([ROW, "content", *dict(roles.ordering)]))).append_column("name", [ids[hit]])
    typed = ids_of(*table.select(roles.texts).columns)
    yield HITS.at(shard, _two_of_each(found.append_column("typed", [typed]), roles))


def _first_with_content(contents: np.ndarray, shard: int, parts: Parts) -> Iterator[Parcel]:
    found = parts[LEFT.rows].select([ROW, "content"]).rename_columns([ROW, "name"])
    found = found.filter(find(found["name"].to_numpy(), contents) >= 0).sort_by(
        [("name", "ascending"), (ROW, "ascending")]
    )
    yield HITS.at(shard, found.filter(firsts(found["name"].to_numpy())))


def _two_of_each(found: pa.Table, roles: Roles) -> pa.Table:
    found = found.sort_by([("name", "ascending"), ("typed", "ascending"), *roles.ordering, ("content", "ascending")])
    found = found.filter(firsts(found["name"].to_numpy(), found["typed"].to_numpy()))
    return found.filter(rank_in_run(found["name"].to_numpy()) < 2)


def _generated_keys(names: np.ndarray, shard: int, parts: Parts) -> Iterator[Parcel]:
    members = parts[LEFT.members]
    ids = name_ids([members["key_in"]])
    yield HITS.at(shard, pa.table({ROW: members[ROW], "name": ids}).filter(find(ids, names) >= 0))
