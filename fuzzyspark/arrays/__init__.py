"""Array idioms that stand in for Python loops: runs, ranges, hashes and hash joins.

Three facts about NumPy shape the hot code here and elsewhere: `values.compress(mask)` is several times faster than
`values[mask]`, sorting is several times faster than `argsort`, and `where` is slow when its condition is irregular.
"""

from fuzzyspark.arrays.hashing import HashTable, distinct, find, first_seen, mix, perhaps_among, popcount, salted
from fuzzyspark.arrays.matrices import matrix_of, row_sums, table_of
from fuzzyspark.arrays.sorting import (
    U64,
    chunks,
    firsts,
    occurrence,
    offsets_of,
    order_by,
    ranges,
    rank_in_run,
    repeats,
    rough_order,
    run_maximum,
    runs,
    sum_before,
)
from fuzzyspark.arrays.strings import Bytes, flat, hash_strings, strings_of

__all__ = [
    "U64",
    "Bytes",
    "HashTable",
    "chunks",
    "distinct",
    "find",
    "first_seen",
    "firsts",
    "flat",
    "hash_strings",
    "matrix_of",
    "mix",
    "occurrence",
    "offsets_of",
    "order_by",
    "perhaps_among",
    "popcount",
    "ranges",
    "rank_in_run",
    "repeats",
    "rough_order",
    "row_sums",
    "run_maximum",
    "runs",
    "salted",
    "strings_of",
    "sum_before",
    "table_of",
]
