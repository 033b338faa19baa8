"""Arrow's strings as NumPy's bytes, and their hashes."""

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays.hashing import mix, salted
from fuzzyspark.arrays.sorting import U64, offsets_of, ranges

_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], dtype=U64)
_MANY_WORDS = 2_000
_STEPPED_WORDS = 16  # the words of a span that are hashed one position at a time
_MANY_SPANS = 500  # as long as this many spans have another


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
        self.data = np.concatenate([data, np.zeros(16, np.uint8)])
        self._aligned = np.ndarray(len(self.data) // 8, dtype="<u8", buffer=self.data)
        self._unaligned = np.ndarray(len(data) + 1, dtype="<u8", buffer=self.data, strides=(1,))

    def head(self, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The first eight bytes of each span as a little-endian integer, padded with zeros."""
        words = self._unaligned[starts] if starts.size < _MANY_WORDS else self._spliced(starts)
        words &= _LOW_BYTES.take(lengths, mode="clip")
        return words

    def _spliced(self, starts: np.ndarray) -> np.ndarray:
        """The same words from two aligned ones each, which NumPy reads several times as fast."""
        at, skipped = starts >> 3, np.left_shift(starts, 3, dtype=np.int64).view(U64)
        skipped &= U64(63)
        words, next_words = self._aligned.take(at), self._aligned[1:].take(at)
        words >>= skipped
        next_words <<= np.subtract(U64(64), skipped, out=skipped)  # a shift by 64 leaves nothing
        words |= next_words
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
