"""Give the groups that were formed again their lasting ids, and record how the old ones merged and split.

An old id goes to the largest part of its group. Of several ids that come to one group the lowest, which is the oldest,
survives. A group that gets none takes the next number.
"""

from collections.abc import Iterator
from functools import partial
from itertools import accumulate

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import find, firsts
from fuzzyspark.channels import ANSWERS, COLUMN_SCORES
from fuzzyspark.engine.flow import Channel, Flow, Parcel, Parts, counter
from fuzzyspark.engine.rows import ROW, send_to_rows
from fuzzyspark.store.changes import NO_GROUP, send_by
from fuzzyspark.store.schema import EVENTS, schema_of

_LONG = pa.int64()
# For a row: a hash of its key, the group that the key `was` in, and whether the row has `stayed` as it was.
HERITAGE = Channel("heritage", row=_LONG, label=_LONG, was=_LONG, stayed=pa.bool_())
NAMED = Channel("named", row=_LONG, other=_LONG, group=_LONG, run=_LONG)  # answers, as a state keeps them
# Within a run, a new group is known by its `canonical` row's number, and lies in the shard of its `lowest` label.
_PLACED = Channel("placed", row=_LONG, canonical=_LONG)
_PARTS = Channel("parts", was=_LONG, canonical=_LONG, lowest=_LONG)  # the rows of one old group in one new one
_GROUPS = Channel("groups", canonical=_LONG, id=_LONG)


def with_ids(answers: Flow, run: int, first_id: int, row_shards: int) -> Flow:
    """From ANSWERS and their HERITAGE to a kept flow, in the `row_shards`, of NAMED answers and of EVENTS.

    It counts the events of each kind, and the ids `issued` from `first_id` on.
    """
    shards = answers.shards
    parted = answers.then(partial(_by_group, shards)).then(partial(_part, shards)).keep()
    settled = (parted.only(_PLACED) + parted.only(_PARTS).then(partial(_choose_heirs, shards))).then(_inherit).keep()
    starts = list(accumulate((settled.counts[f"issued_{shard}"] for shard in range(shards)), initial=first_id))
    named = settled.only(_PLACED, _PARTS, _GROUPS).then(partial(_issue, starts, run, row_shards))
    return (named if row_shards == shards else named.over(row_shards)).keep()


def _by_group(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    answers, heritage = parts[ANSWERS], parts[HERITAGE]
    row, other = answers[ROW].to_numpy(), answers["other"].to_numpy()
    heritage = heritage.take(find(row, heritage[ROW].to_numpy()))
    placed = {name: heritage[name] for name in HERITAGE.columns} | {"canonical": np.where(other < 0, row, other)}
    scores = {"similarity": answers["similarity"].to_numpy().astype(np.float32), COLUMN_SCORES: answers[COLUMN_SCORES]}
    return send_by(_PLACED, pa.table(placed | {"other": other} | scores), "canonical", shards)


def _part(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    placed = parts[_PLACED]
    canonical, label = placed["canonical"].to_numpy(), placed["label"].to_numpy()
    order = np.argsort(label)
    placed = placed.append_column("lowest", [label[order[find(canonical, canonical[order])]]])
    yield from _PLACED.by_id(placed.drop_columns(["was", "stayed", "label"]), "lowest", shards)
    old = placed.drop_columns([COLUMN_SCORES]).filter(placed["was"].to_numpy() != NO_GROUP)
    sums = old.group_by(list(_PARTS.columns)).aggregate([(ROW, "count"), ("stayed", "sum"), ("label", "min")])
    yield from send_by(_PARTS, sums, "was", shards)


def _choose_heirs(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    """Between parts of one size, the one with more rows that did not change."""
    largest = [("row_count", "descending"), ("stayed_sum", "descending"), ("label_min", "ascending")]
    ranked = parts[_PARTS].sort_by([("was", "ascending"), *largest])
    return _PARTS.by_id(ranked.append_column("heir", [firsts(ranked["was"].to_numpy())]), "lowest", shards)


def _inherit(shard: int, parts: Parts) -> Iterator[Parcel]:
    placed, heirs = parts[_PLACED], parts[_PARTS].filter(parts[_PARTS]["heir"]).sort_by("was")
    groups = placed.select(["canonical", "lowest"]).filter(placed["other"].to_numpy() < 0).sort_by("lowest")
    heir = find(groups["canonical"].to_numpy(), heirs["canonical"].to_numpy())
    ids = np.append(heirs["was"].to_numpy(), NO_GROUP)[heir]
    yield _GROUPS.at(shard, groups.append_column("id", [ids]))
    yield from (channel.at(shard, parts[channel]) for channel in (_PLACED, _PARTS))
    yield counter(shard, **{f"issued_{shard}": (ids == NO_GROUP).sum()})


def _issue(starts: list[int], run: int, row_shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    placed, old, canonical = parts[_PLACED], parts[_PARTS], parts[_GROUPS]["canonical"].to_numpy()
    ids = parts[_GROUPS]["id"].to_numpy().copy()
    ids[ids == NO_GROUP] = np.arange(starts[shard], starts[shard + 1])
    named = placed.select([ROW, "other", "similarity", COLUMN_SCORES])
    named = named.append_column("group", [ids[find(placed["canonical"].to_numpy(), canonical)]])
    yield from send_to_rows(NAMED, named.append_column("run", [np.full(len(named), run, np.int64)]), row_shards)

    now = ids[find(old["canonical"].to_numpy(), canonical)]
    moved, merged = now != old["was"].to_numpy(), old["heir"].to_numpy()
    kind = pa.array(["split", "merge"]).take(merged.astype(np.int8))
    columns = [np.full(len(old), run, np.int64), kind, old["was"], now, old["row_count"]]
    yield EVENTS.at(shard, pa.table(columns, schema=schema_of(EVENTS)).filter(moved))
    merges, splits = (moved & merged).sum(), (moved & ~merged).sum()
    yield counter(shard, issued=starts[shard + 1] - starts[shard], merges=merges, splits=splits)
