"""Find the rows that a question is about."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fuzzyspark.api.arguments import small_table
from fuzzyspark.api.results import Replay
from fuzzyspark.arrays import find, firsts
from fuzzyspark.channels import RIGHT, Side
from fuzzyspark.engine.rows import ROW
from fuzzyspark.errors import ConfigError, DataError, suggestion
from fuzzyspark.pipeline.questions import picked
from fuzzyspark.quality.explain.findings import shown
from fuzzyspark.quality.trace import aligned, hits, key_columns, members_at, name_ids, numbers

RowName = object  # a key, or a mapping of columns to values


@dataclass(frozen=True)
class Rows:
    """An entry for each row that was asked for."""

    row: np.ndarray
    id: np.ndarray  # of its record, or -1 if the run made none
    values: list[pa.Array]  # each column matched on, as text
    labels: list[str]  # what to call it in a sentence


def named_rows(replay: Replay, side: Side, names: Sequence[RowName]) -> Rows:
    role, rows = replay.intakes[side].role, np.full(len(names), -1)
    for by, entries in _by_their_columns(replay, side, names).items():
        wanted = name_ids(small_table(list(entries.values()), "rows", len(by) or 1, len(names)))
        found = hits(replay, side, by, wanted)
        if (again := ~firsts(found["name"].to_numpy())).any():
            name = names[list(entries)[find(found["name"].to_numpy()[again], wanted)[0]]]
            raise DataError(f"{shown(name)} fits rows of the {role} that differ; give more columns, or a key")
        rows[list(entries)] = numbers(aligned(found, "name", wanted)[ROW])
    if (rows < 0).any():
        raise DataError(f"the {role} has no row {shown(names[int(np.argmin(rows))])}; check the key or the values")
    return numbered_rows(replay, side, rows)


def numbered_rows(replay: Replay, side: Side, rows: np.ndarray) -> Rows:
    roles = replay.tables[side]
    packed, members = picked(replay.rows, side.rows, ROW, rows), members_at(replay, side, rows)
    values = [packed[column].combine_chunks() for column in roles.texts]
    if _has_keys(replay, side):
        labels = (packed[roles.key] if roles.key else members["key_in"]).to_pylist()
    else:
        labels = list(zip(*(column.to_pylist() for column in values), strict=True))
    return Rows(rows, numbers(members["id"]), values, list(map(shown, labels)))


def _has_keys(replay: Replay, side: Side) -> bool:
    """A grouping without a key generates them."""
    return bool(replay.tables[side].key) or RIGHT not in replay.tables


def _by_their_columns(
    replay: Replay, side: Side, names: Sequence[RowName]
) -> dict[tuple[str, ...], dict[int, list[object]]]:
    """Names that go by the same packed columns are looked for together. Each has its position and its values."""
    columns = [column.reference_column if side == RIGHT else column.column for column in replay.options.spec.on]
    packed = dict(zip(columns, replay.tables[side].texts, strict=True))
    alike: dict[tuple[str, ...], dict[int, list[object]]] = {}
    for index, name in enumerate(names):
        if isinstance(name, Mapping) and name:
            if unknown := [str(column) for column in name if column not in packed]:
                role = replay.intakes[side].role
                raise ConfigError(f"{unknown[0]!r} of the {role} was not matched on; {suggestion(unknown[0], packed)}")
            by, values = tuple(packed[column] for column in name), list(name.values())
        elif _has_keys(replay, side):
            by, values = key_columns(replay, side), [name]
        else:
            raise ConfigError(
                f"the lookup had no {'reference_key' if side == RIGHT else 'key'}, so {shown(name)} names no row; "
                f"pass one, or name the row by its values, as in {{{columns[0]!r}: ...}}"
            )
        alike.setdefault(by, {})[index] = values
    return alike
