"""Hashes of integers, and hash joins."""

import numpy as np

from fuzzyspark.arrays.sorting import FEW, U64, offsets_of

_GOLDEN = U64(0x9E3779B97F4A7C15)
_FAR_MORE = 8  # times as many


def mix(values: np.ndarray) -> np.ndarray:
    """Scramble 64-bit integers one to one (the SplitMix64 finaliser)."""
    mixed = np.add(values, _GOLDEN, dtype=U64, casting="unsafe")
    shifted = mixed >> U64(30)
    mixed ^= shifted
    mixed *= U64(0xBF58476D1CE4E5B9)
    mixed ^= np.right_shift(mixed, U64(27), out=shifted)
    mixed *= U64(0x94D049BB133111EB)
    mixed ^= np.right_shift(mixed, U64(31), out=shifted)
    return mixed


def salted(hashes: np.ndarray, salt: np.ndarray) -> np.ndarray:
    """Hashes that are equal only under an equal salt."""
    return hashes + salt.astype(U64) * _GOLDEN


class HashTable:
    """Integers, ready to be searched for many others at once.

    This is a hash join in a few array operations, several times faster than Arrow's or a binary search. Integers that
    lose their slot to another go into a further, much smaller table. Inside, positions count from 1 and 0 is for
    none, since `take` is several times slower where some of its indices are negative.
    """

    def __init__(self, among: np.ndarray, _depth: int = 0) -> None:
        self._among = np.concatenate([np.zeros(1, U64), among := _as_words(among)])
        bits = max(len(among).bit_length() + 2, min(len(among).bit_length() + 6, 14))
        self._factor, self._shift = U64((int(_GOLDEN) + _depth * 0xD1B54A32D192ED02) % 2**64), U64(64 - bits)
        homes = self._slots(among)
        self._table = np.zeros(1 << bits, np.int32)
        self._table[homes[::-1].copy()] = np.arange(len(among), 0, -1, dtype=np.int32)
        self._winners = self._table.take(homes).astype(np.int64)
        losers = np.flatnonzero(self._among.take(self._winners) != among)
        self._losers = np.append(0, losers + 1)
        self._overflow = HashTable(among.take(losers), _depth + 1) if len(losers) else None
        self._contested = np.zeros(len(self._among), bool)
        self._contested[self._winners.take(losers)] = True

    def ordinals(self, values: np.ndarray) -> np.ndarray:
        """The first position of each integer counting from 1, or 0."""
        values = _as_words(values)
        found = self._table.take(self._slots(values)).astype(np.int64)
        equal = self._among.take(found) == values
        again = np.flatnonzero(self._contested.take(found) > equal) if self._overflow else ()
        found *= equal
        if self._overflow and len(again):
            found[again] = self._losers.take(self._overflow.ordinals(values.take(again)))
        return found

    def find(self, values: np.ndarray) -> np.ndarray:
        """The first position of each integer, or -1."""
        found = self.ordinals(values)
        found -= 1
        return found

    def holds(self, values: np.ndarray) -> np.ndarray:
        return self.ordinals(values) > 0

    def first_seen(self) -> np.ndarray:
        """What `find` gives for the table's own integers."""
        first = self._winners - 1
        if self._overflow:
            losers = self._losers[1:] - 1
            first[losers] = losers.take(self._overflow.first_seen())
        return first

    def _slots(self, words: np.ndarray) -> np.ndarray:
        slots = words * self._factor
        slots >>= self._shift
        return slots.view(np.int64)


def _as_words(integers: np.ndarray) -> np.ndarray:
    return integers.view(U64) if integers.itemsize == 8 else integers.astype(U64)


def perhaps_among(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The positions of all the integers that are in `among`, and of a few others: a Bloom filter of one hash."""
    bits = len(among).bit_length() + 2 + 3 * (len(values) > _FAR_MORE * len(among))
    ours, theirs = ((_as_words(each) * _GOLDEN >> U64(64 - bits)).view(np.int64) for each in (values, among))
    present = np.zeros(1 << bits, bool)
    present[theirs] = True
    return np.flatnonzero(present.take(ours))


def find(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The first position of each integer in `among`, or -1. To search one array often, keep its `HashTable`."""
    if not len(values):
        return np.full(0, -1)
    if 0 < len(among) <= FEW and len(values) <= FEW:
        values, among = _as_words(values), _as_words(among)
        order = among.argsort(kind="stable")
        found = order.take(among.searchsorted(values, sorter=order), mode="clip")
        return np.where(among.take(found) == values, found, -1)
    if values is among:
        return first_seen(values)
    if len(among) > max(_FAR_MORE * len(values), 4096):
        # A table for all of `among` would cost several times what it does to pick out the few that may be wanted.
        some = perhaps_among(among, values)
        return np.append(-1, some).take(HashTable(among.take(some), 1).ordinals(values))
    return HashTable(among).find(values)


def first_seen(values: np.ndarray) -> np.ndarray:
    """Where each integer first occurs."""
    return find(values, values) if len(values) <= FEW else HashTable(values).first_seen()


def distinct(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each distinct integer first occurs, and for each value which of those it is."""
    first = first_seen(values)
    is_first = first == np.arange(len(first))
    return np.flatnonzero(is_first), offsets_of(is_first).take(first)


def popcount(words: np.ndarray) -> np.ndarray:
    if hasattr(np, "bitwise_count"):  # NumPy 2
        return np.bitwise_count(words)
    words = words - ((words >> U64(1)) & U64(0x5555555555555555))
    words = (words & U64(0x3333333333333333)) + ((words >> U64(2)) & U64(0x3333333333333333))
    words = (words + (words >> U64(4))) & U64(0x0F0F0F0F0F0F0F0F)
    return ((words * U64(0x0101010101010101)) >> U64(56)).astype(np.uint8)
