"""Tokenise rows, and collapse those that are then alike into one record, whose id follows from the data alone."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import U64, chunks, first_seen, firsts, hash_strings, mix, order_by, repeats, salted
from fuzzyspark.channels import LEFT, Side
from fuzzyspark.engine.flow import Flow, Parcel, Parts, counter, shard_of
from fuzzyspark.engine.rows import ROW
from fuzzyspark.errors import DataError
from fuzzyspark.progress import progress
from fuzzyspark.roles import Roles, preference
from fuzzyspark.text.records import Spec, make_records

# Hashes leave this bit clear, so an id that is bumped past a collision never leaves its shard.
SPARE_BIT = 1 << 46
KEY_SHIFT = 14  # generated keys have at most 15 digits, which a spreadsheet keeps
CHUNK_BYTES = 3_000_000  # of any one column. The more rows at a time, the more of their values repeat.


def hash_ids(hashes: np.ndarray) -> np.ndarray:
    return (hashes >> U64(1)).view(np.int64) & ~SPARE_BIT


def bumped(ascending: np.ndarray) -> np.ndarray:
    """Make sorted integers distinct by raising as few as possible."""
    steps = np.arange(len(ascending))
    return np.maximum.accumulate(ascending - steps) + steps


def tokenise(rows: Flow, spec: Spec, roles: Mapping[Side, Roles]) -> Flow:
    """From packed rows to a kept flow of each table's `records`, `members` and `pins`."""
    progress(0.1, "normalising")
    packed = rows.only(*(side.rows for side in roles)).narrow()
    normalised = packed.then(partial(normalise_rows, spec, roles, rows.shards))
    records = normalised.then(partial(collapse, roles)).keep()
    for side in roles:
        refuse_bad_keys(records, side, "key" if side == LEFT else "reference_key")
    return records


