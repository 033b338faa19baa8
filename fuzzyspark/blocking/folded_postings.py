"""Postings folded into one row for each record, which is how a store keeps them: `keys`, and the sketch just once."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import find, offsets_of
from fuzzyspark.blocking.keys import Posted

KEYS = "keys"


def sketch_columns(table: pa.Table) -> list[str]:
    return [name for name in table.column_names if name.startswith("sketch")]


def folded_keys(keys: np.ndarray, counts: np.ndarray) -> pa.Array:
    """The column `keys`, from the keys of one record after another."""
    return pa.ListArray.from_arrays(offsets_of(counts).astype(np.int32), keys)


def folded(postings: pa.Table, ids: np.ndarray) -> pa.Table:
    """A row for each of `ids`, which may repeat."""
    distinct, which = np.unique(ids, return_inverse=True)
    owner = find(postings["id"].to_numpy(), distinct)
    keys = postings["key"].to_numpy()[np.argsort(owner, kind="stable")]
    columns = {KEYS: folded_keys(keys, np.bincount(owner, minlength=len(distinct)))}
    for name in sketch_columns(postings):
        values = postings[name].to_numpy()
        columns[name] = np.zeros(len(distinct), values.dtype)
        columns[name][owner] = values
    return pa.table(columns).take(which)


def unfolded(records: pa.Table) -> Posted:
    """The keys of records that carry the columns of `folded`."""
    owner = np.repeat(np.arange(len(records)), pc.list_value_length(records[KEYS]).to_numpy())
    return Posted(pc.list_flatten(records[KEYS]).to_numpy(), owner, records.select(["id", *sketch_columns(records)]))
