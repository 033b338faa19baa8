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
from fuzzyspark.engine.flow import Flow, Parcel, Parts, counter, send_by_id
from fuzzyspark.engine.rows import ROW
from fuzzyspark.store.entries import send_to_rows
from fuzzyspark.store.state.answers import send_by
from fuzzyspark.store.state.changes import NO_GROUP

EVENTS = "run long, event string, from_group_id long, to_group_id long, rows long"


def with_ids(answers: Flow, run: int, first_id: int) -> Flow:
    """From `answers` and their `heritage` to a kept flow of the answers to store, and of `events`.

    It counts the `groups`, the `events`, and the ids `issued` from `first_id` on.
    """
    shards = answers.shards
    parted = answers.then(partial(_by_group, shards)).then(partial(_part, shards)).keep()
    settled = parted.only("placed") + parted.only("parts").then(partial(_choose_heirs, shards))
    settled = settled.then(_inherit).keep()
    parted.drop()
    starts = list(accumulate((settled.counts[f"issued_{shard}"] for shard in range(shards)), initial=first_id))
    named = settled.only("placed", "parts", "groups").then(partial(_issue, starts, run)).keep()
    settled.drop()
    return named


def _by_group(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    """For this run, a new group is known by the number of its canonical row, its `centre`."""
    answers, heritage = parts["answers"], parts["heritage"]
    row, other = answers[ROW].to_numpy(), answers["other"].to_numpy()
    heritage = heritage.take(find(row, heritage[ROW].to_numpy()))
    scores = {name: answers[name].to_numpy().astype(np.float32) for name in answers.column_names if name[0] == "s"}
    placed = {name: heritage[name] for name in heritage.column_names} | {"centre": np.where(other < 0, row, other)}
    return send_by("placed", pa.table(placed | {"other": other} | scores), "centre", shards)


def _part(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    """A part is the rows of one old group in one new one. A new group's lowest label, its `seed`, names its home."""
    placed = parts["placed"]
    centre, label = placed["centre"].to_numpy(), placed["label"].to_numpy()
    order = np.argsort(label)
    placed = placed.append_column("seed", [label[order[find(centre, centre[order])]]])
    yield from send_by_id("placed", placed.drop_columns(["was", "stayed", "label"]), "seed", shards)
    old = placed.filter(placed["was"].to_numpy() != NO_GROUP)
    sums = old.group_by(["was", "centre", "seed"]).aggregate([(ROW, "count"), ("stayed", "sum"), ("label", "min")])
    yield from send_by("parts", sums, "was", shards)


def _choose_heirs(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    """Between parts of one size, the one with more rows that did not change."""
    order = [
        ("was", "ascending"),
        ("row_count", "descending"),
        ("stayed_sum", "descending"),
        ("label_min", "ascending"),
    ]
    ranked = parts["parts"].sort_by(order)
    return send_by_id("parts", ranked.append_column("heir", [firsts(ranked["was"].to_numpy())]), "seed", shards)


def _inherit(shard: int, parts: Parts) -> Iterator[Parcel]:
    placed, heirs = parts["placed"], parts["parts"].filter(parts["parts"]["heir"]).sort_by("was")
    groups = placed.select(["centre", "seed"]).filter(placed["other"].to_numpy() < 0).sort_by("seed")
    ids = np.append(heirs["was"].to_numpy(), NO_GROUP)[find(groups["centre"].to_numpy(), heirs["centre"].to_numpy())]
    yield Parcel(shard, "groups", groups.append_column("id", [ids]))
    yield from (Parcel(shard, name, parts[name]) for name in ("placed", "parts"))
    yield counter(shard, **{f"issued_{shard}": (ids == NO_GROUP).sum()})


def _issue(starts: list[int], run: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    placed, old, centres = parts["placed"], parts["parts"], parts["groups"]["centre"].to_numpy()
    ids = parts["groups"]["id"].to_numpy().copy()
    ids[ids == NO_GROUP] = np.arange(starts[shard], starts[shard + 1])
    answers = placed.append_column("group", [ids[find(placed["centre"].to_numpy(), centres)]])
    answers = answers.append_column("run", [np.full(len(answers), run, np.int32)]).drop_columns(["centre", "seed"])
    yield from send_to_rows("answers", answers, len(starts) - 1)

    now = ids[find(old["centre"].to_numpy(), centres)]
    kind = pa.array(["split", "merge"]).take(old["heir"].cast(pa.int8()))
    columns = [np.full(len(old), run, np.int64), kind, old["was"], now, old["row_count"]]
    events = pa.table(columns, names=[field.split()[0] for field in EVENTS.split(",")])
    events = events.filter(now != old["was"].to_numpy())
    yield Parcel(shard, "events", events)
    yield counter(shard, groups=len(ids), issued=starts[shard + 1] - starts[shard], events=len(events))
