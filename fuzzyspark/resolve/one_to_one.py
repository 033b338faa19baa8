"""Give each reference row to at most one input row: the strongest pairs choose first.

A record stands for all its copies, so a pair of records takes as many rows as both still have: `wants` on the left and
`copies` on the right. Each round grants every pair what no stronger pair could take from it, which ends exactly as
going through the pairs one by one would.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import find, first_seen, mix, occurrence, order_by, ranges, salted, sum_before
from fuzzyspark.channels import ID, LEFT, MATCHES, NUMBER
from fuzzyspark.engine.flow import Channel, Flow, Parcel, Parts
from fuzzyspark.engine.rows import ROW
from fuzzyspark.resolve.components import MAX_ROUNDS
from fuzzyspark.roles import members_of

TASK_EDGES = 2_000_000
_CLAIM = {"left": ID, "right": ID, "wants": NUMBER, "copies": NUMBER, "taken": NUMBER, "strength": None}
OFFERS, _GRANTED = Channel("offers", **_CLAIM), Channel("granted", **_CLAIM)
_BOOKKEEPING = ["left", "accepted", "copies", "wants", "strength", "taken"]


def offers(ranked: pa.Table, by: str, records: pa.Table, shard: int) -> Iterator[Parcel]:
    """The accepted pairs of some left `records`, left in their shard."""
    pairs = ranked.filter(ranked["accepted"])
    wants = records["copies"].to_numpy()[find(pairs["left"].to_numpy(), records["id"].to_numpy())]
    strength = pairs[by].to_numpy() + 2 * (pairs["similarity"].to_numpy() == 1) + 4 * pairs["decided"].to_numpy()
    yield OFFERS.at(shard, _with(pairs, wants=wants, strength=strength, taken=np.zeros_like(wants)))
    yield OFFERS.counted(shard, len(pairs))


def assigned(offered: Flow, members: Flow, task_edges: int = TASK_EDGES) -> Flow:
    """From a kept flow of OFFERS to MATCHES, at most one for each left member, in their right records' shards."""
    shards = offered.shards
    for _ in range(MAX_ROUNDS):
        if offered.count(OFFERS) <= task_edges:
            break
        answered = offered.only(OFFERS).then(partial(_ask, shards)).then(partial(_answer, shards))
        offered = answered.then(_close).keep()
        members += offered.only(_GRANTED)
    granted = offered.only(OFFERS).then(partial(_finish, shards), shards=1)
    return (granted + members).then(partial(_spread, shards))


def seats(matches: pa.Table, members: pa.Table) -> np.ndarray:
    """A different one of its right record's `members` for each match: one equal as typed, or else the next in order."""
    order = np.argsort(matches["key_in"].to_numpy())
    right, ids = matches["right"].to_numpy()[order], members["id"].to_numpy()
    spelt = salted(matches["typed"].to_numpy()[order], right), salted(members["typed"].to_numpy(), ids)
    seat = find(_numbered(spelt[0]), _numbered(spelt[1]))
    free = np.setdiff1d(np.arange(len(members)), seat)
    seat[seat < 0] = free[find(_numbered(right[seat < 0]), _numbered(ids[free]))]
    return seat[np.argsort(order)]


def _numbered(values: np.ndarray) -> np.ndarray:
    """Hashes that tell the first, second and later times that a value occurs apart."""
    return salted(mix(values), occurrence(values))


def _with(table: pa.Table, **columns: np.ndarray) -> pa.Table:
    return pa.table({name: table[name] for name in table.column_names} | columns)


def _queued(pairs: pa.Table, side: str) -> pa.Table:
    """In order of one side's records, the strongest first. Ties fall by a hash, which keeps the rounds few."""
    luck = mix(salted(mix(pairs["left"].to_numpy()), pairs["right"].to_numpy()))
    return pairs.take(order_by(pairs[side].to_numpy(), -pairs["strength"].to_numpy(), luck))


def _claimed(pairs: pa.Table, side: str, room: str) -> pa.Table:
    """Cut `taken` down to the room that is left on one side if every stronger pair takes all that it can."""
    pairs = _queued(pairs, side)
    most = np.minimum(pairs["wants"].to_numpy(), pairs["copies"].to_numpy())
    spare = np.maximum(pairs[room].to_numpy() - sum_before(pairs[side].to_numpy(), most), 0)
    return _with(pairs, taken=np.minimum(spare, most if side == "left" else pairs["taken"].to_numpy()))


def _spent(pairs: pa.Table, side: str, room: str) -> pa.Table:
    record = first_seen(pairs[side].to_numpy())
    spent = np.bincount(record, pairs["taken"].to_numpy()).astype(np.int64)[record]
    return _with(pairs, **{room: pairs[room].to_numpy() - spent})


def _granted_and_open(pairs: pa.Table) -> tuple[pa.Table, pa.Table]:
    pairs = _spent(pairs, "left", "wants")
    taken, wants, copies = (pairs[name].to_numpy() for name in ("taken", "wants", "copies"))
    return pairs.filter(taken > 0), pairs.filter((wants > 0) & (copies > 0))


def _answered(pairs: pa.Table) -> pa.Table:
    return _spent(_claimed(pairs, "right", "copies"), "right", "copies")


def _ask(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    return OFFERS.by_id(_claimed(parts[OFFERS], "left", "wants"), "right", shards)


def _answer(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    return OFFERS.by_id(_answered(parts[OFFERS]), "left", shards)


def _close(shard: int, parts: Parts) -> Iterator[Parcel]:
    granted, still_open = _granted_and_open(parts[OFFERS])
    yield from (_GRANTED.at(shard, granted), OFFERS.at(shard, still_open))
    yield OFFERS.counted(shard, len(still_open))


def _finish(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    pairs = parts[OFFERS]
    rounds = [pairs[:0]]
    while len(pairs):
        granted, pairs = _granted_and_open(_answered(_claimed(pairs, "left", "wants")))
        rounds.append(granted)
    return _GRANTED.by_id(pa.concat_tables(rounds), "left", shards)


def _spread(shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    """A record's preferred rows get its strongest matches."""
    granted = _queued(parts[_GRANTED], "left")
    left, taken = granted["left"].to_numpy(), granted["taken"].to_numpy()
    members, starts, _ = members_of(parts[LEFT.members], left)
    match, member = ranges(starts + sum_before(left, taken), taken)
    own = {name: members[name].to_numpy()[member] for name in (ROW, "typed", "key_in")}
    first = {"before": np.zeros_like(match), "slots": np.ones_like(match)}
    return MATCHES.by_id(_with(granted.drop_columns(_BOOKKEEPING).take(match), **own, **first), "right", shards)
