"""The words of a batch of records, as flat arrays."""

from collections import Counter
from functools import cached_property

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import Bytes, flat, offsets_of, salted, strings_of
from fuzzyspark.text.normalise import END, POINT, SPACE, is_digit


class Tokens:
    """A cell is one column of one record, numbered `record * width + column`. Tokens are in reading order."""

    def __init__(self, texts: pa.Array | pa.ChunkedArray, width: int) -> None:
        data, _ = flat(texts)
        separator = data <= SPACE
        ends = np.flatnonzero(separator)
        lengths = np.diff(ends, prepend=-1) - 1
        real = np.flatnonzero(lengths > 0)
        self.records, self.width = len(texts), width
        # Without the separators, neighbouring tokens and whole cells are spans too.
        self.bytes = Bytes(data.compress(~separator))
        self.length = lengths.take(real)
        self.offsets = offsets_of(self.length)
        self.start = self.offsets[:-1]
        self.cell = offsets_of(data.take(ends) == END).take(real)
        self.cell_size = np.bincount(self.cell, minlength=self.records * width)
        self.cell_offsets = offsets_of(self.cell_size)
        self.head = self.bytes.head(self.start, self.length)
        self.hash = self.bytes.hash(self.start, self.length, self.head)
        self._asked = Counter[int]()
        self._runs: dict[int, np.ndarray] = {}

    @cached_property
    def record(self) -> np.ndarray:
        return self.cell // max(self.width, 1)

    @cached_property
    def column(self) -> np.ndarray:
        return self.cell - self.record * self.width

    @cached_property
    def term(self) -> np.ndarray:
        """A hash of the token together with its column."""
        return salted(self.hash, self.column)

    @cached_property
    def first(self) -> np.ndarray:
        """Each token's first byte."""
        return self.head.astype(np.uint8)

    @cached_property
    def last(self) -> np.ndarray:
        return self.bytes.data[self.offsets[1:] - 1]

    @cached_property
    def digits(self) -> np.ndarray:
        """How many of each token's bytes are digits."""
        return self._count(is_digit(self.bytes.data))

    @cached_property
    def letters(self) -> np.ndarray:
        """Each token's length in characters."""
        return self.length - self._count(self.bytes.data >> 6 == 2)

    @cached_property
    def is_decimal(self) -> np.ndarray:
        return (self._count(self.bytes.data == POINT) == 1) & (self.digits == self.length - 1) & (self.digits > 0)

    @cached_property
    def is_number(self) -> np.ndarray:
        return self.is_decimal | (self.digits == self.length)

    def _count(self, flagged: np.ndarray) -> np.ndarray:
        if not flagged.any():
            return np.zeros(len(self.length), np.int32)
        before = np.zeros(len(flagged) + 1, np.int32)
        np.cumsum(flagged, out=before[1:])
        return np.diff(before.take(self.offsets))

    @cached_property
    def cell_bytes(self) -> np.ndarray:
        """The offsets of the cells in `bytes`."""
        return self.offsets[self.cell_offsets]

    @cached_property
    def cell_hash(self) -> np.ndarray:
        """A hash of each cell that ignores its spaces."""
        return self.bytes.hash(self.cell_bytes[:-1], np.diff(self.cell_bytes))

    @cached_property
    def strings(self) -> pa.Array:
        return strings_of(self.bytes.data, self.offsets)

    @cached_property
    def cell_strings(self) -> pa.Array:
        return strings_of(self.bytes.data, self.cell_bytes)

    def run_together(self, first: np.ndarray, size: int) -> np.ndarray:
        """The hash of so many tokens from each `first`, as one word. Once many have been asked for, all are kept."""
        self._asked[size] += len(first)
        if self._asked[size] <= len(self.start):
            return self.bytes.hash(self.start[first], self.offsets[first + size] - self.start[first])
        if size not in self._runs:
            self._runs[size] = self.bytes.hash(self.offsets[:-size], self.offsets[size:] - self.offsets[:-size])
        return self._runs[size].take(first)

    def words(self, tokens: np.ndarray) -> np.ndarray:
        """Some tokens as Python strings."""
        return self.strings.take(tokens).to_numpy(zero_copy_only=False)

    def values(self, cells: np.ndarray) -> np.ndarray:
        """Some cells, without their spaces, as Python strings."""
        return self.cell_strings.take(cells).to_numpy(zero_copy_only=False)
