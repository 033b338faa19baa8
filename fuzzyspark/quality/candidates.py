"""The runners-up of some input rows and the nearest outsiders of some groups, from the candidates of a run."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from fuzzyspark.api.results import Replay
from fuzzyspark.arrays import find, firsts, ranges, rank_in_run, table_of
from fuzzyspark.blocking.scoring import Batch, scored
from fuzzyspark.blocking.search import Search
from fuzzyspark.channels import CANDIDATES, COLUMN_SCORES, ID, LEFT, PARTNERS, RIGHT
from fuzzyspark.engine.flow import Channel, Flow, Parcel, Parts
from fuzzyspark.engine.rows import ROW
from fuzzyspark.quality.trace import aligned, canonical_rows, members_at, numbers, where
from fuzzyspark.resolve.ranking import Ranker

SHOWN = 3  # on a card
OUTSIDERS_TRIED = 8  # several may be of one other group, or be members that the card leaves out
NEAR = Channel("near", left=ID, right=ID, similarity=None)


def runners_up(replay: Replay, rows: np.ndarray, matches: int) -> pa.Table:
    """The best reference rows for each input row: enough to hold its `matches` and SHOWN more, the best first.

    The table has the position `of` the input row, the reference `row`, and their scores.
    """
    trace, most = replay.trace, matches + SHOWN
    assert isinstance(trace.resolver, Ranker)
    ids = numbers(members_at(replay, LEFT, rows)["id"])
    near = _with_records(replay).then(partial(_ranked, trace.resolver, ids, most)).table(NEAR)
    near = near.take(np.argsort(near["left"].to_numpy(), kind="stable"))
    wanted = partial(_first_members, near["right"].to_numpy(), most)
    members = trace.records.only(RIGHT.members).each(wanted).table(RIGHT.members)
    members = members.take(np.argsort(members["id"].to_numpy(), kind="stable"))

    owner, pair = _matching(ids, near["left"].to_numpy())
    which, member = _matching(near["right"].to_numpy()[pair], members["id"].to_numpy())
    best = rank_in_run(owner[which]) < most
    near = near.take(pair[which[best]])
    found = {"of": owner[which[best]], ROW: members[ROW].take(member[best])}
    shared = near["confidence"].to_numpy() / near["copies"].to_numpy()
    return pa.table(
        found | {"similarity": near["similarity"], COLUMN_SCORES: near[COLUMN_SCORES], "confidence": shared}
    )


def outsiders(replay: Replay, rows: np.ndarray, groups: np.ndarray) -> pa.Table:
    """For each of the `groups`, which number the `rows`: up to SHOWN rows of as many other groups, the nearest first.

    The table has the position `of` the member that the outsider is nearest to, the outsider's `row`, and their scores.
    """
    trace = replay.trace
    ids = numbers(members_at(replay, LEFT, rows)["id"])
    near = _with_records(replay).then(partial(_across, trace.resolver.search, ids, groups)).table(NEAR)
    near = _nearest(near, OUTSIDERS_TRIED)
    right, member = near["right"].to_numpy(), find(near["left"].to_numpy(), ids)
    theirs = numbers(aligned(where(trace.records, LEFT.records, "id", right), "id", right)[ROW])
    our_group, their_group = canonical_rows(replay, np.append(rows[member], theirs)).reshape(2, -1)
    near = near.append_column("of", [member]).append_column(ROW, [theirs])
    pair = near["group"].to_numpy() * len(near) + find(their_group, their_group)
    return _nearest(near.filter((our_group != their_group) & (find(pair, pair) == np.arange(len(pair)))), SHOWN)


def _with_records(replay: Replay) -> Flow:
    trace = replay.trace
    return trace.candidates.only(CANDIDATES, PARTNERS) + trace.records.only(LEFT.records)


def _scored(search: Search, parts: Parts, wanted: np.ndarray) -> Iterator[Batch]:
    return scored(search, parts[LEFT.records], parts[CANDIDATES].filter(wanted), parts[PARTNERS])


def _ranked(ranker: Ranker, ids: np.ndarray, most: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    for batch in _scored(ranker.search, parts, find(parts[CANDIDATES]["left"].to_numpy(), ids) >= 0):
        ranked = ranker.rank(batch)
        yield NEAR.at(shard, ranked.filter(rank_in_run(ranked["left"].to_numpy()) < most))


def _first_members(ids: np.ndarray, most: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    members = parts[RIGHT.members]
    members = members.filter(find(members["id"].to_numpy(), ids) >= 0).sort_by("position")
    yield RIGHT.members.at(shard, members.filter(rank_in_run(members["id"].to_numpy()) < most))


def _across(search: Search, ids: np.ndarray, groups: np.ndarray, shard: int, parts: Parts) -> Iterator[Parcel]:
    """The pairs that lead out of a listed group, with the member on the left."""

    def group_of(records: np.ndarray) -> np.ndarray:
        return np.append(groups, -1)[find(records, ids)]

    ends = [group_of(parts[CANDIDATES][end].to_numpy()) for end in ("left", "right")]
    found = []
    for batch in _scored(search, parts, ends[0] != ends[1]):
        scores = {"similarity": batch.comparison.similarity, COLUMN_SCORES: batch.comparison.columns}
        for ours, theirs in ((batch.left, batch.right), (batch.right, batch.left)):
            pairs = table_of({"group": (group := group_of(ours)), "left": ours, "right": theirs, **scores})
            found.append(pairs.filter(batch.comparison.allowed & (group >= 0)))
    yield NEAR.at(shard, _nearest(pa.concat_tables(found), OUTSIDERS_TRIED))


def _nearest(pairs: pa.Table, most: int) -> pa.Table:
    """Each group's nearest outsiders, once each."""
    group, left, right, similarity = (pairs[name].to_numpy() for name in ("group", "left", "right", "similarity"))
    order = np.lexsort([left, -similarity, right, group])
    order = order[firsts(group[order], right[order])]
    order = order[np.lexsort([-similarity[order], group[order]])]
    return pairs.take(order[rank_in_run(group[order]) < most])


def _matching(values: np.ndarray, ascending: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions of every value and each of its equals."""
    starts = np.searchsorted(ascending, values)
    return ranges(starts, np.searchsorted(ascending, values, "right") - starts)
