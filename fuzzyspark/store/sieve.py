"""A filter that a scan takes to every stored shard, so that only the rows that may matter leave it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import U64
from fuzzyspark.engine.flow import Flow, Parcel, counter

MAX_VALUES = 1_000_000
_SPREAD = U64(0x9E3779B97F4A7C15)


def wanted(name: str, values: np.ndarray, shard: int) -> Iterator[Parcel]:
    """What a stage leaves behind for `Sieve.of`."""
    yield Parcel(shard, name, pa.table({"value": values.view(U64)}))
    yield counter(shard, **{name: len(values)})


@dataclass(frozen=True)
class Sieve:
    """Passes exactly its values or, where those were too many to carry about, everything."""

    values: np.ndarray | None = None  # sorted

    @staticmethod
    def exactly(values: np.ndarray) -> "Sieve":
        return Sieve(np.sort(values.view(U64)))

    @staticmethod
    def of(kept: Flow, name: str) -> "Sieve":
        if kept.counts[name] > MAX_VALUES:
            return Sieve()
        return Sieve.exactly(kept.collect(name)[name]["value"].to_numpy() if kept.counts[name] else np.zeros(0, U64))

    def passes(self, values: np.ndarray) -> np.ndarray:
        if self.values is None:
            return np.ones(len(values), bool)
        values = values.view(U64)
        passed = self._slots.take(self._slot(values))
        some = np.flatnonzero(passed)
        # Searching in order is several times faster.
        some = some[np.argsort(values[some])]
        passed[some] = self.values.take(np.searchsorted(self.values, values[some]), mode="clip") == values[some]
        return passed

    @cached_property
    def _bits(self) -> int:
        assert self.values is not None
        return min(len(self.values).bit_length() + 4, 24)

    @cached_property
    def _slots(self) -> np.ndarray:
        assert self.values is not None
        slots = np.zeros(1 << self._bits, bool)
        slots[self._slot(self.values)] = True
        return slots

    def _slot(self, values: np.ndarray) -> np.ndarray:
        slot = values * _SPREAD
        slot >>= U64(64 - self._bits)
        return slot.view(np.int64)
