"""Ranges, runs of equal keys, and the orders that make them."""

from collections.abc import Iterator

import numpy as np

U64 = np.uint64
FEW = 256  # values, for which a plain method is done sooner than the many steps of a better one are set going
_SHORT_RANGE = 4  # values. `repeat` is slow on such ranges, as the processor cannot foresee where each ends.


def offsets_of(counts: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(counts) + 1, dtype=np.int64)
    np.add.accumulate(counts, dtype=np.int64, out=offsets[1:])
    return offsets


def ranges(starts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every range `starts[i] : starts[i] + counts[i]`, end to end, as (i, value)."""
    offsets = offsets_of(counts)
    if len(counts) > FEW and offsets[-1] < _SHORT_RANGE * len(counts):
        owner = np.bincount(offsets[1:])[:-1].cumsum()
    else:
        owner = np.arange(len(counts)).repeat(counts)
    values = (starts - offsets[:-1]).take(owner)
    values += np.arange(len(owner))
    return owner, values


def firsts(*keys: np.ndarray) -> np.ndarray:
    """True where a run of equal keys begins."""
    first = np.ones(len(keys[0]), dtype=bool)
    np.not_equal(keys[0][1:], keys[0][:-1], out=first[1:])
    for key in keys[1:]:
        first[1:] |= key[1:] != key[:-1]
    return first


def runs(*keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The start and length of each run of equal keys."""
    (bounds,) = np.concatenate([firsts(*keys), [True]]).nonzero()
    return bounds[:-1], bounds[1:] - bounds[:-1]


def repeats(*keys: np.ndarray) -> np.ndarray:
    """True throughout each run of two or more equal keys."""
    repeated = ~firsts(*keys)
    repeated[:-1] |= repeated[1:]
    return repeated


def rank_in_run(*keys: np.ndarray) -> np.ndarray:
    return np.arange(len(keys[0])) - np.repeat(*runs(*keys))


def occurrence(values: np.ndarray) -> np.ndarray:
    """How many times each value has come before."""
    order = np.argsort(values, kind="stable")
    return rank_in_run(values[order])[np.argsort(order)]


def sum_before(key: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each count, the sum of those before it in its run of equal keys."""
    starts, lengths = runs(key)
    before = offsets_of(counts)[:-1]
    return before - np.repeat(before[starts], lengths)


def run_maximum(key: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each value, the largest in its run of equal keys."""
    starts, lengths = runs(key)
    return np.repeat(np.maximum.reduceat(values, starts), lengths) if len(values) else values


def rough_order(key: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
    """A stable order of integers by as many of their leading bits as fit in a word beside a position.

    Also those bits in that order, which are equal where the integers are, and whether no bits were left out.
    """
    if not len(key):
        return np.zeros(0, np.int64), np.zeros(0, U64), True
    lowest, position_bits = int(key.min()), len(key).bit_length()
    packed = np.subtract(key, U64(lowest % 2**64), dtype=U64, casting="unsafe")
    if left_out := max((int(key.max()) - lowest).bit_length() + position_bits - 64, 0):
        packed >>= U64(left_out)
    packed <<= U64(position_bits)
    packed |= np.arange(len(key), dtype=U64)
    packed.sort()
    order = (packed & U64((1 << position_bits) - 1)).view(np.int64)
    packed >>= U64(position_bits)
    return order, packed, not left_out


def order_by(key: np.ndarray, *tiebreaks: np.ndarray) -> np.ndarray:
    """Like `np.lexsort`, major key first. That key holds integers, and this is much faster when it seldom ties."""
    if len(key) <= FEW:
        return np.lexsort([*reversed(tiebreaks), key])
    order, leading, is_exact = rough_order(key)
    if is_exact and not tiebreaks:
        return order
    close = np.flatnonzero(repeats(leading))
    some = order.take(close)
    key = leading.take(close) if is_exact else key.take(some)
    if (key[1:] < key[:-1]).any():
        again = np.argsort(key, kind="stable")  # a merge sort, which has little to do
        some, key = some.take(again), key.take(again)
    if tiebreaks:
        tied = np.flatnonzero(repeats(key))
        rows = some[tied]
        some[tied] = rows[np.lexsort([*(other[rows] for other in reversed(tiebreaks)), key[tied]])]
    order[close] = some
    return order


def chunks(costs: np.ndarray, budget: int) -> Iterator[slice]:
    """Consecutive slices that each cost about `budget`, so that work stays in cache and memory stays bounded."""
    if 0 < len(costs) <= FEW and costs.sum() < budget:
        return iter([slice(0, len(costs))])
    starts, lengths = runs(offsets_of(costs)[:-1] // budget)
    return (slice(start, start + length) for start, length in zip(starts.tolist(), lengths.tolist(), strict=True))
