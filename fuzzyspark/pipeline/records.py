"""Collapse rows that normalise alike into one record, with an id that follows from the data alone."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import U64, chunks, find, first_seen, firsts, hash_strings, mix, order_by, runs, salted
from fuzzyspark.engine.flow import Parcel, Parts, counter, send_by_id
from fuzzyspark.engine.rows import ROW
from fuzzyspark.text.records import Spec, make_records

# Hashes leave this bit clear, so an id that is bumped past a collision never leaves its shard.
SPARE_BIT = 1 << 46
KEY_SHIFT = 14  # generated keys have at most 15 digits, which a spreadsheet keeps
CHUNK_BYTES = 2_000_000


@dataclass(frozen=True)
class Layout:
    """Which columns of a packed table play which part. Each also has `row`, and `content`: a hash of the whole row."""

    texts: tuple[str, ...]  # for each column to match on, as text
    ordering: tuple[tuple[str, str], ...] = ()  # (column, "ascending" or "descending"): which row of several to prefer
    typical: bool = True  # whether being like the other rows comes before that
    key: str | None = None  # as text
    source: str | None = None  # as text, for `one_per`
    apart: bool = False  # whether even identical rows are records of their own
    pinned: tuple[str, ...] = ()  # the keys of rows that decisions name, which are records of their own


def hash_ids(hashes: np.ndarray) -> np.ndarray:
    return (hashes >> U64(1)).view(np.int64) & ~SPARE_BIT


def bumped(ascending: np.ndarray) -> np.ndarray:
    """Make sorted integers distinct by raising as few as possible."""
    steps = np.arange(len(ascending))
    return np.maximum.accumulate(ascending - steps) + steps


def preference(table: pa.Table, ordering: tuple[tuple[str, str], ...]) -> np.ndarray:
    """Each row's rank under the user's ordering, nulls last."""
    ranks = np.zeros(len(table), np.int64)
    if ordering:
        order = pc.sort_indices(table, sort_keys=[*ordering, ("content", "ascending")])
        ranks[order.to_numpy()] = np.arange(len(table))
    return ranks


def normalise_rows(
    spec: Spec, layouts: Mapping[str, Layout], shards: int, shard: int, parts: Parts
) -> Iterator[Parcel]:
    """A stage: for each packed table `x`, send `x_rows` and `x_keys` home."""
    for name, layout in layouts.items():
        if name not in parts:
            continue
        table = parts[name]
        texts = table.select(list(dict.fromkeys(layout.texts))).combine_chunks()
        sizes = np.sum([pc.binary_length(column).fill_null(0).to_numpy() + 1 for column in texts.columns], axis=0)
        pieces = [texts[part] for part in chunks(sizes, CHUNK_BYTES)] or [texts]
        rows = pa.concat_tables(pa.table(make_records([piece[c] for c in layout.texts], spec)) for piece in pieces)
        blank, content = rows["blank"].to_numpy(), table["content"].to_numpy().view(U64)
        hashes = np.where(blank, content, salted(hash_strings(rows["text"]), rows["exact_key"].to_numpy()))
        rows = rows.append_column("hash", pa.array(hash_ids(mix(hashes))))
        labels = [layout.key] if layout.pinned else []
        for column in dict.fromkeys([ROW, "content", *dict(layout.ordering), *labels, layout.source]):
            rows = rows if column is None else rows.append_column(column, table[column])
        yield from send_by_id(f"{name}_rows", rows, "hash", shards)
        if layout.key:
            keys = pa.table({"key": table[layout.key], "hash": hash_ids(hash_strings(table[layout.key]))})
            yield from send_by_id(f"{name}_keys", keys, "hash", shards)


def collapse(layouts: Mapping[str, Layout], shard: int, parts: Parts) -> Iterator[Parcel]:
    """A stage. For each table `x` it leaves in its shard, in id order:

    - `x_records`: `id`, `text`, `gate`, `copies`, and the `row`, `key_in` and ordering columns of its preferred row;
    - `x_members`: each row's `id` (-1 if it is blank), `row`, `key_in` and `typed`, a record's preferred row first;
    - `x_pins`: the record of each pinned row;
    - `x_bad_keys`: an example, if keys repeat or are null.
    """
    for name, layout in layouts.items():
        # One value may fill millions of rows, which all come here, so its text is not copied with them.
        rows, texts = parts[f"{name}_rows"].drop_columns(["text"]), parts[f"{name}_rows"]["text"]
        order = order_by(rows["hash"].to_numpy(), rows["content"].to_numpy())
        texts, spelt = _distinct(texts, rows["hash"].to_numpy())
        rows = rows.append_column("text", pa.array(spelt)).take(order).combine_chunks()
        key_in = pa.array(bumped(rows["hash"].to_numpy() >> KEY_SHIFT))
        rows = rows.append_column("key_in", key_in)
        pin = np.full(len(rows), -1)
        if layout.pinned:
            labels = rows[layout.key] if layout.key else key_in
            found = pc.index_in(labels.cast(pa.string()), value_set=pa.array(layout.pinned))
            pin = found.fill_null(-1).to_numpy()
        unmatched = rows["blank"].to_numpy() & (pin < 0)
        live = np.flatnonzero(~unmatched)
        order, begins = _records(
            rows.filter(~unmatched) if unmatched.any() else rows, (pin[live] >= 0) | layout.apart, layout
        )
        live = live[order]
        starts = np.flatnonzero(begins)
        ids = bumped(rows["hash"].to_numpy()[live[starts]])
        copies = np.diff(starts, append=len(live))

        carried = dict.fromkeys(["text", "exact_key", ROW, "key_in", "content", *dict(layout.ordering), layout.source])
        records = rows.select([column for column in carried if column]).take(live[starts])
        records = records.set_column(0, "text", texts.take(records["text"]))
        yield Parcel(
            shard,
            f"{name}_records",
            records.append_column("id", pa.array(ids)).append_column("copies", pa.array(copies)),
        )
        member_ids = np.concatenate([np.repeat(ids, copies), np.full(unmatched.sum(), -1)])
        members = rows.select([ROW, "key_in", "typed"]).take(np.concatenate([live, np.flatnonzero(unmatched)]))
        position = pa.array(np.arange(len(members), dtype=np.int32))
        yield Parcel(
            shard,
            f"{name}_members",
            members.append_column("id", pa.array(member_ids)).append_column("position", position),
        )
        pinned = np.flatnonzero(pin[live] >= 0)
        yield Parcel(
            shard, f"{name}_pins", pa.table({"pin": pin[live[pinned]].astype(np.int64), "id": member_ids[pinned]})
        )
        if f"{name}_keys" in parts:
            yield from check_keys(name, parts[f"{name}_keys"], shard)
        counts = {"records": len(ids), f"records_{shard}": len(ids), "members": len(live)}
        yield counter(shard, **{f"{name}_{what}": count for what, count in counts.items()})


def _distinct(texts: pa.ChunkedArray, hashes: np.ndarray) -> tuple[pa.Array, np.ndarray]:
    """Texts and each row's place among them. Where rows share a hash, places are equal or in order as texts are."""
    first = find(hashes, hashes)
    shared = np.bincount(first, minlength=len(first))[first] > 1
    lone, repeated = texts.filter(pa.array(~shared)), texts if shared.all() else texts.filter(pa.array(shared))
    known = pc.unique(repeated).sort()
    places = np.cumsum(~shared, dtype=np.int32) + (len(known) - 1)
    places[shared] = pc.index_in(repeated, value_set=known).to_numpy()
    return pa.concat_arrays([known, *lone.chunks]), places


