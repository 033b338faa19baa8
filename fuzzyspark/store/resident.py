"""An index in memory, which answers for a few records without scanning anything."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from fuzzyspark.arrays import ranges
from fuzzyspark.engine.flow import Channel, Flow, Stage
from fuzzyspark.engine.rows import ROW, in_order
from fuzzyspark.store.local_table import LocalTable
from fuzzyspark.store.schema import ENTRIES, GONE, INVERTED_INDEX, KEY, PROBES, ROWS
from fuzzyspark.store.snapshot import Snapshot, live

MAX_BYTES = 1_000_000_000  # of packed rows


class Resident:
    """Stands in for a `Snapshot` in `search.with_stored_records`, as one shard."""

    shards = 1

    def __init__(self, snapshot: Snapshot) -> None:
        table = snapshot.table
        assert isinstance(table, LocalTable)
        parts = table.packed_in(snapshot.version, [ROWS, ENTRIES, GONE], range(snapshot.shards))
        self._tables = {each: in_order(live(parts[each], parts)).combine_chunks() for each in (ROWS, ENTRIES)}
        self._numbers = self._tables[ROWS][ROW].to_numpy()
        self._lists = table.lists_in(snapshot.version, range(snapshot.shards)).combine_chunks()
        self._order = np.argsort(self._lists[KEY].to_numpy())
        self._keys = self._lists[KEY].to_numpy()[self._order]

    def posting_lists(self, probes: Flow) -> Flow:
        found = _positions(np.unique(probes.table(PROBES)[KEY].to_numpy()), self._keys)
        return probes.of([INVERTED_INDEX.at(0, self._lists.take(self._order[found]))])

    def meet(self, flow: Flow, sections: Sequence[Channel], stage: Stage) -> Flow:
        """Of each section, the stage gets only the rows that the flow's tables name."""
        named = np.unique(np.concatenate([parcel.table[ROW].to_numpy() for parcel in flow.parcels()]))
        found = pa.array(_positions(named, self._numbers))
        return (flow + flow.of(section.at(0, self._tables[section].take(found)) for section in sections)).then(stage)


def resident(snapshot: Snapshot) -> Resident | None:
    """None for an index that must be read from its files each time."""
    return None if snapshot.outdated or snapshot.manifest.size.bytes > MAX_BYTES else Resident(snapshot)


def _positions(values: np.ndarray, ascending: np.ndarray) -> np.ndarray:
    starts = np.searchsorted(ascending, values)
    return ranges(starts, np.searchsorted(ascending, values, side="right") - starts)[1]
