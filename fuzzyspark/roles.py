"""Which packed columns play which part, and how a record's rows are ordered."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzyspark.arrays import find, runs
from fuzzyspark.engine.rows import in_order

Ordering = tuple[tuple[str, str], ...]  # columns, each with "ascending" or "descending"


@dataclass(frozen=True)
class Roles:
    texts: tuple[str, ...]  # for each column to match on, as text
    ordering: Ordering = ()  # which row of several to prefer
    typical: bool = True  # whether being like the other rows comes before that
    key: str | None = None  # as text
    source: str | None = None  # as text, for `one_per`
    apart: bool = False  # whether even identical rows are records of their own
    consecutive: bool = False  # whether `key_in` counts the rows from 1
    as_read: bool = False  # whether ids hash the prepared words; generated keys need those of the plain ones
    pinned: tuple[str, ...] = ()  # the keys of rows that decisions name, which are records of their own


def preference(table: pa.Table, ordering: Ordering) -> np.ndarray:
    """Each row's rank under the user's ordering, nulls last."""
    ranks = np.zeros(len(table), np.int64)
    if ordering:
        order = pc.sort_indices(table, sort_keys=[*ordering, ("content", "ascending")])
        ranks[order.to_numpy()] = np.arange(len(table))
    return ranks


def members_of(members: pa.Table, ids: np.ndarray) -> tuple[pa.Table, np.ndarray, np.ndarray]:
    """The members in their order, and the start and count of those of each record in `ids`."""
    members = in_order(members, "position")
    starts, counts = runs(members["id"].to_numpy())
    found = find(ids, members["id"].to_numpy()[starts])
    return members, starts[found], counts[found]
