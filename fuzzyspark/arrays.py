"""Array idioms that stand in for Python loops: runs, ranges, hashes and hash joins.

Three facts about NumPy shape the hot code here and elsewhere: `values.compress(mask)` is several times faster than
`values[mask]`, sorting is several times faster than `argsort`, and `where` is slow when its condition is irregular.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa

U64 = np.uint64
_GOLDEN = U64(0x9E3779B97F4A7C15)
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], dtype=U64)
_FAR_MORE = 8  # times as many
_FEW = 256  # values, which are sorted sooner than the many steps of a better method are set going
_STEPPED_WORDS = 16  # the words of a span that are hashed one position at a time
_MANY_SPANS = 500  # as long as this many spans have another


def offsets_of(counts: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(counts) + 1, dtype=np.int64)
    np.add.accumulate(counts, dtype=np.int64, out=offsets[1:])
    return offsets


def ranges(starts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every range `starts[i] : starts[i] + counts[i]`, end to end, as (i, value)."""
    owner = np.arange(len(counts)).repeat(counts)
    values = (starts - offsets_of(counts)[:-1]).take(owner)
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


def row_sums(table: np.ndarray) -> np.ndarray:
    """Much faster than `sum(axis=1)` for short rows."""
    total = np.zeros(len(table))
    for column in table.T:
        total += column
    return total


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
    if len(key) <= _FEW:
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
    if 0 < len(costs) <= _FEW and costs.sum() < budget:
        return iter([slice(0, len(costs))])
    starts, lengths = runs(offsets_of(costs)[:-1] // budget)
    return (slice(start, start + length) for start, length in zip(starts.tolist(), lengths.tolist(), strict=True))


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
    lose their slot to another go into a further, much smaller table.
    """

    def __init__(self, among: np.ndarray, _depth: int = 0) -> None:
        self._among = _as_words(among)
        bits = max(len(among).bit_length() + 2, min(len(among).bit_length() + 6, 14))
        self._factor, self._shift = U64((int(_GOLDEN) + _depth * 0xD1B54A32D192ED02) % 2**64), U64(64 - bits)
        homes = self._slots(self._among)
        self._table = np.full(1 << bits, -1, np.int32)
        self._table[homes[::-1].copy()] = np.arange(len(among) - 1, -1, -1, dtype=np.int32)
        self._winners = self._table.take(homes)
        self._losers = np.flatnonzero(self._among.take(self._winners) != self._among)
        self._overflow = HashTable(self._among[self._losers], _depth + 1) if len(self._losers) else None
        self._contested = np.zeros(len(among) + 1, bool)
        self._contested[self._winners[self._losers]] = True

    def find(self, values: np.ndarray) -> np.ndarray:
        """The first position of each integer, or -1."""
        if not len(self._among):
            return np.full(len(values), -1)
        values = _as_words(values)
        found = self._table.take(self._slots(values)).astype(np.int64)
        missed = self._among.take(found, mode="clip") != values
        again = np.flatnonzero(missed & self._contested.take(found)) if self._overflow else ()
        found |= -missed.view(np.int8)
        if self._overflow and len(again):
            lost = self._overflow.find(values[again])
            found[again] = self._losers.take(lost) | lost >> 63
        return found

    def first_seen(self) -> np.ndarray:
        """What `find` gives for the table's own integers."""
        first = self._winners.astype(np.int64)
        if self._overflow:
            first[self._losers] = self._losers[self._overflow.first_seen()]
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
    if 0 < len(among) <= _FEW and len(values) <= _FEW:
        values, among = _as_words(values), _as_words(among)
        order = among.argsort(kind="stable")
        found = order.take(among.searchsorted(values, sorter=order), mode="clip")
        return np.where(among.take(found) == values, found, -1)
    if values is among:
        return first_seen(values)
    if len(among) > max(_FAR_MORE * len(values), 4096):
        # A table for all of `among` would cost several times what it does to pick out the few that may be wanted.
        some = perhaps_among(among, values)
        return np.append(some, -1)[HashTable(among[some], 1).find(values)]
    return HashTable(among).find(values)


def first_seen(values: np.ndarray) -> np.ndarray:
    """Where each integer first occurs."""
    return find(values, values) if len(values) <= _FEW else HashTable(values).first_seen()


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


def flat(strings: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """The bytes of some strings, end to end, and their offsets. A null has no bytes."""
    if strings.type != pa.string() or isinstance(strings, pa.ChunkedArray):
        strings = strings.cast(pa.large_string())
    if isinstance(strings, pa.ChunkedArray):
        strings = strings.chunk(0) if strings.num_chunks == 1 else strings.combine_chunks()
    if not len(strings):
        return np.zeros(0, np.uint8), np.zeros(1, np.int64)
    _, offset_buffer, data = strings.buffers()
    kind = np.dtype(np.int32 if strings.type == pa.string() else np.int64)
    offsets = np.frombuffer(offset_buffer, kind, len(strings) + 1, strings.offset * kind.itemsize)
    # Arrow lets a null keep bytes, though it seldom does.
    if strings.null_count and ((offsets[1:] > offsets[:-1]) & strings.is_null().to_numpy(zero_copy_only=False)).any():
        return flat(strings.fill_null(""))
    data = np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]
    return data, np.subtract(offsets, offsets[0], dtype=np.int64)


def strings_of(data: np.ndarray, offsets: np.ndarray) -> pa.Array:
    buffers = pa.py_buffer(np.ascontiguousarray(offsets, dtype=np.int64)), pa.py_buffer(data)
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, *buffers)


