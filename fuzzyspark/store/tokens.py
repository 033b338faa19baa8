"""The rows of an index that people query: each word of each column, with its frequency and the rows that hold it."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import firsts, hash_strings, mix, offsets_of, order_by
from fuzzyspark.engine.flow import Channel, Flow, Parcel, Parts
from fuzzyspark.engine.packing import CONTENT
from fuzzyspark.pipeline.records import hash_ids
from fuzzyspark.roles import Roles
from fuzzyspark.store.entries import normalised
from fuzzyspark.store.schema import ENTRIES, ROWS, TOKENS, schema_of
from fuzzyspark.text.normalise import END
from fuzzyspark.text.records import Spec

ROWS_PER_LIST = 1_500_000  # the ids of a common word are spread over several of the table's rows beyond this
REMOVED = Channel("removed")  # entries
_WORDS = Channel("words", token=pa.string(), at=pa.int64(), id=pa.string(), sign=pa.int64(), home=pa.int64())


def row_ids(table: pa.Table, key: str | None) -> pa.ChunkedArray:
    """A row is known by its key or else by a hash of its values."""
    return table[key or CONTENT].cast(pa.string())


def token_rows(entries: Flow, spec: Spec, key: str | None, rows: int) -> Flow:
    """The TOKENS of a commit: `frequency` counts the ENTRIES with the word less the REMOVED ones, of so many `rows`."""
    words = entries.only(ENTRIES, REMOVED).each(partial(_words, key, rows // ROWS_PER_LIST + 1, entries.shards))
    return words.then(partial(_lists, [column.reference_column for column in spec.fuzzy]))


def current_tokens(spec: Spec, roles: Roles, rows: Flow) -> Flow:
    """TOKENS for some packed ROWS, with one row for each word of each column."""
    return token_rows(rows.then(partial(_normalise, spec, roles)), spec, roles.key, 0)


def shown_tokens(parts: Parts) -> Iterator[pa.Table]:
    """A last stage, which sorts each token's ids and lists those of identical rows once."""
    tokens = parts[TOKENS]
    lists = tokens["row_ids"].combine_chunks()
    held = pa.table({"token": pc.list_parent_indices(lists), "id": lists.flatten()}).group_by(["token", "id"])
    held = held.aggregate([]).sort_by([("token", "ascending"), ("id", "ascending")])
    ids = _listed(held["token"].to_numpy(), held["id"], len(tokens))
    yield tokens.select(["token", "column", "frequency"]).append_column("row_ids", ids)


def _normalise(spec: Spec, roles: Roles, shard: int, parts: Parts) -> Iterator[Parcel]:
    yield ENTRIES.at(shard, normalised(parts[ROWS], spec, roles))


def _words(key: str | None, lists: int, shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    for channel, entries in parts.items():
        cells = pc.split_pattern(entries["text"].combine_chunks(), chr(END))
        words = pc.split_pattern(cells.flatten(), " ")
        cell, tokens = pc.list_parent_indices(words).to_numpy(), words.flatten().cast(pa.string())
        hashes = hash_strings(tokens)
        order = order_by(cell, hashes)
        order = order[firsts(cell[order], hashes[order]) & (pc.binary_length(tokens).to_numpy()[order] > 0)]
        row = pc.list_parent_indices(cells).to_numpy()[cell[order]]
        at, ids = cell[order] - cells.offsets.to_numpy()[row], row_ids(entries, key).take(row)
        home = hash_ids(mix(mix(hashes[order] + at.astype(np.uint64)) + hash_strings(ids) % np.uint64(lists)))
        sign = np.full(len(row), -1 if channel == REMOVED else 1)
        table = pa.table([tokens.take(order), at, ids, sign, home], schema=schema_of(_WORDS))
        yield from _WORDS.by_id(table, "home", shards)


def _lists(names: Sequence[str], shard: int, parts: Parts) -> Iterator[Parcel]:
    words = parts[_WORDS].take(np.argsort(parts[_WORDS]["home"].to_numpy()))
    begins, sign = firsts(words["home"].to_numpy()), words["sign"].to_numpy()
    token, heads = np.cumsum(begins) - 1, words.filter(begins)
    columns = [
        heads["token"],
        pa.array(names, pa.string()).take(heads["at"]),
        np.bincount(token, sign, len(heads)).astype(np.int64),
        *(_listed(token[chosen], words["id"].filter(chosen), len(heads)) for chosen in (sign > 0, sign < 0)),
    ]
    yield TOKENS.at(shard, pa.table(columns, schema=schema_of(TOKENS)))


def _listed(tokens: np.ndarray, ids: pa.ChunkedArray, count: int) -> pa.ListArray:
    """The ids of each of `count` tokens, from pairs in the order of their tokens."""
    offsets = offsets_of(np.bincount(tokens, minlength=count)).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, ids.combine_chunks())
