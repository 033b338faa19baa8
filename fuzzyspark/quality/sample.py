"""Count a result's rows, and choose those that the page shows. The choice is bounded, and follows from content alone.

A card shows one unit: a group, or an input row with its matches.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import U64, find, mix, order_by, rank_in_run, runs
from fuzzyspark.channels import ID, NUMBER, SCORE
from fuzzyspark.engine.flow import Channel, Flow, Parcel, Parts, counter
from fuzzyspark.engine.rows import ROW
from fuzzyspark.pipeline.records import hash_ids
from fuzzyspark.quality.layout import Layout
from fuzzyspark.quality.reading import (
    RESULT,
    UNREADABLE,
    Reader,
    ResultRows,
    as_mask,
    by_step,
    ids_of,
    refuse_unreadable,
    steps_of,
)

MAX_ROWS = 4_000  # for each way of choosing
MAX_CELLS = 60_000  # likewise, so that a wide result gives fewer rows
MAX_MEMBERS = 40
SCORES, DECIDED = "scores", "decided"  # histograms of the matched rows, and of those that a decision holds
_MILLIONTHS = 1e6  # sums of whole numbers do not depend on their order

# `place` orders the rows of a card, and `doubt` is the score on the page's scale.
MEMBERS = Channel("unit_members", unit=ID, row=NUMBER, draw=NUMBER, matched=pa.bool_(), score=SCORE, place=SCORE)
UNITS = Channel("units", unit=ID, draw=NUMBER, size=NUMBER, joined=pa.bool_(), doubt=SCORE, score=SCORE, mean=SCORE)


@dataclass(frozen=True)
class Sample:
    counts: Counter[str]
    units: pa.Table  # UNITS, the most wanted first
    members: pa.Table  # their MEMBERS, in the order of the cards and of their lines


@dataclass(frozen=True)
class Sampler:
    layout: Layout
    reader: Reader
    by_confidence: bool  # whether the histogram is of confidences, and not of similarities
    decided: np.ndarray  # the ids of the pairs of keys that decisions call the same

    @property
    def limit(self) -> int:
        values = len(self.layout.fields) * (2 if self.layout.task == "lookup" else 1)
        return min(MAX_ROWS, MAX_CELLS // max(values, 1))

    def sample(self, loaded: Flow) -> Sample:
        sent = loaded.only(RESULT).then(partial(self._count_and_send, loaded.shards))
        kept = sent.then(partial(_gather_units, self.limit)).keep()
        refuse_unreadable(kept, self.layout)
        units = kept.only(UNITS).then(partial(_merge_units, self.limit), shards=1).table(UNITS)
        kept.counts["largest"] = pc.max(units["size"]).as_py() or 0
        units = units.filter(np.cumsum(np.minimum(units["size"].to_numpy(), MAX_MEMBERS + 1)) <= 3 * self.limit)
        members = kept.only(MEMBERS).each(partial(_members_of, units["unit"].to_numpy())).table(MEMBERS)
        card = find(members["unit"].to_numpy(), units["unit"].to_numpy())
        return Sample(kept.counts, units, members.append_column("card", [card]).take(np.argsort(card, kind="stable")))

    def _count_and_send(self, shards: int, shard: int, parts: Parts) -> Iterator[Parcel]:
        layout, table = self.layout, parts[RESULT]
        rows = ResultRows(layout, self.reader, table)
        if layout.task == "group":
            unit, place, doubt = ids_of(rows.keys[1]), rows.score, rows.score
        else:
            unit, place, doubt = self._inputs(rows), rows.number("_Rank"), rows.number("_Confidence")
        members = {"unit": unit, ROW: table[ROW], "draw": table["content"], "matched": rows.matched}
        members |= {"score": rows.score, "place": np.nan_to_num(place), "doubt": np.nan_to_num(doubt)}
        yield from MEMBERS.by_id(pa.table(members), "unit", shards)
        yield counter(shard, **self._counts(rows, steps_of(doubt if self.by_confidence else rows.score)))

    def _inputs(self, rows: ResultRows) -> np.ndarray:
        """Without a key, nothing tells which rows belong to one input row, so each is a unit of its own."""
        keys = self.reader.text(rows.table, self.layout.key)
        # No run has checked a key that was named afterwards, so the values must agree too.
        values = (self.reader.joined(rows.table, field.left) for field in self.layout.compared)
        return np.where(as_mask(pc.is_valid(keys)), ids_of(keys, *values), hash_ids(mix(rows.table[ROW].to_numpy())))

    def _counts(self, rows: ResultRows, steps: np.ndarray) -> dict[str, int]:
        layout, best = self.layout, rows.matched & rows.first
        counts = {
            "rows": rows.first.sum(),
            "matched": best.sum(),
            "further": (~rows.first).sum(),
            UNREADABLE: rows.unreadable,
        }
        if "_Match" in layout.added:
            counts["solid"] = (best & as_mask(pc.equal(rows.text("_Match"), "solid"))).sum()
        for index, field in enumerate(layout.compared):
            counts[blanks_in(index)] = (rows.first & ~self.reader.filled(rows.table, field.left)).sum()
        if len(self.decided):
            pairs = ids_of(*(self.reader.text(rows.table, key) for key in (layout.key, layout.reference_key)))
            counts |= by_step(DECIDED, steps[best & (find(pairs, self.decided) >= 0)])
        return counts | by_step(SCORES, steps[best])


def blanks_in(field: int) -> str:
    return f"blanks_{field}"


def _gather_units(limit: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    members = parts[MEMBERS]
    unit, matched, place = (np.asarray(members[name]) for name in ("unit", "matched", "place"))
    order = order_by(unit)
    starts, sizes = runs(unit[order])

    def reduced(how: np.ufunc, values: np.ndarray) -> np.ndarray:
        return how.reduceat(values[order], starts) if len(starts) else values

    score, doubt = (np.where(matched, members[name].to_numpy(), np.inf) for name in ("score", "doubt"))
    count = reduced(np.add, matched.astype(np.int64))
    total = reduced(np.add, np.where(matched, np.round(score * _MILLIONTHS), 0))
    best = np.where(place > 1, np.inf, 0)  # a lookup's further matches are listed, but do not make a row doubtful
    units = {
        "unit": unit[order[starts]],
        "draw": reduced(np.minimum, members["draw"].to_numpy()),
        "size": sizes,
        "joined": count > 0,
        "doubt": reduced(np.minimum, doubt + best),
        "score": reduced(np.minimum, score + best),
        "mean": total / np.maximum(count, 1) / _MILLIONTHS,
    }
    yield UNITS.at(shard, _shortlist(pa.table(units), limit))
    yield MEMBERS.at(shard, members)
    yield counter(shard, groups=len(starts), joined=(count > 0).sum())


def _merge_units(limit: int, shard: int, parts: Parts) -> Iterator[Parcel]:
    yield UNITS.at(shard, _shortlist(parts[UNITS], limit))


def _shortlist(units: pa.Table, limit: int) -> pa.Table:
    """The first of several lists, taken in turns, so that cutting the end short is fair to each."""
    draw = mix(units["draw"].to_numpy().view(U64))
    units = units.take(order_by(draw))
    joined, size, doubt, score, mean = (
        np.asarray(units[name]) for name in ("joined", "size", "doubt", "score", "mean")
    )
    some = np.flatnonzero(joined)
    steps = steps_of(score[some])
    by_score = np.argsort(steps.astype(np.int8), kind="stable")
    turn = rank_in_run(steps[by_score])
    early = turn < limit // MAX_MEMBERS
    lists = [
        _lowest(some, limit, doubt, score),
        np.flatnonzero(~joined)[: limit // 2],
        some[by_score[early][np.argsort(turn[early], kind="stable")]],  # as many from every hundredth
        _lowest(some[size[some] > 1], limit // MAX_MEMBERS, -size),
        _lowest(some[size[some] > 1], limit // 4, mean),
    ]
    turns = np.concatenate([np.arange(len(each)) for each in lists])
    chosen = np.concatenate(lists)[np.argsort(turns, kind="stable")]
    return units.take(chosen[find(chosen, chosen) == np.arange(len(chosen))])


def _lowest(positions: np.ndarray, count: int, *measures: np.ndarray) -> np.ndarray:
    """Those with the lowest measures, in order. Ties keep the order that they came in."""
    if len(positions) > count:
        values = measures[0][positions]
        positions = positions[values <= np.partition(values, count)[count]]
    return positions[np.lexsort([measure[positions] for measure in reversed(measures)])[:count]]


def _members_of(units: np.ndarray, shard: int, parts: Parts) -> Iterator[Parcel]:
    """A group's canonical row and then its weakest members, or an input row's best matches."""
    members = parts[MEMBERS].filter(find(parts[MEMBERS]["unit"].to_numpy(), units) >= 0)
    members = members.sort_by([(name, "ascending") for name in ("unit", "matched", "place", "draw")])
    yield MEMBERS.at(shard, members.filter(rank_in_run(members["unit"].to_numpy()) <= MAX_MEMBERS))
