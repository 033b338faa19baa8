"""A cheap first stage for a large grouping, which drops the candidates that could hardly become edges.

Most of those are relatives and neighbours, and they cost the most to score. The screen sees only the first and last
bytes of each value. It is fitted to give what the model gives on a sample, and its bar lets the sample's edges through.
"""

from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import Bytes, distinct, find, flat
from fuzzyspark.blocking.scoring import Batch
from fuzzyspark.text.normalise import END

LEAST_CANDIDATES = 100_000  # with fewer, scoring them all takes no time to speak of
COLUMNS = range(3, 21)  # with fewer, one value that is reworded decides; with more, the sample is too small
LEAST_EDGES = 200  # in the sample
LOST_SHARE = 0.006  # of those fall under the bar. With less, a few odd pairs would set it.
LEAST_KEPT = 2_000  # where the edges are fewer, the closest of the other pairs must pass too
SURE = 0.001, 0.99  # beyond these, one probability is as good as another
RIDGE, SWEEPS = 1.0, 12
CHUNK = 8_000  # records or pairs

END_BYTES = 8
# The agreement level of two values follows from the bytes between their common prefix and suffix, up to MAX_GAP, and
# from the share of their bytes that are equal in place, in so many steps. Two further levels are for equals and blanks.
MAX_GAP, STEPS = 4, 4
EQUAL = (MAX_GAP + 1) * STEPS
BLANK = EQUAL + 1
LEVELS = BLANK + 1
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_SET_BITS, _TRAILING_ONES = _BITS.sum(axis=1, dtype=np.uint8), _BITS.cumprod(axis=1).sum(axis=1, dtype=np.uint8)


@dataclass(frozen=True)
class Ends:
    """Each table has a row for each record and a column for each of its values."""

    head: np.ndarray  # the first bytes as an integer, padded with zeros
    tail: np.ndarray  # the last bytes, and whatever comes before a short value
    length: np.ndarray  # up to that of both ends

    @staticmethod
    def of(texts: pa.Array | pa.ChunkedArray, width: int) -> "Ends":
        ends = Ends(*(np.empty((len(texts), width), kind) for kind in (np.uint64, np.uint64, np.uint8)))
        for part in _in_chunks(len(texts)):
            data = Bytes(np.append(np.zeros(END_BYTES, np.uint8), flat(texts[part])[0]))
            stops = np.flatnonzero(data.data == END)
            lengths = np.diff(stops, prepend=END_BYTES - 1) - 1
            ends.head[part] = data.head(stops - lengths, lengths).reshape(-1, width)
            ends.tail[part] = data.head(stops - END_BYTES, np.array(END_BYTES)).reshape(-1, width)
            ends.length[part] = np.minimum(lengths, 2 * END_BYTES).reshape(-1, width)
        return ends

    def take(self, records: np.ndarray) -> "Ends":
        return Ends(*(table.take(records, axis=0) for table in (self.head, self.tail, self.length)))


@dataclass(frozen=True)
class Screen:
    points: np.ndarray  # [column, agreement level], in thousandths of log odds
    bar: int

    @staticmethod
    def fitted(sample: Batch, probability: np.ndarray, edge_bar: float) -> "Screen | None":
        """To the log odds of a sample of pairs. None if too few of them are edges."""
        ends = Ends.of(sample.texts, sample.scorer.tokens.width)
        ours, theirs = ends.take(sample.ours), ends.take(sample.theirs)
        usual = np.flatnonzero(~_have_moved(ours, theirs))
        levels, probability = _levels(ours, theirs)[:, usual], probability[usual]
        if (edges := int((probability >= edge_bar).sum())) < LEAST_EDGES:
            return None
        bounded = np.clip(probability, *SURE)
        points = np.rint(1000 * _backfitted(levels, np.log(bounded / (1 - bounded)))).astype(np.int32)
        kept = probability >= np.sort(probability)[-max(edges, LEAST_KEPT) :][0]
        return Screen(points, int(np.sort(_score(points, levels)[kept])[int(LOST_SHARE * edges)]))

    def passes(self, records: pa.Table, partners: pa.Table, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """For pairs of the ids of some `records` and their `partners`."""
        named, left_of = distinct(left)
        texts = records["text"].take(find(left.take(named), records["id"].to_numpy())), partners["text"]
        ours, theirs = (Ends.of(each, len(self.points)) for each in texts)
        left, right = left_of, find(right, partners["id"].to_numpy())
        passing = np.ones(len(left), bool)
        for part in _in_chunks(len(left)):
            sides = ours.take(left[part]), theirs.take(right[part])
            low = np.flatnonzero(_score(self.points, _levels(*sides)) < self.bar)
            passing[part][low] = _have_moved(*(side.take(low) for side in sides))
        return passing


def _in_chunks(count: int) -> list[slice]:
    return [slice(start, start + CHUNK) for start in range(0, count, CHUNK)]


def _backfitted(levels: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Ridge regression on each column's levels, one column at a time."""
    levels, points, residuals = levels.astype(np.intp), np.zeros((len(levels), LEVELS)), targets - targets.mean()
    counts = [np.bincount(column, minlength=LEVELS) for column in levels]
    for _ in range(SWEEPS):
        for column, own, count in zip(levels, points, counts, strict=True):
            change = (np.bincount(column, residuals, LEVELS) - RIDGE * own) / (count + RIDGE)
            own += change
            residuals -= change[column]
    return points


def _levels(ours: Ends, theirs: Ends) -> np.ndarray:
    """With a row for each column."""
    shorter, longer = np.minimum(ours.length, theirs.length), np.maximum(ours.length, theirs.length)
    within = ((np.uint16(1) << np.minimum(shorter, END_BYTES)) - np.uint16(1)).astype(np.uint8)
    # A bit for each byte that is equal, from the value's end inwards.
    head = np.packbits(ours.head.view(np.uint8) == theirs.head.view(np.uint8), bitorder="little")
    tail = np.packbits(ours.tail.view(np.uint8) == theirs.tail.view(np.uint8), bitorder="big")
    head, tail = head.reshape(within.shape) & within, tail.reshape(within.shape) & within
    gap = np.minimum(shorter - np.minimum(_TRAILING_ONES.take(head) + _TRAILING_ONES.take(tail), shorter), MAX_GAP)
    in_place, compared = np.maximum(_SET_BITS.take(head), _SET_BITS.take(tail)), np.minimum(longer, END_BYTES)
    levels = gap * np.uint8(STEPS)
    for step in range(1, STEPS):
        levels += in_place * np.uint8(STEPS) >= compared * np.uint8(step)
    np.maximum(levels, ((head & tail == within) & (shorter == longer)) * np.uint8(EQUAL), out=levels)
    return np.maximum(levels, (shorter == 0) * np.uint8(BLANK)).T


def _score(points: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return np.sum([of_column.take(level) for of_column, level in zip(points, levels, strict=True)], axis=0)


def _have_moved(ours: Ends, theirs: Ends) -> np.ndarray:
    """Whether a value seems to be in another column of the other record, which no agreement level would show."""
    heads = np.ascontiguousarray(ours.head.T), np.ascontiguousarray(theirs.head.T)
    moved, elsewhere = np.zeros(len(ours.head), bool), (heads[0] != heads[1]) & (heads[0] > 0)
    for our_column, their_column in permutations(range(len(elsewhere)), 2):
        moved |= (heads[0][our_column] == heads[1][their_column]) & elsewhere[our_column]
    return moved
