"""Find the few rows that a question is about, among all those of a run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from fuzzyspark.api.results import Replay
from fuzzyspark.arrays import U64, find, firsts, hash_strings, mix, rank_in_run
from fuzzyspark.engine.flow import Flow, Parcel, Parts
from fuzzyspark.engine.rows import ROW
from fuzzyspark.errors import ConfigError, DataError, suggestion
from fuzzyspark.pipeline.records import Layout
from fuzzyspark.quality.explain.findings import shown

RowName = object  # a key, or a mapping of columns to values


@dataclass(frozen=True)
class Rows:
    """An entry for each name that was asked for."""

    row: np.ndarray
    id: np.ndarray  # of its record, or -1 if it is blank
    values: list[pa.Array]  # each column matched on, as text
    labels: list[str]  # what to call it in a sentence


def where(flow: Flow, name: str, column: str, values: np.ndarray) -> pa.Table:
    """The rows of the parcels called `name` whose `column` holds one of the `values`."""
    return flow.only(name).each(partial(_where, name, column, values)).collect(name)[name].combine_chunks()


def named_rows(replay: Replay, records: Flow, table: str, names: Sequence[RowName]) -> Rows:
    role, layout = "reference" if table == "right" else "input", replay.layouts[table]
    columns = [column.reference_column if table == "right" else column.column for column in replay.options.spec.on]
    packed = dict(zip(columns, layout.texts, strict=True))
    # Names that go by the same columns are looked for together.
    alike: dict[tuple[str, ...], dict[int, list[str]]] = {}
    for index, name in enumerate(names):
        if isinstance(name, Mapping) and name:
            if unknown := [str(column) for column in name if column not in packed]:
                raise ConfigError(f"{unknown[0]!r} of the {role} was not matched on; {suggestion(unknown[0], packed)}")
            by, values = tuple(packed[column] for column in name), list(name.values())
        elif layout.key or "right" not in replay.layouts:
            by, values = (layout.key,) if layout.key else (), [name]
        else:
            raise ConfigError(
                f"the lookup had no {'reference_key' if table == 'right' else 'key'}, so {shown(name)} names no row; "
                f"pass one, or name the row by its values, as in {{{columns[0]!r}: ...}}"
            )
        alike.setdefault(by, {})[index] = ["" if value is None else str(value) for value in values]
    rows = np.full(len(names), -1)
    for by, entries in alike.items():
        wanted = _hashes([pa.array(texts, pa.string()) for texts in zip(*entries.values(), strict=True)])
        if by:
            hits = replay.rows.only(table).then(partial(_first_hits, layout, by, wanted)).collect("hits")["hits"]
            hits = _two_of_each(hits, layout)
            if (again := ~firsts(hits["hash"].to_numpy())).any():
                name = names[list(entries)[find(hits["hash"].to_numpy()[again], wanted)[0]]]
                raise DataError(f"{shown(name)} fits rows of the {role} that differ; give more columns, or a key")
        else:
            hits = records.only("left_members").each(partial(_generated_keys, wanted)).collect("hits")["hits"]
        rows[list(entries)] = np.append(hits[ROW].to_numpy(), -1)[find(wanted, hits["hash"].to_numpy())]
    if (rows < 0).any():
        raise DataError(f"the {role} has no row {shown(names[int(np.argmin(rows))])}; check the key or the values")
    return numbered_rows(replay, records, table, rows)


def numbered_rows(replay: Replay, records: Flow, table: str, rows: np.ndarray) -> Rows:
    layout = replay.layouts[table]
    # The packed rows lie in the partitions that they were read in, which can be of any size.
    packed = replay.rows.only(table).then(partial(_where, table, ROW, rows)).collect(table)[table]
    packed, members = (
        found.take(find(rows, found[ROW].to_numpy()))
        for found in (packed, where(records, f"{table}_members", ROW, rows))
    )
    values = [packed[column].combine_chunks() for column in layout.texts]
    if layout.key or "right" not in replay.layouts:
        labels = (packed[layout.key] if layout.key else members["key_in"]).to_pylist()
    else:
        labels = list(zip(*(column.to_pylist() for column in values), strict=True))
    return Rows(rows, members["id"].to_numpy(), values, list(map(shown, labels)))


def _where(name: str, column: str, values: np.ndarray, shard: int, parts: Parts) -> Iterator[Parcel]:
    yield Parcel(shard, name, parts[name].filter(find(parts[name][column].to_numpy(), values) >= 0))


def _hashes(columns: Sequence[pa.Array | pa.ChunkedArray]) -> np.ndarray:
    hashes = np.zeros(len(columns[0]), U64)
    for column in columns:
        hashes = mix(hashes + hash_strings(column))
    return hashes


def _first_hits(layout: Layout, by: Sequence[str], wanted: np.ndarray, shard: int, parts: Parts) -> Iterator[Parcel]:
    (table,) = parts.values()
    hashes = _hashes([table[column] for column in by])
    hit = find(hashes, wanted) >= 0
    table = table.filter(hit)
    typed = _hashes([table[column] for column in layout.texts])
    hits = pa.table({name: table[name] for name in (ROW, "content", *dict(layout.ordering))})
    hits = hits.append_column("hash", pa.array(hashes[hit])).append_column("typed", pa.array(typed))
    yield Parcel(shard, "hits", _two_of_each(hits, layout))


def _two_of_each(hits: pa.Table, layout: Layout) -> pa.Table:
    """Of identical rows, the preferred one stands for all. A second one that differs shows that a name is unclear."""
    hits = hits.sort_by([("hash", "ascending"), ("typed", "ascending"), *layout.ordering, ("content", "ascending")])
    hits = hits.filter(firsts(hits["hash"].to_numpy(), hits["typed"].to_numpy()))
    return hits.filter(rank_in_run(hits["hash"].to_numpy()) < 2)


def _generated_keys(wanted: np.ndarray, shard: int, parts: Parts) -> Iterator[Parcel]:
    members = parts["left_members"]
    hashes = _hashes([members["key_in"].cast(pa.string())])
    yield Parcel(shard, "hits", pa.table({ROW: members[ROW], "hash": hashes}).filter(find(hashes, wanted) >= 0))
