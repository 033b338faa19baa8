"""An index in memory, which answers for a few records without scanning anything."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import U64, HashTable, find, offsets_of, order_by, ranges, runs
from fuzzyspark.blocking.folded_postings import KEYS, folded_keys, sketch_columns
from fuzzyspark.blocking.keys import ORDER_BITS
from fuzzyspark.channels import RIGHT
from fuzzyspark.engine.flow import Parcel, joined
from fuzzyspark.engine.rows import ROW, in_order
from fuzzyspark.pipeline.records import collapse
from fuzzyspark.roles import Roles
from fuzzyspark.store.entries import ORDER
from fuzzyspark.store.local_table import LocalTable
from fuzzyspark.store.schema import ENTRIES, GONE, KEY, ROW_NUMBERS, ROWS
from fuzzyspark.store.snapshot import Snapshot, live

MAX_BYTES = 1_000_000_000  # of packed rows


class Resident:
    """Its entries are collapsed into records once, where a search of the files collapses those that it finds."""

    def __init__(self, snapshot: Snapshot, roles: Roles) -> None:
        table, shards = snapshot.table, range(snapshot.shards)
        assert isinstance(table, LocalTable)
        parts = table.packed_in(snapshot.version, [ROWS, ENTRIES, GONE], shards)
        self._rows = _whole(in_order(live(parts[ROWS], parts)))
        self._numbers = self._rows[ROW].to_numpy()

        entries = live(parts[ENTRIES], parts)
        posted = [ORDER, *sketch_columns(entries)]
        collapsed = joined(collapse({RIGHT: roles}, 0, {RIGHT.normalised: entries.drop_columns(posted)}))
        records, self._members = collapsed[RIGHT.records], _whole(collapsed[RIGHT.members])
        preferred = records[ROW].to_numpy()
        entry = find(preferred, entries[ROW].to_numpy())
        for name in posted:
            records = records.append_column(name, [entries[name].to_numpy().take(entry)])
        self._records, self._first_members = _whole(records), offsets_of(records["copies"].to_numpy())
        self._pins = collapsed[RIGHT.pins]
        self._preferred = HashTable(preferred)  # a record is found by the keys of its preferred row

        lists = table.lists_in(snapshot.version, shards)
        keys, sizes = lists[KEY].to_numpy(), pc.list_value_length(lists[ROW_NUMBERS]).to_numpy()
        self._list_order, self._list_offsets = order_by(keys), offsets_of(sizes)
        self._keys, self._listed = keys.take(self._list_order), pc.list_flatten(lists[ROW_NUMBERS]).to_numpy()

    def records_under(self, keys: np.ndarray) -> list[Parcel]:
        """The RIGHT records that have any of some blocking keys, with those as folded postings, and their members."""
        keys = np.unique(keys)
        starts = self._keys.searchsorted(keys)
        key, found = ranges(starts, self._keys.searchsorted(keys, side="right") - starts)
        lists = self._list_order.take(found)  # each commit may have one for a key
        starts = self._list_offsets.take(lists)
        owner, hits = ranges(starts, self._list_offsets.take(lists + 1) - starts)
        record = self._preferred.find(self._listed.take(hits))
        order = order_by(record)[(record < 0).sum() :]
        firsts, counts = runs(record.take(order))
        chosen = record.take(order.take(firsts))

        records = self._records.take(chosen)
        postings = keys.take(key.take(owner.take(order))).view(U64) << ORDER_BITS
        postings |= records[ORDER].to_numpy().repeat(counts)
        folded = folded_keys(postings, counts)
        _, members = ranges(self._first_members.take(chosen), records["copies"].to_numpy())
        return [
            RIGHT.records.at(0, pa.Table.from_batches([records]).drop_columns([ORDER]).append_column(KEYS, folded)),
            RIGHT.members.at(0, pa.Table.from_batches([self._members.take(members)])),
            RIGHT.pins.at(0, self._pins),
        ]

    def rows(self, numbers: np.ndarray) -> Parcel:
        """Some of the RIGHT rows."""
        return RIGHT.rows.at(0, pa.Table.from_batches([self._rows.take(self._numbers.searchsorted(numbers))]))


def resident(snapshot: Snapshot, roles: Roles) -> Resident | None:
    """None for an index that must be read from its files each time."""
    return None if snapshot.outdated or snapshot.manifest.size.bytes > MAX_BYTES else Resident(snapshot, roles)


def _whole(table: pa.Table) -> pa.RecordBatch:
    """In one piece, from which rows are taken sooner."""
    return pa.record_batch([column.combine_chunks() for column in table.columns], names=table.column_names)