class Bytes:
    """A byte buffer from which any span can be read or hashed, eight bytes at a time."""

    def __init__(self, data: np.ndarray) -> None:
        self.data = np.concatenate([data, np.zeros(8, np.uint8)])
        self._words = np.ndarray(len(data) + 1, dtype="<u8", buffer=self.data, strides=(1,))

    def head(self, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The first eight bytes of each span as a little-endian integer, padded with zeros."""
        words = self._words[starts]
        words &= _LOW_BYTES.take(lengths, mode="clip")
        return words

    def hash(self, starts: np.ndarray, lengths: np.ndarray, heads: np.ndarray | None = None) -> np.ndarray:
        """A hash of each span. Stored indexes hold these values, so it must not change within a format version."""
        hashes = mix(self.head(starts, lengths) if heads is None else heads)
        (long,), word = (lengths > 8).nonzero(), 1
        starts, lengths = starts.take(long) + 8, lengths.take(long) - 8
        while len(long) >= _MANY_SPANS and word < _STEPPED_WORDS:
            hashes[long] += mix(salted(self.head(starts, lengths), np.array([word])))
            longer, word = np.flatnonzero(lengths > 8), word + 1
            long, starts, lengths = long.take(longer), starts.take(longer) + 8, lengths.take(longer) - 8
        if len(long):
            counts = (lengths + 7) >> 3
            owner, step = ranges(np.zeros(len(long), np.int64), counts)
            rest = mix(salted(self.head(starts[owner] + 8 * step, lengths[owner] - 8 * step), word + step))
            hashes[long] += np.add.reduceat(rest, offsets_of(counts)[:-1])
        return hashes


def hash_strings(strings: pa.Array | pa.ChunkedArray) -> np.ndarray:
    data, offsets = flat(strings)
    return Bytes(data).hash(offsets[:-1], np.diff(offsets))


def table_of(columns: Mapping[str, np.ndarray | pa.Array | pa.ChunkedArray]) -> pa.Table:
    """A matrix becomes one column of structs."""
    return pa.table(
        {name: _struct_of(each) if getattr(each, "ndim", 1) == 2 else each for name, each in columns.items()}
    )


def matrix_of(structs: pa.ChunkedArray) -> np.ndarray:
    matrix = np.empty((len(structs), structs.type.num_fields), np.float32)
    for index, field in enumerate(structs.flatten()):
        matrix[:, index] = field.to_numpy()
    return matrix


def _struct_of(matrix: np.ndarray) -> pa.Array:
    fields = [pa.array(np.ascontiguousarray(column, np.float32)) for column in matrix.T]
    kind = pa.struct([(str(index), pa.float32()) for index in range(len(fields))])
    return pa.Array.from_buffers(kind, len(matrix), [None], children=fields)
