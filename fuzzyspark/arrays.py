"""Array idioms that stand in for Python loops: runs, ranges, hashes and hash joins."""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa

U64 = np.uint64
_GOLDEN = U64(0x9E3779B97F4A7C15)
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], dtype=U64)


def offsets_of(counts: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(counts) + 1, dtype=np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def ranges(starts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every range `starts[i] : starts[i] + counts[i]`, end to end, as (i, value)."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (starts - offsets_of(counts)[:-1])[owner]


def firsts(*keys: np.ndarray) -> np.ndarray:
    """True where a run of equal keys begins."""
    first = np.ones(len(keys[0]), dtype=bool)
    np.not_equal(keys[0][1:], keys[0][:-1], out=first[1:])
    for key in keys[1:]:
        first[1:] |= key[1:] != key[:-1]
    return first


def runs(*keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The start and length of each run of equal keys."""
    starts = np.flatnonzero(firsts(*keys))
    return starts, np.diff(starts, append=len(keys[0]))


def rank_in_run(*keys: np.ndarray) -> np.ndarray:
    starts, lengths = runs(*keys)
    return np.arange(len(keys[0])) - np.repeat(starts, lengths)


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


def order_by(key: np.ndarray, *tiebreaks: np.ndarray) -> np.ndarray:
    """Like `np.lexsort`, major key first, and much faster when that key seldom ties."""
    order = np.argsort(key)
    tied = ~firsts(key[order])
    tied[:-1] |= tied[1:]
    some = order[tied]
    order[tied] = some[np.lexsort([*(other[some] for other in reversed(tiebreaks)), key[some]])]
    return order


def chunks(costs: np.ndarray, budget: int) -> Iterator[slice]:
    """Consecutive slices that each cost about `budget`, so that work stays in cache and memory stays bounded."""
    starts, lengths = runs(offsets_of(costs)[:-1] // budget)
    return (slice(start, start + length) for start, length in zip(starts.tolist(), lengths.tolist(), strict=True))


def mix(values: np.ndarray) -> np.ndarray:
    """Scramble 64-bit integers one to one (the SplitMix64 finaliser)."""
    mixed = values.astype(U64)
    mixed += _GOLDEN
    mixed ^= mixed >> U64(30)
    mixed *= U64(0xBF58476D1CE4E5B9)
    mixed ^= mixed >> U64(27)
    mixed *= U64(0x94D049BB133111EB)
    mixed ^= mixed >> U64(31)
    return mixed


def salted(hashes: np.ndarray, salt: np.ndarray) -> np.ndarray:
    """Hashes that are equal only under an equal salt."""
    return hashes + salt.astype(U64) * _GOLDEN


def find(values: np.ndarray, among: np.ndarray, _salt: int = 0) -> np.ndarray:
    """The first position of each integer in `among`, or -1.

    This is a hash join in a few array operations, several times faster than Arrow's or a binary search. Values that
    lose their slot to another are settled in a further, much smaller round.
    """
    if not len(values) or not len(among):
        return np.full(len(values), -1)
    values, among = (each.view(U64) if each.itemsize == 8 else each.astype(U64) for each in (values, among))
    if not _salt and len(among) > max(64 * len(values), 4096):
        # A table for all of `among` would cost several times what it does to pick out the few that may be wanted.
        shift = U64(56 - len(values).bit_length())
        wanted = np.zeros(1 << 64 - int(shift), bool)
        wanted[(values * _GOLDEN >> shift).view(np.int64)] = True
        some = np.flatnonzero(wanted[(among * _GOLDEN >> shift).view(np.int64)])
        return np.append(some, -1)[find(values, among[some], 1)]
    bits = len(among).bit_length() + 2
    factor, shift = U64((int(_GOLDEN) + _salt * 0xD1B54A32D192ED02) % 2**64), U64(64 - bits)
    homes, slots = ((each * factor >> shift).view(np.int64) for each in (among, values))
    table = np.full(1 << bits, -1, np.int32)
    table[homes[::-1]] = np.arange(len(among) - 1, -1, -1, dtype=np.int32)
    found = table[slots].astype(np.int64)
    missed = among[found] != values
    found[missed] = -1
    losers = np.flatnonzero(among[table[homes]] != among)
    if len(losers):
        table[homes[losers]] = -2
        again = np.flatnonzero(missed & (table[slots] == -2))
        found[again] = np.append(losers, -1)[find(values[again], among[losers], _salt + 1)]
    return found


def first_seen(values: np.ndarray) -> np.ndarray:
    """Where each integer first occurs."""
    return find(values, values)


def popcount(words: np.ndarray) -> np.ndarray:
    if hasattr(np, "bitwise_count"):  # NumPy 2
        return np.bitwise_count(words)
    words = words - ((words >> U64(1)) & U64(0x5555555555555555))
    words = (words & U64(0x3333333333333333)) + ((words >> U64(2)) & U64(0x3333333333333333))
    words = (words + (words >> U64(4))) & U64(0x0F0F0F0F0F0F0F0F)
    return ((words * U64(0x0101010101010101)) >> U64(56)).astype(np.uint8)


def flat(strings: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """The bytes of some strings, end to end, and their offsets. A null has no bytes."""
    strings = strings.cast(pa.large_string())
    if isinstance(strings, pa.ChunkedArray):
        strings = strings.combine_chunks()
    if not len(strings):
        return np.zeros(0, np.uint8), np.zeros(1, np.int64)
    if strings.null_count:
        strings = strings.fill_null("")
    _, offset_buffer, data = strings.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(strings) + 1, strings.offset * 8)
    return np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]], offsets - offsets[0]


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
        return self._words[starts] & _LOW_BYTES.take(lengths, mode="clip")

    def triples(self, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The same for the first three bytes."""
        data = self.data.astype(np.uint32)
        every = data[:-2] | data[1:-1] << np.uint32(8) | data[2:] << np.uint32(16)
        return every[starts] & _LOW_BYTES[:4].astype(np.uint32).take(lengths, mode="clip")

    def hash(self, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """A hash of each span. Stored indexes hold these values, so it must not change within a format version."""
        hashes = mix(self.head(starts, lengths))
        long = np.flatnonzero(lengths > 8)
        if len(long):
            counts = (lengths[long] - 1) >> 3
            owner, word = ranges(np.ones(len(long), np.int64), counts)
            owner = long[owner]
            rest = mix(salted(self.head(starts[owner] + 8 * word, lengths[owner] - 8 * word), word))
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