def normalise_rows(spec: Spec, tables: Mapping[Side, Roles], shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    """A stage: send each table's `normalised` rows and its `keys` to the shards of their hashes."""
    for side, roles in tables.items():
        if side.rows not in parts:
            continue
        table = parts[side.rows]
        texts = table.select(list(dict.fromkeys(roles.texts))).combine_chunks()
        sizes = np.max([pc.binary_length(column).fill_null(0).to_numpy() + 1 for column in texts.columns], axis=0)
        pieces = [texts[part] for part in chunks(sizes, CHUNK_BYTES)] or [texts]
        rows = pa.concat_tables(pa.table(make_records([piece[c] for c in roles.texts], spec)) for piece in pieces)
        blank, hashes = rows["plain_blank"], rows["plain"]
        if roles.as_read:
            blank, hashes = rows["blank"], salted(hash_strings(rows["text"]), rows["exact_key"].to_numpy())
        hashes = np.where(blank, table["content"].to_numpy().view(U64), hashes)
        rows = rows.drop_columns(["plain", "plain_blank"]).append_column("hash", pa.array(hash_ids(mix(hashes))))
        labels = [roles.key] if roles.pinned else []
        for column in dict.fromkeys([ROW, "content", *dict(roles.ordering), *labels, roles.source]):
            rows = rows if column is None else rows.append_column(column, table[column])
        yield from side.normalised.by_id(rows, "hash", shards)
        if roles.consecutive:
            sent = np.bincount(shard_of(rows["hash"].to_numpy(), shards), minlength=shards)
            yield from side.rows_before.scatter(pa.table({"count": np.cumsum(sent) - sent}), np.arange(shards), shards)
        if roles.key:
            keys = pa.table({"key": table[roles.key], "hash": hash_ids(hash_strings(table[roles.key]))})
            yield from side.keys.by_id(keys, "hash", shards)


def collapse(tables: Mapping[Side, Roles], shard: int, parts: Parts) -> Iterator[Parcel]:
    """A stage: leave each table's `records`, `members`, `pins` and any `bad_keys` in their shard."""
    for side, roles in tables.items():
        # One value may fill millions of rows, which all come here, so its text is not copied with them.
        rows, texts = parts[side.normalised].drop_columns(["text"]), parts[side.normalised]["text"]
        order = order_by(rows["hash"].to_numpy(), rows["content"].to_numpy())
        texts, spelt = _distinct(texts, rows["hash"].to_numpy())
        rows = rows.append_column("text", pa.array(spelt)).take(order).combine_chunks()
        key_in = pa.array(bumped(rows["hash"].to_numpy() >> KEY_SHIFT))
        if roles.consecutive:
            key_in = pa.array(np.arange(1, len(rows) + 1) + parts[side.rows_before]["count"].to_numpy().sum())
        rows = rows.append_column("key_in", key_in)
        pin = np.full(len(rows), -1)
        if roles.pinned:
            labels = rows[roles.key] if roles.key else key_in
            found = pc.index_in(labels.cast(pa.string()), value_set=pa.array(roles.pinned))
            pin = found.fill_null(-1).to_numpy()
        unmatched = rows["blank"].to_numpy() & (pin < 0)
        live = np.flatnonzero(~unmatched)
        order, begins = _records(
            rows.filter(~unmatched) if unmatched.any() else rows, (pin[live] >= 0) | roles.apart, roles
        )
        live = live[order]
        starts = np.flatnonzero(begins)
        ids = bumped(rows["hash"].to_numpy()[live[starts]])
        copies = np.diff(starts, append=len(live))

        carried = dict.fromkeys(["text", "exact_key", ROW, "key_in", "content", *dict(roles.ordering), roles.source])
        records = rows.select([column for column in carried if column]).take(live[starts])
        records = records.set_column(0, "text", texts.take(records["text"]))
        yield side.records.at(
            shard,
            records.append_column("id", pa.array(ids)).append_column("copies", pa.array(copies)),
        )
        member_ids = np.concatenate([np.repeat(ids, copies), np.full(unmatched.sum(), -1)])
        members = rows.select([ROW, "key_in", "typed"]).take(np.concatenate([live, np.flatnonzero(unmatched)]))
        position = pa.array(np.arange(len(members), dtype=np.int32))
        yield side.members.at(
            shard,
            members.append_column("id", pa.array(member_ids)).append_column("position", position),
        )
        pinned = np.flatnonzero(pin[live] >= 0)
        yield side.pins.at(shard, pa.table({"pin": pin[live[pinned]].astype(np.int64), "id": member_ids[pinned]}))
        if side.keys in parts:
            yield from check_keys(side, parts[side.keys], shard)
        counts = {side.records.name: len(ids), side.members.name: len(live), records_in(side, shard): len(ids)}
        yield counter(shard, **counts)


def records_in(side: Side, shard: int) -> str:
    """The name of the count of one shard's records."""
    return f"{side.records.name}_{shard}"


def _is_shared(hashes: np.ndarray) -> np.ndarray:
    first = first_seen(hashes)
    return np.bincount(first, minlength=len(first))[first] > 1


def _distinct(texts: pa.ChunkedArray, hashes: np.ndarray) -> tuple[pa.Array, np.ndarray]:
    """Texts and each row's place among them. Where rows share a hash, places are equal or in order as texts are."""
    shared = _is_shared(hashes)
    if not shared.any():
        return texts.combine_chunks(), np.arange(len(texts), dtype=np.int32)
    lone, repeated = texts.filter(pa.array(~shared)), texts if shared.all() else texts.filter(pa.array(shared))
    known = pc.unique(repeated).sort()
    places = np.cumsum(~shared, dtype=np.int32) + (len(known) - 1)
    places[shared] = pc.index_in(repeated, value_set=known).to_numpy()
    return pa.concat_arrays([known, *lone.chunks]), places


def _records(rows: pa.Table, apart: np.ndarray, roles: Roles) -> tuple[np.ndarray, np.ndarray]:
    """An order that puts each record's rows together, the preferred one first, and where each record begins."""
    hashes, exact_key, typed = (rows[column].to_numpy() for column in ("hash", "exact_key", "typed"))
    some = np.flatnonzero(repeats(hashes))
    # Equal hashes are not trusted to mean equal text.
    text = rows["text"].to_numpy()
    alone = np.where(apart, np.arange(len(rows)) + 1, 0)
    favour = np.zeros(len(rows), np.int64)
    if roles.ordering:
        favour[some] = preference(rows.select(["content", *dict(roles.ordering)]).take(some), roles.ordering)
    if roles.typical:
        # Of the ways that one record is typed, the commonest is the most typical.
        spelling = first_seen(salted(typed[some], hashes[some]))
        favour[some] -= np.bincount(spelling, minlength=1)[spelling] * len(rows)
    order = order_by(hashes, text, exact_key, alone, favour, np.arange(len(rows)))
    return order, firsts(hashes[order], text[order], exact_key[order], alone[order])


def check_keys(side: Side, keys: pa.Table, shard: int) -> Iterator[Parcel]:
    """Count the keys that repeat or are null, and leave an example."""
    hashes = keys["hash"].to_numpy()
    suspects = keys.filter(_is_shared(hashes) | pc.is_null(keys["key"]).to_numpy())
    counted = suspects.group_by("key").aggregate([("hash", "count")])
    bad = counted.filter(pc.or_(pc.greater(counted["hash_count"], 1), pc.is_null(counted["key"]))).sort_by("key")
    if len(bad):
        yield side.bad_keys.at(shard, bad[:1])
    yield side.bad_keys.counted(shard, len(bad))


def refuse_bad_keys(checked: Flow, side: Side, option: str) -> None:
    if checked.count(side.bad_keys):
        example = checked.table(side.bad_keys).sort_by("key").to_pylist()[0]
        value = example["key"]
        found = "is null in some rows" if value is None else f"holds {value!r} {example['hash_count']} times"
        raise DataError(f"the {option} column {found}; name a column with a different value in every row")