def _records(rows: pa.Table, apart: np.ndarray, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """An order that puts each record's rows together, the preferred one first, and where each record begins."""
    hashes, exact_key, typed = (rows[column].to_numpy() for column in ("hash", "exact_key", "typed"))
    repeated = ~firsts(hashes)
    repeated[:-1] |= repeated[1:]
    some = np.flatnonzero(repeated)
    # Equal hashes are not trusted to mean equal text.
    text = rows["text"].to_numpy()
    alone = np.where(apart, np.arange(len(rows)) + 1, 0)
    favour = np.zeros(len(rows), np.int64)
    if layout.ordering:
        favour[some] = preference(rows.select(["content", *dict(layout.ordering)]).take(some), layout.ordering)
    if layout.typical:
        # Of the ways that one record is typed, the commonest is the most typical.
        spelling = first_seen(salted(typed[some], hashes[some]))
        favour[some] -= np.bincount(spelling, minlength=1)[spelling] * len(rows)
    order = order_by(hashes, text, exact_key, alone, favour, np.arange(len(rows)))
    return order, firsts(hashes[order], text[order], exact_key[order], alone[order])


def check_keys(name: str, keys: pa.Table, shard: int) -> Iterator[Parcel]:
    """Count the keys that repeat or are null, and leave an example."""
    hashes = keys["hash"].to_numpy()
    order = np.argsort(hashes)
    starts, lengths = runs(hashes[order])
    suspects = keys.filter(np.isin(hashes, hashes[order[starts[lengths > 1]]]) | pc.is_null(keys["key"]).to_numpy())
    counted = suspects.group_by("key").aggregate([("hash", "count")])
    bad = counted.filter(pc.or_(pc.greater(counted["hash_count"], 1), pc.is_null(counted["key"]))).sort_by("key")
    if len(bad):
        yield Parcel(shard, f"{name}_bad_keys", bad[:1])
    yield counter(shard, **{f"{name}_bad_keys": len(bad)})


def members_of(members: pa.Table, ids: np.ndarray) -> tuple[pa.Table, np.ndarray, np.ndarray]:
    """The members in their order, and the start and count of those of each record in `ids`."""
    members = members.take(np.argsort(members["position"].to_numpy()))
    starts, counts = runs(members["id"].to_numpy())
    found = find(ids, members["id"].to_numpy()[starts])
    return members, starts[found], counts[found]
